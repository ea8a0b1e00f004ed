"""The keys in the preferences: each action once, in groups, by what it does."""

from collections import defaultdict
from typing import Any

from bpy.types import Context

from .. import viewport
from . import keymap

_CLICKS = {"SET": "Select", "ADD": "Add", "SUB": "Remove", "XOR": "Toggle", "AND": "Intersect"}
# By operator: the group, and the name, or two for a positive and a negative delta.
_ACTIONS = {
    "select": ("Select",),
    "step": ("Depth", "Step Behind", "Step to the Front"),
    "list": ("Depth", "List All Under the Cursor"),
    "toggle_through": ("Options", "Through On or Off"),
    "next_shape": ("Options", "Box, Lasso or Brush"),
    "resize": ("Options", "Larger Brush", "Smaller Brush"),
    "angle": ("Options", "Wider Surface Angle", "Narrower Surface Angle"),
    "pick": ("Start and Stop",),
    "finish": ("Start and Stop", "Finish Ray Pick"),
    "cancel": ("Start and Stop", "Cancel a Drag"),
}


def _name(item: Any, action: str, place: str) -> str:
    settings = item.properties
    if action == "pick":
        return f"Start Ray Pick in {'Edit Mode' if place == 'Mesh' else place}"
    if action != "select":
        return _ACTIONS[action][1 + (getattr(settings, "delta", 1) < 0)]
    click, drag = _CLICKS[settings.click_mode], _CLICKS.get(settings.drag_mode, "Select")
    return click if click == drag else f"{click}, or Drag to {drag}"


def groups(context: Context) -> dict[str, dict[str, list[Any]]]:
    """By group and by name, the user's bindings that can come into play."""
    found: dict[str, Any] = {group: defaultdict(list) for group, *_ in _ACTIONS.values()}
    is_right = viewport.selects_with_right(context)
    unused = ("select", "finish RIGHTMOUSE") if is_right else ("select_right", "finish_left")
    for owner, item in keymap.our_items(context.window_manager.keyconfigs.user):
        operator = item.idname.removeprefix("raypick.")
        action = operator.removesuffix("_right").removesuffix("_left")
        is_unused = operator in unused or f"{operator} {item.type}" in unused
        if action in _ACTIONS and not is_unused and owner.name != keymap.FALLBACK_KEYMAP:
            found[_ACTIONS[action][0]][_name(item, action, owner.name)].append(item)
    return found


def draw(layout: Any, context: Context) -> None:
    for group, actions in groups(context).items():
        column = layout.box().column()
        column.label(text=group)
        for name, items in actions.items():
            split = column.split(factor=0.4)
            heading = split.row()
            heading.alignment = "RIGHT"
            heading.label(text=name)
            keys = split.grid_flow(row_major=True, columns=2, even_columns=True)
            for item in items:
                row = keys.row(align=True)
                row.prop(item, "active", text="", emboss=False)
                row.prop(item, "type", text="", full_event=True)
