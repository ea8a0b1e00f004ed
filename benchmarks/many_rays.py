"""Whole images and regions."""

import bpy  # noqa: F401  isort: skip
import bmesh
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from benchmarks import report, subjects
from benchmarks.embree import Embree
from benchmarks.subjects import HEIGHT, WIDTH
from raypick_addon import api
from raypick_addon.core.regions.shapes import capsule
from tests import shapes


def ray_loop(tree, eye, directions):
    eye, directions, cast = Vector(eye), list(map(Vector, directions)), tree.ray_cast

    def loop():
        return [cast(eye, direction)[2] for direction in directions]

    return loop


def image(ob):
    view, (vertices, faces) = subjects.view(), subjects.arrays(ob)
    y, x = np.mgrid[:HEIGHT, :WIDTH].reshape(2, -1) + 0.5
    eye, directions = subjects.rays(view, np.column_stack([x, y]))
    origins = np.tile(eye, (len(directions), 1))
    loop = ray_loop(BVHTree.FromBMesh(bmesh.from_edit_mesh(ob.data)), eye, directions)

    def build_embree():
        return Embree(vertices, faces)

    embree = build_embree().caster(origins, directions)
    agreement = embree() == api.face_map(ob, view).face.ravel()
    assert agreement.mean() > 0.999

    ours, looped, built = report.best(
        lambda: api.face_map(ob, view),
        loop,
        embree,
        repeats=3,
    )
    cold, embree_cold = report.best(
        lambda: api.face_map(ob, view),
        lambda: build_embree().caster(origins, directions)(),
        before=lambda: subjects.nudge(ob),
        repeats=3,
    )
    report.speedup("1920x1080 `face_map` : a `ray_cast` loop, tree built", ours, looped, 4)
    report.speedup("The same : Embree, scene built", ours, built)
    report.speedup("The same after an edit : Embree with its build", cold, embree_cold)


def regions(ob):
    view, (vertices, faces) = subjects.view(), subjects.arrays(ob)
    eye, _ = subjects.rays(view, [(0, 0)])
    tree = BVHTree.FromBMesh(bmesh.from_edit_mesh(ob.data))
    spots = subjects.points_on(ob, view, 10)

    frame = shapes.box(0, 0, WIDTH, HEIGHT)

    def select(polygons):
        return lambda: [api.faces_in_region(ob, view, polygon) for polygon in polygons]

    whole, looped, boxes, steps = report.best(
        select([frame]),
        ray_loop(tree, eye, vertices[faces].mean(axis=1) - eye),
        select([shapes.box(x - 25, y - 25, x + 25, y + 25) for x, y in spots]),
        select([capsule((x, y), (x + 10, y + 5), 25) for x, y in spots]),
        repeats=3,
    )
    report.share("Visible-only box over it all : a `ray_cast` to each face", whole, looped)
    report.share("50 px box : the box over it all", boxes / 10, whole, 0.05)
    report.share("Brush step, radius 25 : the box over it all", steps / 10, whole, 0.05)
