"""Which triangles belong to a closed part whose faces look outwards.

Seen from outside, the faces of such a part that look away are all behind others of the same part,
unless the surface passes through itself and turns a pocket inside out.
"""

import numpy as np

from ..geometry.intersector import cross, dot
from ..numeric.arrays import Mask, chunks, gather, hashed
from .adjacency import components
from .primitives import Primitives

# As a fraction of the magnitudes that are summed. A sheet with faces on both sides has no volume.
MIN_VOLUME = 1e-9


def in_closed_parts(mesh: Primitives) -> Mask:
    """Return, for each triangle, whether its connected part is closed and faces outwards."""
    return mesh.derived.get("closed parts", lambda: _find(mesh))


def _find(mesh: Primitives) -> Mask:
    """Label the connected parts, and test each for a border and for a positive volume.

    The volume is the sum of the signed tetrahedra between each triangle and one vertex of its part.
    """
    triangles = mesh.indices
    count = len(mesh.rows)
    links = np.array([np.tile(triangles[0], 2), triangles[1:].ravel()])
    parts = gather(components(count, links), triangles[0])
    # A part is closed if each edge is run along as often in one direction as in the other. Then any
    # antisymmetric function of the edges sums to zero, and otherwise it does by a tiny chance.
    first = hashed(np.arange(1, count + 1, dtype=np.uint64))
    second = hashed(first)
    balance = np.zeros(count, np.uint64)
    volumes = np.zeros(count)
    magnitudes = np.zeros(count)
    for chunk in chunks(mesh.count):
        (a, b, c), (x, y, z) = (gather(each, triangles[:, chunk]) for each in (first, second))
        np.add.at(balance, parts[chunk], a * (y - z) + b * (z - x) + c * (x - y))
        p, q, r = (mesh.corners(chunk) - mesh.points(parts[None, chunk])).transpose(1, 0, 2)
        volume = dot(p, cross(q, r))
        np.add.at(volumes, parts[chunk], volume)
        np.add.at(magnitudes, parts[chunk], np.abs(volume))
    return gather((balance == 0) & (volumes > MIN_VOLUME * magnitudes), parts)
