"""Meshes already read, dropped as soon as Blender reports a change to them.

It holds arrays, numbers and names only: references to Blender data die at an undo.
"""

import atexit
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
from bpy.app import handlers
from bpy.types import Depsgraph

from ..core.mesh import TriangleMesh
from ..core.stage import Stage

# The meshes in use stay whatever their size, or every pick would read them again.
MAX_BYTES = 1 << 30
MAX_TARGET_SETS = 8
BYTES_PER_ENTRY = 4096


class Owner(NamedTuple):
    """The object that a hit on a part selects."""

    session_uid: int
    name: str


class Targets(NamedTuple):
    stage: Stage
    owners: list[Owner]


@dataclass
class _Entry:
    mesh: TriangleMesh
    sources: set[int]

    @property
    def size(self) -> int:
        """With room for the index, which may be built later."""
        return self.mesh.nbytes + BYTES_PER_ENTRY + (0 if self.mesh.index else 10 * self.mesh.count)


class Cache:
    """`generation` rises whenever an earlier pick may have gone out of date."""

    def __init__(self) -> None:
        self.generation = 0
        self.reads = 0
        self._meshes: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._targets: OrderedDict[Hashable, Targets] = OrderedDict()
        self._depsgraph = 0
        self._is_muted = False

    @property
    def nbytes(self) -> int:
        return sum(entry.mesh.nbytes for entry in self._meshes.values())

    def clear(self) -> None:
        self._meshes.clear()
        self._forget_targets()

    def _forget_targets(self) -> None:
        self._targets.clear()
        self.generation += 1

    def catch_up(self) -> Depsgraph:
        """Have Blender report its pending changes now, not after the script has ended."""
        if _install_handlers():
            self.clear()  # Nobody was listening.
        depsgraph = bpy.context.evaluated_depsgraph_get()
        if depsgraph.as_pointer() != self._depsgraph:
            self._depsgraph = depsgraph.as_pointer()
            self.clear()  # Another scene or view layer.
        return depsgraph

    def note_updates(self, depsgraph: Depsgraph) -> None:
        if self._is_muted:
            return
        self._forget_targets()
        if not self._meshes:
            return
        changed = set()
        for update in depsgraph.updates:
            if update.is_updated_geometry:
                original = update.id.original
                changed.add(original.session_uid)
                if isinstance(original, bpy.types.Object) and original.data:
                    changed.add(original.data.session_uid)
        for key, entry in list(self._meshes.items()) if changed else ():
            if not entry.sources.isdisjoint(changed):
                self._meshes.pop(key, None)

    @contextmanager
    def geometry_unchanged(self) -> Iterator[None]:
        """For changes to the selection, some of which Blender flags as changes to geometry."""
        self.catch_up()
        was_muted, self._is_muted = self._is_muted, True
        try:
            yield
            bpy.context.evaluated_depsgraph_get()
        finally:
            self._is_muted = was_muted

    def mesh(
        self, key: Hashable, sources: set[int], read: Callable[[], TriangleMesh]
    ) -> TriangleMesh:
        """The mesh under `key`, which lasts until any of the `sources` IDs changes shape."""
        if entry := self._meshes.get(key):
            self._meshes.move_to_end(key)
            entry.sources |= sources
        else:
            self.reads += 1
            entry = self._meshes[key] = _Entry(read(), sources)
        return entry.mesh

    def targets(self, key: Hashable) -> Targets | None:
        return self._targets.get(key)

    def keep_targets(self, key: Hashable, targets: Targets) -> None:
        self._targets[key] = targets
        if len(self._targets) > MAX_TARGET_SETS:
            self._targets.popitem(last=False)

    def trim(self, in_use: list[TriangleMesh]) -> None:
        """Drop the least recently used meshes, until the rest fit."""
        excess = sum(entry.size for entry in self._meshes.values()) - MAX_BYTES
        spared = set(map(id, in_use))
        for key, entry in list(self._meshes.items()):
            if excess <= 0:
                break
            if id(entry.mesh) not in spared:
                excess -= self._meshes.pop(key).size
                self._targets.clear()  # They may hold that mesh.


CACHE = Cache()


@contextmanager
def unobserved() -> Iterator[None]:
    """Keep helper data from all update handlers: ours, and any that would record it or pick."""
    lists: list[Any] = [handlers.depsgraph_update_pre, handlers.depsgraph_update_post]
    suspended = [list(functions) for functions in lists]
    for functions in lists:
        functions.clear()
    try:
        yield
    finally:
        try:
            bpy.context.evaluated_depsgraph_get()
        finally:
            for functions, saved in zip(lists, suspended, strict=True):
                functions[:0] = saved


@handlers.persistent
def _on_update(_scene: Any, depsgraph: Depsgraph) -> None:
    CACHE.note_updates(depsgraph)


@handlers.persistent
def _on_new_data(*_arguments: Any) -> None:
    CACHE.clear()


_HANDLERS: list[tuple[Any, Any]] = [
    (handlers.depsgraph_update_post, _on_update),
    (handlers.frame_change_post, _on_update),
    (handlers.undo_post, _on_new_data),
    (handlers.redo_post, _on_new_data),
    (handlers.load_pre, _on_new_data),
    (handlers.load_post, _on_new_data),
]


def _install_handlers() -> bool:
    """Done by each pick and not by `register`, which scripts need not call."""
    missing = [(functions, ours) for functions, ours in _HANDLERS if ours not in functions]
    for functions, ours in missing:
        functions.insert(0, ours)  # Ahead of other handlers, which may pick.
    if missing:
        # With a handler left in place, the bpy module hangs when Python exits.
        atexit.unregister(shut_down)
        atexit.register(shut_down)
    return bool(missing)


def shut_down() -> None:
    atexit.unregister(shut_down)
    for functions, ours in _HANDLERS:
        if ours in functions:
            functions.remove(ours)
    CACHE.clear()
