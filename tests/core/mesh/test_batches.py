"""Many small instances give what they give one at a time."""

import numpy as np
import pytest

from raypick_addon.core.mesh import batches
from tests import shapes
from tests.core.helpers import crowd, rasterizer, region


@pytest.mark.parametrize("seed", range(8))
def test_images_and_regions(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    instances, view = crowd(rng), shapes.random_view(rng, distance=(2, 5))
    outline, backfaces = rng.uniform(-10, 50, (6, 2)), seed % 2 == 0

    def answers():
        image = np.array(rasterizer(instances, view, backfaces).image()).tolist()
        rules = ("TOUCH", False), ("CENTER", True), ("ENCLOSE", True)
        return image, [region(instances, view, outline, *rule, backfaces) for rule in rules]

    together = answers()
    assert instances in batches._batches
    monkeypatch.setattr(batches, "MIN_MEMBERS", 1000)
    image, regions = answers()
    assert image == together[0]
    assert regions == together[1]
