"""Vertices, edges and points, against the reference's rays and plane geometry."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest
from mathutils import Matrix

from raypick_addon import api
from raypick_addon.scene import targets
from tests import reference, scenes, shapes
from tests.scene.helpers import scatter

EVERYTHING = shapes.box(-9, -9, 999, 999)


def shows(soup, view, point):
    """None where the reference cannot tell."""
    x, y, depth = reference.project(view, point)
    if not (0 < x < view.width and 0 < y < view.height and -1 < depth < 1):
        return False
    if (view.clip_planes @ (*point, 1) < 0).any():
        return False
    answers = set()
    for shift in (-0.004, 0.004):
        near = reference.unproject(view, x + shift, y + shift, -1)
        for _, hit in reference.cast(soup, near, point - near)[0]:
            if (view.clip_planes @ (*hit, 1) >= 0).all():
                lead = np.linalg.norm(point - near) - np.linalg.norm(hit - near)
                if lead > 1e-5:
                    answers.add((shift, False))
    return {0: True, 1: None, 2: False}[len(answers)]


def two_monkeys(seed):
    rng = np.random.default_rng(seed)
    objects = [scenes.add_monkey(), scenes.add_monkey()]
    for ob in objects:
        ob.matrix_basis = Matrix(shapes.random_matrix(rng))
    bpy.context.view_layer.update()
    points = [
        np.array([(*v.co, 1) for v in ob.data.vertices]) @ np.array(ob.matrix_world)[:3].T
        for ob in objects
    ]
    edges = np.array([edge.vertices for edge in objects[0].data.edges])
    if seed % 2:
        scenes.edit(*objects)
    view = shapes.random_view(rng, 400, 300, distance=(3, 5))
    return objects, points, edges, view, reference.Soup.of_objects(objects)


@pytest.mark.parametrize("seed", range(4))
def test_visible_vertices_and_the_nearest_of_them(seed):
    objects, points, _, view, soup = two_monkeys(seed)
    taken, visible = api.elements_in_region(objects, view, EVERYTHING, "VERT"), []
    for ob, own in zip(objects, points, strict=True):
        expected = [shows(soup, view, point) for point in own]
        by_script = api.points_visible(objects, view, own)
        wrong = [
            i for i, seen in enumerate(expected) if seen is not None and seen != (i in taken[ob])
        ]
        assert wrong == []
        assert np.flatnonzero(by_script).tolist() == taken[ob].tolist()
        visible += [(ob, i, reference.project(view, own[i])[:2]) for i in taken[ob]]
    assert len(visible) > 20
    for x, y in 30 + np.multiply(scatter(view, 40), 0.8):
        gaps = [np.abs(at - (x, y)).sum() for _, _, at in visible]
        found = api.pick_element(objects, view, x, y, kinds="VERT", radius=25)
        assert (found and (found.object, found.index)) == (
            visible[np.argmin(gaps)][:2] if min(gaps) < 25 else None
        )


@pytest.mark.parametrize("seed", range(4))
def test_edges_by_each_rule(seed):
    objects, points, edges, _, soup = two_monkeys(seed)
    view = api.View(shapes.look_at((3, 9, 5)), shapes.perspective(zoom=5), 200, 200)
    outline = np.random.default_rng(seed).uniform(20, 180, (6, 2))
    ends, expected = points[0][edges], {"TOUCH": [], "CENTER": [], "ENCLOSE": []}
    for index, pair in enumerate(ends):
        flat = reference.project(view, pair)[:, :2]
        crosses, inside = (
            reference.edges_cross(outline, flat),
            reference.is_inside(outline, flat[0]),
        )
        center = reference.is_inside(outline, reference.project(view, pair.mean(axis=0))[:2])
        for rule, holds in zip(
            expected, (crosses or inside, center, inside and not crosses), strict=True
        ):
            expected[rule] += [index] * holds
    assert expected["ENCLOSE"]
    for rule, indices in expected.items():
        taken = api.elements_in_region(objects, view, outline, "EDGE", through=True, rule=rule)
        assert taken[objects[0]].tolist() == indices
    taken = api.elements_in_region(objects, view, outline, "EDGE")[objects[0]]
    for index in expected["ENCLOSE"][::4]:
        along = [shows(soup, view, point) for point in np.linspace(*ends[index], 23)[1:-1]]
        assert index in taken if along[10] else True
        assert index not in taken if set(along) == {False} else True


@pytest.mark.parametrize(("scale", "away"), [(1e-6, 0), (1, 0), (1e6, 0), (1, 3000)])
def test_a_surface_hides_none_of_its_own_points_and_all_behind_it(scale, away):
    vertices, quads = shapes.grid(40)
    ob = scenes.add(
        vertices * scale, shapes.split(quads), location=[away] * 3, rotation_euler=(0.3, 0.2, 1)
    )
    bpy.context.view_layer.update()
    own = [ob.matrix_world @ vertex.co for vertex in ob.data.vertices]
    own += [ob.matrix_world @ face.center for face in ob.data.polygons]
    rotation = np.array(ob.matrix_world)[:3, :3]
    for height in (5, 0.1):  # The second grazes it.
        eye = rotation @ (1, 5, height) * scale + away
        view = api.View(
            shapes.look_at(eye, [away] * 3), shapes.perspective(scale, 99 * scale), 50, 50
        )
        assert api.points_visible(ob, view, own).all()
        assert len(api.elements_in_region(ob, view, EVERYTHING, "VERT")[ob]) == 41 * 41
        assert len(api.elements_in_region(ob, view, EVERYTHING, "EDGE")[ob]) == len(ob.data.edges)
        under = rotation @ (0, 0, -0.01 * scale) + away
        assert api.points_visible(ob, view, [under, 2 * eye - away]).tolist() == [False, False]


def test_every_visible_vertex_of_a_grid_finer_than_the_pixels():
    fine, plate = scenes.add_grid(200), scenes.add_squares(1e-4, half=0.502)
    taken = api.elements_in_region([fine, plate], shapes.from_above(size=20), EVERYTHING, "VERT")
    is_taken = np.isin(np.arange(201 * 201), taken[fine]).reshape(201, 201)
    assert (is_taken.sum(), is_taken[50:151, 50:151].any()) == (201**2 - 101**2, False)


def test_the_back_of_a_cube_does_not_peek_out_in_an_axis_view():
    bpy.ops.mesh.primitive_cube_add(rotation=(np.pi / 2, 0, 0))
    ob, askew = bpy.context.view_layer.objects.active, shapes.look_at((1e-6, 2e-6, 10))
    view = api.View(askew, shapes.orthographic(), 900, 900)
    counts = [
        len(api.elements_in_region(ob, view, EVERYTHING, kind)[ob]) for kind in ("VERT", "EDGE")
    ]
    assert counts == [4, 4]


def test_the_order_of_preference_in_mixed_modes():
    ob, view = scenes.add_squares(0), shapes.from_above(size=800)  # From 200 to 600.

    def kind(x, y, **options):
        found = api.pick_element(ob, view, x, y, **options)
        return found and found.kind

    spots = (400, 400), (400, 560), (400, 570), (585, 585), (570, 590), (400, 670), (400, 680)
    assert [kind(*spot) for spot in spots] == ["FACE", "FACE", "EDGE", "VERT", "EDGE", "EDGE", None]
    assert [kind(560, y, kinds=["VERT"]) for y in (570, 560)] == ["VERT", None]
    assert api.pick_element(ob, view, 450, 610).location == pytest.approx((0.25, 1, 0))


def test_loose_hidden_and_covered_elements():
    ob = scenes.add([*shapes.square(), (1.5, 0, 0), (0, 0, -1), (0, 1.8, -1)], [range(4)])
    bm, view = scenes.edit_mesh(scenes.edit(ob)), shapes.from_above()
    bm.edges.new(bm.verts[5:7])
    bmesh.update_edit_mesh(ob.data)

    def index(x, y, kind, **options):
        found = api.pick_element(ob, view, x, y, kinds=kind, radius=9, **options)
        return found and found.index

    assert (index(88, 50, "VERT"), index(50, 50, "VERT")) == (4, None)
    assert (index(50, 90, "EDGE"), index(50, 60, "EDGE")) == (4, None)
    assert (index(50, 50, "VERT", through=True), index(50, 60, "EDGE", through=True)) == (5, 4)
    scenes.edit_mesh(ob).verts[4].hide_set(True)
    bmesh.update_edit_mesh(ob.data)
    assert index(88, 50, "VERT") is None


def test_a_cage_gives_original_vertices_and_edges():
    vertices, quads = shapes.grid(2, 0.5)
    ob = scenes.add(vertices + (1, 0, 0), quads)  # noqa: RUF005
    scenes.add_modifier(ob, "MIRROR")
    scenes.add_modifier(ob, "SUBSURF", subdivision_type="SIMPLE", levels=2)
    bm, view = scenes.edit_mesh(scenes.edit(ob)), shapes.from_above(size=400)
    for side in (1, -1):
        for kind, elements in (("VERT", bm.verts), ("EDGE", bm.edges)):
            for element in elements:
                x, y, _ = np.mean([v.co for v in getattr(element, "verts", [element])], axis=0)
                found = api.pick_element(ob, view, 207 + 100 * x * side, 207 + 100 * y, kinds=kind)
                assert found.index == element.index
    left = shapes.box(0, 0, 110, 400)
    assert len(api.elements_in_region(ob, view, left, "EDGE", rule="ENCLOSE")[ob]) == 7


def test_picking_faces_reads_no_edges():
    ob = scenes.edit(scenes.add_grid(3))
    api.pick(ob, shapes.from_above(), 50, 50)
    assert targets.of_objects([ob]).instances.meshes[0].wires == {}
