"""The mirror images of elements, found by their centres.

The centres are sorted along one slanted direction. Those near a mirrored point are then a short
run of that order, which a binary search finds.
"""

from collections.abc import Sequence

import numpy as np

from ..mesh.adjacency import Topology
from ..mesh.elements import Kind
from ..numeric.arrays import Floats, Ints, distinct, expand, gather, run_starts, weighted_chunks
from ..numeric.derived import array_bytes

# How far a centre may be from the exact mirror image, as a fraction of the mesh's extent.
TOLERANCE = 2e-5
# A unit vector that no row of a regular grid is likely to be at right angles to.
_DIRECTION = np.array([0.5390253, 0.7155417, 0.4443776])
_PAIRS_PER_CHUNK = 1 << 18


class _SortedCenters:
    """The centres of the shown elements of one kind, sorted along _DIRECTION."""

    def __init__(self, topology: Topology, kind: Kind) -> None:
        centers = topology.centers(kind)
        shown = np.flatnonzero(topology.is_shown[kind] & np.isfinite(centers).all(axis=0))
        centers = gather(centers, shown)
        keys = _DIRECTION @ centers
        order = np.argsort(keys)
        self._keys = keys[order]
        self._elements = shown[order]
        self._centers = gather(centers, order)
        self._tolerance = TOLERANCE * float(np.abs(centers).max(initial=0))

    @property
    def nbytes(self) -> int:
        return array_bytes(self)

    def nearest(self, points: Floats) -> Ints:
        """Return the element whose centre is nearest to each of the (3, n) points.

        A point with no centre within the tolerance is left out.
        """
        keys = _DIRECTION @ points
        firsts = self._keys.searchsorted(keys - self._tolerance)
        counts = self._keys.searchsorted(keys + self._tolerance, side="right") - firsts
        found = [self._elements[:0]]
        chunks = weighted_chunks(counts, _PAIRS_PER_CHUNK) if len(keys) > 1 else [slice(None)]
        for chunk in chunks:
            places, slots = expand(firsts[chunk], counts[chunk])
            gaps = np.abs(gather(self._centers, slots) - gather(points[:, chunk], places)).max(0)
            close = np.flatnonzero(gaps <= self._tolerance)
            if len(close) > 1:
                close = close[np.lexsort((gaps[close], places[close]))]
                close = close[run_starts(places[close])]
            found.append(self._elements[slots[close]])
        return np.concatenate(found)


def with_mirror_images(topology: Topology, kind: Kind, indices: Ints, axes: Sequence[int]) -> Ints:
    """Return these elements and their images across the axes and their combinations, sorted."""
    table = topology.derived.get(("sorted centers", kind), lambda: _SortedCenters(topology, kind))
    images = gather(topology.centers(kind), indices)
    for axis in axes:
        mirrored = images.copy()
        mirrored[axis] *= -1
        images = np.concatenate([images, mirrored], axis=1)
    return distinct(np.concatenate([indices, table.nearest(images[:, len(indices) :])]))
