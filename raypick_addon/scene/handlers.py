"""RayPick's application handlers: they keep the cache fresh, and record what Blender is doing.

RayPick adds and removes its own handlers, and nothing else. There are two kinds:

- A *listener* stays at the front of each list in `_LISTENERS`, so the end of the list always
  belongs to whoever appended last.
- *Markers* exist only during a *round*, which is one walk of Blender's through a list. They tell
  us when the other handlers have finished. Blender evaluates what those changed in a second pass
  that it reports to nobody, so the marker runs that pass itself, for the cache to hear of it.

Blender walks a list by position, and reads its length anew at each step. So an entry that is
appended runs in the same round, and each removal makes Blender pass over one later entry.
"""

import atexit
from _thread import get_ident
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import bpy
from bpy.types import Depsgraph, Scene

from . import scratch
from .cache import CACHE, Cache

T = TypeVar("T")
Handler = Callable[..., None]

BEFORE_UPDATE, AFTER_UPDATE = "depsgraph_update_pre", "depsgraph_update_post"
BEFORE_FRAME, AFTER_FRAME = "frame_change_pre", "frame_change_post"
_UPDATE_EVENTS = BEFORE_UPDATE, AFTER_UPDATE
_REPORT_AFTER = {BEFORE_UPDATE: AFTER_UPDATE, BEFORE_FRAME: AFTER_FRAME}
_RENDER_STEPS = "render_init", "render_pre", "render_stats", "render_post", "render_write"
_RENDER_ENDS = "render_complete", "render_cancel"


@dataclass(eq=False)
class Round:
    """A walk through the handlers of `event` that has begun and not yet ended."""

    event: str
    depsgraph: Depsgraph | None
    is_silent: bool
    end_markers: list[Handler] = field(default_factory=list)
    # A render's meshes are kept only for the round, since nothing reports changes to them.
    render_cache: Cache | None = None


@dataclass
class Phase:
    """What Blender is in the middle of, on one thread."""

    # The open rounds, outermost first. They nest when a handler causes an update.
    rounds: list[Round] = field(default_factory=list)
    # The "pre" event and the scene's session_uid of each update that is yet to be reported.
    announced: set[tuple[str, int]] = field(default_factory=set)
    # Events of the present evaluation that are for RayPick alone.
    silent_events: Collection[str] = ()
    # Whether the present evaluation is known to change no geometry.
    ignores_updates: bool = False
    has_heard: bool = False
    may_miss_update: bool = False
    is_evaluating: bool = False
    is_rendering: bool = False

    @property
    def event(self) -> str:
        """The event of the viewport's depsgraph whose handlers are running, or ""."""
        for each in reversed(self.rounds):
            if each.render_cache is None and each.event != BEFORE_FRAME:
                return each.event
        return ""

    @property
    def render(self) -> tuple[Depsgraph, Cache] | None:
        """The render depsgraph that the running handler was given, and a cache for its meshes."""
        for each in reversed(self.rounds):
            if each.render_cache is not None:
                return each.depsgraph, each.render_cache
        return None

    def is_in(self, event: str) -> bool:
        """Return whether a round of `event` is open."""
        return any(each.event == event for each in self.rounds)


# By thread, because a render in a window calls its handlers from a thread of its own.
_phases: defaultdict[int, Phase] = defaultdict(Phase)


def phase() -> Phase:
    """Return this thread's phase, with the cache emptied if an update may have been missed.

    Every pick calls this, and it installs the listeners, so scripts need not call `register`.
    """
    for event, listener in _LISTENERS.items():
        if listener not in _list_of(event):
            _install()
            break
    current = _phases[get_ident()]
    _recover(current)
    return current


def evaluate(depsgraph: Depsgraph | None = None) -> Depsgraph:
    """Evaluate the pending changes of a depsgraph, by default the context's, and return it."""
    current = _phases[get_ident()]
    # Called from a "pre" handler, the update has been announced. To announce it again would call
    # that handler again, and so on without end.
    is_announced = current.is_evaluating or current.is_in(BEFORE_UPDATE)
    silent_events = {*current.silent_events, *([BEFORE_UPDATE] if is_announced else [])}
    was_evaluating = current.is_evaluating
    try:
        current.is_evaluating = True
        depsgraph = _call(partial(_update, depsgraph), silent_events, current.ignores_updates)
    finally:
        current.is_evaluating = was_evaluating
    if not current.has_heard and _has_others(AFTER_UPDATE, AFTER_FRAME):
        # Updates are listed only during a round. This one began before we were listening.
        current.may_miss_update = len(depsgraph.updates) > 0
    return depsgraph


