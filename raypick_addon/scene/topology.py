"""How the faces of a mesh adjoin. Read only when a surface is asked for."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..core.mesh.adjacency import Topology, face_normals
from ..core.mesh.triangles import TriangleMesh
from . import depsgraphs, reading
from .reading import attribute

_MARKS = {"SHARP": ("sharp_edge",), "SEAM": (".uv_seam", "uv_seam")}
# Each lasts as long as the surface that was read from the same state of the mesh.
_known: WeakKeyDictionary[TriangleMesh, Topology] = WeakKeyDictionary()


def of_object(ob: Any, surface: TriangleMesh) -> Topology:
    """Of the edit mesh in Edit Mode, whatever the cage, and else of the evaluated mesh."""
    if surface not in _known:
        if reading.is_edited(ob):
            ordered = reading.meshes_that_track_vertex_order()
            with reading.edit_mesh_copy(ob, bool(ob.data.shape_keys) or ob.data in ordered) as mesh:
                _known[surface] = _read(mesh, skips_hidden=True)
        else:
            evaluated = ob.evaluated_get(depsgraphs.Chooser().of(ob).depsgraph)
            with reading.plain_mesh(evaluated) as mesh:
                _known[surface] = _read(mesh, skips_hidden=False)
    return _known[surface]


def _read(mesh: Any, skips_hidden: bool) -> Topology:
    count, edges = len(mesh.polygons), reading.edges_of(mesh)
    positions, triangles, faces = reading.triangulated(mesh)
    normals = face_normals(positions, triangles, faces)
    # A face has two corners more than it has triangles, and these are far quicker to read.
    corner_faces = np.repeat(np.arange(count, dtype=np.int32), np.bincount(faces) + 2)
    corner_edges = attribute(mesh, ".corner_edge", np.int32) if count else corner_faces
    if skips_hidden and (is_hidden := attribute(mesh, ".hide_poly", bool)) is not None:
        is_shown = ~is_hidden[corner_faces]
        corner_faces, corner_edges = corner_faces[is_shown], corner_edges[is_shown]
    if skips_hidden and (is_hidden := attribute(mesh, ".hide_edge", bool)) is not None:
        edges = np.where(is_hidden, 0, edges)
    marks = {
        mark: attribute(mesh, name, bool)
        for mark, names in _MARKS.items()
        for name in names
        if name in mesh.attributes
    }
    materials = attribute(mesh, "material_index", np.int32)
    materials = np.zeros(count, np.int32) if materials is None else materials
    return Topology(corner_faces, corner_edges, edges, normals, materials, marks)
