"""The surface drawn in Edit Mode when modifiers are "On Cage" or shape keys are applied.

Python cannot reach Blender's own cage, so a short-lived copy of the object is evaluated, with
each face's index in an attribute.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ..core.arrays import sort_order
from ..core.mesh import TriangleMesh
from .reading import HELPER_NAME, attribute, triangulated, write_edit_mesh

ORIGINAL_FACE = "raypick_original_face"
# These cannot map their result back to the edit mesh, so no later modifier is on the cage.
ENDS_THE_CAGE = {"BEVEL", "BOOLEAN", "OCEAN", "REMESH", "SCREW", "SKIN", "WIREFRAME"}


def has_cage(ob: Any) -> bool:
    return bool(_cage_modifiers(ob) or (ob.data.shape_keys and ob.use_shape_key_edit_mode))


def _cage_modifiers(ob: Object) -> list[str]:
    shown: list[str] = []
    count = 0
    for modifier in ob.modifiers:
        if not (modifier.show_viewport and modifier.show_in_editmode) or _is_idle(modifier):
            continue
        if modifier.type in ENDS_THE_CAGE:
            break
        shown.append(modifier.name)
        if modifier.show_on_cage:
            count = len(shown)
    return shown[:count]


def _is_idle(modifier: Any) -> bool:
    """Blender skips a modifier that has nothing to do, which then does not end the cage."""
    if modifier.type == "BOOLEAN":
        if modifier.operand_type == "OBJECT":
            return modifier.object is None
        return modifier.collection is None and modifier.solver != "EXACT"
    return bool(modifier.type == "BEVEL" and modifier.width == 0)


def read_cage(ob: Object) -> TriangleMesh:
    with _helper_copy(ob) as helper:
        mesh: Any = helper.data
        hidden = attribute(mesh, ".hide_poly", bool)
        face_count = len(mesh.polygons)
        # Counted from 1, because a face that a modifier makes from nothing gets 0.
        numbers = np.arange(1, face_count + 1, dtype=np.int32)
        mesh.attributes.new(ORIGINAL_FACE, "INT", "FACE").data.foreach_set("value", numbers)
        bpy.context.scene.collection.objects.link(helper)
        cage: Any = helper.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        positions, triangles, polygons = triangulated(cage)
        originals = attribute(cage, ORIGINAL_FACE, np.int32)
        if originals is None or len(originals) != len(cage.polygons):
            originals = np.zeros(len(cage.polygons), np.int32)

    originals[(originals < 0) | (originals > face_count)] = 0
    numbers = originals[polygons]
    order = sort_order(numbers)
    if hidden is not None:
        order = order[~np.append(False, hidden)[numbers[order]]]
    faces = numbers - 1  # Which makes NO_FACE of those with no original.
    return TriangleMesh(positions, triangles.take(order, axis=1), faces[order], polygons[order])


@contextmanager
def _helper_copy(ob: Any) -> Iterator[Object]:
    """A copy of the object that evaluates to its cage, and is gone afterwards come what may."""
    with ExitStack() as cleanup:
        mesh = ob.data.copy()  # A new mesh would lack the shape keys and vertex groups.
        cleanup.callback(bpy.data.meshes.remove, mesh)
        helper = ob.copy()
        cleanup.callback(bpy.data.objects.remove, helper)
        helper.name, helper.data = HELPER_NAME, mesh
        # The copies hold the current values, which animation would replace by the keyed ones.
        for data in filter(None, (helper, mesh, mesh.shape_keys)):
            data.animation_data_clear()
        write_edit_mesh(ob, mesh)

        wanted = _cage_modifiers(ob)
        for modifier in helper.modifiers:
            modifier.show_viewport = modifier.name in wanted
        if mesh.shape_keys and not ob.use_shape_key_edit_mode:
            helper.show_only_shape_key = True
            helper.active_shape_key.mute, helper.active_shape_key.vertex_group = False, ""
        yield helper
