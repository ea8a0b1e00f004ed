"""Whether an object could look different on another frame. In doubt, it could."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import bpy
from bpy.types import ID, NodesModifier, Object, bpy_struct

# Modifiers, constraints and nodes that follow the clock with no keyframe.
_TIMED = {
    *("BUILD", "CLOTH", "DYNAMIC_PAINT", "EXPLODE", "FLUID", "MESH_CACHE", "MESH_SEQUENCE_CACHE"),
    *("PARTICLE_SYSTEM", "SOFT_BODY", "WAVE"),
    *("CAMERA_SOLVER", "FOLLOW_TRACK", "OBJECT_SOLVER", "TRANSFORM_CACHE"),
    *("BAKE", "INPUT_SCENE_TIME", "SIMULATION_OUTPUT"),
}
_SHAPELESS = bpy.types.Material, bpy.types.Scene, bpy.types.Library


def may_change(ob: Object) -> bool:
    """Return whether an object, or any data-block that it depends on, changes with time."""
    pending: list[ID] = [ob]
    visited = set(pending)
    while pending:
        block = pending.pop()
        parts = _parts(block)
        if _is_animated(block) or any(getattr(part, "type", "") in _TIMED for part in parts):
            return True
        used = {found for part in (block, *parts) for found in _references(part)} - visited
        visited |= used
        pending += used
    return False


def _is_animated(block: ID) -> bool:
    """Return whether a data-block has keys, drivers, an active rigid body or moving pictures."""
    data = getattr(block, "animation_data", None)
    body = getattr(block, "rigid_body", None)
    return bool(
        (data and (data.action or data.drivers or data.nla_tracks))
        or (body and body.type == "ACTIVE")
        or (isinstance(block, bpy.types.Image) and block.source in ("MOVIE", "SEQUENCE"))
    )


def _parts(block: ID) -> list[bpy_struct]:
    """Return a data-block's bones, modifiers, constraints, nodes and sockets."""
    pose = getattr(block, "pose", None)
    parts: list[bpy_struct] = [block, *(pose.bones if pose else ())]
    for name in ("modifiers", "constraints", "targets", "nodes", "inputs"):
        parts += [member for part in parts for member in getattr(part, name, None) or ()]
    return parts[1:]


def _references(part: Any) -> Iterator[ID]:
    """Yield the data-blocks that a part points to, less those that cannot affect a shape."""
    names = [prop.identifier for prop in part.bl_rna.properties if prop.type == "POINTER"]
    values = [getattr(part, name, None) for name in names]
    if isinstance(part, bpy.types.Collection):
        values += part.all_objects
    elif isinstance(part, bpy.types.NodesModifier):
        values += node_inputs(part)
    return (
        value for value in values if isinstance(value, ID) and not isinstance(value, _SHAPELESS)
    )


def node_inputs(modifier: NodesModifier) -> list[object]:
    """Return the values of the inputs of a Geometry Nodes modifier."""
    if not hasattr(modifier, "properties"):  # Until 5.2 they are custom properties.
        return list(cast(Mapping[str, object], modifier).values())
    inputs = getattr(modifier.properties, "inputs", None)
    names = inputs.bl_rna.properties.keys() if inputs else ()
    return [getattr(getattr(inputs, name), "value", None) for name in names]
