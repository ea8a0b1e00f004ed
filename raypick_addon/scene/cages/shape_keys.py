"""The mix of a mesh's shape keys, with the values that Blender has evaluated for them.

A mesh outside the file cannot have shape keys, since Blender would add them to the file.
"""

from typing import Any

import numpy as np
from bpy.types import Mesh, Object, ShapeKey

from ...core.numeric.arrays import Floats
from .. import reading


def apply(mesh: Mesh, ob: Object) -> None:
    """Move the vertices of a scratch copy of an object's mesh to where its shape keys put them.

    Absolute keys are left out. Edit Mode does not apply them, and clean-up spares a mesh with them.
    """
    key = reading.mesh_of(ob).shape_keys
    is_edited = reading.is_edited(ob)
    if not (key and key.use_relative and len(mesh.vertices)):
        return
    keys = _Keys(mesh, ob, is_edited)
    positions = keys.active_alone() if ob.show_only_shape_key else keys.mixed()
    attribute: Any = mesh.attributes["position"]
    attribute.data.foreach_set("vector", positions.astype(np.float32).ravel())


class _Keys:
    """Each method returns (vertex, 3) positions."""

    def __init__(self, mesh: Mesh, ob: Object, is_edited: bool) -> None:
        self._mesh = mesh
        self._ob = ob
        self._blocks = list(reading.mesh_of(ob).shape_keys.key_blocks)
        # The edit mesh holds the positions of this key. Those of the key itself are outdated.
        self._edited = ob.active_shape_key if is_edited else None
        self._count = len(mesh.vertices)

    def _stored(self, block: ShapeKey) -> Floats:
        positions = np.empty((len(block.data), 3), np.float32)
        block.data.foreach_get("co", positions.ravel())
        return positions

    def _present(self, block: ShapeKey) -> Floats:
        if not len(block.data) or (block == self._edited and len(block.data) == self._count):
            return reading.positions_of(self._mesh).T
        # Until Edit Mode ends, Blender spreads the old vertices evenly over any other number.
        return self._stored(block)[np.arange(self._count) * len(block.data) // self._count]

    def _weights(self, block: ShapeKey) -> Floats | float:
        group = self._ob.vertex_groups.get(block.vertex_group) if block.vertex_group else None
        if group is None:
            return 1.0
        return reading.group_weights(self._mesh, group.index)[:, None]

    def active_alone(self) -> Floats:
        basis, active = self._present(self._blocks[0]), self._ob.active_shape_key
        if active is None or active.mute:
            return basis
        return np.asarray(basis + self._weights(active) * (self._present(active) - basis))

    def mixed(self) -> Floats:
        positions = self._present(self._blocks[0]).copy()
        for block in self._blocks[1:]:
            if block.value and not block.mute and len(block.data) == self._count:
                offsets = self._present(block) - self._stored(block.relative_key)
                positions += block.value * self._weights(block) * offsets
        return positions
