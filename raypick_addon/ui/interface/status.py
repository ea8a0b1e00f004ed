"""Key hints, the last hit and the progress of long work, in the status bar."""

from typing import cast

import bpy
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, EnumProperty, Header, UILayout

from ...scene import modes
from .. import history, viewport
from ..guard import quietly
from ..state import STATE, Hover, TaskProgress
from ..viewport import Held
from . import bindings, keymap, options
from .key_list import ACTION_NAMES

MAX_HINTS = 5
MAX_LETTERS = 20
_SHORTCUTS = {
    "raypick.toggle_through": "Through",
    "raypick.list": "List",
    "raypick.next_shape": "Shape",
    "raypick.extent_menu": "Extent",
}
_SHORT_NAMES = {
    "LEFTMOUSE": "LMB",
    "RIGHTMOUSE": "RMB",
    "WHEELUPMOUSE": "Wheel",
    "WHEELDOWNMOUSE": "Wheel",
    "TRACKPADPAN": "Swipe",
    "PAGE_UP": "PgUp",
    "PAGE_DOWN": "PgDn",
    "RET": "Enter",
    "NUMPAD_ENTER": "Enter",
}
_MODIFIER_NAMES = {"shift": "Shift", "ctrl": "Ctrl", "alt": "Alt", "oskey": "Cmd"}
# The simplest keys first, for finding those that preview a loop or a path.
_CHORDS = [frozenset(keys.split()) for keys in ("", "alt", "ctrl", "shift ctrl", "oskey")]

Hint = tuple[str, str]


def _keys_text(modifiers: Held, *others: str) -> str:
    """Spell keys out, because Blender's key icons leave out the modifiers of the wheel."""
    names = [name for key, name in _MODIFIER_NAMES.items() if key in modifiers]
    return " ".join([*names, *map(iface_, others)])


def _operator_hints(actions: dict[str, str], held: Held) -> list[Hint]:
    """Return a hint for each operator that has a binding with exactly the held keys, or any."""
    found = []
    for operator, words in actions.items():
        for item in keymap.user_items(operator):
            if not held or bindings.modifiers_of(item) == held:
                names = cast(EnumProperty, item.bl_rna.properties["type"]).enum_items
                key = _SHORT_NAMES.get(item.type) or names[item.type].name
                found.append((_keys_text(bindings.modifiers_of(item) - held, key), iface_(words)))
                break
    return found


def _preview_hints(context: Context) -> list[Hint]:
    """Return the keys that light up a loop and a path."""
    found: dict[str, Hint] = {}
    button = bindings.select_button()
    for chord in _CHORDS:
        single = bindings.mode_action(context, button, bindings.SINGLE_CLICK, chord)
        action = single or bindings.mode_action(context, button, ("DOUBLE_CLICK",), chord)
        if action and action.name in ("LOOP", "PATH", "BONE_PATH"):
            keys = _keys_text(chord) if single else _keys_text(chord, "Double Click")
            found.setdefault(action.name, (keys, iface_(ACTION_NAMES[action.name])))
    return list(found.values())


def _tag_name(hover: Hover) -> str:
    """Return what a click is called if it tags edges, and else ""."""
    return next((name for tag, name, _ in options.EDGE_TAGS if tag == hover.edge_tag), "")


def _held_hints(context: Context, hover: Hover) -> list[Hint]:
    """Return what the select button does with the keys that are down.

    A key that is still held from stepping in depth counts for a drag, but not for a click.
    """
    held = hover.held - hover.stepping_keys
    action = bindings.click_action(context, held)
    item = bindings.select_binding(None, hover.held)
    found = []
    if action.name == "SELECT":
        found.append(("Click", _tag_name(hover) or ACTION_NAMES[action.operation]))
    elif action.name == "ORIGIN":
        found.append(("Click", ACTION_NAMES[action.name]))
    elif action.name != "NONE":
        is_single = bindings.mode_action(
            context, bindings.select_button(), bindings.SINGLE_CLICK, held
        )
        words = _tag_name(hover) or ACTION_NAMES[action.name]
        found.append(("Click" if is_single else "Double Click", words))
    if item:
        found.append(("Drag", ACTION_NAMES[item.properties.drag_mode]))
    return [(iface_(keys), iface_(words)) for keys, words in found]


