"""The many-ray engine: the nearest face at each of many points of one view."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..geometry.clipping import unclipped
from ..geometry.intersector import intersect
from ..geometry.rays import lengths
from ..geometry.view import Frustum
from ..mesh.instances import InstanceSet
from ..mesh.triangles import NO_FACE
from ..numeric.arrays import Floats, Ints, chunks, gather, run_starts
from ..numeric.errors import BadValueError
from ..numeric.progress import Progress, no_progress, subtask
from .projection import Cull, Projection
from .samples import Lattice, Samples, even_groups
from .scanline import pairs

MAX_PIXELS = 1 << 27
MAX_SAMPLES_AT_ONCE = 1 << 21
NOTHING = -1
_INSTANCE_SHIFT = 32


def triangle_ids(instance: int, triangles: Ints) -> Ints:
    """One number for a triangle of a set of instances, in the order by which ties break."""
    return np.add(triangles, instance << _INSTANCE_SHIFT, dtype=np.int64)


def faces_of(instances: InstanceSet, ids: Ints) -> Iterator[tuple[int, Ints, Ints]]:
    """For each instance among the ids: its number, where in `ids` it is, and the faces there."""
    where = np.flatnonzero((ids != NOTHING) & (ids < instances.count << _INSTANCE_SHIFT))
    if len(instances.meshes) > 1:
        where = where[(ids[where] >> _INSTANCE_SHIFT).argsort(kind="stable")]
        groups = np.split(where, run_starts(ids[where] >> _INSTANCE_SHIFT)[1:])
    else:
        groups = [where]
    for group in filter(len, groups):
        instance = int(ids[group[0]] >> _INSTANCE_SHIFT)
        mesh = instances[instance].mesh
        faces = gather(mesh.faces, gather(ids, group) - (instance << _INSTANCE_SHIFT))
        if mesh.faces[0] == NO_FACE:
            group, faces = group[faces != NO_FACE], faces[faces != NO_FACE]
        yield instance, group, faces


def check_image_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise BadValueError(
            f"{name} has {width}x{height} pixels; the limit is {MAX_PIXELS:,} in all"
        )


def pixel_tiles(left: int, bottom: int, right: int, top: int) -> list[tuple[slice, slice]]:
    """(rows, columns) of tiles that cover a rectangle, each small enough to cast at once."""
    width = max(1, min(right - left, MAX_SAMPLES_AT_ONCE))
    height = MAX_SAMPLES_AT_ONCE // width
    return [
        (slice(y, min(y + height, top)), slice(x, min(x + width, right)))
        for y in range(bottom, top, height)
        for x in range(left, right, width)
    ]


def grid_of(rows: slice, columns: slice) -> Lattice:
    """The pixel centres of a tile."""
    width, height = columns.stop - columns.start, rows.stop - rows.start
    return Lattice(np.array([columns.start + 0.5, rows.start + 0.5]), 1.0, width, height)


@dataclass(frozen=True)
class Rasterizer:
    instances: InstanceSet
    frustum: Frustum
    cull: Cull
    backfaces: bool = True

    def projections(
        self, low: Floats, high: Floats, margin: float = 0.0
    ) -> Iterator[tuple[int, Projection]]:
        for number, instance in self.instances.within(
            self.frustum.planes_around(low - margin, high + margin)
        ):
            yield number, Projection(instance, self.frustum, low, high, self.cull, margin)

    def nearest(
        self,
        samples: Samples,
        limits: Floats | None = None,
        ignored: Ints | None = None,
        progress: Progress = no_progress,
    ) -> tuple[Floats, Ints]:
        """The t and the triangle id of each sample's nearest hit.

        Each sample may have a limit on t, and one triangle to ignore.
        """
        depths = np.full(samples.count, np.inf) if limits is None else limits
        ids = np.full(samples.count, NOTHING, np.int64)
        share = 1 / max(1, len(self.instances.meshes))
        for number, projection in self.projections(samples.low, samples.high):
            step = subtask(progress, number * share, share)
            for triangles, sample in pairs(projection, samples, depths, step):
                found = triangle_ids(number, triangles)
                if ignored is not None:
                    other = np.flatnonzero(found != gather(ignored, sample))
                    triangles, sample, found = (
                        gather(v, other) for v in (triangles, sample, found)
                    )
                hit, t = self.intersect(projection, triangles, *samples.positions(sample))
                _keep_nearest(depths, ids, gather(sample, hit), t, gather(found, hit))
        return depths, ids

    def intersect(
        self, projection: Projection, triangles: Ints, x: Floats, y: Floats, **options: Floats
    ) -> tuple[Ints, Floats]:
        """The ray at point i against triangle i: which of them hit, and their t."""
        instance, rays = projection.instance, self.frustum.rays
        origin, direction = instance.local_rays(rays).at(x, y)
        hits = intersect(
            origin, direction, instance.mesh.corners(triangles), self.backfaces, **options
        )
        if projection.is_clipped:
            hits = unclipped(hits, *rays.at(x, y), self.frustum.planes)
        return hits.index, hits.t + instance.offset if instance.offset else hits.t

    def image(self) -> tuple[Ints, Ints, Floats]:
        """Face, instance and distance at every pixel centre, as arrays [y, x]."""
        width, height = self.frustum.width, self.frustum.height
        check_image_size(width, height, "view")
        results = _misses(width * height)
        for rows, columns in pixel_tiles(0, 0, width, height):
            # A tile is whole rows or a stretch of one, so its pixels follow each other.
            grid, start = grid_of(rows, columns), rows.start * width + columns.start
            self._fill(grid, *(result[start : start + grid.count] for result in results))
        face, instance, distance = (result.reshape(height, width) for result in results)
        return face, instance, distance

    def at_points(self, points: Floats) -> tuple[Ints, Ints, Floats]:
        """Face, instance and distance at each of the (2, n) points."""
        results = _misses(points.shape[1])
        for group in even_groups(points, MAX_SAMPLES_AT_ONCE):
            found = _misses(group.count)
            self._fill(group, *found)
            for result, values in zip(results, found, strict=True):
                result[group.order] = values
        return results

    def _fill(self, samples: Samples, face: Ints, instance: Ints, distance: Floats) -> None:
        depths, ids = self.nearest(samples)
        for number, where, faces in faces_of(self.instances, ids):
            face[where], instance[where] = faces, number
            for chunk in chunks(len(where)):
                _, direction = self.frustum.rays.at(*samples.positions(where[chunk]))
                distance[where[chunk]] = gather(depths, where[chunk]) * lengths(direction)


def _misses(count: int) -> tuple[Any, Any, Any]:
    face, instance = np.full(count, NOTHING, np.int32), np.full(count, NOTHING, np.int32)
    return face, instance, np.full(count, np.inf)


def _keep_nearest(depths: Floats, ids: Ints, sample: Ints, t: Floats, found: Ints) -> None:
    """Record hits, of which several may be for one sample."""
    for is_last_round in (False, True):
        known = gather(depths, sample)
        is_better = t < known
        tied = np.flatnonzero(t == known)
        is_better[tied] = found[tied] < gather(ids, sample[tied])
        better = np.flatnonzero(is_better)
        if is_last_round:  # Few are left by now, so sorting them is cheap. The last write stays.
            better = better[np.lexsort((found[better], t[better]))[::-1]]
        if is_last_round or len(better) < len(t):
            sample, t, found = gather(sample, better), gather(t, better), gather(found, better)
        depths[sample], ids[sample] = t, found
