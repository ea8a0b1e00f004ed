"""Surfaces, unseen faces, and regions on hard meshes."""

import math

import bpy  # isort: skip
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from benchmarks import hovering, many_rays, report, subjects
from benchmarks.subjects import HEIGHT, WIDTH
from raypick_addon import api
from raypick_addon.ui import hover
from tests import scenes, shapes

FRAME = shapes.box(0, 0, WIDTH, HEIGHT)


def tree_of(ob):
    return BVHTree.FromObject(ob, bpy.context.evaluated_depsgraph_get())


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


def unseen(name, ob):
    vertices, faces = subjects.arrays(ob)
    cast, centers = tree_of(ob).ray_cast, vertices[faces].mean(axis=1)
    directions = np.random.default_rng(0).normal(size=centers.shape)
    rays = list(zip(map(Vector, centers + 1e-4 * directions), map(Vector, directions), strict=True))
    ours, once = report.best(
        lambda: api.unseen_faces(ob),
        lambda: [cast(origin, direction)[2] for origin, direction in rays],
        before=ob.data.update,
        repeats=2,
    )
    share = len(api.unseen_faces(ob)[ob]) / len(faces)
    report.share(f"Unseen faces of {name} ({share:.0%}) : 16 `ray_cast` a face", ours, 16 * once, 1)


def noisy_scan(path):
    scenes.clear()
    ob, view = subjects.model(path) if path else subjects.ring(1e6), subjects.view()
    vertices, faces = subjects.arrays(ob)
    edge = np.median(np.linalg.norm(vertices[faces[:, 0]] - vertices[faces[:, 1]], axis=1))
    vertices += np.random.default_rng(0).normal(size=vertices.shape) * edge / 10
    scenes.clear()
    objects = [scenes.add(vertices, faces), scenes.add(shapes.square(z=-1.5, half=5), [range(4)])]
    eye, _ = subjects.rays(view, [(0, 0)])
    times = report.best(
        lambda: api.faces_in_region(objects, view, FRAME),
        many_rays.ray_loop(tree_of(objects[0]), eye, vertices[faces].mean(axis=1) - eye),
        repeats=3,
    )
    report.share("Box over a noisy scan with a floor : a `ray_cast` to each face", *times, 1)


def slivers():
    for has_caps, counts in ((False, (50_000, 5000)), (True, (2000, 200)), (True, (20_000, 2000))):
        scenes.clear()
        shafts = [scenes.add(*shapes.shaft(sides, has_caps)) for sides in counts]
        boxes = (lambda ob=ob: api.faces_in_region(ob, subjects.view(), FRAME) for ob in shafts)
        name = f"Box over a shaft of {counts[0]:,} sides{' with fans as caps' * has_caps}"
        report.share(f"{name} : of {counts[1]:,}", *report.best(*boxes, repeats=2), 10)


def run(path):
    report.heading("Clean-up")
    surface()
    scenes.clear()
    unseen("a part with bores", scenes.add_bored_block(256, 60))
    scenes.clear()
    vertices, faces = subjects.arrays(subjects.ring(1e5))
    inner, quads = shapes.torus(316, 158)
    core = inner[:, :2] / np.linalg.norm(inner[:, :2], axis=1, keepdims=True)
    inner = (inner + np.pad(core, ((0, 0), (0, 1)))) / 2
    both = np.vstack([vertices, inner]), np.vstack([faces, shapes.split(quads) + len(vertices)])
    unseen("a ring sealed in another", scenes.add(*both))
    noisy_scan(path)
    slivers()
