"""The one numbering of primitives across instances.

An id is an int64 with the instance's number in its upper half, and the index of the primitive
within that instance's mesh in its lower half. Of two hits at the same distance, the one with the
lower id wins.

NOTHING is no id. Callers leave it out before they unpack or compare ids.
"""

from typing import TypeVar

import numpy as np

from ..numeric.arrays import Ints

# The id of no primitive, as for a ray that misses.
NOTHING = -1
_SHIFT = 32
_PRIMITIVE_MASK = (1 << _SHIFT) - 1
_Ids = TypeVar("_Ids", int, Ints)


def ids_of(instances: Ints | int, primitives: Ints) -> Ints:
    """Return the (n,) int64 ids of (n,) primitives.

    `instances` is one number for all the primitives, or an (n,) array with one for each.
    """
    return np.asarray(np.left_shift(instances, _SHIFT, dtype=np.int64) + primitives, np.int64)


def instance_of(ids: _Ids) -> _Ids:
    """Return the number of the instance of each id."""
    return ids >> _SHIFT


def primitive_of(ids: _Ids) -> _Ids:
    """Return the index that each id's primitive has within its mesh."""
    return ids & _PRIMITIVE_MASK
