"""Long work as generators, so that the caller can show its progress and stop it at any yield."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar, cast

T = TypeVar("T")
# A task yields how far it is, as a share from 0 to 1, and returns its result.
Task = Generator[float, None, T]
Progress = Callable[[float], None]


def no_progress(_share: float) -> None:
    """For callers that show none."""


def subtask(progress: Progress, start: float, share: float) -> Progress:
    return lambda done: progress(start + share * done)


def finish(task: Task[T], progress: Progress = no_progress) -> T:
    """Run a task to its end, and return its result."""
    while True:
        try:
            progress(next(task))
        except StopIteration as end:
            return cast(T, end.value)


def scaled(task: Task[T], start: float, share: float) -> Task[T]:
    """Run a task as the part of a larger one that begins at `start` and takes `share` of it."""
    with closing(task):
        while True:
            try:
                done = next(task)
            except StopIteration as end:
                return cast(T, end.value)
            yield start + share * done
