"""Key hints and the last hit in the status bar, with the user's own bindings."""

from typing import Any

import bpy
from bpy.types import Context

from .. import history, viewport
from ..guard import quietly
from ..state import STATE, TaskProgress
from . import habits, keymap, options

MAX_HINTS = 4
MAX_LETTERS = 20
_WORDS = {"SET": "Pick", "ADD": "Add", "SUB": "Remove", "XOR": "Toggle", "AND": "Intersect"}
_WORDS["TOOL"] = "Select"
_SHORTCUTS = {
    "raypick.list": "List",
    "raypick.toggle_through": "Through",
    "raypick.next_shape": "Shape",
}
_SHORT_NAMES = {
    "LEFTMOUSE": "LMB",
    "RIGHTMOUSE": "RMB",
    "WHEELUPMOUSE": "Wheel",
    "WHEELDOWNMOUSE": "Wheel",
    "PAGE_UP": "PgUp",
    "PAGE_DOWN": "PgDn",
    "RET": "Enter",
    "NUMPAD_ENTER": "Enter",
}


def _keys_of(item: Any) -> viewport.Held:
    return frozenset(key for key in viewport.MODIFIERS if getattr(item, key) == 1)


def _key_text(item: Any, held: viewport.Held) -> str:
    """As text, because Blender's key icons leave out the modifiers of the wheel."""
    missing = [key.title() for key in viewport.MODIFIERS if key in _keys_of(item) - held]
    key = _SHORT_NAMES.get(item.type) or item.bl_rna.properties["type"].enum_items[item.type].name
    return " ".join([*missing, key])


def _held_hints(context: Context, held: viewport.Held) -> list[tuple[str, str]]:
    """What the select button does while these keys are down."""
    button = "RIGHTMOUSE" if viewport.selects_with_right(context) else "LEFTMOUSE"
    wanted = button, habits.SINGLE_CLICK, held
    item = next((i for i in keymap.select_items(context) if keymap.fits(i, *wanted)), None)
    click = item and _WORDS[item.properties.click_mode]
    if habit := habits.foreseen(context, held):
        click = habit.action
    is_single = not habit or habits.find(context, *wanted)
    found = [("Click" if is_single else "Double Click", click)] if click else []
    return found + ([("Drag", _WORDS[item.properties.drag_mode])] if item else [])


def hints(context: Context) -> list[tuple[str, str]]:
    """(keys, what they do): the few that apply now, with the modifier keys that are down."""
    held = STATE.hover.held if STATE.hover else frozenset()
    wheel = {"raypick.resize": "Radius"} if options.current().shape == "BRUSH" else {}
    if options.widens():
        wheel = {"raypick.angle": "Angle"} if options.current().extent == "SURFACE" else {}
    if STATE.drag:
        actions = {"raypick.cancel": "Cancel"} | wheel
    elif held:
        actions = {"raypick.step": "Depth"} | wheel | _SHORTCUTS
    else:
        actions = {"raypick.finish": "Finish"} if STATE.run else {}
        actions |= {"raypick.step": "Depth"} | (wheel or {"raypick.list": "List"})
    found = _held_hints(context, held - STATE.hover.spent) if held and not STATE.drag else []
    for operator, words in actions.items():
        items = [item for item in keymap.user_items(operator) if not held or _keys_of(item) == held]
        found += [(_key_text(item, held), words) for item in items[:1]]
    return found[:MAX_HINTS]


def last_hit() -> str:
    if not STATE.records:
        return ""
    surface = history.last_surface()
    if surface is None:
        return "Nothing hit"
    return f"{viewport.shortened(surface.object_name, MAX_LETTERS)}, {surface.element.lower()}"


def _draw(header: Any, context: Context) -> None:
    with quietly():
        if STATE.progress:
            _draw_progress(header.layout, STATE.progress)
            return
        # Another operator's own hints need the room.
        if viewport.is_busy(context.window) or not viewport.is_in_use(context):
            return
        row = header.layout.row(align=True)
        row.label(text="  |  ".join(map(": ".join, hints(context))), translate=False)
        if text := last_hit():
            row.label(text=text, icon="RESTRICT_SELECT_OFF", translate=False)


def _draw_progress(layout: Any, progress: TaskProgress) -> None:
    row = layout.row()
    row.label(text=progress.title, text_ctxt="Operator")
    row.progress(factor=progress.share, text=f"{progress.share:.0%}", translate=False)
    row.label(text="Cancel", icon="EVENT_ESC")


def redraw() -> None:
    """Redraw the status bar, with our part. Any add-on's `status_text_set` can have removed it."""
    bpy.types.STATUSBAR_HT_header.remove(_draw)
    register()
    viewport.redraw_status_bar()


def register() -> None:
    bpy.types.STATUSBAR_HT_header.prepend(_draw)


def unregister() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_draw)
    viewport.redraw_status_bar()
