"""Closest points beside Blender's BVHTree, containment, and calls whose outputs feed inputs."""

import bpy  # isort: skip
import numpy as np
import pytest
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from raypick_addon import api
from raypick_addon.core.inside.containment import Solid
from raypick_addon.core.inside.winding import DIRECTIONS
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.mesh.triangles import TriangleMesh
from tests import scenes, shapes

DOWN = 0, 0, -1


def world_tree(objects):
    bpy.context.view_layer.update()
    vertices, faces = [], []
    for ob in objects:
        faces += [[len(vertices) + v for v in each.vertices] for each in ob.data.loop_triangles]
        vertices += [ob.matrix_world @ vertex.co for vertex in ob.data.vertices]
    return BVHTree.FromPolygons(vertices, faces)


@pytest.mark.parametrize("count", [1, 30])
def test_closest_points_beside_bvhtree(count):
    rng, objects = np.random.default_rng(0), []
    for number in range(count):
        ob = scenes.add_monkey() if number % 2 == 0 else scenes.link("Twin", objects[0].data)
        ob.location, ob.rotation_euler = rng.normal(size=(2, 3)) * 2
        ob.scale = [(1, -0.2, 3), (1, 1, 1), (2, 1, 0)][number % 3]
        if number % 5 == 4:  # Sheared.
            ob.parent = scenes.link("Parent", None)
            ob.matrix_parent_inverse = Matrix.Diagonal((0.3, 1, 2, 1))
        objects.append(ob)
    points, tree = rng.normal(size=(40, 50, 3)) * 4, world_tree(objects)
    found = api.closest_points(api.snapshot(), points)
    theirs = np.array([[tree.find_nearest(point)[3] for point in row] for row in points])
    assert np.allclose(found.distance, theirs, atol=1e-4)
    assert np.allclose(np.linalg.norm(found.location - points, axis=-1), found.distance)
    assert (api.closest_points(objects, found.location).distance < 1e-6).all()
    limits = rng.uniform(0, 4, (40, 50))
    limited = api.closest_points(api.snapshot(), points, max_distance=limits)
    assert (limited.face == np.where(found.distance <= limits, found.face, -1)).all()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_signed_distances_of_a_box_at_any_scale(scale):
    box = scenes.add_cube(location=(1000 * scale, 0, 0))
    box.scale = [scale] * 3
    bpy.context.view_layer.update()
    size = box.matrix_world[0][0]
    local = np.random.default_rng(0).uniform(-2, 2, (2000, 3))
    beyond = np.abs(local) - 1
    expected = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
    points = local * size + box.matrix_world.translation
    assert np.allclose(api.signed_distance(box, points) / size, expected)


def test_of_two_triangles_on_the_same_points_the_lower_index_wins():
    corners = [(-1.1, -1, 0.3), (1.3, -0.9, -0.2), (0.1, 1.2, 0.5)]
    ob = scenes.add(corners, [(0, 1, 2), (2, 1, 0)], rotation_euler=(0.3, 0.2, 0.1))
    points = np.random.default_rng(0).normal(size=(2000, 3))
    found = api.closest_points(ob, points)  # This goes by the side that the point is on.
    assert (np.einsum("ij,ij->i", found.normal, points - found.location) > 0).all()
    assert set(api.cast_rays(ob, points, DOWN).face) == {-1, 0}
    assert set(api.face_map(ob, shapes.from_above(size=400)).face.ravel()) == {-1, 0}


def test_lines_through_edges_and_vertices():
    """Each point lies on the first line that is tried through a vertex or an edge of the box."""
    box = scenes.add_modifier(scenes.add_cube(), "SUBSURF", subdivision_type="SIMPLE").id_data
    steps = np.linspace(-1, 1, 9)
    lattice = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    on_surface = lattice[np.abs(lattice).max(axis=1) == 1]
    points = on_surface + np.array([-3, -0.7, 0.3, 5])[:, None, None] * DIRECTIONS[:, 0]
    points = np.concatenate([points.reshape(-1, 3), lattice * 0.75, on_surface * 2])
    assert (api.contains(box, points) == (np.abs(points).max(axis=1) < 1)).all()


