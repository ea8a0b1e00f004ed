"""Conservative occlusion culling: for each cell of the screen, a depth beyond which all is hidden.

Take the small triangles near the front as occluders. Counted with the sign of their area, the
number of them over a point is the winding number of their boundary. It changes only across that
boundary, and not across a fold. So where it is not zero and no boundary is near, they cover the
whole cell, however noisy the surface.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..geometry.view import Frustum
from ..numeric.arrays import Floats, Ints, Mask, chunks, expand, gather, hashed, largest, smallest
from ..numeric.progress import Task
from ..raster.depth_pyramid import Grid, greatest
from ..raster.projection import Projection
from ..raster.samples import cell_size
from ..raster.screen_bounds import FLOAT32_ERROR

# In cells: the most that a small triangle spans.
SPAN = 4
CELLS_PER_TRIANGLE = 2
MAX_CELLS = 1 << 22
# As a fraction of the median triangle's size.
CELL_SIZE = 0.7
# In those triangles' sizes: how far behind the front a triangle may be, and count as near it.
THICKNESS = 3


class Outlines(NamedTuple):
    """Triangles on the screen in float32, with bounds that allow for the rounding.

    `corners` is (xy, corner, n), `low` and `high` are (xy, n), and `near` and `far` bound their
    t. `hides` flags those that are precise enough to serve as occluders.
    """

    triangles: Ints
    corners: Floats
    low: Floats
    high: Floats
    near: Floats
    far: Floats
    hides: Mask

    def only(self, which: Ints) -> "Outlines":
        """Return the triangles at those indices."""
        return Outlines(*(gather(field, which) for field in self))


@np.errstate(all="ignore")
def outlines_of(
    projection: Projection, low: Floats, high: Floats, backfaces: bool
) -> Iterator[Outlines]:
    """Yield batches of the triangles that reach the rectangle from `low` to `high`."""
    rounding = FLOAT32_ERROR * np.abs([low, high]).max() * 4
    for pieces in projection.pieces(projection.candidates):
        corners = np.array([pieces.x, pieces.y]).clip(-1e18, 1e18).astype(np.float32)
        by_corner = corners.transpose(1, 0, 2)
        slack = (pieces.slack + rounding).astype(np.float32)
        depths = np.array([smallest(pieces.depth), largest(pieces.depth)])
        depths += projection.instance.offset
        depths += [[-1], [1]] * (np.abs(depths) * FLOAT32_ERROR + 2 * projection.depth_slack)
        near, far = depths.clip(-1e38, 1e38).astype(np.float32)
        hides = pieces.slack < rounding
        if not backfaces:
            hides &= projection.facing(pieces) > 0
        found = Outlines(
            pieces.triangles.astype(np.int32),
            corners,
            smallest(by_corner) - slack,
            largest(by_corner) + slack,
            near,
            far,
            hides,
        )
        reaches = ((found.high >= low[:, None]) & (found.low <= high[:, None])).all(axis=0)
        yield found if reaches.all() else found.only(np.flatnonzero(reaches))


class OcclusionMap:
    """`depths` has, for each cell of the grid, a t beyond which all is hidden."""

    def __init__(self, grid: Grid, depths: Floats) -> None:
        self.grid = grid
        self._pyramid = grid.pyramid(depths)

    @classmethod
    def build(
        cls, batches: list[Outlines], low: Floats, high: Floats, frustum: Frustum
    ) -> Task["OcclusionMap"]:
        """Make the map of a rectangle from all the triangles in it. Cells have about their size."""
        depth = np.median(np.concatenate([np.abs(batch.far[::64]) for batch in batches]))
        count = sum(len(batch.triangles) for batch in batches)
        sizes = [np.maximum(*(b.high[:, ::16] - b.low[:, ::16])) for b in batches]
        width, height = high - low
        wanted = min(CELLS_PER_TRIANGLE * count, MAX_CELLS)
        size = min(float(np.median(np.concatenate(sizes))), (high - low).max())
        grid = Grid(low, high, max(CELL_SIZE * size, cell_size(width, height, wanted)))
        small = [
            batch.only(
                np.flatnonzero(
                    batch.hides & (np.maximum(*(batch.high - batch.low)) < SPAN * grid.cell)
                )
            )
            for batch in batches
        ]
        yield 0.1
        front = _near_the_front(
            grid, small, THICKNESS * size / float(frustum.pixels_per_unit(depth))
        )
        depths = np.full(grid.rows * grid.columns, -np.inf, np.float32)
        for done, batch in enumerate(front):
            yield 0.3 + 0.4 * done / len(front)
            for which, cells in _reached(grid, batch.low, batch.high):
                np.maximum.at(depths, cells, batch.far[which])
        depths[~_is_covered(grid, _boundary(front)) | (depths == -np.inf)] = np.inf
        return cls(grid, depths)

    def lookups(self, low: Floats, high: Floats) -> Ints:
        """Return the places in the depth pyramid of rectangles whose corners are (xy, n)."""
        return self.grid.lookups(self.grid.cells(low, 1), self.grid.cells(high, 1))

    def hides(self, lookups: Ints, near: Floats) -> Mask:
        """Return which rectangles are surely hidden, given the least t of each."""
        return near > greatest(self._pyramid, lookups)


def _reached(grid: Grid, low: Floats, high: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Yield batches of (box, cell), for each cell that boxes with (xy, n) corners reach."""
    first = grid.cells(low)
    across, up = grid.cells(high) - first
    start = first[1] * grid.columns + first[0]
    for row in range(up.max(initial=-1) + 1):
        which = np.flatnonzero(up >= row)
        column = 0
        while len(which):
            yield which, gather(start, which) + (row * grid.columns + column)
            which = which.compress(gather(across, which) > column)
            column = column + 1


