"""In one profile: `store` under an earlier release, then `find` and `restart` under today's zip."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

import bpy
import numpy as np

from tests import scenes
from tests.window import driver as ui
from tests.window.test_fit import item, tool_keymap

SETTINGS = {
    "use_theme_colors": False,
    "highlight_color": (1, 0, 0.5),
    "covered_color": (0, 1, 0.25),
    "ray_color": (0.5, 0.5, 0),
    "line_width": 5,
}

OPTIONS = {"shape": "LASSO", "rule": "ENCLOSE", "radius": 61}
OPTIONS |= {"through": True, "ignore_backfaces": True}


COMMIT, STEP = sys.argv[-2:]
HAS_STORED_OPTIONS = COMMIT != "da9570a"
OLD_OPTIONS = {"rule": "CENTER", "through": True, "extent": "LINKED", "radius": 40}
# Up to the second format, Through applied to clicks too, and had no option for that.
HAS_THIRD_FORMAT = COMMIT not in ("da9570a", "a9504a2")
if HAS_THIRD_FORMAT:
    OLD_OPTIONS |= {"through_clicks": False, "use_symmetry": True, "use_direction": True}
    SETTINGS["subtract_color"] = (0.25, 0, 0)


def old_file():
    return str(Path(bpy.utils.resource_path("USER")) / "old.blend")


def preferences():
    return bpy.context.preferences.addons[ui.PACKAGE].preferences


def store():
    yield from ui.reset()
    assert hasattr(preferences(), "keep_tool") == HAS_THIRD_FORMAT
    for name, value in SETTINGS.items():
        setattr(preferences(), name, value)
    item("raypick.step", "PAGE_DOWN").type = "F6"
    item("raypick.list", "Q").active = False
    for each in tool_keymap().keymap_items:
        if each.idname == "raypick.select" and each.ctrl and not each.shift:
            each.ctrl, each.oskey = False, True
    if HAS_STORED_OPTIONS:
        preferences().ctrl_click = "REMOVE"
        for name, value in OLD_OPTIONS.items():
            setattr(ui.options(), name, value)
    yield from ui.use_tool()
    bpy.ops.wm.save_userpref()
    bpy.ops.wm.save_as_mainfile(filepath=old_file())


def find():
    bpy.ops.wm.open_mainfile(filepath=old_file())
    yield from ui.settle()
    # From the third format on, a file names Select Box, and `reset` has Keep the Tool On off.
    assert ui.active_tool() == ("builtin.select_box" if HAS_THIRD_FORMAT else "raypick.object_tool")
    assert not bpy.context.preferences.is_dirty
    expected = {"rule": "AUTO", "through": False, "through_clicks": False}
    if HAS_STORED_OPTIONS:
        expected = {"through_clicks": True, "use_mesh_axes": HAS_THIRD_FORMAT} | OLD_OPTIONS
        assert preferences().ctrl_click == "REMOVE"
    assert {name: getattr(ui.options(), name) for name in expected} == expected
    yield from ui.reset()
    for name, value in SETTINGS.items():
        assert np.allclose(getattr(preferences(), name), value), name
    assert not item("raypick.list", "Q").active
    ob = scenes.add_squares(1, 0)
    yield from ui.edit(ob)
    yield from ui.use_tool()
    yield from ui.move(ui.center())
    for key, face in (("PAGE_DOWN", 0), ("F6", 1)):
        yield from ui.tap(key)
        yield from ui.tap("LEFTMOUSE")
        assert scenes.selected(ob) == [face], key
    yield from ui.tap("LEFTMOUSE", oskey=True)
    assert scenes.selected(ob) == []
    print(f"ok     upgrade from {COMMIT}")

    bpy.context.preferences.is_dirty = False
    for name, value in OPTIONS.items():
        setattr(ui.options(), name, value)
    assert bpy.context.preferences.is_dirty  # So Blender saves them on quitting.
    preferences().keep_tool = True
    for tool in ("builtin.select_box", "raypick.tool"):
        with ui.in_viewport():
            bpy.ops.wm.tool_set_by_id(name=tool)
        yield from ui.settle()
    bpy.ops.wm.save_userpref()


def restart():
    yield from ui.settle()
    assert ui.active_tool() == "raypick.object_tool"
    assert (ui.options().through_clicks, bpy.context.preferences.is_dirty) == (False, False)
    assert {name: getattr(ui.options(), name) for name in OPTIONS} == OPTIONS
    print("ok     the tool and its options after a restart")


ui.run({"store": store, "find": find, "restart": restart}[STEP]())
