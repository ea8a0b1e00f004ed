"""What is under the cursor, and how deep the user has stepped."""

import math
from dataclasses import replace
from functools import partial

import bpy
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context

from ..core.mesh.elements import EDGE, FACE, OBJECT
from ..core.numeric.progress import finish
from ..core.regions.shapes import capsule
from ..picker import highlight, widening
from ..picker.cursor import Extent, Pick, PickQuery
from ..picker.shape_search import ShapeSearch
from ..picker.widening import PathQuery
from ..scene import edit_mesh, modes, selection, topology
from ..scene.cache import CACHE
from . import picking, viewport
from .background import PREVIEW
from .guard import quietly
from .interface import bindings, options, status
from .interface.bindings import KeymapAction
from .state import STATE, Hover
from .viewport import Held, Pane, Pixel

# A hand that turns the wheel or clicks also nudges the mouse, by up to this many pixels.
STEADY_DISTANCE = 6
# Ctrl also begins Undo and Save. So a path on a mesh with more triangles than this, which has to
# be read first, waits until the key has been held for a moment.
HEAVY_MESH = 50_000
HOLD_SECONDS = 0.35
_COUNTS = {"VERT": "{} vertices", "EDGE": "{} edges", "FACE": "{} faces", "OBJECT": "{} objects"}


def _settings(context: Context) -> tuple[object, ...]:
    """Return all that a pick depends on but the cursor and the geometry."""
    return (
        options.values(),
        modes.of(context).culls_backfaces(viewport.space(context)),
        viewport.space(context).shading.type,
        picking.query_at(context, (0, 0)),
        picking.current_view(context),
    )


def _is_steady(context: Context, before: Hover, pixel: Pixel) -> bool:
    return (
        before.pane == Pane.of(context)
        and math.dist(pixel, before.pick.query.pixel)
        <= STEADY_DISTANCE * viewport.interface_scale()
        and before.pick.picker.view is picking.current_view(context)
    )


def _is_same_spot(context: Context, one: tuple[float, float], other: tuple[float, float]) -> bool:
    """Return whether a click at one pixel repeats a click at the other, by Blender's measure."""
    moved = abs(one[0] - other[0]) + abs(one[1] - other[1])
    return bool(moved <= context.preferences.inputs.move_threshold * viewport.interface_scale())


def _next_query(
    context: Context, pixel: tuple[float, float], step: int, steady: Hover | None
) -> PickQuery:
    depth = STATE.run.depth if STATE.run else 0
    after = None
    if steady and (steady.is_stepping or step):
        pixel, depth = steady.pick.query.pixel, steady.pick.query.depth
        if step and not steady.pick.candidates:
            depth = -1  # Nothing is lit yet, so the first step goes to the first there is.
    elif steady and steady.clicked and _is_same_spot(context, pixel, steady.pick.query.pixel):
        pixel, after = steady.pick.query.pixel, steady.clicked
    chosen = options.current()
    query = picking.query_at(
        context,
        pixel,
        depth=max(0, depth + step),
        after=after,
        through=chosen.through and chosen.through_clicks,
        ignore_backfaces=chosen.ignore_backfaces,
    )
    if options.widens(context):
        return query._replace(kinds=query.kinds if FACE in query.kinds else (FACE,), after=None)
    # A run of `raypick.pick` always takes the face on the ray, and so does Through.
    follows_blender = chosen.rule == "AUTO" and STATE.run is None and not query.through
    return query._replace(face_dots=True) if query.x_ray and follows_blender else query


def _query_for(context: Context, query: PickQuery, action: KeymapAction) -> PickQuery:
    """A loop starts from an edge, and a path ends at the kind of element that it starts from."""
    if action.is_loop:
        return query._replace(kinds=(EDGE,), through=False, after=None)
    source = edit_mesh.path_source(context.edit_object)
    kinds = (source[0],) if source and source[0] in query.kinds else query.kinds
    return query._replace(kinds=kinds, through=False, after=None)


