"""The same gestures under Select Box and under our tool, and what ours adds to them."""

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from tests import scenes
from tests.window import driver as ui
from tests.window.test_fit import tool_keymap
from tests.window.test_highlight import count_lit


def state():
    found = {}
    for ob in bpy.context.objects_in_mode:
        bm = scenes.edit_mesh(ob)
        elements = [[e.index for e in kind if e.select] for kind in (bm.verts, bm.edges, bm.faces)]
        history = [bm.select_history[i] for i in range(len(bm.select_history))]
        found[ob.name] = *elements, [(type(each).__name__, each.index) for each in history]
    return found, bpy.context.edit_object.name, bpy.context.tool_settings.mesh_select_mode[:]


def workshop():
    """A cube of 96 faces and a mirrored plate, edited among a floor, a light and a cutter."""
    with ui.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
    cube, bm = bpy.context.view_layer.objects.active, bmesh.new()
    bm.from_mesh(cube.data)
    bmesh.ops.subdivide_edges(bm, edges=bm.edges, cuts=3, use_grid_fill=True)
    bm.to_mesh(cube.data)
    plate = scenes.add_grid(2, half=0.5, name="Plate", location=(2.4, 0, 1))
    scenes.add_modifier(plate, "SOLIDIFY", on_cage=False)
    scenes.add_squares(-1.1, half=4, name="Floor")
    scenes.add_squares(1.5, half=0.6, name="Cutter", display_type="WIRE")
    scenes.link("Light", bpy.data.lights.new("Light", "POINT"), location=(-3, 1, 1))
    yield from ui.edit(cube, plate)
    yield from ui.look((1.05, 0, 0.45), 7.5, "PERSP", at=(0.6, 0, 0))
    return cube


def set_tool(name):
    with ui.in_viewport():
        bpy.ops.wm.tool_set_by_id(name=name)
        bpy.ops.mesh.select_all(action="DESELECT")
        bpy.context.view_layer.objects.active = bpy.data.objects["Cube"]
    yield from ui.settle(1)


def at(*point, by=(2, 1)):
    return tuple(np.add(ui.pixel_of(point), by).tolist())


def click(point, button="LEFTMOUSE", **held):
    return lambda: ui.click(at(*point), button=button, turns=1, **dict(held))


def double_click(point, **held):
    def gesture():
        bpy.context.preferences.inputs.mouse_double_click_time = 1000
        yield from ui.move(at(*point), **held)
        for value in ("PRESS", "RELEASE", "PRESS", "RELEASE"):
            ui.send("LEFTMOUSE", value, **held)
        yield from ui.settle()
        bpy.context.preferences.inputs.mouse_double_click_time = 1

    return gesture


def box(one, other, **held):
    def gesture():
        yield from ui.hold(*held)
        yield from ui.drag([at(*one), at(*np.add(one, other) / 2), at(*other)], **held)
        yield from ui.hold()

    return gesture


def compare(gestures, context):
    outcomes = []
    for tool in ("builtin.select_box", "raypick.tool"):
        yield from set_tool(tool)
        outcomes.append([])
        for gesture in gestures:
            yield from gesture()
            outcomes[-1].append(state())
    differences = [(n, a, b) for n, (a, b) in enumerate(zip(*outcomes, strict=True)) if a != b]
    assert not differences, (context, differences[0])
    assert len({repr(each) for each in outcomes[1]}) > len(gestures) / 2, context


def select_mode(*kinds):
    with ui.in_viewport():
        for number, kind in enumerate(kinds):
            bpy.ops.mesh.select_mode(type=kind, use_extend=number > 0)


# For each kind: two on the cube's front, one on its top, and one on the plate.
SPOTS = {
    "VERT": [(-0.5, -1, 0.5), (0.5, -1, -0.5), (0, 0, 1), (2.4, 0, 1)],
    "EDGE": [(-0.5, -1, 0.25), (0.5, -1, -0.25), (0.25, 0, 1), (2.4, -0.25, 1)],
    "FACE": [(-0.75, -1, 0.25), (0.25, -1, -0.25), (0.25, 0.25, 1), (2.65, -0.25, 1)],
}
NOWHERE = (-3.4, -1, -0.5)


