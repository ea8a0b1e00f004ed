"""A hover and a whole click in a real window: from the event to the drawn result."""

import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import bpy

from benchmarks import report, subjects
from tests import rigs, scenes
from tests.window import driver as ui

MOVES = 30
FRAMES = 15


def timed_clicks(ob, pixels):
    """The least time until the click has been handled, and until it has been drawn."""
    handled, drawn, draws = [], [], []

    def note_draw():
        draws.append(time.perf_counter())

    handler = bpy.types.SpaceView3D.draw_handler_add(note_draw, (), "WINDOW", "PRE_VIEW")
    for pixel in pixels:
        yield from ui.move(pixel, turns=3)
        draws.clear()
        start = time.perf_counter()
        ui.send("LEFTMOUSE", "PRESS")
        ui.send("LEFTMOUSE", "RELEASE")
        while not draws:
            yield
        handled.append(draws[0] - start)
        drawn.append(time.perf_counter() - start)
        assert ob.data.total_face_sel == 1
    bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")
    return min(handled), min(drawn)


def pixels_on(ob, count):
    view = subjects.api.view_from_region(ui.region(), ui.region().data)
    return [(int(x), int(y)) for x, y in subjects.points_on(ob, view, count)]


def timed_moves(ob):
    """The processor time of a mouse move with all its drawing, and the viewport's redraws."""
    pixels, times, draws = pixels_on(ob, MOVES + 3), [], []
    for pixel in pixels[:3]:  # The first reads the mesh, and the second builds its tree.
        yield from ui.move(pixel, turns=4)
    handler = bpy.types.SpaceView3D.draw_handler_add(draws.append, (1,), "WINDOW", "PRE_VIEW")
    for pixel in pixels[3:]:
        start = time.process_time()
        yield from ui.move(pixel)
        times.append(time.process_time() - start)
    bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")
    return statistics.median(times), len(draws)


def timed_frames():
    """The processor time of a frame of playback, with the cursor over the viewport."""
    times = []

    def note_frame(*_arguments):
        times.append(time.process_time())

    bpy.app.handlers.frame_change_post.append(note_frame)
    yield from ui.move(ui.center())
    yield from ui.tap("SPACE")
    while len(times) < FRAMES:
        yield from ui.move((ui.center()[0] + len(times), ui.center()[1]), turns=1)
    yield from ui.tap("SPACE")
    bpy.app.handlers.frame_change_post.remove(note_frame)
    return statistics.median(later - earlier for earlier, later in pairwise(times[:FRAMES]))


def playback():
    yield from ui.reset()
    with ui.in_viewport():
        rig = rigs.enter("POSE", rigs.add_crowd(1000, [rigs.add_widget("RING")]))
    for frame in (1, 250):
        rig.pose.bones[0].location.x = frame / 100
        rig.pose.bones[0].keyframe_insert("location", frame=frame)
    times = {"raypick.bone_tool": [], "builtin.select_box": []}
    for tool in list(times) * 3:  # They take turns, so that a busy spell affects them alike.
        with ui.in_viewport():
            bpy.ops.wm.tool_set_by_id(name=tool)
        times[tool].append((yield from timed_frames()))
    ours, theirs = map(min, times.values())
    report.share("A frame of playback with 1,000 bones : under Select Box", ours, theirs)


def main(arguments):
    yield from ui.reset()
    with ui.in_viewport():
        cube = scenes.add_cube()
    yield from ui.look((1, 0, 0.3), 6, "PERSP")
    yield from ui.edit(cube)
    yield from ui.use_tool()
    over_the_cube, _ = yield from timed_moves(cube)
    yield from ui.reset()
    with ui.in_viewport():
        if "--model" in arguments:
            ob = subjects.model(Path(arguments[arguments.index("--model") + 1]))
        else:
            ob = subjects.ring(1e6)
    yield from ui.look((1, 0, 0.3), 4, "PERSP")
    yield from ui.edit(ob)
    pixels = pixels_on(ob, 4)
    theirs = yield from timed_clicks(ob, pixels)
    manager = bpy.types.WindowManager
    empty_layer = manager.draw_cursor_add(lambda _cursor: None, (), "VIEW_3D", "WINDOW")
    repainting, _ = yield from timed_moves(ob)
    manager.draw_cursor_remove(empty_layer)
    yield from ui.use_tool()
    move, redraws = yield from timed_moves(ob)
    ours = yield from timed_clicks(ob, pixels)
    assert len(ui.state().records) == len(pixels)
    faces = len(scenes.edit_mesh(ob).faces)
    report.heading(f"In a window, Blender {bpy.app.version_string}, {faces:,} triangles")
    report.share(
        "A mouse move with its drawing : one over the startup cube", move, over_the_cube, 1.5
    )
    report.share("The same : Blender's repaint for a cursor that draws nothing", move, repainting)
    report.row(
        f"Viewport redraws in {MOVES} moves", str(redraws), "", "", report.verdict(redraws, 0)
    )
    report.share("A click with its undo step : Blender's own", ours[0], theirs[0])
    report.share("The same until it is drawn : Blender's own", ours[1], theirs[1])
    yield from ui.screenshot("benchmark")
    yield from playback()


ui.run(main(sys.argv))
