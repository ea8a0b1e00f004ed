"""What the user's keymap really binds, and what Blender remembers of its own select operators.

Nothing else guesses at that from the preferences, which an exported keymap does not even have.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple, cast

import bpy
from bpy.types import Context, Event, KeyMapItem

from ...picker.widening import PathOptions
from ...scene import loops, modes
from ...scene.edge_tags import EdgeMode
from ...scene.selection import Operation
from .. import viewport
from ..viewport import Held
from . import keymap, options, preferences

SINGLE_CLICK = "PRESS", "CLICK", "RELEASE"
PATH_OPERATOR = "mesh.shortest_path_pick"
BONE_PATH_OPERATOR = "armature.shortest_path_pick"
LOOP_OPERATORS = {"LOOP": "mesh.loop_select", "RING": "mesh.edgering_select"}
# By the property of Blender's select operators. The first that is on decides.
_OPERATIONS: dict[str, Operation] = {"extend": "ADD", "deselect": "SUB", "toggle": "XOR"}


class KeymapAction(NamedTuple):
    """What a click does. "NONE" is a click that is not ours.

    `settings` are the properties that Blender's binding gives its own operator.
    """

    name: Literal["SELECT", "LOOP", "RING", "PATH", "FILL", "BONE_PATH", "ORIGIN", "NONE"]
    operation: Operation = "ADD"
    settings: dict[str, object] = {}

    @property
    def is_loop(self) -> bool:
        return self.name in ("LOOP", "RING")

    @property
    def is_path(self) -> bool:
        return self.name in ("PATH", "FILL")


def _items(keymap_name: str) -> Iterator[KeyMapItem]:
    found = bpy.context.window_manager.keyconfigs.user.keymaps.get(keymap_name)
    return (item for item in (found.keymap_items if found else ()) if item.active)


def modifiers_of(item: KeyMapItem) -> Held:
    return frozenset(key for key in viewport.MODIFIERS if getattr(item, key) == 1)


def _blenders_click() -> tuple[str, str]:
    """Return the button and the event, such as "PRESS", with which Blender itself selects."""
    for item in _items("3D View"):
        is_mouse = item.idname == "view3d.select" and item.type in ("LEFTMOUSE", "RIGHTMOUSE")
        if is_mouse and not modifiers_of(item):
            return item.type, item.value
    return "LEFTMOUSE", "CLICK"


def select_button() -> str:
    return _blenders_click()[0]


def selects_with_right() -> bool:
    return select_button() == "RIGHTMOUSE"


def leaves_press(button: str) -> bool:
    """Return whether to let a press go by and wait for its click or drag, as Select Box does.

    That is not possible where Blender would select on the press, or for a key of the user's own.
    """
    selecting_button, value = _blenders_click()
    return value != "PRESS" if button == selecting_button else button == "LEFTMOUSE"


def select_binding(button: str | None, held: Held) -> KeyMapItem | None:
    """Return our binding for a button with these keys held. None stands for any button or key."""
    operators = ["raypick.select_right"] if selects_with_right() else []
    for operator in (*operators, "raypick.select"):
        for item in keymap.user_items(operator):
            if keymap.fits(item, button or item.type, SINGLE_CLICK, held):
                return item
    return None


def _settings_of(item: KeyMapItem) -> dict[str, object]:
    """Return the properties that a binding sets."""
    properties = item.properties
    names = [name for name in properties.keys() if properties.is_property_set(name)]  # noqa: SIM118
    return {name: getattr(properties, name) for name in names if hasattr(properties, name)}


def _operation_of(settings: dict[str, object]) -> Operation:
    return next((each for name, each in _OPERATIONS.items() if settings.get(name)), "SET")


def _action_of(item: KeyMapItem) -> KeymapAction:
    settings = _settings_of(item)
    if item.idname == PATH_OPERATOR:
        return KeymapAction("FILL" if item.properties.use_fill else "PATH", "ADD", settings)
    if item.idname == BONE_PATH_OPERATOR:
        return KeymapAction("BONE_PATH")
    is_ring = settings.get("ring", item.idname == LOOP_OPERATORS["RING"])
    return KeymapAction("RING" if is_ring else "LOOP", _operation_of(settings), settings)


def blenders_action(
    keymap_name: str, button: str, values: tuple[str, ...], held: Held
) -> KeymapAction | None:
    """Return the loop, ring or path that Blender binds to an event in a keymap, if any."""
    operators = PATH_OPERATOR, BONE_PATH_OPERATOR, *LOOP_OPERATORS.values()
    for item in _items(keymap_name):
        if item.idname in operators and keymap.fits(item, button, values, held):
            return _action_of(item)
    return None


def _origin_action(button: str, values: tuple[str, ...], held: Held) -> KeymapAction | None:
    """Return the pick by an object's origin that Blender binds to an event, if any."""
    if values == ("PRESS",):  # It may yet become a drag, which is ours.
        return None
    for item in _items("3D View"):
        if item.idname == "view3d.select" and keymap.fits(item, button, values, held):
            settings = item.properties
            if settings.center and not settings.enumerate:
                return KeymapAction("ORIGIN", _operation_of(_settings_of(item)))
    return None


