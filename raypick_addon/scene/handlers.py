"""Our handlers. They outdate the cache, and tell a pick what Blender is in the middle of.

One of ours runs before all other handlers of an event, and one after them all.
"""

import atexit
from _thread import get_ident
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import Depsgraph

from . import rounds
from .cache import CACHE, Cache

BEFORE_UPDATE, AFTER_UPDATE = "depsgraph_update_pre", "depsgraph_update_post"
BEFORE_FRAME, AFTER_FRAME = "frame_change_pre", "frame_change_post"
_RENDER_STEPS = ("render_init", "render_pre", "render_stats", "render_post", "render_write")
_RENDER_ENDS = ("render_complete", "render_cancel")
RENDER_EVENTS = BEFORE_FRAME, AFTER_FRAME, *_RENDER_STEPS, *_RENDER_ENDS


@dataclass
class Phase:
    """`event` is the viewport's update whose handlers are running, if any."""

    event: str = ""
    depsgraph: Any = None
    is_rendering: bool = False
    render: tuple[Depsgraph, Cache] | None = None
    is_selecting: bool = False


# By thread, because a render in a window calls its handlers from one of its own.
_phases: defaultdict[int, Phase] = defaultdict(Phase)


def _enter(phase: Phase, event: str, depsgraph: Any) -> None:
    if event in _RENDER_STEPS or event in _RENDER_ENDS:
        phase.is_rendering, phase.render = event in _RENDER_STEPS, None
    elif depsgraph is not None and depsgraph.mode == "RENDER":
        if phase.render is None or phase.render[0] != depsgraph:
            phase.render = depsgraph, Cache()
    elif event != BEFORE_FRAME:
        phase.event, phase.depsgraph = event, depsgraph


def _first(event: str) -> Callable[..., None]:
    def handler(_scene: Any = None, depsgraph: Any = None) -> None:
        phase = _phases[get_ident()]
        _enter(phase, event, depsgraph if isinstance(depsgraph, Depsgraph) else None)
        if event in (BEFORE_UPDATE, BEFORE_FRAME):
            _arrange(AFTER_UPDATE if event == BEFORE_UPDATE else AFTER_FRAME)
        elif event in (AFTER_UPDATE, AFTER_FRAME) and depsgraph.mode != "RENDER":
            _note_unless_selecting(depsgraph, phase)

    return handlers.persistent(handler)


def _note_unless_selecting(depsgraph: Depsgraph, phase: Phase) -> None:
    if not phase.is_selecting:
        CACHE.note_updates(depsgraph)


def _note(_scene: Any, depsgraph: Depsgraph) -> None:
    CACHE.note_updates(depsgraph)


@handlers.persistent
def _last(_scene: Any, depsgraph: Depsgraph) -> None:
    """Evaluate what handlers changed, which Blender would do in a pass that it tells no one of."""
    phase = _phases[get_ident()]
    if depsgraph.mode == "RENDER":
        phase.render = None
    elif phase.event:
        phase.event, phase.depsgraph = "", None
        if not CACHE.is_empty:
            with unobserved(but_by_us=True):
                evaluate(depsgraph)


def evaluate(depsgraph: Depsgraph) -> None:
    """The context's own way costs nothing when no change is pending."""
    if depsgraph == bpy.context.view_layer.depsgraph:
        bpy.context.evaluated_depsgraph_get()
    else:
        depsgraph.update()


@handlers.persistent
def _on_new_data(*_arguments: Any) -> None:
    CACHE.clear()


@handlers.persistent
def _on_new_file(*_arguments: Any) -> None:
    CACHE.clear()
    CACHE.origins.clear()
    _phases.clear()


_EVENTS = BEFORE_UPDATE, AFTER_UPDATE, *RENDER_EVENTS
_FIRST = {event: _first(event) for event in _EVENTS}
_FIRST |= dict.fromkeys(("undo_post", "redo_post"), _on_new_data)
_FIRST |= dict.fromkeys(("load_pre", "load_post"), _on_new_file)
# Twice, because Blender skips the handler that follows one which removes itself.
_LAST = dict.fromkeys((AFTER_UPDATE, AFTER_FRAME), (_last, _last))
_OURS = [*_FIRST.values(), _last]
_LISTS: dict[str, list[Any]] = {event: getattr(handlers, event) for event in _FIRST}


def _others(functions: list[Any]) -> list[Any]:
    return [function for function in functions if function not in _OURS]


def _arrange(event: str) -> None:
    _LISTS[event][:] = [_FIRST[event], *_others(_LISTS[event]), *_LAST.get(event, ())]


def _are_arranged() -> bool:
    for event, functions in _LISTS.items():
        if not functions or functions[0] is not _FIRST[event]:
            return False
    return _LISTS[AFTER_UPDATE][-1] is _last and _LISTS[AFTER_FRAME][-1] is _last


def phase() -> Phase:
    """Each pick asks, which also installs the handlers: scripts need not call `register`."""
    current = _phases[get_ident()]
    if _are_arranged():
        return current
    if any(_FIRST[event] not in functions for event, functions in _LISTS.items()):
        _on_new_file()  # Nobody was listening.
        current = _phases[get_ident()]
        # With a handler left in place, the bpy module hangs when Python exits.
        atexit.unregister(shut_down)
        atexit.register(shut_down)
    for event, functions in _LISTS.items():
        if running := rounds.running(functions):
            # Blender is walking this list by position, so it may only grow at its end.
            if _FIRST[event] not in functions:
                functions += [_FIRST[event], *_LAST.get(event, ())]
            if event in _EVENTS and not current.event:
                _enter(current, event, running.depsgraph)
        else:
            _arrange(event)
    return current


def shut_down() -> None:
    atexit.unregister(shut_down)
    for functions in _LISTS.values():
        functions[:] = _others(functions)
    _on_new_file()


@contextmanager
def unobserved(*events: str, but_by_us: bool = False) -> Iterator[None]:
    """Suspend the update handlers, and those of `events`."""
    with rounds.suspended([_LISTS[event] for event in (BEFORE_UPDATE, AFTER_UPDATE, *events)]):
        _LISTS[AFTER_UPDATE] += [_note] * but_by_us
        yield


def let_others_finish(current: Phase) -> None:
    """From within a handler, have the later ones run now, before we disturb what they would see."""
    if current.event:
        functions = _LISTS[current.event]
        depsgraph = current.depsgraph
        if current.event != BEFORE_UPDATE:
            depsgraph = depsgraph or bpy.context.view_layer.depsgraph
        rounds.run_ahead(functions, _others(functions), bpy.context.scene, depsgraph)


def evaluate_ahead(current: Phase) -> None:
    """Make now the update that Blender is about to make. Each handler still runs once."""
    let_others_finish(current)
    generation, functions = CACHE.generation, _LISTS[AFTER_UPDATE]
    with rounds.suspended([_LISTS[BEFORE_UPDATE]], standing=[_FIRST[BEFORE_UPDATE]]):
        bpy.context.evaluated_depsgraph_get()
    current.event = BEFORE_UPDATE
    if CACHE.generation != generation:
        rounds.pass_over(functions, _others(functions), unless_updated=True)
