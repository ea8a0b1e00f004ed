"""Data that is computed from a mesh or a scene, and lives exactly as long as that owner."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

import numpy as np


class HasBytes(Protocol):
    """A value that knows how much memory it holds, as a numpy array does."""

    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=HasBytes)


class DerivedData:
    """The trees, normals and other tables of one owner, each built when it is first needed.

    The owner adds `nbytes` to its own size, which is how the cache's limit sees all of them.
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
        """Return the value of that name, or None if it has not been built."""
        return self._values.get(name)

    def keep(self, name: Hashable, value: T) -> T:
        """Store a value in place of any other of that name, and return it."""
        self._values[name] = value
        return value

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in self._values.values())


def array_bytes(holder: object) -> int:
    """Return the size of the arrays that an object holds as attributes, cached ones included."""
    return sum(value.nbytes for value in vars(holder).values() if isinstance(value, np.ndarray))
