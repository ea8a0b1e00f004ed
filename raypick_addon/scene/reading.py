"""Blender meshes as arrays, by the reads that are plain memory copies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Floats, Ints, chunks

HELPER_NAME = ".raypick"


def attribute(mesh: Mesh, name: str, dtype: type, field: str = "value", width: int = 1) -> Any:
    """The values of an attribute, as (n,) or (n, width). None if the mesh has none of that name."""
    found: Any = mesh.attributes.get(name)
    if found is None:
        return None
    values: Any = np.empty(len(found.data) * width, dtype)
    found.data.foreach_get(field, values)
    return values if width == 1 else values.reshape(-1, width)


def triangulated(mesh: Mesh) -> tuple[Floats, Ints, Ints]:
    """Positions, triangles and each triangle's polygon, split as Blender draws them."""
    count = len(mesh.polygons)
    if count == 0:
        return np.empty((3, 0), np.float32), np.empty((3, 0), np.int32), np.empty(0, np.int32)
    positions = attribute(mesh, "position", np.float32, "vector", 3)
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


def _scratch_file() -> Any:
    """Data outside the user's file, which no depsgraph or render hears of."""
    return bpy.data.temp_data()


@contextmanager
def evaluated_copy(evaluated: Object) -> Iterator[Any]:
    """Not by `to_mesh`, which would free the mesh that a script got from it."""
    with _scratch_file() as data:
        mesh = data.meshes.new_from_object(evaluated)
        try:
            yield mesh
        finally:
            mesh.materials.clear()  # Or they would keep a user.


@contextmanager
def edit_mesh_copy(ob: Any, keeps_order: bool) -> Iterator[Any]:
    """`keeps_order` spares each vertex's old index, which `to_mesh` overwrites."""
    edited = bmesh.from_edit_mesh(ob.data)
    with _scratch_file() as data:
        mesh = data.meshes.new(HELPER_NAME)
        source = edited.copy() if keeps_order else edited
        source.to_mesh(mesh)
        if keeps_order:
            source.free()
        yield mesh


def meshes_that_track_vertex_order() -> set[Any]:
    """Those whose hooks or vertex children need the old indices on leaving Edit Mode."""
    found = set()
    for ob in bpy.data.objects:
        if ob.parent and ob.parent_type in ("VERTEX", "VERTEX_3"):
            found.add(ob.parent.data)
        if any(modifier.type == "HOOK" for modifier in ob.modifiers):
            found.add(ob.data)
    return found


def read_evaluated(evaluated: Object) -> TriangleMesh:
    """The surface of Object Mode, where hidden faces show too."""
    mesh: Any = evaluated.data
    if not (mesh.original or mesh).is_editmode:
        return TriangleMesh(*triangulated(mesh))
    with evaluated_copy(evaluated) as copy:  # It is held as a BMesh.
        return TriangleMesh(*triangulated(copy))


def read_unhidden(mesh: Mesh) -> TriangleMesh:
    positions, triangles, faces = triangulated(mesh)
    hidden = attribute(mesh, ".hide_poly", bool)
    if hidden is not None:
        shown = ~hidden[faces]
        triangles, faces = triangles.compress(shown, axis=1), faces[shown]
    return TriangleMesh(positions, triangles, faces)
