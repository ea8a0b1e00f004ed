"""Rays: all those of a view as one linear function of the screen position, and batches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..numeric.arrays import Floats, Ints, gather, product


@dataclass(frozen=True, eq=False)
class Rays:
    """All the rays of a view. Their origin and direction are linear in the screen position.

    `origin` and `direction` are (3, 3). Their columns are the value at the position `center`, the
    change for each pixel in x, and the change in y. One ray and a million go through the same
    element-wise arithmetic, so they agree to the bit.
    """

    origin: Floats
    direction: Floats
    center: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def single(cls, origin: Floats, direction: Floats) -> "Rays":
        """Return a view all of whose rays are this one. Both vectors are (3,)."""
        no_steps = np.zeros((3, 2))
        return cls(np.column_stack([origin, no_steps]), np.column_stack([direction, no_steps]))

    @cached_property
    def _rows(self) -> list[list[float]]:
        """The three rows of `origin` and then those of `direction`, as Python floats."""
        return [*self.origin.tolist(), *self.direction.tolist()]

    def one_at(self, x: float, y: float) -> tuple[Floats, Floats]:
        """Return the (3, 1) origin and direction at one screen position.

        They equal those of `at` to the bit. Python's floats round as numpy's do, and for one ray
        they are quicker.
        """
        x, y = x - self.center[0], y - self.center[1]
        values = np.array([start + per_x * x + per_y * y for start, per_x, per_y in self._rows])
        return values[:3, None], values[3:, None]

    def at(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return the origins and the directions at (n,) screen positions.

        Each is (3, n), or (3, 1) if all rays share it, as they share the origin in perspective.
        """
        x, y = x - self.center[0], y - self.center[1]
        origin, direction = (
            field[:, :1] + field[:, 1:2] * x + field[:, 2:] * y
            if field[:, 1:].any()
            else field[:, :1]
            for field in (self.origin, self.direction)
        )
        return origin, direction

    def into(self, inverse: Floats, location: Floats) -> "Rays":
        """Return the same rays in the space of an object. A point keeps its parameter t.

        `inverse` is the inverse of the (3, 3) part of the object's matrix, and `location` is its
        (3,) translation.
        """
        origin, direction = self.into_each(inverse[:, :, None], location[:, None])[..., 0]
        return Rays(origin, direction, self.center)

    def into_each(self, inverses: Floats, locations: Floats) -> Floats:
        """Move the rays into n objects, which have (3, 3, n) inverses and (3, n) locations.

        The result is (origin or direction, axis, column, n).
        """
        origin = np.repeat(self.origin[:, :, None], locations.shape[1], axis=2)
        origin[:, 0] -= locations  # First, so that a distant object loses no digits.
        fields = origin, self.direction[:, :, None]
        return np.array([product(inverses[:, :, None], field) for field in fields])


class RayBatch(Protocol):
    """Numbered rays. Origins and directions are (3, k), or (3, 1) where all rays share them."""

    def in_world(self, which: Ints) -> tuple[Floats, Floats]:
        """Return the origins and directions of some of the rays."""

    def in_objects(self, which: Ints, inverses: Floats, locations: Floats) -> tuple[Floats, Floats]:
        """Return ray `which[i]` in the space of an object at `locations[:, i]`.

        `inverses` is (3, 3, k). The result has the same bits as `Rays.into` gives for one ray.
        """


class FreeRays(NamedTuple):
    """A batch of rays that may start anywhere, with (3, n) origins and directions."""

    origin: Floats
    direction: Floats

    def in_world(self, which: Ints) -> tuple[Floats, Floats]:
        """Return the (3, k) origins and directions of the rays with those numbers."""
        return gather(self.origin, which), gather(self.direction, which)

    def in_objects(self, which: Ints, inverses: Floats, locations: Floats) -> tuple[Floats, Floats]:
        """Return each of those rays in the space of its own object, as `RayBatch` describes."""
        origin, direction = self.in_world(which)
        return product(inverses, origin - locations), product(inverses, direction)


class ViewRays(NamedTuple):
    """A batch of the rays of a view. `positions` returns the x and y of some of them."""

    rays: Rays
    positions: Callable[[Ints], tuple[Floats, Floats]]

    def in_world(self, which: Ints) -> tuple[Floats, Floats]:
        """Return the origins and directions of the rays with those numbers."""
        return self.rays.at(*self.positions(which))

    def in_objects(self, which: Ints, inverses: Floats, locations: Floats) -> tuple[Floats, Floats]:
        """Return each of those rays in the space of its own object, as `RayBatch` describes.

        The linear function is moved into the object first and evaluated there, because `Rays.into`
        works in that order and the results must agree to the bit.
        """
        rays = self.rays
        x, y = self.positions(which)
        x, y = x - rays.center[0], y - rays.center[1]
        origin = product(inverses, rays.origin[:, :1] - locations)
        direction = product(inverses, rays.direction[:, :1])

        def stepped(start: Floats, field: Floats) -> Floats:
            if not field[:, 1:].any():
                return start
            per_x = product(inverses, field[:, 1:2])
            per_y = product(inverses, field[:, 2:])
            return np.asarray(start + per_x * x + per_y * y)

        return stepped(origin, rays.origin), stepped(direction, rays.direction)


def lengths(vectors: Floats) -> Floats:
    """Return the lengths of (3, n) vectors."""
    return np.sqrt(vectors[0] * vectors[0] + vectors[1] * vectors[1] + vectors[2] * vectors[2])


def normalized(vectors: Floats) -> Floats:
    """Return (3, n) vectors at unit length. None may be zero."""
    vectors = vectors / np.abs(vectors).max(axis=0)  # Or the squares could overflow or vanish.
    return np.asarray(vectors / lengths(vectors))


def columns(vectors: Floats, which: Ints) -> Floats:
    """Return the columns `which` of (3, n) vectors. A shared (3, 1) vector stays as it is."""
    return vectors if vectors.shape[1] == 1 else gather(vectors, which)
