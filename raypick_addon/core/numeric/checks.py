"""Turn what a caller passed into arrays, or raise an error that names the argument."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from .arrays import Floats, chunks, largest
from .errors import BadTypeError, BadValueError

# Further out, float64 no longer tells neighbouring positions within a pixel apart.
MAX_COORDINATE = 1e12


def _numbers(value: Any, name: str, wanted: str) -> Floats:
    try:
        if value is None or isinstance(value, str | bytes) or np.iscomplexobj(value):
            raise TypeError
        return np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = BadTypeError if isinstance(error, TypeError) else BadValueError
        raise kind(f"{name} must be {wanted}, not this {type(value).__name__}") from None


def finite_array(value: Any, name: str, shape: tuple[int | None, ...]) -> Floats:
    """A float64 copy of `value`. `None` in `shape` stands for any length."""
    wanted = f"({', '.join('n' if size is None else str(size) for size in shape)})"
    wanted = f"an array of numbers with the shape {wanted}" if shape else "a number"
    array = _numbers(value, name, wanted)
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


def pixel_rectangle(value: Any, name: str) -> tuple[int, int, int, int]:
    left, bottom, width, height = numbers = screen_coordinates(value, name, (4,))
    if (numbers % 1).any() or min(width, height) < 1:
        raise BadValueError(
            f"{name} must be whole pixels: left, bottom, width and height, not {value}"
        )
    return int(left), int(bottom), int(width), int(height)


def direction(value: Any, name: str) -> Floats:
    vector = finite_array(value, name, (3,))
    if not vector.any():
        raise BadValueError(f"{name} must not be zero")
    return vector


def _vectors(value: Any, name: str, may_be_zero: bool) -> Floats:
    """(n, 3), or (3,) for one that all share. An array of floats is not copied."""
    is_array = isinstance(value, np.ndarray) and value.dtype.kind in "fiu"
    array = value if is_array else _numbers(value, name, "an array of numbers")
    array = array.reshape(0, 3) if array.shape == (0,) else array
    if array.ndim not in (1, 2) or array.shape[-1] != 3:
        raise BadValueError(f"{name} must have the shape (n, 3) or (3,), not {array.shape}")
    rows = array.reshape(1, 3) if array.ndim == 1 else array
    for chunk in chunks(len(rows)):
        size = largest(np.abs(rows[chunk].T, dtype=np.float64))
        if (is_bad := ~np.isfinite(size) | ((size == 0) & (not may_be_zero))).any():
            row = is_bad.argmax()
            wanted = "not be zero" if size[row] == 0 else "be finite"
            raise BadValueError(
                f"{name} must {wanted}, but row {chunk.start + row} is {rows[chunk][row].tolist()}"
            )
    return array


def rays(origins: Any, directions: Any) -> list[Floats]:
    """Both as (n, 3)."""
    found = _vectors(origins, "origins", True), _vectors(directions, "directions", False)
    try:
        return [np.atleast_2d(each) for each in np.broadcast_arrays(*found)]
    except ValueError:
        counts = " and ".join(str(len(each)) for each in found)
        raise BadValueError(
            f"origins and directions must have as many rows, not {counts}"
        ) from None


def distances(
    least: Any, most: Any, names: tuple[str, str] = ("min_distance", "max_distance")
) -> tuple[float, float]:
    low, high = (
        number_within(v, name, 0, np.inf) for v, name in zip((least, most), names, strict=True)
    )
    if low > high:
        raise BadValueError(f"{names[0]} must not exceed {names[1]}, but {least} > {most}")
    return low, high


def whole_number(value: Any, name: str, low: int, high: int) -> int:
    if not isinstance(value, Integral):
        raise BadTypeError(f"{name} must be a whole number, not this {type(value).__name__}")
    return int(number_within(value, name, low, high))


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


def some_of(
    values: Any, name: str, choices: tuple[str, ...], or_none: bool = False
) -> tuple[str, ...]:
    """In the order of `choices`."""
    listed = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    for value in listed if listed or or_none else [values]:
        one_of(value, f"each of {name}", choices)
    return tuple(choice for choice in choices if choice in listed)


def number_within(value: Any, name: str, low: float, high: float) -> float:
    if not isinstance(value, Real):
        raise BadTypeError(f"{name} must be a number, not this {type(value).__name__}")
    if not low <= float(value) <= high:
        raise BadValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)