def _near_the_front(grid: Grid, batches: list[Outlines], thickness: float) -> list[Outlines]:
    """Keep the triangles that are within `thickness` of the nearest one around them.

    Any choice of occluders would be correct. A good one has little boundary and little depth.
    """
    nearest = np.full(grid.rows * grid.columns, np.inf, np.float32)
    places = []
    for batch in batches:
        column, row = grid.cells((batch.low + batch.high) / 2)
        places.append(row * grid.columns + column)
        np.minimum.at(nearest, places[-1], batch.near)
    # A cell may hold the middle of no triangle of the front, so look at its neighbours too.
    table = nearest.reshape(grid.rows, grid.columns)
    for bound in (np.minimum, np.maximum, np.maximum):
        for view in (table, table.T):
            view[1:] = bound(view[1:], view[:-1])
            view[:-1] = bound(view[1:], view[:-1])
    return [
        batch.only(np.flatnonzero(batch.near <= gather(nearest, cells) + thickness))
        for batch, cells in zip(batches, places, strict=True)
    ]


def _labels_of(corners: Floats) -> Ints:
    """Hash (xy, ...) positions, so that vertices in one place count as one even if not merged."""
    x, y = corners.view(np.uint32).astype(np.uint64)
    return hashed(x << np.uint64(32) | y)


def _boundary(batches: list[Outlines]) -> Floats:
    """Return (xy, end, n) directed edges: all of the triangles' boundary, and some that cancel.

    Within a surface, each edge at a vertex is run along once in each direction, so the labels at
    the other ends cancel. On the boundary they do so by a chance of one in 2**64.
    """
    bits = max(1, (8 * sum(len(batch.triangles) for batch in batches)).bit_length())
    balance = np.zeros(1 << bits, np.uint64)
    slots = []
    for batch in batches:
        a, b, c = labels = _labels_of(batch.corners)
        slots.append((labels >> np.uint64(64 - bits)).astype(np.intp))
        np.add.at(balance, slots[-1].ravel(), np.concatenate([b - c, c - a, a - b]))
    is_open = balance != 0
    edges = []
    for batch, slot in zip(batches, slots, strict=True):
        flags = gather(is_open, slot)
        for ends in ([0, 1], [1, 2], [2, 0]):
            edges.append(gather(batch.corners, np.flatnonzero(flags[ends].all(axis=0)))[:, ends])
    return np.concatenate(edges, axis=2)


def _is_covered(grid: Grid, edges: Floats) -> Mask:
    """Flag the cells that a boundary winds around, and that none of its edges comes near."""
    windings = np.zeros(grid.rows * grid.columns, np.int32)
    is_crossed = np.zeros(len(windings), bool)
    for chunk in chunks(edges.shape[2]):
        ends = edges[:, :, chunk].astype(np.float64)
        margin = grid.cell / 50 + 8 * FLOAT32_ERROR * np.abs(grid.low).max()
        for _, cells in _reached(grid, ends.min(axis=1) - margin, ends.max(axis=1) + margin):
            is_crossed[cells] = True
        x, y = (ends - grid.low[:, None, None]) / grid.cell - 0.5
        start, end = np.ceil(y).clip(0, grid.rows).astype(np.int64)
        edge, row = expand(np.minimum(start, end), np.abs(end - start))
        # Any column of the edge will do, as the cells in between are crossed.
        column = np.ceil(x[0, edge]).clip(0, grid.columns - 1).astype(np.int64)
        np.add.at(
            windings, row * grid.columns + column, np.sign(end - start).astype(np.int32)[edge]
        )
    windings = windings.reshape(grid.rows, grid.columns).cumsum(axis=1, dtype=np.int32)
    return np.asarray((windings.ravel() != 0) & ~is_crossed)
