"""Rays from the viewer to points on triangles, in or near one region of the screen.

A dense scene is projected once, and the occlusion map drops the triangles that are surely hidden.
For each batch of points, a depth pyramid of those points then drops the triangles that lie behind
all the points under them. That changes the speed, and never what a ray finds.
"""

from collections.abc import Iterable

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, gather
from ..numeric.progress import Task, scaled
from ..raster.depth_pyramid import greatest
from ..raster.projection import Projection
from ..raster.samples import Samples, even_groups
from ..raster.screen_bounds import FLOAT32_ERROR
from ..regions.polygon import Polygon
from ..trace.candidates import instances_within
from .fragments import linear
from .occlusion_map import OcclusionMap, Outlines, outlines_of
from .sampling import SAME_DEPTH
from .view_caster import ViewCaster

# In pixels. The middles of small triangles that reach into the region are within this distance.
SURROUNDINGS = 8
# Up to this many points beyond that are cast one by one, so that all between them is left alone.
FEW_FAR_POINTS = 16
# The occlusion map pays from this many triangles on, if there is one for every so many pixels.
MIN_MAPPED, MAX_PIXELS_PER_TRIANGLE = 1 << 14, 64
# Instances that expand to more triangles than this are never all projected at once.
MAX_PROJECTED = 1 << 23
# About how many rays a doubtful triangle needs. A scene is traced if so many cost less that way.
RAYS_PER_TRIANGLE = 4


class _NotHidden:
    """The triangles of one projection that the occlusion map leaves."""

    def __init__(self, batches: list[Outlines], occlusion: OcclusionMap) -> None:
        none = np.empty(0, np.int32)
        kept: list[tuple[Ints, Ints, Floats]] = [(none, none.reshape(4, 0), none.view(np.float32))]
        for batch in batches:
            lookups = occlusion.lookups(batch.low, batch.high)
            which = np.flatnonzero(~occlusion.hides(lookups, batch.near))
            kept.append((batch.triangles[which], gather(lookups, which), batch.near[which]))
        self.triangles, self._lookups, self._near = (
            np.concatenate(field, axis=-1) for field in zip(*kept, strict=True)
        )

    def before(self, pyramid: Floats) -> Ints:
        """Return those that are nearer than the greatest depth under them."""
        return self.triangles.compress(self._near <= greatest(pyramid, self._lookups))


class Sightlines:
    """Finds what covers points. `low` and `high` bound the region with its surroundings."""

    def __init__(self, caster: ViewCaster, polygon: Polygon) -> None:
        self.caster = caster
        self.low = caster.frustum.on_screen(polygon.low - SURROUNDINGS)
        self.high = caster.frustum.on_screen(polygon.high + SURROUNDINGS)
        self._occlusion: OcclusionMap | None = None
        self._parts: list[tuple[Projection, _NotHidden]] = []

    def surfaces(self, numbers: Ints) -> Task[Iterable[tuple[Projection, Ints]]]:
        """Find projections with triangles that include all of those instances that may show.

        This builds the occlusion map, if that pays.
        """
        caster = self.caster
        planes = caster.frustum.planes_around(self.low, self.high)
        around = instances_within(caster.instances, planes)
        if self._may_be_mapped(numbers, around):
            yield from self._build_map(list(caster.projections(around, self.low, self.high)))
        if self._occlusion:
            return [(projection, left.triangles) for projection, left in self._parts]
        projections = caster.projections(numbers, self.low, self.high)
        return ((projection, projection.candidates) for projection in projections)

    def _may_be_mapped(self, numbers: Ints, around: Ints) -> bool:
        """Return whether the instances `around` are opaque, and few enough to be projected."""
        instances = self.caster.instances
        stored = sum(mesh.count for mesh in instances.distinct_meshes)
        fits = MIN_MAPPED <= sum(instances.sizes[around].tolist()) <= max(stored, MAX_PROJECTED)
        ray_count = RAYS_PER_TRIANGLE * sum(instances.sizes[numbers].tolist())
        is_opaque = instances.alpha_test is None
        return fits and is_opaque and not self.caster.prefers_trees(around, ray_count)

    def _build_map(self, projections: list[Projection]) -> Task[None]:
        """Make the occlusion map of some projections, unless their triangles are few or large."""
        total = sum(len(projection.candidates) for projection in projections)
        width, height = (self.high - self.low).tolist()
        if total < max(MIN_MAPPED, width * height / MAX_PIXELS_PER_TRIANGLE):
            return
        done = 0
        outlines: list[list[Outlines]] = []
        for projection in projections:
            outlines.append([])
            for batch in outlines_of(projection, self.low, self.high, self.caster.backfaces):
                done += len(batch.triangles)
                yield 0.4 * min(1, done / total)
                if len(batch.triangles):
                    outlines[-1].append(batch)
        if not done:
            return
        everything = [batch for batches in outlines for batch in batches]
        building = OcclusionMap.build(everything, self.low, self.high, self.caster.frustum)
        self._occlusion = occlusion = yield from scaled(building, 0.4, 0.5)
        for projection, batches in zip(projections, outlines, strict=True):
            yield 0.9
            self._parts.append((projection, _NotHidden(batches, occlusion)))

    def surely_hidden(self, low: Floats, high: Floats) -> Mask:
        """Flag the boxes, with (xyz, n) corners, that the map knows to be hidden in the region."""
        if not self._occlusion:
            return np.zeros(low.shape[1], bool)
        near = linear(low[2], self.caster.frustum.is_perspective)
        near = near - np.abs(near) * FLOAT32_ERROR
        return self._occlusion.hides(self._occlusion.lookups(low[:2], high[:2]), near)

    def occluders(self, points: Floats, owners: Ints, nearest: bool) -> Task[Ints]:
        """Find the id of a triangle in front of each point, or NOTHING if the point shows.

        `points` is (3, n): screen x and y, and the depth that `fragments.linear` makes. `owners`
        has the id of the triangle that each lies on. With `nearest`, the result is the triangle
        nearest to the viewer, and else any.
        """
        found = np.empty(len(owners), np.int64)
        limits = linear(points[2], self.caster.frustum.is_perspective) * (1 - SAME_DEPTH)
        search = self.caster.nearest if nearest else self.caster.any_hit
        is_near = ((points[:2] >= self.low[:, None]) & (points[:2] <= self.high[:, None])).all(0)
        near, far = np.flatnonzero(is_near), np.flatnonzero(~is_near)
        for part in (near, *(far[:, None] if len(far) <= FEW_FAR_POINTS else [far])):
            for group in even_groups(gather(points[:2], part), len(part) + 1):
                which = gather(part, group.order)
                depths = gather(limits, which)
                projections = self._in_front_of(group, depths) if part is near else None
                _, found[which] = yield from search(group, depths, owners[which], projections)
        return found

    def _in_front_of(self, samples: Samples, depths: Floats) -> list[Projection] | None:
        """Return the map's projections, narrowed down to what may cover those points."""
        if not self._occlusion:
            return None
        grid = self._occlusion.grid
        column, row = grid.cells(np.array(samples.positions(np.arange(samples.count))), 1)
        deepest = np.full(grid.rows * grid.columns, -np.inf, np.float32)
        np.maximum.at(
            deepest, row * grid.columns + column, depths.clip(max=1e38).astype(np.float32)
        )
        pyramid = grid.pyramid(deepest)
        for projection, left in self._parts:
            projection.candidates = left.before(pyramid)
        return [projection for projection, _ in self._parts if len(projection.candidates)]
