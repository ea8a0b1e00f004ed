"""Whether a batch goes to the GPU. In any doubt it does not, and numpy gives the same answers."""

import logging
from _thread import get_ident
from collections.abc import Callable, Generator
from typing import Any, Literal

import gpu

from ...core.mesh.hit_filter import Candidates
from ...core.numeric.arrays import Ints
from ...core.trace.many_rays import Search
from ...scene import depsgraphs
from . import self_test, shader
from .proposing import propose
from .resources import Resource
from .textures import scene_textures

# A smaller batch is done before the GPU has got its data.
MIN_RAYS = 2048

Status = Literal["OFF", "UNTRIED", "IN_USE", "FAILED"]

log = logging.getLogger("raypick")


class Device:
    """The shader, which is compiled and tested when the first large batch has a GPU context.

    `is_enabled` is the switch of scripts, and `is_preferred` asks for that of the user.
    `failure` says why the GPU has been given up, and `rays_resolved` counts what it has done.
    """

    def __init__(self) -> None:
        self.is_enabled = True
        self.is_preferred: Callable[[], bool] = lambda: True
        self.failure = ""
        self.rays_resolved = 0
        self._shader: Resource[gpu.types.GPUShader] | None = None
        # A context belongs to one thread. Blender's is that of add-ons and scripts.
        self._thread = get_ident()

    @property
    def status(self) -> Status:
        if not (self.is_enabled and self.is_preferred()):
            return "OFF"
        if self.failure:
            return "FAILED"
        return "UNTRIED" if self._shader is None else "IN_USE"

    def propose(self, search: Search) -> Generator[Candidates, None, Ints]:
        """Yield candidates for a search, and return the rays that numpy must still trace."""
        if len(search.which) < MIN_RAYS or not self._is_available():
            return search.which
        try:
            if self._shader is None:
                compiled = shader.compiled()
                self_test.run(compiled)
                self._shader = Resource(compiled)
            scene = scene_textures(search.instances)
            if scene is None:
                return search.which
            left = yield from propose(self._shader.handle, scene, search)
        except Exception as error:
            # Drivers fail in every way, and Blender raises a bare Exception.
            self.failure = str(error) or type(error).__name__
            self._shader = None
            log.warning("RayPick casts its rays without the GPU from now on: %s", self.failure)
            return search.which
        self.rays_resolved += len(search.which) - len(left)
        return left

    def _is_available(self) -> bool:
        if get_ident() != self._thread or self.status in ("OFF", "FAILED"):
            return False
        return _has_context() and not depsgraphs.is_rendering()


def _has_context() -> bool:
    """Ask by making a texture, since that call checks for a context before it uses one."""
    try:
        types: Any = gpu.types
        types.GPUTexture((1, 1))
    except (SystemError, RuntimeError):
        return False
    return True


DEVICE = Device()
