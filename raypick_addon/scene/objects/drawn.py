"""What Object Mode can pick: each object by what the viewport draws of it."""

from collections.abc import Hashable
from typing import cast

from bpy.types import Context, Depsgraph, Object, SpaceView3D

from ..cache import CACHE
from ..edit_mesh import slot_name
from ..owners import Targets
from ..reading import mesh_of
from . import appearance
from .table import Reader, Shape, Table, table_of


class _Drawn(Reader):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._space = cast(SpaceView3D, context.space_data)

    def owners(self) -> list[Object]:
        return list(self._context.selectable_objects)

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        mesh = appearance.drawn_shape(ob, owner, is_instance, self._space)
        return Shape(mesh) if mesh else None

    def last_resort(self, ob: Object, owner: Object) -> Shape | None:
        mesh = appearance.last_resort(ob, owner, self._space)
        return Shape(mesh) if mesh else None


def viewport_key(context: Context) -> Hashable:
    """Return the settings that decide what a viewport draws. Blender reports no change to them."""
    space = cast(SpaceView3D, context.space_data)
    return space.as_pointer(), space.local_view is None, appearance.settings(space)


def _table(context: Context, depsgraph: Depsgraph) -> Table:
    return table_of(depsgraph, _Drawn(context), CACHE, ("drawn", viewport_key(context)))


def targets(context: Context, depsgraph: Depsgraph) -> Targets:
    """Return all that a click could select in Object Mode."""
    return _table(context, depsgraph).targets


def material_name(context: Context, depsgraph: Depsgraph, number: int, face: int) -> str:
    """Return the name of the material of a face of one of the instances."""
    wanted = int(_table(context, depsgraph).walk_places[number])
    name = ""
    # The walk runs to its end, because Blender 4 leaks its list of instances if it stops early.
    for place, instance in enumerate(depsgraph.object_instances):
        if place == wanted and (ob := instance.object).type == "MESH":
            name = slot_name(ob, mesh_of(ob).polygons[face].material_index)
    return name
