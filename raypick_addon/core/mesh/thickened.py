"""What hair and point clouds have in common, once they are made of triangles like all else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from ..numeric.arrays import Floats, Ints
from ..numeric.errors import BadValueError
from .triangles import TriangleMesh

# The roundest shape is taken that needs no more triangles than this.
COMFORTABLE_TRIANGLES = 4_000_000
# For one object. So many take 1 GB, and several times that once rays have been traced at them.
MAX_TRIANGLES = 32_000_000


class TooLargeError(BadValueError):
    """Even the coarsest shape would need more than MAX_TRIANGLES."""


def roundest(triangle_counts: Mapping[int, int]) -> int:
    """Return the highest level of detail that is comfortable, or else the lowest."""
    fitting = [level for level, count in triangle_counts.items() if count <= COMFORTABLE_TRIANGLES]
    return max(fitting, default=min(triangle_counts))


class Thickened(TriangleMesh, ABC):
    """Triangles around curves or points. Each "face" is one whole curve or point.

    `ids` has a number for each of those that stays the same while others come and go, or is None.
    """

    def __init__(
        self, positions: Floats, triangles: Ints, faces: Ints, face_count: int, ids: Ints | None
    ) -> None:
        # Each triangle is a polygon of its own, and so has its own normal.
        super().__init__(positions, triangles, faces, np.arange(len(faces), dtype=np.int32))
        self.face_count = face_count
        self.ids = ids

    @abstractmethod
    def fractions(self, vertices: Ints) -> Floats:
        """Return how far along its curve each of some vertices is, from 0 to 1."""

    @abstractmethod
    def centers(self, faces: Ints, fractions: Floats) -> Floats:
        """Return the (3, n) points that are that far along the axes of those faces."""

    @abstractmethod
    def spread(self, values: Floats) -> Floats:
        """Turn (width, k) values at its keys or points into values at its vertices."""

    @abstractmethod
    def outward(self) -> Floats:
        """Return the (3, vertex) normals of the round shape, of any length."""

    def counterparts(self, faces: Ints, other: "Thickened") -> Ints:
        """Return the faces of another that are the same curves or points, or -1 where none is."""
        if self.ids is None or other.ids is None or np.array_equal(self.ids, other.ids):
            return faces if self.face_count == other.face_count else np.full_like(faces, -1)
        order = other.ids.argsort(kind="stable")
        wanted = self.ids[faces]
        found = order.take(other.ids.searchsorted(wanted, sorter=order), mode="clip")
        return np.where(other.ids[found] == wanted, found, -1)
