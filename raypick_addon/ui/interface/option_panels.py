"""The tool's options, in the tool header, its popovers and the sidebar."""

import math

from bpy.types import Context, Menu, Panel, UILayout

from ...picker.widening import DELIMITERS
from ...scene import modes
from .. import viewport
from . import options

# In Blender's interface units.
MENU_WIDTH = 5.5


def draw_tool_settings(layout: UILayout, context: Context) -> None:
    """Draw the common options. In a header the others are in popovers, and else they follow."""
    if not modes.of(context).is_ready(context):
        layout.prop(context.active_object.data, "use_paint_mask", text="Mask Faces to Pick Them")
        return
    chosen = options.current()
    is_header = context.region.type == "TOOL_HEADER"
    text = "" if is_header else None
    row = layout.row()
    row.use_property_split = False
    row.prop(chosen, "mode", text="", expand=True, icon_only=True)
    # In a header, what comes and goes is last, so that the other buttons stay where they are.
    _with_width(layout, is_header).prop(chosen, "shape", text=text)
    if options.has_extent(context):
        _draw_extent(layout, context, is_header)
    if not modes.of(context).sees_through:
        layout.prop(chosen, "through")
    if is_header:
        layout.popover(RAYPICK_PT_more.__name__)
    if options.has_edge_tag(context):
        _draw_edge_tag(layout, is_header)
    if chosen.shape == "BRUSH":
        layout.prop(chosen, "radius")
    if options.has_angle(context) and is_header:
        layout.popover(RAYPICK_PT_surface.__name__, text=f"{math.degrees(chosen.crease):.3g}°")
    elif options.has_angle(context):
        _draw_surface(layout)
    if not is_header:
        _draw_more(layout, context)


def _with_width(layout: UILayout, is_header: bool) -> UILayout:
    """Return a place for a menu, whose width in a header does not follow the text in it."""
    row = layout.row()
    if is_header:
        row.ui_units_x = MENU_WIDTH
    return row


def _draw_extent(layout: UILayout, context: Context, is_header: bool) -> None:
    """Draw the menu of all extents, or a button for each where the mode has only a few."""
    own = options.extents(context)
    if len(own) == len(options.EXTENTS):
        _with_width(layout, is_header).prop(
            options.current(), "extent", text="" if is_header else None
        )
        return
    row = layout.row(align=True)
    for identifier in own:
        row.prop_enum(options.current(), "extent", identifier)


def _draw_edge_tag(layout: UILayout, is_header: bool) -> None:
    row = _with_width(layout, is_header)
    row.alert = options.current().edge_tag != "SELECT"  # A click now changes the mesh.
    row.prop(options.current(), "edge_tag", text="" if is_header else None, icon="EDGESEL")


def _draw_surface(layout: UILayout) -> None:
    chosen = options.current()
    layout.prop(chosen, "crease")
    if chosen.extent == "SURFACE":
        layout.prop(chosen, "spread")
    if chosen.extent != "CHAIN":
        column = layout.column(heading="Stop at")
        for name in DELIMITERS:
            column.prop(chosen, f"stop_at_{name.lower()}")


def _draw_axes(layout: UILayout, context: Context) -> None:
    chosen = options.current()
    column = layout.column()
    column.active = chosen.use_symmetry
    row = column.row(align=True, heading="Axes")
    for axis in "xyz":
        if chosen.use_mesh_axes:
            row.prop(
                context.active_object.data, f"use_mirror_{axis}", text=axis.upper(), toggle=True
            )
        else:
            row.prop(chosen, f"symmetry_{axis}", toggle=True)
    column.prop(chosen, "use_mesh_axes")


def _draw_more(layout: UILayout, context: Context) -> None:
    chosen = options.current()
    mode = modes.of(context)
    if not mode.sees_through:
        row = layout.row()
        row.active = chosen.through
        row.prop(chosen, "through_clicks")
        layout.prop(chosen, "ignore_backfaces")
    if mode.has_symmetry:
        layout.prop(chosen, "use_symmetry")
    if mode.has_symmetry_axes:
        _draw_axes(layout, context)
    if mode.has_rules:
        layout.prop(chosen, "show_readout")
        layout.prop(chosen, "rule")
    column = layout.column(heading="Drag")
    column.prop(chosen, "use_direction")
    if not mode.sees_through:
        column.prop(chosen, "exact")
    if mode.has_transform_tools:
        column.prop(chosen, "drag_moves")


class _OptionPanel(Panel):
    bl_space_type = "VIEW_3D"
    bl_ui_units_x = 13

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.is_in_use(context)

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        self.draw_options(context)

    def draw_options(self, context: Context) -> None:
        raise NotImplementedError


class RAYPICK_PT_surface(_OptionPanel):
    bl_label = "Surface"
    bl_region_type = "HEADER"

    def draw_options(self, _context: Context) -> None:
        _draw_surface(self.layout)


class RAYPICK_PT_more(_OptionPanel):
    bl_label = "More"
    bl_region_type = "HEADER"

    def draw_options(self, context: Context) -> None:
        _draw_more(self.layout, context)


class RAYPICK_MT_extent(Menu):
    bl_label = "Extent"

    def draw(self, context: Context) -> None:
        for identifier in options.extents(context):
            self.layout.prop_enum(options.current(), "extent", identifier)


class RAYPICK_PT_options(_OptionPanel):
    """All the options in the sidebar, where they also are while Ray Pick is only the fallback."""

    bl_label = "Options"
    bl_region_type = "UI"
    bl_category = "RayPick"
    bl_order = 1

    def draw_options(self, context: Context) -> None:
        draw_tool_settings(self.layout, context)


CLASSES = RAYPICK_PT_surface, RAYPICK_PT_more, RAYPICK_MT_extent, RAYPICK_PT_options
