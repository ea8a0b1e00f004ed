"""Bones: the same gestures under Select Box and under our tool, and what ours adds to them."""

import bpy
import numpy as np

from tests import rigs, scenes
from tests.window import driver as ui
from tests.window.test_highlight import count_lit, label

TOOLS = "builtin.select_box", "raypick.bone_tool"
NOWHERE = 90, 20


def choose(tool):
    with ui.in_viewport():
        bpy.ops.wm.tool_set_by_id(name=tool)
    yield from ui.move(NOWHERE, turns=3)


def enter(mode, *armatures):
    with ui.in_viewport():
        rigs.enter(mode, *armatures)
    yield from ui.settle()


def state(armatures):
    found = [(sorted(rigs.selected(rig)), rigs.active(rig)) for rig in armatures]
    return found, bpy.context.view_layer.objects.active.name


def two_figures(display_type):
    """They overlap on the screen. One bone is hidden, one in a hidden collection, one locked."""
    with ui.in_viewport():
        first = rigs.add_figure(name="First", location=(-0.9, 0, 0))
        second = rigs.add_figure(
            name="Second", location=(1, 0.2, -0.5), rotation_euler=(0.3, 0.2, 0.4)
        )
    for rig in (first, second):
        rig.data.display_type = display_type
    first.data.bones["leg.R"].hide_select = True
    rigs.hide(first, "head")
    group = second.data.collections.new("Hidden")
    group.assign(second.data.bones["leg.L"])
    group.is_visible = False
    first.pose.bones["arm.R"].rotation_quaternion = 0.95, 0, 0.1, 0.3
    first.data.bones["hand.L"].bbone_segments = 4
    return first, second


def give_custom_shapes(rig, seed):
    rng = np.random.default_rng(seed)
    widgets = [rigs.add_widget(kind) for kind in ("RING", "CUBE", "EMPTY", "CURVE")]
    for number, posed in enumerate(rig.pose.bones):
        posed.custom_shape = widgets[number % 4]
        posed.custom_shape_translation = rng.uniform(-0.2, 0.2, 3)
        posed.custom_shape_rotation_euler = rng.uniform(-1, 1, 3)
        posed.custom_shape_scale_xyz = rng.uniform(0.6, 1.2, 3)
        posed.use_custom_shape_bone_size = number % 3 > 0
        posed.bone.show_wire = number == 5
    rig.pose.bones["hand.R"].custom_shape_transform = rig.pose.bones["leg.R"]


def parts_at(pixel):
    """The parts in the square that decides a click, with the nearest first."""
    with ui.in_viewport():
        picking = ui.addon("ui.picking")
        query = picking.query_at(bpy.context, pixel, after=("OBJECT", -1, 0))
        picked = picking.pick(bpy.context, query)
    return [
        picked.picker.targets.owners.part_of(each.element.instance) for each in picked.candidates
    ]


def parts_in(corners):
    with ui.in_viewport():
        dragging = ui.addon("ui.operators.dragging").Dragging(bpy.context, corners[0], "SET")
        dragging.move_to(corners[1])
        layers = ui.addon("core.numeric.progress").finish(dragging._preview()).layers
        dragging.cancel()
    return [(layer.triangles.shape, layer.lines.shape, layer.points.shape) for layer in layers]


def random_gestures(armatures, seed, count):
    """Clicks near bones and boxes. None is within two pixels of taking something else."""
    rng = np.random.default_rng(seed)
    bones = [(rig, bone) for rig in armatures for bone in rig.pose.bones]
    shifts = np.array([(-2, -2), (2, -2), (-2, 2), (2, 2)])
    gestures = []
    while len(gestures) < count:
        rig, bone = bones[rng.integers(len(bones))]
        head, tail = (
            (bone.bone.head_local, bone.bone.tail_local)
            if rig.mode == "EDIT"
            else (bone.head, bone.tail)
        )
        spot = ui.pixel_of(rig.matrix_world @ head.lerp(tail, rng.choice([0, 0.3, 0.6, 1])))
        spot = np.add(spot, rng.normal(0, 12 if bone.custom_shape is None else 30, 2)).astype(int)
        if len(gestures) % 4 < 3:
            held = {"shift": True} if rng.random() < 0.5 else {}
            around = [parts_at(tuple((spot + shift).tolist())) for shift in shifts]
            if all(each == around[0] for each in around) and (around[0] or rng.random() < 0.1):
                gestures.append(([tuple(spot.tolist())], held))
        else:
            held = [{}, {"shift": True}, {"ctrl": True}][rng.integers(3)]
            corners = np.array([spot - rng.integers(15, 110, 2), spot + rng.integers(15, 110, 2)])
            inner, outer = (
                list(map(tuple, (corners + np.array([[by], [-by]])).tolist())) for by in (5, -5)
            )
            if parts_in(inner) == parts_in(outer):
                gestures.append((list(map(tuple, corners.tolist())), held))
    return gestures


