"""Scanline rasterization, which pairs triangles with the samples whose rays may hit them.

No true hit is ever dropped. `limits` is (samples,), and bounds each sample's t like a depth buffer.
The caller lowers it between batches as it finds hits, so that hidden triangles make no pairs.

The general way cuts each triangle into rows of cells. Three cases have a quicker one: a few loose
points, a dense mesh of small triangles (small_triangles.py), and slivers (slivers.py).
"""

from collections.abc import Iterator

import numpy as np

from ..numeric.arrays import (
    CHUNK,
    Floats,
    Ints,
    distinct,
    expand,
    gather,
    largest,
    smallest,
    weighted_chunks,
)
from ..numeric.progress import Progress, subtask
from .depth_pyramid import Grid, greatest
from .edge_functions import edge_functions, inside_edges
from .projection import Pieces, Projection
from .samples import LoosePoints, Pairs, Samples
from .screen_bounds import is_dense
from .slivers import pairs_by_tree
from .small_triangles import SmallTriangles

# From this many cells across, it pays to look at a whole run before its samples.
LONG_RUN = 8
# Finding one point in a tree costs about as much as this many rows of a triangle.
ROWS_PER_POINT = 4
# Triangles whose bounds cover the samples this many times over are taken from front to back. Then
# the first batch has this many, and depths are compared in tiles of this many cells across.
MANY_LAYERS, FIRST_LAYER, TILE = 6, 2048, 8
# Sorting by depth costs more than rasterizing triangles whose bounds have fewer cells on average.
MIN_CELLS_TO_SORT = 4


def pairs(
    projection: Projection,
    samples: Samples,
    limits: Floats,
    progress: Progress,
    are_opaque: bool = True,
) -> Pairs:
    """Yield batches of (triangle, sample). Of opaque triangles, an exact repeat may be left out."""
    triangles, done = projection.candidates, 0.0
    if isinstance(samples, LoosePoints):
        for pieces in projection.pieces(triangles):
            yield _by_bounds(pieces, projection.depth_slack, samples, limits)
        return
    if is_dense(projection):
        shortcut = SmallTriangles(projection, samples, limits)
        yield from shortcut.pairs(triangles, subtask(progress, 0, 0.5))
        triangles = np.concatenate(shortcut.left_over)
        done = 0.5
    if _lie_in_many_layers(projection, triangles, samples):
        batches = _front_to_back(projection, triangles, samples, limits)
    else:
        batches = ((CHUNK, pieces) for pieces in projection.pieces(triangles))
    per_triangle = (1 - done) / max(1, len(triangles))
    for count, pieces in batches:
        fraction = min(count * per_triangle, 1 - done)
        report = subtask(progress, done, fraction)
        yield from _by_rows(pieces, projection.depth_slack, samples, limits, report, are_opaque)
        done += fraction


def _lie_in_many_layers(projection: Projection, triangles: Ints, samples: Samples) -> bool:
    """Estimate whether the triangles' bounds cover each cell many times, as hair cards do."""
    if len(triangles) < FIRST_LAYER:
        return False
    stride = len(triangles) // 256
    pieces = next(projection.pieces(triangles[::stride]))
    left, right = _cell_range(samples, 0, pieces.x, pieces.slack)
    bottom, top = _cell_range(samples, 1, pieces.y, pieces.slack)
    cells = ((right - left) * (top - bottom)).sum(dtype=np.int64) * stride
    if cells < MIN_CELLS_TO_SORT * len(triangles):
        return False
    return bool(cells > MANY_LAYERS * samples.size[0] * samples.size[1])


