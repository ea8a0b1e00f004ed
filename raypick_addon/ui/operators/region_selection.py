"""Selecting by screen regions, for the three gestures and for Select Visible."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bpy.types import Context

from ...core.geometry.view import View
from ...core.numeric.arrays import Floats
from ...core.numeric.progress import Progress, finish, subtask
from ...picker.pipeline import Region, regions_of
from ...scene import selection
from .. import picking

# Quicker work would only make the cursor flicker.
SECONDS_BEFORE_PROGRESS = 0.4


@contextmanager
def progress_cursor(window_manager: Any) -> Iterator[Progress]:
    start, shown = time.perf_counter(), -1

    def report(share: float) -> None:
        nonlocal shown
        percent = int(share * 100)
        if percent > shown and time.perf_counter() - start > SECONDS_BEFORE_PROGRESS:
            if shown < 0:
                window_manager.progress_begin(0, 100)
            shown = percent
            window_manager.progress_update(percent)

    try:
        yield report
    finally:
        if shown >= 0:
            window_manager.progress_end()


class RegionSelection:
    """One change to the selection, fed with polygons in one view."""

    def __init__(
        self,
        context: Context,
        view: View,
        mode: str,
        *,
        rule: str = "TOUCH",
        through: bool = False,
        ignore_backfaces: bool = False,
        in_steps: bool = False,
        element: str = "",
        others_hide: bool = False,
    ) -> None:
        kinds = picking.kinds_of(context, element)
        picker = picking.picker_for(context, view, kinds, ignore_backfaces, others_hide)
        self._mode, self._picker, self._through = mode, picker, through
        self._prefers_whole_edges = rule == "TOUCH" and not in_steps
        self._regions = regions_of(picker, kinds, rule, through)
        self.change = selection.begin(context, picker.targets, mode, in_steps, kinds[0])

    def take(self, context: Context, polygons: list[Floats]) -> None:
        share = 0.7 / len(self._regions)
        with progress_cursor(context.window_manager) as progress:
            taken = [
                self._add(region, polygons, subtask(progress, done * share, share))
                for done, region in enumerate(self._regions)
            ]
            self.change.take(taken, subtask(progress, 0.7, 0.3))

    def _add(self, region: Region, polygons: list[Floats], progress: Progress) -> Any:
        """As in Blender, crossing edges count only if those wholly inside change nothing."""
        if region.kind == "EDGE" and self._prefers_whole_edges:
            enclosing = Region(self._picker, "EDGE", "ENCLOSE", self._through)
            whole = finish(enclosing.search(polygons), progress)
            if selection.would_change(self._picker.targets, whole, self._mode):
                return whole
        return finish(region.search(polygons), progress)
