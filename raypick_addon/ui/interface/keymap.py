"""Default keys. The tools of all modes and the modal operator use the one tool keymap.

Blender stores a user's changes against the keymap's name and each item's operator, properties
and default key. Changing any of those would lose them. That is why `raypick.select` is still bound
to the press, although it mostly lets that go by and leaves the work to `raypick.click`.
"""

import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, cast

import bpy
from bpy.types import Event, KeyConfig, KeyMap, KeyMapItem, Operator

from .. import viewport

TOOL_KEYMAP = "3D View Tool: Ray Pick"
# Blender looks for this name when the tool is the fallback of another.
FALLBACK_KEYMAP = f"{TOOL_KEYMAP} (fallback)"
_MASK_LOOP = "paint.face_select_loop"
_MODIFIER_KEYS = (
    *(f"{side}_{key}" for key in ("SHIFT", "CTRL", "ALT") for side in ("LEFT", "RIGHT")),
    "OSKEY",
)


class Binding(NamedTuple):
    operator: str
    key: str
    modifiers: str = ""
    properties: Mapping[str, object] = {}
    value: str = "PRESS"
    key_modifier: str = "NONE"


def _select_bindings(operator: str, button: str) -> list[Binding]:
    return [
        Binding(operator, button, "", {}),
        Binding(operator, button, "shift", {"click_mode": "XOR", "drag_mode": "ADD"}),
        Binding(operator, button, "ctrl", {"click_mode": "SUB", "drag_mode": "SUB"}),
        Binding(operator, button, "shift ctrl", {"click_mode": "ADD", "drag_mode": "AND"}),
    ]


def _watcher(operator: str, key: str, **properties: object) -> Binding:
    """Return a binding that sees every event of a key, and so has no key for the user to change."""
    return Binding(operator, key, "any", properties, "ANY")


def _mask_loop(modifiers: str, **properties: bool) -> Binding:
    """Blender binds the loops of a face mask in the keymap of Select Box, so ours must too."""
    return Binding(_MASK_LOOP, "LEFTMOUSE", modifiers, properties, "CLICK")


# Where a key has several operators, the first whose poll passes gets it.
_TOOL_BINDINGS = [
    Binding("raypick.finish_left", "LEFTMOUSE"),
    Binding("raypick.annotating", "RIGHTMOUSE", "any", key_modifier="D"),
    *_select_bindings("raypick.select", "LEFTMOUSE"),
    *_select_bindings("raypick.select_right", "RIGHTMOUSE"),
    Binding("raypick.step", "WHEELUPMOUSE", "ctrl", {"delta": 1}),
    Binding("raypick.step", "WHEELDOWNMOUSE", "ctrl", {"delta": -1}),
    Binding("raypick.step", "PAGE_DOWN", "", {"delta": 1}),
    Binding("raypick.step", "PAGE_UP", "", {"delta": -1}),
    Binding("raypick.list", "Q", "shift"),
    Binding("raypick.angle", "WHEELUPMOUSE", "shift", {"delta": 1}),
    Binding("raypick.angle", "WHEELDOWNMOUSE", "shift", {"delta": -1}),
    Binding("raypick.resize", "WHEELUPMOUSE", "shift", {"delta": 1}),
    Binding("raypick.resize", "WHEELDOWNMOUSE", "shift", {"delta": -1}),
    # With Ctrl or Shift alone, a swipe zooms or pans the view.
    Binding("raypick.step", "TRACKPADPAN", "alt", value="ANY"),
    Binding("raypick.angle", "TRACKPADPAN", "shift alt", value="ANY"),
    Binding("raypick.resize", "TRACKPADPAN", "shift alt", value="ANY"),
    Binding("raypick.toggle_through", "X", "shift alt"),
    Binding("raypick.next_shape", "W", "shift alt"),
    Binding("raypick.cancel", "ESC", "any"),
    Binding("raypick.finish", "ESC"),
    Binding("raypick.finish", "RET"),
    Binding("raypick.finish", "NUMPAD_ENTER"),
    Binding("raypick.finish", "RIGHTMOUSE"),
    _mask_loop("alt", extend=False, select=True),
    _mask_loop("shift alt", extend=True, select=True),
    _mask_loop("shift ctrl alt", extend=True, select=False),
    _watcher("raypick.hover", "MOUSEMOVE"),
    *(_watcher("raypick.hover", key) for key in _MODIFIER_KEYS),
    _watcher("raypick.click", "LEFTMOUSE"),
    _watcher("raypick.click_right", "RIGHTMOUSE"),
]
_START = [Binding("raypick.pick", "R", "shift alt")]
# Blender consults one of these keymaps only while the cursor is over a gizmo that uses it.
_GIZMO_KEYMAPS = [
    f"Generic Gizmo{kind}" for kind in ("", " Drag", " Click Drag", " Maybe Drag", " Select")
]
BINDINGS = {
    "Mesh": _START,
    "Object Mode": _START,
    TOOL_KEYMAP: _TOOL_BINDINGS,
    FALLBACK_KEYMAP: _TOOL_BINDINGS,
    "Screen": [
        *(_watcher("raypick.leave", key) for key in ("MOUSEMOVE", "WINDOW_DEACTIVATE")),
        _watcher("raypick.probe_gizmo", "TIMER"),
    ],
    **{name: [_watcher("raypick.probe_gizmo", "TIMER", keymap=name)] for name in _GIZMO_KEYMAPS},
}


