"""Batches of free rays and of points, for scripts. They go in chunks, to bound the memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..core.geometry.rays import lengths, normalized
from ..core.inside.containment import Solid
from ..core.mesh.hits import Hits, each_face_once
from ..core.mesh.numbering import NOTHING
from ..core.numeric.arrays import Floats, Ints, Mask, chunks, gather
from ..core.numeric.checks import RayArguments
from ..core.trace.closest_points import closest_points, distances_to
from ..core.trace.many_rays import RAYS_AT_ONCE, Tracer
from .results import FaceMap, face_map_of, warn_of_doubts
from .subjects import Subjects

POINTS_AT_ONCE = 1 << 14


class RayChunk(NamedTuple):
    """Some rays that can hit: their numbers, a tracer with their limits, and (3, n) vectors."""

    numbers: Ints
    tracer: Tracer
    origin: Floats
    direction: Floats


def chunks_of(subjects: Subjects, rays: RayArguments, backfaces: bool) -> Iterator[RayChunk]:
    """Yield the rays in float64 with unit directions, less those with a NaN or an empty range."""
    for chunk in chunks(len(rays.origins), RAYS_AT_ONCE):
        origin, direction = (np.array(each[chunk].T, np.float64, order="C") for each in rays[:2])
        least = np.maximum(rays.min_distances[chunk], 0)
        most = rays.max_distances[chunk]
        is_usable = (least <= most) & ~(np.isnan(origin) | np.isnan(direction)).any(axis=0)
        usable = np.flatnonzero(is_usable)
        if len(usable) < len(least):
            origin = gather(origin, usable)
            direction = gather(direction, usable)
            least, most = least[usable], most[usable]
        if len(usable):
            tracer = Tracer(
                subjects.targets.instances, least, np.ascontiguousarray(most), backfaces
            )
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


def _point_chunks(rows: Floats, size: int) -> Iterator[tuple[Ints, Floats]]:
    """Yield the numbers and (3, k) float64 coordinates of the (n, 3) points that are not NaN."""
    for chunk in chunks(len(rows), size):
        usable = np.flatnonzero(~np.isnan(rows[chunk]).any(axis=1))
        if len(usable):
            yield chunk.start + usable, np.array(rows[chunk][usable].T, np.float64, order="C")


def closest(subjects: Subjects, rows: Floats, limits: Floats, shape: tuple[int, ...]) -> FaceMap:
    """Return the closest surface point to each of the (n, 3) points, within its (n,) limit."""
    instances = subjects.surfaces
    hits = Hits.misses(len(rows))
    locations = np.empty((3, len(rows)))
    for numbers, points in _point_chunks(rows, POINTS_AT_ONCE):
        found, ids, closest, distances = closest_points(instances, points, limits[numbers])
        hits.record(instances, numbers[found], ids, distances)
        locations[:, numbers[found]] = closest
    return face_map_of(subjects, hits, shape, lambda which: gather(locations, which))


def signed_distances(subjects: Subjects, rows: Floats) -> Floats:
    """Return the distance of each of the (n, 3) points to the surfaces, negative inside them."""
    distances = np.full(len(rows), np.nan)
    for numbers, points in _point_chunks(rows, POINTS_AT_ONCE):
        distances[numbers] = distances_to(subjects.surfaces, points)
    distances[are_inside(subjects, rows) & (distances > 0)] *= -1
    return distances


def are_inside(subjects: Subjects, rows: Floats) -> Mask:
    """Return whether each of the (n, 3) points is inside any of the instances."""
    found = np.zeros(len(rows), bool)
    solid = Solid(subjects.surfaces)
    for numbers, points in _point_chunks(rows, POINTS_AT_ONCE):
        found[numbers] = solid.contains(points)
    return found
