"""Axis-aligned boxes against planes, which is how rays and regions alike are narrowed down.

Boxes are (6, n): the low corner, then the high one. A box of NaN is empty and passes no test.
Planes are rows (a, b, c, d) that keep their positive side.
"""

import numpy as np

from ..numeric.arrays import SLACK, Floats, Ints, Mask
from .bvh import Unordered


class BoxTest(Unordered):
    """Tells which boxes are not wholly on the negative side of any one plane.

    It is also the predicate with which a BVH is searched for one ray, or for one region.
    """

    def __init__(self, planes: Floats) -> None:
        normals = planes[:, :3]
        self._furthest = np.concatenate([np.minimum(normals, 0), np.maximum(normals, 0)], axis=1)
        self._least = -planes[:, 3:]

    def __call__(self, boxes: Floats) -> Mask:
        """Return a flag for each of the (6, n) boxes.

        A box passes a plane if its corner that is furthest along the plane's normal does.
        """
        reach = self._furthest.dot(boxes.astype(np.float64, copy=False))
        return np.logical_and.reduce(reach >= self._least)

    def enter(self, queries: Ints, nodes: Ints, bounds: Floats) -> tuple[Mask, None]:
        """Return which children of a BVH to enter. Their order does not matter."""
        return self(bounds), None


def planes_along_ray(origin: Floats, direction: Floats, extent: float) -> Floats:
    """Return (7, 4) planes that every box which a ray meets will pass.

    `origin` and `direction` are (3, 1), and `extent` bounds the coordinates of the boxes. Six
    planes are the separating axes of a line and a box, and one lies across the ray's start. Unlike
    slabs they need no division, so a zero in the direction is harmless. As in Ize (JCGT 2013), they
    are widened by the rounding error.
    """
    px, py, pz = origin[:, 0].tolist()
    x, y, z = direction[:, 0].tolist()
    pad = SLACK * (max(abs(px), abs(py), abs(pz)) + extent)
    rows = [(x, y, z, pad * (abs(x) + abs(y) + abs(z)) - (x * px + y * py + z * pz))]
    for a, b, c in ((0.0, z, -y), (-z, 0.0, x), (y, -x, 0.0)):
        offset = a * px + b * py + c * pz
        width = pad * (abs(a) + abs(b) + abs(c))
        rows += (a, b, c, width - offset), (-a, -b, -c, width + offset)
    return np.array(rows)


def cutting_planes(box: Floats, planes: Floats) -> Mask:
    """Return which of the (k, 4) planes have part of a box on their negative side.

    `box` is (2, 3): its low corner, and then its high one.
    """
    return np.asarray((planes[:, None, :3] * box).min(axis=1).sum(axis=1) < -planes[:, 3])


# The corners of the box from 0 to 1, as (axis, corner).
UNIT_CORNERS = np.array([[corner >> axis & 1 for corner in range(8)] for axis in range(3)])


def box_corners(boxes: Floats) -> Floats:
    """Return the corners of (6, n) boxes, as (axis, corner, n)."""
    return np.where(UNIT_CORNERS[:, :, None], boxes[3:, None], boxes[:3, None])


def are_inside(boxes: Floats, planes: Floats) -> Mask:
    """Return which of the (6, n) boxes are wholly on the positive side of every plane."""
    normals = planes[:, :3]
    nearest = np.concatenate([np.maximum(normals, 0), np.minimum(normals, 0)], axis=1)
    return np.asarray((nearest @ boxes > -planes[:, 3:]).all(axis=0))