def _for_this_platform(bindings: list[Binding]) -> Iterator[Binding]:
    """On macOS, give each binding with Ctrl a twin with Cmd, as Blender's own keymap has."""
    for binding in bindings:
        yield binding
        if sys.platform == "darwin" and "ctrl" in binding.modifiers:
            yield binding._replace(modifiers=binding.modifiers.replace("ctrl", "oskey"))


def ensure_tool_keymap(name: str = TOOL_KEYMAP) -> KeyMap | None:
    """Create a tool keymap. Blender needs an empty one in the default keyconfig to lay it over."""
    keyconfigs = bpy.context.window_manager.keyconfigs
    keymaps = [
        keyconfig.keymaps.new(name, space_type="VIEW_3D", tool=True)
        for keyconfig in (keyconfigs.default, keyconfigs.addon)
        if keyconfig
    ]
    return keymaps[-1] if keymaps else None


def register() -> None:
    keyconfig = bpy.context.window_manager.keyconfigs.addon
    if keyconfig is None:
        return
    for name, bindings in BINDINGS.items():
        keymap = (
            ensure_tool_keymap(name)
            if name.startswith(TOOL_KEYMAP)
            else keyconfig.keymaps.new(name)
        )
        # Blender turns an add-on's items round as it lays them over the default keymap.
        for binding in reversed(list(_for_this_platform(bindings))):
            item = cast(Any, keymap.keymap_items).new(
                binding.operator,
                binding.key,
                binding.value,
                key_modifier=binding.key_modifier,
                **dict.fromkeys(binding.modifiers.split(), True),
            )
            for key, setting in binding.properties.items():
                setattr(item.properties, key, setting)


def revive_user_changes(operator: type[Operator]) -> None:
    """After enabling again, the user's changes match no item until Blender rechecks operators.

    It does that only when one has been removed, so remove one for a moment.
    """
    if TOOL_KEYMAP in bpy.context.window_manager.keyconfigs.user.keymaps:
        bpy.utils.unregister_class(operator)
        bpy.utils.register_class(operator)
        apply_changes()


def unregister() -> None:
    keyconfig = bpy.context.window_manager.keyconfigs.addon
    for keymap, item in list(our_items(keyconfig)):
        keymap.keymap_items.remove(item)
    apply_changes()  # Now, while the emptied tool keymap is still there to empty the user's copy.
    for config in filter(None, (keyconfig, bpy.context.window_manager.keyconfigs.default)):
        if fallback := config.keymaps.get(FALLBACK_KEYMAP):
            config.keymaps.remove(fallback)


def apply_changes() -> None:
    """Left to itself, Blender drops the user's settings for operators that it cannot find."""
    bpy.context.window_manager.keyconfigs.update(keep_properties=True)


def our_items(keyconfig: KeyConfig | None) -> Iterator[tuple[KeyMap, KeyMapItem]]:
    for keymap in filter(None, map(keyconfig.keymaps.get, BINDINGS)) if keyconfig else ():
        for item in keymap.keymap_items:
            if item.idname.startswith("raypick.") or keymap.name.startswith(TOOL_KEYMAP):
                yield keymap, item


def user_items(operator: str) -> list[KeyMapItem]:
    """Return an operator's active bindings in the tool keymap, with the user's changes."""
    keymap = bpy.context.window_manager.keyconfigs.user.keymaps.get(TOOL_KEYMAP)
    items = keymap.keymap_items if keymap else ()
    return [item for item in items if item.idname == operator and item.active]


def fits(item: KeyMapItem, key: str, values: tuple[str, ...], held: viewport.Held) -> bool:
    return (
        item.type == key
        and item.value in values
        and all(getattr(item, name) in (-1, name in held) for name in viewport.MODIFIERS)
    )


def match(event: Event, operator: str) -> KeyMapItem | None:
    """Return the binding that an event sets off. Blender gives modal operators no keymap."""
    wanted = event.type, (event.value, "ANY"), viewport.held_keys(event)
    return next((item for item in user_items(operator) if fits(item, *wanted)), None)


def _signature(keymap: KeyMap) -> list[str]:
    return sorted(
        f"{item.idname} {item.to_string()} {item.value}"
        for item in keymap.keymap_items
        if item.active
    )


def copy_to_fallback() -> None:
    """Copy the tool keymap to that of the fallback, so that the user changes keys in one place."""
    keyconfigs = bpy.context.window_manager.keyconfigs
    wanted, copy = keyconfigs.user.keymaps[TOOL_KEYMAP], keyconfigs.addon.keymaps[FALLBACK_KEYMAP]
    if _signature(wanted) != _signature(copy):
        for item in list(copy.keymap_items):
            copy.keymap_items.remove(item)
        for item in reversed([item for item in wanted.keymap_items if item.active]):
            copy.keymap_items.new_from_item(item)
