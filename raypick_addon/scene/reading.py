"""Blender meshes as arrays, by the reads that are plain memory copies."""

from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.arrays import Floats, Ints, chunks
from ..core.mesh import TriangleMesh

HELPER_NAME = ".raypick"


def attribute(mesh: Mesh, name: str, dtype: type) -> Any:
    """The values of a scalar attribute, or None if the mesh has none of that name."""
    found: Any = mesh.attributes.get(name)
    if found is None:
        return None
    values: Any = np.empty(len(found.data), dtype)
    found.data.foreach_get("value", values)
    return values


def triangulated(mesh: Mesh) -> tuple[Floats, Ints, Ints]:
    """Positions, triangles and each triangle's polygon, split as Blender draws them."""
    count = len(mesh.polygons)
    if count == 0:
        return np.empty((3, 0), np.float32), np.empty((3, 0), np.int32), np.empty(0, np.int32)
    source: Any = mesh
    positions = np.empty((len(mesh.vertices), 3), np.float32)
    source.attributes["position"].data.foreach_get("vector", positions.ravel())
    loop_vertices = attribute(mesh, ".corner_vert", np.int32)
    if len(loop_vertices) == 3 * count:  # All triangles, as in a scan: nothing to split.
        return positions.T, loop_vertices.reshape(-1, 3).T, np.arange(count, dtype=np.int32)
    return positions.T, *_split_polygons(mesh, loop_vertices)


def _split_polygons(mesh: Any, loop_vertices: Ints) -> tuple[Ints, Ints]:
    count = len(mesh.loop_triangles)
    # Unsigned, as Blender stores them: any other type takes a path a hundred times slower.
    loops = np.empty((count, 3), np.uint32)
    mesh.loop_triangles.foreach_get("loops", loops.ravel())
    triangles, polygons = np.empty((3, count), np.int32), np.empty(count, np.int32)
    for chunk in chunks(count):
        triangles[:, chunk] = loop_vertices.take(loops[chunk].T)
    mesh.loop_triangle_polygons.foreach_get("value", polygons)
    return triangles, polygons


def read_evaluated(evaluated: Object) -> TriangleMesh:
    """The surface of Object Mode, where hidden faces show too."""
    mesh: Any = evaluated.data
    if not mesh.original.is_editmode:
        return TriangleMesh(*triangulated(mesh))
    try:  # Another object is editing this mesh, so it is held as a BMesh.
        return TriangleMesh(*triangulated(evaluated.to_mesh()))
    finally:
        evaluated.to_mesh_clear()


def read_edit_mesh(ob: Object) -> TriangleMesh:
    scratch = bpy.data.meshes.new(HELPER_NAME)
    try:
        write_edit_mesh(ob, scratch)
        positions, triangles, faces = triangulated(scratch)
        hidden = attribute(scratch, ".hide_poly", bool)
    finally:
        # Nothing refers to it, so spare Blender the search through the whole file.
        bpy.data.meshes.remove(scratch, do_unlink=False, do_id_user=False, do_ui_user=False)
    if hidden is not None:
        shown = ~hidden[faces]
        triangles, faces = triangles.compress(shown, axis=1), faces[shown]
    return TriangleMesh(positions, triangles, faces)


def write_edit_mesh(ob: Object, target: Mesh) -> None:
    mesh: Any = ob.data
    edited = bmesh.from_edit_mesh(mesh)
    if not _tracks_vertex_order(ob):
        edited.to_mesh(target)
        return
    copy = edited.copy()
    try:
        copy.to_mesh(target)
    finally:
        copy.free()


def _tracks_vertex_order(ob: Object) -> bool:
    """Whether leaving Edit Mode needs each vertex's old index, which `to_mesh` overwrites."""
    mesh: Any = ob.data
    if mesh.shape_keys:
        return True
    users = [ob] if mesh.users == 1 else [user for user in bpy.data.objects if user.data == mesh]
    return any(
        any(modifier.type == "HOOK" for modifier in user.modifiers)
        or any(child.parent_type in ("VERTEX", "VERTEX_3") for child in user.children)
        for user in users
    )
