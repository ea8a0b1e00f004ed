"""Meshes placed in the world. Instances share a mesh, and with it one index."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..geometry.boxes import BoxTest, planes_along_ray
from ..geometry.rays import Rays
from ..numeric.arrays import SLACK, Floats, Ints, transform
from .elements import EDGE, VERT
from .primitives import no_primitives
from .triangles import TriangleMesh

# Past this, rays lose too many digits on their way into the object's space.
MAX_CONDITION = 1e5


class Occluders(NamedTuple):
    """Meshes that only hide others. They count as `offset` further away than they are."""

    meshes: Sequence[TriangleMesh]
    matrices: Floats
    offset: float = 0.0


class Instance:
    """One mesh under one matrix, which is always safe to invert."""

    def __init__(
        self, mesh: TriangleMesh, matrix: Floats, is_occluder: bool = False, offset: float = 0.0
    ) -> None:
        self.is_occluder, self.offset = is_occluder, offset
        stretch = np.linalg.svd(matrix[:3, :3], compute_uv=False)
        if stretch[0] >= MAX_CONDITION * stretch[2]:
            # An object scaled to zero in z still shows, so apply the matrix to its vertices.
            mesh, matrix = (
                mesh.transformed(matrix[:3, :3]),
                np.column_stack([np.eye(4, 3), matrix[:, 3]]),
            )
            stretch = np.ones(3)
        self.mesh = mesh
        self.matrix = matrix
        self.condition = float(stretch[0] / stretch[2])
        self.inverse = np.linalg.inv(matrix[:3, :3])
        self._last_rays: tuple[Rays, Rays] | None = None

    def local_rays(self, rays: Rays) -> Rays:
        if self._last_rays is None or self._last_rays[0] is not rays:
            self._last_rays = rays, rays.into(self.inverse, self.matrix[:3, 3])
        return self._last_rays[1]

    def to_world(self, points: Floats) -> Floats:
        """Move (3, ...) points out of the object's space."""
        return transform(self.matrix[:3], points.reshape(3, -1)).reshape(points.shape)

    def rounding(self, rows: Floats, then: Floats | None = None) -> Floats:
        """How far rounding can move the value of each row at a point of this instance.

        The rows apply to world space, or to the space that the matrix `then` leads to.
        """
        magnitudes = np.abs(self.matrix) @ np.array([self.mesh.extent] * 3 + [1.0])
        if then is not None:
            magnitudes = np.abs(then) @ magnitudes
        magnitudes[:3] = magnitudes[:3].max()
        return np.asarray(SLACK * self.condition * (np.abs(rows) @ magnitudes))

    def local_planes(self, planes: Floats) -> Floats:
        """World planes in the object's space, moved outwards by their rounding error."""
        local = planes @ self.matrix
        local[:, 3] += self.rounding(planes)
        return local


class InstanceSet:
    """Numbered instances with their world bounds, by which whole instances are rejected first."""

    def __init__(
        self, meshes: Sequence[TriangleMesh], matrices: Floats, occluders: Occluders | None = None
    ) -> None:
        self.count = len(meshes)
        """Of the instances that can be picked. The occluders come after them."""
        self._occluders = occluders = occluders or Occluders([], np.empty(0))
        self.meshes = [*meshes, *occluders.meshes]
        self._matrices = np.append(matrices, occluders.matrices).astype(float).reshape(-1, 4, 4)
        self._boxes = _world_boxes(self.meshes, self._matrices)
        self._is_usable = ~np.isnan(self._boxes[0])
        self._instances: dict[int, Instance] = {}
        self._wires: dict[str, InstanceSet] = {}

    def of_kind(self, kind: str) -> "InstanceSet":
        """The same instances, made of the primitives of that kind."""
        if kind not in (VERT, EDGE):
            return self
        if kind not in self._wires:
            empty = no_primitives(1 if kind == VERT else 2)
            wires: list[Any] = [mesh.wires.get(kind, empty) for mesh in self.meshes[: self.count]]
            self._wires[kind] = InstanceSet(wires, self._matrices[: self.count])
        return self._wires[kind]

    @cached_property
    def primitive_count(self) -> int:
        return sum(mesh.count for mesh in self.meshes)

    def __getitem__(self, number: int) -> Instance:
        if number not in self._instances:
            role = (True, self._occluders.offset) if number >= self.count else ()
            self._instances[number] = Instance(self.meshes[number], self._matrices[number], *role)
        return self._instances[number]

    def behind(self, occluders: Occluders, with_new_faces: bool = True) -> "InstanceSet":
        """The same instances among occluders. Without `with_new_faces`, NO_FACE hides nothing."""
        meshes = [mesh if with_new_faces else mesh.selectable for mesh in self.meshes[: self.count]]
        return InstanceSet(meshes, self._matrices[: self.count], occluders)

    def only(self, triangles: dict[int, Ints]) -> "InstanceSet":
        """Some triangles of some instances, which keep their numbers."""
        nothing = TriangleMesh(np.empty((3, 0)), np.empty((3, 0), int), np.empty(0, int))
        meshes, matrices = [nothing] * len(self.meshes), self._matrices.copy()
        for number, kept in triangles.items():
            instance = self[number]
            meshes[number], matrices[number] = instance.mesh.only(kept), instance.matrix
        return InstanceSet(meshes, matrices)

    def along_ray(self, origin: Floats, direction: Floats) -> list[tuple[float, int]]:
        """The instances whose bounds a ray meets, near to far, as (a bound below any t, number)."""
        if len(self.meshes) == 1 and self._is_usable[0]:
            return [(0.0, 0)]  # The search within it begins with much the same test.
        # The boxes are already padded for their own size.
        numbers = BoxTest(planes_along_ray(origin, direction, 0))(self._boxes).nonzero()[0]
        if len(numbers) < 2:
            return [(0.0, number) for number in numbers.tolist()]
        along = (self._boxes[:, numbers].reshape(2, 3, -1) - origin) * direction
        least = along.min(axis=0).sum(axis=0) * ((1 - SLACK) / (direction * direction).sum())
        return sorted(zip(least.tolist(), numbers.tolist(), strict=True))

    def within(self, planes: Floats) -> Iterator[tuple[int, Instance]]:
        widened = planes.copy()
        widened[:, 3] += SLACK * np.abs(planes[:, 3])
        for number in np.flatnonzero(BoxTest(widened)(self._boxes)).tolist():
            yield number, self[number]


@np.errstate(all="ignore")
def _world_boxes(meshes: list[TriangleMesh], matrices: Floats) -> Floats:
    """Boxes (6, n), empty for an instance with no triangle or no finite matrix."""
    bounds = np.array([mesh.bounds for mesh in meshes]).reshape(-1, 2, 1, 3)
    terms = matrices[:, None, :3, :3] * bounds
    location = matrices[:, :3, 3]
    magnitude = np.abs(terms).max(axis=(1, 2, 3)) + np.abs(location).max(axis=1)
    padding = (SLACK * MAX_CONDITION * magnitude)[:, None]
    low = terms.min(axis=1).sum(axis=2) + location - padding
    high = terms.max(axis=1).sum(axis=2) + location + padding
    boxes = np.vstack([low.T, high.T])
    is_empty = np.array([mesh.count == 0 for mesh in meshes], bool)
    boxes[:, is_empty | ~np.isfinite(magnitude)] = np.nan
    return boxes
