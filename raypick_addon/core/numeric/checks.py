"""Turn what a caller passed into arrays, or raise an error that names the argument."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from .arrays import Floats
from .errors import BadTypeError, BadValueError

# Further out, float64 no longer tells neighbouring positions within a pixel apart.
MAX_COORDINATE = 1e12


def finite_array(value: Any, name: str, shape: tuple[int | None, ...]) -> Floats:
    """A float64 copy of `value`. `None` in `shape` stands for any length."""
    wanted = f"({', '.join('n' if size is None else str(size) for size in shape)})"
    wanted = f"an array of numbers with the shape {wanted}" if shape else "a number"
    try:
        if value is None or isinstance(value, str | bytes) or np.iscomplexobj(value):
            raise TypeError
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = BadTypeError if isinstance(error, TypeError) else BadValueError
        raise kind(f"{name} must be {wanted}, not this {type(value).__name__}") from None
    if array.shape == (0,) and shape[:1] == (None,):
        array = array.reshape([size or 0 for size in shape])
    if array.ndim != len(shape) or any(
        size not in (None, found) for size, found in zip(shape, array.shape, strict=True)
    ):
        raise BadValueError(f"{name} must be {wanted}, but has the shape {array.shape}")
    if not np.isfinite(array).all():
        raise BadValueError(f"{name} must be finite, but holds NaN or infinity")
    return array


def screen_coordinates(value: Any, name: str, shape: tuple[int | None, ...]) -> Floats:
    array = finite_array(value, name, shape)
    if array.size and np.abs(array).max() > MAX_COORDINATE:
        raise BadValueError(f"{name} must lie within {MAX_COORDINATE:g} pixels of the view")
    return array


def screen_coordinate(value: Any, name: str) -> float:
    if isinstance(value, int | float) and abs(value) <= MAX_COORDINATE:
        return float(value)
    return float(screen_coordinates(value, name, ()))


def pixel_count(value: Any, name: str) -> int:
    number = screen_coordinate(value, name)
    if number < 1 or not number.is_integer():
        raise BadValueError(f"{name} must be a whole number of pixels, at least 1, not {value}")
    return int(number)


def unit_vector(value: Any, name: str) -> Floats:
    vector = finite_array(value, name, (3,))
    if not vector.any():
        raise BadValueError(f"{name} must not be zero")
    vector /= np.abs(vector).max()  # Or the squares could overflow or vanish.
    return vector / np.linalg.norm(vector)


def inverse(matrix: Floats, name: str) -> Floats:
    """Invert, judging singularity after balancing, so that mere smallness is not refused."""
    with np.errstate(all="ignore"):
        balanced = matrix / np.abs(matrix).max(axis=0)
        balanced /= np.abs(balanced).max(axis=1, keepdims=True)
        if not abs(np.linalg.det(balanced)) > 1e-14:
            raise BadValueError(f"{name} is singular")
    return np.linalg.inv(matrix)


def one_of(value: Any, name: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise BadValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def some_of(values: Any, name: str, choices: tuple[str, ...]) -> tuple[str, ...]:
    """At least one, in the order of `choices`."""
    listed = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    for value in listed or [values]:
        one_of(value, f"each of {name}", choices)
    return tuple(choice for choice in choices if choice in listed)


def number_within(value: Any, name: str, low: float, high: float) -> float:
    if not isinstance(value, Real):
        raise BadTypeError(f"{name} must be a number, not this {type(value).__name__}")
    if not low <= float(value) <= high:
        raise BadValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)
