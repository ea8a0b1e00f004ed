"""What Object Mode can pick: each object by what the viewport draws of it."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Depsgraph

from ...core.mesh.instances import InstanceSet
from ...core.mesh.triangles import TriangleMesh
from ..cache import CACHE, Owner, Targets
from ..edit_mesh import object_of, slot_name
from . import appearance
from .evaluated import instances_of

# Past this many moved objects, starting afresh is quicker.
MAX_MOVED = 32


class _Drawn(NamedTuple):
    mesh: TriangleMesh
    matrix: Any
    owner: Owner
    is_in_front: bool


def _entry(mesh: TriangleMesh, matrix: Any, owner: Any) -> _Drawn:
    return _Drawn(mesh, matrix.copy(), Owner(owner.session_uid, owner.name), owner.show_in_front)


def _drawn(context: Any, depsgraph: Depsgraph) -> Iterator[tuple[_Drawn, Any]]:
    """With the instance. An object of which nothing else is found has its origin."""
    owners, space = context.selectable_objects, context.space_data
    unseen = dict.fromkeys(owners)
    for owner, instance in instances_of(depsgraph, set(owners)):
        if mesh := appearance.drawn_shape(instance.object, owner, instance.is_instance, space):
            unseen.pop(owner, None)
            yield _entry(mesh, instance.matrix_world, owner), instance
    for owner in unseen:
        ob = owner.evaluated_get(depsgraph)
        if mesh := appearance.last_resort(ob, owner, space):
            yield _entry(mesh, ob.matrix_world, owner), None


def in_viewport(context: Context, depsgraph: Depsgraph, key: Hashable) -> Targets:
    outdated = CACHE.before_moves.pop(key, None)
    return (outdated and after_moves(*outdated, context, depsgraph)) or targets(context, depsgraph)


def targets(context: Context, depsgraph: Depsgraph) -> Targets:
    found, instanced = [], set()
    for entry, instance in _drawn(context, depsgraph):
        found.append(entry)
        if instance is None or instance.is_instance:
            instanced.add(entry.owner.session_uid)
            instanced.add(instance and instance.object.original.session_uid)
    meshes, owners = [entry.mesh for entry in found], [entry.owner for entry in found]
    CACHE.trim(in_use=meshes)
    counts = Counter(owner.session_uid for owner in owners)
    plain = {
        uid: number
        for number, (uid, _) in enumerate(owners)
        if counts[uid] == 1 and uid not in instanced
    }
    in_front = [number for number, entry in enumerate(found) if entry.is_in_front]
    instances = InstanceSet(meshes, np.array([entry.matrix for entry in found]))
    return Targets(instances, owners, in_front, plain)


def after_moves(
    before: Targets, moved: set[int], context: Any, depsgraph: Depsgraph
) -> Targets | None:
    """Look again at just the objects that changed. None if more than their own place may have."""
    if len(moved) > MAX_MOVED or not moved <= before.plain.keys():
        return None
    instances = before.instances
    for number in map(before.plain.__getitem__, moved):
        owner = object_of(before.owners[number])
        ob = owner.evaluated_get(depsgraph)
        mesh = (
            None
            if ob.is_instancer
            else appearance.drawn_shape(ob, owner, False, context.space_data)
        )
        was = before.owners[number].name, number in before.in_front
        if mesh is None or (owner.name, owner.show_in_front) != was:
            return None
        instances = instances.replacing(number, mesh, np.array(ob.matrix_world))
    return before._replace(instances=instances)


def material_name(context: Context, depsgraph: Depsgraph, number: int, face: int) -> str:
    walk = _drawn(context, depsgraph)  # The instance lasts only as long as this does.
    _, instance = next(islice(walk, number, None))
    if instance.object.type != "MESH":
        return ""
    return slot_name(instance.object, instance.object.data.polygons[face].material_index)