def test_a_line_that_meets_edges_on_both_sides_of_a_point():
    """Two tetrahedra, whose float64 corners let the first line enter each through an edge."""
    along = DIRECTIONS[:, 0]
    across = np.cross(along, (1, 0, 0))
    third = np.cross(along, across)
    corners = np.array([along + across, along - across, 2 * along + third, 3 * along - third])
    corners[2:] += 0.3 * across
    faces = np.array([(0, 1, 2), (1, 0, 3), (0, 2, 3), (2, 1, 3)], np.int32)
    positions, triangles = np.vstack([corners, -corners]), np.vstack([faces, faces[:, ::-1] + 4])
    mesh = TriangleMesh(positions.T.copy(), triangles.T, np.arange(8, dtype=np.int32))
    points = np.array([0 * along, 1.5 * along, -1.5 * along]).T
    assert Solid(InstanceSet([mesh], np.eye(4))).contains(points).tolist() == [False, True, True]


@pytest.mark.parametrize("fault", ["none", "inside out", "a flipped face", "a hole", "mirrored"])
def test_containment_in_a_sphere_with_a_fault(fault):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3)
    made = bpy.context.object
    vertices, faces = (
        [v.co[:] for v in made.data.vertices],
        [f.vertices[:] for f in made.data.polygons],
    )
    if fault == "inside out":
        faces = [face[::-1] for face in faces]
    elif fault == "a flipped face":
        faces[::40] = [face[::-1] for face in faces[::40]]
    elif fault == "a hole":
        del faces[:4]
    ball = scenes.add(vertices, faces, scale=(-1 if fault == "mirrored" else 1, 1, 1))
    points = np.random.default_rng(0).uniform(-1.5, 1.5, (4000, 3))
    radii = np.linalg.norm(points, axis=1)
    is_clear = np.abs(radii - 0.99) > 0.02
    assert (api.contains(ball, points) == (radii < 1))[is_clear].all()


def test_overlapping_shells_cavities_and_open_sheets():
    joined = [scenes.add_cube(location=(x, 0, 0)) for x in (0, 1)]
    with bpy.context.temp_override(active_object=joined[0], selected_editable_objects=joined):
        bpy.ops.object.join()
    hollow = scenes.add_cube(location=(0, 5, 0))
    scenes.add_modifier(hollow, "SOLIDIFY", thickness=0.5)
    scenes.add_squares(-3, half=50)
    scenes.add_squares(3, half=50)
    points = [(0.5, 0, 0), (1.5, 0, 0), (0, 5.9, 0), (0, 5, 0), (0, 2.5, 0), (0, 0, -4)]
    assert api.contains(api.snapshot(), points).tolist() == [True] * 3 + [False] * 3


def test_every_hit_of_many_rays():
    objects, rng = [scenes.add_monkey(), scenes.add_squares(0, 1, half=2)], np.random.default_rng(0)
    origins, directions = rng.normal(size=(2, 10, 12, 3))
    origins[0, 0], directions[0, 0], origins[0, 1] = (1.5, 1.5, 5), DOWN, np.nan
    limits = rng.uniform(0, 9, (10, 12))
    limits[0, 0] = 9
    rays, found = api.cast_rays_all(objects, origins, directions, max_distance=limits)
    expected = [
        (number, hit.instance, hit.face, hit.distance, *hit.location)
        for number, (*ray, limit) in enumerate(
            zip(origins.reshape(-1, 3), directions.reshape(-1, 3), limits.ravel(), strict=True)
        )
        if number != 1
        for hit in api.cast_ray_all(objects, *ray, max_distance=limit)
    ]
    assert len(expected) > 60
    assert (rays == 0).sum() == 2  # Through the diagonals.
    ours = np.column_stack([rays, found.instance, found.face, found.distance, found.location])
    np.testing.assert_array_equal(ours, expected)


