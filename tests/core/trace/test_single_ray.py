import numpy as np
import pytest

from raypick_addon.core.geometry.view import View
from raypick_addon.core.numeric.derived import DerivedData
from raypick_addon.core.trace import candidates
from raypick_addon.core.trace.single_ray import world_normal
from tests import reference, shapes
from tests.core.helpers import cast, instances_of, pick, random_scene

DOWN = (0, 0, -1)


def squares(*heights):
    corners = [shapes.square(z) for z in heights]
    quads = np.arange(4 * len(heights)).reshape(-1, 4)
    return instances_of(shapes.mesh_of(np.reshape(corners, (-1, 3)), shapes.split(quads)))


@pytest.mark.parametrize("seed", range(25))
def test_random_scenes_agree_with_the_reference(seed):
    rng = np.random.default_rng(seed)
    (instances, soup), view = random_scene(rng), shapes.random_view(rng)
    compared = 0
    for x, y in rng.uniform(0, (view.width, view.height), (60, 2)):
        backfaces = rng.random() < 0.7
        expected, is_unsure = reference.pick_all(soup, view, x, y, backfaces)
        if is_unsure:
            continue
        found = pick(instances, view, x, y, backfaces=backfaces)
        assert [(hit.instance, hit.face) for hit in found.hits] == [label for label, _ in expected]
        for hit, (_, point) in zip(found.hits, expected, strict=True):
            assert found.location(hit) == pytest.approx(point, abs=1e-7)
        nearest = pick(instances, view, x, y, backfaces=backfaces, nearest_only=True)
        assert nearest.hits == found.hits[:1]
        compared += len(expected)
    assert compared


def test_t_u_and_v():
    instances = instances_of(shapes.mesh_of_corners([[(0, 0, 0), (4, 0, 0), (0, 2, 0)]]))
    for x, y in [(1, 1), (1, 0), (0, 2), (2, 1)]:  # Inside, on an edge, a corner, the long edge.
        [hit] = cast(instances, (x, y, 3), DOWN).hits
        assert (hit.t, hit.u, hit.v) == pytest.approx((3, x / 4, y / 2))


def each_search(monkeypatch, instances, rays):
    """The hits by sweep, by index, and by testing every triangle."""
    [mesh] = instances.meshes
    swept = []
    for ray in rays:
        mesh.derived = DerivedData()
        swept.append(cast(instances, *ray).hits)
    assert mesh.derived.find(candidates.WIDE_TREE) is None
    indexed = [cast(instances, *ray).hits for ray in rays]
    assert mesh.derived.find(candidates.WIDE_TREE) is not None
    monkeypatch.setattr(candidates, "SMALL_MESH", np.inf)
    return swept, indexed, [cast(instances, *ray).hits for ray in rays]


@pytest.mark.parametrize(
    ("scale", "in_mesh", "in_matrix"),
    [
        (1, 0, 0),
        (1e-9, 0, 0),
        (1e-25, 0, 0),
        (1e20, 0, 0),
        (1, 0, 4e5),
        (1e-4, 0, 4e5),
        (20, 4e5, 0),
    ],
)
def test_no_ray_escapes_through_an_edge_or_a_vertex(monkeypatch, scale, in_mesh, in_matrix):
    vertices, quads = shapes.torus(24, 12)
    triangles = shapes.split(quads)
    mesh = shapes.mesh_of(vertices * scale + in_mesh, triangles)
    matrix = shapes.random_matrix(np.random.default_rng(1))
    matrix[:3, 3] = in_matrix
    instances = instances_of(mesh, matrix=matrix)
    corners = instances[0].to_world(mesh.corners(slice(0, 72)))
    origin = (matrix @ (*(np.array([1, 0.1, 0.02]) * scale + in_mesh), 1))[:3]
    edges = (corners + np.roll(corners, 1, axis=1)) / 2
    aims = np.concatenate([corners, edges], axis=2).reshape(3, -1).T

    swept, indexed, exhaustive = each_search(
        monkeypatch, instances, [(origin, a - origin) for a in aims]
    )
    assert swept == indexed == exhaustive
    assert [hits[0].t for hits in exhaustive] == pytest.approx([1] * len(aims), rel=1e-4)


def test_small_distant_triangles_are_watertight(monkeypatch):
    vertices, quads = shapes.grid(16, half=1e-4)
    mesh = shapes.mesh_of(vertices, shapes.split(quads))
    origin = np.array([3e3, -2e3, 5e3])
    aims = mesh.positions.T[(np.abs(vertices) < 0.99e-4).all(axis=1)]
    swept, indexed, exhaustive = each_search(
        monkeypatch, instances_of(mesh), [(origin, aim - origin) for aim in aims]
    )
    assert swept == indexed == exhaustive
    assert all(exhaustive)


def test_a_face_with_no_area_is_not_hit_and_leaves_no_crack():
    a, b, middle = np.array([(0, 0, 0), (3, 1.5, 0.75), (1, 0.5, 0.25)])
    above, below = (0, 3, 0), (3, -3, 0)
    corners = [(a, middle, b), (a, b, above), (a, below, middle), (middle, below, b)]
    instances = instances_of(shapes.mesh_of_corners(corners))
    rng = np.random.default_rng(0)
    for share in rng.uniform(0.01, 0.99, 300):
        origin = rng.normal(size=3) + np.array([0, 0, 9])
        faces = [hit.face for hit in cast(instances, origin, b * share - origin).hits]
        assert faces
        assert 0 not in faces


