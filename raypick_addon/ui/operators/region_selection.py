"""Selecting by screen regions, for the three shapes and for Select Visible."""

from bpy.types import Context

from ...core.geometry.view import View
from ...core.mesh.elements import Selection
from ...core.numeric.arrays import Floats
from ...core.numeric.progress import Task, finish, scaled
from ...picker.pipeline import Region, regions_of
from ...scene import selection
from .. import picking
from .tasks import progress_cursor as progress_cursor


class RegionSelection:
    """One change to the selection, fed with polygons in one view."""

    def __init__(
        self,
        context: Context,
        view: View,
        mode: selection.Operation,
        *,
        rule: str = "TOUCH",
        through: bool = False,
        ignore_backfaces: bool = False,
        in_steps: bool = False,
        element: str = "",
        others_hide: bool = False,
        exact: bool = True,
    ) -> None:
        kinds = picking.kinds_of(context, element)
        picker = picking.picker_for(context, view, kinds, ignore_backfaces, others_hide)
        self._mode, self._picker, self._through, self._exact = mode, picker, through, exact
        self._prefers_whole_edges = rule == "TOUCH" and not in_steps
        self._regions = regions_of(picker, kinds, rule, through, exact)
        self.change = selection.begin(context, picker.targets, mode, in_steps, kinds[0])

    def select(self, polygons: list[Floats]) -> Task[None]:
        """Find what these (n, 2) polygons take, and apply the change to it."""
        share, taken = 0.7 / len(self._regions), []
        for done, region in enumerate(self._regions):
            taken.append((yield from scaled(self._search(region, polygons), done * share, share)))
        yield from scaled(self.change.apply(taken), 0.7, 0.3)

    def take(self, context: Context, polygons: list[Floats]) -> None:
        with progress_cursor(context.window_manager) as progress:
            finish(self.select(polygons), progress)

    def _search(self, region: Region, polygons: list[Floats]) -> Task[Selection]:
        """As in Blender, crossing edges count only if those wholly inside change nothing."""
        if region.kind == "EDGE" and self._prefers_whole_edges:
            enclosing = Region(self._picker, "EDGE", "ENCLOSE", self._through, self._exact)
            whole = yield from enclosing.search(polygons)
            if selection.would_change(self._picker.targets, whole, self._mode):
                return whole
        return (yield from region.search(polygons))
