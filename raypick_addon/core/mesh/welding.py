"""Which triangles of a scene share a corner, across instances and unmerged vertices alike.

Each corner's position in the world is hashed, and corners with the same hash count as one vertex.
"""

import numpy as np

from ..numeric.arrays import Ints, Mask, chunks, gather, hashed
from .adjacency import components
from .instances import InstanceSet


class Welded:
    """`vertices` is (corner, n) for the n ids, with one number below `count` for each position."""

    def __init__(self, instances: InstanceSet, ids: Ints) -> None:
        keys = np.empty((3, len(ids)), np.uint64)
        for chunk in chunks(len(ids)):
            # Adding zero turns -0.0 into 0.0.
            x, y, z = (instances.world_corners(ids[chunk]) + 0.0).view(np.uint64)
            keys[:, chunk] = hashed(hashed(hashed(x ^ x >> np.uint64(32)) + y) + z)
        order = keys.argsort(axis=None)
        in_order = keys.take(order)
        numbers = np.cumsum(np.append(False, in_order[1:] != in_order[:-1]), dtype=np.int32)
        self.vertices = np.empty(keys.shape, np.int32)
        self.vertices.ravel()[order] = numbers[: keys.size]
        self.count = int(numbers[-1]) + 1

    def touching(self, triangles: Mask) -> Mask:
        """Flag the triangles that share a vertex with any of the flagged ones."""
        is_used = np.zeros(self.count, bool)
        is_used[self.vertices.compress(triangles, axis=1)] = True
        return np.asarray(gather(is_used, self.vertices).any(axis=0))

    def patches(self, triangles: Ints) -> Ints:
        """Label some triangles, with one number below `count` for those that hang together."""
        a, b, c = gather(self.vertices, triangles)
        return gather(components(self.count, np.array([np.tile(a, 2), np.append(b, c)])), a)
