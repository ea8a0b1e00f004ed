"""The tool: hover, depth, the menu, the inspector and Object Mode, by selection and by pixels."""

import os

import bpy
import gpu
import numpy as np

from tests import scenes, shapes
from tests.window import driver as ui

EMPTY_SPOT = 90, 40


def start(*objects):
    """Returns the picture with no highlight."""
    yield from ui.edit(*objects)
    yield from ui.use_tool()
    yield from ui.move(EMPTY_SPOT)
    return (yield from ui.picture())


def lit(before, pane=None):
    return ui.changed(before, (yield from ui.picture(pane)))


def is_lit_at(mask, point, pane=None):
    x, y = ui.pixel_of(point, pane)
    return bool(mask[y, x])


def count_near(pixels, color):
    return int((np.abs(pixels - color).max(axis=-1) < 24).sum())


def count_lit(pixels):
    return count_near(pixels, (168, 128, 255))


def count_yellow(pixels):
    return int(((pixels[..., 0] > 225) & (pixels[..., 1] > 225) & (pixels[..., 2] < 130)).sum())


def label():
    return ui.addon("ui.overlay.labels").label(ui.state().hover)


def test_a_concave_ngon_lights_up_exactly():
    ob = scenes.add([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (0, 0, 0), (-1, 1, 0)], [range(5)])
    before = yield from start(ob)
    yield from ui.move(ui.pixel_of((0, -0.5)))
    mask = yield from lit(before)
    view = ui.addon("api").view_from_region(ui.region(), ui.region().data)
    face = ui.addon("api").face_map(ob, view).face == 0
    assert (mask & face).sum() > 0.99 * face.sum()
    steps = range(-3, 4)
    with_outline = np.any([np.roll(face, (i, j), (0, 1)) for i in steps for j in steps], axis=0)
    assert not (mask & ~with_outline).any()
    assert count_lit((yield from ui.picture())) > 1000
    assert (ui.modals(), scenes.selected(ob)) == ([], [])
    yield from ui.screenshot("hover")


def test_the_width_of_lines():
    assert gpu.platform.backend_type_get() == os.environ.get("GPU_BACKEND", "opengl").upper()
    yield from start(scenes.add_grid(1))
    preferences = bpy.context.preferences.addons[ui.PACKAGE].preferences
    x, y = ui.pixel_of((1, 0.3))
    try:
        for width in (2, 8):
            preferences.line_width = width
            yield from ui.move(EMPTY_SPOT)
            yield from ui.move(ui.center())
            found = count_lit((yield from ui.picture())[y, x - 12 : x + 12])
            assert abs(found - width) <= 1, (width, found)
        yield from ui.screenshot(f"lines-{gpu.platform.backend_type_get().lower()}")
    finally:
        preferences.property_unset("line_width")


def test_it_goes_when_the_cursor_leaves_or_the_tool_changes():
    yield from start(scenes.add_grid(12, half=6))
    toolbar, outliner = ui.region("TOOLS"), ui.area("OUTLINER")
    ui.space().show_region_ui = True
    yield from ui.wait(0.4)
    header, sidebar = ui.region("HEADER"), ui.region("UI")
    for leave in (
        lambda: ui.move((28, toolbar.height - 60), toolbar),
        lambda: ui.move((100, 10), header),
        lambda: ui.move((100, sidebar.height - 30), sidebar),
        lambda: ui.move_in_window(outliner.x + 100, outliner.y + 50),
        lambda: ui.tap("W"),
    ):
        yield from ui.move(ui.pixel_of((0.5, 0.5)))
        assert count_lit((yield from ui.picture())) > 300
        yield from leave()
        assert count_lit((yield from ui.picture())) == 0


