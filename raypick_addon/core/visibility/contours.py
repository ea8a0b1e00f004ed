"""Contours: the edges at which a surface ends or folds over on the screen (Appel, 1967).

What is covered at one point stays covered until it passes a contour, or through the surface. So a
sliver need only be tested near contours, and not be cut by each of the thousand slivers that lie
across it.
"""

from collections.abc import Iterable

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, gather, hashed, run_starts
from ..raster.projection import Projection
from ..raster.slivers import SliverTree
from .fragments import Fragments
from .occluded_areas import MARGIN
from .occlusion_map import labels_of

# A sliver is this many pixels long at least, and this many times its width.
SLENDER = 16
MANY_SLIVERS = 200


@np.errstate(all="ignore")
def are_sliced(fragments: Fragments, points: Floats, lines: Floats) -> Mask:
    """Flag the slivers of which the occluder hides only a short slice, if there are many such.

    `lines` is (line, coefficient, n) and bounds each occluded area. `points` has a (2, n) point
    within each area. The hidden length is the distance from that point to the nearest line,
    forwards and backwards along the sliver.
    """
    low, high = fragments.bounds
    is_sliced = np.asarray(np.maximum(*(high - low)[:2]) > SLENDER)
    if np.count_nonzero(is_sliced) >= MANY_SLIVERS:
        cos, sin, _, _, length, width = fragments.rectangles
        a, b, c = lines.transpose(1, 0, 2)
        rates = (a * cos + b * sin) / (a * points[0] + b * points[1] + c)
        hidden_length = 1 / np.fmax.reduce(rates).clip(min=0) + 1 / np.fmax.reduce(-rates).clip(
            min=0
        )
        is_sliced &= SLENDER * np.maximum(hidden_length / 2, width) < length
    return is_sliced & (np.count_nonzero(is_sliced) >= MANY_SLIVERS)


def _unpaired_edges(surfaces: Iterable[tuple[Projection, Ints]], backfaces: bool) -> Floats:
    """Return the (xy, end, n) edges beyond which no triangle goes on.

    All triangles are wound the same way on the screen. An edge is then inside a surface if some
    other triangle runs along it backwards, which hashes of the ends tell.
    """
    found = []
    for projection, triangles in surfaces:
        for pieces in projection.pieces(triangles):
            facing = projection.facing(pieces)
            corners = np.array([pieces.x, pieces.y, pieces.depth + projection.instance.offset])
            corners = np.where(facing * projection.front_sign > 0, corners, corners[:, ::-1])
            found.append(corners.compress((np.abs(facing) if backfaces else facing) > 0, axis=2))
    starts = np.concatenate(found, axis=2).clip(-1e18, 1e18).astype(np.float32)
    one = hashed(labels_of(starts[:2]) + starts[2].view(np.uint32))
    other = np.roll(one, -1, axis=0)
    keys = np.sort(hashed(one) + other, axis=None)
    wanted = hashed(other) + one
    is_unpaired = gather(keys, keys.searchsorted(wanted)) != wanted
    ends = starts[:2, is_unpaired], np.roll(starts[:2], -1, axis=1)[:, is_unpaired]
    return np.stack(ends, axis=1).astype(np.float64)


class Contours:
    """The contours of some projected triangles, as (axis, end, n) edges in a `SliverTree`."""

    def __init__(self, surfaces: Iterable[tuple[Projection, Ints]], backfaces: bool) -> None:
        self._edges = _unpaired_edges(surfaces, backfaces)
        self._tree = SliverTree(self._edges[:, [0, 1, 1]], np.full(self._edges.shape[2], MARGIN))

    def split(self, slivers: Fragments) -> tuple[Fragments, Fragments]:
        """Cut slivers across their length, wherever a contour enters or leaves them.

        Return the parts that a contour may cross, and then the parts in between.
        """
        cos, sin, middle, _, length, _ = rectangles = slivers.rectangles
        sliver, start, stop = self._crossings(rectangles)
        everyone = np.arange(len(slivers))
        # Between the crossings, from before the first to after the last.
        lows = _by_sliver(np.append(everyone, sliver), np.append(middle - length, stop))
        highs = _by_sliver(np.append(sliver, everyone), np.append(start, middle + length))

        def stretches(which: Ints, low: Floats, high: Floats) -> Fragments:
            which, low, high = (v.compress(high - low > MARGIN) for v in (which, low, high))
            lines = np.array([[cos[which], sin[which], -low], [-cos[which], -sin[which], high]])
            return slivers.repeated(which).cut(lines, True)

        return stretches(sliver, start, stop), stretches(*lows, highs[1])

    def _crossings(self, rectangles: Floats) -> tuple[Ints, Floats, Floats]:
        """Find where contours run within (6, n) oriented rectangles, and merge what overlaps.

        Return the rectangle of each interval, and where along its axis the interval starts and
        stops.
        """
        found: list[tuple[Ints, Floats, Floats]] = [(np.empty(0, int), np.empty(0), np.empty(0))]
        for edges, slivers in self._tree.search(
            rectangles.shape[1], lambda nodes, which: _overlap(nodes, gather(rectangles, which))
        ):
            found.append(
                (slivers, *_within(gather(self._edges, edges), gather(rectangles, slivers)))
            )
        sliver, start, stop = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((start, sliver))
        sliver, start, stop = (v[order[(start < stop)[order]]] for v in (sliver, start, stop))
        # Shifted apart, the intervals of all slivers can be merged in one pass.
        shift = sliver * (stop.max(initial=0) - start.min(initial=0) + 1)
        reached = np.append(-np.inf, np.maximum.accumulate(stop + shift)[:-1])
        firsts = run_starts(np.cumsum(start + shift > reached, dtype=np.int64))
        return sliver[firsts], start[firsts], np.maximum.reduceat(stop, firsts)


def _by_sliver(slivers: Ints, values: Floats) -> tuple[Ints, Floats]:
    """Sort both arrays by the first."""
    order = slivers.argsort(kind="stable")
    return slivers[order], values[order]


def _overlap(one: Floats, other: Floats) -> Mask:
    """Return whether oriented rectangles overlap, by the four axes that could separate them.

    Both arrays have the six rows of `Fragments.rectangles`, and broadcast together.
    """
    is_near = np.ones(one.shape[1:], bool)
    for (cos, sin, along, across, length, width), each in ((one, other), (other, one)):
        c, s = each[0] * cos + each[1] * sin, each[1] * cos - each[0] * sin
        for gap, reach in (
            (each[2] * c - each[3] * s - along, length + each[4] * abs(c) + each[5] * abs(s)),
            (each[2] * s + each[3] * c - across, width + each[4] * abs(s) + each[5] * abs(c)),
        ):
            is_near &= np.abs(gap) <= reach
    return is_near


@np.errstate(all="ignore")
def _within(edges: Floats, rectangles: Floats) -> tuple[Floats, Floats]:
    """Return the interval of each rectangle's axis beside which its edge runs inside it."""
    (x, y), (cos, sin, middle, across, length, width) = edges, rectangles
    along, beside = x * cos + y * sin, y * cos - x * sin - across
    fractions = (np.array([-1, 1])[:, None] * (width + MARGIN) - beside[0]) / (
        beside[1] - beside[0]
    )
    ends = along[0] + np.nan_to_num(fractions).clip(0, 1) * (along[1] - along[0])
    start = np.maximum(ends.min(axis=0) - 2 * MARGIN, middle - length)
    return start, np.minimum(ends.max(axis=0) + 2 * MARGIN, middle + length)
