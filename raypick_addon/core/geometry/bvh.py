"""The bounding volume hierarchy (BVH) and its traversal, which every search of a tree shares.

A traversal serves many queries at once. It keeps a frontier of (query, node) pairs, and tests the
children of all those nodes in a few numpy calls. What a query is, be it a ray, a set of planes or a
point, is known only to the predicate.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, run_starts

# The number of children that are tested at once, which is few enough for the processor's cache.
CHILDREN_AT_ONCE = 1 << 15
# A larger frontier is halved, and more leaves are handed over at once, to bound the memory.
MAX_PAIRS = 1 << 18
# A frontier is ordered only if it has this many pairs in all, and this many for each query.
# Otherwise the extra numpy calls cost more than the nodes that they spare.
MIN_PAIRS_TO_ORDER = 2048
MIN_PAIRS_PER_QUERY = 4.0


class BVH:
    """A tree, or several side by side, whose nodes all have room for the same number of children.

    `bounds` is (node, 6, width), and holds the low and the high corner of each child's box, unless
    the builder and the predicate agree on other numbers. NaN marks a place with no child.
    `children` is (node, width): the number of a node, or ~leaf for a leaf. The nodes are stored
    level by level, the roots first.
    """

    def __init__(self, bounds: Floats, children: Ints) -> None:
        self.bounds = np.ascontiguousarray(bounds)
        self.children = np.ascontiguousarray(children, np.int32)
        self.width = children.shape[1]
        # Viewed as one item, the values of all children of a node are copied much faster.
        self._rows = self.bounds.view(f"V{self.width * bounds.itemsize}")[:, :, 0]

    @classmethod
    def from_levels(cls, levels: list[Floats]) -> "BVH":
        """Link up a complete tree, from the (node, 6, width) bounds of each level, roots first.

        Counted through a level, child i is node i of the next level, or leaf i after the last.
        """
        children, first_of_next = [], 0
        for level in levels:
            first_of_next += len(level)
            places = np.arange(level[:, 0].size, dtype=np.int32).reshape(len(level), -1)
            children.append(~places if level is levels[-1] else first_of_next + places)
        return cls(np.concatenate(levels), np.concatenate(children))

    @property
    def nbytes(self) -> int:
        return self.bounds.nbytes + self.children.nbytes

    def levels(self, root_count: int) -> list[slice]:
        """Return the nodes of each level, from the roots down."""
        levels = [slice(0, root_count)]
        while levels[-1].stop < len(self.children):
            levels.append(slice(levels[-1].stop, int(self.children[levels[-1]].max()) + 1))
        return levels

    def child_bounds(self, nodes: Ints) -> Floats:
        """Return a new (6, len(nodes) * width) array, with the bounds of all their children."""
        return self._rows.take(nodes, axis=0, mode="clip").T.copy().view(self.bounds.dtype)


class Predicate(Protocol):
    """Decides which nodes each query enters."""

    def enter(self, queries: Ints, nodes: Ints, bounds: Floats) -> tuple[Mask, Floats | None]:
        """Test the children of the node `nodes[i]` for the query `queries[i]`.

        `bounds` is (6, n * width), with the children of each node in a row, and may be overwritten.
        Return which children to enter, and for each a lower bound on its distance, or None if the
        order does not matter.
        """

    def resume(self, queries: Ints) -> Floats | float:
        """Take up the limits that the caller has lowered, before these queries go on.

        Return the distance beyond which each has nothing more to find.
        """


class _Frontier(NamedTuple):
    """Pairs of a query and a node or ~leaf. The pairs of one query are next to each other."""

    queries: Ints
    nodes: Ints
    distances: Floats | None

    def only(self, which: Ints) -> "_Frontier":
        """Return the pairs at those indices."""
        distances = None if self.distances is None else gather(self.distances, which)
        return _Frontier(gather(self.queries, which), gather(self.nodes, which), distances)


def traverse(
    bvh: BVH, predicate: Predicate, queries: Ints, roots: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Yield batches of (query, leaf) for the leaves that the predicate accepts.

    Query `queries[i]` starts at the node `roots[i]`. Near nodes are visited before far ones. If the
    caller lowers the predicate's limits between batches, as it finds hits, the far ones are
    skipped.
    """
    postponed = [_Frontier(queries, roots, None)]
    while postponed:
        frontier = postponed.pop()
        limits = predicate.resume(frontier.queries)
        if frontier.distances is not None:
            frontier = frontier.only(np.flatnonzero(frontier.distances <= limits))
        found: list[tuple[Ints, Ints]] = []
        found_count = 0
        while len(frontier.nodes):
            if len(frontier.nodes) >= MIN_PAIRS_TO_ORDER:
                frontier = _postpone_far_nodes(frontier, postponed)
            is_leaf = frontier.nodes < 0
            leaf_count = int(np.count_nonzero(is_leaf))
            if leaf_count == len(is_leaf):
                found.append((frontier.queries, ~frontier.nodes))
                break
            if leaf_count:
                leaves = frontier.only(np.flatnonzero(is_leaf))
                found.append((leaves.queries, ~leaves.nodes))
                found_count += leaf_count
                frontier = frontier.only(np.flatnonzero(~is_leaf))
            if found_count > MAX_PAIRS:
                postponed.append(frontier)
                break
            frontier = _children(bvh, predicate, frontier)
        if len(found) == 1:
            yield found[0]
        elif found:
            yield np.concatenate([q for q, _ in found]), np.concatenate([leaf for _, leaf in found])


