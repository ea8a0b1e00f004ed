"""The options that the tools and the modal operator share.

They live on the window manager, whose properties Blender does not write to the file. A copy in
the preferences brings them back after a restart, and after a file has been loaded.
"""

import json
import math
from bisect import bisect_left, bisect_right
from contextlib import suppress
from operator import attrgetter
from typing import Any, cast

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty
from bpy.types import Context, PropertyGroup, WindowManager

from ...core.mesh.elements import EDGE, FACE, OBJECT, VERT
from ...picker.cursor import Grouping
from ...picker.shape_search import ShapeOptions
from ...picker.widening import DELIMITERS, Limits
from ...scene import modes
from ...scene.adapters.base import Symmetry
from ...scene.edge_tags import EdgeMode
from ...scene.selection import Operation
from .. import picking, viewport
from ..state import STATE
from . import preferences

MODES = (
    ("SET", "New Selection", "Set a new selection", "SELECT_SET", 0),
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
    ("AUTO", "Auto", "Do as Blender does: touch, but under X-ray go by the dots of faces", 3),
    ("TOUCH", "Touch", "Take a face when any part of it is inside", 0),
    ("CENTER", "Center", "Take a face or an edge when its center is inside", 1),
    ("ENCLOSE", "Enclose", "Take a face or an edge when all of it is inside", 2),
)
EXTENTS = (
    ("FACE", "Element", "Take single vertices, edges, faces or bones", 0),
    (
        "SURFACE",
        "Surface",
        "Take the faces around it as far as the next corner, or their border",
        1,
    ),
    ("SIMILAR", "Similar", "Take its surface, and all others of the same shape and size", 5),
    ("CHAIN", "Chain", "Take a run of sharp or boundary edges, in vertex or edge mode", 6),
    ("LINKED", "Linked", "Take all that is connected to it", 2),
    ("UV_ISLAND", "UV Island", "Take the faces of its UV island, or their border", 3),
    (
        "MATERIAL",
        "Material",
        "Take all the faces of the mesh with its material, or their border",
        4,
    ),
)
EDGE_TAGS = (
    ("SELECT", "Select", "Select the edges"),
    ("SEAM", "Tag Seam", "Mark the edges as seams"),
    ("SHARP", "Tag Sharp", "Mark the edges as sharp"),
    ("CREASE", "Tag Crease", "Give the edges a full crease"),
    ("BEVEL", "Tag Bevel", "Give the edges a full bevel weight"),
    ("FREESTYLE", "Tag Freestyle Edge Mark", "Mark the edges for Freestyle"),
)

_CREASES = 0, 0.5, 1, 2, 3, 5, 7.5, *range(10, 60, 5), *range(60, 181, 10)


def mode_property(**settings: Any) -> object:
    defaults = {"name": "Mode", "description": "How to change the selection"}
    return EnumProperty(items=MODES, **(defaults | settings))


def through_property(**settings: Any) -> object:
    description = "Select everything along the ray or inside the shape, covered or not"
    return BoolProperty(name="Through", description=description, **settings)


def ignore_backfaces_property(**settings: Any) -> object:
    description = "Look through faces that point away from the view"
    return BoolProperty(name="Ignore Backfaces", description=description, **settings)


def _remember(options: PropertyGroup, context: Context) -> None:
    """Store the options. What a run of the modal operator has set is not the user's choice."""
    stored = preferences.stored()
    if stored is None or STATE.is_recalling_options:
        return
    values = {name: getattr(options, name) for name in REMEMBERED}
    text = json.dumps(values | (STATE.run.previous_options if STATE.run else {}))
    if text != stored.tool_options:
        stored.tool_options = text
        context.preferences.is_dirty = True


@persistent
def _recall(*_arguments: object) -> None:
    """Load the stored options, without that counting as a change to the preferences."""
    values = json.loads(getattr(preferences.stored(), "tool_options", "") or "{}")
    if values.get("through"):  # Before there was a choice, Through applied to clicks too.
        values.setdefault("through_clicks", True)
    if values.get("use_symmetry"):  # Before it had axes of its own, Symmetry used the mesh's.
        values.setdefault("use_mesh_axes", True)
    STATE.is_recalling_options = True
    try:
        for name in values.keys() & REMEMBERED:
            with suppress(TypeError):  # A choice that only a later release has.
                setattr(current(), name, values[name])
    finally:
        STATE.is_recalling_options = False


# The bpy module 4.2 leaks update callbacks, and then crashes on exit. It keeps no preferences.
_IS_OLD_MODULE = not bpy.app.binary_path and bpy.app.version < (4, 5)
_KEPT: Any = {} if _IS_OLD_MODULE else {"update": _remember}


def _angle(name: str, description: str, degrees: float) -> object:
    limits: Any = {"min": 0, "max": math.pi, "default": math.radians(degrees)}
    return FloatProperty(name=name, description=description, subtype="ANGLE", **limits, **_KEPT)


def _switch(name: str, description: str, default: bool = False) -> object:
    return BoolProperty(name=name, description=description, default=default, **_KEPT)


