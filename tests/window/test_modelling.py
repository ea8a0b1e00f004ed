"""Modelling under modifiers, with undo and the redo panel, as under Select Box."""

import math

import bpy

from tests import scenes
from tests.window import driver as ui


def extrude(distance):
    with ui.in_viewport():
        move = {"value": (0, 0, distance)}
        bpy.ops.mesh.extrude_region_move("EXEC_DEFAULT", True, TRANSFORM_OT_translate=move)
    yield from ui.settle()


def session(kinds, with_ray_pick):
    """Return what is left after each of a redo with a new distance, and two undos."""
    yield from ui.reset()
    with ui.in_viewport():
        ob = scenes.add_cube(location=(0, 0, 0))
        for vertex in ob.data.vertices:
            vertex.co.x += 1.2
        for kind in kinds:
            scenes.add_modifier(ob, kind)
        scenes.link("Light", bpy.data.lights.new("Light", "POINT"), location=(0, 5, 0))
        bpy.ops.ed.undo_push(message="Objects")
    yield from ui.edit(ob)
    if with_ray_pick:
        yield from ui.use_tool()
    ob.rotation_euler.z, bpy.data.lights["Light"].energy = math.radians(10), 77
    yield from ui.click(ui.pixel_of((1.1, 0.3)))
    for step in (1, 2):
        yield from extrude(0.5)
        yield from ui.move(ui.pixel_of((1.1 + step / 20, 0.3)))
        assert not with_ray_pick or ui.state().hover.pick.chosen

    def what_is_left():
        ob = bpy.data.objects["Cube"]
        top = max(vertex.co.z for vertex in scenes.edit_mesh(ob).verts)
        return round(math.degrees(ob.rotation_euler.z)), bpy.data.lights["Light"].energy, top

    with ui.in_viewport():
        bpy.context.active_operator.macros["TRANSFORM_OT_translate"].properties.value = 0, 0, 1
        bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)
    yield from ui.look((1.1, 0, 0.4), 9, "PERSP", (0, 0, 1))
    yield from ui.move(ui.pixel_of((-1.2, -0.9, 1.2)))
    yield from ui.screenshot(f"modelling-{'ray-pick' if with_ray_pick else 'select-box'}")
    found = [what_is_left()]
    for _ in range(2):
        yield from ui.tap("Z", ctrl=True)
        yield from ui.move(ui.center())
        found.append(what_is_left())
    return found


def test_undo_and_the_redo_panel_keep_what_was_changed_outside_the_mesh():
    expected = [(10, 77, 2.5), (10, 77, 1.5), (10, 77, 1)]
    for kinds, with_ray_pick in (
        (["MIRROR", "SUBSURF"], False),
        (["MIRROR", "SOLIDIFY"], True),
        (["MIRROR", "SUBSURF"], True),
    ):
        found = yield from session(kinds, with_ray_pick)
        assert found == expected, (kinds, with_ray_pick, found)


def test_stamps_hold_in_a_window_where_the_gpu_subdivides():
    with ui.in_viewport():
        ob = scenes.add_cube()
    modifier = scenes.add_modifier(ob, "SUBSURF", on_cage=False, subdivision_type="SIMPLE")
    stamps, cache = ui.addon("scene.stamps"), ui.addon("scene.cache").CACHE
    yield from ui.edit(ob)
    yield from ui.use_tool()
    for is_on_cage in (False, True):
        modifier.show_on_cage = is_on_cage
        yield from ui.click(ui.center())
        for _ in range(2):
            before = ui.state().hover.pick.chosen.location[2]
            yield from extrude(0.25)
            yield from ui.move((ui.center()[0] + 1, ui.center()[1]))
            assert math.isclose(
                ui.state().hover.pick.chosen.location[2], before + 0.25, abs_tol=1e-4
            )
            reads = cache.reads
            yield from ui.tap("A")
            yield from ui.click(ui.center())
            assert cache.reads == reads
    with ui.in_viewport():
        bpy.ops.object.mode_set(mode="OBJECT")
    seen = []
    for levels in (1, 1, 2):
        if modifier.levels != levels:
            modifier.levels = levels
        yield from ui.look(distance=6 + len(seen))
        seen.append(stamps.of_geometry(ob.evaluated_get(bpy.context.evaluated_depsgraph_get())))
    assert seen[0] == seen[1] != seen[2]
