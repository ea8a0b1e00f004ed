"""What a script passes as `objects`: a list of mesh objects, or a snapshot."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from bpy.types import Object

from ..core.mesh.elements import Selection
from ..core.mesh.instances import InstanceSet
from ..core.mesh.passes import SceneAttribute
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Ints
from ..core.numeric.errors import BadValueError
from ..scene import depsgraphs, reading, targets
from ..scene.materials.transparency import SceneMaterials, Shading, slots_of
from ..scene.objects import attributes
from ..scene.objects.snapshot import (
    Contents,
    Snapshot,
    SnapshotInstance,
    contents,
    find_object,
    instance_ids,
)
from ..scene.owners import Owner, Targets

Objects = Object | Iterable[Object] | Snapshot
# What stands for an instance in a result.
Key = Object | SnapshotInstance

_CHANGED = (
    "the objects may have changed since the rays were cast: ask for attributes and materials "
    "before you change or delete them"
)


class HitDetails(Protocol):
    """A script may keep a hit from each of many frames, so this holds no geometry if it can."""

    def material(self) -> str | None:
        """Return the name of the material that was hit."""

    def instance(self) -> tuple["Subjects", int]:
        """Return subjects that hold the instance that was hit, and its number among them."""


class _SnapshotHit(NamedTuple):
    """`subjects` is kept only if the snapshot has attributes."""

    material_name: str | None
    subjects: "Subjects | None"
    number: int

    def material(self) -> str | None:
        return self.material_name

    def instance(self) -> tuple["Subjects", int]:
        if self.subjects is None:
            raise BadValueError("the snapshot has no attributes: take it with attributes=[name]")
        return self.subjects, self.number


class _ObjectHit(NamedTuple):
    """The object is read again when asked. It may have moved, but must still have that triangle."""

    owner: Owner
    triangle: int
    triangle_count: int
    vertices: list[int]

    def material(self) -> str | None:
        return self.instance()[0].materials().name_at(0, self.triangle)

    def instance(self) -> tuple["Subjects", int]:
        if ob := find_object(self.owner):
            subjects = subjects_of(ob)
            mesh = subjects.targets.instances.distinct_meshes[0]
            is_same = mesh.count == self.triangle_count
            if is_same and mesh.triangles[:, self.triangle].tolist() == self.vertices:
                return subjects, 0
        raise BadValueError(_CHANGED)


class Subjects(ABC):
    """The instances to cast rays at, and what can be asked about them afterwards."""

    targets: Targets
    # The private side of a snapshot, or None for plain objects.
    contents: Contents | None = None

    @property
    @abstractmethod
    def keys(self) -> Sequence[Key]:
        """For each instance, the object or the snapshot's entry that stands for it in results."""

    @abstractmethod
    def object_and_source(self, number: int) -> tuple[Object, Object | None]:
        """Return the object that an instance belongs to, and the one whose geometry it shows."""

    @abstractmethod
    def ids(self) -> Ints:
        """Return the `SnapshotInstance.id` of each instance."""

    @abstractmethod
    def attribute(self, name: str) -> SceneAttribute:
        """Return an attribute, or raise an error that says how to get it."""

    @abstractmethod
    def materials(self) -> SceneMaterials:
        """Return the materials, or raise an error that says how to get them."""

    @abstractmethod
    def details_of(self, number: int, triangle: int) -> "HitDetails":
        """Return what a single hit keeps, to tell its material and attributes later."""

    @property
    def surfaces(self) -> InstanceSet:
        """The instances with no alpha test, and with hair and points left empty."""
        return self.targets.instances

    def by_key(self, found: Selection) -> dict[Key, Ints]:
        """Return the indices of a selection for every key, also for those that have none."""
        indices = found.indices
        return {key: np.asarray(indices.get(n, ()), np.int32) for n, key in enumerate(self.keys)}


