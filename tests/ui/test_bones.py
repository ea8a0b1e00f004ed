"""Picking and selecting bones, and the vertices of a mask."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from raypick_addon.scene.bones import bending
from raypick_addon.scene.cache import CACHE
from raypick_addon.ui import hover
from raypick_addon.ui.interface.bindings import KeymapAction
from raypick_addon.ui.operators.dragging import Dragging
from raypick_addon.ui.overlay import labels
from raypick_addon.ui.state import STATE
from tests import rigs, scenes
from tests.scene.helpers import pixel
from tests.ui.helpers import click, corners_around, drag, options

pytestmark = pytest.mark.usefixtures("viewport")
# A figure of this size has joints that are well apart in the startup view.
SIZE = 3
NOWHERE = 9, 9


def figure(mode, **properties):
    return rigs.enter(mode, rigs.add_figure(scale=[SIZE] * 3, **properties))


def on(rig, name, fraction=0.5):
    bpy.context.view_layer.update()
    bone = (rig.data.edit_bones if rig.mode == "EDIT" else rig.pose.bones)[name]
    return rig.matrix_world @ bone.head.lerp(bone.tail, fraction)


def label_at(*point):
    hover.clear()
    hover.move(bpy.context, pixel(*point))
    return labels.label(STATE.hover)


def tap(*point, **settings):
    hover.clear()  # As if the cursor had been elsewhere.
    click(*point, **settings)


def bodies(rig):
    return {name for name in rigs.selected(rig) if " " not in name}


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
@pytest.mark.parametrize("display_type", ["OCTAHEDRAL", "STICK", "BBONE", "ENVELOPE", "WIRE"])
def test_each_display_type_is_picked_by_name(mode, display_type):
    rig = figure(mode)
    rig.data.display_type = display_type
    assert label_at(*on(rig, "hand.L")) == "hand.L"
    assert label_at(*on(rig, "hand.L", 1)) == ("hand.L" if mode == "POSE" else "hand.L, Tail")
    assert label_at(*NOWHERE) == ""
    tap(*on(rig, "hand.L"))
    assert (bodies(rig), rigs.active(rig)) == ({"hand.L"}, "hand.L")
    tap(*NOWHERE)
    assert (rigs.selected(rig), rigs.active(rig)) == (set(), "hand.L")


@pytest.mark.parametrize("mode", ["POSE", "OBJECT"])
@pytest.mark.parametrize("display_type", ["OCTAHEDRAL", "BBONE", "ENVELOPE"])
def test_b_bones_and_envelopes_have_their_own_width(mode, display_type):
    rig = rigs.add_rig({"Bone": ((0, -3, 0), (0, 3, 0))})
    rig.data.display_type = display_type
    bone = rig.data.bones[0]
    bone.bbone_x = bone.head_radius = bone.tail_radius = 2
    if mode == "POSE":
        rigs.enter(mode, rig)
    assert bool(label_at(1.8, 2, 0)) == (display_type != "OCTAHEDRAL")


def test_a_bendy_bone_is_picked_along_its_curve():
    rig = rigs.add_rig({"Bone": ((0, -3, 0), (0, 3, 0))})
    rig.data.display_type = "BBONE"
    bone = rig.data.bones[0]
    bone.bbone_segments, bone.bbone_curveinx, bone.bbone_curveoutx, bone.bbone_x = 8, 3, 3, 0.1
    bone.bbone_z = 0.1
    for mode in ("POSE", "EDIT"):
        rigs.enter(mode, rig)
        assert (label_at(2.25, 0, 0), label_at(0, 0, 0)) == ("Bone", "")


@pytest.mark.parametrize("handles", ["AUTO", "ABSOLUTE", "TANGENT", "RELATIVE"])
def test_an_edited_bendy_bone_has_the_curve_that_blender_gives_its_rest_pose(handles):
    rig = figure("EDIT")
    for name in ("arm.L", "hand.L"):
        rig.data.edit_bones[name].bbone_segments = 32
    bone = rig.data.edit_bones["arm.L"]
    bone.bbone_handle_type_start = bone.bbone_handle_type_end = handles
    bone.bbone_custom_handle_start = rig.data.edit_bones["leg.R"]
    bone.bbone_custom_handle_end = rig.data.edit_bones["head"]
    bone.bbone_curveinz, bone.bbone_easeout = 0.3, 0.7
    ours = bending.edited_segments(bone)[:, :3, 3]
    rigs.enter("POSE", rig)
    posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones["arm.L"]
    theirs = np.array([posed.bbone_segment_matrix(n, rest=True).translation for n in range(33)])
    # Blender spaces its segments evenly along the curve.
    assert np.linalg.norm(ours[:, None] - theirs, axis=2).min(axis=1).max() < 0.025


@pytest.mark.parametrize("mode", ["POSE", "OBJECT"])
@pytest.mark.parametrize(
    ("kind", "is_wire", "on_it"),
    [
        ("RING", True, (0.5, 0, 0)),
        ("CURVE", True, (0.2, 0.4, 0)),
        ("EMPTY", True, (0.3, 0.3, 0)),
        ("CUBE", False, (0, 0, 0.3)),
    ],
)
def test_a_custom_shape_is_picked_where_its_own_transform_puts_it(mode, kind, is_wire, on_it):
    rig = rigs.add_rig({"Control": ((-6, 0, 0), (-6, 2, 0)), "Carrier": ((1, 0, 0), (1, 1, 0))})
    rigs.hide(rig, "Carrier")
    posed = rig.pose.bones["Control"]
    posed.custom_shape, posed.custom_shape_transform = (
        rigs.add_widget(kind),
        rig.pose.bones["Carrier"],
    )
    posed.custom_shape_translation, posed.custom_shape_scale_xyz = (0, -1, 0), (2, 2, 2)
    posed.custom_shape_rotation_euler = 0, 0, np.pi / 2
    if mode == "POSE":
        rigs.enter(mode, rig)
    x, y, z = Vector(on_it) * 4
    assert label_at(1 - y, x - 1, z) == ("Control" if mode == "POSE" else "Rig")
    assert bool(label_at(1 - 1.1 * (kind == "CURVE"), -1, 0)) != is_wire
    assert label_at(-6, 1, 0) == ""
    rig.data.show_bone_custom_shapes = False
    assert label_at(-6, 1, 0)


def test_shift_makes_a_posed_bone_active_before_it_deselects_it():
    rig = figure("POSE")
    for name, selected in [
        ("arm.L", {"arm.L"}),
        ("hips", {"arm.L", "hips"}),
        ("arm.L", {"arm.L", "hips"}),
        ("arm.L", {"hips"}),
    ]:
        tap(*on(rig, name), operation="XOR")
        assert (rigs.selected(rig), rigs.active(rig)) == (selected, name)
    tap(*on(rig, "hips"))
    drag(*corners_around(on(rig, "hand.R")))
    assert (rigs.selected(rig), rigs.active(rig)) == ({"hand.R"}, "hips")
    tap(*on(rig, "hips"))
    drag(*corners_around(on(rig, "hips")), operation="SUB")
    assert (rigs.selected(rig), rigs.active(rig)) == (set(), None)


def test_connected_joints_follow_in_edit_mode():
    rig = figure("EDIT")
    tap(*on(rig, "arm.L"))
    heads = {"arm.L head", "arm.R head", "head head", "hand.L head"}
    assert rigs.selected(rig) == {"arm.L", "arm.L tail", "chest tail", *heads}
    tap(*on(rig, "hips"), operation="XOR")
    assert bodies(rig) == {"hips", "chest", "arm.L"}
    tap(*on(rig, "arm.L"), operation="XOR")
    assert bodies(rig) == {"hips", "chest"}
    tap(*on(rig, "hand.L", 0))
    assert (rigs.selected(rig), rigs.active(rig)) == ({"arm.L tail", "hand.L head"}, "arm.L")
    drag(*corners_around(on(rig, "leg.L", 0.7), on(rig, "leg.L", 1)))
    assert rigs.selected(rig) == {"leg.L tail"}
    drag(*corners_around(on(rig, "leg.L")))
    assert rigs.selected(rig) == {"leg.L", "leg.L head", "leg.L tail"}


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_hidden_and_unselectable_bones_are_not_in_the_way(mode):
    rig = rigs.add_rig(
        dict.fromkeys(("Hidden", "Grouped", "Locked", "Free"), ((0, -2, 0), (0, 2, 0)))
    )
    group = rig.data.collections.new("Parent")
    rig.data.collections.new("Child", parent=group).assign(rig.data.bones["Grouped"])
    group.is_visible, rig.data.bones["Locked"].hide_select = False, True
    rigs.hide(rig, "Hidden")
    rigs.enter(mode, rig)
    if mode == "EDIT":
        rig.data.edit_bones["Hidden"].hide = True
    picked = hover.move(bpy.context, pixel(0, 0), step=1)
    assert [picked.name(each).title for each in picked.candidates] == ["Free"]
    drag(*corners_around((0, 0)))
    assert bodies(rig) == {"Free"}


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_symmetry_and_linked_equal_blenders_operators(mode):
    rig = figure(mode)
    operators = bpy.ops.pose if mode == "POSE" else bpy.ops.armature
    for name in ("hand.L", "chest", "leg.R"):
        for settings, widen in (
            ({"use_symmetry": True}, lambda: operators.select_mirror(extend=True)),
            ({"extent": "LINKED"}, operators.select_linked),
        ):
            options(use_symmetry=False, extent="SURFACE")
            tap(*on(rig, name))
            widen()
            expected = bodies(rig)
            if mode == "EDIT" and "extent" in settings and name == "hand.L":
                expected = {"hips", "chest", "arm.L", "hand.L"}
            options(**settings)
            tap(*on(rig, name))
            assert bodies(rig) == expected, (name, settings)
            drag(*corners_around(on(rig, name), margin=2))
            assert bodies(rig) == expected, (name, settings)


def test_a_path_of_bones_needs_a_way_of_selectable_bones():
    rig = figure("EDIT")
    tap(*on(rig, "hand.L"))
    rig.data.edit_bones["arm.R"].hide_select = True
    CACHE.doubt()
    tap(*on(rig, "hand.R"), name="BONE_PATH", operation="ADD")
    assert bodies(rig) == {"hand.L"}
    tap(*on(rig, "leg.R"), name="BONE_PATH", operation="ADD")
    assert (bodies(rig), rigs.active(rig)) == ({"hand.L", "arm.L", "chest", "leg.R"}, "leg.R")


@pytest.mark.parametrize("shape", ["LASSO", "BRUSH"])
@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_a_lasso_and_a_brush_take_bones_of_several_armatures(mode, shape):
    first, second = (rigs.add_rig({"Bone": ((x, -3, 0), (x, 3, 0))}) for x in (-1, 1))
    rigs.enter(mode, first, second)
    options(shape=shape, radius=5)
    drag(*(pixel(*point) for point in ((-2, -0.5), (2, -0.5), (2, 0.5), (-2, 0.5))))
    assert (bodies(first), bodies(second)) == ({"Bone"}, {"Bone"})
    options(shape="BOX")
    tap(1, 0)
    assert (bodies(first), bodies(second), bpy.context.object) == (set(), {"Bone"}, second)


@pytest.mark.parametrize("is_overridden", [False, True])
def test_a_rig_from_a_library(tmp_path, is_overridden):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {rigs.add_figure(scale=[SIZE] * 3)})
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.armatures])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Rig"]
    if is_overridden:
        rig = wanted.objects[0].override_create()
        bpy.context.scene.collection.objects.link(rig)
    else:
        rig = scenes.link("Local", wanted.objects[0].data, scale=[SIZE] * 3)
    rigs.enter("POSE", rig)
    assert rig.data.library
    tap(*on(rig, "arm.L"))
    drag(*corners_around(on(rig, "hand.R")), operation="ADD")
    assert (rigs.selected(rig), rigs.active(rig)) == ({"arm.L", "hand.R"}, "arm.L")


def test_posing_is_seen_at_once_and_the_skinned_mesh_is_not_read():
    mesh, rig = scenes.add_grid(4, half=6), figure("POSE")
    scenes.add_modifier(mesh, "ARMATURE", object=rig)
    before = on(rig, "leg.L")
    assert label_at(*before) == "leg.L"
    reads = CACHE.reads
    hover.move(bpy.context, pixel(*on(rig, "hips")))
    assert CACHE.reads == reads
    rig.pose.bones["leg.L"].location.x = 1
    assert (label_at(*before), label_at(*on(rig, "leg.L"))) == ("", "leg.L")
    assert CACHE.reads == reads + 1


def painted(mode):
    mesh, rig = scenes.add_grid(4, half=4), figure("POSE")
    scenes.add_modifier(mesh, "ARMATURE", object=rig)
    scenes.add_modifier(mesh, "SUBSURF", subdivision_type="SIMPLE")
    for name in ("hips", "arm.L"):
        mesh.vertex_groups.new(name=name)
    mesh.select_set(True)
    bpy.context.view_layer.objects.active = mesh
    bpy.ops.object.mode_set(mode=mode)
    return mesh, rig


def test_in_weight_paint_the_vertex_group_follows_a_click():
    mesh, rig = painted("WEIGHT_PAINT")
    for name, group in (("hips", 0), ("leg.L", -1), ("arm.L", 1)):
        tap(*on(rig, name))
        assert (rigs.selected(rig), mesh.vertex_groups.active_index) == ({name}, group)
    drag(*corners_around(on(rig, "hips")))
    assert (rigs.selected(rig), mesh.vertex_groups.active_index) == ({"hips"}, 1)
    assert bpy.context.object == mesh


@pytest.mark.parametrize("mode", ["WEIGHT_PAINT", "VERTEX_PAINT"])
def test_vertex_masks(mode):
    mesh, rig = painted(mode)
    mesh.data.use_paint_mask_vertex = True

    def masked():
        return [vertex.index for vertex in mesh.data.vertices if vertex.select]

    tap(0.1, 0.1)
    tap(2, 0, operation="XOR")
    assert (masked(), rigs.selected(rig)) == ([12, 13], set())
    drag(*corners_around((-4, -4), (-4, -4)), operation="ADD")
    assert masked() == [0, 12, 13]
    assert hover.move(bpy.context, pixel(2, 0), action=KeymapAction("SELECT", "XOR")).removes
    options(extent="LINKED")
    tap(1, 1)
    assert len(masked()) == 25


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_a_cancelled_brush_stroke_puts_the_selection_back(mode):
    rig = figure(mode)
    tap(*on(rig, "hips"))
    before = rigs.selected(rig), rigs.active(rig)
    options(shape="BRUSH", radius=3)
    dragging = Dragging(bpy.context, pixel(*on(rig, "hand.L")), "SET")
    dragging.catch_up()
    assert bodies(rig) == {"hand.L"}
    dragging.cancel()
    assert (rigs.selected(rig), rigs.active(rig)) == before


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_an_armature_with_nothing_to_pick(mode):
    rig = rigs.add_rig({})
    rigs.enter(mode, rig)
    tap(0, 0)
    drag(*corners_around((0, 0)))
    rigs.enter(mode, rig := figure(mode))
    bpy.context.space_data.overlay.show_bones = False
    assert label_at(*on(rig, "hips")) == ""
    bpy.context.space_data.overlay.show_bones = True
    bpy.ops.raypick.pick(location=pixel(*on(rig, "hips")))
    assert bodies(rig) == {"hips"}
