import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.core.numeric.errors import InputError
from tests import scenes, shapes

EYE, LENS = shapes.look_at((0, 0, 10)), shapes.perspective()
NAN = float("nan")


def broken_meshes():
    wire = scenes.add(shapes.square(), [])
    wire.data.edges.add(1)
    wire.data.edges[0].vertices = (0, 2)
    yield scenes.add([], [])
    yield wire
    yield scenes.add([(-1, 0, 1), (0, 0, 1), (1, 0, 1), *[(0, 0, 1)] * 3], [(0, 1, 2), (3, 4, 5)])
    yield scenes.add([(-1, -1, 1), (1, -1, 1), (NAN, 1, 1)], [(0, 1, 2)])
    yield scenes.add_squares(1, scale=(0, 0, 0))
    yield scenes.add_squares(1, scale=(0, 1, 1))


@pytest.mark.parametrize("in_edit_mode", [False, True])
def test_broken_meshes_are_missed_in_silence(in_edit_mode, capfd):
    vertices, quads = shapes.grid(15)
    vertices[0], vertices[1] = NAN, np.inf
    objects = [*broken_meshes(), scenes.add(vertices, quads)]
    if in_edit_mode:
        scenes.edit(*objects)
    capfd.readouterr()
    view = shapes.from_above()
    for _ in range(3):  # The first search, the one that builds the index, and one through it.
        hits = api.pick_all(objects, view, 50, 50)
        assert [(hit.object, hit.face) for hit in hits] == [(objects[-1], 112)]
    assert set(api.face_map(objects, view).object.ravel()) == {-1, len(objects) - 1}
    taken = api.faces_in_region(objects, view, shapes.box(0, 0, 100, 100))
    assert [len(faces) for faces in taken.values()] == [0] * 6 + [223]
    for kind in ("VERT", "EDGE"):
        assert (
            len(api.elements_in_region(objects, view, shapes.box(0, 0, 99, 99), kind)[objects[-1]])
            > 200
        )
        assert api.pick_element(objects, view, 60, 60, kinds=kind)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((np.zeros((4, 4)), LENS, 9, 9), "view_matrix"),
        ((np.diag([1, 1, 1, 0]), LENS, 9, 9), "view_matrix"),
        ((np.full((4, 4), NAN), LENS, 9, 9), "view_matrix"),
        ((np.eye(3), LENS, 9, 9), "view_matrix"),
        ((None, LENS, 9, 9), "view_matrix"),
        ((EYE, np.ones((4, 4)), 9, 9), "projection_matrix"),
        ((EYE, np.diag([1, 1, 0, 1]), 9, 9), "projection_matrix"),
        ((EYE, np.diag([1, np.inf, 1, 1]), 9, 9), "projection_matrix"),
        ((EYE, "lens", 9, 9), "projection_matrix"),
        ((EYE, LENS, 0, 9), "width"),
        ((EYE, LENS, 9.5, 9), "width"),
        ((EYE, LENS, 9, -1), "height"),
        ((EYE, LENS, 9, None), "height"),
    ],
)
def test_a_bad_view_names_its_argument(arguments, name):
    with pytest.raises((ValueError, TypeError), match=name) as raised:
        api.View(*arguments)
    assert isinstance(raised.value, InputError)


def deleted():
    ob = scenes.add_squares(0)
    bpy.data.objects.remove(ob)
    return ob


def flat_camera():
    camera = scenes.add_camera()
    camera.scale = (1, 0, 1)
    return camera


