"""Two ways to build a BVH, both by sorting along a Morton curve (Lauterbach et al., 2009).

A wide tree is quick to build and has few levels, which suits one query at a time. A narrow tree
takes several times as long to build and has far tighter boxes, which suits batches.
"""

import numpy as np

from ..geometry.bvh import BVH
from ..numeric.arrays import (
    CHUNK,
    Floats,
    Ints,
    chunks,
    gather,
    largest,
    run_starts,
    smallest,
    sort_order,
)

WIDE, NARROW = 32, 4
# A leaf of a wide tree holds this many primitives.
LEAF_SIZE = 16
# The primitives of a more crowded cell of the curve are sorted again, at the cell's own scale.
MAX_CELL_SIZE = 1024
# The bits of a narrow tree's sort key: the tree's number, one for a huge box, and the curve.
CURVE_BITS = 16
# A box is huge if it is this many times the mean size, and spans this fraction of its tree.
HUGE_SIZE, HUGE_FRACTION = 8, 1 / 8

_BITS = 10
_CELLS = np.arange(1 << _BITS, dtype=np.int32)
# Each number with two zeros put in between its bits.
_SPREAD: Ints = np.bitwise_or.reduce([(_CELLS >> bit & 1) << 3 * bit for bit in range(_BITS)])


