import bpy  # isort: skip
import bmesh
import numpy as np
import pytest
from mathutils import Matrix, Vector

from raypick_addon import api
from raypick_addon.picker.gpu.device import DEVICE
from tests import scenes, shapes
from tests.scene.helpers import assert_matches_reference, face_below, height_below, scatter

both_modes = pytest.mark.parametrize(
    "enter", [scenes.edit, lambda *_: None], ids=["edit", "object"]
)


def crumpled_ngons(rng):
    """Concave and non-planar faces of 3 to 12 corners."""
    vertices, faces = [], []
    for corners in rng.integers(3, 13, 25):
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        radii = rng.uniform(0.1, 0.9, corners)
        flat = [radii * np.cos(angles), radii * np.sin(angles), rng.normal(size=corners) * 0.1]
        matrix = shapes.random_matrix(rng)
        faces.append(range(len(vertices), len(vertices) + corners))
        vertices += list(np.transpose(flat) @ matrix[:3, :3] + matrix[:3, 3])
    return scenes.add(vertices, faces)


@both_modes
@pytest.mark.parametrize("seed", range(5))
def test_random_scenes_of_parented_mirrored_and_stretched_objects(seed, enter):
    rng = np.random.default_rng(seed)
    objects = [crumpled_ngons(rng), scenes.add_monkey(), crumpled_ngons(rng)]
    for ob in objects:
        ob.matrix_basis = Matrix(shapes.random_matrix(rng))
    objects[2].parent = objects[1]
    enter(*objects)
    view = shapes.random_view(rng, distance=(2, 5))
    assert assert_matches_reference(objects, view, scatter(view, 150, seed)) > 10


@both_modes
def test_the_fields_of_a_hit(enter):
    ob = scenes.add_monkey(location=(0.2, 0, 1), rotation=(0.3, 0.2, 1))
    ob.scale = (-1, 2, 0.5)
    positions = [vertex.co.copy() for vertex in ob.data.vertices]
    polygons = [(set(face.vertices), face.normal.copy()) for face in ob.data.polygons]
    enter(ob)
    view = shapes.from_above(shapes.perspective(zoom=6))
    hits = [hit for x, y in scatter(view, 60) for hit in api.pick_all(ob, view, x, y)]
    assert len(hits) > 20
    for hit in hits:
        vertices, normal = polygons[hit.face]
        shown = (ob.matrix_world.to_3x3().inverted().transposed() @ normal).normalized()
        corners = np.array([ob.matrix_world @ positions[index] for index in hit.triangle])
        assert hit.object == ob
        assert set(hit.triangle) <= vertices
        assert hit.normal == pytest.approx(shown[:], abs=1e-4)
        assert hit.barycentric @ corners == pytest.approx(hit.location, abs=1e-5)
        assert hit.distance == pytest.approx((Vector(hit.location) - Vector((0, 0, 10))).length)


@pytest.mark.parametrize("length", [1e-200, 1, 1e200])
def test_cast_ray_takes_a_direction_of_any_length(length):
    hit = api.cast_ray([scenes.add_squares(0)], (0, 3, 4), np.array([0, -3, -4]) * length)
    assert hit.distance == pytest.approx(5)


def test_hidden_faces_are_skipped_in_edit_mode_only():
    ob = scenes.edit(scenes.add_squares(1, 0))
    scenes.edit_mesh(ob).faces[0].hide_set(True)
    bmesh.update_edit_mesh(ob.data)
    assert face_below(ob, 0.1, 0.2) == 1
    bpy.ops.object.mode_set(mode="OBJECT")
    assert face_below(ob, 0.1, 0.2) == 0


def test_object_mode_picks_the_evaluated_mesh():
    ob = scenes.add_squares(0)
    scenes.add_modifier(ob, "ARRAY", on_cage=False)
    assert face_below(ob, 2.1, 0) == 1


def test_an_object_whose_mesh_another_is_editing():
    edited = scenes.add_squares(0)
    twin = scenes.link("Twin", edited.data, location=(5, 0, 0))
    scenes.edit(edited)
    assert height_below(twin, 5.1, 0) == 0
    for vertex in scenes.edit_mesh(edited).verts:
        vertex.co.z = 2
    bmesh.update_edit_mesh(edited.data)
    assert height_below(twin, 5.1, 0) == 2


