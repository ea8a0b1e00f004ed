"""Whether a batch goes to the GPU. In any doubt it does not, and numpy gives the same answers."""

import logging
from _thread import get_ident
from collections.abc import Callable, Generator
from typing import Any, Literal

import bpy
import gpu

from ...core.mesh.hit_filter import Candidates
from ...core.numeric.arrays import Ints
from ...core.trace.many_rays import Search
from ...scene import depsgraphs
from . import self_test
from .program import Program
from .proposing import propose
from .textures import scene_textures

# A smaller batch is done before the GPU has got its data.
MIN_RAYS = 2048
# Vulkan frees what each upload and each read-back has used only at the next redraw. That is about
# 110 bytes for each ray, so a script that does not return to Blender goes on in numpy after these.
MAX_RAYS_BETWEEN_REDRAWS = 1 << 21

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
        self._program: Program | None = None
        # Blender knows a timer by its identity, and each access makes a new bound method.
        self._start_counting = self._forget_rays_run
        # A context belongs to one thread. Blender's is that of add-ons and scripts.
        self._thread = get_ident()

    @property
    def status(self) -> Status:
        if not (self.is_enabled and self.is_preferred()):
            return "OFF"
        if self.failure:
            return "FAILED"
        return "UNTRIED" if self._program is None else "IN_USE"

    def propose(self, search: Search) -> Generator[Candidates, None, Ints]:
        """Yield candidates for a search, and return the rays that numpy must still trace."""
        if len(search.which) < MIN_RAYS or not self._is_available():
            return search.which
        try:
            if self._program is None:
                program = Program()
                self_test.run(program)
                self._program = program
            scene = scene_textures(search.instances)
            if scene is None or self._must_wait_for_a_redraw(self._program):
                return search.which
            if not scene.is_checked:
                self_test.check_upload(self._program, scene, search.instances)
                scene.is_checked = True
            left = yield from propose(self._program, scene, search)
        except Exception as error:
            # Drivers fail in every way, and Blender raises a bare Exception.
            self.failure = str(error) or type(error).__name__
            self._program = None
            log.warning("RayPick casts its rays without the GPU from now on: %s", self.failure)
            return search.which
        self.rays_resolved += len(search.which) - len(left)
        return left

    def _must_wait_for_a_redraw(self, program: Program) -> bool:
        """Return whether Vulkan holds too much. A timer resets the count once Blender runs."""
        if gpu.platform.backend_type_get() != "VULKAN":
            return False
        if not bpy.app.timers.is_registered(self._start_counting):
            bpy.app.timers.register(self._start_counting)
        return program.rays_run >= MAX_RAYS_BETWEEN_REDRAWS

    def _forget_rays_run(self) -> None:
        if self._program:
            self._program.rays_run = 0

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
