"""The toolbar tool, once for each mode."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from bpy.app.translations import pgettext_tip as tip_
from bpy.types import Context, KeyMap, UILayout, WorkSpaceTool

from ...scene import modes
from ..viewport import TOOLS
from . import keymap, option_panels, status, tool_choice
from .default_keys import TOOL_KEYMAP


def _tooltip(summary: str) -> Callable[[Context, object, KeyMap], str]:
    """Return a function that Blender calls for the tooltip, so that it has the user's own keys."""

    def describe(context: Context, _tool: object, _keymap: KeyMap) -> str:
        keys = [f"\N{BULLET} {keys}: {words}" for keys, words in status.idle_hints(context)]
        return "\n".join([tip_(summary), *keys])

    return describe


class _RayPickTool:
    bl_space_type = "VIEW_3D"
    bl_label = "Ray Pick"
    bl_icon = str(Path(__file__).parents[1] / "tool_icon")
    bl_cursor = "PICK_AREA"
    bl_keymap = TOOL_KEYMAP

    @staticmethod
    def draw_settings(context: Context, layout: UILayout, _tool: WorkSpaceTool) -> None:
        option_panels.draw_tool_settings(layout, context)


_SUMMARIES = {
    "raypick.tool": "See vertices, edges, faces, loops and paths before you select them",
    "raypick.object_tool": "See objects before you select them, covered ones too",
    "raypick.bone_tool": "See bones by name before you select them, covered ones too",
    "raypick.mask_tool": "Select the faces or vertices to paint on, or the bone to paint for",
}


def _tool_class(mode_name: str, tool: str) -> Any:
    """Blender wants a class for each mode, even where several modes have the same tool."""
    members = {
        "bl_context_mode": mode_name,
        "bl_idname": tool,
        "bl_description": _tooltip(_SUMMARIES[tool]),
    }
    return type(f"RayPickTool_{mode_name}", (_RayPickTool, WorkSpaceTool), members)


_CLASSES = [_tool_class(mode_name, tool) for mode_name, tool in TOOLS.items()]


def register() -> None:
    for tool in _CLASSES:
        # In the paint modes Blender's select tools come and go, and nothing can be put among them.
        if modes.DEFAULTS[tool.bl_context_mode].has_transform_tools:
            bpy.utils.register_tool(tool, after={"builtin.select_lasso"})
        else:
            bpy.utils.register_tool(tool)


def unregister() -> None:
    tool_choice.replace_everywhere(tool_choice.SELECT_BOX)
    for tool in _CLASSES:
        keymap.declare_tool_keymap(TOOL_KEYMAP)  # Each tool expects to find it, and removes it.
        bpy.utils.unregister_tool(tool)
