"""Scanline rasterization for dense meshes, whose triangles span a few cells at the most.

All triangles do their first row together, then their second, and so on. Front faces go first. They
hide most back faces, which are then dropped by one lookup each in a coarse depth buffer.
"""

from collections.abc import Callable

import numpy as np

from ..numeric.arrays import (
    CHUNK,
    Floats,
    Ints,
    Mask,
    chunks,
    expand,
    gather,
    largest,
    smallest,
    weighted_chunks,
)
from ..numeric.progress import Progress
from .edge_functions import edge_functions
from .projection import Projection
from .samples import Pairs, Samples, ScatteredPoints
from .screen_bounds import BATCH, SMALL, ScreenBounds, VertexTable


class SmallTriangles:
    """Pairs small triangles with samples. `limits` is as in scanline.py.

    `left_over` collects the triangles that are large, clipped or across the border of the grid.
    """

    def __init__(self, projection: Projection, samples: Samples, limits: Floats) -> None:
        self._projection = projection
        self._samples = samples
        self._limits = limits
        self.left_over: list[Ints] = []
        self._table = VertexTable(projection, samples)

    def pairs(self, triangles: Ints, progress: Progress) -> Pairs:
        """Yield batches of (triangle, sample) for those of the triangles that are small."""
        backs = []
        for chunk in chunks(len(triangles), BATCH):
            progress(chunk.start / len(triangles))
            bounds, _ = self._table.bounds(triangles[chunk])
            _, _, _, nearest, left, bottom, width, height = bounds
            is_small = bounds.are_small(*self._samples.size)
            self.left_over.append(bounds.triangles[~is_small])
            is_small &= (width > 0) & (height > 0)
            is_front = bounds.areas() * self._projection.front_sign > 0
            yield from self._pair(bounds, np.flatnonzero(is_small & is_front))
            back = np.flatnonzero(is_small & ~is_front)
            backs.append(
                [gather(field, back) for field in (bounds.triangles, nearest, left, bottom)]
            )

        deepest = self._deepest_in_tiles()
        may_show = []
        for labels, nearest, left, bottom in backs:
            row, column = ((cells * (1 / SMALL)).astype(np.intp) for cells in (bottom, left))
            limit = gather(deepest.ravel(), row * deepest.shape[1] + column)
            may_show.append(gather(labels, np.flatnonzero(nearest <= limit)))
        remaining = np.concatenate(may_show)
        for chunk in chunks(len(remaining), BATCH):
            bounds, _ = self._table.bounds(remaining[chunk])
            yield from self._pair(bounds, np.arange(chunk.stop - chunk.start))

    def _deepest_in_tiles(self) -> Floats:
        """Return a coarse depth buffer, as [row, column] of tiles that are SMALL cells wide.

        Each entry is the greatest limit in that tile and in its neighbours above and to the right,
        which is all that a small triangle can reach if it starts in the tile.
        """
        tiles = self._samples.greatest_in_tiles(self._limits, SMALL)
        tiles = np.pad(tiles, ((0, 1), (0, 1)), constant_values=-np.inf)
        tiles[:-1] = np.maximum(tiles[:-1], tiles[1:])
        tiles[:, :-1] = np.maximum(tiles[:, :-1], tiles[:, 1:])
        return tiles

    def _pair(self, bounds: ScreenBounds, which: Ints) -> Pairs:
        """Yield batches of (triangle, sample) for the entries `which` of the bounds.

        A sample is left out if its limit shows that the triangle is hidden there.
        """
        if not len(which):
            return
        tallest_first = (
            (SMALL - gather(bounds.height, which)).astype(np.uint8).argsort(kind="stable")
        )
        bounds = bounds.only(gather(which, tallest_first))
        # Measured from each triangle's own first cell, so that the values stay small.
        edges = edge_functions(bounds.x - bounds.left, bounds.y - bounds.bottom, self._table.slack)
        piece, starts, counts = self._runs(bounds, edges)
        is_inside = self._point_test(bounds, edges)
        for batch in weighted_chunks(counts, CHUNK):
            run, sample = expand(starts[batch], counts[batch])
            owner = gather(piece[batch], run)
            is_open = gather(bounds.nearest, owner) <= gather(self._limits, sample)
            found = np.flatnonzero(is_open & is_inside(owner, sample))
            yield gather(bounds.triangles, gather(owner, found)), gather(sample, found)

    def _runs(self, bounds: ScreenBounds, edges: Floats) -> tuple[Ints, Ints, Ints]:
        """Return the triangle, the first sample and the count for each row of each triangle.

        The triangles must be sorted with the tallest first.
        """
        samples = self._samples
        a, b, c = edges
        # Each edge bounds x from one side, at offset + slope * row. A level one is no help.
        is_sloped = np.abs(a) > 1e-6 * np.abs(b)
        per_a = -1 / np.where(is_sloped, a, 1)
        slope = b * per_a
        offset = (c + samples.spread * np.maximum(b, 0)) * per_a
        from_left = np.where(is_sloped & (a > 0), offset - samples.spread, -np.inf)
        from_right = np.where(is_sloped & (a < 0), offset, np.inf)
        left = bounds.left.astype(np.int32)
        bottom = bounds.bottom.astype(np.int32)

        runs = []
        for row in range(int(bounds.height[0])):
            tall = slice(np.count_nonzero(bounds.height > row))
            shift = slope[:, tall] * row
            first = np.ceil(np.maximum(largest(from_left[:, tall] + shift), 0))
            past = np.minimum(
                np.floor(smallest(from_right[:, tall] + shift)) + 1, bounds.width[tall]
            )
            piece = np.flatnonzero(past > first)
            rows = gather(bottom, piece) + row
            columns = gather(left, piece)
            starts, stops = (
                samples.first_in(rows, columns + gather(cells, piece).astype(np.int32))
                for cells in (first, past)
            )
            runs.append((piece, starts, stops - starts))
        piece, starts, counts = map(np.concatenate, zip(*runs, strict=True))
        return piece, starts, counts

    def _point_test(
        self, bounds: ScreenBounds, edges: Floats
    ) -> Callable[[Ints, Ints], Mask | bool]:
        """Return a function that tells whether samples are inside their triangles.

        A pixel centre in a run always is, but a scattered point in a covered cell may not be.
        """
        points = self._samples
        if not isinstance(points, ScatteredPoints):
            return lambda _piece, _sample: True
        a, b, c = edges
        rounding = self._table.slack * (np.abs(a) + np.abs(b))  # From moving to the grid's origin.
        c = c + rounding
        total = c.sum(axis=0) + rounding[0] + rounding[1]
        c -= a * bounds.left + b * bounds.bottom
        # One lookup for each pair, of eight values because that size is copied fastest.
        # The third edge follows from the sum of all three.
        table = np.column_stack([a[0], b[0], c[0], a[1], b[1], c[1], total, total])

        def is_inside(piece: Ints, sample: Ints) -> Mask:
            a0, b0, c0, a1, b1, c1, total, _ = table.take(piece, axis=0, mode="clip").T
            x, y = gather(points.in_cells, sample)
            first, second = a0 * x + b0 * y + c0, a1 * x + b1 * y + c1
            return np.asarray((np.minimum(first, second) >= 0) & (first + second <= total))

        return is_inside
