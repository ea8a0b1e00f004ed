"""Elements as wholes, made up from their primitives.

An island is one connected copy of an element. A Mirror or an Array draws one face as several.
"""

import numpy as np

from ..numeric.arrays import Floats, Ints, distinct, gather, pair_keys, pairs_of, run_starts
from .adjacency import components
from .primitives import Primitives
from .triangles import TriangleMesh

SMALL_SOLID = 100


def island_numbers(mesh: Primitives, which: Ints) -> Ints:
    """Number the islands of some sorted primitives from 0, and return the island of each."""
    elements = mesh.elements[which].astype(np.int64)
    if not mesh.is_cage:
        return np.cumsum(np.diff(elements, prepend=elements[:1]) != 0, dtype=np.int64)
    keys = elements * mesh.positions.shape[1] + mesh.indices.take(which, axis=1)
    nodes = distinct(keys.ravel()).searchsorted(keys)
    links = np.array([np.tile(nodes[0], len(nodes) - 1), nodes[1:].ravel()])
    lowest = components(nodes.max(initial=-1) + 1, links)[nodes[0]]
    return distinct(lowest).searchsorted(lowest)


def island_centers(mesh: Primitives, which: Ints, islands: Ints) -> Floats:
    """Return the (3, island) mean of each island's vertices, which Blender calls a face's centre.

    `which` lists primitives, and `islands` gives the island of each.
    """
    vertex_count = mesh.positions.shape[1]
    keys = distinct(
        (islands.astype(np.int64) * vertex_count + mesh.indices.take(which, axis=1)).ravel()
    )
    owner, vertices = np.divmod(keys, vertex_count)
    sums = [np.bincount(owner, axis[vertices]) for axis in mesh.positions]
    return np.array(sums) / np.bincount(owner)


def outline(mesh: TriangleMesh, triangles: Ints) -> Ints:
    """Return the border of some triangles: the (end, n) vertices of the edges that only one has."""
    vertices = gather(mesh.triangles, triangles)
    following = vertices[[1, 2, 0]]
    ends = np.array([np.minimum(vertices, following), np.maximum(vertices, following)])
    ends = ends.reshape(2, -1)
    if vertices.shape[1] == 1:
        return ends
    keys = np.sort(pair_keys(*ends))
    starts = run_starts(keys)
    alone = starts[np.diff(starts, append=len(keys)) == 1]
    # A face that a modifier has closed into a solid has no border, so show all its edges.
    keys = keys[alone if len(alone) or len(triangles) > SMALL_SOLID else starts]
    return np.array(pairs_of(keys))
