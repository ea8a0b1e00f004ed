"""Batches of free rays and of points, for scripts. They go in chunks, to bound the memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..core.geometry.rays import lengths, normalized
from ..core.mesh.hit_filter import RayHits
from ..core.mesh.hits import Hits
from ..core.mesh.instances import InstanceSet
from ..core.mesh.numbering import NOTHING, ids_of, instance_of
from ..core.mesh.triangles import NO_FACE
from ..core.numeric.arrays import Floats, Ints, Mask, chunks, gather
from ..core.numeric.checks import RayArguments
from ..core.trace import closest_points, containment
from ..core.trace.many_rays import RAYS_AT_ONCE, Tracer
from .results import FaceMap, face_map_of
from .subjects import Subjects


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
    return face_map_of(subjects, hits, shape, lambda rays: gather(points, rays), depths)


def are_blocked(batches: Iterator[RayChunk], shape: tuple[int, ...]) -> Mask:
    """Return whether each ray hits anything."""
    found = np.zeros(shape, bool)
    for numbers, tracer, origin, direction in batches:
        found.ravel()[numbers] = tracer.are_blocked(origin, direction)
    return found


def every_hit(subjects: Subjects, batches: Iterator[RayChunk]) -> tuple[Ints, FaceMap]:
    """Return the ray of each hit, and the hits. They are sorted by ray, and then near to far."""
    instances = subjects.targets.instances
    parts: list[tuple[Ints, Ints, Floats, Floats]] = [
        (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty((3, 0)))
    ]
    for numbers, tracer, origin, direction in batches:
        found = _each_face_once(instances, tracer.all_hits(origin, direction))
        origin = gather(origin, found.rays)
        direction = gather(direction, found.rays)
        distances = found.t * lengths(direction)
        parts.append((numbers[found.rays], found.ids, distances, origin + direction * found.t))
    rays, ids, distances, points = (
        np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
    )
    hits = Hits.misses(len(rays))
    hits.record(instances, np.arange(len(rays)), ids, distances)
    return rays, face_map_of(subjects, hits, rays.shape, lambda which: gather(points, which))


def _each_face_once(instances: InstanceSet, hits: RayHits) -> RayHits:
    """Keep the first of the hits that one ray has on one face, as where it meets a diagonal."""
    faces = instances.elements(hits.ids)
    keys = ids_of(instance_of(hits.ids), faces)
    order = np.lexsort((keys, hits.rays))
    is_kept = faces != NO_FACE
    is_repeat = (np.diff(keys[order]) == 0) & (np.diff(hits.rays[order]) == 0)
    is_kept[order[1:][is_repeat]] = False
    return hits.only(np.flatnonzero(is_kept))


def _point_chunks(rows: Floats, size: int) -> Iterator[tuple[Ints, Floats]]:
    """Yield the numbers and (3, k) float64 coordinates of the (n, 3) points that are not NaN."""
    for chunk in chunks(len(rows), size):
        usable = np.flatnonzero(~np.isnan(rows[chunk]).any(axis=1))
        if len(usable):
            yield chunk.start + usable, np.array(rows[chunk][usable].T, np.float64, order="C")


def closest(subjects: Subjects, rows: Floats, limits: Floats, shape: tuple[int, ...]) -> FaceMap:
    """Return the closest surface point to each of the (n, 3) points, within its (n,) limit."""
    instances = subjects.opaque_instances
    hits = Hits.misses(len(rows))
    locations = np.empty((3, len(rows)))
    for numbers, points in _point_chunks(rows, closest_points.POINTS_AT_ONCE):
        search = closest_points.ClosestPoints(instances, points, limits[numbers])
        found = np.flatnonzero(search.ids != NOTHING)
        hits.record(instances, numbers[found], search.ids[found], search.distances[found])
        locations[:, numbers] = search.locations
    return face_map_of(subjects, hits, shape, lambda which: gather(locations, which))


def are_inside(subjects: Subjects, rows: Floats) -> Mask:
    """Return whether each of the (n, 3) points is inside any of the instances."""
    found = np.zeros(len(rows), bool)
    for numbers, points in _point_chunks(rows, containment.POINTS_AT_ONCE):
        found[numbers] = containment.contains(subjects.opaque_instances, points)
    return found
