"""Single elements of an edit mesh, and what Blender knows of them."""

from collections.abc import Sequence
from typing import Any

import bpy
from bmesh.types import BMEdge, BMesh, BMFace, BMVert
from bpy.types import Mesh, Object
from mathutils import Vector

from ..core.mesh.elements import EDGE, FACE, VERT, ElementRef, Kind
from .held_bmeshes import BMESHES
from .owners import Owner
from .reading import mesh_of

BMElement = BMVert | BMEdge | BMFace
KIND_OF = {BMVert: VERT, BMEdge: EDGE, BMFace: FACE}
# Whether Blender's path of edges refuses an edge whose far vertex its search has reached already.
PATHS_AVOID_REACHED_VERTICES = bpy.app.version >= (4, 5)


def object_of(owner: Owner) -> Object:
    """Return the object of the context's view layer that an owner names."""
    objects = bpy.context.view_layer.objects
    found = objects.get(owner.name)
    if found and found.session_uid == owner.session_uid:
        return found
    return next(ob for ob in objects if ob.session_uid == owner.session_uid)  # A linked namesake.


def sequence(bm: BMesh, kind: Kind) -> Any:
    """Return `bm.verts`, `bm.edges` or `bm.faces`, ready to be indexed."""
    elements: Any = {VERT: bm.verts, EDGE: bm.edges, FACE: bm.faces}[kind]
    elements.ensure_lookup_table()
    return elements


def bmesh_of(mesh: Mesh) -> BMesh:
    """Return the edit mesh, and hold on to it. During a render this raises an error."""
    return BMESHES.hold(mesh)


def elements_of(owner: Owner, kind: Kind) -> Any:
    """Return the `sequence` of one kind in the edit mesh of an owner."""
    return sequence(bmesh_of(mesh_of(object_of(owner))), kind)


def is_selected(owner: Owner, element: ElementRef) -> bool:
    return bool(elements_of(owner, element.kind)[element.index].select)


def indices_of(bm: BMesh, kind: Kind, members: Sequence[BMElement]) -> list[int]:
    """Return the indices of these elements. Numbering all takes long, and is seldom needed."""
    elements = sequence(bm, kind)
    if not all(
        0 <= each.index < len(elements) and elements[each.index] == each for each in members
    ):
        elements.index_update()
    return [each.index for each in members]


def path_source(ob: Object) -> tuple[Kind, int] | None:
    """Return the kind and the index of the element that a shortest path would start from."""
    bm = bmesh_of(mesh_of(ob))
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
    normal = (matrix @ local).normalized()
    return normal.x, normal.y, normal.z


def material_name(owner: Owner, kind: Kind, index: int) -> str:
    """Return the material of a face, or of the first face at a vertex or an edge."""
    element = elements_of(owner, kind)[index]
    faces = [element] if kind == FACE else element.link_faces
    return slot_name(object_of(owner), faces[0].material_index) if faces else ""


def slot_name(ob: Object, index: int) -> str:
    slots = ob.material_slots
    return str(slots[min(index, len(slots) - 1)].name) if slots else ""
