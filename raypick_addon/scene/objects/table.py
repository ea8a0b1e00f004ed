"""The objects and instances of a depsgraph as a table, from one walk through all of them.

Snapshots and the viewport differ in their `Reader`, which says what stands for each object.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ...core.mesh.instances import InstanceSet
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints, expand
from ...core.numeric.derived import array_bytes
from ..cache import Cache
from ..owners import Owner, Owners, Targets

BYTES_PER_PROTOTYPE = 600
# `foreach_get` begins with a look at the first object. Blender 4 never frees the list of instances
# that it makes for that one, which is 220 bytes for each instance at every call.
_LEAKS_FIRST_INSTANCES = bpy.app.version < (5, 2)


class Shape(NamedTuple):
    """A mesh, with whatever else a reader wants to keep of the object that it came from."""

    mesh: TriangleMesh
    details: Any = None


class Reader(ABC):
    """Says which objects are in a table, and what stands for each."""

    # Whether the table is to have the `persistent_ids` of its rows.
    wants_persistent_ids = False

    @abstractmethod
    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        """Return the shape of an evaluated object, which all instances of it share, or None.

        The surfaces of curves, text and metaballs come as instances of meshes.
        """

    def particle_hair(self, ob: Object, owner: Object, is_instance: bool) -> list[Shape]:
        """Return the shapes of an emitter's hair, which shows even if the emitter does not."""
        return []


class Prototype(NamedTuple):
    """What some rows share: the object that a click selects, and whose geometry they show."""

    shape: Shape
    owner: Owner
    source: Owner


class Rows(NamedTuple):
    """Row i is `prototypes[numbers[i]]` under the (4, 4) matrix `matrices[i]`.

    `places` says which of the `instance_count` instances of the depsgraph each row is, or is -1
    for an object. `persistent_ids` is (row, 8) if the reader wants Blender's ids of instances and
    there are any.
    """

    prototypes: list[Prototype]
    numbers: Ints
    matrices: Floats
    places: Ints
    instance_count: int
    persistent_ids: Ints | None


@dataclass(frozen=True)
class Table:
    """Instance i of the targets has `prototypes[prototype_numbers[i]]`."""

    targets: Targets
    prototypes: list[Prototype]
    prototype_numbers: Ints
    persistent_ids: Ints | None

    @property
    def nbytes(self) -> int:
        listed = self.targets.owner_numbers.nbytes + BYTES_PER_PROTOTYPE * len(self.prototypes)
        return array_bytes(self) + listed


def table_of(depsgraph: Depsgraph, reader: Reader, cache: Cache | None, key: Hashable) -> Table:
    """Return the table for a reader. If it is as the last one of that key, it shares its trees."""
    rows = walk(depsgraph, reader)
    meshes = [each.shape.mesh for each in rows.prototypes]
    last: Table | None = cache.scene(key) if cache else None
    if last and _has_same_instances(last, rows):
        instances = last.targets.instances
    else:
        instances = InstanceSet(meshes, rows.matrices, rows.numbers)
    owners = Owners([each.owner for each in rows.prototypes], rows.numbers)
    table = Table(Targets(instances, owners), rows.prototypes, rows.numbers, rows.persistent_ids)
    if cache:
        cache.walks += 1
        if last is None or instances is not last.targets.instances:
            cache.trim(in_use=meshes)
        cache.keep_scene(key, table)
    return table


def _has_same_instances(table: Table, rows: Rows) -> bool:
    return (
        [each.shape.mesh for each in table.prototypes]
        == [each.shape.mesh for each in rows.prototypes]
        and np.array_equal(table.prototype_numbers, rows.numbers)
        and np.array_equal(table.targets.instances.matrices, rows.matrices)
    )


def walk(depsgraph: Depsgraph, reader: Reader, instances_only: bool = False) -> Rows:
    """Pass over all objects and instances. Python sees each, so this does the least that it can."""
    prototypes: list[Prototype] = []
    # The prototypes of one object are a run. Run i begins at `starts[i]`, and run 0 is empty.
    starts = [0, 0]

    def add_run(instance: DepsgraphObjectInstance) -> int:
        ob, is_instance = instance.object, instance.is_instance
        source = ob.original
        owner = instance.parent.original if is_instance else source
        shapes = [reader.shape(ob, owner, is_instance)] if instance.show_self else []
        if instance.show_particles:
            shapes += reader.particle_hair(ob, owner, is_instance)
        prototypes.extend(Prototype(each, named(owner), named(source)) for each in shapes if each)
        starts.append(len(prototypes))
        return len(starts) - 2

    known: dict[Hashable, int] = {}
    walked: list[int] = []
    objects = []
    starts_with_instances = False
    for instance in depsgraph.object_instances:
        parent = instance.parent
        if parent is None:
            objects.append(len(walked))
            walked.append(0 if instances_only else add_run(instance))
            continue
        key = parent, instance.instance_object, instance.object.data, instance.show_self
        run = known.get(key)
        if run is None:
            run = known[key] = add_run(instance)
            starts_with_instances |= len(walked) < 2
        walked.append(run)

    runs = np.array(walked, np.intp)
    kept, numbers = expand(np.array(starts)[runs], np.diff(starts)[runs])
    one_by_one = _LEAKS_FIRST_INSTANCES and starts_with_instances
    matrices = np.empty((len(walked), 4, 4), np.float32)
    if len(kept):
        _read_column(depsgraph, "matrix_world", matrices.reshape(-1, 16), one_by_one)
    ids = None
    if reader.wants_persistent_ids and known:
        ids = np.empty((len(walked), 8), np.int32)
        _read_column(depsgraph, "persistent_id", ids, one_by_one)
        ids = ids[kept]
    is_instance = np.ones(len(walked), bool)
    is_instance[objects] = False
    places = np.where(is_instance, np.cumsum(is_instance) - 1, -1)[kept]
    count = len(walked) - len(objects)
    return Rows(
        prototypes, numbers.astype(np.int32), matrices[kept].transpose(0, 2, 1), places, count, ids
    )


def _read_column(depsgraph: Depsgraph, name: str, rows: Floats | Ints, one_by_one: bool) -> None:
    """Fill (n, width) rows with a property of every instance."""
    if not one_by_one:
        depsgraph.object_instances.foreach_get(name, rows.ravel())
        return
    for instance, row in zip(depsgraph.object_instances, rows, strict=True):
        instance.path_resolve(name, False).foreach_get(row)


def named(ob: Object) -> Owner:
    return Owner(ob.session_uid, ob.name)


def look_alike(one: TriangleMesh, other: TriangleMesh) -> bool:
    """A surface is the same only if the cache gave the same. A camera's lines are made anew."""
    if one is other:
        return True
    if one.wires.keys() != other.wires.keys() or one.count or other.count:
        return False
    pairs = ((wires, other.wires[kind]) for kind, wires in one.wires.items())
    return all(
        np.array_equal(a.rows, b.rows) and np.array_equal(a.indices, b.indices) for a, b in pairs
    )
