"""What can be picked: the objects that a script lists, or those that a viewport shows."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import cast

import bpy
import numpy as np
from bpy.types import Context, Depsgraph, Object, SpaceView3D
from mathutils import Matrix

from ..core.mesh.instances import InstanceSet
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.errors import BadTypeError, BadValueError
from . import depsgraphs, face_mask, reading
from .cache import CACHE
from .cages.meshes import read_cages
from .depsgraphs import Evaluation
from .objects import drawn, solids
from .objects.evaluated import surface_of
from .owners import Owner, Owners, Targets
from .views import require

# Whether Blender's own click goes through a face of the cage that has no original.
CLICKS_THROUGH_NEW_FACES = bpy.app.version >= (5, 0)


def mesh_objects(objects: object) -> list[Object]:
    if isinstance(objects, Object):
        objects = [objects]
    if isinstance(objects, str) or not isinstance(objects, Iterable):
        raise BadTypeError(f"objects must be mesh objects, not {type(objects).__name__}")
    # One at a time, since an instance's object is gone once its iterator moves on.
    return [_mesh_object(ob, number) for number, ob in enumerate(objects)]


def _mesh_object(ob: object, number: int) -> Object:
    try:
        if isinstance(ob, Object) and ob.type == "MESH" and not ob.is_from_instancer:
            return ob
    except ReferenceError:
        pass
    ob = require(ob, Object, f"objects[{number}]")
    if ob.is_from_instancer:
        raise BadValueError(
            f"objects[{number}], {ob.name!r}, is the temporary object of an instance: "
            "pass its `original`, for the object in its own place"
        )
    raise BadTypeError(f"objects[{number}], {ob.name!r}, is not a mesh but of the type {ob.type}")


def of_objects(objects: list[Object], with_wires: bool = False) -> Targets:
    """Return targets with one instance for each object, in order."""
    key = with_wires, *[ob.session_uid for ob in objects]
    shown = None if depsgraphs.is_rendering() else depsgraphs.of_viewport()
    if shown and (targets := CACHE.targets(key)):
        return targets
    chooser = depsgraphs.Chooser()
    chosen: dict[Object, Evaluation] = {ob.original: chooser.of(ob.original) for ob in objects}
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


def _assemble(surfaces: list[tuple[TriangleMesh, Matrix, Object]]) -> Targets:
    """Make targets from the mesh, the matrix and the owner of each instance."""
    meshes = [mesh for mesh, _, _ in surfaces]
    CACHE.trim(in_use=meshes)
    instances = InstanceSet(meshes, np.array([matrix for _, matrix, _ in surfaces]))
    return Targets(instances, Owners(Owner(ob.session_uid, ob.name) for _, _, ob in surfaces))


def _edit_meshes(chosen: dict[Object, Evaluation], with_wires: bool) -> dict[Object, TriangleMesh]:
    entries = {
        ob: (("edit", ob.session_uid), {ob.session_uid, ob.data.session_uid}) for ob in chosen
    }
    meshes: dict[Object, TriangleMesh | None] = {
        ob: cache.mesh(*entries[ob], with_wires) if cache else None
        for ob, (_, cache) in chosen.items()
    }
    if missing := [(ob, chosen[ob].depsgraph) for ob, mesh in meshes.items() if not mesh]:
        for (ob, _), mesh in zip(missing, read_cages(missing, with_wires), strict=True):
            cache = chosen[ob].cache
            meshes[ob] = cache.keep_mesh(*entries[ob], mesh) if cache else mesh
    return meshes


def _cached(context: Context, variant: Hashable, read: Callable[[Depsgraph], Targets]) -> Targets:
    """Return the targets of the context's viewport, and `read` them only if they are outdated."""
    depsgraph = depsgraphs.of_viewport()
    key = variant, drawn.viewport_key(context)
    targets = CACHE.targets(key)
    if targets is None:
        targets = read(depsgraph)
        CACHE.keep_targets(key, targets)
    return targets


def edited_meshes(context: Context, with_wires: bool, others_hide: bool) -> Targets:
    """Return the cages of Edit Mode. With `others_hide`, solid objects hide what is behind them."""
    offset = 0.0 if others_hide else _retopology_offset(cast(SpaceView3D, context.space_data))

    def read(depsgraph: Depsgraph) -> Targets:
        targets = of_objects(edited_objects(context), with_wires)
        occluders = solids.occluders(context, depsgraph, offset)
        instances = targets.instances.behind(occluders, not CLICKS_THROUGH_NEW_FACES)
        return targets._replace(instances=instances)

    return _cached(context, ("edited", offset, with_wires), read)


def drawn_objects(context: Context) -> Targets:
    """Return all that a click in Object Mode could select, as it is drawn."""
    return _cached(context, "drawn", partial(drawn.targets, context))


def painted_mesh(context: Context) -> Targets:
    """Return the surface of the active object, with the faces of its original mesh."""
    ob = context.active_object

    def read(depsgraph: Depsgraph) -> Targets:
        entry = ("painted", ob.session_uid), {ob.session_uid, ob.data.session_uid}
        mesh = CACHE.mesh(*entry) or CACHE.keep_mesh(*entry, face_mask.read_surface(ob, depsgraph))
        return _assemble([(mesh, ob.evaluated_get(depsgraph).matrix_world, ob)])

    return _cached(context, ("painted", ob.session_uid), read)


def is_x_ray(space: SpaceView3D) -> bool:
    shading = space.shading
    if shading.type == "WIREFRAME":
        return bool(shading.show_xray_wireframe)
    return bool(shading.show_xray)


def _retopology_offset(space: SpaceView3D) -> float | None:
    """Return how far behind another object a face may be and still be picked. None is no limit."""
    overlay = space.overlay
    is_on = overlay.show_overlays and overlay.show_retopology and not is_x_ray(space)
    return overlay.retopology_offset if is_on else None


def edited_objects(context: Context) -> list[Object]:
    space = cast(SpaceView3D, context.space_data)
    shown = [ob for ob in context.objects_in_mode if ob.visible_get(viewport=space)]
    return sorted(shown, key=lambda ob: ob.session_uid)  # Blender's order follows the active one.


def surface_material(context: Context, number: int, face: int) -> str:
    """Return the material of a face of an instance of `drawn_objects`."""
    return drawn.material_name(context, depsgraphs.of_viewport(), number, face)
