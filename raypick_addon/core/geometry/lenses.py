"""Lenses that no projection matrix describes: panoramas, fisheyes and OpenCV's distortion.

Each maps between screen positions and directions in the camera's space, where x is right, y is up
and the camera looks along -z. Both ways give NaN outside what the lens covers.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from numpy.polynomial import polynomial

from ..numeric.arrays import Floats, product

NEWTON_STEPS = 40


class Lens(Protocol):
    """`is_panoramic` says that depth and clipping go along each ray, not along the view's axis."""

    is_panoramic: ClassVar[bool]

    def directions(self, points: Floats) -> Floats:
        """Return the (3, n) directions, of any length, of (2, n) screen positions."""
        ...

    def project(self, directions: Floats) -> Floats:
        """Return the (2, n) screen positions of (3, n) directions of any length."""
        ...


@dataclass(frozen=True)
class Film:
    """Maps screen positions to a lens's own coordinates, as `position * scale + offset`."""

    scale: tuple[float, float]
    offset: tuple[float, float]

    def from_screen(self, points: Floats) -> Floats:
        """Return the lens's coordinates of (2, n) screen positions."""
        return points * np.array(self.scale)[:, None] + np.array(self.offset)[:, None]

    def to_screen(self, points: Floats) -> Floats:
        """Return the screen positions of (2, n) coordinates of the lens."""
        return (points - np.array(self.offset)[:, None]) / np.array(self.scale)[:, None]


@dataclass(frozen=True)
class Equirectangular:
    """The coordinates of `film` are longitude and latitude, in radians."""

    film: Film
    middle_longitude: float
    is_panoramic: ClassVar[bool] = True

    def directions(self, points: Floats) -> Floats:
        """Return the (3, n) unit directions of (2, n) screen positions."""
        longitude, latitude = self.film.from_screen(points)
        radius = np.cos(latitude)
        return np.array([radius * np.sin(longitude), np.sin(latitude), -radius * np.cos(longitude)])

    def project(self, directions: Floats) -> Floats:
        """Return the (2, n) screen positions of (3, n) directions."""
        x, y, z = directions
        # Of the longitudes that are whole turns apart, take the one nearest to the image's middle.
        turned = np.arctan2(x, -z) - self.middle_longitude
        longitude = self.middle_longitude + (turned + np.pi) % (2 * np.pi) - np.pi
        found = self.film.to_screen(np.array([longitude, np.arctan2(y, np.hypot(x, z))]))
        return np.where(directions.any(axis=0), found, np.nan)


@dataclass(frozen=True)
class Fisheye:
    """A lens whose angle from the axis depends only on the distance from the centre of `film`.

    With a `focal_length` it is equisolid: radius = 2 f sin(angle / 2). Otherwise the angle is the
    polynomial of the radius that has `coefficients`, from the constant term up.
    """

    film: Film
    field_of_view: float
    coefficients: tuple[float, ...] = ()
    focal_length: float = 0.0
    is_panoramic: ClassVar[bool] = True

    def directions(self, points: Floats) -> Floats:
        """Return the (3, n) unit directions of (2, n) screen positions."""
        x, y = self.film.from_screen(points)
        radius = np.hypot(x, y)
        around = np.arctan2(y, x)
        if self.focal_length:
            angle = 2 * np.arcsin(radius / (2 * self.focal_length))
        else:
            angle = polynomial.polyval(radius, self.coefficients)
        angle = np.where(np.abs(angle) <= self.field_of_view / 2, angle, np.nan)
        sine = np.sin(angle)
        return np.array([sine * np.cos(around), sine * np.sin(around), -np.cos(angle)])

    def project(self, directions: Floats) -> Floats:
        """Return the (2, n) screen positions of (3, n) directions."""
        x, y, z = directions
        angle = np.arctan2(np.hypot(x, y), -z)
        around = np.arctan2(y, x)
        is_covered = (angle <= self.field_of_view / 2) & directions.any(axis=0)
        radius = self._radius_at(np.where(is_covered, angle, np.nan))
        return self.film.to_screen(radius * np.array([np.cos(around), np.sin(around)]))

    def _radius_at(self, angle: Floats) -> Floats:
        """Return the distance from the film's centre for each (n,) angle from the axis."""
        if self.focal_length:
            return 2 * self.focal_length * np.sin(angle / 2)
        # A polynomial that falls turns the image upside down, which a negative radius expresses.
        sign = -1.0 if self.coefficients[1] < 0 else 1.0
        rising = sign * np.array(self.coefficients)
        slope = polynomial.polyder(rising)
        # Start from a table of the polynomial's rising part, and refine by Newton's method.
        reach = 4 * np.hypot(*self.film.offset)
        radii = np.linspace(0, min(reach, _first_positive_root(slope)), 1024)
        radius = np.interp(angle, polynomial.polyval(radii, rising), radii, left=0, right=np.nan)
        for _ in range(4):
            error = polynomial.polyval(radius, rising) - angle
            radius = np.maximum(radius - error / polynomial.polyval(radius, slope), 0)
        return sign * radius


