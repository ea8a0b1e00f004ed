import tracemalloc

import numpy as np
import pytest

from raypick_addon.core.geometry.intersector import intersect
from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh import hit_filter
from raypick_addon.core.raster import screen_bounds
from raypick_addon.core.visibility import view_caster
from tests import reference, shapes
from tests.core.helpers import caster, instances_of, pick, random_scene, region


@pytest.fixture(params=["by rows", "with the shortcut", "by the trees"])
def _each_pairing(request, monkeypatch):
    monkeypatch.setattr(screen_bounds, "MIN_TRIANGLES", np.inf if "rows" in request.param else 1)
    if "trees" in request.param:
        monkeypatch.setattr(view_caster.ViewCaster, "prefers_trees", lambda *_: True)


def one_by_one(instances, view, points, backfaces=True):
    rows = []
    for x, y in points:
        found = pick(instances, view, x, y, backfaces=backfaces, nearest_only=True)
        rows += [(h.face, h.instance, found.distance(h)) for h in found.hits] or [(-1, -1, np.inf)]
    return np.array(rows).T


def assert_image_is_exactly_single_picks(instances, view, backfaces=True):
    points = [(x + 0.5, y + 0.5) for y in range(view.height) for x in range(view.width)]
    expected = one_by_one(instances, view, points, backfaces)
    engine = caster(instances, view, backfaces)
    np.testing.assert_array_equal(engine.image()[:3], expected)
    np.testing.assert_array_equal(engine.at_points(np.array(points).T)[:3], expected)
    return expected[0]


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.usefixtures("_each_pairing")
def test_random_images(seed, monkeypatch):
    monkeypatch.setattr(view_caster, "MAX_SAMPLES_AT_ONCE", 20 if seed == 0 else 400)
    rng = np.random.default_rng(seed)
    (instances, _), view = random_scene(rng), shapes.random_view(rng, 32, 20)
    assert (assert_image_is_exactly_single_picks(instances, view, seed % 3 > 0) >= 0).any()


@pytest.mark.parametrize("projection", [shapes.orthographic(half=1), shapes.perspective(zoom=10)])
@pytest.mark.usefixtures("_each_pairing")
def test_pixel_centres_on_edges_and_vertices(projection):
    vertices, quads = shapes.grid(32)
    mesh = shapes.mesh_of(vertices, shapes.split(quads))
    view = shapes.from_above(projection, size=16)
    assert (assert_image_is_exactly_single_picks(instances_of(mesh, mesh), view) >= 0).all()


@pytest.mark.parametrize("near", [1e-7, 1e-3, 2.0])
@pytest.mark.usefixtures("_each_pairing")
def test_huge_floor_through_the_near_plane_far_from_the_origin(near):
    floor = shapes.mesh_of(shapes.square(half=1e5), shapes.split([range(4)]))
    matrix = np.eye(4)
    matrix[:3, 3] = 3e5, 2e5, 100
    pose = shapes.look_at(matrix[:3, 3] + (0, -5, 1), matrix[:3, 3])
    view = View(pose, shapes.perspective(near, 1e5, zoom=1), 24, 24)
    faces = assert_image_is_exactly_single_picks(instances_of(floor, matrix=matrix), view)
    assert 50 < (faces >= 0).sum() < 400


