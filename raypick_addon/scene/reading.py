"""Reading Blender's meshes into arrays, by those of its calls that are plain memory copies."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

import bmesh
import bpy
import numpy as np
from bpy.types import ID, BlendData, Curves, Mesh, Object, PointCloud
from numpy.typing import NDArray

from ..core.mesh.elements import EDGE, FACE, VERT, Kind
from ..core.mesh.primitives import Primitives
from ..core.mesh.triangles import NO_FACE, TriangleMesh
from ..core.numeric.arrays import Floats, Ints, Mask, chunks, sort_order

HELPER_NAME = ".raypick"
Geometry = Mesh | Curves | PointCloud

# In Blender 4, the manager of `temp_data()` refers to its data without counting that reference. If
# both were freed, the data would be freed twice, and Python would crash at some later time. So
# these two small wrappers are kept for good, although the meshes behind them are freed.
_TEMP_DATA_LACKS_A_REFERENCE = bpy.app.version < (5, 2)
_kept_wrappers: list[object] = []
# An array that holds itself is never collected, so the list also outlasts Python's own shutdown.
_anchor = np.empty(2, object)
_anchor[0], _anchor[1] = _kept_wrappers, _anchor


def mesh_of(ob: Object) -> Mesh:
    """Return the data of an object that is known to be a mesh."""
    return cast(Mesh, ob.data)


def attribute(
    geometry: Geometry, name: str, dtype: type, field: str = "value", width: int = 1
) -> NDArray[Any] | None:
    """Return the values of an attribute as (n,) or (n, width), or None if there is no such one."""
    found: Any = geometry.attributes.get(name)
    if found is None:
        return None
    values: NDArray[Any] = np.empty(len(found.data) * width, dtype)
    found.data.foreach_get(field, values)
    return values if width == 1 else values.reshape(-1, width)


def triangulated(mesh: Mesh) -> tuple[Floats, Ints, Ints]:
    """Return (3, vertex) positions, (3, n) triangles, and the (n,) polygon of each triangle.

    Polygons are split as Blender draws them.
    """
    count = len(mesh.polygons)
    positions = positions_of(mesh)
    if count == 0:
        return positions, np.empty((3, 0), np.int32), np.empty(0, np.int32)
    loop_vertices = attribute(mesh, ".corner_vert", np.int32)
    if len(loop_vertices) == 3 * count:  # All triangles, as in a scan: nothing to split.
        return positions, loop_vertices.reshape(-1, 3).T, np.arange(count, dtype=np.int32)
    return positions, *_split_polygons(mesh, loop_vertices)


def triangle_corners(mesh: Mesh) -> Ints:
    """Return the (n, 3) face corners, or loops, of the mesh's triangles."""
    # Unsigned, as Blender stores them: any other type takes a path a hundred times slower.
    loops = np.empty((len(mesh.loop_triangles), 3), np.uint32)
    mesh.loop_triangles.foreach_get("loops", loops.ravel())
    return loops


def _split_polygons(mesh: Mesh, loop_vertices: Ints) -> tuple[Ints, Ints]:
    """Return the (3, n) vertices of the triangles, and the (n,) polygon of each."""
    loops = triangle_corners(mesh)
    count = len(loops)
    triangles = np.empty((3, count), np.int32)
    polygons = np.empty(count, np.int32)
    for chunk in chunks(count):
        triangles[:, chunk] = loop_vertices.take(loops[chunk].T)
    mesh.loop_triangle_polygons.foreach_get("value", polygons)
    return triangles, polygons


@contextmanager
def scratch_file() -> Iterator[BlendData]:
    """Yield a `BlendData` outside the user's file, which no depsgraph or render hears of."""
    temporary: Any = bpy.data.temp_data()
    with temporary as data:
        if _TEMP_DATA_LACKS_A_REFERENCE:
            _kept_wrappers.append((temporary, data))
        yield data


@contextmanager
def evaluated_copy(evaluated: Object) -> Iterator[Mesh]:
    """Yield a temporary copy of an evaluated object's mesh.

    `to_mesh` will not do, since it would free the mesh that a script has got from that call.
    """
    with scratch_file() as data:
        mesh = data.meshes.new_from_object(evaluated)
        try:
            yield mesh
        finally:
            # Or its materials would keep a user. Clearing them makes Blender update every object.
            data.meshes.remove(mesh, do_unlink=False)


@contextmanager
def edit_mesh_copy(ob: Object, keeps_order: bool) -> Iterator[Mesh]:
    """Yield a temporary `new_edit_mesh_copy`."""
    with scratch_file() as data:
        yield new_edit_mesh_copy(data, ob, keeps_order)


def new_edit_mesh_copy(data: BlendData, ob: Object, keeps_order: bool) -> Mesh:
    """Add a Mesh with the present state of an object's edit mesh to a scratch file.

    `to_mesh` overwrites the index that each vertex had on entering Edit Mode, which shape keys and
    hooks need. `keeps_order` preserves it, at the cost of one more copy.
    """
    edited = bmesh.from_edit_mesh(mesh_of(ob))
    mesh = data.meshes.new(HELPER_NAME)
    source = edited.copy() if keeps_order else edited
    source.to_mesh(mesh)
    if keeps_order:
        source.free()
    return mesh


def may_track_vertex_order(ob: Object) -> bool:
    """Return whether a copy of an edit mesh should be made with `keeps_order`."""
    mesh = mesh_of(ob)
    # For a small mesh in a large file, the extra copy is quicker than finding out.
    is_small = len(bmesh.from_edit_mesh(mesh).verts) < len(bpy.data.objects)
    return bool(mesh.shape_keys) or is_small or mesh in _meshes_that_track_vertex_order()


