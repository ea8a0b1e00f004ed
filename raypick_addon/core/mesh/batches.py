"""Many small instances as one, since for each of them numpy's start-up would cost the most."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from ..geometry.rays import Rays
from ..numeric.arrays import Floats, Ints, gather, gather_rows, grouped, product
from .instances import ID_SHIFT, Instance, InstanceSet
from .triangles import TriangleMesh

MIN_MEMBERS = 12
MAX_MEMBER_SIZE = 4096
# A batch is a copy, so this bounds what it takes from the sharing among instances.
MAX_TRIANGLES = 1 << 21
BATCH = -1


class Batch(Instance):
    """Its mesh is in world space, with faces numbered on from member to member.

    That only finds candidates. Each ray still meets its triangle in the object's own space.
    """

    def __init__(self, instances: InstanceSet, members: Ints) -> None:
        meshes = [instances.meshes[number] for number in members.tolist()]
        self.members, sizes = members, instances.sizes[members]
        self._member = np.repeat(np.arange(len(members), dtype=np.int32), sizes)
        self._shifts = np.zeros(len(instances.meshes), np.int64)
        self._shifts[members] = (members.astype(np.int64) << ID_SHIFT) - _starts(sizes)[:-1]
        self._first_faces = _starts([mesh.element_limit for mesh in meshes])

        vertex_counts = [len(mesh.rows) for mesh in meshes]
        self._rows = np.concatenate([mesh.rows for mesh in meshes])
        self._triangles = np.concatenate([mesh.triangles for mesh in meshes], axis=1)
        self._triangles += np.repeat(_starts(vertex_counts)[:-1].astype(np.int32), sizes)

        matrices = instances.matrices[members]
        self._inverses, self._locations = instances.inverses[:, :, members], matrices[:, :3, 3].T
        self._ray_table: tuple[Rays, Floats] | None = None
        rows = np.repeat(matrices[:, :3].transpose(1, 2, 0), vertex_counts, axis=2)
        is_mirrored = np.repeat(np.linalg.det(matrices) < 0, sizes)
        merged = TriangleMesh(
            product(rows, self._rows.T) + rows[:, 3],
            np.where(is_mirrored, self._triangles[::-1], self._triangles),
            np.concatenate([mesh.faces for mesh in meshes])
            + np.repeat(self._first_faces[:-1].astype(np.int32), sizes),
        )
        super().__init__(BATCH, merged, np.eye(4))
        # So that filters allow for as much rounding as they would for any one member.
        reach = np.array([[mesh.extent] * 3 + [1.0] for mesh in meshes])
        magnitudes = (np.abs(matrices[:, :3]) * reach[:, None]).sum(axis=2).max(axis=1)
        worst = (instances.conditions[members] * magnitudes).max()
        self.condition = max(1.0, worst / (merged.extent or 1.0))

    def pairs(self, rays: Rays, triangles: Ints, x: Floats, y: Floats) -> tuple[Floats, ...]:
        if self._ray_table is None or self._ray_table[0] is not rays:
            self._ray_table = rays, rays.into_each(self._inverses, self._locations)
        member, x, y = gather(self._member, triangles), x - rays.center[0], y - rays.center[1]
        found = []
        for field, table in zip((rays.origin, rays.direction), self._ray_table[1], strict=True):
            found.append(gather(table[:, 0], member))
            if field[:, 1:].any():
                found[-1] += gather(table[:, 1], member) * x
                found[-1] += gather(table[:, 2], member) * y
        return *found, self.own_corners(triangles)

    def own_corners(self, triangles: Ints) -> Floats:
        return gather_rows(self._rows, gather(self._triangles, triangles), np.float64)

    def ids(self, triangles: Ints) -> Ints:
        return triangles + gather(self._shifts[self.members], gather(self._member, triangles))

    def triangles_of(self, ids: Ints) -> Ints:
        return ids - gather(self._shifts, ids >> ID_SHIFT)

    def by_member(self, faces: Ints) -> dict[int, Ints]:
        """Sorted faces of the batch as those of its members."""
        bounds = faces.searchsorted(self._first_faces)
        own = faces - np.repeat(self._first_faces[:-1], np.diff(bounds))
        spans = zip(self.members.tolist(), bounds.tolist(), bounds[1:].tolist(), strict=False)
        return {number: own[start:stop] for number, start, stop in spans}


def _starts(counts: Ints | list[int]) -> Ints:
    return np.append(0, np.cumsum(counts, dtype=np.int64))


_batches: WeakKeyDictionary[InstanceSet, Batch] = WeakKeyDictionary()


def _members(instances: InstanceSet) -> Ints:
    small = np.flatnonzero(instances.is_invertible & (instances.sizes <= MAX_MEMBER_SIZE))
    meshes = instances.meshes
    small = small[[n < instances.count and not meshes[n].is_cage for n in small.tolist()]]
    small = small[instances.sizes[small].argsort(kind="stable")]
    return np.sort(small[_starts(instances.sizes[small])[1:] <= MAX_TRIANGLES])


def batch_and_rest(instances: InstanceSet, numbers: Ints) -> tuple[Batch | None, Ints]:
    """The batch, if enough of those instances are in it, and the numbers that it leaves."""
    if len(numbers) >= MIN_MEMBERS:
        batch = _batches.get(instances)
        members = batch.members if batch else _members(instances)
        others = np.setdiff1d(numbers, members, assume_unique=True)
        if len(numbers) - len(others) >= MIN_MEMBERS:
            _batches[instances] = batch = batch or Batch(instances, members)
            return batch, others
    return None, numbers


def batched(instances: InstanceSet, numbers: Ints) -> list[Instance]:
    batch, rest = batch_and_rest(instances, numbers)
    return [*filter(None, [batch]), *map(instances.__getitem__, rest.tolist())]


def located(groups: list[Instance], ids: Ints) -> Iterator[tuple[int, Ints | slice, Ints]]:
    """For the ids of triangles: a place in `groups`, where its ids are, and their triangles."""
    if len(groups) == 1:
        yield 0, slice(None), groups[0].triangles_of(ids)
    elif len(ids):
        numbers = ids >> ID_SHIFT
        places = np.zeros(max(numbers.max(), *(group.number for group in groups)) + 1, np.int32)
        for place, group in enumerate(groups):
            if group.number != BATCH:  # Which is first.
                places[group.number] = place
        for place, where in grouped(gather(places, numbers)):
            yield place, where, groups[place].triangles_of(gather(ids, where))
