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
    """Points or segments after clipping. `primitives` says which (n,) ones are left.

    `world` is (axis, end, n). `screen` has the same shape, with x, y and the ray's t as its axes.
    """

    primitives: Ints
    world: Floats
    screen: Floats

    def point_at(self, which: Ints, fractions: Floats, is_perspective: bool) -> Floats:
        """Return a (3, n) world point on each of the wires `which`.

        `fractions` says how far along its wire each point is, as measured on the screen. In
        perspective that differs from the fraction in the world.
        """
        if self.world.shape[1] == 1:
            return gather(self.world[:, 0], which)
        if is_perspective:
            near, far = gather(self.screen[2], which)
            fractions = fractions * near / (fractions * near + (1 - fractions) * far)
        start, end = gather(self.world, which).transpose(1, 0, 2)
        return np.asarray(start + (end - start) * fractions)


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
