"""Boxes for a tree's leaves, with those of slanted slivers split (Ernst and Greiner, 2007).

The box of a long slanted triangle is nearly empty, so a ray among pipes meets thousands of boxes
and few triangles. Such a triangle is cut into slices, and enters the tree once for each slice.
"""

import numpy as np

from ..geometry.intersector import cross
from ..geometry.rays import lengths
from ..mesh.primitives import Primitives
from ..numeric.arrays import SLACK, Floats, Ints, chunks, expand, gather, largest, smallest

# A triangle is sliced until its boxes have about this many times the area that they would have
# if it were aligned with the axes.
TOLERATED_WASTE = 6
MAX_SLICES = 64
# A mesh gets at most this many boxes beyond one for each primitive, or as many again if it is
# large.
SPARE_BOXES = 1 << 19


def leaf_boxes(mesh: Primitives) -> tuple[Floats, Ints]:
    """Return (6, n) boxes that together hold the primitives, and the rising primitive of each."""
    boxes = np.empty((6, mesh.count), mesh.rows.dtype)
    slices = np.ones(mesh.count, np.int32)
    for chunk in chunks(mesh.count):
        corners = mesh.rows.take(mesh.indices[:, chunk], axis=0, mode="clip")
        boxes[:3, chunk], boxes[3:, chunk] = smallest(corners).T[:3], largest(corners).T[:3]
        if len(corners) == 3:
            slices[chunk] = _wanted_slices(corners, boxes[:, chunk])
    extra = slices.sum(dtype=np.int64) - mesh.count
    allowed = max(SPARE_BOXES, mesh.count)
    if extra > allowed:
        slices = 1 + ((slices - 1) * (allowed / extra)).astype(np.int32)
    if (slices == 1).all():
        return boxes, np.arange(mesh.count, dtype=np.int32)

    primitives, places = expand(np.zeros_like(slices), slices)
    boxes = gather(boxes, primitives).astype(np.float64)
    sliced = np.flatnonzero(gather(slices, primitives) > 1)
    for chunk in chunks(len(sliced)):
        which = sliced[chunk]
        fractions = (places[which] + np.array([[0], [1]])) / slices[primitives[which]]
        boxes[:, which] = _slice_boxes(mesh.corners(primitives[which]), boxes[:, which], fractions)
    return boxes, primitives.astype(np.int32)


@np.errstate(all="ignore")
def _wanted_slices(corners: Floats, boxes: Floats) -> Ints:
    """Compare the area of each box with that of its triangle. `corners` is (corner, n, axis)."""
    x, y, z = boxes[3:] - boxes[:3]
    one, other = ((corner - corners[0]).T[:3] for corner in corners[1:])
    waste = (x * y + y * z + z * x) / lengths(np.array(cross(one, other)))
    return np.nan_to_num(waste / TOLERATED_WASTE, posinf=1).clip(1, MAX_SLICES).astype(np.int32)


@np.errstate(all="ignore")
def _slice_boxes(corners: Floats, boxes: Floats, fractions: Floats) -> Floats:
    """Return the box of each triangle between two (2, n) fractions of its box's longest side."""
    axis = (boxes[3:] - boxes[:3]).argmax(axis=0)
    column = np.arange(boxes.shape[1])
    padding = SLACK * np.abs(boxes).max(axis=0)
    low, high = boxes[axis, column], boxes[axis + 3, column]
    first, last = low + (high - low) * fractions + np.array([-padding, padding])
    found = np.full_like(boxes, np.nan)
    # The corners of a slice are where the triangle's edges enter and leave it.
    for start, end in ((0, 1), (1, 2), (2, 0)):
        one, other = corners[axis, start, column], corners[axis, end, column]
        misses = (np.maximum(one, other) < first) | (np.minimum(one, other) > last)
        for cut in (first, last):
            fraction = np.nan_to_num((cut - one) / (other - one)).clip(0, 1)
            point = corners[:, start] + (corners[:, end] - corners[:, start]) * fraction
            point[:, misses] = np.nan
            np.fmin(found[:3], point - padding, out=found[:3])
            np.fmax(found[3:], point + padding, out=found[3:])
    return found
