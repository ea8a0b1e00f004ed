"""A round is one walk of Blender's through a list of handlers. It goes by position."""

import inspect
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from bpy.types import Depsgraph


class Running(NamedTuple):
    position: int
    depsgraph: Depsgraph | None


def running(functions: list[Any]) -> Running | None:
    """Which of the handlers the present call comes from, by a look at the stack."""
    positions = {_code_of(function): position for position, function in enumerate(functions)}
    frame = inspect.currentframe()
    while frame and frame.f_code not in positions:
        frame = frame.f_back
    if frame is None:
        return None
    found = inspect.getargvalues(frame)
    given = [*map(found.locals.get, found.args), *found.locals.get(found.varargs or "", ())]
    depsgraph = next((value for value in given if isinstance(value, Depsgraph)), None)
    return Running(positions[frame.f_code], depsgraph)


def _code_of(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    return getattr(function if inspect.isroutine(function) else function.__call__, "__code__", None)


@contextmanager
def suspended(lists: list[list[Any]], standing: Sequence[Any] = ()) -> Iterator[None]:
    saved = [list(functions) for functions in lists]
    for functions in lists:
        functions[:] = standing
    try:
        yield
    finally:
        for functions, before in zip(lists, saved, strict=True):
            functions[:] = before


def _call(function: Any, scene: Any, depsgraph: Any) -> None:
    """As Blender does, which also lets no handler's failure reach the others."""
    takes_one = inspect.isfunction(function) and function.__code__.co_argcount == 1
    try:
        function(scene) if takes_one else function(scene, depsgraph)
    except Exception:
        logging.getLogger("raypick").exception("Error in the handler %r", function)


class _StandIn:
    """Takes a handler's next turn, and gives it its place back."""

    def __init__(self, functions: list[Any], function: Any, unless_updated: bool) -> None:
        self._functions, self._function, self._unless_updated = functions, function, unless_updated

    def __call__(self, scene: Any, depsgraph: Any) -> None:
        self._functions[self._functions.index(self)] = self._function
        if self._unless_updated and len(depsgraph.updates):
            _call(self._function, scene, depsgraph)


def pass_over(functions: list[Any], which: list[Any], unless_updated: bool = False) -> None:
    for function in which:
        if function in functions and not isinstance(function, _StandIn):
            functions[functions.index(function)] = _StandIn(functions, function, unless_updated)


def run_ahead(functions: list[Any], which: list[Any], scene: Any, depsgraph: Any) -> None:
    """Call those of `which` that are still to come in this round, in place of their turn."""
    found = running(functions)
    later = functions[found.position + 1 :] if found else []
    later = [function for function in later if function in which]
    later = [function for function in later if not isinstance(function, _StandIn)]
    for function in later:
        _call(function, scene, depsgraph)
    pass_over(functions, later)
