"""Which unseen triangles stay in doubt after a search from outside.

No number of rays proves a face hidden, so those stay in doubt that may face open air where a miss
is likely. That is within a few rings of the seen faces, unless closed parts bury them. It is also
around each surprise: a late find beyond those rings, which shows that there is more to find there.
"""

from functools import cached_property

import numpy as np

from ..geometry.intersector import dot
from ..inside.burial import Burial
from ..mesh.taken import Taken
from ..numeric.arrays import Floats, Ints, Mask, chunks, distinct, gather
from ..numeric.progress import Task
from .surface_sampler import RAYS_PER_STEP, SurfaceSampler

# The rings of faces around the seen ones that stay in doubt. Two hold most of what a search has
# missed, and more would leave little to take of a coarse model.
RINGS = 2
# A few stray finds come with any search, and the rings around them are enough.
MIN_SURPRISES = 16
# The rays that carry light on from each surprise, and how many a lit point sends in one round.
RAYS_PER_SURPRISE, RAYS_PER_LIT_POINT = 64, 4
# Each triangle that the light has missed looks for a lit one with rays from each of these sides.
SIDES = 1, -1, 1, -1


class Doubt:
    """`labels` has the place of each triangle in `seen.flags`. Tests fill in `is_buried`."""

    def __init__(self, sampler: SurfaceSampler, seen: Taken, labels: Ints) -> None:
        self._sampler = sampler
        self._seen = seen
        self._labels = labels
        self.is_buried = np.zeros(len(labels), bool)
        self._is_open = np.zeros(len(labels), bool)

    @cached_property
    def _burial(self) -> Burial:
        """The closed parts. They are found only if an unseen triangle has a seen neighbour."""
        return Burial(self._sampler.instances)

    def test_for_burial(self, triangles: Ints) -> Task[None]:
        """Sort those triangles that have not been tested yet into buried ones and open ones."""
        sampler = self._sampler
        untested = distinct(triangles[~(self._is_open | self.is_buried)[triangles]])
        for chunk in chunks(len(untested), RAYS_PER_STEP):
            yield sampler.progress
            own = untested[chunk]
            normals = gather(sampler.normals, own).astype(np.float64)
            is_buried, ray_count = self._burial.are_buried(sampler.corners(own), normals)
            self.is_buried[own], self._is_open[own] = is_buried, ~is_buried
            sampler.rays_cast += ray_count

    def doubtful(self, seen_early: Mask, escapes: Floats) -> Task[Ints]:
        """Find the unseen triangles that may well have been missed.

        `seen_early` flags those that had been seen before finds began to count as late. `escapes`
        is (6, triangle): the start and the direction of a ray that got out, or NaN.
        """
        is_unseen = ~gather(self._seen.flags, self._labels) & (self._sampler.areas > 0)
        surprises = np.flatnonzero(~np.isnan(escapes[0]) & ~self._around(seen_early))
        is_near = self._around(gather(self._seen.flags, self._labels))
        if len(surprises) >= MIN_SURPRISES:
            lit_sides = yield from self._spread_light(surprises, escapes[:, surprises])
            is_lit = lit_sides[0] | lit_sides[1]
            self._is_open |= is_lit
            is_near |= self._around(is_lit)
            for side in SIDES:
                others = np.flatnonzero(is_unseen & ~is_near & ~self.is_buried)
                # The fewer are left, the more rays each gets.
                senders = np.tile(others, 1 + RAYS_PER_STEP // (len(others) + 1))
                is_near |= self._around((yield from self._facing(lit_sides, senders, side)))
        near = np.flatnonzero(is_near & is_unseen)
        yield from self.test_for_burial(near)
        return near[self._is_open[near]]

    def _around(self, triangles: Mask) -> Mask:
        """Flag all that is within RINGS faces, or objects, of the flagged triangles."""
        flags = np.zeros_like(self._seen.flags)
        flags[self._labels[triangles]] = True
        for _ in range(RINGS):
            flags[-1] = False  # Faces with no original lead nowhere.
            flags[self._labels[self._sampler.welded.touching(gather(flags, self._labels))]] = True
        return gather(flags, self._labels)

    def _spread_light(self, sources: Ints, escapes: Floats) -> Task[Mask]:
        """Flag the (side, triangle) that light reaches, as it bounces on from those sources.

        Each side that is lit sends rays on from the first point at which it was. So the light never
        gets to a sealed part, or between two faces that touch.
        """
        sampler = self._sampler
        is_lit = np.zeros(2 * len(self._labels), bool)
        budget = min(sampler.budget, sampler.rays_cast + RAYS_PER_SURPRISE * len(sources))
        points, sides = escapes[:3], self._sides(sources, escapes[3:])
        is_lit[sides] = True
        while sampler.rays_cast < budget:
            yield sampler.progress
            count = min(RAYS_PER_STEP, RAYS_PER_LIT_POINT * len(sides))
            senders = sampler.random.integers(len(sides), size=count)
            is_back, triangles = np.divmod(sides[senders], len(self._labels))
            normals = gather(sampler.normals, triangles) * np.where(is_back, -1, 1)
            directions = sampler.directions_about(normals)
            ids, reached = sampler.nearest(gather(points, senders), directions)
            rays, triangles = sampler.find(ids)
            met, firsts = np.unique(self._sides(triangles, -directions[:, rays]), return_index=True)
            is_new = ~is_lit[met]
            is_lit[met] = True
            points = np.hstack([points, reached[:, rays[firsts[is_new]]]])
            sides = np.append(sides, met[is_new])
        return is_lit.reshape(2, -1)

    def _sides(self, triangles: Ints, directions: Floats) -> Ints:
        """Number the side of each triangle that its direction points to. Fronts come first."""
        is_back = dot(gather(self._sampler.normals, triangles), directions) < 0
        return np.asarray(triangles + is_back * len(self._labels))

    def _facing(self, lit_sides: Mask, senders: Ints, side: int) -> Task[Mask]:
        """Flag those of some triangles from whose front (1) or back (-1) a ray meets a lit side."""
        sampler = self._sampler
        is_facing = np.zeros(len(self._labels), bool)
        for chunk in chunks(len(senders), RAYS_PER_STEP):
            yield sampler.progress
            own = senders[chunk]
            directions = sampler.directions_about(side * gather(sampler.normals, own))
            rays, met = sampler.find(sampler.nearest(sampler.points_on(own, 3), directions)[0])
            is_lit = lit_sides.ravel()[self._sides(met, -directions[:, rays])]
            is_facing[own[rays[is_lit]]] = True
        return is_facing
