"""The area of the screen in which one triangle hides another, as the lines that bound it.

It is within the occluder's three edges, on the side of the line along which the two planes meet
where the occluder is nearer, and within the clip planes.
"""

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
    """Return each corner's barycentric weight divided by w, as a line about the (2, n) points `at`.

    The result is (corner, abc, n). This form also holds for a triangle that reaches behind the
    eye (Olano and Greer, 1997).
    """
    xw, yw, w = corners[:3]
    a, b, c = np.array([xw - w * at[0], yw - w * at[1], w]).transpose(1, 0, 2)
    rows = np.array([cross(b, c), cross(c, a), cross(a, b)])
    return np.asarray(rows / dot(a, rows[0]))


def _depth(edges: Floats, corners: Floats, is_perspective: bool) -> Floats:
    """Return the depth of each triangle's plane as a function ax + by + c, in a (3, n) array.

    That is the depth which `fragments.linear` makes. `edges` is the result of `_edge_functions`.
    """
    return np.asarray(-edges.sum(axis=0) if is_perspective else dot(edges, corners[3]))


@np.errstate(all="ignore")
def occluded_area(occluder: Floats, covered: Floats, at: Floats, is_perspective: bool) -> Floats:
    """Return (line, abc, n) lines that keep the area in which `occluder` hides `covered`.

    Both are results of `corners_in_view`, and `at` is an (xy, n) point that is known to be hidden.
    """
    edges = _edge_functions(occluder, at)
    gap = _depth(_edge_functions(covered, at), covered, is_perspective)
    gap -= _depth(edges, occluder, is_perspective)
    clips = [dot(edges, heights) for heights in occluder[4:] if (heights < 0).any()]
    lines = np.array([*edges, gap, *clips])
    a, b, c = lines.transpose(1, 0, 2)
    # Whatever the rounding, the point itself goes, so that each cut makes progress.
    c[:] = np.maximum(c, 0) + MARGIN * np.hypot(a, b) - a * at[0] - b * at[1]
    return np.where(np.isfinite(c)[:, None], lines, 0)
