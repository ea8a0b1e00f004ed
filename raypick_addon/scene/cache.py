"""Meshes already read, dropped as soon as Blender reports a change to them.

It holds no reference to Blender data, which an undo would leave dangling.
"""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

import bpy
from bmesh.types import BMesh
from bpy.types import Depsgraph, DepsgraphUpdate

from ..core.mesh.triangles import TriangleMesh
from .owners import Targets

# The meshes in use stay whatever their size, or every pick would read them again.
MAX_BYTES = 1 << 30
MAX_TARGET_SETS = 8
MAX_TABLES = 4
BYTES_PER_ENTRY = 4096


@dataclass
class Changes:
    """What Blender has reported since a table of instances was read, by `session_uid`.

    `of_scene` covers selection, visibility and the frame. `of_anything` is for changes whose reach
    is not known, such as one to a collection.
    """

    objects: set[int] = field(default_factory=set)
    data: set[int] = field(default_factory=set)
    of_scene: bool = False
    of_anything: bool = False

    def note(self, update: DepsgraphUpdate) -> None:
        original = update.id.original
        if isinstance(original, bpy.types.Object):
            self.objects.add(original.session_uid)
        elif isinstance(original, bpy.types.Scene):
            self.of_scene = True
        elif isinstance(original, bpy.types.Collection | bpy.types.Image):
            self.of_anything = True
        else:
            self.data.add(original.session_uid)

    def add(self, other: "Changes") -> None:
        self.objects |= other.objects
        self.data |= other.data
        self.of_scene |= other.of_scene
        self.of_anything |= other.of_anything


class KeptTable(Protocol):
    @property
    def targets(self) -> Targets: ...

    @property
    def nbytes(self) -> int: ...


@dataclass
class _Entry:
    mesh: TriangleMesh
    sources: set[int]

    @property
    def size(self) -> int:
        """The mesh's bytes, with room for the wide tree that the second pick builds."""
        return self.mesh.nbytes + BYTES_PER_ENTRY + 10 * self.mesh.count


class Cache:
    """The meshes that have been read, and the scenes that are made of them.

    `generation` rises whenever an earlier pick may have gone out of date. Targets and `bmeshes`
    last for one generation, since Bevel and Inset swap a BMesh's insides without telling Python.
    Tables of instances outlast changes, and are brought up to date when they are next used.
    `origins` outlasts them too: it holds, by object, which element of the edit mesh each one of its
    cage comes from. `reads` counts the meshes that have been read, and `walks` the passes over all
    instances.
    """

    def __init__(self) -> None:
        self.generation = 0
        self.reads = 0
        self.walks = 0
        self.origins: dict[int, Any] = {}
        self.bmeshes: dict[int, BMesh] = {}
        self._tables: OrderedDict[Hashable, tuple[KeptTable, Changes]] = OrderedDict()
        self._meshes: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._targets: OrderedDict[Hashable, Targets] = OrderedDict()
        self._depsgraph = 0

    @property
    def nbytes(self) -> int:
        """The size of the meshes and of the scenes that are made of them, with all their trees."""
        return sum(entry.mesh.nbytes for entry in self._meshes.values()) + self._scene_bytes()

    def _scene_bytes(self) -> int:
        tables = [table for table, _ in self._tables.values()]
        scenes = {
            each.instances for each in (*self._targets.values(), *(t.targets for t in tables))
        }
        return sum(each.nbytes for each in scenes) + sum(table.nbytes for table in tables)

    @property
    def is_empty(self) -> bool:
        return not (self._meshes or self._targets or self._tables)

    def clear(self) -> None:
        self._meshes.clear()
        self._tables.clear()
        self._forget_targets()

    def _forget_targets(self) -> None:
        self._targets.clear()
        self.bmeshes.clear()
        self.generation += 1

    def serve(self, depsgraph: Depsgraph) -> None:
        """Start afresh on another scene or view layer."""
        if depsgraph.as_pointer() != self._depsgraph:
            self._depsgraph = depsgraph.as_pointer()
            self.clear()

    def note_updates(self, depsgraph: Depsgraph) -> None:
        """Drop the meshes that have changed shape, and note all changes for the tables."""
        self._forget_targets()
        if self.is_empty:
            return
        changes = Changes()
        reshaped = set()
        for update in depsgraph.updates:
            original = update.id.original
            changes.note(update)
            if update.is_updated_geometry and not isinstance(original, bpy.types.Scene):
                reshaped.add(original.session_uid)
                if isinstance(original, bpy.types.Object) and original.data:
                    reshaped.add(original.data.session_uid)
        for _, pending in self._tables.values():
            pending.add(changes)
        for key, entry in list(self._meshes.items()) if reshaped else ():
            if not entry.sources.isdisjoint(reshaped):
                self._meshes.pop(key, None)

    def take_table(self, key: Hashable) -> tuple[Any, Changes] | None:
        """Hand over a table with the changes that it has missed. It is kept no longer."""
        return self._tables.pop(key, None)

    def keep_table(self, key: Hashable, table: KeptTable) -> None:
        self._tables[key] = table, Changes()
        if len(self._tables) > MAX_TABLES:
            self._tables.popitem(last=False)

    def mesh(
        self, key: Hashable, sources: set[int], with_wires: bool = False
    ) -> TriangleMesh | None:
        """Return the mesh under `key`, or None. From now on it also depends on `sources`.

        `sources` are the session_uids of data-blocks.
        """
        entry = self._meshes.get(key)
        if entry is None or (with_wires and not entry.mesh.wires):
            return None
        self._meshes.move_to_end(key)
        entry.sources |= sources
        return entry.mesh

    def keep_mesh(self, key: Hashable, sources: set[int], mesh: TriangleMesh) -> TriangleMesh:
        """Keep a mesh until any of its `sources` changes shape, and return the one that is kept."""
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
        """Drop the least recently used meshes until the rest fit, and all scenes if any must go."""
        mesh_bytes = sum(entry.size for entry in self._meshes.values())
        if mesh_bytes + self._scene_bytes() <= MAX_BYTES:
            return
        self._targets.clear()  # They may hold the meshes that go.
        self._tables.clear()
        spared = set(in_use)
        for key, entry in list(self._meshes.items()):
            if mesh_bytes > MAX_BYTES and entry.mesh not in spared:
                mesh_bytes -= self._meshes.pop(key).size


CACHE = Cache()
