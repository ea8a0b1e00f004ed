"""Events that belong to others reach them, and ours follow the keymap that the user has."""

import sys
import tempfile
from pathlib import Path

import bpy

from tests import scenes
from tests.window import driver as ui
from tests.window.test_fit import toggle_add_on
from tests.window.test_gestures import board, start
from tests.window.test_habits import at, lit, select_mode, state, workshop
from tests.window.test_highlight import label
from tests.window.test_staying_on import choose


def strokes():
    return sum(len(f.strokes) for g in bpy.data.grease_pencils for l in g.layers for f in l.frames)  # noqa: E741


def test_annotations_knife_and_gizmos_get_what_is_theirs():
    ob = yield from start(scenes.add_squares(0.5, 0, half=6))
    x, y = ui.center()
    path = [(x - 200, y), (x - 170, y + 20), (x - 120, y + 60), (x - 100, y + 90)]
    # A simulated key cannot be a modifier, so take D off Blender's binding for D+drag.
    keymap = bpy.context.window_manager.keyconfigs.user.keymaps["Grease Pencil"]
    item = next(i for i in keymap.keymap_items if i.key_modifier == "D" and not (i.shift or i.alt))
    item.key_modifier = "NONE"
    try:
        yield from ui.drag(path)
    finally:
        keymap.restore_to_default()
    assert (strokes(), scenes.selected(ob)) == (1, [])
    yield from choose("builtin.annotate_line")
    yield from ui.drag(path)
    assert (strokes(), scenes.selected(ob)) == (2, [])

    yield from choose("builtin.knife")
    yield from ui.move((x, y))
    assert ui.state().hover is None
    yield from ui.use_tool()
    yield from ui.move((x + 1, y))
    assert ui.state().hover is not None
    yield from ui.move((ui.region().width - 55, ui.region().height - 105))  # The axes that orbit.
    yield from ui.wait(0.2)
    assert ui.state().hover.lit.layers == []
    yield from ui.move((x + 2, y))
    yield from ui.wait(0.2)
    assert ui.state().hover.lit.layers

    yield from ui.click((x, y))
    yield from choose("builtin.rotate")
    yield from ui.move((x + 20, y + 25))
    yield from ui.wait(0.2)
    assert ui.state().hover.lit.layers
    yield from ui.tap("PAGE_DOWN")
    assert label() == "2 of 2"
    yield from ui.tap("LEFTMOUSE")
    assert scenes.selected(ob) == [1]


def test_space_slides_the_box_and_the_lasso():
    ob = yield from start(board())
    for shape in ("BOX", "LASSO"):
        ui.options().shape = shape
        corners = (-0.9, -0.9), (-0.6, -0.9), (-0.6, -0.6)
        yield from ui.drag([ui.pixel_of(point) for point in corners], release=False)
        ui.send("SPACE", "PRESS")
        yield from ui.move(ui.pixel_of((0.9, 0.4)))
        ui.send("SPACE", "RELEASE")
        yield from ui.move(ui.pixel_of((0.9, 0.7)))
        ui.send("LEFTMOUSE", "RELEASE")
        yield from ui.settle()
        assert scenes.selected(ob) == [11, 15], shape
    assert not ui.window().screen.is_animation_playing


def swipe(pixels, **held):
    x, y = ui.region().x + ui.center()[0], ui.region().y + ui.center()[1]
    yield from ui.move_in_window(x, y - pixels, **held)
    ui.window().event_simulate("TRACKPADPAN", "NOTHING", x=x, y=y, **held)
    yield from ui.settle()


def test_cmd_and_the_trackpad_on_a_mac():
    platform, sys.platform = sys.platform, "darwin"
    try:
        bpy.utils.keyconfig_set(bpy.utils.preset_find("Blender", "keyconfig"))
        yield from toggle_add_on()
    finally:
        sys.platform = platform
    try:
        ui.addon_preferences().keep_tool = False
        ob = yield from start(board(), rule="CENTER")
        yield from ui.click(ui.pixel_of((-0.75, -0.75)))
        yield from ui.click(ui.pixel_of((0.75, -0.75)), oskey=True)
        assert scenes.selected(ob) == [0, 1, 2, 3]
        yield from ui.drag([ui.pixel_of((x, x / 5 - 0.75)) for x in (-0.4, 0, 0.4)], oskey=True)
        assert scenes.selected(ob) == [0, 3]

        view = ui.region().data.view_matrix.copy()
        yield from swipe(40, alt=True)
        assert ui.state().hover.is_stepping
        ui.options().shape = "BRUSH"
        yield from swipe(70, shift=True, alt=True)
        assert ui.options().radius > 30
        ui.options().extent = "SURFACE"
        yield from swipe(-100, shift=True, alt=True)
        assert (ui.options().crease < 0.3, ui.region().data.view_matrix) == (True, view)
    finally:
        bpy.utils.keyconfig_set(bpy.utils.preset_find("Blender", "keyconfig"))
        yield from toggle_add_on()


