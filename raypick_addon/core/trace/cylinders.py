"""Bounding cylinders around the leaves of a wide BVH, for the slanted slivers of CAD meshes.

The box of such a sliver is nearly empty, so a ray meets thousands of boxes. Slivers that lie side
by side fit a thin cylinder.
"""

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..numeric.arrays import CHUNK, SLACK, Floats, Ints, Mask, chunks, gather, gather_rows


class Cylinders:
    """An infinite cylinder around each group of triangles, along its first one's longest edge.

    `vertex_rows` is (vertex, 4), `triangles` is (3, n), and `groups` is (group, size) indices of
    triangles.
    """

    def __init__(self, vertex_rows: Floats, triangles: Ints, groups: Ints) -> None:
        # Rows: a point on the axis, the axis as a unit vector, the radius.
        self._cylinders = np.empty((7, len(groups)))
        for chunk in chunks(len(groups), CHUNK // groups.shape[1]):
            # As (triangle, corner, group), so that each group's points go triangle by triangle.
            vertices = gather(triangles, groups[chunk].T).transpose(1, 0, 2)
            points = gather_rows(vertex_rows, vertices.reshape(-1, vertices.shape[2]), np.float64)
            self._cylinders[:, chunk] = _cylinders_around(points)

    @property
    def nbytes(self) -> int:
        return self._cylinders.nbytes

    def may_hit(self, which: Ints, origin: Floats, direction: Floats, extent: float) -> Mask:
        """Return, for the groups with the (n,) numbers `which`, whether one ray meets the cylinder.

        `origin` and `direction` are (3, 1), in the mesh's space. `extent` is the greatest absolute
        coordinate of the mesh.
        """
        cylinders = gather(self._cylinders, which)
        center, axis, radius = cylinders[:3], cylinders[3:6], cylinders[6]
        # The distance between the two lines is |(center - origin) . normal| / |normal|. The test is
        # multiplied through by |normal|, so that a ray along the axis passes.
        normal = np.array(cross(direction[:, 0], axis))
        scaled_distance = np.abs(dot(center - origin, normal))
        rounding = 4 * SLACK * (np.abs(origin).max() + extent) * np.abs(direction).sum()
        return np.asarray(scaled_distance <= radius * lengths(normal) + rounding)


def _cylinders_around(points: Floats) -> Floats:
    """Fit a cylinder around each group of points, and return them as (7, group).

    `points` is (axis, point, group). The longest edge of the triangle that the first three make
    gives the axis.
    """
    edges = points[:, [1, 2, 0]] - points[:, :3]
    axis = np.take_along_axis(edges, lengths(edges).argmax(axis=0)[None, None], axis=1)[:, 0]
    axis[0, ~axis.any(axis=0)] = 1  # A triangle that is a mere point gets the x axis.
    axis /= lengths(axis)
    center = points.mean(axis=1)
    radius = lengths(np.array(cross(points - center[:, None], axis))).max(axis=0)
    return np.vstack([center, axis, radius])