def _pick(
    context: Context, query: PickQuery, action: KeymapAction, is_stepping: bool, before: Pick | None
) -> Pick:
    is_painting = options.current().shape == "BRUSH" and not (is_stepping or action.is_loop)
    is_painting = is_painting and not options.widens(context)
    if action.is_loop or (action.is_path and not is_painting):
        query = _query_for(context, query, action)
    picked = picking.pick(context, query, is_stepping, shown=picking.kinds_of(context))
    if action.name == "NONE":
        return replace(picked, candidates=[])
    if picked.candidates and query.depth >= len(picked.candidates):
        picked = replace(picked, query=query._replace(depth=len(picked.candidates) - 1))
    if is_painting:
        return _with_brush(context, picked)
    if action.is_loop:
        of_faces = FACE in selection.select_mode()
        delimit = bindings.loop_delimit(action, of_faces)
        picked = widening.to_loop(
            picked, action.name == "RING", of_faces, action.operation, delimit
        )
    return widened(context, picked, before)


def widened(context: Context, picked: Pick, before: Pick | None = None) -> Pick:
    """Apply the tool's extent and symmetry to a pick."""
    mode = modes.of(context)
    if picked.extent is Extent.ELEMENT and options.widens(context):
        kind = FACE if FACE in picking.kinds_of(context) else EDGE
        picked = widening.to_surface(picked, mode, options.limits(), kind, before)
    return widening.with_symmetry(picked, mode) if options.is_mirrored(context) else picked


def _with_brush(context: Context, picked: Pick) -> Pick:
    center = picked.query.pixel[0] + 0.5, picked.query.pixel[1] + 0.5
    search = ShapeSearch(picked.picker, modes.of(context), options.for_shape(context, "SET"))
    taken = finish(search.search([capsule(center, center, options.current().radius)]))
    return replace(picked, extent=Extent.BRUSH, widened=taken)


def _path_query(context: Context, picked: Pick, action: KeymapAction) -> PathQuery | None:
    if not action.is_path or picked.chosen is None or picked.extent is not Extent.ELEMENT:
        return None
    settings = bindings.path_options(action)
    is_mirrored = options.is_mirrored(context)
    return widening.path_query(
        picked.picker.targets,
        picked.chosen.element,
        settings,
        is_mirrored,
        bindings.edge_tag(action),
    )


def _action_to_preview(context: Context, held: Held) -> KeymapAction:
    action = bindings.click_action(context, held)
    if STATE.is_over_gizmo or ((action.is_loop or action.is_path) and not edit_mesh.can_look()):
        return KeymapAction("NONE")
    return action


def move(
    context: Context,
    pixel: Pixel,
    step: int = 0,
    held: Held = frozenset(),
    action: KeymapAction | None = None,
) -> Pick:
    """Light up what a click at this pixel would take, after `step` steps in depth.

    `action` is what the click does. By default that follows from the keys that are `held`.
    """
    before = STATE.hover
    pane = Pane.of(context)
    settings = _settings(context)
    steady = before if before and _is_steady(context, before, pixel) else None
    is_stepping = step != 0 or bool(steady and steady.is_stepping)
    stepping_keys = held if step else held & (steady.stepping_keys if steady else frozenset())
    query = _next_query(context, pixel, step, steady)
    action = action or _action_to_preview(context, held - stepping_keys)
    reusable = before.pick if before and before.settings == settings else None
    STATE.hover = None  # So that a pick that fails leaves no old highlight.
    picked = _pick(context, query, action, is_stepping, reusable)

    path = _path_query(context, picked, action)
    is_same_path = bool(path and before and before.path == path and before.shows_current_geometry)
    if is_same_path:
        picked = replace(
            picked,
            extent=before.pick.extent,
            widened=before.pick.widened,
            removes=before.pick.removes,
        )
    looks_alike = before is not None and highlight.look_alike(before.pick, picked)
    STATE.hover = after = Hover(
        pane=pane,
        cursor=pixel,
        pick=picked,
        layers=before.layers if looks_alike else highlight.layers(picked),
        generation=CACHE.generation,
        is_stepping=is_stepping,
        held=held,
        stepping_keys=stepping_keys,
        settings=settings,
        clicked=query.after,
        path=path,
    )
    if not is_same_path:
        _preview_path(context, after)
    if not looks_alike or _has_moved_visibly(before, after):
        context.area.tag_redraw()
        if before and before.pane.area != pane.area:
            viewport.redraw_viewports()
    if before is None or status.have_hints_changed(before, after) or status.is_displaced():
        status.redraw()
    return after.pick


