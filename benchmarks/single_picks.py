"""One ray at a time: after an edit, warm, on hard shapes and at ten times the size."""

import tracemalloc

import bpy  # isort: skip
import bmesh
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from benchmarks import report, subjects
from raypick_addon import api
from raypick_addon.scene.cache import CACHE
from tests import scenes, shapes


def picker(objects, view, points):
    return lambda: [api.pick(objects, view, x, y) for x, y in points]


def caster(view, points):
    eye, directions = subjects.rays(view, points)
    eye, directions = Vector(eye), list(map(Vector, directions))
    return lambda tree: [tree.ray_cast(eye, direction) for direction in directions]


def after_an_edit(ob, first_target, batch_target):
    view = subjects.view()
    points = subjects.points_on(ob, view, 201)
    bm, cast = bmesh.from_edit_mesh(ob.data), caster(view, points[1:])

    def build_and_cast():
        tree = BVHTree.FromBMesh(bm)
        return tree, cast(tree)

    first, build, batch, build_and_batch = report.best(
        picker(ob, view, points[:1]),
        lambda: BVHTree.FromBMesh(bm),
        picker(ob, view, points),
        build_and_cast,
        before=lambda: subjects.nudge(ob),
    )
    report.share("First pick after an edit : `BVHTree.FromBMesh`", first, build, first_target)
    work = "That and 200 more : that build and 200 `ray_cast`"
    report.share(work, batch, build_and_batch, batch_target)


def every_triangle(corner, edge1, edge2, origin, direction):
    """Textbook Möller-Trumbore, with the edges already worked out."""
    p, offset = np.cross(direction, edge2), origin - corner
    q = np.cross(offset, edge1)
    with np.errstate(all="ignore"):
        scale = 1 / np.einsum("ij,ij->i", edge1, p)
        u, v = np.einsum("ij,ij->i", offset, p) * scale, q @ direction * scale
        t = np.einsum("ij,ij->i", edge2, q) * scale
        return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf).argmin()


def warm(ob, small):
    view = subjects.view()
    points, small_points = subjects.points_on(ob, view), subjects.points_on(small, view)
    tree, cast = BVHTree.FromBMesh(bmesh.from_edit_mesh(ob.data)), caster(view, points)
    vertices, faces = subjects.arrays(ob)
    a, b, c = vertices[faces.T]
    eye, directions = subjects.rays(view, points)
    prepared = a, b - a, c - a, eye, directions[0]
    assert every_triangle(*prepared) == api.pick(ob, view, *points[0]).face

    large, little, in_c, brute = report.best(
        picker(ob, view, points),
        picker(small, view, small_points),
        lambda: cast(tree),
        lambda: every_triangle(*prepared),
    )
    report.speedup("Warm pick : every triangle in numpy", large / 200, brute, 300)
    report.share("Warm pick : the same on 100k triangles", large / 200, little / 200, 2)
    report.share("Warm pick : one `BVHTree.ray_cast`", large / 200, in_c / 200)


def two_picks(ob):
    """From an empty cache, they read the mesh and index it."""
    view = subjects.view()
    return picker(ob, view, subjects.points_on(ob, view, 2))


def blenders_copy(ob):
    """The part of a read that is Blender's own work."""

    def copy():
        scratch = bpy.data.meshes.new("Scratch")
        bmesh.from_edit_mesh(ob.data).to_mesh(scratch)
        bpy.data.meshes.remove(scratch)

    return copy


def bytes_per_triangle(ob):
    """Held, and at the peak."""
    count, work = len(ob.data.polygons), two_picks(ob)
    CACHE.clear()
    tracemalloc.start()
    work()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / count, (peak + scratch_mesh_bytes(ob)) / count


def scratch_mesh_bytes(ob):
    """What Blender's own short-lived copy holds, which tracemalloc cannot see."""
    mesh = ob.data
    # Position; edge; vertex and edge of a corner; offset, corners and polygon of a triangle.
    return (
        13 * len(mesh.vertices)
        + 9 * len(mesh.edges)
        + 8 * len(mesh.loops)
        + 22 * len(mesh.polygons)
    )


def scaling():
    report.heading("From 1M to 10M triangles, per triangle")
    scenes.clear()
    rings = subjects.ring(1e6), subjects.ring(1e7)
    scenes.edit(*rings)
    time1, time10, copy1, copy10 = report.best(
        *map(two_picks, rings), *map(blenders_copy, rings), before=CACHE.clear
    )
    report.share("Reading and indexing a million : at 1M", time10 / 10, time1, 1.5)
    report.share("Of that, Blender's `to_mesh` : at 1M", copy10 / 10, copy1)
    (held1, peak1), (held10, peak10) = map(bytes_per_triangle, rings)
    for work, large, small, limit in (
        ("held", held10, held1, 80),
        ("at the peak", peak10, peak1, 250),
    ):
        report.row(f"Bytes {work}, at 1M", f"{small:.0f}", "", "", report.verdict(small, limit))
        ratio = large / small
        cells = f"{large:.0f}", f"{small:.0f}", f"{ratio:.2f}x", report.verdict(ratio, 1.5)
        report.row(f"Bytes {work} : at 1M", *cells)


def hard_subjects():
    """(name, objects, half the width of the square that is aimed at)"""
    vertices, quads = shapes.grid(500, half=1e-3)
    floor = shapes.square(z=-1, half=1e4)
    speck = scenes.add([*vertices, *floor], np.vstack([quads, np.arange(4) + len(vertices)]))
    yield "500k triangles in 2 mm of a 20 km scene", [speck], 1e-3
    vertices, quads = shapes.torus(2, 50_000)
    vertices[:, 0] = np.sign(vertices[:, 0]) * 3
    vertices[:, 1] = np.tile(0.4 * np.cos(np.arange(50_000) * 2 * np.pi / 50_000), 2)
    turn = shapes.look_at((1, 1, 1))[:3, :3]
    yield "100k slivers of a slanted shaft", [scenes.add(vertices @ turn, quads[:50_000])], 0.25
    yield "5,000 coincident quads", [scenes.add_squares(*[0] * 5000)], 0.9
    angles = np.arange(10_000) * 2 * np.pi / 10_000
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    yield "One n-gon of 10,000 corners", [scenes.add(circle, [range(10_000)])], 0.7
    places = [(x * 0.1 - 0.95, y * 0.1 - 0.45, 0) for x in range(20) for y in range(10)]
    yield (
        "200 objects of 5,000 triangles",
        [scenes.add_grid(50, 0.05, location=p) for p in places],
        0.45,
    )


def hard_shapes():
    report.heading("Hard shapes: a warm pick, beside one on the 1M-triangle ring")
    scenes.clear()
    ring, view = scenes.edit(subjects.ring(1e6)), subjects.view()
    [usual] = report.best(picker(ring, view, subjects.points_on(ring, view)))
    scenes.clear()
    for name, objects, half in hard_subjects():
        scenes.edit(*objects)
        above = shapes.from_above(shapes.orthographic(half=half))
        picks = picker(objects, above, np.random.default_rng(0).uniform(0, 100, (200, 2)).tolist())
        assert all(picks())
        report.share(name, report.best(picks)[0] / 200, usual / 200)
        bpy.ops.object.mode_set(mode="OBJECT")
