"""The part of a fragment that one triangle covers, as the lines that bound it on the screen."""

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.view import Frustum
from ..mesh.instances import InstanceSet
from ..mesh.numbering import instance_of
from ..numeric.arrays import Floats, Ints, transform

# In pixels. Less of a face than this does not show: Blender's axis views are that much askew.
MARGIN = 5e-4


def corners_in_view(instances: InstanceSet, ids: Ints, frustum: Frustum) -> Floats:
    """Return (row, corner, n): x·w, y·w, w, t, and the height over each clipping plane."""
    world = instances.world_corners(ids).reshape(3, -1)
    screen = transform(frustum.screen, transform(frustum.view_matrix[:3], world))
    found = np.vstack([screen, transform(frustum.planes, world)]).reshape(-1, 3, len(ids))
    if instances.occluder_offset:  # Move them back along the rays.
        offsets = instances.occluder_offset * (instance_of(ids) >= instances.count)
        if frustum.is_perspective:
            found[:3] *= 1 + offsets / found[3]
        found[3] += offsets
    return found


def _edge_functions(corners: Floats, at: Floats) -> Floats:
    """(corner, a b c, n), about the points `at`: each corner's weight, divided by w.

    They hold also for a triangle that reaches behind the eye (Olano and Greer, 1997).
    """
    xw, yw, w = corners[:3]
    a, b, c = np.array([xw - w * at[0], yw - w * at[1], w]).transpose(1, 0, 2)
    rows = np.array([cross(b, c), cross(c, a), cross(a, b)])
    return np.asarray(rows / dot(a, rows[0]))


def _depth(edges: Floats, corners: Floats, is_perspective: bool) -> Floats:
    """As `fragments.linear`."""
    return np.asarray(-edges.sum(axis=0) if is_perspective else dot(edges, corners[3]))


@np.errstate(all="ignore")
def shadow_lines(cover: Floats, covered: Floats, at: Floats, is_perspective: bool) -> Floats:
    """(line, a b c, n), from two `corners_in_view` and a point (x y, n) of the shadow."""
    edges = _edge_functions(cover, at)
    gap = _depth(_edge_functions(covered, at), covered, is_perspective)
    gap -= _depth(edges, cover, is_perspective)
    clips = [dot(edges, heights) for heights in cover[4:] if (heights < 0).any()]
    lines = np.array([*edges, gap, *clips])
    a, b, c = lines.transpose(1, 0, 2)
    # Whatever the rounding, the point itself goes, so that each cut makes progress.
    c[:] = np.maximum(c, 0) + MARGIN * np.hypot(a, b) - a * at[0] - b * at[1]
    return np.where(np.isfinite(c)[:, None], lines, 0)
