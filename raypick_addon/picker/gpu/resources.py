"""Holding shaders and textures no longer than Blender's GPU context lasts."""

import weakref
from typing import Any


class Resource:
    """Holds a shader or a texture until it is dropped itself, or until Python begins to exit.

    Python may free the last objects after the bpy module has shut down, and freeing one of these
    then crashes. A finalizer also runs at exit, which is early enough.
    """

    def __init__(self, handle: Any) -> None:
        self._held = [handle]
        weakref.finalize(self, self._held.clear)

    @property
    def handle(self) -> Any:
        return self._held[0]
