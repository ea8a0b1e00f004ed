"""Settling triangles by tile must take what rays alone would take."""

import numpy as np
import pytest

from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.numeric.progress import no_progress
from raypick_addon.core.raster import screen_bounds
from raypick_addon.core.regions.polygon import Polygon
from raypick_addon.core.visibility import tile_culling
from tests import reference, shapes
from tests.core.helpers import instances_of, rasterizer, region
from tests.shapes import box


@pytest.fixture(autouse=True)
def small_meshes_count_as_dense(monkeypatch):
    monkeypatch.setattr(tile_culling, "MIN_TRIANGLES", 1)
    monkeypatch.setattr(tile_culling, "MAX_UNSETTLED", 1)
    monkeypatch.setattr(screen_bounds, "MIN_TRIANGLES", 100)


def survey(instances, view, outline, backfaces=True):
    engine, polygon = rasterizer(instances, view, backfaces), Polygon(np.array(outline, float))
    projections = dict(engine.projections(polygon.low, polygon.high))
    return tile_culling.survey(engine, projections, polygon, no_progress)


def by_rays_alone(*arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tile_culling, "MIN_TRIANGLES", np.inf)
        return region(*arguments, **options)


def flawed_scan(rng, across):
    """Vertices and triangles, with folds, holes, flipped faces, fins and duplicates."""
    vertices, quads = (
        shapes.torus(2 * across, across) if rng.random() < 0.6 else shapes.grid(across)
    )
    vertices += rng.uniform(0, 0.2) * np.sin(rng.uniform(2, 7) * vertices[:, [1, 2, 0]])
    triangles = shapes.split(quads)
    holes, flipped, doubled, fins = rng.integers(len(triangles), size=(4, 8))
    triangles[flipped] = triangles[flipped, ::-1]
    tips = vertices[triangles[fins, 0]] + rng.normal(size=(8, 3)) * 0.1
    extra = np.column_stack([triangles[fins, :2], len(vertices) + np.arange(8)])
    kept = np.vstack([np.delete(triangles, holes, axis=0), triangles[doubled], extra])
    return np.vstack([vertices, tips]).astype(np.float32), kept


def random_case(seed, across):
    rng = np.random.default_rng(seed)
    parts = [flawed_scan(rng, across) for _ in range(rng.integers(1, 3))]
    if rng.random() < 0.4:
        parts.append(
            (shapes.random_triangles(rng, 20)[2:].reshape(-1, 3), np.arange(54).reshape(-1, 3))
        )
    matrices = [shapes.random_matrix(rng) for _ in parts]
    view = shapes.random_view(rng, 120, 90, distance=(2, 5))
    outline = box(-7, -7, 200, 200) if seed % 2 else rng.uniform(-20, 140, (6, 2))
    instances = InstanceSet([shapes.mesh_of(*instance) for instance in parts], matrices)
    return parts, matrices, instances, view, outline


def test_random_scans_give_what_rays_give():
    settled = 0
    for seed in range(40):
        _, _, instances, view, outline = random_case(seed, 60)
        backfaces = seed % 3 > 0
        expected = by_rays_alone(instances, view, outline, backfaces=backfaces)
        assert region(instances, view, outline, backfaces=backfaces) == expected, seed
        if found := survey(instances, view, outline, backfaces):
            settled += sum(map(len, found.visible.values()))
    assert settled > 20_000


@pytest.mark.parametrize("seed", [1, 3, 5, 7])
def test_the_reference_sees_all_of_a_seen_triangle_and_none_of_a_hidden_one(seed):
    parts, matrices, instances, view, outline = random_case(seed, 40)
    corners, labels = [], []
    for number, ((vertices, triangles), matrix) in enumerate(zip(parts, matrices, strict=True)):
        corners.append(vertices[triangles] @ matrix[:3, :3].T + matrix[:3, 3])
        labels += [(number, face) for face in range(len(triangles))]
    soup = reference.Soup(np.concatenate(corners), labels)
    found, rng, outcomes = survey(instances, view, outline), np.random.default_rng(seed), []
    for index in rng.permutation(len(labels))[:300]:
        number, face = labels[index]
        x, y, _ = reference.project(view, rng.dirichlet([0.3] * 3) @ soup.corners[index])
        if face not in found.unsettled.get(number, ()) and 0 < x < 120 and 0 < y < 90:
            hits, _ = reference.pick_all(soup, view, x, y)
            outcomes.append(face in found.visible.get(number, ()))
            assert outcomes[-1] == (bool(hits) and hits[0][0] == (number, face))
    assert any(outcomes)


