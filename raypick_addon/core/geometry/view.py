"""Unprojection: from a view matrix and a projection matrix to rays in the world."""

import copy
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..numeric import checks
from ..numeric.arrays import Floats, chunks, product, transform
from ..numeric.errors import BadTypeError, BadValueError
from .lenses import Lens
from .rays import Rays, lengths


class View:
    """A viewpoint and an image size. It never changes.

    Args:
        view_matrix: (4, 4), from world space to the camera's, which looks along -z with y up.
        projection_matrix: (4, 4), from the camera's space to OpenGL's clip space.
        width, height: The size of the image in pixels.
        clip_planes: (n, 4) rows (a, b, c, d), which keep the world points where
            ax + by + cz + d >= 0.
    """

    def __init__(
        self,
        view_matrix: ArrayLike,
        projection_matrix: ArrayLike,
        width: int,
        height: int,
        *,
        clip_planes: ArrayLike = (),
    ) -> None:
        self._view_matrix = checks.finite_array(view_matrix, "view_matrix", (4, 4))
        self._projection_matrix = checks.finite_array(
            projection_matrix, "projection_matrix", (4, 4)
        )
        self._width = checks.pixel_count(width, "width")
        self._height = checks.pixel_count(height, "height")
        self._clip_planes = checks.finite_array(clip_planes, "clip_planes", (None, 4))
        self._lens: LensCamera | None = None
        self._frustum = Frustum(self)

    @property
    def view_matrix(self) -> Floats:
        """The (4, 4) matrix from world space to the camera's."""
        return self._view_matrix.copy()

    @property
    def projection_matrix(self) -> Floats:
        """The (4, 4) projection, without any distortion. A panorama has none, and raises."""
        if self._lens and self._lens.lens.is_panoramic:
            raise BadValueError("a panoramic view has no projection matrix: use `project`")
        return self._projection_matrix.copy()

    @property
    def clip_planes(self) -> Floats:
        """The (n, 4) planes that cut the view besides its clip range."""
        return self._clip_planes.copy()

    @property
    def width(self) -> int:
        """The width of the image in pixels."""
        return self._width

    @property
    def height(self) -> int:
        """The height of the image in pixels."""
        return self._height

    def project(self, points: ArrayLike) -> Floats:
        """Return x, y and depth, as (..., 3), of world points of the shape (..., 3).

        Depth is along the view's axis, or from the eye in a panorama. x and y are NaN for a point
        that is behind the eye or outside what the lens covers. A NaN point gives NaN.
        """
        rows, shape = checks.points(points, "points", 3)
        world = np.array(rows.T, np.float64)
        with np.errstate(all="ignore"):
            if self._lens:
                found = self._lens.to_screen(world)
            else:
                found = self._frustum.to_screen(world)
                if self._frustum.is_perspective:
                    found[:2, found[2] <= 0] = np.nan
                found[2] = self._frustum.depths(world)
        return found.T.copy().reshape(*shape, 3)

    def rays(self, points: ArrayLike) -> tuple[Floats, Floats]:
        """Return world origins and unit directions, each (..., 3), of (..., 2) screen positions.

        Both are NaN for a NaN position and outside what the lens covers. The rays are not cut to
        the view's clip range.
        """
        rows, shape = checks.screen_points(points, "points")
        positions = np.array(rows.T, np.float64)
        if self._lens:
            origins, directions = self._lens.rays(positions)[:2]
        else:
            origins, directions = self._frustum.rays.at(*positions)
            directions = directions / lengths(directions)
        is_missing = np.isnan(positions).any(axis=0) | np.isnan(directions[0])
        origins, directions = (np.where(is_missing, np.nan, each) for each in (origins, directions))
        return origins.T.copy().reshape(*shape, 3), directions.T.copy().reshape(*shape, 3)

    def __repr__(self) -> str:
        kind = "perspective" if self._frustum.is_perspective else "orthographic"
        if self._lens:
            kind = type(self._lens.lens).__name__.lower()
        return f"<View {self.width}x{self.height}, {kind}>"


def with_lens(view: View, lens: Lens, near: float, far: float) -> View:
    """Return a copy of a view, with a lens in place of its projection matrix."""
    other = copy.copy(view)
    other._lens = LensCamera(lens, view, near, far)
    return other


def lens_of(view: View) -> "LensCamera | None":
    """Return the camera of a panoramic or distorted view, or None for any other view."""
    if not isinstance(view, View):
        raise BadTypeError(f"view must be a View, not {type(view).__name__}")
    return view._lens


def frustum_of(view: View) -> "Frustum":
    """Return the frustum of a view, or raise an error if its lens bends straight lines."""
    if lens_of(view):
        raise BadValueError(
            "the view is panoramic or distorted, and only rays, images and points work in such a "
            "view: regions and elements need a perspective or orthographic one"
        )
    return view._frustum


class LensRays(NamedTuple):
    """World rays of n screen positions, with the distances along each that the clip range keeps."""

    origin: Floats  # (3, 1)
    directions: Floats  # (3, n) of unit length, or NaN where the lens covers nothing
    near: Floats  # (n,)
    far: Floats  # (n,)


