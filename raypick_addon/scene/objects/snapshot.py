"""All the surfaces of a scene at one moment, in arrays that Blender can no longer change."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Literal

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.mesh.instances import InstanceSet
from ...core.mesh.numbering import instance_of
from ...core.mesh.passes import SceneAttribute
from ...core.numeric import checks
from ...core.numeric.arrays import Floats, Ints, Mask
from ...core.numeric.errors import BadTypeError, BadValueError
from ..materials.transparency import SceneMaterials, Shading, Transparency
from ..owners import Owner, Owners, Targets
from ..views import require
from .table import Table

# An id fits a float64 exactly, so that it survives JSON and arrays of floats.
_ID_BITS = 53

InstanceKind = Literal["SURFACE", "HAIR", "POINTS"]


@dataclass(frozen=True)
class Details:
    """What a snapshot keeps with each shape of its table.

    `part` is the name of a particle system, whose hair is an instance beside its emitter.
    """

    shading: Shading
    source: Owner
    is_holdout: bool
    is_shadow_catcher: bool
    kind: InstanceKind = "SURFACE"
    part: str = ""


def _digests(names: Iterable[str]) -> Ints:
    """Return a 64-bit hash of each name, which is 0 for an empty one."""
    digests = [hashlib.sha256(name.encode()).digest()[:8] if name else bytes(8) for name in names]
    return np.frombuffer(b"".join(digests), "<u8")


def instance_ids(
    owners: Sequence[Owner], persistent_ids: Ints | None = None, parts: Ints | None = None
) -> Ints:
    """Return a hash for each instance, of its owner's name and Blender's (n, 8) persistent id.

    `parts` has the digest of each one's `Details.part`.
    """
    listed = owners if isinstance(owners, Owners) else Owners(owners)
    hashes = _digests(owner.name for owner in listed.distinct)[listed.numbers]
    if parts is not None:
        hashes += parts
    levels = np.zeros((len(hashes), 8), np.int32) if persistent_ids is None else persistent_ids
    for level in levels.T:
        hashes = _mixed(hashes + level.astype(np.uint64))
    # Objects from different libraries can share a name. Number those apart, in their order.
    order = hashes.argsort(kind="stable")
    ranks = np.arange(len(order)) - hashes[order].searchsorted(hashes[order])
    hashes[order] += ranks.astype(np.uint64) << np.uint64(64 - _ID_BITS)
    return (hashes >> np.uint64(64 - _ID_BITS)).astype(np.int64)


def _mixed(values: Ints) -> Ints:
    """Scramble 64-bit values by the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values ^ values >> np.uint64(31)


class Capture:
    """All that was read for one call of `snapshot`. The parts of that snapshot share it.

    `attributes` has each name that was asked for, with its (width, row) values on instances if any.
    """

    def __init__(
        self,
        table: Table,
        attributes: Mapping[str, Floats | None],
        transparency: Transparency,
        skipped: Iterable[str],
    ) -> None:
        self.skipped = tuple(sorted(skipped))
        self.table = table
        self.attributes = attributes
        self.transparency = transparency
        self.details: list[Details] = [each.shape.details for each in table.prototypes]
        shadings = [each.shading for each in self.details]
        self.materials = SceneMaterials(table.targets.instances, shadings, table.prototype_numbers)

    @cached_property
    def ids(self) -> Ints:
        parts = _digests(each.part for each in self.details)[self.table.prototype_numbers]
        return instance_ids(self.table.targets.owners, self.table.persistent_ids, parts)


def find_object(owner: Owner) -> Object | None:
    """Look an object up anew each time, since an undo leaves a kept reference dangling."""
    found = bpy.data.objects.get(owner.name)
    if found and found.session_uid == owner.session_uid:
        return found
    return next((ob for ob in bpy.data.objects if ob.session_uid == owner.session_uid), None)


