"""What RayPick draws in the viewport: the highlight, the shape of a drag, and the kept rays."""

import bpy
import numpy as np
from bpy.types import Context, SpaceView3D

from ...core.geometry.clipping import clip_wires
from ...core.geometry.view import Frustum, frustum_of
from ...core.numeric.arrays import Floats
from ...core.regions.shapes import Brush
from ...picker import highlight
from ...picker.cursor import Extent
from ...picker.highlight import Layer
from ...scene import edit_mesh
from .. import hover, picking, viewport
from ..guard import quietly
from ..interface import bindings, options, preferences
from ..interface.preferences import Color, Style
from ..state import STATE, Drag, Hover, Record
from . import drawing, menu

# In pixels, at an interface scale of 1.
DASH_PERIOD = 10
SMALL_FACE = 7
MARKER_RADIUS = 6
DOT_RADIUS = 3
VERTEX_RADIUS = 5
ICON_RADIUS = 13
# As multiples of the line width. An edge must stand out from the one that Blender draws there.
WIDTHS = {"EDGE": 2.0}
# How much of a lit line or dot has the colour of the selection, if it is selected.
CORE = 0.55
TINT = 0.16
# Sets a bright line off from a light theme.
HALO = 0.0, 0.0, 0.0, 0.4
MAX_RINGS = 16
# With more lines or dots than this, wide ones would run together.
CROWD = 2000

_handlers: list[object] = []


def _shown_hover(context: Context) -> Hover | None:
    current = STATE.hover
    if current is None or current.pane.area != context.area.as_pointer():
        return None
    if not bindings.gets_clicks(context):
        return None
    if current.pane.region == context.region.as_pointer() or viewport.is_busy(context.window):
        hover.refresh_if_outdated(context)
    return STATE.hover if current.shows_current_geometry else None


def _shown_drag(context: Context) -> Drag | None:
    return STATE.drag if STATE.drag and STATE.drag.pane.area == context.area.as_pointer() else None


def _pixel_size(frustum: Frustum, point: Floats) -> float:
    depth = frustum.screen[3] @ frustum.view_matrix @ (*point, 1)
    return 1 / abs(float(frustum.pixels_per_unit(depth)))


def _line_width(layer: Layer, style: Style) -> float:
    factor = 0.6 if layer.lines.shape[2] > CROWD else WIDTHS.get(layer.kind, 1)
    return style.line_width * viewport.interface_scale() * factor


def _draw_layer(
    layer: Layer, color: Color, core: Color | None, style: Style, view_distance: float
) -> None:
    """Draw strongly where nothing is in front, and faintly elsewhere. `core` marks a selection."""
    width = _line_width(layer, style)
    scale = viewport.interface_scale()
    if layer.kind != "OBJECT":  # The outline of a floor must not show through what stands on it.
        drawing.triangles(layer.triangles, (*color, TINT / 3))
        drawing.lines(layer.lines, (*color, 0.3), width)
    with drawing.where_uncovered(view_distance):
        drawing.triangles(layer.triangles, (*color, TINT))
        if core:
            width += 1.5 * scale
        if layer.lines.shape[2] <= CROWD:
            drawing.lines(layer.lines, HALO, width + 1.5 * scale)
        drawing.lines(layer.lines, (*color, 1), width)
        if core:
            drawing.lines(layer.lines, (*core, 1), width * CORE)


def _lit_color(shown: Hover, style: Style) -> Color:
    return style.subtract if shown.pick.removes else style.highlight


def _core_color(shown: Hover, style: Style) -> Color | None:
    """Return the colour of the selection if what is lit is selected, so that a click shows."""
    can_tell = shown.layers and not shown.pick.removes and edit_mesh.can_look()
    return style.selected if can_tell and picking.is_selected(bpy.context, shown.pick) else None


def draw_highlight(shown: Hover, frustum: Frustum, style: Style, view_distance: float) -> None:
    scale = viewport.interface_scale()
    core = _core_color(shown, style)
    for layer in reversed(shown.layers):
        if not (layer.is_covered and shown.pick.taken):
            _draw_layer(layer, _lit_color(shown, style), core, style, view_distance)
            continue
        pixel_size = _pixel_size(frustum, np.array(shown.pick.taken[0].location))
        dashes = highlight.dashed(layer.lines, DASH_PERIOD * scale * pixel_size)
        width = _line_width(layer, style)
        drawing.triangles(layer.triangles, (*style.covered, TINT))
        if core:
            drawing.lines(layer.lines, (*core, 1), width)
        drawing.lines(dashes, HALO, width + 1.5 * scale)
        drawing.lines(dashes, (*style.covered, 1), width)


def _on_screen(frustum: Frustum, wires: Floats) -> Floats:
    return frustum.project(clip_wires(wires, frustum.planes[:2])[0].reshape(3, -1))


def _draw_points(
    layer: Layer, frustum: Frustum, color: Color, core: Color | None, radius: float, style: Style
) -> None:
    """Draw a layer's vertices as dots, or the icons of its objects as rings."""
    centers = _on_screen(frustum, layer.points[:, None])
    scale = viewport.interface_scale()
    if layer.kind == "OBJECT" and centers.shape[1] <= MAX_RINGS:
        for center in centers.T:
            drawing.ring(center, ICON_RADIUS * scale, (*color, 1), style.line_width * scale)
    elif centers.shape[1] > CROWD:
        drawing.squares(centers, 1.5 * scale, (*color, 1))
    else:
        drawing.dots(centers, radius * scale, (*color, 1))
        if core:
            drawing.dots(centers, radius * scale * CORE, (*core, 1))


