"""The order of the hits on a ray, and the nearest hit of each of many rays.

Hits are ordered by t, and a tie goes to the lower id. Two triangles on the same three points always
tie, although rounding gives them a slightly different t if their corners come in another order.
"""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, gather, pair_keys, run_starts
from .hit_filter import RayHits
from .instances import InstanceSet
from .numbering import NOTHING as NOTHING, instance_of, primitive_of
from .triangles import NO_FACE

# Hits whose t differs by less than this fraction may be on the same three points.
NEARLY_TIED = 1e-9


class Hits(NamedTuple):
    """The result for each of n rays, as (n,) arrays. `triangle` is of the instance's own mesh."""

    face: Ints
    instance: Ints
    distance: Floats
    triangle: Ints

    @classmethod
    def misses(cls, count: int) -> "Hits":
        """Return the results of that many rays, all of which miss so far."""
        face = np.full(count, NOTHING, np.int32)
        instance = np.full(count, NOTHING, np.int32)
        return cls(face, instance, np.full(count, np.inf), np.zeros(count, np.int32))

    def part(self, span: slice) -> "Hits":
        """Return a view of some of the results. Writing to it changes these."""
        return Hits(self.face[span], self.instance[span], self.distance[span], self.triangle[span])

    def record(self, instances: InstanceSet, rays: Ints, ids: Ints, distances: Floats) -> None:
        """Fill in some rays. A surface with no face to select leaves its rays as misses."""
        faces = instances.elements(ids)
        if not (counts := faces != NO_FACE).all():
            rays = rays[counts]
            ids = ids[counts]
            faces = faces[counts]
            distances = distances[counts]
        self.face[rays], self.distance[rays] = faces, distances
        self.instance[rays] = instance_of(ids)
        self.triangle[rays] = primitive_of(ids)


def keep_nearest(instances: InstanceSet, depths: Floats, ids: Ints, hits: RayHits) -> None:
    """Write each hit into the t and the id of its ray, if it comes before what those hold."""
    rays, found, t = hits.rays, hits.ids, hits.t
    is_first_round = True
    # Of several hits on one ray, the last write stays. The others try again in the next round.
    while len(rays):
        known = gather(depths, rays)
        is_better = t < known
        close = np.flatnonzero(np.abs(t - known) <= NEARLY_TIED * t)
        rivals = gather(ids, gather(rays, close))
        differ = np.flatnonzero((gather(found, close) != rivals) & (rivals != NOTHING))
        if len(differ):
            close, rivals = close[differ], rivals[differ]
            is_tied = _are_tied(instances, found[close], t[close], rivals, known[close])
            is_better[close[is_tied]] = (found[close] < rivals)[is_tied]
        better = np.flatnonzero(is_better)
        if not is_first_round:  # Few are left by now, so it is cheap to put the best one last.
            better = better[np.lexsort((found[better], t[better]))[::-1]]
        if not is_first_round or len(better) < len(t):
            rays = gather(rays, better)
            t = gather(t, better)
            found = gather(found, better)
        depths[rays], ids[rays] = t, found
        is_first_round = False


def near_to_far(instances: InstanceSet, hits: RayHits) -> RayHits:
    """Sort hits by ray and then along it, and drop the repeats of a triangle on one ray."""
    if len(hits.t) < 2:
        return hits
    hits = hits.only(np.lexsort((hits.ids, hits.t, hits.rays)))
    rays, ids, t = hits[:3]
    close = np.flatnonzero((t[1:] - t[:-1] <= NEARLY_TIED * t[1:]) & (rays[1:] == rays[:-1]))
    if not len(close):
        return hits
    begins_a_run = np.ones(len(t), bool)
    begins_a_run[close + 1] = ~_are_tied(
        instances, ids[close], t[close], ids[close + 1], t[close + 1]
    )
    runs = np.cumsum(begins_a_run, dtype=np.int64)
    order = np.lexsort((ids, runs))
    is_new = begins_a_run
    is_new[run_starts(ids[order])] = True
    return hits.only(order[is_new])


def each_face_once(hits: RayHits, faces: Ints) -> Ints:
    """Return the indices of the first hit of each ray on each face of each instance.

    The hits are sorted as `near_to_far` sorts them, and `faces` has the face of each. A ray meets a
    face twice on its diagonal, or where it is bent. Hits on NO_FACE are left out.
    """
    is_kept = faces != NO_FACE
    if len(faces) > 1:
        keys = pair_keys(instance_of(hits.ids), faces)
        order = np.lexsort((keys, hits.rays))
        is_repeat = (np.diff(keys[order]) == 0) & (np.diff(hits.rays[order]) == 0)
        is_kept[order[1:][is_repeat]] = False
    return np.flatnonzero(is_kept)


def _are_tied(instances: InstanceSet, ids: Ints, t: Floats, others: Ints, other_t: Floats) -> Mask:
    """Return whether hit i ties with other hit i on the same ray.

    They do if their t are equal, or if their triangles have the same three corners in the world.
    """
    is_tied = t == other_t
    if len(unsure := np.flatnonzero(~is_tied)):
        corners = instances.world_corners(np.concatenate([ids[unsure], others[unsure]]))
        one, other = np.split(corners, 2, axis=2)
        is_same_point = (one[:, :, None] == other[:, None]).all(axis=0)
        is_tied[unsure] = is_same_point.any(axis=0).all(axis=0)
    return np.asarray(is_tied)
