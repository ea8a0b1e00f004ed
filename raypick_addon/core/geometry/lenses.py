"""Lenses that no projection matrix describes: panoramas, fisheyes and OpenCV's distortion.

Each maps between screen positions and directions in the camera's space, where x is right, y is up
and the camera looks along -z. Both ways give NaN outside what the lens covers.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from numpy.polynomial import polynomial

from ..numeric.arrays import Floats
from .distortion import Distortion, positive_roots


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
        radii = np.linspace(0, positive_roots(slope).min(initial=reach), 1024)
        radius = np.interp(angle, polynomial.polyval(radii, rising), radii, left=0, right=np.nan)
        for _ in range(4):
            error = polynomial.polyval(radius, rising) - angle
            radius = np.maximum(radius - error / polynomial.polyval(radius, slope), 0)
        return sign * radius


@dataclass(frozen=True, eq=False)
class Distorted:
    """OpenCV's pinhole camera with its distortion.

    `to_screen` is the (3, 3) homography from distorted normalised coordinates, with y down, to
    screen positions.
    """

    to_screen: Floats
    distortion: Distortion
    is_panoramic: ClassVar[bool] = False

    def directions(self, points: Floats) -> Floats:
        """Return the (3, n) directions of (2, n) screen positions."""
        x, y = self.distortion.undo(_apply_homography(np.linalg.inv(self.to_screen), points))
        return np.array([x, -y, np.where(np.isnan(x), np.nan, -1.0)])

    def project(self, directions: Floats) -> Floats:
        """Return the (2, n) screen positions of (3, n) directions."""
        x, y, z = directions
        ideal = np.where(z < 0, np.array([x / -z, y / z]), np.nan)
        return _apply_homography(self.to_screen, self.distortion.apply(ideal))


@dataclass(frozen=True, eq=False)
class DistortedFisheye:
    """OpenCV's fisheye. What it distorts is the angle from the axis, which may exceed 90 degrees.

    The fields are as in `Distorted`.
    """

    to_screen: Floats
    distortion: Distortion
    is_panoramic: ClassVar[bool] = True

    def directions(self, points: Floats) -> Floats:
        """Return the (3, n) unit directions of (2, n) screen positions."""
        x, y = self.distortion.undo(_apply_homography(np.linalg.inv(self.to_screen), points))
        angle = np.hypot(x, y)
        scale = np.sinc(angle / np.pi)
        return np.array([x * scale, -y * scale, -np.cos(angle)])

    def project(self, directions: Floats) -> Floats:
        """Return the (2, n) screen positions of (3, n) directions."""
        x, y, z = directions
        angle = np.where(directions.any(axis=0), np.arctan2(np.hypot(x, y), -z), np.nan)
        around = np.arctan2(-y, x)
        ideal = angle * np.array([np.cos(around), np.sin(around)])
        return _apply_homography(self.to_screen, self.distortion.apply(ideal))


def _apply_homography(matrix: Floats, points: Floats) -> Floats:
    """Transform (2, n) points by a (3, 3) projective matrix."""
    x, y, w = (row[0] * points[0] + row[1] * points[1] + row[2] for row in matrix)
    return np.array([x / w, y / w])
