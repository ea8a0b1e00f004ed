"""What is under the cursor, and how deep the user has stepped."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import bpy
from bpy.types import Context

from ..core.mesh.elements import EDGE, FACE, Selection
from ..core.numeric.progress import finish
from ..core.regions.shapes import capsule
from ..picker import grouping, highlight, measuring, uv_highlight, widening
from ..picker.cursor import Extent, Pick, PickQuery
from ..picker.highlight import Layer
from ..picker.shape_search import ShapeSearch
from ..picker.widening import PathQuery
from ..scene import edit_mesh, handlers, modes, selection, topology
from ..scene.cache import CACHE
from ..scene.owners import Targets
from . import picking, viewport
from .background import PREVIEW
from .guard import quietly
from .interface import bindings, options, status
from .interface.bindings import KeymapAction
from .state import STATE, Highlight, Hover
from .viewport import Held, Pane, Pixel

# A hand that turns the wheel or clicks also nudges the mouse, by up to this many pixels.
STEADY_DISTANCE = 6
# Ctrl also begins Undo and Save. So a path on a mesh with more triangles than this, which has to
# be read first, waits until the key has been held for a moment.
HEAVY_MESH = 50_000
HOLD_SECONDS = 0.35
REST_SECONDS = 3.0
# The cursor keeps coming back to a large flat between its holes, so a few groups are remembered.
MAX_EARLIER = 6


def _settings(context: Context) -> tuple[object, ...]:
    """Return all that a pick depends on but the cursor and the geometry."""
    return (
        options.values(),
        modes.of(context).culls_backfaces(viewport.space(context)),
        viewport.space(context).shading.type,
        picking.query_at(context, (0, 0)),
        picking.current_view(context),
        _has_uv_editor(),
        context.tool_settings.use_uv_select_sync,
    )


def _has_uv_editor() -> bool:
    return any(map(viewport.uv_editors, bpy.context.window_manager.windows))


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
        through=chosen.through and chosen.through_clicks and not modes.of(context).sees_through,
        ignore_backfaces=chosen.ignore_backfaces,
    )
    if by := options.grouping(context):
        # In mixed modes, a vertex or an edge near the cursor still wins over the face.
        kinds = query.kinds if by.kind == FACE else (by.member_kind,)
        return query._replace(kinds=kinds, after=None)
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
    context: Context, query: PickQuery, action: KeymapAction, is_stepping: bool, recent: list[Pick]
) -> Pick:
    is_painting = options.current().shape == "BRUSH" and not (is_stepping or action.is_loop)
    by = None if action.is_loop else options.grouping(context)
    is_painting = is_painting and by is None
    if action.is_loop or (action.is_path and not is_painting):
        query = _query_for(context, query, action)
    elif action.name == "BONE_PATH" and not is_painting:
        query = query._replace(through=False, after=None)
    elif action.name == "ORIGIN" and not is_painting:
        query = query._replace(by_origin=True, depth=0, through=False, after=None)
    picked = picking.pick(context, query, is_stepping, by)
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
    elif action.name == "BONE_PATH":
        picked = widening.to_path_of_wholes(picked)
    picked = widened(context, picked, recent)
    picked = replace(picked, removes=picking.deselects(context, picked, action.operation))
    tag = options.edge_tag(context)
    return picked if tag == "SELECT" else widening.with_tag(picked, tag, action.operation)


def widened(context: Context, picked: Pick, recent: Sequence[Pick] = ()) -> Pick:
    """Apply the tool's extent and symmetry to a pick."""
    if picked.extent is Extent.ELEMENT and (by := options.grouping(context)):
        picked = grouping.to_groups(picked, by, recent)
    return widening.with_symmetry(picked, options.symmetry(context))


def _with_brush(context: Context, picked: Pick) -> Pick:
    center = picked.query.pixel[0] + 0.5, picked.query.pixel[1] + 0.5
    search = ShapeSearch(picked.picker, modes.of(context), options.for_shape(context, "SET"))
    taken = finish(search.search([capsule(center, center, options.current().radius)]))
    return replace(picked, extent=Extent.BRUSH, widened=taken)


def _path_query(context: Context, picked: Pick, action: KeymapAction) -> PathQuery | None:
    if not action.is_path or picked.chosen is None or picked.extent is not Extent.ELEMENT:
        return None
    return widening.path_query(
        picked.picker.targets,
        picked.chosen.element,
        bindings.path_options(action),
        options.symmetry(context),
        bindings.edge_tag(context, action),
    )


