"""View Selected centres on the cage that Blender draws, which makes it a reference."""

import bpy
import numpy as np
import pytest

from raypick_addon.scene import targets
from raypick_addon.scene.cages import modifiers
from tests import scenes

pytestmark = pytest.mark.usefixtures("viewport")
TYPES = [item.identifier for item in bpy.types.Modifier.bl_rna.properties["type"].enum_items]


@pytest.fixture(autouse=True, params=["this clock", "a coarse clock"])
def _clock(request, monkeypatch):
    """On a fast machine, a deformer of a cube takes no time that Blender can measure."""
    if request.param == "a coarse clock":
        monkeypatch.setattr(modifiers, "NO_TIME", 2.5e-6)


def centers(ob):
    """Of our cage, and of Blender's."""
    ours = targets.of_objects([ob]).instances.meshes[0].bounds.mean(axis=0)
    bpy.ops.mesh.select_all(action="SELECT")
    data = bpy.context.space_data.region_3d
    data.view_location = (0, 0, 0)
    bpy.ops.view3d.view_selected()
    return ours, np.array(data.view_location)


def cube():
    bpy.ops.mesh.primitive_cube_add()
    return bpy.context.view_layer.objects.active


def add_lift(ob, height, on_cage):
    return scenes.add_modifier(ob, "DISPLACE", on_cage, direction="Z", mid_level=0, strength=height)


def give_a_target(modifier):
    kinds = {"ARMATURE": "armatures", "LATTICE": "lattices"}
    for name in {"object", "target", "object_from", "object_to"} & set(dir(modifier)):
        if modifier.type in kinds:
            data = getattr(bpy.data, kinds[modifier.type]).new("Target")
            setattr(modifier, name, scenes.link("Target", data))
        elif modifier.type not in ("CURVE", "SHRINKWRAP"):
            setattr(modifier, name, scenes.add_squares(0.5, half=0.2))


@pytest.mark.parametrize("kind", TYPES)
def test_every_modifier_before_and_after_one_on_the_cage(kind):
    """The lifts are far larger than what any modifier does, so the height tells where it ends."""
    for has_target, is_last in [(False, False), (False, True), (True, False), (True, True)]:
        scenes.clear()
        ob = cube()
        add_lift(ob, 100, on_cage=False)
        try:
            modifier = ob.modifiers.new("Tested", kind)
        except (RuntimeError, TypeError):
            modifier = None
        if modifier is None:
            pytest.skip("not for meshes")
        modifier.show_in_editmode, modifier.show_on_cage = True, is_last
        if has_target:
            give_a_target(modifier)
        add_lift(ob, 10_000, on_cage=not is_last)
        ours, theirs = centers(scenes.edit(ob))
        assert np.digitize(ours[2], [20, 5000]) == np.digitize(theirs[2], [20, 5000]), (
            f"{has_target=}, {is_last=}: {ours} against {theirs}"
        )


def absolute_keys(ob):
    scenes.add_shape_key(ob, (0, 0, 2), 1)
    scenes.add_shape_key(ob, (3, 0, 0), 1)
    ob.data.shape_keys.use_relative, ob.data.shape_keys.eval_time = False, 13
    ob.active_shape_key_index = 1


def applied_absolute_keys(ob):
    absolute_keys(ob)
    ob.use_shape_key_edit_mode = True


def no_active_key(ob):
    scenes.add_shape_key(ob, (0, 0, 2), 0.5)
    ob.active_shape_key_index = -1


def lattice_parent(ob):
    ob.parent, ob.parent_type = scenes.link("Lattice", bpy.data.lattices.new("Lattice")), "LATTICE"
    for point in ob.parent.data.points:
        point.co_deform.x += 3


def simplified(ob):
    add_lift(ob, 7, on_cage=False)
    scenes.add_modifier(ob, "SUBSURF")
    render = bpy.context.scene.render
    render.use_simplify, render.simplify_subdivision = True, 0


def pose_that_is_not_keyed(ob):
    bone = scenes.add_armature(ob).object.pose.bones[0]
    bone.keyframe_insert("location")
    bpy.context.view_layer.update()
    bone.location.x = 4


@pytest.mark.parametrize("after", ["", "on the cage", "on the cage, then one that is not"])
@pytest.mark.parametrize(
    "set_up",
    [
        absolute_keys,
        applied_absolute_keys,
        no_active_key,
        lattice_parent,
        simplified,
        pose_that_is_not_keyed,
    ],
)
def test_keys_parents_and_settings(set_up, after):
    ob = cube()
    set_up(ob)
    if after:
        add_lift(ob, 1, on_cage=True)
    if "then" in after:
        add_lift(ob, 50, on_cage=False)
    ours, theirs = centers(scenes.edit(ob))
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_a_row_of_quick_deformers_on_the_cage():
    ob = cube()
    for height in (1, 10, 100, 1000):
        add_lift(ob, height, on_cage=True)
    add_lift(ob, 50_000, on_cage=False)
    ours, theirs = centers(scenes.edit(ob))
    assert [ours[2], theirs[2]] == pytest.approx([1111, 1111])
