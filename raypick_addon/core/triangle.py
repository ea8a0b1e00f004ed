"""The intersector: every pick, of one ray or many, is decided here."""

from typing import NamedTuple

import numpy as np

from .arrays import EPSILON, Floats, Ints, Mask
from .rays import columns

Vectors = Floats | tuple[Floats, Floats, Floats]

# Bounds on rounding error, as shares of the magnitudes that went into each value.
DETERMINANT_ERROR = 16 * EPSILON
BARYCENTRIC_ERROR = 128 * EPSILON
VERTEX_ERROR = 16 * EPSILON


class Intersections(NamedTuple):
    """Which pairs hit, and where: origin + t·direction = (1 - u - v)·A + u·B + v·C."""

    index: Ints  # type: ignore[assignment]
    t: Floats
    u: Floats
    v: Floats

    def only(self, keep: Mask | Ints) -> "Intersections":
        return Intersections(self.index[keep], self.t[keep], self.u[keep], self.v[keep])


def cross(a: Vectors, b: Vectors) -> tuple[Floats, Floats, Floats]:
    (ax, ay, az), (bx, by, bz) = a, b
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def dot(a: Vectors, b: Vectors) -> Floats:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@np.errstate(all="ignore")
def intersect(
    origin: Floats, direction: Floats, corners: Floats, backfaces: bool = True
) -> Intersections:
    """Intersect ray i with triangle i (Möller and Trumbore, JGT 1997).

    `corners` is (axis, corner, n) in float64; `origin` and `direction` are (3, n) or (3, 1).
    There is no fixed epsilon: each value is compared with its own rounding error.
    """
    edges = corners[:, 1:] - corners[:, :1]
    edge1, edge2 = edges[:, 0], edges[:, 1]
    offset = origin - corners[:, 0]
    p = cross(direction, edge2)
    q = cross(offset, edge1)
    determinant = dot(edge1, p)
    u = dot(offset, p) / determinant
    v = dot(direction, q) / determinant
    t = dot(edge2, q) / determinant

    size1, size2 = np.abs(edges).max(axis=0)
    size = np.maximum(size1, size2)
    # Infinite or NaN for a triangle with no area, which then fails the comparison.
    sensitivity = np.abs(direction).max(axis=0) / np.abs(determinant)
    has_side = DETERMINANT_ERROR * size1 * size2 * sensitivity < 1
    if not backfaces:
        has_side &= determinant > 0
    error = BARYCENTRIC_ERROR * size * (np.abs(offset).max(axis=0) + size) * sensitivity
    margin = np.minimum(np.minimum(u, v), 1 - u - v)

    is_hit = has_side & (margin >= -error)
    unsure = (is_hit & (margin <= error)).nonzero()[0]
    if len(unsure):
        is_hit[unsure], t[unsure], u[unsure], v[unsure] = _settle_by_edges(
            corners.take(unsure, axis=2) - columns(origin, unsure)[:, None],
            np.broadcast_to(columns(direction, unsure), (3, len(unsure))),
            determinant[unsure],
        )
    index = (is_hit & (t >= 0)).nonzero()[0]
    return Intersections(index, t[index], u[index], v[index])


def _settle_by_edges(
    corners: Floats, direction: Floats, determinant: Floats
) -> tuple[Mask, Floats, Floats, Floats]:
    """Decide by the side of each edge that the ray passes (Woop, Benthin and Wald, JCGT 2013).

    An edge's value depends on its two ends alone, so its two triangles always agree. A value
    within rounding of zero is on the edge and counts for both, which also closes the crack
    that a face with no area would leave. `corners` are relative to the ray's origin.
    """
    axes = (np.abs(direction).argmax(axis=0) + np.array([[1], [2], [0]])) % 3
    dx, dy, dz = np.take_along_axis(direction, axes, axis=0)
    x, y, z = np.take_along_axis(corners, axes[:, None], axis=0)
    x, y = x - dx / dz * z, y - dy / dz * z

    start, end = [1, 2, 0], [2, 0, 1]
    sides = (x[start] * y[end] - y[start] * x[end]) * (-np.sign(determinant) * np.sign(dz))
    blur = VERTEX_ERROR * np.abs(corners).max(axis=0)
    reach = np.abs(x) + np.abs(y)
    is_hit = (sides >= -(blur[start] * reach[end] + blur[end] * reach[start])).all(axis=0)
    # Without this, the tolerance would carry the tip of a sliver far beyond its end.
    for across in (x, y):
        is_hit &= (across <= blur).any(axis=0) & (across >= -blur).any(axis=0)

    weights = np.maximum(sides, np.finfo(np.float64).tiny)
    weights /= weights[0] + weights[1] + weights[2]
    return is_hit, dot(weights, z) / dz, weights[1], weights[2]