def mode_action(
    context: Context, button: str, values: tuple[str, ...], held: Held
) -> KeymapAction | None:
    """Return Blender's action for an event, unless the mode or our options rule it out."""
    mode = modes.of(context)
    keeps_ctrl = preferences.ctrl_click() == "PATH"
    if mode.has_origins:
        return _origin_action(button, values, held) if keeps_ctrl else None
    action = blenders_action(mode.keymap, button, values, held)
    if action and not action.is_loop and (not keeps_ctrl or options.grouping(context)):
        return None
    return action


def is_blenders(context: Context, item: KeyMapItem) -> bool:
    """Return whether the mode's own keymap uses the key of one of our bindings, as Pose does."""
    wanted = item.type, (item.value,), modifiers_of(item)
    return any(keymap.fits(each, *wanted) for each in _items(modes.of(context).keymap))


def _emulates_middle_button(context: Context, button: str, held: Held) -> bool:
    inputs = context.preferences.inputs
    is_on = inputs.use_mouse_emulate_3_button and button == "LEFTMOUSE"
    return bool(is_on and inputs.mouse_emulate_3_button_modifier.lower() in held)


def click_action(context: Context, held: Held) -> KeymapAction:
    """Return what the select button would do while these keys are held."""
    if not held:
        return KeymapAction("SELECT", "SET")
    button = select_button()
    if _emulates_middle_button(context, button, held):
        return KeymapAction("NONE")
    if action := mode_action(context, button, SINGLE_CLICK, held):
        return action
    if item := select_binding(None, held):
        return KeymapAction("SELECT", item.properties.click_mode)
    return mode_action(context, button, ("DOUBLE_CLICK",), held) or KeymapAction("NONE")


@lru_cache(maxsize=64)
def _keymap_of_tool(_mode: str, tool: str) -> str:
    from bl_ui.space_toolsystem_common import item_from_id

    definition = item_from_id(bpy.context, "VIEW_3D", tool)
    return str(definition.keymap[0]) if definition and definition.keymap else ""


def takes_click(keymap_name: str) -> bool:
    """Return whether the keymap of a tool or a gizmo answers a plain click of the select button."""
    items = [item for item in _items(keymap_name) if item.value in ("PRESS", "CLICK", "ANY")]
    return any(keymap.fits(item, select_button(), (item.value,), Held()) for item in items)


def gets_clicks(context: Context) -> bool:
    """Return whether ours is the tool that selects: the active one, or the fallback of one.

    Knife and Annotate have a fallback too, but answer the press themselves.
    """
    if viewport.why_not(context) or modes.of(context).is_locked():
        return False
    if viewport.has_our_tool(context):
        return True
    if not viewport.is_fallback(context):
        return False
    return not takes_click(_keymap_of_tool(modes.name_of(context), viewport.active_tool(context)))


def slide_keys() -> list[str]:
    """Return the keys that slide Blender's own box while they are held."""
    found: list[str] = [item.type for item in _items("Gesture Box") if item.propvalue == "MOVE"]
    return found or ["SPACE"]


def is_slide_key(event: Event) -> bool:
    return event.value in ("PRESS", "RELEASE") and event.type in slide_keys()


def remembered(operator: str) -> Any:
    """Return the properties that one of Blender's operators was last run with."""
    return bpy.context.window_manager.operator_properties_last(operator)


def _setting(action: KeymapAction, operator: str, name: str) -> Any:
    return action.settings[name] if name in action.settings else getattr(remembered(operator), name)


def path_options(action: KeymapAction) -> PathOptions:
    found = PathOptions(*(_setting(action, PATH_OPERATOR, name) for name in PathOptions._fields))
    return found._replace(use_fill=action.name == "FILL")


def edge_tag(context: Context, action: KeymapAction) -> EdgeMode:
    """Return the Edge Tag that the binding names, or else the one in the tool header."""
    return cast(EdgeMode, action.settings.get("edge_mode", options.edge_tag(context)))


def delimit_property(action: KeymapAction, of_faces: bool) -> tuple[str, str]:
    """Return the operator and the property that hold the Delimit options for a loop or a ring."""
    if action.name == "RING" and not of_faces:
        return LOOP_OPERATORS["RING"], "delimit_edge_ring"
    return LOOP_OPERATORS["LOOP"], "delimit_face_loop" if of_faces else "delimit_edge_loop"


def loop_delimit(action: KeymapAction, of_faces: bool) -> loops.Delimit:
    operator, name = delimit_property(action, of_faces)
    if hasattr(remembered(operator), name):
        return frozenset(_setting(action, operator, name))
    if of_faces:
        return ()
    return loops.RING_DELIMIT if action.name == "RING" else loops.EDGE_LOOP_DELIMIT
