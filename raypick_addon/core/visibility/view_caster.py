"""The hits of many rays of one view, by the rasterizer or by the trees, whichever is cheaper.

The rasterizer costs by the triangles in view, and the trees by the rays. Both propose candidates
to the same hit filter, so the choice changes the speed and never an answer.
"""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..geometry.rays import ViewRays, lengths
from ..geometry.view import Frustum
from ..mesh.batches import MAX_BATCHED_SIZE, MIN_MEMBERS, batched
from ..mesh.hit_filter import Candidates, HitFilter, RayHits
from ..mesh.hits import Hits, keep_nearest
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING
from ..mesh.thickened import Thickened
from ..mesh.triangles import no_triangles
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, chunks, distinct, gather
from ..numeric.errors import BadValueError
from ..numeric.progress import Task, finish
from ..raster.projection import Projection
from ..raster.samples import Lattice, LoosePoints, Samples, ScatteredPoints, even_groups
from ..raster.scanline import pairs
from ..trace import many_rays
from ..trace.candidates import instances_within, within

MAX_PIXELS = 1 << 27
MAX_SAMPLES_AT_ONCE = 1 << 21
# Measured costs, in units of rasterizing one triangle: of projecting an instance by itself, of
# tracing a ray, and of a triangle's share in building a tree that will serve a few more batches.
INSTANCE_COST, RAY_COST, TREE_COST = 4000, 25, 0.5
# In the same units, the cost for each triangle of building a tree over hair for a single image.
HAIR_TREE_COST = 10
# So many rays are traced between two reports of progress.
RAYS_AT_ONCE = 1 << 14
# A script's image reports no progress, and among many instances larger batches are faster.
IMAGE_RAYS_AT_ONCE = 1 << 18


def check_image_size(width: int, height: int, name: str) -> None:
    """Raise an error that names the argument if an image would have too many pixels."""
    if width * height > MAX_PIXELS:
        raise BadValueError(
            f"{name} has {width}x{height} pixels; the limit is {MAX_PIXELS:,} in all"
        )


def pixel_centers(left: int, bottom: int, width: int, height: int) -> Lattice:
    """Return the centres of a rectangle of pixels, as samples."""
    return Lattice(np.array([left + 0.5, bottom + 0.5]), 1.0, width, height)


