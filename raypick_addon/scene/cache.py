"""Meshes already read, each under the stamp that it had then.

It holds no reference to Blender data, which an undo would leave dangling.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, Protocol
from weakref import WeakValueDictionary

from bpy.types import Depsgraph

from ..core.mesh.triangles import TriangleMesh
from .owners import Targets
from .reports import Reports

# The meshes in use stay whatever their size, or every pick would read them again.
MAX_BYTES = 1 << 30
MAX_SCENES = 12
BYTES_PER_MESH = 4096
# Room for the wide tree that the second pick builds.
BYTES_PER_TRIANGLE = 10


class MeshKey(NamedTuple):
    """`kind` says what was read, such as "surface". A `stamp` of None matches nothing.

    `holder` is the session_uid of the object that the mesh is kept for. It holds one of each kind,
    so a new mesh frees the outdated one.
    """

    kind: str
    holder: int
    stamp: Hashable | None


class KeptScene(Protocol):
    """Targets, with whatever tells whether they are still good."""

    @property
    def targets(self) -> Targets: ...

    @property
    def nbytes(self) -> int:
        """The size of all but the instances of the targets and their meshes."""


class Cache:
    """The meshes that have been read, and the scenes that are made of them.

    `generation` rises when the viewport's listener hears of a change, or may have missed one.
    `unchanged` has the viewport's scenes whose stamps have been checked since then. `origins`
    holds, by object, which element of its mesh each one that its modifiers make comes from. `reads`
    counts the meshes that have been read, and `walks` the passes over all instances.
    """

    def __init__(self) -> None:
        self.generation = 0
        self.reads = 0
        self.walks = 0
        self.reports = Reports()
        self.unchanged: set[Hashable] = set()
        self.origins: dict[int, Any] = {}
        self._scenes: OrderedDict[Hashable, KeptScene] = OrderedDict()
        self._held: OrderedDict[tuple[str, int], TriangleMesh] = OrderedDict()
        # Linked duplicates and instances have one stamp, and find each other's mesh here.
        self._by_stamp: WeakValueDictionary[Hashable, TriangleMesh] = WeakValueDictionary()
        self._depsgraph = 0
        self._reads_when_trimmed = 0

    @property
    def nbytes(self) -> int:
        """The size of the meshes and of the scenes that are made of them, with all their trees."""
        return sum(mesh.nbytes for mesh in self._meshes()) + self._scene_bytes()

    @property
    def most_instances(self) -> int:
        """The number of instances in the largest scene that is kept."""
        return max((len(scene.targets.owners) for scene in self._scenes.values()), default=0)

    def _meshes(self) -> set[TriangleMesh]:
        meshes = set(self._held.values())
        for scene in self._scenes.values():
            meshes.update(scene.targets.instances.distinct_meshes)
        return meshes

    def _scene_bytes(self) -> int:
        scenes = self._scenes.values()
        instance_sets = {scene.targets.instances for scene in scenes}
        return sum(each.nbytes for each in instance_sets) + sum(scene.nbytes for scene in scenes)

    def clear(self) -> None:
        self._held.clear()
        self._by_stamp.clear()
        self._scenes.clear()
        self.note_change()

    def doubt(self) -> None:
        """Have the viewport check the stamps again at its next pick."""
        self.unchanged.clear()

    def note_change(self) -> None:
        """As `doubt`, and also mark what is lit as outdated."""
        self.doubt()
        self.generation += 1

    def serve(self, depsgraph: Depsgraph) -> None:
        """Start afresh on another scene or view layer."""
        if depsgraph.as_pointer() != self._depsgraph:
            self._depsgraph = depsgraph.as_pointer()
            self.clear()

    def find_mesh(self, key: MeshKey, with_wires: bool = False) -> TriangleMesh | None:
        """Return the mesh that was read under that stamp, or None."""
        mesh = self._by_stamp.get((key.kind, key.stamp))
        if mesh is None or (with_wires and not mesh.wires):
            return None
        self._hold(key, mesh)
        return mesh

    def keep_mesh(self, key: MeshKey, mesh: TriangleMesh) -> TriangleMesh:
        """Keep a mesh that has just been read, and return the one that is kept."""
        self.reads += 1
        if key.stamp is None:
            return mesh
        kept = self._by_stamp.setdefault((key.kind, key.stamp), mesh)
        kept.wires.update(mesh.wires)  # It may be read again for those. The first has its tree.
        self._hold(key, kept)
        return kept

    def mesh(
        self, key: MeshKey, read: Callable[[], TriangleMesh], with_wires: bool = False
    ) -> TriangleMesh:
        """Return the mesh that has that stamp, and call `read` only if it is not known."""
        return self.find_mesh(key, with_wires) or self.keep_mesh(key, read())

    def _hold(self, key: MeshKey, mesh: TriangleMesh) -> None:
        self._held[key.kind, key.holder] = mesh
        self._held.move_to_end((key.kind, key.holder))

    def restamp(self, old: Hashable, new: Hashable) -> None:
        """Record that Blender has evaluated a mesh again, and that it came out the same."""
        for kind in {kind for kind, _ in self._held}:
            if (mesh := self._by_stamp.pop((kind, old), None)) is not None:
                self._by_stamp[kind, new] = mesh

    def scene(self, key: Hashable) -> Any:
        """Return the scene that was last kept under that key, or None. It may be outdated."""
        return self._scenes.get(key)

    def keep_scene(self, key: Hashable, scene: KeptScene) -> None:
        self._scenes[key] = scene
        self._scenes.move_to_end(key)
        if len(self._scenes) > MAX_SCENES:
            self._scenes.popitem(last=False)

    def trim(self, in_use: Iterable[TriangleMesh]) -> None:
        """Drop the least recently used meshes until the rest fit, and all scenes if any must go."""
        if self.reads == self._reads_when_trimmed:  # Adding up thousands of meshes takes long.
            return
        self._reads_when_trimmed = self.reads
        if sum(map(_size, self._meshes())) + self._scene_bytes() <= MAX_BYTES:
            return
        self._scenes.clear()  # They may hold the meshes that go.
        spared = set(in_use)
        size = sum(map(_size, self._held.values()))
        for holder, mesh in list(self._held.items()):
            if size > MAX_BYTES and mesh not in spared:
                size -= _size(self._held.pop(holder))


def _size(mesh: TriangleMesh) -> int:
    return mesh.nbytes + BYTES_PER_MESH + BYTES_PER_TRIANGLE * mesh.count


CACHE = Cache()
