"""Keeping Ray Pick the select tool once it is chosen, and its name out of saved files.

Blender has one slot for each workspace and mode, with an active tool and a fallback tool. A file
that names a tool which is not installed opens with none, and a drag then moves the selection.
"""

from collections.abc import Iterator
from typing import NamedTuple

import bpy
from bpy.app import handlers
from bpy.types import Context, SpaceView3D, WorkSpace, WorkSpaceTool

from ...scene import modes
from .. import viewport
from ..guard import quietly
from ..state import STATE
from ..viewport import TOOLS
from . import preferences

SELECT_BOX = "builtin.select_box"
_BUILT_IN = "builtin.select", SELECT_BOX, "builtin.select_circle", "builtin.select_lasso"


class Names(NamedTuple):
    """The tools that a slot holds."""

    active: str
    fallback: str

    @classmethod
    def of(cls, slot: WorkSpaceTool) -> "Names":
        return cls(slot.idname, slot.idname_fallback)

    def with_replaced(self, old: str, new: str) -> "Names":
        return Names(*(new if name == old else name for name in self))


# By the workspace's session_uid and the mode: what each slot held when it was last looked at.
_seen: dict[tuple[int, str], Names] = {}
_before_saving: list[tuple[WorkSpaceTool, Names]] = []
_draw_handlers: list[object] = []


def _slots() -> Iterator[tuple[WorkSpace, str, WorkSpaceTool]]:
    """Yield each workspace and mode that we serve, with its slot."""
    for workspace in bpy.data.workspaces:
        for mode in TOOLS:
            if slot := viewport.slot_of(workspace, mode):
                yield workspace, mode, slot


def _activate(context: Context, names: Names) -> None:
    from bl_ui.space_toolsystem_common import activate_by_id

    activate_by_id(context, "VIEW_3D", names.active)
    # A select tool also becomes the one that W and the fallback of other tools start from.
    select_tool = names.active if _is_select_tool(names.active) else names.fallback
    if select_tool and modes.of(context).has_transform_tools:
        activate_by_id(context, "VIEW_3D", select_tool, as_fallback=True)


def set_slot(workspace: WorkSpace, mode: str, names: Names) -> None:
    """Put these tools into a slot, without that counting as the user's choice."""
    slot = viewport.slot_of(workspace, mode)
    # Blender sets a tool up again from its name on entering its mode or its workspace.
    slot.idname, slot.idname_fallback = names
    for window in bpy.context.window_manager.windows:
        if window.workspace == workspace:
            with bpy.context.temp_override(window=window):
                if modes.name_of(bpy.context) == mode:
                    _activate(bpy.context, names)
    _seen[workspace.session_uid, mode] = Names.of(slot)


def replace_everywhere(replacement: str) -> None:
    for workspace, mode, slot in list(_slots()):
        if TOOLS[mode] in Names.of(slot):
            set_slot(workspace, mode, Names.of(slot).with_replaced(TOOLS[mode], replacement))


def _is_select_tool(name: str) -> bool:
    return name in _BUILT_IN or name in TOOLS.values()


def _choice(before: Names | None, now: Names) -> str:
    """Return the select tool that the user chose to make this change, or "" if there is none."""
    if before is None or before == now:
        return ""
    if _is_select_tool(now.active):
        return now.active if now.active != before.active else ""
    return now.fallback if now.active == before.active else ""


def _follow_choice(context: Context) -> None:
    """Note what the user has chosen in the context's slot, or else put Ray Pick into it."""
    slot = viewport.tool_slot(context)
    stored = preferences.stored()
    key = (context.workspace.session_uid, modes.name_of(context))
    now = Names.of(slot)
    ours = modes.of(context).tool
    choice = _choice(_seen.get(key), now)
    _seen[key] = now
    if stored is None:
        return
    if choice and stored.is_tool_chosen != (choice == ours):
        stored.is_tool_chosen = choice == ours
        context.preferences.is_dirty = True
        if choice == ours:  # Each other slot gets it when the user next comes there.
            _seen.clear()
            _seen[key] = now
        elif stored.keep_tool:
            # W passes through Tweak on its way, so the choice holds only where it was made.
            if ours in now:
                set_slot(context.workspace, modes.name_of(context), now.with_replaced(ours, choice))
            replace_everywhere(SELECT_BOX)
    elif stored.keep_tool and stored.is_tool_chosen and ours not in now:
        _install(context, now)


def _install(context: Context, now: Names) -> None:
    mode = modes.of(context)
    ours = modes.of(context).tool
    if _is_select_tool(now.active) and mode.is_ready(context):
        set_slot(context.workspace, modes.name_of(context), Names(ours, ""))
    elif mode.has_transform_tools:  # Never the brush of a paint mode.
        set_slot(context.workspace, modes.name_of(context), Names(now.active, ours))


def _needs_a_look(context: Context) -> bool:
    slot = viewport.tool_slot(context) if modes.is_served(context) and not STATE.run else None
    return bool(slot) and Names.of(slot) != _seen.get(
        (context.workspace.session_uid, modes.name_of(context))
    )


def _look_at_windows() -> None:
    for window in bpy.context.window_manager.windows:
        with quietly(), bpy.context.temp_override(window=window):
            if _needs_a_look(bpy.context):
                _follow_choice(bpy.context)
                viewport.redraw_viewports()


def _on_draw() -> None:
    """Any change of tool, mode, workspace or file redraws the viewport, which may alter nothing."""
    with quietly():
        if _needs_a_look(bpy.context) and not bpy.app.timers.is_registered(_look_at_windows):
            bpy.app.timers.register(_look_at_windows)


@handlers.persistent
def _hide_from_file(*_arguments: object) -> None:
    """Change only the names. The tool itself stays set up, and is never noticed to be gone."""
    for _, mode, slot in _slots():
        if TOOLS[mode] in (names := Names.of(slot)):
            _before_saving.append((slot, names))
            slot.idname, slot.idname_fallback = names.with_replaced(TOOLS[mode], SELECT_BOX)


@handlers.persistent
def _put_names_back(*_arguments: object) -> None:
    while _before_saving:
        slot, names = _before_saving.pop()
        slot.idname, slot.idname_fallback = names


@handlers.persistent
def _forget_slots(*_arguments: object) -> None:
    _seen.clear()


_HANDLERS = (
    (handlers.save_pre, _hide_from_file),
    (handlers.save_post, _put_names_back),
    (handlers.save_post_fail, _put_names_back),
    (handlers.load_post, _forget_slots),
)


def register() -> None:
    for functions, handler in _HANDLERS:
        functions.append(handler)
    _draw_handlers.append(SpaceView3D.draw_handler_add(_on_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    for functions, handler in _HANDLERS:
        if handler in functions:
            functions.remove(handler)
    SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    if bpy.app.timers.is_registered(_look_at_windows):
        bpy.app.timers.unregister(_look_at_windows)
    _seen.clear()
