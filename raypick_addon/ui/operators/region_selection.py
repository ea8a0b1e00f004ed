"""Selecting by screen regions, for the three gestures and for Select Visible."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bpy.props import EnumProperty
from bpy.types import Context, Operator

from ...core.geometry.view import View, frustum_of
from ...core.numeric.arrays import Floats
from ...core.numeric.errors import BadValueError
from ...core.numeric.progress import Progress, subtask
from ...picker.pipeline import Region, regions_of
from ...scene import selection, views
from .. import picking, viewport
from ..guard import Outcome, reports_errors
from ..interface import options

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
    ) -> None:
        kinds = picking.kinds_of(context, element)
        picker = picking.picker_for(context, view, kinds, ignore_backfaces)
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
            whole = Region(self._picker, "EDGE", "ENCLOSE", self._through).add(polygons, progress)
            if selection.would_change(self._picker.targets, whole, self._mode):
                return whole
        return region.add(polygons, progress)


class RAYPICK_OT_select_visible(Operator):
    bl_idname = "raypick.select_visible"
    bl_label = "Select Visible"
    bl_description = "Select every face that can be seen, however small"
    bl_options = {"UNDO"}

    source: EnumProperty(
        name="Source",
        description="Where to look from",
        items=(
            ("VIEW", "From View", "Select the faces that this viewport shows"),
            ("CAMERA", "From Camera", "Select the faces that the scene camera sees"),
        ),
        options={"SKIP_SAVE"},
    )
    mode: options.mode_property(options={"SKIP_SAVE"})
    ignore_backfaces: options.ignore_backfaces_property(options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, ("EDIT_MESH",))

    @reports_errors
    def execute(self, context: Context) -> Outcome:
        if self.source == "VIEW":
            view = picking.current_view(context)
        elif context.scene.camera is None:
            raise BadValueError("the scene has no camera")
        else:
            view = views.view_from_camera(context.scene.camera, context.scene)
        change = RegionSelection(
            context, view, self.mode, element="FACE", ignore_backfaces=self.ignore_backfaces
        )
        change.take(context, [frustum_of(view).frame()])
        return {"FINISHED"}


CLASSES = (RAYPICK_OT_select_visible,)
