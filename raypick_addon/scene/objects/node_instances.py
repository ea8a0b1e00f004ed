"""What Blender does not tell of the instances that Geometry Nodes make: sources and attributes."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, NodesModifier, NodeTree, Object, PointCloud

from ...core.numeric.arrays import Floats, Ints, grouped, run_starts
from ..animation import node_inputs
from . import attributes

CAN_READ_ATTRIBUTES = hasattr(Object, "evaluated_geometry")
# A persistent id lists an instance's place at each level of nesting, and this fills the rest.
_NO_LEVEL = np.iinfo(np.int32).max
_COMPONENTS = "mesh", "curves", "pointcloud", "volume", "grease_pencil"


def objects_used_by(scatterer: Object) -> set[Object]:
    """Return the objects whose geometry the Object Info nodes of an object's modifiers may take."""
    found: set[Object | None] = set()
    for modifier in scatterer.modifiers:
        if not isinstance(modifier, NodesModifier) or not modifier.node_group:
            continue
        nodes = nodes_of(modifier.node_group)
        infos = [node for node in nodes if node.type == "OBJECT_INFO"]
        sockets = [node.inputs["Object"] for node in infos if node.outputs["Geometry"].is_linked]
        found.update(socket.default_value for socket in sockets if not socket.is_linked)
        if any(socket.is_linked for socket in sockets):
            # The object is an input of a group or of the modifier.
            inputs = [socket for node in nodes if node.type == "GROUP" for socket in node.inputs]
            found.update(socket.default_value for socket in inputs if socket.type == "OBJECT")
            found.update(value for value in node_inputs(modifier) if isinstance(value, Object))
    return {ob.original for ob in found if ob}


def nodes_of(tree: NodeTree) -> list[Any]:
    """Return the nodes of a tree and of the groups in it, at any depth."""
    trees: list[Any] = [tree]
    nodes = []
    for each in trees:
        for node in each.nodes:
            nodes.append(node)
            if node.type == "GROUP" and node.node_tree and node.node_tree not in trees:
                trees.append(node.node_tree)
    return nodes


def source_of(
    instance_object: Object, candidates: set[Object], depsgraph: Depsgraph
) -> Object | None:
    """Return the one of `candidates` whose mesh an instance shows, or None if that is not clear.

    Without As Instance, Object Info passes on a bare mesh. That is the object's own evaluated mesh,
    or a copy of it under the same name if later nodes have changed it.
    """
    mesh, kind = instance_object.data, instance_object.type
    evaluated = {ob: ob.evaluated_get(depsgraph).data for ob in candidates if ob.type == kind}
    matches = [ob for ob, data in evaluated.items() if data == mesh]
    matches = matches or [ob for ob, data in evaluated.items() if data.name == mesh.name]
    return matches[0] if len(matches) == 1 else None


def attribute_of(evaluated: Object, persistent_ids: Ints, name: str) -> Floats | None:
    """Return the (width, n) values of an attribute on n instances of one object, or None.

    `persistent_ids` is (n, 8), in the depsgraph's order. As in a shader, the innermost instance
    that has the attribute gives its value. It is NaN where none has.
    """
    if not CAN_READ_ATTRIBUTES or not any(each.type == "NODES" for each in evaluated.modifiers):
        return None
    depths = (persistent_ids != _NO_LEVEL).sum(axis=1)
    places = depths[:, None] - 1 - np.arange(persistent_ids.shape[1])
    paths = np.where(places >= 0, np.take_along_axis(persistent_ids, places, axis=1), _NO_LEVEL)
    # The object's own mesh is no instance, and has zeros for its id.
    rows = np.flatnonzero(persistent_ids.any(axis=1))
    found: list[tuple[Ints, Floats]] = []
    components = _COMPONENTS[1:] if evaluated.type == "MESH" else _COMPONENTS
    geometry = evaluated.evaluated_geometry()  # type: ignore[attr-defined]
    _collect(geometry, components, paths[rows], rows, name, found)
    if not found:
        return None
    values = np.full((max(len(each) for _, each in found), len(paths)), np.nan)
    for known, each in found:
        values[: len(each), known] = each
    return values


def _collect(
    geometry: Any,
    components: tuple[str, ...],
    paths: Ints,
    rows: Ints,
    name: str,
    found: list[tuple[Ints, Floats]],
) -> None:
    """Append the rows and the values at one level of instances, and then those of deeper levels.

    `paths` has for each row its places from this level inwards.
    """
    cloud = geometry.instances_pointcloud()
    if cloud is None or not len(cloud.points):
        return
    # Other components come first, and the instances then take a level of their own.
    if count := sum(getattr(geometry, each, None) is not None for each in components):
        is_instance = paths[:, 0] == count
        paths, rows = paths[is_instance, 1:], rows[is_instance]
    if not paths.size:
        return
    indices = _indices_of(cloud, paths[:, 0])
    is_known = indices >= 0
    paths, rows, indices = paths[is_known, 1:], rows[is_known], indices[is_known]
    if attribute := cloud.attributes.get(name):
        found.append((rows, attributes.values_of(cloud, attribute)[:, indices]))
    references = geometry.instance_references()
    numbers = attributes.values_of(cloud, cloud.attributes[".reference_index"])[0, indices]
    for number, where in grouped(numbers.astype(np.int32)):
        reference = references[number]
        if reference is not None and not isinstance(reference, bpy.types.ID) and paths.size:
            _collect(reference, _COMPONENTS, paths[where], rows[where], name, found)


def _indices_of(cloud: PointCloud, ids: Ints) -> Ints:
    """Return the index of the instance that has each id, or -1."""
    if "id" not in cloud.attributes:
        return np.where(ids < len(cloud.points), ids, -1)
    stored = attributes.values_of(cloud, cloud.attributes["id"])[0]
    order = stored.argsort(kind="stable")
    indices = order.take(stored.searchsorted(ids, sorter=order), mode="clip")
    starts = run_starts(ids)
    if (stored[indices] != ids).any() and len(starts) == len(stored):
        # Blender replaces a repeated id by a random one. But all instances are here, and in order.
        return np.repeat(np.arange(len(starts)), np.diff(starts, append=len(ids)))
    return np.where(stored[indices] == ids, indices, -1)
