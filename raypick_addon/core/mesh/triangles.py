"""A triangulated surface."""

import numpy as np

from ..numeric.arrays import Floats, Ints
from .elements import Kind
from .primitives import Primitives

# In place of a face: a surface that covers what is behind it, and selects nothing itself.
NO_FACE = -1


class TriangleMesh(Primitives):
    """Primitives that are triangles. `triangles` and `faces` are their indices and elements.

    Modifiers can draw one face as several polygons, and the (n,) `polygons` then tells those apart.
    `wires` holds the mesh's points and segments by kind, once they have been asked for.
    """

    def __init__(
        self, positions: Floats, triangles: Ints, faces: Ints, polygons: Ints | None = None
    ) -> None:
        super().__init__(positions, triangles, faces, polygons is not None)
        if polygons is not None and self.count < len(faces):
            polygons = polygons[np.isfinite(positions[:, triangles]).all(axis=(0, 1))]
        self.triangles, self.faces = self.indices, self.elements
        self.polygons = self.faces if polygons is None else polygons
        self.wires: dict[Kind, Primitives] = {}

    @property
    def selectable(self) -> "TriangleMesh":
        """This mesh without the triangles of NO_FACE."""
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
        polygons = self.polygons.nbytes if self.is_cage else 0
        return super().nbytes + polygons + wires

    def transformed(self, matrix: Floats) -> "TriangleMesh":
        """Return a copy with a (3, 3) matrix applied. If that mirrors, the fronts stay in front."""
        triangles = self.triangles[::-1] if np.linalg.det(matrix) < 0 else self.triangles
        polygons = self.polygons if self.is_cage else None
        return TriangleMesh(matrix @ self.positions, triangles, self.faces, polygons)


def no_triangles() -> TriangleMesh:
    """Return a new surface that is empty."""
    return TriangleMesh(np.empty((3, 0)), np.empty((3, 0), np.int32), np.empty(0, np.int32))
