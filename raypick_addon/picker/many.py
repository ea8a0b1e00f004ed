"""Many rays for a script: those of a view, or free ones."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.geometry.rays import lengths, normalized
from ..core.mesh.hits import NOTHING, Hits
from ..core.numeric.arrays import Floats, Ints, Mask, chunks, gather
from ..core.trace.many_rays import RAYS_AT_ONCE, Tracer
from ..core.visibility.view_caster import ViewCaster, pixel_centers
from .results import FaceMap, face_map_of
from .subjects import Subjects


def _of_view(
    subjects: Subjects,
    caster: ViewCaster,
    hits: Hits,
    shape: tuple[int, ...],
    positions: Callable[[Ints], Any],
) -> FaceMap:
    def locate(rays: Ints) -> Floats:
        origin, direction = caster.frustum.rays.at(*positions(rays))
        return np.asarray(origin + direction * (gather(hits.distance, rays) / lengths(direction)))

    return face_map_of(subjects, hits, shape, locate, caster.frustum.depths)


def image(subjects: Subjects, caster: ViewCaster, crop: tuple[int, int, int, int]) -> FaceMap:
    pixels = pixel_centers(*crop)
    return _of_view(subjects, caster, caster.image(pixels), pixels.size[::-1], pixels.positions)


def at_points(subjects: Subjects, caster: ViewCaster, points: Floats) -> FaceMap:
    """`points` is (2, n)."""
    hits = caster.at_points(points)
    return _of_view(subjects, caster, hits, (points.shape[1],), lambda rays: gather(points, rays))


def _batches(origins: Floats, directions: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
    """From (n, 3) of any type of number."""
    for chunk in chunks(len(origins), RAYS_AT_ONCE):
        origin, direction = (
            np.array(each[chunk].T, np.float64, order="C") for each in (origins, directions)
        )
        yield chunk, origin, normalized(direction)


def cast(subjects: Subjects, tracer: Tracer, origins: Floats, directions: Floats) -> FaceMap:
    # Keep the points and not the rays, which take twice the room and are the caller's to change.
    hits, points = Hits.misses(len(origins)), np.empty((3, len(origins)))
    for chunk, origin, direction in _batches(origins, directions):
        t, ids = tracer.nearest(origin, direction)
        t[ids == NOTHING] = 0
        points[:, chunk], rays = origin + direction * t, np.flatnonzero(ids != NOTHING)
        hits.part(chunk).record(tracer.instances, rays, ids[rays], (t * lengths(direction))[rays])
    return face_map_of(subjects, hits, (len(origins),), lambda rays: gather(points, rays))


def are_blocked(tracer: Tracer, origins: Floats, directions: Floats) -> Mask:
    found = np.empty(len(origins), bool)
    for chunk, origin, direction in _batches(origins, directions):
        found[chunk] = tracer.are_blocked(origin, direction)
    return found
