"""Whether a face shows depends only on that face and on what lies in front of it."""

import numpy as np
import pytest

from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.visibility import refining, sightlines
from raypick_addon.core.visibility.view_caster import ViewCaster
from tests import shapes
from tests.core.helpers import region
from tests.shapes import box

WIDTH, HEIGHT = 160, 120
FRAME = box(0, 0, WIDTH, HEIGHT)


class Glass:
    """The alpha test of a scene in which the instances from `first` on let all rays through."""

    def __init__(self, first):
        self.first = first

    def __call__(self, ids, *_):
        return ids >> 32 < self.first

    def varies(self, ids):
        return np.zeros(len(ids), bool)


def machine(seed):
    """Shafts in sleeves with narrow gaps, a noisy ring and a floor: faces that barely show."""
    rng = np.random.default_rng(seed)
    vertices, quads = shapes.torus(80, 40)
    ring = shapes.mesh_of(vertices + rng.normal(size=vertices.shape) * 0.01, shapes.split(quads))
    floor = shapes.mesh_of(shapes.square(-1, 4), shapes.split([range(4)]))
    meshes, matrices = [ring, floor], [shapes.random_matrix(rng), np.eye(4)]
    for sides in (40, 150):
        matrix = shapes.random_matrix(rng)
        for scale, has_caps in ((1, True), (1.004, False)):
            vertices, triangles = shapes.shaft(sides + has_caps, has_caps)
            meshes.append(shapes.mesh_of(vertices * scale, triangles))
            matrices.append(matrix)
    projection = shapes.perspective(zoom=2.5) if seed % 2 else shapes.orthographic()
    return meshes, matrices, View(shapes.look_at((2, -4, 3)), projection, WIDTH, HEIGHT), rng


@pytest.mark.parametrize("seed", range(4))
def test_the_parts_of_a_region_take_what_the_whole_takes(seed):
    meshes, matrices, view, rng = machine(seed)
    instances = InstanceSet(meshes, matrices)
    x, y = rng.uniform(50, 90, 2)
    for left, bottom, right, top in ((0, 0, WIDTH, HEIGHT), (40.3, 30.7, 121.1, 95.2)):
        whole = region(instances, view, box(left, bottom, right, top))
        halves = box(left, bottom, x + 1, top), box(x, bottom, right, top)
        fan = [(x, y), *box(left, bottom, right, top), (left, bottom)]
        wedges = [[fan[0], *fan[1:3]], [fan[0], *fan[2:]]]
        for parts in (halves, wedges):
            assert set().union(*(region(instances, view, part) for part in parts)) == whole


@pytest.mark.parametrize("seed", range(4))
def test_neither_the_order_of_objects_nor_distant_ones_matter(seed):
    meshes, matrices, view, rng = machine(seed)
    expected = region(InstanceSet(meshes, matrices), view, FRAME)
    order = rng.permutation(len(meshes))
    shuffled = InstanceSet([meshes[n] for n in order], [matrices[n] for n in order])
    assert {(order[n], face) for n, face in region(shuffled, view, FRAME)} == expected

    far_away = np.tile(np.eye(4), (30, 1, 1))
    far_away[:, :3, 3] = rng.uniform(500, 900, (30, 3))
    crowded = InstanceSet(meshes + [meshes[0]] * 30, [*matrices, *far_away])
    assert region(crowded, view, FRAME) == expected
    crowded.alpha_test = Glass(len(meshes))
    assert region(crowded, view, FRAME) == expected


@pytest.mark.parametrize(
    ("holder", "name", "value"),
    [
        (sightlines, "MIN_MAPPED", 0),
        (refining, "MAX_FRAGMENTS", 1500),
        (ViewCaster, "prefers_trees", lambda *_: True),
    ],
)
def test_neither_the_route_nor_the_batches_matter(holder, name, value, monkeypatch):
    meshes, matrices, view, _ = machine(1)
    expected = region(InstanceSet(meshes, matrices), view, FRAME)
    monkeypatch.setattr(holder, name, value)
    assert region(InstanceSet(meshes, matrices), view, FRAME) == expected


def test_a_face_behind_a_cut_out_shows_at_the_pixels_of_its_holes():
    class Perforated(Glass):
        def __call__(self, ids, u, v, *_):
            return (ids >> 32 > 0) | (np.hypot(u - 0.1, v - 0.1) > 0.03)

        def varies(self, ids):
            return ids >> 32 == 0

    sheets = [shapes.mesh_of(shapes.square(z)[:3], [range(3)]) for z in (1, 0, -1)]
    instances = InstanceSet(sheets, [np.eye(4)] * 3)
    instances.alpha_test = Perforated(0)
    assert region(instances, shapes.from_above(), box(0, 0, 100, 100)) == {(0, 0), (1, 0)}
