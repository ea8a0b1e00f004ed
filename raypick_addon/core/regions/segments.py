"""Cutting segments on the screen where the outline of a region crosses them.

Each segment is intersected with the edges of the region that are near it. Between two crossings it
is wholly inside or wholly outside, which a test of the midpoint tells.
"""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, gather, largest, smallest
from .overlap import NUDGE
from .polygon import Polygon


class Stretches(NamedTuple):
    """Sub-segments, as (n,) arrays. Each is wholly inside the region or wholly outside.

    Stretch i is the part of the segment with the index `segment[i]` between the fractions
    `first[i]` and `last[i]` of its length.
    """

    segment: Ints
    first: Floats
    last: Floats
    inside: Mask


@np.errstate(all="ignore")
def cut_segments(ends: Floats, polygon: Polygon) -> Stretches:
    """Cut (xy, end, n) segments into stretches. A point, with one end, is a single stretch."""
    start, step = ends[:, 0], ends[:, -1] - ends[:, 0]
    owners = [np.arange(start.shape[1])]
    fractions = [np.zeros(start.shape[1])]
    by_end = ends.transpose(1, 0, 2)
    are_points = len(by_end) == 1
    nearby_edges = () if are_points else polygon.edges_near(smallest(by_end), largest(by_end))
    for edge, near in nearby_edges:
        (x, y), (edge_x, edge_y) = step[:, near], polygon.ends[:, edge] - polygon.starts[:, edge]
        gap_x, gap_y = polygon.starts[:, edge] - start[:, near]
        determinant = x * edge_y - y * edge_x
        along, along_edge = (
            (gap_x * edge_y - gap_y * edge_x) / determinant,
            (gap_x * y - gap_y * x) / determinant,
        )
        # A segment that only ends on the outline is not cut by it.
        cuts = (np.minimum(along, 1 - along) * np.hypot(x, y) > NUDGE) & (
            np.abs(along_edge - 0.5) < 0.501
        )
        owners.append(near[cuts])
        fractions.append(along[cuts])
    segment = np.concatenate(owners)
    first = np.concatenate(fractions)
    last = np.ones(len(first))
    if len(segment) > start.shape[1]:
        order = np.lexsort((first, segment))
        segment, first = segment[order], first[order]
        last[:-1] = np.where(segment[1:] == segment[:-1], first[1:], 1)
        is_real = last - first > 1e-12
        segment, first, last = segment[is_real], first[is_real], last[is_real]
    x, y = gather(start, segment) + gather(step, segment) * ((first + last) / 2)
    return Stretches(segment, first, last, polygon.contains(x, y))
