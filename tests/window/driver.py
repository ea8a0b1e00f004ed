"""Drive a Blender window. Steps are generators, which yield so that the event loop can turn."""

import importlib
import os
import struct
import sys
import time
import traceback
import zlib
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler

from tests import reference, scenes

PACKAGE = "bl_ext.user_default.raypick"
MODIFIER_KEYS = {"shift": "LEFT_SHIFT", "ctrl": "LEFT_CTRL", "alt": "LEFT_ALT", "oskey": "OSKEY"}
_cursor = (0, 0)


def addon(module):
    """A module of the installed zip."""
    return importlib.import_module(f"{PACKAGE}.{module}")


def state():
    return addon("ui.state").STATE


def window():
    return bpy.context.window_manager.windows[0]


def area(kind="VIEW_3D"):
    return max((a for a in window().screen.areas if a.type == kind), key=lambda a: a.width)


def space():
    return area().spaces.active


def regions(kind="WINDOW"):
    return [region for region in area().regions if region.type == kind]


def region(kind="WINDOW"):
    return regions(kind)[-1]


def options():
    return bpy.context.window_manager.raypick


def addon_preferences():
    return bpy.context.preferences.addons[PACKAGE].preferences


def in_viewport(pane=None):
    return bpy.context.temp_override(window=window(), area=area(), region=pane or region())


def modals():
    return [operator.bl_idname for operator in window().modal_operators]


def active_tool(mode=None, workspace=None):
    tools = (workspace or window().workspace).tools
    return tools.from_space_view3d_mode(mode or bpy.context.mode).idname


def settle(turns=3):
    for _ in range(turns):
        yield


def wait(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield
    yield from settle()


def until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it did not happen in time"
        yield


def send(kind, value, **held):
    window().event_simulate(kind, value, x=_cursor[0], y=_cursor[1], **held)


def move_in_window(x, y, turns=2, **held):
    global _cursor
    _cursor = int(x), int(y)
    send("MOUSEMOVE", "NOTHING", **held)
    yield from settle(turns)


def move(pixel, pane=None, turns=2, **held):
    pane = pane or region()
    yield from move_in_window(pane.x + pixel[0], pane.y + pixel[1], turns, **held)


def tap(key, turns=3, **held):
    for name in held:
        send(MODIFIER_KEYS[name], "PRESS", **held)
    send(key, "PRESS", **held)
    yield
    send(key, "RELEASE", **held)
    for name in held:
        send(MODIFIER_KEYS[name], "RELEASE")
    yield from settle(turns)


def hold(*names):
    """Press these modifier keys, and let go of the others."""
    for name, key in MODIFIER_KEYS.items():
        send(key, "PRESS" if name in names else "RELEASE", **dict.fromkeys(names, True))
    yield from settle()


def type_text(text):
    for letter in text:
        send("SPACE" if letter == " " else letter.upper(), "PRESS", unicode=letter)
        send("SPACE" if letter == " " else letter.upper(), "RELEASE")
    yield from settle()


def click(pixel, pane=None, button="LEFTMOUSE", turns=2, **held):
    yield from move(pixel, pane, turns)
    yield from tap(button, turns, **held)


def quick_click(pixel, pane=None):
    """All three events in one turn of the loop, for tests that click hundreds of times."""
    yield from move(pixel, pane, turns=0)
    send("LEFTMOUSE", "PRESS")
    send("LEFTMOUSE", "RELEASE")
    yield from settle(2)


def drag(path, pane=None, button="LEFTMOUSE", release=True, **held):
    yield from move(path[0], pane)
    for name in held:  # A drag has the keys that Blender knew to be down at its press.
        send(MODIFIER_KEYS[name], "PRESS", **held)
    send(button, "PRESS", **held)
    yield
    for pixel in path[1:]:
        yield from move(pixel, pane, **held)
    if release:
        send(button, "RELEASE")
        for name in held:
            send(MODIFIER_KEYS[name], "RELEASE")
        yield from settle()
        while getattr(state(), "progress", None):
            yield


def look(rotation=(0, 0, 0), distance=6, kind="ORTHO", at=(0, 0, 0)):
    """By default from straight above."""
    data = region().data
    data.view_perspective, data.view_distance, data.view_location = kind, distance, at
    data.view_rotation = Euler(rotation).to_quaternion()
    yield from settle()


def pixel_of(point, pane=None):
    pane = pane or region()
    view = addon("api").view_from_region(pane, pane.data)
    x, y, _ = reference.project(view, (*point, 0)[:3])
    return int(x), int(y)


def center(pane=None):
    pane = pane or region()
    return pane.width // 2, pane.height // 2


def edit(*objects):
    with in_viewport():
        scenes.edit(*objects)
        bpy.ops.ed.undo_push(message="Start")
    yield from settle()


def use_tool():
    name = "raypick.tool" if bpy.context.mode == "EDIT_MESH" else "raypick.object_tool"
    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name=name)
    yield from settle()


