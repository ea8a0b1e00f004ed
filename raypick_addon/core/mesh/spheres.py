"""A point cloud as a polyhedron around each point."""

import math
from functools import cache
from itertools import combinations, product

import numpy as np

from ..numeric.arrays import Floats, Ints, gather
from .thickened import MAX_TRIANGLES, Thickened, TooLargeError, roundest

# How often an icosahedron may be subdivided.
LEVELS = range(4)
# In place of a level, for a cloud that is too large for icosahedra.
OCTAHEDRON = -1


def _convex(vertices: Floats) -> Ints:
    """Return the (n, 3) outward triangles of a regular solid that has (k, 3) vertices."""
    distances = np.linalg.norm(vertices[:, None] - vertices, axis=2)
    is_edge = np.isclose(distances, distances[distances > 0].min())
    triangles = []
    for a, b, c in combinations(range(len(vertices)), 3):
        if is_edge[a, b] and is_edge[b, c] and is_edge[c, a]:
            triangles.append((a, b, c) if np.linalg.det(vertices[[a, b, c]]) > 0 else (a, c, b))
    return np.array(triangles)


def _subdivided(vertices: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    """Cut each triangle into four, with the new vertices on the unit sphere."""
    sides = np.sort(np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2), axis=2)
    edges, numbers = np.unique(sides.reshape(-1, 2), axis=0, return_inverse=True)
    middles = vertices[edges].sum(axis=1)
    middles /= np.linalg.norm(middles, axis=1, keepdims=True)
    a, b, c = triangles.T
    ab, bc, ca = numbers.reshape(-1, 3).T + len(vertices)
    parts = np.hstack([(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)])
    return np.vstack([vertices, middles]), parts.T


@cache
def _ball(level: int) -> tuple[Floats, Ints]:
    """Return the (3, k) vertices and the (3, n) triangles that stand for a unit sphere.

    They have its area. So on average they have its silhouette's too, by Cauchy's formula.
    """
    golden = (1 + math.sqrt(5)) / 2
    corners = [(0, one, other) for one, other in product((-1, 1), (-golden, golden))]
    if level == OCTAHEDRON:
        corners = [(0, 0, -1), (0, 0, 1)]
    vertices = np.vstack([np.roll(corners, turn, axis=1) for turn in range(3)])
    vertices = vertices / np.linalg.norm(vertices[0])
    triangles = _convex(vertices)
    for _ in range(level):
        vertices, triangles = _subdivided(vertices, triangles)
    a, b, c = vertices[triangles.T]
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    vertices = vertices * math.sqrt(4 * math.pi / area)
    return vertices.T.astype(np.float32), triangles.T.astype(np.int32)


class Spheres(Thickened):
    """From (3, n) centres and (n,) radii."""

    def __init__(self, points: Floats, radii: Floats, ids: Ints | None = None) -> None:
        count = len(radii)
        level = roundest({level: 20 * 4**level * count for level in LEVELS})
        if 20 * count > MAX_TRIANGLES:
            level = OCTAHEDRON
        self._ball, pattern = _ball(level)
        if pattern.shape[1] * count > MAX_TRIANGLES:
            raise TooLargeError(f"it has {count:,} points, and the limit is {MAX_TRIANGLES // 8:,}")
        self._points = points
        shown = np.flatnonzero(radii > 0).astype(np.int32)
        positions = points[:, :, None] + radii[:, None] * self._ball[:, None]
        triangles = pattern[:, None] + self._ball.shape[1] * shown[:, None]
        faces = np.repeat(shown, pattern.shape[1])
        super().__init__(positions.reshape(3, -1), triangles.reshape(3, -1), faces, count, ids)

    def fractions(self, vertices: Ints) -> Floats:
        return np.zeros(vertices.shape)

    def centers(self, faces: Ints, fractions: Floats) -> Floats:
        return gather(self._points, faces)

    def spread(self, values: Floats) -> Floats:
        return np.repeat(values, self._ball.shape[1], axis=1)

    def outward(self) -> Floats:
        return np.tile(self._ball, self.face_count)
