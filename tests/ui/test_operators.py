"""The operators, executed with no window in the view that the startup file stores."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

import raypick_addon
from raypick_addon.scene import targets
from raypick_addon.scene.cache import CACHE
from raypick_addon.ui import hover, picking, viewport as viewport_module
from raypick_addon.ui.interface import inspector
from raypick_addon.ui.interface.bindings import KeymapAction
from raypick_addon.ui.operators import clicks, listing
from raypick_addon.ui.state import STATE
from tests import scenes, shapes
from tests.scene.helpers import pick, pixel

pytestmark = pytest.mark.usefixtures("viewport")


@pytest.mark.parametrize(
    ("mode", "on_selected", "on_unselected", "on_nothing"),
    [
        ("SET", [0], [1], []),
        ("ADD", [0, 3], [0, 1, 3], [0, 3]),
        ("SUB", [3], [0, 3], [0, 3]),
        ("XOR", [3], [0, 1, 3], [0, 3]),
        ("AND", [0], [], []),
    ],
)
def test_modes(mode, on_selected, on_unselected, on_nothing):
    ob = scenes.edit(scenes.add_grid(2))
    for point, expected in [(-0.5, on_selected), (0.5, on_unselected), (4, on_nothing)]:
        pick(-0.5, -0.5)
        pick(0.5, 0.5, mode="ADD")
        pick(point, -0.5, mode=mode)
        assert scenes.selected(ob) == expected
        assert ob.data.total_vert_sel == len({v for f in expected for v in shapes.grid(2)[1][f]})


def test_depth_through_and_ignore_backfaces():
    ob = scenes.add_squares(0.02, 0, 0, -0.02)
    ob.data.polygons[0].flip()
    scenes.edit(ob)
    for properties, expected in [
        ({}, [0]),
        ({"depth": 1}, [1]),
        ({"depth": 2}, [2]),
        ({"depth": 9}, []),
        ({"through": True}, [0, 1, 2, 3]),
        ({"ignore_backfaces": True}, [1]),
        ({"through": True, "ignore_backfaces": True}, [1, 2, 3]),
    ]:
        pick(**properties)
        assert scenes.selected(ob) == expected


def test_a_hundred_picks_read_each_mesh_once_and_turn_face_mode_on():
    objects = [scenes.add_grid(20, location=(x, 0, 0)) for x in (-1, 1)]
    scenes.edit(*objects)
    bpy.ops.mesh.select_mode(type="VERT")
    reads = CACHE.reads
    for x, y in np.random.default_rng(0).uniform((-1.9, -0.9), (1.9, 0.9), (100, 2)):
        pick(x, y)
        assert sum(ob.data.total_face_sel for ob in objects) == 1
    assert CACHE.reads == reads + 2
    assert bpy.context.tool_settings.mesh_select_mode[:] == (False, False, True)


def test_pick_undo_pick():
    scenes.edit(scenes.add_grid(2))
    bpy.ops.ed.undo_push(message="Start")
    pick(-0.5, -0.5)
    bpy.ops.ed.undo_push(message="Pick")
    bpy.ops.ed.undo()
    pick(0.5, 0.5, mode="ADD")
    assert scenes.selected(bpy.context.edit_object) == [3]


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="UVs have their own selection from 5.0")
def test_uv_sync_is_told_to_follow():
    ob = scenes.add_grid(2)
    ob.data.uv_layers.new()
    bpy.context.tool_settings.use_uv_select_sync = True
    bm = scenes.edit_mesh(scenes.edit(ob))
    bm.uv_select_sync_from_mesh()
    assert bm.uv_select_sync_valid
    pick(0.5, 0.5)
    assert not bm.uv_select_sync_valid or bm.faces[3].uv_select


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="UVs have their own selection from 5.0")
@pytest.mark.parametrize(("mode", "corners"), [("XOR", 1), ("ADD", 1), ("SET", 0)])
def test_a_click_keeps_a_partial_uv_selection(mode, corners):
    ob = scenes.add_grid(2, half=3)
    ob.data.uv_layers.new()
    bpy.context.tool_settings.use_uv_select_sync = True
    bm = scenes.edit_mesh(scenes.edit(ob))
    bpy.ops.mesh.select_mode(type="VERT")
    bm.uv_select_sync_from_mesh()
    bm.verts[4].link_loops[0].uv_select_vert_set(True)
    bm.uv_select_sync_to_mesh()

    def selected_uvs(vertex):
        if not bm.uv_select_sync_valid:
            bm.uv_select_sync_from_mesh()
        return sum(corner.uv_select_vert for corner in bm.verts[vertex].link_loops)

    pick(3, 0, element="VERT", mode=mode)
    assert (selected_uvs(4), selected_uvs(5)) == (corners, 2)
    pick(3, 0, element="VERT", mode="SUB")
    assert (selected_uvs(4), selected_uvs(5)) == (corners, 0)


def test_errors_are_reports_and_lose_nothing():
    ob = scenes.edit(scenes.add_grid(2))
    pick(0.5, 0.5)
    with pytest.raises(RuntimeError, match=r"^Error: Ray Pick: location is needed"):
        bpy.ops.raypick.pick()
    with pytest.raises(RuntimeError, match=r"^Error: Ray Pick: the scene has no camera"):
        bpy.ops.raypick.select_visible(source="CAMERA")
    assert scenes.selected(ob) == [3]


def test_in_the_wrong_place_the_operator_says_why():
    bpy.ops.curve.primitive_bezier_circle_add(enter_editmode=True)
    with pytest.raises(RuntimeError, match="needs objects, a mesh or bones"):
        bpy.ops.raypick.pick(location=(1, 1))
    outliner = next(area for area in bpy.context.screen.areas if area.type == "OUTLINER")
    with bpy.context.temp_override(area=outliner), pytest.raises(RuntimeError, match="3D Viewport"):
        bpy.ops.raypick.pick(location=(1, 1))


def test_select_visible_from_the_camera():
    floor, roof = scenes.add_grid(4), scenes.add_squares(1, half=0.6)
    scenes.add_camera(type="ORTHO")
    scenes.edit(floor, roof)
    bpy.ops.raypick.select_visible(source="CAMERA")
    assert scenes.selected(roof) == [0]
    assert set(range(16)) - set(scenes.selected(floor)) == {5, 6, 9, 10}


def selected_objects():
    return sorted(ob.name for ob in bpy.context.selected_objects)


def test_object_mode_skips_what_cannot_be_selected_and_counts_each_object_once():
    scenes.add_squares(0.08, name="Hidden").hide_set(True)
    scenes.add_squares(0.06, name="Locked", hide_select=True)
    scenes.add_squares(0.04, 0.02, name="Near")
    scenes.add_squares(0, name="Far")
    pick()
    assert selected_objects() == ["Near"]
    pick(depth=1)
    assert (selected_objects(), bpy.context.active_object.name) == (["Far"], "Far")
    pick(through=True)
    assert selected_objects() == ["Far", "Near"]
    bpy.context.space_data.show_object_select_mesh = False
    pick()
    assert selected_objects() == []


def test_text_curves_and_instances():
    bpy.ops.object.text_add(location=(-3, 0, 0))
    bpy.context.object.data.body = "\N{BLACK SQUARE}"
    bpy.context.object.data.align_x = bpy.context.object.data.align_y = "CENTER"
    bpy.ops.curve.primitive_bezier_circle_add(location=(0, -3, 0))
    bpy.context.object.name, bpy.context.object.data.bevel_depth = "Pipe", 0.2
    source, group = scenes.add_squares(0), bpy.data.collections.new("Group")
    group.objects.link(source)
    bpy.context.scene.collection.objects.unlink(source)
    scenes.link(
        "Holder", None, instance_type="COLLECTION", instance_collection=group
    ).empty_display_size = 0.01
    scatterer = scenes.add([(0, 3, 0), (3, 3, 0)], [], name="Scatterer")
    scenes.add_nodes(
        scatterer,
        lambda new, points: new(
            "GeometryNodeInstanceOnPoints", points, Instance=new("GeometryNodeMeshCube")
        ),
    )
    reads = CACHE.reads
    for point, name in [
        ((-3, 0), "Text"),
        ((1, -3), "Pipe"),
        ((0, 0), "Holder"),
        ((3, 3), "Scatterer"),
    ]:
        pick(*point)
        assert selected_objects() == [name]
    assert CACHE.reads == reads + 6  # The two cubes are one; the scatterer has points, read twice.

    source.data.transform(np.diag([0.1, 0.1, 0.1, 1]).tolist())
    source.data.update()
    pick(0.5, 0.5)
    assert selected_objects() == []


@pytest.mark.parametrize("in_edit_mode", [True, False])
def test_the_menu_names_object_face_material_and_distance(in_edit_mode):
    top, bottom = scenes.add_squares(0.02, name="Top"), scenes.add_squares(9, 0, name="Bottom")
    for name in ("Red", "Blue"):
        bottom.data.materials.append(bpy.data.materials.new(name))
    bottom.data.polygons[1].material_index = 1
    bpy.context.scene.unit_settings.scale_length = 0.001
    bpy.context.scene.unit_settings.length_unit = "CENTIMETERS"
    if in_edit_mode:
        scenes.edit(top, bottom)
    pick(depth=1)  # Changes the active object.
    picked = picking.pick(bpy.context, picking.query_at(bpy.context, pixel()), find_all=True)
    entries = listing.menu_entries(bpy.context, picked)
    expected = [["Top", "Face 0", "No Material"], ["Bottom", "Face 1", "Blue"]]
    if not in_edit_mode:  # A click takes the whole object.
        expected = [[name, material] for name, _, material in expected]
    assert [entry[:-1] for entry in entries] == expected
    number, unit = entries[1][-1].split()
    eye = bpy.context.space_data.region_3d.view_matrix.inverted().translation
    assert (float(number), unit) == (pytest.approx(eye.length / 10, rel=0.01), "cm")


def test_the_inspector_and_the_cursor(tmp_path):
    ob = scenes.edit(scenes.add_squares(0, name="Slope", rotation_euler=(0.4, 0, 0)))
    pick()
    record = STATE.records[-1]
    shown = dict(inspector.hit_rows(record, bpy.context.scene) + inspector.ray_rows(record))
    assert (shown["Object"], shown["Element"], shown["Tested"]) == (
        "Slope",
        "Face 0",
        "2 triangles",
    )
    assert shown["Normal"] == "0.000, -0.389, 0.921"
    bpy.ops.raypick.cursor_to_hit()
    cursor = bpy.context.scene.cursor.matrix
    assert cursor.translation.length < 0.05
    normal = ob.matrix_world.to_3x3() @ Vector((0, 0, 1))
    assert cursor.col[2][:3] == pytest.approx(normal[:], abs=1e-5)

    bpy.context.window_manager.raypick.show_rays = True
    path = tmp_path / "picked.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    assert b"raypick" not in path.read_bytes().replace(bytes(tmp_path), b"")
    bpy.ops.raypick.clear_rays()
    assert not STATE.records


def test_the_highlight_of_an_ngon_is_its_outline_alone():
    corners = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (0, 0, 0), (-1, 1, 0)]
    scenes.edit(scenes.add(corners, [range(5)]))
    hover.move(bpy.context, pixel(0, -0.5))
    [layer] = STATE.hover.lit.layers
    drawn = {frozenset(map(tuple, line)) for line in layer.lines.T.tolist()}
    assert drawn == {
        frozenset(pair) for pair in zip(corners, corners[1:] + corners[:1], strict=True)
    }
    assert layer.triangles.shape == (3, 3, 3)


def test_the_tools_and_what_their_keys_rely_on():
    for enter in (lambda: None, lambda: scenes.edit(scenes.add_grid(2))):
        enter()
        assert not viewport_module.has_our_tool(bpy.context)
        bpy.ops.wm.tool_set_by_id(name=viewport_module.TOOLS[bpy.context.mode])
        assert viewport_module.has_our_tool(bpy.context)
        assert not viewport_module.is_busy(bpy.context.window)


@pytest.mark.parametrize("mode", ["XOR", "ADD", "SUB", "SET"])
def test_a_miss_leaves_the_select_mode_and_all_but_a_plain_one_the_selection(mode):
    ob = scenes.edit(scenes.add_grid(2))
    bpy.ops.mesh.select_mode(type="VERT")
    scenes.edit_mesh(ob).verts[4].select = True
    pick(4, 0, mode=mode)
    assert ob.data.total_vert_sel == (mode != "SET")
    assert bpy.context.tool_settings.mesh_select_mode[:] == (True, False, False)


@pytest.mark.parametrize("shading", ["WIREFRAME", "SOLID", "MATERIAL", "RENDERED"])
def test_the_clipping_region_applies_only_where_blender_applies_it(shading):
    ob, space = scenes.edit(scenes.add_grid(1)), bpy.context.space_data
    space.region_3d.use_clip_planes, space.region_3d.clip_planes = True, [(1, 0, 0, -5)] * 6
    space.shading.type = shading
    pick()
    assert scenes.selected(ob) == ([0] if shading in ("MATERIAL", "RENDERED") else [])


def test_solid_objects_hide_faces_under_the_retopology_overlay():
    ob, cover = scenes.add_grid(1), scenes.add_squares(0.1, half=3)
    scenes.add_camera()
    scenes.edit(ob)
    space = bpy.context.space_data

    def is_picked():
        bpy.ops.raypick.select_visible()
        by_region = scenes.selected(ob)
        pick()
        assert scenes.selected(ob) == by_region
        return bool(by_region)

    assert is_picked()
    space.overlay.show_retopology, space.overlay.retopology_offset = True, 0.01
    assert not is_picked()
    for owner, name, value in [
        (space.overlay, "retopology_offset", 0.5),
        (space.overlay, "show_overlays", False),
        (space.shading, "show_xray", True),
        (cover, "display_type", "WIRE"),
    ]:
        before = getattr(owner, name)
        setattr(owner, name, value)
        assert is_picked(), name
        setattr(owner, name, before)


def test_the_list_selects_the_face_that_it_names_behind_one_with_no_original():
    front, behind = scenes.add_squares(1), scenes.add_squares(-0.5, -0.6, half=3)
    scenes.add_nodes(front, lambda new, _: new("GeometryNodeMeshCube", (0.5, 0.5, 0.5)))
    scenes.edit(front, behind)
    for entry in (0, 1):
        query = picking.query_at(bpy.context, pixel(), depth=entry)
        picking.select(bpy.context, picking.pick(bpy.context, query, find_all=True), "SET")
        assert scenes.selected(behind) == [entry]
    pick()
    assert scenes.selected(behind) == ([0] if bpy.app.version >= (5, 0) else [])


def test_a_bug_is_not_reported_as_the_users_mistake(monkeypatch, caplog):
    monkeypatch.setattr(picking, "pick", lambda *_: int("a bug"))
    with pytest.raises(RuntimeError, match="internal error, ValueError"):
        pick()
    assert "a bug" in caplog.text
    caplog.clear()
    with pytest.raises(RuntimeError, match="location is needed"):
        bpy.ops.raypick.pick()
    assert not caplog.text


@pytest.mark.parametrize(("element", "counts"), [("VERT", (1, 0, 0)), ("EDGE", (2, 1, 0))])
def test_the_element_property(element, counts):
    mesh = scenes.edit(scenes.add_grid(1, half=3)).data
    for given in (element, "MODE"):
        pick(2.9, 2.5, element=given)
        assert (mesh.total_vert_sel, mesh.total_edge_sel, mesh.total_face_sel) == counts
        assert (
            type(scenes.edit_mesh(bpy.context.edit_object).select_history.active).__name__.upper()
            == f"BM{element}"
        )


def test_coincident_vertices_are_separate_steps():
    ob = scenes.edit(scenes.add_squares(0, 0, 0, half=3))
    for options, expected in [
        *(({"depth": n}, [2 + 4 * n]) for n in range(3)),
        ({"through": True}, [2, 6, 10]),
    ]:
        pick(2.9, 2.9, element="VERT", **options)
        assert [vertex.index for vertex in scenes.edit_mesh(ob).verts if vertex.select] == expected


def test_each_viewport_has_its_own_targets_and_follows_its_toggles():
    scenes.add_squares(0, name="Square")
    pick()
    pick()  # Which changes nothing, so the targets are still at hand.
    hover.move(bpy.context, pixel())
    here = targets.drawn_objects(bpy.context)
    area = next(area for area in bpy.context.screen.areas if area.type == "PROPERTIES")
    area.type = "VIEW_3D"
    with bpy.context.temp_override(area=area):
        assert targets.drawn_objects(bpy.context) is not here
    bpy.context.space_data.show_object_select_mesh = False
    assert hover.move(bpy.context, pixel()).chosen is None


def test_picking_a_face_again_moves_it_to_the_end_of_the_history():
    ob = scenes.edit(scenes.add_grid(2))
    for x in (-0.5, 0.5, -0.5):
        pick(x, -0.5, mode="ADD")
    assert scenes.edit_mesh(ob).select_history.active.index == 0


def test_the_highlight_ends_at_the_clipping_region():
    scenes.edit(scenes.add_grid(1))
    data = bpy.context.space_data.region_3d
    data.use_clip_planes, data.clip_planes = True, [(1, 0, 0, 0.5)] * 6
    hover.move(bpy.context, pixel())
    [layer] = STATE.hover.lit.layers
    assert (layer.lines[0].min(), layer.triangles[0].min()) == (-0.5, -0.5)


def test_disabling_leaves_no_handler_menu_entry_or_state():
    pick()
    raypick_addon.unregister()
    lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
    functions = [f for found in lists if isinstance(found, list) for f in found]
    functions += bpy.types.VIEW3D_MT_select_object._dyn_ui_initialize()
    assert [f for f in functions if f.__module__.startswith("raypick")] == []
    assert not STATE.records
    raypick_addon.register()


@pytest.mark.parametrize(
    ("kind", "action", "count"), [("EDGE", "LOOP", 4), ("EDGE", "RING", 5), ("FACE", "LOOP", 4)]
)
def test_a_loop_lights_up_and_is_selected(kind, action, count):
    ob = scenes.edit(scenes.add_grid(4, half=4))
    bpy.ops.mesh.select_mode(type=kind)
    picked = hover.move(bpy.context, pixel(1, 0), action=KeymapAction(action, "SET"))
    clicks.click(bpy.context, picked, KeymapAction(action, "SET"))
    bm = scenes.edit_mesh(ob)
    selected = [each.index for each in (bm.edges if kind == "EDGE" else bm.faces) if each.select]
    assert selected == picked.selections[0].indices[0].tolist()
    assert len(selected) == count


@pytest.mark.parametrize(
    ("kind", "start", "end", "totals"),
    [
        ("VERT", (-4, 0), (2, 0), (4, 3, 0)),
        ("EDGE", (-3, 0), (1, 0), (4, 3, 0)),
        ("FACE", (-3, 1), (1, 1), (8, 10, 3)),
    ],
)
def test_a_path_to_the_element_that_is_lit(kind, start, end, totals):
    mesh = scenes.edit(scenes.add_grid(4, half=4)).data
    bpy.ops.ed.undo_push(message="Start")
    pick(*start, element=kind)
    action = KeymapAction("PATH")
    clicks.click(bpy.context, hover.move(bpy.context, pixel(*end), action=action), action)
    assert (mesh.total_vert_sel, mesh.total_edge_sel, mesh.total_face_sel) == totals
