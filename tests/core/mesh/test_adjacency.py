import numpy as np
import pytest

from raypick_addon.core.mesh.adjacency import face_normals


@pytest.mark.parametrize("first", range(3))
def test_three_points_on_a_line_have_no_normal_whichever_comes_first(first):
    positions = np.array([(0, 0, 0), (0.1, 0.2, 0.7), (0.3, 0.6, 2.1)], np.float32).T
    triangle = np.roll(np.arange(3), -first)[:, None]
    assert face_normals(positions, triangle, np.zeros(1, int)).tolist() == [[0], [0], [0]]
