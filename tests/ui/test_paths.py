"""Paths beside those of Blender's operator, and what is lit beside what is selected."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

from raypick_addon.ui import hover
from raypick_addon.ui.interface.bindings import KeymapAction
from raypick_addon.ui.operators import clicks
from raypick_addon.ui.state import STATE
from tests import scenes
from tests.scene.helpers import pick, pixel
from tests.ui.helpers import KINDS, elements, lit, selected

pytestmark = pytest.mark.usefixtures("viewport")


def rough_monkey(kind):
    """Shaken so that no two paths tie, with some edges divided and some faces hidden."""
    ob, rng = scenes.add_monkey(), np.random.default_rng(0)
    bm = scenes.edit_mesh(scenes.edit(ob))
    bmesh.ops.subdivide_edges(bm, edges=bm.edges[:][300::60], cuts=2)
    for vertex in bm.verts:
        vertex.co += type(vertex.co)(rng.normal(0, 0.004, 3))
    for face in bm.faces[:][100::90]:
        face.hide_set(True)
    bmesh.update_edit_mesh(ob.data)
    bpy.ops.mesh.select_mode(type=kind)
    return ob


def start_at(ob, kind, index):
    bpy.ops.mesh.select_all(action="DESELECT")
    bm = scenes.edit_mesh(ob)
    element = elements(ob, kind)[index]
    element.select = True
    bm.select_history.clear()
    bm.select_history.add(element)


def blenders_path(ob, kind, index, **settings):
    offset = sum(len(elements(ob, before)) for before in KINDS[: KINDS.index(kind)])
    bpy.ops.mesh.shortest_path_pick(index=offset + index, **settings)


def both(ob, kind, count, **settings):
    """Yield our selection and Blender's, for random ends."""
    shown = [each.index for each in elements(ob, kind) if not each.hide]
    for source, target in np.random.default_rng(1).choice(shown, (count, 2)).tolist():
        start_at(ob, kind, source)
        bpy.ops.raypick.path(object_name=ob.name, index=target, **settings)
        ours = selected(ob, kind)
        start_at(ob, kind, source)
        blenders_path(ob, kind, target, **settings)
        yield ours, selected(ob, kind)


def rough_part(kind):
    """Long, thin triangles beside tiny ones, as a CAD program makes them."""
    ob, rng = scenes.add_bored_block(sides=16, rings=4), np.random.default_rng(0)
    for vertex in ob.data.vertices:
        vertex.co += type(vertex.co)(rng.normal(0, 0.004, 3))
    scenes.edit(ob)
    bpy.ops.mesh.select_mode(type=kind)
    return ob


@pytest.mark.parametrize("mesh", [rough_monkey, rough_part])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in KINDS),
        *((kind, {"use_face_step": True}) for kind in KINDS),
        ("VERT", {"skip": 2, "nth": 3, "offset": 1}),
        ("VERT", {"skip": 1}),
    ],
)
def test_it_is_blenders_path_where_none_tie(mesh, kind, settings):
    results = list(both(mesh(kind), kind, 40, **settings))
    assert [ours for ours, _ in results] == [theirs for _, theirs in results]
    assert max(len(ours) for ours, _ in results) > 4


@pytest.mark.parametrize("kind", KINDS)
def test_it_fills_blenders_region(kind):
    results = list(both(rough_monkey(kind), kind, 40, use_fill=True))
    assert [ours for ours, _ in results] == [theirs for _, theirs in results]
    assert max(len(ours) for ours, _ in results) > 8


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("use_face_step", [False, True])
def test_by_topology_it_has_as_few_steps_as_blenders(kind, use_face_step):
    settings = {"use_topology_distance": True, "use_face_step": use_face_step}
    for ours, theirs in both(rough_monkey(kind), kind, 20, **settings):
        assert len(ours) == len(theirs)


@pytest.mark.parametrize("name", ["PATH", "FILL"])
@pytest.mark.parametrize("kind", KINDS)
def test_what_is_lit_is_selected_on_a_grid_where_paths_tie(kind, name):
    ob, action = scenes.edit(scenes.add_grid(8, half=4)), KeymapAction(name)
    for start, *moves in np.random.default_rng(2).uniform(-3.8, 3.8, (6, 4, 2)):
        pick(*start, element=kind)
        for point in moves:  # The search grows from move to move.
            hover.move(bpy.context, pixel(*point), action=action)
            shown = lit(kind)
        bmesh.update_edit_mesh(ob.data)  # The click searches afresh, as the redo panel does.
        clicks.click(bpy.context, hover.move(bpy.context, pixel(*point), action=action), action)
        assert set(selected(ob, kind)) == set(shown) or len(shown) == 1
    assert len(shown) > 1