def _wheel_actions(context: Context) -> dict[str, str]:
    if options.grouping(context):
        return {"raypick.angle": "Angle"} if options.has_angle(context) else {}
    return {"raypick.resize": "Radius"} if options.current().shape == "BRUSH" else {}


def _shortcuts(context: Context) -> dict[str, str]:
    """Return those of `_SHORTCUTS` that work in this mode."""
    mode = modes.of(context)
    found = {
        operator: words
        for operator, words in _SHORTCUTS.items()
        if not all(bindings.is_blenders(context, item) for item in keymap.user_items(operator))
    }
    if mode.sees_through:
        found.pop("raypick.toggle_through", None)
    if not mode.extents:
        found.pop("raypick.extent_menu", None)
    return found


def idle_hints(context: Context) -> list[Hint]:
    """Return (keys, what they do) for all that a new user should find, the most useful first."""
    actions = {"raypick.step": "Depth"} | _wheel_actions(context) | _shortcuts(context)
    return _preview_hints(context) + _operator_hints(actions, Held())


def hints(context: Context) -> list[Hint]:
    """Return (keys, what they do): the few that apply now, with the modifier keys that are down."""
    wheel = _wheel_actions(context)
    if STATE.drag:
        found = _operator_hints({"raypick.cancel": "Cancel"} | wheel, Held())
        if not STATE.drag.shape.selects_while_moving:
            found.append((iface_(bindings.slide_keys()[0].title()), iface_("Move")))
    elif STATE.hover and STATE.hover.held:
        held = STATE.hover.held
        found = _held_hints(context, STATE.hover)
        found += _operator_hints({"raypick.step": "Depth"} | wheel | _shortcuts(context), held)
    else:
        found = _operator_hints({"raypick.finish": "Finish"} if STATE.run else {}, Held())
        if STATE.hover and STATE.hover.edge_tag:
            found += _held_hints(context, STATE.hover)[:1]
        found += idle_hints(context)
    return found[:MAX_HINTS]


def have_hints_changed(before: Hover, after: Hover) -> bool:
    """Return whether a change of the hover calls for other hints."""
    return (
        before.held != after.held
        or before.stepping_keys != after.stepping_keys
        or before.edge_tag != after.edge_tag
    )


def last_hit() -> str:
    """Name what the last click took. An object that has been deleted since is not named."""
    if not STATE.records:
        return ""
    hit = history.last_surface()
    if hit is None:
        return iface_("Nothing hit")
    ob = history.object_of(hit)
    if ob is None:
        return ""
    name = viewport.shortened(ob.name, MAX_LETTERS)
    return f"{name}, {hit.element}" if hit.element else name


def _draw(header: Header, context: Context) -> None:
    with quietly():
        viewport.note_status_bar(context)
        if STATE.progress:
            _draw_progress(header.layout, STATE.progress)
            return
        # Other editors and other operators need the room for their own hints.
        is_in_viewport = STATE.hover or STATE.drag or STATE.run
        if (
            not is_in_viewport
            or viewport.is_busy(context.window)
            or not viewport.is_in_use(context)
        ):
            return
        row = header.layout.row(align=True)
        row.label(text="  |  ".join(map(": ".join, hints(context))), translate=False)
        if text := last_hit():
            text = iface_("Last: {}").format(text)
            row.label(text=text, icon="RESTRICT_SELECT_OFF", translate=False)


def _draw_progress(layout: UILayout, progress: TaskProgress) -> None:
    row = layout.row()
    row.label(text=progress.title, text_ctxt="Operator")
    row.progress(factor=progress.fraction, text=f"{progress.fraction:.0%}", translate=False)
    row.label(text=f"Esc: {iface_('Cancel')}", translate=False)


def is_displaced() -> bool:
    """Return whether a call of `status_text_set` has swapped the status bar's draw function."""
    return bpy.types.STATUSBAR_HT_header.draw is not STATE.status_bar_draw


def redraw() -> None:
    """Redraw the status bar, and add our part to it again if that was lost."""
    if is_displaced():
        register()
    viewport.redraw_status_bar()


def register() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_draw)
    bpy.types.STATUSBAR_HT_header.prepend(_draw)
    STATE.status_bar_draw = bpy.types.STATUSBAR_HT_header.draw


def unregister() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_draw)
    viewport.redraw_status_bar()
