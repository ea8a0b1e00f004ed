"""The tool stays chosen, and saved files do not name it."""

import tempfile
from pathlib import Path

import bpy

from tests import rigs, scenes
from tests.window import driver as ui
from tests.window.test_highlight import count_lit


def choose(name):
    with ui.in_viewport():
        bpy.ops.wm.tool_set_by_id(name=name)
    yield from ui.settle()


def slot():
    return ui.window().workspace.tools.from_space_view3d_mode(bpy.context.mode)


def lights_up():
    yield from ui.move((ui.center()[0] + 30, ui.center()[1] + 40))
    return count_lit((yield from ui.picture())) > 20


def new_file():
    bpy.ops.wm.read_homefile()
    yield from ui.settle(6)


def test_it_stays_in_every_mode_workspace_and_file_until_another_is_chosen():
    ui.addon_preferences().keep_tool = True
    yield from new_file()
    yield from ui.start_modal()  # Which is no choice.
    yield from ui.tap("ESC")
    assert not ui.addon_preferences().is_tool_chosen
    yield from ui.tap("TAB")
    yield from ui.use_tool()
    yield from ui.tap("TAB")
    assert ui.active_tool() == "raypick.object_tool"
    yield from new_file()
    assert (ui.active_tool(), (yield from lights_up())) == ("raypick.object_tool", True)
    yield from ui.tap("TAB")
    assert (ui.active_tool(), (yield from lights_up())) == ("raypick.tool", True)
    yield from choose("builtin.cursor")
    yield from choose("builtin.move")
    assert slot().idname_fallback == "raypick.tool"
    for name in ("Modeling", "Texture Paint", "UV Editing"):
        ui.window().workspace = bpy.data.workspaces[name]
        yield from ui.settle(6)
        assert ui.active_tool().startswith("raypick") == (name != "Texture Paint"), name
    yield from choose("builtin.select_lasso")
    assert ui.active_tool() == "builtin.select_lasso"
    yield from choose("builtin.move")
    assert slot().idname_fallback == "builtin.select_lasso"
    ui.window().workspace = bpy.data.workspaces["Modeling"]
    yield from ui.settle(6)
    assert (ui.active_tool(), (yield from lights_up())) == ("builtin.select_box", False)
    yield from new_file()
    assert ui.active_tool() == "builtin.select_box"

    ui.addon_preferences().keep_tool = False
    yield from choose("raypick.object_tool")
    yield from new_file()
    assert ui.active_tool() == "builtin.select_box"


def test_a_saved_file_names_a_built_in_tool_and_opening_it_leaves_the_preferences():
    ui.addon_preferences().keep_tool = True
    ui.options().shape, ui.options().radius = "LASSO", 33
    scenes.add_grid(2)
    yield from ui.use_tool()
    yield from ui.edit(bpy.data.objects[0])
    yield from choose("builtin.move")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "saved.blend"
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
        assert b"raypick.tool" not in path.read_bytes()
        assert b"raypick.object_tool" not in path.read_bytes()
        assert (slot().idname_fallback, (yield from lights_up())) == ("raypick.tool", True)
        assert ui.active_tool("OBJECT") == "raypick.object_tool"

        bpy.context.preferences.is_dirty = False
        bpy.ops.wm.open_mainfile(filepath=str(path))
        yield from ui.settle(6)
        assert (slot().idname_fallback, (yield from lights_up())) == ("raypick.tool", True)
        assert (ui.options().radius, bpy.context.preferences.is_dirty) == (33, False)

        bpy.ops.preferences.addon_disable(module=ui.PACKAGE)
        try:
            bpy.ops.wm.open_mainfile(filepath=str(path))
            yield from ui.settle(6)
            assert slot().idname_fallback == ui.active_tool("OBJECT") == "builtin.select_box"
        finally:
            bpy.ops.preferences.addon_enable(module=ui.PACKAGE)


def test_it_stays_on_for_bones_and_selects_under_rotate():
    with ui.in_viewport():
        rig = rigs.add_figure()
    ui.addon_preferences().keep_tool = True
    yield from choose("builtin.select_box")
    yield from choose("raypick.object_tool")
    for mode in ("EDIT", "POSE"):
        with ui.in_viewport():
            rigs.enter(mode, rig)
        yield from ui.until(lambda: ui.active_tool() == "raypick.bone_tool", seconds=20)
    yield from choose("builtin.rotate")
    yield from ui.click(ui.pixel_of((1.4, 0.5)))
    assert (rigs.selected(rig), len(ui.state().records)) == ({"hand.L"}, 1)
