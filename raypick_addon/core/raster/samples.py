"""The points of the screen that rays go through, sorted into a uniform grid of cells.

They are numbered row by row, so the points within a run of cells have consecutive numbers. The
rasterizer can then find all the points under one row of a triangle by two lookups.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..numeric.arrays import Floats, Ints, chunks, gather, sort_order

CELLS_PER_POINT = 4
# Points that bunch up, as along a silhouette, get finer cells while those are few.
BUNCHED = 8
MAX_FINE_CELLS = 1 << 21
MAX_CROWDING = 32
FEW_POINTS = 1024
# Up to this many points are not sorted into cells at all.
MAX_LOOSE_POINTS = 64

# Batches of (triangle, sample).
Pairs = Iterator[tuple[Ints, Ints]]


def cell_size(width: float, height: float, wanted: float) -> float:
    """Return the side of a square such that about `wanted` of them cover even a thin rectangle."""
    return max(math.sqrt(width * height / wanted), (width + height) / wanted)


class Samples(ABC):
    """`count` points between the corners `low` and `high`, in a grid of `size` columns and rows.

    Cell (i, j) starts at `low + (i, j) * cell`. Its points are at that very corner if `spread` is
    0, and anywhere in the cell if it is 1.
    """

    count: int
    low: Floats
    high: Floats
    size: tuple[int, int]
    cell = 1.0
    spread = 0

    @abstractmethod
    def first_in(self, rows: Ints, columns: Ints) -> Ints:
        """Return the number of the first point that is in or after each cell."""

    @abstractmethod
    def positions(self, samples: Ints) -> tuple[Floats, Floats]:
        """Return the x and the y of some points."""

    def cells(self, axis: int, low: Floats, high: Floats) -> tuple[Ints, Ints]:
        """Return the columns (axis 0) or the rows (axis 1) that may have points in (n,) intervals.

        The intervals run from `low` to `high`, in pixels. The results are the first cell of each,
        and one past its last.
        """
        first = np.ceil((low - self.low[axis]) / self.cell - self.spread)
        past = np.floor((high - self.low[axis]) / self.cell) + 1
        size = self.size[axis]
        return first.clip(0, size).astype(np.intp), past.clip(0, size).astype(np.intp)

    def greatest_in_tiles(self, values: Floats, size: int) -> Floats:
        """Return the greatest value of the points in each square of cells, as [row, column]."""
        columns, rows = self.size
        starts = self.first_in(np.arange(rows)[:, None], np.arange(0, columns, size))
        is_filled = np.diff(starts.ravel(), append=self.count).reshape(starts.shape) > 0
        runs = np.full((rows + -rows % size, starts.shape[1]), -np.inf)
        runs[:rows][is_filled] = np.maximum.reduceat(values, starts[is_filled])
        return np.asarray(runs.reshape(-1, size, runs.shape[1]).max(axis=1))

    def row_bounds(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return the least and the greatest y that a point in each row can have."""
        bottom = self.low[1] + rows * self.cell
        return bottom, bottom + self.spread * self.cell


class Lattice(Samples):
    """Evenly spaced points, such as pixel centres, a row at a time from the bottom."""

    def __init__(self, low: Floats, cell: float, columns: int, rows: int) -> None:
        self.size = columns, rows
        self.count = columns * rows
        self.low = low
        self.cell = cell
        self.high = low + cell * (np.array(self.size) - 1)

    def first_in(self, rows: Ints, columns: Ints) -> Ints:
        """Return the number of the point of each cell."""
        return rows * self.size[0] + columns

    def positions(self, samples: Ints) -> tuple[Floats, Floats]:
        """Return the x and the y of some points, from their numbers."""
        rows = samples // self.size[0]
        columns = samples - rows * self.size[0]
        return columns * self.cell + self.low[0], rows * self.cell + self.low[1]


class ScatteredPoints(Samples):
    """Any (2, n) points. Sample i is the one that the caller numbers `order[i]`.

    `crowding` is how many points a point shares its cell with, on average.
    """

    spread = 1

    def __init__(self, points: Floats, numbers: Ints) -> None:
        self.count = points.shape[1]
        self.low = points.min(axis=1)
        self.high = points.max(axis=1)
        cell_count = CELLS_PER_POINT * self.count
        keys, counts = self._divide(points, cell_count)
        if self.crowding > BUNCHED and cell_count < MAX_FINE_CELLS:
            keys, counts = self._divide(points, min(4 * cell_count, MAX_FINE_CELLS))
        self._starts = np.zeros(len(counts) + 1, np.int32)
        self._starts[1:] = np.cumsum(counts, dtype=np.int64)
        order = sort_order(keys)
        self._points = gather(points, order)
        self.order = gather(numbers, order)

    def _divide(self, points: Floats, wanted: int) -> tuple[Ints, Ints]:
        """Lay out about `wanted` cells, and set `cell`, `size` and `crowding` to match.

        Return the number of each point's cell, and how many points each cell has.
        """
        width, height = self.high - self.low
        self.cell = max(cell_size(width, height, wanted), 1e-12)
        self.size = int(width / self.cell) + 1, int(height / self.cell) + 1
        columns, rows = ((points - self.low[:, None]) / self.cell).astype(np.int32)
        keys = rows * self.size[0] + columns
        counts = np.bincount(keys, minlength=self.size[0] * self.size[1])
        self.crowding = float(counts @ counts) / self.count
        return keys, counts

    @cached_property
    def in_cells(self) -> Floats:
        """The (2, n) positions counted in cells, in float32."""
        return ((self._points - self.low[:, None]) / self.cell).astype(np.float32)

    def first_in(self, rows: Ints, columns: Ints) -> Ints:
        """Return the number of the first point that is in or after each cell."""
        return gather(self._starts, rows * self.size[0] + columns)

    def positions(self, samples: Ints) -> tuple[Floats, Floats]:
        """Return the x and the y of some points, from their numbers."""
        x, y = gather(self._points, samples)
        return x, y


class LoosePoints(Samples):
    """So few points that each is compared with every triangle. They are all in one cell."""

    def __init__(self, points: Floats) -> None:
        self._points = points
        self.count = points.shape[1]
        self.low = points.min(axis=1)
        self.high = points.max(axis=1)
        self.order = np.arange(self.count)

    def first_in(self, rows: Ints, columns: Ints) -> Ints:
        """Return 0 for the only cell, and the count of the points for any cell after it."""
        return np.where(rows + columns > 0, self.count, 0)

    def positions(self, samples: Ints) -> tuple[Floats, Floats]:
        """Return the x and the y of some points, from their numbers."""
        x, y = gather(self._points, samples)
        return x, y


def even_groups(points: Floats, max_size: int) -> Iterator[ScatteredPoints | LoosePoints]:
    """Split (2, n) points into groups of at most `max_size`, each spread evenly over its cells.

    In one grid, a dense cluster would pair each of its points with each of its triangles. So the
    screen is halved until no cell is crowded.
    """
    if 0 < points.shape[1] <= MAX_LOOSE_POINTS:
        yield LoosePoints(points)
        return
    pending = [np.arange(chunk.start, chunk.stop) for chunk in chunks(points.shape[1], max_size)]
    while pending:
        numbers = pending.pop()
        group = ScatteredPoints(gather(points, numbers), numbers)
        if group.count > FEW_POINTS and group.crowding > MAX_CROWDING:
            axis = int((group.high - group.low).argmax())
            is_low = points[axis, numbers] < (group.low[axis] + group.high[axis]) / 2
            if is_low.any():
                pending += [numbers[is_low], numbers[~is_low]]
                continue
        yield group
