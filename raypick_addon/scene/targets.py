"""What can be picked: the objects that a script lists, or those that a viewport shows."""

from collections.abc import Iterable
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Context, Object, SpaceView3D

from ..core.mesh.instances import InstanceSet
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.errors import BadTypeError, BadValueError
from . import depsgraphs, reading
from .cache import CACHE, Owner, Targets
from .cages.meshes import read_cages
from .depsgraphs import Evaluation
from .objects import appearance, drawn, solids
from .objects.evaluated import surface_of
from .views import require

# Whether Blender's own click goes through a face of the cage that has no original.
CLICKS_THROUGH_NEW_FACES = bpy.app.version >= (5, 0)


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
    meshes = _edit_meshes(
        {ob: found for ob, found in chosen.items() if reading.is_edited(ob)}, with_wires
    )
    surfaces = []
    for ob in (ob.original for ob in objects):
        evaluated = ob.evaluated_get(chosen[ob].depsgraph)
        mesh = meshes.get(ob) or surface_of(evaluated, ob, chosen[ob].cache, with_wires)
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


def _edit_meshes(chosen: dict[Any, Evaluation], with_wires: bool) -> dict[Object, TriangleMesh]:
    entries = {
        ob: (("edit", ob.session_uid), {ob.session_uid, ob.data.session_uid}) for ob in chosen
    }
    meshes: dict[Any, Any] = {
        ob: cache and cache.mesh(*entries[ob], with_wires) for ob, (_, cache) in chosen.items()
    }
    if missing := [(ob, chosen[ob].depsgraph) for ob, mesh in meshes.items() if not mesh]:
        for (ob, _), mesh in zip(missing, read_cages(missing, with_wires), strict=True):
            cache = chosen[ob].cache
            meshes[ob] = cache.keep_mesh(*entries[ob], mesh) if cache else mesh
    return meshes


def in_viewport(context: Context, with_wires: bool = False, others_hide: bool = False) -> Targets:
    """The edited meshes in Edit Mode, and else all that a click could select."""
    depsgraph = depsgraphs.of_viewport()
    space = cast(SpaceView3D, context.space_data)
    toggles = appearance.settings(space)
    offset = 0.0 if others_hide else _retopology_offset(space)
    key = context.mode, space.as_pointer(), space.local_view is None, toggles, offset, with_wires
    if targets := CACHE.targets(key):
        return targets
    if context.mode == "EDIT_MESH":
        targets = of_objects(edited_objects(context), with_wires)
        occluders = solids.occluders(context, depsgraph, offset)
        instances = targets.instances.behind(occluders, not CLICKS_THROUGH_NEW_FACES)
        targets = targets._replace(instances=instances)
    else:
        targets = drawn.in_viewport(context, depsgraph, key)
    CACHE.keep_targets(key, targets)
    return targets


def culls_backfaces(context: Any) -> bool:
    """Blender's Backface Culling, which its picking follows in Object Mode only."""
    shading = context.space_data.shading
    return bool(
        context.mode == "OBJECT" and shading.type == "SOLID" and shading.show_backface_culling
    )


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


def objects_by_uid() -> dict[int, Object]:
    return {ob.session_uid: ob for ob in bpy.context.view_layer.objects}


def surface_material(context: Context, number: int, face: int) -> str:
    """The material of a face of an instance of `in_viewport`, in Object Mode."""
    return drawn.material_name(context, depsgraphs.of_viewport(), number, face)