class RayPickOptions(PropertyGroup):
    mode: mode_property(description="How dragging changes the selection")
    shape: EnumProperty(name="Shape", description="What dragging draws", items=SHAPES, **_KEPT)
    rule: EnumProperty(
        name="Rule",
        description="Which faces and edges a shape takes",
        items=RULES,
        default="AUTO",
        **_KEPT,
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
    through: _switch("Through", "Let a drag select what is covered too")
    through_clicks: _switch(
        "Clicks Go Through", "With Through on, let a click select everything along its ray too"
    )
    use_symmetry: _switch("Symmetry", "Select the mirrored elements too")
    symmetry_x: _switch("X", "Mirror along this axis of the object", default=True)
    symmetry_y: _switch("Y", "Mirror along this axis of the object")
    symmetry_z: _switch("Z", "Mirror along this axis of the object")
    use_mesh_axes: _switch(
        "Axes of the Mesh", "Use the axes along which Blender mirrors edits to each mesh"
    )
    use_direction: _switch(
        "By Direction", "Enclose when dragging to the right, and touch when dragging to the left"
    )
    ignore_backfaces: ignore_backfaces_property(**_KEPT)
    exact: _switch(
        "Exact",
        "Let a drag also find the faces that show only through gaps narrower than a pixel, "
        "which is slower",
    )
    drag_moves: _switch("Moves Selection", "Dragging from what is selected moves it, as with Tweak")
    extent: EnumProperty(
        name="Extent", description="How much a click or a drag takes", items=EXTENTS, **_KEPT
    )
    crease: _angle(
        "Angle", "Faces that meet at more than this angle have a sharp edge between them", 20
    )
    spread: _angle("Spread", "The largest angle from the face under the cursor", 180)
    stop_at_material: _switch("Material", "End a surface where the material changes")
    stop_at_sharp: _switch("Sharp", "End a surface at edges that are marked as sharp")
    stop_at_seam: _switch("Seam", "End a surface at seams")
    edge_tag: EnumProperty(
        name="Edge Tag",
        description="What a click does with the edges of a path, a loop, a chain or a border",
        items=EDGE_TAGS,
    )
    show_readout: _switch(
        "Readout", "Show the size of a loop, a path, a chain or a surface beside it", default=True
    )
    show_rays: BoolProperty(
        name="Show Rays",
        description="Keep the rays of recent picks in the viewport, with their hit points",
    )


REMEMBERED = sorted(RayPickOptions.__annotations__.keys() - {"mode", "edge_tag", "show_rays"})
_lighting_options = attrgetter(*REMEMBERED, "edge_tag")


def current() -> RayPickOptions:
    """Return the options as they are set now."""
    return bpy.context.window_manager.raypick  # type: ignore[attr-defined]


def values() -> tuple[object, ...]:
    """Return the values of the options that decide what lights up."""
    return tuple(_lighting_options(current()))


def has_extent(context: Context) -> bool:
    return bool(modes.of(context).extents)


def extents(context: Context) -> tuple[str, ...]:
    """Return the choices of the option `extent` that the mode has."""
    return "FACE", *modes.of(context).extents


def grouping(context: Context) -> Grouping | None:
    """Return the groups that a click or a drag takes, or None if it takes single elements."""
    options = current()
    kinds = picking.kinds_of(context)
    # In mixed select modes, the largest kind of element that the groups can be selected as.
    possible = (EDGE, VERT) if options.extent == "CHAIN" else (OBJECT, FACE, EDGE, VERT)
    kind = next((each for each in possible if each in kinds), None)
    if options.extent not in modes.of(context).extents or kind is None:
        return None
    delimit = tuple(name for name in DELIMITERS if getattr(options, f"stop_at_{name.lower()}"))
    same = options.extent if options.extent in ("UV_ISLAND", "MATERIAL") else None
    limits = Limits(options.extent == "LINKED", options.crease, options.spread, delimit, same)
    return Grouping(options.extent, limits, kind)


def has_angle(context: Context) -> bool:
    """Return whether what a click takes depends on the angle that makes an edge sharp."""
    found = grouping(context)
    return found is not None and found.limits.is_by_angle


def symmetry(context: Context) -> Symmetry:
    options = current()
    if not options.use_symmetry or not modes.of(context).has_symmetry:
        return ()
    if options.use_mesh_axes or not modes.of(context).has_symmetry_axes:
        return "MESH"
    is_on = options.symmetry_x, options.symmetry_y, options.symmetry_z
    return tuple(axis for axis in range(3) if is_on[axis])


def has_edge_tag(context: Context) -> bool:
    return EDGE in picking.kinds_of(context)


def edge_tag(context: Context) -> EdgeMode:
    return cast(EdgeMode, current().edge_tag) if has_edge_tag(context) else "SELECT"


def for_shape(context: Context, operation: Operation) -> ShapeOptions:
    """Return the options for a drag in the context's viewport."""
    options = current()
    return ShapeOptions(
        kinds=picking.kinds_of(context),
        operation=operation,
        rule=options.rule,
        through=options.through,
        x_ray=modes.of(context).is_x_ray(viewport.space(context)),
        exact=options.exact,
        grouping=grouping(context),
        symmetry=symmetry(context),
        is_stroke=options.shape == "BRUSH",
    )


def cycle(name: str) -> None:
    """Set an option to the next of its choices."""
    choices = cast(bpy.types.EnumProperty, current().bl_rna.properties[name]).enum_items.keys()
    setattr(current(), name, choices[(choices.index(getattr(current(), name)) + 1) % len(choices)])


def resize_brush(steps: int) -> None:
    options = current()
    options.radius += steps * max(1, round(options.radius * 0.15))
    viewport.redraw_viewports()


def change_crease(steps: int) -> None:
    """Change the angle of a surface, in fine steps while it is small."""
    now = round(math.degrees(current().crease), 2)
    place = bisect_right(_CREASES, now) - 1 if steps > 0 else bisect_left(_CREASES, now)
    current().crease = math.radians(_CREASES[min(max(place + steps, 0), len(_CREASES) - 1)])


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