def draw_hover_marks(shown: Hover, frustum: Frustum, style: Style, with_label: bool) -> None:
    """Draw what has its size on the screen: dots, the ring around a tiny face, and the label."""
    chosen = shown.pick.chosen
    scale = viewport.interface_scale()
    core = _core_color(shown, style)
    is_single = shown.pick.extent is Extent.ELEMENT and not shown.pick.is_of_objects
    for layer in reversed(shown.layers):
        color = style.covered if layer.is_covered else _lit_color(shown, style)
        _draw_points(layer, frustum, color, core, VERTEX_RADIUS if is_single else DOT_RADIUS, style)
    spot = _on_screen(frustum, np.reshape(chosen.location, (3, 1, 1))) if chosen else np.empty(0)
    if not spot.size:
        return
    x, y = spot[:, 0]
    if shown.layers:
        layer = shown.layers[min(shown.pick.taken.index(chosen), len(shown.layers) - 1)]
        ends = _on_screen(frustum, layer.lines[:, :, :CROWD])
        is_tiny = ends.size and np.ptp(ends, axis=1).max() < SMALL_FACE * scale
        if is_tiny and not layer.points.size:
            color = core or (style.covered if layer.is_covered else _lit_color(shown, style))
            drawing.ring((x, y), MARKER_RADIUS * scale, (*color, 1), style.line_width * scale)
    if with_label and (text := hover.label(shown)):
        points = bpy.context.preferences.ui_styles[0].widget.points + 1
        drawing.label(text, (x, y), viewport.uncovered_part(bpy.context)[2:], points, scale)


def _drag_color(drag: Drag, style: Style) -> Color:
    return style.subtract if drag.subtracts else style.highlight


def draw_outline(polygon: Floats) -> None:
    scale = viewport.interface_scale()
    edges = drawing.edges_of(polygon)
    drawing.lines(edges, drawing.BLACK, 2.5 * scale)
    drawing.lines(edges, drawing.WHITE, scale)


def draw_rays(style: Style, miss_length: float) -> None:
    width = style.line_width * viewport.interface_scale()
    ends = [
        (ray.origin, ray.surface.location if ray.surface else _along(ray, miss_length))
        for ray in STATE.records
    ]
    lines = np.array(ends).reshape(-1, 2, 3).T
    drawing.lines(lines, (*style.ray, 0.3), width)
    with drawing.where_uncovered(0):
        drawing.lines(lines, (*style.ray, 1), width)


def _along(ray: Record, length: float) -> Floats:
    return np.add(ray.origin, np.multiply(ray.direction, length))


def draw_hit_points(frustum: Frustum, style: Style) -> None:
    points = np.reshape([ray.surface.location for ray in STATE.records if ray.surface], (-1, 3)).T
    centers = _on_screen(frustum, points[:, None])
    drawing.dots(centers, DOT_RADIUS * viewport.interface_scale(), (*style.ray, 1))


def _shows_rays() -> bool:
    return bool(STATE.records and options.current().show_rays)


def _draw_in_scene() -> None:
    context = bpy.context
    with quietly(), drawing.blending():
        if shown := _shown_hover(context):
            frustum = frustum_of(picking.current_view(context))
            draw_highlight(shown, frustum, preferences.style(), context.region_data.view_distance)
        if drag := _shown_drag(context):
            style = preferences.style()
            distance = context.region_data.view_distance
            for layer in drag.layers:
                _draw_layer(layer, _drag_color(drag, style), None, style, distance)
        if _shows_rays():
            draw_rays(preferences.style(), viewport.space(context).clip_end)


def _draw_on_screen() -> None:
    context = bpy.context
    region = context.region.as_pointer()
    with quietly(), drawing.blending():
        if _shows_rays():
            draw_hit_points(frustum_of(picking.current_view(context)), preferences.style())
        if shown := _shown_hover(context):
            frustum = frustum_of(picking.current_view(context))
            has_cursor = shown.pane.region == region
            draw_hover_marks(shown, frustum, preferences.style(), has_cursor and not STATE.menu)
            if has_cursor and STATE.menu:
                menu.draw(STATE.menu)
            elif has_cursor and options.current().shape == "BRUSH":
                draw_outline(Brush(shown.cursor).outline(options.current().radius))
        if drag := _shown_drag(context):
            style = preferences.style()
            frustum = frustum_of(picking.current_view(context))
            for layer in drag.layers:
                _draw_points(layer, frustum, _drag_color(drag, style), None, DOT_RADIUS, style)
            if drag.pane.region == region:
                draw_outline(drag.shape.outline(options.current().radius))


def register() -> None:
    for function, when in ((_draw_in_scene, "POST_VIEW"), (_draw_on_screen, "POST_PIXEL")):
        _handlers.append(SpaceView3D.draw_handler_add(function, (), "WINDOW", when))


def unregister() -> None:
    while _handlers:
        SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
