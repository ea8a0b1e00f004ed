"""Entries in the Select menus, which also put the operators in search."""

from typing import Any

import bpy
from bpy.types import Context, Menu


class RAYPICK_MT_visible(Menu):
    bl_label = "Select Visible"

    def draw(self, _context: Context) -> None:
        for source, text in (("VIEW", "From View"), ("CAMERA", "From Camera")):
            settings: Any = self.layout.operator("raypick.select_visible", text=text)
            settings.source = source
            settings.use_occluders = True


def _draw(menu: Menu, _context: Context) -> None:
    layout = menu.layout
    layout.separator()
    layout.operator_context = "INVOKE_REGION_WIN"
    layout.operator("raypick.pick")
    layout.menu(RAYPICK_MT_visible.__name__)
    layout.operator_menu_enum("raypick.select_unseen", "source")


def _menus() -> tuple[Menu, ...]:
    return bpy.types.VIEW3D_MT_select_edit_mesh, bpy.types.VIEW3D_MT_select_object


def register() -> None:
    for menu in _menus():
        menu.append(_draw)


def unregister() -> None:
    for menu in _menus():
        menu.remove(_draw)
