"""The options that the tools and the modal operator share.

They live on the window manager, whose properties Blender does not write to the file. A copy in
the preferences brings them back after a restart, and after a file has been loaded.
"""

import json
import math
from bisect import bisect_left, bisect_right
from contextlib import suppress
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty
from bpy.types import Context, Panel, PropertyGroup, WindowManager

from ...picker.widening import DELIMITERS, Limits
from .. import picking, viewport
from ..state import STATE
from . import preferences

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
EXTENTS = (
    ("FACE", "Face", "Take the one face"),
    ("SURFACE", "Surface", "Take the faces around it, as far as the next crease"),
    ("LINKED", "Linked", "Take all the faces that are connected to it"),
)

_CREASES = 0, 0.5, 1, 2, 3, 5, 7.5, *range(10, 60, 5), *range(60, 181, 10)


def mode_property(**settings: Any) -> Any:
    defaults = {"name": "Mode", "description": "How to change the selection"}
    return EnumProperty(items=MODES, **(defaults | settings))


def through_property(**settings: Any) -> Any:
    description = "Select everything along the ray or inside the shape, covered or not"
    return BoolProperty(name="Through", description=description, **settings)


def ignore_backfaces_property(**settings: Any) -> Any:
    description = "Look through faces that point away from the view"
    return BoolProperty(name="Ignore Backfaces", description=description, **settings)


def _remember(options: Any, context: Context) -> None:
    """What a run of the modal operator has set for itself is not the user's choice."""
    if stored := preferences.stored():
        values = {name: getattr(options, name) for name in REMEMBERED}
        text = json.dumps(values | (STATE.run.previous_options if STATE.run else {}))
        if text != stored.tool_options:
            stored.tool_options, context.preferences.is_dirty = text, True


@persistent
def _recall(*_arguments: Any) -> None:
    values = json.loads(getattr(preferences.stored(), "tool_options", "") or "{}")
    for name in values.keys() & REMEMBERED:
        with suppress(TypeError):  # A choice that only a later release has.
            setattr(current(), name, values[name])


# The bpy module 4.2 leaks update callbacks, and then crashes on exit. It keeps no preferences.
_IS_OLD_MODULE = not bpy.app.binary_path and bpy.app.version < (4, 5)
_KEPT: Any = {} if _IS_OLD_MODULE else {"update": _remember}


def _angle(name: str, description: str, degrees: float) -> Any:
    limits: Any = {"min": 0, "max": math.pi, "default": math.radians(degrees)}
    return FloatProperty(name=name, description=description, subtype="ANGLE", **limits, **_KEPT)


def _switch(name: str, description: str) -> Any:
    return BoolProperty(name=name, description=description, **_KEPT)


class RayPickOptions(PropertyGroup):
    mode: mode_property(description="How dragging changes the selection")
    shape: EnumProperty(name="Shape", description="What dragging draws", items=SHAPES, **_KEPT)
    rule: EnumProperty(
        name="Rule", description="Which faces and edges a shape takes", items=RULES, **_KEPT
    )
    radius: IntProperty(
        name="Radius",
        description="Radius of the brush",
        default=25,
        min=1,
        max=2000,
        soft_max=250,
        subtype="PIXEL",
        **_KEPT,
    )
    through: through_property(**_KEPT)
    ignore_backfaces: ignore_backfaces_property(**_KEPT)
    exact: _switch(
        "Exact",
        "Let a drag also find the faces that show only through gaps narrower than a pixel, "
        "which is slower",
    )
    drag_moves: _switch("Drag Moves", "Dragging from what is selected moves it, as with Tweak")
    extent: EnumProperty(
        name="Extent", description="What a click on a face takes", items=EXTENTS, **_KEPT
    )
    crease: _angle("Crease", "The largest angle between two neighbors of a surface", 20)
    spread: _angle("Spread", "The largest angle from the face under the cursor", 180)
    stop_at_material: _switch("Material", "End a surface where the material changes")
    stop_at_sharp: _switch("Sharp", "End a surface at edges that are marked as sharp")
    stop_at_seam: _switch("Seam", "End a surface at seams")
    show_rays: BoolProperty(
        name="Show Rays",
        description="Keep the rays of recent picks in the viewport, with their hit points",
    )


REMEMBERED = sorted(RayPickOptions.__annotations__.keys() - {"mode", "show_rays"})


def current() -> Any:
    return bpy.context.window_manager.raypick  # type: ignore[attr-defined]


def widens() -> bool:
    """Whether a click on a face takes its surface or its linked part."""
    is_for_faces = bpy.context.mode == "EDIT_MESH" and "FACE" in picking.kinds_of(bpy.context)
    return is_for_faces and current().extent != "FACE"


def limits() -> Limits:
    options = current()
    delimit = tuple(name for name in DELIMITERS if getattr(options, f"stop_at_{name.lower()}"))
    return Limits(options.extent == "LINKED", options.crease, options.spread, delimit)


def cycle(name: str) -> None:
    choices = current().bl_rna.properties[name].enum_items.keys()
    setattr(current(), name, choices[(choices.index(getattr(current(), name)) + 1) % len(choices)])


def resize_brush(steps: int) -> None:
    options = current()
    options.radius += steps * max(1, round(options.radius * 0.15))
    viewport.redraw_viewports()


def change_crease(steps: int) -> None:
    """In fine steps for small angles."""
    now = round(math.degrees(current().crease), 2)
    place = bisect_right(_CREASES, now) - 1 if steps > 0 else bisect_left(_CREASES, now)
    current().crease = math.radians(_CREASES[min(max(place + steps, 0), len(_CREASES) - 1)])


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
    if context.mode == "EDIT_MESH" and "FACE" in picking.kinds_of(context):
        layout.prop(options, "extent", text="" if is_header else None)
        if options.extent == "SURFACE":
            layout.popover(RAYPICK_PT_surface.__name__, text=f"{math.degrees(options.crease):.3g}°")
    layout.prop(options, "through")
    layout.prop(options, "ignore_backfaces")
    layout.prop(options, "drag_moves")
    layout.prop(options, "exact")


class RAYPICK_PT_surface(Panel):
    bl_label = "Surface"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"

    def draw(self, _context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(current(), "crease")
        self.layout.prop(current(), "spread")
        column = self.layout.column(heading="Stop at")
        for name in DELIMITERS:
            column.prop(current(), f"stop_at_{name.lower()}")


def register() -> None:
    WindowManager.raypick = PointerProperty(  # type: ignore[attr-defined]
        type=RayPickOptions, name="RayPick", description="Options of the Ray Pick tools"
    )
    bpy.app.handlers.load_post.append(_recall)
    _recall()


def unregister() -> None:
    if _recall in bpy.app.handlers.load_post:
        bpy.app.handlers.load_post.remove(_recall)
    bpy.context.window_manager.property_unset("raypick")
    del WindowManager.raypick  # type: ignore[attr-defined]
