"""Convex parts of triangles on the screen, and cutting them (Sutherland and Hodgman, CACM 1974)."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ..geometry.clipping import crossing
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, expand, gather, run_starts, weighted_chunks
from ..raster.projection import Pieces


class Fragments:
    """Convex polygons on the screen, each a part of the triangle whose id is in `owners`.

    `corners` is (xyz, n), one fragment after the other, and `counts` says how many each has. z is
    a depth that runs linearly across the screen: see `linear`. A line is (a, b, c), and keeps the
    side where ax + by + c >= 0.
    """

    def __init__(self, corners: Floats, counts: Ints, owners: Ints) -> None:
        self.corners = corners
        self.counts = counts
        self.owners = owners

    def __len__(self) -> int:
        return len(self.owners)

    @classmethod
    def of_pieces(cls, pieces: Pieces, owners: Ints, is_perspective: bool) -> "Fragments":
        """Make a fragment of each whole triangle."""
        corners = np.array([pieces.x.T, pieces.y.T, linear(pieces.depth.T, is_perspective)])
        return cls(corners.reshape(3, -1), np.full(len(owners), 3), owners)

    @classmethod
    def joined(cls, parts: Sequence["Fragments"]) -> "Fragments":
        """Concatenate one or more sets of fragments."""
        fields = zip(*((part.corners, part.counts, part.owners) for part in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    @cached_property
    def starts(self) -> Ints:
        """The index of each fragment's first corner."""
        return np.cumsum(self.counts, dtype=np.int64) - self.counts

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest (xyz, fragment) of the corners."""
        low = gather(self.corners, self.starts)
        high = low.copy()
        last = self.starts + self.counts - 1
        for step in range(1, self.counts.max(initial=0)):
            which = slice(None) if step < 4 else np.flatnonzero(self.counts > step)
            corner = gather(self.corners, np.minimum(self.starts[which] + step, last[which]))
            low[:, which] = np.minimum(low[:, which], corner)
            high[:, which] = np.maximum(high[:, which], corner)
        return low, high

    @cached_property
    def rectangles(self) -> Floats:
        """A rectangle that is turned to fit each fragment, as (6, fragment).

        The rows are the x and y of its axis, its middle along and across that, and its half length
        and half width.
        """
        x, y = self.corners[:2]
        dx, dy = gather(self.corners[:2], _following(self.starts, len(x))) - self.corners[:2]
        doubled = (np.add.reduceat(v, self.starts) for v in (2 * dx * dy, dx * dx - dy * dy))
        angles = np.arctan2(*doubled) / 2
        axes = np.array([np.cos(angles), np.sin(angles)])
        cos, sin = np.repeat(axes, self.counts, axis=1)
        turned = np.array([x * cos + y * sin, y * cos - x * sin])
        low, high = (f.reduceat(turned, self.starts, axis=1) for f in (np.minimum, np.maximum))
        return np.vstack([axes, (high + low) / 2, (high - low) / 2])

    def repeated(self, which: Ints) -> "Fragments":
        """Return the fragments at some indices, which may repeat."""
        corners = gather(self.corners, expand(self.starts[which], self.counts[which])[1])
        return Fragments(corners, self.counts[which], self.owners[which])

    def only(self, keep: Mask) -> "Fragments":
        """Return the fragments that are flagged."""
        if keep.all():
            return self
        corners = self.corners.compress(np.repeat(keep, self.counts), axis=1)
        return Fragments(corners, self.counts.compress(keep), self.owners.compress(keep))

    def part(self, span: slice) -> "Fragments":
        """Return a run of the fragments, without copying their corners."""
        start, counts = self.starts[span.start], self.counts[span]
        corners = self.corners[:, start : start + counts.sum(dtype=np.int64)]
        return Fragments(corners, counts, self.owners[span])

    def centers(self) -> Floats:
        """Return the (xyz, fragment) mean of the corners."""
        return np.asarray(np.add.reduceat(self.corners, self.starts, axis=1) / self.counts)

    def near_corners(self, fraction: float) -> tuple[Floats, Ints]:
        """Return a point that fraction of the way from each corner to the centre, and its owner."""
        steps = np.repeat(self.centers(), self.counts, axis=1) - self.corners
        return self.corners + fraction * steps, np.repeat(self.owners, self.counts)

    def areas(self) -> Floats:
        """Return each area in square pixels, by the shoelace formula."""
        x, y = self.corners[:2] - np.repeat(gather(self.corners[:2], self.starts), self.counts, 1)
        return np.abs(np.add.reduceat(x * np.roll(y, -1) - y * np.roll(x, -1), self.starts)) / 2

    def fans(self) -> tuple[Ints, Floats]:
        """Split each fragment into a fan of triangles.

        Return the index of each triangle's fragment, and the triangles as (axis, corner, n).
        """
        fragment, second = expand(self.starts + 1, self.counts - 2)
        return fragment, gather(self.corners, np.array([self.starts[fragment], second, second + 1]))

    def cut(self, lines: Floats, keeps_inside: bool) -> "Fragments":
        """Cut each fragment by its own lines, which are (line, abc, fragment).

        With `keeps_inside`, return what all the lines keep. Otherwise return the rest, as one
        convex piece for each line.
        """
        corners = self.corners
        numbers = np.repeat(np.arange(len(self)), self.counts)
        outside = [Fragments(corners[:, :0], self.counts[:0], self.owners[:0])]
        for a, b, c in lines:
            heights = gather(a, numbers) * corners[0] + gather(b, numbers) * corners[1]
            is_inside = (heights := heights + gather(c, numbers)) >= 0
            if is_inside.all():
                continue
            corners, numbers, sides = _with_crossings(corners, numbers, heights, is_inside)
            if not keeps_inside:
                outside.append(self._made_of(corners, numbers, sides[1]))
            corners = gather(corners, sides[0])
            numbers = gather(numbers, sides[0])
        if keeps_inside:
            return self._made_of(corners, numbers, np.arange(len(numbers)))
        return Fragments.joined(outside)

    def _made_of(self, corners: Floats, numbers: Ints, which: Ints) -> "Fragments":
        """Make fragments from the corners `which`. `numbers` says which of ours each belongs to."""
        numbers = gather(numbers, which)
        starts = run_starts(numbers)
        counts = np.diff(starts, append=len(numbers))
        return Fragments(gather(corners, which), counts, self.owners[numbers[starts]])

    def lattice_points(self, per_pixel: int, inset: float) -> Iterator[tuple[Floats, Ints]]:
        """Yield batches of the (xyz, n) pixel centres in the fragments, with their owners.

        The image is `per_pixel` times finer than the view. A centre that is within twice `inset` of
        a fragment's outline is moved inside it.
        """
        rows = np.ceil(self.corners[1] * per_pixel - 0.5).astype(np.int64)
        first = np.minimum.reduceat(rows, self.starts)
        heights = np.maximum.reduceat(rows, self.starts) - first
        following = _following(self.starts, len(rows))
        number = np.arange(len(self))
        for batch in weighted_chunks(heights, 4 * CHUNK):
            fragment, row = expand(first[batch], heights[batch])
            shift = np.cumsum(heights[batch], dtype=np.int64) - heights[batch] - first[batch]
            of_edge, edge = expand(self.starts[batch], self.counts[batch])
            start, end = rows[edge], rows[following[edge]]
            which, crossed = expand(np.minimum(start, end), np.abs(end - start))
            one, other = (gather(self.corners, e[which]) for e in (edge, following[edge]))
            y = (crossed + 0.5) / per_pixel
            ends = np.empty((3, 2, len(row)))
            reach = np.empty((2, len(row)))
            side = (end > start)[which].astype(np.intp)
            place = crossed + shift[of_edge][which]
            ends[:, side, place] = crossing(one, other, one[1] - y, other[1] - y)
            reach[side, place] = 2 * inset * np.hypot(1, (other - one)[0] / (other - one)[1])
            span, points = _along_rows(ends, reach.clip(max=1 / per_pixel), per_pixel, inset)
            yield points, self.owners[number[batch][fragment[span]]]


def linear(depths: Floats, is_perspective: bool) -> Floats:
    """Convert a ray's t to a depth that runs linearly across the screen, or back again."""
    return -1 / depths if is_perspective else depths


