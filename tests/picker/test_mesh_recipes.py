"""The recipes of docs/mesh-recipes.md on an imported model, beside Blender's BVHTree."""

import re
from pathlib import Path

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from tests import scenes, shapes

PAGE = Path(__file__).parents[2] / "docs" / "mesh-recipes.md"


def recipe(name):
    """A function of the page, without its example."""
    blocks = re.findall(r"```python\n(.*?)# Example", PAGE.read_text("utf-8"), re.S)
    names = {}
    exec(next(block for block in blocks if f"def {name}(" in block), names)
    return names[name]


@pytest.fixture
def model(tmp_path):
    """A bumpy ring of warped quads from an OBJ file in millimetres, turned and unevenly scaled."""
    vertices, quads = shapes.torus(32, 16)
    scenes.add(100 * (vertices + 0.05 * np.sin(5 * vertices[:, [1, 2, 0]])), quads)
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "part.obj"), export_materials=False)
    scenes.clear()
    bpy.ops.wm.obj_import(filepath=str(tmp_path / "part.obj"))
    ob = bpy.context.selected_objects[0]
    ob.rotation_euler, ob.scale, ob.location = (1.4, 0.3, 0.5), (1.3, 0.7, 1), (2000, 1000, 0)
    bpy.context.scene.unit_settings.scale_length = 0.001
    return ob


def cut(ob):
    """Take a bite out of it, with a cutter that does not render."""
    cutter = scenes.add_cube(size=130, location=(2100, 1050, 0))
    cutter.hide_render, cutter.display_type = True, "WIRE"
    # Bent quads would be split anew after the cut, and no longer meet the walls of the bite.
    scenes.add_modifier(ob, "TRIANGULATE")
    scenes.add_modifier(ob, "BOOLEAN", object=cutter)
    scenes.add_modifier(ob, "TRIANGULATE")


def in_world(ob):
    """The mesh with its modifiers and its matrix applied, and Blender's tree of its triangles."""
    mesh = bpy.data.meshes.new_from_object(ob.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    triangles = [each.vertices[:] for each in mesh.loop_triangles]
    mesh.transform(ob.matrix_world)
    mesh.update()
    return mesh, BVHTree.FromPolygons([vertex.co for vertex in mesh.vertices], triangles)


def test_deviation_from_an_open_body(model):
    bm = bmesh.new()
    bm.from_mesh(model.data)
    bmesh.ops.delete(bm, geom=[v for v in bm.verts if v.co.y < -5], context="VERTS")
    bm.to_mesh(model.data)
    mesh, tree = in_world(model)
    heights = np.random.default_rng(0).choice([-2, -1, 1, 2], len(mesh.vertices))
    points = [v.co + v.normal * height for v, height in zip(mesh.vertices, heights, strict=True)]
    scan = scenes.add([model.matrix_world.inverted() @ point for point in points], [])
    scan.matrix_world = model.matrix_world
    found = recipe("deviation")(scan, model)
    distances = [tree.find_nearest(point)[3] for point in points]
    assert np.allclose(found, np.sign(heights) * distances, atol=2e-3)


def test_voxels(model):
    cut(model)
    _, tree = in_world(model)
    centers, solid, shell = recipe("voxels")((1800, 800, -200), (2200, 1200, 200), 20)
    points, up = list(map(Vector, centers.reshape(-1, 3))), Vector((0.1, 0.2, 1))
    hits = [tree.ray_cast(point, up)[1] for point in points]
    assert solid.ravel().tolist() == [normal is not None and normal.dot(up) > 0 for normal in hits]
    distances = np.array([tree.find_nearest(point)[3] for point in points])
    assert (shell.ravel() == (distances <= 12))[np.abs(distances - 12) > 1e-2].all()
    assert 100 < solid.sum() < shell.sum()


def test_thickness(model):
    scenes.add_modifier(model, "SOLIDIFY", thickness=2)
    mesh, tree = in_world(model)
    starts = [tree.find_nearest(face.center)[0] - 0.01 * face.normal for face in mesh.polygons]
    theirs = [
        tree.ray_cast(start, -face.normal)[3] + 0.01
        for start, face in zip(starts, mesh.polygons, strict=True)
    ]
    assert np.allclose(recipe("thickness")(model), theirs, atol=0.05)


def test_occlusion(model):
    cut(model)
    mesh, tree = in_world(model)
    rng, theirs = np.random.default_rng(1), []
    for vertex in mesh.vertices:
        start, normal = vertex.co + 0.01 * vertex.normal, vertex.normal
        directions = [normal + Vector(each).normalized() for each in rng.normal(size=(128, 3))]
        theirs.append(np.mean([tree.ray_cast(start, way)[0] is not None for way in directions]))
    found = recipe("occlusion")(model, samples=128)
    assert abs(found.mean() - np.mean(theirs)) < 0.01 < np.mean(theirs) / 3
    assert np.abs(found - theirs).max() < 0.25
