"""The operators that move the highlight. None of them is modal."""

import bpy
from bpy.props import IntProperty
from bpy.types import Context, Event, Operator

from .. import hover, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import bindings, keymap, options
from ..interface.option_panels import RAYPICK_MT_extent
from ..state import STATE
from ..viewport import event_pixel
from . import gizmos

# In pixels, at an interface scale of 1: how far a swipe goes for each step.
SWIPE_STEP = 30


def steps_of(event: Event, delta: int) -> int:
    """Return the steps that an event makes: `delta`, or for a swipe that for each stretch of it."""
    if event.type != "TRACKPADPAN":
        return delta
    stretch = SWIPE_STEP * viewport.interface_scale()
    STATE.swipe += event.mouse_y - event.mouse_prev_y
    steps = int(STATE.swipe / stretch)
    STATE.swipe -= steps * stretch
    return steps * delta


def _is_blenders(operator: Operator, context: Context, event: Event) -> bool:
    """Return whether the key that has called an operator has a use of its own in this mode."""
    item = keymap.match(event, type(operator).bl_idname)
    return item is not None and bindings.is_blenders(context, item)


class InViewport(Operator):
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context)


class RAYPICK_OT_hover(InViewport):
    bl_idname = "raypick.hover"
    bl_label = "Highlight"
    bl_description = "Highlight what is under the cursor"

    def invoke(self, context: Context, event: Event) -> Outcome:
        with quietly():
            if STATE.hover is None and viewport.is_fallback(context):
                bpy.app.timers.register(keymap.copy_to_fallback)  # Not while Blender walks it.
            if viewport.is_busy(context.window) or not bindings.gets_clicks(context):
                hover.clear()
            else:
                gizmos.probe(context)
                hover.move(context, event_pixel(event), held=viewport.held_keys(event))
        return {"PASS_THROUGH"}


class RAYPICK_OT_leave(Operator):
    """Sees each mouse move in the window, after `raypick.hover` has had its chance at it."""

    bl_idname = "raypick.leave"
    bl_label = "Remove Highlight"
    bl_description = "Remove the highlight once the cursor has left the viewport"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return STATE.hover is not None

    def invoke(self, _context: Context, event: Event) -> Outcome:
        where = STATE.hover.pane.find() if STATE.hover else None
        if STATE.hover and where and event.type == "MOUSEMOVE":
            region = where["region"]
            if STATE.hover.cursor == (event.mouse_x - region.x, event.mouse_y - region.y):
                return {"PASS_THROUGH"}
        hover.clear()
        return {"PASS_THROUGH"}


class RAYPICK_OT_step(InViewport):
    bl_idname = "raypick.step"
    bl_label = "Step in Depth"
    bl_description = "Move the highlight to a farther or nearer element under the cursor"

    delta: IntProperty(
        name="Delta", description="Steps away from the viewer", default=1, options={"SKIP_SAVE"}
    )

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        if steps := steps_of(event, self.delta):
            hover.move(context, event_pixel(event), steps, viewport.held_keys(event))
        return {"FINISHED"}


class RAYPICK_OT_resize(Operator):
    bl_idname = "raypick.resize"
    bl_label = "Resize Brush"
    bl_description = "Make the brush larger or smaller"
    bl_options = {"INTERNAL"}

    delta: IntProperty(name="Delta", description="Steps larger", default=1, options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return bool(options.current().shape == "BRUSH")

    def invoke(self, _context: Context, event: Event) -> Outcome:
        options.resize_brush(steps_of(event, self.delta))
        return {"FINISHED"}


class RAYPICK_OT_angle(Operator):
    bl_idname = "raypick.angle"
    bl_label = "Change Surface Angle"
    bl_description = "Let the highlighted surface go over sharper or only over softer corners"
    bl_options = {"INTERNAL"}

    delta: IntProperty(name="Delta", description="Steps wider", default=1, options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context) and options.has_angle(context)

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        if steps := steps_of(event, self.delta):
            options.change_crease(steps)
        hover.move(context, event_pixel(event), held=viewport.held_keys(event))
        context.area.tag_redraw()
        return {"FINISHED"}


class RAYPICK_OT_toggle_through(InViewport):
    bl_idname = "raypick.toggle_through"
    bl_label = "Toggle Through"
    bl_description = "Switch between selecting what shows and selecting through"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, lambda mode: not mode.sees_through)

    def execute(self, context: Context) -> Outcome:
        options.current().through = not options.current().through
        context.area.tag_redraw()
        return {"FINISHED"}


class RAYPICK_OT_next_shape(InViewport):
    bl_idname = "raypick.next_shape"
    bl_label = "Next Shape"
    bl_description = "Go on from box to lasso to brush"

    def execute(self, context: Context) -> Outcome:
        options.cycle("shape")
        context.area.tag_redraw()
        return {"FINISHED"}

    def invoke(self, context: Context, event: Event) -> Outcome:
        return {"PASS_THROUGH"} if _is_blenders(self, context, event) else self.execute(context)


class RAYPICK_OT_extent_menu(Operator):
    bl_idname = "raypick.extent_menu"
    bl_label = "Choose Extent"
    bl_description = "Open the menu of how much a click or a drag takes"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context) and options.has_extent(context)

    def invoke(self, context: Context, event: Event) -> Outcome:
        if _is_blenders(self, context, event):
            return {"PASS_THROUGH"}
        bpy.ops.wm.call_menu(name=RAYPICK_MT_extent.__name__)
        return {"FINISHED"}


CLASSES = (
    RAYPICK_OT_extent_menu,
    RAYPICK_OT_angle,
    RAYPICK_OT_toggle_through,
    RAYPICK_OT_next_shape,
    RAYPICK_OT_hover,
    RAYPICK_OT_leave,
    RAYPICK_OT_step,
    RAYPICK_OT_resize,
)
