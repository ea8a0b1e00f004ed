"""The rays and hit points that Show Rays keeps in the viewport."""

import numpy as np

from ...core.geometry.view import Frustum
from ...core.numeric.arrays import Floats
from .. import viewport
from ..interface import options
from ..interface.preferences import Style
from ..state import STATE, Record
from . import drawing
from .painting import DOT_RADIUS, on_screen


def are_shown() -> bool:
    return bool(STATE.records and options.current().show_rays)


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
    centers = on_screen(frustum, points[:, None])
    drawing.dots(centers, DOT_RADIUS * viewport.interface_scale(), (*style.ray, 1))
