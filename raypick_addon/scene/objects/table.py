"""The objects and instances of a depsgraph as a table, of which only changed rows are read again.

The viewport, its occluders and snapshots all get their instances here. They differ in their
`Reader`, which says what stands for each object.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ...core.mesh.instances import InstanceSet
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints
from ...core.numeric.derived import array_bytes
from ..cache import Cache, Changes
from ..owners import Owner, Owners, Targets

# When more than this many objects and this fraction of the scene have changed, one walk is quicker.
MAX_CHANGED, MAX_CHANGED_FRACTION = 32, 1 / 16
# Objects of these types have instances only by `is_instancer`, or by one of these modifiers.
_SIMPLE_TYPES = "MESH", "EMPTY", "LIGHT", "CAMERA", "ARMATURE", "LATTICE", "SPEAKER", "LIGHT_PROBE"
_INSTANCING_MODIFIERS = "NODES", "PARTICLE_SYSTEM"
NO_ROW = -1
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
    def owners(self) -> list[Object] | None:
        """Return the objects whose instances are wanted, or None for all."""

    @abstractmethod
    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        """Return the shape of an evaluated object, which all instances of it share.

        The surfaces of curves, text and metaballs come as instances of meshes.
        """

    def last_resort(self, ob: Object, owner: Object) -> Shape | None:
        """Return the shape of one of `owners` for which `shape` has found nothing at all."""
        return None


class Prototype(NamedTuple):
    """What some rows share: the object that a click selects, and whose geometry they show."""

    shape: Shape
    owner: Owner
    source: Owner
    is_in_front: bool


class _Single(NamedTuple):
    """An object that has no instances and is the source of none, so that it has one row at most."""

    name: str
    row: int
    state: Hashable
    is_wanted: bool


@dataclass(frozen=True)
class Table:
    """Row i is an instance of `prototypes[prototype_numbers[i]]`.

    `walk_places` says where each row is in `depsgraph.object_instances`, with -1 for a last resort.
    `persistent_ids` is (row, 8) if the reader wants Blender's ids of instances and there are any.
    The other fields serve to bring the table up to date.
    """

    targets: Targets
    prototypes: list[Prototype]
    prototype_numbers: Ints
    walk_places: Ints
    walk_length: int
    membership: object
    singles: dict[int, _Single]
    users_of_data: dict[int, set[int]]
    cameras: set[int]
    is_sculpted: bool
    persistent_ids: Ints | None = None

    @property
    def nbytes(self) -> int:
        return array_bytes(self) + self.targets.owner_numbers.nbytes + 600 * len(self.prototypes)


def table_of(depsgraph: Depsgraph, reader: Reader, cache: Cache | None, key: Hashable) -> Table:
    """Return the table for a reader. `key` must hold all else that the reader depends on."""
    kept = cache.take_table(key) if cache else None
    table = _brought_up_to_date(*kept, depsgraph, reader) if kept else None
    if table is None:
        table = _Walk(depsgraph, reader).table()
        if cache:
            cache.walks += 1
            cache.trim(in_use=table.targets.instances.distinct_meshes)
    if cache and not table.is_sculpted:  # Blender does not report sculpt strokes.
        cache.keep_table(key, table)
    return table


def _named(ob: Object) -> Owner:
    return Owner(ob.session_uid, ob.name)


def _state(ob: Object) -> Hashable:
    """Return what decides whether an object is in a table at all, and how it is listed there."""
    return (
        *(ob.name, ob.mode, ob.show_in_front, ob.display_type in ("WIRE", "BOUNDS")),
        *(ob.hide_select, ob.hide_viewport, ob.hide_render, ob.visible_camera, ob.is_holdout),
    )


def _membership(depsgraph: Depsgraph, owners: list[Object] | None) -> object:
    """Return a value that changes when objects are added, removed, hidden or shown."""
    if owners is not None:
        return len(depsgraph.objects), np.array([ob.session_uid for ob in owners]).tobytes()
    layer = depsgraph.view_layer
    shown = [ob.session_uid for ob in layer.objects if ob and ob.visible_get(view_layer=layer)]
    return len(depsgraph.objects), np.array(shown).tobytes()


class _Walk:
    """One pass over all instances. Python sees each of them, so it does the least that it can."""

    def __init__(self, depsgraph: Depsgraph, reader: Reader) -> None:
        self._depsgraph = depsgraph
        self._reader = reader
        self._owners = reader.owners()
        self._wanted = None if self._owners is None else set(self._owners)
        self._prototypes: list[Prototype] = []
        self._singles: dict[Object, int] = {}
        self._instancing: set[Object] = set()
        self._with_a_shape: set[Object] = set()
        self._starts_with_instances = False

    def table(self) -> Table:
        known: dict[Hashable, int] = {}
        walked = []
        for instance in self._depsgraph.object_instances:
            parent = instance.parent
            if parent is None:
                walked.append(self._prototype(instance))
                continue
            key = parent, instance.instance_object, instance.object.data, instance.show_self
            number = known.get(key)
            if number is None:
                number = known[key] = self._prototype(instance)
                self._starts_with_instances |= len(walked) < 2
            walked.append(number)
        matrices = np.empty((len(walked), 4, 4), np.float32)
        self._read_column("matrix_world", matrices.reshape(-1, 16))
        numbers = np.array(walked, np.int32)
        places = np.flatnonzero(numbers != NO_ROW)
        numbers = numbers[places]
        matrices = matrices[places].transpose(0, 2, 1)
        first_extra = len(self._prototypes)
        extra_matrices = self._last_resorts()
        if extra_matrices:
            numbers = np.append(numbers, np.arange(first_extra, len(self._prototypes)))
            places = np.append(places, np.full(len(extra_matrices), -1))
            matrices = np.concatenate([matrices, extra_matrices])
        table = self._assemble(numbers, matrices, places, len(walked))
        if self._reader.wants_persistent_ids and self._instancing:
            ids = np.empty((len(walked), 8), np.int32)
            self._read_column("persistent_id", ids)
            return replace(table, persistent_ids=ids[places])
        return table

    def _read_column(self, name: str, rows: Floats | Ints) -> None:
        """Fill (n, width) rows with a property of every instance."""
        instances = self._depsgraph.object_instances
        if not (_LEAKS_FIRST_INSTANCES and self._starts_with_instances):
            instances.foreach_get(name, rows.ravel())
            return
        for instance, row in zip(instances, rows, strict=True):
            instance.path_resolve(name, False).foreach_get(row)

    def _prototype(self, instance: DepsgraphObjectInstance) -> int:
        ob, is_instance = instance.object, instance.is_instance
        source = ob.original
        owner = instance.parent.original if is_instance else source
        number = NO_ROW
        if instance.show_self and self._is_wanted(owner):
            number = self._add(self._reader.shape(ob, owner, is_instance), owner, source)
        if is_instance or not instance.show_self:
            self._instancing |= {owner, source}
        else:
            self._singles[owner] = number
        return number

    def _is_wanted(self, owner: Object) -> bool:
        return self._wanted is None or owner in self._wanted

    def _add(self, shape: Shape | None, owner: Object, source: Object) -> int:
        if shape is None:
            return NO_ROW
        self._with_a_shape.add(owner)
        self._prototypes.append(
            Prototype(shape, _named(owner), _named(source), owner.show_in_front)
        )
        return len(self._prototypes) - 1

    def _last_resorts(self) -> list[Floats]:
        """Add a prototype for each owner that still has none, and return their matrices."""
        matrices = []
        for owner in self._owners or ():
            if owner not in self._with_a_shape:
                ob = owner.evaluated_get(self._depsgraph)
                number = self._add(self._reader.last_resort(ob, owner), owner, owner)
                if number != NO_ROW:
                    matrices.append(np.array(ob.matrix_world))
                    if owner in self._singles:
                        self._singles[owner] = number
        return matrices

    def _assemble(self, numbers: Ints, matrices: Floats, places: Ints, length: int) -> Table:
        prototypes = self._prototypes
        is_in_front = np.array([each.is_in_front for each in prototypes], bool)
        targets = Targets(
            InstanceSet([each.shape.mesh for each in prototypes], matrices, numbers),
            Owners([each.owner for each in prototypes], numbers),
            np.flatnonzero(is_in_front[numbers]).tolist(),
        )
        rows = np.full(len(prototypes) + 1, NO_ROW)  # The last is for NO_ROW itself.
        rows[numbers] = np.arange(len(numbers))
        singles = {
            ob.session_uid: _Single(ob.name, int(rows[number]), _state(ob), self._is_wanted(ob))
            for ob, number in self._singles.items()
            if ob not in self._instancing
        }
        users: dict[int, set[int]] = {}
        cameras = set()
        is_sculpted = False
        for ob in self._instancing.union(self._singles):
            is_sculpted |= ob.mode == "SCULPT"
            if data := ob.data:
                users.setdefault(data.session_uid, set()).add(ob.session_uid)
            if ob.type == "CAMERA" and ob.session_uid in singles:
                cameras.add(ob.session_uid)
        membership = _membership(self._depsgraph, self._owners)
        return Table(
            targets,
            prototypes,
            numbers,
            places,
            length,
            membership,
            singles,
            users,
            cameras,
            is_sculpted,
        )


def _brought_up_to_date(
    table: Table, changes: Changes, depsgraph: Depsgraph, reader: Reader
) -> Table | None:
    """Read the changed objects again. Return None if more than their own rows may have changed."""
    changed = changes.objects.union(*(table.users_of_data.get(uid, ()) for uid in changes.data))
    if changes.of_anything or not changed <= table.singles.keys():
        return None
    if len(changed) > max(MAX_CHANGED, MAX_CHANGED_FRACTION * len(table.singles)):
        return None
    if changes.of_scene:
        if _membership(depsgraph, reader.owners()) != table.membership:
            return None
        changed |= table.cameras  # Their frames follow the scene's resolution.
    return _read_again(table, changed, depsgraph, reader)


def _read_again(
    table: Table, changed: set[int], depsgraph: Depsgraph, reader: Reader
) -> Table | None:
    rows, shapes, matrices, may_have_instances = [], [], [], False
    for uid in changed:
        single = table.singles[uid]
        owner = bpy.data.objects.get(single.name)
        if not owner or owner.session_uid != uid or _state(owner) != single.state:
            return None
        ob = owner.evaluated_get(depsgraph)
        if ob.is_instancer or any(each.is_instancer for each in _ancestors(owner)):
            return None
        may_have_instances |= _may_have_instances(owner)
        if not single.is_wanted:
            continue
        shape = reader.shape(ob, owner, False) or reader.last_resort(ob, owner)
        if (shape is None) != (single.row == NO_ROW):
            return None
        if shape is not None:
            rows.append(single.row)
            shapes.append(shape)
            matrices.append(np.array(ob.matrix_world))
    # Counting is Blender's own loop, and takes a fraction of a walk.
    if may_have_instances and len(depsgraph.object_instances) != table.walk_length:
        return None
    return _with_rows(table, rows, shapes, matrices)


def _ancestors(ob: Object) -> list[Object]:
    return [ob.parent, *_ancestors(ob.parent)] if ob.parent else []


def _may_have_instances(ob: Object) -> bool:
    has_modifier = any(modifier.type in _INSTANCING_MODIFIERS for modifier in ob.modifiers)
    return has_modifier or ob.type not in _SIMPLE_TYPES


def _with_rows(table: Table, rows: list[int], shapes: list[Shape], matrices: list[Floats]) -> Table:
    """Replace some rows. If none differs, the table stays as it is, with all its trees."""
    instances = table.targets.instances
    prototypes = list(table.prototypes)
    different = []
    for place, (row, shape, matrix) in enumerate(zip(rows, shapes, matrices, strict=True)):
        number = table.prototype_numbers[row]
        is_same = _look_alike(shape.mesh, prototypes[number].shape.mesh)
        is_same = is_same and shape.details == prototypes[number].shape.details
        if not is_same or not np.array_equal(matrix, instances.matrices[row]):
            different.append(place)
            prototypes[number] = prototypes[number]._replace(shape=shape)
    if not different:
        return table
    instances = instances.replacing(
        np.array(rows)[different],
        [shapes[place].mesh for place in different],
        np.array(matrices)[different],
    )
    return replace(
        table, targets=table.targets._replace(instances=instances), prototypes=prototypes
    )


def _look_alike(one: TriangleMesh, other: TriangleMesh) -> bool:
    """A surface is the same only if the cache gave the same. A camera's lines are made anew."""
    if one is other or one.count or other.count or one.wires.keys() != other.wires.keys():
        return one is other
    pairs = ((wires, other.wires[kind]) for kind, wires in one.wires.items())
    return all(
        np.array_equal(a.rows, b.rows) and np.array_equal(a.indices, b.indices) for a, b in pairs
    )
