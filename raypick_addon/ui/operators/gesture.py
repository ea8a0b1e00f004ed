"""From a press to its release: a click, or a drag that draws a shape."""

from dataclasses import dataclass

from bpy.props import EnumProperty
from bpy.types import Context, Event, Operator

from ...core.regions.shapes import SHAPES, Point, Shape
from ...scene.selection import CLEARING_MODES
from .. import hover, picking, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import keymap, options
from ..state import STATE
from ..viewport import Pane, event_pixel
from .region_selection import RegionSelection

_BUTTONS = ("LEFTMOUSE", "RIGHTMOUSE")


@dataclass
class Drag:
    pane: Pane
    shape: Shape
    selection: RegionSelection


def _point(pixel: viewport.Pixel) -> Point:
    return pixel[0] + 0.5, pixel[1] + 0.5


def _has_left_the_spot(context: Context, event: Event, start: viewport.Pixel) -> bool:
    inputs = context.preferences.inputs
    threshold = inputs.drag_threshold_tablet if event.is_tablet else inputs.drag_threshold_mouse
    moved = max(abs(now - then) for now, then in zip(event_pixel(event), start, strict=True))
    return bool(moved > threshold * viewport.interface_scale())


class _Select(Operator):
    bl_description = "Click to select what is highlighted, or drag to select with a shape"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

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
        self._button, self._start = event.type, event_pixel(event)
        if event.value in ("CLICK", "RELEASE"):  # Bound like this, no release will follow.
            return self._click(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reports_errors
    def modal(self, context: Context, event: Event) -> Outcome:
        if self._is_cancelled_by(context, event):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE"):
            self._follow(context, event)
        elif event.type == self._button and event.value == "RELEASE":
            return self._finish_drag(context, event) if STATE.drag else self._click(context)
        elif STATE.drag and (item := keymap.match(event, "raypick.resize")):
            options.resize_brush(item.properties.delta)
        return {"RUNNING_MODAL"}

    def cancel(self, _context: Context) -> None:
        drag = end_drag()
        if drag and drag.shape.selects_while_moving:
            with quietly():
                drag.selection.change.restore()

    def _is_cancelled_by(self, context: Context, event: Event) -> bool:
        is_other_button = event.type in _BUTTONS and event.type != self._button
        return bool(
            context.region is None
            or viewport.why_not(context)
            or event.type == "WINDOW_DEACTIVATE"
            or (is_other_button and event.value == "PRESS")
            or keymap.match(event, RAYPICK_OT_cancel.bl_idname)
        )

    def _click(self, context: Context) -> Outcome:
        picked = hover.move(context, self._start)
        picking.select(context, picked, self.click_mode)
        # A miss that changes nothing is no undo step.
        return {"FINISHED" if picked.taken or self.click_mode in CLEARING_MODES else "CANCELLED"}

    def _follow(self, context: Context, event: Event) -> None:
        if STATE.drag is None and _has_left_the_spot(context, event, self._start):
            self._begin_drag(context)
        if STATE.drag is None:
            return
        STATE.drag.shape.move_to(_point(event_pixel(event)))
        # Moves that queued up behind slow work arrive as INBETWEEN, and are taken together.
        if event.type == "MOUSEMOVE" and STATE.drag.shape.selects_while_moving:
            STATE.drag.selection.take(context, STATE.drag.shape.polygons(options.current().radius))
        context.region.tag_redraw()

    def _begin_drag(self, context: Context) -> None:
        chosen = options.current()
        shape = SHAPES[chosen.shape](_point(self._start))
        selection = RegionSelection(
            context,
            picking.current_view(context),
            chosen.mode if self.drag_mode == "TOOL" else self.drag_mode,
            rule=chosen.rule,
            through=chosen.through,
            ignore_backfaces=chosen.ignore_backfaces,
            in_steps=shape.selects_while_moving,
        )
        STATE.drag = Drag(Pane.of(context), shape, selection)
        hover.clear()
        viewport.redraw_status_bar()

    def _finish_drag(self, context: Context, event: Event) -> Outcome:
        if STATE.drag:
            STATE.drag.shape.move_to(_point(event_pixel(event)))
            STATE.drag.selection.take(context, STATE.drag.shape.polygons(options.current().radius))
        end_drag()
        return {"FINISHED"}


def end_drag() -> Drag | None:
    ended, STATE.drag = STATE.drag, None
    if ended:
        viewport.redraw_viewports()
        viewport.redraw_status_bar()
    return ended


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
        return viewport.selects_with_right(context) and viewport.poll(cls, context)


class RAYPICK_OT_cancel(Operator):
    """Never run. It gives the key a place in the keymap, where a drag looks it up."""

    bl_idname = "raypick.cancel"
    bl_label = "Cancel Drag"
    bl_description = "Stop dragging and restore the selection"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return False


CLASSES = RAYPICK_OT_select, RAYPICK_OT_select_right, RAYPICK_OT_cancel
