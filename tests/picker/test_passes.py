"""Passes, cameras and free rays, as a script gets them."""

import pickle
import tracemalloc

import bpy
import numpy as np
import pytest

from raypick_addon import api
from tests import reference, scenes, shapes
from tests.cycles import by_cycles, cycles_pass
from tests.scene.helpers import lift, scatter

DOWN = 0, 0, -1


def two_monkeys():
    first = scenes.add_monkey(rotation=(0.3, 0.2, 0.5))
    first.data.shade_smooth()
    second = scenes.link("Twin", first.data, location=(1.5, 0, -1), scale=(-1, 0.7, 1.3))
    return [first, second, scenes.add_squares(-2, half=1.5)]


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_passes_beside_those_of_cycles(kind, tmp_path):
    for number, ob in enumerate(two_monkeys()[:2], 1):
        ob.pass_index = number
    scenes.set_up_cycles(64, 48)
    layer = bpy.context.view_layer
    layer.use_pass_z = layer.use_pass_normal = layer.use_pass_uv = True
    layer.use_pass_object_index = True
    view = api.view_from_camera(scenes.add_camera((0.5, 0, 6), type=kind), bpy.context.scene)
    taken = api.snapshot(render=True, attributes=["UVMap", "normal"])
    found = api.face_map(taken, view)
    indices = np.array([each.object.pass_index for each in taken.instances])[found.object]
    # In 5.2, the Normal pass bends a normal whose reflection would go into the surface.
    compared = (indices > 0) & (np.minimum(found.normal, found.attribute("normal"))[..., 2] > 0.65)
    assert compared.sum() > 150
    for ours, *names in [
        (found.depth[..., None], "Depth"),
        (found.attribute("normal"), "Normal"),
        (found.attribute("UVMap"), "UV"),
        (indices[..., None], "IndexOB", "Object Index"),
    ]:
        theirs = cycles_pass(tmp_path / f"{names[0]}.exr", *names)[..., : ours.shape[2]]
        errors = np.abs(ours - theirs).max(axis=2)[compared]
        assert (errors < 0.01).mean() > 0.98, (names, np.median(errors))


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_passes_beside_cycles(kind, tmp_path):
    for number, ob in enumerate(two_monkeys()):
        ob.pass_index = number
    scenes.set_up_cycles(64, 48)
    view = api.view_from_camera(scenes.add_camera((0.5, 0, 6), type=kind), bpy.context.scene)
    taken = api.snapshot(render=True, attributes=["UVMap", "normal"])
    found = api.face_map(taken, view)
    indices = np.array([each.object.pass_index for each in taken.instances])[found.object]
    for number, (ours, socket) in enumerate(
        [
            (found.depth[..., None], ("ShaderNodeCameraData", "View Z Depth")),
            (found.location, ("ShaderNodeNewGeometry", "Position")),
            (found.attribute("normal"), ("ShaderNodeNewGeometry", "Normal")),
            (found.attribute("UVMap"), ("ShaderNodeTexCoord", "UV")),
            (indices[..., None], ("ShaderNodeObjectInfo", "Object Index")),
        ]
    ):
        theirs = by_cycles(tmp_path / f"{number}.exr", socket)[..., : ours.shape[2]]
        compared = (found.face >= 0) & np.isfinite(ours).all(axis=2)
        if socket[1] == "Normal":  # A shader turns it to the viewer on a back face.
            compared &= found.normal[..., 2] > 0.3
        assert compared.sum() > 200
        assert (np.abs(ours - theirs).max(axis=2) < 0.01)[compared].mean() > 0.98, socket


def test_passes_are_those_of_each_hit():
    objects, view = two_monkeys(), shapes.from_above(shapes.perspective(zoom=4))
    objects[2].scale.z = 0
    points = scatter(view, 200)
    found = api.pick_many(objects, view, points)
    for number, point in enumerate(points):
        hit = api.pick(objects, view, *point)
        for name in ("location", "normal", "barycentric"):
            expected = getattr(hit, name) if hit else [np.nan] * 3
            assert getattr(found, name)[number] == pytest.approx(expected, abs=1e-9, nan_ok=True)
    is_hit = found.face >= 0
    assert 20 < is_hit.sum() < 200
    expected = np.column_stack([points, found.depth])[is_hit]
    assert view.project(found.location[is_hit]) == pytest.approx(expected)
    assert (pickle.loads(pickle.dumps(found)).face == found.face).all()


@pytest.mark.parametrize(
    ("domain", "kind", "values", "expected"),
    [
        ("POINT", "FLOAT", [0, 4, 4, 0], 3),
        ("CORNER", "FLOAT", [0, 0, 8, 8], 1),
        ("POINT", "INT", [1, 7, 3, 4], 7),
        ("FACE", "BOOLEAN", [True], 1),
        ("EDGE", "FLOAT", [2, 2, 2, 2], 2),
        ("CORNER", "BYTE_COLOR", [1, 0, 1, 1] * 4, [1, 0, 1, 1]),
    ],
)
def test_attributes_of_each_domain(domain, kind, values, expected):
    ob, bare = scenes.add_squares(0), scenes.add_squares(0, location=(3, 0, 0))
    field = "color" if "COLOR" in kind else "value"
    ob.data.attributes.new("Own", kind, domain).data.foreach_set(field, values)
    for objects in (api.snapshot(attributes=["Own"]), [ob, bare]):
        found = api.cast_rays(objects, [(0.5, -0.75, 1), (3, 0, 1), (9, 9, 9)], DOWN)
        assert found.attribute("Own")[0] == pytest.approx(expected)
        assert np.isnan(found.attribute("Own")[1:]).all()
        with pytest.raises(ValueError, match="name is 'Other'"):
            found.attribute("Other")
    lift(ob.data, 0.5)
    with pytest.raises(ValueError, match="may have changed"):
        found.attribute("Own")


