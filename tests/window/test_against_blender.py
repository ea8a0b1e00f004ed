"""Clicks through the modal, beside Blender's own click on the same pixels."""

import bpy
import numpy as np

from tests import reference, scenes
from tests.window import driver as ui


def state():
    """All that a click changes."""
    meshes = {}
    for ob in bpy.context.objects_in_mode:
        bm = scenes.edit_mesh(ob)
        history = [bm.select_history[i].index for i in range(len(bm.select_history))]
        counts = ob.data.total_vert_sel, ob.data.total_edge_sel
        active = bm.faces.active and bm.faces.active.index
        meshes[ob.name] = scenes.selected(ob), counts, history, active, ob.active_material_index
    return meshes, bpy.context.view_layer.objects.active.name


def selection():
    return {(ob.name, face) for ob in bpy.context.objects_in_mode for face in scenes.selected(ob)}


def blender_click(pixel, pane=None, **options):
    with ui.in_viewport(pane):
        bpy.ops.view3d.select(location=pixel, **(options or {"deselect_all": True}))
    return selection()


def is_on_an_edge(pixel, pane, theirs):
    """Whether Blender's answer is ours within a tenth of a pixel: its rasteriser rounds so."""
    api = ui.addon("api")
    view = api.view_from_region(pane, pane.data)
    for dx in (0.4, 0.5, 0.6):
        for dy in (0.4, 0.5, 0.6):
            hit = api.pick(bpy.context.objects_in_mode, view, pixel[0] + dx, pixel[1] + dy)
            if ({(hit.object.name, hit.face)} if hit else set()) == theirs:
                return True
    return False


def compare(count, pane=None, least_hits=0.3):
    """Click at random within the bounds of what is edited, clear of the toolbar and gizmos."""
    pane = pane or ui.region()
    view = ui.addon("api").view_from_region(pane, pane.data)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    shown = [ob.evaluated_get(depsgraph) for ob in bpy.context.objects_in_mode]
    points = [ob.matrix_world @ vertex.co for ob in shown for vertex in ob.to_mesh().vertices]
    flat = reference.project(view, points)[:, :2]
    low = np.maximum(np.nanmin(flat, axis=0), (70, 20))
    high = np.minimum(np.nanmax(flat, axis=0), (pane.width - 110, pane.height - 70))
    hits = on_edges = 0
    for pixel in np.random.default_rng(count).uniform(low, high, (count, 2)).astype(int).tolist():
        with ui.in_viewport(pane):
            bpy.ops.mesh.select_all(action="SELECT")
        yield from ui.quick_click(pixel, pane)
        assert ui.state().records[-1].pixel == tuple(pixel)
        ours, theirs = selection(), blender_click(pixel, pane)
        assert ours == theirs or is_on_an_edge(pixel, pane, theirs), (pixel, ours, theirs)
        hits += len(ours)
        on_edges += ours != theirs
    print(f"       {count} pixels, {hits} on a face, {on_edges} differ on an edge")
    assert hits >= least_hits * count
    assert on_edges <= 1 + count // 30


def start_on_two_monkeys():
    with ui.in_viewport():
        first = scenes.add_monkey(rotation=(0.2, 0.1, 0.4))
        second = scenes.add_monkey(location=(0.7, 0.4, -0.3))
    second.parent, second.scale = first, (-0.8, 1.1, 0.6)
    for face in list(first.data.polygons)[::7]:
        face.hide = True
    scenes.add_squares(0.5, name="Not edited")
    yield from ui.edit(first, second)
    yield from ui.look((1.2, 0, 0.5), 4, "PERSP")
    yield from ui.start_modal()


def test_perspective_and_orthographic():
    yield from start_on_two_monkeys()
    yield from compare(45)
    yield from ui.look((1.9, 0.3, -0.8), 4, "ORTHO")
    yield from compare(40)


