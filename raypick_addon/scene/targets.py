"""What can be picked: the objects that a script lists, or those that a viewport shows."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Context, Object, SpaceView3D

from ..core.mesh.instances import InstanceSet, Occluders
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Floats
from ..core.numeric.errors import BadTypeError, BadValueError
from . import depsgraphs, face_mask, handlers, reading, stamps
from .cache import CACHE, MeshKey
from .cages.meshes import read_cages
from .depsgraphs import Evaluation
from .objects import drawn, solids
from .objects.evaluated import surface_of
from .objects.table import named
from .owners import Owners, Targets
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


class _Kept(NamedTuple):
    """Targets, with a value that changes whenever they would."""

    targets: Targets
    stamp: object

    @property
    def nbytes(self) -> int:
        return self.targets.owner_numbers.nbytes


def _still_good(key: Hashable, stamp: object) -> Targets | None:
    kept: _Kept | None = CACHE.scene(key)
    return kept.targets if kept and stamp is not None and kept.stamp == stamp else None


def _stamp_of(objects: list[Object], for_viewport: bool) -> list[Hashable] | None:
    """Return the stamps of some objects in the context's depsgraph, or None if one has none."""
    depsgraph = depsgraphs.of_viewport()
    if not depsgraphs.is_at_present_frame(depsgraph):
        return None
    found: list[Hashable] = []
    for ob in objects:
        evaluated = ob.evaluated_get(depsgraph)
        stamp = stamps.of_surface(evaluated, for_viewport)
        if stamp is None:
            return None
        found.append((stamp, stamps.of_place(evaluated), ob.name, ob.mode))
    return found


def of_objects(
    objects: list[Object], with_wires: bool = False, for_viewport: bool = False
) -> Targets:
    """Return targets with one instance for each object, in order."""
    objects = [ob.original for ob in objects]
    key = with_wires, *[ob.session_uid for ob in objects]
    stamp = None if depsgraphs.is_rendering() else _stamp_of(objects, for_viewport)
    if targets := _still_good(key, stamp):
        return targets
    chooser = depsgraphs.Chooser()
    chosen = {ob: chooser.of(ob) for ob in objects}
    edited = {ob: found for ob, found in chosen.items() if reading.is_edited(ob)}
    meshes = _edit_meshes(edited, with_wires, for_viewport)
    evaluated = {ob: ob.evaluated_get(found.depsgraph) for ob, found in chosen.items()}
    for ob in chosen.keys() - meshes.keys():
        meshes[ob] = surface_of(evaluated[ob], chosen[ob].cache, with_wires)
    targets = _assemble([meshes[ob] for ob in objects], [evaluated[ob] for ob in objects])
    if stamp is not None:
        CACHE.keep_scene(key, _Kept(targets, stamp))
    return targets


def _assemble(meshes: list[TriangleMesh], evaluated: list[Object]) -> Targets:
    """Make targets from the mesh and the evaluated object of each instance."""
    CACHE.trim(in_use=meshes)
    instances = InstanceSet(meshes, np.array([ob.matrix_world for ob in evaluated]))
    return Targets(instances, Owners(named(ob.original) for ob in evaluated))


def _edit_meshes(
    chosen: dict[Object, Evaluation], with_wires: bool, for_viewport: bool
) -> dict[Object, TriangleMesh]:
    meshes: dict[Object, TriangleMesh] = {}
    missing: dict[Object, MeshKey] = {}
    for ob, (depsgraph, cache) in chosen.items():
        stamp = stamps.of_surface(ob.evaluated_get(depsgraph), for_viewport)
        key = MeshKey("cage", ob.session_uid, stamp)
        if mesh := cache.find_mesh(key, with_wires):
            meshes[ob] = mesh
        else:
            missing[ob] = key
    cages = read_cages([(ob, chosen[ob].depsgraph) for ob in missing], with_wires)
    for (ob, key), mesh in zip(missing.items(), cages, strict=True):
        meshes[ob] = chosen[ob].cache.keep_mesh(key, mesh)
    return meshes


def edited_meshes(context: Context, with_wires: bool, within: Floats | None = None) -> Targets:
    """Return the cages of Edit Mode. With the Retopology overlay, solid objects hide some.

    Of those, only the ones that may reach `within` some (k, 4) planes are read.
    """
    offset = _retopology_offset(cast(SpaceView3D, context.space_data))
    depsgraph = depsgraphs.of_viewport()
    key = "edited", offset, with_wires, drawn.viewport_key(context)
    kept: _Kept | None = CACHE.scene(key)
    is_listening = handlers.is_listening()
    if kept and offset is None and is_listening and key in CACHE.unchanged:
        return kept.targets
    own = of_objects(edited_objects(context), with_wires, for_viewport=True)
    occluders = None
    if offset is not None:
        others = solids.in_viewport(context, depsgraph, within=within)
        occluders = Occluders(others.instances, offset)
    targets = _still_good(key, (own.instances, occluders))
    if targets is None:
        instances = own.instances.behind(occluders, not CLICKS_THROUGH_NEW_FACES)
        targets = own._replace(instances=instances)
        CACHE.keep_scene(key, _Kept(targets, (own.instances, occluders)))
    if is_listening:
        CACHE.unchanged.add(key)
    return targets


def drawn_objects(context: Context, within: Floats | None = None) -> Targets:
    """Return all that a click in Object Mode could select, as it is drawn.

    Only the meshes that may reach `within` some (k, 4) planes are read. The others are never hit.
    """
    return drawn.targets(context, depsgraphs.of_viewport(), within)


def painted_mesh(context: Context, with_wires: bool) -> Targets:
    """Return the surface of the active object, with the elements of its original mesh."""
    ob = context.active_object
    stamp = _stamp_of([ob], for_viewport=True)
    scene_key = "painted", ob.session_uid, with_wires
    if targets := _still_good(scene_key, stamp):
        return targets
    depsgraph = depsgraphs.of_viewport()
    evaluated = ob.evaluated_get(depsgraph)
    key = MeshKey("painted", ob.session_uid, stamps.of_geometry(evaluated))
    read = partial(face_mask.read_surface, evaluated, depsgraph, with_wires)
    mesh = CACHE.mesh(key, read, with_wires)
    targets = _assemble([mesh], [evaluated])
    CACHE.keep_scene(scene_key, _Kept(targets, stamp))
    return targets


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
