"""What follows the cursor, and is drawn afresh at each move: labels, the list and shapes."""

import bpy
import numpy as np

from ...core.geometry.view import Frustum
from ...core.numeric.arrays import Floats
from ...core.regions.shapes import Brush
from .. import viewport
from ..interface import options
from ..state import STATE, Hover
from . import drawing, labels, menu
from .painting import Picture, on_screen

# In pixels, at an interface scale of 1.
SMALL_FACE = 7
MARKER_RADIUS = 6
LABEL_OFFSET = 18, 14
# The readout stands clear of what is lit, as long as that ends within this distance of the cursor.
READOUT_REACH = 200
# The bounds of what is lit are judged by this many of its lines.
SAMPLE_SIZE = 500
# The readout is quieter than a label, which says something that the user must know.
READOUT_TEXT: drawing.Rgba = (1.0, 1.0, 1.0, 0.85)
READOUT_PLATE: drawing.Rgba = (0.0, 0.0, 0.0, 0.55)


def draw_for_hover(shown: Hover, picture: Picture, frustum: Frustum, has_cursor: bool) -> None:
    """Draw the marks of one pane. Only the one that `has_cursor` gets text."""
    chosen = shown.pick.chosen
    spots = on_screen(frustum, np.reshape(chosen.location, (3, 1, 1))).T if chosen else ()
    for spot in spots:
        bounds = _lit_bounds(shown, picture, frustum)
        if bounds is not None:
            _draw_marker(picture, bounds, spot)
        if has_cursor and not STATE.menu:
            _draw_text(shown, spot, bounds)
    if has_cursor and STATE.menu:
        menu.draw(STATE.menu)
    elif has_cursor and options.current().shape == "BRUSH":
        draw_shape(Brush(shown.cursor).outline(options.current().radius))


def _lit_bounds(shown: Hover, picture: Picture, frustum: Frustum) -> Floats | None:
    """Return about the (low or high, x y) pixels of the lines or triangles under the cursor."""
    place = min(shown.pick.taken.index(shown.pick.chosen), len(picture.layers) - 1)
    for layer in picture.layers[max(place, 0) :]:
        shapes = layer.lines if layer.lines.size else layer.triangles[:, :2]
        ends = on_screen(frustum, shapes[:, :, :: shapes.shape[2] // SAMPLE_SIZE + 1])
        if ends.size:
            return np.array([ends.min(axis=1), ends.max(axis=1)])
    return None


def _draw_marker(picture: Picture, bounds: Floats, spot: Floats) -> None:
    """Put a ring around what is too small to be seen."""
    scale = viewport.interface_scale()
    layer = picture.layers[0]
    if np.ptp(bounds, axis=0).max() < SMALL_FACE * scale and not layer.points.size:
        color = picture.core or picture.color_of(layer)
        width = picture.style.line_width * scale
        drawing.ring((spot[0], spot[1]), MARKER_RADIUS * scale, (*color, 1), width)


def _draw_text(shown: Hover, spot: Floats, bounds: Floats | None) -> None:
    scale = viewport.interface_scale()
    points = bpy.context.preferences.ui_styles[0].widget.points
    room = viewport.uncovered_part(bpy.context)[2:]
    x, y = spot + np.multiply(LABEL_OFFSET, scale)
    if text := labels.label(shown):
        height = drawing.label(
            text, (x, y), room, (points + 1) * scale, drawing.WHITE, drawing.BLACK
        )
        y = min(y, room[1] - height) - height
    if text := labels.readout(shown.lit.measures):
        if bounds is not None and bounds[1, 0] - spot[0] < READOUT_REACH * scale:
            x = max(x, bounds[1, 0] + MARKER_RADIUS * scale)
        drawing.label(text, (x, y), room, points * scale, READOUT_TEXT, READOUT_PLATE)


def draw_shape(polygon: Floats) -> None:
    """Draw the outline of a box, a lasso or a brush."""
    scale = viewport.interface_scale()
    edges = drawing.edges_of(polygon)
    drawing.lines(edges, drawing.BLACK, 2.5 * scale)
    drawing.lines(edges, drawing.WHITE, scale)
