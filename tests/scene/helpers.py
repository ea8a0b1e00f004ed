import itertools
import signal
import sys
from pathlib import Path

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

from raypick_addon import api
from tests import reference


def assert_matches_reference(objects, view, points, soup=None):
    """Returns how many hits were compared. The product goes first, to get no help in updating."""
    found = [api.pick_all(objects, view, x, y) for x, y in points]
    soup = soup or reference.Soup.of_objects(objects)
    compared = 0
    for (x, y), hits in zip(points, found, strict=True):
        expected, is_unsure = reference.pick_all(soup, view, x, y)
        if is_unsure:
            continue
        located = {(objects.index(hit.object), hit.face): hit.location for hit in hits}
        assert located.keys() == dict(expected).keys()
        for label, point in expected:
            assert located[label] == pytest.approx(point, abs=1e-4)
        assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
        assert api.pick(objects, view, x, y) == next(iter(hits), None)
        compared += len(expected)
    return compared


def scatter(view, count, seed=0):
    return np.random.default_rng(seed).uniform(0, (view.width, view.height), (count, 2)).tolist()


def face_below(objects, x, y):
    hit = api.cast_ray(objects, (x, y, 50), (0, 0, -1))
    return hit and hit.face


def height_below(objects, x, y):
    hit = api.cast_ray(objects, (x, y, 50), (0, 0, -1))
    return hit and round(hit.location[2], 5)


def lift(mesh, height):
    for vertex in bmesh.from_edit_mesh(mesh).verts if mesh.is_editmode else mesh.vertices:
        vertex.co.z = height
    bmesh.update_edit_mesh(mesh) if mesh.is_editmode else mesh.update()


def pixel(x=0.0, y=0.0, z=0.0):
    """Of the context's viewport."""
    view = api.view_from_region(bpy.context.region, bpy.context.space_data.region_3d)
    return tuple(int(value) for value in reference.project(view, (x, y, z))[:2])


def pick(*point, **properties):
    assert bpy.ops.raypick.pick(location=pixel(*point), **properties) == {"FINISHED"}


def _is_in_scene_package(frame):
    return "scene" in Path(frame.f_code.co_filename).parts[-3:] and "raypick_addon" in (
        frame.f_code.co_filename
    )


def interrupted(call, number, counts=_is_in_scene_package, at="call"):
    """Send Ctrl+C at the `number`th "call" or "line" that counts, and return what came of it.

    That is "raised", "swallowed", or False if `call` has fewer of those.
    """
    calls, sent = itertools.count(), []

    def trace(frame, event, _argument):
        if event == at and counts(frame) and next(calls) == number:
            sent.append(True)
            signal.raise_signal(signal.SIGINT)
        return trace if at == "line" else None

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return "raised"
    finally:
        sys.settrace(None)
        signal.signal(signal.SIGINT, previous or signal.SIG_DFL)
    return bool(sent) and "swallowed"
