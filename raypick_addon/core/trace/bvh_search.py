"""Walking a tree, a whole level at a time."""

from ..geometry.boxes import BoxTest
from ..numeric.arrays import Floats, Ints
from .bvh import WIDTH, Bvh


def leaves_within(tree: Bvh, planes: Floats) -> Ints:
    accepts = BoxTest(planes)
    nodes = accepts(tree.levels[0].reshape(6, -1)).nonzero()[0]
    for level in tree.levels[1:]:
        children = level.take(nodes, axis=1).reshape(6, -1)
        parent, child = accepts(children).reshape(-1, WIDTH).nonzero()
        nodes = nodes[parent] * WIDTH + child
    return nodes


def primitives_in(tree: Bvh, leaves: Ints) -> Ints:
    found = tree.leaves.take(leaves, axis=0).ravel()
    has_last = len(leaves) and leaves[-1] == len(tree.leaves) - 1
    return found[: len(found) - tree.spare] if has_last else found
