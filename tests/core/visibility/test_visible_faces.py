"""Visible-only regions miss nothing that a finer image shows, and take nothing that is covered."""

import numpy as np
import pytest

from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh import closed_parts
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.regions.polygon import Polygon
from raypick_addon.core.visibility import occlusion_map, refining
from raypick_addon.core.visibility.fragments import Fragments
from raypick_addon.core.visibility.points import are_visible
from raypick_addon.core.visibility.view_caster import ViewCaster
from tests import reference, shapes
from tests.core.helpers import caster, instances_of, region
from tests.shapes import box


def in_a_finer_image(instances, view, outline, backfaces=True, times=8):
    matrices, size = (view.view_matrix, view.projection_matrix), (view.width, view.height)
    finer = View(*matrices, *np.multiply(size, times), clip_planes=view.clip_planes)
    hits = caster(instances, finer, backfaces).image()
    y, x = (np.array(np.divmod(np.arange(len(hits.face)), finer.width)) + 0.5) / times
    shown = (hits.face >= 0) & Polygon(np.array(outline, float)).contains(x, y)
    return set(zip(hits.instance[shown].tolist(), hits.face[shown].tolist(), strict=True))


def flawed_scan(rng, across):
    """Vertices and triangles, with folds, holes, flipped faces, fins and duplicates."""
    vertices, quads = (
        shapes.torus(2 * across, across) if rng.random() < 0.6 else shapes.grid(across)
    )
    vertices += rng.uniform(0, 0.2) * np.sin(rng.uniform(2, 7) * vertices[:, [1, 2, 0]])
    vertices += rng.normal(size=vertices.shape) * rng.choice([0, 0.005, 0.02])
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


@pytest.mark.parametrize("seed", range(16))
def test_random_scans_miss_nothing(seed):
    *_, instances, view, outline = random_case(seed, 40)
    backfaces = seed % 3 > 0
    taken = region(instances, view, outline, backfaces=backfaces)
    assert in_a_finer_image(instances, view, outline, backfaces) - taken == set()


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("seed", range(1, 12, 2))
def test_the_reference_sees_each_face_that_is_taken(seed, exact):
    """Faces that a finer image does not show are looked for by a small box around each."""
    parts, matrices, instances, view, outline = random_case(seed, 24)
    corners, labels = [], []
    for number, ((vertices, triangles), matrix) in enumerate(zip(parts, matrices, strict=True)):
        corners.append(vertices[triangles] @ matrix[:3, :3].T + matrix[:3, 3])
        labels += [(number, face) for face in range(len(triangles))]
    soup = reference.Soup(np.concatenate(corners), labels)
    taken = region(instances, view, outline, exact=exact)
    assert taken
    for label in sorted(taken - in_a_finer_image(instances, view, outline))[:12]:
        x, y = where_it_shows(instances, view, label)
        hits, is_unsure = reference.pick_all(soup, view, x, y)
        assert is_unsure or np.abs(dict(hits).get(label, np.inf) - hits[0][1]).max() < 1e-7


def where_it_shows(instances, view, label):
    """A point on a face with nothing before it, out of many that crowd towards its edges."""
    instance = instances[label[0]]
    corners = instance.to_world(instance.mesh.corners(np.array([label[1]])))[:, :, 0].T
    weights = np.random.default_rng(0).exponential(size=(30_000, 3)) ** 3
    points = weights / weights.sum(axis=1, keepdims=True) @ corners
    shown = points[are_visible(caster(instances, view), points.T)]
    assert len(shown), label
    return reference.project(
        view, shown[np.argmin(np.abs(shown - shown.mean(axis=0)).sum(axis=1))]
    )[:2]


@pytest.mark.parametrize("projection", [shapes.orthographic(), shapes.perspective(zoom=5)])
@pytest.mark.parametrize("gap", [0.3, 0.01, 0])
def test_a_wall_behind_a_grille(projection, gap):
    """The gap is in pixels. Every other column of the wall has none before it."""
    starts, width = np.arange(-3, 3, 0.5) + 0.137, 0.5 - gap * 0.04
    bars = [[(x, -3, 0), (x + width, -3, 0), (x + width, 3, 0), (x, 3, 0)] for x in starts]
    grille = shapes.mesh_of(np.reshape(bars, (-1, 3)), shapes.split(np.arange(48).reshape(-1, 4)))
    vertices, quads = shapes.grid(12, 1.5)
    wall = shapes.mesh_of(vertices - (0, 0, 0.01), shapes.split(quads))
    wall.faces //= 2
    taken = region(instances_of(grille, wall), shapes.from_above(projection), box(0, 0, 100, 100))
    assert sorted(face for number, face in taken if number) == [*range(0, 144 * (gap > 0), 2)]


def test_water_that_shows_only_in_a_pit_of_the_ground():
    vertices, quads = shapes.grid(60, 1.9)
    vertices[61 * 17 + 40, 2] = -0.101
    water = shapes.mesh_of(shapes.square(-0.1, 1.5), shapes.split([range(4)]))
    ground = shapes.mesh_of(vertices, shapes.split(quads))
    taken = region(instances_of(ground, water), shapes.from_above(size=20), box(0, 0, 20, 20))
    assert [face for number, face in taken if number] == [0]