@dataclass(frozen=True, eq=False)
class Distorted:
    """OpenCV's camera model: rational radial, tangential and thin-prism terms, and a tilted sensor.

    `to_screen` is the (3, 3) matrix from distorted normalised coordinates, with y down, to screen
    positions. `coefficients` are all 14: k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 tau_x tau_y.
    """

    to_screen: Floats
    coefficients: Floats
    is_panoramic: ClassVar[bool] = False

    def directions(self, points: Floats) -> Floats:
        """Return the (3, n) directions of (2, n) screen positions.

        The distortion has no inverse in closed form, so Newton's method undoes it. A position for
        which that does not converge gives NaN.
        """
        wanted = _apply_homography(np.linalg.inv(self._homography), points)
        found = self._within_range(wanted)
        is_solved = np.zeros(found.shape[1], bool)
        unsolved = np.flatnonzero(np.isfinite(found[0]))
        for _ in range(NEWTON_STEPS):
            guess = found[:, unsolved]
            distorted = self._distort(guess)
            error = distorted - wanted[:, unsolved]
            is_close = np.abs(error).max(axis=0) <= 1e-13 * (1 + np.abs(guess).max(axis=0))
            is_solved[unsolved[is_close]] = True
            if is_close.all():
                break
            unsolved, guess = unsolved[~is_close], guess[:, ~is_close]
            distorted, error = distorted[:, ~is_close], error[:, ~is_close]
            found[:, unsolved] = self._within_range(guess - self._step(guess, distorted, error))
        x, y = np.where(is_solved, found, np.nan)
        return np.array([x, -y, np.where(is_solved, -1.0, np.nan)])

    def project(self, directions: Floats) -> Floats:
        """Return the (2, n) screen positions of (3, n) directions."""
        x, y, z = directions
        ideal = np.array([x / -z, y / z])
        is_covered = (z < 0) & ((ideal * ideal).sum(axis=0) <= self._max_radius**2)
        found = _apply_homography(self._homography, self._distort(ideal))
        return np.where(is_covered, found, np.nan)

    def _distort(self, points: Floats) -> Floats:
        """Apply OpenCV's formula to (2, n) normalised coordinates, which are x / z and y / z."""
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = self.coefficients[:12]
        x, y = points
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return np.array(
            [
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
                y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y + r2 * (s3 + r2 * s4),
            ]
        )

    def _step(self, points: Floats, distorted: Floats, error: Floats) -> Floats:
        """Solve the (2, 2) Jacobian, taken by finite differences, for the error at each point."""
        delta = 1e-7
        a, c = (self._distort(points + np.array([[delta], [0]])) - distorted) / delta
        b, d = (self._distort(points + np.array([[0], [delta]])) - distorted) / delta
        return np.array([d * error[0] - b * error[1], a * error[1] - c * error[0]]) / (
            a * d - b * c
        )

    def _within_range(self, points: Floats) -> Floats:
        """Pull (2, n) normalised coordinates in to the radius where the model is one-to-one."""
        return points * np.minimum(1, 0.9999 * self._max_radius / np.hypot(*points))

    @cached_property
    def _max_radius(self) -> float:
        """The radius beyond which the radial term folds the image back onto itself."""
        k1, k2, _, _, k3, k4, k5, k6 = self.coefficients[:8]
        above, below = [0, 1, 0, k1, 0, k2, 0, k3], [1, 0, k4, 0, k5, 0, k6]
        slope = polynomial.polysub(
            polynomial.polymul(polynomial.polyder(above), below),
            polynomial.polymul(above, polynomial.polyder(below)),
        )
        return min(_first_positive_root(slope), _first_positive_root(np.array(below)))

    @cached_property
    def _homography(self) -> Floats:
        """`to_screen`, after the projection onto the tilted sensor."""
        cos_x, cos_y = np.cos(self.coefficients[12:])
        sin_x, sin_y = np.sin(self.coefficients[12:])
        about_x = np.array([[1, 0, 0], [0, cos_x, sin_x], [0, -sin_x, cos_x]])
        about_y = np.array([[cos_y, 0, -sin_y], [0, 1, 0], [sin_y, 0, cos_y]])
        rotation = about_y @ about_x
        x, y, z = rotation[:, 2]
        return self.to_screen @ np.array([[z, 0, -x], [0, z, -y], [0, 0, 1]]) @ rotation


def _apply_homography(matrix: Floats, points: Floats) -> Floats:
    """Transform (2, n) points by a (3, 3) projective matrix."""
    x, y, w = product(matrix[:, :, None], np.array([*points, np.ones_like(points[0])]))
    return np.array([x / w, y / w])


def _first_positive_root(coefficients: Floats) -> float:
    """Return the least positive real root of a polynomial, or infinity if it has none.

    The coefficients run from the constant term up.
    """
    roots = polynomial.polyroots(coefficients)
    real = roots.real[(np.abs(roots.imag) < 1e-9) & (roots.real > 0)]
    return float(real.min(initial=np.inf))