def _front_to_back(
    projection: Projection, triangles: Ints, samples: Samples, limits: Floats
) -> Iterator[tuple[int, Pieces]]:
    """Yield growing batches, the nearest first, without what the earlier ones have hidden.

    Each comes with the number of triangles that it stands for.
    """
    depths = [(p.triangles, smallest(p.depth)) for p in projection.pieces(triangles)]
    labels, nearest = map(np.concatenate, zip(*depths, strict=True))
    labels = labels[nearest.argsort()]
    tiles = Grid(np.zeros(2), np.array(samples.size, float), TILE)
    start, count = 0, FIRST_LAYER
    while start < len(labels):
        deepest = np.full((tiles.rows, tiles.columns), -np.inf)
        in_tiles = samples.greatest_in_tiles(limits, TILE)
        deepest[1 : 1 + in_tiles.shape[0], 1 : 1 + in_tiles.shape[1]] = in_tiles
        pyramid = tiles.pyramid(deepest)
        for pieces in projection.pieces(distinct(labels[start : start + count])):
            left, right = _cell_range(samples, 0, pieces.x, pieces.slack)
            bottom, top = _cell_range(samples, 1, pieces.y, pieces.slack)
            low = np.array([left, bottom])
            high = np.array([right, top]) - 1
            lookups = tiles.lookups(low // TILE + 1, np.maximum(low, high) // TILE + 1)
            may_show = smallest(pieces.depth) - projection.depth_slack <= greatest(pyramid, lookups)
            which = np.flatnonzero(may_show)
            yield len(may_show), Pieces(*(gather(field, which) for field in pieces))
        start, count = start + count, max(FIRST_LAYER, (start + count) // 2)


def _by_bounds(
    pieces: Pieces, depth_slack: float, samples: LoosePoints, limits: Floats
) -> tuple[Ints, Ints]:
    """Compare each of a few points with the bounds of every triangle."""
    is_near = smallest(pieces.depth) - depth_slack <= limits[:, None]
    for at, corners in zip(samples.positions(samples.order), (pieces.x, pieces.y), strict=True):
        is_near &= smallest(corners) - pieces.slack <= at[:, None]
        is_near &= largest(corners) + pieces.slack >= at[:, None]
    sample, piece = is_near.nonzero()
    return pieces.triangles[piece], sample


def _by_rows(
    pieces: Pieces,
    depth_slack: float,
    samples: Samples,
    limits: Floats,
    progress: Progress,
    are_opaque: bool,
) -> Pairs:
    """Cut each piece into rows of cells, and pair it with the samples there that it may cover.

    `depth_slack` bounds the rounding error of the pieces' depths.
    """
    left, right = _cell_range(samples, 0, pieces.x, pieces.slack)
    bottom, top = _cell_range(samples, 1, pieces.y, pieces.slack)
    cells = (right - left) * (top - bottom)
    live: Ints = np.flatnonzero(cells)
    nearest = smallest(pieces.depth) - depth_slack
    if cells.sum(dtype=np.int64) > LONG_RUN**2 * len(live):
        live = _near_first(pieces, live, nearest, are_opaque)
    triangles, x, y, slack, left, right, bottom, heights, nearest = (
        gather(values, live)
        for values in (*pieces[:3], pieces.slack, left, right, bottom, top - bottom, nearest)
    )
    edges = edge_functions(x, y, slack)
    if _are_slivers(x, y, heights, samples):
        for owner, sample in pairs_by_tree(np.array([x, y]), slack, samples):
            is_open = gather(nearest, owner) <= gather(limits, sample)
            is_open &= inside_edges(gather(edges, owner), *samples.positions(sample))
            yield triangles[owner[is_open]], sample[is_open]
        return

    for batch in weighted_chunks(heights, 2 * CHUNK):
        progress(batch.start / len(heights))
        piece, row = expand(bottom[batch], heights[batch])
        piece += batch.start
        first = gather(left, piece)
        past = gather(right, piece)
        if len(wide := np.flatnonzero(past - first > LONG_RUN)):
            extent = _extent_in_rows(gather(edges, piece[wide]), samples, row[wide])
            low, high = samples.cells(0, *extent)
            first[wide] = np.maximum(first[wide], low)
            past[wide] = np.maximum(first[wide], np.minimum(past[wide], high))
        starts = samples.first_in(row, first)
        counts = samples.first_in(row, past) - starts
        for owner, sample in _open_samples(piece, starts, counts, nearest, limits):
            inside = np.flatnonzero(inside_edges(gather(edges, owner), *samples.positions(sample)))
            yield gather(triangles, gather(owner, inside)), gather(sample, inside)


def _are_slivers(x: Floats, y: Floats, heights: Ints, samples: Samples) -> bool:
    """Return whether the triangles cross far more rows than there are samples, and are thin."""
    rows = int(heights.sum(dtype=np.int64))
    if rows < ROWS_PER_POINT * samples.count + 8 * CHUNK or rows < LONG_RUN**2 * len(heights):
        return False
    areas = np.abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])) / 2
    return bool(np.median(areas / heights) < LONG_RUN * samples.cell**2)


def _near_first(pieces: Pieces, live: Ints, nearest: Floats, drops_repeats: bool) -> Ints:
    """Sort the `live` pieces by depth, so that near ones hide the rest early.

    An exact repeat of an earlier triangle would lose every tie, and so may be dropped.
    """
    corners = gather(np.vstack([pieces.x, pieces.y, pieces.depth]), live)
    order = np.lexsort((pieces.triangles[live], *corners, nearest[live]))
    if not drops_repeats:
        return live[order]
    corners = gather(corners, order)
    return live[order[np.append(True, (corners[:, 1:] != corners[:, :-1]).any(axis=0))]]


def _cell_range(samples: Samples, axis: int, corners: Floats, slack: Floats) -> tuple[Ints, Ints]:
    """Return the first and one past the last column or row of each triangle's bounds."""
    return samples.cells(axis, smallest(corners) - slack, largest(corners) + slack)


@np.errstate(all="ignore")
def _extent_in_rows(edges: Floats, samples: Samples, rows: Ints) -> tuple[Floats, Floats]:
    """Return the least and the greatest x of triangle i within the row `rows[i]`."""
    a, b, c = edges
    bottom, top = samples.row_bounds(rows)
    zero = -(np.maximum(b * bottom, b * top) + c) / a
    return largest(np.where(a > 0, zero, -np.inf)), smallest(np.where(a < 0, zero, np.inf))


def _open_samples(
    piece: Ints, starts: Ints, counts: Ints, nearest: Floats, limits: Floats
) -> Pairs:
    """Yield batches of (piece, sample), without the samples at which the piece is surely hidden.

    Piece `piece[i]` covers `counts[i]` samples from `starts[i]` on. `nearest` is each piece's least
    depth.
    """
    for batch in weighted_chunks(counts, CHUNK):
        start, count = starts[batch], counts[batch]
        if count.mean() > LONG_RUN**2:
            # A quick way past a pile of large faces, unless the runs are far apart.
            covered = limits[start.min() : (start + count).max()]
            if len(covered) < 16 * CHUNK and covered.max() < nearest[piece[batch]].min():
                continue
        run, sample = expand(start, count)
        owner = gather(piece[batch], run)
        is_open = np.flatnonzero(gather(nearest, owner) <= gather(limits, sample))
        if len(is_open):
            yield gather(owner, is_open), gather(sample, is_open)
