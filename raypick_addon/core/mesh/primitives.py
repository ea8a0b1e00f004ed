"""Points, segments or triangles, each of which stands for an element of a mesh."""

from itertools import count

import numpy as np

from ..numeric.arrays import Floats, Ints, as_rows, expand, gather, gather_rows
from ..numeric.derived import DerivedData

_serials = count()


class Primitives:
    """A mesh of points, segments or triangles, in the object's own space.

    `positions` is (axis, vertex), and `indices` is (corner, n). `elements` is (n,) and rising, and
    names the vertex, edge or face that each primitive selects. Only on the cage of modifiers
    (`is_cage`) can the primitives of one element lie apart. Primitives with a corner that is not
    finite are dropped.

    `bounds` is the (low or high, axis) box, and `extent` the greatest absolute coordinate.
    """

    def __init__(
        self, positions: Floats, indices: Ints, elements: Ints, is_cage: bool = False
    ) -> None:
        if not np.isfinite(positions).all():
            is_finite = np.asarray(np.isfinite(positions).all(axis=0))
            keep = is_finite[indices].all(axis=0)
            indices, elements = indices[:, keep], elements[keep]
            positions = np.where(is_finite, positions, positions[:, [is_finite.argmax()]])
        self.rows = as_rows(positions)
        self.positions = self.rows[:, :3].T
        self.indices = np.ascontiguousarray(indices)
        self.elements = elements
        self.count = len(elements)
        self.is_cage = is_cage
        self.derived = DerivedData()
        # Tells this mesh from all others, without keeping it alive as a reference would.
        self.serial = next(_serials)
        self.bounds = np.zeros((2, 3))
        if self.count:
            self.bounds.T[:] = [(axis.min(), axis.max()) for axis in positions]
        self.extent = float(np.abs(self.bounds).max())

    @property
    def corner_count(self) -> int:
        """The corners of each primitive: 1 for points, 2 for segments and 3 for triangles."""
        return len(self.indices)

    @property
    def element_limit(self) -> int:
        """One more than the highest element."""
        return int(self.elements[-1]) + 1 if self.count else 0

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.indices.nbytes + self.elements.nbytes + self.derived.nbytes

    def transformed(self, matrix: Floats) -> "Primitives":
        """Return a copy with a (3, 3) matrix applied to its vertices."""
        return Primitives(matrix @ self.positions, self.indices, self.elements, self.is_cage)

    def corners(self, which: Ints | slice) -> Floats:
        """Return the coordinates of some primitives as (axis, corner, n), in float64."""
        if isinstance(which, slice):
            return self.points(self.indices[:, which])
        return self.points(gather(self.indices, which))

    def points(self, vertices: Ints) -> Floats:
        """Return the coordinates of (k, n) vertices as (axis, k, n), in float64."""
        return gather_rows(self.rows, vertices, np.float64)

    def span_of(self, element: int) -> slice:
        """Return where the primitives of one element are."""
        # With any other type of key, numpy would first convert the whole array.
        keys = np.array([element, element + 1], self.elements.dtype)
        return slice(*self.elements.searchsorted(keys).tolist())

    def primitives_of(self, elements: Ints) -> Ints:
        """Return all the primitives of some elements."""
        if len(elements) == 1:
            span = self.span_of(int(elements[0]))
            return np.arange(span.start, span.stop)
        keys = elements.astype(self.elements.dtype)
        starts = self.elements.searchsorted(keys)
        return expand(starts, self.elements.searchsorted(keys, side="right") - starts)[1]


def no_primitives(corners: int) -> Primitives:
    """Return an empty mesh of points, segments or triangles, by their number of corners."""
    return Primitives(np.empty((3, 0)), np.empty((corners, 0), np.int32), np.empty(0, np.int32))
