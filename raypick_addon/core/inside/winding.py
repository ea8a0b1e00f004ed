"""The generalized winding number (Jacobson et al., 2013) of some instances together.

It is 1 within a closed surface that faces outwards, 0 outside, and changes smoothly across holes.
It comes from the signed crossings of one ray, and from the open boundary if there is one. A ray
that grazes an edge or a vertex could count one crossing twice, so it is replaced by another.
"""

from collections.abc import Iterator

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import FreeRays, normalized
from ..mesh.hit_filter import HitFilter, RayHits
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING, instance_of, primitive_of
from ..numeric.arrays import Floats, Ints, Mask, expand, gather, largest, run_starts, sort_order
from ..numeric.derived import DerivedData, array_bytes
from ..trace.many_rays import RAYS_AT_ONCE, candidates
from .boundary import Boundary
from .shells import CLOSED, HOLED, SHEET, Shells, Surface, joined, shells_of

# A hit grazes an edge if one of its barycentric coordinates is below this.
EDGE_MARGIN = 1e-9
# They follow no axis or diagonal, along which the edges of models tend to line up.
DIRECTIONS = normalized(
    np.array(
        [
            (0.1371, 0.2113, 0.9677),
            (0.9511, -0.2447, 0.1879),
            (-0.1733, 0.9419, -0.2879),
            (0.6143, 0.5281, -0.5863),
            (-0.5477, 0.6491, 0.5279),
        ]
    ).T
)
# A batch of rays that has more hits than this is split, to bound the memory among many layers.
MAX_HITS = 1 << 20
# Pairs of a remoteness for `Boundary.winding`, and a generous bound on its error. A point goes on
# to the next pair only while its winding number is that near to a half.
PRECISIONS = (2.5, 0.1), (8, 0.01), (32, 1e-3), (1e12, 0)
# The number of triangles of each shell at which it is tested for being inside out.
SAMPLES_PER_SHELL = 32
# The samples are this fraction of their coordinates away from the surface.
SAMPLE_OFFSET = 1e-9
# A winding number below this is surely negative. A large sheet nearby adds up to -0.5.
NEGATIVE = -0.6


