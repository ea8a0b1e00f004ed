"""Many small meshes in one set of arrays, so that one numpy call serves them all.

A pool holds each mesh once and in its own space, however many instances it has.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Ints
from .primitives import Primitives
from .triangles import TriangleMesh

# Up to this many small meshes, a loop over them is cheaper than a copy.
FEW_MESHES = 8
# In primitives. A larger mesh gets a pool of its own, which needs no copy.
MAX_POOLED_SIZE = 1 << 15
# A pool is full once it has this many primitives or this many members. When the vertices of one
# member move, only its own pool is built again.
FULL_POOL_SIZE = 1 << 19
MAX_MEMBERS = 1 << 13


class Pool(NamedTuple):
    """Meshes that are joined into `mesh`, one after the other. Each keeps its element numbers.

    `starts` and `vertex_starts` are (members + 1,). They have the index of each member's first
    primitive and of its first vertex, and end with the totals. `serials` has each member's
    `serial`, a number that no other mesh ever gets. A mesh never changes, so equal serials mean
    equal geometry.
    """

    mesh: Primitives
    starts: Ints
    vertex_starts: Ints
    serials: list[int]

    @property
    def nbytes(self) -> int:
        return self.mesh.nbytes + self.starts.nbytes + self.vertex_starts.nbytes


def group_into_pools(meshes: Sequence[Primitives]) -> list[list[int]]:
    """Return the members of each pool, as indices of the meshes.

    An empty mesh joins no pool, and a large one is alone in its pool. Small ones fill one pool
    after another in their order, unless there are only a few.
    """
    small = [n for n, mesh in enumerate(meshes) if 0 < mesh.count <= MAX_POOLED_SIZE]
    pools = [[n] for n, mesh in enumerate(meshes) if mesh.count > MAX_POOLED_SIZE]
    if len(small) <= FEW_MESHES:
        return pools + [[number] for number in small]
    members: list[int] = []
    size = 0
    for number in small:
        members.append(number)
        size += meshes[number].count
        if size >= FULL_POOL_SIZE or len(members) == MAX_MEMBERS:
            pools.append(members)
            members, size = [], 0
    if members:
        pools.append(members)
    return pools


def pool_of(members: Sequence[Primitives]) -> Pool:
    """Return the pool of some meshes, which must be all points, all segments or all triangles.

    The pool is cached on its first member, and not on a scene. So it is reused, with the BVHs that
    have been built over it, when objects only move.
    """
    serials = [mesh.serial for mesh in members]
    known: Pool | None = members[0].derived.find("pool")
    if known and known.serials == serials:
        return known
    sizes = [mesh.count for mesh in members]
    starts = np.cumsum([0, *sizes], dtype=np.int64)
    vertex_starts = np.cumsum([0, *(len(mesh.rows) for mesh in members)], dtype=np.int64)
    if len(members) == 1:
        return Pool(members[0], starts, vertex_starts, serials)

    vertex_rows = np.concatenate([mesh.rows for mesh in members])
    positions = vertex_rows[:, :3].T
    indices = np.concatenate([mesh.indices for mesh in members], axis=1)
    indices += np.repeat(vertex_starts[:-1], sizes).astype(indices.dtype)
    elements = np.concatenate([mesh.elements for mesh in members])
    surfaces = [mesh for mesh in members if isinstance(mesh, TriangleMesh)]
    if surfaces:
        polygons = np.concatenate([mesh.polygons for mesh in surfaces])
        merged: Primitives = TriangleMesh(positions, indices, elements, polygons)
    else:
        merged = Primitives(positions, indices, elements)
    return members[0].derived.keep("pool", Pool(merged, starts, vertex_starts, serials))
