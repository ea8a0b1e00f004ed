"""A run of the modal operator, which switches to the tool until the user finishes.

Using the tool leaves it to Blender to route each event, so clicks on buttons and gizmos and all
navigation behave as ever, and there is one set of keys.
"""

import bpy
from bpy.types import Context

from ...scene import modes
from ...scene.adapters.base import WantedKind
from .. import hover, viewport
from ..interface import options, status, tool_choice
from ..interface.tool_choice import Names
from ..state import STATE, ModalRun


def still_applies(run: ModalRun, context: Context) -> bool:
    return (
        context.area is not None
        and (context.area.as_pointer(), context.area.type) == (run.area, "VIEW_3D")
        and (context.workspace.session_uid, modes.name_of(context)) == (run.workspace_uid, run.mode)
        and viewport.has_our_tool(context)
    )


def start(
    context: Context, overrides: dict[str, object], depth: int, element: WantedKind
) -> ModalRun:
    """Begin a run. `overrides` are tool options that hold for this run only."""
    slot = viewport.tool_slot(context)
    previous = Names.of(slot) if slot and slot.idname else Names(tool_choice.SELECT_BOX, "")
    bpy.ops.wm.tool_set_by_id(name=modes.of(context).tool)
    STATE.run = ModalRun(
        area=context.area.as_pointer(),
        workspace_uid=context.workspace.session_uid,
        mode=modes.name_of(context),
        previous_tool=previous.active,
        previous_fallback=previous.fallback,
        previous_options={name: getattr(options.current(), name) for name in overrides},
        depth=depth,
        element=element,
        # So that the operator notices a closed area or a change of mode with no input.
        timer=context.window_manager.event_timer_add(0.25, window=context.window),
    )
    _set_options(overrides)
    status.redraw()
    return STATE.run


def stop() -> None:
    ended = STATE.run
    STATE.run = None
    if ended is None:
        return
    bpy.context.window_manager.event_timer_remove(ended.timer)
    _set_options(ended.previous_options)
    hover.clear()
    for workspace in bpy.data.workspaces:
        slot = viewport.slot_of(workspace, ended.mode)
        is_ours = slot is not None and slot.idname == viewport.TOOLS[ended.mode]
        if is_ours and workspace.session_uid == ended.workspace_uid:
            previous = Names(ended.previous_tool, ended.previous_fallback)
            tool_choice.set_slot(workspace, ended.mode, previous)
    viewport.redraw_viewports()
    viewport.redraw_status_bar()


def _set_options(values: dict[str, object]) -> None:
    for name, value in values.items():
        setattr(options.current(), name, value)
