"""Which triangles belong to a closed part whose faces look outwards.

Seen from outside, the faces of such a part that look away are all behind others of the same part,
unless the surface passes through itself and turns a pocket inside out.
"""

import numpy as np

from ..geometry.intersector import cross, dot
from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, hashed
from .adjacency import components
from .primitives import Primitives

# As a fraction of the magnitudes that are summed. A sheet with faces on both sides has no volume.
MIN_VOLUME = 1e-9


def in_closed_parts(mesh: Primitives, min_volume: float = MIN_VOLUME) -> Mask:
    """Return, for each triangle, whether its connected part is closed and faces outwards."""
    return mesh.derived.get(("closed parts", min_volume), lambda: _volumes(mesh) > min_volume)


def connected_parts(triangles: Ints, vertex_count: int) -> tuple[Ints, Mask]:
    """Label each of the (corner, n) triangles by a vertex of its part, and flag the closed parts.

    A part is closed if each edge is run along as often in one direction as in the other. Then any
    antisymmetric function of the edges sums to zero, and otherwise it does by a tiny chance.
    """
    links = np.array([np.tile(triangles[0], 2), triangles[1:].ravel()])
    parts = gather(components(vertex_count, links), triangles[0])
    first = hashed(np.arange(1, vertex_count + 1, dtype=np.uint64))
    second = hashed(first)
    balance = np.zeros(vertex_count, np.uint64)
    for chunk in chunks(len(parts)):
        (a, b, c), (x, y, z) = (gather(each, triangles[:, chunk]) for each in (first, second))
        np.add.at(balance, parts[chunk], a * (y - z) + b * (z - x) + c * (x - y))
    return parts, balance == 0


def _volumes(mesh: Primitives) -> Floats:
    """Return the volume of each triangle's part as a fraction, or zero if the part is open.

    The volume is the sum of the signed tetrahedra between each triangle and one vertex of its part.
    """
    parts, is_closed = connected_parts(mesh.indices, len(mesh.rows))
    volumes, magnitudes = np.zeros((2, len(mesh.rows)))
    for chunk in chunks(mesh.count):
        p, q, r = (mesh.corners(chunk) - mesh.points(parts[None, chunk])).transpose(1, 0, 2)
        volume = dot(p, cross(q, r))
        np.add.at(volumes, parts[chunk], volume)
        np.add.at(magnitudes, parts[chunk], np.abs(volume))
    return gather(is_closed * volumes / np.where(magnitudes > 0, magnitudes, 1), parts)
