"""Batches of points for scripts: on the surfaces, closest to them, and inside them."""

from collections.abc import Iterator

import numpy as np

from ..core.inside.containment import Solid
from ..core.mesh import surface_points
from ..core.mesh.hits import Hits
from ..core.mesh.instances import InstanceSet
from ..core.mesh.numbering import NOTHING
from ..core.numeric.arrays import Floats, Ints, Mask, chunks, gather
from ..core.numeric.errors import BadValueError
from ..core.trace.closest_points import closest_points, distances_to
from .results import FaceMap, face_map_of
from .subjects import Subjects

POINTS_AT_ONCE = 1 << 14
# Instances can multiply a small scene into more points than memory holds. So many take 5 GB.
MAX_SURFACE_POINTS = 1 << 26


def on_surfaces(subjects: Subjects, of_vertices: bool) -> FaceMap:
    """Return a point for each vertex, or for each face, of all the instances."""
    instances = _surfaces(subjects)
    count = int(surface_points.counts_of(instances, of_vertices).sum(dtype=np.int64))
    if count > MAX_SURFACE_POINTS:
        raise BadValueError(
            f"objects have {count:,} {'vertices' if of_vertices else 'faces'} in all their "
            f"instances; the limit is {MAX_SURFACE_POINTS:,}"
        )
    ids, locations, normals = surface_points.surface_points(instances, of_vertices)
    hits = Hits.misses(count)
    rows = np.flatnonzero(ids != NOTHING)
    hits.record(instances, rows, ids[rows], np.zeros(len(rows)))
    found = face_map_of(subjects, hits, (count,), lambda which: gather(locations, which))
    vars(found)["normal"] = normals.T  # A vertex has its own, and not that of one of its faces.
    return found


def closest(subjects: Subjects, rows: Floats, limits: Floats) -> FaceMap:
    """Return the closest surface point to each of the (n, 3) points, in the shape of the limits."""
    instances = _surfaces(subjects)
    flat_limits = limits.reshape(-1)
    hits = Hits.misses(len(rows))
    locations = np.empty((3, len(rows)))
    for numbers, points in _point_chunks(rows):
        found, ids, nearest, distances = closest_points(instances, points, flat_limits[numbers])
        hits.record(instances, numbers[found], ids, distances)
        locations[:, numbers[found]] = nearest
    return face_map_of(subjects, hits, limits.shape, lambda which: gather(locations, which))


def signed_distances(subjects: Subjects, rows: Floats) -> Floats:
    """Return the distance of each of the (n, 3) points to the surfaces, negative inside them."""
    instances = _surfaces(subjects)
    distances = np.full(len(rows), np.nan)
    for numbers, points in _point_chunks(rows):
        distances[numbers] = distances_to(instances, points)
    distances[are_inside(subjects, rows) & (distances > 0)] *= -1
    return distances


def are_inside(subjects: Subjects, rows: Floats) -> Mask:
    """Return whether each of the (n, 3) points is inside the surfaces."""
    solid = Solid(_surfaces(subjects))
    found = np.zeros(len(rows), bool)
    for numbers, points in _point_chunks(rows):
        found[numbers] = solid.contains(points)
    return found


def _surfaces(subjects: Subjects) -> InstanceSet:
    """Return the surfaces, or raise an error that names a listed object of mere vertices."""
    instances = subjects.surfaces
    for number, mesh in enumerate([] if subjects.contents else instances.meshes):
        if len(mesh.rows) and not mesh.count:
            name = subjects.object_and_source(number)[0].name
            raise BadValueError(f"objects must have faces, but {name!r} has only vertices or edges")
    return instances


def _point_chunks(rows: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Yield the numbers and (3, k) float64 coordinates of the (n, 3) points that are not NaN."""
    for chunk in chunks(len(rows), POINTS_AT_ONCE):
        usable = np.flatnonzero(~np.isnan(rows[chunk]).any(axis=1))
        if len(usable):
            yield chunk.start + usable, np.array(rows[chunk][usable].T, np.float64, order="C")
