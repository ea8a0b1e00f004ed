"""What materials do to a render snapshot without being asked: cut-outs, fog, holdouts, culling."""

import warnings

import bpy
import numpy as np
import pytest

from raypick_addon import api
from tests import materials, scenes, shapes
from tests.cycles import cycles_pass, rendered
from tests.materials import painted, with_alpha
from tests.picker.test_snapshots import instanced
from tests.picker.test_transparency import assert_as_cycles, at_attribute, card, texture

DOWN = 0, 0, -1


def is_hit(taken, x=0.1, direction=DOWN):
    return api.cast_ray(taken, (x, 0.2, -5 * direction[2]), direction) is not None


def test_cut_outs_count_in_a_render_by_default(listen):
    card(with_alpha(lambda _: 0.49))
    card(with_alpha(lambda _: 0.51)).location.x = 5
    assert is_hit(api.snapshot())
    assert not is_hit(api.snapshot(render=True))
    assert is_hit(api.snapshot(render=True), 5)
    assert is_hit(api.snapshot(render=True, alpha_threshold=0))
    scenes.set_up_cycles(4, 4)
    scenes.add_camera()
    answers = {}
    listen(
        "frame_change_post", lambda _, graph: answers.update({graph.mode: is_hit(api.snapshot())})
    )
    bpy.ops.render.render()
    assert answers["RENDER"] is False


@pytest.mark.parametrize("source", ["attribute", "texture coordinate"])
def test_generated_coordinates_of_a_deformed_mesh_beside_cycles(source, tmp_path):
    by_node = with_alpha(lambda graph: texture(graph, graph("TexCoord")["Generated"])["Alpha"])
    ob = card(at_attribute("generated") if source == "attribute" else by_node)
    for vertex in ob.data.vertices:
        vertex.co = vertex.co.x * 1.5 + 0.2, vertex.co.y * 1.2, vertex.co.x / 5
    scenes.add_modifier(ob, "SIMPLE_DEFORM", deform_method="BEND", deform_axis="Z")
    assert_as_cycles(tmp_path / "alpha.exr")


def test_an_attribute_that_cycles_reserves_is_read_under_eevee():
    ob = card(with_alpha(lambda graph: graph("Attribute", attribute_name="density")[2]))
    ob.data.attributes.new("density", "FLOAT", "POINT")
    assert not is_hit(api.snapshot(render=True))
    scenes.set_up_cycles(4, 4)
    assert api.snapshot(render=True).unreadable_materials == ("Material",)


@pytest.mark.parametrize("mirror", [1, -1])
def test_backface_culling_is_followed_under_eevee_alone(mirror):
    ob = card(materials.material())
    ob.active_material.use_backface_culling, ob.scale.x = True, mirror
    from_below = api.View(shapes.look_at((0.1, 0.2, -5)), shapes.perspective(), 100, 100)

    def sides(taken):
        in_image = (api.face_map(taken, from_below).face >= 0).any()
        assert in_image == is_hit(taken, direction=(0, 0, 1))
        return is_hit(taken), in_image

    assert sides(api.snapshot(render=True)) == (True, False)
    assert sides(api.snapshot(alpha_threshold=0.5)) == (True, True)
    scenes.set_up_cycles(4, 4)
    assert sides(api.snapshot(render=True)) == (True, True)


@pytest.mark.parametrize("threshold", [None, 0])
def test_fog_hides_nothing_and_is_named(threshold):
    scenes.add_squares(0, name="Floor")
    painted(scenes.add_cube(size=3), materials.fog(), materials.material()).name = "Fog"
    bpy.ops.object.volume_add()
    new_strokes = "grease_pencil_add" if bpy.app.version >= (4, 3) else "gpencil_add"
    getattr(bpy.ops.object, new_strokes)(type="STROKE")
    bpy.context.object.name = "Drawing"
    scenes.link("Hidden", bpy.data.volumes.new("Hidden"), hide_render=True)
    taken = api.snapshot(render=True, alpha_threshold=threshold)
    assert api.points_visible(taken, shapes.from_above(), (0, 0, 0))
    assert [each.object_name for each in taken.instances] == ["Floor"]
    assert taken.skipped == taken.only([]).skipped == ("Drawing", "Fog", "Volume")

    bottom = next(face for face in bpy.data.objects["Fog"].data.polygons if face.normal.z < -0.9)
    bottom.material_index = 1
    taken = api.snapshot(render=True, alpha_threshold=threshold)
    assert [hit.distance for hit in api.cast_ray_all(taken, (0.1, 0.2, 5), DOWN)] == [5, 6.5]