def privately(work: Callable[[], T], on_frame: Handler | None = None) -> T:
    """Return `work()`, which evaluates a private scene or depsgraph that others need not hear of.

    `on_frame(scene, depsgraph)` is called after each frame change that it causes.
    """
    # Within a round, an evaluation can also take in what a handler has changed for real.
    ignores_updates = not phase().event
    functions = _list_of(AFTER_FRAME)
    try:
        if on_frame:
            functions.append(_tagged(on_frame))
        return _call(work, (*_REPORT_AFTER, *_REPORT_AFTER.values()), ignores_updates)
    finally:
        if on_frame in functions:
            functions.remove(on_frame)


def shut_down() -> None:
    """Remove all our handlers and empty the cache. The next pick installs them again."""
    atexit.unregister(shut_down)
    for event in _LISTENERS:
        _remove(event, [each for each in _list_of(event) if _owner_of(each) is _OWNER])
    _forget_file()


def _update(depsgraph: Depsgraph | None) -> Depsgraph:
    if depsgraph is None or depsgraph == bpy.context.view_layer.depsgraph:
        return bpy.context.evaluated_depsgraph_get()  # This costs nothing if nothing is pending.
    depsgraph.update()
    return depsgraph


def _call(work: Callable[[], T], silent_events: Collection[str], ignores_updates: bool) -> T:
    # Not a context manager: an interrupt can stop one of those between its entry and its exit.
    current = _phases[get_ident()]
    before = current.silent_events, current.ignores_updates
    for event in silent_events:
        _move_listener_to_front(event)
    try:
        current.silent_events = silent_events
        current.ignores_updates = ignores_updates
        return work()
    finally:
        current.silent_events, current.ignores_updates = before


def _recover(current: Phase) -> None:
    """Empty the cache after a report was lost, as when a script removed handlers of ours."""
    is_missed = current.may_miss_update
    current.may_miss_update = False
    for each in list(current.rounds):
        functions = _list_of(each.event)
        if not (each.end_markers and all(marker in functions for marker in each.end_markers)):
            current.rounds.remove(each)
            is_missed = True
    for event, scene_uid in list(current.announced):
        if not current.is_in(event):
            current.announced.remove((event, scene_uid))
            is_missed = True
    if is_missed:
        CACHE.clear()


# Listeners


def _before_evaluation(event: str, scene: Scene, _depsgraph: None) -> None:
    current = _phases[get_ident()]
    if event not in current.silent_events:
        _recover(current)
        current.announced.add((event, scene.session_uid))
        _move_listener_to_front(_REPORT_AFTER[event])
    _begin_round(current, event, None)


def _after_evaluation(event: str, scene: Scene, depsgraph: Depsgraph) -> None:
    current = _phases[get_ident()]
    current.has_heard = True
    if not (depsgraph.mode == "RENDER" or current.ignores_updates or scratch.holds(scene)):
        CACHE.note_updates(depsgraph)
    _begin_round(current, event, depsgraph)
    # Last, so that an interrupt in this listener counts as a lost report.
    announcement = BEFORE_UPDATE if event == AFTER_UPDATE else BEFORE_FRAME
    current.announced.discard((announcement, scene.session_uid))


def _on_render(event: str, *_arguments: object) -> None:
    _phases[get_ident()].is_rendering = event in _RENDER_STEPS
    if event in _RENDER_STEPS:
        for end in _RENDER_ENDS:
            _move_listener_to_front(end)


def _forget_meshes(*_arguments: object) -> None:
    CACHE.clear()


def _forget_file(*_arguments: object) -> None:
    CACHE.clear()
    CACHE.origins.clear()
    _phases.clear()


def _before_saving(*_arguments: object) -> None:
    scratch.remove_all()


# Rounds


def _begin_round(current: Phase, event: str, depsgraph: Depsgraph | None) -> None:
    functions = _list_of(event)
    open_rounds = [each for other in list(_phases.values()) for each in other.rounds]
    _remove(event, [each for each in _markers_in(event) if _round_of(each) not in open_rounds])
    if len(functions) == 1:
        return
    begun = Round(event, depsgraph, is_silent=event in current.silent_events)
    if depsgraph is not None and depsgraph.mode == "RENDER":
        begun.render_cache = Cache()
    current.rounds.append(begun)
    _append_end_markers(begun)
    if begun.is_silent:
        _step_over_others(begun)


def _append_end_markers(begun: Round) -> None:
    """Append enough markers for one to run even if all other handlers remove themselves."""

    def new_marker() -> Handler:
        def end_of_round(*_arguments: object) -> None:
            _end_round(begun, end_of_round)

        return _tagged(end_of_round, begun)

    functions = _list_of(begun.event)
    begun.end_markers = [new_marker() for _ in functions]
    functions.extend(begun.end_markers)


