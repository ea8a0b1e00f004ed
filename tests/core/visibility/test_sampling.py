"""The quick stage takes what shows at a pixel centre or at its own centre, and nothing covered."""

import numpy as np
import pytest

from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.mesh.triangles import TriangleMesh
from tests import reference, shapes
from tests.core.helpers import caster, instances_of, random_scene, region
from tests.shapes import box


@pytest.mark.parametrize("seed", range(6))
def test_it_is_what_the_reference_sees_at_those_points(seed):
    rng = np.random.default_rng(seed)
    (instances, soup), view = random_scene(rng, 120), shapes.random_view(rng, 20, 14, (2, 5))
    outline, backfaces = rng.uniform(-8, 28, (6, 2)), seed % 3 > 0
    centers = reference.project(view, soup.corners.mean(axis=1))[:, :2]
    samples = [(None, (x + 0.5, y + 0.5)) for x in range(20) for y in range(14)]
    expected, unsure = set(), set()
    for own, (x, y) in [*samples, *zip(soup.labels, centers, strict=True)]:
        if 0 < x < 20 and 0 < y < 14 and reference.is_inside(outline, (x, y)):
            hits, is_unsure = reference.pick_all(soup, view, x, y, backfaces)
            if is_unsure:
                unsure |= {own, *dict(hits)}
            elif hits and own in (None, hits[0][0]):
                expected.add(hits[0][0])
    taken = region(instances, view, outline, backfaces=backfaces, exact=False)
    assert taken - unsure == expected - unsure != set()
    assert taken <= region(instances, view, outline, backfaces=backfaces)


def test_a_quad_is_looked_at_in_its_own_centre_and_a_hairline_gap_needs_the_exact_stage():
    vertices, quads = shapes.grid(8, 1.6)
    triangles = shapes.split(quads).T.astype(np.int32)
    wall = TriangleMesh(vertices.T, triangles, np.arange(128, dtype=np.int32) // 2)
    view, frame = shapes.from_above(size=4), box(0, 0, 4, 4)
    for gap, quick_count in ((0.2, 8), (0.27, 0)):  # The centres of one column are at x = 0.2.
        plates = [shapes.square(1, 5, x=gap + side * 5.001) for side in (-1, 1)]
        cover = shapes.mesh_of(np.vstack(plates), shapes.split([range(4), range(4, 8)]))
        for exact, count in ((False, quick_count), (True, 8)):
            taken = region(instances_of(wall, cover), view, frame, exact=exact)
            assert sum(number == 0 for number, _ in taken) == count


def test_a_face_does_not_peek_out_where_a_pixel_centre_is_on_the_silhouette():
    back, front = (shapes.mesh_of(shapes.square(z, 1), shapes.split([range(4)])) for z in (-1, 0))
    view = shapes.from_above(size=10)  # Pixel centres are at x = -1 and x = 1.
    assert 0 in caster(instances_of(back), view).image().face
    back.rows[:, :2] *= 1 + 2e-7
    back.bounds[:, :2] *= 1 + 2e-7
    askew = View(shapes.look_at((-2e-7, 0, 10), (-2e-7, 0, 0)), shapes.orthographic(), 10, 10)
    assert 0 in caster(instances_of(back, front), askew).image().instance
    assert region(instances_of(back, front), askew, box(0, 0, 10, 10), exact=False) == {
        (1, 0),
        (1, 1),
    }


def test_the_inside_of_a_closed_part_shows_if_it_is_inside_out_or_cut_open():
    """Each is seen through a slit that no sample finds, so only the exact stage can take it."""
    vertices, quads = shapes.torus(12, 6)
    plates = [shapes.square(2, 5, x=0.83 + side * 5.005) for side in (-1, 1)]
    cover = shapes.mesh_of(np.vstack(plates), shapes.split([range(4), range(4, 8)]))

    def seen(triangles, **options):
        ring = shapes.mesh_of(vertices + np.array([0, 0, 1]), triangles)
        view = shapes.from_above(size=4, **options)
        taken = region(InstanceSet([ring, cover], [np.eye(4)] * 2), view, box(0, 0, 4, 4))
        return {face for number, face in taken if number == 0}

    triangles = shapes.split(quads)
    assert seen(triangles[:, ::-1]) == seen(triangles) != set()
    plates_below_the_cut = seen(triangles, clip_planes=[(0, 0, -1, 1)])
    assert (vertices[triangles[sorted(plates_below_the_cut)], 2].max(axis=1) < 1e-6).sum() > 50
