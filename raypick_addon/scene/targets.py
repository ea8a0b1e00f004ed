"""What can be picked: the objects that a script lists, or those that a viewport shows."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, cast

import bmesh
import bpy
import numpy as np
from bpy.types import Context, Depsgraph, Object, SpaceView3D

from ..core.mesh import TriangleMesh
from ..core.stage import Stage
from . import cage, reading
from .cache import CACHE, Owner, Targets, unobserved
from .views import require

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
        raise TypeError(f"objects must be mesh objects, not {type(objects).__name__}")
    listed = list(objects)
    for number, ob in enumerate(listed):
        try:
            if isinstance(ob, Object) and ob.type == "MESH":
                continue
        except ReferenceError:
            pass
        require(ob, Object, f"objects[{number}]")
        raise TypeError(f"objects[{number}], {ob.name!r}, is not a mesh but of the type {ob.type}")
    return listed


def of_objects(objects: list[Object]) -> Targets:
    """One part for each object, in order."""
    depsgraph = CACHE.catch_up()
    key = tuple([ob.session_uid for ob in objects])
    if targets := CACHE.targets(key):
        return targets
    originals: list[Any] = [ob.original for ob in objects]
    reported = [_is_reported_on(ob, depsgraph) for ob in originals]
    with ExitStack() as scope:
        if any(ob.mode == "EDIT" for ob in originals):
            scope.enter_context(unobserved())
        meshes = [_mesh_of(*pair, depsgraph) for pair in zip(originals, reported, strict=True)]
    matrices = [ob.evaluated_get(depsgraph).matrix_world for ob in originals]
    targets = _assemble(meshes, matrices, originals)
    if all(reported):
        CACHE.keep_targets(key, targets)
    return targets


def _assemble(meshes: list[TriangleMesh], matrices: list[Any], owners: list[Object]) -> Targets:
    CACHE.trim(in_use=meshes)
    stage = Stage(meshes, np.array(matrices))
    return Targets(stage, [Owner(ob.session_uid, ob.name) for ob in owners])


def _is_reported_on(ob: Object, depsgraph: Depsgraph) -> bool:
    """Blender does not report on an object that is unlinked or disabled, or on sculpt strokes."""
    is_evaluated = ob.evaluated_get(depsgraph).is_evaluated and (ob.visible_get() or ob.hide_get())
    return is_evaluated and ob.mode != "SCULPT"


def _mesh_of(ob: Any, is_reported_on: bool, depsgraph: Depsgraph) -> TriangleMesh:
    evaluated = ob.evaluated_get(depsgraph)
    if ob.mode == "EDIT" and ob.data.is_editmode:
        read = partial(cage.read_cage if cage.has_cage(ob) else reading.read_edit_mesh, ob)
        sources = {ob.session_uid, ob.data.session_uid}
        return CACHE.mesh(("edit", ob.session_uid), sources, read) if is_reported_on else read()
    return _evaluated_mesh(evaluated, ob) if is_reported_on else reading.read_evaluated(evaluated)


def _evaluated_mesh(evaluated: Any, owner: Object) -> TriangleMesh:
    """Keyed by the evaluated data, which linked duplicates and instances have in common."""
    data, original = evaluated.data, evaluated.original
    sources = {block.session_uid for block in (owner, original, original.data) if block}
    key = data.as_pointer(), data.session_uid
    return CACHE.mesh(key, sources, partial(reading.read_evaluated, evaluated))


def in_viewport(context: Context) -> Targets:
    """The edited meshes in Edit Mode, and else every surface that a click could select."""
    depsgraph = CACHE.catch_up()
    space = cast(SpaceView3D, context.space_data)
    toggles = tuple([getattr(space, name) for name in _TYPE_TOGGLES])
    key = context.mode, space.as_pointer(), space.local_view is None, toggles
    if targets := CACHE.targets(key):
        return targets
    if context.mode == "EDIT_MESH":
        targets = of_objects(edited_objects(context))
    else:
        meshes, matrices, owners = [], [], []
        for owner, instance in _surfaces(context, depsgraph):
            meshes.append(_evaluated_mesh(instance.object, owner))
            matrices.append(instance.matrix_world.copy())
            owners.append(owner)
        targets = _assemble(meshes, matrices, owners)
    CACHE.keep_targets(key, targets)
    return targets


def edited_objects(context: Context) -> list[Object]:
    space = cast(SpaceView3D, context.space_data)
    shown = [ob for ob in context.objects_in_mode if ob.visible_get(viewport=space)]
    return sorted(shown, key=lambda ob: ob.session_uid)  # Blender's order follows the active one.


def _surfaces(context: Context, depsgraph: Depsgraph) -> Iterator[tuple[Object, Any]]:
    """Each instance with the object that it selects. Curves and text come as mesh instances."""
    selectable = set(context.selectable_objects)
    instance: Any
    for instance in depsgraph.object_instances:
        if instance.object.type == "MESH" and instance.show_self:
            owner = (instance.parent if instance.is_instance else instance.object).original
            if owner in selectable:
                yield owner, instance


def objects_by_uid() -> dict[int, Object]:
    return {ob.session_uid: ob for ob in bpy.context.view_layer.objects}


def material_names(context: Context, faces: list[tuple[int, int]]) -> list[str]:
    """The material of each (part, face) of `in_viewport`, or "" where it has none."""
    names = dict.fromkeys(faces, "")
    parts = {part for part, _ in faces}
    if context.mode == "EDIT_MESH":
        surfaces: Iterable[Any] = edited_objects(context)
    else:
        surfaces = (instance.object for _, instance in _surfaces(context, CACHE.catch_up()))
    for number, ob in enumerate(surfaces):
        if number not in parts:
            continue
        if context.mode == "EDIT_MESH":
            edited = bmesh.from_edit_mesh(ob.data)
            edited.faces.ensure_lookup_table()
            polygons: Any = edited.faces
        else:
            polygons = ob.data.polygons
        slots = [slot.name for slot in ob.material_slots] or [""]
        for face in (face for part, face in faces if part == number):
            names[number, face] = slots[min(polygons[face].material_index, len(slots) - 1)]
    return [names[face] for face in faces]