class Winding:
    """How each triangle of a scene counts. It holds no reference to the scene or its meshes.

    The instances `untidy` are joined into shells. All others are closed and face outwards already.
    """

    def __init__(self, instances: InstanceSet, untidy: Ints) -> None:
        sizes = instances.sizes[untidy]
        self._starts = np.full(len(instances.sizes), NOTHING, np.int64)
        self._starts[untidy] = np.cumsum(sizes, dtype=np.int64) - sizes
        self._signs: Ints = np.ones(1, np.int8)
        self._kinds: Ints = np.full(1, CLOSED, np.int8)
        self._edges: Floats = np.empty((3, 2, 0))
        self._edge_kinds: Ints = np.empty(0, np.int8)
        self._boundaries = DerivedData()
        if len(untidy):
            surface = joined(instances, untidy, self._starts)
            self._orient(instances, surface, shells_of(surface))
        has_plain = len(untidy) < np.count_nonzero(instances.placements.is_usable)
        self._has_closed_shells = has_plain or bool((self._kinds[self._signs != 0] == CLOSED).any())

    @property
    def nbytes(self) -> int:
        return array_bytes(self) + self._boundaries.nbytes

    def _orient(self, instances: InstanceSet, surface: Surface, shells: Shells) -> None:
        """Turn the shells that are inside out, which leave a negative winding number before them.

        One that faces inwards and does not is a cavity, unless there is nothing behind it either.
        One that faces outwards is turned only if it is the cavity of a shell that is inside out.
        A shell with no clear orientation is a cavity if it lies within another.
        """
        turns = np.where(shells.is_unclear & (shells.volumes < 0), -1, 1)
        self._apply(surface, shells, turns)
        can_turn = shells.kinds != SHEET
        faces_inwards = can_turn & (shells.volumes * turns < 0)
        if not (faces_inwards | shells.is_unclear).any():
            return
        triangles = _samples(shells, can_turn)
        if not len(triangles):
            return
        a, b, c = surface.corners(triangles).transpose(1, 0, 2)
        steps = normalized(np.array(cross(b - a, c - a)) + np.finfo(np.float64).tiny)
        steps *= self._signs[triangles] * SAMPLE_OFFSET * largest(np.abs([*a, *b, *c]))
        before, behind = (
            self.by_kind(instances, (a + b + c) / 3 + side * steps).sum(axis=0) for side in (1, -1)
        )

        def anywhere(flags: Mask) -> Mask:
            return np.bincount(shells.numbers[triangles[flags]], minlength=len(turns)) > 0

        is_wrong = np.where(
            faces_inwards,
            anywhere(before < NEGATIVE) | ~anywhere(behind > 0.5),
            ~anywhere(before >= NEGATIVE) | (shells.is_unclear & ~anywhere(before <= 0.5)),
        )
        self._apply(surface, shells, np.where(can_turn & is_wrong, -turns, turns))

    def _apply(self, surface: Surface, shells: Shells, turns: Ints) -> None:
        """Let each shell count as it is or flipped, by its 1 or -1 in `turns`."""
        self._signs = shells.signs * gather(turns.astype(np.int8), shells.numbers)
        self._kinds = gather(shells.kinds, shells.numbers)
        is_turned = turns[shells.boundary_numbers] < 0
        ends = np.where(is_turned, shells.boundary[::-1], shells.boundary)
        self._edges = gather(surface.positions, ends)
        self._edge_kinds = shells.kinds[shells.boundary_numbers]
        self._boundaries = DerivedData()

    def by_kind(self, instances: InstanceSet, points: Floats, closed_only: bool = False) -> Floats:
        """Return the winding numbers of (3, n) world points as (kind of shell, n).

        They are precise enough to tell whether the sum of all kinds, or of all but the sheets, is
        above a half. With `closed_only`, that holds only for the points within a closed shell.
        """
        found = np.zeros((3, points.shape[1]))
        if closed_only and not self._has_closed_shells:
            return found
        pending = np.arange(points.shape[1])
        for attempt, direction in enumerate(DIRECTIONS.T):
            own = gather(points, pending)
            crossings, has_grazed = self._crossings(instances, own, direction)
            found[:, pending] = crossings
            wanted = np.flatnonzero(~has_grazed | (attempt == DIRECTIONS.shape[1] - 1))
            if closed_only:
                wanted = wanted[crossings[CLOSED, wanted] != 0]
            found[:, pending[wanted]] = self._with_boundary(
                crossings[:, wanted], own[:, wanted], attempt
            )
            if not len(pending := pending[has_grazed]):
                break
        return found

    def _crossings(
        self, instances: InstanceSet, points: Floats, direction: Floats
    ) -> tuple[Floats, Mask]:
        """Return the (kind, n) signed crossings of a ray from each point, and whether it grazed."""
        count = points.shape[1]
        crossings, has_grazed = np.zeros(3 * count), np.zeros(count, bool)
        for hits in _all_hits(instances, points, direction):
            numbers = instance_of(hits.ids)
            starts = gather(self._starts, numbers)
            places = starts + primitive_of(hits.ids)
            kinds = np.where(starts == NOTHING, CLOSED, gather(self._kinds, places))
            signs = np.where(starts == NOTHING, 1, gather(self._signs, places))
            a, b, c = instances.world_corners(hits.ids).transpose(1, 0, 2)
            leaves = dot(cross(b - a, c - a), direction) > 0
            leaves ^= gather(instances.placements.is_mirrored, numbers)
            slots = kinds.astype(np.int64) * count + hits.rays
            crossings += np.bincount(slots, np.where(leaves, signs, -signs), len(crossings))
            margins = np.minimum(np.minimum(hits.u, hits.v), 1 - hits.u - hits.v)
            has_grazed[hits.rays[margins < EDGE_MARGIN]] = True
        return crossings.reshape(3, count), has_grazed

    def _with_boundary(self, crossings: Floats, points: Floats, attempt: int) -> Floats:
        """Add the boundary's share to the (kind, n) crossings along `DIRECTIONS[:, attempt]`."""
        found = crossings.copy()
        kinds = [kind for kind in (HOLED, SHEET) if (self._edge_kinds == kind).any()]
        unsure = np.arange(points.shape[1])
        for remoteness, error in PRECISIONS:
            if not len(unsure):
                break
            for kind in kinds:
                share = self._boundary(kind, attempt).winding(gather(points, unsure), remoteness)
                found[kind, unsure] = crossings[kind, unsure] + share
            sums = np.cumsum(found[:, unsure], axis=0, dtype=np.float64)[HOLED:]
            unsure = unsure[(np.abs(sums - 0.5) < error).any(axis=0)]
        return found

    def _boundary(self, kind: int, attempt: int) -> Boundary:
        """Return the boundary of the shells of one kind, for one of the directions."""

        def build() -> Boundary:
            edges = self._edges.compress(self._edge_kinds == kind, axis=2)
            return Boundary(edges, DIRECTIONS[:, attempt])

        return self._boundaries.get((kind, attempt), build)


def _samples(shells: Shells, is_wanted: Mask) -> Ints:
    """Choose up to SAMPLES_PER_SHELL triangles that count, all over each of the flagged shells."""
    triangles = np.flatnonzero((shells.signs != 0) & gather(is_wanted, shells.numbers))
    triangles = np.random.default_rng(0).permutation(triangles)
    triangles = triangles[sort_order(shells.numbers[triangles])]
    starts = run_starts(shells.numbers[triangles])
    counts = np.diff(starts, append=len(triangles))
    return triangles[expand(starts, np.minimum(counts, SAMPLES_PER_SHELL))[1]]


def _all_hits(instances: InstanceSet, points: Floats, direction: Floats) -> Iterator[RayHits]:
    """Yield batches of the hits of a ray from each point, with each triangle once for each ray."""
    count = points.shape[1]
    rays = FreeRays(points, np.repeat(direction[:, None], count, axis=1))
    limits = np.full(count, np.inf)
    start, size = 0, RAYS_AT_ONCE
    while start < count:
        which = np.arange(start, min(start + size, count), dtype=np.int32)
        parts, total = [], 0
        for found in candidates(instances, rays, which, limits):
            parts.append(HitFilter().hits(instances, rays, found))
            total += len(parts[-1].t)
            if total > MAX_HITS and len(which) > 1:
                size = max(1, len(which) // 4)
                break
        else:
            start += len(which)
            if total:
                hits = RayHits.joined(parts)
                order = np.lexsort((hits.ids, hits.rays))
                is_new = (np.diff(hits.ids[order]) != 0) | (np.diff(hits.rays[order]) != 0)
                yield hits.only(order[np.append(True, is_new)])  # A sliver is in several leaves.
