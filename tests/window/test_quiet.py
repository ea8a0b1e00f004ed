"""An interface to leave on all day: the highlight, the hints, the list and the options."""

import bpy
import numpy as np

from tests import scenes
from tests.window import driver as ui
from tests.window.test_habits import at, select_mode, workshop
from tests.window.test_highlight import EMPTY_SPOT, count_lit
from tests.window.test_objects import workshop as object_workshop


def set_theme(name):
    preset = bpy.utils.preset_find(name, "interface_theme", ext=".xml")
    with ui.in_viewport():
        bpy.ops.script.execute_preset(
            filepath=preset, menu_idname="USERPREF_MT_interface_theme_presets"
        )
    yield from ui.settle()


def test_the_tint_is_fainter_than_a_selection_in_both_themes():
    yield from workshop()
    yield from ui.use_tool()
    lit, selected = at(-0.25, -1, 0.25), at(0.75, -1, -0.25)
    try:
        for theme in ("Blender_Dark", "Blender_Light"):
            yield from set_theme(theme)
            yield from ui.click(EMPTY_SPOT)
            plain = yield from ui.picture()
            yield from ui.click(selected)
            yield from ui.move(lit)
            change = np.abs((yield from ui.picture()) - plain).max(axis=2)
            yield from ui.screenshot(f"theme-{theme.lower()}")
            assert 5 < change[lit[::-1]] < 45, (theme, change[lit[::-1]])
            assert (change[lit[1] - 60 : lit[1] + 60, lit[0] - 60 : lit[0] + 60] > 60).sum() > 200
    finally:
        bpy.ops.preferences.reset_default_theme()


def test_nothing_is_lit_while_the_user_navigates():
    yield from workshop()
    yield from ui.use_tool()
    x, y = at(-0.25, -1, 0.25)
    yield from ui.move((x, y))
    assert count_lit((yield from ui.picture())) > 100
    ui.send("MIDDLEMOUSE", "PRESS")
    for step in range(1, 4):
        yield from ui.move((x + 5 * step, y))
        assert count_lit((yield from ui.picture())) == 0
    ui.send("MIDDLEMOUSE", "RELEASE")
    yield from ui.move((x + 16, y))
    assert count_lit((yield from ui.picture())) > 100


def test_the_hints_change_with_the_keys_and_leave_room_for_the_rest():
    yield from workshop()
    select_mode("EDGE")
    yield from ui.use_tool()
    bars = []
    yield from ui.click(at(-0.5, -1, 0.3))
    for keys in ((), ("shift",), ("ctrl",), ("alt",), ("shift", "alt")):
        yield from ui.hold(*keys)
        yield from ui.screenshot(f"hints-{'-'.join(keys) or 'none'}")
        bars.append(ui.screen()[:23, :500].tobytes())
        assert np.ptp(ui.screen()[4:18, 1000:1150]) < 8, keys
    yield from ui.hold()
    assert len(set(bars)) == 5


def test_the_list_lights_objects_and_gives_depths_in_an_orthographic_view():
    yield from object_workshop()
    yield from ui.look((1.0, 0, 0), 8)
    ui.space().show_region_ui = True
    yield from ui.use_tool()
    yield from ui.wait(0.4)
    ui.region("UI").active_panel_category = "RayPick"
    x, y = ui.pixel_of((-0.5, 0, 0))
    yield from ui.click((x, y))
    yield from ui.tap("Q", shift=True)
    entries = ui.state().menu.entries
    assert [row[1] for row in entries] == ["Part", "Nut", "Floor"]
    assert (entries[0][-1], entries[1][-1]) == ("Nearest", "0.8913 m behind"), entries
    yield from ui.move((ui.state().menu.left + 40, y - 20))
    picked = ui.state().hover.pick
    assert picked.owner(picked.chosen).name == "Nut"
    yield from ui.screenshot("list-of-objects")
    yield from ui.tap("LEFTMOUSE")
    assert bpy.context.view_layer.objects.active.name == "Nut"


def test_keys_for_options_which_outlast_a_new_file():
    yield from ui.edit(scenes.add_grid(2))
    yield from ui.use_tool()
    yield from ui.move(ui.center())
    for key in "XWW":
        yield from ui.tap(key, shift=True, alt=True)
    yield from ui.tap("WHEELUPMOUSE", shift=True)
    bpy.ops.wm.read_homefile()
    yield from ui.settle()
    assert (ui.options().through, ui.options().shape, ui.options().radius) == (True, "BRUSH", 29)


def test_the_status_text_of_another_add_on_stays_and_a_deleted_object_is_not_named():
    def letters_in_bar():
        yield from ui.picture()
        return int((ui.screen()[4:18, :1150].min(axis=2) > 120).sum())

    scenes.add_cube()
    yield from ui.use_tool()
    yield from ui.move_in_window(5, 5)
    ui.window().workspace.status_text_set("Another add-on is baking its textures")
    theirs = yield from letters_in_bar()
    yield from ui.click(ui.center())
    yield from ui.screenshot("status-of-another")
    assert (yield from letters_in_bar()) > theirs + 300
    yield from ui.move_in_window(5, 5)
    assert (yield from letters_in_bar()) == theirs
    ui.window().workspace.status_text_set(None)

    last_hit = ui.addon("ui.interface.status").last_hit
    yield from ui.move(ui.center())
    assert last_hit() == "Cube"
    yield from ui.tap("DEL")
    assert last_hit() == ""