def _following(starts: Ints, count: int) -> Ints:
    """Return the index of the next corner of the same fragment, for each of `count` corners."""
    following = np.arange(1, count + 1)
    following[np.append(starts[1:], count) - 1] = starts
    return following


def _with_crossings(
    corners: Floats, numbers: Ints, heights: Floats, is_inside: Mask
) -> tuple[Floats, Ints, list[Ints]]:
    """Append a corner wherever an edge of a fragment crosses a line.

    `numbers` is each corner's fragment, and `heights` its value of that fragment's line. Return all
    corners, the fragment of each, and two lists of indices: the corners of the inside parts in
    order, and those of the outside parts.
    """
    following = _following(run_starts(numbers), len(numbers))
    crosses = is_inside != gather(is_inside, following)
    start = np.flatnonzero(crosses)
    end = gather(following, start)
    added = crossing(*(gather(v, e) for v in (corners, heights) for e in (start, end)))
    # Each corner is followed by a place for the crossing on the edge that starts there.
    places = np.empty((len(numbers), 2), np.intp)
    places[:, 0] = np.arange(len(numbers))
    places[start, 1] = len(numbers) + np.arange(len(start))
    sides = []
    for is_on_this_side in (is_inside, ~is_inside):
        is_kept = np.column_stack([is_on_this_side, crosses])
        sides.append(places.ravel().compress(is_kept.ravel()))
    return np.hstack([corners, added]), np.append(numbers, gather(numbers, start)), sides


def _along_rows(ends: Floats, reach: Floats, per_pixel: int, inset: float) -> tuple[Ints, Floats]:
    """Return the span and the (xyz, n) position of each pixel centre on some horizontal spans.

    `ends` is (xyz, end, span), and `reach` says how far beyond each end a centre still counts.
    """
    first = np.ceil(np.minimum(*(ends[0] - reach)) * per_pixel - 0.5).astype(np.int64)
    past = np.floor(np.maximum(*(ends[0] + reach)) * per_pixel + 0.5).astype(np.int64)
    span, column = expand(first, (past - first) * (np.abs(ends[0, 1] - ends[0, 0]) > 2 * inset))
    one, other = gather(ends, span).transpose(1, 0, 2)
    left = np.minimum(one[0], other[0])
    right = np.maximum(one[0], other[0])
    x = ((column + 0.5) / per_pixel).clip(left + inset, right - inset)
    return span, crossing(one, other, one[0] - x, other[0] - x)
