"""Which faces can be seen from anywhere outside: those from which some ray escapes.

Rays go along the normals first, and then at random. The faces that are left show only through
narrow openings, if at all. So they get rays that are aimed along the escape rays of their
neighbours, which is guided visibility sampling (Wonka et al., SIGGRAPH 2006).

A guide is a triangle whose escape ray is known. Its neighbours are the triangles that share a
vertex with it, and those whose rays it has stopped. The border is the unseen ones among those.
"""

from collections.abc import Iterator

import numpy as np

from ..geometry.intersector import dot
from ..geometry.rays import lengths
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING
from ..mesh.taken import Taken
from ..numeric.arrays import Floats, Ints, Mask, chunks, distinct, gather
from ..numeric.progress import Task
from .doubt import Doubt
from .surface_sampler import RAYS_PER_STEP, SurfaceSampler

# The budget, for each step of quality. Small models get more, as they can afford it.
RAYS_PER_TRIANGLE = 16
MIN_RAYS = 200_000
# As fractions of the budget: finds count as late from the first on, and the search ends at the
# second. The rest is to tell what stays in doubt.
LATE_FRACTION, SEARCH_FRACTION = 0.6, 0.8
# For each step of quality: rounds of one random ray from each triangle, and rays shared out by
# area.
RANDOM_ROUNDS = 8
RAYS_BY_AREA = 1 << 16
# After a new find: the rays from each of its neighbours, and those that are sent in from outside.
GUIDED_RAYS, PROBES = 6, 2
# A round over the whole border has a probe for this many guided rays, and a least size.
RAYS_PER_PROBE = 2
MIN_RAYS_PER_ROUND = 1 << 14
# A ray shows no area of its triangle if its cosine with the normal is less than this.
MIN_COSINE = 1e-5


