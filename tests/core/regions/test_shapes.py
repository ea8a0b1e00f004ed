from itertools import pairwise

import numpy as np
import pytest

from raypick_addon.core.regions.shapes import Brush
from tests import reference


@pytest.mark.parametrize("seed", range(5))
def test_a_brush_covers_its_whole_path_and_no_more(seed):
    rng = np.random.default_rng(seed)
    path = np.cumsum(rng.normal(size=(30, 2)) * rng.choice([0.5, 3, 40], (30, 1)), axis=0)
    brush, polygons = Brush(tuple(path[0])), []
    for number, point in enumerate(path[1:]):
        brush.move_to(tuple(point))
        polygons += brush.polygons(10) if number % 7 == 0 else []
    track = np.concatenate([np.linspace(*ends, 300) for ends in pairwise(path)])
    for point in rng.permutation(track)[:100] + rng.normal(size=(100, 2)) * 10:
        distance = np.linalg.norm(track - point, axis=1).min()
        if abs(distance - 10) > 1.3:
            assert any(reference.is_inside(shape, point) for shape in polygons) == (distance < 10)