class SnapshotInstance:
    """One surface, set of hairs or point cloud in one place."""

    __slots__ = "_capture", "_row"

    def __init__(self, capture: Capture, row: int) -> None:
        self._capture = capture
        self._row = row

    @property
    def _details(self) -> Details:
        return self._capture.details[self._capture.table.prototype_numbers[self._row]]

    @property
    def _owner(self) -> Owner:
        return self._capture.table.targets.owners[self._row]

    @property
    def object(self) -> Object | None:
        """The object that a click on it would select, or None once that has been deleted."""
        return find_object(self._owner)

    @property
    def source(self) -> Object | None:
        """The object whose geometry it is, or None once that has been deleted."""
        return find_object(self._details.source)

    @property
    def object_name(self) -> str:
        """The name that `object` had when the snapshot was taken."""
        return self._owner.name

    @property
    def source_name(self) -> str:
        """The name that `source` had when the snapshot was taken."""
        return self._details.source.name

    @property
    def matrix_world(self) -> Matrix:
        """Its place in the world."""
        return Matrix(self._capture.table.targets.instances.matrices[self._row].tolist())

    @property
    def id(self) -> int:
        """A number that is the same for this instance at every frame, and in every session.

        It follows from the name of `object` and from Blender's persistent id of the instance.
        """
        return int(self._capture.ids[self._row])

    @property
    def is_holdout(self) -> bool:
        """Whether it renders as a hole in the image, which still hides what is behind it."""
        return self._details.is_holdout

    @property
    def is_shadow_catcher(self) -> bool:
        """Whether only the shadows on it render. It still hides what is behind it."""
        return self._details.is_shadow_catcher

    @property
    def kind(self) -> InstanceKind:
        """One of "SURFACE", "HAIR" and "POINTS". A `face` of the last two is a curve or a point."""
        return self._details.kind

    def __repr__(self) -> str:
        of = "" if self.kind == "SURFACE" else f"{self.kind.lower()} of "
        return f"<{of}{self.source_name!r} in {self.object_name!r}>"


class Contents:
    """The instances of a snapshot, which are the `rows` of a capture, or all of them for None."""

    def __init__(self, capture: Capture, rows: Ints | None = None) -> None:
        self.capture = capture
        whole = capture.table.targets
        self.rows = np.arange(len(whole.owners)) if rows is None else rows
        self.materials = capture.materials
        owners = whole.owners
        if rows is not None:
            meshes, numbers = whole.instances.distinct_meshes, whole.instances.mesh_numbers
            part = InstanceSet(meshes, whole.instances.matrices[rows], numbers[rows])
            self.materials = capture.materials.of_part(part, rows)
            owners = Owners(whole.distinct_owners, whole.owner_numbers[rows])
        # The copy shares its trees with the opaque set, which the cache may hold too.
        instances = copy.copy(self.materials.instances)
        instances.alpha_test = capture.transparency.alpha_test(self.materials)
        self.targets = Targets(instances, owners)

    @property
    def ids(self) -> Ints:
        return self.capture.ids[self.rows]

    @property
    def has_doubts(self) -> bool:
        """Whether a hit might still call for a warning."""
        return self.capture.transparency.has_doubts

    def warn_of(self, ids: Ints) -> None:
        """Warn if some triangles that rays have hit have a material that may render otherwise."""
        if self.has_doubts:
            self.capture.transparency.warn_of(self.materials, ids)

    def flags(self, has_it: Callable[[Details], bool]) -> Mask:
        """Return for each instance whether its details have some property."""
        by_prototype = np.array([has_it(each) for each in self.capture.details], bool)
        return by_prototype[self.capture.table.prototype_numbers[self.rows]]

    def are_holdouts(self, ids: Ints) -> Mask:
        """Return which triangles render as a hole, because of their instance or their material."""
        found = self.flags(lambda details: details.is_holdout)[instance_of(ids)]
        by_material = [*map(self.capture.transparency.is_holdout, self.materials.uids), False]
        if any(by_material):
            found |= np.array(by_material)[self.materials.table.of(ids)]
        return found

    @cached_property
    def surfaces(self) -> InstanceSet:
        """The instances with no alpha test, and with hair and points left empty.

        These are what distances are measured to, and what has an inside.
        """
        is_surface = self.flags(lambda details: details.kind == "SURFACE")
        instances = self.materials.instances
        return instances if is_surface.all() else instances.only(np.flatnonzero(is_surface))

    def attribute(self, name: str) -> SceneAttribute:
        if name not in self.capture.attributes:
            raise BadValueError(
                f"name is {name!r}, which was not among the snapshot's attributes: "
                f"take it with attributes=[{name!r}]"
            )
        by_instance = self.capture.attributes[name]
        by_instance = None if by_instance is None else by_instance[:, self.rows]
        return SceneAttribute(self.materials.attribute(name), by_instance)


