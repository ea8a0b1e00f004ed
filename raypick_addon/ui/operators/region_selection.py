"""Selecting by screen regions, for the three shapes of a drag."""

from bpy.types import Context

from ...core.geometry.view import View
from ...core.numeric.arrays import Floats
from ...core.numeric.progress import Task, scaled
from ...picker.shape_search import ShapeOptions, ShapeSearch
from ...scene import modes
from .. import picking


class RegionSelection:
    """One change to the selection, fed with polygons in one view."""

    def __init__(
        self,
        context: Context,
        view: View,
        options: ShapeOptions,
        ignore_backfaces: bool,
    ) -> None:
        mode = modes.of(context)
        kinds = options.kinds
        picker = picking.picker_for(context, view, kinds, ignore_backfaces)
        self._search = ShapeSearch(picker, mode, options)
        self.change = mode.begin_change(
            picker.targets, options.operation, options.is_stroke, kinds[0]
        )

    def select(self, polygons: list[Floats]) -> Task[None]:
        """Find what these (n, 2) polygons take, and apply the change to it."""
        taken = yield from scaled(self._search.search(polygons), 0, 0.7)
        yield from scaled(self.change.apply(taken), 0.7, 0.3)
