"""The screen bounds of the triangles of a dense mesh, with each vertex projected only once.

Positions are counted in cells of the samples' grid, for which float32 is precise enough to find
candidates.
"""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import (
    CHUNK,
    Floats,
    Ints,
    Mask,
    chunks,
    gather,
    gather_rows,
    largest,
    smallest,
)
from .projection import Projection
from .samples import Samples

# The most cells across that a small triangle has.
SMALL = 16
MIN_TRIANGLES = 4096
MAX_VERTICES = 1 << 24
FLOAT32_ERROR = 2.0**-21
BATCH = 2 * CHUNK


def is_dense(projection: Projection) -> bool:
    """Return whether there are so many candidates that it pays to project every vertex."""
    count = len(projection.candidates)
    vertex_count = projection.instance.mesh.positions.shape[1]
    return count >= MIN_TRIANGLES and vertex_count <= min(3 * count, MAX_VERTICES)


class ScreenBounds(NamedTuple):
    """Triangles with (corner, n) `x` and `y` in cells, and a lower bound on the depth of each.

    `left`, `bottom`, `width` and `height` give the block of cells that each may cover. They are
    whole numbers, held as floats.
    """

    triangles: Ints
    x: Floats
    y: Floats
    nearest: Floats
    left: Floats
    bottom: Floats
    width: Floats
    height: Floats

    def only(self, which: Ints) -> "ScreenBounds":
        """Return the triangles at those indices."""
        return ScreenBounds(*(gather(field, which) for field in self))

    def are_small(self, columns: int, rows: int) -> Mask:
        """Return which are small and wholly within the grid. One with a clipped vertex is not."""
        *_, left, bottom, width, height = self
        is_small = (width <= SMALL) & (height <= SMALL) & (left >= 0) & (bottom >= 0)
        return np.asarray(is_small & (left + width <= columns) & (bottom + height <= rows))

    def areas(self) -> Floats:
        """Return twice each area, which is positive where the corners run anticlockwise."""
        x, y = self.x, self.y
        return np.asarray((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]))


class VertexTable:
    """The x, y and depth of every vertex of one projected mesh, as (vertex, 4) rows in float32.

    `slack` bounds the rounding error of the corners of small triangles, in cells.
    """

    def __init__(self, projection: Projection, samples: Samples) -> None:
        self._mesh = projection.instance.mesh
        self._spread = samples.spread
        self._rows = np.empty((self._mesh.positions.shape[1], 4), np.float32)
        self.least_depth = np.inf
        for chunk in chunks(len(self._rows)):
            screen = projection.vertices(chunk)
            self.least_depth = np.fmin.reduce(screen[2], initial=self.least_depth)
            screen[:2] -= samples.low[:, None]
            screen[:2] /= samples.cell
            screen[2] -= np.abs(screen[2]) * FLOAT32_ERROR + projection.depth_slack
            screen[:2].clip(-1e9, 1e9, out=screen[:2])
            with np.errstate(over="ignore"):
                self._rows[chunk, 0], self._rows[chunk, 1], self._rows[chunk, 2] = screen
        in_pixels = float(projection.slack_at(np.array(self.least_depth)))
        self.slack = in_pixels / samples.cell + FLOAT32_ERROR * (max(samples.size) + 4 * SMALL)

    def bounds(self, triangles: Ints) -> tuple[ScreenBounds, Floats]:
        """Return the bounds of some triangles, and a (corner, n) lower bound on their depths."""
        vertices = gather(self._mesh.triangles, triangles)
        x, y, depth = gather_rows(self._rows, vertices, np.float32)
        before = self.slack + self._spread
        left = np.ceil(smallest(x) - before)
        bottom = np.ceil(smallest(y) - before)
        width = np.floor(largest(x) + self.slack) - left + 1
        height = np.floor(largest(y) + self.slack) - bottom + 1
        return ScreenBounds(triangles, x, y, smallest(depth), left, bottom, width, height), depth