def test_a_path_that_is_selected_already_is_deselected():
    ob = scenes.edit(scenes.add_grid(4, half=4))
    pick(-3, 1)
    bpy.ops.raypick.path(object_name=ob.name, index=11)
    assert scenes.selected(ob) == [8, 9, 10, 11]
    bpy.ops.raypick.path(object_name=ob.name, index=9)
    assert scenes.selected(ob) == [8]


@pytest.mark.parametrize("tag", ["SELECT", "SEAM", "SHARP", "CREASE", "FREESTYLE"])
def test_a_path_that_would_remove_is_lit_as_one(tag):
    ob = scenes.edit(scenes.add_grid(8, half=4))
    action = KeymapAction("PATH", "ADD", {"edge_mode": tag})
    pick(-2.5, 1, element="EDGE")
    attributes = list(ob.data.attributes.keys())
    hover.move(bpy.context, pixel(2.5, 1), action=action)
    assert list(ob.data.attributes.keys()) == attributes
    for x, removes in ((2.5, False), (0.5, True)):
        hover.move(bpy.context, pixel(x, 1), action=action)
        assert len(lit("EDGE")) > 1
        assert STATE.hover.pick.removes == removes
        clicks.click(bpy.context, STATE.hover.pick, action)


def test_a_mirrored_seam_leaves_only_its_last_edge_selected():
    ob = scenes.edit(scenes.add_grid(8, half=4))
    action = KeymapAction("PATH", "ADD", {"edge_mode": "SEAM"})
    bpy.context.window_manager.raypick.use_symmetry = True
    bpy.ops.mesh.select_mode(type="EDGE")
    for point, each in (((2, -2.5), KeymapAction("SELECT", "SET")), ((2, 1.5), action)):
        clicks.click(bpy.context, hover.move(bpy.context, pixel(*point), action=each), each)
    assert sum(edge.seam for edge in elements(ob, "EDGE")) == 10
    assert len(selected(ob, "EDGE")) == 1


def tags(ob):
    bpy.ops.object.mode_set(mode="OBJECT")
    found = {
        attribute.name: [each.value for each in attribute.data]
        for attribute in ob.data.attributes
        if attribute.domain == "EDGE" and attribute.data_type in ("BOOLEAN", "FLOAT")
    }
    found["freestyle"] = [getattr(edge, "use_freestyle_mark", False) for edge in ob.data.edges]
    found["uv"] = [round(each.uv.x, 3) for each in ob.data.uv_layers[0].data]
    bpy.ops.object.mode_set(mode="EDIT")
    history = scenes.edit_mesh(ob).select_history
    return {name: values for name, values in found.items() if any(values)}, history.active.index


@pytest.mark.parametrize("tag", ["SEAM", "SHARP", "CREASE", "BEVEL", "FREESTYLE"])
def test_edge_tags_and_live_unwrap_are_as_in_blender(tag):
    bpy.context.tool_settings.use_edge_path_live_unwrap = True
    results = []
    for is_ours in (True, False):
        scenes.clear()
        ob = rough_monkey("EDGE")
        if not is_ours:  # Blender 4.2 loses the first path if it has to add these itself.
            for name in ("crease_edge", "bevel_weight_edge"):
                ob.data.attributes.new(name, "FLOAT", "EDGE")
        start_at(ob, "EDGE", 400)
        results.append([tags(ob)])
        for target in (700, 500, 700):  # The last goes back, and so clears.
            if is_ours:
                bpy.ops.raypick.path(object_name=ob.name, index=target, edge_mode=tag)
            else:
                blenders_path(ob, "EDGE", target, edge_mode=tag)
            results[-1].append(tags(ob))
    assert results[0] == results[1]
    assert results[0][0][0].keys() < results[0][1][0].keys()


def test_bad_arguments_name_their_cause():
    ob = scenes.edit(scenes.add_grid(2))
    for settings, cause in [
        ({"object_name": "Other"}, "'Other' is not in Edit Mode"),
        ({"object_name": ob.name}, "no active element"),
    ]:
        with pytest.raises(RuntimeError, match=cause):
            bpy.ops.raypick.path(**settings)
    pick(0.5, 0.5)
    with pytest.raises(RuntimeError, match="no element with the index 4"):
        bpy.ops.raypick.path(object_name=ob.name, index=4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loop_on_an_object_that_is_not_the_active_one(kind):
    first, second = (scenes.add_grid(4, half=2, location=(x, 0, 0)) for x in (-2.5, 2.5))
    scenes.edit(first, second)
    bpy.ops.mesh.select_mode(type=kind)
    action = KeymapAction("LOOP", "SET")
    picked = hover.move(bpy.context, pixel(2.8, 0), action=action)
    shown = lit(picked.selections[0].kind)
    clicks.click(bpy.context, picked, action)
    assert (selected(second, picked.selections[0].kind), first.data.total_vert_sel) == (shown, 0)
    assert type(scenes.edit_mesh(second).select_history.active).__name__.upper() == f"BM{kind}"