def _action_to_preview(context: Context, held: Held) -> KeymapAction:
    return KeymapAction("NONE") if STATE.is_over_gizmo else bindings.click_action(context, held)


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
    listen()
    before = STATE.hover
    pane = Pane.of(context)
    settings = _settings(context)
    steady = before if before and _is_steady(context, before, pixel) else None
    is_stepping = step != 0 or bool(steady and steady.is_stepping)
    stepping_keys = held if step else held & (steady.stepping_keys if steady else frozenset())
    query = _next_query(context, pixel, step, steady)
    action = action or _action_to_preview(context, held - stepping_keys)
    is_unchanged = before and before.settings == settings and before.shows_current_geometry
    recent = before.recent if is_unchanged else []
    STATE.hover = None  # So that a pick that fails leaves no old highlight.
    picked = _pick(context, query, action, is_stepping, [each for each, _ in recent])

    path = _path_query(context, picked, action)
    is_same_path = bool(path and before and before.path == path and before.shows_current_geometry)
    if is_same_path:
        kept = {
            name: getattr(before.pick, name) for name in ("extent", "widened", "own", "removes")
        }
        picked = replace(picked, **kept)
    lit = next((lit for each, lit in recent if highlight.look_alike(each, picked)), None)
    lit = lit or _highlight(picked)
    STATE.hover = after = Hover(
        pane=pane,
        cursor=pixel,
        pick=picked,
        lit=lit,
        earlier=[each for each in recent if each[0].groups and each[1] is not lit][:MAX_EARLIER],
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
    if before and before.pane.area != pane.area:
        repaint(before.pane)
    has_moved = before is not None and before.cursor != pixel
    if not (has_moved and lit is before.lit):
        repaint(pane, has_moved)
    if before is None or status.have_hints_changed(before, after) or status.is_displaced():
        status.redraw()
    return after.pick


def _highlight(picked: Pick) -> Highlight:
    layers = highlight.layers(picked)
    in_uvs = uv_layers(picked.mode, picked.picker.targets, picked.selections)
    measures = measuring.measure(picked, layers) if options.current().show_readout else None
    return Highlight(layers, in_uvs, measures)


def uv_layers(mode: modes.Mode, targets: Targets, taken: list[Selection]) -> list[Layer]:
    """Return what UV editors show of some elements. With none open, nothing is read."""
    return uv_highlight.layers(mode, targets, taken) if _has_uv_editor() else []


def repaint(pane: Pane, has_mouse_moved: bool = False) -> None:
    """Show a change to what is lit in a viewport, with as little drawing by Blender as will do."""
    where = pane.find()
    if where is None:
        return
    addresses = {region.as_pointer() for region in viewport.panes_of(where["area"])}
    if not addresses <= STATE.regions_with_depth:
        where["area"].tag_redraw()
    elif not has_mouse_moved:  # After a move, Blender draws the cursor layer by itself.
        viewport.repaint_window(where["area"])
    for window in bpy.context.window_manager.windows:
        if window != where["window"]:  # The cursor layer does not reach there.
            for area in viewport.uv_editors(window):
                area.tag_redraw()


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
        taken, own, removes = preview
        show(replace(STATE.hover.pick, extent=Extent.PATH, widened=taken, own=own, removes=removes))


def show(picked: Pick) -> None:
    """Light up another choice for the same spot."""
    if STATE.hover and (where := STATE.hover.pane.find()):
        with bpy.context.temp_override(**where):  # A timer has no window.
            STATE.hover.pick, STATE.hover.lit = picked, _highlight(picked)
        repaint(STATE.hover.pane)


def note_click(context: Context, operation: selection.Operation) -> None:
    """Light up what the next click would take. As in Blender, that may be the next in turn."""
    shown = STATE.hover
    if shown is None:
        return
    query, chosen = shown.pick.query, shown.pick.chosen
    shown.clicked = None
    shown.settings = ()  # What a UV editor shows may depend on the selection.
    if chosen and not (query.through or query.by_origin) and shown.pick.extent is Extent.ELEMENT:
        is_in_a_stack = query.x_ray and not chosen.hit and operation == "SET"
        shown.clicked = chosen.element if shown.pick.mode.cycles or is_in_a_stack else None
    move(context, shown.cursor, held=shown.held)


def clear() -> None:
    if STATE.hover is not None:
        repaint(STATE.hover.pane)
        STATE.hover = None
        STATE.is_over_gizmo = False
        PREVIEW.stop()
        viewport.redraw_status_bar()


def listen() -> None:
    """Hear of Blender's updates, until the tool has been left alone for a while."""
    handlers.listen()
    if not bpy.app.timers.is_registered(_rest):
        bpy.app.timers.register(_rest, first_interval=REST_SECONDS)


def _rest() -> float | None:
    if STATE.hover or STATE.drag or STATE.progress:
        return REST_SECONDS
    handlers.rest()
    return None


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
            move(bpy.context, STATE.hover.cursor, held=STATE.hover.held)


def forget() -> None:
    clear()
    PREVIEW.stop()
    for timer in (_refresh, _rest):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)
