"""What Object Mode can pick: each object by what the viewport draws of it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Depsgraph, Object

from ...core.mesh.elements import EDGE, ICON, LINE, VERT
from ...core.mesh.instances import InstanceSet
from ...core.mesh.primitives import Primitives
from ...core.mesh.triangles import TriangleMesh, no_triangles
from ...core.numeric.arrays import Floats
from .. import reading
from ..cache import CACHE, Owner, Targets
from ..edit_mesh import object_of, slot_name
from . import wireframes
from .evaluated import cache_entry, instances_of, surface_of
from .wireframes import NO_LINES

_EXTRAS = "EMPTY", "LIGHT", "CAMERA", "LATTICE", "LIGHT_PROBE", "SPEAKER"
_CURVES = "CURVE", "SURFACE", "FONT"
_TOGGLE_NAMES = {"SURFACE": "surf", "GPENCIL": "grease_pencil", "GREASEPENCIL": "grease_pencil"}
# Past this many moved objects, starting afresh is quicker.
MAX_MOVED = 32


class _Drawn(NamedTuple):
    mesh: TriangleMesh
    matrix: Any
    owner: Owner
    is_in_front: bool


def _primitives(kind: type, corners: Floats) -> Any:
    """From (n, corner, axis)."""
    indices = np.arange(corners.size // 3, dtype=np.int32).reshape(corners.shape[:2])
    return kind(corners.reshape(-1, 3).T, indices.T, np.arange(len(corners), dtype=np.int32))


def _figure(lines: Floats, triangles: Floats | None = None, has_icon: bool = False) -> TriangleMesh:
    mesh = no_triangles() if triangles is None else _primitives(TriangleMesh, triangles)
    mesh.wires[LINE] = _primitives(Primitives, lines)
    if has_icon:
        mesh.wires[ICON] = _primitives(Primitives, np.zeros((1, 1, 3)))
    return mesh


def _as_wires(surface: TriangleMesh) -> TriangleMesh | None:
    mesh, edges, vertices = no_triangles(), surface.wires[EDGE], surface.wires[VERT]
    mesh.wires = {LINE: edges} if edges.count else {ICON: vertices}
    return mesh if vertices.count else None


def _of_mesh(ob: Any, owner: Object, overlay: Any) -> TriangleMesh | None:
    surface = surface_of(ob, owner, CACHE)
    if surface.count and ob.display_type not in ("WIRE", "BOUNDS"):
        return surface
    if not overlay.show_overlays:
        return None
    if surface.count and ob.display_type == "BOUNDS":
        return _figure(wireframes.of_bounds(ob, surface.bounds))
    return _as_wires(surface_of(ob, owner, CACHE, with_wires=True))


def _of_curve(ob: Any, owner: Object) -> TriangleMesh | None:
    """A curve with a surface is picked by that, which comes as an instance."""
    entry = cache_entry(ob, owner)
    if (mesh := CACHE.mesh(*entry)) is None:
        mesh = CACHE.keep_mesh(*entry, reading.read_converted(ob))
    return None if mesh.count else _as_wires(mesh)


def _shape_of(ob: Any, owner: Object, overlay: Any) -> TriangleMesh | None:
    if (kind := ob.type) == "MESH":
        return _of_mesh(ob, owner, overlay)
    if not _is_overlaid(kind, overlay):
        return None
    if kind in _CURVES:
        return _of_curve(ob, owner)
    if kind == "ARMATURE":
        lines, triangles = wireframes.of_armature(ob)
        return _figure(lines, None if ob.display_type in ("WIRE", "BOUNDS") else triangles)
    if kind not in wireframes.LINES:
        return None
    is_image = kind == "EMPTY" and ob.empty_display_type == "IMAGE" and ob.data
    plane = wireframes.image_corners(ob)[[[0, 1, 2], [0, 2, 3]]] if is_image else None
    return _figure(wireframes.LINES[kind](ob), plane, has_icon=kind == "LIGHT")


def _is_overlaid(kind: str, overlay: Any) -> bool:
    is_off = (
        not overlay.show_bones
        if kind == "ARMATURE"
        else kind in _EXTRAS and not overlay.show_extras
    )
    return bool(overlay.show_overlays and not is_off)


def _entry(mesh: TriangleMesh, matrix: Any, owner: Any) -> _Drawn:
    return _Drawn(mesh, matrix.copy(), Owner(owner.session_uid, owner.name), owner.show_in_front)


def _drawn(context: Any, depsgraph: Depsgraph) -> Iterator[tuple[_Drawn, Any]]:
    """With the instance. An object of which nothing else is found has its origin."""
    owners, space = context.selectable_objects, context.space_data
    unseen = dict.fromkeys(owners)
    for owner, instance in instances_of(depsgraph, set(owners)):
        ob = instance.object
        if instance.is_instance:
            kind = ob.original.type
            toggle = f"show_object_viewport_{_TOGGLE_NAMES.get(kind, kind.lower())}"
            if not getattr(space, toggle, True):
                continue
        elif ob.type in _CURVES:  # Converting it is wasted if its surface follows.
            continue
        if mesh := _shape_of(ob, owner, space.overlay):
            unseen.pop(owner, None)
            yield _entry(mesh, instance.matrix_world, owner), instance
    origin = _figure(NO_LINES, has_icon=True)
    for owner in unseen:
        if _is_overlaid(owner.type, space.overlay):
            ob = owner.evaluated_get(depsgraph)
            lines = _of_curve(ob, owner) if ob.type in _CURVES else None
            yield _entry(lines or origin, ob.matrix_world, owner), None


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
        mesh = None if ob.is_instancer else _shape_of(ob, owner, context.space_data.overlay)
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
