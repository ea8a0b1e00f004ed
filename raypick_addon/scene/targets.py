"""What can be picked: the objects that a script lists, or those that a viewport shows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Context, Depsgraph, Object, SpaceView3D

from ..core.mesh.instances import InstanceSet, Occluders
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.errors import BadTypeError, BadValueError
from . import cage, depsgraphs, reading
from .cache import CACHE, Cache, Owner, Targets
from .depsgraphs import Evaluation
from .edit_mesh import slot_name
from .views import require

# Whether Blender's own click goes through a face of the cage that has no original.
CLICKS_THROUGH_NEW_FACES = bpy.app.version >= (5, 0)
# Blender reports no update when these change.
_TYPE_TOGGLES = [
    name
    for name in SpaceView3D.bl_rna.properties.keys()  # noqa: SIM118
    if name.startswith(("show_object_viewport_", "show_object_select_"))
]


def mesh_objects(objects: Any) -> list[Object]:
    if isinstance(objects, Object):
        objects = [objects]
    if isinstance(objects, str) or not isinstance(objects, Iterable):
        raise BadTypeError(f"objects must be mesh objects, not {type(objects).__name__}")
    # One at a time, since an instance's object is gone once its iterator moves on.
    return [_mesh_object(ob, number) for number, ob in enumerate(objects)]


def _mesh_object(ob: Any, number: int) -> Object:
    try:
        if isinstance(ob, Object) and ob.type == "MESH" and not ob.is_from_instancer:
            return ob
    except ReferenceError:
        pass
    require(ob, Object, f"objects[{number}]")
    if ob.is_from_instancer:
        raise BadValueError(
            f"objects[{number}], {ob.name!r}, is the temporary object of an instance: "
            "pass its `original`, for the object in its own place"
        )
    raise BadTypeError(f"objects[{number}], {ob.name!r}, is not a mesh but of the type {ob.type}")


def of_objects(objects: list[Object], with_wires: bool = False) -> Targets:
    """One instance for each object, in order."""
    key = with_wires, *[ob.session_uid for ob in objects]
    shown = None if depsgraphs.is_rendering() else depsgraphs.of_viewport()
    if shown and (targets := CACHE.targets(key)):
        return targets
    chooser = depsgraphs.Chooser()
    chosen: dict[Any, Evaluation] = {ob.original: chooser.of(ob.original) for ob in objects}
    meshes = _edit_meshes({ob: found for ob, found in chosen.items() if _is_edited(ob)}, with_wires)
    surfaces = []
    for ob in (ob.original for ob in objects):
        evaluated = ob.evaluated_get(chosen[ob].depsgraph)
        mesh = meshes.get(ob) or _evaluated_mesh(evaluated, ob, chosen[ob].cache, with_wires)
        surfaces.append((mesh, evaluated.matrix_world, ob))
    targets = _assemble(surfaces)
    if shown and all(found == (shown, CACHE) for found in chosen.values()):
        CACHE.keep_targets(key, targets)
    return targets


def _assemble(surfaces: list[tuple[TriangleMesh, Any, Any]]) -> Targets:
    """From (mesh, matrix, owner)."""
    meshes = [mesh for mesh, _, _ in surfaces]
    CACHE.trim(in_use=meshes)
    instances = InstanceSet(meshes, np.array([matrix for _, matrix, _ in surfaces]))
    return Targets(instances, [Owner(ob.session_uid, ob.name) for _, _, ob in surfaces])


def _is_edited(ob: Any) -> bool:
    return bool(ob.mode == "EDIT" and ob.data.is_editmode)


def _edit_meshes(chosen: dict[Any, Evaluation], with_wires: bool) -> dict[Object, TriangleMesh]:
    entries = {
        ob: (("edit", ob.session_uid), {ob.session_uid, ob.data.session_uid}) for ob in chosen
    }
    meshes: dict[Any, Any] = {
        ob: cache and cache.mesh(*entries[ob], with_wires) for ob, (_, cache) in chosen.items()
    }
    if missing := [(ob, chosen[ob].depsgraph) for ob, mesh in meshes.items() if not mesh]:
        for (ob, _), mesh in zip(missing, cage.read_cages(missing, with_wires), strict=True):
            cache = chosen[ob].cache
            meshes[ob] = cache.keep_mesh(*entries[ob], mesh) if cache else mesh
    return meshes


def _evaluated_mesh(
    evaluated: Any, owner: Object, cache: Cache | None, with_wires: bool = False
) -> TriangleMesh:
    """Keyed by the evaluated data, which linked duplicates and instances have in common."""
    if cache is None:
        return reading.read_evaluated(evaluated, with_wires)
    data, original = evaluated.data, evaluated.original
    sources = {block.session_uid for block in (owner, original, original.data) if block}
    key = data.as_pointer(), data.session_uid
    known = cache.mesh(key, sources, with_wires)
    return known or cache.keep_mesh(key, sources, reading.read_evaluated(evaluated, with_wires))


def in_viewport(context: Context, with_wires: bool = False) -> Targets:
    """The edited meshes in Edit Mode, and else every surface that a click could select."""
    depsgraph = depsgraphs.of_viewport()
    space = cast(SpaceView3D, context.space_data)
    toggles = tuple([getattr(space, name) for name in _TYPE_TOGGLES])
    offset = _retopology_offset(space)
    key = context.mode, space.as_pointer(), space.local_view is None, toggles, offset, with_wires
    if targets := CACHE.targets(key):
        return targets
    if context.mode == "EDIT_MESH":
        targets = of_objects(edited_objects(context), with_wires)
        covers = _placed(_solids(context, depsgraph)) if offset is not None else []
        meshes, matrices = [mesh for mesh, _, _ in covers], [matrix for _, matrix, _ in covers]
        occluders = Occluders(meshes, np.array(matrices), offset or 0)
        instances = targets.instances.behind(occluders, not CLICKS_THROUGH_NEW_FACES)
        targets = targets._replace(instances=instances)
    else:
        targets = _assemble(_placed(_surfaces(depsgraph, set(context.selectable_objects))))
    CACHE.keep_targets(key, targets)
    return targets


def is_x_ray(space: Any) -> bool:
    shading = space.shading
    if shading.type == "WIREFRAME":
        return bool(shading.show_xray_wireframe)
    return bool(shading.show_xray)


def _retopology_offset(space: Any) -> float | None:
    """How far behind another object a face may be and still be picked. None for any way."""
    overlay = space.overlay
    is_on = overlay.show_overlays and overlay.show_retopology and not is_x_ray(space)
    return overlay.retopology_offset if is_on else None


def edited_objects(context: Context) -> list[Object]:
    space = cast(SpaceView3D, context.space_data)
    shown = [ob for ob in context.objects_in_mode if ob.visible_get(viewport=space)]
    return sorted(shown, key=lambda ob: ob.session_uid)  # Blender's order follows the active one.


def _solids(context: Context, depsgraph: Depsgraph) -> Iterator[tuple[Object, Any]]:
    others = {ob for ob in context.visible_objects if ob.mode != "EDIT"}
    return _surfaces(depsgraph, {ob for ob in others if ob.display_type not in ("WIRE", "BOUNDS")})


def _surfaces(depsgraph: Depsgraph, owners: set[Object]) -> Iterator[tuple[Object, Any]]:
    """Each instance with the object that it selects. Curves and text come as mesh instances."""
    instance: Any
    for instance in depsgraph.object_instances:
        if instance.object.type == "MESH" and instance.show_self:
            owner = (instance.parent if instance.is_instance else instance.object).original
            if owner in owners:
                yield owner, instance


def _placed(surfaces: Iterator[tuple[Object, Any]]) -> list[tuple[TriangleMesh, Any, Any]]:
    return [
        (_evaluated_mesh(instance.object, owner, CACHE), instance.matrix_world.copy(), owner)
        for owner, instance in surfaces
    ]


def objects_by_uid() -> dict[int, Object]:
    return {ob.session_uid: ob for ob in bpy.context.view_layer.objects}


def surface_material(context: Context, number: int, face: int) -> str:
    """The material of a face of an instance of `in_viewport`, in Object Mode."""
    shown = _surfaces(depsgraphs.of_viewport(), set(context.selectable_objects))
    _, instance = next(islice(shown, number, None))
    return slot_name(instance.object, instance.object.data.polygons[face].material_index)
