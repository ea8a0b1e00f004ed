"""The objects of a viewport that have a surface."""

import numpy as np
from bpy.types import Context, Depsgraph

from ...core.mesh.instances import Occluders
from ..cache import CACHE
from .evaluated import instances_of, surface_of


def occluders(context: Context, depsgraph: Depsgraph, offset: float | None) -> Occluders:
    """The other objects that are displayed with a surface. None, for an offset of None."""
    others = context.visible_objects if offset is not None else ()
    owners = {
        ob for ob in others if ob.mode != "EDIT" and ob.display_type not in ("WIRE", "BOUNDS")
    }
    found = [
        (surface_of(instance.object, owner, CACHE), instance.matrix_world.copy())
        for owner, instance in (instances_of(depsgraph, owners) if owners else ())
        if instance.object.type == "MESH"
    ]
    return Occluders([mesh for mesh, _ in found], np.array([m for _, m in found]), offset or 0)
