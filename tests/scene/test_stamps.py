"""The cache rests on Blender numbering each mesh that it evaluates, which it does not document."""

import bpy
import pytest

from raypick_addon.scene import stamps
from tests import scenes
from tests.scene.helpers import lift


def stamp(ob):
    return stamps.of_geometry(ob.evaluated_get(bpy.context.evaluated_depsgraph_get()))


def plain(ob):
    return lambda: lift(ob.data, ob.data.vertices[0].co.z + 1)


def in_edit_mode(ob):
    scenes.edit(ob)
    return lambda: lift(ob.data, 2)


def subdivided(ob):
    modifier = scenes.add_modifier(ob, "SUBSURF")
    return lambda: setattr(modifier, "levels", modifier.levels + 1)


def shape_key(ob):
    key = scenes.add_shape_key(ob, (0, 0, 1), 0)
    return lambda: setattr(key, "value", key.value + 0.25)


def hooked(ob):
    hook = scenes.add_modifier(ob, "HOOK", object=scenes.link("Hook", None))
    hook.vertex_indices_set([0])
    return lambda: setattr(hook.object, "location", (0, 0, hook.object.location.z + 1))


def posed(ob):
    bone = scenes.add_armature(ob).object.pose.bones[0]
    return lambda: setattr(bone, "location", (0, bone.location.y + 1, 0))


def instancer(ob):
    source = scenes.add_squares(0)

    def scatter(new, points):
        info = new("GeometryNodeObjectInfo", source).node.outputs["Geometry"]
        return new("GeometryNodeInstanceOnPoints", points, Instance=info)

    scenes.add_nodes(ob, scatter)
    return plain(source)


SET_UPS = plain, in_edit_mode, subdivided, shape_key, hooked, posed, instancer


@pytest.mark.parametrize("set_up", SET_UPS)
@pytest.mark.parametrize("is_reported", [True, False])
def test_a_stamp_changes_with_the_geometry_and_with_nothing_else(set_up, is_reported, listen):
    ob, other = scenes.add_grid(2), scenes.link("Other", None)
    change, pending = set_up(ob), []
    listen("depsgraph_update_post", lambda *_: pending and pending.pop()())
    seen = [stamp(ob)]
    for step in (2, 3):
        ob.select_set(not ob.select_get())
        bpy.context.scene.frame_set(step)
        assert stamp(ob) == seen[-1]
        change() if is_reported else pending.append(change)
        other.location.x = step
        seen.append(stamp(ob))
    assert None not in seen
    assert len(set(seen)) == 3


def test_what_blender_changes_in_place_has_no_stamp():
    unlinked = bpy.data.objects.new("Unlinked", scenes.add_grid(1).data)
    pivot = scenes.add_grid(1, hide_viewport=True)
    scenes.add_modifier(scenes.add_grid(1), "MIRROR", mirror_object=pivot)
    hair = scenes.link("Hair", bpy.data.hair_curves.new("Hair"))
    sculpted = scenes.add_cube()
    bpy.ops.object.mode_set(mode="SCULPT")
    assert [stamp(ob) for ob in (unlinked, pivot, hair, sculpted)] == [None] * 4