def lens_views():
    scenes.set_up_cycles(40, 30)
    pose = np.diag([1, -1, -1]) @ shapes.look_at((0.5, -1, 4))[:3]
    intrinsics = [[40, 0, 20], [0, 40, 15], [0, 0, 1]]
    return {
        "perspective": lambda: api.view_from_camera(scenes.add_camera((0, 0, 6))),
        "orthographic": lambda: api.view_from_camera(scenes.add_camera(type="ORTHO")),
        "fisheye": lambda: api.view_from_camera(scenes.add_camera((0, 0, 1.5), type="PANO")),
        "distorted": lambda: api.view_from_intrinsics(
            intrinsics, pose, 40, 30, distortion=[-0.2, 0.05, 0.01, 0]
        ),
    }


@pytest.mark.parametrize("kind", ["perspective", "orthographic", "fisheye", "distorted"])
def test_outputs_feed_inputs(kind):
    ob, view = scenes.add_monkey(), lens_views()[kind]()
    image = api.face_map(ob, view)
    is_hit = image.face >= 0
    assert 50 < is_hit.sum() < 1100
    projected = view.project(image.location)
    assert np.allclose(projected[..., 2], image.depth, equal_nan=True)
    assert (api.pick_many(ob, view, projected[..., :2]).face == image.face).all()
    # A point within 1/500 pixel of a silhouette counts as covered.
    assert (api.points_visible(ob, view, image.location) != is_hit).sum() <= 2
    origins, directions = view.rays(projected[..., :2])
    assert np.allclose(api.cast_rays(ob, origins, directions).distance, image.distance)
    assert not api.occluded(ob, origins, directions, max_distance=image.distance - 1e-6).any()
    assert not api.points_visible(ob, view, image.location + 1e-3 * directions).any()
    second = api.cast_rays(ob, origins, directions, min_distance=image.distance + 1e-6)
    assert (second.distance > image.distance)[is_hit].all()
    distances = api.signed_distance(ob, image.location)
    assert (np.isnan(distances) == ~is_hit).all()
    assert np.nanmax(np.abs(distances)) < 1e-9

    y, x = np.argwhere(is_hit)[7]
    hit, one = api.pick(ob, view, x + 0.5, y + 0.5), api.pick_many(ob, view, (x + 0.5, y + 0.5))
    assert (
        (hit.face, hit.distance)
        == (one.face, one.distance)
        == (image.face[y, x], image.distance[y, x])
    )
    assert one.location.shape == view.project(hit.location).shape == (3,)
    assert (
        api.points_visible(ob, view, hit.location).shape
        == api.contains(ob, hit.location).shape
        == ()
    )
    part = api.face_map(ob, view, crop=(10, 5, 20, 7))
    assert (part.distance == image.distance[5:12, 10:30]).all()


def test_a_lens_keeps_its_clip_range_and_refuses_regions():
    sheets = scenes.add_squares(9, 5, 0, half=50)
    scenes.set_up_cycles(40, 30)
    view = api.view_from_camera(scenes.add_camera(type="PANO", clip_start=2, clip_end=8))
    assert [hit.distance for hit in api.pick_all(sheets, view, 20, 15)] == [5]
    assert api.points_visible(sheets, view, [(0, 0, z) for z in (9.5, 6, 4)]).tolist() == [0, 1, 0]
    assert api.pick(sheets, view, -500, 0) is None
    with pytest.raises(ValueError, match="panoramic or distorted"):
        api.faces_in_region(sheets, view, shapes.box(0, 0, 9, 9))


