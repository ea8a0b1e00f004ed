"""Default keys. Both tools and the modal operator use the one tool keymap.

Blender stores a user's changes against the keymap's name and each item's operator, properties
and default key. Changing any of those would lose them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
from bpy.types import Context, Event

TOOL_KEYMAP = "3D View Tool: Ray Pick"


class Binding(NamedTuple):
    operator: str
    key: str
    modifiers: str = ""
    properties: dict[str, Any] = {}


def _select_bindings(operator: str, button: str) -> list[Binding]:
    return [
        Binding(operator, button, "", {}),
        Binding(operator, button, "shift", {"click_mode": "XOR", "drag_mode": "ADD"}),
        Binding(operator, button, "ctrl", {"click_mode": "SUB", "drag_mode": "SUB"}),
        Binding(operator, button, "shift ctrl", {"click_mode": "ADD", "drag_mode": "AND"}),
    ]


# Where a key has several operators, the first whose poll passes gets it.
_TOOL_BINDINGS = [
    Binding("raypick.finish_left", "LEFTMOUSE"),
    *_select_bindings("raypick.select", "LEFTMOUSE"),
    *_select_bindings("raypick.select_right", "RIGHTMOUSE"),
    Binding("raypick.step", "WHEELUPMOUSE", "ctrl", {"delta": 1}),
    Binding("raypick.step", "WHEELDOWNMOUSE", "ctrl", {"delta": -1}),
    Binding("raypick.step", "PAGE_DOWN", "", {"delta": 1}),
    Binding("raypick.step", "PAGE_UP", "", {"delta": -1}),
    Binding("raypick.list", "Q", "shift"),
    Binding("raypick.resize", "WHEELUPMOUSE", "shift", {"delta": 1}),
    Binding("raypick.resize", "WHEELDOWNMOUSE", "shift", {"delta": -1}),
    Binding("raypick.cancel", "ESC", "any"),
    Binding("raypick.finish", "ESC"),
    Binding("raypick.finish", "RET"),
    Binding("raypick.finish", "NUMPAD_ENTER"),
    Binding("raypick.finish", "RIGHTMOUSE"),
    Binding("raypick.hover", "MOUSEMOVE", "any"),
]
_START = [Binding("raypick.pick", "R", "shift alt")]
_LEAVE = [Binding("raypick.leave", key, "any") for key in ("MOUSEMOVE", "WINDOW_DEACTIVATE")]
BINDINGS = {"Mesh": _START, "Object Mode": _START, TOOL_KEYMAP: _TOOL_BINDINGS, "Screen": _LEAVE}
_NOT_KEYS = ("MOUSEMOVE", "WINDOW_DEACTIVATE")


def ensure_tool_keymap() -> Any:
    """In the default keyconfig it stays empty. Blender needs it there to lay ours over it."""
    keyconfigs = bpy.context.window_manager.keyconfigs
    keymaps = [
        keyconfig.keymaps.new(TOOL_KEYMAP, space_type="VIEW_3D", tool=True)
        for keyconfig in (keyconfigs.default, keyconfigs.addon)
        if keyconfig
    ]
    return keymaps[-1] if keymaps else None


def register() -> None:
    keyconfig: Any = bpy.context.window_manager.keyconfigs.addon
    if keyconfig is None:
        return
    for name, bindings in BINDINGS.items():
        keymap = ensure_tool_keymap() if name == TOOL_KEYMAP else keyconfig.keymaps.new(name)
        # Blender turns an add-on's items round as it lays them over the default keymap.
        for binding in reversed(bindings):
            value = "ANY" if binding.key in _NOT_KEYS else "PRESS"
            modifiers = dict.fromkeys(binding.modifiers.split(), True)
            item = keymap.keymap_items.new(binding.operator, binding.key, value, **modifiers)
            for key, setting in binding.properties.items():
                setattr(item.properties, key, setting)


def revive_user_changes(operator: Any) -> None:
    """After enabling again, the user's changes match no item until Blender rechecks operators.

    It does that only when one has been removed, so remove one for a moment.
    """
    if TOOL_KEYMAP in bpy.context.window_manager.keyconfigs.user.keymaps:
        bpy.utils.unregister_class(operator)
        bpy.utils.register_class(operator)
        apply_changes()


def unregister() -> None:
    keyconfig = bpy.context.window_manager.keyconfigs.addon
    for keymap, item in list(_our_items(keyconfig)):
        keymap.keymap_items.remove(item)
    apply_changes()  # Now, while the emptied tool keymap is still there to empty the user's copy.


def apply_changes() -> None:
    """Left to itself, Blender drops the user's settings for operators that it cannot find."""
    bpy.context.window_manager.keyconfigs.update(keep_properties=True)


def _our_items(keyconfig: Any) -> Iterator[tuple[Any, Any]]:
    for keymap in filter(None, map(keyconfig.keymaps.get, BINDINGS)) if keyconfig else ():
        for item in keymap.keymap_items:
            if item.idname.startswith("raypick."):
                yield keymap, item


def user_items(operator: str) -> list[Any]:
    """An operator's active bindings in the tool keymap, with the user's changes."""
    keymap = bpy.context.window_manager.keyconfigs.user.keymaps.get(TOOL_KEYMAP)
    items = keymap.keymap_items if keymap else ()
    return [item for item in items if item.idname == operator and item.active]


def match(event: Event, operator: str) -> Any:
    """The binding that an event sets off, for the modals, which Blender gives no keymap."""
    for item in user_items(operator):
        if (item.type, item.value) == (event.type, event.value) and all(
            getattr(item, key) in (-1, getattr(event, key))
            for key in ("shift", "ctrl", "alt", "oskey")
        ):
            return item
    return None


def draw(layout: Any, context: Context) -> None:
    import rna_keymap_ui

    keyconfig = context.window_manager.keyconfigs.user
    heading = None
    for keymap, item in _our_items(keyconfig):
        if item.type in _NOT_KEYS:
            continue
        if keymap.name != heading:
            heading = keymap.name
            column = layout.column()
            column.label(text=heading)
            column.context_pointer_set("keymap", keymap)
        rna_keymap_ui.draw_kmi([], keyconfig, keymap, item, column, 0)
