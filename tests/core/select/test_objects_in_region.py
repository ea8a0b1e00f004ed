"""A region takes an object exactly when it would take one of its elements."""

import numpy as np
import pytest

from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.numeric.progress import finish
from raypick_addon.core.regions.polygon import Polygon
from raypick_addon.core.select.objects_in_region import objects_touching
from raypick_addon.core.select.region import RegionQuery
from raypick_addon.core.visibility.view_caster import ViewCaster
from tests import shapes
from tests.core.helpers import caster, region
from tests.shapes import box


def objects(instances, owners, view, outline, backfaces=True, **options):
    query = RegionQuery(caster(instances, view, backfaces), **options)
    found = finish(objects_touching(query, Polygon(np.array(outline, float)), np.array(owners)))
    return {owners[number] for number in found}


def placed(locations, scale=1.0):
    matrices = np.tile(np.diag([scale, scale, scale, 1]), (len(locations), 1, 1))
    matrices[:, :3, 3] = locations
    return matrices


def ring(around=12, across=6):
    vertices, quads = shapes.torus(around, across)
    return shapes.mesh_of(vertices, shapes.split(quads))


@pytest.mark.parametrize("seed", range(6))
def test_random_crowds_beside_their_faces(seed):
    rng = np.random.default_rng(seed)
    matrices = np.array([shapes.random_matrix(rng) for _ in range(40)])
    matrices[2:, :3, :3] *= 10 ** rng.uniform(-2.5, -0.7, (38, 1, 1))
    instances, owners = InstanceSet([ring()] * 40, matrices), rng.integers(30, size=40).tolist()
    view, outline = shapes.random_view(rng, distance=(2, 4)), rng.uniform(-20, 60, (5, 2))
    backfaces = seed % 2 == 0
    for through in (True, False):
        faces = region(instances, view, outline, through=through, backfaces=backfaces)
        expected = {owners[number] for number, _ in faces}
        assert objects(instances, owners, view, outline, backfaces, through=through) == expected
    faces = region(instances, view, outline, backfaces=backfaces, exact=False)
    quick = objects(instances, owners, view, outline, backfaces, exact=False)
    assert {owners[number] for number, _ in faces} <= quick <= expected


@pytest.fixture
def rays(monkeypatch):
    counts, hits = [], ViewCaster.hits

    def counting(self, samples, *arguments, **options):
        counts.append(samples.count)
        return hits(self, samples, *arguments, **options)

    monkeypatch.setattr(ViewCaster, "hits", counting)
    return counts


def forest_and_plate(height):
    """A hundred million triangles in the first object, and a plate as the second."""
    places = np.random.default_rng(0).uniform(-1, 1, (10_000, 3)) * (1, 1, 0)
    plate = shapes.mesh_of(shapes.square(0, 3), shapes.split([range(4)]))
    matrices = np.vstack([placed(places, 0.01), placed([(0, 0, height)])])
    return InstanceSet([ring(100, 50)] * 10_000 + [plate], matrices), [0] * 10_000 + [1]


def test_the_search_of_a_forest_ends_at_the_first_proof(rays):
    view = View(shapes.look_at((0, -2, 3)), shapes.perspective(), 1000, 1000)
    assert objects(*forest_and_plate(-0.1), view, box(0, 0, 1000, 1000)) == {0, 1}
    assert sum(rays) < 5000


def test_a_forest_under_a_roof_is_proved_hidden_by_its_boxes(rays):
    view = View(shapes.look_at((0, -1, 5)), shapes.perspective(), 100, 100)
    assert objects(*forest_and_plate(0.5), view, box(0, 0, 100, 100)) == {1}
    assert sum(rays) < 500_000


def test_only_the_exact_stage_finds_an_object_behind_a_hairline_gap():
    plates = [shapes.square(2, 5, x=0.83 + side * 5.005) for side in (-1, 1)]
    cover = shapes.mesh_of(np.vstack(plates), shapes.split([range(4), range(4, 8)]))
    instances = InstanceSet([cover, ring(), ring()], placed([(0, 0, 0), (0, 0, 0), (-1, 0, -1)]))
    for exact, expected in ((False, {0}), (True, {0, 1})):
        found = objects(
            instances, [0, 1, 2], shapes.from_above(size=4), box(0, 0, 4, 4), exact=exact
        )
        assert found == expected