def test_nothing_to_measure_against():
    assert api.closest_points([], [(0, 0, 0)]).distance.tolist() == [np.inf]
    assert api.signed_distance([], [(0, 0, 0)]).tolist() == [np.inf]
    assert api.contains(scenes.add_cube(), []).shape == (0,)
    assert api.cast_rays_all([], (0, 0, 0), DOWN)[1].location.shape == (0, 3)
    with pytest.raises(ValueError, match=r"max_distance must be a number or have the shape \(2,\)"):
        api.closest_points([], np.zeros((2, 3)), max_distance=[1, 2, 3])


def test_a_triangle_with_no_area_is_never_the_closest():
    vertices = [*shapes.square(), (0, -1, 0), (0, 0, 1), (0, 0, 2), (0, 0, 3)]
    ob = scenes.add(vertices, [(0, 4, 1), (5, 6, 7), (0, 1, 2, 3)], rotation_euler=(0.3, 0.2, 0.1))
    found = api.closest_points(ob, np.random.default_rng(0).normal(size=(2000, 3)) * 2)
    assert set(found.face) == {2}
    assert np.isfinite([found.normal, found.barycentric]).all()


@pytest.mark.parametrize("seed", range(3))
def test_at_sharp_edges_and_vertices_the_face_tells_the_side(seed):
    """A star of spikes and pits. Each point's side is known from the ray through the centre."""
    rng = np.random.default_rng(seed)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=2)
    star = bpy.context.object
    for vertex in star.data.vertices:
        vertex.co *= rng.uniform(0.2, 2)
    star.data.update()
    points, tree = rng.normal(size=(3000, 3)) * 0.8, world_tree([star])
    is_outside = [tree.ray_cast(point, point)[0] is None for point in points]
    found = api.closest_points(star, points)
    assert (np.abs(found.barycentric).min(axis=1) < 1e-9).sum() > 1000
    assert ((((points - found.location) * found.normal).sum(axis=1) > 0) == is_outside).all()


def test_closest_points_of_a_dense_sheared_mesh_beside_libigl():
    igl = pytest.importorskip("igl")
    rng = np.random.default_rng(0)
    vertices, quads = shapes.torus(80, 40)
    ob = scenes.add(vertices + rng.normal(size=vertices.shape) * 0.005, shapes.split(quads))
    points = rng.normal(size=(3000, 3)) * 10.0 ** rng.uniform(-1, 3, (3000, 1))
    local = np.array([vertex.co[:] for vertex in ob.data.vertices])
    ob.parent = scenes.link("Parent", None, scale=(1, 3, -0.5))
    for rotation in ((0, 0, 0), (0.3, 0.5, 0.7), (1, 0.1, 0.2)):
        ob.rotation_euler = rotation
        bpy.context.view_layer.update()
        matrix = np.array(ob.matrix_world)
        world = local @ matrix[:3, :3].T + matrix[:3, 3]
        squares, _, _ = igl.point_mesh_squared_distance(points, world, shapes.split(quads))
        assert np.allclose(api.closest_points(ob, points).distance, squares**0.5, 1e-12, 1e-12)


def test_capped_cylinders_in_an_array_with_merge_are_all_inside():
    bpy.ops.mesh.primitive_cylinder_add(depth=0.2, location=(0, 0, 0.1))
    rod = bpy.context.object
    scenes.add_modifier(
        rod, "ARRAY", count=20, relative_offset_displace=(0, 0, 1), use_merge_vertices=True
    )
    points = np.random.default_rng(0).uniform((-1, -1, 0), (1, 1, 4), (3000, 3))
    radii = np.hypot(*points[:, :2].T)
    assert (api.contains(rod, points) == (radii < 1))[np.abs(radii - 0.997) > 0.004].all()


def test_an_object_that_is_listed_twice_is_hit_twice_by_one_ray_and_by_many():
    sheets, ray = [scenes.add_squares(0)] * 2, ((0, 0, 1), DOWN)
    assert [hit.instance for hit in api.cast_ray_all(sheets, *ray)] == [0, 1]
    assert api.cast_rays_all(sheets, *ray)[1].instance.tolist() == [0, 1]
