"""A scene: a table of instances, each of which points at a shared mesh.

Nothing here loops over the instances in Python, or copies a mesh for each of them.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.intersector import cross, dot
from ..numeric.arrays import (
    SLACK,
    Floats,
    Ints,
    Mask,
    chunks,
    distinct,
    gather,
    grouped,
    largest,
    product,
    transform,
)
from ..numeric.derived import DerivedData, array_bytes
from .elements import WIRE_CORNERS, Kind
from .instance import MAX_CONDITION, Instance as Instance
from .numbering import instance_of, primitive_of
from .pools import Pool, group_into_pools, pool_of
from .primitives import no_primitives
from .triangles import NO_FACE, TriangleMesh

# About what an `Instance` takes, with what a view has made of it.
BYTES_PER_INSTANCE = 3000


class AlphaTest(Protocol):
    """Says which hits count, where materials have cut-outs."""

    def __call__(self, ids: Ints, u: Floats, v: Floats, are_backs: Callable[[], Mask], /) -> Mask:
        """Judge hits by their triangles and coordinates. `are_backs` tells their sides."""

    def varies(self, ids: Ints, /) -> Mask:
        """Return for each triangle whether its alpha may differ from point to point."""


class Occluders(NamedTuple):
    """Instances that only hide others. They count as `offset` further away than they are."""

    instances: "InstanceSet"
    offset: float = 0.0


class InstanceSet:
    """Instance i is the mesh `distinct_meshes[mesh_numbers[i]]` under the matrix `matrices[i]`.

    The first `count` instances can be picked, and any others are occluders. `boxes` holds their
    (6, n) bounds in the world, with NaN for one that is empty, and `sizes` their primitive counts.
    """

    def __init__(
        self, meshes: Sequence[TriangleMesh], matrices: ArrayLike, mesh_numbers: Ints | None = None
    ) -> None:
        """Without `mesh_numbers`, there is one instance for each entry of `meshes`."""
        places: dict[TriangleMesh, int] = {}
        numbers = np.array([places.setdefault(mesh, len(places)) for mesh in meshes], np.int32)
        self.distinct_meshes = list(places)
        self.mesh_numbers = numbers if mesh_numbers is None else numbers[mesh_numbers]
        self.matrices = np.array(matrices, np.float64, order="C").reshape(-1, 4, 4)
        self.count = len(self.mesh_numbers)
        self.occluder_offset = 0.0
        self.alpha_test: AlphaTest | None = None
        self.sizes = np.array([mesh.count for mesh in places], np.int64)[self.mesh_numbers]
        self.boxes = _world_boxes(self.distinct_meshes, self.mesh_numbers, self.matrices)
        self.derived = DerivedData()
        self._instances: dict[int, Instance] = {}

    def _copy(self) -> "InstanceSet":
        """Return a set that shares the columns of this one, and nothing derived from them."""
        other = copy.copy(self)
        other.derived, other._instances = DerivedData(), {}
        vars(other).pop("meshes", None)
        return other

    @property
    def nbytes(self) -> int:
        """The size of the table and of all that is derived from it, without the shared meshes."""
        listed = 8 * len(vars(self).get("meshes", ())) + BYTES_PER_INSTANCE * len(self._instances)
        return array_bytes(self) + listed + self.derived.nbytes

    @cached_property
    def meshes(self) -> list[TriangleMesh]:
        """The mesh of each instance."""
        return list(np.fromiter(self.distinct_meshes, object)[self.mesh_numbers].tolist())

    @property
    def primitive_count(self) -> int:
        """The number of primitives, with each mesh counted once for each of its instances."""
        return int(self.sizes.sum(dtype=np.int64))

    def __getitem__(self, number: int) -> Instance:
        if number not in self._instances:
            mesh = self.distinct_meshes[self.mesh_numbers[number]]
            is_occluder = number >= self.count
            offset = self.occluder_offset if is_occluder else 0.0
            self._instances[number] = Instance(
                number, mesh, self.matrices[number].copy(), is_occluder, offset
            )
        return self._instances[number]

    def of_kind(self, kind: Kind) -> "InstanceSet":
        """Return the pickable instances, made of the points or segments of that kind."""
        if kind not in WIRE_CORNERS:
            return self
        return self.derived.get(kind, lambda: self._of_wires(kind))

    def _of_wires(self, kind: Kind) -> "InstanceSet":
        """Make the set that `of_kind` returns. A mesh with no such wires is empty in it."""
        empty = no_primitives(WIRE_CORNERS[kind])
        wires: list[Any] = [mesh.wires.get(kind, empty) for mesh in self.distinct_meshes]
        return InstanceSet(wires, self.matrices[: self.count], self.mesh_numbers[: self.count])

    def behind(self, occluders: Occluders | None, with_new_faces: bool = True) -> "InstanceSet":
        """Add occluders. Without `with_new_faces`, the triangles of NO_FACE hide nothing."""
        own = [mesh if with_new_faces else mesh.selectable for mesh in self.distinct_meshes]
        numbers, matrices = self.mesh_numbers[: self.count], self.matrices[: self.count]
        if occluders is None:
            return InstanceSet(own, matrices, numbers)
        others = occluders.instances
        joined = InstanceSet(
            own + others.distinct_meshes,
            np.concatenate([matrices, others.matrices]),
            np.concatenate([numbers, others.mesh_numbers + len(own)]),
        )
        joined.count, joined.occluder_offset = self.count, occluders.offset
        return joined

    def only(self, numbers: Sequence[int] | Ints) -> "InstanceSet":
        """Return a set in which all other instances are empty. These keep their numbers."""
        part = self._copy()
        part.matrices = np.full_like(self.matrices, np.nan)
        part.boxes = np.full_like(self.boxes, np.nan)
        part.matrices[numbers], part.boxes[:, numbers] = (
            self.matrices[numbers],
            self.boxes[:, numbers],
        )
        return part

    def replacing(
        self, numbers: Ints, meshes: Sequence[TriangleMesh], matrices: Floats
    ) -> "InstanceSet":
        """Return a set with some rows replaced, at the cost of one copy of each column."""
        rows = InstanceSet(meshes, matrices)
        changed = self._copy()
        for name in ("mesh_numbers", "matrices", "sizes", "boxes", "distinct_meshes"):
            setattr(changed, name, copy.copy(getattr(self, name)))
        changed.matrices[numbers], changed.sizes[numbers] = rows.matrices, rows.sizes
        changed.boxes[:, numbers] = rows.boxes
        for number, mesh in zip(numbers.tolist(), meshes, strict=True):
            changed._point_at(number, mesh)
        for kind in WIRE_CORNERS:
            wires: InstanceSet | None = self.derived.find(kind)
            if wires is None:
                continue
            new_wires = rows.of_kind(kind)
            if new_wires.primitive_count or wires.sizes[numbers].any():
                wires = wires.replacing(numbers, new_wires.meshes, matrices)
            changed.derived.keep(kind, wires)
        return changed

    def with_meshes(self, meshes: dict[int, TriangleMesh]) -> "InstanceSet":
        """Return a set in which some instances have other meshes, in the same places."""
        numbers = np.array(list(meshes), np.intp)
        return self.replacing(numbers, list(meshes.values()), self.matrices[numbers])

    def _point_at(self, number: int, mesh: TriangleMesh) -> None:
        """Give an instance another mesh, and let go of its old one if no other uses that."""
        place = self.mesh_numbers[number]
        if self.distinct_meshes[place] is mesh:
            return
        if np.count_nonzero(self.mesh_numbers == place) == 1:
            self.distinct_meshes[place] = mesh
            return
        if mesh not in self.distinct_meshes:
            self.distinct_meshes.append(mesh)
        self.mesh_numbers[number] = self.distinct_meshes.index(mesh)

    def by_mesh(self, numbers: Ints) -> Iterator[tuple[TriangleMesh, Ints | slice]]:
        """Yield each mesh of those instances, with its places among the numbers."""
        for place, where in _groups(self.mesh_numbers, numbers):
            yield self.distinct_meshes[place], where

    @property
    def placements(self) -> "Placements":
        """The tables that batches of rays need, which are built when first asked for."""
        return self.derived.get("placements", lambda: Placements(self))

    def by_pool(self, ids: Ints) -> Iterator[tuple[Pool, Ints | slice, Ints]]:
        """Yield each pool of some ids, their places among all, and their indices in the pool."""
        numbers = instance_of(ids)
        placed = self.placements
        for pool, where in placed.by_pool(numbers):
            primitives = primitive_of(ids[where])
            if len(pool.serials) > 1:
                primitives += gather(pool.starts, gather(placed.slots, numbers[where]))
            yield pool, where, primitives

    def elements(self, ids: Ints) -> Ints:
        """Return the element that each primitive selects, or NO_FACE if it selects none."""
        found = np.empty(len(ids), np.int32)
        for pool, where, primitives in self.by_pool(ids):
            found[where] = gather(pool.mesh.elements, primitives)
        if self.count < len(self.sizes):
            found[instance_of(ids) >= self.count] = NO_FACE
        return found

    def corners(self, ids: Ints) -> Floats:
        """Return (axis, corner, n) for one or more primitives, each in its own space."""
        parts = [(where, pool.mesh.corners(own)) for pool, where, own in self.by_pool(ids)]
        if len(parts) == 1:
            return parts[0][1]
        corners = np.empty((*parts[0][1].shape[:2], len(ids)))
        for where, part in parts:
            corners[:, :, where] = part
        return corners

    def to_world(self, ids: Ints, points: Floats) -> Floats:
        """Move (axis, ..., n) points out of the spaces that `corners` gives those primitives in."""
        numbers = instance_of(ids)
        rows = self.placements.rows
        if (numbers == numbers[0]).all():
            return transform(rows[:, :, numbers[0]], points.reshape(3, -1)).reshape(points.shape)
        matrices = gather(rows, numbers).reshape(3, 4, *[1] * (points.ndim - 2), -1)
        return np.asarray(product(matrices, points) + matrices[:, 3])

    def world_corners(self, ids: Ints) -> Floats:
        """Return the (axis, corner, n) corners of one or more primitives, in world space."""
        return self.to_world(ids, self.corners(ids))


class Placements:
    """What batches need of the instances of a set: each one's pool, and its matrix both ways.

    `rows` is (3, 4, n). As in `Instance`, one that is scaled flat has a transformed copy of its
    mesh, and only a translation. `is_usable` leaves out those that are empty or have no area left.
    `pools` and `slots` give each instance's pool, and its place among that pool's members.
    """

    @np.errstate(all="ignore")
    def __init__(self, instances: InstanceSet) -> None:
        self.rows = instances.matrices[:, :3].transpose(1, 2, 0).copy()
        x, y, z = self.rows[:, :3].transpose(1, 0, 2)
        cofactors = np.array([cross(y, z), cross(z, x), cross(x, y)])
        determinants = dot(x, cofactors[0])
        sizes, inverse_sizes = (
            np.sqrt((m * m).sum(axis=(0, 1))) for m in (self.rows[:, :3], cofactors)
        )
        # This is between one and three times the true condition number, and far quicker to find.
        self.conditions = sizes * inverse_sizes / np.abs(determinants)
        # No length grows by more than this on its way into the object's space.
        self.shrinkages = inverse_sizes / np.abs(determinants)
        self.is_mirrored = determinants < 0
        self.is_usable = ~np.isnan(instances.boxes[0])
        meshes = list(instances.distinct_meshes)
        numbers = instances.mesh_numbers.copy()
        if meshes and meshes[0].corner_count == 3:
            self.is_usable &= inverse_sizes > 0
        self._own_meshes = []
        self.has_own_mesh = np.zeros(len(numbers), bool)
        for number in np.flatnonzero(self.is_usable & ~(self.conditions < MAX_CONDITION / 2)):
            instance = instances[int(number)]
            self.rows[:, :, number] = instance.matrix[:3]
            self.conditions[number] = instance.condition
            self.shrinkages[number] = np.linalg.norm(instance.inverse)
            if instance.mesh is not meshes[numbers[number]]:
                numbers[number] = len(meshes)
                self.is_mirrored[number], self.has_own_mesh[number] = False, True
                meshes.append(instance.mesh)
                self._own_meshes.append(instance.mesh)

        pools, slots = np.zeros((2, len(meshes)), np.int32)
        self._members = []
        for pool, members in enumerate(group_into_pools(meshes)):
            pools[members], slots[members] = pool, np.arange(len(members))
            self._members.append([meshes[member] for member in members])
        self.pools = pools[numbers]
        self.slots = slots[numbers]
        self._built: dict[int, Pool] = {}
        # Inverting is slow, and the rays of one batch meet few of a million instances.
        self._inverses = np.empty((3, 3, len(numbers)))
        self._is_inverted = np.zeros(len(numbers), bool)

    @property
    def nbytes(self) -> int:
        return array_bytes(self) + sum(mesh.nbytes for mesh in self._own_meshes)

    def pool(self, number: int) -> Pool:
        """Return the pool with that number, and build it if this is its first use."""
        if number not in self._built:
            self._built[number] = pool_of(self._members[number])
        return self._built[number]

    def by_pool(self, numbers: Ints) -> Iterator[tuple[Pool, Ints | slice]]:
        """Yield each pool of some usable instances, with their places among the numbers."""
        if len(self._members) == 1 and len(numbers):
            yield self.pool(0), slice(None)
        else:
            for pool, where in _groups(self.pools, numbers):
                yield self.pool(pool), where

    def inverses(self, numbers: Ints) -> tuple[Floats, Floats]:
        """Return the (3, 3, k) inverses and the (3, k) locations of some usable instances."""
        missing = distinct(numbers.compress(~gather(self._is_inverted, numbers)))
        if len(missing):
            linear = self.rows[:, :3, missing].transpose(2, 0, 1)
            self._inverses[:, :, missing] = np.linalg.inv(linear).transpose(1, 2, 0)
            self._is_inverted[missing] = True
        locations = np.array([gather(row[3], numbers) for row in self.rows])
        return gather(self._inverses, numbers), locations


def _groups(labels: Ints, numbers: Ints) -> Iterator[tuple[int, Ints | slice]]:
    """Yield each label that some instances have, with their places among the numbers."""
    keys = gather(labels, numbers) if len(labels) > 1 else labels[: len(numbers)]
    if len(keys) and (keys == keys[0]).all():
        yield int(keys[0]), slice(None)
    else:
        yield from grouped(keys)


@np.errstate(all="ignore")
def _world_boxes(meshes: list[TriangleMesh], mesh_numbers: Ints, matrices: Floats) -> Floats:
    """Return (6, n) boxes. One with no primitive or no finite matrix is empty."""
    boxes = np.full((6, len(mesh_numbers)), np.nan)
    bounds = np.array([mesh.bounds for mesh in meshes]).reshape(-1, 2, 3).transpose(1, 2, 0).copy()
    is_filled = np.array([mesh.count > 0 for mesh in meshes], bool)
    filled = np.flatnonzero(is_filled[mesh_numbers])
    for chunk in chunks(len(filled), 1 << 12):
        numbers = filled[chunk]
        rows = matrices.take(numbers, axis=0)[:, :3].transpose(2, 1, 0).copy()
        linear, location = rows[:3], rows[3]
        one, other = (linear * side[:, None] for side in gather(bounds, mesh_numbers[numbers]))
        low = np.minimum(one, other)
        high = np.maximum(one, other)
        magnitude = np.maximum(high, -low).max(axis=(0, 1)) + largest(np.abs(location))
        padding = np.where(np.isfinite(magnitude), SLACK * MAX_CONDITION * magnitude, np.nan)
        boxes[:3, numbers] = low.sum(axis=0) + location - padding
        boxes[3:, numbers] = high.sum(axis=0) + location + padding
    return boxes