def test_camera_views():
    camera = scenes.add_camera((0, -5, 0.4), shift_x=0.1, shift_y=-0.05)
    camera.rotation_euler = (1.5, 0.1, 0)
    yield from start_on_two_monkeys()
    data, render = ui.region().data, bpy.context.scene.render
    data.view_perspective, data.view_camera_zoom, data.view_camera_offset = "CAMERA", 12, (0.04, 0)
    for kind, size in (("PERSP", (1920, 1080)), ("ORTHO", (1920, 1080)), ("PERSP", (600, 1000))):
        camera.data.type = kind
        render.resolution_x, render.resolution_y = size
        yield from ui.settle()
        yield from compare(30)


def test_quad_view_started_in_one_pane():
    yield from start_on_two_monkeys()
    yield from ui.tap("ESC")
    yield from ui.tap("Q", ctrl=True, alt=True)
    top = next(pane for pane in ui.regions() if pane.data.view_matrix[2][2] > 0.99)
    yield from ui.start_modal(top)
    assert len(ui.regions()) == 4
    for pane in ui.regions():
        yield from compare(20, pane)


def test_clip_range_and_clipping_region():
    yield from start_on_two_monkeys()
    ui.space().clip_start, ui.space().clip_end = 3.6, 4.4
    yield from ui.settle()
    yield from compare(16, least_hits=0.15)
    ui.space().clip_start, ui.space().clip_end = 0.1, 100
    yield from ui.look((1.2, 0, 0.5), 4, "ORTHO")
    with ui.in_viewport():
        x, y = ui.center()
        bpy.ops.view3d.clip_border(xmin=x - 250, xmax=x + 60, ymin=y - 200, ymax=y + 100)
    yield from ui.look((1.0, 0, 1.3), 4, "PERSP")
    yield from compare(40, least_hits=0.15)


def test_the_widest_clip_range_and_x_ray():
    ob = scenes.add_grid(2, half=2)
    yield from ui.edit(ob)
    ui.space().clip_start, ui.space().clip_end = 0.001, 100_000
    ui.space().shading.show_xray = True
    yield from ui.look((0.4, 0, 0), 6, "PERSP")
    yield from ui.start_modal()
    yield from ui.click(ui.pixel_of((0.1, 0.1)))
    assert scenes.selected(ob) == [3]


def test_active_face_history_object_and_material():
    def run_clicks(ours):
        yield from ui.reset()
        objects = [scenes.add_grid(2, location=(x, 0, 0), name=str(x)) for x in (-1.1, 1.1)]
        for ob in objects:
            for face in ob.data.polygons:
                ob.data.materials.append(None)
                face.material_index = face.index
        yield from ui.edit(*objects)
        yield from ui.look(distance=8)
        if ours:
            ui.addon_preferences().ctrl_click = "REMOVE"
            yield from ui.start_modal()
        states = []
        for point, key in clicks:
            pixel = ui.pixel_of(point)
            if ours:
                yield from ui.click(pixel, **({key: True} if key else {}))
            else:
                blender_click(
                    pixel,
                    **{{"shift": "toggle", "ctrl": "deselect"}.get(key, "deselect_all"): True},
                )
            states.append(state())
        return states

    a, b, c, nothing = (-1.5, 0.5), (-0.5, 0.5), (1.5, -0.5), (0, 1.8)
    clicks = [(a, ""), (b, "shift"), (c, "shift"), (a, "shift"), (nothing, "shift"), (c, "ctrl")]
    clicks += [(a, "ctrl"), (nothing, "ctrl"), (c, ""), (b, "shift"), (b, "ctrl"), (nothing, "")]
    ours, theirs = (yield from run_clicks(True)), (yield from run_clicks(False))
    for click, one, other in zip(clicks, ours, theirs, strict=True):
        assert one == other, (click, one, other)


def _moved_by_nodes(new, geometry):
    finer = new("GeometryNodeSubdivideMesh", geometry)
    return new("GeometryNodeSetPosition", finer, Offset=(0.3, 0, 0.2))


def _extruded_by_nodes(new, geometry):
    return new("GeometryNodeExtrudeMesh", geometry, **{"Offset Scale": 0.1})


def _applied_shape_key(ob):
    scenes.add_shape_key(ob, (0.5, 0, 0.3), 0.6)
    ob.use_shape_key_edit_mode = True


