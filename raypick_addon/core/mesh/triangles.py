"""A triangulated surface."""

import numpy as np

from ..numeric.arrays import Floats, Ints
from .primitives import Primitives

# In place of a face: a surface that covers what is behind it, and selects nothing itself.
NO_FACE = -1


class TriangleMesh(Primitives):
    """`triangles` and `faces` are its indices and elements.

    On a modified cage one face is drawn as several polygons, and `polygons` then tells them apart.
    `wires` holds its points and segments by kind, once they have been asked for.
    """

    def __init__(
        self, positions: Floats, triangles: Ints, faces: Ints, polygons: Ints | None = None
    ) -> None:
        super().__init__(positions, triangles, faces, polygons is not None)
        if polygons is not None and self.count < len(faces):
            polygons = polygons[np.isfinite(positions[:, triangles]).all(axis=(0, 1))]
        self.triangles, self.faces = self.indices, self.elements
        self.polygons = self.faces if polygons is None else polygons
        self.wires: dict[str, Primitives] = {}

    @property
    def selectable(self) -> "TriangleMesh":
        """Without the triangles of NO_FACE."""
        start = self.span_of(NO_FACE).stop
        if not start:
            return self
        arrays = self.triangles[:, start:], self.faces[start:], self.polygons[start:]
        mesh = self.derived.get("selectable", lambda: TriangleMesh(self.positions, *arrays))
        mesh.wires = self.wires
        return mesh

    @property
    def nbytes(self) -> int:
        wires = sum(wire.nbytes for wire in self.wires.values())
        return super().nbytes + self.polygons.nbytes * self.is_cage + wires

    def transformed(self, matrix: Floats) -> "TriangleMesh":
        triangles = self.triangles[::-1] if np.linalg.det(matrix) < 0 else self.triangles
        polygons = self.polygons if self.is_cage else None
        return TriangleMesh(matrix @ self.positions, triangles, self.faces, polygons)


def no_triangles() -> TriangleMesh:
    return TriangleMesh(np.empty((3, 0)), np.empty((3, 0), np.int32), np.empty(0, np.int32))
