import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.scene import reading
from raypick_addon.scene.cache import CACHE
from raypick_addon.scene.cages import labels
from tests import scenes, shapes
from tests.scene.helpers import face_below, height_below


def strip():
    """Two faces: 0 from x = 1 to 2, and 1 from x = 2 to 3."""
    vertices = [(x, y, 0) for x in (1, 2, 3) for y in (-1, 1)]
    return scenes.add(vertices, [(0, 2, 3, 1), (2, 4, 5, 3)])


def test_a_mirrored_half_counts_only_on_the_cage():
    ob = strip()
    mirror = scenes.add_modifier(ob, "MIRROR")
    scenes.edit(ob)
    assert [face_below(ob, x, 0.1) for x in (-2.5, -1.5, 1.5, 2.5)] == [1, 0, 0, 1]
    for switch in ("show_on_cage", "show_in_editmode", "show_viewport"):
        setattr(mirror, switch, False)
        assert face_below(ob, -2.5, 0.1) is None
        setattr(mirror, switch, True)
        assert face_below(ob, -2.5, 0.1) == 1


def test_the_cage_ends_at_the_last_modifier_on_it_or_at_one_that_cannot_be():
    ob = strip()
    scenes.add_modifier(ob, "MIRROR", on_cage=False)
    bevel = scenes.add_modifier(ob, "BEVEL", on_cage=False, show_viewport=False)
    scenes.add_modifier(ob, "SOLIDIFY", thickness=1, offset=1)
    scenes.add_modifier(ob, "ARRAY", on_cage=False)
    scenes.edit(ob)
    assert [height_below(ob, x, 0.1) for x in (-2.5, 2.5, 8.5)] == [1, 1, None]
    bevel.show_viewport = True
    assert [height_below(ob, x, 0.1) for x in (-2.5, 2.5)] == [None, 0]


def test_a_shell_is_one_face_with_the_normal_of_the_side_that_was_hit():
    ob = strip()
    scenes.add_modifier(ob, "SOLIDIFY", thickness=1)
    scenes.edit(ob)
    assert len(api.pick_all(ob, shapes.from_above(), 85, 52)) == 1
    for side in (1, -1):
        hit = api.cast_ray(ob, (1.5, 0.1, 5 * side), (0, 0, -side))
        assert (hit.face, hit.normal) == (0, pytest.approx((0, 0, side)))


def test_hidden_faces_and_fresh_edits_reach_the_cage():
    ob = strip()
    scenes.add_modifier(ob, "MIRROR")
    scenes.add_modifier(ob, "SUBSURF", subdivision_type="SIMPLE")
    bm = scenes.edit_mesh(scenes.edit(ob))
    assert face_below(ob, -1.4, 0.1) == 0
    bm.faces[0].hide_set(True)
    bmesh.ops.translate(bm, verts=bm.verts, vec=(0, 0, 2))
    bmesh.update_edit_mesh(ob.data)
    assert [height_below(ob, x, 0.1) for x in (-2.4, -1.4)] == [2, None]


def test_an_armature():
    ob = strip()
    modifier = scenes.add_armature(ob)
    scenes.edit(ob)
    assert (face_below(ob, 3.3, 0.1), height_below(ob, 3.3, 0.1)) == (1, 0.3)
    modifier.object.pose.bones[0].location.y = 1
    assert height_below(ob, 3.3, 0.1) == 1


@pytest.mark.parametrize("with_modifier", [False, True])
def test_shape_keys(with_modifier):
    ob = strip()
    key = scenes.add_shape_key(ob, (0, 0, 2), 0.25)
    key.keyframe_insert("value")
    ob.active_shape_key_index = 1
    if with_modifier:
        scenes.add_modifier(ob, "MIRROR")
    scenes.edit(ob)
    assert height_below(ob, 1.5, 0.1) == 2
    ob.use_shape_key_edit_mode = True
    assert height_below(ob, 1.5, 0.1) == 0.5
    key.value = 0.5  # Not keyed, and yet it is what shows.
    assert height_below(ob, 1.5, 0.1) == 1


def test_geometry_nodes_with_a_face_that_has_no_original():
    def raise_and_cover(new, geometry):
        raised = new("GeometryNodeSetPosition", geometry, Offset=(0, 0, 1))
        return new("GeometryNodeJoinGeometry", raised, new("GeometryNodeMeshCube", (3, 3, 3)))

    ob = strip()
    scenes.add_nodes(ob, raise_and_cover)
    scenes.edit(ob)
    assert [face_below(ob, x, 0.1) for x in (0, 1.2, 1.7, 2.5)] == [None, None, 0, 1]
    assert height_below(ob, 2.5, 0.1) == 1

    view, under_the_cube = (
        shapes.from_above(shapes.orthographic(half=5)),
        shapes.box(40, 40, 64, 60),
    )
    assert [hit.face for hit in api.pick_all(ob, view, 62, 51)] == [0]
    many = api.pick_many(ob, view, [(62, 51), (67, 51)])
    assert (many.face.tolist(), many.object.tolist()) == ([-1, 0], [-1, 0])
    assert many.distance.tolist() == [float("inf"), 9]
    assert api.faces_in_region(ob, view, under_the_cube)[ob].tolist() == []
    assert api.faces_in_region(ob, view, under_the_cube, through=True)[ob].tolist() == [0]


