"""Hair curves, particle hair and point clouds in snapshots, beside Cycles."""

import warnings

import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.core.mesh import spheres, tubes
from raypick_addon.core.trace.trees import NARROW_TREES
from raypick_addon.scene.objects.snapshot import contents
from tests import hair, materials, scenes
from tests.cycles import by_cycles, cycles_pass
from tests.picker.test_snapshots import instanced

DOWN = 0, 0, -1
POSITION = "ShaderNodeNewGeometry", "Position"


@pytest.fixture(autouse=True)
def _cycles(_empty_file):
    scenes.set_up_cycles(96, 96)


def camera():
    return api.view_from_camera(scenes.add_camera((0.03, 0.02, 6)))


def assert_as_cycles(path, radius, at_most=0.05):
    """At most that fraction of the covered pixels has no hit, or one at another place."""
    view = camera()
    image = api.face_map(api.snapshot(render=True), view)
    theirs = by_cycles(path / "position.exr", POSITION)
    is_covered = (theirs[..., 0] > -9) | (image.face >= 0)
    # Cycles' ribbons are hit at their axis, and our tubes at their surface.
    is_same = np.linalg.norm(image.location - theirs, axis=2) < 4 * radius
    assert is_covered.sum() > 300
    assert 1 - is_same[is_covered].mean() < at_most


def emitter(**properties):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=12, ring_count=6, **properties)
    bpy.context.object.show_instancer_for_render = False
    return bpy.context.object


def cloud(**options):
    rng = np.random.default_rng(0)
    return hair.add_points(rng.uniform(-1.5, 1.5, (150, 3)), rng.uniform(0.02, 0.1, 150), **options)


@pytest.mark.parametrize("shape", ["RIBBONS", "THICK"])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1.2, 1.2, 1.2), (1.4, 0.6, 1)])
def test_hair_curves(shape, scale, tmp_path):
    hair.add_fur(200, 0.02, length=0.9, keys=4, rotation_euler=(1, 2, 3), scale=scale)
    bpy.context.scene.cycles_curves.shape = shape
    assert_as_cycles(tmp_path, 0.02, at_most=0.08)


def test_curls_thinner_than_a_pixel_with_the_default_radius(tmp_path):
    turns = np.arange(40)[:, None] * 0.9
    curl = 0.1 * np.hstack([np.cos(turns), 0.3 * turns, np.sin(turns)])
    hair.add_curves(curl + np.random.default_rng(0).uniform(-2, 1, (150, 1, 3)), None)
    assert_as_cycles(tmp_path, 0.005, at_most=0.1)


@pytest.mark.parametrize("kind", ["POLY", "BEZIER", "NURBS", "cyclic"])
def test_other_types_of_curve(kind, tmp_path):
    def convert(new, curves):
        if kind == "cyclic":
            return new("GeometryNodeSetSplineCyclic", curves, Cyclic=True)
        converted = new("GeometryNodeCurveSplineType", curves)
        converted.node.spline_type = kind
        return converted

    rng = np.random.default_rng(0)
    keys = (
        rng.uniform(-1.5, 1.5, (15, 1, 3))
        + np.array([(0, 0, 0), (1, 0, 0), (2, 1, 1), (2, 2, 0)]) / 2
    )
    scenes.add_nodes(hair.add_curves(keys, 0.03), convert)
    assert_as_cycles(tmp_path, 0.03, at_most=0.08)


PARTICLES = {
    "parents": {
        "brownian_factor": 0.2,
        "effect_hair": 1,
        "tip_radius": 0.4,
        "use_close_tip": False,
    },
    "children": {"child_type": "INTERPOLATED", "rendered_child_count": 3, "shape": 0.4},
    "curls": {"child_type": "SIMPLE", "rendered_child_count": 2, "kink": "CURL", "shape": -0.5},
    "spirals": {"child_type": "SIMPLE", "rendered_child_count": 2, "kink": "SPIRAL"},
    "cut": {"child_type": "SIMPLE", "rendered_child_count": 4, "child_length": 0.4},
}


