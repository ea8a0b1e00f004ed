"""The union of polygons, which is the area that a brush has painted so far.

A union is held in two ways. Its member polygons answer whether a point is inside. Its outline is
kept as loose edges, for finding where it crosses a triangle or a segment. To add a polygon, its
edges and those of the outline are split where they intersect. Each piece is then kept or dropped by
testing a point on either side of its middle.

Within this module, edges are (2, 2, n): start or end, x or y, edge. A place on an edge is a
parameter t, from 0 at its start to 1 at its end.
"""

from collections.abc import Callable

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask
from .polygon import Polygon, overlap

# In pixels: how far to each side of an edge the test points are. No shorter piece is kept.
PROBE_DISTANCE = 1e-7
# In pixels: how far past its end an edge still cuts another. A cut too many does no harm, and one
# that just meets an end must not be lost to rounding.
END_TOLERANCE = 1e-4


class Union(Polygon):
    """The area that several polygons cover. `starts` and `ends` are its outline, in no order."""

    def __init__(self) -> None:
        super().__init__(np.empty((0, 2)))
        self._members: list[Polygon] = []
        # The corners of the members' bounding boxes, each as (2, member).
        self._lows: Floats = np.empty((2, 0))
        self._highs: Floats = np.empty((2, 0))

    def contains(self, x: Floats, y: Floats) -> Mask:
        """Return which of the points with (n,) `x` and `y` are inside any member."""
        inside = np.zeros(len(x), bool)
        points = np.array([x, y])
        low = np.fmin.reduce(points, axis=1, initial=np.inf)
        high = np.fmax.reduce(points, axis=1, initial=-np.inf)
        # Newest first, as the likeliest to hold the points.
        for number in np.flatnonzero(overlap(self._lows, self._highs, low, high))[::-1]:
            member = self._members[number]
            is_in_box = overlap(member.low, member.high, points, points)  # As boxes of no size.
            near = np.flatnonzero(is_in_box & ~inside)
            if len(near):
                inside[near] = member.contains(x[near], y[near])
        return inside

    def add(self, polygon: Polygon) -> None:
        """Add a polygon, and bring the outline up to date."""
        old = np.array([self.starts, self.ends])
        new = np.array([polygon.starts, polygon.ends])
        is_near = overlap(old.min(axis=0), old.max(axis=0), polygon.low, polygon.high)
        near = old[:, :, is_near]
        # A new piece stays if neither of its sides is in the old area. So one that runs along the
        # old outline goes, or painting over that would pile up edges.
        added = _trimmed(new, near, lambda pieces: _sides_inside(pieces, self) == 0)
        # An old piece stays unless the new area has both of its sides.
        kept = _trimmed(near, new, lambda pieces: _sides_inside(pieces, self, polygon) < 2)
        if not added.size and np.array_equal(kept, near):
            return  # The polygon was covered already.
        self._members.append(polygon)
        self._lows = np.column_stack([self._lows, polygon.low])
        self._highs = np.column_stack([self._highs, polygon.high])
        outline = np.concatenate([old[:, :, ~is_near], kept, added], axis=2)
        self.starts = outline[0]
        self.ends = outline[1]
        self.low = np.minimum(self.low, polygon.low)
        self.high = np.maximum(self.high, polygon.high)
        self.is_empty = False


def _sides_inside(edges: Floats, *polygons: Polygon) -> Ints:
    """Return, for each edge, on how many of its two sides any of the polygons lies."""
    middles = edges.mean(axis=0)
    dx, dy = edges[1] - edges[0]
    offsets = np.array([dy, -dx]) * (PROBE_DISTANCE / np.hypot(dx, dy))
    x, y = np.hstack([middles + offsets, middles - offsets])
    is_inside = np.any([polygon.contains(x, y) for polygon in polygons], axis=0)
    return np.asarray(is_inside.reshape(2, -1).sum(axis=0))


def _trimmed(edges: Floats, others: Floats, keeps: Callable[[Floats], Mask]) -> Floats:
    """Split edges where `others` meet them, and return the pieces that `keeps` flags.

    Neighbouring pieces of one edge that both stay are joined again.
    """
    edge_indices, start_t, end_t = _split(edges, others)
    is_kept = keeps(_parts(edges, edge_indices, start_t, end_t))
    joins_next = is_kept[:-1] & is_kept[1:] & (edge_indices[:-1] == edge_indices[1:])
    starts_a_run = is_kept.copy()
    starts_a_run[1:] &= ~joins_next
    ends_a_run = is_kept.copy()
    ends_a_run[:-1] &= ~joins_next
    return _parts(edges, edge_indices[starts_a_run], start_t[starts_a_run], end_t[ends_a_run])


def _parts(edges: Floats, edge_indices: Ints, start_t: Floats, end_t: Floats) -> Floats:
    """Return the part of the edge `edge_indices[i]` from `start_t[i]` to `end_t[i]`, as edges."""
    starts, ends = edges[:, :, edge_indices]
    return np.array([starts * (1 - t) + ends * t for t in (start_t, end_t)])


# Parallel edges give infinity or NaN, and so make no cut. Where two run along each other, the edges
# that follow them make the cuts.
@np.errstate(all="ignore")
def _split(edges: Floats, others: Floats) -> tuple[Ints, Floats, Floats]:
    """Intersect every edge with every one of `others`, and return the pieces between the cuts.

    The results are the index of each piece's edge, and the t of its start and of its end. They are
    sorted by edge and then by t.
    """
    # Edges go down and others across, so that what is computed from both is (edge, other).
    dx, dy = (edges[1] - edges[0])[:, :, None]
    other_dx, other_dy = others[1] - others[0]
    gap_x, gap_y = others[0][:, None] - edges[0][:, :, None]
    determinant = dx * other_dy - dy * other_dx
    t = (gap_x * other_dy - gap_y * other_dx) / determinant
    other_t = (gap_x * dy - gap_y * dx) / determinant
    tolerance = END_TOLERANCE / np.hypot(other_dx, other_dy)
    meets = (t > 0) & (t < 1) & (other_t > -tolerance) & (other_t < 1 + tolerance)

    # A pair that does not meet cuts at the edge's end, which only makes a piece of no length.
    cuts = np.sort(np.where(meets, t, 1), axis=1)
    cuts = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(0, 1))
    edge_indices, places = np.nonzero(np.diff(cuts, axis=1) * np.hypot(dx, dy) > PROBE_DISTANCE)
    return edge_indices, cuts[edge_indices, places], cuts[edge_indices, places + 1]
