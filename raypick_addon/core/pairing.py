"""Pair projected triangles with the samples that may hit them. No true hit is ever dropped."""

from collections.abc import Iterator

import numpy as np

from .arrays import CHUNK, Floats, Ints, Mask, expand, weighted_chunks
from .projection import Pieces
from .samples import Samples

# From this many cells across, it pays to look at a whole run before its samples.
LONG_RUN = 8
_NEXT = [1, 2, 0]


def pairs(
    pieces: Pieces, samples: Samples, limits: Floats, depth_slack: float
) -> Iterator[tuple[Ints, Ints]]:
    """Yield batches of (triangle, sample), leaving out what lies beyond a sample's limit.

    The caller lowers `limits` between batches as it finds hits.
    """
    left, right = _cell_range(samples, 0, pieces.x, pieces.slack)
    bottom, top = _cell_range(samples, 1, pieces.y, pieces.slack)
    cells = (right - left) * (top - bottom)
    live = np.flatnonzero(cells)
    nearest = pieces.depth.min(axis=0) - depth_slack
    if cells.sum() > LONG_RUN**2 * len(live):
        live = live[nearest[live].argsort()]  # Large triangles hide much: take near ones first.
    pieces = pieces.only(live)
    left, right, bottom, top, nearest = (v[live] for v in (left, right, bottom, top, nearest))
    edges = _edge_functions(pieces)

    for batch in weighted_chunks(top - bottom, 2 * CHUNK):
        piece, row = expand(bottom[batch], top[batch] - bottom[batch])
        piece += batch.start
        first, past = left[piece], right[piece]
        wide = np.flatnonzero(past - first > LONG_RUN)
        if len(wide):
            low, high = _extent_in_rows(edges.take(piece[wide], axis=2), samples, row[wide])
            low, high = samples.cells(0, low, high)
            first[wide] = np.maximum(first[wide], low)
            past[wide] = np.maximum(first[wide], np.minimum(past[wide], high))
        starts = samples.first_in(row, first)
        counts = samples.first_in(row, past) - starts

        for run, sample in _samples_of_runs(starts, counts, nearest[piece], limits):
            owner = piece[run]
            inside = np.flatnonzero(_covers(edges, owner, *samples.positions(sample)))
            yield pieces.triangles[owner[inside]], sample[inside]


def _cell_range(samples: Samples, axis: int, corners: Floats, slack: Floats) -> tuple[Ints, Ints]:
    return samples.cells(axis, corners.min(axis=0) - slack, corners.max(axis=0) + slack)


def _edge_functions(pieces: Pieces) -> Floats:
    """(a b c, edge, n), where ax + by + c >= 0 within each triangle widened by its slack."""
    x, y = pieces.x, pieces.y
    edges = np.empty((3, *x.shape))
    a, b, c = edges
    np.subtract(y, y[_NEXT], out=a)
    np.subtract(x[_NEXT], x, out=b)
    # If rounding decides this sign, the triangle is thinner than its slack and either will do.
    edges[:2] *= np.copysign(1.0, a[0] * b[1] - a[1] * b[0])
    c[:] = pieces.slack * (np.abs(a) + np.abs(b)) - a * x - b * y
    return edges


@np.errstate(all="ignore")
def _extent_in_rows(edges: Floats, samples: Samples, rows: Ints) -> tuple[Floats, Floats]:
    a, b, c = edges
    bottom, top = samples.row_bounds(rows)
    zero = -(np.maximum(b * bottom, b * top) + c) / a
    return np.where(a > 0, zero, -np.inf).max(axis=0), np.where(a < 0, zero, np.inf).min(axis=0)


def _samples_of_runs(
    starts: Ints, counts: Ints, nearest: Floats, limits: Floats
) -> Iterator[tuple[Ints, Ints]]:
    """Batches of (run, sample) in which the run's triangle is not certain to be hidden."""
    for batch in weighted_chunks(counts, 2 * CHUNK):
        start, count = starts[batch], counts[batch]
        if count.mean() > LONG_RUN**2:
            covered = limits[start.min() : (start + count).max()]
            # A quick way past a pile of large faces, unless the runs are far apart.
            if len(covered) < 16 * CHUNK and covered.max() < nearest[batch].min():
                continue
        run, sample = expand(start, count)
        run += batch.start
        is_open = np.flatnonzero(nearest[run] <= limits[sample])
        if len(is_open):
            yield run[is_open], sample[is_open]


def _covers(edges: Floats, piece: Ints, x: Floats, y: Floats) -> Mask:
    a, b, c = edges.take(piece, axis=2)
    a *= x
    b *= y
    a += b
    a += c
    return np.asarray(a.min(axis=0) >= 0)
