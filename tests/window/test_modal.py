import bpy
import numpy as np

from tests import scenes
from tests.window import driver as ui

FACES = [(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)]


def start():
    ob = scenes.add_grid(2)
    yield from ui.edit(ob)
    yield from ui.start_modal()
    return ob


def click_face(face, **options):
    yield from ui.click(ui.pixel_of(FACES[face]), **options)


def selected():
    return scenes.selected(bpy.context.edit_object)


def status_bar():
    yield from ui.wait(0.05)
    return ui.screen()[:22, 30:1000]


def assert_ended(workspace=None):
    yield from ui.wait(0.6)
    assert ui.modals() == []
    assert ui.active_tool("EDIT_MESH", workspace) == "builtin.select_box"
    assert ui.state().run is None
    assert ui.state().hover is None


def test_each_way_to_finish_keeps_the_picks_and_restores_the_status_bar():
    yield from ui.edit(scenes.add_grid(2))
    for face, key in enumerate(("ESC", "RET", "RIGHTMOUSE")):
        yield from ui.start_modal()
        hints = yield from status_bar()
        yield from click_face(face)
        with_hit = yield from status_bar()
        yield from ui.tap(key)
        yield from assert_ended()
        assert selected() == [face]
        assert ui.changed(hints, with_hit).any()
        assert ui.changed(with_hit, (yield from status_bar())).sum() > 1000
    yield from ui.start_modal()
    yield from ui.screenshot("modal")


def test_right_click_select():
    bpy.context.window_manager.keyconfigs.active.preferences.select_mouse = "RIGHT"
    yield from start()
    yield from click_face(1, button="RIGHTMOUSE")
    yield from click_face(2, button="RIGHTMOUSE", shift=True)
    assert ui.addon("ui.history").last_surface().index == 2
    yield from click_face(3)
    yield from assert_ended()
    assert selected() == [1, 2]


def test_each_click_is_one_undo_step():
    yield from start()
    yield from click_face(0)
    yield from click_face(1, shift=True)
    yield from ui.tap("Z", ctrl=True)
    assert (selected(), ui.modals()) == ([0], ["RAYPICK_OT_pick"])
    yield from click_face(3, shift=True)
    assert selected() == [0, 3]
    yield from ui.tap("ESC")
    for expected in ([0], []):
        yield from ui.tap("Z", ctrl=True)
        assert selected() == expected


def test_repeat_last_repeats_the_modelling_step():
    ob = scenes.add_grid(2)
    yield from ui.edit(ob)
    yield from ui.click(ui.pixel_of(FACES[0]))
    yield from ui.tap("T", ctrl=True)
    assert len(scenes.edit_mesh(ob).faces) == 5
    yield from ui.start_modal()
    yield from click_face(3)
    yield from ui.tap("ESC")
    yield from ui.tap("R", shift=True)
    assert len(scenes.edit_mesh(ob).faces) == 6
    assert bpy.context.window_manager.operator_properties_last("mesh.select_random").ratio > 0


def test_a_hundred_clicks_read_the_mesh_once():
    cache = ui.addon("scene.cache").CACHE
    objects = [scenes.add_grid(20, location=(x, 0, 0)) for x in (-1, 1)]
    for ob in objects:
        for material in range(2):
            ob.data.materials.append(bpy.data.materials.new(str(material)))
        ob.data.polygons.foreach_set("material_index", [0, 1] * 200)
    yield from ui.edit(*objects)
    reads = cache.reads
    yield from ui.use_tool()  # Not by its key, whose Alt previews a loop and so reads the edges.
    for point in np.random.default_rng(0).uniform((-1.9, -0.9), (1.9, 0.9), (100, 2)):
        yield from ui.quick_click(ui.pixel_of(point))
        assert sum(ob.data.total_face_sel for ob in objects) == 1
    assert cache.reads == reads + len(objects)


def test_the_selection_shows_on_every_edited_object_and_in_the_uv_editor():
    objects = [scenes.add_grid(1, 0.9, location=(x, 0, 0)) for x in (-1, 1)]
    objects[1].data.uv_layers.new()
    bpy.context.tool_settings.use_uv_select_sync = True
    yield from ui.edit(*objects)
    editor = ui.area("PROPERTIES")
    editor.ui_type = "UV"
    yield from ui.start_modal()
    yield from ui.move((100, 100))
    yield from ui.wait(0.3)
    before = ui.screen()
    yield from ui.click(ui.pixel_of((1, 0)), shift=True)
    yield from ui.move((100, 100))
    yield from ui.wait(0.3)
    difference = ui.changed(before, ui.screen())
    x, y = ui.pixel_of((1, 0))
    assert difference[ui.region().y + y + 9, ui.region().x + x + 9]
    assert difference[editor.y : editor.y + editor.height, editor.x :].sum() > 100


