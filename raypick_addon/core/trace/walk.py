"""The walk through a scene: first the tree of its instances, and then the tree of each mesh.

Rays and points both take it. They differ only in their predicates, and in what they do with the
triangles that are reached.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ..geometry.bvh import BVH, Predicate, traverse
from ..geometry.rays import columns
from ..mesh.instances import InstanceSet
from ..mesh.numbering import ids_of
from ..mesh.pools import Pool
from ..numeric.arrays import CHUNK, Floats, Ints, chunks, gather
from .trees import top_level_tree, trees_of

# The number of pairs of a query and an instance that enter the meshes together.
VISITS_AT_ONCE = 1 << 16


class BatchPredicate(Predicate, Protocol):
    """A predicate for the queries 0 to n - 1, of which only those in `live` meet their tree."""

    live: Ints


P = TypeVar("P", bound=BatchPredicate)


class Leaves(NamedTuple):
    """Pairs of a query and a triangle, whose (axis, corner, n) corners are in its object's space.

    `rows` are the caller's numbers for the queries, and `queries` are the predicate's.
    """

    rows: Ints
    queries: Ints
    ids: Ints
    corners: Floats


def instances_met(
    instances: InstanceSet, rows: Ints, predicate_for: Callable[[Floats], BatchPredicate]
) -> Iterator[tuple[Ints, Ints]]:
    """Yield batches of (row, instance). `predicate_for` gets the scene's (6, 1) box."""
    usable = instances.placements.is_usable
    if not usable.any():
        return
    if len(usable) == 1:  # The tree of its mesh begins with the same test.
        yield rows, np.zeros_like(rows)
        return
    tree = top_level_tree(instances)
    test = predicate_for(tree.boxes)
    for queries, numbers in traverse(tree.bvh, test, test.live, np.zeros_like(test.live)):
        for chunk in chunks(len(queries), VISITS_AT_ONCE):
            yield gather(rows, queries[chunk]), numbers[chunk]


def triangles_met(
    instances: InstanceSet,
    rows: Ints,
    numbers: Ints,
    predicate_for: Callable[[Ints, Ints, Floats], P],
    bvh_of: Callable[[Pool], BVH] = lambda pool: trees_of(pool).bvh,
) -> Iterator[tuple[P, Leaves]]:
    """Search the usable instance `numbers[i]` for the query `rows[i]`, a pool at a time.

    `predicate_for` gets some rows, the number of each one's instance, and the (6, n) box of each
    one's mesh. The last two have a single entry if all share it.
    """
    placed = instances.placements
    for pool, where in placed.by_pool(numbers):
        row, own = rows[where], numbers[where]
        roots = gather(placed.slots, own)
        shared = slice(1) if (own == own[0]).all() else slice(None)
        test = predicate_for(row, own[shared], columns(trees_of(pool).boxes, roots[shared]))
        first_ids = ids_of(own, -gather(pool.starts, roots))
        for queries, triangles in traverse(bvh_of(pool), test, test.live, gather(roots, test.live)):
            for chunk in chunks(len(queries), CHUNK // 4):
                query, triangle = queries[chunk], triangles[chunk]
                ids = gather(first_ids, query) + triangle
                yield test, Leaves(gather(row, query), query, ids, pool.mesh.corners(triangle))
