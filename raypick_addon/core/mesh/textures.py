"""Image lookups with the filters and the edge handling of a renderer."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..numeric.arrays import Floats, Ints, gather

Interpolation = Literal["Closest", "Linear", "Cubic", "Smart"]
Extension = Literal["REPEAT", "EXTEND", "CLIP", "MIRROR"]


@dataclass(frozen=True, eq=False)
class Texture:
    """`texels` is (channel, height, width), bottom row first. Bytes stand for 0 to 1."""

    texels: NDArray[Any]
    interpolation: Interpolation
    extension: Extension

    @property
    def is_white(self) -> bool:
        """Whether every lookup gives 1."""
        white = 255 if self.texels.dtype == np.uint8 else 1
        return self.extension != "CLIP" and bool((self.texels == white).all())

    def sample(self, uv: Floats) -> Floats:
        """Return the (channel, n) values at (2, n) texture coordinates."""
        channels, height, width = self.texels.shape
        flat = self.texels.reshape(channels, -1)
        total = np.zeros((channels, uv.shape[1]))
        columns = self._taps(uv[0], width)
        for row, row_weight in self._taps(uv[1], height):
            for column, column_weight in columns:
                total += gather(flat, row * width + column) * (row_weight * column_weight)
        return total / 255 if self.texels.dtype == np.uint8 else total

    def _taps(self, coordinates: Floats, size: int) -> list[tuple[Ints, Floats]]:
        """Return, along one axis, the (n,) index and the (n,) weight of each texel that counts."""
        position = np.nan_to_num(coordinates).clip(-1e9, 1e9) * size
        if self.interpolation != "Closest":
            position -= 0.5
        first = np.floor(position)
        t = position - first
        if self.interpolation == "Closest":
            weights = {0: np.ones_like(t)}
        elif self.interpolation == "Linear":
            weights = {0: 1 - t, 1: t}
        else:  # The cubic B-spline.
            s = 1 - t
            weights = {
                -1: s * s * s / 6,
                0: (3 * t - 6) * t * t / 6 + 2 / 3,
                1: (3 * s - 6) * s * s / 6 + 2 / 3,
                2: t * t * t / 6,
            }
        start = first.astype(np.int64)
        return [self._wrapped(start + step, weight, size) for step, weight in weights.items()]

    def _wrapped(self, index: Ints, weight: Floats, size: int) -> tuple[Ints, Floats]:
        """Bring (n,) texel indices into the image, and return them with their weights.

        With CLIP, a texel outside the image gets no weight.
        """
        if self.extension == "REPEAT":
            return index % size, weight
        if self.extension == "MIRROR":
            index = index % (2 * size)
            return np.minimum(index, 2 * size - 1 - index), weight
        inside = index.clip(0, size - 1)
        return inside, weight * (inside == index) if self.extension == "CLIP" else weight


def srgb_to_linear(values: Floats) -> Floats:
    """Decode sRGB values from 0 to 1."""
    return np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(values: Floats) -> Floats:
    """Encode linear values from 0 to 1."""
    values = np.maximum(values, 0)
    return np.where(values < 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)