def compare(mode, armatures, gestures, context):
    outcomes = []
    for tool in TOOLS:
        yield from enter(mode, *armatures)
        yield from choose(tool)
        outcomes.append([])
        for pixels, held in gestures:
            if len(pixels) == 1:
                yield from ui.click(pixels[0], turns=1, **held)
            else:
                yield from ui.drag([pixels[0], np.mean(pixels, axis=0), pixels[1]], **held)
            outcomes[-1].append(state(armatures))
    yield from ui.screenshot(f"bones-{mode}-{context}".lower())
    for number, (theirs, ours) in enumerate(zip(*outcomes, strict=True)):
        assert theirs == ours, (context, number, gestures[number], theirs, ours)
    assert len({repr(each) for each in outcomes[1]}) > len(gestures) / 3, context


def agree_on(mode, display_type, seed, count=8):
    armatures = two_figures("OCTAHEDRAL" if display_type == "CUSTOM" else display_type)
    for rig in armatures if display_type == "CUSTOM" else ():
        give_custom_shapes(rig, seed)
    yield from ui.look((0.3, 0, 0.1), 6.5, "PERSP")
    yield from enter(mode, *armatures)
    yield from compare(mode, armatures, random_gestures(armatures, seed, count), display_type)
    with ui.in_viewport():
        scenes.clear()


def test_random_gestures_in_pose_mode_agree_with_select_box():
    for seed, display_type in enumerate(("OCTAHEDRAL", "BBONE", "ENVELOPE", "CUSTOM")):
        yield from agree_on("POSE", display_type, seed)


def test_random_gestures_in_edit_mode_agree_with_select_box():
    for seed, display_type in enumerate(("OCTAHEDRAL", "STICK", "WIRE")):
        yield from agree_on("EDIT", display_type, seed)


def lit_names():
    picked = ui.state().hover.pick
    parts = picked.picker.targets.owners.part_of
    return {parts(instance).bone for _, found in picked.selections for instance in found}


def test_paths_of_bones_are_lit_and_end_as_under_select_box():
    with ui.in_viewport():
        rig = rigs.add_figure()
    spots = {bone.name: ui.pixel_of(bone.head.lerp(bone.tail, 0.5)) for bone in rig.pose.bones}
    ends = [("hand.L", "hand.R"), ("hips", "hand.L"), ("hand.R", "hips"), ("leg.L", "head")]
    outcomes = []
    for tool in TOOLS:
        yield from enter("EDIT", rig)
        yield from choose(tool)
        for start, end in ends:
            yield from ui.click(spots[start], turns=1)
            yield from ui.move(spots[end], ctrl=True)
            if ui.state().hover and start == "hand.L":
                assert lit_names() == {"hand.L", "arm.L", "arm.R", "hand.R"}
                yield from ui.screenshot("bone-path")
            yield from ui.tap("LEFTMOUSE", turns=2, ctrl=True)
            outcomes.append(state([rig]))
    assert outcomes[:4] == outcomes[4:], outcomes
    yield from ui.move(ui.pixel_of((1, 0.8)))
    assert label() == "arm.L, Tail"
    assert count_lit((yield from ui.picture())) > 30
    yield from ui.screenshot("bone-joint")


def test_a_stack_by_clicks_steps_and_the_list():
    with ui.in_viewport():
        rig = rigs.add_rig({name: ((0, -1, -z), (0, 1, -z)) for z, name in enumerate("ABC")})
    scenes.add_squares(1, half=0.5, name="Cover")
    x, y = ui.pixel_of((0, -0.3))
    outcomes = []
    for tool in TOOLS:
        yield from enter("POSE", rig)
        yield from choose(tool)
        for x_ray, moves in ((False, (0, 0, 0, 0)), (False, (6, 0, 6, 0)), (True, (6, 0, 6, 0))):
            ui.space().shading.show_xray = x_ray
            for by in moves:
                yield from ui.move((x, y + by))
                shown = lit_names() if ui.state().hover else None
                yield from ui.tap("LEFTMOUSE", turns=2)
                outcomes.append(rigs.active(rig))
                assert shown in (None, {outcomes[-1]})
    assert outcomes[:12] == outcomes[12:], outcomes
    ui.space().shading.show_xray = False
    yield from ui.click(NOWHERE)
    yield from ui.move((x, y))
    yield from ui.tap("PAGE_DOWN")
    assert label().split() == ["B", "2", "of", "3"]
    assert (lit_names(), count_lit((yield from ui.picture())) > 100) == ({"B"}, True)
    yield from ui.tap("Q", shift=True)
    assert [row[1:3] for row in ui.state().menu.entries] == [["Rig", name] for name in "ABC"]
    yield from ui.tap("THREE")
    assert rigs.selected(rig) == {"C"}
    yield from ui.tap("Z", ctrl=True)
    assert rigs.selected(bpy.context.object) == set()


