"""All the surfaces of a scene at one moment, in arrays that Blender can no longer change."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

import bpy
from bpy.types import Depsgraph, Object
from mathutils import Matrix

from ...core.mesh.passes import Attribute
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.errors import BadTypeError, BadValueError
from .. import depsgraphs, handlers
from ..cache import CACHE, Cache, Owner, Targets
from ..views import require
from . import attributes as attribute_reading
from .evaluated import surface_of
from .render import with_render_depsgraph
from .table import Prototype, Reader, Shape, Table, table_of


def _find(owner: Owner) -> Object | None:
    """Anew each time, since an undo leaves a kept reference dangling."""
    found = bpy.data.objects.get(owner.name)
    if found and found.session_uid == owner.session_uid:
        return found
    return next((ob for ob in bpy.data.objects if ob.session_uid == owner.session_uid), None)


class SnapshotInstance:
    """One surface in one place. `object` and `source` are None once they have been deleted."""

    __slots__ = "_number", "_table"

    def __init__(self, table: Table, number: int) -> None:
        self._table, self._number = table, number

    @property
    def _prototype(self) -> Prototype:
        return self._table.prototypes[self._table.prototype_numbers[self._number]]

    @property
    def object(self) -> Object | None:
        """What a click on it would select."""
        return _find(self._prototype.owner)

    @property
    def source(self) -> Object | None:
        """Whose geometry it is."""
        return _find(self._prototype.source)

    @property
    def object_name(self) -> str:
        return self._prototype.owner.name

    @property
    def source_name(self) -> str:
        return self._prototype.source.name

    @property
    def matrix_world(self) -> Matrix:
        return Matrix(self._table.targets.instances.matrices[self._number].tolist())

    def __repr__(self) -> str:
        return f"<{self.source_name!r} in {self.object_name!r}>"


Attributes = dict[str, dict[TriangleMesh, Attribute]]


class Snapshot:
    """Made by `snapshot`, and accepted wherever `objects` is."""

    def __init__(self, table: Table, attributes: Attributes) -> None:
        self._table, self._attributes = table, attributes

    @property
    def instances(self) -> tuple[SnapshotInstance, ...]:
        return self._instances

    @cached_property
    def _instances(self) -> tuple[SnapshotInstance, ...]:
        return tuple(
            map(partial(SnapshotInstance, self._table), range(len(self._table.walk_places)))
        )

    def __repr__(self) -> str:
        return f"<Snapshot of {len(self._table.walk_places)} instances>"


def contents(taken: Snapshot) -> tuple[Targets, Attributes]:
    return taken._table.targets._replace(in_front=()), taken._attributes


def _objects(value: Any, name: str) -> list[Object]:
    value = [value] if isinstance(value, Object) else value
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise BadTypeError(f"{name} must be objects, not {type(value).__name__}")
    return [require(ob, Object, f"{name}[{number}]").original for number, ob in enumerate(value)]


def _names(value: Any) -> list[str]:
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(name, str) for name in names):
        raise BadTypeError(f"attributes must be names, not {value!r}")
    return names


def snapshot(
    source: Any = None, *, render: bool = False, exclude: Any = (), attributes: Any = ()
) -> Snapshot:
    """All surfaces of the view layer, of a Depsgraph, or of some objects and their instances."""
    given = source if isinstance(source, Depsgraph) else None
    owners = None if given or source is None else _objects(source, "source")
    work = partial(
        _take,
        None if owners is None else set(owners),
        set(_objects(exclude, "exclude")),
        _names(attributes),
    )
    if given and (
        given.mode == "RENDER" or not (render or given == bpy.context.view_layer.depsgraph)
    ):
        return work(given)
    if not given and (rendering := handlers.phase().render):
        return work(rendering[0])
    scene, layer = (given or bpy.context).scene, (given or bpy.context).view_layer
    shown = depsgraphs.of_viewport()
    for ob in set(owners or ()).difference(layer.objects):
        raise BadValueError(f"source holds {ob.name!r}, which is not in the view layer")
    if render:
        return with_render_depsgraph(scene, layer, work)
    for ob in (owners or layer.objects) if depsgraphs.is_rendering() else ():
        depsgraphs.require_present_frame(ob, shown)
    return work(shown, CACHE)


class _Surfaces(Reader):
    """Reads every surface with its edges and vertices. The details are its attributes, by name."""

    def __init__(
        self,
        owners: set[Object] | None,
        excluded: set[Object],
        names: list[str],
        is_render: bool,
        cache: Cache | None,
    ) -> None:
        self._owners, self._excluded, self._names = owners, excluded, names
        self._is_render, self._cache, self._own_cache = is_render, cache, Cache()
        self._shapes: dict[TriangleMesh, Shape] = {}

    def owners(self) -> None:
        return None

    def shape(self, ob: Any, owner: Object, is_instance: bool) -> Shape | None:
        if ob.type != "MESH" or not self._excluded.isdisjoint((owner, ob.original)):
            return None
        if self._owners is not None and owner not in self._owners:
            return None
        if self._is_render and not (owner.visible_camera and ob.visible_camera):
            return None
        # Blender does not report sculpt strokes.
        cache = self._cache if self._cache and ob.original.mode != "SCULPT" else self._own_cache
        mesh = surface_of(ob, owner, cache, True)
        if mesh.count and mesh not in self._shapes:
            found = {name: attribute_reading.read(ob, mesh, name) for name in self._names}
            self._shapes[mesh] = Shape(mesh, found)
        return self._shapes.get(mesh)


def _take(
    owners: Any,
    excluded: set[Object],
    names: list[str],
    depsgraph: Depsgraph,
    cache: Cache | None = None,
) -> Snapshot:
    reader = _Surfaces(owners, excluded, names, depsgraph.mode == "RENDER", cache)
    uids = [
        None if obs is None else frozenset(ob.session_uid for ob in obs)
        for obs in (owners, excluded)
    ]
    table = table_of(depsgraph, reader, cache, ("snapshot", *uids, *names))
    captured: Attributes = {}
    for name in names:
        shapes = (prototype.shape for prototype in table.prototypes)
        captured[name] = {mesh: details[name] for mesh, details in shapes if details[name]}
        if table.prototypes and not captured[name]:
            raise BadValueError(f"attributes holds {name!r}, which none of the meshes has")
    return Snapshot(table, captured)
