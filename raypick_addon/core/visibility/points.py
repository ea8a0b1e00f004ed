"""Whether points are covered, by a ray from the viewer to each.

Each ray ends just before its point, and stops at its first hit. A triangle in whose plane the point
lies is passed over, so that no surface covers its own vertices and edges.
"""

import numpy as np

from ..geometry.clipping import keeps
from ..geometry.intersector import cross, dot
from ..mesh.instances import InstanceSet
from ..mesh.numbering import instance_of
from ..numeric.arrays import COORDINATE_ERROR, SLACK, Floats, Ints, Mask, gather, product
from ..numeric.progress import Task, finish
from ..raster.samples import even_groups
from .view_caster import MAX_SAMPLES_AT_ONCE, ViewCaster

# In pixels. Blender's axis views are slightly askew, and yet the back of a cube must not peek out.
SILHOUETTE_MARGIN = 2e-3


def are_visible(caster: ViewCaster, points: Floats, are_rounded: bool = False) -> Mask:
    """Return whether each of the (3, n) world points is in the view, with nothing before it.

    `are_rounded` says that they went through an object's matrix in float32.
    """
    return finish(find_visible(caster, points, are_rounded))


def are_covered(caster: ViewCaster, points: Floats) -> Mask:
    """Return whether a surface is in front of each of the (3, n) world points."""
    return finish(_find_covered(caster, points, False))


def find_visible(caster: ViewCaster, points: Floats, are_rounded: bool = False) -> Task[Mask]:
    """Find what `are_visible` returns, as a task that can be cancelled."""
    frustum = caster.frustum
    planes = frustum.planes_around(np.zeros(2), np.array([frustum.width, frustum.height]))
    is_visible = keeps(planes, points)
    shown = np.flatnonzero(is_visible)
    is_visible[shown] = ~(yield from _find_covered(caster, gather(points, shown), are_rounded))
    return is_visible


def _find_covered(caster: ViewCaster, points: Floats, are_rounded: bool) -> Task[Mask]:
    """Find whether a surface is in front of each of the (3, n) world points."""
    screen = caster.frustum.to_screen(points)
    is_covered = np.zeros(points.shape[1], bool)
    done = 0
    for group in even_groups(screen[:2], MAX_SAMPLES_AT_ONCE):
        limits = gather(screen[2], group.order)
        limits -= SLACK * np.abs(limits)
        for fraction, hits in caster.hits(group, limits, SILHOUETTE_MARGIN):
            before = np.flatnonzero(hits.t < gather(limits, hits.rays))
            if len(before):
                rays = hits.rays[before]
                own = gather(points, group.order[rays])
                limits[
                    rays[~lie_on(caster.instances, hits.ids[before], own, are_rounded)]
                ] = -np.inf
            yield (done + fraction * group.count) / len(is_covered)
        is_covered[group.order] = limits == -np.inf
        done += group.count
    return is_covered


def lie_on(instances: InstanceSet, ids: Ints, points: Floats, are_rounded: bool) -> Mask:
    """Return whether each of the (3, n) points lies in the plane of the triangle with that id.

    The distance from the plane, unlike the depth, stays small at a grazing angle.
    """
    local = instances.corners(ids)
    a, b, c = instances.to_world(ids, local).transpose(1, 0, 2)
    normal = np.array(cross(b - a, c - a))
    rows = np.abs(gather(instances.placements.rows, instance_of(ids)))
    magnitudes = product(rows, np.abs(local).max(axis=1))
    if are_rounded:
        magnitudes += rows[:, 3]
    error = COORDINATE_ERROR * magnitudes + SLACK * np.abs(points).max(axis=0)
    return np.asarray(np.abs(dot(normal, points - a)) <= dot(np.abs(normal), error))
