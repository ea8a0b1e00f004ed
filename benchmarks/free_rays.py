"""Batches of free rays, and passes."""

import bpy  # isort: skip
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from benchmarks import report, subjects
from benchmarks.embree import Embree
from benchmarks.subjects import unit
from raypick_addon import api
from tests import scenes

COUNT = 100_000


def jobs(vertices, faces, count=COUNT):
    """Rays from random faces, lifted off them for every caster alike, and rays from all around."""
    rng = np.random.default_rng(0)
    corners = vertices[faces[rng.integers(len(faces), size=count)]]
    a, b, c = corners.transpose(1, 0, 2)
    centers, normals, random = (
        corners.mean(axis=1),
        unit(np.cross(b - a, c - a)),
        unit(rng.normal(size=a.shape)),
    )
    return {
        "occlusion": (api.occluded, centers + 1e-4 * normals, unit(normals + 0.99 * random)),
        "thickness": (api.cast_rays, centers - 1e-4 * normals, -normals),
        "from outside": (api.cast_rays, 4 * random, unit(centers - 4 * random)),
    }


def batches(ob, target):
    vertices, faces = subjects.arrays(ob)
    cast = BVHTree.FromObject(ob, bpy.context.evaluated_depsgraph_get()).ray_cast
    embree = Embree(vertices, faces)
    first = report.seconds(lambda: api.occluded(ob, (0, 0, 0), (0, 0, 1)))
    report.row(
        f"{len(faces):,} triangles: reading, and the tree", report.duration(first), "", "", ""
    )
    for name, (call, *rays) in jobs(vertices, faces).items():
        pairs = list(zip(*(map(Vector, each) for each in rays), strict=True))
        assert (api.cast_rays(ob, *rays).face == embree.caster(*rays)()).mean() > 0.999
        ours, looped, theirs = report.best(
            lambda call=call, rays=rays: call(ob, *rays),
            lambda pairs=pairs: [cast(origin, direction)[2] for origin, direction in pairs],
            embree.caster(*rays, any_hit=call is api.occluded),
            repeats=3,
        )
        report.share(f"{COUNT:,} rays, {name} : a `ray_cast` loop", ours, looped, target)
        report.share("The same : Embree", ours, theirs)


def passes(ob):
    ob.data.uv_layers.new(name="UV")
    taken, view = api.snapshot(attributes=["UV"]), subjects.view()

    def with_passes():
        found = api.face_map(taken, view)
        return found.depth, found.normal, found.attribute("UV")

    times = report.best(with_passes, lambda: api.face_map(taken, view))
    report.share("1920x1080 with depth, normal and UV : `face_map` alone", *times, 2)


def run(path):
    report.heading("Free rays and passes")
    for triangles, target in ((1e5, 1), (1e6, 1.5)):
        scenes.clear()
        ob = subjects.model(path, triangles) if path else subjects.ring(triangles)
        batches(ob, target)
    passes(ob)
    origins = np.random.default_rng(0).normal(size=(10_000_000, 3)) * 4
    peak, found = report.peak_bytes(lambda: api.cast_rays(ob, origins, (0, 0, 1)))
    extra = (peak - 16 * len(found.face)) / 1e6
    report.row(
        "10M rays, beyond input and result", f"{extra:.0f} MB", "", "", report.verdict(extra, 500)
    )
