from itertools import pairwise

import numpy as np
import pytest

from raypick_addon.core.numeric.progress import finish
from raypick_addon.core.regions.polygon import Polygon
from raypick_addon.core.regions.shapes import capsule
from raypick_addon.core.regions.union import Union
from raypick_addon.core.select.region import RegionQuery
from raypick_addon.core.select.stroke import Stroke
from tests import reference, shapes
from tests.core.helpers import caster, instances_of, region
from tests.shapes import box


def painted(instances, outlines, rule="ENCLOSE", through=False):
    stroke = Stroke(RegionQuery(caster(instances, shapes.from_above()), through=through), rule)
    steps = [finish(stroke.add(Polygon(np.array(outline, float)))) for outline in outlines]
    return {
        (instance, face) for step in steps for instance, faces in step.items() for face in faces
    }


def grid(count):
    vertices, quads = shapes.grid(count, 1.9)
    return vertices[shapes.split(quads)]


def distances(points, path):
    found = []
    for start, end in pairwise(path):
        shares = ((points - start) @ (end - start) / ((end - start) ** 2).sum()).clip(0, 1)
        found.append(np.linalg.norm(points - start - shares[..., None] * (end - start), axis=-1))
    return np.min(found, axis=0)


@pytest.mark.parametrize("seed", range(8))
def test_a_face_is_enclosed_when_all_of_it_is_within_the_radius_of_the_path(seed):
    rng, corners, radius = np.random.default_rng(seed), grid(10), 6
    # Whole pixels, as from a mouse, so that many edges coincide.
    path = 50.5 + np.cumsum(rng.choice([-12, -6, 6, 12], (30, 2)) * (1, seed % 2 + 1), axis=0) % 48
    path = path - 24 + [(0, 0), (seed % 3, 0)] * 15
    weights = np.array([(i, j, 30 - i - j) for i in range(31) for j in range(31 - i)]) / 30
    points = weights @ reference.project(shapes.from_above(), corners)[..., :2]
    farthest = distances(points, path).max(axis=1)
    steps = [capsule(start, end, radius) for start, end in pairwise(path)]
    taken = {face for _, face in painted(instances_of(shapes.mesh_of_corners(corners)), steps)}
    surely = set(np.flatnonzero(farthest < radius - 0.4))
    assert len(surely) > 10
    assert surely <= taken <= set(np.flatnonzero(farthest <= radius))


@pytest.mark.parametrize("rule", ["TOUCH", "CENTER", "ENCLOSE"])
@pytest.mark.parametrize("through", [False, True])
def test_slow_and_fast_strokes_take_the_same(rule, through):
    instances = instances_of(shapes.mesh_of_corners(grid(9)))
    slow = [capsule((x, 47), (x + 1, 47), 13) for x in [*range(20, 70), *range(69, 20, -1)]]
    expected = region(
        instances, shapes.from_above(), capsule((20, 47), (70, 47), 13), rule, through
    )
    assert expected
    assert painted(instances, slow, rule, through) == expected


def test_painting_to_and_fro_adds_no_edges():
    union, counts = Union(), []
    for _ in range(4):
        for start, end in pairwise([*range(10), *range(10, -1, -1)]):
            union.add(Polygon(capsule((start + 0.5, 7.5), (end + 0.5, 7.5), 25)))
        counts.append(union.starts.shape[1])
    assert counts == [counts[0]] * 4
    whole = Polygon(capsule((0.5, 7.5), (10.5, 7.5), 25))
    perimeters = [np.hypot(*(shape.ends - shape.starts)).sum() for shape in (union, whole)]
    assert perimeters[0] == pytest.approx(perimeters[1])


def test_a_gap_far_smaller_than_a_pixel_counts_and_a_seam_does_not():
    instances = instances_of(shapes.mesh_of_corners(grid(1)[:1]))
    around = [
        box(0, 0, 100, 30),
        box(0, 30.01, 100, 100),
        box(0, 9, 70, 90),
        box(70.01, 9, 100, 90),
    ]
    assert not painted(instances, around)
    assert painted(instances, [*around, box(70, 30, 70.01, 30.01)]) == {(0, 0)}


def test_a_face_that_showed_earlier_may_be_completed_under_cover():
    plate = shapes.mesh_of(shapes.square(1, 5, x=4.8), shapes.split([range(4)]))
    instances = instances_of(shapes.mesh_of_corners(grid(1)[:1]), plate)
    halves = [box(0, 0, 50, 100), box(50, 0, 100, 100)]
    assert painted(instances, halves) == painted(instances, halves[::-1]) == {(0, 0)}
