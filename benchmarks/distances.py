"""Rays from a surface, signed distances and closest points, on a scan of 100,000 triangles."""

import bpy  # isort: skip
import igl
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from benchmarks import report, subjects
from raypick_addon import api
from raypick_addon.scene.cache import CACHE
from tests import production, scenes

SAMPLES = 4


def tree_of(ob):
    return BVHTree.FromObject(ob, bpy.context.evaluated_depsgraph_get())


def grid_around(points, count=40):
    low, high = points.min(axis=0), points.max(axis=0)
    axes = np.linspace(low - 0.1 * (high - low), high + 0.1 * (high - low), count).T
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)


def occlusion(ob):
    points, cast = api.surface_points(ob), tree_of(ob).ray_cast
    random = subjects.unit(np.random.default_rng(0).normal(size=(SAMPLES * len(points.face), 3)))
    directions = points.normal + 0.999 * random.reshape(SAMPLES, -1, 3)
    lifted = np.tile(points.location + 1e-4 * points.normal, (SAMPLES, 1))
    rays = list(zip(map(Vector, lifted), map(Vector, directions.reshape(-1, 3)), strict=True))
    times = report.best(
        lambda: api.occluded(ob, points, directions),
        lambda: [cast(origin, direction)[2] for origin, direction in rays],
        repeats=3,
    )
    report.share(f"Occlusion from the vertices, {len(rays):,} rays : a `ray_cast` loop", *times, 1)


def signed_distances(ob):
    vertices, faces = subjects.arrays(ob)
    grid, nearest = grid_around(vertices), tree_of(ob).find_nearest
    vectors = list(map(Vector, grid))
    times = report.best(
        lambda: api.signed_distance(ob, grid),
        lambda: [nearest(point)[3] for point in vectors],
        repeats=3,
    )
    report.share("Signed distances on a grid of 40³ : an unsigned `find_nearest` loop", *times, 1)
    method = igl.SIGNED_DISTANCE_TYPE_FAST_WINDING_NUMBER
    times = report.best(
        lambda: api.signed_distance(ob, grid),
        lambda: igl.signed_distance(grid, vertices, faces.astype(np.int64), method),
        before=CACHE.clear,
        repeats=3,
    )
    report.share("The same : libigl's fast winding number, both with their builds", *times, 1)


def sheared(ob):
    ob.parent = scenes.link("Parent", None, scale=(1, 3, 0.5))
    ob.rotation_euler = 0.3, 0.5, 0.7
    bpy.context.view_layer.update()
    applied = scenes.link("Applied", ob.data.copy())
    applied.data.transform(ob.matrix_world)
    grid = grid_around(subjects.arrays(applied)[0], 24)
    works = (lambda each=each: api.closest_points(each, grid) for each in (ob, applied))
    times = report.best(*works, repeats=3)
    report.share(
        "Closest points under a parent scaled by (1, 3, 0.5) : the applied mesh", *times, 2
    )


def run(path):
    report.heading("Surfaces and distances")
    scenes.clear()
    ob = subjects.model(path, 1e5) if path else production.scan(0.1)
    occlusion(ob)
    signed_distances(ob)
    sheared(ob)
