"""Each source of candidates gives what a test of every triangle gives, in a scene that needs it.

That the scene needs it is shown by breaking the source, and seeing the answer change.
"""

import numpy as np
import pytest

from raypick_addon.core.geometry.intersector import intersect
from raypick_addon.core.geometry.rays import normalized
from raypick_addon.core.geometry.view import View, frustum_of
from raypick_addon.core.mesh import batches
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.raster import scanline
from raypick_addon.core.raster.small_triangles import SmallTriangles
from raypick_addon.core.trace import candidates, many_rays, single_ray, splitting
from raypick_addon.core.trace.cylinders import Cylinders
from raypick_addon.core.visibility import view_caster
from tests import shapes
from tests.core.helpers import caster, instances_of, pick

VIEW = View(shapes.look_at((2, -4, 3)), shapes.perspective(zoom=4), 600, 600)


def ring(around):
    vertices, quads = shapes.torus(around, around // 2)
    return instances_of(shapes.mesh_of(vertices, shapes.split(quads)))


def shaft():
    return instances_of(shapes.mesh_of(*shapes.shaft(4000, has_caps=False)))


def cards():
    rng = np.random.default_rng(0)
    corners = rng.uniform(-1, 1, (3000, 1, 3)) + rng.normal(size=(3000, 3, 3)) * 0.4
    return instances_of(shapes.mesh_of_corners(corners))


def swarm(count, size):
    """Instances of one triangle, whose boxes are nearly empty."""
    rng = np.random.default_rng(0)
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, 3] = rng.uniform(-1, 1, (count, 3))
    mesh = shapes.mesh_of_corners([size * np.array([(-1, -1, -1), (1, 1, 1), (0.02, 0, 0)])])
    return InstanceSet([mesh] * count, matrices)


def by_single_rays(instances, points):
    found = [pick(instances, VIEW, x, y, nearest_only=True).hits for x, y in points.T]
    return [(hits[0].instance, hits[0].face) if hits else (-1, -1) for hits in found]


def by_the_first_ray(instances, points):
    """A mesh is swept only at its first search."""
    found = []
    for point in points.T:
        vars(instances.meshes[0].derived)["_values"].clear()
        found += by_single_rays(instances, point[:, None])
    return found


def by_the_rasterizer(instances, points):
    hits = caster(instances, VIEW).at_points(points)
    return list(zip(hits.instance.tolist(), hits.face.tolist(), strict=True))


def by_the_trees(instances, points):
    origin, direction = frustum_of(VIEW).rays.at(*points)
    origins = np.repeat(origin, points.shape[1], axis=1)
    _, ids = many_rays.Tracer(instances, accelerator=None).nearest(origins, normalized(direction))
    return [divmod(each, 1 << 32) if each >= 0 else (-1, -1) for each in ids.tolist()]


def by_every_triangle(instances, points):
    mesh, count = instances.meshes[0], instances.meshes[0].count
    locations = instances.matrices[:, :3, 3].T.repeat(count, axis=1)[:, None]
    corners = np.tile(mesh.corners(slice(None)), instances.count) + locations
    found = []
    for x, y in points.T:
        hits = intersect(*frustum_of(VIEW).rays.one_at(x, y), corners)
        found.append(divmod(int(hits.index[hits.t.argmin()]), count) if len(hits.t) else (-1, -1))
    return found


def nothing(*_arguments, **_options):
    return np.empty(0, np.intp)


def no_pairs(*_arguments):
    return np.empty((2, 0), np.intp)


def no_small_triangles(self, triangles, _progress):
    self.left_over.append(triangles[:0])
    return []


def first_slices(corners, boxes, fractions, slice_boxes=splitting._slice_boxes):
    return slice_boxes(corners, boxes, fractions / 2)


# The scene, how it is searched, with how many rays, and a source with a fault to put in.
SOURCES = {
    "the sweep": (lambda: ring(40), by_the_first_ray, 30, candidates, "_sweep", nothing),
    "the wide tree": (lambda: ring(40), by_single_rays, 30, candidates, "_leaves_within", nothing),
    "cylinders": (shaft, by_single_rays, 30, Cylinders, "may_hit", nothing),
    "the wide tree of instances": (
        lambda: swarm(9000, 0.15),
        by_single_rays,
        30,
        candidates,
        "_leaves_within",
        nothing,
    ),
    "a crowd": (lambda: swarm(2000, 0.5), by_single_rays, 30, single_ray, "candidates_in", nothing),
    "the narrow tree": (lambda: ring(40), by_the_trees, 100, many_rays, "triangles_met", nothing),
    "slices": (shaft, by_the_trees, 100, splitting, "_slice_boxes", first_slices),
    "the top level": (
        lambda: swarm(500, 1),
        by_the_trees,
        100,
        many_rays,
        "instances_met",
        nothing,
    ),
    "bounds": (lambda: ring(40), by_the_rasterizer, 30, scanline, "_by_bounds", no_pairs),
    "rows": (lambda: ring(40), by_the_rasterizer, 100, scanline, "_open_samples", nothing),
    "small triangles": (
        lambda: ring(100),
        by_the_rasterizer,
        100,
        SmallTriangles,
        "pairs",
        no_small_triangles,
    ),
    "front to back": (cards, by_the_rasterizer, 4000, scanline, "_front_to_back", nothing),
    "the sliver tree": (shaft, by_the_rasterizer, 30_000, scanline, "pairs_by_tree", nothing),
    "batches": (lambda: swarm(500, 1), by_the_rasterizer, 100, batches, "_batches", nothing),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_loses_no_hit(name, monkeypatch):
    build, search, count, *fault = SOURCES[name]
    monkeypatch.setattr(view_caster.ViewCaster, "prefers_trees", lambda *_: False)
    points = np.random.default_rng(0).uniform(150, 450, (2, count))
    expected = by_every_triangle(build(), points[:, :100])
    assert search(build(), points)[:100] == expected
    monkeypatch.setattr(*fault)
    assert search(build(), points)[:100] != expected
