"""Keys, preferences, and enabling and disabling."""

import bpy

from tests import scenes
from tests.window import driver as ui
from tests.window.test_highlight import count_lit


def tool_keymap():
    return bpy.context.window_manager.keyconfigs.user.keymaps["3D View Tool: Ray Pick"]


def item(operator, key):
    return next(i for i in tool_keymap().keymap_items if (i.idname, i.type) == (operator, key))


def toggle_add_on(times=1):
    for _ in range(times):
        bpy.ops.preferences.addon_disable(module=ui.PACKAGE)
        yield
        bpy.ops.preferences.addon_enable(module=ui.PACKAGE)
        yield from ui.use_tool()


def test_rebound_keys_work_and_outlast_disabling():
    ob = scenes.add_squares(1, 0)
    yield from ui.edit(ob)
    item("raypick.step", "PAGE_DOWN").type = "F6"
    item("raypick.finish", "ESC").type = "F7"
    yield from ui.settle()
    try:
        yield from toggle_add_on()
        yield from ui.start_modal()
        yield from ui.tap("F6")
        yield from ui.tap("LEFTMOUSE")
        yield from ui.tap("ESC")
        assert (scenes.selected(ob), ui.modals()) == ([1], ["RAYPICK_OT_pick"])
        hints = ui.addon("ui.interface.status").hints(bpy.context)
        assert {("Ctrl Wheel", "Depth"), ("F7", "Finish")} <= set(hints), hints
        yield from ui.tap("F7")
        assert ui.modals() == []
    finally:
        tool_keymap().restore_to_default()


def test_the_industry_compatible_keymap():
    bpy.utils.keyconfig_set(bpy.utils.preset_find("Industry_Compatible", "keyconfig"))
    ob = scenes.add_squares(1, 0)
    yield from ui.edit(ob)
    yield from ui.start_modal()
    yield from ui.tap("WHEELUPMOUSE", ctrl=True)
    yield from ui.tap("LEFTMOUSE")
    assert scenes.selected(ob) == [1]
    before, (x, y) = ui.region().data.view_matrix.copy(), ui.center()
    yield from ui.drag([(x, y), (x + 20, y), (x + 50, y + 30)], alt=True)
    assert ui.region().data.view_matrix != before
    assert scenes.selected(ob) == [1]


def test_preferences_change_the_highlight():
    yield from ui.edit(scenes.add_grid(2))
    yield from ui.use_tool()
    preferences = bpy.context.preferences.addons[ui.PACKAGE].preferences
    try:
        yield from ui.move(ui.pixel_of((0.5, 0.5)))
        thin = count_lit((yield from ui.picture()))
        preferences.line_width = 8
        yield from ui.move(ui.pixel_of((-0.5, 0.5)))
        assert count_lit((yield from ui.picture())) > 3 * thin
        preferences.highlight_color = 1, 0, 1
        yield from ui.move(ui.pixel_of((0.5, 0.5)))
        pixels = yield from ui.picture()
        assert count_lit(pixels) == 0
        assert (pixels == (255, 0, 255)).all(axis=2).sum() > thin

        device = ui.addon("picker.gpu.device").DEVICE
        assert device.status != "OFF"
        preferences.use_gpu = False
        assert device.status == "OFF"

        area = ui.area()
        area.type = "PREFERENCES"
        with bpy.context.temp_override(window=ui.window(), area=area):
            bpy.context.preferences.active_section = "ADDONS"
            bpy.context.window_manager.addon_search = "RayPick"
            bpy.ops.preferences.addon_expand(module=ui.PACKAGE)
        yield from ui.screenshot("preferences")
    finally:
        for name in ("line_width", "use_gpu", "highlight_color"):
            preferences.property_unset(name)


def test_fifty_times_off_and_on_with_the_tool_active():
    def remains():
        keyconfigs = bpy.context.window_manager.keyconfigs
        keymaps = [keymap for config in keyconfigs for keymap in config.keymaps]
        lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
        types = bpy.types
        menus = (
            types.VIEW3D_MT_select_edit_mesh,
            types.VIEW3D_MT_select_object,
            types.STATUSBAR_HT_header,
        )
        functions = [f for menu in menus for f in menu._dyn_ui_initialize()]
        functions += [f for handlers in lists if isinstance(handlers, list) for f in handlers]
        return (
            [keymap.name for keymap in keyconfigs.addon.keymaps if "Ray Pick" in keymap.name],
            [
                i.idname
                for keymap in keymaps
                for i in keymap.keymap_items
                if "raypick" in i.idname.lower()
            ],
            [function for function in functions if "raypick" in function.__module__],
            [name for name in dir(bpy.types) if "raypick" in name.lower()],
            [name for name in dir(bpy.context.window_manager) if "raypick" in name],
        )

    ob = scenes.add_grid(2)
    yield from ui.edit(ob)
    yield from ui.use_tool()
    yield from ui.move(ui.pixel_of((0.5, 0.5)))
    first, registered = (yield from ui.picture()), list(map(len, remains()))
    yield from toggle_add_on(50)
    yield from ui.move(ui.pixel_of((0.51, 0.5)))
    assert not ui.changed(first, (yield from ui.picture())).any()
    assert list(map(len, remains())) == registered
    bpy.ops.preferences.addon_disable(module=ui.PACKAGE)
    try:
        assert count_lit((yield from ui.picture())) == 0
        assert remains() == ([], [], [], [], []), remains()
        assert ui.active_tool() == "builtin.select_box"
    finally:
        bpy.ops.preferences.addon_enable(module=ui.PACKAGE)
