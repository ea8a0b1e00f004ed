"""Batches of rays through a scene, by a tree of instances and then a tree in each mesh."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import FreeRays, RayBatch, columns
from ..mesh.hit_filter import Candidates, HitFilter, RayHits
from ..mesh.hits import NEARLY_TIED, keep_nearest, near_to_far
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING, instance_of
from ..numeric.arrays import (
    CHUNK,
    COORDINATE_ERROR,
    SLACK,
    Floats,
    Ints,
    Mask,
    chunks,
    gather,
    largest,
)
from .slab_test import SlabTest
from .walk import instances_met, triangles_met

RAYS_AT_ONCE = 1 << 16


class Search(NamedTuple):
    """A request for the nearest hits of the rays `which`, or with `any_hit` for one hit of each.

    `limits` bounds the t of every ray of the batch. Whoever takes the candidates lowers it to each
    hit that counts, or to minus infinity once any hit will do.
    """

    instances: InstanceSet
    rays: RayBatch
    which: Ints
    limits: Floats
    rules: HitFilter
    any_hit: bool = False

    def least_t(self) -> Floats | float:
        """Return a t below which no hit counts. Only rays of unit length have a least distance."""
        least = self.rules.distances[0] if self.rules.distances else 0.0
        return (gather(least, self.which) if isinstance(least, np.ndarray) else least) * (
            1 - NEARLY_TIED
        )


# A quicker source of candidates. It returns the rays that it has not resolved.
Accelerator = Callable[[Search], Generator[Candidates, None, Ints]]
_accelerators: list[Accelerator] = []


def hand_in(accelerator: Accelerator) -> None:
    """Have all searches try this first. The GPU comes in here, since `core` cannot import it."""
    _accelerators[:] = [accelerator]


def handed_in(search: Search) -> Generator[Candidates, None, Ints]:
    """Run the accelerator that was handed in, if there is one."""
    return (yield from _accelerators[0](search)) if _accelerators else search.which


def first_candidates(
    search: Search, accelerator: Accelerator | None = handed_in
) -> Iterator[Candidates]:
    """Yield candidates for a search: the accelerator's, and then ours for the rays that it left."""
    which = search.which
    if accelerator and search.instances.placements.is_usable.any():
        which = yield from accelerator(search)
    if len(which):
        yield from candidates(search.instances, search.rays, which, search.limits)


