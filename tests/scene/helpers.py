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
