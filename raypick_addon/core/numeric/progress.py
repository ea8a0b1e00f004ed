"""Long work as generators, so that the caller can show its progress and stop it at any yield."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar, cast

T = TypeVar("T")
# A task yields how far it is, as a fraction from 0 to 1, and returns its result.
Task = Generator[float, None, T]
Progress = Callable[[float], None]


def no_progress(_share: float) -> None:
    """Ignore a report of progress, for a caller that shows none."""


def subtask(progress: Progress, start: float, fraction: float) -> Progress:
    """Return the progress function of a part of the work, as `scaled` does for a task."""
    return lambda done: progress(start + fraction * done)


def finish(task: Task[T], progress: Progress = no_progress) -> T:
    """Run a task to its end, and return its result."""
    while True:
        try:
            progress(next(task))
        except StopIteration as end:
            return cast(T, end.value)


def scaled(task: Task[T], start: float, fraction: float) -> Task[T]:
    """Run a task as the part of a larger one that begins at `start` and takes `fraction` of it."""
    with closing(task):
        while True:
            try:
                done = next(task)
            except StopIteration as end:
                return cast(T, end.value)
            yield start + fraction * done
