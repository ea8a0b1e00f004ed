"""What RayPick draws in the viewport: the highlight, the shape of a drag, and the kept rays."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, SpaceView3D

from ...core.geometry.clipping import clip_wires
from ...core.geometry.view import Frustum, frustum_of
from ...core.numeric.arrays import Floats
from ...core.regions.shapes import Brush
from ...picker import highlight
from .. import history, hover, picking, viewport
from ..guard import quietly
from ..hover import Hover
from ..interface import options, preferences
from ..interface.preferences import Style
from ..state import STATE
from . import drawing

# In pixels, at an interface scale of 1.
DASH_PERIOD = 10
SMALL_FACE = 7
MARKER_RADIUS = 6
DOT_RADIUS = 3
VERTEX_RADIUS = 4.5
ICON_RADIUS = 13
# As multiples of the line width. An edge must stand out from the one that Blender draws there.
WIDTHS = {"EDGE": 1.75, "OBJECT": 0.75}
TINT = 0.13
# An object may fill the view, as a floor does.
OBJECT_TINT = 0.08
# Sets a bright line off from a light theme.
HALO = 0.0, 0.0, 0.0, 0.4
MAX_RINGS = 16

_handlers: list[Any] = []


def _shown_hover(context: Context) -> Hover | None:
    current = STATE.hover
    if current is None or current.pane.area != context.area.as_pointer():
        return None
    if not viewport.is_in_use(context):
        return None
    if current.pane.region == context.region.as_pointer() or viewport.is_busy(context.window):
        hover.refresh_if_outdated(context)
    return STATE.hover if current.shows_current_geometry else None


def _pixel_size(frustum: Frustum, point: Floats) -> float:
    depth = frustum.screen[3] @ frustum.view_matrix @ (*point, 1)
    return 1 / abs(float(frustum.pixels_per_unit(depth)))


def draw_highlight(shown: Hover, frustum: Frustum, style: Style, view_distance: float) -> None:
    scale, tint = viewport.interface_scale(), OBJECT_TINT if shown.pick.is_of_objects else TINT
    for layer in reversed(shown.layers):
        width = style.line_width * scale * WIDTHS.get(layer.kind, 1)
        if layer.is_covered and shown.pick.taken:
            period = (
                DASH_PERIOD * scale * _pixel_size(frustum, np.array(shown.pick.taken[0].location))
            )
            drawing.triangles(layer.triangles, (*style.covered, TINT))
            dashes = highlight.dashed(layer.lines, period)
            drawing.lines(dashes, HALO, width + 1.5 * scale)
            drawing.lines(dashes, (*style.covered, 1), width)
            continue
        # Faintly everywhere, then strongly where nothing is in front.
        if not shown.pick.is_of_objects:
            drawing.triangles(layer.triangles, (*style.highlight, TINT / 3))
        drawing.lines(layer.lines, (*style.highlight, 0.25), width)
        with drawing.where_uncovered(view_distance):
            drawing.triangles(layer.triangles, (*style.highlight, tint))
            drawing.lines(layer.lines, HALO, width + 1.5 * scale)
            drawing.lines(layer.lines, (*style.highlight, 1), width)


def _on_screen(frustum: Frustum, wires: Floats) -> Floats:
    return frustum.project(clip_wires(wires, frustum.planes[:2])[0].reshape(3, -1))


def draw_hover_marks(shown: Hover, frustum: Frustum, style: Style, with_label: bool) -> None:
    chosen, scale = shown.pick.chosen, viewport.interface_scale()
    for layer in reversed(shown.layers):
        color = style.covered if layer.is_covered else style.highlight
        centers = _on_screen(frustum, layer.points[:, None])
        if layer.kind == "OBJECT" and centers.shape[1] <= MAX_RINGS:
            for center in centers.T:
                drawing.ring(center, ICON_RADIUS * scale, (*color, 1), style.line_width * scale)
        else:
            is_one = shown.pick.widened is None and layer.kind != "OBJECT"
            drawing.dots(
                centers, (VERTEX_RADIUS if is_one else DOT_RADIUS / 2) * scale, (*color, 1)
            )
    spot = _on_screen(frustum, np.reshape(chosen.location, (3, 1, 1))) if chosen else np.empty(0)
    if not (spot.size and shown.layers):
        return
    x, y = spot[:, 0]
    layer = shown.layers[min(shown.pick.taken.index(chosen), len(shown.layers) - 1)]
    extent = _on_screen(frustum, layer.lines)
    if extent.size and not layer.points.size and np.ptp(extent, axis=1).max() < SMALL_FACE * scale:
        color = style.covered if layer.is_covered else style.highlight
        drawing.ring((x, y), MARKER_RADIUS * scale, (*color, 1), style.line_width * scale)
    if with_label and (text := hover.label(shown)):
        points = bpy.context.preferences.ui_styles[0].widget.points + 1
        drawing.label(text, (x, y), (frustum.width, frustum.height), points, scale)


def draw_outline(polygon: Floats) -> None:
    scale, edges = viewport.interface_scale(), drawing.edges_of(polygon)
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


def _along(ray: history.Record, length: float) -> Floats:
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
        if _shows_rays():
            draw_rays(preferences.style(), viewport.space(context).clip_end)


def _draw_on_screen() -> None:
    context = bpy.context
    region = context.region.as_pointer()
    with quietly(), drawing.blending():
        if _shows_rays():
            draw_hit_points(frustum_of(picking.current_view(context)), preferences.style())
        if shown := _shown_hover(context):
            frustum, has_cursor = (
                frustum_of(picking.current_view(context)),
                shown.pane.region == region,
            )
            draw_hover_marks(shown, frustum, preferences.style(), has_cursor and not STATE.menu)
            if has_cursor and STATE.menu:
                STATE.menu.draw()
            elif has_cursor and options.current().shape == "BRUSH":
                draw_outline(Brush(shown.cursor).outline(options.current().radius))
        if STATE.drag and STATE.drag.pane.region == region:
            draw_outline(STATE.drag.shape.outline(options.current().radius))


def register() -> None:
    for function, when in ((_draw_in_scene, "POST_VIEW"), (_draw_on_screen, "POST_PIXEL")):
        _handlers.append(SpaceView3D.draw_handler_add(function, (), "WINDOW", when))


def unregister() -> None:
    while _handlers:
        SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
