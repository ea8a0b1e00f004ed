"""The add-on's own work for one mouse move: the pick, and the arrays that it will draw."""

from contextlib import contextmanager

import bpy
import numpy as np

import raypick_addon
from benchmarks import report, subjects
from raypick_addon import api
from raypick_addon.ui import hover
from tests import scenes


def viewport_view():
    return api.view_from_region(bpy.context.region, bpy.context.space_data.region_3d)


@contextmanager
def in_viewport(objects, distance=None):
    """Yields pixels that hit. With a `distance`, the objects are moved that near to the eye."""
    area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    raypick_addon.register()
    try:
        with bpy.context.temp_override(area=area, region=area.regions[-1]):
            if distance:  # Without a window, the view itself cannot move.
                eye = area.spaces.active.region_3d.view_matrix.inverted().translation
                objects.location = eye - eye.normalized() * distance
            yield [(int(x), int(y)) for x, y in subjects.points_on(objects, viewport_view())]
    finally:
        raypick_addon.unregister()
        if distance:
            objects.location = (0, 0, 0)


def mouse_moves(objects):
    """Seconds for a move, and for an `api.pick` of the first object at the same pixels."""
    with in_viewport(objects) as pixels:
        view = viewport_view()
        times = report.best(
            lambda: [hover.move(bpy.context, pixel) for pixel in pixels],
            lambda: [api.pick(objects[0], view, x + 0.5, y + 0.5) for x, y in pixels],
        )
    return [time_taken / len(pixels) for time_taken in times]


def one_mesh(ob):
    report.share("Mouse move : a warm `api.pick`", *mouse_moves([ob]), 3)


def many_objects():
    report.heading("Object Mode")
    scenes.clear()
    one, _ = mouse_moves([subjects.ring(1e6)])
    scenes.clear()
    mesh = subjects.ring(500).data
    bpy.data.objects.remove(bpy.data.objects[0])
    places = np.random.default_rng(0).uniform(-3, 3, (2000, 3))
    many, _ = mouse_moves([scenes.link("Ring", mesh, location=p, scale=[0.2] * 3) for p in places])
    report.share("Mouse move over 2,000 instances : over one 1M-triangle mesh", many, one)
