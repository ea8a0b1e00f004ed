"""How layers look: their tint, their lines, their dots, and the outlines of objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.geometry.clipping import clip_wires
from ...core.geometry.view import Frustum, View, frustum_of
from ...core.mesh.elements import EDGE, FACE, OBJECT
from ...core.numeric.arrays import Floats
from ...picker import highlight
from ...picker.highlight import Layer
from .. import viewport
from ..interface import preferences
from ..interface.preferences import Color, Style
from . import drawing, outlines
from .canvas import Canvas

# In pixels, at an interface scale of 1.
DASH_PERIOD = 10
DOT_RADIUS = 3
VERTEX_RADIUS = 5
ICON_RADIUS = 13
# The width of the line in the colour of the selection, and how much wider that makes a lit line.
CORE_WIDTH = 2
CORE_MARGIN = 5
# How much of a lit dot has the colour of the selection, if it is selected.
CORE_FRACTION = 0.55
TINT = 0.16
# Sets a bright line off from a light theme.
HALO = 0.0, 0.0, 0.0, 0.4
MAX_RINGS = 16
# With more lines or dots than this, wide ones would run together.
CROWD = 2000


class Picture(NamedTuple):
    """Layers and their colours. `core` is the colour in which Blender shows them, if selected."""

    layers: Sequence[Layer]
    style: Style
    color: Color
    dot_radius: float = DOT_RADIUS
    core: Color | None = None
    is_active: bool = False

    def color_of(self, layer: Layer) -> Color:
        is_plain = self.color == self.style.highlight
        return self.style.covered if layer.is_covered and is_plain else self.color


def paint(canvas: Canvas, picture: Picture, view: View, view_distance: float | None) -> None:
    """Paint a canvas. With no `view_distance`, the caller draws `draw_in_scene`'s part itself."""
    with canvas.painting():
        with drawing.in_world(view):
            if view_distance is not None:
                draw_in_scene(picture, frustum_of(view), view_distance)
            for layer in reversed(picture.layers):
                if layer.kind == OBJECT and layer.triangles.size:
                    _draw_outline(canvas, layer, picture, frustum_of(view), view_distance or 0)
        with drawing.in_pixels(*canvas.size):
            for layer in reversed(picture.layers):
                _draw_points(layer, picture, frustum_of(view))


def draw_in_scene(picture: Picture, frustum: Frustum, view_distance: float) -> None:
    """Draw the tints and the lines: strongly where nothing is in front, and faintly elsewhere."""
    for layer in reversed(picture.layers):
        if layer.is_covered:
            _draw_dashed(layer, picture, frustum)
        elif layer.is_in_front:
            _draw_strongly(layer, picture)
        else:
            if layer.kind != OBJECT:  # The lines of a floor must not show through what is on it.
                _draw_tint(layer, picture, TINT / 3)
                drawing.lines(layer.lines, (*picture.color, 0.3), _line_width(layer, picture.style))
            with drawing.where_uncovered(view_distance):
                _draw_strongly(layer, picture)


def draw_through(layers: Sequence[Layer], color: Color) -> None:
    """Draw layers over whatever covers them, from a POST_VIEW callback. Objects get a tint."""
    style = preferences.style()
    for layer in layers:
        drawing.triangles(layer.triangles, (*color, TINT))
        drawing.lines(layer.lines, (*color, 1), _line_width(layer, style))


def _line_width(layer: Layer, style: Style) -> float:
    # An edge must stand out from the one that Blender draws there.
    factor = 0.6 if layer.lines.shape[2] > CROWD else 2 if layer.kind == EDGE else 1
    return style.line_width * viewport.interface_scale() * factor


def _draw_tint(layer: Layer, picture: Picture, alpha: float) -> None:
    """A selected face keeps Blender's tint, which would turn pink under ours."""
    if layer.kind == FACE and (picture.core is None or layer.is_covered):
        drawing.triangles(layer.triangles, (*picture.color_of(layer), alpha))


