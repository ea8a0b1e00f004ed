"""Meshes placed in the world. Instances share a mesh, and with it one index."""

import copy
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..geometry.boxes import BoxTest, planes_along_ray
from ..geometry.rays import Rays
from ..numeric.arrays import SLACK, Floats, Ints, Mask, gather, grouped, transform
from .elements import WIRE_CORNERS
from .primitives import no_primitives
from .triangles import TriangleMesh

# Past this, rays lose too many digits on their way into the object's space.
MAX_CONDITION = 1e5
# One number names a triangle of a set: its instance above this bit, in the order that breaks ties.
ID_SHIFT = 32


class Occluders(NamedTuple):
    """Meshes that only hide others. They count as `offset` further away than they are."""

    meshes: Sequence[TriangleMesh]
    matrices: Floats
    offset: float = 0.0


class Instance:
    """One mesh under one matrix, which is always safe to invert."""

    def __init__(
        self,
        number: int,
        mesh: TriangleMesh,
        matrix: Floats,
        is_occluder: bool = False,
        offset: float = 0.0,
    ) -> None:
        self.number, self.is_occluder, self.offset = number, is_occluder, offset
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

    def pairs(self, rays: Rays, triangles: Ints, x: Floats, y: Floats) -> tuple[Floats, ...]:
        """For the intersector: origins, directions and corners, in the object's space."""
        return *self.local_rays(rays).at(x, y), self.mesh.corners(triangles)

    def ids(self, triangles: Ints) -> Ints:
        return np.add(triangles, self.number << ID_SHIFT, dtype=np.int64)

    def triangles_of(self, ids: Ints) -> Ints:
        return ids - (self.number << ID_SHIFT)

    def to_world(self, points: Floats) -> Floats:
        """Move (3, ...) points out of the object's space."""
        return transform(self.matrix[:3], points.reshape(3, -1)).reshape(points.shape)

    def rounding(self, rows: Floats, then: Floats | None = None) -> Floats:
        """How far rounding can move the value of each row at a point of this instance.

        The rows apply to world space, or to the space that the matrix `then` leads to.
        """
        return np.asarray(np.abs(rows) @ (self._errors if then is None else self._errors_in(then)))

    @cached_property
    def _errors(self) -> Floats:
        return self._errors_in(np.eye(4))

    def _errors_in(self, space: Floats) -> Floats:
        magnitudes = np.abs(space) @ (np.abs(self.matrix) @ [*[self.mesh.extent] * 3, 1.0])
        magnitudes[:3] = magnitudes[:3].max()
        return np.asarray(SLACK * self.condition * magnitudes)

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
        self.matrices = np.append(matrices, occluders.matrices).astype(float).reshape(-1, 4, 4)
        self.boxes = _world_boxes(self.meshes, self.matrices)
        self.sizes = np.array([mesh.count for mesh in self.meshes], np.int64)
        self._instances: dict[int, Instance] = {}
        self._wires: dict[str, InstanceSet] = {}

    def of_kind(self, kind: str) -> "InstanceSet":
        """The same instances, made of the primitives of that kind."""
        if kind not in WIRE_CORNERS:
            return self
        if kind not in self._wires:
            wires = _wires_of(self.meshes[: self.count], kind)
            self._wires[kind] = InstanceSet(wires, self.matrices[: self.count])
        return self._wires[kind]

    @property
    def primitive_count(self) -> int:
        return int(self.sizes.sum(dtype=np.int64))

    @cached_property
    def conditions(self) -> Floats:
        """Of each matrix. Infinite for an instance that is empty."""
        is_usable = ~np.isnan(self.boxes[0])
        stretch = np.linalg.svd(self.matrices[is_usable, :3, :3], compute_uv=False)
        conditions = np.full(len(self.meshes), np.inf)
        with np.errstate(all="ignore"):
            conditions[is_usable] = stretch[:, 0] / stretch[:, 2]
        return conditions

    @cached_property
    def is_invertible(self) -> Mask:
        """With room to spare. The others have to go through their `Instance`."""
        return self.conditions < MAX_CONDITION / 2

    @cached_property
    def inverses(self) -> Floats:
        """(3, 3, n), of those that are invertible."""
        linear = np.where(self.is_invertible[:, None, None], self.matrices[:, :3, :3], np.eye(3))
        return np.linalg.inv(linear).transpose(1, 2, 0).copy()

    def __getitem__(self, number: int) -> Instance:
        if number not in self._instances:
            role = (True, self._occluders.offset) if number >= self.count else ()
            self._instances[number] = Instance(
                number, self.meshes[number], self.matrices[number], *role
            )
        return self._instances[number]

    @cached_property
    def _mesh_numbers(self) -> Ints:
        """For each instance, the first that has the same mesh."""
        first: dict[TriangleMesh, int] = {}
        return np.array([first.setdefault(mesh, n) for n, mesh in enumerate(self.meshes)], np.int32)

    def by_mesh(self, numbers: Ints) -> Iterator[tuple[TriangleMesh, Ints | slice]]:
        """Each mesh of those instances, with its places among the numbers."""
        keys = gather(self._mesh_numbers, numbers) if len(self.meshes) > 1 else numbers[:1]
        if len(keys) and (keys == keys[0]).all():
            yield self.meshes[keys[0]], slice(None)
        else:
            yield from ((self.meshes[key], where) for key, where in grouped(keys))

    def behind(self, occluders: Occluders, with_new_faces: bool = True) -> "InstanceSet":
        """The same instances among occluders. Without `with_new_faces`, NO_FACE hides nothing."""
        meshes = [mesh if with_new_faces else mesh.selectable for mesh in self.meshes[: self.count]]
        return InstanceSet(meshes, self.matrices[: self.count], occluders)

    def only(self, numbers: Sequence[int]) -> "InstanceSet":
        """Some of the instances, which keep their numbers."""
        matrices = np.full((self.count, 4, 4), np.nan)
        matrices[numbers] = self.matrices[numbers]
        return InstanceSet(self.meshes[: self.count], matrices)

    def replacing(self, number: int, mesh: TriangleMesh, matrix: Floats) -> "InstanceSet":
        """With one instance changed, at the cost of a few copies of arrays."""
        changed = InstanceSet([], np.empty(0), self._occluders)
        for name in ("count", "meshes", "matrices", "boxes", "sizes", "_instances"):
            setattr(changed, name, copy.copy(getattr(self, name)))
        changed.meshes[number], changed.sizes[number] = mesh, mesh.count
        changed.matrices[number] = matrix
        if mesh.count or self.sizes[number]:
            changed.boxes[:, number] = _world_boxes([mesh], changed.matrices[[number]])[:, 0]
        changed._instances.pop(number, None)
        for kind, wires in self._wires.items():
            is_same = kind not in mesh.wires and not wires.sizes[number]
            changed._wires[kind] = (
                wires if is_same else wires.replacing(number, _wires_of([mesh], kind)[0], matrix)
            )
        return changed

    @property
    def _is_lone(self) -> bool:
        """Then its bounds need no test: the search within it begins with much the same."""
        return len(self.meshes) == 1 and not math.isnan(self.boxes[0, 0])

    def along_ray(self, origin: Floats, direction: Floats) -> list[tuple[float, int]]:
        """The instances whose bounds a ray meets, near to far, as (a bound below any t, number)."""
        if self._is_lone:
            return [(0.0, 0)]
        # The boxes are already padded for their own size.
        numbers = BoxTest(planes_along_ray(origin, direction, 0))(self.boxes).nonzero()[0]
        if len(numbers) < 2:
            return [(0.0, number) for number in numbers.tolist()]
        along = (self.boxes[:, numbers].reshape(2, 3, -1) - origin) * direction
        least = along.min(axis=0).sum(axis=0) * ((1 - SLACK) / (direction * direction).sum())
        return sorted(zip(least.tolist(), numbers.tolist(), strict=True))

    def numbers_within(self, planes: Floats) -> Ints:
        if self._is_lone:
            return np.zeros(1, np.intp)
        widened = planes.copy()
        widened[:, 3] += SLACK * np.abs(planes[:, 3])
        return np.flatnonzero(BoxTest(widened)(self.boxes))

    def within(self, planes: Floats) -> Iterator[Instance]:
        return map(self.__getitem__, self.numbers_within(planes).tolist())


def _wires_of(meshes: list[TriangleMesh], kind: str) -> list[Any]:
    empty = no_primitives(WIRE_CORNERS[kind])
    return [mesh.wires.get(kind, empty) for mesh in meshes]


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
