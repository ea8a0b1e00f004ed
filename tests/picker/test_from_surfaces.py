"""Points on surfaces, and rays that leave them."""

import tracemalloc

import bpy
import numpy as np
import pytest

from raypick_addon import api
from tests import scenes, shapes


def evaluated_mesh(ob):
    return ob.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def test_the_points_are_blenders_vertices_and_lie_on_its_faces():
    monkey = scenes.add_monkey(location=(3, 2, 1), rotation=(0.3, 0.5, 0.7))
    monkey.scale = -1, 3, 0.5
    scenes.add_modifier(monkey, "SUBSURF")
    objects = [scenes.add([*shapes.square(), (9, 9, 9)], [range(4)]), monkey]
    mesh, matrix = evaluated_mesh(monkey), monkey.matrix_world
    to_normals = matrix.inverted().transposed().to_3x3()

    points = api.surface_points(objects)
    assert points.instance[:6].tolist() == [0, 0, 0, 0, -1, 1]
    assert np.isnan([points.location[4], points.normal[4]]).all()
    assert np.allclose(points.location[5:], [matrix @ v.co for v in mesh.vertices], atol=1e-5)
    normals = [(to_normals @ vertex.normal).normalized() for vertex in mesh.vertices]
    assert np.allclose(points.normal[5:], normals, atol=0.05)
    assert np.median(np.abs(points.normal[5:] - normals)) < 1e-4  # Only bent quads differ.
    corners = np.take_along_axis(points.triangle, points.barycentric.argmax(axis=1)[:, None], 1)
    assert corners[5:, 0].tolist() == [*range(len(mesh.vertices))]

    faces = api.surface_points(monkey, "FACE")
    assert faces.face.tolist() == [*range(len(mesh.polygons))]
    assert np.allclose(faces.location, [matrix @ face.center for face in mesh.polygons], atol=0.03)
    normals = [(to_normals @ face.normal).normalized() for face in mesh.polygons]
    assert np.allclose(faces.normal, normals, atol=1e-3)
    closest = api.closest_points(monkey, faces.location)
    assert closest.distance.max() < 1e-12
    assert (closest.face == faces.face).all()


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1e-2, 1e5)])
@pytest.mark.parametrize("source", ["VERT", "FACE", "rays from afar", "closest points"])
def test_no_ray_hits_a_convex_surface_that_it_leaves_and_each_hits_it_from_within(
    source, scale, offset
):
    rng = np.random.default_rng(0)
    bpy.ops.mesh.primitive_ico_sphere_add(location=[offset] * 3, rotation=(0.3, 0.5, 0.7))
    ball = bpy.context.object
    ball.scale = np.array([1, -3, 0.5]) * scale
    around = rng.normal(size=(200, 3))
    points = {
        "rays from afar": lambda: api.cast_rays(ball, offset + 1e5 * scale * around, -around),
        "closest points": lambda: api.closest_points(ball, offset + 30 * scale * around),
    }.get(source, lambda: api.surface_points(ball, source))()
    is_hit = points.face >= 0
    assert is_hit.all()
    # Each direction is above the plane of a face at that point, down to a grazing 1e-4.
    normals = api.surface_points(ball, "FACE").normal[points.face]
    along = np.cross(normals, rng.normal(size=(20, *normals.shape)))
    directions = along + normals * 10 ** rng.uniform(-4, 1, (20, len(normals), 1))
    assert not api.occluded(ball, points, directions).any()
    assert (api.cast_rays(ball, points, directions).face == -1).all()
    inwards = offset - points.location
    rays, hits = api.cast_rays_all(ball, points, inwards)
    assert set(rays) == set(range(len(inwards)))
    assert np.allclose(hits.distance, 2 * np.linalg.norm(inwards, axis=1)[rays], rtol=1e-5, atol=0)


def test_a_surface_a_hair_away_is_still_hit():
    sheets = scenes.add_squares(0, 1e-6, half=100, location=(0, 0, 500))
    faces = api.surface_points(sheets, "FACE")
    assert np.allclose(api.cast_rays(sheets, faces, (0, 0, 1)).distance, [1e-6, np.inf], 1e-5, 0)


def test_instances_and_hidden_faces():
    cube = scenes.add_cube()
    scenes.link("Twin", cube.data, location=(5, 0, 0))
    points = api.surface_points(api.snapshot())
    assert np.allclose(points.location[8:] - points.location[:8], (5, 0, 0))
    scenes.edit_mesh(scenes.edit(cube)).faces[:][2].hide = True
    bpy.ops.mesh.select_all(action="DESELECT")
    assert api.surface_points(cube, "FACE").face.tolist() == [0, 1, -1, 3, 4, 5]
    assert api.surface_points([]).location.shape == (0, 3)


def test_broadcast_rays_are_not_copied():
    sheet, origins, directions = scenes.add_squares(0), np.ones((2000, 1, 3)), np.ones((1000, 3))
    tracemalloc.start()
    try:
        assert api.occluded(sheet, origins, directions).shape == (2000, 1000)
        assert tracemalloc.get_traced_memory()[1] < 48e6  # The copies alone would take twice that.
    finally:
        tracemalloc.stop()
