"""Conservative tests of axis-aligned boxes, shaped (..., low or high, axis, n).

A box of NaN is empty: it passes no test.
"""

import numpy as np

from .arrays import SLACK, Floats, Mask

_OUTWARDS = np.array([-1.0, 1.0])[:, None, None]
_ALMOST_ZERO = 1e-150


class SlabTest:
    """One ray against boxes within `extent` of zero, padded as in Ize, JCGT 2013."""

    def __init__(self, origin: Floats, direction: Floats, extent: Floats | float) -> None:
        padding = SLACK * (max(map(abs, origin[:, 0].tolist())) + extent)
        self._origin = origin - _OUTWARDS * padding
        # A huge finite slope in place of infinity, since 0 times infinity is NaN.
        self._slope = np.array(
            [[1 / (step if abs(step) > _ALMOST_ZERO else _ALMOST_ZERO)] for step in direction.flat]
        )

    def __call__(self, boxes: Floats) -> tuple[Mask, Floats]:
        """Which boxes the ray meets, and the t at which it enters each."""
        t = (boxes - self._origin) * self._slope
        low, high = t[..., 0, :, :], t[..., 1, :, :]
        enter = np.minimum(low, high).max(axis=-2)
        leave = np.maximum(low, high).min(axis=-2)
        return np.maximum(enter, 0) <= leave, enter


def reach_inside(boxes: Floats, planes: Floats) -> Mask:
    """Which boxes are not wholly on the negative side of any one plane."""
    normals = planes[:, :3]
    furthest = np.minimum(normals, 0) @ boxes[..., 0, :, :]
    furthest += np.maximum(normals, 0) @ boxes[..., 1, :, :]
    return np.asarray((furthest >= -planes[:, 3:]).all(axis=-2))


def cutting_planes(box: Floats, planes: Floats) -> Mask:
    """Which planes have some of one box, (2, 3), on their negative side."""
    return np.asarray((planes[:, None, :3] * box).min(axis=1).sum(axis=1) < -planes[:, 3])
