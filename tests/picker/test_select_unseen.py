"""Select Unseen never takes what shows: a render stays the same when its result is deleted."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

from raypick_addon.picker import surveys
from raypick_addon.ui.operators import verdicts
from tests import materials, scenes
from tests.cycles import rendered
from tests.picker.test_snapshots import instanced

pytestmark = pytest.mark.usefixtures("viewport")


@pytest.fixture
def notes(monkeypatch):
    """What the last report said besides the count."""
    found, notes_on = [], verdicts.notes_on

    def record(verdict):
        found[:] = notes_on(verdict)
        return list(found)

    monkeypatch.setattr(verdicts, "notes_on", record)
    return found


def by_position(graph):
    """Any change to what a pixel shows changes its colour, and no light plays a part."""
    shifted = graph("VectorMath", {0: graph("NewGeometry")["Position"], 1: (20, 20, 20)})[0]
    return graph("Emission", {0: shifted})[0]


def paint_all():
    paint = materials.material(by_position, "Paint")
    for mesh in bpy.data.meshes:
        if not mesh.materials:
            mesh.materials.append(paint)


def front_camera():
    camera = scenes.add_camera((0, -9, 0.5))
    camera.rotation_euler.x = np.pi / 2
    scenes.set_up_cycles(96, 72)
    return camera


def unseen_by_camera(**settings):
    bpy.ops.raypick.select_unseen(source="ANIMATION", frame_start=1, frame_end=1, **settings)


def delete_unseen_faces(ob):
    """Return the number of faces that went."""
    scenes.edit(ob)
    unseen_by_camera(use_occluders=True)
    count = ob.data.total_face_sel
    bpy.ops.mesh.delete(type="FACE")
    bpy.ops.object.mode_set(mode="OBJECT")
    return count


def assert_same_picture(before, after):
    assert (before[..., 0] > 5).mean() > 0.01
    assert np.abs(after - before).max() < 1e-3


def plain_modifier(ob, kind, **settings):
    """With Blender's defaults, under which some do not even run in Edit Mode."""
    modifier = ob.modifiers.new(kind.title(), kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    return modifier


def turned_by_a_rig(ob):
    modifier = scenes.add_armature(ob)
    modifier.show_in_editmode = modifier.show_on_cage = False
    ob.vertex_groups[0].add(range(len(ob.data.vertices)), 1, "REPLACE")
    bone = modifier.object.pose.bones[0]
    bone.rotation_quaternion = 0.3, 0, 1, 0
    bone.keyframe_insert("rotation_quaternion", frame=1)


def array_from_out_of_frame(ob):
    ob.location.x = -8
    plain_modifier(ob, "ARRAY", count=4)


def subdivided_only_in_the_render(ob):
    plain_modifier(ob, "SUBSURF", levels=0, render_levels=1)


def mirrored_shell(ob):
    plain_modifier(ob, "SOLIDIFY", thickness=0.05)
    plain_modifier(ob, "MIRROR", use_axis=(False, False, True), show_viewport=False)


def shape_key(ob):
    key = scenes.add_shape_key(ob, (0, 0, 0), 1)
    for point in key.data:
        point.co = -point.co.x, -point.co.y, point.co.z


def linked_duplicate(ob):
    scenes.link("Twin", ob.data, location=np.add(ob.location, (2, 0, 0)), rotation_euler=(0, 0, 2))


def collection_instance(ob):
    group = bpy.data.collections.new("Group")
    group.objects.link(ob)
    holder = scenes.link("Holder", None, location=(-2, 0, 0), rotation_euler=(0, 0, -2))
    holder.instance_type, holder.instance_collection = "COLLECTION", group


def scattered_by_nodes(ob, realizes=False, as_instance=False):
    def scatter(new, points):
        info = new("GeometryNodeObjectInfo", ob, **{"As Instance": as_instance})
        geometry = info.node.outputs["Geometry"]
        made = new("GeometryNodeInstanceOnPoints", points, Instance=geometry, Rotation=(0, 0, 2))
        return new("GeometryNodeRealizeInstances", made) if realizes else made

    scenes.add_nodes(
        scenes.add([(2, 0, 0), (-2, 0, 1)], [], "Points", location=ob.location), scatter
    )


def scattered_as_an_instance(ob):
    scattered_by_nodes(ob, as_instance=True)


def in_a_box(shader):
    def set_up(ob):
        box = scenes.add_cube(size=3.5, location=ob.location)
        materials.painted(box, materials.material(shader, "Box"))

    return set_up


def checkered(graph):
    holes = graph("TexChecker", {0: graph("NewGeometry")["Position"], "Scale": 1.3})["Fac"]
    return graph("MixShader", {0: holes, 1: graph("BsdfTransparent")[0], 2: by_position(graph)})[0]


def in_fog(ob):
    fog = materials.material(lambda graph: graph("BsdfDiffuse")[0], "Fog")
    graph = materials.Graph(fog.node_tree)
    graph.tree.nodes.clear()
    graph("OutputMaterial", {"Volume": graph("VolumeAbsorption", {"Density": 0.01})[0]})
    materials.painted(scenes.add_cube(size=3.5, location=ob.location), fog)


DEFORMED = [turned_by_a_rig, array_from_out_of_frame, subdivided_only_in_the_render, shape_key]
COPIED = [mirrored_shell, linked_duplicate, collection_instance, scattered_by_nodes]
COPIED += [scattered_as_an_instance]
COVERED = [in_a_box(checkered), in_fog]


@pytest.mark.parametrize("set_up", DEFORMED + COPIED + COVERED)
def test_deleting_the_unseen_faces_of_suzanne_changes_no_pixel(set_up, tmp_path):
    ob = scenes.add_monkey()
    set_up(ob)
    paint_all(), front_camera()
    before = rendered(tmp_path / "before.exr")
    assert delete_unseen_faces(ob) > 0
    assert_same_picture(before, rendered(tmp_path / "after.exr"))


@pytest.mark.parametrize("seed", range(4))
def test_cleaning_up_a_random_scene_changes_no_pixel(seed, tmp_path):
    rng, monkeys = np.random.default_rng(seed), []
    for _ in range(4):
        place, turn = rng.uniform(-3, 3, 3) * (1.5, 1, 0.5), rng.uniform(-3, 3, 3)
        monkeys.append(scenes.add_monkey(location=place, rotation=turn))
        for choices in (DEFORMED, COPIED, [*COVERED, None, None]):
            if set_up := choices[rng.integers(len(choices))]:
                set_up(monkeys[-1])
    scenes.add_cube(location=(0, 0, 40))
    paint_all(), front_camera()
    before, count = rendered(tmp_path / "before.exr"), len(bpy.data.objects)
    assert sum(map(delete_unseen_faces, monkeys)) > 0
    unseen_by_camera()
    bpy.ops.object.delete()
    assert len(bpy.data.objects) < count
    assert_same_picture(before, rendered(tmp_path / "after.exr"))


def cut_by_a_boolean(ob):
    plain_modifier(ob, "BOOLEAN", object=scenes.add_cube(size=1, location=(1, 0, 0)))
    return '"Boolean"'


def used_as_a_cutter(ob):
    plain_modifier(scenes.add_cube(location=(0, 3, 0)), "BOOLEAN", object=ob)
    return '"Cube" depends'


def realized_elsewhere(ob):
    scattered_by_nodes(ob, realizes=True)
    return '"Points" depends'


def in_another_scene(ob):
    bpy.data.scenes.new("Other").collection.objects.link(bpy.data.objects.new("Twin", ob.data))
    return "another scene"


def clamped_bevel(ob):
    plain_modifier(ob, "BEVEL", width=0.7)  # The inner cube has room for less.
    return '"Bevel"'


def cloth(ob):
    plain_modifier(ob, "CLOTH")
    return '"Cloth"'


@pytest.mark.parametrize("source", ["OUTSIDE", "ANIMATION"])
@pytest.mark.parametrize(
    "set_up",
    [
        cut_by_a_boolean,
        used_as_a_cutter,
        realized_elsewhere,
        in_another_scene,
        clamped_bevel,
        cloth,
    ],
)
def test_what_cannot_be_judged_is_spared_and_the_report_says_why(set_up, source, notes):
    ob, plain = scenes.add_cube(), scenes.add_cube(location=(0, 0, 3))
    ob.name, plain.name = "Part {0}", "Plain"
    for each in (ob, plain):
        bm = bmesh.new()
        for size in (2, 1):
            bmesh.ops.create_cube(bm, size=size)
        bm.to_mesh(each.data)
    cause = set_up(ob)
    plain_modifier(plain, "BEVEL")
    front_camera()
    scenes.edit(ob, plain)
    blocks = len(bpy.data.particles), len(bpy.data.objects)
    bpy.ops.raypick.select_unseen(source=source, frame_end=1)
    assert (ob.data.total_face_sel, plain.data.total_face_sel >= 6) == (0, True)
    note = notes[0]
    assert note.startswith('Spared "Part {0}"')
    assert cause in note
    assert blocks == (len(bpy.data.particles), len(bpy.data.objects))


def test_from_outside_a_face_is_seen_on_any_copy(notes, monkeypatch):
    box, inner = scenes.add_cube(size=4), scenes.add_cube(size=1)
    scenes.edit(box, inner)

    def taken():
        bpy.ops.raypick.select_unseen()
        return inner.data.total_face_sel

    assert (taken(), notes) == (6, [])
    twin = scenes.link("Twin", inner.data, location=(2.5, 0, 0))
    assert taken() == 1
    assert [face.normal.x for face in scenes.edit_mesh(inner).faces if face.select] == [-1]
    twin.hide_set(True)
    assert (taken(), "hidden" in notes[0]) == (0, True)
    twin.hide_set(False)
    monkeypatch.setattr(surveys, "MAX_COPIED_TRIANGLES", 11)
    assert (taken(), "too many copies" in notes[0]) == (0, True)


def test_from_outside_the_modifiers_count_that_edit_mode_skips():
    box, inner = scenes.add_cube(size=4), scenes.add_cube(size=1)
    lifting = plain_modifier(inner, "DISPLACE", direction="Z", strength=20, show_in_editmode=False)
    scenes.edit(box, inner)
    for is_on, expected in ((True, 0), (False, 6)):
        lifting.show_viewport = is_on
        bpy.ops.raypick.select_unseen()
        assert inner.data.total_face_sel == expected


def test_select_visible_from_the_camera_judges_the_finished_mesh():
    ob = scenes.add_cube()
    array_from_out_of_frame(ob)
    ob.modifiers[0].count = 6
    front_camera()
    scenes.edit(ob)
    bpy.ops.raypick.select_visible(source="CAMERA")
    assert (0, -1, 0) in [face.normal[:] for face in scenes.edit_mesh(ob).faces if face.select]
    assert ob.data.total_face_sel < 4


def test_objects_that_something_visible_depends_on_are_spared(notes):
    def far_away(name):
        ob = scenes.add_cube(location=(len(bpy.data.objects), 0, 40))
        ob.name = name
        return ob

    shown, camera = scenes.add_cube(), front_camera()
    source = far_away("Source")
    instanced(source, location=(0, 0, -40))
    bpy.context.scene.collection.objects.link(source)
    scattered_by_nodes(far_away("Scattered"))
    bpy.data.objects["Points"].location = 0, 0, 0
    shown.parent = scenes.link("Empty", None)
    shown.parent.constraints.new("COPY_SCALE").target = far_away("Target")
    plain_modifier(shown, "BOOLEAN", object=far_away("Cutter"))
    camera.data.dof.focus_object = far_away("Focus")
    plain_modifier(far_away("Hairy"), "PARTICLE_SYSTEM")
    plain_modifier(far_away("Collider"), "COLLISION")
    scenes.link("Label", None).parent = far_away("Junk")
    plain_modifier(far_away("More junk"), "BOOLEAN", object=far_away("Cutter of junk"))
    unseen_by_camera()
    assert {ob.name for ob in bpy.context.selected_objects} == {
        "Junk",
        "More junk",
        "Cutter of junk",
    }
    assert notes[0].startswith('Spared "Hairy"')
    assert notes[1].endswith("depends on them: 6")
