"""Unprojection: from a view matrix and a projection matrix to rays in the world."""

import math
from typing import Any

import numpy as np

from ..numeric import checks
from ..numeric.arrays import Floats, transform
from ..numeric.errors import BadTypeError, BadValueError
from .rays import Rays


class View:
    """A viewpoint and an image size.

    The matrices are 4x4, in OpenGL's conventions. `clip_planes` are rows (a, b, c, d) in world
    space, which keep the points where ax + by + cz + d >= 0.
    """

    def __init__(
        self,
        view_matrix: Any,
        projection_matrix: Any,
        width: int,
        height: int,
        *,
        clip_planes: Any = (),
    ) -> None:
        self._view_matrix = checks.finite_array(view_matrix, "view_matrix", (4, 4))
        self._projection_matrix = checks.finite_array(
            projection_matrix, "projection_matrix", (4, 4)
        )
        self._width = checks.pixel_count(width, "width")
        self._height = checks.pixel_count(height, "height")
        self._clip_planes = checks.finite_array(clip_planes, "clip_planes", (None, 4))
        self._frustum = Frustum(self)

    @property
    def view_matrix(self) -> Floats:
        return self._view_matrix.copy()

    @property
    def projection_matrix(self) -> Floats:
        return self._projection_matrix.copy()

    @property
    def clip_planes(self) -> Floats:
        return self._clip_planes.copy()

    @property
    def width(self) -> int:
        return self._width

    @property
    def height(self) -> int:
        return self._height

    def project(self, points: Any) -> Floats:
        """From (n, 3) world points to (n, 3): x, y and the depth along the view's axis.

        In perspective, x and y are NaN for a point that is not in front of the eye.
        """
        world = checks.finite_array(points, "points", (None, 3)).T
        with np.errstate(all="ignore"):
            found = self._frustum.to_screen(world)
        if self._frustum.is_perspective:
            found[:2, found[2] <= 0] = np.nan
        found[2] = self._frustum.depths(world)
        return found.T.copy()

    def __repr__(self) -> str:
        kind = "perspective" if self._frustum.is_perspective else "orthographic"
        return f"<View {self.width}x{self.height}, {kind}>"


def frustum_of(view: Any) -> "Frustum":
    if not isinstance(view, View):
        raise BadTypeError(f"view must be a View, not {type(view).__name__}")
    return view._frustum


class Frustum:
    """What picking derives from a view, kept apart from the public class.

    `screen` takes a point in view space to (x·w, y·w, w, t): pixel position and ray parameter.
    `planes` keep what is within the clip range and the clipping region, in world space.
    """

    def __init__(self, view: View) -> None:
        self.width, self.height = view.width, view.height
        self.view_matrix = view.view_matrix
        projection = view.projection_matrix
        checks.inverse(projection, "projection_matrix")
        to_world = _rotation_to_world(self.view_matrix)

        self.is_perspective = bool(projection[3, :3].any())
        if not self.is_perspective:
            projection /= projection[3, 3]
        unproject = _perspective_rays if self.is_perspective else _orthographic_rays
        origin, direction, depth = unproject(projection)

        half_x, half_y = self.width / 2, self.height / 2
        per_pixel = np.array([1.0, 1 / half_x, 1 / half_y])
        origin[:, 0] -= self.view_matrix[:3, 3]
        self.rays = Rays(
            to_world @ origin * per_pixel, to_world @ direction * per_pixel, (half_x, half_y)
        )
        x, y, z, w = projection
        self.screen = np.array([(x + w) * half_x, (y + w) * half_y, w, depth])
        self.planes = np.vstack([np.array([w + z, w - z]) @ self.view_matrix, view.clip_planes])

    def frame(self) -> Floats:
        """The corners of the screen, as (4, 2)."""
        return np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float) * (self.width, self.height)

    def on_screen(self, point: Floats) -> Floats:
        return point.clip(0, (self.width, self.height))

    def planes_around(self, low: Floats, high: Floats) -> Floats:
        """World-space planes that bound what a rectangle of the screen shows."""
        x, y, w, _ = self.screen
        sides = np.array([x - low[0] * w, high[0] * w - x, y - low[1] * w, high[1] * w - y])
        return np.vstack([sides @ self.view_matrix, self.planes])

    def pixels_per_unit(self, depth: Floats) -> Floats:
        """How many pixels wide one unit of length is, at the ray parameter `depth`."""
        origin, direction = (math.hypot(*v[:, 1]) for v in (self.rays.origin, self.rays.direction))
        return np.asarray(1 / (origin + direction * depth))

    def depths(self, points: Floats) -> Floats:
        """Of (3, n) world points, along the view's axis and in world units."""
        axis = self.view_matrix[2:3]
        return np.asarray(transform(-axis / np.linalg.norm(axis[0, :3]), points)[0])

    def project(self, points: Floats) -> Floats:
        """Pixel positions (2, n) of world points, which must be in front of the viewer."""
        return self.to_screen(points)[:2]

    def to_screen(self, points: Floats) -> Floats:
        """From (3, ...) world points to x, y and the ray parameter."""
        screen = transform(self.screen, transform(self.view_matrix[:3], points.reshape(3, -1)))
        screen[:2] /= screen[2]
        screen[2] = screen[3]
        return screen[:3].reshape(points.shape)


def _rotation_to_world(view_matrix: Floats) -> Floats:
    rotation = checks.inverse(view_matrix[:3, :3], "view_matrix")
    # An inverse taken in float32 leaves noise in the last row.
    if np.abs(view_matrix[3] - (0, 0, 0, 1)).max() > 1e-5:
        raise BadValueError(
            "view_matrix is singular or not affine: its last row must be 0, 0, 0, 1"
        )
    view_matrix[3] = (0, 0, 0, 1)
    return rotation


def _perspective_rays(projection: Floats) -> tuple[Floats, Floats, Floats]:
    """Solve for x, y and w only: with a wide clip range, the z row has lost the far plane."""
    rows = projection[[3, 0, 1]]
    direction = checks.inverse(rows[:, :3], "projection_matrix")
    origin = np.zeros((3, 3))
    origin[:, 0] = -direction @ rows[:, 3]
    return origin, direction, projection[3]


def _orthographic_rays(projection: Floats) -> tuple[Floats, Floats, Floats]:
    """Rays start in the camera's plane, or on the near plane if that is behind it."""
    x, y, z, _ = projection
    forward = np.cross(x[:3], y[:3])
    forward /= np.linalg.norm(forward) * np.sign(forward @ z[:3])
    origin = np.linalg.inv(np.array([forward, x[:3], y[:3]]))
    center = origin @ (0.0, -x[3], -y[3])
    start = min(0.0, (-1 - z[3] - z[:3] @ center) / (z[:3] @ forward))
    origin[:, 0] = center + start * forward
    direction = np.zeros((3, 3))
    direction[:, 0] = forward
    return origin, direction, np.append(forward, -start)