@pytest.mark.parametrize("name", PARTICLES)
def test_particle_hair(name, tmp_path):
    ob = emitter(location=(0.2, 0, 0), rotation=(1, 2, 3))
    ob.scale = 0.8, 0.8, 0.8
    hair.add_particle_hair(ob, 120, 0.03, 0.9, **PARTICLES[name])
    assert_as_cycles(tmp_path, 0.03, at_most=0.08)


def test_points(tmp_path):
    cloud(rotation_euler=(1, 2, 3), scale=(1.2, 1.2, 1.2))
    assert_as_cycles(tmp_path, 0.002, at_most=0.04)


def test_instances_of_each_kind_share_their_triangles(tmp_path):
    furry = emitter()
    hair.add_particle_hair(furry, 80, 0.05)
    hair.add_particle_hair(furry, 40, 0.05, 0.9)
    for number, ob in enumerate([furry, hair.add_fur(80, 0.05), cloud()]):
        holder = instanced(ob, location=(number - 1, 0.8, 0), scale=[0.4] * 3)
        twin = holder.copy()
        twin.location.y, twin.rotation_euler.x = -0.8, 1
        bpy.context.scene.collection.objects.link(twin)
    taken = api.snapshot(render=True)
    assert sorted(each.kind for each in taken.instances) == ["HAIR"] * 6 + ["POINTS"] * 2
    assert len({each.id for each in taken.instances}) == 8
    assert_as_cycles(tmp_path, 0.02, at_most=0.08)


def test_curves_that_do_not_render_are_neither_hit_nor_skipped(tmp_path):
    cloud()
    bpy.ops.curve.primitive_bezier_circle_add()
    scenes.add_nodes(scenes.add_cube(), lambda new, _: new("GeometryNodeCurvePrimitiveCircle"))
    hair.add_particle_hair(emitter(), 50, 0.1, render_type="NONE")
    scenes.link("Bald", bpy.data.hair_curves.new("Bald"))
    assert api.snapshot(render=True).skipped == ()
    assert_as_cycles(tmp_path, 0.002, at_most=0.04)


def test_a_face_is_a_curve_or_a_point_with_its_material_and_attributes():
    keys = np.array([[(x, y, 0) for y in (0, 1, 2, 3)] for x in (0, 1, 2)])
    lines = hair.add_curves(keys, 0.1)
    lines.data.materials.append(materials.material(name="Blond"))
    lines.data.attributes.new("Size", "FLOAT", "CURVE").data.foreach_set("value", [5, 6, 7])
    lines.data.attributes.new("Up", "FLOAT", "POINT").data.foreach_set("value", [0, 1, 2, 3] * 3)
    hair.add_points([(5, 0, 0), (6, 0, 0)], [0.2, 0.4], material=materials.material(name="Snow"))
    taken = api.snapshot(attributes=["Size", "Up", "normal"])
    origins = [(2, 1.25, 5), (6, 0, 5), (2.11, 1, 5)]
    found = api.cast_rays(taken, origins, DOWN)
    assert found.face.tolist() == [2, 1, -1]
    assert [taken.instances[number].kind for number in found.instance[:2]] == ["HAIR", "POINTS"]
    assert [taken.materials[number] for number in found.material[:2]] == ["Blond", "Snow"]
    assert found.distance[:2] == pytest.approx([4.9, 4.6], abs=0.005)
    assert found.attribute("Size")[:2] == pytest.approx([7, 0.4])
    assert found.attribute("Up")[0] == pytest.approx(1.25)
    assert (found.attribute("normal")[:2, 2] > 0.999).all()
    assert (found.normal[:2, 2] > 0.95).all()
    for number, origin in enumerate(origins[:2]):
        hit = api.cast_ray(taken, origin, DOWN, backfaces=False)
        assert (hit.face, hit.distance) == (found.face[number], found.distance[number])
        assert hit.normal == pytest.approx(found.normal[number])


@pytest.mark.parametrize("children", ["NONE", "INTERPOLATED"])
def test_particle_hair_has_its_own_material_and_the_uvs_of_its_roots(children, tmp_path):
    ob = materials.painted(emitter(), *(materials.material(name=name) for name in ("Skin", "Fur")))
    hair.add_particle_hair(ob, 99, 0.05, material=2, child_type=children, rendered_child_count=2)
    view, taken = camera(), api.snapshot(render=True, attributes="UVMap")
    assert taken.materials == ("Fur",)
    ours = api.face_map(taken, view).attribute("UVMap")
    # Where hairs cross near their roots, ribbons and tubes differ in which is in front.
    theirs = by_cycles(tmp_path / "uv.exr", ("ShaderNodeTexCoord", "UV"))[..., :2]
    assert (np.abs(ours - theirs).max(axis=2) < 1e-3)[np.isfinite(ours[..., 0])].mean() > 0.85


