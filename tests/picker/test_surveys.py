"""Select Visible and Select Unseen on whole objects, from cameras, and within a budget."""

import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.core.trace.many_rays import Tracer
from raypick_addon.core.visibility import from_outside
from tests import production, scenes, shapes
from tests.picker.test_snapshots import instanced


def selected():
    return {ob.name for ob in bpy.context.selected_objects}


def box_with_contents():
    scenes.add_cube(size=4).name = "Box"
    scenes.add_monkey(size=1).name = "Sealed"
    instanced(scenes.add_cube(size=0.3), location=(1, 1, 1)).name = "Sealed instance"
    scenes.add_cube(size=1, location=(0, 0, -4)).name = "Below"
    scenes.link("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    return scenes.add_camera((0, 0, 20))


@pytest.mark.usefixtures("viewport")
def test_whole_objects():
    camera = box_with_contents()
    bpy.ops.raypick.select_unseen()
    assert selected() == {"Sealed", "Sealed instance"}
    camera.select_set(True)
    bpy.ops.raypick.select_unseen(source="CAMERAS")
    assert selected() == {"Sealed", "Sealed instance", "Below"}
    bpy.ops.raypick.select_visible(source="CAMERA")
    assert selected() == {"Box"}
    bpy.ops.raypick.select_visible(source="VIEW")
    assert "Box" in selected()
    assert selected().isdisjoint({"Sealed", "Sealed instance"})


@pytest.mark.usefixtures("viewport")
def test_objects_that_cannot_be_selected_hide_others_if_asked():
    box_with_contents()
    bpy.data.objects["Box"].hide_select = True
    for settings, expected in (
        ({}, set()),
        ({"use_occluders": True}, {"Sealed", "Sealed instance"}),
    ):
        bpy.ops.raypick.select_unseen(**settings)
        assert selected() == expected


@pytest.mark.usefixtures("viewport")
@pytest.mark.parametrize("how", ["object", "collection", "edited"])
def test_what_is_disabled_in_renders_hides_nothing_from_a_camera(how):
    floor, roof = scenes.add_grid(4), scenes.add_squares(1, half=2)
    scenes.add_camera().select_set(True)
    scenes.edit(*([floor, roof] if how == "edited" else [floor]))
    bpy.context.scene.camera.select_set(True)
    group = bpy.data.collections.new("Proxies")
    bpy.context.scene.collection.children.link(group)
    group.objects.link(roof)
    bpy.context.scene.collection.objects.unlink(roof)
    for is_disabled in (False, True):
        (group if how == "collection" else roof).hide_render = is_disabled
        bpy.ops.raypick.select_unseen(source="CAMERAS", use_occluders=True)
        assert floor.data.total_face_sel == (0 if is_disabled else 16)
        bpy.ops.raypick.select_visible(source="CAMERA", use_occluders=True)
        assert floor.data.total_face_sel == (16 if is_disabled else 0)


def test_the_rays_end_with_the_budget_and_what_is_in_doubt_is_left_out(monkeypatch):
    gearbox, counts = production.assembly(0.03), []
    for name in ("nearest", "any_hit"):
        cast = getattr(Tracer, name)
        monkeypatch.setattr(
            Tracer,
            name,
            lambda self, *rays, cast=cast: counts.append(rays[0].shape[1]) or cast(self, *rays),
        )
    monkeypatch.setattr(from_outside, "MIN_RAYS", 100_000)
    with pytest.warns(UserWarning, match=r"^[\d,]+ faces were left out") as caught:
        unseen = api.unseen_faces(gearbox)[gearbox]
    assert 80_000 < sum(counts) <= 100_000 + 2 * from_outside.RAYS_PER_STEP
    in_doubt = int(str(caught[0].message).split()[0].replace(",", ""))
    assert 0 < in_doubt <= len(gearbox.data.polygons) - len(unseen)


def test_an_edge_of_which_only_the_end_shows_is_taken_but_none_behind_the_silhouette():
    edge = scenes.add([(-1, 0, 0), (1.02, 0, 0)], [])
    edge.data.edges.add(1)
    edge.data.edges[0].vertices = 0, 1
    edge.data.update()
    cube, view = scenes.add_cube(location=(0, 0, 2), scale=(1, 1, 0.5)), shapes.from_above()
    frame = shapes.box(0, 0, 100, 100)
    assert api.elements_in_region([edge, cube], view, frame, "EDGE")[edge].tolist() == [0]
    slanted = api.View(shapes.look_at((5, 4, 7), (0, 0, 2)), shapes.perspective(), 100, 100)
    assert len(api.elements_in_region(cube, slanted, frame, "EDGE")[cube]) == 9
    assert np.ptp(view.project([(1, 0, 0), (1.02, 0, 0)])[:, 0]) < 1