def _draw_strongly(layer: Layer, picture: Picture) -> None:
    scale = viewport.interface_scale()
    width = _line_width(layer, picture.style)
    is_crowded = layer.lines.shape[2] > CROWD
    # Blender's tint says that a face is selected. Only the active one is told by its outline.
    has_core = picture.core is not None and (layer.kind != FACE or picture.is_active)
    has_core = has_core and not is_crowded
    if has_core:
        width = max(width, (picture.style.line_width + CORE_MARGIN) * scale)
    _draw_tint(layer, picture, TINT)
    if not is_crowded:
        drawing.lines(layer.lines, HALO, width + 1.5 * scale)
    drawing.lines(layer.lines, (*picture.color, 1), width)
    if has_core:  # With nothing between them, orange and violet would blur into pink.
        drawing.lines(layer.lines, drawing.BLACK, (CORE_WIDTH + 1.5) * scale)
        drawing.lines(layer.lines, (*picture.core, 1), CORE_WIDTH * scale)


def _draw_dashed(layer: Layer, picture: Picture, frustum: Frustum) -> None:
    """Draw what has been reached by stepping, over all that covers it."""
    _draw_tint(layer, picture, TINT)
    if not layer.lines.size:
        return
    scale = viewport.interface_scale()
    width = _line_width(layer, picture.style)
    dashes = highlight.dashed(layer.lines, DASH_PERIOD * scale * _pixel_sizes(frustum, layer.lines))
    if picture.core:
        drawing.lines(layer.lines, (*picture.core, 1), width)
    drawing.lines(dashes, HALO, width + 1.5 * scale)
    drawing.lines(dashes, (*picture.color_of(layer), 1), width)


def _pixel_sizes(frustum: Frustum, lines: Floats) -> Floats:
    """Return the world size of a pixel at the middle of each of some (axis, end, n) lines."""
    row = frustum.screen[3] @ frustum.view_matrix
    return np.asarray(1 / np.abs(frustum.pixels_per_unit(row[:3] @ lines.mean(axis=1) + row[3])))


def _draw_outline(
    canvas: Canvas, layer: Layer, picture: Picture, frustum: Frustum, view_distance: float
) -> None:
    with canvas.masking() as mask:
        if layer.is_covered or layer.is_in_front:
            drawing.triangles(layer.triangles, outlines.SHOWING)
        else:
            drawing.triangles(layer.triangles, outlines.COVERED)
            with drawing.where_uncovered(view_distance):
                drawing.triangles(layer.triangles, outlines.SHOWING)
    scale = viewport.interface_scale()
    bounds = _screen_bounds(frustum, layer.triangles)
    width = (picture.style.line_width + (CORE_WIDTH if picture.core else 0)) * scale
    period = DASH_PERIOD * scale if layer.is_covered else 0
    outlines.draw(mask, bounds, (*picture.color_of(layer), 1), width, period)
    if picture.core:
        outlines.draw(mask, bounds, (*picture.core, 1), CORE_WIDTH * scale)


def _screen_bounds(frustum: Frustum, corners: Floats) -> Floats:
    """Return (low or high, x y) pixels around (3, ...) points, or the screen if some are behind."""
    whole = np.array([(0.0, 0.0), (frustum.width, frustum.height)])
    points = corners.reshape(3, -1)
    box = np.array(np.meshgrid(*zip(points.min(axis=1), points.max(axis=1), strict=True)))
    with np.errstate(all="ignore"):
        x, y, depths = frustum.to_screen(box.reshape(3, -1))
    if not (depths > 0).all():
        return whole
    return np.asarray(np.clip([(x.min(), y.min()), (x.max(), y.max())], *whole))


def on_screen(frustum: Frustum, wires: Floats) -> Floats:
    """Return the (2, n) pixels of the corners of (axis, corner, n) wires, cut to the clip range."""
    return frustum.project(clip_wires(wires, frustum.planes[:2])[0].reshape(3, -1))


def _draw_points(layer: Layer, picture: Picture, frustum: Frustum) -> None:
    """Draw a layer's vertices as dots, or the icons of its objects as rings."""
    centers = on_screen(frustum, layer.points[:, None])
    scale = viewport.interface_scale()
    color = (*picture.color_of(layer), 1)
    if layer.kind == OBJECT and centers.shape[1] <= MAX_RINGS:
        for center in centers.T:
            drawing.ring(center, ICON_RADIUS * scale, color, picture.style.line_width * scale)
    elif centers.shape[1] > CROWD:
        drawing.squares(centers, 1.5 * scale, color)
    else:
        drawing.dots(centers, picture.dot_radius * scale, color)
        if picture.core:
            drawing.dots(centers, picture.dot_radius * scale * CORE_FRACTION, (*picture.core, 1))
