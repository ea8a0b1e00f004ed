"""Blender's own keys for loops, rings and paths, as the user has them."""

from typing import Any, NamedTuple

import bpy
from bpy.types import Context

from .. import viewport
from . import keymap, options, preferences

SINGLE_CLICK = "PRESS", "CLICK", "RELEASE"
_OPERATORS = "mesh.loop_select", "mesh.edgering_select", "mesh.shortest_path_pick"


class Habit(NamedTuple):
    """`action` is "Loop", "Ring", "Path" or "Fill", and `mode` how it changes the selection."""

    action: str
    mode: str = "ADD"

    @property
    def is_loop(self) -> bool:
        return self.action in ("Loop", "Ring")


def _habit_of(item: Any) -> Habit:
    settings = item.properties
    if item.idname == "mesh.shortest_path_pick":
        return Habit("Fill" if settings.use_fill else "Path")
    modes = {"extend": "ADD", "deselect": "SUB", "toggle": "XOR"}
    mode = next((mode for name, mode in modes.items() if getattr(settings, name, False)), "SET")
    return Habit(
        "Ring" if getattr(settings, "ring", item.idname != _OPERATORS[0]) else "Loop", mode
    )


def find(
    context: Context, button: str, values: tuple[str, ...], held: viewport.Held
) -> Habit | None:
    mesh_keymap = bpy.context.window_manager.keyconfigs.user.keymaps.get("Mesh")
    if context.mode != "EDIT_MESH" or mesh_keymap is None:
        return None
    for item in mesh_keymap.keymap_items:
        if item.idname in _OPERATORS and item.active and keymap.fits(item, button, values, held):
            habit = _habit_of(item)
            has_paths = preferences.ctrl_click() == "PATH" and not options.widens()
            return habit if habit.is_loop or has_paths else None
    return None


def foreseen(context: Context, held: viewport.Held) -> Habit | None:
    """What the select button would do while these keys are held."""
    if not held:
        return None
    is_right = viewport.selects_with_right(context)
    button = "RIGHTMOUSE" if is_right else "LEFTMOUSE"
    if "alt" in held and context.preferences.inputs.use_mouse_emulate_3_button and not is_right:
        return None
    if habit := find(context, button, SINGLE_CLICK, held):
        return habit
    # Where a single click has a meaning of its own, that is what must light up.
    if any(keymap.fits(item, button, SINGLE_CLICK, held) for item in keymap.select_items(context)):
        return None
    return find(context, button, ("DOUBLE_CLICK",), held)
