"""From outside, what may show stays in doubt, and what is sealed or buried does not."""

import numpy as np
import pytest

from raypick_addon.core.geometry import bvh
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.mesh.numbering import ids_of
from raypick_addon.core.mesh.taken import TakenElements
from raypick_addon.core.numeric.progress import finish
from raypick_addon.core.visibility import from_outside
from tests import shapes
from tests.core.inside.test_inside import box, inverted, joined, mesh_of


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(from_outside, "MIN_RAYS", 40_000)
    monkeypatch.setattr(from_outside, "RAYS_BY_AREA", 4096)
    monkeypatch.setattr(from_outside, "MIN_RAYS_PER_ROUND", 1024)


def search(instances, quality=1):
    numbers = np.arange(instances.count)
    ids = np.concatenate([ids_of(n, np.arange(size)) for n, size in enumerate(instances.sizes)])
    seen = TakenElements(instances, numbers)
    return seen, finish(from_outside.EscapeSearch(instances, ids, seen, quality).run())


def taken(instances):
    """The faces of each instance that are neither seen nor in doubt."""
    seen, in_doubt = search(instances)
    return [faces.tolist() for faces in seen.by_instance(~(seen.flags | in_doubt)).values()]


def scene(*parts):
    matrix = shapes.random_matrix(np.random.default_rng(1))
    return InstanceSet([mesh_of(*part) for part in parts], [matrix] * len(parts))


def test_the_faces_on_both_sides_of_a_hairline_gap_are_spared_and_those_that_touch_are_not():
    assert taken(scene(box(0, 1), box((1.0001, 0, 0), (2, 1, 1)))) == [[], []]
    assert taken(scene(box(0, 1), box((1, 0, 0), (2, 1, 1)))) == [[5], [4]]


def test_the_sunk_end_of_a_pole_a_part_beside_it_and_a_cavity_are_taken():
    block = joined(box(0, 4), inverted(box(3, 3.5)))
    pole, sealed = box((1, 1, 1), (1.5, 1.5, 9)), box(2, 2.5)
    assert taken(scene(block, pole, sealed)) == [[*range(6, 12)], [0], [*range(6)]]


def test_a_part_with_a_window_buries_nothing():
    class Window:
        def __call__(self, ids, *_):
            return ids > 1  # The floor of the first part lets rays through.

        def varies(self, ids):
            return np.zeros(len(ids), bool)

    instances = scene(box(-9, 9), box(0, 1), box((1.0001, 0, 0), (2, 1, 1)))
    instances.alpha_test = Window()
    assert taken(instances)[1:] == [[], []]


def thicket():
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(2, 1500, 1, 3)) * 0.15
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]).T[:, None, :, None]
    corners = rng.uniform(-1, 1, (1500, 1, 3)) + (steps * signs).sum(axis=0)
    return corners.reshape(-1, 3), np.arange(6000).reshape(-1, 4)


def test_in_a_thicket_what_a_longer_search_finds_was_in_doubt_and_a_sealed_part_was_not():
    instances = scene(thicket(), box(2, 3), box(2.2, 2.4))
    (seen, in_doubt), (seen_later, _) = search(instances), search(instances, quality=4)
    missed = seen_later.flags & ~seen.flags
    assert missed.sum() > 100
    assert (missed & ~in_doubt).sum() < missed.sum() / 5
    assert seen.by_instance(~(seen.flags | in_doubt))[2].tolist() == [*range(6)]


def test_the_order_in_which_hits_are_found_changes_nothing(monkeypatch):
    seen, in_doubt = search(scene(thicket()))
    monkeypatch.setattr(bvh, "MIN_PAIRS_TO_ORDER", np.inf)
    seen_again, in_doubt_again = search(scene(thicket()))
    assert (seen.flags == seen_again.flags).all()
    assert (in_doubt == in_doubt_again).all()
