"""The narrow trees that a scene and its meshes own, built when a batch first needs them."""

import numpy as np

from ..mesh.instances import InstanceSet
from ..mesh.pools import Pool
from .builders import NarrowTrees
from .splitting import leaf_boxes

NARROW_TREES = "narrow trees"


def top_level_tree(instances: InstanceSet) -> NarrowTrees:
    """Return one tree in world space, whose leaves are the numbers of the usable instances.

    There must be at least one.
    """

    def build() -> NarrowTrees:
        numbers = np.flatnonzero(instances.placements.is_usable).astype(np.int32)
        return NarrowTrees(instances.boxes[:, numbers], numbers, np.array([0, len(numbers)]))

    return instances.derived.get(NARROW_TREES, build)


def trees_of(pool: Pool) -> NarrowTrees:
    """Return a tree for each member, whose leaves are the primitives of the pool's mesh.

    A slanted sliver is in several leaves.
    """

    def build() -> NarrowTrees:
        boxes, primitives = leaf_boxes(pool.mesh)
        return NarrowTrees(boxes, primitives, primitives.searchsorted(pool.starts))

    return pool.mesh.derived.get(NARROW_TREES, build)
