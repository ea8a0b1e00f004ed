"""The ray-triangle test of Möller and Trumbore (JGT 1997), made watertight.

Every pick, of one ray or many, is decided here. docs/how-it-works.md derives the formulas.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..numeric.arrays import EPSILON, Floats, Ints, Mask, gather
from .rays import columns

Vectors = Floats | Sequence[Any]

# Bounds on rounding error, as fractions of the magnitudes that went into each value.
DETERMINANT_ERROR = 16 * EPSILON
BARYCENTRIC_ERROR = 128 * EPSILON
VERTEX_ERROR = 16 * EPSILON
# In vertex errors: how far from the ray the point that is reported as a hit may be.
MAX_MISS = 16
# As a fraction of the triangle.
MAX_REACH = 1e-3

_largest = np.maximum.reduce


class Intersections(NamedTuple):
    """The pairs of a ray and a triangle that hit, as (n,) arrays. `index` says which they are.

    Each hit is where origin + t·direction = (1 - u - v)·A + u·B + v·C.
    """

    index: Ints  # type: ignore[assignment]
    t: Floats
    u: Floats
    v: Floats


def cross(a: Vectors, b: Vectors) -> tuple[Any, Any, Any]:
    """Return the cross product of two vectors whose first axis is x, y and z."""
    (ax, ay, az), (bx, by, bz) = a, b
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def dot(a: Vectors, b: Vectors) -> Any:
    """Return the dot product of two vectors whose first axis is x, y and z."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _components(vectors: Floats) -> Vectors:
    """Split (3, n) vectors into x, y and z. A shared one becomes floats, which multiply faster."""
    return vectors[:, 0].tolist() if vectors.shape[1] == 1 else (vectors[0], vectors[1], vectors[2])


def intersect(
    origin: Floats,
    direction: Floats,
    corners: Floats,
    backfaces: bool = True,
    reach: Floats | None = None,
) -> Intersections:
    """Intersect ray i with triangle i, for all i at once.

    `corners` is (axis, corner, n) in float64, and `origin` and `direction` are (3, n) or (3, 1).
    There is no fixed epsilon: each value is compared with its own rounding error. `reach` is an
    (n,) distance by which a ray may pass its triangle and still hit it, up to MAX_REACH.
    """
    spans = np.empty((9, corners.shape[2]))
    np.subtract(corners[:, 1], corners[:, 0], out=spans[:3])
    np.subtract(corners[:, 2], corners[:, 0], out=spans[3:6])
    np.subtract(origin, corners[:, 0], out=spans[6:])
    rows = tuple(spans)
    direction_xyz = _components(direction)
    edge1, edge2, offset = rows[:3], rows[3:6], rows[6:]
    p = cross(direction_xyz, edge2)
    q = cross(offset, edge1)
    # u, v and t stay multiplied by the determinant until it is known not to be zero.
    determinant = dot(edge1, p)
    u = dot(offset, p)
    v = dot(direction_xyz, q)
    t = dot(edge2, q)

    # The error of a product is a fraction of the sizes of its factors.
    np.abs(spans, out=spans)
    size = _largest(spans[:6])
    scale = size * _largest(np.abs(direction))
    error = _largest(spans[6:]) + size
    error *= BARYCENTRIC_ERROR * scale
    # With the sign taken out, the ray hits if u, v and their complement are all positive.
    side = np.sign(determinant)
    area = determinant * side if backfaces else determinant
    u *= side
    v *= side
    margin = np.minimum(np.minimum(u, v), area - u - v)

    if reach is not None:
        margin += np.minimum(reach * scale, MAX_REACH * area)

    index = ((margin >= -error) & (area > DETERMINANT_ERROR * size * scale)).nonzero()[0]
    area = area[index]
    hits = Intersections(index, t[index] / determinant[index], u[index] / area, v[index] / area)
    is_hit = hits.t >= 0
    unsure = (margin <= error)[index].nonzero()[0]
    if len(unsure):
        which = index[unsure]
        is_hit[unsure], hits.t[unsure], hits.u[unsure], hits.v[unsure] = _decide_by_edges(
            gather(corners, which) - columns(origin, which)[:, None],
            np.broadcast_to(columns(direction, which), (3, len(which))),
            side[which],
        )
    if np.count_nonzero(is_hit) == len(index):
        return hits
    return Intersections(index[is_hit], hits.t[is_hit], hits.u[is_hit], hits.v[is_hit])


def _decide_by_edges(
    corners: Floats, direction: Floats, side: Floats
) -> tuple[Mask, Floats, Floats, Floats]:
    """Decide close cases by the side of each edge that the ray passes.

    This is the test of Woop, Benthin and Wald (JCGT 2013). An edge's value depends on its two ends
    alone, so its two triangles always agree. A value within rounding of zero is on the edge and
    counts for both, which also closes the crack that a face with no area would leave.

    `corners` is (axis, corner, n) and relative to the ray's origin. `side` is the sign of each
    determinant. Return whether each ray hits, and its t, u and v.
    """
    # Shear space so that the ray runs along z through x = y = 0.
    axes = (np.abs(direction).argmax(axis=0) + np.array([[1], [2], [0]])) % 3
    dx, dy, dz = np.take_along_axis(direction, axes, axis=0)
    x, y, z = np.take_along_axis(corners, axes[:, None], axis=0)
    x, y = x - dx / dz * z, y - dy / dz * z

    start, end = [1, 2, 0], [2, 0, 1]
    sides = (x[start] * y[end] - y[start] * x[end]) * (-side * np.sign(dz))
    tolerance = VERTEX_ERROR * np.abs(corners).max(axis=0)
    reach = np.abs(x) + np.abs(y)
    is_hit = (sides >= -(tolerance[start] * reach[end] + tolerance[end] * reach[start])).all(axis=0)
    # Without this, the tolerance would carry the tip of a sliver far beyond its end.
    for across in (x, y):
        is_hit &= (across <= tolerance).any(axis=0) & (across >= -tolerance).any(axis=0)

    weights = np.maximum(sides, np.finfo(np.float64).tiny)
    weights /= weights[0] + weights[1] + weights[2]
    # For a ray that lies almost in the triangle's plane, those weights are mere rounding noise.
    miss = np.hypot(dot(weights, x), dot(weights, y))
    if len(off_target := np.flatnonzero(is_hit & (miss > MAX_MISS * tolerance.max(axis=0)))):
        on_edge, edge_miss = _nearest_point_of_edges(x[:, off_target], y[:, off_target])
        weights[:, off_target] = np.where(
            edge_miss < miss[off_target], on_edge, weights[:, off_target]
        )
    t = dot(weights, z) / dz
    return is_hit & (t >= 0), t, weights[1], weights[2]


def _nearest_point_of_edges(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Find the point of each triangle's outline that is nearest to zero, from (corner, n) x and y.

    Return its (corner, n) weights, and its distance.
    """
    following = np.array([1, 2, 0])
    each = np.arange(x.shape[1])
    dx, dy = x[following] - x, y[following] - y
    squares = np.maximum(dx * dx + dy * dy, np.finfo(np.float64).tiny)
    fractions = np.clip(-(x * dx + y * dy), 0, squares) / squares
    distances = np.hypot(x + fractions * dx, y + fractions * dy)
    edge = distances.argmin(axis=0)
    weights = np.zeros_like(x)
    weights[edge, each] = 1 - fractions[edge, each]
    weights[following[edge], each] = fractions[edge, each]
    return weights, distances[edge, each]
