"""Square tiles of the screen, and which of them each triangle may reach."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import CHUNK, Floats, Ints, Mask, expand, gather, weighted_chunks
from ..raster.projection import Pieces
from ..raster.samples import Lattice, Pairs
from ..regions.polygon import Polygon

# Irrational, so that the corners do not line up with the edges of a regular mesh.
OFFSET = np.array([5**0.5 - 2, 2**0.5 - 1])


class Spans(NamedTuple):
    """Triangles with their first tile, how many more they reach, and bounds on their depth."""

    triangles: Ints
    tile: Ints
    across: Ints
    up: Ints
    near: Floats
    far: Floats

    def only(self, which: Mask) -> "Spans":
        indices = np.flatnonzero(which)
        return Spans(*(gather(field, indices) for field in self))

    def tile_count(self) -> int:
        return int(((self.across + 1) * (self.up + 1)).sum(dtype=np.int64))


class Tiles(Lattice):
    """Each point of the lattice is the upper right corner of its tile."""

    def __init__(self, low: Floats, high: Floats, cell: float) -> None:
        columns, rows = (int(length / cell) + 3 for length in high - low)
        super().__init__(low + cell * OFFSET, cell, columns, rows)

    def at(self, x: Floats, y: Floats) -> Ints:
        return self.first_in(self._index(1, y), self._index(0, x))

    def _index(self, axis: int, values: Floats) -> Ints:
        cells = np.ceil((values - self.low[axis]) / self.cell)
        return np.asarray(cells.clip(0, self.size[axis] - 1), np.int32)

    def _block_around(self, x: Floats, y: Floats, slack: Floats | float) -> tuple[Ints, Ints, Ints]:
        """For shapes of (corner, n): the first tile of each, and how many more across and up."""
        (left, right), (bottom, top) = (
            self._index(axis, np.array([at.min(axis=0) - slack, at.max(axis=0) + slack]))
            for axis, at in enumerate((x, y))
        )
        return self.first_in(bottom, left), right - left, top - bottom

    def spans(self, pieces: Pieces, near: Floats, far: Floats) -> Spans:
        block = self._block_around(pieces.x, pieces.y, pieces.slack)
        return Spans(pieces.triangles, *block, near, far)

    def reached(self, spans: Spans) -> Pairs:
        """Batches of (span, tile)."""
        return self._blocks(spans.tile, spans.across + 1, spans.up + 1)

    def corners_within(self, spans: Spans) -> Pairs:
        """Batches of (span, tile), where the tile's corner is within the triangle's bounds."""
        return self._blocks(spans.tile, spans.across, spans.up)

    def _blocks(self, first: Ints, columns: Ints, rows: Ints) -> Pairs:
        live = np.flatnonzero(columns * rows > 0)
        counts = gather(columns, live) * gather(rows, live)
        for batch in weighted_chunks(counts, CHUNK):
            block, place = expand(np.zeros_like(counts[batch]), counts[batch])
            block = gather(live[batch], block)
            row, column = np.divmod(place.astype(np.int32), gather(columns, block))
            yield block, gather(first, block) + self.first_in(row, column)

    def outside(self, polygon: Polygon) -> Mask:
        """For the tiles that the outline does not run through."""
        return ~polygon.contains(*self.positions(np.arange(self.count)))

    def along(self, polygon: Polygon) -> Iterator[Ints]:
        """Batches of the tiles that the outline runs through, and some beside them."""
        margin = self.cell / 100
        x, y = np.stack([polygon.starts, polygon.ends], axis=1)
        first, across, up = self._block_around(x, y, margin)
        for edge, tile in self._blocks(first, across + 1, up + 1):
            along_x, along_y = polygon.ends[:, edge] - polygon.starts[:, edge]
            from_x, from_y = np.subtract(
                self.positions(tile), polygon.starts[:, edge] + self.cell / 2
            )
            reach = (self.cell / 2 + margin) * (np.abs(along_x) + np.abs(along_y))
            yield tile[np.abs(from_x * along_y - from_y * along_x) <= reach]


class Depths:
    """A depth for each tile, with its range over each block of up to two tiles by two."""

    def __init__(self, tiles: Tiles, depths: Floats) -> None:
        self._count, columns = tiles.count, tiles.size[0]
        # For each shape of block. The last stays NaN, and stands for every larger one.
        self._least, self._greatest = np.full((2, 5, tiles.count), np.nan, np.float32)
        for table, bound in ((self._least, np.minimum), (self._greatest, np.maximum)):
            table[0] = depths
            table[1, :-1] = bound(table[0, :-1], table[0, 1:])
            table[2:4, :-columns] = bound(table[:2, :-columns], table[:2, columns:])

    def sides(self, spans: Spans) -> tuple[Mask, Mask]:
        """Which triangles are surely before the depth of each of their tiles, and which beyond."""
        shape = np.where((spans.across | spans.up) > 1, 4, spans.across + 2 * spans.up)
        block = shape * self._count + spans.tile
        least, greatest = gather(self._least.ravel(), block), gather(self._greatest.ravel(), block)
        return spans.far < least, spans.near > greatest
