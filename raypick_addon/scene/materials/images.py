"""Image Texture nodes as expressions."""

from typing import Any

import numpy as np
from bpy.types import Image, ShaderNodeTexImage
from numpy.typing import NDArray

from ...core.mesh.textures import Texture, srgb_to_linear
from .expressions import Expression, UnreadableError, apply, constant


class Images:
    """Reads each image once, and keeps only the channels that are asked for."""

    def __init__(self) -> None:
        self._texels: dict[tuple[int, str], NDArray[Any]] = {}

    def lookup(self, node: ShaderNodeTexImage, output: str, vector: Expression) -> Expression:
        """Return the "Color" or the "Alpha" of an Image Texture node at `vector`."""
        image = node.image and node.image.original
        if not image or image.source not in ("FILE", "GENERATED") or node.projection != "FLAT":
            raise UnreadableError("image")
        if not all(image.size):  # Its file is missing.
            raise UnreadableError(image.name)
        space = image.colorspace_settings
        if output == "Alpha" and image.alpha_mode == "NONE":
            return constant(1)
        # Cycles multiplies the colour by the alpha, unless the graph uses the alpha itself.
        has_coverage = image.alpha_mode == "STRAIGHT" and not (space.is_data or image.is_float)
        is_multiplied = output == "Color" and has_coverage and not node.outputs["Alpha"].is_linked
        key = image.session_uid, "Multiplied" if is_multiplied else output
        if key not in self._texels:
            self._texels[key] = _read(image, key[1])
        texture = Texture(self._texels[key], node.interpolation, node.extension)
        values = apply(texture.sample, vector)
        if output == "Alpha" or image.is_float or space.is_data or "Linear" in space.name:
            return values
        if space.name != "sRGB":
            raise UnreadableError(space.name)
        return apply(srgb_to_linear, values)


def _read(image: Image, channels: str) -> NDArray[Any]:
    """Return (channel, height, width) texels: the "Alpha", the "Color", or it "Multiplied"."""
    width, height = image.size
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())  # type: ignore[attr-defined]
    planes = pixels.transpose(2, 0, 1)
    alpha = planes[3:] if image.channels == 4 else np.ones((1, height, width), np.float32)
    color = planes[:3] if image.channels >= 3 else planes[[0, 0, 0]]
    chosen = alpha if channels == "Alpha" else color
    if channels == "Multiplied":
        chosen = color * alpha
    if image.is_float:
        return np.ascontiguousarray(chosen)
    return (chosen * 255 + 0.5).astype(np.uint8, order="C")
