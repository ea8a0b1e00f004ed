"""Holding shaders and textures no longer than Blender's GPU context lasts."""

import weakref
from typing import Generic, TypeVar

T = TypeVar("T")


class Resource(Generic[T]):
    """Holds a shader or a texture until it is dropped itself, or until Python begins to exit.

    Python may free the last objects after the bpy module has shut down, and freeing one of these
    then crashes. A finalizer also runs at exit, which is early enough.
    """

    def __init__(self, handle: T) -> None:
        self._held = [handle]
        weakref.finalize(self, self._held.clear)

    @property
    def handle(self) -> T:
        return self._held[0]
