"""The one way from a candidate to a hit, whichever search proposed the candidate."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..geometry.clipping import keeps
from ..geometry.intersector import cross, dot, intersect
from ..geometry.rays import RayBatch, columns, lengths
from ..numeric.arrays import Floats, Ints, Mask, gather
from .instances import InstanceSet
from .numbering import instance_of

NO_PLANES: Floats = np.empty((0, 4))


class Candidates(NamedTuple):
    """Pairs of a ray and a triangle. `rays` numbers the rays, and `ids` names the triangles.

    The rest is what the intersector takes, in the space of each triangle's object.
    """

    rays: Ints
    ids: Ints
    origin: Floats
    direction: Floats
    corners: Floats
    reach: Floats | None = None

    def are_backfacing(self, pairs: Ints) -> Mask:
        """Return whether the ray of each of some pairs looks at the back of its triangle."""
        a, b, c = gather(self.corners, pairs).transpose(1, 0, 2)
        return np.asarray(dot(cross(b - a, c - a), columns(self.direction, pairs)) > 0)


class RayHits(NamedTuple):
    """The hit record, as (n,) arrays. One ray may have several hits, and they are in no order.

    Ray `rays[i]` meets the triangle ABC that `ids[i]` names where
    origin + t·direction = (1 - u - v)·A + u·B + v·C.
    """

    rays: Ints
    ids: Ints
    t: Floats
    u: Floats
    v: Floats

    def only(self, which: Ints) -> "RayHits":
        """Return the hits at those indices."""
        return RayHits(*(gather(field, which) for field in self))

    @classmethod
    def joined(cls, parts: list["RayHits"]) -> "RayHits":
        """Concatenate batches of hits, of which there may be none."""
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate(field) for field in zip(_NO_HITS, *parts, strict=True)))


_NO_HITS = RayHits(*np.empty((2, 0), np.int64), *np.empty((3, 0)))


class HitFilter(NamedTuple):
    """The rules by which a hit counts.

    `planes` are rows (a, b, c, d) in world space that keep their positive side. `distances` is the
    least and the greatest distance from the origin, each a number or an array over the rays.
    The scene itself adds its alpha test, and the offset of its occluders.
    """

    backfaces: bool = True
    planes: Floats = NO_PLANES
    distances: tuple[Floats | float, Floats | float] | None = None

    def hits(self, instances: InstanceSet, rays: RayBatch, candidates: Candidates) -> RayHits:
        """Run the intersector on the candidates, and return the hits that count."""
        which, ids, origin, direction, corners, reach = candidates
        index, t, u, v = intersect(origin, direction, corners, self.backfaces, reach)
        hits = RayHits(gather(which, index), gather(ids, index), t, u, v)
        if not len(t):
            return hits
        if len(self.planes) or self.distances:
            is_in_range = self._are_in_range(hits, rays)
            hits, index = _only(hits, is_in_range), index[is_in_range]
        if instances.alpha_test and len(hits.t):
            backfacing = partial(candidates.are_backfacing, index)
            hits = _only(hits, instances.alpha_test(hits.ids, hits.u, hits.v, backfacing))
        if instances.occluder_offset:
            hits.t[instance_of(hits.ids) >= instances.count] += instances.occluder_offset
        return hits

    def _are_in_range(self, hits: RayHits, rays: RayBatch) -> Mask:
        """Return which hits are within the clip planes and the limits on distance."""
        origin, direction = rays.in_world(hits.rays)
        counts = keeps(self.planes, origin + direction * hits.t)
        if self.distances:
            least, most = (
                gather(limit, hits.rays) if isinstance(limit, np.ndarray) else limit
                for limit in self.distances
            )
            distance = hits.t * lengths(direction)
            counts &= (distance >= least) & (distance <= most)
        return counts


def _only(hits: RayHits, counts: Mask) -> RayHits:
    """Return the hits that are flagged, with no copy if all are."""
    return hits if np.count_nonzero(counts) == len(counts) else hits.only(np.flatnonzero(counts))
