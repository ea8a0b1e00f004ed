"""Whether a triangle touches a region or is enclosed by it, decided by a few sample points.

They are its centre, and a point on each side of every edge of the region that runs through it. Some
are inside if it touches the region, and all are inside if it is enclosed.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..geometry.clipping import crossing
from ..numeric.arrays import Floats, Ints, Mask, gather, largest, smallest
from ..raster.projection import Pieces
from .polygon import Polygon

# In pixels. A triangle that reaches less far over an edge only borders on the region.
NUDGE = 1e-6


class OverlapSamples(NamedTuple):
    """Points as (xyt, n), with the piece that each is on and whether it is inside the region."""

    piece: Ints
    points: Floats
    inside: Mask


def sample_overlap(pieces: Pieces, polygon: Polygon, is_perspective: bool) -> OverlapSamples:
    """Return the sample points of some triangles on the screen."""
    corners = _linear_corners(pieces, is_perspective)
    owners: list[Ints] = [np.arange(len(pieces.triangles))]
    points: list[Floats] = [_centers(corners)]
    low, high = (np.array([bound(pieces.x), bound(pieces.y)]) for bound in (smallest, largest))
    for edge, piece in polygon.edges_near(low, high):
        crossed, beside = _beside_edges(
            np.array([gather(values, piece) for values in corners]),
            polygon.starts.take(edge, axis=1),
            polygon.ends.take(edge, axis=1),
            NUDGE + pieces.slack[piece],
        )
        for on_one_side in beside:
            owners.append(piece[crossed])
            points.append(on_one_side)
    return _classified(
        np.concatenate(owners), np.concatenate(points, axis=1), polygon, is_perspective
    )


def _linear_corners(pieces: Pieces, is_perspective: bool) -> tuple[Floats, Floats, Floats]:
    """Return the (corner, n) x and y of the pieces, and a depth that is linear in those.

    In perspective that depth is 1 / t, and otherwise it is t.
    """
    return pieces.x, pieces.y, 1 / pieces.depth if is_perspective else pieces.depth


def _centers(corners: Iterable[Floats]) -> Floats:
    """Return the (3, n) centroids of triangles, from their (corner, n) x, y and depth."""
    return np.array([a + b + c for a, b, c in corners]) / 3


def _classified(
    owners: Ints, points: Floats, polygon: Polygon, is_perspective: bool
) -> OverlapSamples:
    """Turn the depths of some points back into t, and test them against the polygon."""
    if is_perspective:
        points[2] = 1 / points[2]
    return OverlapSamples(owners, points, polygon.contains(points[0], points[1]))


def _beside_edges(
    corners: Floats, start: Floats, end: Floats, nudge: Floats
) -> tuple[Ints, list[Floats]]:
    """Find a point of triangle i on each side of the edge from `start[:, i]` to `end[:, i]`.

    `corners` is (xyz, corner, n), and the points are `nudge` away from the edge. Return the
    indices of the edges that do run through their triangle, and two (xyz, k) arrays.
    """
    length = np.hypot(*(end - start))
    along_x, along_y = (end - start) / length
    x, y = corners[0] - start[0], corners[1] - start[1]
    height = y * along_x - x * along_y
    split = np.flatnonzero((height.min(axis=0) < -nudge) & (height.max(axis=0) > nudge))

    # Rows: x, y, depth, distance along the edge, height above it. Corners: lowest first.
    values = np.concatenate([corners, [x * along_x + y * along_y, height]]).take(split, axis=2)
    order = values[4].argsort(axis=0)
    below, middle, above = np.take_along_axis(values, order[None], axis=1).transpose(1, 0, 2)
    opposite = np.where(middle[4] > 0, below, above)
    one = crossing(below, above, below[4], above[4])
    other = crossing(middle, opposite, middle[4], opposite[4])

    # The edge's line cuts a chord from the triangle. Take the middle of the edge's part of it.
    first = np.maximum(np.minimum(one[3], other[3]), 0)
    last = np.minimum(np.maximum(one[3], other[3]), length[split])
    chord = other[3] - one[3]  # Zero for a triangle that is seen edge-on.
    fraction = ((first + last) / 2 - one[3]) / np.where(chord == 0, 1, chord)
    center = one + (other - one) * fraction.clip(0, 1)
    meets = first <= last
    beside = [center + (tip - center) * (nudge[split] / np.abs(tip[4])) for tip in (below, above)]
    return split[meets], [point[:3, meets] for point in beside]
