"""The kinds of thing that can be picked, and the records that name them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

import numpy as np

from ..numeric.arrays import Ints, distinct

Kind = Literal["VERT", "EDGE", "FACE", "OBJECT", "LINE", "ICON", "RIM"]
VERT: Final[Kind] = "VERT"
EDGE: Final[Kind] = "EDGE"
FACE: Final[Kind] = "FACE"
# A whole that is taken by any of its triangles, lines and icons, such as an object or a bone.
OBJECT: Final[Kind] = "OBJECT"
# What is drawn of an object besides its surface. An icon has its size on the screen.
LINE: Final[Kind] = "LINE"
ICON: Final[Kind] = "ICON"
# The edges of something thin, such as a bone. They only tell how near the cursor is.
RIM: Final[Kind] = "RIM"

MESH_KINDS: tuple[Kind, ...] = VERT, EDGE, FACE
# "Wires" are the primitives that are not triangles: points have one corner, and segments two.
WIRE_CORNERS: dict[Kind, int] = {VERT: 1, EDGE: 2, ICON: 1, LINE: 2, RIM: 2}


class ElementRef(NamedTuple):
    """One vertex, edge or face, by the number of its instance and its index in that mesh."""

    kind: Kind
    instance: int
    index: int  # type: ignore[assignment]


class Selection(NamedTuple):
    """Elements of one kind, as sorted indices by the number of their instance.

    For the kind OBJECT, any index stands for the whole object.
    """

    kind: Kind
    indices: dict[int, Ints]

    @property
    def size(self) -> int:
        """The number of elements in all instances together."""
        return sum(map(len, self.indices.values()))


def merged(kind: Kind, groups: Iterable[tuple[int, Iterable[int] | Ints]]) -> Selection:
    """Make a selection from pairs of an instance and some indices, either of which may repeat."""
    found = defaultdict(list)
    for instance, indices in groups:
        found[instance].append(np.asarray(indices, np.int64))
    return Selection(kind, {key: distinct(np.concatenate(each)) for key, each in found.items()})
