"""The one numbering of primitives across instances.

An id is an int64 with the instance's number in its upper half, and the index of the primitive
within that instance's mesh in its lower half. Ids sort in the order that breaks ties between hits.
"""

from typing import TypeVar

import numpy as np

from ..numeric.arrays import Ints

# The id of no primitive, as for a ray that misses.
NOTHING = -1
_SHIFT = 32
_Ids = TypeVar("_Ids", int, Ints)


def ids_of(instances: Ints | int, primitives: Ints) -> Ints:
    """Return the ids of primitives, which are of one instance or each of its own."""
    return np.asarray(np.left_shift(instances, _SHIFT, dtype=np.int64) + primitives, np.int64)


def instance_of(ids: _Ids) -> _Ids:
    return ids >> _SHIFT


def primitive_of(ids: _Ids) -> _Ids:
    return ids & (1 << _SHIFT) - 1
