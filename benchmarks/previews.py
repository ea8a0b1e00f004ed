"""The previews of paths and drags, and symmetry, for one mouse move."""

import time
from functools import partial

import bpy
import numpy as np

from benchmarks import hovering, report, subjects
from raypick_addon.ui import hover
from raypick_addon.ui.background import PREVIEW
from raypick_addon.ui.interface.bindings import KeymapAction
from raypick_addon.ui.operators.dragging import Dragging
from tests import scenes
from tests.scene.helpers import pixel

FRAME = 0.016
SIDE = 707  # Of a grid of 500,000 quads.
HALF = 3
KINDS = {"VERT": "vertices", "EDGE": "edges", "FACE": "faces"}


def until_shown(move):
    """Return the seconds until the preview is complete, and the longest wait for the cursor."""
    start = time.perf_counter()
    move()
    turns = [time.perf_counter() - start]
    while PREVIEW.is_running:  # With no window there are no timers.
        before = time.perf_counter()
        PREVIEW.take_turn()
        turns.append(time.perf_counter() - before)
    return time.perf_counter() - start, max(turns)


def path_to(point):
    action = KeymapAction("PATH")
    return until_shown(partial(hover.move, bpy.context, pixel(*point), action=action))


def blenders_path(ob, kind):
    bm, index = scenes.edit_mesh(ob), hover.STATE.hover.path.target.index
    index += {"VERT": 0, "EDGE": len(bm.verts), "FACE": len(bm.verts) + len(bm.edges)}[kind]
    return report.seconds(lambda: bpy.ops.mesh.shortest_path_pick(index=index))


def paths(ob):
    edge, corner = 2 * HALF / SIDE, -0.98 * HALF
    for kind, name in KINDS.items():
        bpy.ops.raypick.pick(location=pixel(0, 0), element=kind)
        first, _ = path_to((3 * edge, 0))
        report.row(f"First path after an edit, {name}", report.duration(first), "", "", "")
        # The cursor spirals outwards, to 50 edges from where the path begins.
        turns = np.linspace(0.1, 1, 40)
        points = [35 * edge * t * np.array([np.cos(12 * t), np.sin(12 * t)]) for t in turns]
        near = max(path_to(point)[0] for point in points)
        report.share(f"Slowest path preview within 50 edges, {name} : 16 ms", near, FRAME, 1)
        bpy.ops.raypick.pick(location=pixel(corner, corner), element=kind)
        whole, wait = path_to((-corner, -corner))
        theirs = blenders_path(ob, kind)
        report.share(f"Path preview across the mesh, {name} : Blender's click", whole, theirs, 1)
        report.share("The longest that the cursor waits meanwhile : 16 ms", wait, FRAME)


def symmetry(ob, pixels):
    ob.data.use_mirror_x, options = True, bpy.context.window_manager.raypick

    def moves(is_on):
        options.use_symmetry = is_on
        return [hover.move(bpy.context, each) for each in pixels]

    for kind, name in KINDS.items():
        bpy.context.tool_settings.mesh_select_mode = [kind == each for each in KINDS]
        mirrored, plain = report.best(partial(moves, True), partial(moves, False), repeats=3)
        times = mirrored / len(pixels), plain / len(pixels)
        report.share(f"Warm hover with symmetry, {name} : without", *times, 2)


def drags():
    for kind, name in KINDS.items():
        bpy.context.tool_settings.mesh_select_mode = [kind == each for each in KINDS]
        start, end = np.array(pixel(-HALF, -HALF)), np.array(pixel(HALF, HALF))
        low, high = np.minimum(start, pixel(HALF, -HALF)), np.maximum(end, pixel(-HALF, HALF))
        dragging, times = Dragging(bpy.context, tuple(low.tolist()), "SET"), []
        for share in np.linspace(0.05, 1, 20):
            dragging.move_to(tuple((low + share * (high - low)).astype(int).tolist()))
            times.append(until_shown(dragging.catch_up))
        dragging.cancel()
        whole, wait = np.median(times, axis=0)
        report.share(f"Drag over 50,000 quads until previewed, {name} : 16 ms", whole, FRAME, 1)
        report.share("The longest that the outline waits meanwhile : 16 ms", wait, FRAME)


def run():
    report.heading("Previews, on a grid of 500,000 quads")
    scenes.clear()
    ob = scenes.edit(scenes.add_grid(SIDE, half=HALF))
    with hovering.in_viewport(ob) as pixels:
        symmetry(ob, pixels)
        subjects.nudge(ob)
        paths(ob)
    scenes.clear()
    with hovering.in_viewport(scenes.edit(scenes.add_grid(224, half=HALF))):
        drags()


if __name__ == "__main__":
    run()
