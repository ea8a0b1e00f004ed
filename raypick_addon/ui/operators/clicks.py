"""What a click does with what is lit: select it, its loop, or the path to it."""

from typing import Any

import bpy
from bpy.types import Context, Event, Operator

from ...picker.cursor import Pick
from ...scene import selection
from .. import hover, picking, viewport
from ..guard import Outcome, reports_errors
from ..interface import habits
from ..interface.habits import Habit
from ..state import STATE
from ..viewport import event_pixel


def push_undo() -> None:
    operators: Any = bpy.ops
    operators.raypick.commit("EXEC_DEFAULT", True)


def click_one(context: Context, picked: Pick, mode: str, path: Habit | None) -> Outcome:
    if path and picked.chosen and (ob := picking.path_start(picked)):
        selection.select_path(ob, picked.chosen.element, path.action == "Fill")
        picking.record(context, picked)
    else:
        picking.select(context, picked, mode)
        if picked.taken or mode in selection.CLEARING_OPERATIONS:  # Else nothing has changed.
            push_undo()
    hover.note_click(context, mode)
    return {"FINISHED"}


def click_loop(context: Context, picked: Pick, habit: Habit) -> Outcome:
    if picked.chosen:
        picking.select_loop(context, picked, habit.mode)
        push_undo()
        if STATE.hover:
            hover.move(context, STATE.hover.cursor, held=STATE.hover.held)
    return {"FINISHED"}


class RAYPICK_OT_loop(Operator):
    """Sees each mouse button event, and answers those that Blender's keymap gives to a loop."""

    bl_idname = "raypick.loop"
    bl_label = "Pick Loop"
    bl_description = "Select the highlighted loop or ring"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, ("EDIT_MESH",))

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        held = viewport.held_keys(event)
        habit = habits.find(context, event.type, (event.value,), held)
        if habit is None:
            return {"PASS_THROUGH"}
        picked = hover.move(context, event_pixel(event), held=held, habit=habit)
        return (
            click_loop(context, picked, habit)
            if habit.is_loop
            else click_one(context, picked, "ADD", habit)
        )


class RAYPICK_OT_commit(Operator):
    bl_idname = "raypick.commit"
    bl_label = "Pick"
    bl_description = "Make an undo step of the selection"
    bl_options = {"INTERNAL", "UNDO"}

    def execute(self, _context: Context) -> Outcome:
        return {"FINISHED"}


CLASSES = RAYPICK_OT_loop, RAYPICK_OT_commit
