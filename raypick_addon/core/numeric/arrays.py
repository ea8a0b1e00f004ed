"""Array types, and the index arithmetic that the other modules share."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)
# Filters widen by this fraction of the magnitudes involved, which is well above what the
# intersector tolerates. So a filter can change the speed of a pick but never its answer.
SLACK = 1024 * EPSILON
# Blender keeps and transforms coordinates in float32.
COORDINATE_ERROR = 4 * float(np.finfo(np.float32).eps)
# Temporaries of this length stay in the processor's cache.
CHUNK = 1 << 15
SORT_AT_ONCE = 1 << 21
BLAS_CHUNK = 1 << 13
_MIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


def gather(array: NDArray[Any], indices: Ints) -> NDArray[Any]:
    """Return `array[..., indices]` at a third of the cost. The indices must be valid."""
    return array.take(indices, axis=-1, mode="clip")


def as_rows(vectors: NDArray[Any]) -> NDArray[Any]:
    """Turn (3, n) vectors into (n, 4) rows, with a zero in the last column.

    numpy copies rows of that size fastest, and each lies within one cache line.
    """
    rows = np.zeros((vectors.shape[1], 4), vectors.dtype)
    for axis, values in enumerate(vectors):
        rows[:, axis] = values
    return rows


def gather_rows(rows: NDArray[Any], indices: Ints, dtype: type) -> NDArray[Any]:
    """Return the vectors of `as_rows` at (corner, n) indices, as (axis, corner, n)."""
    found = rows.take(indices, axis=0, mode="clip")
    return found[:, :, :3].transpose(2, 0, 1).astype(dtype, order="C")


def smallest(values: NDArray[Any]) -> NDArray[Any]:
    """Return `values.min(axis=0)`, more quickly for a short first axis."""
    return reduce(np.minimum, values)


def largest(values: NDArray[Any]) -> NDArray[Any]:
    """Return `values.max(axis=0)`, more quickly for a short first axis."""
    return reduce(np.maximum, values)


def chunks(count: int, size: int = CHUNK) -> Iterator[slice]:
    """Yield slices of at most `size` that together cover `count` items."""
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))


def transform(rows: Floats, points: Floats) -> Floats:
    """Apply (k, 4) rows of an affine matrix to (3, n) points, and return (k, n).

    It works in pieces too small for BLAS to start threads, which would cost more than they bring.
    """
    if points.shape[1] <= BLAS_CHUNK:
        return np.asarray(rows[:, :3] @ points + rows[:, 3:], np.float64)
    result = np.empty((len(rows), points.shape[1]))
    for chunk in chunks(points.shape[1], BLAS_CHUNK):
        np.add(rows[:, :3] @ points[:, chunk], rows[:, 3:], out=result[:, chunk])
    return result


def expand(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """List the members of the ranges from `starts` to `starts + counts`.

    Return the range that each member is in, and the member. For the starts (5, 9) and the counts
    (2, 1), that is (0, 0, 1) and (5, 6, 9).
    """
    owner = np.repeat(np.arange(len(counts)), counts)
    shift = starts - (np.cumsum(counts, dtype=np.int64) - counts)
    return owner, np.arange(len(owner), dtype=np.int64) + gather(shift, owner)


def weighted_chunks(weights: Ints, size: int) -> Iterator[slice]:
    """Cut items into runs that weigh about `size`. A heavier item is a run by itself."""
    total = np.cumsum(weights, dtype=np.int64)
    start = 0
    while start < len(weights):
        limit = int(total[start]) - int(weights[start]) + size
        stop = max(start + 1, int(np.searchsorted(total, limit, side="right")))
        yield slice(start, stop)
        start = stop


def run_starts(values: Ints) -> Ints:
    """Return the index at which each run of equal values begins."""
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def distinct(values: Ints) -> Ints:
    """Return the sorted unique values, many times quicker than numpy 2's `np.unique` does."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def pair_keys(first: Ints, second: Ints) -> Ints:
    """Return an int64 for each pair of numbers below 2**31, which sorts as the pairs do."""
    return np.asarray(np.left_shift(first, 32, dtype=np.int64) + second, np.int64)


def pairs_of(keys: Ints) -> tuple[Ints, Ints]:
    """Return the first and the second number of each of some `pair_keys`."""
    return keys >> 32, keys & 0xFFFFFFFF


def sort_order(keys: Ints) -> Ints:
    """Return the stable argsort of keys from 0 to 2**32."""
    if len(keys) <= SORT_AT_ONCE:
        return _radix_order(keys)
    # Split by the leading bits first, so that each run is sorted within the processor's cache.
    shift = max(0, int(keys.max()).bit_length() - 8)
    leading = np.empty(len(keys), np.uint8)
    for chunk in chunks(len(keys)):
        leading[chunk] = keys[chunk] >> shift
    order = leading.argsort(kind="stable")
    bounds = np.append(
        leading.searchsorted(np.arange(256, dtype=np.uint8), sorter=order), len(keys)
    )
    for buckets in weighted_chunks(np.diff(bounds), 4 * CHUNK):
        run = order[bounds[buckets.start] : bounds[buckets.stop]]
        run[:] = gather(run, _radix_order(gather(keys, run)))
    return order


def _radix_order(keys: Ints) -> Ints:
    """Sort by the low and then the high 16 bits, for which numpy uses a radix sort."""
    order = keys.astype(np.uint16).argsort(kind="stable")
    return gather(order, gather((keys >> 16).astype(np.uint16), order).argsort(kind="stable"))


def grouped(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Yield each key that occurs, with the indices at which it does. Keys are from 0 to 2**32."""
    is_small = keys.max(initial=0) < 1 << 16
    order = keys.astype(np.uint16).argsort(kind="stable") if is_small else sort_order(keys)
    starts = run_starts(gather(keys, order))
    yield from zip(keys[order[starts]].tolist(), np.split(order, starts[1:]), strict=False)


def product(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply (3, 3, ...) matrices and (3, ...) vectors, item by item.

    Unlike BLAS, this rounds one vector exactly as it rounds a million.
    """
    return np.asarray(
        matrices[:, 0] * vectors[0] + matrices[:, 1] * vectors[1] + matrices[:, 2] * vectors[2]
    )


def hashed(values: Ints) -> Ints:
    """Scramble uint64 values, so that two different sums of them are almost never equal."""
    labels = values * _MIX[0]
    labels ^= labels >> np.uint64(29)
    labels *= _MIX[1]
    return labels ^ labels >> np.uint64(32)
