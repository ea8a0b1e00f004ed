"""Key hints and the last hit in the status bar, with the user's own bindings."""

from typing import Any

import bpy

from . import gesture, history, keymap, options, session, viewport
from .guard import quietly

_CLICK_WORDS = {"SET": "Pick", "ADD": "Add", "SUB": "Remove", "XOR": "Toggle", "AND": "Intersect"}
_LOOKS_LIKE = {"WHEELDOWNMOUSE": "WHEELUPMOUSE", "NUMPAD_ENTER": "RET"}


def hints(context: Any) -> list[tuple[list[Any], str]]:
    """(keymap items, what they do) for the present state."""
    is_right = viewport.selects_with_right(context)
    groups = []
    if gesture.current:
        groups.append((keymap.user_items("raypick.cancel"), "Cancel"))
    else:
        picks = keymap.user_items("raypick.select_right" if is_right else "raypick.select")
        groups += [([item], _CLICK_WORDS[item.properties.click_mode]) for item in picks]
        groups.append((keymap.user_items("raypick.step"), "Depth"))
        groups.append((keymap.user_items("raypick.list"), "List"))
    if options.current().shape == "BRUSH":
        groups.append((keymap.user_items("raypick.resize"), "Radius"))
    if session.current and not gesture.current:
        ends = keymap.user_items("raypick.finish")
        if is_right:
            ends = [item for item in ends if item.type != "RIGHTMOUSE"]
            ends += keymap.user_items("raypick.finish_left")
        groups.insert(0, (ends, "Finish"))
    return [(_distinct_looking(items), words) for items, words in groups if items]


def _distinct_looking(items: list[Any]) -> list[Any]:
    """The two ways of the wheel, or the two Enter keys, need only one icon."""
    shown: dict[Any, Any] = {}
    for item in items:
        look = _LOOKS_LIKE.get(item.type, item.type), item.shift, item.ctrl, item.alt, item.oskey
        shown.setdefault(look, item)
    return list(shown.values())


def last_hit(context: Any) -> str:
    if not history.records:
        return ""
    surface = history.last_surface()
    if surface is None:
        return "Nothing hit"
    distance = viewport.format_length(context.scene, surface.distance)
    return f"{surface.object_name}, face {surface.face}, {distance}"


def _draw(header: Any, context: Any) -> None:
    with quietly():
        # Another operator's own hints need the room.
        is_busy = viewport.is_running(context.window, "VIEW3D_OT", *viewport.EDITING_OPERATORS)
        if is_busy or not viewport.has_our_tool(context):
            return
        row = header.layout.row(align=True)
        if text := last_hit(context):
            row.label(text=text, icon="FACESEL", translate=False)
        for items, words in hints(context):
            row.separator(factor=2)
            for item in items:
                row.template_event_from_keymap_item(item, text=words if item is items[-1] else "")
        row.separator(factor=2)


def register() -> None:
    bpy.types.STATUSBAR_HT_header.prepend(_draw)


def unregister() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_draw)
    viewport.redraw_status_bar()
