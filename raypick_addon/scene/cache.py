"""Meshes already read, dropped as soon as Blender reports a change to them.

It holds no reference to Blender data, which an undo would leave dangling.
"""

from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
from bpy.types import Depsgraph

from ..core.mesh.instances import InstanceSet
from ..core.mesh.triangles import TriangleMesh
from ..core.trace.candidates import index_bytes

# The meshes in use stay whatever their size, or every pick would read them again.
MAX_BYTES = 1 << 30
MAX_TARGET_SETS = 8
BYTES_PER_ENTRY = 4096


class Owner(NamedTuple):
    """The object that a hit on an instance selects."""

    session_uid: int
    name: str


class Targets(NamedTuple):
    """`plain` has, by uid, the number of each object that is one instance and no more."""

    instances: InstanceSet
    owners: list[Owner]
    in_front: Sequence[int] = ()
    plain: Mapping[int, int] = {}


@dataclass
class _Entry:
    mesh: TriangleMesh
    sources: set[int]

    @property
    def size(self) -> int:
        """With room for the index, which may be built later."""
        return self.mesh.nbytes + BYTES_PER_ENTRY + (index_bytes(self.mesh) or 10 * self.mesh.count)


class Cache:
    """`generation` rises whenever an earlier pick may have gone out of date.

    `origins` outlasts edits: it holds, by object, where the elements of its cage come from.
    `bmeshes` must not: Bevel and Inset swap a BMesh's insides, and Blender loses track of it then.
    `before_moves` holds outdated targets, with what has since changed, but not in shape.
    """

    def __init__(self) -> None:
        self.generation = 0
        self.reads = 0
        self.origins: dict[int, Any] = {}
        self.bmeshes: dict[int, Any] = {}
        self.before_moves: dict[Hashable, tuple[Targets, set[int]]] = {}
        self._meshes: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._targets: OrderedDict[Hashable, Targets] = OrderedDict()
        self._depsgraph = 0

    @property
    def nbytes(self) -> int:
        return sum(entry.mesh.nbytes + index_bytes(entry.mesh) for entry in self._meshes.values())

    @property
    def is_empty(self) -> bool:
        return not (self._meshes or self._targets or self.before_moves)

    def clear(self) -> None:
        self._meshes.clear()
        self._forget_targets()

    def _forget_targets(self) -> None:
        self._targets.clear()
        self.before_moves.clear()
        self.bmeshes.clear()
        self.generation += 1

    def serve(self, depsgraph: Depsgraph) -> None:
        """Start afresh on another scene or view layer."""
        if depsgraph.as_pointer() != self._depsgraph:
            self._depsgraph = depsgraph.as_pointer()
            self.clear()

    def note_updates(self, depsgraph: Depsgraph) -> None:
        kept = self.before_moves | {k: (t, set()) for k, t in self._targets.items() if t.plain}
        self._forget_targets()
        if not (self._meshes or kept):
            return
        changed, moved = set(), set()
        for update in depsgraph.updates:
            original = update.id.original
            moved.add(original.session_uid)
            if update.is_updated_geometry:
                changed.add(original.session_uid)
                if isinstance(original, bpy.types.Object) and original.data:
                    changed.add(original.data.session_uid)
        if moved and not changed:
            self.before_moves = {key: (old, uids | moved) for key, (old, uids) in kept.items()}
        for key, entry in list(self._meshes.items()) if changed else ():
            if not entry.sources.isdisjoint(changed):
                self._meshes.pop(key, None)

    def mesh(
        self, key: Hashable, sources: set[int], with_wires: bool = False
    ) -> TriangleMesh | None:
        """The mesh under `key`, which from now on also depends on `sources`."""
        entry = self._meshes.get(key)
        if entry is None or (with_wires and not entry.mesh.wires):
            return None
        self._meshes.move_to_end(key)
        entry.sources |= sources
        return entry.mesh

    def keep_mesh(self, key: Hashable, sources: set[int], mesh: TriangleMesh) -> TriangleMesh:
        """Until any of the IDs in `sources` changes shape."""
        self.reads += 1
        if entry := self._meshes.get(key):  # Read again for its wires. The first has its tree.
            entry.mesh.wires.update(mesh.wires)
            return entry.mesh
        self._meshes[key] = _Entry(mesh, sources)
        return mesh

    def targets(self, key: Hashable) -> Targets | None:
        return self._targets.get(key)

    def keep_targets(self, key: Hashable, targets: Targets) -> None:
        self._targets[key] = targets
        if len(self._targets) > MAX_TARGET_SETS:
            self._targets.popitem(last=False)

    def trim(self, in_use: list[TriangleMesh]) -> None:
        """Drop the least recently used meshes, until the rest fit."""
        excess = sum(entry.size for entry in self._meshes.values()) - MAX_BYTES
        if excess <= 0:
            return
        spared = set(map(id, in_use))
        for key, entry in list(self._meshes.items()):
            if excess > 0 and id(entry.mesh) not in spared:
                excess -= self._meshes.pop(key).size
                self._targets.clear()  # They may hold that mesh.


CACHE = Cache()
