"""Chains, similar surfaces, tags and the UV editor, on a triangulated part."""

import bpy

from tests import parts, scenes
from tests.window import driver as ui
from tests.window.test_habits import select_mode
from tests.window.test_highlight import count_lit, count_near, label
from tests.window.test_previews import lit_of
from tests.window.test_quiet import set_theme
from tests.window.test_x_ray import chosen

RED = 255, 92, 128


def readout():
    return ui.addon("ui.overlay.labels").readout(ui.state().hover.lit.measures)


def plate():
    with ui.in_viewport():
        ob = parts.add_plate()
    yield from ui.edit(ob)
    yield from ui.look((0.75, 0, 0.2), 9, "PERSP")
    yield from ui.use_tool()
    return ob


def near_rim(x, y, radius=parts.COUNTERBORE):
    """A pixel on the top of the plate, a little in front of a bore."""
    return ui.pixel_of((x, y - radius - 0.08, parts.TOP))


def test_what_each_new_extent_lights_is_what_it_selects():
    ob = yield from plate()
    wall = ui.pixel_of((-2, -1 + parts.COUNTERBORE, parts.TOP - 0.1))
    for extent, kind, pixel, text in [
        ("CHAIN", "EDGE", near_rim(-2, -1), "edges   3.137 m   Ø 1 m"),
        ("CHAIN", "VERT", near_rim(-2, -1), "vertices   3.137 m   Ø 1 m"),
        ("SIMILAR", "FACE", wall, "faces   2.824 m²   Ø 1 m"),
        ("SIMILAR", "EDGE", wall, "edges   18.82 m   Ø 1 m"),
        ("SURFACE", "VERT", wall, "vertices   0.941 m²   Ø 1 m"),
    ]:
        select_mode(kind)
        ui.options().extent = extent
        yield from ui.click((90, 40))
        yield from ui.move(pixel)
        shown = lit_of(kind)
        assert count_lit((yield from ui.picture())) > 200
        yield from ui.screenshot(f"extent-{extent}-{kind}".lower())
        assert readout() == f"{len(shown)} {text}", readout()
        yield from ui.tap("LEFTMOUSE")
        assert chosen(ob, kind) == shown, (extent, kind)


def test_bevelling_the_rims_with_the_extent_from_its_menu():
    ob = yield from plate()
    select_mode("EDGE")
    yield from ui.move(near_rim(-2, -1))
    yield from ui.tap("E", shift=True, alt=True)
    yield from ui.screenshot("extent-menu")
    yield from ui.tap("C")
    assert ui.options().extent == "CHAIN"
    for x, y in ((-2, -1), (0, -1), (2, -1)):
        yield from ui.click(near_rim(x, y), shift=True)
    rims = ob.data.total_edge_sel
    assert 32 + 32 + 48 <= rims < 120
    count = len(scenes.edit_mesh(ob).faces)
    yield from ui.tap("B", ctrl=True)
    for letter, key in zip("0.04", ("ZERO", "PERIOD", "ZERO", "FOUR"), strict=True):
        ui.send(key, "PRESS", unicode=letter)
    yield from ui.tap("RET")
    assert len(scenes.edit_mesh(ob).faces) == count + rims
    yield from ui.move(near_rim(-2, -1))
    yield from ui.screenshot("bevelled")
    assert readout().startswith("32 edges   3.38"), readout()


def open_uv_editor():
    """Use as `region = yield from open_uv_editor()`. It takes the place of the properties."""
    area = ui.area("PROPERTIES")
    area.ui_type = "UV"
    yield from ui.settle()
    region = area.regions[-1]
    with bpy.context.temp_override(window=ui.window(), area=area, region=region):
        area.spaces.active.show_region_toolbar = False
        bpy.ops.image.view_all(fit_view=True)
    yield from ui.settle()
    return region


def uv_pixel(region, uv):
    return region.view2d.view_to_region(*uv)[::-1]


