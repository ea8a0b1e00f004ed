"""The stretches into which a region's outline cuts segments."""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, gather, largest, smallest
from .overlap import NUDGE
from .polygon import Polygon


class Stretches(NamedTuple):
    """Each runs between two shares of its segment, and is wholly inside or outside."""

    segment: Ints
    first: Floats
    last: Floats
    inside: Mask


@np.errstate(all="ignore")
def cut_segments(ends: Floats, polygon: Polygon) -> Stretches:
    """`ends` is (x y, end, n)."""
    start, step = ends[:, 0], ends[:, -1] - ends[:, 0]
    owners, shares = [np.arange(start.shape[1])], [np.zeros(start.shape[1])]
    by_end = ends.transpose(1, 0, 2)
    for edge, near in (
        polygon.edges_near(smallest(by_end), largest(by_end)) if len(by_end) > 1 else ()
    ):
        (x, y), (edge_x, edge_y) = step[:, near], polygon.ends[:, edge] - polygon.starts[:, edge]
        gap_x, gap_y = polygon.starts[:, edge] - start[:, near]
        turn = x * edge_y - y * edge_x
        along, along_edge = (gap_x * edge_y - gap_y * edge_x) / turn, (gap_x * y - gap_y * x) / turn
        # A segment that only ends on the outline is not cut by it.
        cuts = (np.minimum(along, 1 - along) * np.hypot(x, y) > NUDGE) & (
            np.abs(along_edge - 0.5) < 0.501
        )
        owners.append(near[cuts])
        shares.append(along[cuts])
    segment, first = np.concatenate(owners), np.concatenate(shares)
    last = np.ones(len(first))
    if len(segment) > start.shape[1]:
        order = np.lexsort((first, segment))
        segment, first = segment[order], first[order]
        last[:-1] = np.where(segment[1:] == segment[:-1], first[1:], 1)
        is_real = last - first > 1e-12
        segment, first, last = segment[is_real], first[is_real], last[is_real]
    x, y = gather(start, segment) + gather(step, segment) * ((first + last) / 2)
    return Stretches(segment, first, last, polygon.contains(x, y))
