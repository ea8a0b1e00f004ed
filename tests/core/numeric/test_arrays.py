import numpy as np
import pytest

from raypick_addon.core.numeric import arrays


@pytest.mark.parametrize("at_once", [10, 1 << 30])
@pytest.mark.parametrize("limit", [1, 200, 70_000, 1 << 32])
def test_sorting_is_stable_whole_and_in_parts(monkeypatch, at_once, limit):
    monkeypatch.setattr(arrays, "SORT_AT_ONCE", at_once)
    keys = np.random.default_rng(limit).integers(limit, size=150_000).repeat(2)
    assert np.array_equal(arrays.sort_order(keys), np.argsort(keys, kind="stable"))