def test_a_hover_redraws_no_viewport():
    yield from start(scenes.add_grid(4), scenes.add_squares(-1))
    yield from ui.move(ui.pixel_of((0.3, 0.3)), alt=True)  # Reading the edges makes Blender redraw.
    yield from ui.hold()
    yield from ui.wait(0.2)
    before, draws = (yield from ui.picture()), []
    handler = bpy.types.SpaceView3D.draw_handler_add(draws.append, (1,), "WINDOW", "POST_PIXEL")
    try:
        for x in (-0.75, -0.25, 0.75):
            yield from ui.move(ui.pixel_of((x, -0.75)))
            assert is_lit_at((yield from lit(before)), (x, -0.75))
        yield from ui.hold("alt")  # With no move of the mouse.
        assert (yield from lit(before)).sum() > 15_000
        yield from ui.hold()
        yield from ui.tap("PAGE_DOWN")
        assert count_yellow((yield from ui.picture())) > count_yellow(before) + 300
        yield from ui.drag(
            [ui.pixel_of(p) for p in ((-1.2, 1.2), (-1, 1), (-0.6, 0))], release=False
        )
        yield from ui.preview_ready()
        assert is_lit_at((yield from lit(before)), (-0.9, 0.7))
        yield from ui.tap("ESC")
        ui.send("LEFTMOUSE", "RELEASE")
        yield from ui.settle()
        yield from ui.move_in_window(5, 5)
        assert count_lit((yield from ui.picture())) == 0
        gives_depth = gpu.platform.backend_type_get() != "VULKAN" or bpy.app.version >= (4, 4)
        assert not (draws and gives_depth), len(draws)
    finally:
        bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")


def test_covered_parts_look_covered_unless_they_are_in_front():
    ob = scenes.add_squares(0, half=1.5)
    scenes.add_squares(1, half=0.8, name="Cover", location=(1.5, 0, 0))
    yield from start(ob)
    for is_in_front in (False, True):
        ob.show_in_front = is_in_front
        yield from ui.move(ui.pixel_of((-0.5, 0.1 * is_in_front)))
        pixels = yield from ui.picture()
        yield from ui.screenshot(f"covered-{is_in_front}".lower())
        (x, y), (_, above) = ui.pixel_of((1.5, 0)), ui.pixel_of((1.5, 1.2))
        assert count_lit(pixels[above, x - 4 : x + 5])
        assert bool(count_lit(pixels[y, x - 4 : x + 5])) == is_in_front


def test_an_object_has_one_clean_outline_and_a_rig_in_front_lights_up():
    with ui.in_viewport():
        monkey = scenes.add_monkey(rotation=(-1.4, 0.3, 0))
        scenes.add_modifier(monkey, "SUBSURF", levels=2)
        bpy.ops.object.armature_add(location=(0, -0.5, -1.5), rotation=(-1.57, 0, 0))
    bpy.context.view_layer.objects.active.show_in_front = True
    yield from ui.use_tool()
    yield from ui.click(EMPTY_SPOT)
    before = yield from ui.picture()
    view = ui.addon("api").view_from_region(ui.region(), ui.region().data)
    body = ui.addon("api").face_map(monkey, view).face >= 0

    def grown(mask, by):
        steps = range(-by, by + 1)
        return np.any([np.roll(mask, (i, j), (0, 1)) for i in steps for j in steps], axis=0)

    yield from ui.move(ui.pixel_of((0.45, 0.3)))
    mask = yield from lit(before)
    yield from ui.screenshot("object-outline")
    x, y = ui.pixel_of((0.45, 0.3))
    mask[y : y + 45, x : x + 120] = False  # The label.
    assert not (mask & ~(grown(body, 4) & grown(~body, 2))).any()
    rim = grown(body, 1) & ~body
    assert (mask & rim).sum() > 0.9 * rim.sum()

    yield from ui.move(ui.pixel_of((0, -0.35)))
    assert label() == "Armature"
    assert count_lit((yield from ui.picture())) > 200
    yield from ui.screenshot("rig-in-front")
    ui.space().overlay.show_outline_selected = True
    yield from ui.click(ui.pixel_of((0.45, 0.3)))
    yield from ui.move(ui.pixel_of((0.6, 0.3)))
    yield from ui.screenshot("object-outline-selected")