def test_shadow_catchers_are_flagged():
    scenes.add_squares(0)
    scenes.add_squares(1, name="Catcher", is_shadow_catcher=True)
    instanced(scenes.add_squares(2, name="Source", is_shadow_catcher=True))
    instanced(scenes.add_squares(3, name="Held"), is_shadow_catcher=True)
    flags = {
        each.source_name: each.is_shadow_catcher for each in api.snapshot(render=True).instances
    }
    assert flags == {"Mesh": False, "Catcher": True, "Source": True, "Held": True}


def mixed_with_holdout(factor, other):
    def build(graph):
        return graph("MixShader", {0: factor(graph), 1: graph(other)[0], 2: graph("Holdout")[0]})[0]

    return materials.material(build, "Mixed")


def test_the_holdout_shader_beside_cycles(tmp_path):
    hole = materials.material(lambda graph: graph("Holdout")[0])
    scenes.add_squares(-1, half=9)
    paints = [
        [hole],
        [materials.material(), hole],
        [mixed_with_holdout(lambda _: 0.9, "BsdfDiffuse")],
        [mixed_with_holdout(lambda _: 0.1, "BsdfDiffuse")],
        [
            mixed_with_holdout(
                lambda graph: texture(graph, interpolation="Closest")[1], "BsdfTransparent"
            )
        ],
    ]
    for number, slots in enumerate(paints):
        ob = card(slots[0])
        painted(ob, *slots[1:]).data.polygons.foreach_set("material_index", np.arange(9) % 2)
        ob.location = number % 3 * 2.2 - 2.2, number // 3 * 2.2 - 1.1, 0
    scenes.set_up_cycles(48, 32)
    scene, view = bpy.context.scene, api.view_from_camera(scenes.add_camera())
    taken = api.snapshot(render=True)
    assert [each.is_holdout for each in taken.instances] == [False, True, False, True, False, True]
    scene.render.film_transparent, scene.cycles.samples = True, 64
    alpha = rendered(tmp_path / "image.exr", channels=4)[..., 3]
    is_clear = np.abs(alpha - 0.5) > 0.1
    assert (api.face_map(taken, view).is_holdout == (alpha < 0.5))[is_clear].mean() > 0.99


def test_a_holdout_on_a_part_of_a_surface_is_unreadable():
    card(mixed_with_holdout(lambda graph: texture(graph)[1], "BsdfDiffuse"))
    with pytest.warns(UserWarning, match="'Mixed'.*node 'Holdout'"):
        assert is_hit(api.snapshot(render=True))


def test_a_material_override_beside_cycles(tmp_path):
    card(with_alpha(lambda _: 0)).pass_index = 1
    scenes.set_up_cycles(8, 8)
    view, layer = api.view_from_camera(scenes.add_camera()), bpy.context.view_layer
    layer.material_override, layer.use_pass_object_index = materials.material(name="Clay"), True
    taken = api.snapshot(render=True)
    theirs = cycles_pass(tmp_path / "index.exr", "IndexOB", "Object Index")[..., 0]
    assert theirs.any()
    assert ((api.face_map(taken, view).face >= 0) == theirs).all()
    assert taken.materials == ("Clay",)


def test_true_displacement_gets_a_warning_and_bump_does_not():
    paint = card(materials.material(name="Rock")).active_material
    height = materials.Graph(paint.node_tree)("Displacement")[0]
    paint.node_tree.links.new(
        height, paint.node_tree.nodes["Material Output"].inputs["Displacement"]
    )
    with warnings.catch_warnings(action="error"):
        assert is_hit(api.snapshot(render=True))
    paint.displacement_method = "BOTH"
    with pytest.warns(UserWarning, match="'Rock', which displaces"):
        assert is_hit(api.snapshot(render=True))
