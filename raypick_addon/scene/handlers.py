"""RayPick's application handlers, and what they have heard.

Whether cached data is still good is told by its stamp, so a script needs no handler on updates or
frames. There are three short groups, each of which is added to the front of its lists, from
outside the walk through those lists:

- Those of renders and files stay from the first import on.
- Those of frames exist during a render, to find its depsgraph.
- The viewport's listener exists while the tool lights something up. It spares the tool a look at
  every stamp on each mouse move.
"""

import atexit
import traceback
from _thread import get_ident
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Scene

from .cache import CACHE, Cache
from .held_bmeshes import BMESHES

Handler = Callable[..., None]
# A walk through this many instances takes about a tenth of a second.
MANY_INSTANCES = 50_000


@dataclass
class Phase:
    """What Blender is in the middle of, on one thread."""

    is_rendering: bool = False
    # The render depsgraph that the running handler was given, and a cache for its meshes.
    render: tuple[Depsgraph, Cache] | None = None
    # The number of our own calls that may run other handlers, and that have not yet returned.
    depth: int = 0
    # Whether the tool is changing the selection, and nothing else.
    is_selecting: bool = False


# By thread, because a render in a window calls its handlers from a thread of its own.
_phases: defaultdict[int, Phase] = defaultdict(Phase)


def phase() -> Phase:
    """Return this thread's phase, and put back our handlers if a script has cleared the lists."""
    if _before_rendering not in bpy.app.handlers.render_pre:
        install()
    return _phases[get_ident()]


def is_in(event: str) -> bool:
    """Return whether this call comes from a handler in the list of that name."""
    running = {frame.f_code for frame, _ in traceback.walk_stack(None)}
    functions = getattr(bpy.app.handlers, event)
    return any(_code_of(function) in running for function in functions)


def _code_of(function: Any) -> object:
    """Return the code of a function, a method, a `functools.partial` or a callable object."""
    function = getattr(function, "func", function)
    return getattr(
        function if hasattr(function, "__code__") else function.__call__, "__code__", None
    )


def add(listeners: Mapping[str, Handler]) -> None:
    """Put each listener first in the list of that name. The end belongs to whoever appends."""
    for event, listener in listeners.items():
        functions = getattr(bpy.app.handlers, event)
        if listener not in functions:
            functions.insert(0, listener)


def remove(listeners: Mapping[str, Handler]) -> None:
    """Take each listener out of the list of that name, if it is there."""
    for event, listener in listeners.items():
        functions = getattr(bpy.app.handlers, event)
        if listener in functions:
            functions.remove(listener)


def install() -> None:
    """Add the handlers that stay, in place of any that an earlier import of this module left."""
    for event, listener in _LASTING.items():
        if is_in(event):
            continue
        for function in list(getattr(bpy.app.handlers, event)):
            if function is not listener and getattr(function, "__module__", "") == __name__:
                remove({event: function})
        add({event: listener})
    # With a handler left in place, the bpy module hangs when Python exits.
    atexit.unregister(shut_down)
    atexit.register(shut_down)


def shut_down() -> None:
    """Remove all our handlers and empty the cache. The next pick installs them again."""
    atexit.unregister(shut_down)
    remove(_LASTING)
    remove(_DURING_A_RENDER)
    _forget_file()
    _phases.clear()


@persistent
def _forget_file(*_arguments: object) -> None:
    stop_listening()
    CACHE.clear()
    CACHE.origins.clear()


# Renders


@persistent
def _at_the_start_of_a_render(*_arguments: object) -> None:
    add({"render_pre": _before_rendering})  # Scripts often clear that list before they fill it.


@persistent
def _before_rendering(*_arguments: object) -> None:
    # Not at `render_init`, which Blender follows with no end if the render fails to start.
    _phases[get_ident()].is_rendering = True
    _forget_render_depsgraph()
    add(_LASTING | _DURING_A_RENDER)


@persistent
def _after_rendering(*_arguments: object) -> None:
    _phases[get_ident()].is_rendering = False
    _forget_render_depsgraph()
    remove(_DURING_A_RENDER)


def _after_a_rendered_frame_change(_scene: Scene, depsgraph: Depsgraph) -> None:
    current = _phases[get_ident()]
    if current.is_rendering and depsgraph.mode == "RENDER":
        current.render = depsgraph, Cache()


def _forget_render_depsgraph(*_arguments: object) -> None:
    """Run before the next handler that could pick, since the depsgraph may be freed by then."""
    _phases[get_ident()].render = None


_LASTING: dict[str, Handler] = {
    "render_init": _at_the_start_of_a_render,
    "render_pre": _before_rendering,
    "render_complete": _after_rendering,
    "render_cancel": _after_rendering,
    "load_pre": _forget_file,
}
_DURING_A_RENDER: dict[str, Handler] = {
    "frame_change_post": _after_a_rendered_frame_change,
    "frame_change_pre": _forget_render_depsgraph,
    "render_stats": _forget_render_depsgraph,
    "render_post": _forget_render_depsgraph,
}


# The viewport


def listen() -> None:
    """Hear of Blender's updates from now on. Call this from an event, and never from a handler."""
    if not is_listening():
        add(_OF_THE_VIEWPORT)
        CACHE.reports.start()
        CACHE.note_change()


def stop_listening() -> None:
    remove(_OF_THE_VIEWPORT)
    CACHE.reports.stop()
    CACHE.note_change()
    BMESHES.release()


def rest() -> None:
    """Stop listening while the tool is not in use, so that no Ctrl+C for a script lands here.

    Among very many instances the listener stays, since the next hover would walk through them all.
    """
    if CACHE.most_instances < MANY_INSTANCES:
        stop_listening()


def is_listening() -> bool:
    """Return whether `listen` holds. A script may have cleared the lists since."""
    if not CACHE.reports.are_heard:
        return False
    lists = bpy.app.handlers
    if (
        _after_an_update in lists.depsgraph_update_post
        and _after_an_update in lists.frame_change_post
    ):
        return True
    CACHE.reports.stop()
    return False


def _after_an_update(_scene: Scene, depsgraph: Depsgraph) -> None:
    if depsgraph.mode == "RENDER":
        return
    CACHE.reports.note(depsgraph)
    if _phases[get_ident()].is_selecting:
        CACHE.doubt()
    else:
        CACHE.note_change()
        BMESHES.release()


def are_others_listening() -> bool:
    """Return whether an update calls any handler but ours, which could change the scene."""
    lists = bpy.app.handlers
    functions = *lists.depsgraph_update_pre, *lists.depsgraph_update_post
    return any(function is not _after_an_update for function in functions)


_OF_THE_VIEWPORT: dict[str, Handler] = {
    "depsgraph_update_post": _after_an_update,
    "frame_change_post": _after_an_update,
}
