"""One mesh placed in the world."""

from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.rays import Rays
from ..numeric.arrays import SLACK, Floats, Ints, transform
from .numbering import ids_of
from .triangles import TriangleMesh

# Past this, rays lose too many digits on their way into the object's space.
MAX_CONDITION = 1e5


class Instance:
    """One mesh under one matrix, which is always safe to invert.

    `number` is its row in the scene. An occluder counts as `offset` further away than it is.
    `condition` is how much more the matrix stretches one direction than another.
    """

    def __init__(
        self,
        number: int,
        mesh: TriangleMesh,
        matrix: Floats,
        is_occluder: bool = False,
        offset: float = 0.0,
    ) -> None:
        self.number = number
        self.is_occluder = is_occluder
        self.offset = offset
        stretch = np.linalg.svd(matrix[:3, :3], compute_uv=False)
        if stretch[0] >= MAX_CONDITION * stretch[2]:
            # An object scaled to zero in z still shows, so apply the matrix to its vertices.
            mesh = mesh.transformed(matrix[:3, :3])
            matrix = np.column_stack([np.eye(4, 3), matrix[:, 3]])
            stretch = np.ones(3)
        self.mesh = mesh
        self.matrix = matrix
        self.condition = float(stretch[0] / stretch[2])
        self.inverse = np.linalg.inv(matrix[:3, :3])
        # What the last view made of this instance, since the view stays while the mouse moves.
        self._last_rays: tuple[Rays, Rays] | None = None
        self.last_placement: Any = None

    def local_rays(self, rays: Rays) -> Rays:
        """Return the rays of a view in the object's space."""
        if self._last_rays is None or self._last_rays[0] is not rays:
            self._last_rays = rays, rays.into(self.inverse, self.matrix[:3, 3])
        return self._last_rays[1]

    def pairs(
        self, rays: Rays, triangles: Ints, x: Floats, y: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the rays at x and y, and the corners of the triangles, in the object's space."""
        return *self.local_rays(rays).at(x, y), self.mesh.corners(triangles)

    def shrinkage(self, triangles: Ints) -> Floats:
        """Return about how much a length shrinks on its way into the space of each triangle."""
        return np.asarray(np.abs(self.inverse).max())

    def ids(self, triangles: Ints) -> Ints:
        """Return the scene's id of each of some triangles of this instance."""
        return ids_of(self.number, triangles)

    def to_world(self, points: Floats) -> Floats:
        """Move (3, ...) points out of the object's space."""
        return transform(self.matrix[:3], points.reshape(3, -1)).reshape(points.shape)

    def rounding(self, rows: Floats, then: Floats | None = None) -> Floats:
        """Return how far rounding can move the value of (k, 4) planes at a point of this instance.

        The planes are in world space, or in the space that the matrix `then` leads to.
        """
        return np.asarray(np.abs(rows) @ (self._errors if then is None else self._errors_in(then)))

    @cached_property
    def _errors(self) -> Floats:
        """The (4,) bound of `_errors_in`, for world space."""
        return self._errors_in(np.eye(4))

    def _errors_in(self, space: Floats) -> Floats:
        """Return a (4,) bound on the rounding of any point of the mesh, as (x, y, z, 1).

        `space` is the (4, 4) matrix from the world to the space in which the point is measured.
        """
        magnitudes = np.abs(space) @ (np.abs(self.matrix) @ [*[self.mesh.extent] * 3, 1.0])
        magnitudes[:3] = magnitudes[:3].max()
        return np.asarray(SLACK * self.condition * magnitudes)

    def local_planes(self, planes: Floats) -> Floats:
        """Return world planes in the object's space, moved outwards by their rounding error."""
        local = planes @ self.matrix
        local[:, 3] += self.rounding(planes)
        return local
