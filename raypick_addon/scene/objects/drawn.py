"""What Object Mode can pick: each object by what the viewport draws of it."""

from collections.abc import Hashable
from typing import cast

import numpy as np
from bpy.types import Context, Depsgraph, Object, SpaceView3D

from ...core.numeric.arrays import Floats
from ..edit_mesh import object_of, slot_name
from ..owners import Targets
from ..reading import mesh_of
from . import appearance
from .table import Shape
from .viewport_table import ViewportReader, ViewportTable, viewport_table

# No box reaches within this plane, so no mesh is read for it.
_NOWHERE = np.array([[0.0, 0.0, 0.0, -1.0]])


class _Drawn(ViewportReader):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._space = cast(SpaceView3D, context.space_data)

    def owners(self) -> list[Object]:
        return list(self._context.selectable_objects)

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        mesh = appearance.drawn_shape(ob, is_instance, self._space)
        return Shape(mesh) if mesh else None

    def last_resort(self, ob: Object, owner: Object) -> Shape | None:
        mesh = appearance.last_resort(ob, owner, self._space)
        return Shape(mesh) if mesh else None


def viewport_key(context: Context) -> Hashable:
    """Return the settings that decide what a viewport draws. Blender reports no change to them."""
    space = cast(SpaceView3D, context.space_data)
    return space.as_pointer(), space.local_view is None, appearance.settings(space)


def _table(context: Context, depsgraph: Depsgraph, within: Floats | None) -> ViewportTable:
    return viewport_table(depsgraph, _Drawn(context), ("drawn", viewport_key(context)), within)


def targets(context: Context, depsgraph: Depsgraph, within: Floats | None) -> Targets:
    """Return what a click could select in Object Mode, within (k, 4) planes or anywhere."""
    return _table(context, depsgraph, within).targets


def material_name(context: Context, depsgraph: Depsgraph, number: int, face: int) -> str:
    """Return the name of the material of a face of one of the instances."""
    table = _table(context, depsgraph, _NOWHERE)
    if number < len(table.meshes):
        return _material_name(
            object_of(table.targets.owners[number]).evaluated_get(depsgraph), face
        )
    wanted = table.instancing.rows.places[number - len(table.meshes)]
    name = ""
    # The walk runs to its end, because Blender 4 leaks its list of instances if it stops early.
    instances = (each for each in depsgraph.object_instances if each.is_instance)
    for place, instance in enumerate(instances):
        if place == wanted:
            name = _material_name(instance.object, face)
    return name


def _material_name(ob: Object, face: int) -> str:
    return slot_name(ob, mesh_of(ob).polygons[face].material_index) if ob.type == "MESH" else ""
