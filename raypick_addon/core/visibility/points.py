"""Whether points are covered. No surface covers a point that lies on it."""

import numpy as np

from ..geometry.clipping import keeps
from ..geometry.intersector import cross, dot
from ..mesh.instances import Instance
from ..numeric.arrays import SLACK, Floats, Ints, Mask, gather, largest, smallest
from ..numeric.progress import no_progress
from ..raster.projection import Projection
from ..raster.rasterizer import MAX_SAMPLES_AT_ONCE, Rasterizer
from ..raster.samples import Pairs, Samples, even_groups
from ..raster.scanline import pairs

# In pixels. Blender's axis views are slightly askew, and yet the back of a cube must not peek out.
SILHOUETTE_MARGIN = 2e-3
# Blender keeps and transforms coordinates in float32.
COORDINATE_ERROR = 4 * float(np.finfo(np.float32).eps)
FEW_POINTS = 64


def are_visible(rasterizer: Rasterizer, points: Floats, are_rounded: bool = False) -> Mask:
    """For (3, n) world points: whether each is in the view, with nothing before it.

    `are_rounded` says that they went through an object's matrix in float32.
    """
    frustum = rasterizer.frustum
    planes = frustum.planes_around(np.zeros(2), np.array([frustum.width, frustum.height]))
    is_visible = keeps(planes, points)
    shown = np.flatnonzero(is_visible)
    is_visible[shown] = ~are_covered(rasterizer, gather(points, shown), are_rounded)
    return is_visible


def are_covered(rasterizer: Rasterizer, points: Floats, are_rounded: bool = False) -> Mask:
    screen = rasterizer.frustum.to_screen(points)
    if 0 < points.shape[1] <= FEW_POINTS:
        return _covered(rasterizer, points, screen, None, are_rounded)
    is_covered = np.zeros(points.shape[1], bool)
    for group in even_groups(screen[:2], MAX_SAMPLES_AT_ONCE):
        in_order = gather(points, group.order), gather(screen, group.order)
        is_covered[group.order] = _covered(rasterizer, *in_order, group, are_rounded)
    return is_covered


def _covered(
    rasterizer: Rasterizer, points: Floats, screen: Floats, group: Samples | None, are_rounded: bool
) -> Mask:
    limits = screen[2].copy()
    reach = SILHOUETTE_MARGIN / rasterizer.frustum.pixels_per_unit(np.maximum(limits, 1e-300))
    bounds = screen[:2].min(axis=1), screen[:2].max(axis=1)
    for projection in rasterizer.projections(*bounds, SILHOUETTE_MARGIN):
        instance = projection.instance
        local_reach = reach * np.abs(instance.inverse).max()
        found = (
            pairs(projection, group, limits, no_progress)
            if group
            else _by_bounds(projection, screen)
        )
        for triangles, sample in found:
            x, y = gather(screen[:2], sample)
            hit, t = rasterizer.intersect(
                projection, triangles, x, y, reach=gather(local_reach, sample)
            )
            hit = hit[t < gather(limits, sample[hit]) - projection.depth_slack]
            if len(hit):
                triangles, sample = triangles[hit], sample[hit]
                is_on = _lie_on(instance, triangles, gather(points, sample), are_rounded)
                limits[sample[~is_on]] = -np.inf
    return np.asarray(limits == -np.inf)


def _by_bounds(projection: Projection, screen: Floats) -> Pairs:
    """For a few points, comparing each with every triangle's bounds is quickest."""
    x, y, t = screen[:, :, None]
    for pieces in projection.pieces(projection.candidates):
        near = smallest(pieces.depth) <= t
        for at, corners in ((x, pieces.x), (y, pieces.y)):
            near &= (smallest(corners) - pieces.slack <= at) & (
                at <= largest(corners) + pieces.slack
            )
        sample, piece = near.nonzero()
        yield pieces.triangles[piece], sample


def _lie_on(instance: Instance, triangles: Ints, points: Floats, are_rounded: bool) -> Mask:
    """By the distance from the plane, which unlike the depth stays small at a grazing angle."""
    local = instance.mesh.corners(triangles)
    a, b, c = instance.to_world(local).transpose(1, 0, 2)
    normal = np.array(cross(b - a, c - a))
    magnitudes = np.abs(instance.matrix[:3, :3]) @ np.abs(local).max(axis=1)
    if are_rounded:
        magnitudes += np.abs(instance.matrix[:3, 3:])
    error = COORDINATE_ERROR * magnitudes + SLACK * np.abs(points).max(axis=0)
    return np.asarray(np.abs(dot(normal, points - a)) <= dot(np.abs(normal), error))
