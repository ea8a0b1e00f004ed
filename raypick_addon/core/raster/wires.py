"""Clipping and projecting points and segments. A point is a segment with only one end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..geometry.boxes import cutting_planes
from ..geometry.clipping import clip_wires
from ..geometry.view import Frustum
from ..mesh.instances import Instance, InstanceSet
from ..numeric.arrays import Floats, Ints, chunks, gather


class ScreenWires(NamedTuple):
    """What clipping leaves of some primitives, as (axis, end, n) in `world` and (x y t, end, n)."""

    primitives: Ints
    world: Floats
    screen: Floats

    def point_at(self, which: Ints, shares: Floats, is_perspective: bool) -> Floats:
        """Return (3, n) world points on the wires `which`, at shares of their way across the
        screen.
        """
        if self.world.shape[1] == 1:
            return gather(self.world[:, 0], which)
        if is_perspective:
            near, far = gather(self.screen[2], which)
            shares = shares * near / (shares * near + (1 - shares) * far)
        start, end = gather(self.world, which).transpose(1, 0, 2)
        return np.asarray(start + (end - start) * shares)


def project_wires(instance: Instance, frustum: Frustum, which: Ints) -> Iterator[ScreenWires]:
    """Clip and project some points or segments of one instance, and yield them in batches."""
    planes = frustum.planes[cutting_planes(instance.mesh.bounds, frustum.planes @ instance.matrix)]
    for chunk in chunks(len(which)):
        world, kept = clip_wires(instance.to_world(instance.mesh.corners(which[chunk])), planes)
        yield ScreenWires(which[chunk][kept], world, frustum.to_screen(world))


def project_ids(instances: InstanceSet, frustum: Frustum, ids: Ints) -> ScreenWires:
    """Project points or segments of any instances. The result's `primitives` are their ids."""
    world, kept = clip_wires(instances.world_corners(ids), frustum.planes)
    return ScreenWires(ids[kept], world, frustum.to_screen(world))
