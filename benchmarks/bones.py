"""Hovering over a rig of 1,000 bones with custom shapes, which deforms a heavy mesh."""

from functools import partial

import bpy
import numpy as np

from benchmarks import hovering, report, subjects
from raypick_addon.ui import hover
from tests import rigs, scenes
from tests.scene.helpers import pixel

BONES = 1000


def add_rig(widget_count):
    """As in Rigify, most widgets are rings. Each is an object with a mesh of its own."""
    widgets = [
        rigs.add_widget("CUBE" if number % 5 == 4 else "RING") for number in range(widget_count)
    ]
    rig = rigs.add_crowd(BONES, widgets, half=5, length=0.5)
    scenes.add_modifier(skin := subjects.ring(1e5), "ARMATURE", object=rig)
    return rigs.enter("POSE", rig), skin


def hover_over(widget_count):
    scenes.clear()
    rig, skin = add_rig(widget_count)

    def pose():
        rig.pose.bones[7].location.x += 1e-3
        bpy.context.view_layer.update()

    def move_all():
        rig.location.x += 1e-3
        bpy.context.view_layer.update()

    with hovering.in_viewport(skin):
        moves = [
            partial(hover.move, bpy.context, pixel(*posed.head)) for posed in rig.pose.bones[:60]
        ]
        moves[0]()
        warm = np.median(report.best(*moves, repeats=3))
        posed = np.median(report.best(*moves[:15], before=pose, repeats=3))
        moved = np.median(report.best(*moves[:15], before=move_all, repeats=3))
    report.share(f"A warm hover, {widget_count:,} different widgets : 3 ms", warm, 0.003, 1)
    report.share("The first hover after posing a bone : 16 ms", posed, 0.016, 1)
    report.share("The first after all have moved : 16 ms", moved, 0.016)


def run():
    report.heading(f"A rig of {BONES:,} bones with custom shapes")
    # The human rig of Rigify has about 200 widgets.
    for widget_count in (200, BONES):
        hover_over(widget_count)


if __name__ == "__main__":
    run()