class _OfSnapshot(Subjects):
    contents: Contents

    def __init__(self, taken: Snapshot) -> None:
        self._snapshot = taken
        self.contents = contents(taken)
        self.targets = self.contents.targets

    @property
    def keys(self) -> Sequence[Key]:
        return self._snapshot.instances

    def object_and_source(self, number: int) -> tuple[Object, Object | None]:
        instance = self._snapshot.instances[number]
        return instance.object, instance.source

    def ids(self) -> Ints:
        return self.contents.ids

    def attribute(self, name: str) -> SceneAttribute:
        return self.contents.attribute(name)

    def materials(self) -> SceneMaterials:
        return self.contents.materials

    def details_of(self, number: int, triangle: int) -> HitDetails:
        subjects = self if self.contents.capture.attributes else None
        return _SnapshotHit(self.contents.materials.name_at(number, triangle), subjects, number)

    @property
    def surfaces(self) -> InstanceSet:
        return self.contents.surfaces


class _OfObjects(Subjects):
    """Attributes and materials are read when asked for, if the meshes have not changed."""

    def __init__(self, found: Targets, objects: list[Object]) -> None:
        self.targets = found
        self._objects = objects

    @property
    def keys(self) -> Sequence[Key]:
        return self._objects

    def object_and_source(self, number: int) -> tuple[Object, Object | None]:
        return self._objects[number], self._objects[number]

    def ids(self) -> Ints:
        return instance_ids(self.targets.distinct_owners)[self.targets.owner_numbers]

    def details_of(self, number: int, triangle: int) -> HitDetails:
        instances = self.targets.instances
        mesh = instances.distinct_meshes[instances.mesh_numbers[number]]
        vertices = mesh.triangles[:, triangle].tolist()
        return _ObjectHit(self.targets.owners[number], triangle, mesh.count, vertices)

    def attribute(self, name: str) -> SceneAttribute:
        found = {}
        chooser = depsgraphs.Chooser()
        for mesh, ob in dict(self._unchanged()).items():
            if reading.is_edited(ob):
                raise BadValueError(
                    f"{ob.name!r} is in Edit Mode: leave it, or cast the rays at "
                    f"api.snapshot(attributes=[{name!r}])"
                )
            if read := attributes.read(ob.evaluated_get(chooser.of(ob).depsgraph), mesh, name):
                found[mesh] = read
        if self._objects and not found:
            raise BadValueError(f"name is {name!r}, which none of the meshes has as an attribute")
        return SceneAttribute(found)

    def materials(self) -> SceneMaterials:
        shadings = []
        chooser = depsgraphs.Chooser()
        for mesh, ob in self._unchanged():
            if reading.is_edited(ob):
                shadings.append(Shading(mesh, slots_of(ob), attributes.edited_slots(ob, mesh), {}))
            else:
                evaluated = ob.evaluated_get(chooser.of(ob).depsgraph)
                by_triangle = attributes.slots_by_triangle(evaluated, mesh)
                shadings.append(Shading(mesh, slots_of(evaluated), by_triangle, {}))
        return SceneMaterials(self.targets.instances, shadings, np.arange(len(shadings)))

    def _unchanged(self) -> list[tuple[TriangleMesh, Object]]:
        """Return the mesh and the object of each instance, after checking that they still match."""
        objects = [find_object(owner) for owner in self.targets.owners]
        meshes = self.targets.instances.meshes
        if not all(objects) or not all(
            map(_are_equal, meshes, targets.of_objects(objects).instances.meshes)
        ):
            raise BadValueError(_CHANGED)
        return list(zip(meshes, objects, strict=True))


def _are_equal(one: TriangleMesh, other: TriangleMesh) -> bool:
    """Compare by content too, since an unlinked or disabled object is read anew each time."""
    return one is other or (
        np.array_equal(one.rows, other.rows) and np.array_equal(one.triangles, other.triangles)
    )


def subjects_of(objects: Objects, with_wires: bool = False, once: bool = False) -> Subjects:
    """Check and read the argument `objects`. `once` drops an object that is listed again."""
    if isinstance(objects, Snapshot):
        return _OfSnapshot(objects)
    listed = targets.mesh_objects(objects)
    listed = list(dict.fromkeys(listed)) if once else listed
    return _OfObjects(targets.of_objects(listed, with_wires), listed)
