"""Whether triangles are buried: within a closed, opaque part on both of their sides.

That holds for a face that is sunk into another part, and for one by which two parts touch.
"""

import numpy as np

from ..geometry.intersector import dot
from ..mesh.instances import InstanceSet
from ..mesh.numbering import ids_of, instance_of
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, expand, gather, weighted_chunks
from .containment import Solid

# The barycentric weights of the points that are tested: the middle, and then near each corner.
SAMPLES = np.vstack([np.full(3, 1 / 3), np.eye(3) * 0.997 + 0.001])
# As a fraction of the coordinates, how far to each side they lie. float32 blurs a narrower gap.
DEPTH = 1e-6


class Burial:
    """The closed parts of the instances that no ray passes through."""

    def __init__(self, instances: InstanceSet) -> None:
        self._solid = Solid(
            instances.only(_opaque(instances)) if instances.alpha_test else instances
        )

    def are_buried(self, corners: Floats, normals: Floats) -> tuple[Mask, int]:
        """Test (axis, corner, n) world triangles, with their unit normals. Also count the rays."""
        steps = normals * DEPTH * np.abs(corners).max(axis=(0, 1))
        buried, ray_count = np.arange(corners.shape[2]), 0
        for weights in SAMPLES:
            for side in (1, -1):
                points = dot(weights, gather(corners, buried).transpose(1, 0, 2))
                points += side * gather(steps, buried)
                ray_count += len(buried)
                buried = buried[self._solid.contains(points, closed_only=True)]
        return np.bincount(buried, minlength=corners.shape[2]) > 0, ray_count


def _opaque(instances: InstanceSet) -> Ints:
    """Return the usable instances whose every triangle passes the alpha test from both sides."""
    assert instances.alpha_test
    is_opaque = instances.placements.is_usable.copy()
    usable = np.flatnonzero(is_opaque)
    for chunk in weighted_chunks(instances.sizes[usable], 4 * CHUNK):
        sizes = instances.sizes[usable[chunk]]
        members, triangles = expand(np.zeros_like(sizes), sizes)
        ids = ids_of(usable[chunk][members], triangles)
        is_opaque[instance_of(ids[instances.alpha_test.varies(ids)])] = False
        for is_back in (False, True):
            if len(ids := ids[is_opaque[instance_of(ids)]]):
                thirds, sides = np.full(len(ids), 1 / 3), np.full(len(ids), is_back)
                counts = instances.alpha_test(ids, thirds, thirds, sides.copy)
                is_opaque[instance_of(ids[~counts])] = False
    return np.flatnonzero(is_opaque)
