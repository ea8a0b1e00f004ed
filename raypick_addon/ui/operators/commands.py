"""Select Visible and Select Unseen, for faces in Edit Mode and for whole objects in Object Mode."""

from collections.abc import Hashable
from functools import partial
from typing import Any, ClassVar

import bpy
from bpy.app.translations import pgettext_rpt
from bpy.props import BoolProperty, EnumProperty, IntProperty
from bpy.types import Context, Event, Operator, Scene, UILayout

from ...core.geometry.view import View
from ...core.numeric.errors import BadValueError
from ...core.numeric.progress import Task, scaled
from ...picker.surveys import Survey
from ...picker.unseen import MAX_MARGIN, MAX_QUALITY, Findings, Visibility
from ...scene import frames, modes, views
from .. import picking, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import options
from ..viewport import Pane
from .tasks import TaskOperator

MODES = "EDIT_MESH", "OBJECT"


def _occluders_property(**settings: Any) -> object:
    description = "Let solid objects that this cannot select hide things too"
    return BoolProperty(name="Occlude by Other Objects", description=description, **settings)


def _see_through_property() -> object:
    return BoolProperty(
        name="See Through Glass",
        description="Look through glass, and through the parts of a material that alpha cuts out",
        options={"SKIP_SAVE"},
    )


def _draw_switches(layout: UILayout, operator: Operator, *names: str) -> None:
    """Draw check boxes across the whole width of the redo panel, or their labels are cut off."""
    column = layout.column()
    column.use_property_split = False
    for name in names:
        column.prop(operator, name)


def _camera_view(scene: Scene) -> View:
    if scene.camera is None:
        raise BadValueError("the scene has no camera")
    return views.view_from_camera(scene.camera, scene)


