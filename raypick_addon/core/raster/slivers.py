"""A tree of turned rectangles around long triangles (Gottschalk, Lin and Manocha, 1996).

A sliver crosses every row of cells and holds hardly a point, so here each point seeks its sliver.
"""

import numpy as np

from ..numeric.arrays import CHUNK, SLACK, Floats, Ints, chunks, gather
from .samples import Pairs, Samples

WIDTH = 4
_CELLS = np.arange(1 << 15, dtype=np.int64)
_SPREAD: Ints = np.bitwise_or.reduce([(_CELLS >> bit & 1) << 4 * bit for bit in range(15)])


def _longest_edges(corners: Floats) -> Floats:
    """From (x y, corner, n) to (x y, end, n), all running much the same way."""
    steps = corners[:, [1, 2, 0]] - corners
    start = np.hypot(*steps).argmax(axis=0)
    step = np.take_along_axis(steps, start[None, None], axis=1)[:, 0]
    is_turned = step.T @ np.linalg.eigh(step @ step.T)[1][:, 1] < 0
    ends = np.where(is_turned, [start + 1, start], [start, start + 1]) % 3
    return np.take_along_axis(corners, ends[None], axis=1)


def _rectangles(corners: Floats, steps: Floats, slack: Floats, size: int) -> Floats:
    """Around each `size` triangles: (axis x y, middle along and across, half extents, n)."""
    starts = np.arange(0, len(slack), size)
    angles = np.arctan2(*np.add.reduceat(steps, starts, axis=1)[::-1])
    axes = np.array([np.cos(angles), np.sin(angles)])
    (x, y), (cos, sin) = corners, np.repeat(axes, size, axis=1)[:, : len(slack)]
    turned = np.array([x * cos + y * sin, y * cos - x * sin])
    low = np.minimum.reduceat(turned.min(axis=1) - slack, starts, axis=1)
    high = np.maximum.reduceat(turned.max(axis=1) + slack, starts, axis=1)
    found = np.vstack([axes, (high + low) / 2, (high - low) / 2])
    found = np.pad(found, ((0, 0), (0, -len(starts) % WIDTH)), constant_values=np.nan)
    return found.reshape(6, -1, WIDTH).transpose(0, 2, 1).copy()


def pairs_by_tree(corners: Floats, slack: Floats, samples: Samples) -> Pairs:
    """Batches of (triangle, sample) within its rectangle. `corners` is (x y, corner, n)."""
    ends = _longest_edges(corners)
    spots = ends.reshape(4, -1) - ends.min()
    a, b, c, d = gather(_SPREAD, (spots / (spots.max() or 1) * _CELLS[-1]).astype(np.intp))
    order = (a | b << 1 | c << 2 | d << 3).argsort()
    slack = slack + SLACK * np.abs(corners).max(axis=(0, 1))
    fields = [gather(field, order) for field in (corners, ends[:, 1] - ends[:, 0], slack)]
    levels = [_rectangles(fields[0], fields[1], fields[2], 1)]
    while levels[0].shape[2] > 1:
        levels.insert(0, _rectangles(fields[0], fields[1], fields[2], WIDTH ** len(levels)))
    pending = [(0, np.arange(samples.count), np.zeros(samples.count, np.intp))]
    while pending:
        depth, points, groups = pending.pop()
        if depth == len(levels):
            yield gather(order, groups), points
            continue
        for chunk in chunks(len(groups), CHUNK // WIDTH):
            cos, sin, along, across, length, width = gather(levels[depth], groups[chunk])
            x, y = samples.positions(points[chunk])
            is_near = np.abs(y * cos - x * sin - across) <= width
            child, pair = (is_near & (np.abs(x * cos + y * sin - along) <= length)).nonzero()
            pending.append((depth + 1, points[chunk][pair], groups[chunk][pair] * WIDTH + child))
