"""The compiled shader, and one dispatch of it."""

from typing import Any

import gpu
import numpy as np

from ...core.numeric.arrays import Floats
from . import shader
from .resources import Resource
from .textures import WIDTH, SceneTextures, texture_of


class Program:
    """Compiles the shader for the active GPU context. `rays_run` counts what it has been given.

    The images for the results are kept, one of each size, since Vulkan frees a texture only at the
    next redraw. Python cannot write into a texture, so the rays need a new one each time.
    """

    def __init__(self) -> None:
        self._shader = Resource(shader.compiled())
        self._results: dict[int, Resource[Any]] = {}
        self.rays_run = 0

    def run(
        self, scene: SceneTextures, texels: Floats, count: int, backfaces: bool, any_hit: bool
    ) -> Floats:
        """Return (count, 12): the cut-off, a spare, and pairs of a triangle and its instance."""
        self.rays_run += count
        rows = -(-3 * count // WIDTH)
        if rows not in self._results:
            types: Any = gpu.types
            self._results[rows] = Resource(types.GPUTexture((WIDTH, rows), format="RGBA32F"))
        results, rays, compiled = (
            self._results[rows].handle,
            texture_of(texels),
            self._shader.handle,
        )
        compiled.bind()
        compiled.image("results", results)
        compiled.uniform_sampler("rays", rays)
        compiled.uniform_sampler("top_level", scene.top_level.handle)
        compiled.uniform_sampler("meshes", scene.meshes.texture.handle)
        compiled.uniform_int("ray_count", count)
        compiled.uniform_int("first_instance", scene.first_instance)
        compiled.uniform_int("backfaces", int(backfaces))
        compiled.uniform_int("any_hit", int(any_hit))
        compiled.uniform_float("scene_extent", scene.extent)
        groups = -(-count // shader.GROUP_SIZE)
        gpu.compute.dispatch(compiled, groups, 1, 1)  # type: ignore[attr-defined]
        buffer = results.read()
        gpu.shader.unbind()
        # Blender reports wrong strides for a buffer of several dimensions.
        buffer.dimensions = 4 * WIDTH * results.height
        return np.array(buffer, np.float32)[: 12 * count].reshape(count, 12)
