"""The objects of a viewport as a table, in which a mesh is read only when a query meets its box.

The first rows are the objects themselves, in the order of a `Census`, and the rest are instances.
Until it is read, a mesh is a triangle with no area that has the box of the whole object.
"""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.mesh.instances import InstanceSet
from ...core.mesh.triangles import TriangleMesh, no_triangles
from ...core.numeric.arrays import Floats, Ints, Mask
from ...core.numeric.derived import array_bytes
from ...core.trace.candidates import WIDE_TREE, instances_within
from .. import handlers, stamps
from ..cache import CACHE
from ..owners import Owner, Owners, Targets
from .census import Census, places_in, take_census
from .instancing import Instancing, read_instancing
from .table import Reader, Shape, look_alike

_UNREAD = TriangleMesh(np.zeros((3, 1)), np.zeros((3, 1), np.int32), np.zeros(1, np.int32))
_NOTHING = no_triangles()
# Up to this many rows are replaced in a copy of the table. For more it is quicker to start afresh.
MAX_REPLACED = 64
BYTES_PER_OBJECT = 200


class ViewportReader(Reader):
    """A reader that also says which objects are wanted, with what they instance."""

    @abstractmethod
    def owners(self) -> list[Object]:
        """Return the original objects."""

    def last_resort(self, ob: Object, owner: Object) -> Shape | None:
        """Return the shape of one of `owners` for which `shape` has found nothing at all."""
        return None


@dataclass(frozen=True)
class ViewportTable:
    """`meshes` has the shape of each object, and `stamps` the stamp by row of each that was read.

    `time` is that of the cache's reports when the table was last checked.
    """

    targets: Targets
    census: Census
    meshes: list[TriangleMesh]
    is_unread: Mask
    stamps: dict[int, int | None]
    instancing: Instancing
    time: int

    @property
    def nbytes(self) -> int:
        listed = self.targets.owner_numbers.nbytes + BYTES_PER_OBJECT * len(self.meshes)
        return array_bytes(self.census) + self.instancing.nbytes + listed

    def rows_read(self, own_rows: Ints, among: Mask) -> list[int]:
        """Return those of a later table's rows, which are `own_rows` here, that were read here."""
        rows = np.flatnonzero(among)
        return list(rows[~self.is_unread[own_rows[rows]]].tolist())


def viewport_table(
    depsgraph: Depsgraph, reader: ViewportReader, key: Hashable, within: Floats | None
) -> ViewportTable:
    """Return the table for a reader, with the meshes read that may reach within (k, 4) planes.

    Without planes all are read. `key` must hold all else that the reader depends on.
    """
    table: ViewportTable | None = CACHE.scene(key)
    is_listening = handlers.is_listening()
    if table is None or not (is_listening and key in CACHE.unchanged):
        table = _checked(table, depsgraph, reader)
    table = _with_meshes_read(table, depsgraph, reader, within)
    CACHE.keep_scene(key, table)
    if is_listening:
        CACHE.unchanged.add(key)
    return table


def _checked(
    last: ViewportTable | None, depsgraph: Depsgraph, reader: ViewportReader
) -> ViewportTable:
    """Return a table of the scene as it is, which keeps of the last one what has not changed."""
    census, objects = take_census(depsgraph, reader.owners())
    meshes = [_UNREAD] * len(objects)
    known: dict[int, int | None] = {}
    instancing = None
    is_changed = np.ones(len(objects), bool)
    if last:
        last_rows = places_in(last.census.uids, census.uids)
        is_changed = _changed_rows(last, last_rows, census, objects)
        if _has_same_instances(last, census, is_changed, objects, depsgraph):
            instancing = last.instancing
        for row in last.rows_read(last_rows, ~is_changed):
            meshes[row], known[row] = last.meshes[last_rows[row]], last.stamps[last_rows[row]]
    if instancing is None:
        instancing = read_instancing(depsgraph, reader, set(census.uids.tolist()))
        # Whether an object shows, and by what, depends on whether it has instances.
        involved = instancing.instancers | (last.instancing.instancers if last else set())
        for row in np.flatnonzero(np.isin(census.uids, list(involved))).tolist():
            meshes[row] = _UNREAD
            known.pop(row, None)
    shapes = _OwnShapes(reader, instancing)
    for row in np.flatnonzero(~census.is_within_bounds).tolist():
        if row not in known:
            meshes[row], known[row] = shapes.of(objects[row]), stamps.of_geometry(objects[row])
    is_unread = np.ones(len(objects), bool)
    is_unread[list(known)] = False
    targets = _updated_targets(last, census, meshes, instancing) if last else None
    targets = targets or _new_targets(census, meshes, is_unread, instancing)
    return ViewportTable(targets, census, meshes, is_unread, known, instancing, CACHE.reports.now)


def _changed_rows(
    last: ViewportTable, last_rows: Ints, census: Census, objects: list[Object]
) -> Mask:
    """Return whether each object may differ from what the last table has of it."""
    is_changed = census.differs_from(last.census, last_rows)
    reports = CACHE.reports
    is_covered = reports.cover(last.time)
    if is_covered:
        is_changed |= np.isin(census.uids, list(reports.objects_since(last.time)))
    reported_data = reports.data_since(last.time)
    for row in last.rows_read(last_rows, ~is_changed):
        ob, stamp = objects[row], last.stamps[last_rows[row]]
        if stamp is not None:
            is_changed[row] = stamps.of_geometry(ob) != stamp
        elif not is_covered or ob.type in ("CAMERA", "MESH"):
            is_changed[row] = True  # A camera's frame follows the scene's resolution.
        elif data := ob.original.data:
            is_changed[row] = data.session_uid in reported_data
    return is_changed


