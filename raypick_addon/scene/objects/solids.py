"""The objects of a viewport that are displayed with a surface, and so hide what is behind them."""

from bpy.types import Context, Depsgraph, Object

from ...core.numeric.arrays import Floats
from ..cache import CACHE
from ..owners import Targets
from .drawn import viewport_key
from .evaluated import surface_of
from .table import Shape
from .viewport_table import ViewportReader, viewport_table


def solid_objects(context: Context) -> list[Object]:
    """Return the objects outside Edit Mode that the context's viewport shows with a surface."""
    shown = context.visible_objects
    return [ob for ob in shown if ob.mode != "EDIT" and ob.display_type not in ("WIRE", "BOUNDS")]


class _Solids(ViewportReader):
    def __init__(self, context: Context, selectable: bool | None) -> None:
        self._context = context
        self._selectable = selectable

    def owners(self) -> list[Object]:
        found = solid_objects(self._context)
        if self._selectable is None:
            return found
        selectable = set(self._context.selectable_objects)
        return [ob for ob in found if (ob in selectable) == self._selectable]

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        return Shape(surface_of(ob, CACHE)) if ob.type == "MESH" else None


def in_viewport(
    context: Context,
    depsgraph: Depsgraph,
    selectable: bool | None = None,
    within: Floats | None = None,
) -> Targets:
    """Return the `solid_objects`, or only those that are or are not `selectable`.

    Meshes that lie outside the (k, 4) planes `within` may be left unread.
    """
    key = "solids", viewport_key(context), selectable
    table = viewport_table(depsgraph, _Solids(context, selectable), key, within)
    return table.targets._replace(in_front=())
