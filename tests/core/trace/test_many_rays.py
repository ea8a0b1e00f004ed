"""Batches of free rays, beside one ray at a time and beside the reference."""

import numpy as np
import pytest

from raypick_addon.core.geometry.rays import normalized
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.trace.many_rays import Tracer
from tests import reference, shapes
from tests.core.helpers import cast, crowd, instances_of, random_scene


def assert_as_single_rays(instances, origins, directions, limits=(0, np.inf), backfaces=True):
    directions, tracer = normalized(directions.T), Tracer(instances, *limits, backfaces)
    depths, ids = tracer.nearest(origins.T, directions)
    assert (tracer.are_blocked(origins.T, directions) == (ids >= 0)).all()
    for origin, direction, t, found in zip(origins, directions.T, depths, ids, strict=True):
        hits = cast(instances, origin, direction, backfaces=backfaces, distances=limits).hits
        assert [hit[:3] for hit in hits[:1]] == [(t, *divmod(found, 1 << 32))] * int(found >= 0)
    return ids


@pytest.mark.parametrize("seed", range(6))
def test_random_scenes(seed):
    rng = np.random.default_rng(seed)
    instances, soup = random_scene(rng)
    origins, directions = rng.normal(size=(2, 200, 3))
    directions[:30, seed % 3] = 0
    ids = assert_as_single_rays(instances, origins, directions, backfaces=seed % 2 == 0)
    for origin, direction, found in zip(origins, directions, ids.tolist(), strict=True):
        hits, is_unsure = reference.cast(soup, origin, direction, seed % 2 == 0)
        assert is_unsure or [label for label, _ in hits[:1]] == [divmod(found, 1 << 32)] * (
            found >= 0
        )
    limited = assert_as_single_rays(instances, origins, directions, (0.5, 1.5))
    assert (limited >= 0).any()
    assert (limited != ids).any()


@pytest.mark.parametrize("size", [20, 5000])
def test_a_crowd_of_instances(size):
    rng = np.random.default_rng(size)
    ids = assert_as_single_rays(crowd(rng, size), *rng.normal(size=(2, 150, 3)))
    assert len(set((ids >> 32).tolist())) > 10


@pytest.mark.parametrize(("scale", "away"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e6)])
def test_no_ray_leaves_a_closed_mesh_through_a_vertex_or_an_edge(scale, away):
    vertices, quads = shapes.torus(60, 30)
    vertices, matrix = (vertices * scale).astype(np.float32).astype(float), np.eye(4)
    matrix[:3, 3] = away
    instances = InstanceSet([shapes.mesh_of(vertices, shapes.split(quads))], [matrix])
    origin = np.array([scale, 0, 0])
    aims = np.vstack([vertices, vertices[quads[:, :2]].mean(axis=1), origin + scale * np.eye(3)])
    origins = np.tile(origin + away, (len(aims), 1)).T
    assert Tracer(instances).are_blocked(origins, normalized((aims - origin).T)).all()


def test_rays_from_far_away_along_the_lines_of_a_flat_grid():
    vertices, quads = shapes.grid(32)
    instances = instances_of(shapes.mesh_of(vertices, shapes.split(quads)))
    down = np.tile((0, 0, -1.0), (len(vertices[::7]), 1))
    assert (assert_as_single_rays(instances, vertices[::7] - 1e9 * down, down) >= 0).all()
    assert (assert_as_single_rays(instances, vertices[::7] - down, down, (1, 1)) >= 0).all()
