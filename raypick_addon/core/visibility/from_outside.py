"""Which faces can be seen from anywhere outside: those from which some ray escapes.

Rays go along the normals first, and then at random. The faces that are left are seen through narrow
ways if at all, so they try the ways that their neighbours found (Wonka et al., SIGGRAPH 2006).
"""

from collections.abc import Iterator

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..mesh.hits import NOTHING
from ..mesh.instances import ID_SHIFT, InstanceSet
from ..mesh.soup import Soup
from ..numeric.arrays import Floats, Ints, chunks, distinct, gather
from ..trace.many_rays import RAYS_AT_ONCE, Tracer

# For each step of quality: rays from each triangle, and more that are shared out by area.
RANDOM_RAYS = 10
RAYS_BY_AREA = 1 << 17
GUIDED_RAYS = 12
PROBES = 4
# It ends after this many rounds in a row in which the faces at the border found nothing.
IDLE_ROUNDS = 3
# Where few faces are at the border, a round still has this many rays.
MIN_RAYS_PER_ROUND = 1 << 15
# As shares of the scene's extent and of a triangle: clear of the own surface, and of its edges.
CLEARANCE = 1e-11
INSET = 1e-4


class Escapes:
    """`is_seen` has a flag for each face of the soup, and is complete once `search` has ended."""

    def __init__(self, instances: InstanceSet, soup: Soup, quality: int) -> None:
        self._soup, self._quality, self._random = soup, quality, np.random.default_rng(0)
        self.is_seen = np.zeros(soup.face_count + 1, bool)
        extent = float(np.abs(np.nan_to_num(instances.boxes)).max(initial=0))
        self._tracer, self._outside = Tracer(instances, CLEARANCE * extent), 8 * extent
        self._size = float(np.ptp(soup.positions, axis=1).max()) if len(soup.faces) else 0
        self._normals = np.empty((3, len(soup.faces)))
        for chunk in chunks(len(soup.faces)):
            a, b, c = soup.corners(np.arange(chunk.start, chunk.stop)).transpose(1, 0, 2)
            self._normals[:, chunk] = cross(b - a, c - a)
        self._areas = lengths(self._normals) * (soup.faces < soup.face_count)
        self._normals /= np.where(self._areas > 0, self._areas, 1)
        # For each triangle, a start and a direction by which a ray got out. NaN if none has.
        self._ways = np.full((6, len(soup.faces)), np.nan)
        self._fresh: list[Ints] = []

    def search(self) -> Iterator[float]:
        """Yields its progress now and then."""
        for done, side in enumerate((1, -1)):
            for share, triangles in _batches(self._unseen()):
                yield 0.15 * (done + share)
                centers = self._soup.corners(triangles).mean(axis=1)
                self._try(triangles, centers, side * gather(self._normals, triangles))
        self._fresh = []
        # Guiding early too spares the faces of a bore most of their random rays.
        for start, rounds in ((0.3, 1), (0.6, RANDOM_RAYS * self._quality - 1)):
            for done in range(rounds):
                unseen = self._unseen()
                for share, triangles in _batches(np.append(unseen, self._by_area(unseen))):
                    yield start + 0.2 * (done + share) / rounds
                    self._try_at_random(triangles)
            for done, _ in enumerate(self._guided()):
                yield start + 0.3 - 0.1 * 0.95**done
        # A face with no area shows nowhere, but is needed if its neighbours are.
        has_area = np.bincount(self._soup.faces, self._areas, len(self.is_seen)) > 0
        if not has_area[self._soup.faces].all():
            self.is_seen |= self._soup.grown(self.is_seen) & ~has_area

    def _unseen(self) -> Ints:
        return np.flatnonzero(~gather(self.is_seen, self._soup.faces) & (self._areas > 0))

    def _by_area(self, triangles: Ints) -> Ints:
        if not len(triangles):
            return triangles
        shares = self._areas[triangles] / self._areas[triangles].sum()
        return np.repeat(triangles, self._random.multinomial(RAYS_BY_AREA // RANDOM_RAYS, shares))

    def _note(self, triangles: Ints, starts: Floats, directions: Floats) -> None:
        self._fresh.append(triangles[~self.is_seen[self._soup.faces[triangles]]])
        self.is_seen[self._soup.faces[triangles]] = True
        self._ways[:3, triangles], self._ways[3:, triangles] = starts, directions

    def _try(self, triangles: Ints, starts: Floats, directions: Floats) -> None:
        directions = directions / lengths(directions)
        is_out = ~self._tracer.are_blocked(starts, directions)
        is_out &= np.abs(dot(directions, gather(self._normals, triangles))) > 1e-5
        self._note(triangles[is_out], starts[:, is_out], directions[:, is_out])

    def _points_on(self, triangles: Ints, power: float = 1) -> Floats:
        """A higher power crowds them towards the edges and corners."""
        weights = self._random.standard_exponential((3, len(triangles))) ** power + 1e-300
        weights = weights / weights.sum(axis=0) * (1 - 3 * INSET) + INSET
        return np.asarray(dot(weights, self._soup.corners(triangles).transpose(1, 0, 2)))

    def _any_directions(self, count: int) -> Floats:
        vectors = self._random.standard_normal((3, count))
        return np.asarray(vectors / lengths(vectors))

    def _scales(self, least: float, most: float, count: int) -> Floats:
        return np.exp(self._random.uniform(np.log(least), np.log(most), count))

    def _try_at_random(self, triangles: Ints) -> None:
        sides = self._random.choice([-0.999, 0.999], len(triangles))
        directions = gather(self._normals, triangles) * sides + self._any_directions(len(triangles))
        self._try(triangles, self._points_on(triangles), directions)

    def _guided(self) -> Iterator[None]:
        idle = 0
        while idle < IDLE_ROUNDS * self._quality and len(unseen := self._unseen()):
            fresh, self._fresh = distinct(np.concatenate([unseen[:0], *self._fresh])), []
            count = np.count_nonzero(self.is_seen)
            for _, triangles in _batches(np.repeat(fresh, PROBES)):
                self._probe(triangles)
                yield
            triangles, guides = self._border(unseen, fresh if len(fresh) else None)
            repeats = (
                GUIDED_RAYS
                if len(fresh)
                else MIN_RAYS_PER_ROUND // (len(guides) + 1) + GUIDED_RAYS // 3
            )
            for _, which in _batches(np.tile(np.arange(len(guides)), repeats)):
                which = which[~self.is_seen[self._soup.faces[triangles[which]]]]
                self._follow(triangles[which], guides[which])
                yield
            idle = 0 if np.count_nonzero(self.is_seen) > count else idle + (not len(fresh))

    def _border(self, unseen: Ints, guides: Ints | None) -> tuple[Ints, Ints]:
        """Pairs of an unseen triangle and a guide, at each vertex that they share."""
        guides = np.flatnonzero(~np.isnan(self._ways[0])) if guides is None else guides
        guides, welded = self._random.permutation(guides), self._soup.welded
        at_vertex = np.full(self._soup.positions.shape[1], NOTHING)
        at_vertex[gather(welded, guides).T] = guides[:, None]
        found = gather(at_vertex, gather(welded, unseen))
        return unseen[np.nonzero(found != NOTHING)[1]], found[found != NOTHING]

    def _bottlenecks(self, guides: Ints) -> tuple[Floats, Floats]:
        """Where a way is narrowest is not known, so guess: a point on each, and its direction."""
        start, direction = np.split(gather(self._ways, guides), 2)
        return start + direction * self._size * self._scales(3e-3, 3, len(guides)), direction

    def _jitter(self, count: int) -> Floats:
        return self._any_directions(count) * self._scales(1e-3, 0.7, count)

    def _follow(self, triangles: Ints, guides: Ints) -> None:
        starts = self._points_on(triangles, 3)
        aims = self._bottlenecks(guides)[0] - starts
        self._try(triangles, starts, aims + self._jitter(len(guides)) * lengths(aims))

    def _probe(self, guides: Ints) -> None:
        """Come in by much the same way, which also finds what no vertex connects."""
        points, directions = self._bottlenecks(guides)
        directions = directions + self._jitter(len(guides))
        directions /= lengths(directions)
        starts = points + directions * 2 * self._outside
        t, ids = self._tracer.nearest(starts, -directions)
        hit = np.flatnonzero((ids != NOTHING) & (ids >> ID_SHIFT < self._tracer.instances.count))
        triangles = self._soup.triangles_of(ids[hit])
        has_area = self._areas[triangles] > 0
        hit, triangles = hit[has_area], triangles[has_area]
        self._note(triangles, starts[:, hit] - directions[:, hit] * t[hit], directions[:, hit])


def _batches(triangles: Ints) -> Iterator[tuple[float, Ints]]:
    for chunk in chunks(len(triangles), RAYS_AT_ONCE):
        yield chunk.start / len(triangles), triangles[chunk]
