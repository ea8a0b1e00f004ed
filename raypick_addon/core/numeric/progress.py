"""Long work reports how far it is, as a share from 0 to 1."""

from collections.abc import Callable

Progress = Callable[[float], None]


def no_progress(_share: float) -> None:
    """For callers that show none."""


def subtask(progress: Progress, start: float, share: float) -> Progress:
    return lambda done: progress(start + share * done)
