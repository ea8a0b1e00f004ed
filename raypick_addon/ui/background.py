"""Working out a preview a little at a time between events, so that the cursor never waits."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import bpy

from ..core.numeric.progress import Task
from ..scene.cache import CACHE
from .guard import quietly

T = TypeVar("T")
TURN_SECONDS = 0.008


class Background:
    """Runs one task at a time from a timer. A change to the geometry ends it with no result."""

    def __init__(self) -> None:
        self.longest_turn = 0.0
        self._task: Task[Any] | None = None
        self._on_result: Callable[[Any], None] = print
        self._generation = 0
        self._timer = self.take_turn  # Blender knows a timer by the identity of its function.

    @property
    def is_running(self) -> bool:
        return self._task is not None

    def start(self, task: Task[T], on_result: Callable[[T], None], delay: float = 0.0) -> None:
        """Replace the task that is running. With no delay, the first turn is taken at once."""
        self.stop()
        self._task = task
        self._on_result = on_result
        self._generation = CACHE.generation
        if not delay:
            self.take_turn()
        if self.is_running and not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer, first_interval=delay)

    def stop(self) -> None:
        task = self._task
        self._task = None
        if task is not None:
            task.close()
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)

    def take_turn(self) -> float | None:
        """Work for a moment. Return the seconds until the next turn, or None if there is none."""
        task = self._task
        self._task = None
        start = time.perf_counter()
        if task is None or self._generation != CACHE.generation:
            return None
        with quietly():
            try:
                while time.perf_counter() < start + TURN_SECONDS:
                    next(task)
            except StopIteration as end:
                self.longest_turn = max(self.longest_turn, time.perf_counter() - start)
                self._on_result(end.value)
            else:
                self.longest_turn = max(self.longest_turn, time.perf_counter() - start)
                self._task = task
        return 0.0 if self.is_running else None


# There is only ever one preview: that of a path, or that of a drag.
PREVIEW = Background()
