"""Batches of free rays, beside one ray at a time and beside the reference."""

import numpy as np
import pytest

from raypick_addon.core.geometry.rays import normalized
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.trace.many_rays import Tracer
from raypick_addon.core.trace.splitting import leaf_boxes
from tests import reference, shapes
from tests.core.helpers import cast, caster, crowd, instances_of, random_scene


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


def test_slanted_slivers_which_enter_the_tree_in_slices():
    rng = np.random.default_rng(0)
    vertices, triangles = shapes.shaft(60)
    mesh = shapes.mesh_of(vertices, triangles)
    assert len(leaf_boxes(mesh)[1]) > 3 * mesh.count
    corners = mesh.corners(slice(None)).transpose(2, 1, 0)
    shares = rng.random((len(corners), 1))
    on_edges = corners[:, 0] * shares + corners[:, 2] * (1 - shares)
    origins, directions = np.zeros_like(on_edges), on_edges
    assert (assert_as_single_rays(instances_of(mesh), origins, directions) >= 0).all()
    hits = Tracer(instances_of(mesh)).all_hits(-9 * directions.T, normalized(directions.T))
    for ray in range(0, len(directions), 9):
        single = cast(instances_of(mesh), -9 * directions[ray], normalized(directions.T)[:, ray])
        assert hits.ids[hits.rays == ray].tolist() == [hit.triangle for hit in single.hits]


def test_many_small_meshes_which_share_a_pool():
    rng = np.random.default_rng(0)
    meshes = [shapes.mesh_of_corners(rng.normal(size=(n, 3, 3)) * 0.3) for n in range(1, 90)]
    instances = InstanceSet(meshes, [shapes.random_matrix(rng) for _ in meshes])
    ids = assert_as_single_rays(instances, *rng.normal(size=(2, 60, 3)))
    assert len(set((ids >> 32).tolist())) > 15


def test_a_batch_that_is_large_enough_to_be_taken_from_front_to_back():
    rng = np.random.default_rng(0)
    instances, (origins, directions) = crowd(rng, 300), rng.normal(size=(2, 3, 6000))
    directions = normalized(directions)
    depths, ids = Tracer(instances).nearest(origins, directions)
    every = Tracer(instances).all_hits(origins, directions)
    rays, first = np.unique(every.rays, return_index=True)
    assert np.flatnonzero(ids >= 0).tolist() == rays.tolist()
    assert (ids[rays] == every.ids[first]).all()
    assert (depths[rays] == every.t[first]).all()
    assert (assert_as_single_rays(instances, origins.T[:40], directions.T[:40]) == ids[:40]).all()


@pytest.mark.parametrize("order", [[2, 1, 0], [0, 2, 1], [1, 2, 0]])
@pytest.mark.parametrize("are_apart", [False, True])
def test_of_two_triangles_on_the_same_points_the_first_wins_everywhere(order, are_apart):
    corners = np.array([(-1.7, -1.3, 0.31), (1.9, -0.9, -0.43), (0.001, 1.8, 0.77)])
    both = [corners, corners[order]]
    meshes = [[each] for each in both] if are_apart else [both]
    instances = instances_of(*map(shapes.mesh_of_corners, meshes))
    view = shapes.from_above(shapes.perspective(zoom=5), size=40)
    image = caster(instances, view).image()
    assert set(zip(image.instance.tolist(), image.face.tolist(), strict=True)) == {(-1, -1), (0, 0)}
    origins = np.random.default_rng(0).normal(size=(200, 3)) + np.array([0, 0, 5])
    assert set(assert_as_single_rays(instances, origins, -origins).tolist()) == {0}