class LensCamera:
    """A lens in its place in the world, with its clip range.

    Unless the lens is panoramic, `pinhole` is the same camera with no distortion.
    """

    def __init__(self, lens: Lens, pinhole: View, near: float, far: float) -> None:
        view_matrix = pinhole._frustum.view_matrix
        self.lens = lens
        self.pinhole = pinhole
        self.near = near
        self.far = far
        self._view_matrix = view_matrix
        self._to_world = np.linalg.inv(view_matrix[:3, :3])
        self.eye = -self._to_world @ view_matrix[:3, 3:]

    def rays(self, points: Floats) -> LensRays:
        """Return the rays of (2, n) screen positions."""
        with np.errstate(all="ignore"):
            local = self.lens.directions(points)
            directions = product(self._to_world[:, :, None], local)
            size = lengths(directions)
            per_depth = size / (lengths(local) if self.lens.is_panoramic else -local[2])
            return LensRays(
                self.eye, directions / size, self.near * per_depth, self.far * per_depth
            )

    def undistorted(self, points: Floats) -> Floats:
        """Return where on the screen of `pinhole` the rays of (2, n) screen positions are."""
        found = np.empty(points.shape)
        with np.errstate(all="ignore"):
            for chunk in chunks(points.shape[1]):
                directions = self.lens.directions(points[:, chunk])
                x, y, w = product(self.pinhole._frustum.screen[:3, :3, None], directions)
                found[:, chunk] = x / w, y / w
        return found

    def depths(self, points: Floats) -> Floats:
        """Return the (n,) depths of (3, n) world points, as Cycles' Depth pass measures them."""
        if self.lens.is_panoramic:
            return lengths(points - self.eye)
        axis = self._view_matrix[2:3]
        return transform(-axis / np.linalg.norm(axis[0, :3]), points)[0]

    def to_screen(self, points: Floats) -> Floats:
        """Return x, y and depth, as (3, n), of (3, n) world points."""
        with np.errstate(all="ignore"):
            local = product(self._view_matrix[:3, :3, None], points - self.eye)
            return np.array([*self.lens.project(local), self.depths(points)])


class Frustum:
    """What picking derives from a view, kept apart from the public class.

    `screen` takes a point in view space to (x·w, y·w, w, t): pixel position and ray parameter.
    `planes` keep what is within the clip range and the clipping region, in world space.
    """

    def __init__(self, view: View) -> None:
        self.width = view.width
        self.height = view.height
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
        """Return the (4, 2) corners of the screen."""
        return np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float) * (self.width, self.height)

    def on_screen(self, point: Floats) -> Floats:
        """Return the position on the screen that is nearest to a (2,) point."""
        return point.clip(0, (self.width, self.height))

    def planes_around(self, low: Floats, high: Floats) -> Floats:
        """Return (n, 4) world planes around what a rectangle of the screen shows."""
        x, y, w, _ = self.screen
        sides = np.array([x - low[0] * w, high[0] * w - x, y - low[1] * w, high[1] * w - y])
        return np.vstack([sides @ self.view_matrix, self.planes])

    def pixels_per_unit(self, depth: Floats) -> Floats:
        """Return how many pixels wide one unit of length is, at the ray parameter `depth`."""
        origin, direction = (math.hypot(*v[:, 1]) for v in (self.rays.origin, self.rays.direction))
        return np.asarray(1 / (origin + direction * depth))

    def depths(self, points: Floats) -> Floats:
        """Return the (n,) distances of (3, n) world points along the view's axis."""
        axis = self.view_matrix[2:3]
        return np.asarray(transform(-axis / np.linalg.norm(axis[0, :3]), points)[0])

    def project(self, points: Floats) -> Floats:
        """Return the (2, n) screen positions of (3, n) world points in front of the eye."""
        return self.to_screen(points)[:2]

    def to_screen(self, points: Floats) -> Floats:
        """Return x, y and the ray parameter, as (3, ...), of (3, ...) world points."""
        screen = transform(self.screen, transform(self.view_matrix[:3], points.reshape(3, -1)))
        screen[:2] /= screen[2]
        screen[2] = screen[3]
        return screen[:3].reshape(points.shape)


def _rotation_to_world(view_matrix: Floats) -> Floats:
    """Return the inverse of the (3, 3) part of a view matrix, and make its last row exact."""
    rotation = checks.inverse(view_matrix[:3, :3], "view_matrix")
    # An inverse taken in float32 leaves noise in the last row.
    if np.abs(view_matrix[3] - (0, 0, 0, 1)).max() > 1e-5:
        raise BadValueError(
            "view_matrix is singular or not affine: its last row must be 0, 0, 0, 1"
        )
    view_matrix[3] = (0, 0, 0, 1)
    return rotation


def _perspective_rays(projection: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the (3, 3) origin and direction of `Rays` in view space, and the row for t.

    Only x, y and w are solved for, because with a wide clip range the z row has lost the far plane.
    """
    rows = projection[[3, 0, 1]]
    direction = checks.inverse(rows[:, :3], "projection_matrix")
    origin = np.zeros((3, 3))
    origin[:, 0] = -direction @ rows[:, 3]
    return origin, direction, projection[3]


def _orthographic_rays(projection: Floats) -> tuple[Floats, Floats, Floats]:
    """As `_perspective_rays`, for parallel rays.

    They start in the camera's plane, or on the near plane if that is behind it.
    """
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