def _meshes_that_track_vertex_order() -> set[ID]:
    """Return the meshes whose hooks or vertex children need `keeps_order`."""
    found: set[ID] = set()
    for ob in bpy.data.objects:
        if ob.parent and ob.parent_type in ("VERTEX", "VERTEX_3"):
            found.add(ob.parent.data)
        if any(modifier.type == "HOOK" for modifier in ob.modifiers):
            found.add(ob.data)
    return found


def is_edited(ob: Object) -> bool:
    """Return whether a mesh object's data is in Edit Mode."""
    return bool(ob.mode == "EDIT" and mesh_of(ob).is_editmode)


def plain_mesh(evaluated: Object) -> AbstractContextManager[Mesh]:
    """Return a context with an evaluated object's mesh, copied if it is held as a BMesh."""
    mesh = mesh_of(evaluated)
    original = mesh.original or mesh
    return evaluated_copy(evaluated) if original.is_editmode else nullcontext(mesh)


def read_evaluated(evaluated: Object, with_wires: bool = False) -> TriangleMesh:
    """Return an object's surface as in Object Mode, where hidden faces show too."""
    with plain_mesh(evaluated) as mesh:
        return read_elements(mesh, dict.fromkeys((VERT, EDGE, FACE) if with_wires else (FACE,)))


def read_converted(evaluated: Object) -> TriangleMesh:
    """Return the mesh that a curve converts to, with its vertices and edges."""
    with evaluated_copy(evaluated) as mesh:
        return read_elements(mesh, dict.fromkeys((VERT, EDGE, FACE)))


def hidden_elements(mesh: Mesh, with_wires: bool) -> dict[Kind, Mask | None]:
    """Return by kind which elements are hidden, or None for a kind of which none is."""
    names = {FACE: ".hide_poly", VERT: ".hide_vert", EDGE: ".hide_edge"}
    return {kind: attribute(mesh, names[kind], bool) for kind in (names if with_wires else [FACE])}


def element_count(mesh: Mesh, kind: Kind) -> int:
    """Return the number of vertices, edges or faces."""
    return {VERT: len(mesh.vertices), EDGE: len(mesh.edges), FACE: len(mesh.polygons)}[kind]


def positions_of(mesh: Mesh) -> Floats:
    """Return the (3, n) float32 positions of the vertices."""
    found = attribute(mesh, "position", np.float32, "vector", 3) if len(mesh.vertices) else None
    return np.empty((3, 0), np.float32) if found is None else found.T


def edges_of(mesh: Mesh) -> Ints:
    """Return the (2, n) vertices of the edges."""
    found = attribute(mesh, ".edge_verts", np.int32, width=2) if len(mesh.edges) else None
    return np.empty((2, 0), np.int32) if found is None else found.T


def face_sizes(mesh: Mesh) -> Ints:
    """Return the number of corners of each face."""
    sizes = np.empty(len(mesh.polygons), np.int32)
    mesh.polygons.foreach_get("loop_total", sizes)
    return sizes


def group_weights(mesh: Mesh, group: int) -> Floats:
    """Return the (n,) weights of a vertex group. Blender offers no quicker way than this loop."""
    weights = np.zeros(len(mesh.vertices), np.float32)
    for vertex in mesh.vertices:
        for membership in vertex.groups:
            if membership.group == group:
                weights[vertex.index] = membership.weight
    return weights


def connections_of(mesh: Mesh) -> Ints:
    """Return the element counts, face corners and edges of a mesh in one array, to compare."""
    counts = np.array([element_count(mesh, kind) for kind in (VERT, EDGE, FACE)], np.int32)
    corners = attribute(mesh, ".corner_vert", np.int32) if len(mesh.polygons) else counts
    return np.concatenate([counts, corners, edges_of(mesh).T.ravel()])


def read_elements(
    mesh: Mesh, hidden: dict[Kind, Mask | None], originals: dict[Kind, Ints] | None = None
) -> TriangleMesh:
    """Return the surface, and the other kinds that `hidden` has, less the hidden elements.

    For a cage, `originals` has by kind the element of the edit mesh that each one comes from, or
    -1. `hidden` then refers to the edit mesh.
    """
    positions, triangles, polygons = triangulated(mesh)
    which, faces = _shown(polygons, hidden[FACE], originals[FACE] if originals else None, NO_FACE)
    surface = TriangleMesh(
        positions, triangles[:, which], faces, polygons[which] if originals else None
    )
    for kind in hidden.keys() - {FACE}:
        own = np.arange(element_count(mesh, kind), dtype=np.int32)
        which, elements = _shown(own, hidden[kind], originals[kind] if originals else None, 0)
        indices = own[None] if kind == VERT else edges_of(mesh)
        surface.wires[kind] = Primitives(positions, indices[:, which], elements, bool(originals))
    return surface


def _shown(
    own: Ints, hidden: Mask | None, originals: Ints | None, least: int
) -> tuple[Ints | slice, Ints]:
    """Return the indices of the primitives to keep, sorted by element, and each one's element.

    `own` has each primitive's element in this mesh. One whose original is below `least` is dropped.
    """
    if originals is None and hidden is None:
        return slice(None), own
    if originals is None:
        which = np.flatnonzero(~hidden[own])
        return which, own[which]
    own = originals[own]
    order = sort_order(own + 1)
    order = order[own[order] >= least]
    if hidden is not None:
        # The appended flag answers for the index -1, since an element with no original shows.
        order = order[~np.append(hidden, False)[own[order]]]
    return order, own[order]
