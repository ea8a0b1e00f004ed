"""Batches of free rays, for scripts. They go in chunks, to bound the memory."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.geometry.rays import lengths, normalized
from ..core.mesh.hits import Hits, each_face_once
from ..core.mesh.numbering import NOTHING
from ..core.numeric import checks
from ..core.numeric.arrays import SLACK, Floats, Ints, Mask, chunks, gather
from ..core.numeric.checks import RayArguments
from ..core.trace.many_rays import RAYS_AT_ONCE, Tracer
from .results import FaceMap, face_map_of, warn_of_doubts
from .subjects import Subjects


class RayChunk(NamedTuple):
    """Some rays that can hit: their numbers, a tracer with their limits, and (3, n) vectors."""

    numbers: Ints
    tracer: Tracer
    origin: Floats
    direction: Floats


def ray_arguments(
    origins: "ArrayLike | FaceMap", directions: ArrayLike, least: ArrayLike, most: ArrayLike
) -> RayArguments:
    """Check a batch of rays. Those from a FaceMap start on the surfaces that it has hit."""
    if not isinstance(origins, FaceMap):
        return checks.rays(origins, directions, least, most)
    rays = checks.rays(origins.location, directions, least, most)
    # A location is rounded like the point that its ray came from, which may be far away.
    errors = SLACK * (np.abs(origins.location).max(axis=-1) + origins.distance)
    return rays._replace(origin_errors=np.broadcast_to(errors, rays.shape))


def chunks_of(subjects: Subjects, rays: RayArguments, backfaces: bool) -> Iterator[RayChunk]:
    """Yield the rays in float64 with unit directions, less those with a NaN or an empty range."""
    for chunk in chunks(math.prod(rays.shape), RAYS_AT_ONCE):
        # Flattening a whole broadcast array would copy it.
        places: Any = chunk
        if len(rays.shape) > 1:
            places = np.unravel_index(np.arange(chunk.start, chunk.stop), rays.shape)
        origin, direction = (np.array(each[places].T, np.float64, order="C") for each in rays[:2])
        least = np.maximum(rays.min_distances[places], 0)
        most = rays.max_distances[places]
        is_usable = (least <= most) & ~(np.isnan(origin) | np.isnan(direction)).any(axis=0)
        usable = np.flatnonzero(is_usable)
        if len(usable) < len(least):
            origin = gather(origin, usable)
            direction = gather(direction, usable)
        if len(usable):
            errors = None if rays.origin_errors is None else rays.origin_errors[places][usable]
            instances = subjects.targets.instances
            tracer = Tracer(instances, least[usable], most[usable], backfaces, origin_errors=errors)
            yield RayChunk(chunk.start + usable, tracer, origin, normalized(direction))


def nearest(
    subjects: Subjects,
    batches: Iterator[RayChunk],
    shape: tuple[int, ...],
    depths: Callable[[Floats], Floats] | None = None,
) -> FaceMap:
    """Return the nearest hit of each ray. `depths` is that of the view, if they are of one."""
    # Keep the points and not the rays, which take twice the room and are the caller's to change.
    hits = Hits.misses(int(np.prod(shape, dtype=np.int64)))
    points = np.empty((3, len(hits.face)))
    for numbers, tracer, origin, direction in batches:
        t, ids = tracer.nearest(origin, direction)
        t[ids == NOTHING] = 0
        found = np.flatnonzero(ids != NOTHING)
        for row, values in zip(points, origin + direction * t, strict=True):
            row[numbers] = values
        hits.record(tracer.instances, numbers[found], ids[found], (t * lengths(direction))[found])
    warn_of_doubts(subjects, hits)
    return face_map_of(subjects, hits, shape, lambda rays: gather(points, rays), depths)


def are_blocked(subjects: Subjects, batches: Iterator[RayChunk], shape: tuple[int, ...]) -> Mask:
    """Return whether each ray hits anything."""
    found = np.zeros(shape, bool)
    for numbers, tracer, origin, direction in batches:
        ids = tracer.any_hit(origin, direction)
        found.ravel()[numbers] = ids != NOTHING
        if subjects.contents:
            subjects.contents.warn_of(ids[ids != NOTHING])
    return found


def every_hit(subjects: Subjects, batches: Iterator[RayChunk]) -> tuple[Ints, FaceMap]:
    """Return the ray of each hit, and the hits. They are sorted by ray, and then near to far."""
    instances = subjects.targets.instances
    parts: list[tuple[Ints, Ints, Floats, Floats]] = [
        (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty((3, 0)))
    ]
    for numbers, tracer, origin, direction in batches:
        found = tracer.all_hits(origin, direction)
        found = found.only(each_face_once(found, instances.elements(found.ids)))
        origin = gather(origin, found.rays)
        direction = gather(direction, found.rays)
        distances = found.t * lengths(direction)
        parts.append((numbers[found.rays], found.ids, distances, origin + direction * found.t))
    rays, ids, distances, points = (
        np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
    )
    hits = Hits.misses(len(rays))
    hits.record(instances, np.arange(len(rays)), ids, distances)
    warn_of_doubts(subjects, hits)
    return rays, face_map_of(subjects, hits, rays.shape, lambda which: gather(points, which))
