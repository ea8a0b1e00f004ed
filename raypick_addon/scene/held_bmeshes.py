"""Holding on to the Python wrappers of edit meshes, and letting go at a safe time.

The first touch of an element makes Blender move the data of all of them, to make room for Python,
and dropping the wrapper moves it back. Both take a pass over the mesh, and both crash a render that
is reading it from its own thread. So the tool keeps a wrapper from one click to the next. It must
not outlast a change: Bevel and Inset swap a BMesh's insides without telling Python, after which the
wrapper is not told when the BMesh is freed.
"""

from typing import Any

import bmesh
import bpy
from bmesh.types import BMesh
from bpy.types import Mesh

from ..core.numeric.errors import UnavailableError
from .cache import CACHE


def is_file_in_use() -> bool:
    """Return whether a render or a bake is reading the file from a thread of its own."""
    jobs: Any = "RENDER", "OBJECT_BAKE"
    return any(map(bpy.app.is_job_running, jobs))


class HeldBMeshes:
    def __init__(self) -> None:
        self._held: dict[int, BMesh] = {}
        # Those that could not be dropped in time. They stay until Blender has ended them.
        self._overdue: list[BMesh] = []
        self._timer = self.release  # Blender knows a timer by the identity of its function.

    def hold(self, mesh: Mesh) -> BMesh:
        """Return the edit mesh, whose elements then stay valid until the next change."""
        if is_file_in_use():
            raise UnavailableError("Ray Pick cannot select in Edit Mode until the render ends")
        self._held[mesh.session_uid] = bm = bmesh.from_edit_mesh(mesh)
        if not (CACHE.reports.are_heard or bpy.app.timers.is_registered(self._timer)):
            bpy.app.timers.register(self._timer)  # No listener will tell of the next change.
        return bm

    def release(self) -> None:
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        if self._held and is_file_in_use():
            self._overdue += self._held.values()
        self._held.clear()
        self._overdue = [bm for bm in self._overdue if bm.is_valid]


BMESHES = HeldBMeshes()
