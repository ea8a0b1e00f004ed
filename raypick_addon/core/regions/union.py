"""The union of polygons, as a brush paints it: each new outline and the old one trim each other."""

from collections.abc import Callable

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask
from .polygon import Polygon, overlap

# In pixels: how far to each side of an edge to look, to tell whether it is on the outline.
ASIDE = 1e-7


class Union(Polygon):
    """The area that several polygons cover. Its edges are what is left of theirs, in no order."""

    def __init__(self) -> None:
        super().__init__(np.empty((0, 2)))
        self._members: list[Polygon] = []
        self._bounds: Floats = np.empty((2, 2, 0))

    def contains(self, x: Floats, y: Floats) -> Mask:
        inside, points = np.zeros(len(x), bool), np.array([x, y])
        low, high = points.min(axis=1, initial=np.inf), points.max(axis=1, initial=-np.inf)
        # Newest first, as the likeliest to hold the points.
        for number in np.flatnonzero(overlap(self._bounds[0], self._bounds[1], low, high))[::-1]:
            member = self._members[number]
            near = np.flatnonzero(~inside & overlap(member.low, member.high, points, points))
            if len(near):
                inside[near] = member.contains(x[near], y[near])
        return inside

    def add(self, polygon: Polygon) -> None:
        """Add a polygon, and keep only those pieces of edges that have the outside on one side."""
        old, new = np.array([self.starts, self.ends]), np.array([polygon.starts, polygon.ends])
        is_near = overlap(old.min(axis=0), old.max(axis=0), polygon.low, polygon.high)
        near = old[:, :, is_near]
        # What runs along the old outline is dropped too, or painting over it would pile up edges.
        added = _trimmed(new, near, lambda pieces: _sides_inside(pieces, self) == 0)
        kept = _trimmed(near, new, lambda pieces: _sides_inside(pieces, self, polygon) < 2)
        if not added.size and np.array_equal(kept, near):
            return
        self._members.append(polygon)
        self._bounds = np.dstack([self._bounds, np.array([polygon.low, polygon.high])])
        self.starts, self.ends = np.dstack([old[:, :, ~is_near], kept, added])
        self.low, self.high = np.minimum(self.low, polygon.low), np.maximum(self.high, polygon.high)
        self.is_empty = False


def _sides_inside(edges: Floats, *polygons: Polygon) -> Ints:
    """Count on how many of its two sides the middle of each edge is in any of the polygons."""
    middle, (x, y) = edges.mean(axis=0), edges[1] - edges[0]
    aside = np.array([y, -x]) * (ASIDE / np.hypot(x, y))
    points = np.hstack([middle + aside, middle - aside])
    is_inside = np.any([polygon.contains(*points) for polygon in polygons], axis=0)
    return np.asarray(is_inside.reshape(2, -1).sum(axis=0))


def _trimmed(edges: Floats, others: Floats, keeps: Callable[[Floats], Mask]) -> Floats:
    """Cut (start or end, axis, n) edges where `others` meet them, and return the pieces to keep."""
    edge, first, last = _pieces(edges, others)
    is_kept = keeps(_stretches(edges, edge, first, last))
    # Neighbours that both stay are joined again.
    is_joined = is_kept[1:] & is_kept[:-1] & (edge[1:] == edge[:-1])
    opens, closes = is_kept.copy(), is_kept.copy()
    opens[1:] &= ~is_joined
    closes[:-1] &= ~is_joined
    return _stretches(edges, edge[opens], first[opens], last[closes])


def _stretches(edges: Floats, edge: Ints, first: Floats, last: Floats) -> Floats:
    """Return the part of each `edge` between two shares of it, as (start or end, axis, n)."""
    shares = np.array([first, last])[:, None]
    return np.asarray(edges[0][:, edge] * (1 - shares) + edges[1][:, edge] * shares)


@np.errstate(all="ignore")
def _pieces(edges: Floats, others: Floats) -> tuple[Ints, Floats, Floats]:
    """Cut edges where `others` meet them. Return each piece's edge, and its first and
    last share.
    """
    (x, y), (other_x, other_y) = (edges[1] - edges[0])[:, :, None], others[1] - others[0]
    gap_x, gap_y = others[0][:, None] - edges[0][:, :, None]
    turn = x * other_y - y * other_x
    along, along_other = (gap_x * other_y - gap_y * other_x) / turn, (gap_x * y - gap_y * x) / turn
    # A cut too many does no harm, and one that just meets an end must not be lost to rounding.
    reach = 0.5 + 1000 * ASIDE / np.hypot(other_x, other_y)
    meets = (along > 0) & (along < 1) & (np.abs(along_other - 0.5) < reach)
    shares = np.sort(np.where(meets, along, 1), axis=1)
    shares = np.pad(shares, ((0, 0), (1, 1)), constant_values=(0, 1))
    edge, step = np.nonzero(np.diff(shares, axis=1) * np.hypot(x, y) > ASIDE)
    return edge, shares[edge, step], shares[edge, step + 1]
