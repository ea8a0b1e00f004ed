"""Which faces can be seen from anywhere outside: those from which some ray escapes.

Rays go along the normals first, and then at random. The faces that are left show only through
narrow openings, if at all. So they get rays that are aimed along the escape rays of their
neighbours, which is guided visibility sampling (Wonka et al., SIGGRAPH 2006).

A guide is a triangle whose escape ray is known. A patch is a connected set of unseen triangles, and
its border is those of them that touch a guide. A patch is resolved once its border has had some
rounds of rays in vain. What is not resolved when the budget of rays ends is in doubt.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING
from ..mesh.taken import Taken
from ..mesh.welding import Welded
from ..numeric.arrays import Floats, Ints, Mask, chunks, distinct, gather
from ..numeric.progress import Task
from ..trace.many_rays import Tracer

# The budget, for each step of quality. Small models get more, as they can afford it.
RAYS_PER_TRIANGLE = 16
MIN_RAYS = 200_000
# For each step of quality: rounds of one random ray from each triangle, and rays shared out by
# area.
RANDOM_ROUNDS = 8
RAYS_BY_AREA = 1 << 16
# In one guided round: rays from a triangle for each neighbour, and rays sent in for each new find.
GUIDED_RAYS = 6
PROBES = 2
# A patch of unseen triangles is resolved after this many guided rounds in a row without a find.
IDLE_ROUNDS = 3
# The border is searched only within this fraction of the budget. The rest is to follow up finds.
BORDER_FRACTION = 0.85
# Where few triangles are at the border of the unseen ones, a round still has this many rays.
MIN_RAYS_PER_ROUND = 1 << 14
RAYS_AT_ONCE = 1 << 14
# As fractions of the scene's extent and of a triangle: clear of the own surface, and of its edges.
CLEARANCE = 1e-11
INSET = 1e-4


class EscapeSearch:
    """One search for the triangles from which a ray escapes the scene.

    `ids` are the sorted triangles to test, and each one that is found is added to `seen`. Within
    this class, a triangle is an index into `ids`.
    """

    def __init__(self, instances: InstanceSet, ids: Ints, seen: Taken, quality: int) -> None:
        self._instances = instances
        self._ids = ids
        self._seen = seen
        self._quality = quality
        self._labels = seen.labels(ids)
        self._random = np.random.default_rng(0)
        self.budget = quality * max(RAYS_PER_TRIANGLE * len(ids), MIN_RAYS)
        self.rays_cast = 0
        boxes = np.nan_to_num(instances.boxes)
        extent = float(np.abs(boxes).max(initial=0))
        self._tracer = Tracer(instances, CLEARANCE * extent)
        self._outside = 8 * extent
        self._size = 0.0
        self._normals = np.empty((3, len(ids)), np.float32)
        self._areas = np.zeros(len(ids))
        # For each triangle, the start and the direction of a ray that got out. NaN if none has.
        self._escapes = np.full((6, len(ids)), np.nan)
        self._fresh: list[Ints] = []
        # For each triangle, the guided rounds since the last find in or next to its patch.
        self._idle_rounds = np.zeros(len(ids), np.int32)

    @cached_property
    def welded(self) -> Welded:
        """Which of the triangles share corners. It is built only if guided rays are needed."""
        return Welded(self._instances, self._ids)

    def along_normals(self) -> Task[None]:
        """Cast a ray from each side of each triangle. This comes first, and resolves most."""
        low = np.full(3, np.inf)
        high = np.full(3, -np.inf)
        for chunk in chunks(len(self._ids)):
            yield 0
            a, b, c = self._instances.world_corners(self._ids[chunk]).transpose(1, 0, 2)
            normals = np.array(cross(b - a, c - a))
            self._areas[chunk] = areas = lengths(normals)
            self._normals[:, chunk] = normals / np.where(areas > 0, areas, 1)
            low = np.minimum(low, a.min(axis=1))
            high = np.maximum(high, a.max(axis=1))
            self._size = float((high - low).max())
        for side in (1, -1):
            for triangles in self._batches(self._unseen()):
                centers = self._corners(triangles).mean(axis=1)
                self._try(triangles, centers, side * gather(self._normals, triangles).astype(float))
                yield self._progress

    def run(self) -> Task[Mask]:
        """Search until all is resolved or the budget is used up.

        Return which entries of `seen.flags` are still in doubt.
        """
        yield from self.along_normals()
        rounds = RANDOM_ROUNDS * self._quality
        for _ in range(rounds):
            unseen = self._unseen()
            for triangles in self._batches(np.append(unseen, self._by_area(unseen))):
                self._try_at_random(triangles)
                yield self._progress
        self._take_fresh()  # The first search of the border covers their neighbours too.
        while self.rays_cast < self.budget:
            if len(fresh := self._take_fresh()):
                yield from self._advance(fresh)
            elif self.rays_cast < BORDER_FRACTION * self.budget and len(self._unresolved()):
                yield from self._search_border()
            else:
                break

        in_doubt = np.zeros_like(self._seen.flags)
        flags = self._seen.flags
        in_doubt[self._labels[self._doubtful()]] = True
        # A face with no area shows nowhere, but is needed if its neighbours are.
        has_area = gather(np.bincount(self._labels, self._areas, len(flags)) > 0, self._labels)
        if not has_area.all():
            for each in (flags, in_doubt):
                is_flagged = gather(each, self._labels) & (self._labels < len(flags) - 1)
                each[self._labels[~has_area & self.welded.touching(is_flagged)]] = True
        return in_doubt & ~flags

    @property
    def _progress(self) -> float:
        """The fraction of the budget that has been used."""
        return min(1.0, self.rays_cast / self.budget)

    def _batches(self, triangles: Ints) -> Iterator[Ints]:
        """Yield those that are still unseen when their turn comes."""
        for chunk in chunks(len(triangles), RAYS_AT_ONCE):
            if len(batch := triangles[chunk].compress(~self._are_seen(triangles[chunk]))):
                yield batch

    def _are_seen(self, triangles: Ints) -> Mask:
        """Return whether the face or the object of each triangle has been seen."""
        return gather(self._seen.flags, gather(self._labels, triangles))

    def _unseen(self) -> Ints:
        """Return the triangles that have an area and are not seen yet."""
        return np.flatnonzero(~gather(self._seen.flags, self._labels) & (self._areas > 0))

    def _unresolved(self) -> Ints:
        """Return the unseen triangles whose patches are still worth more rays."""
        unseen = self._unseen()
        return unseen[self._idle_rounds[unseen] < IDLE_ROUNDS * self._quality]

    def _corners(self, triangles: Ints) -> Floats:
        """Return the (axis, corner, n) corners of some triangles, in world space."""
        return self._instances.world_corners(gather(self._ids, triangles))

    def _by_area(self, triangles: Ints) -> Ints:
        """Draw one round's extra triangles from these, with repeats, in proportion to area."""
        if not len(triangles):
            return triangles
        fractions = self._areas[triangles] / self._areas[triangles].sum()
        return np.repeat(
            triangles, self._random.multinomial(RAYS_BY_AREA // RANDOM_ROUNDS, fractions)
        )

    def _note(self, triangles: Ints, starts: Floats, directions: Floats) -> None:
        """Mark triangles as seen, and keep the (3, n) rays that escaped from them."""
        self._fresh.append(triangles[~self._are_seen(triangles)])
        self._seen.add(self._ids[triangles])
        self._escapes[:3, triangles], self._escapes[3:, triangles] = starts, directions

    def _try(self, triangles: Ints, starts: Floats, directions: Floats) -> None:
        """Cast a ray from each triangle, and note those that escape. The vectors are (3, n).

        A ray that runs along the triangle's plane does not count, since it shows no area.
        """
        self.rays_cast += len(triangles)
        directions = directions / lengths(directions)
        is_out = ~self._tracer.are_blocked(starts, directions)
        is_out &= np.abs(dot(directions, gather(self._normals, triangles))) > 1e-5
        self._note(triangles[is_out], starts[:, is_out], directions[:, is_out])

    def _points_on(self, triangles: Ints, power: float = 1) -> Floats:
        """Return a random point of each. A higher power crowds them towards edges and corners."""
        weights = self._random.standard_exponential((3, len(triangles))) ** power + 1e-300
        weights = weights / weights.sum(axis=0) * (1 - 3 * INSET) + INSET
        return np.asarray(dot(weights, self._corners(triangles).transpose(1, 0, 2)))

    def _any_directions(self, count: int) -> Floats:
        """Return (3, count) unit vectors, spread evenly over the sphere."""
        vectors = self._random.standard_normal((3, count))
        return np.asarray(vectors / lengths(vectors))

    def _scales(self, least: float, most: float, count: int) -> Floats:
        """Return random numbers from `least` to `most`, spread evenly on a logarithmic scale."""
        return np.exp(self._random.uniform(np.log(least), np.log(most), count))

    def _try_at_random(self, triangles: Ints) -> None:
        """Cast a ray from a random point and side of each triangle, weighted by the cosine."""
        sides = self._random.choice([-0.999, 0.999], len(triangles))
        directions = gather(self._normals, triangles) * sides + self._any_directions(len(triangles))
        self._try(triangles, self._points_on(triangles), directions)

    def _take_fresh(self) -> Ints:
        """Return the triangles that have been found since the last call."""
        fresh = self._fresh
        self._fresh = []
        return distinct(np.concatenate([np.empty(0, np.intp), *fresh]))

    def _advance(self, fresh: Ints) -> Task[None]:
        """Try the escape rays of new finds on their neighbours, and on what else lies that way."""
        if self._idle_rounds.any():
            self._idle_rounds[self._patches_next_to(fresh)] = 0
        for chunk in chunks(len(fresh), RAYS_AT_ONCE // PROBES):
            if self.rays_cast < self.budget:
                self._probe(np.repeat(fresh[chunk], PROBES))
                yield self._progress
        triangles, guides = self._border(self._unseen(), fresh)
        if not (yield from self._follow_all(triangles, guides, GUIDED_RAYS, self.budget)):
            self._fresh.append(fresh)

    def _search_border(self) -> Task[None]:
        """Give rays to the whole border of the unresolved patches, and count that against them."""
        unresolved = self._unresolved()
        triangles, guides = self._border(unresolved, self._guides())
        # No guide will ever reach a patch with no seen neighbour, such as a sealed part.
        patches = self.welded.patches(unresolved)
        is_sealed = ~np.isin(patches, patches[unresolved.searchsorted(triangles)])
        self._idle_rounds[unresolved[is_sealed]] = IDLE_ROUNDS * self._quality
        repeats = MIN_RAYS_PER_ROUND // (len(guides) + 1) + GUIDED_RAYS // 3
        if (yield from self._follow_all(triangles, guides, repeats, BORDER_FRACTION * self.budget)):
            self._idle_rounds[unresolved] += 1

    def _follow_all(self, triangles: Ints, guides: Ints, repeats: int, budget: float) -> Task[bool]:
        """Cast so many rays for each pair, and return whether the budget was enough for all."""
        pairs = np.tile(np.arange(len(guides)), repeats)
        for chunk in chunks(len(pairs), RAYS_AT_ONCE):
            if self.rays_cast >= budget:
                return False
            if len(which := pairs[chunk].compress(~self._are_seen(triangles[pairs[chunk]]))):
                self._follow(triangles[which], guides[which])
            yield self._progress
        return True

    def _guides(self) -> Ints:
        """Return the triangles whose escape rays are known."""
        return np.flatnonzero(~np.isnan(self._escapes[0]))

    def _patches_next_to(self, finds: Ints) -> Ints:
        """Return the unseen triangles that hang together with any of those finds."""
        unseen = self._unseen()
        patches = self.welded.patches(np.append(finds, unseen))
        return unseen[np.isin(patches[len(finds) :], patches[: len(finds)])]

    def _doubtful(self) -> Ints:
        """Return the borders of unresolved patches, and all of any that still yielded finds."""
        if not len(unresolved := self._unresolved()):
            return unresolved
        border, _ = self._border(unresolved, self._guides())
        return np.append(border, self._patches_next_to(self._take_fresh()))

    def _border(self, unseen: Ints, guides: Ints) -> tuple[Ints, Ints]:
        """Return pairs of an unseen triangle and a guide, one for each vertex that they share."""
        guides = self._random.permutation(guides)
        vertices = self.welded.vertices
        at_vertex = np.full(self.welded.count, NOTHING)
        at_vertex[gather(vertices, guides).T] = guides[:, None]
        found = gather(at_vertex, gather(vertices, unseen))
        return unseen[np.nonzero(found != NOTHING)[1]], found[found != NOTHING]

    def _bottlenecks(self, guides: Ints) -> tuple[Floats, Floats]:
        """Guess where each escape ray passes its opening, and give its direction too."""
        start, direction = np.split(gather(self._escapes, guides), 2)
        return start + direction * self._size * self._scales(3e-3, 3, len(guides)), direction

    def _jitter(self, count: int) -> Floats:
        """Return (3, count) random offsets for unit directions, most of them small."""
        return self._any_directions(count) * self._scales(1e-3, 0.7, count)

    def _follow(self, triangles: Ints, guides: Ints) -> None:
        """Aim rays from triangles at the openings through which their guides got out."""
        starts = self._points_on(triangles, 3)
        aims = self._bottlenecks(guides)[0] - starts
        self._try(triangles, starts, aims + self._jitter(len(guides)) * lengths(aims))

    def _probe(self, guides: Ints) -> None:
        """Cast rays inwards near known escape rays.

        This finds visible faces that share no vertex with one already found.
        """
        self.rays_cast += len(guides)
        points, directions = self._bottlenecks(guides)
        directions = directions + self._jitter(len(guides))
        directions /= lengths(directions)
        starts = points + directions * 2 * self._outside
        t, ids = self._tracer.nearest(starts, -directions)
        triangles = self._ids.searchsorted(ids).clip(max=len(self._ids) - 1)
        hit = np.flatnonzero((self._ids[triangles] == ids) & (self._areas[triangles] > 0))
        self._note(triangles[hit], starts[:, hit] - directions[:, hit] * t[hit], directions[:, hit])
        self._seen.add(ids[ids != NOTHING])
