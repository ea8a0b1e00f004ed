"""What is lit before a path, a drag or a click in a face mask is what it selects."""

import bpy
import numpy as np

from tests import scenes
from tests.window import driver as ui, test_objects
from tests.window.test_clean_up import redo
from tests.window.test_gestures import board, start
from tests.window.test_habits import at, lit, select_mode, workshop
from tests.window.test_highlight import count_lit, count_near, count_yellow, label
from tests.window.test_quiet import set_theme
from tests.window.test_staying_on import choose
from tests.window.test_x_ray import KINDS, chosen, cylinder, deselect


def lit_of(kind):
    return {index for each, _, index in lit() if each == kind}


def test_paths_and_filled_regions_on_a_grid_with_and_without_symmetry():
    ob = yield from start(scenes.add_grid(12, half=1.8))
    for number, kind in enumerate(KINDS):
        select_mode(kind)
        for keys in (["ctrl"], ["ctrl", "shift"]):
            ui.options().use_symmetry = (number + len(keys)) % 2 == 0
            yield from ui.click(ui.pixel_of((0.33, -1.1)))
            yield from ui.move(ui.pixel_of((1.45, 0.7)))
            yield from ui.hold(*keys)
            yield from ui.preview_ready()
            shown = lit_of(kind)
            assert count_lit((yield from ui.picture())) > 200
            yield from ui.screenshot(f"path-{kind}-{len(keys)}".lower())
            yield from ui.tap("LEFTMOUSE", **dict.fromkeys(keys, True))
            assert chosen(ob, kind) == shown, (kind, keys)
            assert len(shown) > 8


def test_unwrapping_by_seams_with_the_edge_tag_from_the_redo_panel():
    yield from cylinder()
    select_mode("EDGE")
    yield from ui.look((1.2, 0, 0), 5.5, "PERSP")
    yield from ui.use_tool()

    def seams():
        return chosen(bpy.context.edit_object, "EDGE", lambda edge: edge.seam)

    yield from ui.click(ui.pixel_of((0, -1, -0.75)))
    yield from ui.move(ui.pixel_of((0, -1, 0.75)), ctrl=True)
    first = lit_of("EDGE")
    yield from ui.tap("LEFTMOUSE", ctrl=True)
    yield from redo(edge_mode="SEAM")
    assert (seams(), len(first)) == (first, 4)
    for angle in (0.9, 2.5, 4.1, 5.7, 0.55):  # Around the top.
        before = seams()
        yield from ui.move(ui.pixel_of((0.98 * np.sin(angle), -0.98 * np.cos(angle), 1)), ctrl=True)
        shown = lit_of("EDGE")
        if angle == 2.5:
            yield from ui.screenshot("marking-seams")
        yield from ui.tap("LEFTMOUSE", ctrl=True)
        assert seams() == before | shown
    assert len(seams()) == 20
    yield from ui.move(ui.pixel_of((0.98 * np.sin(1.75), -0.98 * np.cos(1.75), 1)), ctrl=True)
    assert lit_of("EDGE") <= seams()
    assert ui.state().hover.pick.removes
    yield from ui.screenshot("clearing-seams")

    assert ui.options().edge_tag == "SEAM"  # The header follows the redo panel.
    ui.options().edge_tag = "SELECT"
    for tool in ("builtin.select_box", "raypick.tool"):
        yield from choose(tool)
        yield from ui.click(ui.pixel_of((0.38, -0.92, 0.25)))
        yield from ui.click(ui.pixel_of((0.38, -0.92, -0.75)), ctrl=True)
        assert (len(seams()), bpy.context.edit_object.data.total_edge_sel) == (20, 3)

    yield from ui.tap("A")
    with ui.in_viewport():
        bpy.ops.uv.unwrap()
    select_mode("FACE")
    ui.options().extent = "UV_ISLAND"
    yield from ui.click(ui.pixel_of((0, 0, 1)))
    assert len(scenes.selected(bpy.context.edit_object)) == 1


def test_a_drag_lights_up_what_it_will_take_and_in_another_color_to_subtract():
    ob = yield from start(scenes.add_grid(8))
    centers = [ui.pixel_of(face.calc_center_median()) for face in scenes.edit_mesh(ob).faces]
    path = [ui.pixel_of(point) for point in ((-0.7, -0.7), (0.45, -0.7), (0.2, 0.3))]
    for shape, held in (("BOX", {}), ("LASSO", {}), ("LASSO", {"ctrl": True})):
        ui.options().shape = shape
        with ui.in_viewport():
            bpy.ops.mesh.select_all(action="SELECT" if held else "DESELECT")
        yield from ui.move((100, 50))
        plain = yield from ui.picture()
        yield from ui.drag(path, release=False, **held)
        yield from ui.preview_ready()
        pixels = yield from ui.picture()
        yield from ui.screenshot(f"drag-{shape}-{len(held)}".lower())
        assert (count_lit(pixels) > 500, count_near(pixels, (255, 92, 128)) > 500) == (
            not held,
            bool(held),
        )
        mask = ui.changed(plain, pixels, by=6)
        shown = {
            n
            for n, (x, y) in enumerate(centers)
            if mask[y - 12 : y + 12, x - 12 : x + 12].mean() > 0.8
        }
        ui.send("LEFTMOUSE", "RELEASE")
        yield from ui.hold()
        assert shown == chosen(ob, "FACE", lambda face, held=held: face.select != bool(held))
    for kind in ("VERT", "EDGE"):
        select_mode(kind)
        deselect()
        yield from ui.drag(path, release=False)
        yield from ui.preview_ready()
        [layer] = ui.state().drag.lit.layers
        yield from ui.screenshot(f"drag-{kind}".lower())
        ui.send("LEFTMOUSE", "RELEASE")
        yield from ui.settle()
        assert layer.points.shape[1] + layer.lines.shape[2] == len(chosen(ob, kind)) > 3


