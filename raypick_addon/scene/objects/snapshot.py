"""All the surfaces of a scene at one moment, in arrays that Blender can no longer change."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix

from ...core.mesh.instances import InstanceSet
from ...core.mesh.passes import Attribute
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.errors import BadTypeError, BadValueError
from .. import depsgraphs, handlers
from ..cache import CACHE, Cache, Owner, Targets
from ..views import require
from . import attributes as attribute_reading
from .evaluated import instances_of, surface_of
from .render import with_render_depsgraph


def _find(owner: Owner) -> Object | None:
    """Anew each time, since an undo leaves a kept reference dangling."""
    found = bpy.data.objects.get(owner.name)
    if found and found.session_uid == owner.session_uid:
        return found
    return next((ob for ob in bpy.data.objects if ob.session_uid == owner.session_uid), None)


class SnapshotInstance:
    """One surface in one place. `object` and `source` are None once they have been deleted."""

    __slots__ = "_matrix", "_owner", "_source"

    def __init__(self, owner: Owner, source: Owner, matrix: Any) -> None:
        self._owner, self._source, self._matrix = owner, source, matrix

    @property
    def object(self) -> Object | None:
        """What a click on it would select."""
        return _find(self._owner)

    @property
    def source(self) -> Object | None:
        """Whose geometry it is."""
        return _find(self._source)

    @property
    def object_name(self) -> str:
        return self._owner.name

    @property
    def source_name(self) -> str:
        return self._source.name

    @property
    def matrix_world(self) -> Matrix:
        return self._matrix.copy()

    def __repr__(self) -> str:
        return f"<{self.source_name!r} in {self.object_name!r}>"


Attributes = dict[str, dict[TriangleMesh, Attribute]]


class Snapshot:
    """Made by `snapshot`, and accepted wherever `objects` is."""

    def __init__(
        self, instances: list[SnapshotInstance], targets: Targets, attributes: Attributes
    ) -> None:
        self._instances, self._contents = tuple(instances), (targets, attributes)

    @property
    def instances(self) -> tuple[SnapshotInstance, ...]:
        return self._instances

    def __repr__(self) -> str:
        return f"<Snapshot of {len(self._instances)} instances>"


def contents(taken: Snapshot) -> tuple[Targets, Attributes]:
    return taken._contents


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
        _take, owners and set(owners), set(_objects(exclude, "exclude")), _names(attributes)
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


def _take(
    owners: Any,
    excluded: set[Object],
    names: list[str],
    depsgraph: Depsgraph,
    cache: Cache | None = None,
) -> Snapshot:
    instances, meshes, own_cache = [], [], Cache()
    captured: Attributes = {name: {} for name in names}
    known: set[TriangleMesh] = set()
    named = lru_cache(None)(lambda ob: Owner(ob.session_uid, ob.name))
    for owner, instance in instances_of(depsgraph, owners):
        ob = instance.object
        if ob.type != "MESH" or not excluded.isdisjoint((owner, source := ob.original)):
            continue
        if depsgraph.mode == "RENDER" and not (owner.visible_camera and ob.visible_camera):
            continue
        # Blender does not report sculpt strokes.
        mesh = surface_of(
            ob, owner, cache if cache and source.mode != "SCULPT" else own_cache, True
        )
        if not mesh.count:
            continue
        for name in () if mesh in known else names:
            if found := attribute_reading.read(ob, mesh, name):
                captured[name][mesh] = found
        known.add(mesh)
        meshes.append(mesh)
        instances.append(
            SnapshotInstance(named(owner), named(source), instance.matrix_world.copy())
        )
    for name in (name for name in names if meshes and not captured[name]):
        raise BadValueError(f"attributes holds {name!r}, which none of the meshes has")
    CACHE.trim(in_use=meshes)
    placed = InstanceSet(meshes, np.array([each._matrix for each in instances]))
    return Snapshot(instances, Targets(placed, [each._owner for each in instances]), captured)
