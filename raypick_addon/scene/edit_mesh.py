"""Single elements of an edit mesh, and what Blender knows of them."""

from typing import Any

import bmesh
import bpy
from mathutils import Vector

from ..core.mesh.elements import EDGE, FACE, VERT
from .cache import CACHE, Owner

KIND_OF = {bmesh.types.BMVert: VERT, bmesh.types.BMEdge: EDGE, bmesh.types.BMFace: FACE}


def object_of(owner: Owner) -> Any:
    objects: Any = bpy.context.view_layer.objects
    found = objects.get(owner.name)
    if found and found.session_uid == owner.session_uid:
        return found
    return next(ob for ob in objects if ob.session_uid == owner.session_uid)  # A linked namesake.


def sequence(bm: Any, kind: str) -> Any:
    elements = {VERT: bm.verts, EDGE: bm.edges, FACE: bm.faces}[kind]
    elements.ensure_lookup_table()
    return elements


def bmesh_of(mesh: Any) -> Any:
    """Held on to: dropping it ends its elements, and reaching one again takes a pass over all."""
    CACHE.bmeshes[mesh.session_uid] = bm = bmesh.from_edit_mesh(mesh)
    return bm


def elements_of(owner: Owner, kind: str) -> Any:
    return sequence(bmesh_of(object_of(owner).data), kind)


def active_kind(ob: Any) -> str | None:
    """Of the element that a shortest path would start from."""
    bm = bmesh_of(ob.data)
    if bm.select_history.active:
        return KIND_OF[type(bm.select_history.active)]
    return FACE if bm.faces.active and bm.faces.active.select and FACE in bm.select_mode else None


def normal_of(owner: Owner, kind: str, index: int) -> tuple[float, float, float]:
    """Of a vertex or an edge, in world space."""
    element = elements_of(owner, kind)[index]
    local = sum((vertex.normal for vertex in getattr(element, "verts", [element])), Vector())
    matrix = object_of(owner).matrix_world.to_3x3().inverted_safe().transposed()
    x, y, z = (matrix @ local).normalized()
    return x, y, z


def material_name(owner: Owner, kind: str, index: int) -> str:
    """Of a face, or of the first face at a vertex or an edge."""
    element = elements_of(owner, kind)[index]
    faces = [element] if kind == FACE else element.link_faces
    return slot_name(object_of(owner), faces[0].material_index) if faces else ""


def slot_name(ob: Any, index: int) -> str:
    slots = ob.material_slots
    return str(slots[min(index, len(slots) - 1)].name) if slots else ""
