"""Selecting by screen regions, for the three gestures and for Select Visible."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from bpy.props import EnumProperty
from bpy.types import Context, Operator

from .. import api
from ..core.geometry.view import frustum_of
from ..core.numeric.arrays import Floats, Ints, distinct
from ..core.numeric.errors import BadValueError
from ..core.numeric.progress import Progress, subtask
from ..core.raster.rasterizer import Rasterizer
from ..core.regions.polygon import Polygon
from ..core.select.stroke import Stroke
from ..scene import selection, targets
from . import options, picking, viewport
from .guard import Outcome, reports_errors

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
        view: api.View,
        mode: str,
        *,
        rule: str = "TOUCH",
        through: bool = False,
        ignore_backfaces: bool = False,
        in_steps: bool = False,
    ) -> None:
        shown = targets.in_viewport(context)
        rasterizer = Rasterizer(shown.instances, frustum_of(view), not ignore_backfaces)
        self._stroke = Stroke(rasterizer, rule if context.mode == "EDIT_MESH" else "TOUCH", through)
        self.change = selection.begin(context, shown, mode, in_steps)

    def take(self, context: Context, polygons: list[Floats]) -> None:
        found: dict[int, list[Ints]] = {}
        share = 0.7 / len(polygons)
        with progress_cursor(context.window_manager) as progress:
            for done, polygon in enumerate(polygons):
                step = subtask(progress, done * share, share)
                for instance, faces in self._stroke.add(Polygon(polygon), step).items():
                    found.setdefault(instance, []).append(faces)
            merged = {
                instance: distinct(np.concatenate(faces)) for instance, faces in found.items()
            }
            self.change.take(merged, subtask(progress, 0.7, 0.3))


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
            view = api.view_from_camera(context.scene.camera, context.scene)
        change = RegionSelection(context, view, self.mode, ignore_backfaces=self.ignore_backfaces)
        change.take(context, [frustum_of(view).frame()])
        return {"FINISHED"}


CLASSES = (RAYPICK_OT_select_visible,)
