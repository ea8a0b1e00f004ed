"""A region of the screen: any closed polygon, filled by the even-odd rule as Blender's lasso is."""

from collections.abc import Iterator

import numpy as np

from ..numeric.arrays import CHUNK, Floats, Ints, Mask, expand, weighted_chunks

# With more edges than this, it pays to sort the points by y.
FEW_EDGES = 8


class Polygon:
    """`starts` and `ends` are the (2, n) ends of its edges, and `low` and `high` its bounds."""

    def __init__(self, points: Floats) -> None:
        """`points` is (n, 2), and the last is joined to the first."""
        following = np.roll(points, -1, axis=0)
        has_length = (points != following).any(axis=1)
        self.starts = points[has_length].T
        self.ends = following[has_length].T
        self.is_empty = self.starts.shape[1] < 3
        self.low = self.starts.min(axis=1, initial=np.inf)
        self.high = self.starts.max(axis=1, initial=-np.inf)
        # Each edge runs upwards, so that one drawn there and back cancels exactly.
        rising = self.starts[1] < self.ends[1]
        lower = np.where(rising, self.starts, self.ends)
        upper = np.where(rising, self.ends, self.starts)
        self._sloped = np.vstack([lower, upper])[:, lower[1] != upper[1]]

    def contains(self, x: Floats, y: Floats) -> Mask:
        """Return which points are inside: those with an odd number of edges to their right."""
        inside = np.zeros(len(x), bool)
        if self._sloped.shape[1] <= FEW_EDGES:
            for x0, y0, x1, y1 in self._sloped.T:
                inside ^= (y0 <= y) & (y < y1) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
            return inside
        order = y.argsort()
        x, y = x[order], y[order]
        first = y.searchsorted(self._sloped[1])
        past = y.searchsorted(self._sloped[3])
        for batch in weighted_chunks(past - first, 4 * CHUNK):
            edge, point = expand(first[batch], past[batch] - first[batch])
            x0, y0, x1, y1 = self._sloped[:, batch]
            crosses = x[point] < x0[edge] + (y[point] - y0[edge]) * ((x1 - x0) / (y1 - y0))[edge]
            if len(crossed := point[crosses]):
                start = crossed.min()
                is_odd = np.bincount(crossed - start) & 1 == 1
                inside[order[start : start + len(is_odd)]] ^= is_odd
        return inside

    def edges_near(self, low: Floats, high: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Yield batches of (edge, box) whose bounds overlap. The boxes' corners are (2, n).

        The outline is halved until few pairs are left, so that a long lasso does not meet every
        box.
        """
        edge_low = np.minimum(self.starts, self.ends)
        edge_high = np.maximum(self.starts, self.ends)
        pending = [(0, self.starts.shape[1], np.arange(low.shape[1]), low, high)]
        while pending:
            first, past, boxes, low, high = pending.pop()
            if past - first == 1 or (past - first) * len(boxes) <= 8 * CHUNK:
                edges = slice(first, past)
                overlaps = overlap(edge_low[:, edges, None], edge_high[:, edges, None], low, high)
                edge, box = overlaps.nonzero()
                if len(edge):
                    yield edge + first, boxes[box]
                continue
            middle = (first + past) // 2
            for half in (slice(first, middle), slice(middle, past)):
                bounds = edge_low[:, half].min(axis=1), edge_high[:, half].max(axis=1)
                near = np.flatnonzero(overlap(*bounds, low, high))
                pending.append((half.start, half.stop, boxes[near], low[:, near], high[:, near]))


def overlap(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Mask:
    """Return whether rectangles overlap. Each corner has x and y in its first axis."""
    in_x = (low[0] <= other_high[0]) & (other_low[0] <= high[0])
    return np.asarray(in_x & (low[1] <= other_high[1]) & (other_low[1] <= high[1]))
