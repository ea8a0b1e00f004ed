"""Select Visible and Select Unseen, for faces in Edit Mode and for whole objects in Object Mode."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty
from bpy.types import Context, Event, Object, Operator, Scene, UILayout

from ...core.geometry.view import View
from ...core.mesh.elements import FACE, OBJECT
from ...core.numeric.errors import BadValueError
from ...core.numeric.progress import Task, scaled
from ...picker import highlight
from ...picker.in_view import among_occluders
from ...picker.pipeline import Picker
from ...picker.surveys import FaceSurvey, Findings, ObjectSurvey, Survey
from ...picker.unseen import MAX_MARGIN, MAX_QUALITY, faces_in_view, objects_in_view
from ...scene import frames, modes, stereo, views
from .. import picking, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import options
from ..overlay import unseen as unseen_overlay
from ..viewport import Pane
from . import verdicts
from .tasks import TaskOperator

SEPARATOR = "  |  "


def _occluders_property(**settings: Any) -> object:
    description = "Let solid objects that this cannot select hide things too"
    return BoolProperty(name="Occlude by Other Objects", description=description, **settings)


def _see_through_property() -> object:
    return BoolProperty(
        name="See Through Glass",
        description="Look through glass, and through the parts of a material that alpha cuts out",
        default=True,
        options={"SKIP_SAVE"},
    )


def _draw_switches(layout: UILayout, operator: Operator, *names: str) -> None:
    """Draw check boxes across the whole width of the redo panel, or their labels are cut off."""
    column = layout.column()
    column.use_property_split = False
    for name in names:
        column.prop(operator, name)


def _views_of(camera: Object | None, scene: Scene) -> list[View]:
    """Return the view of each eye that a camera renders."""
    if camera is None:
        raise BadValueError("the scene has no camera")
    return [views.view_from_camera(camera, scene, eye=eye) for eye in stereo.eyes_of(scene)]


def _survey(context: Context, for_camera: bool, others_hide: bool, see_through: bool) -> Survey:
    kind = ObjectSurvey if modes.of(context).clean_up_kind == OBJECT else FaceSurvey
    return kind(context, for_camera, others_hide, see_through)


def _look_through(survey: Survey, listed: list[View], backfaces: bool = True) -> Task[None]:
    for done, view in enumerate(listed):
        yield from scaled(survey.look(view, backfaces), done / len(listed), 1 / len(listed))


class _Command(TaskOperator):
    """An operator that searches, and selects at the very end."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, lambda mode: mode.clean_up_kind)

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
        mode, backfaces = modes.of(context), not self.ignore_backfaces
        if self.source == "CAMERA":
            listed = _views_of(context.scene.camera, context.scene)
            survey = _survey(context, True, self.use_occluders, self.see_through)
            yield from scaled(_look_through(survey, listed, backfaces), 0, 0.8)
            targets, seen = survey.targets, survey.seen()
            notes = verdicts.not_judged(survey.findings.spared)
        else:
            settings = mode.clean_up_kind == OBJECT, self.use_occluders, self.see_through
            targets = among_occluders(context, mode.targets(context), *settings)
            find = objects_in_view if mode.clean_up_kind == OBJECT else faces_in_view
            picker = Picker(targets, picking.current_view(context), backfaces)
            seen, notes = (yield from scaled(find(picker), 0, 0.8)), []
        change = mode.begin_change(targets, self.mode, switch_to="FACE")
        yield from scaled(change.apply([seen]), 0.8, 0.2)
        if notes:
            self.report({"WARNING"}, SEPARATOR.join(notes))


# What the last search found, by its settings, so that a new margin needs no new rays.
_last_search: dict[Hashable, Findings] = {}


class RAYPICK_OT_select_unseen(_Command):
    bl_idname = "raypick.select_unseen"
    bl_label = "Select Unseen"
    bl_description = "Select the faces or objects that cannot be seen"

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
        if modes.of(context).clean_up_kind == FACE:
            names.append("margin")
        for name in names:
            self.layout.prop(self, name)
        _draw_switches(self.layout, self, "use_occluders", "see_through")

    def _search_settings(self) -> Hashable:
        frame_range = self.frame_start, self.frame_end, self.frame_step
        return self.source, self.quality, self.use_occluders, self.see_through, frame_range

    def is_quick_to_redo(self) -> bool:
        """A redo has undone this operator and nothing else, so the geometry is the same."""
        is_same = self._search_settings() in _last_search
        return is_same and self.options.is_repeat and not self.options.is_repeat_last

    def work(self, context: Context) -> Task[None]:
        mode = modes.of(context)
        survey = _survey(context, self.source != "OUTSIDE", self.use_occluders, self.see_through)
        if self.is_quick_to_redo():
            survey.findings = _last_search[self._search_settings()]
        else:
            yield from scaled(self._search(context, survey), 0, 0.9)
        verdict = yield from scaled(survey.verdict(self.margin), 0.9, 0.02)
        layers = []
        if not bpy.app.background:
            picker = Picker(survey.targets, picking.current_view(context))
            outlining = highlight.layers_of_drag(mode, picker, [verdict.unseen])
            layers = yield from scaled(outlining, 0.92, 0.01)
        change = mode.begin_change(survey.targets, "SET", switch_to="FACE")
        yield from scaled(change.apply([verdict.unseen]), 0.93, 0.07)
        _last_search.clear()
        _last_search[self._search_settings()] = survey.findings
        count = verdicts.count_of(verdict, mode.clean_up_kind == OBJECT)
        notes = verdicts.notes_on(verdict)
        notes += verdicts.unreadable_materials(survey.findings.unreadable)
        self.report({"WARNING" if notes else "INFO"}, SEPARATOR.join([count, *notes]))
        if not bpy.app.background:
            unseen_overlay.show(layers, [count, *notes])

    @classmethod
    def unregister(cls) -> None:
        _last_search.clear()
        unseen_overlay.forget()

    def _search(self, context: Context, survey: Survey) -> Task[None]:
        if self.source == "OUTSIDE":
            yield from survey.look_from_outside(self.quality)
        elif self.source == "ANIMATION":
            yield from self._over_frames(context.scene, survey)
        else:
            cameras = [ob for ob in context.selected_objects if ob.type == "CAMERA"]
            if not cameras:
                raise BadValueError("no camera is selected: Ctrl+click one in the Outliner")
            listed = [view for ob in cameras for view in _views_of(ob, context.scene)]
            yield from _look_through(survey, listed)

    def _over_frames(self, scene: Scene, survey: Survey) -> Task[None]:
        for name in ("frame_start", "frame_end"):
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(scene, name))
        numbers = range(self.frame_start, self.frame_end + 1, self.frame_step)
        if not numbers:
            raise BadValueError("the first frame is after the last")
        _views_of(scene.camera, scene)
        with frames.visiting(scene):
            for done, frame in enumerate(numbers):
                yield done / len(numbers)
                scene.frame_set(frame)
                look = _look_through(survey, _views_of(scene.camera, scene))
                yield from scaled(look, done / len(numbers), 1 / len(numbers))


CLASSES = RAYPICK_OT_select_visible, RAYPICK_OT_select_unseen
