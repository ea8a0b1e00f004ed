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
MAX_MEMBER_SIZE = 1 << 15
# These bound what must be built again when one member changes.
MAX_POOL_SIZE = 1 << 19
MAX_MEMBERS = 1 << 13


class Pool(NamedTuple):
    """`mesh` is all the members, one after the other, and each keeps its own element numbers.

    `starts` and `vertex_starts` say where each member begins, and end with the totals.
    """

    mesh: Primitives
    starts: Ints
    vertex_starts: Ints
    serials: list[int]

    @property
    def nbytes(self) -> int:
        return self.mesh.nbytes + self.starts.nbytes + self.vertex_starts.nbytes


def share_out(meshes: Sequence[Primitives]) -> list[list[int]]:
    """Return the members of each pool, as indices of the meshes. An empty mesh joins none."""
    small = [n for n, mesh in enumerate(meshes) if 0 < mesh.count <= MAX_MEMBER_SIZE]
    pools = [[n] for n, mesh in enumerate(meshes) if mesh.count > MAX_MEMBER_SIZE]
    if len(small) <= FEW_MESHES:
        return pools + [[number] for number in small]
    size = MAX_POOL_SIZE
    for number in small:
        if size >= MAX_POOL_SIZE or len(pools[-1]) == MAX_MEMBERS:
            pools.append([])
            size = 0
        pools[-1].append(number)
        size += meshes[number].count
    return pools


def pool_of(members: Sequence[Primitives]) -> Pool:
    """Return the pool of those meshes.

    The first member owns it, so that it and its trees outlast a scene in which objects only move.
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

    positions = np.concatenate([mesh.rows for mesh in members]).T[:3]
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
