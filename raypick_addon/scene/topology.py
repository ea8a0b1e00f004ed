"""How the elements of a mesh adjoin. It is read only for surfaces, paths and symmetry."""

import numpy as np
from bpy.types import Mesh, Object

from ..core.mesh.adjacency import Topology, face_normals
from ..core.mesh.elements import EDGE, FACE, MESH_KINDS, VERT
from ..core.mesh.triangles import TriangleMesh
from . import depsgraphs, reading
from .reading import attribute, mesh_of

_MARKS = {"SHARP": ("sharp_edge",), "SEAM": (".uv_seam", "uv_seam")}
_HIDDEN = {VERT: ".hide_vert", EDGE: ".hide_edge", FACE: ".hide_poly"}


def is_known(surface: TriangleMesh) -> bool:
    """Return whether the topology that belongs to this surface has been read already."""
    return surface.derived.find("topology") is not None


def of_object(ob: Object, surface: TriangleMesh) -> Topology:
    """Return the topology of the edit mesh in Edit Mode, and else that of the evaluated mesh.

    It is kept with `surface`, which was read from the same state of the mesh.
    """

    def read() -> Topology:
        if reading.is_edited(ob):
            with reading.edit_mesh_copy(ob, reading.may_track_vertex_order(ob)) as mesh:
                return _read(mesh, skips_hidden=True)
        evaluated = ob.evaluated_get(depsgraphs.Chooser().of(ob).depsgraph)
        with reading.plain_mesh(evaluated) as mesh:
            return _read(mesh, skips_hidden=False)

    return surface.derived.get("topology", read)


def of_original(ob: Object, surface: TriangleMesh) -> Topology:
    """Return the topology of the mesh before its modifiers, which a face mask is made of."""
    return surface.derived.get("topology", lambda: _read(mesh_of(ob), skips_hidden=True))


def _read(mesh: Mesh, skips_hidden: bool) -> Topology:
    is_shown = {}
    for kind in MESH_KINDS:
        is_hidden = attribute(mesh, _HIDDEN[kind], bool) if skips_hidden else None
        count = reading.element_count(mesh, kind)
        is_shown[kind] = np.ones(count, bool) if is_hidden is None else ~is_hidden
    count = len(mesh.polygons)
    positions, triangles, faces = reading.triangulated(mesh)
    # A face has two corners more than it has triangles, and these are far quicker to read.
    corner_faces = np.repeat(np.arange(count, dtype=np.int32), np.bincount(faces) + 2)
    is_kept = is_shown[FACE][corner_faces]
    kept = slice(None) if is_kept.all() else is_kept
    corner_edges, corner_vertices = (
        attribute(mesh, name, np.int32) if count else corner_faces
        for name in (".corner_edge", ".corner_vert")
    )
    uv_map = mesh.uv_layers.active if count else None
    materials = attribute(mesh, "material_index", np.int32)
    return Topology(
        positions=positions,
        edges=np.ascontiguousarray(reading.edges_of(mesh)),
        corner_faces=corner_faces[kept],
        corner_edges=corner_edges[kept],
        corner_vertices=corner_vertices[kept],
        uvs=attribute(mesh, uv_map.name, np.float32, "vector", 2)[kept] if uv_map else None,
        normals=face_normals(positions, triangles, faces),
        materials=np.zeros(count, np.int32) if materials is None else materials,
        marks={
            mark: attribute(mesh, name, bool)
            for mark, names in _MARKS.items()
            for name in names
            if name in mesh.attributes
        },
        is_shown=is_shown,
        hidden_corners=np.array(
            [each[~is_kept] for each in (corner_faces, corner_edges, corner_vertices)]
        ),
    )