def test_an_attribute_cuts_hairs_out():
    lines = hair.add_curves(np.array([[(x, 0, 0), (x, 1, 0)] for x in (0, 1)]), 0.1)
    lines.data.attributes.new("Kept", "FLOAT", "CURVE").data.foreach_set("value", [0, 1])
    paint = materials.with_alpha(lambda graph: graph("Attribute", attribute_name="Kept")[2])
    lines.data.materials.append(paint)
    found = api.cast_rays(api.snapshot(render=True), [(0, 0.5, 5), (1, 0.5, 5)], DOWN)
    assert found.face.tolist() == [-1, 1]


def test_the_flow_of_bending_hair_beside_cycles(tmp_path):
    def bend(new, curves):
        height = new("ShaderNodeSeparateXYZ", new("GeometryNodeInputPosition")).node.outputs["Y"]
        wave = new("ShaderNodeMath", new("GeometryNodeInputSceneTime").node.outputs["Frame"])
        wave.node.operation = "MULTIPLY"
        wave.id_data.links.new(height, wave.node.inputs[1])
        sway = new("ShaderNodeMath", wave)
        sway.node.operation = "SINE"
        offset = new("ShaderNodeVectorMath", sway)
        offset.node.operation, offset.node.inputs[1].default_value = "MULTIPLY", (0.2, 0, 0)
        return new("GeometryNodeSetPosition", curves, Offset=offset)

    scenes.add_nodes(hair.add_fur(150, 0.03, keys=8), bend)
    view, earlier = camera(), api.snapshot(render=True)
    bpy.context.scene.frame_set(2)
    image = api.face_map(api.snapshot(render=True), view)
    flow = (view.project(image.location_in(earlier)) - view.project(image.location))[..., :2]
    bpy.context.view_layer.use_pass_vector = True
    theirs = cycles_pass(tmp_path / "vector.exr", "Vector")[..., :2]
    is_hit = image.face >= 0
    assert np.abs(flow[is_hit]).max() > 3
    assert (np.abs(flow - theirs).max(axis=2)[is_hit] < 0.15).mean() > 0.9


def test_points_are_followed_by_their_ids():
    ob = hair.add_points([(0, 0, 0), (1, 0, 0), (2, 0, 0)], 0.2)
    ob.data.attributes.new("id", "INT", "POINT").data.foreach_set("value", [7, 8, 9])
    found = api.cast_rays(api.snapshot(), [(0, 0, 5), (2, 0, 5)], DOWN)
    later = scenes.add([(5, 5, 0), (2, 1, 0)], []).data
    later.attributes.new("id", "INT", "POINT").data.foreach_set("value", [1, 9])
    later.attributes.new("Size", "FLOAT", "POINT").data.foreach_set("value", [0.2, 0.2])
    ob.data = later
    moved = found.location_in(api.snapshot()) - found.location
    assert np.isnan(moved[0]).all()
    assert moved[1] == pytest.approx((0, 1, 0))


def test_the_id_of_particle_hair_stays_when_its_emitter_is_hidden():
    ob = emitter()
    hair.add_particle_hair(ob, 5, 0.05)
    shown, rendered = (api.snapshot(render=render).instances for render in (False, True))
    assert [each.kind for each in shown] == ["SURFACE", "HAIR"]
    assert [each.id for each in rendered] == [shown[1].id]


def test_changes_to_hair_are_followed():
    lines = hair.add_curves(np.array([[(0, 0, 0), (0, 1, 0)]]), 0.1)
    furry = scenes.add_squares(0, location=(9, 0, 0))
    settings = hair.add_particle_hair(furry, 300, 0.05, 1)

    def hits():
        return api.occluded(api.snapshot(), [(0.2, 0.5, 1.2), (5, 0, 1.2)], [DOWN, (1, 0, 0)])

    assert hits().tolist() == [False, False]
    lines.data.attributes["radius"].data.foreach_set("value", [0.3, 0.3])
    lines.data.update_tag()
    settings.hair_length = 3
    assert hits().tolist() == [True, True]


