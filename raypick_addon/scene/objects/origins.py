"""The origins of the objects that can be picked."""

from typing import NamedTuple

import bpy
import numpy as np

from ...core.numeric.arrays import Floats, Ints, Mask
from ..owners import Targets


class Origins(NamedTuple):
    """The (3, n) world positions of n objects, an instance of each, and which is the active one."""

    positions: Floats
    instances: Ints
    is_active: Mask


def origins_of(targets: Targets) -> Origins:
    """Return the origins, beginning after the active object. Blender breaks ties in that order."""
    objects = bpy.context.view_layer.objects
    uids = np.empty(len(objects), np.int32)
    matrices = np.empty((len(objects), 4, 4), np.float32)
    objects.foreach_get("session_uid", uids)
    objects.foreach_get("matrix_world", matrices.ravel())  # Each comes column by column.
    is_active = uids == (objects.active.session_uid if objects.active else 0)

    numbers, instances = np.unique(targets.owner_numbers, return_index=True)
    owners = (targets.distinct_owners[number] for number in numbers.tolist())
    instance_of = dict(
        zip((owner.session_uid for owner in owners), instances.tolist(), strict=True)
    )
    found = np.array([instance_of.get(uid, -1) for uid in uids.tolist()], np.int64)
    order = np.roll(np.arange(len(uids)), -1 - is_active.argmax() if is_active.any() else 0)
    order = order[found[order] >= 0]
    return Origins(matrices[order, 3, :3].T.astype(np.float64), found[order], is_active[order])