TRIANGLE = [(0, 0), (9, 0), (0, 9)]
CALLS = [
    (lambda ob, view: api.pick([ob, scenes.add_camera()], view, 1, 1), r"objects\[1\].*not a mesh"),
    (lambda ob, view: api.pick([ob, deleted()], view, 1, 1), r"objects\[1\] has been deleted"),
    (lambda ob, view: api.pick(deleted(), view, 1, 1), r"objects\[0\] has been deleted"),
    (lambda ob, view: api.pick([ob.data], view, 1, 1), r"objects\[0\] must be"),
    (lambda ob, view: api.pick(None, view, 1, 1), "objects must be"),
    (lambda ob, view: api.pick("Cube", view, 1, 1), "objects must be"),
    (lambda ob, view: api.pick(ob, EYE, 1, 1), "view must be"),
    (lambda ob, view: api.pick(ob, view, NAN, 1), "x must be finite"),
    (lambda ob, view: api.pick_all(ob, view, 1, "2"), "y must be a number"),
    (lambda ob, view: api.cast_ray(ob, (0, 0, 1), (0, 0, 0)), "direction must not be zero"),
    (lambda ob, view: api.cast_ray(ob, (0, NAN, 1), (0, 0, 1)), "origin must be finite"),
    (lambda ob, view: api.cast_ray(ob, (0, 1), (0, 0, 1)), "origin must be"),
    (lambda ob, view: api.pick_many(ob, view, [(1, np.inf)]), "points must be finite"),
    (lambda ob, view: api.pick_many(ob, view, [(1, 1e300)]), "points must lie within"),
    (lambda ob, view: api.pick_many(ob, view, np.zeros((2, 3))), r"points.*shape \(n, 2\)"),
    (lambda ob, view: api.pick_many(ob, view, [(1, 2), (3,)]), "points must be"),
    (lambda ob, view: api.face_map(ob, shapes.from_above(size=20000)), "view has.*limit"),
    (lambda ob, view: api.faces_in_region(ob, view, [1, 2, 3]), "polygon must be"),
    (lambda ob, view: api.faces_in_region(ob, view, TRIANGLE, rule="touch"), "rule must be"),
    (lambda ob, view: api.pick_element(ob, view, 1, 1, kinds=["POINT"]), "each of kinds must"),
    (lambda ob, view: api.pick_element(ob, view, 1, 1, kinds=()), "kinds must be one of"),
    (lambda ob, view: api.pick_element(ob, view, 1, 1, radius=NAN), "radius must be from"),
    (lambda ob, view: api.elements_in_region(ob, view, TRIANGLE, "vert"), "kind must be"),
    (lambda ob, view: api.points_visible(ob, view, [(1, 2)]), r"points.*shape \(n, 3\)"),
    (lambda ob, view: api.signed_distance(ob, (0, 1e160, 0)), r"points must lie within 1e\+15"),
    (lambda ob, view: api.closest_points(ob, (0, 1e16, 0)), "points must lie within.*row 0"),
    (lambda ob, view: api.surface_points(ob, "EDGE"), "kind must be one of VERT, FACE"),
    (
        lambda ob, view: api.cast_rays(ob, np.ones((50_000, 1, 3)), np.ones((50_000, 3))),
        r"origins \(50000, 1, 3\) and directions \(50000, 3\) broadcast to 2,500,000,000 rays",
    ),
    (
        lambda ob, view: api.faces_in_region(
            ob, shapes.from_above(size=65_536), shapes.box(0, 0, 65_536, 65_536)
        ),
        "polygon's part of the view has 65536x65536 pixels",
    ),
    (lambda ob, view: api.unseen_faces(ob, views=shapes.from_above(size=65_536)), "view has 65536"),
    (
        lambda ob, view: api.closest_points(
            [ob, scenes.add(shapes.square(), [], "Cloud")], (0, 0, 0)
        ),
        "'Cloud' has only vertices",
    ),
    (lambda ob, view: api.view_from_region(None, None), "region must be"),
    (lambda ob, view: api.view_from_camera(ob, bpy.context.scene), "camera_object.*not a camera"),
    (lambda ob, view: api.view_from_camera(None, bpy.context.scene), "camera_object must be"),
    (lambda ob, view: api.view_from_camera(deleted(), bpy.context.scene), "camera_object has been"),
    (lambda ob, view: api.view_from_camera(flat_camera(), bpy.context.scene), "camera_object is s"),
    (lambda ob, view: api.view_from_camera(scenes.add_camera(), 3), "scene must be"),
    (
        lambda ob, view: api.view_from_camera(
            scenes.add_camera(type="PANO", panorama_type="MIRRORBALL")
        ),
        "camera_object.*MIRRORBALL",
    ),
]


@pytest.mark.parametrize(("call", "message"), CALLS, ids=[message for _, message in CALLS])
def test_a_bad_call_names_its_argument(call, message):
    with pytest.raises((ValueError, TypeError), match=message) as raised:
        call(scenes.add_squares(0), shapes.from_above())
    assert isinstance(raised.value, InputError)


def test_the_temporary_object_of_an_instance_is_refused():
    source, group = scenes.add_squares(0), bpy.data.collections.new("Group")
    group.objects.link(source)
    bpy.context.scene.collection.objects.unlink(source)
    scenes.add_squares(0)
    scenes.link("Holder", None, instance_type="COLLECTION", instance_collection=group)
    outcomes = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.is_instance:
            with pytest.raises(ValueError, match="instance: pass its `original`"):
                api.cast_ray(instance.object, (0, 0, 1), (0, 0, -1))
            outcomes.append("refused")
        elif instance.object.type == "MESH":
            outcomes.append(api.cast_ray(instance.object, (0, 0, 1), (0, 0, -1)).distance)
    assert set(outcomes) == {1, "refused"}
