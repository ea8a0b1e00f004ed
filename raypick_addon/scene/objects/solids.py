"""The objects of a viewport that are displayed with a surface, and so hide what is behind them."""

from bpy.types import Collection, Context, Depsgraph, Object

from ...core.mesh.instances import Occluders
from ..cache import CACHE
from ..owners import Targets
from .drawn import viewport_key
from .evaluated import surface_of
from .table import Reader, Shape, table_of


class _Solids(Reader):
    def __init__(self, context: Context, for_camera: bool, selectable: bool | None) -> None:
        self._context = context
        self._for_camera = for_camera
        self._selectable = selectable

    def owners(self) -> list[Object]:
        found = [
            ob
            for ob in self._context.visible_objects
            if ob.mode != "EDIT" and ob.display_type not in ("WIRE", "BOUNDS")
        ]
        if self._selectable is not None:
            selectable = set(self._context.selectable_objects)
            found = [ob for ob in found if (ob in selectable) == self._selectable]
        if self._for_camera:
            rendered = rendered_objects(self._context)
            found = [ob for ob in found if ob in rendered]
        return found

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        if ob.type != "MESH" or (self._for_camera and not _is_rendered(ob.original)):
            return None
        return Shape(surface_of(ob, owner, CACHE))


def _is_rendered(ob: Object) -> bool:
    return bool(ob.visible_camera and not ob.hide_render)


def rendered_objects(context: Context) -> set[Object]:
    """Return the objects of the scene that a camera can see in a render."""
    return _rendered_within(context.scene.collection)


def _rendered_within(collection: Collection) -> set[Object]:
    found = set(filter(_is_rendered, collection.objects))
    for child in collection.children:
        if not child.hide_render:
            found |= _rendered_within(child)
    return found


def in_viewport(
    context: Context, depsgraph: Depsgraph, for_camera: bool = False, selectable: bool | None = None
) -> Targets:
    """Return the solid objects outside Edit Mode, or only those that are or are not `selectable`.

    `for_camera` leaves out those that are disabled in renders.
    """
    key = "solids", viewport_key(context), for_camera, selectable
    targets = table_of(depsgraph, _Solids(context, for_camera, selectable), CACHE, key).targets
    return targets._replace(in_front=())


def occluders(context: Context, depsgraph: Depsgraph, offset: float | None) -> Occluders | None:
    """Return all solid objects as occluders, or none for an offset of None."""
    return None if offset is None else Occluders(in_viewport(context, depsgraph).instances, offset)
