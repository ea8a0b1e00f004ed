"""The many-ray engine: the nearest face at each of many points of one view."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.clipping import unclipped
from ..geometry.intersector import intersect
from ..geometry.rays import lengths
from ..geometry.view import Frustum
from ..mesh.batches import batched
from ..mesh.hits import NOTHING, Hits, keep_nearest
from ..mesh.instances import InstanceSet
from ..numeric.arrays import CHUNK, Floats, Ints, chunks, gather
from ..numeric.errors import BadValueError
from ..numeric.progress import Progress, no_progress, subtask
from .projection import Cull, Projection
from .samples import Lattice, Samples, even_groups
from .scanline import pairs

MAX_PIXELS = 1 << 27
MAX_SAMPLES_AT_ONCE = 1 << 21


def check_image_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise BadValueError(
            f"{name} has {width}x{height} pixels; the limit is {MAX_PIXELS:,} in all"
        )


def pixel_centers(left: int, bottom: int, width: int, height: int) -> Lattice:
    return Lattice(np.array([left + 0.5, bottom + 0.5]), 1.0, width, height)


def _pixel_tiles(pixels: Lattice) -> Iterator[tuple[int, Lattice]]:
    """Whole rows or a stretch of one, so that the pixels follow each other; with the first."""
    width, height = pixels.size
    columns = min(width, MAX_SAMPLES_AT_ONCE)
    for rows in chunks(height, MAX_SAMPLES_AT_ONCE // columns):
        for part in chunks(width, columns):
            low = pixels.low + np.array([part.start, rows.start])
            grid = Lattice(low, 1.0, part.stop - part.start, rows.stop - rows.start)
            yield rows.start * width + part.start, grid


@dataclass(frozen=True)
class Rasterizer:
    instances: InstanceSet
    frustum: Frustum
    cull: Cull
    backfaces: bool = True

    def projections(self, low: Floats, high: Floats, margin: float = 0.0) -> list[Projection]:
        """Small instances come as a batch, except with a `margin`."""
        planes = self.frustum.planes_around(low - margin, high + margin)
        groups = (
            self.instances.within(planes)
            if margin
            else batched(self.instances, self.instances.numbers_within(planes))
        )
        return [Projection(each, self.frustum, low, high, self.cull, margin) for each in groups]

    def nearest(
        self,
        projections: list[Projection],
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
        for done, projection in enumerate(projections):
            step = subtask(progress, done / len(projections), 1 / len(projections))
            for triangles, sample in pairs(projection, samples, depths, step):
                found = projection.instance.ids(triangles)
                if ignored is not None:
                    other = np.flatnonzero(found != gather(ignored, sample))
                    triangles, sample, found = (
                        gather(v, other) for v in (triangles, sample, found)
                    )
                hit, t = self.intersect(projection, triangles, *samples.positions(sample))
                keep_nearest(depths, ids, gather(sample, hit), t, gather(found, hit))
        return depths, ids

    def intersect(
        self, projection: Projection, triangles: Ints, x: Floats, y: Floats, **options: Floats
    ) -> tuple[Ints, Floats]:
        """The ray at point i against triangle i: which of them hit, and their t."""
        instance, rays = projection.instance, self.frustum.rays
        origin, direction, corners = instance.pairs(rays, triangles, x, y)
        hits = intersect(origin, direction, corners, self.backfaces, **options)
        if projection.is_clipped:
            hits = unclipped(hits, *rays.at(x, y), self.frustum.planes)
        return hits.index, hits.t + instance.offset if instance.offset else hits.t

    def image(self, pixels: Lattice | None = None) -> Hits:
        """At those pixels or all, a row at a time from the bottom."""
        pixels = pixels or pixel_centers(0, 0, self.frustum.width, self.frustum.height)
        check_image_size(*pixels.size, "view")
        hits = Hits.misses(pixels.count)
        for start, grid in _pixel_tiles(pixels):
            self._fill(grid, hits.part(slice(start, start + grid.count)))
        return hits

    def at_points(self, points: Floats) -> Hits:
        """At each of the (2, n) points."""
        hits = Hits.misses(points.shape[1])
        for group in even_groups(points, MAX_SAMPLES_AT_ONCE):
            found = Hits.misses(group.count)
            self._fill(group, found)
            for result, values in zip(hits, found, strict=True):
                result[group.order] = values
        return hits

    def _fill(self, samples: Samples, hits: Hits) -> None:
        projections = self.projections(samples.low, samples.high)
        depths, ids = self.nearest(projections, samples)
        found = np.flatnonzero(ids != NOTHING)
        for chunk in chunks(len(found), 8 * CHUNK):
            where = found[chunk]
            _, direction = self.frustum.rays.at(*samples.positions(where))
            distances = gather(depths, where) * lengths(direction)
            hits.record(self.instances, where, ids[where], distances)