CAGES = {
    "mirror": lambda ob: scenes.add_modifier(ob, "MIRROR", use_axis=(False, False, True)),
    "subdivision": lambda ob: scenes.add_modifier(ob, "SUBSURF", levels=2),
    "off the cage": lambda ob: scenes.add_modifier(ob, "SUBSURF", on_cage=False),
    "solidify": lambda ob: scenes.add_modifier(ob, "SOLIDIFY", thickness=-0.15),
    "array": lambda ob: scenes.add_modifier(ob, "ARRAY", relative_offset_displace=(0.4, 0.2, 0)),
    "armature": scenes.add_armature,
    "shape key": _applied_shape_key,
    "nodes": lambda ob: scenes.add_nodes(ob, _moved_by_nodes),
    "extruding nodes": lambda ob: scenes.add_nodes(ob, _extruded_by_nodes),
}


def test_cages():
    for name, set_up in CAGES.items():
        yield from ui.reset()
        with ui.in_viewport():
            ob = scenes.add_monkey()
            set_up(ob)
        yield from ui.edit(ob)
        yield from ui.look((1.3, 0, 0.4), 5, "PERSP")
        yield from ui.start_modal()
        print(f"       {name}:", end="")
        reads = ui.addon("scene.cache").CACHE.reads
        yield from compare(16, least_hits=0.15)
        assert ui.addon("scene.cache").CACHE.reads <= reads + 1
        yield from ui.move(ui.center())
        yield from ui.screenshot(f"cage-{name.replace(' ', '-')}")


def test_a_face_with_no_original_covers_as_in_this_blender():
    front, behind = scenes.add_squares(1), scenes.add_grid(4, half=1.5, location=(0, 0, -2))
    scenes.add_nodes(front, lambda new, _: new("GeometryNodeMeshCube", (2, 2, 2)))
    yield from ui.edit(front, behind)
    yield from ui.start_modal()
    covered, beside = ui.pixel_of((-0.3, 0.4)), ui.pixel_of((-1.3, 0.4))
    theirs = blender_click(covered) & {(behind.name, 9)}
    assert blender_click(beside) == {(behind.name, 8)}
    yield from ui.click(covered)
    assert selection() == theirs
    yield from ui.tap("PAGE_DOWN")
    yield from ui.tap("LEFTMOUSE")
    assert selection() == {(behind.name, 9)}
    yield from ui.click(beside)
    yield from ui.move(covered)
    yield from ui.tap("Q", shift=True)
    yield from ui.tap("ONE")
    assert selection() == {(behind.name, 9)}


def test_retopology_overlay_and_clipping_by_shading():
    ob = scenes.add_grid(4, half=2)
    scenes.add_squares(0.5, half=0.5, location=(-1.5, 0.5, 0))
    scenes.add_squares(0.05, half=0.5, location=(-0.5, 0.5, 0))
    scenes.add_squares(0.5, half=0.5, location=(0.5, 0.5, 0), display_type="WIRE")
    scenes.add_squares(0.5, half=0.5, location=(1.5, 0.5, 0), hide_select=True)
    yield from ui.edit(ob)
    yield from ui.use_tool()

    def faces():
        found = []
        for pixel in [ui.pixel_of((x, 0.5)) for x in (-1.5, -0.5, 0.5, 1.5)]:
            yield from ui.click(pixel)
            found += scenes.selected(ob)
            assert selection() == blender_click(pixel), pixel
        return found

    ui.space().overlay.show_retopology, ui.space().overlay.retopology_offset = True, 0.1
    assert (yield from faces()) == [9, 10]
    yield from ui.screenshot("retopology")
    ui.space().overlay.show_retopology = False
    with ui.in_viewport():
        bpy.ops.view3d.clip_border(xmin=0, xmax=ui.center()[0], ymin=0, ymax=2000)
    assert (yield from faces()) == [8, 9]
    bpy.context.scene.render.engine, ui.space().shading.type = "BLENDER_WORKBENCH", "RENDERED"
    assert (yield from faces()) == [8, 9, 10, 11]
