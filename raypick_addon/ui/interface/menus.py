"""Entries in the Select menus, which also put the operators in search."""

from typing import Any

import bpy
from bpy.types import Context


def _draw(menu: Any, context: Context) -> None:
    layout = menu.layout
    layout.separator()
    layout.operator_context = "INVOKE_REGION_WIN"
    layout.operator("raypick.pick")
    if context.mode == "EDIT_MESH":
        layout.operator_menu_enum("raypick.select_visible", "source")


def _menus() -> tuple[Any, ...]:
    return bpy.types.VIEW3D_MT_select_edit_mesh, bpy.types.VIEW3D_MT_select_object


def register() -> None:
    for menu in _menus():
        menu.append(_draw)


def unregister() -> None:
    for menu in _menus():
        menu.remove(_draw)
