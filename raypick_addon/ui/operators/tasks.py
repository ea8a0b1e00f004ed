"""Running a task from an operator in short turns, with progress, until it ends or Esc is hit."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from bpy.types import Context, Event, Operator, Timer, WindowManager

from ...core.numeric.progress import Progress, Task, finish
from ...scene import modes
from .. import hover, viewport
from ..guard import Outcome, reports_errors
from ..interface import status
from ..interface.default_keys import MODIFIER_KEYS
from ..state import STATE, TaskProgress

# Work that ends within the first turn shows no progress, which would only flicker.
FIRST_TURN_SECONDS = 0.4
# Between two turns Blender draws, and reads the keyboard.
TURN_SECONDS = 0.1
# The events that ask for nothing, and so need not wait for a selection.
_PASSIVE_EVENTS = ("TIMER", "MOUSEMOVE", "INBETWEEN_MOUSEMOVE", "WINDOW_DEACTIVATE", "NONE")


class TaskOperator(Operator):
    """An operator whose work is a task.

    Return `start_task` from `invoke`, and `run_task` from `execute`. Cancelling closes the task,
    which must then leave the selection as it was. `SelectionChange.apply` does.
    """

    # Whether a key or a click that comes meanwhile waits for the result and then acts on it, as
    # after Blender's own selections. Otherwise it is dropped, which suits a search of minutes.
    keeps_input = False

    _task: Task[object] | None = None
    _timer: Timer | None = None

    def run_task(self, context: Context, task: Task[object]) -> Outcome:
        """Run the task to its end. Scripts and the redo panel cannot wait for a modal operator."""
        with progress_cursor(context.window_manager) as progress:
            finish(task, progress)
        return {"FINISHED"}

    def start_task(self, context: Context, task: Task[object], is_modal: bool = False) -> Outcome:
        """Run the first turn of the task, and go on in `modal` if that is not enough.

        `is_modal` says that the operator has been added as a modal handler already.
        """
        self._task = task
        self._mode = modes.name_of(context)
        if self._take_turn(context, FIRST_TURN_SECONDS):
            return {"FINISHED"}
        hover.clear()
        self._timer = context.window_manager.event_timer_add(0.001, window=context.window)
        if not is_modal:
            context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reports_errors
    def modal(self, context: Context, event: Event) -> Outcome:
        is_escape = event.type == "ESC" and event.value == "PRESS"
        if is_escape or context.area is None or modes.name_of(context) != self._mode:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "TIMER" and self._take_turn(context, TURN_SECONDS):
            return {"FINISHED"}
        if self.keeps_input and _is_command(event):
            self.run_task(context, self._task)
            self._end_task(context)
            return {"FINISHED", "PASS_THROUGH"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        self._end_task(context)

    def _take_turn(self, context: Context, seconds: float) -> bool:
        """Work for about that long, and return whether the task has ended."""
        deadline = time.perf_counter() + seconds
        for fraction in self._task:
            if time.perf_counter() > deadline:
                if STATE.progress is None:
                    context.window_manager.progress_begin(0, 1)
                context.window_manager.progress_update(fraction)
                STATE.progress = TaskProgress(self.bl_label, fraction)
                status.redraw()
                return False
        self._end_task(context)
        return True

    def _end_task(self, context: Context) -> None:
        if self._timer is not None:
            context.window_manager.event_timer_remove(self._timer)
            context.window_manager.progress_end()
            self._timer = STATE.progress = None
            viewport.redraw_status_bar()
        task = self._task
        self._task = None
        if task is not None:
            task.close()


def _is_command(event: Event) -> bool:
    """Return whether an event may set off an operator. A modifier key alone does not."""
    is_passive = event.type.startswith(_PASSIVE_EVENTS) or event.type in MODIFIER_KEYS
    return not is_passive and event.value != "RELEASE"


@contextmanager
def progress_cursor(window_manager: WindowManager) -> Iterator[Progress]:
    """Yield a function that shows progress in the mouse pointer, once the work has lasted a bit."""
    start = time.perf_counter()
    shown = -1

    def report(fraction: float) -> None:
        nonlocal shown
        percent = int(fraction * 100)
        if percent > shown and time.perf_counter() - start > FIRST_TURN_SECONDS:
            if shown < 0:
                window_manager.progress_begin(0, 100)
            shown = percent
            window_manager.progress_update(percent)

    try:
        yield report
    finally:
        if shown >= 0:
            window_manager.progress_end()