def test_clicks_and_boxes_in_each_select_mode():
    yield from workshop()
    for kinds in (["VERT"], ["EDGE"], ["FACE"], ["EDGE", "FACE"], ["VERT", "EDGE", "FACE"]):
        for x_ray in (False, True):
            select_mode(*kinds)
            ui.space().shading.show_xray = x_ray
            a, b, c = (SPOTS[kinds[n % len(kinds)]][n] for n in range(3))
            other = SPOTS[kinds[0]][3]  # In mixed modes, Blender misses another object's face.
            gestures = [box((-2.6, -1, 2.5), (3.4, -1, -1.5))]
            if kinds != ["VERT"] and not x_ray:  # At a silhouette, Blender takes covered ones too.
                gestures = [box((-0.72, -1, 0.65), (0.7, -1, -0.7))]
            if len(kinds) == 1 or not x_ray:
                gestures += [click(a), click(b, shift=True), click(other, shift=True)]
                gestures += [
                    click(a, shift=True),
                    click(c),
                    click(NOWHERE, shift=True),
                    click(NOWHERE),
                ]
            if len(kinds) == 1:
                gestures += [box((-0.7, -1, 0.69), (0.66, -1, -0.33))]
                gestures += [box((-0.1, -1, 0.35), (0.1, -1, 0.15), ctrl=True)]
            yield from compare(gestures, (kinds, x_ray))


def test_paths_loops_and_rings_in_each_select_mode():
    yield from workshop()
    edge, across = (-0.5, -1, 0.3), (0.3, -1, -0.5)
    for kind, (a, b, c, _) in SPOTS.items():
        select_mode(kind)
        in_line = np.add(a, (1, 0, 0)) if kind != "EDGE" else np.add(a, (0, 0, -1))  # No ties.
        gestures = [
            click(a, ctrl=True),
            click(in_line, ctrl=True),
            click(a),
            click(b, ctrl=True, shift=True),
        ]
        gestures += [
            click(edge, alt=True),
            click(c, shift=True),
            click(across, alt=True, shift=True),
        ]
        gestures += [click(edge, alt=True, shift=True), click(across, alt=True, ctrl=True)]
        if kind != "FACE":  # Blender starts no loop of faces from a boundary.
            gestures += [click((2.7, -0.5, 1), alt=True), click((2.1, -0.5, 1), alt=True)]
        yield from compare(gestures, kind)


def test_other_keymaps():
    preferences = bpy.context.preferences
    yield from workshop()
    select_mode("EDGE")
    a, b, c, _ = SPOTS["EDGE"]
    below = np.add(a, (0, 0, -1))
    keyconfigs = bpy.context.window_manager.keyconfigs
    keyconfigs.active.preferences.select_mouse = "RIGHT"
    held = {}, {"ctrl": True}, {"alt": True}, {"shift": True}
    gestures = [
        click(spot, "RIGHTMOUSE", **keys) for spot, keys in zip((a, below, a, c), held, strict=True)
    ]
    yield from compare(gestures, "right-click select")

    preferences.inputs.use_mouse_emulate_3_button = True
    keyconfigs.active.preferences.select_mouse = "LEFT"
    gestures = [double_click(a), click(c, shift=True), double_click(b, shift=True)]
    yield from compare(gestures, "emulated middle button")
    preferences.inputs.use_mouse_emulate_3_button = False

    bpy.utils.keyconfig_set(bpy.utils.preset_find("Industry_Compatible", "keyconfig"))
    gestures = [click(a), click(below, shift=True, ctrl=True), double_click(b)]
    yield from compare([*gestures, double_click(c, alt=True)], "Industry Compatible")


def lit():
    return {
        (kind, number, index)
        for kind, found in ui.state().hover.pick.selections
        for number, indices in found.items()
        for index in indices.tolist()
    }


def test_what_lights_up_is_what_a_click_selects():
    cube = yield from workshop()
    yield from ui.use_tool()
    for kind, keys, shape in [
        ("VERT", (), "BOX"),
        ("EDGE", (), "BOX"),
        ("EDGE", ("alt",), "BOX"),
        ("EDGE", ("ctrl", "alt"), "BOX"),
        ("FACE", ("alt",), "BOX"),
        ("VERT", (), "BRUSH"),
    ]:
        select_mode(kind)
        ui.options().shape, ui.options().radius = shape, 70
        yield from ui.move(at(-0.5, -1, 0.3))
        yield from ui.hold(*keys)  # With no move of the mouse.
        shown = lit()
        assert count_lit((yield from ui.picture())) > 40
        assert (len(shown) > 3) == bool(keys or shape == "BRUSH")
        yield from ui.screenshot(f"lit-{kind}-{'-'.join(keys) or shape}".lower())
        yield from ui.tap("LEFTMOUSE", **dict.fromkeys(keys, True))
        selected = state()[0][cube.name][list(SPOTS).index(kind)]
        assert shown == {(kind, 0, index) for index in selected}


