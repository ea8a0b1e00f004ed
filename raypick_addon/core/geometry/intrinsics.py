"""Cameras as computer vision describes them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..numeric import checks
from ..numeric.errors import BadValueError
from .lenses import Distorted
from .view import View, with_lens


def view_from_intrinsics(
    K: ArrayLike,
    world_to_camera: ArrayLike,
    width: int,
    height: int,
    *,
    near: float = 0.001,
    far: float = math.inf,
    distortion: ArrayLike | None = None,
) -> View:
    """Return the view of a camera in OpenCV's conventions, which looks along +z with y down.

    OpenCV's pixel (u, v) is the screen position (u + 0.5, height - v - 0.5).

    Args:
        K: The (3, 3) camera matrix.
        world_to_camera: The pose, as (4, 4) or (3, 4).
        width, height: The size of the image in pixels.
        near, far: The clip range, along the camera's axis.
        distortion: OpenCV's 4, 5, 8, 12 or 14 coefficients, (k1, k2, p1, p2, k3, ...).
    """
    intrinsics = checks.finite_array(K, "K", (3, 3))
    pose = checks.finite_array(world_to_camera, "world_to_camera", (None, 4))
    width = checks.pixel_count(width, "width")
    height = checks.pixel_count(height, "height")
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
    view = View(np.vstack([flip @ pose[:3], (0, 0, 0, 1)]), projection, width, height)
    if distortion is None:
        return view
    coefficients = checks.flat_array(distortion, "distortion", (4, 5, 8, 12, 14))
    if not coefficients.any():
        return view
    to_screen = np.array([[1, 0, 0.5], [0, -1, height - 0.5], [0, 0, 1]]) @ intrinsics
    lens = Distorted(to_screen, np.pad(coefficients, (0, 14 - len(coefficients))))
    return with_lens(view, lens, near, far)
