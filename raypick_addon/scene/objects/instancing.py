"""The instances of a viewport, and when another walk through them is needed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Depsgraph, Object

from .. import stamps
from ..cache import CACHE
from .table import BYTES_PER_PROTOTYPE, Reader, Rows, Shape, look_alike, walk

# Objects of these types have instances only by `is_instancer`, or by one of these modifiers.
_SIMPLE_TYPES = "MESH", "EMPTY", "LIGHT", "CAMERA", "ARMATURE", "LATTICE", "SPEAKER", "LIGHT_PROBE"
_INSTANCING_MODIFIERS = "NODES", "PARTICLE_SYSTEM"
# Of more changed objects than this, it is quicker to count the instances than to look at each.
MAX_LOOKED_AT = 32


@dataclass(frozen=True)
class Instancing:
    """The rows of the instances, and the stamps of their owners and sources by session_uid.

    `instancers` are the objects that have any instances.
    """

    rows: Rows
    stamps: dict[int, Hashable]
    instancers: set[int]

    @property
    def nbytes(self) -> int:
        arrays = self.rows.numbers, self.rows.matrices, self.rows.places
        listed = BYTES_PER_PROTOTYPE * len(self.rows.prototypes)
        return sum(each.nbytes for each in arrays) + listed

    def equals(self, other: "Instancing") -> bool:
        """Return whether another walk has found the same owners, shapes and matrices."""
        ours, theirs = self.rows, other.rows
        if ours is theirs:
            return True
        if len(ours.prototypes) != len(theirs.prototypes):
            return False
        for one, another in zip(ours.prototypes, theirs.prototypes, strict=True):
            if one.owner != another.owner or not look_alike(one.shape.mesh, another.shape.mesh):
                return False
        has_same_numbers = np.array_equal(ours.numbers, theirs.numbers)
        return has_same_numbers and np.array_equal(ours.matrices, theirs.matrices)

    def holds(self, depsgraph: Depsgraph, changed: set[int], present: list[Object]) -> bool:
        """Return whether a walk would find the same. `present` are those of `changed` that show."""
        if not changed.isdisjoint(self.stamps) or _stamps(depsgraph, self.stamps) != self.stamps:
            return False
        if len(present) > MAX_LOOKED_AT or any(map(_may_add_instances, present)):
            return _count(depsgraph) == self.rows.instance_count
        return True


class _OfOwners(Reader):
    """Passes the instances of some owners on to another reader, and notes who takes part."""

    def __init__(self, reader: Reader, owners: set[int]) -> None:
        self._reader = reader
        self._owners = owners
        self.instancers: set[int] = set()
        self.sources: set[int] = set()

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        self.instancers.add(owner.session_uid)
        self.sources.add(ob.original.session_uid)
        if owner.session_uid not in self._owners:
            return None
        return self._reader.shape(ob, owner, is_instance)


def read_instancing(depsgraph: Depsgraph, reader: Reader, owners: set[int]) -> Instancing:
    """Walk through the instances, and keep those of the objects with these session_uids."""
    CACHE.walks += 1
    noting = _OfOwners(reader, owners)
    rows = walk(depsgraph, noting, instances_only=True)
    involved = _stamps(depsgraph, noting.instancers | noting.sources)
    return Instancing(rows, involved, noting.instancers)


def _count(depsgraph: Depsgraph) -> int:
    """Count the instances, which is Blender's own loop and takes about half a walk."""
    return len(depsgraph.object_instances) - len(depsgraph.objects)


def _stamps(depsgraph: Depsgraph, uids: Iterable[int]) -> dict[int, Hashable]:
    wanted = set(uids)
    found: dict[int, Hashable] = {}
    for ob in bpy.data.objects if wanted else ():
        if ob.session_uid in wanted:
            evaluated = ob.evaluated_get(depsgraph)
            found[ob.session_uid] = (
                ob.name,
                stamps.of_place(evaluated),
                stamps.of_geometry(evaluated),
            )
    return found


def _may_add_instances(ob: Object) -> bool:
    """Return whether an object may have instances, or be instanced by one of its ancestors."""
    if ob.type not in _SIMPLE_TYPES:
        return True
    if any(modifier.type in _INSTANCING_MODIFIERS for modifier in ob.modifiers):
        return True
    ancestor: Object | None = ob
    while ancestor and not ancestor.is_instancer:
        ancestor = ancestor.parent
    return ancestor is not None