class EscapeSearch:
    """One search for the triangles from which a ray escapes the scene.

    `ids` are the sorted triangles to test, and each one that is found is added to `seen`. Within
    this class, a triangle is an index into `ids`.
    """

    def __init__(self, instances: InstanceSet, ids: Ints, seen: Taken, quality: int) -> None:
        budget = quality * max(RAYS_PER_TRIANGLE * len(ids), MIN_RAYS)
        self._sampler = SurfaceSampler(instances, ids, budget)
        self._seen = seen
        self._quality = quality
        self._labels = seen.labels(ids)
        self._doubt = Doubt(self._sampler, seen, self._labels)
        # For each triangle, the start and the direction of a ray that got out. NaN if none has.
        self._escapes = np.full((6, len(ids)), np.nan)
        # For each triangle, the last guide that stopped one of its rays.
        self._blockers = np.full(len(ids), NOTHING, np.int32)
        self._fresh: list[Ints] = []

    def along_normals(self) -> Task[None]:
        """Cast a ray from each side of each triangle. This comes first, and resolves most."""
        sampler = self._sampler
        yield from sampler.measure()
        for side in (1, -1):
            for triangles in self._batches(self._unseen()):
                normals = gather(sampler.normals, triangles).astype(np.float64)
                self._try(triangles, sampler.corners(triangles).mean(axis=1), side * normals)
                yield sampler.progress

    def run(self) -> Task[Mask]:
        """Search until no unseen triangle has a guide, or the budget is used up.

        Return which entries of `seen.flags` are still in doubt.
        """
        sampler, flags = self._sampler, self._seen.flags
        yield from self.along_normals()
        for _ in range(RANDOM_ROUNDS * self._quality):
            unseen = self._unseen()
            for triangles in self._batches(np.append(unseen, self._by_area(unseen))):
                self._try_at_random(triangles)
                yield sampler.progress
        in_doubt = np.zeros_like(flags)
        if len(self._unseen()):
            self._take_fresh()  # The first search of the border covers their neighbours too.
            yield from self._search_with_guides(LATE_FRACTION * sampler.budget)
            seen_early = gather(flags, self._labels)
            yield from self._search_with_guides(SEARCH_FRACTION * sampler.budget)
            doubtful = yield from self._doubt.doubtful(seen_early, self._escapes)
            in_doubt[self._labels[doubtful]] = True
        # A face with no area shows nowhere, but is needed if its neighbours are.
        has_area = gather(np.bincount(self._labels, sampler.areas, len(flags)) > 0, self._labels)
        if not has_area.all():
            for each in (flags, in_doubt):
                is_flagged = gather(each, self._labels) & (self._labels < len(flags) - 1)
                each[self._labels[~has_area & sampler.welded.touching(is_flagged)]] = True
        return in_doubt & ~flags

    def _batches(self, triangles: Ints) -> Iterator[Ints]:
        """Yield those that are still unseen when their turn comes."""
        for chunk in chunks(len(triangles), RAYS_PER_STEP):
            if len(batch := triangles[chunk].compress(~self._are_seen(triangles[chunk]))):
                yield batch

    def _are_seen(self, triangles: Ints) -> Mask:
        """Return whether the face or the object of each triangle has been seen."""
        return gather(self._seen.flags, gather(self._labels, triangles))

    def _unseen(self) -> Ints:
        """Return the triangles that have an area and are not seen yet."""
        return np.flatnonzero(~gather(self._seen.flags, self._labels) & (self._sampler.areas > 0))

    def _by_area(self, triangles: Ints) -> Ints:
        """Draw one round's extra triangles from these, with repeats, in proportion to area."""
        if not len(triangles):
            return triangles
        areas = self._sampler.areas[triangles]
        counts = self._sampler.random.multinomial(
            RAYS_BY_AREA // RANDOM_ROUNDS, areas / areas.sum()
        )
        return np.repeat(triangles, counts)

    def _note(self, triangles: Ints, starts: Floats, directions: Floats) -> None:
        """Mark triangles as seen, and keep the (3, n) rays that escaped from them."""
        self._fresh.append(triangles[~self._are_seen(triangles)])
        self._seen.add(self._sampler.ids[triangles])
        self._escapes[:3, triangles], self._escapes[3:, triangles] = starts, directions

    def _try(self, triangles: Ints, starts: Floats, directions: Floats) -> None:
        """Cast a ray from each triangle, and note those that escape. The vectors are (3, n)."""
        directions = directions / lengths(directions)
        # Any hit would tell that a ray is blocked, but which one is found depends on the route.
        ids, _ = self._sampler.nearest(starts, directions)
        rays, blockers = self._sampler.find(ids)
        is_guide = ~np.isnan(self._escapes[0, blockers])
        self._blockers[triangles[rays[is_guide]]] = blockers[is_guide]
        cosines = dot(directions, gather(self._sampler.normals, triangles))
        is_out = (ids == NOTHING) & (np.abs(cosines) > MIN_COSINE)
        self._note(triangles[is_out], starts[:, is_out], directions[:, is_out])

    def _try_at_random(self, triangles: Ints) -> None:
        """Cast a ray from a random point and side of each triangle, weighted by the cosine."""
        sampler = self._sampler
        sides = sampler.random.choice([-1, 1], len(triangles))
        directions = sampler.directions_about(gather(sampler.normals, triangles) * sides)
        self._try(triangles, sampler.points_on(triangles), directions)

    def _take_fresh(self) -> Ints:
        """Return the triangles that have been found since the last call."""
        fresh = self._fresh
        self._fresh = []
        return distinct(np.concatenate([np.empty(0, np.intp), *fresh]))

    def _search_with_guides(self, budget: float) -> Task[None]:
        """Follow up new finds, or else search the whole border, until that many rays are cast."""
        while self._sampler.rays_cast < budget:
            if len(fresh := self._take_fresh()):
                yield from self._probe(np.repeat(fresh, PROBES), budget)
                yield from self._follow(*self._border(self._unseen(), fresh), GUIDED_RAYS, budget)
                continue
            # A triangle that seems buried gets a single round, in case it pokes out somewhere.
            unseen = self._unseen()
            all_guides = np.flatnonzero(~np.isnan(self._escapes[0]))
            triangles, guides = self._border(unseen[~self._doubt.is_buried[unseen]], all_guides)
            if not len(guides):
                return
            probes = MIN_RAYS_PER_ROUND // (RAYS_PER_PROBE * len(guides)) + 1
            yield from self._follow(triangles, guides, RAYS_PER_PROBE * probes, budget)
            yield from self._probe(np.tile(guides, probes), budget)
            yield from self._doubt.test_for_burial(triangles[~self._are_seen(triangles)])

    def _border(self, unseen: Ints, guides: Ints) -> tuple[Ints, Ints]:
        """Pair unseen triangles with those guides: one at each vertex, and the last blocker."""
        guides = self._sampler.random.permutation(guides)
        welded = self._sampler.welded
        at_vertex = np.full(welded.count, NOTHING, np.int32)
        at_vertex[gather(welded.vertices, guides).T] = guides[:, None]
        blockers = gather(self._blockers, unseen)
        blockers[~np.isin(blockers, guides)] = NOTHING
        found = np.vstack([gather(at_vertex, gather(welded.vertices, unseen)), blockers])
        return unseen[np.nonzero(found != NOTHING)[1]], found[found != NOTHING]

    def _bottlenecks(self, guides: Ints) -> tuple[Floats, Floats]:
        """Guess where each escape ray passes its opening, and give its direction too."""
        start, direction = np.split(gather(self._escapes, guides), 2)
        distances = self._sampler.size * self._sampler.scales(3e-3, 3, len(guides))
        return start + direction * distances, direction

    def _jitter(self, count: int) -> Floats:
        """Return (3, count) random offsets for unit directions, most of them small."""
        return self._sampler.any_directions(count) * self._sampler.scales(1e-3, 0.7, count)

    def _follow(self, triangles: Ints, guides: Ints, repeats: int, budget: float) -> Task[None]:
        """Aim so many rays from each triangle at the opening through which its guide got out."""
        pairs = np.tile(np.arange(len(guides)), repeats)
        for chunk in chunks(len(pairs), RAYS_PER_STEP):
            if self._sampler.rays_cast >= budget:
                return
            if len(which := pairs[chunk].compress(~self._are_seen(triangles[pairs[chunk]]))):
                starts = self._sampler.points_on(triangles[which], 3)
                aims = self._bottlenecks(guides[which])[0] - starts
                self._try(triangles[which], starts, aims + self._jitter(len(which)) * lengths(aims))
            yield self._sampler.progress

    def _probe(self, guides: Ints, budget: float) -> Task[None]:
        """Cast a ray inwards near each guide's escape ray, to find faces that are no neighbours."""
        sampler = self._sampler
        for chunk in chunks(len(guides), RAYS_PER_STEP):
            if sampler.rays_cast >= budget:
                return
            points, directions = self._bottlenecks(guides[chunk])
            directions = directions + self._jitter(points.shape[1])
            directions /= lengths(directions)
            # The scene and the bottlenecks are both within half of this distance.
            ids, reached = sampler.nearest(points + directions * 16 * sampler.extent, -directions)
            rays, triangles = sampler.find(ids)
            self._note(triangles, reached[:, rays], directions[:, rays])
            self._seen.add(ids[ids != NOTHING])
            yield sampler.progress
