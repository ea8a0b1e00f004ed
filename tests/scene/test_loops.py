"""Our loops and rings beside those of Blender's operators, from every edge of some meshes."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

from raypick_addon.scene import loops
from tests import scenes


def flawed_grid():
    """With holes, n-gons, triangles, a fin, wires and a hidden face."""
    bm = scenes.edit_mesh(scenes.edit(scenes.add_grid(7)))
    faces, edges, verts = list(bm.faces), list(bm.edges), list(bm.verts)
    fin = [edge for edge in edges if {vertex.index for vertex in edge.verts} <= {49, 50, 51, 52}]
    bmesh.ops.extrude_edge_only(bm, edges=fin)
    bmesh.ops.dissolve_faces(bm, faces=faces[:3])
    bmesh.ops.dissolve_faces(bm, faces=faces[23:25])
    bmesh.ops.triangulate(bm, faces=[faces[12]])
    bmesh.ops.delete(bm, geom=[faces[29]], context="FACES_ONLY")
    tip = bmesh.ops.extrude_vert_indiv(bm, verts=[verts[39]])["verts"]
    bmesh.ops.extrude_vert_indiv(bm, verts=tip)
    faces[20].hide_set(True)


def two_ngons():
    """They meet along one edge, and share a border."""
    bm = scenes.edit_mesh(scenes.edit(scenes.add_grid(4)))
    faces = list(bm.faces)
    bmesh.ops.dissolve_faces(bm, faces=faces[:2])
    bmesh.ops.dissolve_faces(bm, faces=faces[2:4])


MESHES = {
    "two n-gons": two_ngons,
    "flawed grid": flawed_grid,
    "monkey": lambda: scenes.add_monkey(enter_editmode=True),
    "cylinder": lambda: bpy.ops.mesh.primitive_cylinder_add(vertices=6, enter_editmode=True),
    "disc": lambda: bpy.ops.mesh.primitive_circle_add(
        vertices=7, fill_type="NGON", enter_editmode=True
    ),
    "sphere": lambda: bpy.ops.mesh.primitive_uv_sphere_add(
        segments=6, ring_count=4, enter_editmode=True
    ),
}


def blenders(is_ring):
    if bpy.app.version < (5, 1):
        bpy.ops.mesh.loop_multi_select(ring=is_ring)
    else:
        (bpy.ops.mesh.select_edge_ring_multi if is_ring else bpy.ops.mesh.select_edge_loop_multi)()


@pytest.mark.parametrize("is_ring", [False, True])
@pytest.mark.parametrize("mesh", MESHES)
def test_from_each_edge(mesh, is_ring):
    MESHES[mesh]()
    bpy.ops.mesh.select_mode(type="EDGE")
    bm, wrong = scenes.edit_mesh(bpy.context.edit_object), []
    for index in np.random.default_rng(0).permutation(len(bm.edges))[:150].tolist():
        edge = bm.edges[index]
        if not edge.hide:
            bpy.ops.mesh.select_all(action="DESELECT")
            edge.select = True
            blenders(is_ring)
            ours = sorted(
                each.index for each in (loops.edge_ring if is_ring else loops.edge_loop)(edge)
            )
            theirs = [each.index for each in bm.edges if each.select]
            wrong += [(index, ours, theirs)] * (ours != theirs)
    assert wrong == []


DELIMITS = [
    ("edge_loop", {"NGONS", "OUTER_CORNERS"}),
    ("edge_loop", set()),
    ("edge_loop", {"INNER_CORNERS", "NGONS"}),
    ("edge_loop", {"SEAM", "SHARP", "OUTER_CORNERS"}),
    ("edge_ring", {"NGONS", "SEAM", "MATERIAL"}),
    ("edge_ring", {"SHARP"}),
    ("face_loop", set()),
    ("face_loop", {"SEAM", "SHARP", "MATERIAL"}),
]


@pytest.mark.skipif(not loops.HAS_DELIMIT, reason="Older releases have no Delimit options")
@pytest.mark.usefixtures("viewport")
@pytest.mark.parametrize(("walk", "delimit"), DELIMITS)
@pytest.mark.parametrize("mesh", MESHES)
def test_with_delimit_options(mesh, walk, delimit):
    MESHES[mesh]()
    bpy.ops.mesh.select_mode(type="FACE" if walk == "face_loop" else "EDGE")
    bm, rng, wrong = scenes.edit_mesh(bpy.context.edit_object), np.random.default_rng(0), []
    for edge in bm.edges:
        edge.seam, edge.smooth = rng.random() < 0.1, rng.random() > 0.05
    for face in bm.faces:
        face.material_index = int(rng.random() < 0.1)
    operator = bpy.ops.mesh.edgering_select if walk == "edge_ring" else bpy.ops.mesh.loop_select
    for index in rng.permutation(len(bm.edges))[:150].tolist():
        edge = bm.edges[index]
        if edge.hide or (walk == "face_loop" and not edge.is_manifold):
            continue
        bpy.ops.mesh.select_all(action="DESELECT")
        operator(object_index=0, edge_index=index, **{f"delimit_{walk}": delimit})
        ours = sorted(each.index for each in getattr(loops, walk)(edge, delimit))
        theirs = [e.index for e in (bm.faces if walk == "face_loop" else bm.edges) if e.select]
        if ours != theirs:
            wrong.append((index, ours, theirs))
    assert wrong == []
