"""Cameras as computer vision describes them."""

import math
from typing import Any

import numpy as np

from ..numeric import checks
from ..numeric.errors import BadValueError
from .view import View


def view_from_intrinsics(
    K: Any,
    world_to_camera: Any,
    width: int,
    height: int,
    *,
    near: float = 0.001,
    far: float = math.inf,
) -> View:
    """OpenCV's pinhole camera: `K` is (3, 3), and `world_to_camera` (4, 4) or (3, 4).

    It looks along +z with y down. Its pixel (u, v) is the point (u + 0.5, height - v - 0.5).
    """
    intrinsics = checks.finite_array(K, "K", (3, 3))
    pose = checks.finite_array(world_to_camera, "world_to_camera", (None, 4))
    width, height = checks.pixel_count(width, "width"), checks.pixel_count(height, "height")
    near, far = checks.distances(near, far, ("near", "far"))
    if not 0 < near < far:
        raise BadValueError("near must be above zero and below far")
    if intrinsics[2].tolist() != [0, 0, 1] or not (intrinsics.diagonal() > 0).all():
        raise BadValueError("K must have positive focal lengths, and 0, 0, 1 as its last row")
    if len(pose) not in (3, 4) or not np.allclose(pose[3:], (0, 0, 0, 1), atol=1e-5):
        raise BadValueError("world_to_camera must be 3x4, or 4x4 with 0, 0, 0, 1 as its last row")
    checks.inverse(pose[:3, :3], "world_to_camera")

    flip = np.diag([1.0, -1, -1])
    to_device = [[2 / width, 0, 1 / width - 1], [0, -2 / height, 1 - 1 / height], [0, 0, 1]]
    projection = np.zeros((4, 4))
    projection[[0, 1, 3], :3] = np.array(to_device) @ intrinsics @ flip
    projection[2, 2:] = np.array([-1 - near / far, -2 * near]) / (1 - near / far)
    return View(np.vstack([flip @ pose[:3], (0, 0, 0, 1)]), projection, width, height)