def pixel_tiles(pixels: Lattice) -> Iterator[tuple[int, Lattice]]:
    """Cut an image into runs of pixels, and yield each with the number of its first."""
    width, height = pixels.size
    columns = min(width, MAX_SAMPLES_AT_ONCE)
    for rows in chunks(height, MAX_SAMPLES_AT_ONCE // columns):
        for part in chunks(width, columns):
            low = pixels.low + pixels.cell * np.array([part.start, rows.start])
            grid = Lattice(low, pixels.cell, part.stop - part.start, rows.stop - rows.start)
            yield rows.start * width + part.start, grid


@dataclass(frozen=True)
class ViewCaster:
    """Casts the rays of a view, at any points of the screen, into a scene.

    Only whole images and sets of points, which scripts ask for, get an `accelerator`. So no hover,
    click or drag ever waits for a shader to compile.
    """

    instances: InstanceSet
    frustum: Frustum
    backfaces: bool = True
    accelerator: many_rays.Accelerator | None = None
    rays_at_once: int = RAYS_AT_ONCE

    def projections(
        self, numbers: Ints, low: Floats, high: Floats, margin: float = 0.0
    ) -> Iterator[Projection]:
        """Yield those instances, ready to be projected within a rectangle of the screen."""
        for group in batched(self.instances, numbers):
            yield Projection(group, self.frustum, low, high, within, margin)

    def hits(
        self,
        samples: Samples,
        limits: Floats,
        margin: float = 0.0,
        ignored: Ints | None = None,
        projections: list[Projection] | None = None,
    ) -> Iterator[tuple[float, RayHits]]:
        """Yield the progress and a batch of hits, until each sample has all that precede its limit.

        `limits` bounds each sample's t, and the caller may lower it between batches. A ray also
        hits a triangle that it passes within `margin` pixels. `ignored` names a triangle for each
        sample to pass through. `projections` are for a caller who has already narrowed the scene
        down.
        """
        reach = None
        if margin:
            reach = margin / self.frustum.pixels_per_unit(np.maximum(limits, 1e-300))
        if projections is not None:
            total = sum(projection.instance.mesh.count for projection in projections)
            return self._rasterized(projections, total, samples, limits, reach, ignored)
        planes = self.frustum.planes_around(samples.low - margin, samples.high + margin)
        numbers = instances_within(self.instances, planes)
        traced: Iterable[tuple[float, RayHits]] = ()
        is_hair = self._lone_hair()[numbers]
        if self.prefers_trees(numbers[~is_hair], samples.count):
            caster = self._without_lone_hair() if is_hair.any() else self
            traced, numbers = caster._traced(samples, limits, reach, ignored), numbers[is_hair]
        if not len(numbers):
            return iter(traced)
        found = self.projections(numbers, samples.low, samples.high, margin)
        total = sum(self.instances.sizes[numbers].tolist())
        return chain(traced, self._rasterized(found, total, samples, limits, reach, ignored))

    def _lone_hair(self) -> Mask:
        """Return which instances are hair or points that are rasterized even if the rest is traced.

        They have millions of triangles that change with each frame, so a tree would not pay.
        """
        instances = self.instances

        def build() -> Mask:
            meshes, numbers = instances.distinct_meshes, instances.mesh_numbers
            is_hair = np.array([isinstance(mesh, Thickened) for mesh in meshes], bool)
            is_lone = np.bincount(numbers, minlength=len(meshes)) <= HAIR_TREE_COST
            return np.asarray((is_hair & is_lone)[numbers])

        return instances.derived.get("lone hair", build)

    def _without_lone_hair(self) -> "ViewCaster":
        """Return a caster for the same scene, in which the instances of `_lone_hair` are empty."""

        def build() -> InstanceSet:
            numbers = np.flatnonzero(self._lone_hair()).tolist()
            bald = self.instances.with_meshes(dict.fromkeys(numbers, no_triangles()))
            bald.alpha_test = None  # Sets with other alpha tests share their derived data.
            return bald

        instances = copy.copy(self.instances.derived.get("without lone hair", build))
        instances.alpha_test = self.instances.alpha_test
        return replace(self, instances=instances)

    def prefers_trees(self, numbers: Ints, ray_count: int) -> bool:
        """Return whether tracing that many rays is cheaper than rasterizing those instances."""
        if len(numbers) < MIN_MEMBERS:  # Their wide trees narrow them down to what is in view.
            return False
        sizes, meshes = self.instances.sizes[numbers], self.instances.distinct_meshes
        singles = np.count_nonzero(sizes > MAX_BATCHED_SIZE)
        used = distinct(self.instances.mesh_numbers[numbers]).tolist()
        tracing = RAY_COST * ray_count + TREE_COST * sum(meshes[place].count for place in used)
        return bool(tracing < sizes.sum(dtype=np.int64) + INSTANCE_COST * singles)

    def _traced(
        self, samples: Samples, limits: Floats, reach: Floats | None, ignored: Ints | None
    ) -> Iterator[tuple[float, RayHits]]:
        """Do the work of `hits` with the trees. `reach` is each ray's margin in world units."""
        rays = ViewRays(self.frustum.rays, samples.positions)
        rules = HitFilter(self.backfaces, self.frustum.planes)
        for chunk in chunks(samples.count, self.rays_at_once):
            which = np.arange(chunk.start, chunk.stop, dtype=np.int32)
            if reach is None and ignored is None:
                search = many_rays.Search(self.instances, rays, which, limits, rules)
                candidates = many_rays.first_candidates(search, self.accelerator)
            else:
                candidates = many_rays.candidates(self.instances, rays, which, limits, reach)
            for found in candidates:
                hits = rules.hits(self.instances, rays, found)
                if ignored is not None:
                    hits = hits.only(np.flatnonzero(hits.ids != gather(ignored, hits.rays)))
                yield chunk.start / samples.count, hits

    def _rasterized(
        self,
        projections: Iterable[Projection],
        triangle_count: int,
        samples: Samples,
        limits: Floats,
        reach: Floats | None,
        ignored: Ints | None,
    ) -> Iterator[tuple[float, RayHits]]:
        """Do the work of `hits` with the rasterizer. `triangle_count` serves the progress."""
        rays = ViewRays(self.frustum.rays, samples.positions)
        done = 0
        are_opaque = self.instances.alpha_test is None
        for projection in projections:
            instance, fractions = projection.instance, [0.0]
            rules = HitFilter(self.backfaces)
            if projection.is_clipped:
                rules = HitFilter(self.backfaces, self.frustum.planes)
            for triangles, sample in pairs(
                projection, samples, limits, fractions.append, are_opaque
            ):
                ids = instance.ids(triangles)
                if ignored is not None:
                    other = np.flatnonzero(ids != gather(ignored, sample))
                    triangles, sample, ids = (gather(v, other) for v in (triangles, sample, ids))
                local = instance.pairs(rays.rays, triangles, *samples.positions(sample))
                local_reach = None
                if reach is not None:
                    local_reach = gather(reach, sample) * instance.shrinkage(triangles)
                found = Candidates(sample, ids, *local, local_reach)
                fraction = (done + fractions[-1] * instance.mesh.count) / triangle_count
                yield fraction, rules.hits(self.instances, rays, found)
            done += instance.mesh.count

    def nearest(
        self,
        samples: Samples,
        limits: Floats | None = None,
        ignored: Ints | None = None,
        projections: list[Projection] | None = None,
    ) -> Task[tuple[Floats, Ints]]:
        """Find the t and the triangle id of each sample's nearest hit.

        Each sample may have a limit on t, which is overwritten, and one triangle to ignore.
        """
        depths = np.full(samples.count, np.inf) if limits is None else limits
        ids = np.full(samples.count, NOTHING, np.int64)
        for fraction, hits in self.hits(samples, depths, 0.0, ignored, projections):
            keep_nearest(self.instances, depths, ids, hits)
            yield fraction
        return depths, ids

    def any_hit(
        self,
        samples: Samples,
        limits: Floats,
        ignored: Ints | None = None,
        projections: list[Projection] | None = None,
    ) -> Task[tuple[Floats, Ints]]:
        """As `nearest`, but stop at each sample's first hit, and set its limit to -inf."""
        ids = np.full(samples.count, NOTHING, np.int64)
        for fraction, hits in self.hits(samples, limits, 0.0, ignored, projections):
            before = np.flatnonzero(hits.t < gather(limits, hits.rays))
            rays = gather(hits.rays, before)
            limits[rays], ids[rays] = -np.inf, gather(hits.ids, before)
            yield fraction
        return limits, ids

    def image(self, pixels: Lattice | None = None) -> Hits:
        """Return the nearest face at those pixels or at all, a row at a time from the bottom."""
        pixels = pixels or pixel_centers(0, 0, self.frustum.width, self.frustum.height)
        check_image_size(*pixels.size, "view")
        hits = Hits.misses(pixels.count)
        for start, grid in pixel_tiles(pixels):
            self._fill(grid, hits.part(slice(start, start + grid.count)))
        return hits

    def at_points(self, points: Floats) -> Hits:
        """Return the nearest face at each of the (2, n) points."""
        return self.in_groups(even_groups(points, MAX_SAMPLES_AT_ONCE), points.shape[1])

    def in_groups(self, groups: Iterable[ScatteredPoints | LoosePoints], count: int) -> Hits:
        """Return the nearest face at `count` points, from `even_groups`. Those in no group miss."""
        hits = Hits.misses(count)
        for group in groups:
            found = Hits.misses(group.count)
            self._fill(group, found)
            for result, values in zip(hits, found, strict=True):
                result[group.order] = values
        return hits

    def _fill(self, samples: Samples, hits: Hits) -> None:
        """Write the nearest face of each sample into `hits`, which has an entry for each."""
        caster = replace(self, accelerator=many_rays.handed_in, rays_at_once=IMAGE_RAYS_AT_ONCE)
        depths, ids = finish(caster.nearest(samples))
        found = np.flatnonzero(ids != NOTHING)
        for chunk in chunks(len(found), 2 * CHUNK):
            where = found[chunk]
            _, direction = self.frustum.rays.at(*samples.positions(where))
            distances = gather(depths, where) * lengths(direction)
            hits.record(self.instances, where, ids[where], distances)