@pytest.mark.parametrize("is_merged", [True, False])
def test_the_back_of_a_noisy_model_needs_few_rays(is_merged, monkeypatch):
    vertices, quads = shapes.torus(400, 200)
    vertices += np.random.default_rng(0).normal(size=vertices.shape) * 0.002
    triangles, hidden, hides = shapes.split(quads), [], occlusion_map.OcclusionMap.hides
    mesh = (
        shapes.mesh_of(vertices, triangles)
        if is_merged
        else shapes.mesh_of_corners(vertices[triangles])
    )
    monkeypatch.setattr(
        occlusion_map.OcclusionMap, "hides", lambda *a: hidden.append(hides(*a)) or hidden[-1]
    )
    view = View(shapes.look_at((1, -3, 3)), shapes.perspective(zoom=2.5), 400, 400)
    taken = region(instances_of(mesh), view, box(0, 0, 400, 400))
    assert np.concatenate(hidden)[: mesh.count].sum() > 0.5 * (mesh.count - len(taken))


def test_a_shaft_of_slivers_with_caps():
    vertices, triangles = shapes.shaft(700)
    instances = instances_of(shapes.mesh_of(vertices, triangles))
    view = View(shapes.look_at((2, -4, 3)), shapes.perspective(), 200, 200)
    taken = region(instances, view, box(0, 0, 200, 200))
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    looks_at_us = np.einsum("ij,ij->i", np.cross(b - a, c - a), (2, -4, 3) - a) > 0
    assert len(taken ^ {(0, face) for face in np.flatnonzero(looks_at_us).tolist()}) <= 2


@pytest.fixture
def rays(monkeypatch):
    """How many rays each batch of a view had."""
    counts, hits = [], ViewCaster.hits

    def counting(self, samples, *arguments, **options):
        counts.append(samples.count)
        return hits(self, samples, *arguments, **options)

    monkeypatch.setattr(ViewCaster, "hits", counting)
    return counts


def test_the_rays_for_slivers_behind_slivers_grow_no_faster_than_their_number(rays):
    view, totals = View(shapes.look_at((2, -4, 3)), shapes.perspective(zoom=4), 900, 900), []
    for sides in (300, 3000):
        region(instances_of(shapes.mesh_of(*shapes.shaft(sides))), view, box(0, 0, 900, 900))
        totals.append(sum(rays) - sum(totals))
    assert totals[1] < 10 * totals[0]


@pytest.mark.parametrize("seed", range(4))
def test_shafts_that_cross_and_pierce_each_other(seed, monkeypatch):
    sampled, along = [], Fragments.points_along
    monkeypatch.setattr(Fragments, "points_along", lambda *a: sampled.append(1) or along(*a))
    monkeypatch.setattr(refining, "SLICE_FRACTION", 1 / 8)  # As if they had far more sides.
    rng = np.random.default_rng(seed)
    matrices = [shapes.random_matrix(rng) for _ in range(3)]
    for matrix in matrices:
        matrix[:3, 3] *= 0.4
    monkeypatch.setattr(closed_parts, "MIN_VOLUME", 2)  # Or their backs would need no rays.
    instances = InstanceSet([shapes.mesh_of(*shapes.shaft(250))] * 3, matrices)
    projection = shapes.perspective(zoom=4) if seed % 2 else shapes.orthographic(half=1.3)
    view, outline = View(shapes.look_at((2, -4, 3)), projection, 200, 200), box(0, 0, 200, 200)
    taken = region(instances, view, outline)
    assert (in_a_finer_image(instances, view, outline) - taken, bool(sampled)) == (set(), True)
    monkeypatch.setattr(refining, "SLICE_FRACTION", 0)
    assert len(taken ^ region(instances, view, outline)) < 10


def test_the_far_cap_of_a_shaft_does_not_peek_out_along_its_axis():
    vertices, triangles = shapes.shaft(1000)
    upright = vertices @ shapes.look_at((1, 0.2, 0.8))[:3, :3].T
    upright[2000, :2] = 0.25, 0  # So that its fan crosses the near one.
    instances = instances_of(shapes.mesh_of(upright, triangles))
    view = shapes.from_above(shapes.orthographic(half=0.4), size=400)
    assert region(instances, view, box(0, 0, 400, 400)) == {(0, i) for i in range(3000, 4000)}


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


def test_a_steep_wall_that_is_edge_on_is_not_taken():
    vertices, quads = shapes.grid(100, 1.9)
    vertices[vertices[:, 0] > 0, 2] = -1e4
    instances = instances_of(shapes.mesh_of(vertices, shapes.split(quads)))
    view = shapes.from_above(shapes.orthographic(far=1e5), size=20)
    taken = region(instances, view, box(0, 0, 20, 20))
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
