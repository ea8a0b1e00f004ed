"""Surfaces, UV islands, materials, symmetry, the direction of a drag, X-ray and face masks."""

import bpy  # isort: skip
from types import SimpleNamespace

import bmesh
import pytest
from mathutils import Matrix

from raypick_addon import api
from raypick_addon.scene.cache import CACHE
from raypick_addon.ui import hover
from raypick_addon.ui.interface import options as tool_options, preferences
from raypick_addon.ui.interface.bindings import KeymapAction
from tests import scenes
from tests.scene.helpers import pick, pixel
from tests.ui.helpers import KINDS, click, corners_around, drag, elements, lit, options, selected

pytestmark = pytest.mark.usefixtures("viewport")


def test_a_triangle_with_no_area_does_not_split_a_flat_or_join_two():
    """Faces 0 and 2 and 3 meet only across face 1, which mends a T-junction."""
    for height, expected in ((0, [0, 1, 2, 3]), (2, [0, 1])):
        line = [(0.1, 0.1, 0), (0.4, 0.4, 0), (1.3, 1.3, 0)]
        ob = scenes.add(
            [*line, (2, 0, 0), (0, 2, height)], [(0, 3, 2), (0, 2, 1), (0, 1, 4), (1, 2, 4)]
        )
        assert api.surface_around(ob, 0).tolist() == expected


def folded_sheet():
    """Six by six faces. The last two columns slope, and each pair of rows has its material."""
    ob = scenes.add_grid(6, half=3)
    for vertex in ob.data.vertices:
        vertex.co.z = -max(0, vertex.co.x - 1)
    for face in ob.data.polygons:
        face.material_index = face.index // 12 % 2
    uvs = ob.data.uv_layers.new()
    for face in ob.data.polygons:
        for corner in face.loop_indices:
            position = ob.data.vertices[ob.data.loops[corner].vertex_index].co
            uvs.data[corner].uv = position.x + 9 * (face.index >= 6), position.y
    return scenes.edit(ob)


FLAT = [face for face in range(36) if face % 6 < 4]


@pytest.mark.parametrize(
    ("extent", "faces", "edge_count"),
    [
        ("SURFACE", FLAT, 20),
        ("LINKED", list(range(36)), 84),
        ("UV_ISLAND", list(range(6)), 14),
        ("MATERIAL", [*range(12), *range(24, 36)], 32),
    ],
)
def test_a_click_and_a_drag_take_the_whole_extent_or_in_edge_mode_its_border(
    extent, faces, edge_count
):
    ob = folded_sheet()
    options(extent=extent)
    for kind in ("FACE", "EDGE"):
        bpy.ops.mesh.select_mode(type=kind)
        click(-1.5, -2.5)
        by_click = selected(ob, kind)
        assert by_click == lit(kind)
        assert by_click == faces if kind == "FACE" else len(by_click) == edge_count
        click(-1.5, -2.5, operation="XOR")
        assert selected(ob, kind) == []
        drag(*corners_around((-1.5, -2.5), margin=3))
        assert selected(ob, kind) == by_click
        hover.clear()


def test_a_drag_to_the_right_encloses_and_one_to_the_left_touches():
    ob = folded_sheet()
    options(use_direction=True)
    low, high = corners_around((-2, -2), (-1, -2), (-2, -1), (-1, -1), margin=3)
    drag(low, high)
    assert selected(ob) == [7]
    drag(high, low)
    assert {1, 6, 7, 8, 13} <= set(selected(ob))
    options(extent="SURFACE")
    drag(low, high)
    assert selected(ob) == []
    drag(*corners_around((-3, -3), (1, -3), (-3, 3), (1, 3)))
    assert selected(ob) == FLAT


def test_the_direction_applies_to_objects_too():
    scenes.add_squares(-0.1, half=3, name="Floor")
    scenes.add_squares(0, half=0.5, name="Prop")
    options(use_direction=True)
    low, high = corners_around((-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5))
    for path, expected in (((low, high), {"Prop"}), ((high, low), {"Prop", "Floor"})):
        drag(*path)
        assert {ob.name for ob in bpy.context.selected_objects} == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("axes", ["X", "XY"])
def test_symmetry_equals_select_mirror_for_each_gesture(kind, axes):
    ob = scenes.edit(scenes.add_grid(8, half=4))
    bpy.ops.mesh.select_mode(type=kind)
    options(symmetry_y="Y" in axes)

    def path():
        pick(1.1, 1.4, element=kind)
        click(3.1, 1.4, name="PATH")

    def loop():
        click(*((2.5, 1.05) if kind == "FACE" else (2.05, 1.4)), name="LOOP")

    for gesture in (
        lambda: click(2.1, 1.4),
        loop,
        lambda: drag(*corners_around((1, 1), (3, 2))),
        path,
    ):
        options(use_symmetry=False)
        gesture()
        plain = selected(ob, kind)
        for axis in axes:
            bpy.ops.mesh.select_mirror(axis={axis}, extend=True)
        expected = selected(ob, kind)
        options(use_symmetry=True)
        hover.clear()
        gesture()
        assert selected(ob, kind) == expected != plain