Choice = SnapshotInstance | Object | int
Choices = Choice | Iterable[Choice] | Ints | Mask


class Snapshot:
    """The surfaces of a scene at one moment. `snapshot` makes it, and it never changes.

    It is accepted wherever `objects` is.
    """

    def __init__(self, contents: Contents, instances: Sequence[SnapshotInstance] = ()) -> None:
        self._contents = contents
        self._instances = tuple(instances)

    @property
    def instances(self) -> tuple[SnapshotInstance, ...]:
        """All that rays can hit. `Hit.instance` and `FaceMap.instance` index these."""
        if not self._instances:
            entry = partial(SnapshotInstance, self._contents.capture)
            self._instances = tuple(map(entry, self._contents.rows.tolist()))
        return self._instances

    @property
    def materials(self) -> tuple[str, ...]:
        """The names of the materials, in sorted order. `FaceMap.material` indexes these."""
        return self._contents.materials.names

    @property
    def unreadable_materials(self) -> tuple[str, ...]:
        """The names of the materials whose alpha could not be worked out, and which are opaque."""
        materials, transparency = self._contents.materials, self._contents.capture.transparency
        pairs = zip(materials.names, materials.uids, strict=True)
        return tuple(name for name, uid in pairs if transparency.is_unreadable(uid))

    @property
    def skipped(self) -> tuple[str, ...]:
        """The sorted names of the objects that show something that rays cannot hit, such as fog."""
        return self._contents.capture.skipped

    def only(self, instances: Choices) -> "Snapshot":
        """Return a snapshot of some of the instances, in their present order.

        Args:
            instances: Entries of `Snapshot.instances`, their indices, or a flag for each. An
                object stands for the instances that have it as their `object` or their `source`.
        """
        return self._part(self._flags(instances))

    def without(self, instances: Choices) -> "Snapshot":
        """Return a snapshot of all other instances. The argument is that of `only`."""
        return self._part(~self._flags(instances))

    def _part(self, is_kept: Mask) -> "Snapshot":
        entries = [self.instances[number] for number in np.flatnonzero(is_kept).tolist()]
        return Snapshot(Contents(self._contents.capture, self._contents.rows[is_kept]), entries)

    def _flags(self, choices: Choices) -> Mask:
        """Return whether each instance is among the choices."""
        capture, rows = self._contents.capture, self._contents.rows
        listed = list(choices) if isinstance(choices, Iterable) else [choices]
        if listed and all(isinstance(each, bool | np.bool_) for each in listed):
            if len(listed) != len(rows):
                raise BadValueError(f"instances must hold {len(rows)} flags, not {len(listed)}")
            return np.array(listed)
        is_chosen = np.zeros(len(capture.table.prototype_numbers), bool)
        uids = set()
        for each in listed:
            if isinstance(each, SnapshotInstance):
                if each._capture is not capture:
                    raise BadValueError(f"instances holds {each!r}, which is of another snapshot")
                is_chosen[each._row] = True
            elif isinstance(each, Object):
                uids.add(require(each, Object, "each of instances").original.session_uid)
            elif isinstance(each, Integral):
                is_chosen[
                    rows[checks.whole_number(each, "each of instances", 0, len(rows) - 1)]
                ] = True
            else:
                raise BadTypeError(
                    f"instances must hold instances, indices or objects, not {type(each).__name__}"
                )
        if uids:
            pairs = zip(capture.table.prototypes, capture.details, strict=True)
            is_of_object = [
                bool(uids & {a.owner.session_uid, b.source.session_uid}) for a, b in pairs
            ]
            is_chosen |= np.array(is_of_object, bool)[capture.table.prototype_numbers]
        return is_chosen[rows]

    def __repr__(self) -> str:
        return f"<Snapshot of {len(self._contents.rows)} instances>"


def contents(taken: Snapshot) -> Contents:
    """Return the private side of a snapshot."""
    return taken._contents
