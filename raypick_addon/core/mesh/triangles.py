"""A triangulated surface."""

import numpy as np

from ..numeric.arrays import Floats, Ints, as_rows, expand, gather, gather_rows

# In place of a face: a surface that covers what is behind it, and selects nothing itself.
NO_FACE = -1


class TriangleMesh:
    """`positions` is (axis, vertex), `triangles` is (corner, triangle), in the object's space.

    `faces` names the face that each triangle selects, in rising order. On a modified cage one
    face is drawn as several polygons, and `polygons` then tells them apart.
    """

    def __init__(
        self, positions: Floats, triangles: Ints, faces: Ints, polygons: Ints | None = None
    ) -> None:
        if not np.isfinite(positions).all():
            is_finite = np.asarray(np.isfinite(positions).all(axis=0))
            keep = is_finite[triangles].all(axis=0)
            triangles, faces = triangles[:, keep], faces[keep]
            polygons = None if polygons is None else polygons[keep]
            positions = np.where(is_finite, positions, positions[:, [is_finite.argmax()]])
        self.rows = as_rows(positions)
        self.positions = self.rows[:, :3].T
        self.triangles = np.ascontiguousarray(triangles)
        self.faces = faces
        self.polygons = faces if polygons is None else polygons
        self.count = len(faces)
        self.bounds = np.zeros((2, 3))
        if self.count:
            self.bounds.T[:] = [(axis.min(), axis.max()) for axis in positions]
        self.extent = float(np.abs(self.bounds).max())
        self._selectable: TriangleMesh | None = None

    @property
    def is_cage(self) -> bool:
        return self.polygons is not self.faces

    @property
    def selectable(self) -> "TriangleMesh":
        """Without the triangles of NO_FACE."""
        start = self.span_of(NO_FACE).stop
        if start and self._selectable is None:
            arrays = self.triangles[:, start:], self.faces[start:], self.polygons[start:]
            self._selectable = TriangleMesh(self.positions, *arrays)
        return self._selectable or self

    @property
    def face_limit(self) -> int:
        return int(self.faces[-1]) + 1 if self.count else 0

    @property
    def nbytes(self) -> int:
        arrays = self.rows.nbytes + self.triangles.nbytes + self.faces.nbytes
        return arrays + self.polygons.nbytes * self.is_cage

    def corners(self, triangles: Ints | slice) -> Floats:
        """Coordinates as (axis, corner, triangle), in float64."""
        if isinstance(triangles, slice):
            vertices = self.triangles[:, triangles]
        else:
            vertices = gather(self.triangles, triangles)
        return self.points(vertices)

    def points(self, vertices: Ints) -> Floats:
        """Coordinates of (k, n) vertices as (axis, k, n), in float64."""
        return gather_rows(self.rows, vertices, np.float64)

    def span_of(self, face: int) -> slice:
        """The triangles of one face."""
        # With any other type of key, numpy would first convert the whole array.
        start, stop = self.faces.searchsorted(np.array([face, face + 1], self.faces.dtype))
        return slice(start, stop)

    def triangles_of(self, faces: Ints) -> Ints:
        keys = faces.astype(self.faces.dtype)
        starts = self.faces.searchsorted(keys)
        return expand(starts, self.faces.searchsorted(keys, side="right") - starts)[1]

    def selected_by(self, triangles: Ints) -> Ints:
        """The face of each triangle that has one."""
        faces = gather(self.faces, triangles)
        return faces.compress(faces != NO_FACE)

    def only(self, triangles: Ints) -> "TriangleMesh":
        """Some of the triangles, given in rising order, with just their vertices."""
        vertices = gather(self.triangles, triangles)
        is_used = np.zeros(len(self.rows), bool)
        is_used[vertices] = True
        renumbered = gather(np.cumsum(is_used, dtype=np.int32) - 1, vertices)
        positions = self.rows.compress(is_used, axis=0).T[:3]
        return TriangleMesh(positions, renumbered, gather(self.faces, triangles))
