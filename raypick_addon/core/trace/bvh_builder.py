"""Building a tree by sorting along a Morton curve (Lauterbach et al., Eurographics 2009)."""

import numpy as np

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
from .bvh import LEAF_SIZE, WIDTH, Bvh

MAX_ROOTS = 256
MORTON_BITS = 10
MAX_CELL_SIZE = 1024

_CELLS = np.arange(1 << MORTON_BITS, dtype=np.int32)
_SPREAD: Ints = np.asarray(
    np.sum([(_CELLS >> bit & 1) << 3 * bit for bit in range(MORTON_BITS)], 0, np.int32)
)


def build(vertex_rows: Floats, indices: Ints) -> Bvh:
    order = _morton_order(_box_centers(vertex_rows, indices))
    leaves = np.empty((-(-len(order) // LEAF_SIZE), LEAF_SIZE), np.int32)
    leaves[-1] = order[-1]
    leaves.ravel()[: len(order)] = order
    levels = [_grouped(_leaf_boxes(vertex_rows, indices, leaves))]
    while levels[0][0].size > MAX_ROOTS:
        levels.insert(0, _grouped(_union(levels[0])))
    return Bvh(levels, leaves, leaves.size - len(order))


def _box_centers(vertex_rows: Floats, indices: Ints) -> Floats:
    """As (3, n), at a scale that cannot overflow."""
    centers = np.empty((3, indices.shape[1]), vertex_rows.dtype)
    for chunk in chunks(indices.shape[1]):
        corners = vertex_rows.take(indices[:, chunk], axis=0, mode="clip")
        centers[:, chunk] = (smallest(corners) * 0.25 + largest(corners) * 0.25).T[:3]
    return centers


def _morton_order(centers: Floats) -> Ints:
    centers -= centers.min(axis=1, keepdims=True)
    size = centers.max()
    if size == 0:
        return np.arange(centers.shape[1])
    codes = np.empty(centers.shape[1], np.int32)
    for chunk in chunks(len(codes)):
        x, y, z = gather(_SPREAD, (centers[:, chunk] / size * _CELLS[-1].item()).astype(np.intp))
        codes[chunk] = x | y << 1 | z << 2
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
    unions = np.empty((6, len(leaves)), vertex_rows.dtype)
    for chunk in chunks(len(leaves), CHUNK // LEAF_SIZE // 2):
        vertices = gather(indices, leaves[chunk].T).reshape(len(indices) * LEAF_SIZE, -1)
        points = vertex_rows.take(vertices, axis=0, mode="clip")
        unions[:3, chunk], unions[3:, chunk] = points.min(axis=0).T[:3], points.max(axis=0).T[:3]
    return unions


def _grouped(boxes: Floats) -> Floats:
    """From (6, n) to (6, groups, WIDTH), filled up with empty boxes."""
    spare = -boxes.shape[1] % WIDTH
    return np.pad(boxes, ((0, 0), (0, spare)), constant_values=np.nan).reshape(6, -1, WIDTH)


def _union(groups: Floats) -> Floats:
    return np.vstack([np.fmin.reduce(groups[:3], axis=2), np.fmax.reduce(groups[3:], axis=2)])
