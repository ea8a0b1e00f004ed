"""Clipping an instance's triangles and projecting them on the screen, as a rasterizer begins."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..geometry.boxes import cutting_planes
from ..geometry.clipping import clip_triangles, keeps
from ..geometry.intersector import cross, dot
from ..geometry.view import Frustum
from ..mesh.instances import Instance
from ..mesh.primitives import Primitives
from ..numeric.arrays import Floats, Ints, chunks, largest, smallest, transform

# The cosine below which a face is edge-on. Blender's float32 axis views are off by about 1e-7,
# and the sides of a cube must not count as seen from the front because of that.
EDGE_ON = 1e-5


# Gives a superset of the triangles within some planes.
Cull = Callable[[Primitives, Floats], Ints]


def every_triangle(mesh: Primitives, _planes: Floats) -> Ints:
    """Return all the triangles of a mesh, for a caller that culls none."""
    return np.arange(mesh.count)


class Pieces(NamedTuple):
    """Triangles on the screen, after clipping. One triangle of the mesh may have become several.

    `triangles` is the (n,) one that each came from. `x`, `y` and `depth` are (corner, n), and
    `depth` is the rays' parameter t. `slack` is an (n,) bound on the rounding error, in pixels.
    """

    triangles: Ints
    x: Floats
    y: Floats
    depth: Floats
    slack: Floats


class _Placement(NamedTuple):
    """What a view makes of an instance, whichever part of the screen is asked about.

    `matrix` takes the object's points to x·w, y·w and t. `front_sign` is the sign of a front face's
    area on the screen. `cutting_planes` are the clip planes that pass through the object, and
    `errors` bounds the rounding of x·w, y·w, w and t.
    """

    frustum: Frustum
    matrix: Floats
    front_sign: float
    cutting_planes: Floats
    is_clipped: bool
    errors: list[float]


def _placement(instance: Instance, frustum: Frustum) -> _Placement:
    """Work out all that depends only on one instance and one view."""
    matrix = frustum.screen[[0, 1, 3]] @ (frustum.view_matrix @ instance.matrix)
    planes = instance.local_planes(frustum.planes)
    # Hits on an instance that is well inside every plane need no check.
    inner = frustum.planes @ instance.matrix
    inner[:, 3] -= instance.rounding(frustum.planes)
    return _Placement(
        frustum,
        matrix,
        -1.0 if np.linalg.det(matrix[:, :3]) > 0 else 1.0,
        planes[cutting_planes(instance.mesh.bounds, planes)],
        bool(cutting_planes(instance.mesh.bounds, inner).any()),
        instance.rounding(frustum.screen, then=frustum.view_matrix).tolist(),
    )


class Projection:
    """One instance on the screen, for use within the rectangle from `low` to `high`.

    `margin` widens the rectangle and every triangle by that many pixels.
    """

    def __init__(
        self,
        instance: Instance,
        frustum: Frustum,
        low: Floats,
        high: Floats,
        cull: Cull = every_triangle,
        margin: float = 0.0,
    ) -> None:
        self.instance = instance
        self._frustum = frustum
        self._cull = cull
        self.is_perspective = frustum.is_perspective  # Then w is the depth, and else it is 1.
        self._bounding = instance.local_planes(frustum.planes_around(low - margin, high + margin))
        self._margin = margin
        placed = instance.last_placement
        if placed is None or placed.frustum is not frustum:
            placed = instance.last_placement = _placement(instance, frustum)
        _, self._matrix, self.front_sign, self._cutting, self.is_clipped, errors = placed
        x, y, w, self.depth_slack = errors
        self._slack = x + y + w * max(map(abs, (*low, *high)))

    @cached_property
    def candidates(self) -> Ints:
        """The triangles that may reach the rectangle."""
        return self._cull(self.instance.mesh, self._bounding)

    def pieces(self, triangles: Ints) -> Iterator[Pieces]:
        """Clip and project some triangles, and yield them in batches."""
        for chunk in chunks(len(triangles)):
            labels = triangles[chunk]
            corners, labels = clip_triangles(
                self.instance.mesh.corners(labels), labels, self._cutting
            )
            x, y, depth = self._project(corners.reshape(3, -1)).reshape(3, 3, -1)
            yield Pieces(labels, x, y, depth, self.slack_at(smallest(depth)))

    def facing(self, pieces: Pieces) -> Floats:
        """Return about the cosine between each piece's normal and the direction to the viewer.

        It is positive for a front face, and its sign is exact.
        """
        scale = self._frustum.pixels_per_unit(largest(pieces.depth))
        x, y, depth = (values[1:] - values[0] for values in (pieces.x, pieces.y, pieces.depth))
        normals = cross(*zip(x, y, depth * scale, strict=True))
        with np.errstate(all="ignore"):
            return np.asarray(self.front_sign * normals[2] / np.sqrt(dot(normals, normals)))

    def vertices(self, which: slice) -> Floats:
        """Return (xyz, n) for some vertices, with NaN for one that is clipped away."""
        points = self.instance.mesh.positions[:, which].astype(np.float64, order="C")
        screen = self._project(points)
        if len(self._cutting):
            screen[:, ~keeps(self._cutting, points)] = np.nan
        return screen

    def slack_at(self, depths: Floats) -> Floats:
        """Return the rounding error in pixels at those depths, plus the margin."""
        slack = self._slack / depths if self.is_perspective else np.full_like(depths, self._slack)
        return slack + self._margin

    def _project(self, points: Floats) -> Floats:
        """Return x, y and t, as (3, n), of (3, n) points in the object's space."""
        screen = transform(self._matrix, points)
        if self.is_perspective:
            np.maximum(screen[2], self.depth_slack, out=screen[2])
            screen[:2] /= screen[2]
        return screen
