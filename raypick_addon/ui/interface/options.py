"""The options that the tools and the modal operator share.

They live on the window manager, whose properties Blender does not write to the file.
"""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, PointerProperty
from bpy.types import Context, PropertyGroup, WindowManager

from .. import viewport

MODES = (
    ("SET", "Set", "Set a new selection", "SELECT_SET", 0),
    ("ADD", "Extend", "Extend existing selection", "SELECT_EXTEND", 1),
    ("SUB", "Subtract", "Subtract existing selection", "SELECT_SUBTRACT", 2),
    ("XOR", "Invert", "Invert existing selection", "SELECT_DIFFERENCE", 3),
    ("AND", "Intersect", "Intersect existing selection", "SELECT_INTERSECT", 4),
)
SHAPES = (
    ("BOX", "Box", "Drag a rectangle", "MESH_PLANE", 0),
    ("LASSO", "Lasso", "Drag a free outline", "MOD_CURVE", 1),
    ("BRUSH", "Brush", "Paint with a round brush", "MESH_CIRCLE", 2),
)
RULES = (
    ("TOUCH", "Touch", "Take a face or an edge when any part of it is inside"),
    ("CENTER", "Center", "Take a face or an edge when its center is inside"),
    ("ENCLOSE", "Enclose", "Take a face or an edge when all of it is inside"),
)


def mode_property(**settings: Any) -> Any:
    defaults = {"name": "Mode", "description": "How to change the selection"}
    return EnumProperty(items=MODES, **(defaults | settings))


def through_property(**settings: Any) -> Any:
    description = "Select everything along the ray or inside the shape, covered or not"
    return BoolProperty(name="Through", description=description, **settings)


def ignore_backfaces_property(**settings: Any) -> Any:
    description = "Look through faces that point away from the view"
    return BoolProperty(name="Ignore Backfaces", description=description, **settings)


# No update callbacks: Blender redraws anyway, and bpy 4.2 leaks them and then crashes on exit.
class RayPickOptions(PropertyGroup):
    mode: mode_property(description="How dragging changes the selection")
    shape: EnumProperty(name="Shape", description="What dragging draws", items=SHAPES)
    rule: EnumProperty(name="Rule", description="Which faces and edges a shape takes", items=RULES)
    radius: IntProperty(
        name="Radius",
        description="Radius of the brush",
        default=25,
        min=1,
        max=2000,
        soft_max=250,
        subtype="PIXEL",
    )
    through: through_property()
    ignore_backfaces: ignore_backfaces_property()
    drag_moves: BoolProperty(
        name="Drag Moves", description="Dragging from what is selected moves it, as with Tweak"
    )
    show_rays: BoolProperty(
        name="Show Rays",
        description="Keep the rays of recent picks in the viewport, with their hit points",
    )


def current() -> Any:
    return bpy.context.window_manager.raypick  # type: ignore[attr-defined]


def resize_brush(steps: int) -> None:
    options = current()
    options.radius += steps * max(1, round(options.radius * 0.15))
    viewport.redraw_viewports()


def draw(layout: Any, context: Context) -> None:
    options = current()
    is_header = context.region.type == "TOOL_HEADER"
    row = layout.row()
    row.use_property_split = False
    row.prop(options, "mode", text="", expand=True, icon_only=True)
    layout.prop(options, "shape", text="" if is_header else None)
    if options.shape == "BRUSH":
        layout.prop(options, "radius")
    if context.mode == "EDIT_MESH":
        layout.prop(options, "rule", text="" if is_header else None)
    layout.prop(options, "through")
    layout.prop(options, "ignore_backfaces")
    layout.prop(options, "drag_moves")


def register() -> None:
    WindowManager.raypick = PointerProperty(  # type: ignore[attr-defined]
        type=RayPickOptions, name="RayPick", description="Options of the Ray Pick tools"
    )


def unregister() -> None:
    bpy.context.window_manager.property_unset("raypick")
    del WindowManager.raypick  # type: ignore[attr-defined]
