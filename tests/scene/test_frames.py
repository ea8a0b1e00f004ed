"""Changes that are not keyed survive a visit to other frames."""

import bpy
import pytest

from raypick_addon.scene import frames
from tests import scenes


def test_select_unseen_from_the_camera_animation_keeps_a_moved_light(viewport):
    light = scenes.link("Light", bpy.data.lights.new("Light", "POINT"))
    light.keyframe_insert("location")
    scenes.add_camera()
    scenes.edit(scenes.add_cube())
    light.location.x = 3
    bpy.ops.raypick.select_unseen(source="ANIMATION", frame_start=1, frame_end=3)
    assert light.evaluated_get(viewport.evaluated_depsgraph_get()).matrix_world[0][3] == 3


@pytest.mark.parametrize("in_nla", [False, True])
def test_every_kind_of_animated_property_is_restored(in_nla):
    ob, scene = scenes.add_cube(), bpy.context.scene
    bone = scenes.add_armature(ob).object.pose.bones[0]
    bone.name = 'Upper.arm "L"'
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    ob.data.materials.append(material)
    changes = [
        (bone, "location", (1, 2, 3)),
        (ob, "hide_render", True),
        (ob, "display_type", "WIRE"),
        (scenes.add_modifier(ob, "ARRAY"), "count", 5),
        (scenes.add_shape_key(ob, (0, 0, 1), 0), "value", 0.5),
        (material.node_tree.nodes["Principled BSDF"].inputs["Alpha"], "default_value", 0.25),
    ]
    for owner, name, _ in changes:
        owner.keyframe_insert(name)
    bone["Bend.x"], ob["Sizes"] = 0.0, [0.0, 0.0]
    bone.keyframe_insert('["Bend.x"]')
    ob.keyframe_insert('["Sizes"]')
    if in_nla:
        animation = ob.animation_data
        animation.nla_tracks.new().strips.new("Strip", 1, animation.action)
        animation.action = None
    bpy.context.view_layer.update()
    for owner, name, value in changes:
        setattr(owner, name, value)
    bone["Bend.x"], ob["Sizes"][1] = 2.0, 4.0

    with frames.visiting(scene):
        scene.frame_set(7)
        assert (ob.modifiers["Array"].count, bone["Bend.x"], ob["Sizes"][1]) == (2, 0, 0)
    bpy.context.view_layer.update()

    assert (scene.frame_current, bone["Bend.x"], ob["Sizes"][1]) == (1, 2, 4)
    for owner, name, value in changes:
        found = getattr(owner, name)
        assert (tuple(found) if isinstance(value, tuple) else found) == value
