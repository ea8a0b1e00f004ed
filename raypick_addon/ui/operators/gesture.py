"""From a press to its release: a click, or a drag that draws a shape."""

from dataclasses import dataclass
from typing import Any

import bpy
from bpy.props import EnumProperty
from bpy.types import Context, Event, Operator

from ...core.numeric.progress import Task
from ...core.regions.shapes import SHAPES, Point, Shape
from ...scene import targets
from .. import hover, picking, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import habits, keymap, options
from ..state import STATE
from ..viewport import Pane, event_pixel
from . import clicks
from .region_selection import RegionSelection
from .tasks import TaskOperator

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


class _Select(TaskOperator):
    bl_description = "Click to select what is highlighted, or drag to select with a shape"
    bl_options = {"INTERNAL", "BLOCKING"}  # Without UNDO, which would cost a path its redo panel.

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
        self._held = viewport.held_keys(event)
        self._spent = self._held & STATE.hover.spent if STATE.hover else frozenset()
        self._is_modal = event.value not in ("CLICK", "RELEASE")
        if not self._is_modal:  # Bound like this, no release will follow.
            return self._click(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reports_errors
    def modal(self, context: Context, event: Event) -> Outcome:
        if self._task is not None:
            return super().modal(context, event)
        if self._is_cancelled_by(context, event):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE"):
            return self._follow(context, event)
        if event.type == self._button and event.value == "RELEASE":
            return (
                self._finish_drag(context, event_pixel(event))
                if STATE.drag
                else self._click(context)
            )
        if STATE.drag and (item := keymap.match(event, "raypick.resize")):
            options.resize_brush(item.properties.delta)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        super().cancel(context)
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
        habit = habits.find(context, self._button, habits.SINGLE_CLICK, self._held - self._spent)
        picked = hover.move(context, self._start, held=self._held, habit=habit)
        if habit and habit.is_loop:
            return clicks.click_loop(context, picked, habit)
        if picked.widened is not None and not picked.limits:  # The brush paints its circle.
            self._begin_drag(context)
            return self._finish_drag(context, self._start)
        return clicks.click_one(context, picked, "ADD" if habit else self._click_mode(), habit)

    def _click_mode(self) -> str:
        """A key that is still held from stepping does not count."""
        wanted = self._button, habits.SINGLE_CLICK, self._held - self._spent
        items = keymap.user_items(type(self).bl_idname) if self._spent else []
        found = next((item.properties for item in items if keymap.fits(item, *wanted)), self)
        return str(found.click_mode)

    def _moves_selection(self, context: Context) -> bool:
        if self.drag_mode != "TOOL" or not options.current().drag_moves:
            return False
        aim = hover.move(context, self._start).aim
        return picking.is_on_selected(
            picking.pick(context, aim._replace(after=None, depth=0 if aim.after else aim.depth))
        )

    def _follow(self, context: Context, event: Event) -> Outcome:
        if STATE.drag is None and _has_left_the_spot(context, event, self._start):
            if self._moves_selection(context):
                hover.clear()
                translate: Any = bpy.ops.transform.translate
                translate("INVOKE_DEFAULT", True, release_confirm=True)
                return {"FINISHED"}
            self._begin_drag(context)
        if STATE.drag is None:
            return {"RUNNING_MODAL"}
        STATE.drag.shape.move_to(_point(event_pixel(event)))
        # Moves that queued up behind slow work arrive as INBETWEEN, and are taken together.
        if event.type == "MOUSEMOVE" and STATE.drag.shape.selects_while_moving:
            STATE.drag.selection.take(context, STATE.drag.shape.polygons(options.current().radius))
        context.region.tag_redraw()
        return {"RUNNING_MODAL"}

    def _begin_drag(self, context: Context) -> None:
        chosen = options.current()
        shape = SHAPES[chosen.shape](_point(self._start))
        change = RegionSelection(
            context,
            picking.current_view(context),
            chosen.mode if self.drag_mode == "TOOL" else self.drag_mode,
            rule=chosen.rule,
            through=chosen.through or targets.is_x_ray(viewport.space(context)),
            ignore_backfaces=chosen.ignore_backfaces,
            in_steps=shape.selects_while_moving,
            exact=chosen.exact,
        )
        STATE.drag = Drag(Pane.of(context), shape, change)
        hover.clear()
        viewport.redraw_status_bar()

    def _finish_drag(self, context: Context, pixel: viewport.Pixel) -> Outcome:
        STATE.drag.shape.move_to(_point(pixel))
        return self.start_task(context, _select_within(STATE.drag), self._is_modal)


def _select_within(drag: Drag) -> Task[None]:
    yield from drag.selection.select(drag.shape.polygons(options.current().radius))
    end_drag()
    clicks.push_undo()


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
