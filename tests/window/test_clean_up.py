"""Surfaces, Select Unseen and Select Visible, each as far as deleting."""

import bpy
import numpy as np

from tests import scenes
from tests.window import driver as ui
from tests.window.test_highlight import count_lit, label

SIDES, RINGS = 32, 12
CAVITY_CENTER = np.array([0, 1, 0])


def bored_block(*sizes):
    with ui.in_viewport():
        block = scenes.add_bored_block(*sizes)
    scenes.add_squares(-2.01, half=6, name="Floor")
    yield from ui.edit(block)
    yield from ui.look((0.75, 0, 0.4), 13, "PERSP")
    yield from ui.move(ui.center())
    return block


def faces_where(ob, test):
    return [f.index for f in scenes.edit_mesh(ob).faces if test(np.array(f.calc_center_median()))]


def cavity_of(block):
    return faces_where(block, lambda point: np.abs(point - CAVITY_CENTER).max() < 0.51)


def from_the_menu(words):
    yield from ui.tap("F3")
    yield from ui.type_text(words)
    yield from ui.tap("RET")


def finish():
    while ui.modals():
        yield
    yield from ui.settle()


def change_settings(**settings):
    """What a change in the redo panel does."""
    for name, value in settings.items():
        setattr(bpy.context.window_manager.operators[-1].properties, name, value)
    with ui.in_viewport():
        bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)


def redo(**settings):
    change_settings(**settings)
    yield from ui.settle()
    yield from finish()


def unseen_overlay():
    return ui.addon("ui.overlay.unseen")


def delete_faces():
    yield from ui.tap("X")
    yield from ui.tap("F")


def test_surfaces_by_angle_by_depth_and_with_the_modifier_keys():
    block = yield from bored_block(SIDES, RINGS)
    yield from ui.use_tool()
    ui.options().extent = "SURFACE"
    top = faces_where(block, lambda point: point[2] > 1.999)
    bore = faces_where(block, lambda p: np.hypot(p[0] - 1, p[1]) < 0.4 and abs(p[2]) < 1.999)

    in_the_bore = ui.pixel_of((0.85, 0.37, 1.7))
    yield from ui.click(in_the_bore)
    assert scenes.selected(block) == bore
    yield from ui.move(ui.pixel_of((0, -1, 2)))
    assert count_lit((yield from ui.picture())) > 1000
    yield from ui.screenshot("surface")
    yield from ui.tap("LEFTMOUSE", shift=True)
    assert scenes.selected(block) == sorted(top + bore)
    yield from ui.click(in_the_bore, ctrl=True)
    assert scenes.selected(block) == top

    yield from ui.hold("shift")
    for _ in range(2):
        ui.send("WHEELDOWNMOUSE", "PRESS", shift=True)
    yield from ui.settle()
    assert label() == "10°"
    yield from ui.hold()
    yield from ui.tap("LEFTMOUSE")
    assert len(scenes.selected(block)) == len(bore) // SIDES  # They meet at 11.25°.

    ui.options().extent = "LINKED"
    yield from ui.move(ui.pixel_of(CAVITY_CENTER.tolist()))
    yield from ui.tap("PAGE_DOWN")
    yield from ui.screenshot("linked-and-covered")
    yield from ui.tap("LEFTMOUSE")
    assert scenes.selected(block) == cavity_of(block)
    yield from delete_faces()
    assert cavity_of(block) == []
    yield from ui.screenshot("linked-deleted")


