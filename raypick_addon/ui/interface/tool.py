"""The toolbar tool, once for each mode."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from bpy.app.translations import pgettext_tip as tip_
from bpy.types import Context, KeyMap, UILayout, WorkSpaceTool

from ...scene.modes import MODES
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


class MeshTool(_RayPickTool, WorkSpaceTool):
    bl_context_mode = "EDIT_MESH"
    bl_idname = TOOLS[bl_context_mode]
    bl_description = _tooltip("See vertices, edges, faces, loops and paths before you select them")


class ObjectTool(_RayPickTool, WorkSpaceTool):
    bl_context_mode = "OBJECT"
    bl_idname = TOOLS[bl_context_mode]
    bl_description = _tooltip("See objects before you select them, covered ones too")


class _MaskTool(_RayPickTool):
    bl_idname = TOOLS["PAINT_WEIGHT"]
    bl_description = _tooltip("Select the faces to paint on")


class WeightTool(_MaskTool, WorkSpaceTool):
    bl_context_mode = "PAINT_WEIGHT"


class VertexTool(_MaskTool, WorkSpaceTool):
    bl_context_mode = "PAINT_VERTEX"


class TextureTool(_MaskTool, WorkSpaceTool):
    bl_context_mode = "PAINT_TEXTURE"


_CLASSES: tuple[Any, ...] = MeshTool, ObjectTool, WeightTool, VertexTool, TextureTool


def register() -> None:
    for tool in _CLASSES:
        # In the paint modes Blender's select tools come and go, and nothing can be put among them.
        if MODES[tool.bl_context_mode].has_transform_tools:
            bpy.utils.register_tool(tool, after={"builtin.select_lasso"})
        else:
            bpy.utils.register_tool(tool)


def unregister() -> None:
    tool_choice.replace_everywhere(tool_choice.SELECT_BOX)
    for tool in _CLASSES:
        keymap.declare_tool_keymap(TOOL_KEYMAP)  # Each tool expects to find it, and removes it.
        bpy.utils.unregister_tool(tool)