def test_grass_hides_a_keypoint_but_has_no_distance_and_no_inside():
    scenes.add_squares(0)
    hair.add_curves(np.array([[(0, -1, 1), (0, 1, 1)]]), 0.1)
    hair.add_points([(0.5, 0, 1)], 0.2)
    view, taken = camera(), api.snapshot(render=True)
    assert api.points_visible(taken, view, [(0, 0, 0), (0.6, 0, 0), (-0.5, 0, 0)]).tolist() == [
        *(False, False, True)
    ]
    within = [(0, 0, 1), (0.5, 0, 1)]
    assert api.signed_distance(taken, within) == pytest.approx([1, 1])
    assert not api.contains(taken, within).any()
    bare = api.snapshot(render=True, hair_and_points=False)
    assert (len(bare.instances), bare.skipped) == (1, ("Cloud", "Hair"))
    bpy.context.view_layer.use_strand = False
    assert [each.kind for each in api.snapshot(render=True).instances] == ["SURFACE", "POINTS"]


def test_hair_among_many_instances_is_rasterized_and_they_are_traced():
    hair.add_fur(300, 0.02)
    leaf = materials.with_alpha(lambda graph: graph("TexImage", image=materials.noise())["Alpha"])
    tree = materials.painted(scenes.add_grid(50, half=0.25, location=(0, 0, 0.1)), leaf)
    tree.parent = scenes.add_grid(7, half=2, location=(0, 0, 1), instance_type="VERTS")
    view = camera()
    for threshold in (0.5, 0):
        taken = api.snapshot(alpha_threshold=threshold)
        image = api.face_map(taken, view)
        meshes = contents(taken).targets.instances.distinct_meshes
        if threshold:
            with_a_tree = [mesh for mesh in meshes if mesh.derived.find(NARROW_TREES)]
            assert with_a_tree
            assert not any(isinstance(mesh, tubes.Tubes) for mesh in with_a_tree)
        pixels = np.stack(np.meshgrid(np.arange(96), np.arange(96)), axis=-1) + 0.5
        by_rays = api.cast_rays(taken, *view.rays(pixels))
        assert np.allclose(by_rays.distance, image.distance)


def test_eevee_s_strands_get_a_warning():
    hair.add_fur(5, 0.02)
    render = bpy.context.scene.render
    render.engine = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
    with pytest.warns(UserWarning, match="EEVEE draws hair as lines"):
        api.snapshot(render=True)
    render.hair_type = "STRIP"
    with warnings.catch_warnings(action="error"):
        api.snapshot(render=True)


def test_broken_curves_are_no_error():
    keys = np.array([[(x, y, 0) for y in range(3)] for x in range(4)], float)
    keys[0], keys[1, 1] = 0, np.nan
    hair.add_curves(keys, [[0.1], [0.1], [0], [0.1]]).data.add_curves([1])
    found = api.cast_rays(api.snapshot(), [(x, 0.5, 5) for x in range(4)], DOWN)
    assert found.face.tolist() == [-1, -1, -1, 3]


def test_too_much_hair_is_coarse_and_then_left_out_with_a_warning(monkeypatch):
    hair.add_fur(100, 0.001)
    for pieces in (500, 200):
        monkeypatch.setattr(tubes, "MAX_TRIANGLES", 8 * pieces)
        with pytest.warns(UserWarning, match="'Hair' has so much hair"):
            (mesh,) = contents(api.snapshot(render=True)).targets.instances.distinct_meshes
        assert mesh.count == 2 * max(tubes.SIDES) * pieces
        along = mesh.fractions(mesh.triangles[:, mesh.span_of(99)])
        assert (along.min(), along.max()) == (0, 1)
    cloud()
    for module in (tubes, spheres):
        monkeypatch.setattr(module, "MAX_TRIANGLES", 400)
    with pytest.warns(UserWarning, match="the snapshot lacks the .* the limit is 50") as caught:
        assert api.snapshot(render=True).skipped == ("Cloud", "Hair")
    assert len(caught) == 2
