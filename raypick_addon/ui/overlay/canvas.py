"""A transparent picture over one region, which is painted only when what is lit changes.

The cursor layer has no depth buffer. A canvas has a copy of the viewport's, so that what is covered
can look covered, and showing it again costs one textured rectangle however much is lit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gpu
import numpy as np
from gpu.types import GPUTexture

from . import drawing

_gpu: Any = gpu  # The type stubs lack the arguments of its constructors.
# One depth in so many is enough to tell whether the driver has given any.
_SAMPLE_STEP = 997


class Canvas:
    """`shows` is whatever the painter has noted about the picture, or None if it is outdated."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.shows: object = None
        self._depths: Any = None
        self._textures: dict[str, GPUTexture] = {}

    def copy_depth(self) -> bool:
        """Copy the depth of the viewport that is being drawn, and return whether there was any.

        Some drivers give only zeros, as Vulkan does in Blender 4.3.
        """
        depths = self._depths
        if depths is None:
            depths = _gpu.types.Buffer("FLOAT", self.size[0] * self.size[1])
        _gpu.state.active_framebuffer_get().read_depth(0, 0, *self.size, data=depths)
        self._depths = self.shows = None
        self._textures.pop("depth", None)
        if np.frombuffer(depths, np.float32)[::_SAMPLE_STEP].any():
            self._depths = depths
        return self._depths is not None

    @contextmanager
    def painting(self) -> Iterator[None]:
        """Clear the picture, and let the body draw on it."""
        with self._drawing_on("picture"):
            yield

    @contextmanager
    def masking(self) -> Iterator[GPUTexture]:
        """Let the body draw on a second, cleared texture, which has the same depth."""
        with self._drawing_on("mask") as mask:
            yield mask

    def show(self) -> None:
        """Draw the picture over what is there, in the region's pixels."""
        drawing.image(self._textures["picture"])

    @contextmanager
    def _drawing_on(self, name: str) -> Iterator[GPUTexture]:
        if name not in self._textures:
            self._textures[name] = _gpu.types.GPUTexture(self.size, format="RGBA8")
        if self._depths is not None and "depth" not in self._textures:
            depth = _gpu.types.GPUTexture(self.size, format="DEPTH_COMPONENT32F", data=self._depths)
            self._textures["depth"] = depth
        # A frame buffer belongs to the GPU context of one window, so none is kept. With no depth
        # buffer, every depth test passes.
        slots = {"depth_slot": self._textures["depth"]} if "depth" in self._textures else {}
        target = _gpu.types.GPUFrameBuffer(color_slots=self._textures[name], **slots)
        with target.bind():
            target.clear(color=(0, 0, 0, 0))
            yield self._textures[name]
