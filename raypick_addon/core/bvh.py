"""A wide bounding volume hierarchy over triangles in Morton order, walked a level at a time."""

from collections.abc import Callable

import numpy as np

from .arrays import CHUNK, Floats, Ints, Mask, chunks, run_starts, sort_with_order

LEAF_SIZE = 16
WIDTH = 32
MAX_ROOTS = 256
MORTON_BITS = 11
MAX_CELL_SIZE = 1024

_SPREAD = sum(((np.arange(1 << MORTON_BITS, dtype=np.int64) >> bit) & 1) << (3 * bit)
              for bit in range(MORTON_BITS))  # fmt: skip


class Bvh:
    """The children of node i are group i of the next level, so the tree stores no links."""

    def __init__(self, positions: Floats, triangles: Ints) -> None:
        self._count = triangles.shape[1]
        order = _morton_order(_centers(positions, triangles)).astype(np.int32)
        # The last leaf is filled with repeats, which `search` drops again.
        self._leaves = np.pad(order, (0, -len(order) % LEAF_SIZE), "edge").reshape(-1, LEAF_SIZE)
        self._levels = [_grouped(_leaf_boxes(positions, triangles, self._leaves))]
        while len(self._levels[0]) * WIDTH > MAX_ROOTS:
            self._levels.insert(0, _grouped(_union(self._levels[0])))

    @property
    def nbytes(self) -> int:
        return self._leaves.nbytes + sum(level.nbytes for level in self._levels)

    def search(self, accepts: Callable[[Floats], Mask]) -> Ints:
        """The triangles of each leaf that `accepts` passes, with all its ancestors."""
        nodes = accepts(self._levels[0]).ravel().nonzero()[0]
        for level in self._levels[1:]:
            parent, child = accepts(level.take(nodes, axis=0)).nonzero()
            nodes = nodes[parent] * WIDTH + child
        found = self._leaves.take(nodes, axis=0).ravel()
        if len(nodes) and nodes[-1] == len(self._leaves) - 1:
            return found[: len(found) - (self._leaves.size - self._count)]
        return found


def _centers(positions: Floats, triangles: Ints) -> Floats:
    centers = np.empty(triangles.shape, positions.dtype)
    for part in chunks(triangles.shape[1]):
        corners = positions.take(triangles[:, part], axis=1)
        corners *= 0.125  # Only the order matters, and neither sums nor spans may overflow.
        corners.sum(axis=1, out=centers[:, part])
    return centers


def _morton_order(centers: Floats) -> Ints:
    low = centers.min(axis=1, keepdims=True)
    size = (centers.max(axis=1, keepdims=True) - low).max()
    if size == 0:
        return np.arange(centers.shape[1])
    codes = np.empty(centers.shape[1], np.int64)
    for part in chunks(len(codes)):
        cells = ((centers[:, part] - low) / size * ((1 << MORTON_BITS) - 1)).astype(np.intp)
        x, y, z = np.take(_SPREAD, cells)
        codes[part] = x | y << 1 | z << 2
    codes, order = sort_with_order(codes)

    # A tiny dense part of a huge scene falls in one cell, so sort it again at its own scale.
    if (codes[MAX_CELL_SIZE:] == codes[:-MAX_CELL_SIZE]).any():
        bounds = np.append(run_starts(codes), len(codes))
        for run in np.flatnonzero(np.diff(bounds) > MAX_CELL_SIZE):
            cell = order[bounds[run] : bounds[run + 1]]
            cell[:] = cell[_morton_order(centers.take(cell, axis=1))]
    return order


def _leaf_boxes(positions: Floats, triangles: Ints, leaves: Ints) -> Floats:
    boxes = np.empty((2, 3, len(leaves)), positions.dtype)
    for part in chunks(len(leaves), CHUNK // LEAF_SIZE):
        vertices = triangles.take(leaves[part].T, axis=1).reshape(3 * LEAF_SIZE, -1)
        points = positions.take(vertices, axis=1)
        boxes[0, :, part], boxes[1, :, part] = points.min(axis=1), points.max(axis=1)
    return boxes


def _grouped(boxes: Floats) -> Floats:
    """From (2, 3, n) to (groups, 2, 3, WIDTH), filled up with empty boxes."""
    spare = -boxes.shape[2] % WIDTH
    padded = np.pad(boxes, ((0, 0), (0, 0), (0, spare)), constant_values=np.nan)
    return np.ascontiguousarray(padded.reshape(2, 3, -1, WIDTH).transpose(2, 0, 1, 3))


def _union(groups: Floats) -> Floats:
    low, high = np.fmin.reduce(groups[:, 0], axis=2), np.fmax.reduce(groups[:, 1], axis=2)
    return np.array([low.T, high.T])