def _preview_path(context: Context, hover: Hover) -> None:
    """Start the search for the path. Until it ends, only the element under the cursor is lit."""
    if hover.path is None:
        PREVIEW.stop()
        return
    targets = hover.pick.picker.targets
    surface = targets.instances.meshes[hover.path.target.instance]
    must_wait = surface.count > HEAVY_MESH and not topology.is_known(surface)
    task = widening.preview_path(modes.of(context), targets, hover.path)
    PREVIEW.start(task, partial(_show_path, hover.path), HOLD_SECONDS if must_wait else 0.0)


def _show_path(query: PathQuery, preview: widening.PathPreview) -> None:
    if STATE.hover and STATE.hover.path == query:
        show(
            replace(
                STATE.hover.pick, extent=Extent.PATH, widened=preview.taken, removes=preview.removes
            )
        )


def show(picked: Pick) -> None:
    """Light up another choice for the same spot."""
    if STATE.hover:
        STATE.hover.pick, STATE.hover.layers = picked, highlight.layers(picked)
        STATE.hover.pane.redraw()


def note_click(context: Context, operation: selection.Operation) -> None:
    """Light up what the next click would take. As in Blender, that may be the next in turn."""
    shown = STATE.hover
    if shown is None:
        return
    query, chosen = shown.pick.query, shown.pick.chosen
    shown.clicked = None
    if chosen and not query.through and shown.pick.extent is Extent.ELEMENT:
        is_in_a_stack = query.x_ray and not chosen.hit and operation == "SET"
        shown.clicked = chosen.element if shown.pick.is_of_objects or is_in_a_stack else None
    move(context, shown.cursor, held=shown.held)


def _has_moved_visibly(before: Hover, after: Hover) -> bool:
    """The brush follows the cursor. Labels stay where they appeared until the hit changes."""
    follows_cursor = options.current().shape == "BRUSH" and before.cursor != after.cursor
    return follows_cursor or label(before) != label(after)


def label(hover: Hover) -> str:
    """Return the text to draw beside the cursor."""
    picked, words = hover.pick, []
    is_one_of_many = picked.extent in (Extent.LOOP, Extent.PATH, Extent.BRUSH)
    if picked.chosen is None or (is_one_of_many and not hover.is_stepping):
        return ""
    if picked.is_next_object:
        return iface_("Next: {}").format(picked.owner(picked.chosen).name)
    if picked.is_of_objects:
        words.append(picked.owner(picked.chosen).name)
    if picked.surface and picked.surface.limits.is_by_angle and "shift" in hover.held:
        words.append(f"{math.degrees(picked.surface.limits.crease):.3g}°")
    count = len(picked.candidates)
    if hover.is_stepping or picked.query.depth:
        words.append(iface_("{0} of {1}").format(picked.query.depth + 1, count))
    elif picked.query.through and count > 1 and not picked.surface:
        kind = OBJECT if picked.is_of_objects else picked.chosen.element.kind
        words.append(iface_(_COUNTS[kind]).format(count))
    return "   ".join(words)


def clear() -> None:
    if STATE.hover is not None:
        STATE.hover = None
        STATE.is_over_gizmo = False
        PREVIEW.stop()
        viewport.redraw_viewports()
        viewport.redraw_status_bar()


def refresh_if_outdated(context: Context) -> None:
    """Pick again soon if need be. This is called while drawing, where no mesh may be read."""
    if viewport.is_busy(context.window):
        STATE.hover = None  # Where the cursor will be afterwards is not known.
    if STATE.hover is None or STATE.menu:
        return
    if not (STATE.hover.shows_current_geometry and STATE.hover.settings == _settings(context)):
        refresh_soon()


def refresh_soon() -> None:
    if not bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.register(_refresh)


def _refresh() -> None:
    where = STATE.hover.pane.find() if STATE.hover else None
    if STATE.hover is None or where is None:
        clear()
        return
    with quietly(), bpy.context.temp_override(**where):
        if not bindings.gets_clicks(bpy.context):
            clear()
        elif not viewport.is_busy(where["window"]):
            where["area"].tag_redraw()
            move(bpy.context, STATE.hover.cursor, held=STATE.hover.held)


def forget() -> None:
    clear()
    PREVIEW.stop()
    if bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.unregister(_refresh)
