"""`raypick.pick`, and the operators that end its modal run."""

from bpy.props import EnumProperty, IntProperty, IntVectorProperty
from bpy.types import Context, Event, Operator

from ...core.numeric.errors import BadValueError
from .. import hover, picking, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import bindings, keymap, options
from ..state import STATE
from . import modal_run


class RAYPICK_OT_pick(Operator):
    bl_idname = "raypick.pick"
    bl_label = "Ray Pick"
    bl_description = "Highlight and select what is under the cursor, until Esc or Enter"
    # Without REGISTER, so that Repeat Last keeps the user's last modelling step.
    bl_options = {"UNDO"}

    location: IntVectorProperty(
        name="Location",
        description="Pixel to pick, from the bottom left corner of the region",
        size=2,
        options={"SKIP_SAVE", "HIDDEN"},
    )
    mode: options.mode_property(options={"SKIP_SAVE"})
    depth: IntProperty(
        name="Depth",
        description="Number of nearer faces or objects to pass over",
        min=0,
        options={"SKIP_SAVE"},
    )
    through: options.through_property(options={"SKIP_SAVE"})
    ignore_backfaces: options.ignore_backfaces_property(options={"SKIP_SAVE"})
    element: EnumProperty(
        name="Element",
        description="What to pick in Edit Mode",
        items=(
            ("FACE", "Face", "Pick faces, and turn face select mode on"),
            ("EDGE", "Edge", "Pick edges, and turn edge select mode on"),
            ("VERT", "Vertex", "Pick vertices, and turn vertex select mode on"),
            ("MODE", "Select Mode", "Pick what the select mode says, and leave it as it is"),
        ),
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context)

    @reports_errors
    def execute(self, context: Context) -> Outcome:
        if not self.properties.is_property_set("location"):
            raise BadValueError("location is needed to pick without the modal")
        x, y = self.location
        query = picking.query_at(
            context,
            (x, y),
            self.element,
            depth=self.depth,
            through=self.through,
            ignore_backfaces=self.ignore_backfaces,
        )
        picked = picking.pick(context, query)
        picking.select(context, picked, self.mode)
        return {"FINISHED"}

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        if STATE.run:
            return {"CANCELLED"}
        given = filter(self.properties.is_property_set, ("mode", "through", "ignore_backfaces"))
        overrides = {name: getattr(self, name) for name in given}
        if "through" in overrides:
            overrides["through_clicks"] = self.through
        self._run = modal_run.start(context, overrides, self.depth, self.element)
        context.window_manager.modal_handler_add(self)
        _hover_at_once(context, event)
        return {"RUNNING_MODAL"}

    @reports_errors
    def modal(self, context: Context, event: Event) -> Outcome:
        # Always CANCELLED: each click has its undo step, and FINISHED would add an empty one.
        if self._run is not STATE.run or not modal_run.still_applies(self._run, context):
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        # Keys end it wherever the cursor is. A mouse button only does so over the viewport.
        item = keymap.match(event, RAYPICK_OT_finish.bl_idname)
        if item and item.map_type == "KEYBOARD":
            self.cancel(context)
            return {"CANCELLED"}
        return {"PASS_THROUGH"}

    def cancel(self, _context: Context) -> None:
        if getattr(self, "_run", None) is STATE.run:
            modal_run.stop()


def _hover_at_once(context: Context, event: Event) -> None:
    region = viewport.main_region(context)
    x, y = event.mouse_x - region.x, event.mouse_y - region.y
    if 0 <= x < region.width and 0 <= y < region.height:
        with quietly(), context.temp_override(region=region):
            hover.move(context, (x, y))


class _Finish(Operator):
    bl_description = "End Ray Pick and keep the selection"
    bl_options = {"INTERNAL"}

    @reports_errors
    def execute(self, _context: Context) -> Outcome:
        modal_run.stop()
        return {"FINISHED"}


class RAYPICK_OT_finish(_Finish):
    bl_idname = "raypick.finish"
    bl_label = "Finish"

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return STATE.run is not None


class RAYPICK_OT_finish_left(_Finish):
    bl_idname = "raypick.finish_left"
    bl_label = "Finish (Right Click Select)"

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return STATE.run is not None and bindings.selects_with_right()


CLASSES = RAYPICK_OT_pick, RAYPICK_OT_finish, RAYPICK_OT_finish_left