@pytest.mark.parametrize("rule", ["CENTER", "ENCLOSE"])
def test_rules_judge_each_copy_of_a_face_as_a_whole(rule):
    ob = strip()
    scenes.add_modifier(ob, "MIRROR")
    scenes.add_modifier(ob, "SUBSURF", subdivision_type="SIMPLE", levels=2)
    scenes.edit(ob)
    view = shapes.from_above(shapes.orthographic(half=5))
    taken = api.faces_in_region(ob, view, shapes.box(26, 30, 45, 70), rule=rule)
    assert taken[ob].tolist() == [0]


def traces(ob):
    kinds = ("objects", "meshes", "shape_keys", "actions", "materials", "scenes", "node_groups")
    blocks = [(block.name, block.users) for kind in kinds for block in getattr(bpy.data, kind)]
    layer = [(other.name, other.select_get()) for other in bpy.context.view_layer.objects]
    attributes = list(scenes.edit_mesh(ob).faces.layers.int.keys())
    return blocks, layer, attributes, bpy.context.view_layer.objects.active, scenes.selected(ob)


@pytest.mark.parametrize("failing_step", [None, (labels, "read"), (reading, "triangulated")])
def test_the_helper_leaves_no_trace(failing_step, monkeypatch):
    ob = strip()
    ob.data.materials.append(bpy.data.materials.new("Paint"))
    scenes.add_shape_key(ob, (0, 0, 1), 0).keyframe_insert("value")
    scenes.add_modifier(ob, "MIRROR", use_bisect_axis=(True, False, False))
    scenes.add_modifier(ob, "SOLIDIFY")
    scenes.edit_mesh(scenes.edit(ob)).faces[1].select = True
    before, seen = traces(ob), []

    def watch(_scene, depsgraph):
        seen.extend(update.id.name for update in depsgraph.updates)

    bpy.app.handlers.depsgraph_update_post.append(watch)
    try:
        if failing_step:
            monkeypatch.setattr(*failing_step, lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                face_below(ob, -1.5, 0.1)
            monkeypatch.undo()
            assert traces(ob) == before
        assert face_below(ob, -1.5, 0.1) == 0
        assert traces(ob) == before
        assert not [name for name in seen if "raypick" in name]
    finally:
        bpy.app.handlers.depsgraph_update_post.remove(watch)


def test_the_cage_is_read_once_and_adds_no_undo_step():
    ob = strip()
    scenes.add_modifier(ob, "MIRROR")
    scenes.edit(ob)
    bpy.ops.ed.undo_push(message="Before")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.ed.undo_push(message="After")
    reads = CACHE.reads
    assert [face_below(ob, -1.5, 0.1) for _ in range(5)] == [0] * 5
    assert CACHE.reads == reads + 1
    bpy.ops.ed.undo()
    assert scenes.selected(bpy.data.objects[0]) == []
    assert len(bpy.data.objects) == len(bpy.data.meshes) == 1


def test_origins_are_not_reused_once_a_setting_or_the_edit_mesh_changes_them():
    ob = strip()
    array = scenes.add_modifier(ob, "ARRAY", count=1)
    scenes.edit(ob)
    assert face_below(ob, 2.5, 0.1) == 1
    array.count = 2
    assert [face_below(ob, x, 0.1) for x in (3.5, 4.5)] == [0, 1]

    scenes.clear()
    ob = scenes.add_squares(0)
    scenes.add_modifier(ob, "TRIANGULATE", quad_method="FIXED")
    bm = scenes.edit_mesh(scenes.edit(ob))
    assert {face_below(ob, x, 0.1) for x in (-0.8, 0.8)} == {0}
    bmesh.ops.triangulate(bm, faces=bm.faces, quad_method="FIXED")
    bmesh.update_edit_mesh(ob.data)
    assert {face_below(ob, x, 0.1) for x in (-0.8, 0.8)} == {0, 1}


@pytest.mark.parametrize("with_mirror_object", [False, True])
@pytest.mark.parametrize("axes", [(1, 0, 0), (1, 1, 1)])
@pytest.mark.parametrize("merges", [False, True])
def test_a_mirrored_cage_is_the_mesh_that_blender_makes(with_mirror_object, axes, merges):
    ob = scenes.add_monkey(rotation=(0.3, 0, 0))
    bm = scenes.edit_mesh(scenes.edit(ob))
    bmesh.ops.delete(bm, geom=[vertex for vertex in bm.verts if vertex.co.x < 0])
    bmesh.ops.dissolve_edges(bm, edges=bm.edges[:][::40])  # For n-gons that are not planar.
    for vertex in bm.verts:
        vertex.co.x += 0.004
    bmesh.update_edit_mesh(ob.data)
    mirror = scenes.add_modifier(ob, "MIRROR", use_mirror_merge=merges, merge_threshold=0.01)
    mirror.use_axis = [bool(axis) for axis in axes]
    if with_mirror_object:
        mirror.mirror_object = scenes.link("Pivot", None, location=(0, 1, 0), scale=(1, 2, 3))
        mirror.mirror_object.rotation_euler.x = 0.5
    origins = np.random.default_rng(0).uniform((-1.4, -1.5, 9), (1.4, 2.5, 9), (4000, 3))
    origins[:500, 0] /= 300  # Along the seam.
    ours = api.cast_rays(ob, origins, (0, 0, -1))
    mirror.use_bisect_axis[1] = not axes[1]  # Without effect, but it takes a stand-in.
    if not axes[1]:
        assert (api.cast_rays(ob, origins, (0, 0, -1)).face == ours.face).all()
    bpy.ops.object.mode_set(mode="OBJECT")
    theirs = api.cast_rays(ob, origins, (0, 0, -1))
    assert (theirs.face >= 0).sum() > 800
    assert np.allclose(ours.distance, theirs.distance, atol=1e-4)
