"""Turn what a caller passed into arrays, or raise an error that names the argument."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, chunks
from .errors import BadTypeError, BadValueError

# Further out, float64 no longer tells neighbouring positions within a pixel apart.
MAX_COORDINATE = 1e12
# The searches for closest points square world coordinates in float32.
MAX_WORLD_COORDINATE = 1e15
# Broadcasting may make this many rays out of smaller arrays. Their results take some gigabytes.
MAX_BROADCAST_RAYS = 1 << 27

Choice = TypeVar("Choice", bound=str)


def _numbers(value: object, name: str, wanted: str) -> Floats:
    """Return a float64 copy of `value`. `wanted` describes it for the error message."""
    try:
        if (
            value is None
            or isinstance(value, str | bytes)
            or np.iscomplexobj(cast(ArrayLike, value))
        ):
            raise TypeError
        return np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = BadTypeError if isinstance(error, TypeError) else BadValueError
        raise kind(f"{name} must be {wanted}, not this {type(value).__name__}") from None


def finite_array(value: object, name: str, shape: tuple[int | None, ...]) -> Floats:
    """Return a float64 copy of `value`. `None` in `shape` stands for any length."""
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


def flat_array(value: object, name: str, lengths: tuple[int, ...]) -> Floats:
    """Return `value`, a row or a column of one of those lengths, as a finite float64 array."""
    array = _numbers(value, name, "an array of numbers")
    if array.size not in lengths or array.size not in array.shape:
        choices = ", ".join(map(str, lengths))
        raise BadValueError(f"{name} must hold {choices} numbers, but has the shape {array.shape}")
    return finite_array(array.ravel(), name, (None,))


def points(value: object, name: str, width: int) -> tuple[Floats, tuple[int, ...]]:
    """Return an array of the shape (..., width) as (n, width) rows, and its leading shape.

    NaN is allowed, and stands for a miss. An array of numbers keeps its type, and is not copied.
    """
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu":
        array = value
    else:
        array = _numbers(value, name, "an array of numbers")
    if array.shape == (0,):
        array = array.reshape(0, width)
    if array.shape[-1:] != (width,):
        raise BadValueError(
            f"{name} must have the shape (n, {width}) or any other that ends in {width}, "
            f"not {array.shape}"
        )
    rows = array.reshape(-1, width)
    for chunk in chunks(len(rows)):
        if np.isinf(rows[chunk]).any():
            row = chunk.start + np.isinf(rows[chunk]).any(axis=1).argmax()
            raise BadValueError(f"{name} must be finite, but row {row} is {rows[row].tolist()}")
    return rows, array.shape[:-1]


def screen_points(value: object, name: str) -> tuple[Floats, tuple[int, ...]]:
    """As `points`, for screen positions of the shape (..., 2)."""
    rows, shape = points(value, name, 2)
    if (np.abs(rows) > MAX_COORDINATE).any():
        raise BadValueError(f"{name} must lie within {MAX_COORDINATE:g} pixels of the view")
    return rows, shape


def world_points(value: object, name: str) -> tuple[Floats, tuple[int, ...]]:
    """As `points`, for the (..., 3) points of a query of distance."""
    rows, shape = points(value, name, 3)
    for chunk in chunks(len(rows)):
        is_too_far = (np.abs(rows[chunk], dtype=np.float64) > MAX_WORLD_COORDINATE).any(axis=1)
        if is_too_far.any():
            row = chunk.start + is_too_far.argmax()
            raise BadValueError(
                f"{name} must lie within {MAX_WORLD_COORDINATE:g} of the origin, "
                f"but row {row} is {rows[row].tolist()}"
            )
    return rows, shape


def screen_coordinates(value: object, name: str, shape: tuple[int | None, ...]) -> Floats:
    """As `finite_array`, for positions that are within MAX_COORDINATE pixels."""
    array = finite_array(value, name, shape)
    if array.size and np.abs(array).max() > MAX_COORDINATE:
        raise BadValueError(f"{name} must lie within {MAX_COORDINATE:g} pixels of the view")
    return array


def screen_coordinate(value: object, name: str) -> float:
    """Return one coordinate of a screen position."""
    if isinstance(value, int | float) and abs(value) <= MAX_COORDINATE:
        return float(value)
    return float(screen_coordinates(value, name, ()))


def pixel_count(value: object, name: str) -> int:
    """Return a width or a height, which must be a whole number of at least 1."""
    number = screen_coordinate(value, name)
    if number < 1 or not number.is_integer():
        raise BadValueError(f"{name} must be a whole number of pixels, at least 1, not {value}")
    return int(number)


def pixel_rectangle(value: object, name: str) -> tuple[int, int, int, int]:
    """Return left, bottom, width and height, in whole pixels."""
    left, bottom, width, height = numbers = screen_coordinates(value, name, (4,))
    if (numbers % 1).any() or min(width, height) < 1:
        raise BadValueError(
            f"{name} must be whole pixels: left, bottom, width and height, not {value}"
        )
    return int(left), int(bottom), int(width), int(height)


def direction(value: object, name: str) -> Floats:
    """Return a (3,) vector that is finite and not zero."""
    vector = finite_array(value, name, (3,))
    if not vector.any():
        raise BadValueError(f"{name} must not be zero")
    return vector


class RayArguments(NamedTuple):
    """A batch of rays, and the leading shape that the caller gave them.

    `origins` and `directions` are (*shape, 3) of any type of number, and may be the caller's own
    arrays or broadcast views of them. The others have that shape. A ray with a NaN in any of these
    is a miss. Only rays that start on a surface have `origin_errors`, which bound their rounding.
    """

    origins: Floats
    directions: Floats
    min_distances: Floats
    max_distances: Floats
    shape: tuple[int, ...]
    origin_errors: Floats | None = None


def rays(origins: object, directions: object, min_distance: Any, max_distance: Any) -> RayArguments:
    """Broadcast (..., 3) origins and directions, and limits of their leading shape, together."""
    starts, start_shape = points(origins, "origins", 3)
    vectors, vector_shape = points(directions, "directions", 3)
    for chunk in chunks(len(vectors)):
        is_zero = (vectors[chunk, 0] == 0) & (vectors[chunk, 1] == 0) & (vectors[chunk, 2] == 0)
        if is_zero.any():
            row = chunk.start + is_zero.argmax()
            raise BadValueError(f"directions must not be zero, but row {row} is")
    try:
        shape = np.broadcast_shapes(start_shape, vector_shape) or (1,)
    except ValueError:
        counts = " and ".join("x".join(map(str, each)) for each in (start_shape, vector_shape))
        raise BadValueError(
            f"origins and directions must have as many rows, not {counts}"
        ) from None
    count = math.prod(shape)
    if count > max(len(starts), len(vectors), MAX_BROADCAST_RAYS):
        raise BadValueError(
            f"origins {(*start_shape, 3)} and directions {(*vector_shape, 3)} broadcast to "
            f"{count:,} rays; the limit for that is {MAX_BROADCAST_RAYS:,}"
        )
    least = distance_limits(min_distance, "min_distance", shape)
    most = distance_limits(max_distance, "max_distance", shape)
    if np.ndim(min_distance) == np.ndim(max_distance) == 0:
        distances(float(min_distance), float(max_distance))
    return RayArguments(
        np.broadcast_to(starts.reshape(*start_shape, 3), (*shape, 3)),
        np.broadcast_to(vectors.reshape(*vector_shape, 3), (*shape, 3)),
        least,
        most,
        shape,
    )


def distance_limits(value: object, name: str, shape: tuple[int, ...]) -> Floats:
    """Return a distance, or an array of them that broadcasts to `shape`, as a view of that shape.

    Within an array, NaN and negative distances are allowed, since they come of computing limits.
    """
    array = _numbers(value, name, "a number or an array of numbers")
    if array.ndim == 0:
        return np.broadcast_to(number_within(float(array), name, 0, np.inf), shape)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise BadValueError(
            f"{name} must be a number or have the shape {shape}, not {array.shape}"
        ) from None


def distances(
    least: object, most: object, names: tuple[str, str] = ("min_distance", "max_distance")
) -> tuple[float, float]:
    """Return the two ends of a range of distances, which must be in order."""
    low, high = (
        number_within(v, name, 0, np.inf) for v, name in zip((least, most), names, strict=True)
    )
    if low > high:
        raise BadValueError(f"{names[0]} must not exceed {names[1]}, but {least} > {most}")
    return low, high


def whole_number(value: object, name: str, low: int, high: int) -> int:
    """Return an integer from `low` to `high`, both included."""
    if not isinstance(value, Integral):
        raise BadTypeError(f"{name} must be a whole number, not this {type(value).__name__}")
    return int(number_within(value, name, low, high))


def inverse(matrix: Floats, name: str) -> Floats:
    """Return the inverse of a matrix, or raise an error if it is singular.

    Rows and columns are scaled first, so that a matrix is not refused merely for being small.
    """
    with np.errstate(all="ignore"):
        balanced = matrix / np.abs(matrix).max(axis=0)
        balanced /= np.abs(balanced).max(axis=1, keepdims=True)
        if not abs(np.linalg.det(balanced)) > 1e-14:
            raise BadValueError(f"{name} is singular")
    return np.linalg.inv(matrix)


def one_of(value: object, name: str, choices: tuple[str, ...]) -> None:
    """Raise an error unless `value` is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise BadValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def as_list(value: object) -> list[object]:
    """Return the items of an iterable, or a list of just `value` if it is none or is a string."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def some_of(
    values: object, name: str, choices: tuple[Choice, ...], or_none: bool = False
) -> tuple[Choice, ...]:
    """Return one choice or several as a tuple, in the order of `choices`."""
    listed = as_list(values)
    if not listed and not or_none:
        raise BadValueError(f"each of {name} must be one of {', '.join(choices)}, but it is empty")
    for value in listed:
        one_of(value, f"each of {name}", choices)
    return tuple(choice for choice in choices if choice in listed)


def number_within(value: object, name: str, low: float, high: float) -> float:
    """Return a real number from `low` to `high`, both included."""
    if not isinstance(value, Real):
        raise BadTypeError(f"{name} must be a number, not this {type(value).__name__}")
    if not low <= float(value) <= high:
        raise BadValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)
