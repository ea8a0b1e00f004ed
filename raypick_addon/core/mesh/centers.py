"""The point of each polygon that stands for its centre.

Blender's centre of a face is the mean of its vertices, which is off the surface if the face is bent
or concave. So that point is projected onto each triangle of the polygon, and the triangle that
holds it best gives a point on the surface.
"""

import numpy as np

from ..geometry.intersector import cross, dot
from ..numeric.arrays import Floats, Ints, gather, run_starts, smallest
from .instances import InstanceSet
from .islands import island_centers
from .triangles import TriangleMesh

# As a fraction of a triangle. The centre of a quad is on its diagonal, where the other triangle
# could cover it by rounding alone.
INSET = 1e-3


def central_points(instances: InstanceSet, ids: Ints) -> tuple[Ints, Floats, Floats]:
    """Find the point of each polygon's surface that is next to the mean of its vertices.

    `ids` are sorted, and hold all the triangles of each polygon. Return, for each polygon, the id
    of the triangle with that point, its (axis, corner, n) corners and the (3, n) point, in the
    object's space.
    """
    parts = []
    for pool, where, triangles in instances.by_pool(ids):
        assert isinstance(pool.mesh, TriangleMesh)
        parts.append(_in_one_mesh(pool.mesh, ids[where], triangles))
    if len(parts) == 1:
        return parts[0]
    found, corners, points = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    order = found.argsort()
    return found[order], gather(corners, order), gather(points, order)


@np.errstate(all="ignore")
def _in_one_mesh(mesh: TriangleMesh, ids: Ints, triangles: Ints) -> tuple[Ints, Floats, Floats]:
    """Do the work of `central_points` for the ids in one pool.

    `triangles` has the index of each id within `mesh`, which is that pool's.
    """
    corners = mesh.corners(triangles)
    own_polygons = gather(mesh.polygons, triangles)
    begins_a_polygon = np.append(True, (np.diff(own_polygons) != 0) | (np.diff(ids) != 1))
    if begins_a_polygon.all():
        return ids, corners, (corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3

    polygons = np.cumsum(begins_a_polygon, dtype=np.int64) - 1
    a, b, c = corners.transpose(1, 0, 2)
    normal = cross(b - a, c - a)
    across = cross(normal, gather(island_centers(mesh, triangles, polygons), polygons) - a)
    u = dot(across, c - a) / dot(normal, normal)
    v = -dot(across, b - a) / dot(normal, normal)
    weights = np.nan_to_num(np.array([1 - u - v, u, v]), nan=-1e9, posinf=1e9, neginf=-1e9)
    # The triangle that holds the centre, or comes nearest to that, has the greatest least weight.
    depth = smallest(weights)
    best = np.maximum.reduceat(depth, np.flatnonzero(begins_a_polygon))
    chosen = np.flatnonzero(depth == gather(best, polygons))
    chosen = chosen[run_starts(polygons[chosen])]
    weights = np.maximum(gather(weights, chosen), INSET)
    corners = gather(corners, chosen)
    return ids[chosen], corners, dot(weights, corners.transpose(1, 0, 2)) / weights.sum(axis=0)
