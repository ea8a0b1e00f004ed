"""A run of the modal operator: the tool, borrowed until the user finishes.

Borrowing the tool leaves it to Blender to route each event, so clicks on buttons and gizmos and
all navigation behave as ever, and there is one set of keys.
"""

from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Context

from .. import hover, viewport
from ..interface import options, tool
from ..state import STATE


@dataclass(eq=False)
class ModalRun:
    area: int
    workspace_uid: int
    mode: str
    previous_tool: str
    previous_options: dict[str, Any]
    depth: int
    element: str
    timer: Any

    def still_applies(self, context: Context) -> bool:
        return (
            context.area is not None
            and (context.area.as_pointer(), context.area.type) == (self.area, "VIEW_3D")
            and (context.workspace.session_uid, context.mode) == (self.workspace_uid, self.mode)
            and viewport.has_our_tool(context)
        )


def start(context: Context, overrides: dict[str, Any], depth: int, element: str) -> ModalRun:
    """`overrides` are tool options that hold for this run only."""
    previous_tool = viewport.active_tool(context) or tool.FALLBACK
    bpy.ops.wm.tool_set_by_id(name=viewport.TOOLS[context.mode])
    STATE.run = ModalRun(
        area=context.area.as_pointer(),
        workspace_uid=context.workspace.session_uid,
        mode=context.mode,
        previous_tool=previous_tool,
        previous_options={name: getattr(options.current(), name) for name in overrides},
        depth=depth,
        element=element,
        # So that the operator notices a closed area or a change of mode with no input.
        timer=context.window_manager.event_timer_add(0.25, window=context.window),
    )
    _set_options(overrides)
    viewport.redraw_status_bar()
    return STATE.run


def stop() -> None:
    ended, STATE.run = STATE.run, None
    if ended is None:
        return
    bpy.context.window_manager.event_timer_remove(ended.timer)
    _set_options(ended.previous_options)
    hover.clear()
    for workspace in bpy.data.workspaces:
        if workspace.session_uid == ended.workspace_uid:
            tool.put_away(workspace, ended.mode, ended.previous_tool)
    viewport.redraw_viewports()
    viewport.redraw_status_bar()


def _set_options(values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(options.current(), name, value)
