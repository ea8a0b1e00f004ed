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

    `matrix` is (3, 4), and takes the object's points to x·w, y·w and t. Here x and y are pixels and
    t is the ray's parameter. w is t in perspective, and 1 otherwise. `errors` bounds the rounding
    of x·w, y·w, w and t. `front_sign` is the sign of a front face's area on the screen.

    `cutting_planes` are the clip planes, in the object's space, that surely cut its bounding box.
    `is_clipped` says that one may do so within rounding error, so that hits must be checked.
    """

    frustum: Frustum
    matrix: Floats
    front_sign: float
    cutting_planes: Floats
    is_clipped: bool
    errors: list[float]


def _placement(instance: Instance, frustum: Frustum) -> _Placement:
    """Work out all that depends only on one instance and one view."""
    # The rows of `frustum.screen` give x·w, y·w, w and t. The third can be done without.
    matrix = frustum.screen[[0, 1, 3]] @ (frustum.view_matrix @ instance.matrix)
    # The planes twice over: moved outwards by their rounding error, and moved inwards by it.
    outer = instance.local_planes(frustum.planes)
    inner = frustum.planes @ instance.matrix
    inner[:, 3] -= instance.rounding(frustum.planes)
    # t runs along the view's -z, so the determinant is negative unless the object is mirrored.
    is_mirrored = np.linalg.det(matrix[:, :3]) > 0
    return _Placement(
        frustum=frustum,
        matrix=matrix,
        front_sign=-1.0 if is_mirrored else 1.0,
        cutting_planes=outer[cutting_planes(instance.mesh.bounds, outer)],
        is_clipped=bool(cutting_planes(instance.mesh.bounds, inner).any()),
        errors=instance.rounding(frustum.screen, then=frustum.view_matrix).tolist(),
    )


class Projection:
    """One instance on the screen, for use within the rectangle from `low` to `high`.

    `margin` is a number of pixels, which widens the rectangle and adds to each piece's slack.
    `depth_slack` bounds the rounding error of t. `front_sign` and `is_clipped` are as in
    `_Placement`, which the instance keeps for the next projection in the same view.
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
        self._matrix = placed.matrix
        self._cutting = placed.cutting_planes
        self.front_sign = placed.front_sign
        self.is_clipped = placed.is_clipped
        x_error, y_error, w_error, self.depth_slack = placed.errors
        # The error of (x·w) / w is at most (x_error + |x|·w_error) / w. `slack_at` divides by w.
        farthest_pixel = max(map(abs, (*low, *high)))
        self._slack = x_error + y_error + w_error * farthest_pixel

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

        It is positive for a front face, and NaN for a piece with no extent. Its sign is that of the
        area on the screen. Its size serves only to tell which pieces are edge-on, by EDGE_ON.
        """
        # With depth counted in pixels too, the three axes have the same unit.
        scale = self._frustum.pixels_per_unit(largest(pieces.depth))
        x, y, depth = pieces.x, pieces.y, pieces.depth
        one_edge = x[1] - x[0], y[1] - y[0], (depth[1] - depth[0]) * scale
        other_edge = x[2] - x[0], y[2] - y[0], (depth[2] - depth[0]) * scale
        normals = cross(one_edge, other_edge)
        with np.errstate(all="ignore"):
            return np.asarray(self.front_sign * normals[2] / np.sqrt(dot(normals, normals)))

    def vertices(self, which: slice) -> Floats:
        """Return (xyt, n) for some vertices, with NaN for one that is clipped away."""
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
            # Rounding must not put a point at or behind the eye, where the division would fail.
            np.maximum(screen[2], self.depth_slack, out=screen[2])
            screen[:2] /= screen[2]
        return screen
