"""A hierarchical depth buffer (Greene, Kass and Miller, 1993).

Each level holds the greatest depth of two by two cells of the level below. So four lookups bound
the depth under any rectangle.
"""

import numpy as np

from ..numeric.arrays import Floats, Ints, gather


class Grid:
    """Square cells over a rectangle, with a border of one cell that is outside it.

    `low` and `high` are the (2,) corners of the rectangle, and `cell` is the side of a cell. The
    grid also knows the layout of a pyramid over its cells: all levels in one flat array, the finest
    first and each row by row.
    """

    def __init__(self, low: Floats, high: Floats, cell: float) -> None:
        self.low = low - cell
        self.cell = cell
        self.columns, self.rows = (int(length / cell) + 3 for length in high - low)
        self._shapes = [(self.rows, self.columns)]
        while max(self._shapes[-1]) > 2:
            self._shapes.append((-(-self._shapes[-1][0] // 2), -(-self._shapes[-1][1] // 2)))
        self._widths = np.array([columns for _, columns in self._shapes], np.int32)
        sizes = [rows * columns for rows, columns in self._shapes]
        self._starts = np.cumsum([0, *sizes], dtype=np.int64).astype(np.int32)
        # From the span of a rectangle in cells, the level at which it reaches two at the most.
        spans = np.arange(max(self.rows, self.columns))
        levels = np.ceil(np.log2(np.maximum(spans, 1))).astype(np.int32)
        self._levels = np.minimum(levels, len(sizes) - 1)

    def cells(self, points: Floats, inset: int = 0) -> Ints:
        """Return the (2, n) column and row of the cell of each of the (2, n) points.

        A point outside gets the nearest cell. With an `inset` of 1, that is never one of the
        border.
        """
        found = (points - self.low[:, None].astype(points.dtype)) / points.dtype.type(self.cell)
        for values, size in zip(found, (self.columns, self.rows), strict=True):
            values.clip(inset, size - 1 - inset, out=values)
        return found.astype(np.int32)

    def lookups(self, low: Ints, high: Ints) -> Ints:
        """Return (4, n) indices into a pyramid, which together cover each block of cells.

        `low` and `high` are the (2, n) first and last column and row of the blocks.
        """
        level = gather(self._levels, np.maximum(*(high - low)))
        (left, bottom), (right, top) = low >> level, high >> level
        start = gather(self._starts, level)
        width = gather(self._widths, level)
        bottom, top = start + bottom * width, start + top * width
        return np.array([bottom + left, bottom + right, top + left, top + right])

    def pyramid(self, depths: Floats) -> Floats:
        """Build all levels from a depth for each cell, and return them as one flat array."""
        levels = [depths.reshape(self.rows, self.columns)]
        for _ in self._shapes[1:]:
            level = levels[-1]
            for _axis in range(2):
                halved = level[::2].copy()
                np.maximum(halved[: len(level) // 2], level[1::2], out=halved[: len(level) // 2])
                level = halved.T
            levels.append(level)
        return np.concatenate([level.ravel() for level in levels])


def greatest(pyramid: Floats, lookups: Ints) -> Floats:
    """Return the (n,) greatest depths of a pyramid, at the (4, n) result of `Grid.lookups`."""
    a, b, c, d = gather(pyramid, lookups)
    return np.asarray(np.maximum(np.maximum(a, b), np.maximum(c, d)))