@pytest.mark.parametrize("projection", [shapes.orthographic(), shapes.perspective(zoom=5)])
def test_a_face_shows_through_a_hole_far_smaller_than_a_pixel(projection):
    vertices, quads = shapes.grid(120, 1.9)
    triangles = shapes.split(quads)
    view, hole = shapes.from_above(projection, size=12), 2 * (120 * 47 + 71)
    # Along the rays, so that each face is right behind its twin.
    scale = 1.1 if projection[3, 2] else 1
    behind = shapes.mesh_of(vertices * scale - (0, 0, 1), triangles)
    instances = instances_of(shapes.mesh_of(vertices, np.delete(triangles, hole, axis=0)), behind)
    taken = region(instances, view, box(0, 0, 12, 12))
    assert [face for instance, face in taken if instance == 1] == [hole]
    assert len(taken) == len(triangles)
    assert len(survey(instances, view, box(0, 0, 12, 12)).unsettled[1]) < len(triangles) / 4


def test_most_of_a_closed_model_needs_no_ray():
    vertices, quads = shapes.torus(400, 200)
    mesh = shapes.mesh_of(vertices, shapes.split(quads))
    view = View(shapes.look_at((1, -3, 3)), shapes.perspective(zoom=2.5), 400, 400)
    assert len(survey(instances_of(mesh), view, box(0, 0, 400, 400)).unsettled[0]) < mesh.count / 3


def test_a_steep_wall_that_is_edge_on_is_not_taken():
    vertices, quads = shapes.grid(100, 1.9)
    vertices[vertices[:, 0] > 0, 2] = -1e4
    instances = instances_of(shapes.mesh_of(vertices, shapes.split(quads)))
    view = shapes.from_above(shapes.orthographic(far=1e5), size=20)
    taken = region(instances, view, box(0, 0, 20, 20))
    assert taken == by_rays_alone(instances, view, box(0, 0, 20, 20))
    assert len(taken) == 2 * 100 * 99


def test_a_loose_speck_that_is_edge_on_is_not_taken():
    vertices, quads = shapes.grid(100, 0.5)
    speck = [(1.5, 1.5, 0), (1.51, 1.5, 0), (1.5, 1.5, 0.01)]
    triangles = np.vstack([shapes.split(quads), len(vertices) + np.arange(3)])
    instances = instances_of(shapes.mesh_of(np.vstack([vertices, speck]), triangles))
    assert region(instances, shapes.from_above(), box(0, 0, 100, 100)) == {
        (0, i) for i in range(20_000)
    }


def test_a_dent_in_one_of_two_coincident_sheets_is_hidden():
    vertices, quads = shapes.grid(100, 1.9)
    triangles, dented, dents = shapes.split(quads), vertices.copy(), 101 * 33 + np.arange(20, 80, 7)
    dented[dents, 2] = -0.01
    instances = instances_of(shapes.mesh_of(vertices, triangles), shapes.mesh_of(dented, triangles))
    taken = region(instances, shapes.from_above(size=10), box(0, 0, 10, 10))
    hidden = {(1, face) for face in range(len(triangles))} - taken
    assert hidden == {(1, face) for face in np.flatnonzero(np.isin(triangles, dents).any(axis=1))}


def test_a_pile_of_large_faces_is_left_to_rays():
    vertices, quads = shapes.grid(60, 1.9)
    pile = shapes.mesh_of_corners([shapes.square(-z, 9)[:3] for z in np.linspace(1, 2, 500)])
    instances = instances_of(shapes.mesh_of(vertices, shapes.split(quads)), pile)
    assert survey(instances, shapes.from_above(), box(0, 0, 100, 100)) is None