def test_an_element_with_no_mirror_image_is_taken_alone():
    ob = scenes.edit(scenes.add_grid(2, half=3))
    elements(ob, "VERT")[0].co.x -= 0.01
    bmesh.update_edit_mesh(ob.data)
    options(use_symmetry=True)
    click(1, -1)
    assert selected(ob) == [1]
    click(1, 1)
    assert selected(ob) == lit() == [2, 3]


def test_symmetry_stored_before_it_had_axes_still_uses_those_of_the_mesh(monkeypatch):
    ob = scenes.edit(scenes.add_grid(2, half=3))
    ob.data.use_mirror_y = True
    stored = SimpleNamespace(tool_options='{"use_symmetry": true}')
    with monkeypatch.context() as patch:  # Run from its folder, the add-on has no preferences.
        patch.setattr(preferences, "stored", lambda: stored)
        tool_options._recall()
    click(1, 1)
    assert selected(ob) == [1, 3]
    options(use_mesh_axes=False)
    click(1, 1)
    assert (selected(ob), ob.data.use_mirror_x) == ([2, 3], False)


def test_what_a_click_would_deselect_is_lit_as_such():
    scenes.edit(scenes.add_grid(2, half=3))
    click(1, 1)
    for point, operation, removes in [
        ((1, 1), "SET", False),
        ((1, 1), "XOR", True),
        ((-1, 1), "XOR", False),
        ((1, 1), "SUB", True),
    ]:
        action = KeymapAction("SELECT", operation)
        assert hover.move(bpy.context, pixel(*point), action=action).removes == removes


def test_under_x_ray_a_click_goes_by_the_dots_only_with_the_automatic_rule():
    top, bottom = scenes.add_squares(0.5, half=4, location=(2, 0, 0)), scenes.add_squares(0)
    scenes.edit(top, bottom)
    bpy.context.space_data.shading.show_xray = True
    for rule, expected in (("AUTO", bottom), ("TOUCH", top)):
        options(rule=rule)
        hover.clear()
        click(0, 0)
        assert [ob for ob in (top, bottom) if selected(ob)] == [expected]
    options(rule="AUTO")
    pick(0, 0)
    assert selected(top) == [0]
    click(5.5, 3.5, 0.5)  # Far from any dot, where Blender finds nothing.
    assert selected(top) == [0]


def test_through_is_for_drags_unless_clicks_are_asked_for():
    ob = scenes.edit(scenes.add_squares(0.1, 0))
    options(through=True)
    click(0, 0)
    assert selected(ob) == [0]
    drag(*corners_around((0, 0)))
    assert selected(ob) == [0, 1]
    options(through_clicks=True)
    click(0, 0)
    assert selected(ob) == [0, 1]


@pytest.mark.parametrize("mode", ["WEIGHT_PAINT", "VERTEX_PAINT", "TEXTURE_PAINT"])
@pytest.mark.parametrize("modifier", [None, "WAVE", "SUBSURF", "MIRROR"])
def test_face_masks(mode, modifier):
    ob = scenes.add_grid(4, half=2)
    ob.data.transform(Matrix.Translation((2, 0, 0)))
    ob.data.polygons[15].hide = True
    if modifier:
        settings = {"WAVE": {"height": 0.01}, "SUBSURF": {"subdivision_type": "SIMPLE"}}
        scenes.add_modifier(ob, modifier, on_cage=False, **settings.get(modifier, {}))
    bpy.context.view_layer.objects.active = ob
    bpy.ops.object.mode_set(mode=mode)
    with pytest.raises(RuntimeError, match="needs selection masking"):
        pick()
    ob.data.use_paint_mask = True
    side = -1 if modifier == "MIRROR" else 1

    def masked():
        return [face.index for face in ob.data.polygons if face.select]

    click(side * 0.5, -1.5)
    reads = CACHE.reads
    click(1.5, -0.5, operation="XOR")
    assert (masked(), ob.data.polygons.active) == ([0, 5], 5)
    assert sum(vertex.select for vertex in ob.data.vertices) == 7
    drag(*corners_around((0.5, -1.5)), operation="SUB")
    assert masked() == [5]
    options(extent="SURFACE")
    click(1.5, 0.5)
    assert (masked(), CACHE.reads) == (list(range(15)), reads)
