"""Candidates for one ray or one region, which are both given as a set of planes.

The first search of a mesh is a sweep: it tests every vertex against the planes, and drops the
primitives that are wholly outside one, as outcodes do in Cohen-Sutherland clipping. That is far
cheaper than building a tree, which an edit would throw away. Later searches use a wide BVH.
"""

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from ..geometry.boxes import BoxTest, cutting_planes, planes_along_ray
from ..geometry.bvh import traverse
from ..mesh.instances import InstanceSet
from ..mesh.numbering import ids_of
from ..mesh.primitives import Primitives
from ..numeric.arrays import (
    CHUNK,
    SLACK,
    Floats,
    Ints,
    as_rows,
    chunks,
    distinct,
    expand,
    gather,
    transform,
    weighted_chunks,
)
from ..numeric.derived import DerivedData
from .builders import WideTree
from .cylinders import Cylinders

# Up to here, testing every triangle is quicker than rejecting any.
SMALL_MESH = 256
# Up to here, testing the box of every instance is quicker than a tree.
SMALL_SCENE = 8192
# A ray that meets more leaves than this is probably among slivers.
MANY_LEAVES = 128
# Of more instances than this, the small ones are listed whole and not searched one by one.
FEW_INSTANCES = 12
SMALL_INSTANCE = 4096
WIDE_TREE = "wide tree"
_ONE_QUERY = np.zeros(32, np.int32)


def near_ray(mesh: Primitives, origin: Floats, direction: Floats) -> Ints:
    """Return a superset of the triangles that one ray hits. Both vectors are (3, 1)."""
    if mesh.count <= SMALL_MESH:
        return np.arange(mesh.count)
    planes = planes_along_ray(origin, direction, mesh.extent)
    tree = _tree_if_it_pays(mesh)
    if tree is None:
        return _sweep(mesh, planes)
    leaves = _leaves_within(tree, planes)
    if len(leaves) > MANY_LEAVES:
        cylinders = mesh.derived.get(
            "cylinders", lambda: Cylinders(mesh.rows, mesh.indices, tree.leaves)
        )
        leaves = leaves[cylinders.may_hit(leaves, origin, direction, mesh.extent)]
    return tree.primitives_in(leaves)


def within(mesh: Primitives, planes: Floats) -> Ints:
    """Return a superset of the primitives that reach the positive side of every plane."""
    planes = planes[cutting_planes(mesh.bounds, planes)]
    if mesh.count <= SMALL_MESH or not len(planes):
        return np.arange(mesh.count)
    tree = _tree_if_it_pays(mesh)
    if tree is None:
        return _sweep(mesh, planes)
    found = tree.primitives_in(_leaves_within(tree, planes))
    if len(found) < mesh.count // 8:
        return found
    # Much of the mesh is quicker to read in its own order than in the tree's.
    is_found = np.zeros(mesh.count, bool)
    is_found[found] = True
    return np.flatnonzero(is_found)


def instances_within(instances: InstanceSet, planes: Floats) -> Ints:
    """Return the rising numbers of the instances whose boxes reach within the planes."""
    boxes = instances.boxes
    if boxes.shape[1] == 1 and not math.isnan(boxes[0, 0]):
        return np.zeros(1, np.intp)  # The search within it begins with much the same test.
    widened = planes.copy()
    widened[:, 3] += SLACK * np.abs(planes[:, 3])
    test = BoxTest(widened)
    if boxes.shape[1] <= SMALL_SCENE or _is_first_search(instances.derived):
        return test(boxes).nonzero()[0]
    tree = instances.derived.get(WIDE_TREE, lambda: _tree_of_boxes(boxes))
    numbers = tree.primitives_in(_leaves_within(tree, widened))
    return np.sort(numbers[test(gather(boxes, numbers))])


def instances_along(
    instances: InstanceSet, origin: Floats, direction: Floats
) -> list[tuple[float, int]]:
    """Return (a lower bound on t, number) of the instances whose boxes a ray meets, near to far."""
    if instances.boxes.shape[1] == 1:
        return [] if math.isnan(instances.boxes[0, 0]) else [(0.0, 0)]
    # The boxes are already padded for their own size.
    numbers = instances_within(instances, planes_along_ray(origin, direction, 0))
    if len(numbers) < 2:
        return [(0.0, number) for number in numbers.tolist()]
    along = (instances.boxes[:, numbers].reshape(2, 3, -1) - origin) * direction
    least = along.min(axis=0).sum(axis=0) * ((1 - SLACK) / (direction * direction).sum())
    return sorted(zip(least.tolist(), numbers.tolist(), strict=True))


def ids_within(
    instances: InstanceSet, numbers: Ints, planes: Floats, whole_elements: bool = False
) -> Iterator[Ints]:
    """Yield batches of ids that include all primitives of those instances within the planes.

    With `whole_elements`, the primitives of an element come together and in order, or not at all.
    """
    numbers = numbers[instances.placements.is_usable[numbers]]
    if len(numbers) > FEW_INSTANCES:
        is_small = instances.sizes[numbers] <= SMALL_INSTANCE
        small, numbers = numbers[is_small], numbers[~is_small]
        for chunk in weighted_chunks(instances.sizes[small], CHUNK):
            own = small[chunk]
            member, primitives = expand(np.zeros_like(own), instances.sizes[own])
            yield ids_of(gather(own, member), primitives)
    for number in numbers.tolist():
        instance = instances[number]
        mesh = instance.mesh
        found = within(mesh, instance.local_planes(planes))
        if whole_elements and len(found) < mesh.count:
            found = mesh.primitives_of(distinct(gather(mesh.elements, found)))
        start = 0
        while start < len(found):
            stop = start + CHUNK
            if whole_elements and stop < len(found):
                last = int(found[stop - 1])
                stop += mesh.span_of(int(mesh.elements[last])).stop - 1 - last
            yield instance.ids(found[start:stop])
            start = stop


def _leaves_within(tree: WideTree, planes: Floats) -> Ints:
    """Return, in rising order, the leaves whose boxes reach within all the (k, 4) planes."""
    queries = _ONE_QUERY[: len(tree.roots)]
    found = [leaves for _, leaves in traverse(tree.bvh, BoxTest(planes), queries, tree.roots)]
    return found[0] if len(found) == 1 else np.concatenate([queries[:0], *found])


def _is_first_search(derived: DerivedData) -> bool:
    """Note that a mesh or a scene is being searched, and return whether it is the first time."""
    is_first = derived.find("searched") is None
    if is_first:
        derived.keep("searched", np.empty(0))
    return is_first


def _tree_if_it_pays(mesh: Primitives) -> WideTree | None:
    """Return the wide tree of a mesh, or None at its first search."""
    if _is_first_search(mesh.derived):
        return None
    return mesh.derived.get(WIDE_TREE, lambda: WideTree(mesh.rows, mesh.indices))


def _tree_of_boxes(boxes: Floats) -> WideTree:
    """Build a tree over each box's diagonal, which has the same bounds. An empty box is a point."""
    corners = np.nan_to_num(np.hstack([boxes[:3], boxes[3:]]))
    return WideTree(as_rows(corners), np.arange(corners.shape[1]).reshape(2, -1))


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
