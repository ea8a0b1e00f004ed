"""Single elements of an edit mesh, and what Blender knows of them."""

from typing import Any

import bmesh
import bpy
from mathutils import Vector

from ..core.mesh.elements import EDGE, FACE, VERT, Element, Kind
from . import scratch
from .cache import CACHE, Owner

KIND_OF = {bmesh.types.BMVert: VERT, bmesh.types.BMEdge: EDGE, bmesh.types.BMFace: FACE}


def object_of(owner: Owner) -> Any:
    objects: Any = bpy.context.view_layer.objects
    found = objects.get(owner.name)
    if found and found.session_uid == owner.session_uid:
        return found
    return next(ob for ob in objects if ob.session_uid == owner.session_uid)  # A linked namesake.


def sequence(bm: Any, kind: Kind) -> Any:
    elements = {VERT: bm.verts, EDGE: bm.edges, FACE: bm.faces}[kind]
    elements.ensure_lookup_table()
    return elements


def bmesh_of(mesh: Any) -> Any:
    """Return the edit mesh, and hold on to it.

    Dropping it would end its elements, and reaching one again would take a pass over all of them.
    """
    CACHE.bmeshes[mesh.session_uid] = bm = bmesh.from_edit_mesh(mesh)
    return bm


def can_look() -> bool:
    """Return whether a mere hover may touch the elements of an edit mesh.

    The first touch moves their data to make room for Python, which crashes a render that is
    reading them from its own thread.
    """
    return not scratch.is_file_in_use()


def elements_of(owner: Owner, kind: Kind) -> Any:
    return sequence(bmesh_of(object_of(owner).data), kind)


def is_selected(owner: Owner, element: Element) -> bool:
    return bool(elements_of(owner, element.kind)[element.index].select)


def indices_of(bm: Any, kind: Kind, members: list[Any]) -> list[int]:
    """Return the indices of these elements. Numbering all takes long, and is seldom needed."""
    elements = sequence(bm, kind)
    if not all(
        0 <= each.index < len(elements) and elements[each.index] == each for each in members
    ):
        elements.index_update()
    return [each.index for each in members]


def path_source(ob: Any) -> tuple[Kind, int] | None:
    """Return the kind and the index of the element that a shortest path would start from."""
    bm = bmesh_of(ob.data)
    source = bm.select_history.active
    if source is None and FACE in bm.select_mode and bm.faces.active and bm.faces.active.select:
        source = bm.faces.active
    if source is None:
        return None
    kind = KIND_OF[type(source)]
    return kind, indices_of(bm, kind, [source])[0]


def normal_of(owner: Owner, kind: Kind, index: int) -> tuple[float, float, float]:
    """Return the element's normal in world space. An edge has the mean of its vertices'."""
    element = elements_of(owner, kind)[index]
    local = sum((each.normal for each in (element.verts if kind == EDGE else [element])), Vector())
    matrix = object_of(owner).matrix_world.to_3x3().inverted_safe().transposed()
    x, y, z = (matrix @ local).normalized()
    return x, y, z


def material_name(owner: Owner, kind: Kind, index: int) -> str:
    """Return the material of a face, or of the first face at a vertex or an edge."""
    element = elements_of(owner, kind)[index]
    faces = [element] if kind == FACE else element.link_faces
    return slot_name(object_of(owner), faces[0].material_index) if faces else ""


def slot_name(ob: Any, index: int) -> str:
    slots = ob.material_slots
    return str(slots[min(index, len(slots) - 1)].name) if slots else ""
