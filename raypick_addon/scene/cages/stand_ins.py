"""Copies of edited objects that evaluate to their cages, in a scene of their own.

Each shares its object's edit mesh, so Blender treats its modifiers and shape keys the same way.
A first modifier labels the elements. Nothing of this outlasts the read.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import bpy
import numpy as np
from bpy.types import Mesh, NodesModifier, NodeSocket, NodeTree, Object, Scene

from ...core.mesh.elements import Kind
from ...core.numeric.arrays import Ints
from .. import depsgraphs, handlers, scratch
from ..reading import HELPER_NAME, attribute, element_count

T = TypeVar("T")

_TARGETS = (
    "object",
    "target",
    "mirror_object",
    "offset_object",
    "origin",
    "object_from",
    "object_to",
)
_DOMAINS = {"VERT": "POINT", "EDGE": "EDGE", "FACE": "FACE"}
# A modifier blends the labels of the elements that it makes. Squares modulo these do not blend.
_PRIMES = (2039.0, 2029.0, 2027.0)


def read(
    modifiers: dict[Object, list[str]], reader: Callable[[Object, Object], T], bare: bool = False
) -> dict[Object, T]:
    """Return, by object, `reader(object, stand_in)` for a copy evaluated with only those modifiers.

    If `bare`, nothing runs before them: no labels, no shape keys and no parent.
    """
    depsgraphs.require_no_job()
    is_being_reported = handlers.phase().event in (handlers.AFTER_UPDATE, handlers.AFTER_FRAME)

    def work() -> dict[Object, T]:
        try:
            scene = _scene_like(bpy.context.scene)
            # While it is empty: evaluating a frame would undo the changes that are not keyed.
            depsgraph = depsgraphs.first_evaluation(scene, scene.view_layers[0])
            labeller = None if bare else _labeller()
            copies = {ob: _copy(ob, names, labeller) for ob, names in modifiers.items()}
            for copy in copies.values():
                scene.collection.objects.link(copy)
            depsgraph.update()
            return {ob: reader(ob, copy.evaluated_get(depsgraph)) for ob, copy in copies.items()}
        finally:
            scratch.remove_all()
            if not is_being_reported:
                handlers.evaluate()  # Or Blender would report their removal as an update.

    return handlers.privately(work)


def _scene_like(model: Scene) -> Scene:
    """Return an empty scratch scene with the settings of `model` that modifiers depend on."""
    scene = scratch.make(bpy.data.scenes.new, HELPER_NAME)
    scene.frame_current, scene.frame_subframe = model.frame_current, model.frame_subframe
    for name in ("fps", "fps_base", "simplify_subdivision", "use_simplify"):
        if getattr(scene.render, name) != getattr(model.render, name):
            setattr(scene.render, name, getattr(model.render, name))
    scene.camera = model.camera
    return scene


def _frozen(ob: Object) -> Object:
    """Return a copy of an object without animation, so that it keeps its present values."""
    if not (ob.rigid_body or ob.rigid_body_constraint):
        copy = scratch.make(ob.copy)
        copy.animation_data_clear()
        return copy
    # A true copy would join the rigid body world, and outdate its simulation.
    copy = scratch.make(bpy.data.objects.new, HELPER_NAME, ob.data)
    copy.matrix_world = ob.matrix_world
    copy.use_shape_key_edit_mode = ob.use_shape_key_edit_mode
    if ob.modifiers:
        with bpy.context.temp_override(object=ob, active_object=ob, selected_objects=[copy]):
            bpy.ops.object.modifiers_copy_to_selected()
    return copy


def _copy(ob: Object, names: list[str], labeller: NodeTree | None) -> Object:
    """Return the stand-in of an object, with the labeller and then only the named modifiers."""
    copy = _frozen(ob)
    for modifier in copy.modifiers:
        if modifier.name not in names:
            modifier.show_viewport = False
            continue
        for name in _TARGETS:
            target = getattr(modifier, name, None)
            if target and (target.animation_data or target.rigid_body):
                setattr(modifier, name, _frozen(target))
    if labeller is None:
        copy.parent = None
        copy.use_shape_key_edit_mode = False
        return copy
    first = cast(NodesModifier, copy.modifiers.new(HELPER_NAME, "NODES"))
    first.node_group = labeller
    position = copy.modifiers.find(first.name)
    copy.modifiers.move(position, copy.modifiers.find(names[0]) if names else position)
    return copy


def _labeller() -> NodeTree:
    """Return a node group that stores on each element its index and a checksum of it."""
    groups: Any = bpy.data.node_groups
    tree = scratch.make(groups.new, HELPER_NAME, "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")

    def add(kind: str, inputs: Mapping[int | str, object], **settings: str) -> NodeSocket | None:
        node = tree.nodes.new(kind)
        for name, setting in settings.items():
            setattr(node, name, setting)
        for key, value in inputs.items():
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs[0] if node.outputs else None

    index = add("GeometryNodeInputIndex", {})
    geometry = add("NodeGroupInput", {})
    check = add("ShaderNodeVectorMath", {0: index, 1: _PRIMES}, operation="MODULO")
    check = add("ShaderNodeVectorMath", {0: check, 1: check}, operation="MULTIPLY")
    check = add("ShaderNodeVectorMath", {0: check, 1: _PRIMES}, operation="MODULO")
    # Plus one, so that the zeros of an element made from nothing match no index.
    check = add("ShaderNodeVectorMath", {0: check, 1: (1, 1, 1)}, operation="ADD")
    for domain in _DOMAINS.values():
        for kind, value in (("INT", index), ("FLOAT_VECTOR", check)):
            inputs: dict[int | str, object] = {
                0: geometry,
                "Name": _label_name(domain, kind),
                "Value": value,
            }
            geometry = add("GeometryNodeStoreNamedAttribute", inputs, data_type=kind, domain=domain)
    add("NodeGroupOutput", {0: geometry})
    return tree


def _label_name(domain: str, kind: str) -> str:
    return f"raypick {domain} {kind}"


def originals(mesh: Mesh, kind: Kind, limit: int) -> Ints:
    """Return for each element of a stand-in's mesh the one that it comes from, or -1.

    `limit` is the number of such elements in the edit mesh. A label whose checksum is wrong was
    blended or made up by a modifier.
    """
    count = element_count(mesh, kind)
    domain = _DOMAINS[kind]
    indices = attribute(mesh, _label_name(domain, "INT"), np.int32)
    checks = attribute(mesh, _label_name(domain, "FLOAT_VECTOR"), np.float32, "vector", 3)
    if indices is None or checks is None or len(indices) != count:
        return np.full(count, -1, np.int32)
    is_intact = (indices >= 0) & (indices < limit)
    numbers = indices.astype(np.float32).astype(np.int32)  # As the nodes round them.
    for prime, found in zip(map(int, _PRIMES), checks.T, strict=True):
        is_intact &= np.abs((numbers % prime) ** 2 % prime + 1 - found) < 0.01
    return np.where(is_intact, indices, np.int32(-1))
