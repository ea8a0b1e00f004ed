"""Whole surfaces, and exact regions among slivers."""

import math

import bpy  # isort: skip

from benchmarks import hovering, report, subjects
from benchmarks.subjects import HEIGHT, WIDTH
from raypick_addon import api
from raypick_addon.ui import hover
from tests import scenes, shapes

FRAME = shapes.box(0, 0, WIDTH, HEIGHT)


def surface():
    scenes.clear()
    ob = scenes.edit(subjects.ring(1e5))
    with hovering.in_viewport(ob, distance=4) as pixels:
        options, move = bpy.context.window_manager.raypick, hover.move
        bpy.ops.raypick.pick(location=pixels[0])

        def blenders():
            bpy.ops.mesh.faces_select_linked_flat(sharpness=math.radians(20))

        def one_face():
            bpy.ops.raypick.pick(location=pixels[0])

        (theirs,) = report.best(blenders, before=one_face)
        assert ob.data.total_face_sel == len(ob.data.polygons)
        (plain,) = report.best(lambda: [move(bpy.context, pixel) for pixel in pixels])
        options.extent = "SURFACE"

        def edit():
            subjects.nudge(ob)
            options.extent = "FACE"
            move(bpy.context, pixels[0])
            options.extent = "SURFACE"

        (first,) = report.best(lambda: move(bpy.context, pixels[0]), before=edit)
        (again,) = report.best(lambda: move(bpy.context, pixels[0]), before=hover.clear)
        (within,) = report.best(lambda: [move(bpy.context, pixel) for pixel in pixels])
    report.share(
        "First hover on a surface of 100k faces : Select Linked Flat Faces", first, theirs, 1
    )
    report.share("Coming back to it : the same", again, theirs)
    report.share(
        "Moving within it : over single faces", within / len(pixels), plain / len(pixels), 1.2
    )


def slivers():
    for has_caps, counts in ((False, (50_000, 5000)), (True, (2000, 200)), (True, (20_000, 2000))):
        scenes.clear()
        shafts = [scenes.add(*shapes.shaft(sides, has_caps)) for sides in counts]
        boxes = (lambda ob=ob: api.faces_in_region(ob, subjects.view(), FRAME) for ob in shafts)
        name = f"Box over a shaft of {counts[0]:,} sides{' with fans as caps' * has_caps}"
        report.share(f"{name} : of {counts[1]:,}", *report.best(*boxes, repeats=2), 10)


def run():
    report.heading("Clean-up")
    surface()
    slivers()
