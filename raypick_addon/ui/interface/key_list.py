"""The keys in the preferences: each action once, in groups, by what it does."""

from collections import defaultdict

from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, KeyMapItem, UILayout

from . import bindings, keymap, preferences
from .default_keys import FALLBACK_KEYMAP

ACTION_NAMES = {
    "SET": "Select",
    "TOOL": "Select",
    "ADD": "Add",
    "SUB": "Remove",
    "XOR": "Toggle",
    "AND": "Intersect",
    "LOOP": "Loop",
    "RING": "Ring",
    "PATH": "Path",
    "FILL": "Fill",
    "BONE_PATH": "Path",
    "ORIGIN": "By Origin",
}
# By operator: the group, and the name, or two for a positive and a negative delta.
_ACTIONS = {
    "select": ("Select",),
    "step": ("Depth", "Step Behind", "Step to the Front"),
    "list": ("Depth", "List All Under the Cursor"),
    "toggle_through": ("Options", "Through On or Off"),
    "next_shape": ("Options", "Box, Lasso or Brush"),
    "extent_menu": ("Options", "Menu of Extents"),
    "resize": ("Options", "Larger Brush", "Smaller Brush"),
    "angle": ("Options", "Wider Surface Angle", "Narrower Surface Angle"),
    "pick": ("Start and Stop",),
    "finish": ("Start and Stop", "Finish Ray Pick"),
    "cancel": ("Start and Stop", "Cancel a Drag"),
}
_STARTS = {"Mesh": "Start Ray Pick in Edit Mode", "Object Mode": "Start Ray Pick in Object Mode"}


def _name(item: KeyMapItem, action: str, keymap_name: str) -> str:
    if action == "pick":
        return iface_(_STARTS[keymap_name])
    if action != "select":
        return iface_(_ACTIONS[action][2 if getattr(item.properties, "delta", 1) < 0 else 1])
    click, drag = item.properties.click_mode, item.properties.drag_mode
    # In Edit Mode, Blender's path on the same keys comes first.
    other = bindings.blenders_action(
        "Mesh", item.type, bindings.SINGLE_CLICK, bindings.modifiers_of(item)
    )
    if other and (other.is_loop or preferences.ctrl_click() == "PATH"):
        click = other.name
    click = iface_(ACTION_NAMES[click])
    drag = iface_(ACTION_NAMES[drag])
    return click if click == drag else iface_("Click: {0}, Drag: {1}").format(click, drag)


def groups(context: Context) -> dict[str, dict[str, list[KeyMapItem]]]:
    """Return the user's bindings that can come into play, by group and by name."""
    found: dict[str, dict[str, list[KeyMapItem]]] = {
        group: defaultdict(list) for group, *_ in _ACTIONS.values()
    }
    is_right = bindings.selects_with_right()
    unused = ("select", "finish RIGHTMOUSE") if is_right else ("select_right", "finish_left")
    for owner, item in keymap.our_items(context.window_manager.keyconfigs.user):
        operator = item.idname.removeprefix("raypick.")
        action = operator.removesuffix("_right").removesuffix("_left")
        is_unused = operator in unused or f"{operator} {item.type}" in unused
        if action in _ACTIONS and not is_unused and owner.name != FALLBACK_KEYMAP:
            found[_ACTIONS[action][0]][_name(item, action, owner.name)].append(item)
    return found


def draw(layout: UILayout, context: Context) -> None:
    for group, actions in groups(context).items():
        column = layout.box().column()
        column.label(text=group)
        for name, items in actions.items():
            split = column.split(factor=0.4)
            heading = split.row()
            heading.alignment = "RIGHT"
            heading.label(text=name, translate=False)
            keys = split.grid_flow(row_major=True, columns=2, even_columns=True)
            for item in items:
                row = keys.row(align=True)
                row.prop(item, "active", text="", emboss=False)
                row.prop(item, "type", text="", full_event=True)