def _end_round(ending: Round, marker: Handler) -> None:
    current = _phases[get_ident()]
    if not current.rounds or current.rounds[-1] is not ending:
        return  # A nested round, or one on another thread, is walking past this marker.
    functions = _list_of(ending.event)
    position = functions.index(marker)
    _remove(ending.event, [each for each in functions if _round_of(each) is ending])
    if any(_owner_of(each) is None for each in functions[position:]):
        # Handlers were appended during the round, and Blender has yet to call them.
        functions.insert(position, _placeholder(ending))
        _append_end_markers(ending)
        return
    ending.end_markers = []
    is_viewport = ending.depsgraph is not None and ending.render_cache is None
    current.may_miss_update, was_missed = True, current.may_miss_update
    current.rounds.pop()
    if is_viewport and not ending.is_silent and not CACHE.is_empty:
        # The second pass. As when Blender runs it, the other handlers are not called again.
        _call(partial(_update, ending.depsgraph), _UPDATE_EVENTS, ignores_updates=False)
    current.may_miss_update = was_missed


def _step_over_others(begun: Round) -> None:
    """Have a round that is for RayPick alone go straight on to its end markers.

    The other handlers stay in their list. As many placeholders go in front of them, and the last
    takes them all out again, which leaves Blender's position just past the others.
    """
    functions = _list_of(begun.event)
    positions = [number for number, each in enumerate(functions) if _owner_of(each) is None]
    if not positions:
        return

    def last_placeholder(*_arguments: object) -> None:
        _remove(begun.event, placeholders)
        placeholders.clear()

    placeholders = [_placeholder(begun) for _ in range(positions[-1] - positions[0])]
    placeholders.append(_tagged(last_placeholder, begun))
    functions[positions[0] : positions[0]] = placeholders


def _placeholder(owner: Round) -> Handler:
    def placeholder(*_arguments: object) -> None:
        pass

    return _tagged(placeholder, owner)


# Our entries in Blender's lists

# Tells the handlers of this import from those of another import or copy of RayPick.
_OWNER = shut_down


def _tagged(function: Handler, owner: Round | None = None) -> Handler:
    vars(function).update(raypick_owner=_OWNER, raypick_round=owner)
    return function


def _owner_of(function: Handler) -> Callable[[], None] | None:
    """Return the `shut_down` of the RayPick that added a handler, or None if none did."""
    return getattr(function, "raypick_owner", None)


def _round_of(function: Handler) -> Round | None:
    return getattr(function, "raypick_round", None) if _owner_of(function) is _OWNER else None


def _list_of(event: str) -> list[Handler]:
    return getattr(bpy.app.handlers, event)


def _markers_in(event: str) -> list[Handler]:
    return [each for each in _list_of(event) if _round_of(each)]


def _has_others(*events: str) -> bool:
    return any(_owner_of(each) is None for event in events for each in _list_of(event))


def _remove(event: str, ours: list[Handler]) -> None:
    functions = _list_of(event)
    for function in ours:
        if function in functions:
            functions.remove(function)


def _move_listener_to_front(event: str) -> None:
    """Blender would pass over a listener that follows a handler which removes itself."""
    functions = _list_of(event)
    listener = _LISTENERS[event]
    if listener not in functions:
        return
    if any(_owner_of(each) is None for each in functions[: functions.index(listener)]):
        functions.remove(listener)
        functions.insert(0, listener)


def _install() -> None:
    _forget_file()  # Nobody was listening.
    for event, listener in _LISTENERS.items():
        functions = _list_of(event)
        for function in list(functions):
            owner = _owner_of(function)
            if owner not in (None, _OWNER) and owner.__module__ == __name__:
                # An earlier import of this module left it.
                _remove(event, [function])
                atexit.unregister(owner)
        if listener not in functions:
            functions.insert(0, listener)
    # With a handler left in place, the bpy module hangs when Python exits.
    atexit.unregister(shut_down)
    atexit.register(shut_down)


def _listener(function: Callable[..., None], event: str) -> Handler:
    def raypick_listener(first: object = None, second: object = None) -> None:
        function(event, first, second)

    return bpy.app.handlers.persistent(_tagged(raypick_listener))


_LISTENERS = {
    event: _listener(function, event)
    for function, events in (
        (_before_evaluation, (BEFORE_UPDATE, BEFORE_FRAME)),
        (_after_evaluation, (AFTER_UPDATE, AFTER_FRAME)),
        (_on_render, (*_RENDER_STEPS, *_RENDER_ENDS)),
        (_forget_meshes, ("undo_post", "redo_post")),
        (_forget_file, ("load_pre", "load_post")),
        (_before_saving, ("save_pre",)),
    )
    for event in events
}
