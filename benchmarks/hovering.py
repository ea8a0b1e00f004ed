"""The add-on's own work for one mouse move: the pick, and the arrays that it will draw."""

from contextlib import contextmanager
from functools import partial

import bpy
import numpy as np

import raypick_addon
from benchmarks import report, subjects
from raypick_addon import api
from raypick_addon.core.geometry.view import frustum_of
from raypick_addon.picker.pipeline import regions_of
from raypick_addon.ui import hover
from tests import scenes, shapes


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
    small_objects()


def small_objects():
    scenes.clear()
    vertices, faces = subjects.arrays(subjects.ring(400))
    places = np.random.default_rng(0).uniform(-1.2, 1.2, (1500, 3))
    scenes.clear()
    many = [scenes.add(vertices * 0.05, faces, location=place) for place in places]
    starts = np.arange(len(places))[:, None, None] * len(vertices)
    one = scenes.add(
        (vertices * 0.05 + places[:, None]).reshape(-1, 3), (faces + starts).reshape(-1, 3)
    )
    view, frame = subjects.view(), shapes.box(0, 0, subjects.WIDTH, subjects.HEIGHT)
    for name, work in (
        ("`face_map` of", lambda objects: api.face_map(objects, view)),
        ("Visible-only box over", lambda objects: api.faces_in_region(objects, view, frame)),
    ):
        times = report.best(partial(work, many), partial(work, one), repeats=3)
        report.share(f"{name} 1,500 small objects : the same as one mesh", *times, 2)
    bpy.data.objects.remove(one)

    def move_one():
        many[7].location.x += 1e-3
        bpy.context.view_layer.update()

    with in_viewport(many) as pixels:
        picker = hover.move(bpy.context, pixels[0]).picker
        whole = [frustum_of(picker.view).frame()]
        times = report.best(
            lambda: [each.add(whole) for each in regions_of(picker, ("OBJECT",), "TOUCH", False)],
            lambda: api.faces_in_region(many, picker.view, whole[0]),
            repeats=2,
        )
        report.share("The tool's box for those objects : a box for all their faces", *times)
        moved = warm = 0
        for pixel in pixels[:30]:
            hovering = partial(hover.move, bpy.context, pixel)
            moved += report.best(hovering, before=move_one, repeats=2)[0]
            warm += report.best(hovering, repeats=2)[0]
    report.share("Hover after one of them has moved : a warm one", moved / 30, warm / 30, 5)