@pytest.mark.usefixtures("_each_pairing")
def test_a_dense_cluster_of_points_with_outliers():
    rng = np.random.default_rng(0)
    vertices, quads = shapes.grid(60, half=1e-4)
    instances, view = (
        instances_of(shapes.mesh_of(vertices, shapes.split(quads))),
        shapes.from_above(),
    )
    cluster = 50 + rng.uniform(-2e-3, 2e-3, (3000, 2))
    points = np.vstack([[(-1e6, 3), (99, 99)], cluster, np.full((2000, 2), 50.0)])
    found = np.array(caster(instances, view).at_points(points.T)[:3])
    np.testing.assert_array_equal(found[:, ::10], one_by_one(instances, view, points[::10]))
    assert (found[0, 2:] >= 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_dense_closed_mesh(seed):
    rng = np.random.default_rng(seed)
    vertices, quads = shapes.torus(120, 40)
    instances = instances_of(
        shapes.mesh_of(vertices, shapes.split(quads)), matrix=shapes.random_matrix(rng)
    )
    view = shapes.random_view(rng, 64, 48, distance=(2, 4))
    assert (assert_image_is_exactly_single_picks(instances, view) >= 0).sum() > 50


@pytest.mark.usefixtures("_each_pairing")
@pytest.mark.parametrize("width", [1e-6, 1e-7])
def test_points_on_needles(width):
    rng = np.random.default_rng(0)
    base = rng.uniform(-0.05, 0.05, (1500, 1, 3))
    spikes = np.concatenate(
        [base + rng.normal(size=base.shape) * size for size in (0, 0.02, width)], 1
    )
    mesh, view = shapes.mesh_of_corners(spikes), shapes.from_above(shapes.orthographic(half=0.1))
    points = reference.project(view, mesh.corners(slice(None)).mean(axis=1).T)[:, :2]
    found = np.array(caster(instances_of(mesh), view).at_points(points.T)[:3])
    np.testing.assert_array_equal(found, one_by_one(instances_of(mesh), view, points))
    assert (found[0] >= 0).mean() > 0.9


def peak_megabytes(work):
    tracemalloc.start()
    try:
        result = work()
        return result, tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def stack(count):
    heights = np.random.default_rng(0).permutation(count) / count
    vertices = np.reshape([shapes.square(z, half=9) for z in heights], (-1, 3))
    triangles = shapes.split(np.arange(len(vertices)).reshape(-1, 4))
    return instances_of(shapes.mesh_of(vertices, triangles)), heights.argmax()


@pytest.mark.parametrize(("layers", "width", "height"), [(1, 7680, 4320), (300, 1920, 1080)])
def test_memory_is_bounded(layers, width, height):
    instances, top = stack(layers)
    view = View(shapes.look_at((0, 0, 10)), shapes.orthographic(), width, height)
    image, peak = peak_megabytes(caster(instances, view).image)
    assert (image[0] // 2 == top).all()
    assert peak - sum(array.nbytes for array in image) / 1e6 < 500


def test_memory_of_a_region_is_bounded():
    instances, top = stack(1000)
    view = View(shapes.look_at((0, 0, 10)), shapes.orthographic(), 1920, 1080)
    taken, peak = peak_megabytes(lambda: region(instances, view, shapes.box(0, 0, 1920, 1080)))
    assert {face // 2 for _, face in taken} == {top}
    assert peak < 500


def test_thousands_of_coincident_faces_cost_one_test_a_pixel(monkeypatch):
    tested = []

    def counting(origin, direction, corners, backfaces, reach=None):
        tested.append(corners.shape[2])
        return intersect(origin, direction, corners, backfaces, reach)

    monkeypatch.setattr(hit_filter, "intersect", counting)
    instances = instances_of(shapes.mesh_of_corners([shapes.square()[:3]] * 3000))
    faces = assert_image_is_exactly_single_picks(instances, shapes.from_above(size=24))
    assert set(faces) == {-1, 0}
    tested.clear()
    caster(instances, shapes.from_above(size=24)).image()
    assert 0 < sum(tested) <= 24 * 24
    assert len(region(instances, shapes.from_above(), shapes.box(0, 0, 100, 100))) == 3000


def test_pixel_centres_a_hair_to_each_side_of_a_clipping_plane():
    square = shapes.mesh_of(shapes.square(), shapes.split([range(4)]))
    for offset, columns in ((-1e-14, 1), (1e-14, 2)):
        view = shapes.from_above(size=8, clip_planes=[(1, 0, 0, offset - 0.25)])
        assert (
            assert_image_is_exactly_single_picks(instances_of(square), view) >= 0
        ).sum() == 4 * columns


def test_back_faces_show_just_above_a_tile_that_is_covered(monkeypatch):
    monkeypatch.setattr(screen_bounds, "MIN_TRIANGLES", 1)
    vertices, quads = shapes.grid(20, 1.99)
    triangles = shapes.split(quads)
    front = triangles[vertices[triangles, 1].max(axis=1) < 0.01]
    both = np.vstack([vertices, vertices * 0.9 + (0, 0.07, -1)])
    mesh = shapes.mesh_of(both, np.vstack([front, triangles[:, ::-1] + len(vertices)]))
    assert_image_is_exactly_single_picks(instances_of(mesh), shapes.from_above(size=64))


@pytest.mark.parametrize("seed", range(3))
def test_cards_in_many_layers_which_are_taken_from_front_to_back(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-1, 1, (4000, 1, 3)) + rng.normal(size=(4000, 3, 3)) * 0.25
    instances, view = (
        instances_of(shapes.mesh_of_corners(corners)),
        shapes.random_view(rng, 30, 21, (1, 4)),
    )
    assert (assert_image_is_exactly_single_picks(instances, view) >= 0).sum() > 50