def test_marking_seams_with_a_uv_editor_open():
    ob = yield from plate()
    ui.options().extent = "UV_ISLAND"
    yield from ui.move(near_rim(-2, -1))
    assert (label(), lit_of("FACE")) == ("No UV map and no seams", set())
    yield from ui.screenshot("no-uv-map")

    select_mode("EDGE")
    ui.options().extent, ui.options().edge_tag = "CHAIN", "SEAM"
    yield from ui.move(near_rim(-2, -1))
    rim = lit_of("EDGE")
    yield from ui.tap("LEFTMOUSE")
    assert (chosen(ob, "EDGE", lambda edge: edge.seam), ob.data.total_edge_sel) == (rim, 0)
    yield from ui.until(lambda: ui.state().hover.pick.removes)
    assert count_near((yield from ui.picture()), RED) > 200
    yield from ui.tap("Z", ctrl=True)
    ob = bpy.context.edit_object
    assert chosen(ob, "EDGE", lambda edge: edge.seam) == set()

    select_mode("EDGE")
    with ui.in_viewport():
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.uv.smart_project()
        bpy.ops.mesh.select_all(action="DESELECT")
    editor = yield from open_uv_editor()
    yield from ui.move(near_rim(0, -1))
    assert count_lit((yield from ui.picture(editor))) == 0  # It shows only selected faces.
    bpy.context.tool_settings.use_uv_select_sync = True
    yield from ui.move(near_rim(2, -1))
    yield from ui.tap("LEFTMOUSE")
    yield from ui.move(near_rim(0, -1))
    pixels = yield from ui.picture(editor)
    yield from ui.screenshot("seams-with-uv-editor")
    bm = scenes.edit_mesh(ob)
    layer = bm.loops.layers.uv.active
    assert len(lit_of("EDGE")) >= 32
    assert len(chosen(ob, "EDGE", lambda edge: edge.seam)) >= 48
    for index in lit_of("EDGE"):
        for corner in bm.edges[index].link_loops:
            y, x = uv_pixel(editor, (corner[layer].uv + corner.link_loop_next[layer].uv) / 2)
            assert count_lit(pixels[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3])
    assert count_lit(pixels) < 2000

    select_mode("FACE")
    ui.options().extent = "SURFACE"
    yield from ui.move(near_rim(0, -1))
    assert count_lit((yield from ui.picture(editor))) > 300
    yield from ui.screenshot("surface-in-uv-editor")
    yield from ui.move_in_window(5, 5)
    assert count_lit((yield from ui.picture(editor))) == 0


def test_a_uv_editor_in_another_window():
    ob = scenes.add_grid(2)
    ob.data.uv_layers.new()
    bpy.context.tool_settings.use_uv_select_sync = True
    yield from ui.edit(ob)
    yield from ui.use_tool()
    with bpy.context.temp_override(window=ui.window(), area=ui.area("PROPERTIES")):
        bpy.ops.screen.area_dupli("INVOKE_DEFAULT")
    yield from ui.settle()
    other = bpy.context.window_manager.windows[1]
    try:
        other.screen.areas[0].ui_type = "UV"
        yield from ui.move((90, 40))
        yield from ui.picture()
        before = ui.screen()
        yield from ui.move(ui.pixel_of((0.5, 0.5)))
        yield from ui.screenshot("uv-editor-in-another-window")
        # The new window lies over the area that it was made from.
        assert ui.changed(before, ui.screen())[:, ui.area("PROPERTIES").x :].sum() > 20_000
    finally:
        with bpy.context.temp_override(window=other):
            bpy.ops.wm.window_close()
        yield from ui.settle()


def test_selected_and_deselecting_read_at_a_glance_in_both_themes():
    yield from ui.edit(scenes.add_grid(4, half=1.6))
    yield from ui.use_tool()
    first, second = ui.pixel_of((-0.4, 0.4)), ui.pixel_of((0.4, 0.4))
    x, y = ui.pixel_of((0.8, 0.4))
    try:
        for theme in ("Blender_Dark", "Blender_Light"):
            yield from set_theme(theme)
            yield from ui.click(first)
            yield from ui.click(second, shift=True)
            yield from ui.move((90, 40))
            plain = yield from ui.picture()
            yield from ui.move(second)
            pixels = yield from ui.picture()
            yield from ui.screenshot(f"active-{theme}".lower())
            assert not ui.changed(plain, pixels, by=1)[
                second[::-1]
            ]  # Blender's tint is left alone.
            assert count_lit(pixels) > 300
            assert pixels[y, x - 2 : x + 3].min(axis=1).max() > 200  # It is still white, as active.
            yield from ui.hold("shift")
            assert count_near((yield from ui.picture()), RED) > 300
            yield from ui.screenshot(f"deselecting-{theme}".lower())
            yield from ui.move(ui.pixel_of((0.4, -0.4)), shift=True)
            assert count_near((yield from ui.picture()), RED) == 0
            yield from ui.hold()
            yield from ui.move(first)
            yield from ui.screenshot(f"selected-{theme}".lower())
            yield from ui.tap("Q", shift=True)
            yield from ui.screenshot(f"list-{theme}".lower())
            yield from ui.tap("ESC")
    finally:
        bpy.ops.preferences.reset_default_theme()


def test_through_and_more_stay_in_place_in_the_header():
    yield from ui.edit(scenes.add_grid(2))
    yield from ui.use_tool()
    header, seen = ui.region("TOOL_HEADER"), set()
    for kind, shape, extent in [
        ("FACE", "BOX", "FACE"),
        ("VERT", "BRUSH", "SURFACE"),
        ("EDGE", "LASSO", "UV_ISLAND"),
    ]:
        select_mode(kind)
        ui.options().shape, ui.options().extent = shape, extent
        header.tag_redraw()
        seen.add((yield from ui.picture(header))[:, 350:490].tobytes())
        yield from ui.screenshot(f"header-{kind}".lower())
    assert len(seen) == 1
