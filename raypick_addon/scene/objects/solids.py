"""The objects of a viewport that are displayed with a surface, and so hide what is behind them."""

from bpy.types import Context, Depsgraph, Object

from ...core.numeric.arrays import Floats
from ..cache import CACHE
from ..owners import Targets
from .drawn import viewport_key
from .evaluated import surface_of
from .table import Shape
from .viewport_table import ViewportReader, viewport_table


class _Solids(ViewportReader):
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
        return Shape(surface_of(ob, CACHE))


def _is_rendered(ob: Object) -> bool:
    return bool(ob.visible_camera and not ob.hide_render)


def rendered_objects(context: Context) -> set[Object]:
    """Return the objects of the scene that a camera can see in a render."""
    found: set[Object] = set()
    pending = [context.scene.collection]
    while pending:
        collection = pending.pop()
        found.update(filter(_is_rendered, collection.objects))
        pending += [child for child in collection.children if not child.hide_render]
    return found


def in_viewport(
    context: Context,
    depsgraph: Depsgraph,
    for_camera: bool = False,
    selectable: bool | None = None,
    within: Floats | None = None,
) -> Targets:
    """Return the solid objects outside Edit Mode, or only those that are or are not `selectable`.

    `for_camera` leaves out those that are disabled in renders. Meshes that lie outside the (k, 4)
    planes `within` may be left unread.
    """
    key = "solids", viewport_key(context), for_camera, selectable
    reader = _Solids(context, for_camera, selectable)
    return viewport_table(depsgraph, reader, key, within).targets._replace(in_front=())
