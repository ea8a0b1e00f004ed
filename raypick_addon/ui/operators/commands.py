"""Select Visible and Select Unseen."""

import time
from collections.abc import Generator, Iterator
from typing import Any

from bpy.props import BoolProperty, EnumProperty, IntProperty
from bpy.types import Context, Event, Operator

from ...core.geometry.view import View, frustum_of
from ...core.numeric.errors import BadValueError
from ...picker.unseen import MAX_MARGIN, MAX_QUALITY, Unseen
from ...scene import frames, selection, targets, views
from .. import hover, picking, viewport
from ..guard import Outcome, reports_errors
from ..interface import options
from .region_selection import RegionSelection, progress_cursor

# How long to work before Blender may draw and listen again.
SECONDS_PER_TURN = 0.15


def _occluders_property(**settings: Any) -> Any:
    description = "Let the other solid objects hide faces too"
    return BoolProperty(name="Other Objects Hide", description=description, **settings)


def _camera_view(scene: Any) -> View:
    if scene.camera is None:
        raise BadValueError("the scene has no camera")
    return views.view_from_camera(scene.camera, scene)


class RAYPICK_OT_select_visible(Operator):
    bl_idname = "raypick.select_visible"
    bl_label = "Select Visible"
    bl_description = "Select every face that can be seen, however small"
    bl_options = {"REGISTER", "UNDO"}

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

    use_occluders: _occluders_property(options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, ("EDIT_MESH",))

    @reports_errors
    def execute(self, context: Context) -> Outcome:
        is_of_view = self.source == "VIEW"
        view = picking.current_view(context) if is_of_view else _camera_view(context.scene)
        settings = {"ignore_backfaces": self.ignore_backfaces, "others_hide": self.use_occluders}
        change = RegionSelection(context, view, self.mode, element="FACE", **settings)
        change.take(context, [frustum_of(view).frame()])
        return {"FINISHED"}


class RAYPICK_OT_select_unseen(Operator):
    bl_idname = "raypick.select_unseen"
    bl_label = "Select Unseen"
    bl_description = "Select the faces that cannot be seen"
    bl_options = {"REGISTER", "UNDO"}

    source: EnumProperty(
        name="Source",
        description="Where to look from",
        items=(
            ("OUTSIDE", "From Outside", "Select the faces that no place outside can see"),
            ("CAMERAS", "From Selected Cameras", "Select the faces that none of them sees"),
            (
                "ANIMATION",
                "From Camera Animation",
                "Select the faces that the scene camera never sees",
            ),
        ),
        options={"SKIP_SAVE"},
    )
    quality: IntProperty(
        name="Quality",
        description="More rays, to find faces that show only through narrow openings",
        default=1,
        min=1,
        max=MAX_QUALITY,
        soft_max=16,
    )
    margin: IntProperty(
        name="Margin",
        description="Rings of faces to keep around those that are seen",
        min=0,
        max=MAX_MARGIN,
        soft_max=10,
    )
    frame_start: IntProperty(
        name="Frame Start", description="First frame, by default the scene's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="Last frame, by default the scene's", options={"SKIP_SAVE"}
    )
    frame_step: IntProperty(
        name="Step", description="Frames from one look to the next", default=1, min=1
    )
    use_occluders: _occluders_property()

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, ("EDIT_MESH",))

    def draw(self, _context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        own = {"OUTSIDE": ["quality"], "ANIMATION": ["frame_start", "frame_end", "frame_step"]}
        for name in ("source", *own.get(self.source, ()), "margin", "use_occluders"):
            self.layout.prop(self, name)

    def _work(self, context: Any) -> Generator[float, None, None]:
        """Yields its progress, and selects at the very end."""
        unseen = Unseen(self._targets(context))
        if self.source == "OUTSIDE":
            yield from unseen.look_from_outside(self.quality)
        elif self.source == "ANIMATION":
            yield from self._over_frames(context, unseen)
        else:
            cameras = [ob for ob in context.selected_objects if ob.type == "CAMERA"]
            if not cameras:
                raise BadValueError("no camera is selected: Ctrl+click one in the Outliner")
            for done, view in enumerate(
                [views.view_from_camera(ob, context.scene) for ob in cameras]
            ):
                yield done / len(cameras)
                unseen.look_through(view)
        faces = unseen.faces(self.margin)
        selection.begin(context, self._targets(context), "SET", switch_to="FACE").take([faces])
        self.report({"INFO"}, f"{faces.size:,} unseen faces")

    def _targets(self, context: Context) -> Any:
        return targets.in_viewport(context, others_hide=self.use_occluders)

    def _over_frames(self, context: Context, unseen: Unseen) -> Iterator[float]:
        scene = context.scene
        for name in ("frame_start", "frame_end"):
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(scene, name))
        numbers = range(self.frame_start, self.frame_end + 1, self.frame_step)
        if not numbers:
            raise BadValueError("the first frame is after the last")
        _camera_view(scene)
        with frames.visiting(scene):
            for done, frame in enumerate(numbers):
                yield done / len(numbers)
                scene.frame_set(frame)
                unseen.look_through(_camera_view(scene), self._targets(context))

    @reports_errors
    def execute(self, context: Context) -> Outcome:
        with progress_cursor(context.window_manager) as progress:
            for share in self._work(context):
                progress(share)
        return {"FINISHED"}

    @reports_errors
    def invoke(self, context: Context, _event: Event) -> Outcome:
        hover.clear()
        self._steps = self._work(context)
        self._timer = context.window_manager.event_timer_add(0.001, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reports_errors
    def modal(self, context: Context, event: Event) -> Outcome:
        if event.type == "ESC" or viewport.why_not(context, ("EDIT_MESH",)):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"RUNNING_MODAL"}
        end = time.perf_counter() + SECONDS_PER_TURN
        for share in self._steps:
            if time.perf_counter() > end:
                context.workspace.status_text_set(f"Select Unseen: {share:.0%}  |  Esc: Cancel")
                return {"RUNNING_MODAL"}
        self.cancel(context)
        return {"FINISHED"}

    def cancel(self, context: Context) -> None:
        if timer := getattr(self, "_timer", None):
            self._timer = None
            context.window_manager.event_timer_remove(timer)
            context.workspace.status_text_set(None)
            self._steps.close()


CLASSES = RAYPICK_OT_select_visible, RAYPICK_OT_select_unseen
