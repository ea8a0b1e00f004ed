"""The nearest hit of each of many rays."""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Floats, Ints, gather
from .instances import ID_SHIFT, InstanceSet
from .triangles import NO_FACE

NOTHING = -1


class Hits(NamedTuple):
    """Arrays (n,). `triangle` is of the instance's own mesh."""

    face: Ints
    instance: Ints
    distance: Floats
    triangle: Ints

    @classmethod
    def misses(cls, count: int) -> "Hits":
        face, instance = np.full(count, NOTHING, np.int32), np.full(count, NOTHING, np.int32)
        return cls(face, instance, np.full(count, np.inf), np.zeros(count, np.int32))

    def part(self, span: slice) -> "Hits":
        return Hits(self.face[span], self.instance[span], self.distance[span], self.triangle[span])

    def record(self, instances: InstanceSet, rays: Ints, ids: Ints, distances: Floats) -> None:
        """A surface with no face to select leaves its rays as misses."""
        numbers, triangles = ids >> ID_SHIFT, ids & (1 << ID_SHIFT) - 1
        faces = np.full(len(ids), NO_FACE, np.int32)
        for mesh, where in instances.by_mesh(numbers):
            faces[where] = gather(mesh.faces, triangles[where])
        fields = rays, faces, numbers, distances, triangles
        if not (counts := (faces != NO_FACE) & (numbers < instances.count)).all():
            fields = tuple(field.compress(counts) for field in fields)  # type: ignore[assignment]
        for result, values in zip(self, fields[1:], strict=True):
            result[fields[0]] = values


def keep_nearest(depths: Floats, ids: Ints, ray: Ints, t: Floats, found: Ints) -> None:
    """Record hits, of which several may be for one ray."""
    for is_last_round in (False, True):
        known = gather(depths, ray)
        is_better = t < known
        tied = np.flatnonzero(t == known)
        is_better[tied] = found[tied] < gather(ids, ray[tied])
        better = np.flatnonzero(is_better)
        if is_last_round:  # Few are left by now, so sorting them is cheap. The last write stays.
            better = better[np.lexsort((found[better], t[better]))[::-1]]
        if is_last_round or len(better) < len(t):
            ray, t, found = gather(ray, better), gather(t, better), gather(found, better)
        depths[ray], ids[ray] = t, found