def start_modal(pane=None):
    yield from move(center(pane), pane)
    yield from tap("R", shift=True, alt=True)
    assert modals() == ["RAYPICK_OT_pick"]


def screen():
    """The screen's pixels as [y, x, rgb], with row 0 at the bottom."""
    data = Path(os.environ["RAYPICK_SCREEN"]).read_bytes()
    width, height = struct.unpack(">2I", data[16:24])
    pixels = np.frombuffer(data[-width * height * 4 :], np.uint8).reshape(height, width, 4)
    return pixels[::-1, :, 2::-1].astype(int)


def picture(pane=None):
    """Use as `pixels = yield from picture()`."""
    yield from wait(0.05)
    pane = pane or region()
    return screen()[pane.y : pane.y + pane.height, pane.x : pane.x + pane.width]


def changed(before, after, by=12):
    return np.abs(after - before).max(axis=2) > by


def save_png(path, pixels):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    height, width, _ = pixels.shape
    rows = b"".join(b"\0" + row.tobytes() for row in pixels[::-1].astype(np.uint8))
    header = struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 1)) + chunk(b"IEND", b"")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def screenshot(name):
    """Kept for a person to look at."""
    yield from wait(0.05)
    save_png(Path(__file__).parents[2] / "build" / "screenshots" / f"{name}.png", screen())


def preview_ready():
    while addon("ui.background").PREVIEW.is_running:
        yield
    yield from settle()


@contextmanager
def short_turns():
    """Let long work pause at each step, so that a test can stop it on a machine of any speed."""
    tasks = addon("ui.operators.tasks")
    usual = tasks.FIRST_TURN_SECONDS, tasks.TURN_SECONDS
    tasks.FIRST_TURN_SECONDS = tasks.TURN_SECONDS = 0.002
    try:
        yield
    finally:
        tasks.FIRST_TURN_SECONDS, tasks.TURN_SECONDS = usual


def reset():
    """A new file with an empty scene, and the preferences that tests change put back."""
    preferences = bpy.context.preferences
    preferences.view.ui_scale, preferences.view.smooth_view = 1, 0
    preferences.view.show_tooltips = False
    # Smoothing takes most of the time when the drawing is done in software.
    preferences.system.viewport_aa, preferences.system.use_overlay_smooth_wire = "OFF", False
    preferences.inputs.use_mouse_emulate_3_button = False
    preferences.inputs.mouse_emulate_3_button_modifier = "ALT"
    preferences.inputs.view_rotate_method = "TURNTABLE"
    # Simulated clicks come quickly enough to count as double clicks.
    preferences.inputs.mouse_double_click_time = 1
    if hasattr(addon_preferences(), "ctrl_click"):  # The first release has none.
        addon_preferences().ctrl_click, addon_preferences().tool_options = "PATH", ""
    if hasattr(addon_preferences(), "keep_tool"):  # Most tests want to start from Select Box.
        addon_preferences().keep_tool = addon_preferences().is_tool_chosen = False
    keyconfig = bpy.context.window_manager.keyconfigs.active
    if keyconfig.name != "Blender":
        bpy.utils.keyconfig_set(bpy.utils.preset_find("Blender", "keyconfig"))
    elif keyconfig.preferences.select_mouse != "LEFT":
        keyconfig.preferences.select_mouse = "LEFT"
    bpy.ops.wm.read_homefile()
    yield from settle()
    bpy.context.window_manager.property_unset("raypick")
    with in_viewport():
        scenes.clear()
    overlay = space().overlay
    overlay.show_cursor = overlay.show_object_origins = overlay.show_ortho_grid = False
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = False
    overlay.show_outline_selected = False
    window().cursor_warp(5, 5)  # The real pointer shows in pictures, so keep it out of the way.
    yield from move_in_window(5, 5)
    yield from look()


def run(steps):
    """Step a generator to its end, and exit with what it returns."""

    def step():
        try:
            next(steps)
        except StopIteration as end:
            code = end.value or 0
        except Exception:
            traceback.print_exc()
            code = 1
        else:
            return 0.0
        sys.stdout.flush()
        os._exit(code)

    bpy.app.timers.register(step, first_interval=0.5, persistent=True)
