"""From a press to its release: a click, or a drag that draws a shape.

Like Select Box, these let a press of the left button go by, so that annotations, gizmos and other
tools can have it. If none of them does, Blender follows it with a click or a drag event.
"""

from typing import Any, Literal

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event, Operator

from ...core.numeric.progress import Task
from ...picker.cursor import Extent
from ...scene import modes
from ...scene.selection import Operation
from .. import hover, picking, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import bindings, keymap, options
from ..interface.bindings import SINGLE_CLICK, KeymapAction
from ..state import STATE
from ..viewport import Held, Pane, Pixel, event_pixel
from . import clicks
from .dragging import Dragging
from .hovering import steps_of
from .tasks import TaskOperator

# A drag can also follow the mode that is set in the tool header.
_DragMode = Operation | Literal["TOOL"]
_BUTTONS = ("LEFTMOUSE", "RIGHTMOUSE")


def _has_left_the_spot(context: Context, event: Event, start: Pixel) -> bool:
    inputs = context.preferences.inputs
    threshold = inputs.drag_threshold_tablet if event.is_tablet else inputs.drag_threshold_mouse
    moved = max(abs(now - then) for now, then in zip(event_pixel(event), start, strict=True))
    return bool(moved > threshold * viewport.interface_scale())


def _press_pixel(context: Context, event: Event) -> Pixel:
    if event.value != "CLICK_DRAG":
        return event_pixel(event)
    return event.mouse_prev_press_x - context.region.x, event.mouse_prev_press_y - context.region.y


def _keys_that_count(held: Held) -> Held:
    """A key that is still held from stepping in depth does not change what a click does."""
    return held - STATE.hover.stepping_keys if STATE.hover else held


def _is_left_to_blender(context: Context, event: Event) -> bool:
    """During a render only Blender can select. It would take a drag to move the selection."""
    return modes.of(context).is_locked() and event.value != "CLICK_DRAG"


class _Gesture(TaskOperator):
    bl_description = "Click to select what is highlighted, or drag to select with a shape"
    bl_options = {"INTERNAL", "BLOCKING"}  # Without UNDO, which would cost a path its redo panel.

    keeps_input = True

    _dragging: Dragging | None = None
    _is_modal = False

    def _note_press(
        self, context: Context, event: Event, click_mode: Operation, drag_mode: _DragMode
    ) -> None:
        self._button = event.type
        self._start = _press_pixel(context, event)
        self._held = viewport.held_keys(event)
        self._click_mode = click_mode
        self._drag_mode = drag_mode

    def _go_modal(self, context: Context) -> Outcome:
        if not self._is_modal:
            self._is_modal = True
            context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reports_errors
    def modal(self, context: Context, event: Event) -> Outcome:
        if self._task is not None:
            return super().modal(context, event)
        if self._is_cancelled_by(context, event):
            self.cancel(context)
            return {"CANCELLED"}
        is_release = event.type == self._button and event.value == "RELEASE"
        if self._dragging is None:
            if is_release:
                return self._click(context, self._click_action(context))
            if event.type == "MOUSEMOVE" and _has_left_the_spot(context, event, self._start):
                return self._begin_drag(context, event)
        elif is_release:
            return self._finish_drag(context, event_pixel(event))
        elif event.type in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE"):
            self._follow(context, event)
        elif bindings.is_slide_key(event):
            self._dragging.is_sliding = event.value == "PRESS"
        elif item := keymap.match(event, "raypick.resize"):
            options.resize_brush(steps_of(event, item.properties.delta))
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        super().cancel(context)
        dragging = self._dragging
        self._dragging = None
        if dragging:
            with quietly():
                dragging.cancel()

    def _is_cancelled_by(self, context: Context, event: Event) -> bool:
        is_other_button = event.type in _BUTTONS and event.type != self._button
        return bool(
            context.region is None
            or viewport.why_not(context)
            or event.type == "WINDOW_DEACTIVATE"
            or (is_other_button and event.value == "PRESS")
            or keymap.match(event, RAYPICK_OT_cancel.bl_idname)
        )

    def _click_action(self, context: Context) -> KeymapAction:
        held = _keys_that_count(self._held)
        if action := bindings.mode_action(context, self._button, SINGLE_CLICK, held):
            return action
        item = bindings.select_binding(self._button, held) if held != self._held else None
        return KeymapAction("SELECT", item.properties.click_mode if item else self._click_mode)

    def _click(self, context: Context, action: KeymapAction) -> Outcome:
        picked = hover.move(context, self._start, held=self._held, action=action)
        if picked.extent is Extent.BRUSH:  # The brush paints its circle.
            self._dragging = Dragging(context, self._start, self._drag_operation())
            return self._finish_drag(context, self._start)
        clicks.click(context, picked, action)
        return {"FINISHED"}

    def _drag_operation(self) -> Operation:
        return options.current().mode if self._drag_mode == "TOOL" else self._drag_mode

    def _moves_selection(self, context: Context) -> bool:
        is_on = options.current().drag_moves and modes.of(context).has_transform_tools
        if self._drag_mode != "TOOL" or not is_on:
            return False
        query = hover.move(context, self._start).query
        query = query._replace(after=None, depth=0 if query.after else query.depth)
        picked = picking.pick(context, query, by=options.grouping(context))
        return picking.is_selected(context, picked)

    def _begin_drag(self, context: Context, event: Event) -> Outcome:
        if self._moves_selection(context):
            hover.clear()
            translate: Any = bpy.ops.transform.translate
            translate("INVOKE_DEFAULT", True, release_confirm=True)
            return {"FINISHED"}
        self._dragging = Dragging(context, self._start, self._drag_operation())
        self._follow(context, event)
        return self._go_modal(context)

    def _follow(self, context: Context, event: Event) -> None:
        self._dragging.move_to(event_pixel(event))
        # Moves that queued up behind slow work arrive as INBETWEEN, and are taken together.
        if event.type != "INBETWEEN_MOUSEMOVE":
            self._dragging.catch_up()
        hover.repaint(Pane.of(context))

    def _finish_drag(self, context: Context, pixel: Pixel) -> Outcome:
        self._dragging.move_to(pixel)
        task = _as_one_undo_step(self._dragging.select(context))
        return self.start_task(context, task, self._is_modal)


