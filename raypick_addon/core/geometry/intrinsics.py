"""Cameras as computer vision describes them."""

import math
from collections.abc import Hashable
from typing import Literal
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from ..numeric import checks
from ..numeric.arrays import Floats
from ..numeric.errors import BadValueError
from .distortion import Distortion, Radial
from .lenses import Distorted, DistortedFisheye, Lens
from .view import View, with_lens

# A camera that moves gives a new view for each frame. While any is alive they share one lens, and
# with it the undistorted places of their pixels.
_LENSES: WeakValueDictionary[Hashable, Distorted] = WeakValueDictionary()


def view_from_intrinsics(
    K: ArrayLike,
    world_to_camera: ArrayLike,
    width: int,
    height: int,
    *,
    near: float = 0.001,
    far: float = math.inf,
    distortion: ArrayLike | None = None,
    model: Literal["PINHOLE", "FISHEYE"] = "PINHOLE",
) -> View:
    """Return the view of a camera in OpenCV's conventions, which looks along +z with y down.

    OpenCV's pixel (u, v) is the screen position (u + 0.5, height - v - 0.5).

    Args:
        K: The (3, 3) camera matrix.
        world_to_camera: The pose, as (4, 4) or (3, 4).
        width, height: The size of the image in pixels.
        near, far: The clip range, along the camera's axis. For a fisheye, along each ray.
        distortion: OpenCV's 4, 5, 8, 12 or 14 coefficients, (k1, k2, p1, p2, k3, ...). For a
            fisheye, (k1, k2, k3, k4).
        model: "PINHOLE", as `cv2.calibrateCamera` fits, or "FISHEYE", as `cv2.fisheye` does.
    """
    checks.one_of(model, "model", ("PINHOLE", "FISHEYE"))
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
    to_screen = np.array([[1, 0, 0.5], [0, -1, height - 0.5], [0, 0, 1]]) @ intrinsics
    if model == "FISHEYE":
        return with_lens(view, _fisheye(to_screen, distortion), near, far)
    lens = _pinhole(to_screen, distortion, (width, height))
    return with_lens(view, lens, near, far) if lens else view


def _fisheye(to_screen: Floats, distortion: ArrayLike | None) -> Lens:
    terms = () if distortion is None else checks.flat_array(distortion, "distortion", (4,))
    return DistortedFisheye(to_screen, Distortion(Radial([1, *terms], [1], math.pi)))


def _pinhole(to_screen: Floats, distortion: ArrayLike | None, size: tuple[int, int]) -> Lens | None:
    """Return the lens of OpenCV's usual model, or None if it does not distort."""
    if distortion is None:
        return None
    terms = checks.flat_array(distortion, "distortion", (4, 5, 8, 12, 14))
    if not terms.any():
        return None
    key = to_screen.tobytes(), terms.tobytes(), size
    if known := _LENSES.get(key):
        return known
    k1, k2, p1, p2, k3, k4, k5, k6, *prism, tau_x, tau_y = np.pad(terms, (0, 14 - len(terms)))
    radial = Radial([1, k1, k2, k3], [1, k4, k5, k6], math.inf)
    lens = Distorted(to_screen @ _tilt(tau_x, tau_y), Distortion(radial, (p1, p2), prism))
    return _LENSES.setdefault(key, lens)


def _tilt(tau_x: float, tau_y: float) -> Floats:
    """Return the (3, 3) homography onto a sensor that is tilted by those angles."""
    cos_x, cos_y = np.cos([tau_x, tau_y])
    sin_x, sin_y = np.sin([tau_x, tau_y])
    about_x = np.array([[1, 0, 0], [0, cos_x, sin_x], [0, -sin_x, cos_x]])
    about_y = np.array([[cos_y, 0, -sin_y], [0, 1, 0], [sin_y, 0, cos_y]])
    rotation = about_y @ about_x
    x, y, z = rotation[:, 2]
    return np.asarray(np.array([[z, 0, -x], [0, z, -y], [0, 0, 1]]) @ rotation)
