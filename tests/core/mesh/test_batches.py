"""Many small instances give what they give one at a time."""

import numpy as np
import pytest

from raypick_addon.core.mesh import batches
from raypick_addon.core.visibility.view_caster import ViewCaster
from tests import shapes
from tests.core.helpers import caster, crowd, region


@pytest.mark.parametrize("seed", range(8))
def test_images_and_regions(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    instances, view = crowd(rng), shapes.random_view(rng, distance=(2, 5))
    outline, backfaces = rng.uniform(-10, 50, (6, 2)), seed % 2 == 0

    def answers():
        image = np.array(caster(instances, view, backfaces).image()).tolist()
        rules = ("TOUCH", False), ("CENTER", True), ("ENCLOSE", True)
        return image, [region(instances, view, outline, *rule, backfaces) for rule in rules]

    monkeypatch.setattr(ViewCaster, "prefers_trees", lambda *_: False)
    together = answers()
    assert instances.derived.find("batches")
    monkeypatch.setattr(batches, "MIN_MEMBERS", 1000)
    image, regions = answers()
    assert image == together[0]
    assert regions == together[1]
    monkeypatch.setattr(ViewCaster, "prefers_trees", lambda *_: True)
    assert answers() == together
