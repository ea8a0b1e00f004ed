"""Array types, and the index arithmetic that the other modules share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)
# Filters widen by this share of the magnitudes involved, which is well above what the
# intersector tolerates. So a filter can change the speed of a pick but never its answer.
SLACK = 1024 * EPSILON
# Temporaries of this length stay in the processor's cache.
CHUNK = 1 << 14


def chunks(count: int, size: int = CHUNK) -> Iterator[slice]:
    for start in range(0, count, size):
        yield slice(start, min(start + size, count))


def expand(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """List the members of the ranges [start, start + count), as (which range, member)."""
    owner = np.repeat(np.arange(len(counts)), counts)
    shift = starts - (np.cumsum(counts) - counts)
    return owner, np.arange(len(owner)) + shift[owner]


def weighted_chunks(weights: Ints, size: int) -> Iterator[slice]:
    """Cut items into runs that weigh about `size`. A heavier item is a run by itself."""
    total = np.cumsum(weights)
    start = 0
    while start < len(weights):
        limit = total[start] - weights[start] + size
        stop = max(start + 1, int(np.searchsorted(total, limit, side="right")))
        yield slice(start, stop)
        start = stop


def run_starts(values: Ints) -> Ints:
    """Where each run of equal values begins."""
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def distinct(values: Ints) -> Ints:
    """Sorted unique values; many times quicker than the hashing `np.unique` of numpy 2."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def sort_with_order(keys: Ints) -> tuple[Ints, Ints]:
    """Stable sort of non-negative keys, as (sorted keys, order).

    The position rides in the key's low bits, because `sort` is far quicker than `argsort`.
    """
    bits = len(keys).bit_length()
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    order = packed & ((1 << bits) - 1)
    packed >>= bits
    return packed, order