class _Command(TaskOperator):
    """An operator that searches, and selects at the very end."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, MODES)

    def work(self, context: Context) -> Task[None]:
        raise NotImplementedError

    def is_quick_to_redo(self) -> bool:
        return False

    @reports_errors
    def invoke(self, context: Context, _event: Event) -> Outcome:
        return self.start_task(context, self.work(context))

    @reports_errors
    def execute(self, context: Context) -> Outcome:
        is_redo = self.options.is_repeat or self.options.is_repeat_last
        if is_redo and not self.is_quick_to_redo():
            # A redo cannot be modal, so it would freeze Blender. Cancelling it brings back the last
            # result, and the operator then starts afresh with the new settings.
            names = self.properties.keys()  # Only those that have been set.
            settings = {name: getattr(self, name) for name in names}
            bpy.app.timers.register(partial(_invoke, self.bl_idname, Pane.of(context), settings))
            return {"CANCELLED"}
        return self.run_task(context, self.work(context))


def _invoke(idname: str, pane: Pane, settings: dict[str, object]) -> None:
    if where := pane.find():
        with quietly(), bpy.context.temp_override(**where):
            operators: Any = bpy.ops
            getattr(operators.raypick, idname.removeprefix("RAYPICK_OT_"))(
                "INVOKE_DEFAULT", True, **settings
            )


class RAYPICK_OT_select_visible(_Command):
    bl_idname = "raypick.select_visible"
    bl_label = "Select Visible"
    bl_description = "Select every face or object that can be seen, however small"

    source: EnumProperty(
        name="Source",
        description="Where to look from",
        items=(
            ("VIEW", "From View", "Select what this viewport shows"),
            ("CAMERA", "From Camera", "Select what the scene camera sees"),
        ),
        options={"SKIP_SAVE"},
    )
    mode: options.mode_property(options={"SKIP_SAVE"})
    ignore_backfaces: options.ignore_backfaces_property(options={"SKIP_SAVE"})
    use_occluders: _occluders_property(options={"SKIP_SAVE"})
    see_through: _see_through_property()

    def draw(self, _context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        self.layout.prop(self, "source")
        self.layout.prop(self, "mode")
        _draw_switches(self.layout, self, "ignore_backfaces", "use_occluders", "see_through")

    def work(self, context: Context) -> Task[None]:
        is_camera = self.source == "CAMERA"
        view = _camera_view(context.scene) if is_camera else picking.current_view(context)
        survey = Survey(
            context, is_camera, self.use_occluders, self.see_through, as_drawn=not is_camera
        )
        found = survey.start()
        yield from scaled(survey.look(found, view, not self.ignore_backfaces), 0, 0.8)
        change = modes.of(context).begin_change(found.targets, self.mode, switch_to="FACE")
        yield from scaled(change.apply([found.seen()]), 0.8, 0.2)


class RAYPICK_OT_select_unseen(_Command):
    bl_idname = "raypick.select_unseen"
    bl_label = "Select Unseen"
    bl_description = "Select the faces or objects that cannot be seen"

    # The settings of the last search and what it found, so that a new margin needs no new rays.
    last_search: ClassVar[tuple[Hashable, Findings] | None] = None

    source: EnumProperty(
        name="Source",
        description="Where to look from",
        items=(
            ("OUTSIDE", "From Outside", "Select what no place outside can see"),
            ("CAMERAS", "From Selected Cameras", "Select what none of them sees"),
            ("ANIMATION", "From Camera Animation", "Select what the scene camera never sees"),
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
    see_through: _see_through_property()

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        own = {"OUTSIDE": ["quality"], "ANIMATION": ["frame_start", "frame_end", "frame_step"]}
        names = ["source", *own.get(self.source, ())]
        if not modes.of(context).selects_objects:
            names.append("margin")
        for name in names:
            self.layout.prop(self, name)
        _draw_switches(self.layout, self, "use_occluders", "see_through")

    def _search_settings(self) -> Hashable:
        frame_range = self.frame_start, self.frame_end, self.frame_step
        return self.source, self.quality, self.use_occluders, self.see_through, frame_range

    def is_quick_to_redo(self) -> bool:
        """A redo has undone this operator and nothing else, so the geometry is the same."""
        last = RAYPICK_OT_select_unseen.last_search
        is_same = last is not None and last[0] == self._search_settings()
        return is_same and self.options.is_repeat and not self.options.is_repeat_last

    def work(self, context: Context) -> Task[None]:
        survey = Survey(context, self.source != "OUTSIDE", self.use_occluders, self.see_through)
        found = survey.start()
        last = RAYPICK_OT_select_unseen.last_search
        if last and self.is_quick_to_redo():
            found.findings = last[1]
        else:
            yield from scaled(self._search(context, survey, found), 0, 0.9)
        unseen = yield from scaled(found.unseen(self.margin), 0.9, 0.03)
        change = modes.of(context).begin_change(found.targets, "SET", switch_to="FACE")
        yield from scaled(change.apply([unseen]), 0.93, 0.07)
        RAYPICK_OT_select_unseen.last_search = self._search_settings(), found.findings
        if modes.of(context).selects_objects:
            text = pgettext_rpt("Unseen objects: {:,}").format(unseen.size)
        else:
            text = pgettext_rpt("Unseen faces: {:,}").format(unseen.size)
        if found.doubt_count:
            doubt = pgettext_rpt("In doubt, and not selected: {:,}").format(found.doubt_count)
            self.report({"WARNING"}, f"{text}  |  {doubt}")
        else:
            self.report({"INFO"}, text)

    def _search(self, context: Context, survey: Survey, found: Visibility) -> Task[None]:
        if self.source == "OUTSIDE":
            yield from found.look_from_outside(self.quality)
        elif self.source == "ANIMATION":
            yield from self._over_frames(context.scene, survey, found)
        else:
            cameras = [ob for ob in context.selected_objects if ob.type == "CAMERA"]
            if not cameras:
                raise BadValueError("no camera is selected: Ctrl+click one in the Outliner")
            for done, view in enumerate(
                [views.view_from_camera(ob, context.scene) for ob in cameras]
            ):
                yield from scaled(survey.look(found, view), done / len(cameras), 1 / len(cameras))

    def _over_frames(self, scene: Scene, survey: Survey, found: Visibility) -> Task[None]:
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
                look = survey.look(found, _camera_view(scene))
                yield from scaled(look, done / len(numbers), 1 / len(numbers))


CLASSES = RAYPICK_OT_select_visible, RAYPICK_OT_select_unseen