def test_many_ray_functions_agree_with_pick():
    objects = [scenes.add([], []), scenes.add_monkey(), scenes.add_squares(0, half=1.5)]
    scenes.edit(*objects)
    view = api.View(shapes.look_at((1, -4, 3)), shapes.perspective(), 30, 20)
    for backfaces in (True, False):
        image = api.face_map(objects, view, backfaces=backfaces)
        points = [(x + 0.5, y + 0.5) for y in range(20) for x in range(30)]
        many = api.pick_many(objects, view, points, backfaces=backfaces)
        hits = [api.pick(objects, view, *point, backfaces=backfaces) for point in points]
        expected = [
            (hit.face, objects.index(hit.object), hit.distance) if hit else (-1, -1, np.inf)
            for hit in hits
        ]
        assert image.face.shape == (20, 30)
        for result in (image, many):
            fields = (result.face.ravel(), result.object.ravel(), result.distance.ravel())
            assert list(zip(*fields, strict=True)) == expected
    assert set(image.object.ravel()) == {-1, 1, 2}


def test_faces_in_region_has_a_sorted_entry_for_every_object():
    top, under = scenes.add_grid(4, 2), scenes.add_grid(4, 2, location=(0, 0, -1))
    away = scenes.add_squares(0, location=(50, 0, 0))
    objects, outline = [away, top, under, top], shapes.box(20, 20, 55, 55)

    def taken(**options):
        result = api.faces_in_region(objects, shapes.from_above(), outline, **options)
        return {ob: faces.tolist() for ob, faces in result.items()}

    assert taken() == {away: [], top: [0, 1, 2, 4, 5, 6, 8, 9, 10], under: []}
    assert taken(rule="ENCLOSE", through=True) == {away: [], top: [5], under: [5]}


def test_the_centre_of_an_ngon_is_the_mean_of_its_vertices():
    ob = scenes.add([(0, 0, 0), (0.1, 0, 0), (0.2, 0, 0), (1.7, 0, 0), (0, 1, 0)], [range(5)])
    x, y = 50 + 25 * 0.4, 50 + 25 * 0.2
    for shift, expected in ((0, [0]), (1, [])):
        outline = shapes.box(x - 0.1 + shift, y - 0.1, x + 0.1 + shift, y + 0.1)
        taken = api.faces_in_region(ob, shapes.from_above(), outline, rule="CENTER")
        assert taken[ob].tolist() == expected


def test_no_objects_and_no_points():
    view = shapes.from_above(size=4)
    assert api.pick([], view, 1, 1) is None
    assert (api.face_map([], view).face == -1).all()
    assert api.faces_in_region([], view, shapes.box(0, 0, 4, 4)) == {}
    assert api.pick_many(scenes.add_squares(0), view, []).face.shape == (0,)


@pytest.mark.parametrize("reason", ["hook", "vertex parent", "shape key"])
def test_a_pick_between_edits_changes_nothing_that_leaving_edit_mode_needs(reason):
    def outcome(with_pick):
        scenes.clear()
        ob = scenes.add_grid(3)
        child = scenes.link("Child", None)
        if reason == "hook":
            ob.modifiers.new("Hook", "HOOK").vertex_indices_set([15])
        elif reason == "vertex parent":
            child.parent, child.parent_type, child.parent_vertices = ob, "VERTEX", (15, 0, 0)
        else:
            scenes.add_shape_key(ob, (0, 0, 1), 0.5)
        bm = scenes.edit_mesh(scenes.edit(ob))
        bm.verts[15].co.z = 3
        bmesh.ops.delete(bm, geom=bm.verts[:2])
        bmesh.ops.extrude_vert_indiv(bm, verts=list(bm.verts)[:1])
        bmesh.update_edit_mesh(ob.data)
        if with_pick:
            assert face_below(ob, 0, 0.1) is not None
        bpy.ops.object.mode_set(mode="OBJECT")
        keys = ob.data.shape_keys.key_blocks if ob.data.shape_keys else []
        shapes_kept = [[point.co[:] for point in key.data] for key in keys]
        return (
            [hook.vertex_indices[:] for hook in ob.modifiers],
            child.parent_vertices[:],
            shapes_kept,
        )

    assert outcome(with_pick=True) == outcome(with_pick=False)


def test_a_script_can_turn_the_gpu_off():
    try:
        api.use_gpu(False)
        assert DEVICE.status == "OFF"
    finally:
        api.use_gpu(True)
    assert DEVICE.status != "OFF"
    with pytest.raises(TypeError, match="enabled must be"):
        api.use_gpu("no")
