"""The meshes that are measured, and the views and rays aimed at them."""

import math

import bpy  # isort: skip
import bmesh
import numpy as np

from raypick_addon import api
from tests import scenes, shapes

WIDTH, HEIGHT = 1920, 1080


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def ring(triangles, as_quads=False):
    """A bumpy torus, which like a scan is closed and has folds that cover each other."""
    across = round(math.sqrt(triangles / 4))
    vertices, quads = shapes.torus(2 * across, across)
    vertices += 0.03 * np.sin(9 * vertices[:, [1, 2, 0]])
    ob = scenes.add(vertices, quads if as_quads else shapes.split(quads))
    if as_quads:
        ob.data.uv_layers.new()
    return ob


def model(path, triangles=1.1e6):
    """A file's mesh, subdivided to about that many triangles and fitted to the ring's size."""
    suffix = path.suffix.lower().lstrip(".")
    if suffix not in ("obj", "ply", "stl") or not path.is_file():
        raise SystemExit(f"{path} is not an OBJ, PLY or STL file")
    getattr(bpy.ops.wm, f"{suffix}_import")(filepath=str(path))
    if len(bpy.context.selected_objects) > 1:
        bpy.ops.object.join()
    ob = bpy.context.object
    bm = bmesh.new()
    bm.from_mesh(ob.data)
    bm.transform(ob.matrix_world)
    bmesh.ops.triangulate(bm, faces=bm.faces)
    points = np.array([vertex.co for vertex in bm.verts])
    bmesh.ops.translate(bm, verts=bm.verts, vec=-(points.min(axis=0) + points.max(axis=0)) / 2)
    bmesh.ops.scale(bm, verts=bm.verts, vec=[2.4 / np.ptp(points, axis=0).max()] * 3)
    if (cuts := round(math.sqrt(triangles / len(bm.faces))) - 1) > 0:
        bmesh.ops.subdivide_edges(bm, edges=bm.edges, cuts=cuts, use_grid_fill=True)
    bm.to_mesh(ob.data)
    bm.free()
    ob.matrix_world.identity()
    return ob


def view():
    projection = shapes.perspective(zoom=3.6, aspect=WIDTH / HEIGHT)
    return api.View(shapes.look_at((1.2, -3.6, 3.0)), projection, WIDTH, HEIGHT)


def points_on(ob, seen_from, count=200):
    """Screen positions that hit, since a miss is cheaper for everyone."""
    size = seen_from.width, seen_from.height
    points = np.random.default_rng(0).uniform(0, size, (200 * count, 2))
    return points[api.pick_many(ob, seen_from, points).face >= 0][:count].tolist()


def rays(seen_from, points):
    """The eye and the unit directions of a perspective view, for the peers."""
    to_world = np.linalg.inv(seen_from.view_matrix)
    device = np.asarray(points) / (seen_from.width / 2, seen_from.height / 2) - 1
    across = device / seen_from.projection_matrix.diagonal()[:2]
    directions = np.column_stack([across, -np.ones(len(across))]) @ to_world[:3, :3].T
    return to_world[:3, 3], directions / np.linalg.norm(directions, axis=1, keepdims=True)


def nudge(ob):
    """An edit that changes no count."""
    next(iter(bmesh.from_edit_mesh(ob.data).verts)).co.x += 1e-6
    bmesh.update_edit_mesh(ob.data)


def arrays(ob):
    """Vertices and faces of a mesh of triangles."""
    vertices, faces = np.empty(3 * len(ob.data.vertices)), np.empty(len(ob.data.loops), np.int32)
    ob.data.vertices.foreach_get("co", vertices)
    ob.data.loops.foreach_get("vertex_index", faces)
    return vertices.reshape(-1, 3), faces.reshape(-1, 3)