def test_a_camera_from_intrinsics():
    rng = np.random.default_rng(0)
    intrinsics, pose = np.array([[90, 2, 20.3], [0, 120, 31], [0, 0, 1]]), np.eye(4)
    pose[:3] = np.diag([1, -1, -1]) @ shapes.look_at((1, -4, 3))[:3]
    view, points = api.view_from_intrinsics(intrinsics, pose, 64, 48), rng.normal(size=(20, 3))
    u, v, z = intrinsics @ (pose[:3, :3] @ points.T + pose[:3, 3:])
    expected = np.column_stack([u / z + 0.5, 48 - v / z - 0.5, z])
    assert view.project(points) == pytest.approx(expected)
    assert reference.project(view, points)[:, :2] == pytest.approx(expected[:, :2])
    assert np.isnan(view.project([(2, -8, 6)])[0]).tolist() == [True, True, False]
    hit = api.pick(scenes.add_squares(0), view, *view.project([(0.3, 0.4, 0)])[0, :2])
    assert hit.location == pytest.approx((0.3, 0.4, 0))


def test_a_part_of_an_image():
    objects, view = two_monkeys(), shapes.from_above(shapes.perspective(zoom=4))
    whole, part = api.face_map(objects, view), api.face_map(objects, view, crop=(30, 45, 40, 7))
    for name in ("face", "object", "distance", "location", "depth"):
        np.testing.assert_array_equal(getattr(part, name), getattr(whole, name)[45:52, 30:70])
    vast = shapes.from_above(size=10**6)
    assert (
        api.face_map(objects[2], vast, crop=(500_000, 500_000, 2, 2)).face.tolist() == [[0, 0]] * 2
    )


def test_free_rays_agree_and_keep_within_their_limits():
    objects, rng = two_monkeys(), np.random.default_rng(0)
    origins, directions = rng.normal(size=(2, 150, 3)).astype(np.float32)
    for options in ({}, {"min_distance": 0.4, "max_distance": 1.5}, {"backfaces": False}):
        found = api.cast_rays(objects, origins, directions, **options)
        assert (api.occluded(objects, origins, directions, **options) == (found.face >= 0)).all()
        for number, ray in enumerate(zip(origins, directions, strict=True)):
            hit, every = (
                call(objects, *ray, **options) for call in (api.cast_ray, api.cast_ray_all)
            )
            expected = (hit.instance, hit.face, hit.distance) if hit else (-1, -1, np.inf)
            assert (found.object[number], found.face[number], found.distance[number]) == expected
            assert every[:1] == [hit] * bool(hit)
    sheets = scenes.add_squares(0, 1, 2, 3)
    hits = api.cast_ray_all(sheets, (0, 0, 3), (0, 0, -5), min_distance=1e-9, max_distance=2)
    assert [hit.distance for hit in hits] == [1, 2]
    assert api.cast_rays(sheets, [], DOWN).location.shape == (0, 3)
    assert api.occluded([], (0, 0, 0), DOWN).tolist() == [False]


def test_the_memory_for_rays_does_not_grow_beyond_what_passes_need():
    ob, origins = scenes.add_monkey(), np.random.default_rng(0).normal(size=(1_000_000, 3))
    tracemalloc.start()
    found = api.cast_rays(ob, origins, DOWN)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - 16 * len(found.face) < 28e6 + 60e6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ob: api.cast_rays(ob, np.zeros((4, 2)), DOWN), r"origins.*\(4, 2\)"),
        (
            lambda ob: api.cast_rays(ob, np.ones((4, 3)), np.ones((5, 3))),
            "as many rows, not 4 and 5",
        ),
        (lambda ob: api.occluded(ob, DOWN, [DOWN, DOWN, (0, 0, 0)]), "directions.*zero.*row 2"),
        (lambda ob: api.occluded(ob, [DOWN, (0, np.inf, 0)], DOWN), "origins.*finite.*row 1"),
        (lambda ob: api.occluded(ob, "here", DOWN), "origins must be"),
        (lambda ob: api.cast_ray(ob, DOWN, DOWN, min_distance=2, max_distance=1), "min_distance"),
        (lambda ob: api.cast_rays(ob, DOWN, DOWN, max_distance=np.nan), "max_distance"),
        (lambda ob: api.face_map(ob, shapes.from_above(), crop=(0, 0, 0, 5)), "crop"),
        (lambda _: api.view_from_intrinsics(np.zeros((3, 3)), np.eye(4), 9, 9), "K must"),
        (lambda _: api.view_from_intrinsics(np.eye(3), np.zeros((3, 4)), 9, 9), "world_to_camera"),
        (lambda _: api.view_from_intrinsics(np.eye(3), np.eye(4), 9, 9, near=0), "near"),
        (lambda _: api.snapshot(attributes=["UV"]), "attributes holds 'UV'"),
        (lambda _: api.snapshot("Cube"), "source must be"),
        (lambda _: api.snapshot(exclude=[3]), r"exclude\[0\]"),
        (lambda ob: api.snapshot(ob.copy()), "not in the view layer"),
        (lambda ob: api.surface_around(ob, 1), "face must be from 0 to 0"),
        (lambda ob: api.surface_around(ob, 0, crease=20), "crease"),
        (lambda ob: api.surface_around(ob, 0, delimit=["UV"]), "delimit"),
        (lambda ob: api.unseen_faces(ob, views=[]), "views is empty"),
        (lambda ob: api.unseen_faces(ob, quality=0), "quality"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(scenes.add_squares(0))
