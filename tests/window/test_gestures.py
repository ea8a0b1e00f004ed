import bpy
import numpy as np
from mathutils import Matrix

from tests import scenes, shapes
from tests.window import driver as ui


def start(*objects, **options):
    yield from ui.edit(*objects)
    yield from ui.use_tool()
    for name, value in options.items():
        setattr(ui.options(), name, value)
    yield from ui.settle()
    return objects[0]


def drag(*points, **options):
    yield from ui.drag([ui.pixel_of(point) for point in points], **options)


def board(**properties):
    """Four by four faces of size 0.5, numbered in rows from the bottom."""
    return scenes.add_grid(4, **properties)


LEFT_TWO = (-0.9, -0.9), (-0.6, -0.7), (-0.1, -0.6)
MIDDLE_TWO = (-0.4, -0.9), (0, -0.7), (0.4, -0.6)


def test_box_modes_by_keys_and_by_header():
    ob = yield from start(board())
    for mode, held, expected in [
        ("SET", {}, [1, 2]),
        ("SET", {"shift": True}, [0, 1, 2]),
        ("SET", {"ctrl": True}, [0]),
        ("SET", {"shift": True, "ctrl": True}, [1]),
        ("ADD", {}, [0, 1, 2]),
        ("SUB", {}, [0]),
        ("XOR", {}, [0, 2]),
        ("AND", {}, [1]),
    ]:
        ui.options().mode = "SET"
        yield from drag(*LEFT_TWO)
        ui.options().mode = mode
        yield from drag(*MIDDLE_TWO, **held)
        assert scenes.selected(ob) == expected, (mode, held)
    yield from ui.tap("Z", ctrl=True)
    assert scenes.selected(bpy.context.edit_object) == [0, 1]
    x, y = ui.pixel_of((0.7, 0.7))
    yield from ui.drag([(x, y), (x + 1, y + 1)])
    assert scenes.selected(bpy.context.edit_object) == [15]


def test_each_shape_obeys_through_backfaces_and_the_rule():
    top, under, flipped = board(), board(location=(0, 0, -1)), board(location=(0, 0, 1))
    flipped.data.flip_normals()
    yield from start(top, under, flipped)
    ui.options().radius = int(0.42 * (ui.pixel_of((1, 0))[0] - ui.pixel_of((0, 0))[0]))
    paths = {
        "BOX": [(-0.6, -0.6), (0, 0), (0.1, 0.1)],
        "LASSO": [(-0.6, -0.6), (0.1, -0.6), (0.1, 0.1), (-0.6, 0.1)],
        "BRUSH": [(-0.25, -0.25), (-0.25, -0.2)],
    }
    around = [0, 1, 2, 4, 5, 6, 8, 9, 10]
    for shape, path in paths.items():
        for through, ignore, rule, expected in [
            (False, False, "TOUCH", [[], [], around]),
            (False, True, "CENTER", [[5], [], []]),
            (True, True, "ENCLOSE", [[5], [5], []]),
            (True, False, "TOUCH", [around] * 3),
        ]:
            options = ui.options()
            options.shape, options.through = shape, through
            options.ignore_backfaces, options.rule = ignore, rule
            yield from drag(*path)
            assert [scenes.selected(ob) for ob in (top, under, flipped)] == expected, (shape, rule)


def test_a_concave_lasso_shows_while_it_is_drawn():
    ob = yield from start(board(), shape="LASSO", rule="CENTER")
    before = yield from ui.picture()
    corner = (-1.2, -1.2), (1.2, -1.2), (1.2, -0.5), (-0.5, -0.5), (-0.5, 1.2), (-1.2, 1.2)
    yield from drag(*corner, release=False)
    x, y = ui.pixel_of((0.3, -1.2))
    assert ui.changed(before, (yield from ui.picture()))[y, x]
    yield from ui.screenshot("lasso")
    ui.send("LEFTMOUSE", "RELEASE")
    yield from ui.settle()
    assert scenes.selected(ob) == [0, 1, 2, 3, 4, 8, 12]


def test_a_fast_brush_stroke_has_no_gap_shows_at_once_and_is_one_step():
    ob = yield from start(scenes.add_grid(40, half=1.6), shape="BRUSH", radius=2)
    yield from drag((-1.57, 0.04), (1.57, 0.04), release=False)
    assert scenes.selected(ob) == list(range(800, 840))
    for _ in range(12):
        yield from ui.tap("WHEELUPMOUSE", turns=1, shift=True)
    assert ui.options().radius > 12
    yield from ui.move(ui.pixel_of((0, 1)))
    yield from ui.screenshot("brush")
    ui.send("LEFTMOUSE", "RELEASE")
    yield from ui.settle()
    assert len(scenes.selected(ob)) > 100
    yield from ui.tap("Z", ctrl=True)
    assert scenes.selected(bpy.context.edit_object) == []


def test_a_brush_encloses_a_face_that_is_larger_than_itself():
    ob = yield from start(board(), shape="BRUSH", rule="ENCLOSE")
    ui.options().radius = int(0.19 * (ui.pixel_of((1, 0))[0] - ui.pixel_of((0, 0))[0]))
    yield from drag((0, 0), (0.5, 0), (0.5, 0.5), (0, 0.5), (0, 0), release=False)
    assert scenes.selected(ob) == []  # Its middle is still bare.
    yield from ui.move(ui.pixel_of((0.25, 0.25)))
    yield from ui.screenshot("brush-enclose")
    assert scenes.selected(ob) == [10]
    ui.send("LEFTMOUSE", "RELEASE")
    yield from ui.settle()