def test_a_click_shows_that_it_landed_in_both_themes():
    yield from workshop()
    yield from ui.use_tool()
    try:
        for theme in ("Blender_Dark", "Blender_Light"):
            yield from set_theme(theme)
            for kind, point in (("VERT", (-0.5, -1, 0.5)), ("EDGE", (-0.5, -1, 0.25))):
                select_mode(kind)
                deselect()
                x, y = at(*point, by=(0, 0))
                yield from ui.move((x, y))
                before = yield from ui.picture()
                yield from ui.tap("LEFTMOUSE")
                after = yield from ui.picture()
                yield from ui.screenshot(f"landed-{theme}-{kind}".lower())
                assert ui.changed(before, after, by=80)[y - 4 : y + 5, x - 4 : x + 5].sum() > 8
                assert count_lit(after) > 10
    finally:
        bpy.ops.preferences.reset_default_theme()


def test_object_mode_is_calm():
    yield from test_objects.workshop()
    yield from ui.use_tool()
    yield from ui.click(test_objects.NOWHERE)
    plain = yield from ui.picture()
    yield from ui.move(ui.pixel_of((-2, -2, -1.1)))
    assert label() == "Floor"
    assert 500 < ui.changed(plain, (yield from ui.picture())).sum() < 15_000
    yield from ui.screenshot("object-floor")
    yield from ui.click(ui.pixel_of((-0.5, -1, -0.6)))
    assert (label(), count_yellow((yield from ui.picture()))) == (
        "Next: Floor",
        count_yellow(plain),
    )
    yield from ui.screenshot("object-next")
    yield from ui.drag([(200, 150), (400, 300), (800, 500)], release=False)
    yield from ui.preview_ready()
    assert count_lit((yield from ui.picture())) > 500
    yield from ui.screenshot("object-drag")
    yield from ui.tap("ESC")
    ui.send("LEFTMOUSE", "RELEASE")


def test_masking_and_painting():
    ob = board()
    ob.data.uv_layers.new()
    ob.data.use_paint_mask = True
    bpy.context.view_layer.objects.active = ob
    for mode in ("TEXTURE_PAINT", "VERTEX_PAINT", "WEIGHT_PAINT"):
        with ui.in_viewport():
            bpy.ops.object.mode_set(mode=mode)
        yield from ui.settle()
        brush = ui.active_tool()
        yield from choose("raypick.mask_tool")
        yield from ui.drag([ui.pixel_of(p) for p in ((-0.9, -0.9), (-0.6, -0.7), (-0.1, -0.6))])
        yield from ui.move(ui.pixel_of((0.75, 0.75)))
        assert lit_of("FACE") == {15}
        assert count_near((yield from ui.picture()), (150, 120, 220)) > 100
        yield from ui.screenshot(f"mask-{mode}".lower())
        yield from ui.tap("LEFTMOUSE", shift=True)
        assert [face.index for face in ob.data.polygons if face.select] == [0, 1, 15]
        yield from choose(brush)
    assert not ob.vertex_groups
    bpy.data.brushes.new("Test", mode="WEIGHT_PAINT").asset_mark()  # Debian's build has none.
    yield from ui.wait(0.3)
    with ui.in_viewport():
        bpy.ops.brush.asset_activate(
            asset_library_type="LOCAL", relative_asset_identifier="Brush/Test"
        )
    yield from ui.drag([ui.pixel_of((x, -0.5)) for x in np.linspace(-1, 1, 9)])
    assert ui.state().hover is None
    painted = {vertex.index for vertex in ob.data.vertices if vertex.groups}
    assert set() < painted <= {0, 1, 2, 5, 6, 7}
    yield from ui.screenshot("mask-painted")


def test_the_options_are_in_reach_under_move():
    yield from start(board(), extent="SURFACE")
    header = ui.region("TOOL_HEADER")
    yield from ui.screenshot("header")
    yield from choose("builtin.move")
    yield from ui.click((300, header.height // 2), header)
    yield from ui.screenshot("options-under-move")
    yield from ui.tap("ESC")
    yield from ui.use_tool()
    from bl_ui.space_toolsystem_common import description_from_id

    with ui.in_viewport():
        tooltip = description_from_id(bpy.context, "VIEW_3D", "raypick.tool")
    assert all(hint in tooltip for hint in ("Alt: Loop", "Shift Alt X: Through")), tooltip