def test_an_exported_right_click_keymap_and_the_os_key_as_middle_button():
    ob, keyconfigs = scenes.add_squares(1, 0), bpy.context.window_manager.keyconfigs
    keyconfigs.active.preferences.select_mouse = "RIGHT"
    yield from ui.settle()
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "exported.py")
        bpy.ops.preferences.keyconfig_export(filepath=path, all=True)
        keyconfigs.active.preferences.select_mouse = "LEFT"
        bpy.utils.keyconfig_set(path)
    yield from start(ob)
    assert keyconfigs.active.preferences is None
    yield from ui.move(ui.center())
    yield from ui.tap("PAGE_DOWN")
    yield from ui.tap("RIGHTMOUSE")
    assert scenes.selected(ob) == [1]
    yield from ui.click(ui.pixel_of((0.5, 0.5)))
    assert (scenes.selected(ob), bpy.context.scene.cursor.location.x > 0.4) == ([1], True)
    keyconfigs.remove(keyconfigs.active)

    yield from ui.reset()
    cube, inputs = (yield from workshop()), bpy.context.preferences.inputs
    inputs.mouse_emulate_3_button_modifier, inputs.use_mouse_emulate_3_button = "OSKEY", True
    select_mode("EDGE")
    yield from ui.use_tool()
    yield from ui.move(at(-0.5, -1, 0.3), alt=True)
    shown = {index for *_, index in lit()}
    yield from ui.tap("LEFTMOUSE", alt=True)
    assert (len(shown), set(state()[0][cube.name][1])) == (16, shown)


def test_the_hints_follow_a_step_in_depth_and_the_edge_tag():
    yield from start(scenes.add_squares(1, 0))
    status, ctrl = ui.addon("ui.interface.status"), {"ctrl": True}
    yield from ui.move(ui.center(), **ctrl)
    assert status.hints(bpy.context)[:2] == [("Click", "Path"), ("Drag", "Remove")]
    yield from ui.wait(0.1)
    before = ui.screen()[:23, :900]
    ui.send("WHEELUPMOUSE", "PRESS", **ctrl)
    yield from ui.wait(0.3)
    # The Ctrl that is left over from the step means nothing to a click, but a drag still subtracts.
    assert status.hints(bpy.context)[:2] == [("Click", "Select"), ("Drag", "Remove")]
    assert ui.changed(before, ui.screen()[:23, :900]).any()
    yield from ui.screenshot("hints-after-a-step")

    select_mode("EDGE")
    ui.options().edge_tag = "SEAM"
    yield from ui.click(ui.pixel_of((-1, 0, 1)))
    yield from ui.move(ui.pixel_of((1, 0, 1)), **ctrl)
    assert status.hints(bpy.context)[0] == ("Click", "Tag Seam")
    yield from ui.screenshot("hints-tag-seam")


def test_the_hints_come_and_go_and_the_list_keeps_clear_of_the_sidebar():
    yield from start(scenes.add_squares(1, 0, half=9))
    outliner = ui.area("OUTLINER")

    def bar():
        yield from ui.wait(0.1)
        return ui.screen()[:23, :900]

    yield from ui.move(ui.center())
    hints = ui.addon("ui.interface.status").hints(bpy.context)
    assert [words for _, words in hints] == ["Loop", "Path", "Depth", "Through", "List"]
    with_hints = yield from bar()
    yield from ui.screenshot("hints-idle")
    ui.window().workspace.status_text_set(lambda *_: None)
    ui.window().workspace.status_text_set(None)
    yield from ui.move((300, 300))
    assert not ui.changed(with_hints, (yield from bar())).any()
    yield from ui.move_in_window(outliner.x + 100, outliner.y + 20)
    assert ui.changed(with_hints, (yield from bar())).sum() > 1500
    assert ui.screen()[4:18, 650:900].std() < 1

    ui.space().show_region_ui = True
    yield from ui.wait(0.4)
    sidebar = ui.region("UI").x - ui.region().x
    ui.region("UI").active_panel_category = "RayPick"
    yield from ui.move((sidebar - 30, 450))
    yield from ui.tap("Q", shift=True)
    yield from ui.screenshot("list-beside-the-sidebar")
    assert ui.state().menu.left + sum(ui.state().menu.widths) < sidebar
    yield from ui.tap("ESC")
    names = ui.addon("ui.interface.key_list").groups(bpy.context)["Select"]
    assert "Click: Path, Drag: Remove" in names


def test_the_interface_in_chinese():
    view = bpy.context.preferences.view
    view.language = "zh_HANS"
    try:
        yield from start(scenes.add_squares(1, 0), extent="SURFACE")
        ui.space().show_region_ui = True
        yield from ui.wait(0.4)
        ui.region("UI").active_panel_category = "RayPick"
        yield from ui.click(ui.center())
        yield from ui.tap("PAGE_DOWN")
        yield from ui.screenshot("chinese")
        assert label() == "第 2 个\N{FULLWIDTH COMMA}共 2 个"
        assert bpy.app.translations.pgettext_iface("Ray Pick", "Operator") == "射线拾取"
    finally:
        view.language = "en_US"