def test_stepping_with_ctrl_then_a_path_to_a_covered_vertex_and_the_list():
    ob = scenes.add_squares(1, 0, 0)
    yield from ui.edit(ob)
    bm = scenes.edit_mesh(ob)
    bm.edges.new((bm.verts[2], bm.verts[6]))
    bmesh.update_edit_mesh(ob.data)
    select_mode("VERT")
    yield from ui.use_tool()

    def vertices():
        return state()[0][ob.name][0]

    yield from ui.move(at(1, 1), ctrl=True)
    for step in (6, 10):
        for key in ("WHEELUPMOUSE", "LEFTMOUSE"):
            ui.send(key, "PRESS", ctrl=True)
            ui.send(key, "RELEASE", ctrl=True)
        yield from ui.settle()
        assert vertices() == [step]
    yield from ui.hold()
    yield from ui.click(at(1, -1))
    yield from ui.move(at(1, 1))
    yield from ui.tap("PAGE_DOWN")
    yield from ui.tap("LEFTMOUSE", ctrl=True)
    assert vertices() == [1, 2, 6]
    assert bpy.context.window_manager.operators[-1].name == "Pick Shortest Path"

    yield from ui.tap("Q", shift=True)
    x, y = at(1, 1)
    yield from ui.move((x + 60, y - 40))
    assert lit() == {("VERT", 0, 10)}
    yield from ui.screenshot("list-of-vertices")
    yield from ui.tap("LEFTMOUSE")
    assert (vertices(), ui.modals()) == ([10], [])

    ui.space().shading.show_xray, taken = True, []
    for _ in range(4):
        yield from ui.click(at(-1, 1))
        taken += vertices()
    assert taken == [3, 7, 11, 3]


def test_the_w_cycle_the_fallback_and_dragging_to_move():
    cube = yield from workshop()
    select_mode("VERT")
    yield from ui.move(at(*SPOTS["VERT"][0]))
    for _ in range(3):
        yield from ui.tap("W")
    assert ui.active_tool() == "raypick.tool"
    step = next(i for i in tool_keymap().keymap_items if i.type == "PAGE_DOWN")
    step.type = "F6"
    try:
        yield from ui.move_in_window(5, 5)
        yield from set_tool("builtin.move")
        assert bpy.context.tool_settings.workspace_tool_type == "FALLBACK"
        yield from ui.click(at(*SPOTS["VERT"][0]))
        yield from ui.move(at(*SPOTS["VERT"][1]))
        assert count_lit((yield from ui.picture())) > 40
        yield from ui.screenshot("fallback")
        yield from ui.tap("F6")
        assert (ui.state().hover.is_stepping, cube.data.total_vert_sel) == (True, 1)
    finally:
        tool_keymap().restore_to_default()

    yield from ui.use_tool()
    ui.options().drag_moves = True
    bm = scenes.edit_mesh(cube)
    vertex = next(vertex for vertex in bm.verts if vertex.select)
    before, (x, y) = vertex.co.copy(), at(*SPOTS["VERT"][0])
    yield from ui.drag([(x, y), (x + 10, y), (x + 20, y), (x + 40, y)])
    assert (ui.modals(), cube.data.total_vert_sel, (vertex.co - before).length > 0.1) == (
        [],
        1,
        True,
    )
    yield from box((0.3, -1, -0.3), (1.1, -1, -1.1))()
    assert cube.data.total_vert_sel > 1


def test_modelling_with_the_tool_on():
    with ui.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
    ob = bpy.context.view_layer.objects.active
    ob.data.transform(Matrix.LocRotScale((0.5, 0, 0), None, (0.5, 1, 0.5)))
    ob.data.update()
    scenes.add_modifier(ob, "MIRROR")
    yield from ui.edit(ob)
    yield from ui.look((1.05, 0, 0.45), 7, "PERSP")
    yield from ui.use_tool()

    def keys(*names):
        for name in names:
            yield from ui.tap(name)

    def counts():
        mesh = bpy.context.edit_object.data
        return len(scenes.edit_mesh(bpy.context.edit_object).verts), mesh.total_vert_sel

    yield from ui.click(at(-0.5, 0, 0.5))  # On the mirrored half.
    yield from ui.tap("E")
    ui.send("ONE", "PRESS", unicode="1")
    yield from keys("RET", "TWO")
    yield from ui.move(at(1, 0, 1.5))
    yield from ui.tap("R", ctrl=True)
    yield from keys("RET", "ESC")
    assert counts() == (18, 6)
    yield from ui.click(at(0.5, -1, 1.5))
    yield from ui.tap("B", ctrl=True)
    yield from ui.move(at(0.5, -1, 1.5, by=(25, 25)))
    yield from keys("RET", "ONE")
    assert counts() == (20, 4)
    yield from ui.click(at(1, 1, -0.5))
    yield from ui.click(at(1, 0, -0.5), shift=True)
    yield from keys("M", "A")
    assert counts() == (19, 1)
    yield from ui.tap("Z", ctrl=True)
    assert counts() == (20, 2)
    yield from ui.move(at(1, 0, 1), alt=True)
    yield from ui.screenshot("modelling")
    assert len(lit()) == 6
