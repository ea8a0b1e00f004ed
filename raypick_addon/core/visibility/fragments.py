"""Convex parts of triangles on the screen, and cutting them (Sutherland and Hodgman, CACM 1974)."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ..geometry.clipping import crossing
from ..numeric.arrays import Floats, Ints, Mask, expand, gather, run_starts, weighted_chunks
from ..raster.projection import Pieces

# The last point along a fragment stays this fraction of the way from its tip to its middle.
TIP_FRACTION = 1e-3


class Fragments:
    """Convex polygons on the screen, each a part of the triangle whose id is in `owners`.

    `corners` is (xyz, n), one fragment after the other, and `counts` says how many each has. z is
    a depth that runs linearly across the screen: see `linear`. A line is (a, b, c), and keeps the
    side where ax + by + c >= 0. `slices` counts how many cuts in a row have barely shortened each.
    """

    def __init__(self, corners: Floats, counts: Ints, owners: Ints, slices: Ints) -> None:
        self.corners = corners
        self.counts = counts
        self.owners = owners
        self.slices = slices

    def __len__(self) -> int:
        return len(self.owners)

    @classmethod
    def of_pieces(cls, pieces: Pieces, owners: Ints, is_perspective: bool) -> "Fragments":
        """Make a fragment of each whole triangle."""
        corners = np.array([pieces.x.T, pieces.y.T, linear(pieces.depth.T, is_perspective)])
        return cls(corners.reshape(3, -1), np.full(len(owners), 3), owners, np.zeros_like(owners))

    @classmethod
    def joined(cls, parts: Sequence["Fragments"]) -> "Fragments":
        """Concatenate one or more sets of fragments."""
        rows = ((part.corners, part.counts, part.owners, part.slices) for part in parts)
        fields = zip(*rows, strict=True)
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

    def lengths(self) -> Floats:
        """Return the longer side of each fragment's bounds, in pixels."""
        low, high = self.bounds
        return np.asarray(np.maximum(high[0] - low[0], high[1] - low[1]))

    def only(self, keep: Mask) -> "Fragments":
        """Return the fragments that are flagged."""
        if keep.all():
            return self
        corners = self.corners.compress(np.repeat(keep, self.counts), axis=1)
        return Fragments(corners, self.counts[keep], self.owners[keep], self.slices[keep])

    def part(self, span: slice) -> "Fragments":
        """Return a run of the fragments, without copying their corners."""
        start, counts = self.starts[span.start], self.counts[span]
        corners = self.corners[:, start : start + counts.sum(dtype=np.int64)]
        return Fragments(corners, counts, self.owners[span], self.slices[span])

    def centers(self) -> Floats:
        """Return the (xyz, fragment) mean of the corners."""
        return np.asarray(np.add.reduceat(self.corners, self.starts, axis=1) / self.counts)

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

    def inside(self, lines: Floats) -> "Fragments":
        """Return what its own lines keep of each fragment. They are (line, abc, fragment)."""
        return self._made_of(*self._cut(lines)[-1])[0]

    def outside(self, lines: Floats) -> tuple["Fragments", Ints]:
        """Return the rest, as a convex part for each line, and the fragment that each came from."""
        parts = [(self.corners[:, :0], self.counts[:0]), *self._cut(lines)[:-1]]
        made = [self._made_of(*part) for part in parts]
        return Fragments.joined([each for each, _ in made]), np.hstack([n for _, n in made])

    def _cut(self, lines: Floats) -> list[tuple[Floats, Ints]]:
        """Return what each line cuts off, and then what is left, as corners and their fragments."""
        corners = self.corners
        numbers = np.repeat(np.arange(len(self)), self.counts)
        parts: list[tuple[Floats, Ints]] = []
        for a, b, c in lines:
            heights = gather(a, numbers) * corners[0] + gather(b, numbers) * corners[1]
            is_inside = (heights := heights + gather(c, numbers)) >= 0
            if is_inside.all():
                continue
            corners, numbers, (kept, lost) = _with_crossings(corners, numbers, heights, is_inside)
            parts.append((gather(corners, lost), gather(numbers, lost)))
            corners, numbers = gather(corners, kept), gather(numbers, kept)
        return [*parts, (corners, numbers)]

    def _made_of(self, corners: Floats, numbers: Ints) -> tuple["Fragments", Ints]:
        """Make a fragment of each run of corners, and return which of ours each belongs to."""
        starts = run_starts(numbers)
        counts, parents = np.diff(starts, append=len(numbers)), numbers[starts]
        return Fragments(corners, counts, self.owners[parents], self.slices[parents]), parents

    def points_along(self, batch_size: int) -> Iterator[tuple[Floats, Ints]]:
        """Yield batches of (xyz, n) points with their owners, at most a pixel apart.

        They run from just within one end of each fragment, through its middle, to the other end.
        """
        low, high = self.bounds
        is_upright = high[1] - low[1] > high[0] - low[0]
        numbers = np.repeat(np.arange(len(self)), self.counts)
        order = np.lexsort((np.where(is_upright[numbers], *self.corners[1::-1]), numbers))
        ends = order[np.concatenate([self.starts, self.starts + self.counts - 1])]
        middles, owners = np.tile(self.centers(), 2), np.tile(self.owners, 2)
        halves = (gather(self.corners, ends) - middles) * (1 - TIP_FRACTION)
        counts = np.hypot(halves[0], halves[1]).astype(np.int64) + 1
        for batch in weighted_chunks(counts, batch_size):
            half, step = expand(np.ones_like(counts[batch]), counts[batch])
            half += batch.start
            yield gather(middles, half) + gather(halves, half) * (step / counts[half]), owners[half]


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
