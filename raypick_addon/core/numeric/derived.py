"""Data that is computed from a mesh or a scene, and is freed with it at the latest."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

import numpy as np


class HasBytes(Protocol):
    """A value that knows how much memory it holds, as a numpy array does."""

    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=HasBytes)


class DerivedData:
    """The trees, normals and other tables of one mesh or scene, each built when first needed.

    A name is a string such as "wide tree", or a tuple such as ("centers", "FACE"). The mesh or the
    scene adds `nbytes` to its own size, which is how the limit in scene/cache.py sees these values.
    So a value must not count the mesh or the scene that holds it.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def get(self, name: Hashable, build: Callable[[], T]) -> T:
        """Return the value of that name, and call `build` to make it if there is none yet."""
        if name not in self._values:
            self._values[name] = build()
        value: T = self._values[name]
        return value

    def find(self, name: Hashable) -> Any:
        """Return the value of that name, or None if it has not been built.

        Only the caller knows the type that goes with a name.
        """
        return self._values.get(name)

    def keep(self, name: Hashable, value: T) -> T:
        """Store a value in place of any other of that name, and return it."""
        self._values[name] = value
        return value

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in self._values.values())


def array_bytes(holder: object) -> int:
    """Return the size of an object's attributes that are arrays, `cached_property` included."""
    return sum(value.nbytes for value in vars(holder).values() if isinstance(value, np.ndarray))