def candidates_of(
    instances: InstanceSet, rays: RayBatch, which: Ints, ids: Ints
) -> Iterator[Candidates]:
    """Yield the pairs of the ray `which[i]` and the triangle `ids[i]`, ready for the hit filter."""
    for chunk in chunks(len(ids), CHUNK // 4):
        ray = which[chunk]
        own = ids[chunk]
        numbers = instance_of(ids[chunk])
        numbers = numbers[:1] if (numbers == numbers[0]).all() else numbers
        local = rays.in_objects(ray, *instances.placements.inverses(numbers))
        yield Candidates(ray, own, *local, instances.corners(own))


def candidates(
    instances: InstanceSet, rays: RayBatch, which: Ints, limits: Floats, reach: Floats | None = None
) -> Iterator[Candidates]:
    """Yield the triangles that the rays `which` may hit before their limits, near ones first.

    `limits` bounds the t of every ray of the batch, and the caller may lower it between batches.
    `reach` is, for each ray, how far in world units it may pass a triangle and still hit it.
    """

    def in_world(box: Floats) -> SlabTest:
        padding = 0.0 if reach is None else gather(reach, which)
        return SlabTest(*rays.in_world(which), box, limits, which, padding)

    for ray, numbers in instances_met(instances, which, in_world):
        yield from candidates_in(instances, rays, ray, numbers, limits, reach)


def candidates_in(
    instances: InstanceSet,
    rays: RayBatch,
    which: Ints,
    numbers: Ints,
    limits: Floats,
    reach: Floats | None = None,
) -> Iterator[Candidates]:
    """Yield the candidates of each ray `which[i]` within the usable instance `numbers[i]`."""
    placed = instances.placements

    def local_reach(ray: Ints, own: Ints) -> Floats | None:
        if reach is None:
            return None
        return gather(reach, ray) * np.abs(placed.inverses(own)[0]).max(axis=(0, 1))

    def in_objects(ray: Ints, own: Ints, boxes: Floats) -> SlabTest:
        widening = local_reach(ray, own)
        padding = 0.0 if widening is None else 2 * widening
        return SlabTest(*rays.in_objects(ray, *placed.inverses(own)), boxes, limits, ray, padding)

    for test, (ray, queries, ids, corners) in triangles_met(instances, which, numbers, in_objects):
        origin, direction = columns(test.origin, queries), columns(test.direction, queries)
        yield Candidates(ray, ids, origin, direction, corners, local_reach(ray, instance_of(ids)))


class Tracer(NamedTuple):
    """Casts free rays, whose origins and unit directions are (3, n), and best RAYS_AT_ONCE at most.

    Each limit on the distance is a number, or an (n,) array. Rays that start on a surface have (n,)
    `origin_errors` in world units, and pass over the triangles in whose planes they start.
    """

    instances: InstanceSet
    min_distance: Floats | float = 0.0
    max_distance: Floats | float = np.inf
    backfaces: bool = True
    accelerator: Accelerator | None = handed_in
    origin_errors: Floats | None = None

    def nearest(self, origin: Floats, direction: Floats) -> tuple[Floats, Ints]:
        """Return the t and the triangle id of each ray's nearest hit, or NOTHING."""
        depths = self._limits(origin.shape[1])
        ids = np.full(len(depths), NOTHING, np.int64)
        for hits in self._hits(self._search(origin, direction, depths)):
            keep_nearest(self.instances, depths, ids, hits)
        return depths, ids

    def are_blocked(self, origin: Floats, direction: Floats) -> Mask:
        """Return whether each ray hits anything."""
        return np.asarray(self.any_hit(origin, direction) != NOTHING)

    def any_hit(self, origin: Floats, direction: Floats) -> Ints:
        """Return the id of whichever triangle each ray is first found to hit, or NOTHING."""
        limits = self._limits(origin.shape[1])
        ids = np.full(len(limits), NOTHING, np.int64)
        for hits in self._hits(self._search(origin, direction, limits, any_hit=True)):
            limits[hits.rays], ids[hits.rays] = -np.inf, hits.ids
        return ids

    def all_hits(self, origin: Floats, direction: Floats) -> RayHits:
        """Return every triangle that each ray hits, once, sorted by ray and then near to far."""
        search = self._search(origin, direction, self._limits(origin.shape[1]))
        found = self._replace(accelerator=None)._hits(search)  # It would stop at each hit.
        return near_to_far(self.instances, RayHits.joined(list(found)))

    def _limits(self, count: int) -> Floats:
        """Return a t for each ray that is just beyond any hit that can count."""
        return np.nextafter(np.full(count, self.max_distance * (1 + NEARLY_TIED)), np.inf)

    def _search(
        self, origin: Floats, direction: Floats, limits: Floats, any_hit: bool = False
    ) -> Search:
        """Return the request for all those rays, under this tracer's rules."""
        rules = HitFilter(self.backfaces, distances=(self.min_distance, self.max_distance))
        which = np.arange(len(limits), dtype=np.int32)
        return Search(self.instances, FreeRays(origin, direction), which, limits, rules, any_hit)

    def _hits(self, search: Search) -> Iterator[RayHits]:
        """Yield batches of the hits that count. The caller lowers the limits in between."""
        for proposed in first_candidates(search, self.accelerator):
            found = proposed
            if self.origin_errors is not None:
                found = _off_their_planes(self.instances, proposed, self.origin_errors)
            yield search.rules.hits(self.instances, search.rays, found)


def _off_their_planes(instances: InstanceSet, found: Candidates, errors: Floats) -> Candidates:
    """Drop the candidates whose ray starts in the triangle's plane, as far as rounding can tell.

    Such a ray could meet the triangle only where it starts. The distance from the plane, unlike
    that along the ray, stays small at a grazing angle.
    """
    a, b, c = found.corners.transpose(1, 0, 2)
    normals = np.array(cross(b - a, c - a))
    heights = np.abs(dot(normals, found.origin - a))
    # Where two objects meet, each has rounded the points of their seam in its own space.
    slack = COORDINATE_ERROR * np.abs(found.origin)
    slack += gather(errors, found.rays) * gather(
        instances.placements.shrinkages, instance_of(found.ids)
    )
    slack += SLACK * largest(np.abs(a) + np.abs(b) + np.abs(c))
    kept = np.flatnonzero(heights > dot(np.abs(normals), slack))
    rays, ids, corners = (gather(each, kept) for each in (found.rays, found.ids, found.corners))
    return Candidates(
        rays, ids, columns(found.origin, kept), columns(found.direction, kept), corners
    )
