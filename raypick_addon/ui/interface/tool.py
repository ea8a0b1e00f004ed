"""The toolbar tools of Edit Mode and Object Mode."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, WorkSpaceTool

from ..viewport import TOOLS
from . import keymap, options

FALLBACK = "builtin.select_box"


class _RayPickTool:
    bl_space_type = "VIEW_3D"
    bl_label = "Ray Pick"
    bl_icon = str(Path(__file__).parents[1] / "tool_icon")
    bl_cursor = "PICK_AREA"
    bl_keymap = keymap.TOOL_KEYMAP

    @staticmethod
    def draw_settings(context: Context, layout: Any, _tool: Any) -> None:
        options.draw(layout, context)


class MeshTool(_RayPickTool, WorkSpaceTool):
    bl_context_mode = "EDIT_MESH"
    bl_idname = TOOLS["EDIT_MESH"]
    bl_description = "Highlight and select vertices, edges and faces, covered or tiny ones too"


class ObjectTool(_RayPickTool, WorkSpaceTool):
    bl_context_mode = "OBJECT"
    bl_idname = TOOLS["OBJECT"]
    bl_description = "Highlight and select objects, covered ones too"


def put_away(workspace: Any, mode: str, replacement: str) -> None:
    """Replace our tool, if it is the active one in that workspace and mode."""
    slot = workspace.tools.from_space_view3d_mode(mode, create=False)
    if slot is None or slot.idname != TOOLS[mode]:
        return
    from bl_ui.space_toolsystem_common import activate_by_id

    # Blender sets a tool up again from its name on entering its mode or its workspace.
    slot.idname = replacement
    for window in bpy.context.window_manager.windows:
        if window.workspace == workspace:
            with bpy.context.temp_override(window=window):
                if bpy.context.mode == mode:
                    activate_by_id(bpy.context, "VIEW_3D", replacement)


def register() -> None:
    for tool in (MeshTool, ObjectTool):
        bpy.utils.register_tool(tool, after={"builtin.select_lasso"})


def unregister() -> None:
    workspace: Any
    for workspace in bpy.data.workspaces:
        for mode in TOOLS:
            slot = workspace.tools.from_space_view3d_mode(mode, create=False)
            if slot and slot.idname_fallback == TOOLS[mode]:
                slot.idname_fallback = FALLBACK
            put_away(workspace, mode, FALLBACK)
    for tool in (MeshTool, ObjectTool):
        keymap.ensure_tool_keymap()  # Each tool expects to find it, and removes it.
        bpy.utils.unregister_tool(tool)
