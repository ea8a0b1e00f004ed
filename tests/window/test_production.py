"""Hovering, dragging, cancelling and redoing on a forest and on a scan."""

import bpy
import numpy as np

from tests import production, scenes
from tests.window import driver as ui
from tests.window.test_clean_up import change_settings, finish, from_the_menu

# Drawing in software is what limits these sizes.
TREES, SCAN = 0.02, 0.4


def whole_viewport():
    x, y = ui.center()
    return [(x - 380, y - 280), (x, y), (x + 380, y + 260)]


def selected_names():
    return {ob.name for ob in bpy.context.view_layer.objects.selected}


def until_progress_shows():
    while not ui.state().progress:
        assert ui.modals()
        yield


def test_a_box_over_a_forest_takes_what_select_box_takes():
    with ui.in_viewport():
        production.trees(TREES)
    yield from ui.look((1.1, 0, 0.4), 70, "PERSP")
    yield from ui.drag(whole_viewport())
    theirs = selected_names()
    with ui.in_viewport():
        bpy.ops.object.select_all(action="DESELECT")
    yield from ui.use_tool()
    depsgraph = bpy.context.evaluated_depsgraph_get()
    roots = [
        each.matrix_world.translation.copy() for each in depsgraph.object_instances if each.parent
    ]
    yield from ui.move(ui.pixel_of(np.add(min(roots, key=lambda root: root.length), (0, 0, 4))))
    yield from ui.screenshot("forest-hover")
    yield from ui.drag(whole_viewport())
    assert selected_names() == theirs == {"Forest", "Floor"}
    yield from ui.screenshot("forest-box")


def test_an_exact_box_over_a_scan_is_cancelled_and_a_quick_one_takes_more_than_select_box():
    scan = production.scan(SCAN)
    yield from ui.edit(scan)
    yield from ui.look((0.9, 0, 0.3), 5, "PERSP")
    yield from ui.drag(whole_viewport())
    theirs = scan.data.total_face_sel
    yield from ui.use_tool()
    yield from ui.click(ui.pixel_of((1, 0, 0.4)))
    ui.options().exact = True
    yield from ui.drag(whole_viewport(), release=False)
    with ui.short_turns():
        ui.send("LEFTMOUSE", "RELEASE")
        yield
        yield from until_progress_shows()
    ui.send("ESC", "PRESS")
    ui.send("ESC", "RELEASE")
    yield from ui.settle()
    assert (ui.modals(), scan.data.total_face_sel) == ([], 1)
    ui.options().exact = False
    yield from ui.drag(whole_viewport())
    assert theirs < scan.data.total_face_sel < len(scan.data.polygons) / 2
    yield from ui.screenshot("scan-box")


def gearbox_with_a_sunk_ball():
    """Open air reaches all of the gearbox, which keeps the search busy. Half the ball is unseen."""
    with ui.in_viewport():
        gearbox, block = production.assembly(0.03), scenes.add_cube(size=1, location=(3, 0, 0))
        bpy.ops.mesh.primitive_uv_sphere_add(radius=0.4, location=(3, 0, 0.5))
        for ob in (gearbox, block):
            ob.select_set(True)
        bpy.context.view_layer.objects.active = gearbox
        bpy.ops.object.join()
    return gearbox


def test_a_new_quality_can_be_cancelled_and_a_new_margin_casts_no_rays():
    gearbox = gearbox_with_a_sunk_ball()
    yield from ui.edit(gearbox)
    yield from ui.move(ui.center())
    yield from from_the_menu("select unseen from outside")
    yield from finish()
    first = scenes.selected(gearbox)
    assert first

    change_settings(margin=1)
    assert set(scenes.selected(gearbox)) < set(first)  # At once, and so with no modal search.
    with_margin = scenes.selected(gearbox)
    change_settings(quality=100)
    yield from ui.settle()
    yield from until_progress_shows()
    yield from ui.screenshot("unseen-redo")
    yield from ui.tap("ESC")
    assert (ui.modals(), scenes.selected(gearbox)) == ([], with_margin)


def test_select_unseen_is_the_same_with_the_shader_which_no_hover_or_drag_compiles():
    device = ui.addon("picker.gpu.device").DEVICE
    with ui.in_viewport():
        production.trees(TREES / 4)
    yield from ui.look((1.1, 0, 0.4), 40, "PERSP")
    yield from ui.use_tool()
    before = device.rays_resolved
    yield from ui.drag(whole_viewport())
    assert device.rays_resolved == before
    with ui.in_viewport():
        scenes.clear()
    gearbox, found = gearbox_with_a_sunk_ball(), []
    yield from ui.edit(gearbox)
    for is_enabled in (False, True):
        device.is_enabled = is_enabled
        yield from from_the_menu("select unseen from outside")
        yield from finish()
        found.append(scenes.selected(gearbox))
        assert (device.rays_resolved > before) == is_enabled
    assert found[0] == found[1] != []
