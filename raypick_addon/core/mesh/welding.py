"""Which triangles of a scene share a corner, across instances and unmerged vertices alike.

Each position in the world is hashed, and those with the same hash count as one vertex.
"""

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, hashed, run_starts
from .instances import InstanceSet


def position_keys(positions: Floats) -> Ints:
    """Return a hash of each of the (3, ...) float64 positions."""
    x, y, z = (positions + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    return hashed(hashed(hashed(x ^ x >> np.uint64(32)) + y) + z)


def first_alike(keys: Ints) -> Ints:
    """Return for each of the (n,) keys the lowest index at which the same key stands."""
    order = keys.argsort()
    starts = run_starts(gather(keys, order))
    firsts = np.empty(len(keys), np.int32)
    firsts[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(keys)))
    return firsts


class Welded:
    """`vertices` is (corner, n) for the n ids, with one number below `count` for each position."""

    def __init__(self, instances: InstanceSet, ids: Ints) -> None:
        keys = np.empty((3, len(ids)), np.uint64)
        for chunk in chunks(len(ids)):
            keys[:, chunk] = position_keys(instances.world_corners(ids[chunk]))
        self.vertices = first_alike(keys.ravel()).reshape(keys.shape)
        self.count = keys.size

    def touching(self, triangles: Mask) -> Mask:
        """Flag the triangles that share a vertex with any of the flagged ones."""
        is_used = np.zeros(self.count, bool)
        is_used[self.vertices.compress(triangles, axis=1)] = True
        return np.asarray(gather(is_used, self.vertices).any(axis=0))