def _as_one_undo_step(task: Task[None]) -> Task[None]:
    yield from task
    clicks.push_undo()


class _Select(_Gesture):
    """The bindings of these operators say what each modifier key does."""

    click_mode: options.mode_property(
        name="Click", description="How a click changes the selection", options={"SKIP_SAVE"}
    )
    drag_mode: EnumProperty(
        name="Drag",
        description="How a drag changes the selection",
        items=(*options.MODES, ("TOOL", "Tool Setting", "As set in the tool header", "NONE", 5)),
        default="TOOL",
        options={"SKIP_SAVE"},
    )

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        is_annotating = STATE.is_annotating
        STATE.is_annotating = False
        if is_annotating or _is_left_to_blender(context, event):
            return {"PASS_THROUGH"}
        if event.value == "PRESS" and bindings.leaves_press(event.type):
            return {"PASS_THROUGH"}
        self._note_press(context, event, self.click_mode, self.drag_mode)
        if event.value == "CLICK_DRAG":
            return self._begin_drag(context, event)
        if event.value in ("CLICK", "RELEASE"):
            return self._click(context, self._click_action(context))
        return self._go_modal(context)


class RAYPICK_OT_select(_Select):
    bl_idname = "raypick.select"
    bl_label = "Pick"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context)


class RAYPICK_OT_select_right(_Select):
    bl_idname = "raypick.select_right"
    bl_label = "Pick (Right Click Select)"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context) and bindings.selects_with_right()


class _ButtonWatcher(_Gesture):
    """Sees each event of a mouse button, and answers the clicks and drags that are ours."""

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        STATE.is_annotating = False
        if _is_left_to_blender(context, event):
            return {"PASS_THROUGH"}
        held = viewport.held_keys(event)
        item = (
            bindings.select_binding(event.type, held) if bindings.leaves_press(event.type) else None
        )
        if item is None and event.value == "CLICK":
            item = bindings.select_binding(event.type, _keys_that_count(held))
        if item and event.value in ("CLICK", "CLICK_DRAG"):
            self._note_press(context, event, item.properties.click_mode, item.properties.drag_mode)
            if event.value == "CLICK_DRAG":
                return self._begin_drag(context, event)
            # With right-click select, a click of the left button places the 3D cursor.
            if event.type == bindings.select_button():
                return self._click(context, self._click_action(context))
        action = bindings.mode_action(context, event.type, (event.value,), _keys_that_count(held))
        if action is None:
            return {"PASS_THROUGH"}
        self._note_press(context, event, action.operation, action.operation)
        return self._click(context, action)


class RAYPICK_OT_click(_ButtonWatcher):
    bl_idname = "raypick.click"
    bl_label = "Pick"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context)


class RAYPICK_OT_click_right(_ButtonWatcher):
    bl_idname = "raypick.click_right"
    bl_label = "Pick"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context) and bindings.selects_with_right()


class RAYPICK_OT_annotating(Operator):
    """Bound with D as a modifier, which Python cannot read from an event."""

    bl_idname = "raypick.annotating"
    bl_label = "Leave to Annotations"
    bl_description = "Let this press erase annotations, although its button also selects"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return bindings.selects_with_right()

    def invoke(self, _context: Context, _event: Event) -> Outcome:
        STATE.is_annotating = True
        return {"PASS_THROUGH"}


class RAYPICK_OT_cancel(Operator):
    """Never run. It gives the key a place in the keymap, where a drag looks it up."""

    bl_idname = "raypick.cancel"
    bl_label = "Cancel Drag"
    bl_description = "Stop dragging and restore the selection"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return False


CLASSES = (
    RAYPICK_OT_select,
    RAYPICK_OT_select_right,
    RAYPICK_OT_click,
    RAYPICK_OT_click_right,
    RAYPICK_OT_annotating,
    RAYPICK_OT_cancel,
)
