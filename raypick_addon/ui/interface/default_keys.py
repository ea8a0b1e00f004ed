"""The default key bindings, by keymap. The tools of all modes share one tool keymap.

Blender stores a user's changes against the keymap's name and each binding's operator, properties
and default key. Changing any of those would lose them. That is why `raypick.select` is still bound
to the press, although it mostly lets that go by and leaves the work to `raypick.click`.
"""

import sys
from collections.abc import Iterator, Mapping
from typing import NamedTuple

TOOL_KEYMAP = "3D View Tool: Ray Pick"
# Blender looks for this name when the tool is the fallback of another.
FALLBACK_KEYMAP = f"{TOOL_KEYMAP} (fallback)"
_MASK_LOOP = "paint.face_select_loop"
MODIFIER_KEYS = (
    *(f"{side}_{key}" for key in ("SHIFT", "CTRL", "ALT") for side in ("LEFT", "RIGHT")),
    "OSKEY",
)


class Binding(NamedTuple):
    """One keymap item. `modifiers` is a list of words, such as "shift ctrl", or "any"."""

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
    Binding("raypick.extent_menu", "E", "shift alt"),
    Binding("raypick.cancel", "ESC", "any"),
    Binding("raypick.finish", "ESC"),
    Binding("raypick.finish", "RET"),
    Binding("raypick.finish", "NUMPAD_ENTER"),
    Binding("raypick.finish", "RIGHTMOUSE"),
    _mask_loop("alt", extend=False, select=True),
    _mask_loop("shift alt", extend=True, select=True),
    _mask_loop("shift ctrl alt", extend=True, select=False),
    _watcher("raypick.hover", "MOUSEMOVE"),
    *(_watcher("raypick.hover", key) for key in MODIFIER_KEYS),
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


def for_this_platform(bindings: list[Binding]) -> Iterator[Binding]:
    """On macOS, give each binding with Ctrl a twin with Cmd, as Blender's own keymap has."""
    for binding in bindings:
        yield binding
        if sys.platform == "darwin" and "ctrl" in binding.modifiers:
            yield binding._replace(modifiers=binding.modifiers.replace("ctrl", "oskey"))
