"""A BVH of oriented rectangles around long triangles (Gottschalk, Lin and Manocha, 1996).

A sliver crosses every row of cells and holds hardly a sample, so walking its rows is a waste. Here
each sample searches for its sliver instead.
"""

import numpy as np

from ..geometry.bvh import BVH, Unordered, traverse
from ..numeric.arrays import SLACK, Floats, Ints, Mask, chunks, gather
from .samples import Pairs, Samples

WIDTH = 4
_CELLS = np.arange(1 << 15, dtype=np.int64)
_SPREAD: Ints = np.bitwise_or.reduce([(_CELLS >> bit & 1) << 4 * bit for bit in range(15)])


def _longest_edges(corners: Floats) -> Floats:
    """Return the longest edge of each (xy, corner, n) triangle, as (xy, end, n).

    The edges are turned to run much the same way, so that neighbours sort next to each other.
    """
    steps = corners[:, [1, 2, 0]] - corners
    start = np.hypot(*steps).argmax(axis=0)
    step = np.take_along_axis(steps, start[None, None], axis=1)[:, 0]
    is_turned = step.T @ np.linalg.eigh(step @ step.T)[1][:, 1] < 0
    ends = np.where(is_turned, [start + 1, start], [start, start + 1]) % 3
    return np.take_along_axis(corners, ends[None], axis=1)


def _rectangles(corners: Floats, steps: Floats, slack: Floats, size: int) -> Floats:
    """Fit a rectangle around each run of `size` triangles, along the sum of their (2, n) `steps`.

    Return them as the (node, 6, WIDTH) bounds of a level. The six numbers are the x and y of the
    axis, the middle along and across it, and the half length and half width.
    """
    starts = np.arange(0, len(slack), size)
    angles = np.arctan2(*np.add.reduceat(steps, starts, axis=1)[::-1])
    axes = np.array([np.cos(angles), np.sin(angles)])
    x, y = corners
    cos, sin = np.repeat(axes, size, axis=1)[:, : len(slack)]
    turned = np.array([x * cos + y * sin, y * cos - x * sin])
    low = np.minimum.reduceat(turned.min(axis=1) - slack, starts, axis=1)
    high = np.maximum.reduceat(turned.max(axis=1) + slack, starts, axis=1)
    found = np.vstack([axes, (high + low) / 2, (high - low) / 2])
    found = np.pad(found, ((0, 0), (0, -len(starts) % WIDTH)), constant_values=np.nan)
    return found.reshape(6, -1, WIDTH).transpose(1, 0, 2)


class _Holds(Unordered):
    """The predicate: a sample enters the rectangles that it lies in."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples

    def enter(self, queries: Ints, nodes: Ints, bounds: Floats) -> tuple[Mask, None]:
        """Return which children to enter. Their order does not matter."""
        cos, sin, along, across, length, width = bounds.reshape(6, -1, WIDTH).swapaxes(1, 2).copy()
        x, y = self._samples.positions(queries)
        is_near = np.abs(y * cos - x * sin - across) <= width
        return (is_near & (np.abs(x * cos + y * sin - along) <= length)).T.ravel(), None


def pairs_by_tree(corners: Floats, slack: Floats, samples: Samples) -> Pairs:
    """Yield batches of (triangle, sample), for each sample within the triangle's rectangle.

    The triangles are (xy, corner, n), and each is widened by its `slack`. They are sorted along a
    Morton curve through the four coordinates of their longest edge.
    """
    ends = _longest_edges(corners)
    spots = ends.reshape(4, -1) - ends.min()
    a, b, c, d = gather(_SPREAD, (spots / (spots.max() or 1) * _CELLS[-1]).astype(np.intp))
    order = (a | b << 1 | c << 2 | d << 3).argsort()
    slack = slack + SLACK * np.abs(corners).max(axis=(0, 1))
    corners, steps, slack = (gather(v, order) for v in (corners, ends[:, 1] - ends[:, 0], slack))
    levels = [_rectangles(corners, steps, slack, 1)]
    while len(levels[0]) > 1:
        levels.insert(0, _rectangles(corners, steps, slack, WIDTH ** len(levels)))
    tree, queries = BVH.from_levels(levels), np.arange(samples.count)
    for found, leaves in traverse(tree, _Holds(samples), queries, np.zeros_like(queries)):
        for chunk in chunks(len(found)):
            yield gather(order, leaves[chunk]), found[chunk]
