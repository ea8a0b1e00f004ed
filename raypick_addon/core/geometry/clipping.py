"""Clipping points, triangles and segments by planes, one plane at a time (Sutherland and Hodgman).

Planes are rows (a, b, c, d), and keep the points where ax + by + cz + d >= 0.
"""

from collections.abc import Callable

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask
from .intersector import dot


def keeps(planes: Floats, points: Floats) -> Mask:
    """Return which of the (3, n) points are kept by all the planes."""
    columns = planes.T[:, :, None]
    return np.logical_and.reduce(dot(columns, points) + columns[3] >= 0)


def clip_triangles(corners: Floats, labels: Ints, planes: Floats) -> tuple[Floats, Ints]:
    """Cut (axis, corner, n) triangles into the smaller triangles that the planes keep.

    Return those, and for each the label of the triangle that it came from.
    """
    for plane in planes:
        heights = dot(plane, corners) + plane[3]
        kept = (heights >= 0).sum(axis=0)
        if (kept == 3).all():
            continue
        whole = kept == 3
        one = kept == 1
        two = kept == 2
        tip, tip_left, tip_right, _, _ = _cut(corners[:, :, one], heights[:, one], np.argmax)
        _, left, right, base_left, base_right = _cut(corners[:, :, two], heights[:, two], np.argmin)
        pieces = [
            (tip, tip_left, tip_right),
            (left, base_left, base_right),
            (left, base_right, right),
        ]
        corners = np.concatenate(
            [corners[:, :, whole], *(np.stack(piece, axis=1) for piece in pieces)], axis=2
        )
        labels = np.concatenate([labels[whole], labels[one], labels[two], labels[two]])
    return corners, labels


def _cut(corners: Floats, heights: Floats, find_lone: Callable[..., Ints]) -> tuple[Floats, ...]:
    """Cut triangles that have one corner alone on its side of a plane.

    `heights` is (corner, n) above the plane, and `find_lone` picks that corner. Return five (3, n)
    points: the lone corner, where its two edges cross the plane, and the far ends of those edges.
    """
    order = (find_lone(heights, axis=0) + np.arange(3)[:, None]) % 3
    lone, left, right = np.take_along_axis(corners, order[None], axis=1).transpose(1, 0, 2)
    at_lone, at_left, at_right = np.take_along_axis(heights, order, axis=0)
    to_left = crossing(lone, left, at_lone, at_left)
    return lone, to_left, crossing(lone, right, at_lone, at_right), left, right


def crossing(start: Floats, end: Floats, at_start: Floats, at_end: Floats) -> Floats:
    """Return the point between `start` and `end` at which a linear function is zero.

    `at_start` and `at_end` are the function's values at the two points.
    """
    return (start * at_end - end * at_start) / (at_end - at_start)


def clip_wires(ends: Floats, planes: Floats) -> tuple[Floats, Ints]:
    """Shorten or drop (axis, end, n) segments, or points, which have only one end.

    Return those that remain, and the index that each had in `ends`.
    """
    numbers = np.arange(ends.shape[2])
    for plane in planes:
        heights = dot(plane, ends) + plane[3]
        if (heights >= 0).all():
            continue
        remains = (heights >= 0).any(axis=0)
        ends, heights, numbers = ends[:, :, remains], heights[:, remains], numbers[remains]
        end, line = np.nonzero(heights < 0)
        ends[:, end, line] = crossing(
            ends[:, 0, line], ends[:, -1, line], heights[0, line], heights[-1, line]
        )
    return ends, numbers
