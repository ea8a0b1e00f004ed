"""Many small instances as one mesh in world space, for the rasterizer to project at once."""

from collections.abc import Iterator

import numpy as np

from ..geometry.rays import Rays
from ..numeric.arrays import Floats, Ints, expand, gather, product, weighted_chunks
from ..numeric.derived import array_bytes
from .instance import Instance
from .instances import InstanceSet
from .numbering import ids_of
from .pools import Pool
from .triangles import TriangleMesh

# With fewer instances, or with larger ones, numpy's cost for each call matters less than a copy.
MIN_MEMBERS = 12
MAX_BATCHED_SIZE = 4096
MAX_BATCH_SIZE = 1 << 20
# The batches of the last search are kept, unless they have more triangles than this.
MAX_KEPT = 1 << 21


class Batch(Instance):
    """Some instances, copied into one mesh in world space that stands for them all.

    `members` are the numbers of the instances. Their meshes are in one pool, and they are all
    pickable or all occluders. The copy only finds candidates. Each ray still meets its triangle in
    the object's own space, so that a hit has the same bits as without a batch.
    """

    def __init__(self, instances: InstanceSet, pool: Pool, members: Ints) -> None:
        placed = instances.placements
        self._pool = pool
        self._members = members
        slots, sizes = placed.slots[members], instances.sizes[members]
        member, self._in_pool = (v.astype(np.int32) for v in expand(pool.starts[slots], sizes))
        self._member = member
        self._first_ids = ids_of(members, -pool.starts[slots])
        self._inverses, self._locations = placed.inverses(members)
        self._ray_table: tuple[Rays, Floats] | None = None

        first_vertices = pool.vertex_starts[slots]
        counts = np.diff(pool.vertex_starts)[slots]
        owners, vertices = expand(first_vertices, counts)
        matrices = gather(placed.rows, members)
        rows = gather(matrices, owners)
        positions = product(rows, pool.mesh.rows.take(vertices, axis=0).T) + rows[:, 3]
        shifts = np.cumsum(counts, dtype=np.int64) - counts - first_vertices
        triangles = gather(pool.mesh.indices, self._in_pool) + gather(
            shifts.astype(np.int32), member
        )
        if placed.is_mirrored[members].any():
            is_mirrored = gather(placed.is_mirrored[members], member)
            triangles = np.where(is_mirrored, triangles[::-1], triangles)
        merged = TriangleMesh(positions, triangles, np.arange(len(member), dtype=np.int32))
        is_occluder = bool(members[0] >= instances.count)
        super().__init__(
            -1, merged, np.eye(4), is_occluder, instances.occluder_offset if is_occluder else 0.0
        )

        # Filters must allow for as much rounding as they would for any one member.
        extents = np.array([mesh.extent for mesh in instances.distinct_meshes])
        linear = np.abs(instances.matrices[members, :3, :3]).sum(axis=2).max(axis=1)
        magnitudes = linear * extents[instances.mesh_numbers[members]]
        magnitudes += np.abs(self._locations).max(axis=0)
        worst = (placed.conditions[members] * magnitudes).max()
        self.condition = max(1.0, worst / (merged.extent or 1.0))

    def pairs(
        self, rays: Rays, triangles: Ints, x: Floats, y: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return each ray and each triangle of the batch in the space of that triangle's object.

        Ray i goes through the screen position (x[i], y[i]). The results are (3, n) origins, (3, n)
        directions and (axis, corner, n) corners.
        """
        if self._ray_table is None or self._ray_table[0] is not rays:
            self._ray_table = rays, rays.into_each(self._inverses, self._locations)
        member = gather(self._member, triangles)
        x = x - rays.center[0]
        y = y - rays.center[1]
        found = []
        for field, table in zip((rays.origin, rays.direction), self._ray_table[1], strict=True):
            found.append(gather(table[:, 0], member))
            if field[:, 1:].any():
                found[-1] += gather(table[:, 1], member) * x
                found[-1] += gather(table[:, 2], member) * y
        return found[0], found[1], self._pool.mesh.corners(gather(self._in_pool, triangles))

    def shrinkage(self, triangles: Ints) -> Floats:
        """Return about how much a length shrinks on its way into each triangle's object."""
        return gather(np.abs(self._inverses).max(axis=(0, 1)), gather(self._member, triangles))

    def ids(self, triangles: Ints) -> Ints:
        """Return the scene's id of each of some triangles of the batch."""
        first_ids = gather(self._first_ids, gather(self._member, triangles))
        return first_ids + gather(self._in_pool, triangles)


class _Kept:
    """The batches of the last search, and the numbers of the instances that they hold."""

    def __init__(self, members: Ints, batches: list[Batch]) -> None:
        self.members = members
        self.batches = batches

    @property
    def nbytes(self) -> int:
        return sum(array_bytes(batch) + batch.mesh.nbytes for batch in self.batches)


def batched(instances: InstanceSet, numbers: Ints) -> Iterator[Instance]:
    """Yield those instances, the large ones singly and first, and the small ones in batches."""
    is_small = instances.sizes[numbers] <= MAX_BATCHED_SIZE
    if np.count_nonzero(is_small) < MIN_MEMBERS:
        is_small[:] = False
    for number in numbers[~is_small].tolist():
        yield instances[number]
    if not is_small.any():
        return
    members = numbers[is_small & instances.placements.is_usable[numbers]]
    if instances.sizes[members].sum(dtype=np.int64) > MAX_KEPT:
        yield from _batches(instances, members)
        return
    kept: _Kept | None = instances.derived.find("batches")
    if kept is None or not np.array_equal(kept.members, members):
        kept = instances.derived.keep("batches", _Kept(members, list(_batches(instances, members))))
    yield from kept.batches


def _batches(instances: InstanceSet, members: Ints) -> Iterator[Batch]:
    """Group instances into batches, each of one pool and of about MAX_BATCH_SIZE triangles."""
    is_pickable = members < instances.count
    for alike in (members[is_pickable], members[~is_pickable]):
        for pool, where in instances.placements.by_pool(alike):
            own = alike[where]
            for chunk in weighted_chunks(instances.sizes[own], MAX_BATCH_SIZE):
                yield Batch(instances, pool, own[chunk])