def test_a_brush_inverts_each_face_once():
    ob = yield from start(board(), shape="BRUSH", radius=5)
    yield from drag(*LEFT_TWO)
    for mode, expected in (("XOR", [0, 2]), ("AND", [2])):
        ui.options().mode = mode
        yield from drag(*MIDDLE_TWO, *MIDDLE_TWO[::-1])
        assert scenes.selected(ob) == expected


def test_esc_restores_the_selection_and_keeps_the_modal():
    ob = board()
    yield from ui.edit(ob)
    for kind in ("FACE", "VERT"):
        with ui.in_viewport():
            bpy.ops.mesh.select_mode(type=kind)
        yield from ui.click(ui.pixel_of((0.52, 0.52)))
        yield from ui.start_modal()

        def state():
            bm = scenes.edit_mesh(ob)
            elements = [[e.select for e in kind] for kind in (bm.verts, bm.edges, bm.faces)]
            return elements, bm.select_history.active, bpy.context.tool_settings.mesh_select_mode[:]

        before = state()
        assert any(before[0][0])
        for shape in ("BOX", "LASSO", "BRUSH"):
            ui.options().shape = shape
            yield from drag(*LEFT_TWO, release=False)
            yield from ui.tap("ESC")
            ui.send("LEFTMOUSE", "RELEASE")
            yield from ui.settle()
            assert state()[::2] == before[::2], (kind, shape)
            assert state()[1] is not None
            assert ui.modals() == ["RAYPICK_OT_pick"]
        yield from ui.tap("ESC")


def test_hidden_faces_the_cage_and_the_clipping_region():
    ob = board()
    ob.data.transform(Matrix.Translation((1, 0, 0)))
    ob.data.polygons[1].hide = True
    scenes.add_modifier(ob, "MIRROR")
    yield from start(ob)
    (left, bottom), (right, top) = ui.pixel_of((-3, -2)), ui.pixel_of((3, -0.1))
    with ui.in_viewport():
        bpy.ops.view3d.clip_border(xmin=left, xmax=right, ymin=bottom, ymax=top)
    yield from drag((-1.4, -1.2), (-1, 0), (-0.2, 1.2))
    assert scenes.selected(ob) == [0, 2, 4, 5, 6]


def test_select_visible_from_the_menu():
    ob = scenes.add_squares(0, -1)
    yield from ui.edit(ob)
    yield from ui.move(ui.center())
    yield from ui.tap("F3")
    yield from ui.type_text("select visible from view")
    yield from ui.screenshot("select-visible")
    yield from ui.tap("RET")
    assert scenes.selected(ob) == [0]


def test_every_face_of_a_grid_finer_than_the_pixels():
    grid, plate = scenes.add_grid(700), scenes.add_squares(0.01, half=0.5, location=(9, 0, 0))
    size = ui.pixel_of((1, 0))[0] - ui.pixel_of((-1, 0))[0]
    yield from ui.look(distance=6 * size / 400)
    assert abs(ui.pixel_of((1, 0))[0] - ui.pixel_of((-1, 0))[0] - 400) <= 2
    yield from start(grid, plate)
    box = shapes.box(-1.1, -1.1, 1.1, 1.1)[::2]
    yield from drag(*box)
    assert grid.data.total_face_sel == 490_000

    plate.location.x = 0
    yield from drag(*box)
    is_selected = np.array([face.select for face in scenes.edit_mesh(grid).faces]).reshape(700, 700)
    assert not is_selected[175:525, 175:525].any()
    assert is_selected.sum() == 490_000 - 350 * 350
    yield from ui.screenshot("fine-grid")


def test_a_long_box_shows_progress_and_esc_cancels_it_at_any_stage():
    grid = yield from start(scenes.add_grid(560))
    yield from ui.click(ui.center())
    before = scenes.selected(grid)
    ui.window().workspace.status_text_set(None)  # As Blender's installer does.
    for least_share in (0, 0.86):  # While it searches, and while it selects.
        yield from drag((-1.1, -1.1), (1.1, 1.1), release=False)
        with ui.short_turns():
            ui.send("LEFTMOUSE", "RELEASE")
            yield from ui.settle()
            while not ui.state().progress or ui.state().progress.fraction < least_share:
                assert ui.modals()
                yield
        ui.send("ESC", "PRESS")
        ui.send("ESC", "RELEASE")
        bar = ui.screen()[:23]
        yield from ui.settle()
        assert (ui.modals(), scenes.selected(grid)) == ([], before)
    assert ui.changed(bar, ui.screen()[:23])[:, :300].sum() > 1000
    ui.save_png("build/screenshots/progress.png", bar)
    assert scenes.edit_mesh(grid).select_history.active.index == before[0]


def test_a_key_that_comes_during_a_long_box_acts_on_the_new_selection():
    grid = yield from start(scenes.add_grid(200))
    yield from drag((-1.1, -1.1), (1.1, -0.001), release=False)
    with ui.short_turns():
        ui.send("LEFTMOUSE", "RELEASE")
        yield from ui.until(lambda: ui.state().progress)
        yield from ui.tap("H")
    assert ui.modals() == []
    assert [face.hide for face in scenes.edit_mesh(grid).faces] == [True] * 20_000 + [
        False
    ] * 20_000
    yield from ui.tap("Z", ctrl=True)
    assert bpy.context.edit_object.data.total_face_sel == 20_000
