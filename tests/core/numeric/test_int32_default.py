"""On Windows, numpy 1.x counts and sums in int32 unless it is told otherwise."""

import numpy as np
import pytest

from raypick_addon.core.numeric import arrays
from tests import shapes
from tests.core.helpers import instances_of, region


@pytest.fixture(autouse=True)
def _as_on_windows(monkeypatch):
    def narrowed(function):
        def call(*arguments, **options):
            result = function(*arguments, **options)
            is_wide = any(getattr(a, "dtype", None) == np.int64 for a in arguments)
            is_default = result.dtype == np.int64 and "dtype" not in options and not is_wide
            return result.astype(np.int32) if is_default else result

        return call

    for name in ("arange", "cumsum", "sum"):
        monkeypatch.setattr(np, name, narrowed(getattr(np, name)))


@pytest.mark.parametrize("rule", ["TOUCH", "CENTER", "ENCLOSE"])
def test_a_box_over_a_large_grid(rule):
    vertices, quads = shapes.grid(220)
    mesh = shapes.mesh_of(vertices, shapes.split(quads))
    mesh.faces //= 2
    taken = region(instances_of(mesh), shapes.from_above(), shapes.box(24, 24, 76, 76), rule)
    assert len(taken) == 48_400


def test_weights_that_add_up_past_int32():
    weights = np.full(5, 1 << 30, np.int32)
    assert list(arrays.weighted_chunks(weights, 1 << 31)) == [slice(0, 2), slice(2, 4), slice(4, 5)]
