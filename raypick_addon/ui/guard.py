"""Keep tracebacks out of the viewport."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Literal

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context, Event, Operator

from ..core.numeric.errors import InputError
from .state import STATE

Outcome = set[Literal["RUNNING_MODAL", "CANCELLED", "FINISHED", "PASS_THROUGH", "INTERFACE"]]

log = logging.getLogger("raypick")


def _log_once(error: Exception) -> None:
    """Log an error unless it is known. Hovering and drawing would flood the console with it."""
    if repr(error) not in STATE.logged_errors and len(STATE.logged_errors) < 100:
        STATE.logged_errors.add(repr(error))
        log.error("RayPick failed", exc_info=error)


@contextmanager
def quietly() -> Iterator[None]:
    """Log errors in work that the user did not ask for. A click will report bad input."""
    try:
        yield
    except InputError as error:
        log.debug("RayPick skipped a pick", exc_info=error)
    except Exception as error:
        _log_once(error)


def _reporting(
    method: Callable[..., Outcome], operator: Operator, context: Context, *event: Event
) -> Outcome:
    try:
        return method(operator, context, *event)
    except Exception as error:
        if not isinstance(error, InputError):
            _log_once(error)
        if hasattr(operator, "cancel"):
            with quietly():
                operator.cancel(context)
        cause = rpt_(str(error))
        if not isinstance(error, InputError):
            cause = rpt_("internal error, {!r}").format(error)
        operator.report({"ERROR"}, f"Ray Pick: {cause}")
        return {"CANCELLED"}


def reports_errors(method: Callable[..., Outcome]) -> Any:
    """Turn an operator method's exception into a report, after calling its `cancel`."""

    # Blender counts the arguments of an operator's methods, so *args will not do.
    def without_event(self: Operator, context: Context) -> Outcome:
        return _reporting(method, self, context)

    def with_event(self: Operator, context: Context, event: Event) -> Outcome:
        return _reporting(method, self, context, event)

    return wraps(method)(without_event if method.__name__ == "execute" else with_event)