def test_navigation_works_and_the_next_click_uses_the_new_view():
    yield from start()
    inputs, (x, y) = bpy.context.preferences.inputs, ui.center()
    path = [(x, y), (x + 15, y + 10), (x + 40, y + 30)]

    def trackball():
        inputs.view_rotate_method = "TRACKBALL"
        yield from ui.drag(path, button="MIDDLEMOUSE")

    def trackpad():
        yield from ui.move((x, y))
        ui.window().event_simulate("TRACKPADPAN", "NOTHING", x=x + 30, y=y + 30)
        yield from ui.settle()

    def gizmo():
        top_right = ui.region().width - 55, ui.region().height - 105
        yield from ui.drag([(top_right[0] - 25 + step, top_right[1] - 25) for step in (0, 8, 25)])

    for face, navigate in enumerate(
        [
            lambda: ui.drag(path, button="MIDDLEMOUSE"),
            trackball,
            lambda: ui.drag(path, button="MIDDLEMOUSE", shift=True),
            lambda: ui.tap("WHEELDOWNMOUSE"),
            lambda: ui.tap("NUMPAD_7"),
            trackpad,
            gizmo,
        ]
    ):
        before, picked = ui.region().data.perspective_matrix.copy(), selected()
        yield from navigate()
        assert ui.region().data.perspective_matrix != before, face
        assert (selected(), ui.modals()) == (picked, ["RAYPICK_OT_pick"])
        yield from click_face(face % 4)
        assert selected() == [face % 4]


def test_clicks_reach_the_header_sidebar_other_editors_and_toolbar():
    yield from start()
    yield from click_face(0)
    header = ui.region("TOOL_HEADER")
    yield from ui.click((40, header.height // 2), header)
    assert ui.options().mode == "ADD"

    ui.space().show_region_ui = True
    yield from ui.wait(0.4)
    sidebar = ui.region("UI")
    yield from ui.click((sidebar.width - 10, sidebar.height - 75), sidebar)
    assert sidebar.active_panel_category == "Tool"

    timeline = ui.area("DOPESHEET_EDITOR")
    yield from ui.move_in_window(timeline.x + 500, timeline.y + timeline.height - 38)
    yield from ui.tap("LEFTMOUSE")
    assert bpy.context.scene.frame_current > 1
    assert (selected(), ui.modals()) == ([0], ["RAYPICK_OT_pick"])

    toolbar = ui.region("TOOLS")
    yield from ui.click((28, toolbar.height - 60), toolbar)
    yield from ui.wait(0.4)
    assert (selected(), ui.modals(), ui.active_tool()) == ([0], [], "builtin.cursor")


def test_it_is_in_search_and_does_not_stack():
    yield from ui.edit(scenes.add_grid(2))
    yield from ui.move(ui.center())
    yield from ui.tap("F3")
    yield from ui.type_text("ray pick")
    yield from ui.screenshot("search")
    yield from ui.tap("RET")
    assert ui.modals() == ["RAYPICK_OT_pick"]
    yield from ui.start_modal()
    yield from ui.tap("ESC")
    yield from assert_ended()


def test_properties_given_at_the_start_hold_for_that_run():
    ob = scenes.add_squares(1, 0, -1)
    yield from ui.edit(ob)
    for properties, expected in (({"through": True}, [0, 1, 2]), ({"depth": 1}, [1]), ({}, [0])):
        with ui.in_viewport():
            bpy.ops.raypick.pick("INVOKE_DEFAULT", **properties)
        yield from ui.click(ui.center())
        yield from ui.tap("ESC")
        assert scenes.selected(ob) == expected


def assert_blenders_tool_is_back():
    """Not only by name: a click has to reach Blender's own selection again."""
    picks = len(ui.state().records)
    yield from click_face(3)
    assert (selected(), len(ui.state().records)) == ([3], picks)


def test_ends_on_leaving_edit_mode():
    yield from start()
    yield from ui.tap("TAB")
    yield from assert_ended()
    yield from ui.tap("TAB")
    yield from assert_blenders_tool_is_back()


def test_ends_on_maximising():
    yield from start()
    yield from ui.tap("SPACE", ctrl=True)
    yield from assert_ended()
    yield from assert_blenders_tool_is_back()


def test_ends_on_closing_or_retyping_the_area():
    yield from start()
    area = ui.area()
    area.type = "TEXT_EDITOR"
    yield from assert_ended()
    area.type = "VIEW_3D"
    yield from ui.settle()
    yield from ui.start_modal()
    with ui.in_viewport():
        bpy.ops.screen.area_close()
    yield from assert_ended()


def test_ends_on_switching_workspace():
    yield from start()
    layout = ui.window().workspace
    ui.window().workspace = bpy.data.workspaces["Modeling"]
    yield from assert_ended(layout)
    ui.window().workspace = layout
    yield from ui.wait(0.2)
    if bpy.context.mode == "OBJECT":
        yield from ui.tap("TAB")
    yield from assert_blenders_tool_is_back()


def test_ends_on_loading_a_file():
    yield from start()
    yield from click_face(0)
    yield from ui.reset()
    assert (ui.modals(), ui.state().run) == ([], None)
    assert not ui.state().records
    yield from start()


def test_ends_on_disabling_the_add_on():
    yield from start()
    bpy.ops.preferences.addon_disable(module=ui.PACKAGE)
    try:
        yield from assert_ended()
        yield from assert_blenders_tool_is_back()
    finally:
        bpy.ops.preferences.addon_enable(module=ui.PACKAGE)
    yield from ui.settle()
    yield from ui.start_modal()


def pointer():
    """The pixels around the real pointer, which Xvfb draws into its screen."""
    x, y = ui.region().x + 200, ui.region().y + 100
    ui.window().cursor_warp(x, y)
    yield from ui.move_in_window(x, y)
    yield from ui.wait(0.1)
    return lambda: ui.screen()[y - 20 : y + 20, x - 20 : x + 20]


def test_the_pick_cursor_comes_and_goes():
    yield from ui.edit(scenes.add_grid(2))
    usual = (yield from pointer())()
    yield from ui.start_modal()
    assert ui.changed(usual, (yield from pointer())()).any()
    yield from ui.tap("ESC")
    assert not ui.changed(usual, (yield from pointer())()).any()