def test_select_unseen_with_its_redo_panel():
    block = yield from bored_block(SIDES, RINGS)
    yield from from_the_menu("select unseen from outside")
    yield from finish()
    assert scenes.selected(block) == cavity_of(block)
    assert unseen_overlay().is_shown()
    lit = yield from ui.picture()
    yield from ui.tap("F9")
    yield from ui.screenshot("unseen")
    yield from ui.tap("ESC")

    yield from redo(use_occluders=True, quality=2)
    assert set(scenes.selected(block)) >= set(cavity_of(block))
    yield from redo(use_occluders=False)
    before = len(scenes.edit_mesh(block).faces) - len(cavity_of(block))
    yield from delete_faces()
    assert (len(scenes.edit_mesh(block).faces), cavity_of(block)) == (before, [])
    x, y = ui.pixel_of(CAVITY_CENTER.tolist())
    assert ui.changed(lit, (yield from ui.picture()))[y - 8 : y + 8, x - 8 : x + 8].mean() > 0.5
    assert not unseen_overlay().is_shown()
    yield from ui.screenshot("unseen-deleted")


def test_unseen_objects_show_until_the_selection_changes_and_the_caption_says_what_was_spared():
    with ui.in_viewport():
        box, sealed = scenes.add_cube(size=4), scenes.add_monkey(size=2)
        cutter = scenes.add_cube(size=0.5, location=(1.2, 1.2, 1.2))
        scenes.add_modifier(
            scenes.add_cube(size=1, location=(4, 0, 0)), "MIRROR", mirror_object=cutter
        )
        scenes.add_modifier(scenes.add_cube(size=0.1, location=(-1, 1, 1)), "PARTICLE_SYSTEM")
    yield from ui.look((1.2, 0, 0.4), 13, "PERSP")
    yield from ui.move(ui.center())
    yield from from_the_menu("select unseen from outside")
    yield from finish()
    assert bpy.context.selected_objects == [sealed]
    yield from ui.look((1.3, 0, 0.2), 13, "PERSP")
    lit = yield from ui.picture()
    yield from ui.screenshot("unseen-objects")
    box.select_set(True)
    yield from ui.wait(0.1)
    x, y = ui.pixel_of((0, 0, 0))
    assert ui.changed(lit, (yield from ui.picture()))[y - 8 : y + 8, x - 8 : x + 8].all()


def test_esc_cancels_select_unseen_and_puts_the_frame_back():
    block, scene = (yield from bored_block(SIDES, RINGS)), bpy.context.scene
    scenes.add_camera()
    scene.frame_end, scene.frame_current = 100_000, 7
    yield from ui.click(ui.center())
    before = scenes.selected(block)
    yield from from_the_menu("select unseen from camera animation")
    yield from ui.wait(0.5)
    assert ui.modals() == ["RAYPICK_OT_select_unseen"]
    yield from ui.screenshot("unseen-progress")
    yield from ui.tap("ESC")
    assert (ui.modals(), scene.frame_current, scenes.selected(block)) == ([], 7, before)
    assert before


def test_select_visible_behind_a_wall_with_its_redo_panel():
    grid = scenes.add_grid(4)
    scenes.add_squares(1, name="Wall", location=(1, 0, 0))
    yield from ui.edit(grid)
    yield from ui.move(ui.center())
    yield from from_the_menu("select visible from view")
    assert scenes.selected(grid) == faces_where(grid, lambda point: point[0] < 0)
    yield from ui.screenshot("select-visible-redo")
    yield from redo(use_occluders=False)
    assert len(scenes.selected(grid)) == 16


def test_deleting_all_but_the_visible_faces_changes_no_pixel():
    block = yield from bored_block(SIDES, RINGS)
    ui.space().overlay.show_overlays, count = False, len(scenes.edit_mesh(block).faces)
    ui.space().clip_start = 5  # Or the depth buffer lets a few pixels of the back through.
    before = yield from ui.picture()
    yield from from_the_menu("select visible from view")
    yield from ui.tap("I", ctrl=True)
    yield from delete_faces()
    assert len(scenes.edit_mesh(block).faces) < count / 4
    assert not ui.changed(before, (yield from ui.picture()))[60:].any()
    yield from ui.look((0.9, 0, 2.6), 13, "PERSP")
    yield from ui.screenshot("visible-kept")
