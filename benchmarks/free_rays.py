"""Batches of free rays, passes and snapshots."""

import tracemalloc

import bpy  # isort: skip
import numpy as np
import trimesh
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from trimesh.ray.ray_pyembree import RayMeshIntersector

from benchmarks import report, subjects
from raypick_addon import api
from tests import scenes

COUNT = 100_000


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def jobs(vertices, faces):
    """Rays from random faces, lifted off them for every caster alike, and rays from all around."""
    rng = np.random.default_rng(0)
    corners = vertices[faces[rng.integers(len(faces), size=COUNT)]]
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
    embree = RayMeshIntersector(trimesh.Trimesh(vertices, faces, process=False))
    first = report.seconds(lambda: api.occluded(ob, (0, 0, 0), (0, 0, 1)))
    report.row(
        f"{len(faces):,} triangles: reading, and the tree", report.duration(first), "", "", ""
    )
    for name, (call, *rays) in jobs(vertices, faces).items():
        pairs = list(zip(*(map(Vector, each) for each in rays), strict=True))
        assert (api.cast_rays(ob, *rays).face == embree.intersects_first(*rays)).mean() > 0.999
        ours, looped, theirs = report.best(
            lambda call=call, rays=rays: call(ob, *rays),
            lambda pairs=pairs: [cast(origin, direction)[2] for origin, direction in pairs],
            lambda rays=rays: embree.intersects_first(*rays),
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


def peak_bytes(work):
    tracemalloc.start()
    result = work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


def snapshots():
    found = []
    for count in (1000, 10_000):
        scenes.clear()
        scenes.add_nodes(
            scenes.add(np.random.default_rng(0).normal(size=(count, 3)), []),
            lambda new, points: new(
                "GeometryNodeInstanceOnPoints", points, Instance=new("GeometryNodeMeshUVSphere")
            ),
        )
        found.append((report.best(api.snapshot)[0], peak_bytes(api.snapshot)[0]))
    (few, few_bytes), (many, many_bytes) = found
    report.share("Snapshot of 10,000 instances : of 1,000", many, few, 10)
    ratio = many_bytes / few_bytes
    sizes = (f"{size / 1e6:.2g} MB" for size in (many_bytes, few_bytes))
    report.row("Its peak memory", *sizes, f"{ratio:.3g}x", report.verdict(ratio, 10))


def run(path):
    report.heading("Free rays, passes and snapshots")
    for triangles, target in ((1e5, 1), (1e6, 1.5)):
        scenes.clear()
        ob = subjects.model(path, triangles) if path else subjects.ring(triangles)
        batches(ob, target)
    passes(ob)
    origins = np.random.default_rng(0).normal(size=(10_000_000, 3)) * 4
    peak, found = peak_bytes(lambda: api.cast_rays(ob, origins, (0, 0, 1)))
    extra = (peak - 16 * len(found.face)) / 1e6
    report.row(
        "10M rays, beyond input and result", f"{extra:.0f} MB", "", "", report.verdict(extra, 500)
    )
    snapshots()
