"""A wide bounding volume hierarchy, with its primitives in Morton order."""

from typing import NamedTuple

from ..numeric.arrays import Floats, Ints

LEAF_SIZE = 16
WIDTH = 32


class Bvh(NamedTuple):
    """The children of node i are group i of the next level, so the tree stores no links.

    `levels` are boxes as (6, groups, WIDTH), from the top. `leaves` is (n, LEAF_SIZE), and its
    last row is filled up with `spare` repeats.
    """

    levels: list[Floats]
    leaves: Ints
    spare: int

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.leaves, *self.levels))
