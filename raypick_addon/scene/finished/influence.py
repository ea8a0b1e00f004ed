"""What deleting a face or an object would do to the rest, and when that cannot be told."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, cast

import bpy
from bpy.types import ID, Modifier, NodeTree, Object, Scene

from ..cages.copies import PHYSICS
from ..objects.node_instances import nodes_of
from ..reading import mesh_of


class Spared(NamedTuple):
    """Why nothing of an object is taken. `cause` names the modifier, object or material."""

    reason: Literal["MODIFIER", "USED", "ELSEWHERE", "COPIES", "NO_SURFACE", "MATERIAL"]
    cause: str = ""


# What these make of a face depends on that face alone.
_LOCAL = {
    *("ARMATURE", "ARRAY", "COLLISION", "CURVE", "DATA_TRANSFER", "EDGE_SPLIT", "HOOK", "LATTICE"),
    *("MASK", "MIRROR", "NORMAL_EDIT", "SIMPLE_DEFORM", "TRIANGULATE", "UV_PROJECT", "UV_WARP"),
    *("VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX", "VERTEX_WEIGHT_PROXIMITY", "WARP", "WELD"),
    "WEIGHTED_NORMAL",
}
# These look at the faces around a vertex, if only for its normal.
_NEIGHBOURLY = {"BEVEL", "DISPLACE", "SHRINKWRAP", "SOLIDIFY", "WAVE", "WIREFRAME"}
_SMOOTHING = {"CORRECTIVE_SMOOTH", "SMOOTH"}
# One ring shapes a subdivided face. That ring would bulge if it became the border of the mesh.
_SUBDIVISION_RINGS = 2
# Nodes that change no shape, those that move each vertex, and those that depend on the whole mesh.
_SHADING_NODES = "GeometryNodeSetShadeSmooth", "GeometryNodeSetMaterial", "GeometryNodeStoreNamed"
_MOVING_NODES = "GeometryNodeSetPosition", "GeometryNodeTransform"
_FIELD_NODES = "GeometryNodeInput", "GeometryNodeGroup", "GeometryNodeSwitch", "GeometryNodeGizmo"
_NUMBERING_NODES = "GeometryNodeInputIndex", "GeometryNodeInputID", "FunctionNodeRandomValue"
# Through these, a modifier takes only the place of another object.
_PLACES = (
    "mirror_object",
    "offset_object",
    "origin",
    "texture_coords_object",
    "start_position_object",
)
_TAKES_A_PLACE = {"CAST", "HOOK", "SCREW", "UV_PROJECT", "UV_WARP", "WARP"}


def rings_of(modifier: Any) -> int | None:
    """Return how many rings of faces shape what a modifier makes of one, or None if any may."""
    kind = modifier.type
    if kind == "DISPLACE" and modifier.direction in ("X", "Y", "Z", "RGB_TO_XYZ"):
        return 0
    if kind == "SUBSURF":
        return 0 if modifier.subdivision_type == "SIMPLE" else _SUBDIVISION_RINGS
    if kind in _SMOOTHING and getattr(modifier, "rest_source", "") != "BIND":
        return int(modifier.iterations) + 1
    if kind == "NODES":
        return _rings_of_nodes(modifier.node_group) if modifier.node_group else 0
    return 0 if kind in _LOCAL else 1 if kind in _NEIGHBOURLY else None


def _rings_of_nodes(tree: NodeTree) -> int | None:
    rings = 0
    for name in _node_types(tree):
        if name in _NUMBERING_NODES:
            return None
        if name.startswith(_MOVING_NODES):
            rings = 1
        elif name.startswith("GeometryNode") and not name.startswith(_SHADING_NODES + _FIELD_NODES):
            return None
    return rings


def _node_types(tree: NodeTree) -> set[str]:
    return {node.bl_idname for node in nodes_of(tree)}


def measured_axes(modifier: Any) -> set[int]:
    """Return the axes along which a modifier goes by the size of the whole mesh."""
    if modifier.type == "ARRAY" and modifier.use_relative_offset:
        return {axis for axis in range(3) if modifier.relative_offset_displace[axis]}
    return {0, 1, 2} if modifier.type in ("CURVE", "SIMPLE_DEFORM") else set()


def spared_by_own_settings(ob: Object, modifiers: Iterable[Modifier]) -> Spared | None:
    """Return why the faces of a mesh object with those modifiers cannot be judged, if so."""
    for modifier in modifiers:
        if rings_of(modifier) is None:
            return Spared("MODIFIER", modifier.name)
    keys = mesh_of(ob).shape_keys
    if keys and not keys.use_relative:
        return Spared("MODIFIER", keys.name)
    if ob.parent and ob.parent_type in ("ARMATURE", "LATTICE"):
        return Spared("MODIFIER", ob.parent.name)
    return None


def made_from(sources: set[Object], instancers: set[Object]) -> dict[Object, Object]:
    """Return for some of the sources an object that is made from its geometry.

    Those of `instancers` that realize nothing do not count, since their instances are judged.
    """
    found = {}
    for source, users in _objects_that_use(sources).items():
        for user in users:
            if _takes_geometry(user, source, user in instancers):
                found[source] = user
    return found


def _objects_that_use(sources: set[Object]) -> dict[Object, set[Object]]:
    """Return the objects that point at each source, also through collections and node groups."""
    users_of = cast(Any, bpy.data).user_map()
    found: dict[Object, set[Object]] = defaultdict(set)
    for source in sources:
        reached: set[ID] = {source}
        pending: list[ID] = [source]
        while pending:
            for user in users_of.get(pending.pop(), set()) - reached:
                reached.add(user)
                if isinstance(user, Object):
                    found[source].add(user)
                elif not isinstance(user, Scene | bpy.types.Material):
                    pending.append(user)
    return found


def _takes_geometry(user: Object, source: Object, shows_instances: bool) -> bool:
    if user.parent == source and user.parent_type in ("VERTEX", "VERTEX_3"):
        return True
    if getattr(user.data, "surface", None) == source:  # Hair grows on it.
        return True
    modifier: Any
    for modifier in user.modifiers:
        if modifier.type == "NODES" and modifier.node_group:
            types = _node_types(modifier.node_group)
            takes_objects = types & {"GeometryNodeObjectInfo", "GeometryNodeCollectionInfo"}
            if takes_objects and (not shows_instances or "GeometryNodeRealizeInstances" in types):
                return True
        elif modifier.type not in _TAKES_A_PLACE:
            names = modifier.bl_rna.properties.keys()
            values = [getattr(modifier, name) for name in names if name not in _PLACES]
            collection = getattr(modifier, "collection", None)
            if source in values or (collection and source in collection.all_objects[:]):
                return True
    return False


def needed_by(remaining: Iterable[Object]) -> set[Object]:
    """Return all that these objects depend on, at any depth: parents, sources, targets and more."""
    uses: dict[ID, list[ID]] = defaultdict(list)
    for block, users in cast(Any, bpy.data).user_map().items():
        for user in users:
            uses[user].append(block)
    pending: list[Any] = list(remaining)
    if any(map(_takes_part_in_physics, pending)):  # Nothing points at a collider or a force field.
        pending += filter(_takes_part_in_physics, bpy.data.objects)
    needed: set[ID] = set(pending)
    while pending:
        for block in uses[pending.pop()]:
            # A driver may point at the scene, which has every object.
            if block not in needed and not isinstance(block, Scene):
                needed.add(block)
                pending.append(block)
    return {block for block in needed if isinstance(block, Object)}


def _takes_part_in_physics(ob: Object) -> bool:
    has_field = ob.field is not None and ob.field.type != "NONE"
    return bool(ob.rigid_body or has_field or any(each.type in PHYSICS for each in ob.modifiers))