def test_it_follows_the_view_and_every_pane_of_quad_view():
    ob = scenes.add_grid(2, rotation_euler=(0.6, 0.6, 0))
    yield from start(ob)
    face_0 = ob.matrix_world @ ob.data.polygons[0].center
    yield from ui.move(ui.pixel_of(face_0))
    yield from ui.look(at=-2 * face_0)
    assert ui.state().hover.pick.chosen.element.index == 3

    yield from ui.look()
    yield from ui.tap("Q", ctrl=True, alt=True)
    for pane in ui.regions():
        yield from ui.move((pane.width // 2, 15), pane)
        before = yield from ui.picture(pane)
        yield from ui.move(ui.pixel_of(face_0, pane), pane)
        mask = yield from lit(before, pane)
        assert is_lit_at(mask, face_0, pane)
        assert not is_lit_at(mask, -face_0, pane)
    yield from ui.screenshot("quad-view")


def test_transforms_and_playback_read_nothing_and_leave_no_old_highlight():
    ob, cache = scenes.add_grid(2), ui.addon("scene.cache").CACHE
    scenes.add_modifier(ob, "WAVE", height=0.1)
    yield from start(ob)
    x, y = ui.pixel_of((0.5, 0.5))
    yield from ui.click((x, y))
    reads = cache.reads
    yield from ui.tap("G")
    for step in range(1, 5):
        yield from ui.move((x + 30 * step, y))
    assert count_lit((yield from ui.picture())) == 0
    assert (cache.reads, ui.modals()) == (reads, ["TRANSFORM_OT_translate"])
    yield from ui.tap("RET")
    yield from ui.move((x + 121, y))
    assert ui.state().hover.pick.chosen.element.index == 3

    reads = cache.reads
    yield from ui.tap("SPACE")
    for step in range(5):
        yield from ui.move((x + 100 + step, y))
        yield from ui.wait(0.05)
    assert bpy.context.scene.frame_current > 1
    assert cache.reads == reads
    yield from ui.tap("SPACE")

    yield from ui.move((x + 121, y))
    assert count_lit((yield from ui.picture())) > 300
    yield from ui.tap("H")
    assert count_lit((yield from ui.picture())) == 0
    yield from ui.tap("Z", ctrl=True)
    assert count_lit((yield from ui.picture())) > 300


def test_a_face_smaller_than_a_pixel_gets_a_marker_at_either_interface_scale():
    yield from start(scenes.add_grid(200, half=0.3))
    widths = []
    for scale in (1, 2):
        bpy.context.preferences.view.ui_scale = scale
        yield from ui.wait(0.3)
        yield from ui.move((200, 40))
        before = yield from ui.picture()
        yield from ui.move(ui.center())
        rows, columns = (yield from lit(before)).nonzero()
        assert np.allclose((columns.mean(), rows.mean()), ui.center(), atol=1.5)
        widths.append(np.ptp(columns))
    assert 12 <= widths[0] <= 20
    assert 1.8 <= widths[1] / widths[0] <= 2.2
    yield from ui.tap("PAGE_DOWN")
    yield from ui.screenshot("interface-scale-2")


def layers():
    """A wide roof over two coincident squares and a small one."""
    squares = [(1, 1.5), (0, 1), (0, 1), (-1, 0.5)]
    vertices = np.reshape([shapes.square(*square) for square in squares], (-1, 3))
    return scenes.add(vertices, np.arange(16).reshape(4, 4))


def test_stepping_through_the_faces():
    ob = layers()
    before = yield from start(ob)
    x, y = ui.pixel_of((-0.2, -0.1))
    yield from ui.move((x, y))
    assert (label(), count_yellow((yield from ui.picture())) - count_yellow(before)) == ("", 0)
    for key, held, face in [
        ("PAGE_DOWN", {}, 1),
        ("WHEELUPMOUSE", {"ctrl": True}, 2),
        ("PAGE_DOWN", {}, 3),
        ("PAGE_DOWN", {}, 3),
        ("WHEELDOWNMOUSE", {"ctrl": True}, 2),
        ("PAGE_UP", {}, 1),
    ]:
        yield from ui.tap(key, **held)
        assert label() == f"{face + 1} of 4"
        yield from ui.click((x + 2, y - 1))
        assert scenes.selected(ob) == [face]
    mask = yield from lit(before)
    assert is_lit_at(mask, (0.8, -0.8))
    assert not is_lit_at(mask, (1.3, -1.3))
    assert count_yellow((yield from ui.picture())) - count_yellow(before) > 500
    assert (yield from ui.picture())[y + 18 : y + 32, x + 20 : x + 60].min(axis=2).max() > 230
    yield from ui.screenshot("depth")
    yield from ui.click((x + 30, y))
    assert (label(), scenes.selected(ob)) == ("", [0])


def test_through_and_ignore_backfaces():
    ob = layers()
    ob.data.polygons[0].flip()
    yield from start(ob)
    ui.options().ignore_backfaces = True
    yield from ui.click(ui.center())
    assert scenes.selected(ob) == [1]
    header = ui.region("TOOL_HEADER")
    yield from ui.click((362, header.height // 2), header)
    assert ui.options().through
    ui.options().through_clicks = True
    yield from ui.move(ui.center())
    assert label() == "3 faces"
    yield from ui.click(ui.center())
    assert scenes.selected(ob) == [1, 2, 3]


def test_the_menu_selects_what_is_chosen_as_one_undo_step():
    ob = layers()
    yield from start(ob)
    yield from ui.tap("Q", ctrl=True, alt=True)
    pane = next(pane for pane in ui.regions() if pane.data.view_matrix[2][2] > 0.99)
    yield from ui.move(ui.center(pane), pane)
    before = ui.screen()
    yield from ui.tap("Q", shift=True)
    yield from ui.screenshot("menu")
    assert ui.changed(before, ui.screen()).sum() > 10_000
    yield from ui.tap("THREE")
    assert scenes.selected(ob) == [2]
    yield from ui.tap("Z", ctrl=True)
    assert scenes.selected(bpy.context.edit_object) == []


def test_the_inspector_and_its_buttons():
    with ui.in_viewport():
        ob = scenes.add_monkey()
    yield from start(ob)
    ui.space().show_region_ui = True
    yield from ui.wait(0.4)
    sidebar = ui.region("UI")
    sidebar.active_panel_category = "RayPick"
    yield from ui.look((1.4, 0, 0), 4, "PERSP")
    empty_panel = yield from ui.picture(sidebar)
    for point in ((-0.4, 0, 0.2), (0, 0, 0.6), (0.1, 0, -0.4)):
        yield from ui.click(ui.pixel_of(point))
    assert (yield from lit(empty_panel, sidebar)).sum() > 5000
    hit = ui.addon("ui.history").last_surface()
    assert [hit.index] == scenes.selected(ob)

    yield from ui.look((1.2, 0, 1.2), 7, "PERSP", at=(0, -1, 0))
    yield from ui.click((100, sidebar.height - 160), sidebar)
    assert np.allclose(bpy.context.scene.cursor.location, hit.location, atol=1e-5)
    left = slice(None), slice(70, sidebar.x - 100)
    yield from ui.click((60, sidebar.height - 192), sidebar)  # Unfold the ray's details.
    yield from ui.wait(0.4)
    no_rays = yield from ui.picture()
    yield from ui.click((60, sidebar.height - 222), sidebar)
    assert ui.options().show_rays
    mask = yield from lit(no_rays)
    assert is_lit_at(mask, hit.location)
    assert mask[left].sum() > 1000
    yield from ui.screenshot("inspector")
    yield from ui.click((200, sidebar.height - 222), sidebar)
    assert not (yield from lit(no_rays))[left].any()


def test_object_mode():
    with ui.in_viewport():
        scenes.add_monkey(location=(0, 0, 1)).name = "Monkey"
        bpy.ops.object.text_add(location=(-2.6, -1.6, 0))
        bpy.context.view_layer.objects.active.data.body = "\N{BLACK SQUARE}"
    scenes.add_grid(3, half=1.5, name="Floor", location=(0, 0, -1))
    yield from ui.look(distance=8)
    yield from ui.use_tool()
    yield from ui.click(EMPTY_SPOT)
    assert not bpy.context.selected_objects
    before = yield from ui.picture()

    def selected():
        return sorted(ob.name for ob in bpy.context.view_layer.objects.selected)

    yield from ui.move(ui.center())
    mask = ui.changed(before, (yield from ui.picture()), by=4)
    assert label() == "Monkey"
    assert count_lit((yield from ui.picture())) > 500
    assert not is_lit_at(mask, (-1.2, -1.3))
    yield from ui.screenshot("object-mode")
    yield from ui.tap("PAGE_DOWN")
    assert label().split() == ["Floor", "2", "of", "2"]
    yield from ui.tap("LEFTMOUSE")
    assert selected() == ["Floor"]
    yield from ui.tap("Q", shift=True)
    yield from ui.tap("ONE")
    assert selected() == ["Monkey"]

    yield from ui.tap("W")
    yield from ui.start_modal()
    yield from ui.click(ui.pixel_of((-2.3, -1.35)), shift=True)
    assert (selected(), bpy.context.view_layer.objects.active.name) == (["Monkey", "Text"], "Text")
    yield from ui.tap("Z", ctrl=True)
    assert selected() == ["Monkey"]
    yield from ui.drag([ui.pixel_of((-3, -2)), ui.pixel_of((-2, -1.5)), ui.pixel_of((-1.2, -1.2))])
    assert selected() == ["Floor", "Text"]
    yield from ui.click(ui.center())
    yield from ui.tap("NUMPAD_SLASH")
    yield from ui.tap("PAGE_DOWN")
    assert label().split() == ["Monkey", "1", "of", "1"]