def test_bones_and_vertices_in_weight_paint():
    mesh = scenes.add_grid(8, half=2, location=(0, 0, 0.5))
    with ui.in_viewport():
        rig = rigs.enter("POSE", rigs.add_figure())
        scenes.add_modifier(mesh, "ARMATURE", object=rig)
        for name in ("hips", "arm.L"):
            mesh.vertex_groups.new(name=name).add(range(40), 0.5, "REPLACE")
        mesh.select_set(True)
        bpy.context.view_layer.objects.active = mesh
        bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
    yield from choose("raypick.mask_tool")
    for point, bone, group in [
        ((0, -0.6), "hips", 0),
        ((-0.5, 0.9), "arm.R", -1),
        ((0.5, 0.9), "arm.L", 1),
    ]:
        yield from ui.move(ui.pixel_of(point))
        assert (label(), count_lit((yield from ui.picture())) > 100) == (bone, True)
        yield from ui.screenshot("bone-in-weight-paint")
        yield from ui.tap("LEFTMOUSE")
        assert (rigs.selected(rig), mesh.vertex_groups.active_index) == ({bone}, group)
        assert (bpy.context.mode, bpy.context.view_layer.objects.active) == ("PAINT_WEIGHT", mesh)

    mesh.data.use_paint_mask_vertex = True
    outcomes = []
    for tool in ("builtin.select_box", "raypick.mask_tool"):
        yield from choose(tool)
        yield from ui.drag([ui.pixel_of(p) for p in ((-1.2, -1.2), (0, -1), (0.2, -0.3))])
        for point, held in (((1.05, 1.05), {"shift": True}), ((-1, -1), {"shift": True})):
            yield from ui.click(ui.pixel_of(point), **held)
        outcomes.append([vertex.index for vertex in mesh.data.vertices if vertex.select])
    yield from ui.move(ui.pixel_of((0.5, 0.5)))
    yield from ui.screenshot("vertex-mask")
    assert (outcomes[0], len(outcomes[0]), rigs.selected(rig)) == (outcomes[1], 6, {"arm.L"})


def add_rigify_rig():
    bpy.ops.preferences.addon_enable(module="rigify")
    try:
        with ui.in_viewport():
            bpy.ops.object.armature_human_metarig_add()
            metarig = bpy.context.view_layer.objects.active
            bpy.ops.pose.rigify_generate()
            rig = bpy.context.view_layer.objects.active
            bpy.data.objects.remove(metarig)
    finally:
        bpy.ops.preferences.addon_disable(module="rigify")
    return rig


def test_posing_a_rigify_rig():
    rig = add_rigify_rig()
    yield from enter("POSE", rig)
    yield from choose(TOOLS[1])
    yield from ui.look((1.5, 0, 0.3), 3.4, "PERSP", at=(0, 0, 1.05))
    hand = rig.pose.bones["hand_ik.L"]
    before, (x, y) = hand.head.copy(), ui.pixel_of(hand.head.lerp(hand.tail, 0.1))
    yield from ui.move((x, y))
    yield from ui.tap("Q", shift=True)
    yield from ui.screenshot("rigify-hand")
    names = [row[2] for row in ui.state().menu.entries]
    for _ in range(names.index("hand_ik.L")):
        yield from ui.tap("DOWN_ARROW", turns=1)
    yield from ui.tap("RET")
    yield from ui.tap("G")
    yield from ui.move((x - 20, y + 90))
    yield from ui.tap("RET")
    assert (rigs.selected(rig), (hand.head - before).length > 0.2) == ({"hand_ik.L"}, True)

    ui.options().use_symmetry = True
    yield from ui.drag([(x - 70, y + 40), (x, y + 80), (x + 50, y + 130)], release=False)
    yield from ui.preview_ready()
    yield from ui.screenshot("rigify-box")
    ui.send("LEFTMOUSE", "RELEASE")
    yield from ui.settle()
    assert {"hand_ik.L", "hand_ik.R"} <= rigs.selected(rig)

    ui.options().use_symmetry = False
    yield from ui.look((1.5, 0, 0.3), 0.55, "PERSP", at=(0, -0.1, 1.86))
    yield from ui.move(ui.pixel_of(rig.pose.bones["lip.T"].head))
    yield from ui.screenshot("rigify-lip")
    yield from ui.tap("Q", shift=True)
    yield from ui.screenshot("rigify-face")
    assert "lip.T" in [row[2] for row in ui.state().menu.entries]
    yield from ui.tap("ESC")

    # These keys of ours have uses of their own in Pose Mode.
    yield from ui.move(ui.center())
    yield from ui.tap("W", shift=True, alt=True)
    yield from ui.tap("ESC")
    assert ui.options().shape == "BOX"

    cache = ui.addon("scene.cache").CACHE
    reads = cache.reads
    yield from ui.tap("SPACE")
    for step in range(3):
        yield from ui.move((400 + step, 300))
    yield from ui.until(lambda: bpy.context.scene.frame_current > 2)
    assert cache.reads == reads
    yield from ui.tap("SPACE")
