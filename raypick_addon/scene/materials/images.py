"""Image Texture nodes as expressions.

Cycles multiplies an image's colour by its alpha when it loads it, before it decodes sRGB. If the
graph uses the alpha too, it divides again after each lookup. EEVEE multiplies after decoding.
"""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from bpy.types import Image, ShaderNodeTexImage
from numpy.typing import NDArray

from ...core.mesh.textures import Texture, linear_to_srgb, srgb_to_linear
from ...core.numeric.arrays import Floats
from .expressions import Expression, UnreadableError, apply, constant

# Files of these formats hold floats. Blender also holds 16-bit integers as floats.
_FLOAT_FORMATS = "OPEN_EXR", "OPEN_EXR_MULTILAYER", "HDR"


class Images:
    """Reads each image once, and keeps only the channels that are asked for."""

    def __init__(self) -> None:
        self._texels: dict[tuple[int, object], NDArray[Any]] = {}

    def alpha(self, node: ShaderNodeTexImage, vector: Expression) -> Expression:
        """Return the Alpha of an Image Texture node at `vector`."""
        image = _image_of(node)
        if image.alpha_mode == "NONE":
            return constant(1)
        return self._lookup(node, image, _alpha_texels, vector)

    def color(
        self, node: ShaderNodeTexImage, vector: Expression, uses_alpha: bool, is_eevee: bool
    ) -> Expression:
        """Return its Color. `uses_alpha` says whether the material uses the node's Alpha too."""
        image = _image_of(node)
        space = image.colorspace_settings
        is_linear = space.is_data or space.name in ("Linear Rec.709", "Linear")
        if not is_linear and space.name != "sRGB":
            raise UnreadableError(f"the colour space {space.name}")
        values = self._lookup(node, image, _color_texels, vector)
        is_divided = _has_coverage(image) and (uses_alpha or is_eevee)
        if is_divided:
            values = apply(_unassociated, values, self.alpha(node, vector))
        if _stays_srgb(image):
            values = apply(srgb_to_linear, values)
        if is_divided and not uses_alpha:
            values = apply(np.multiply, values, self.alpha(node, vector))
        return values

    def _lookup(
        self,
        node: ShaderNodeTexImage,
        image: Image,
        read: Callable[[Image], Floats],
        vector: Expression,
    ) -> Expression:
        key = image.session_uid, read
        if key not in self._texels:
            texels = read(image)
            if not image.is_float:
                texels = (texels * 255 + 0.5).astype(np.uint8)
            self._texels[key] = np.ascontiguousarray(texels)
        texture = Texture(self._texels[key], node.interpolation, node.extension)
        if texture.is_white:  # As the alpha of most images is. The material may then be opaque.
            return constant([1] * len(texture.texels))
        return apply(texture.sample, vector)


def _image_of(node: ShaderNodeTexImage) -> Image:
    """Return a node's image, if that and the way in which it is projected can be read."""
    if node.projection != "FLAT":
        raise UnreadableError(f"the projection {node.projection}")
    if not node.image:
        raise UnreadableError("a texture with no image")
    image: Image = node.image.original
    if image.source not in ("FILE", "GENERATED"):
        raise UnreadableError(f"an image of the source {image.source}")
    if not all(image.size):
        raise UnreadableError(f"the image {image.name!r}, whose file is missing")
    return image


def _has_coverage(image: Image) -> bool:
    """Return whether the fourth channel says how much of a pixel is covered."""
    return image.alpha_mode in ("STRAIGHT", "PREMUL") and not image.colorspace_settings.is_data


def _is_loaded_by_cycles(image: Image) -> bool:
    """Return whether Cycles opens the file itself. Otherwise it takes Blender's pixels."""
    return image.source == "FILE" and not image.packed_file


def _stays_srgb(image: Image) -> bool:
    """Return whether Cycles interpolates sRGB values, and decodes the result."""
    is_encoded = not image.is_float or _is_loaded_by_cycles(image)
    return is_encoded and image.colorspace_settings.name == "sRGB"


def _unassociated(color: Floats, alpha: Floats) -> Floats:
    return color / np.where(alpha == 0, 1, alpha)


def _color_and_alpha(image: Image) -> tuple[Floats, Floats]:
    """Return Blender's pixels as (3, height, width) and (1, height, width).

    Bytes are as in the file. Floats are linear, and multiplied by their coverage.
    """
    width, height = image.size
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())  # type: ignore[attr-defined]
    planes = pixels.transpose(2, 0, 1)
    alpha = planes[3:] if image.channels == 4 else np.ones((1, height, width), np.float32)
    return planes[:3] if image.channels >= 3 else planes[[0, 0, 0]], alpha


def _alpha_texels(image: Image) -> Floats:
    return _color_and_alpha(image)[1]


def _color_texels(image: Image) -> Floats:
    """Return the (3, height, width) colours that Cycles interpolates."""
    color, alpha = _color_and_alpha(image)
    must_encode = image.is_float and _stays_srgb(image)
    if not _has_coverage(image) or (alpha == 1).all():
        return linear_to_srgb(color) if must_encode else color
    is_straight = image.alpha_mode == "STRAIGHT"
    if image.is_float and not _is_loaded_by_cycles(image):
        # From 5.1 on, Cycles multiplies these by their alpha a second time.
        return color * alpha if is_straight and bpy.app.version >= (5, 1) else color
    # Where the settings are not those of the file's format, Blender and Cycles load it differently.
    holds_floats = image.is_float and image.file_format in _FLOAT_FORMATS
    if is_straight == holds_floats or (holds_floats and must_encode):
        raise UnreadableError(f"the colour of {image.name!r} with its present alpha settings")
    if must_encode:
        return linear_to_srgb(_unassociated(color, alpha)) * alpha
    return color if image.is_float else color * alpha
