"""What an object depends on, and whether it could look different on another frame."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

import bpy
from bpy.types import ID, FCurve, NodesModifier, Object, Scene, bpy_struct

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
    return any(_is_animated(block) or _is_timed(block) for block in dependencies([ob]))


def only_cameras_move(scene: Scene) -> bool:
    """Return whether a scene's surfaces and materials are sure to be the same on every frame."""
    lists = bpy.app.handlers
    functions = *lists.frame_change_pre, *lists.frame_change_post
    if not all(str(getattr(each, "__module__", "")).startswith(__package__) for each in functions):
        return False
    trees = [material.node_tree for material in bpy.data.materials if material.node_tree]
    if any(map(_is_animated, (scene, *trees, *bpy.data.node_groups, *bpy.data.images))):
        return False
    helpers = "ARMATURE", "CAMERA", "LATTICE", "LIGHT", "SPEAKER"
    shown = [ob for ob in scene.objects if ob.type not in helpers and (ob.data or ob.is_instancer)]
    return not any(_is_animated(block) or _is_timed(block) for block in dependencies(shown))


def is_as_keyed(ob: Object, frame: float) -> bool:
    """Return whether a new depsgraph would evaluate an object as it is now.

    It would not if a value has been changed without keying, or if a simulation is running.
    """
    for block in dependencies([ob]):
        data = getattr(block, "animation_data", None)
        if _is_timed(block) or (data and data.nla_tracks):
            return False
        for curve in curves_of(data.action) if data and data.action else ():
            value = value_at(block, curve.data_path)
            value = value[curve.array_index] if isinstance(value, tuple) else value
            is_number = isinstance(value, int | float)
            if is_number and not math.isclose(value, curve.evaluate(frame), abs_tol=1e-5):
                return False
    return True


def dependencies(objects: Iterable[Object]) -> Iterator[ID]:
    """Yield the objects, and every data-block that their shapes or places may depend on."""
    pending: list[ID] = list(objects)
    visited = set(pending)
    while pending:
        block = pending.pop()
        yield block
        parts = block, *_parts(block)
        used = {found for part in parts for found in _references(part)} - visited
        visited |= used
        pending += used


def curves_of(action: Any) -> list[FCurve]:
    if not getattr(action, "layers", None):  # Actions have layers from Blender 4.4 on.
        return list(getattr(action, "fcurves", ()))
    strips = [strip for layer in action.layers for strip in layer.strips]
    return [curve for strip in strips for bag in strip.channelbags for curve in bag.fcurves]


def value_at(block: Any, data_path: str) -> Any:
    """Return a copy of a property's value, or None if there is no such property."""
    try:
        value = block.path_resolve(data_path)
    except (ValueError, ReferenceError):
        return None
    if value is None or isinstance(value, str | int | float | set):
        return value
    return tuple(value) if hasattr(value, "__len__") else None


def _is_timed(block: ID) -> bool:
    """Return whether a data-block follows the clock with no keyframe."""
    body = getattr(block, "rigid_body", None)
    if body and body.type == "ACTIVE":
        return True
    return any(getattr(part, "type", "") in _TIMED for part in _parts(block))


def _is_animated(block: ID) -> bool:
    """Return whether a data-block has keys, drivers or moving pictures."""
    data = getattr(block, "animation_data", None)
    return bool(
        (data and (data.action or data.drivers or data.nla_tracks))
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
