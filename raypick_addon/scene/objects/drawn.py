"""What Object Mode can pick: each object by what the viewport draws of it."""

from collections.abc import Hashable
from typing import Any

from bpy.types import Context, Depsgraph, Object

from ..cache import CACHE, Targets
from ..edit_mesh import slot_name
from . import appearance
from .table import Reader, Shape, Table, table_of


class _Drawn(Reader):
    def __init__(self, context: Context) -> None:
        self._context, self._space = context, context.space_data

    def owners(self) -> list[Object]:
        return list(self._context.selectable_objects)

    def shape(self, ob: Any, owner: Object, is_instance: bool) -> Shape | None:
        mesh = appearance.drawn_shape(ob, owner, is_instance, self._space)
        return Shape(mesh) if mesh else None

    def last_resort(self, ob: Any, owner: Object) -> Shape | None:
        mesh = appearance.last_resort(ob, owner, self._space)
        return Shape(mesh) if mesh else None


def viewport_key(space: Any) -> Hashable:
    """Return all about a viewport that decides what it draws, and that Blender reports no change
    to.
    """
    return space.as_pointer(), space.local_view is None, appearance.settings(space)


def _table(context: Context, depsgraph: Depsgraph) -> Table:
    return table_of(depsgraph, _Drawn(context), CACHE, ("drawn", viewport_key(context.space_data)))


def targets(context: Context, depsgraph: Depsgraph) -> Targets:
    """Return all that a click could select in Object Mode."""
    return _table(context, depsgraph).targets


def material_name(context: Context, depsgraph: Any, number: int, face: int) -> str:
    """Return the name of the material of a face of one of the instances."""
    wanted, name = int(_table(context, depsgraph).walk_places[number]), ""
    # The walk runs to its end, because Blender 4 leaks its list of instances if it stops early.
    for place, instance in enumerate(depsgraph.object_instances):
        if place == wanted and (ob := instance.object).type == "MESH":
            name = slot_name(ob, ob.data.polygons[face].material_index)
    return name