class WideTree:
    """A wide BVH over primitives, which are given as vertex rows and (corner, n) indices.

    `leaves` is (leaf, LEAF_SIZE), and lists the primitives of each leaf. Repeats fill the last.
    """

    def __init__(self, vertex_rows: Floats, indices: Ints) -> None:
        order = _morton_order(_box_centers(vertex_rows, indices))
        self.leaves = np.empty((-(-len(order) // LEAF_SIZE), LEAF_SIZE), np.int32)
        self.leaves[-1] = order[-1]
        self.leaves.ravel()[: len(order)] = order
        self._repeats = self.leaves.size - len(order)
        levels = [_grouped(_leaf_boxes(vertex_rows, indices, self.leaves))]
        while len(levels[0]) > WIDE // 4:
            levels.insert(0, _grouped(_unions(levels[0])))
        # Testing all of the top few nodes at once spares a single query the level above them.
        self.bvh = BVH.from_levels(levels)
        self.roots = np.arange(len(levels[0]), dtype=np.int32)

    @property
    def nbytes(self) -> int:
        return self.bvh.nbytes + self.leaves.nbytes

    def primitives_in(self, leaves: Ints) -> Ints:
        """Return the primitives of some leaves, which must be in rising order."""
        found = self.leaves.take(leaves, axis=0).ravel()
        has_last = len(leaves) and leaves[-1] == len(self.leaves) - 1
        return found[: len(found) - self._repeats] if has_last else found


def _box_centers(vertex_rows: Floats, indices: Ints) -> Floats:
    """Return the (3, n) centres of the primitives' boxes, at a scale that cannot overflow."""
    centers = np.empty((3, indices.shape[1]), vertex_rows.dtype)
    for chunk in chunks(indices.shape[1]):
        corners = vertex_rows.take(indices[:, chunk], axis=0, mode="clip")
        centers[:, chunk] = (smallest(corners) * 0.25 + largest(corners) * 0.25).T[:3]
    return centers


def _interleaved(cells: Ints) -> Ints:
    """Return the Morton codes of (3, n) cells, which have at most ten bits in each axis."""
    x, y, z = gather(_SPREAD, cells)
    return np.asarray(x | y << 1 | z << 2)


def _morton_order(centers: Floats) -> Ints:
    """Return the order of (3, n) points along the curve. The points are overwritten."""
    centers -= centers.min(axis=1, keepdims=True)
    size = centers.max()
    if size == 0:
        return np.arange(centers.shape[1])
    codes = np.empty(centers.shape[1], np.int32)
    for chunk in chunks(len(codes)):
        codes[chunk] = _interleaved((centers[:, chunk] / size * _CELLS[-1].item()).astype(np.intp))
    order = sort_order(codes)

    # A tiny dense part of a huge scene falls in one cell, so sort it again at its own scale.
    spot_checks = codes[order[:: MAX_CELL_SIZE // 2]]
    if (spot_checks[1:] == spot_checks[:-1]).any():
        bounds = np.append(run_starts(codes[order]), len(codes))
        for run in np.flatnonzero(np.diff(bounds) > MAX_CELL_SIZE):
            cell = order[bounds[run] : bounds[run + 1]]
            cell[:] = cell[_morton_order(gather(centers, cell))]
    return order


def _leaf_boxes(vertex_rows: Floats, indices: Ints, leaves: Ints) -> Floats:
    """Return the (6, leaf) boxes around the primitives that `leaves` lists for each."""
    boxes = np.empty((6, len(leaves)), vertex_rows.dtype)
    for chunk in chunks(len(leaves), CHUNK // LEAF_SIZE // 2):
        vertices = gather(indices, leaves[chunk].T).reshape(len(indices) * LEAF_SIZE, -1)
        points = vertex_rows.take(vertices, axis=0, mode="clip")
        boxes[:3, chunk], boxes[3:, chunk] = points.min(axis=0).T[:3], points.max(axis=0).T[:3]
    return boxes


def _grouped(boxes: Floats) -> Floats:
    """Turn (6, n) boxes into the (node, 6, WIDE) bounds of their parents' children."""
    filled = np.pad(boxes, ((0, 0), (0, -boxes.shape[1] % WIDE)), constant_values=np.nan)
    return filled.reshape(6, -1, WIDE).transpose(1, 0, 2)


def _unions(bounds: Floats) -> Floats:
    """Return the (6, node) box around the children of each node."""
    low = np.fmin.reduce(bounds[:, :3], axis=2)
    high = np.fmax.reduce(bounds[:, 3:], axis=2)
    return np.vstack([low.T, high.T])


class NarrowTrees:
    """Narrow trees over runs of (6, n) boxes, built together and stored in one BVH.

    Tree i holds the boxes from `starts[i]` up to `starts[i + 1]`, of which there must be at least
    one. A leaf is one box, and has the number that `items` gives that box. `boxes` is (6, tree).
    """

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, boxes: Floats, items: Ints, starts: Ints) -> None:
        boxes = _rounded_outwards(boxes)
        low = np.minimum.reduceat(boxes[:3], starts[:-1], axis=1)
        high = np.maximum.reduceat(boxes[3:], starts[:-1], axis=1)
        self.boxes = np.vstack([low, high]).astype(np.float64)
        keys = _sort_keys(boxes, starts, self.boxes)
        order = keys.argsort()
        levels = _split_top_down(gather(keys, order), starts)
        self.bvh = _linked_bottom_up(levels, boxes, order, items)

    @property
    def nbytes(self) -> int:
        return self.bvh.nbytes + self.boxes.nbytes


def _rounded_outwards(boxes: Floats) -> Floats:
    """Return (6, n) boxes in float32 that hold the given ones."""
    if boxes.dtype == np.float32:
        return boxes
    outwards = np.array([-np.inf] * 3 + [np.inf] * 3, np.float32)[:, None]
    return np.asarray(np.nextafter(boxes.astype(np.float32), outwards))


def _sort_keys(boxes: Floats, starts: Ints, tree_boxes: Floats) -> Ints:
    """Return keys that sort boxes by tree, then the huge ones apart, and then along the curve.

    Left among the others, a floor would blow up every node on the way down to it.
    """
    counts = np.diff(starts)
    trees = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    extents = np.maximum(largest(tree_boxes[3:] - tree_boxes[:3]), 1e-300)
    sizes = largest(boxes[3:] - boxes[:3])
    mean_sizes = np.add.reduceat(sizes, starts[:-1], dtype=np.float64) / counts
    is_huge = sizes > gather(np.maximum(HUGE_SIZE * mean_sizes, HUGE_FRACTION * extents), trees)
    scales = ((1 << CURVE_BITS) - 1) / extents
    keys = np.empty(len(trees), np.int64)
    for chunk in chunks(len(keys)):
        tree = trees[chunk]
        centers = np.add(boxes[:3, chunk], boxes[3:, chunk], dtype=np.float64) / 2
        places = (centers - gather(tree_boxes[:3], tree)) * gather(scales, tree)
        cells = places.astype(np.int32) & (1 << CURVE_BITS) - 1
        curve = _interleaved(cells >> _BITS).astype(np.int64) << 3 * _BITS
        curve |= _interleaved(cells & _CELLS[-1])
        keys[chunk] = (2 * tree.astype(np.int64) + is_huge[chunk]) << 3 * CURVE_BITS | curve
    return keys


def _split_top_down(keys: Ints, starts: Ints) -> list[tuple[Ints, Ints]]:
    """Cut runs of sorted keys into four again and again, until each part has one key or none.

    For each level, return where the parts begin and how long they are, both as (node, NARROW).
    """
    levels: list[tuple[Ints, Ints]] = []
    first = starts[:-1].astype(np.int32)
    size = np.diff(starts).astype(np.int32)
    places = np.arange(NARROW, dtype=np.int32)
    while len(first):
        part_firsts = first[:, None] + places
        part_sizes = (places < size[:, None]).astype(np.int32)
        long = np.flatnonzero(size > NARROW)
        part_firsts[long], part_sizes[long] = _cut_in_four(keys, first[long], size[long])
        levels.append((part_firsts, part_sizes))
        inner = np.flatnonzero(part_sizes > 1)
        first = part_firsts.take(inner)
        size = part_sizes.take(inner)
    return levels


def _cut_in_four(keys: Ints, first: Ints, size: Ints) -> tuple[Ints, Ints]:
    """Cut the longest part of each run three times, where the highest bit of its keys changes."""
    firsts, sizes = np.zeros((2, len(first), NARROW), np.int32)
    firsts[:, 0], sizes[:, 0] = first, size
    rows = np.arange(len(first)) * NARROW
    for new in range(1, NARROW):
        longest = rows + sizes.argmax(axis=1)
        first = firsts.take(longest)
        size = sizes.take(longest)
        last_key = gather(keys, first + size - 1)
        differences = gather(keys, first) ^ last_key
        bit = np.maximum(np.frexp(differences)[1] - 1, 0)
        cut = np.where(differences, keys.searchsorted(last_key >> bit << bit), first + size // 2)
        sizes.ravel()[longest] = cut - first
        firsts[:, new], sizes[:, new] = cut, first + size - cut
    return firsts, sizes


def _linked_bottom_up(
    levels: list[tuple[Ints, Ints]], boxes: Floats, order: Ints, items: Ints
) -> BVH:
    """Give each part of `_split_top_down` its box and its link. `order` sorts the boxes."""
    end = sum(len(firsts) for firsts, _ in levels)
    bounds = np.empty((end, 6, NARROW), np.float32)
    children = np.empty((end, NARROW), np.int32)
    below: Floats = np.empty((6, 0), np.float32)
    for firsts, sizes in reversed(levels):
        own_boxes = gather(order, firsts.ravel())
        level = gather(boxes, own_boxes)
        links = ~gather(items, own_boxes)
        inner = np.flatnonzero(sizes > 1)
        empty = np.flatnonzero(sizes == 0)
        links[inner] = end + np.arange(len(inner))
        for row, row_below in zip(level, below, strict=True):
            row[inner], row[empty] = row_below, np.nan
        nodes = slice(end - len(firsts), end)
        level = level.reshape(6, -1, NARROW)
        bounds[nodes], children[nodes] = level.transpose(1, 0, 2), links.reshape(-1, NARROW)
        below = level[:, :, 0].copy()
        end = nodes.start
        for child in range(1, NARROW):
            np.fmin(below[:3], level[:3, :, child], out=below[:3])
            np.fmax(below[3:], level[3:, :, child], out=below[3:])
    return BVH(bounds, children)
