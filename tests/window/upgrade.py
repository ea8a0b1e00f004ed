"""In one profile: `store` under the first release, then `find` and `restart` under today's zip."""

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


def preferences():
    return bpy.context.preferences.addons[ui.PACKAGE].preferences


def store():
    yield from ui.reset()
    assert not (Path(ui.addon("api").__file__).parent / "picker").exists()
    for name, value in SETTINGS.items():
        setattr(preferences(), name, value)
    item("raypick.step", "PAGE_DOWN").type = "F6"
    item("raypick.list", "Q").active = False
    for each in tool_keymap().keymap_items:
        if each.idname == "raypick.select" and each.ctrl and not each.shift:
            each.ctrl, each.oskey = False, True
    yield from ui.settle()
    bpy.ops.wm.save_userpref()


def find():
    yield from ui.reset()
    assert (Path(ui.addon("api").__file__).parent / "picker").exists()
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
    print("ok     upgrade from the first release")

    bpy.context.preferences.is_dirty = False
    for name, value in OPTIONS.items():
        setattr(ui.options(), name, value)
    assert bpy.context.preferences.is_dirty  # So Blender saves them on quitting.
    bpy.ops.wm.save_userpref()


def restart():
    yield from ui.settle()
    assert {name: getattr(ui.options(), name) for name in OPTIONS} == OPTIONS
    print("ok     options after a restart")


ui.run({"store": store, "find": find, "restart": restart}[sys.argv[-1]]())
