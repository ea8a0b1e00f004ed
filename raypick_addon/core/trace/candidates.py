"""The coarse rejection of primitives: by one sweep, or by a tree once that pays."""

from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from ..geometry.boxes import cutting_planes, planes_along_ray
from ..mesh.primitives import Primitives
from ..numeric.arrays import Floats, Ints, chunks, gather, largest, smallest, transform
from . import bvh_builder
from .box_tree import BoxTree
from .bvh import Bvh
from .bvh_search import leaves_within, primitives_in
from .cylinders import Cylinders

# Up to here, testing every triangle is quicker than rejecting any.
SMALL_MESH = 256
# A ray that meets more leaves than this is probably among slivers.
MANY_LEAVES = 128

# Each lasts as long as its mesh. A tree of None marks a mesh that has been searched once.
trees: WeakKeyDictionary[Primitives, Bvh | None] = WeakKeyDictionary()
_cylinders: WeakKeyDictionary[Primitives, Cylinders] = WeakKeyDictionary()
_box_trees: WeakKeyDictionary[Primitives, BoxTree] = WeakKeyDictionary()


def index_bytes(mesh: Primitives) -> int:
    return sum(held.nbytes for kept in (trees, _cylinders, _box_trees) if (held := kept.get(mesh)))


def box_tree_of(mesh: Primitives, padding: float = 0.0) -> BoxTree:
    if mesh not in _box_trees:
        boxes = np.empty((6, mesh.count), mesh.rows.dtype)
        for chunk in chunks(mesh.count):
            corners = mesh.rows.take(mesh.indices[:, chunk], axis=0, mode="clip")
            boxes[:3, chunk] = smallest(corners).T[:3] - padding
            boxes[3:, chunk] = largest(corners).T[:3] + padding
        _box_trees[mesh] = BoxTree(boxes)
    return _box_trees[mesh]


def near_ray(mesh: Primitives, origin: Floats, direction: Floats) -> Ints:
    """A superset of the triangles that one ray hits."""
    if mesh.count <= SMALL_MESH:
        return np.arange(mesh.count)
    planes, tree = planes_along_ray(origin, direction, mesh.extent), _tree_if_it_pays(mesh)
    if tree is None:
        return _sweep(mesh, planes)
    leaves = leaves_within(tree, planes)
    if len(leaves) > MANY_LEAVES:
        if mesh not in _cylinders:
            _cylinders[mesh] = Cylinders(mesh.rows, mesh.indices, tree.leaves)
        leaves = leaves[_cylinders[mesh].are_met(leaves, origin, direction, mesh.extent)]
    return primitives_in(tree, leaves)


def within(mesh: Primitives, planes: Floats) -> Ints:
    """A superset of the primitives that reach the positive side of every plane."""
    planes = planes[cutting_planes(mesh.bounds, planes)]
    if mesh.count <= SMALL_MESH or not len(planes):
        return np.arange(mesh.count)
    tree = _tree_if_it_pays(mesh)
    if tree is None:
        return _sweep(mesh, planes)
    found = primitives_in(tree, leaves_within(tree, planes))
    if len(found) < mesh.count // 8:
        return found
    # Much of the mesh is quicker to read in its own order than in the tree's.
    is_found = np.zeros(mesh.count, bool)
    is_found[found] = True
    return np.flatnonzero(is_found)


def _tree_if_it_pays(mesh: Primitives) -> Bvh | None:
    """One sweep is far cheaper than a tree, so the tree waits for a second search."""
    tree = trees.get(mesh)
    if tree is None:
        tree = trees[mesh] = bvh_builder.build(mesh.rows, mesh.indices) if mesh in trees else None
    return tree


def _sweep(mesh: Primitives, planes: Floats) -> Ints:
    """Drop the primitives whose vertices are all outside the same plane."""
    planes = planes[:8]  # One bit each; fewer planes only let more through.
    bits = (1 << np.arange(len(planes), dtype=np.uint8))[:, None]
    outside = np.empty(mesh.positions.shape[1], np.uint8)
    for chunk in chunks(len(outside)):
        is_outside = transform(planes, mesh.positions[:, chunk].astype(np.float64)) < 0
        (is_outside * bits).sum(axis=0, dtype=np.uint8, out=outside[chunk])
    keep = np.empty(mesh.count, bool)
    for chunk in chunks(mesh.count):
        keep[chunk] = reduce(np.bitwise_and, gather(outside, mesh.indices[:, chunk])) == 0
    return np.flatnonzero(keep)