def _has_same_instances(
    last: ViewportTable,
    census: Census,
    is_changed: Mask,
    objects: list[Object],
    depsgraph: Depsgraph,
) -> bool:
    reports = CACHE.reports
    if not reports.cover(last.time) or reports.any_collection_since(last.time):
        return False
    reported = reports.objects_since(last.time)
    if not np.isin(list(reported), census.uids).all():  # It may be a source that was hidden.
        return False
    gone = np.setdiff1d(last.census.uids, census.uids, assume_unique=True)
    changed = {*gone.tolist(), *census.uids[is_changed].tolist()}
    present = [objects[row] for row in np.flatnonzero(is_changed).tolist()]
    return last.instancing.holds(depsgraph, changed, present)


class _OwnShapes:
    """Reads the shapes of the objects themselves."""

    def __init__(self, reader: ViewportReader, instancing: Instancing) -> None:
        self._reader = reader
        self._instancers = instancing.instancers
        self._with_rows = {each.owner.session_uid for each in instancing.rows.prototypes}

    def of(self, ob: Object) -> TriangleMesh:
        owner = ob.original
        shows_itself = ob.show_instancer_for_viewport or not (
            ob.is_instancer or ob.particle_systems or owner.session_uid in self._instancers
        )
        shape = self._reader.shape(ob, owner, False) if shows_itself else None
        if shape is None and owner.session_uid not in self._with_rows:
            shape = self._reader.last_resort(ob, owner)
        return _NOTHING if shape is None else shape.mesh


def _new_targets(
    census: Census, meshes: list[TriangleMesh], is_unread: Mask, instancing: Instancing
) -> Targets:
    rows = instancing.rows
    own = np.arange(len(meshes), dtype=np.int32)
    instances = InstanceSet(
        meshes + [each.shape.mesh for each in rows.prototypes],
        np.concatenate([census.matrices, rows.matrices]),
        np.concatenate([own, rows.numbers + len(meshes)]),
    )
    unread = np.flatnonzero(is_unread)
    instances.boxes[:, unread] = census.world_boxes(unread)
    uids = np.array([each.owner.session_uid for each in rows.prototypes], np.int64)
    owner_rows = places_in(census.uids, uids).astype(np.int32)
    numbers = np.concatenate([own, owner_rows[rows.numbers]])
    owners = Owners.of_distinct(list(map(Owner, census.uids.tolist(), census.names)), numbers)
    return Targets(instances, owners, np.flatnonzero(census.is_in_front[numbers]).tolist())


def _updated_targets(
    last: ViewportTable, census: Census, meshes: list[TriangleMesh], instancing: Instancing
) -> Targets | None:
    """Replace a few rows, or return None. If none differs, the targets stay, with their trees."""
    has_same_owners = census.names == last.census.names and np.array_equal(
        census.uids, last.census.uids
    )
    if not (has_same_owners and np.array_equal(census.settings, last.census.settings)):
        return None
    if not instancing.equals(last.instancing):
        return None
    differs = census.differs_from(last.census, np.arange(len(meshes)))
    for row, (mesh, last_mesh) in enumerate(zip(meshes, last.meshes, strict=True)):
        if mesh is not last_mesh and not look_alike(mesh, last_mesh):
            differs[row] = True
    rows = np.flatnonzero(differs)
    if len(rows) > MAX_REPLACED:
        return None
    if not len(rows):
        return last.targets
    changed = [meshes[row] for row in rows.tolist()]
    instances = last.targets.instances.replacing(rows, changed, census.matrices[rows])
    unread = rows[[mesh is _UNREAD for mesh in changed]]
    instances.boxes[:, unread] = census.world_boxes(unread)
    return last.targets._replace(instances=instances)


def _with_meshes_read(
    table: ViewportTable, depsgraph: Depsgraph, reader: ViewportReader, within: Floats | None
) -> ViewportTable:
    if not table.is_unread.any():
        return table
    before = table.targets.instances
    rows = np.arange(len(table.meshes)) if within is None else instances_within(before, within)
    rows = rows[rows < len(table.meshes)]
    rows = rows[table.is_unread[rows]]
    if not len(rows):
        return table
    meshes, known, is_unread = list(table.meshes), dict(table.stamps), table.is_unread.copy()
    shapes = _OwnShapes(reader, table.instancing)
    for row, ob in zip(rows.tolist(), table.census.objects_at(rows, depsgraph), strict=True):
        meshes[row], known[row] = shapes.of(ob), stamps.of_geometry(ob)
    is_unread[rows] = False
    if len(rows) > MAX_REPLACED:
        instances = _new_targets(table.census, meshes, is_unread, table.instancing).instances
    else:
        instances = before.with_meshes({row: meshes[row] for row in rows.tolist()})
    if tree := before.derived.find(WIDE_TREE):  # Its boxes hold the meshes that have been read.
        instances.derived.keep(WIDE_TREE, tree)
    CACHE.trim(in_use=instances.distinct_meshes)
    targets = table.targets._replace(instances=instances)
    return replace(table, targets=targets, meshes=meshes, is_unread=is_unread, stamps=known)
