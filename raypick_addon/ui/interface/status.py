"""Key hints and the last hit in the status bar, with the user's own bindings."""

from typing import Any

import bpy
from bpy.types import Context

from .. import history, viewport
from ..guard import quietly
from ..state import STATE
from . import keymap, options

_CLICK_WORDS = {"SET": "Pick", "ADD": "Add", "SUB": "Remove", "XOR": "Toggle", "AND": "Intersect"}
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


def _key_text(item: Any) -> str:
    """As text, because Blender's key icons leave out the modifiers of the wheel."""
    held = [key.title() for key in ("shift", "ctrl", "alt", "oskey") if getattr(item, key) == 1]
    key = _SHORT_NAMES.get(item.type) or item.bl_rna.properties["type"].enum_items[item.type].name
    return " ".join([*held, key])


def hints(context: Context) -> list[tuple[str, str]]:
    """(keys, what they do) for the present state."""
    is_right = viewport.selects_with_right(context)
    groups = []
    if STATE.drag:
        groups.append((keymap.user_items("raypick.cancel"), "Cancel"))
    else:
        picks = keymap.user_items("raypick.select_right" if is_right else "raypick.select")
        groups += [([item], _CLICK_WORDS[item.properties.click_mode]) for item in picks]
        groups.append((keymap.user_items("raypick.step"), "Depth"))
        groups.append((keymap.user_items("raypick.list"), "List"))
    if options.current().shape == "BRUSH":
        groups.append((keymap.user_items("raypick.resize"), "Radius"))
    if STATE.run and not STATE.drag:
        ends = keymap.user_items("raypick.finish")
        if is_right:
            ends = [item for item in ends if item.type != "RIGHTMOUSE"]
            ends += keymap.user_items("raypick.finish_left")
        groups.insert(0, (ends, "Finish"))
    return [
        ("/".join(dict.fromkeys(map(_key_text, items))), words) for items, words in groups if items
    ]


def last_hit(context: Context) -> str:
    if not STATE.records:
        return ""
    surface = history.last_surface()
    if surface is None:
        return "Nothing hit"
    distance = viewport.format_length(context.scene, surface.distance)
    element = f"{history.KIND_NAMES[surface.kind].lower()} {surface.index}"
    return f"{surface.object_name}, {element}, {distance}"


def _draw(header: Any, context: Context) -> None:
    with quietly():
        # Another operator's own hints need the room.
        is_busy = viewport.is_running(context.window, "VIEW3D_OT", *viewport.EDITING_OPERATORS)
        if is_busy or not viewport.is_in_use(context):
            return
        row = header.layout.row(align=True)
        if text := last_hit(context):
            row.label(text=text, icon="FACESEL", translate=False)
        text = "  |  ".join(f"{keys}: {words}" for keys, words in hints(context))
        row.label(text=text, translate=False)


def register() -> None:
    bpy.types.STATUSBAR_HT_header.prepend(_draw)


def unregister() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_draw)
    viewport.redraw_status_bar()
