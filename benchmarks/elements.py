"""Vertices and edges beside faces, and the preview of a loop."""

import bpy

from benchmarks import hovering, report, subjects
from raypick_addon import api
from raypick_addon.ui import hover
from raypick_addon.ui.interface.bindings import KeymapAction
from tests import scenes, shapes

KINDS = {"FACE": "faces", "VERT": "vertices", "EDGE": "edges"}


def in_each_mode(work, before=lambda: None, repeats=3):
    """The least time in each select mode. They take turns."""
    times = {kind: [] for kind in KINDS}
    for _ in range(repeats):
        for kind in KINDS:
            bpy.context.tool_settings.mesh_select_mode = [
                kind == k for k in ("VERT", "EDGE", "FACE")
            ]
            work(kind), work(kind)
            before()
            times[kind].append(report.seconds(lambda kind=kind: work(kind)))
    return {kind: min(found) for kind, found in times.items()}


def compare(name, times, target, count=1):
    for kind in ("VERT", "EDGE"):
        report.share(
            f"{name}, {KINDS[kind]} : faces", times[kind] / count, times["FACE"] / count, target
        )


def run():
    report.heading("Vertices and edges, on the ring")
    scenes.clear()
    ob, frame = scenes.edit(subjects.ring(1e6)), shapes.box(0, 0, subjects.WIDTH, subjects.HEIGHT)
    with hovering.in_viewport(ob, distance=4) as pixels:
        moves = in_each_mode(lambda _: [hover.move(bpy.context, pixel) for pixel in pixels])
        compare("Warm mouse move", moves, 3, len(pixels))
        first = in_each_mode(
            lambda _: hover.move(bpy.context, pixels[0]), lambda: subjects.nudge(ob)
        )
        compare("First hover after an edit", first, 2)
    boxes = in_each_mode(
        lambda kind: api.elements_in_region(ob, subjects.view(), frame, kind), repeats=1
    )
    compare("Visible-only box over it all", boxes, 2)

    scenes.clear()
    ob = scenes.edit(subjects.ring(1e6, as_quads=True))
    bpy.ops.mesh.select_mode(type="EDGE")
    with hovering.in_viewport(ob, distance=4) as pixels:
        loop, plain = report.best(
            *(
                lambda action=action: [
                    hover.move(bpy.context, p, action=action) for p in pixels[:50]
                ]
                for action in (KeymapAction("LOOP", "SET"), None)
            )
        )
    report.share("Mouse move onto a new loop, 500k quads : onto an edge", loop / 50, plain / 50)