def hard_shapes():
    rng = np.random.default_rng(0)
    vertices, quads = shapes.grid(100)
    speck = (vertices * 1e-3)[shapes.split(quads)]
    yield np.concatenate([speck, rng.normal(size=(20, 3, 3)) * 1e4]), 1e-3, 400
    yield np.tile(np.array([[(-1, -1, 0), (1, -1, 0), (0, 1, 0)]]), (3000, 1, 1)), 0.3, 3000
    yield (vertices * (1e-2, 1e3, 1))[shapes.split(quads)], 1e-2, 20000
    yield vertices[shapes.split(quads)], 1, 400
    steps = np.linspace(-1, 1, 10_001)
    rails = np.array([[steps + end, end - steps, 0 * steps] for end in (-1, 1)]).transpose(0, 2, 1)
    slivers = (
        [rails[0, :-1], rails[1, :-1], rails[1, 1:]],
        [rails[0, :-1], rails[1, 1:], rails[0, 1:]],
    )
    yield np.concatenate([np.stack(corners, axis=1) for corners in slivers]), 0.7, 1000


@pytest.mark.parametrize(("corners", "spread", "most_tested"), list(hard_shapes()))
def test_hard_shapes(monkeypatch, corners, spread, most_tested):
    instances = instances_of(shapes.mesh_of_corners(corners))
    points = np.random.default_rng(1).uniform(-spread, spread, (8, 2))
    rays = [((x, y, 5), DOWN) for x, y in [(0, 0), *points]]
    swept, indexed, exhaustive = each_search(monkeypatch, instances, rays)
    assert swept == indexed == exhaustive
    assert all(exhaustive)
    monkeypatch.undo()
    assert max(cast(instances, *ray).triangles_tested for ray in rays) <= most_tested


def test_ties_go_to_the_earlier_object_and_face():
    mesh = shapes.mesh_of_corners([shapes.square()[:3]] * 500)
    for _ in range(3):
        [hit] = cast(instances_of(mesh, mesh), (0.5, 0, 1), DOWN, nearest_only=True).hits
        assert (hit.instance, hit.face) == (0, 0)


def test_clip_start_cuts_the_near_quad():
    view = shapes.from_above(shapes.perspective(near=1), height=0)
    found = pick(squares(-0.5, -5), view, 51, 50)
    assert [found.location(hit)[2] for hit in found.hits] == pytest.approx([-5])


def test_nothing_behind_the_viewer_or_past_the_clip_end():
    for projection in (shapes.perspective(far=20), shapes.orthographic(far=20)):
        assert not pick(squares(11, -11), shapes.from_above(projection), 51, 50).hits


def test_orthographic_viewport_sees_the_viewers_side_of_the_pivot():
    view = View(np.eye(4), shapes.orthographic(-500, 500), 100, 100)
    found = pick(squares(3, -3), view, 60, 50)
    assert [found.location(hit) for hit in found.hits] == [
        pytest.approx((0.4, 0, z)) for z in (3, -3)
    ]


def test_clipping_so_wide_that_the_far_plane_rounds_away():
    projection = shapes.perspective(0.001, 100000).astype(np.float32)
    assert projection[2, 2] == -1
    found = pick(squares(0), shapes.from_above(projection), 55, 50)
    assert found.location(found.hits[0]) == pytest.approx((0.5, 0, 0))


def test_a_combined_matrix_serves_as_the_projection():
    matrix = shapes.perspective() @ shapes.look_at((1, 2, 5))
    found = pick(squares(0), View(np.eye(4), matrix, 100, 100), 50, 50)
    assert found.distance(found.hits[0]) == pytest.approx(30**0.5)


@pytest.mark.parametrize(("scale", "normal"), [((1, 1, -2), -1), ((-1, 1, 1), 1), ((1, 1, 0), 1)])
def test_normals_under_mirroring_and_flattening(scale, normal):
    instances = instances_of(*squares(0.5).meshes, matrix=np.diag([*scale, 1.0]))
    [hit] = cast(instances, (0.5, 0.1, 5), DOWN).hits
    assert hit.t == pytest.approx(5 - scale[2] / 2)
    assert world_normal(instances[0], hit) == pytest.approx((0, 0, normal))
    assert bool(cast(instances, (0.5, 0.1, 5), DOWN, backfaces=False).hits) == (normal > 0)


@pytest.mark.parametrize("scale", [0, np.nan, np.inf])
def test_an_object_with_no_usable_matrix_is_missed(scale):
    instances = instances_of(*squares(0).meshes, matrix=np.diag([scale, scale, scale, 1.0]))
    assert not cast(instances, (0, 0, 5), DOWN).hits


def test_a_nearer_face_of_an_instance_whose_bounds_begin_later():
    slope = shapes.mesh_of_corners([[(-9, -1, 1.5), (9, -1, -1.5), (0, 5, 0)]])
    instances = instances_of(slope, *squares(0.1).meshes)
    assert cast(instances, (0.1, 0.2, 5), DOWN, nearest_only=True).hits[0].instance == 1


def test_the_front_of_an_object_that_is_mirrored_and_nearly_flat():
    instances = instances_of(*squares(0).meshes, matrix=np.diag([-1, 1, 1e-7, 1]))
    assert cast(instances, (0.5, 0.1, 5), DOWN, backfaces=False).hits


def test_the_hit_of_a_ray_along_an_edge_is_on_the_triangle():
    rng, matrix, count = np.random.default_rng(0), shapes.random_matrix(np.random.default_rng(0)), 0
    instances = instances_of(shapes.mesh_of(*shapes.shaft(40)), matrix=matrix)
    corners = instances[0].to_world(instances.meshes[0].corners(slice(None))).T
    for one, other, _ in np.tile(corners, (4, 1, 1)):
        found = cast(instances, one - (other - one) * 10 ** rng.uniform(0, 4), other - one)
        for hit in found.hits:
            count += 1
            assert hit.barycentric @ corners[hit.triangle] == pytest.approx(
                found.location(hit), abs=1e-8
            )
    assert count > 500
