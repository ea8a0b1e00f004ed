"""Screen points in rows of cells, ordered so that a run of cells is a run of points."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from .arrays import Floats, Ints, chunks, sort_with_order

CELLS_PER_POINT = 2
MAX_CROWDING = 32
FEW_POINTS = 1024


class Samples(Protocol):
    count: int
    low: Floats
    high: Floats

    def cells(self, axis: int, low: Floats, high: Floats) -> tuple[Ints, Ints]:
        """The columns (axis 0) or rows (axis 1), first and past the last, of intervals."""

    def row_bounds(self, rows: Ints) -> tuple[Floats, Floats]:
        """The least and the greatest y that a point in each row can have."""

    def first_in(self, rows: Ints, columns: Ints) -> Ints:
        """The number of the first point in or after each cell."""

    def positions(self, samples: Ints) -> tuple[Floats, Floats]: ...


class PixelGrid:
    """The pixel centres of a rectangle, a row at a time from the bottom."""

    def __init__(self, left: int, bottom: int, width: int, height: int) -> None:
        self._size = width, height
        self.count = width * height
        self.low = np.array([left + 0.5, bottom + 0.5])
        self.high = self.low + self._size - 1

    def cells(self, axis: int, low: Floats, high: Floats) -> tuple[Ints, Ints]:
        first, past = np.ceil(low - self.low[axis]), np.floor(high - self.low[axis]) + 1
        return _clamped(first, self._size[axis]), _clamped(past, self._size[axis])

    def row_bounds(self, rows: Ints) -> tuple[Floats, Floats]:
        y = rows + self.low[1]
        return y, y

    def first_in(self, rows: Ints, columns: Ints) -> Ints:
        return rows * self._size[0] + columns

    def positions(self, samples: Ints) -> tuple[Floats, Floats]:
        rows = samples // self._size[0]
        return samples - rows * self._size[0] + self.low[0], rows + self.low[1]


class ScatteredPoints:
    """Any points, sorted into square cells. Sample i is the caller's point `order[i]`."""

    def __init__(self, points: Floats, numbers: Ints) -> None:
        self.count = points.shape[1]
        self.low, self.high = points.min(axis=1), points.max(axis=1)
        width, height = self.high - self.low
        wanted = CELLS_PER_POINT * self.count
        self._cell = max(math.sqrt(width * height / wanted), (width + height) / wanted, 1e-12)
        self._size = int(width / self._cell) + 1, int(height / self._cell) + 1

        columns, rows = ((points - self.low[:, None]) / self._cell).astype(np.intp)
        keys, order = sort_with_order(rows * self._size[0] + columns)
        counts = np.bincount(keys, minlength=self._size[0] * self._size[1])
        self.crowding = float(counts @ counts) / self.count
        self._starts = np.zeros(len(counts) + 1, np.intp)
        np.cumsum(counts, out=self._starts[1:])
        self._x, self._y = points.take(order, axis=1)
        self.order = numbers[order]

    def cells(self, axis: int, low: Floats, high: Floats) -> tuple[Ints, Ints]:
        first = (low - self.low[axis]) / self._cell
        past = np.floor((high - self.low[axis]) / self._cell) + 1
        return _clamped(first, self._size[axis]), _clamped(past, self._size[axis])

    def row_bounds(self, rows: Ints) -> tuple[Floats, Floats]:
        bottom = self.low[1] + rows * self._cell
        return bottom, bottom + self._cell

    def first_in(self, rows: Ints, columns: Ints) -> Ints:
        return self._starts[rows * self._size[0] + columns]

    def positions(self, samples: Ints) -> tuple[Floats, Floats]:
        return self._x[samples], self._y[samples]


def _clamped(cells: Floats, size: int) -> Ints:
    return cells.clip(0, size, out=cells).astype(np.intp)


def even_groups(points: Floats, max_size: int) -> Iterator[ScatteredPoints]:
    """Halve the screen until the points of each group are spread evenly over its cells.

    In one grid, a dense cluster would pair each of its points with each of its triangles.
    """
    pending = [np.arange(chunk.start, chunk.stop) for chunk in chunks(points.shape[1], max_size)]
    while pending:
        numbers = pending.pop()
        group = ScatteredPoints(points.take(numbers, axis=1), numbers)
        if group.count > FEW_POINTS and group.crowding > MAX_CROWDING:
            axis = int((group.high - group.low).argmax())
            is_low = points[axis, numbers] < (group.low[axis] + group.high[axis]) / 2
            if is_low.any():
                pending += [numbers[is_low], numbers[~is_low]]
                continue
        yield group
