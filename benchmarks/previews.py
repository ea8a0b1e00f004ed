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
from tests import scenes, shapes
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


def symmetry(pixels):
    options = bpy.context.window_manager.raypick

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


def bored_plate(count=20, sides=48):
    """A triangulated plate with count² through holes of four sizes: 115,200 faces by default."""
    angles = (np.arange(sides) / sides + 1 / 8) * 2 * np.pi
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    square = circle / np.abs(circle).max(axis=1, keepdims=True) / 2
    ring = np.column_stack([np.arange(sides), np.roll(np.arange(sides), -1)])
    quads = np.vstack(
        [np.hstack([ring + n * sides, ring[:, ::-1] + (n + 1) * sides]) for n in range(3)]
    )
    vertices, faces = [], []
    for number, (x, y) in enumerate(np.ndindex(count, count)):
        hole = circle * (0.2 + 0.05 * (number % 4))
        for outline, z in ((square, 0), (hole, 0), (hole, -1), (square, -1)):
            vertices.append(np.column_stack([outline + np.array([x, y]) - count / 2, [z] * sides]))
        faces.append(shapes.split(quads) + 4 * sides * number)
    ob = scenes.edit(scenes.add(np.vstack(vertices) * 2 * HALF / count, np.vstack(faces)))
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.remove_doubles()
    bpy.ops.mesh.select_all(action="DESELECT")
    return ob


def extents():
    """The cursor jumps at random, so that most moves light up something else."""
    ob = bored_plate()
    report.heading(f"Extents, on a plate of {len(scenes.edit_mesh(ob).faces):,} faces")
    with hovering.in_viewport(ob) as pixels:
        for extent, kind in (("CHAIN", "EDGE"), ("SIMILAR", "FACE")):
            bpy.ops.mesh.select_mode(type=kind)
            bpy.context.window_manager.raypick.extent = extent
            moves = [partial(hover.move, bpy.context, each) for each in pixels[:100]]
            first = report.seconds(moves[0])
            report.row(f"First hover, {extent.title()}", report.duration(first), "", "", "")
            times = np.min([[report.seconds(move) for move in moves] for _ in range(3)], axis=0)
            report.share(f"Median warm hover, {extent.title()} : 16 ms", np.median(times), FRAME, 1)
            report.share(f"Slowest warm hover, {extent.title()} : 16 ms", times.max(), FRAME, 1)


def run():
    report.heading("Previews, on a grid of 500,000 quads")
    scenes.clear()
    ob = scenes.edit(scenes.add_grid(SIDE, half=HALF))
    with hovering.in_viewport(ob) as pixels:
        symmetry(pixels)
        subjects.nudge(ob)
        paths(ob)
    scenes.clear()
    with hovering.in_viewport(scenes.edit(scenes.add_grid(224, half=HALF))):
        drags()
    scenes.clear()
    extents()


if __name__ == "__main__":
    run()