def _children(bvh: BVH, predicate: Predicate, frontier: _Frontier) -> _Frontier:
    """Replace each node by those of its children that the predicate accepts."""
    queries, nodes, _ = frontier
    most = CHILDREN_AT_ONCE // bvh.width
    if len(nodes) <= most:
        is_entered, distances = predicate.enter(queries, nodes, bvh.child_bounds(nodes))
        entered = is_entered.nonzero()[0]
        return _Frontier(
            queries.take(entered // bvh.width, mode="clip"),
            bvh.children.take(nodes, axis=0, mode="clip").take(entered, mode="clip"),
            None if distances is None else distances.take(entered, mode="clip"),
        )
    parts = [
        _children(bvh, predicate, _Frontier(queries[chunk], nodes[chunk], None))
        for chunk in chunks(len(nodes), most)
    ]
    all_queries, all_nodes, all_distances = zip(*parts, strict=True)
    return _Frontier(
        np.concatenate(all_queries),
        np.concatenate(all_nodes),
        None if all_distances[0] is None else np.concatenate(all_distances),
    )


def _postpone_far_nodes(frontier: _Frontier, postponed: list[_Frontier]) -> _Frontier:
    """Return the pairs to go on with, and put the others on the stack.

    A node is far if it lies beyond the mean distance of the nodes of its query.
    """
    queries = frontier.queries
    count = len(frontier.queries)
    if frontier.distances is not None:
        query_count = 1 + np.count_nonzero(queries[1:] != queries[:-1])
        if count > MIN_PAIRS_PER_QUERY * query_count:
            starts = run_starts(queries)
            sizes = np.diff(starts, append=count)
            # In float64, the mean of equal distances is exact, so one node is always near.
            means = np.add.reduceat(frontier.distances, starts, dtype=np.float64) / sizes
            is_far = frontier.distances > np.repeat(means, sizes)
            if 0 < np.count_nonzero(is_far) < count:
                postponed.append(frontier.only(np.flatnonzero(is_far)))
                frontier = frontier.only(np.flatnonzero(~is_far))
    count = len(frontier.queries)
    if count > MAX_PAIRS:
        postponed.append(frontier.only(np.arange(count // 2, count)))
        frontier = frontier.only(np.arange(count // 2))
    return frontier


class Unordered:
    """The base of a predicate that wants every leaf that it accepts, in any order."""

    def resume(self, queries: Ints) -> float:
        """Return infinity, so that no node is ever skipped for its distance."""
        return np.inf
