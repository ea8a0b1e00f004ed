"""Rays from the viewer to points on triangles, tested only against what can be in the way.

The scene is projected once, and the occlusion map drops the triangles that are surely hidden. For
each batch of points, a depth pyramid of those points then drops the triangles that lie behind all
the points under them.
"""

from collections.abc import Iterator

import numpy as np

from ..numeric.arrays import Floats, Ints, gather
from ..numeric.progress import Task, scaled
from ..raster.depth_pyramid import greatest
from ..raster.projection import Projection
from ..raster.samples import Samples, even_groups
from .fragments import linear
from .occlusion_map import OcclusionMap, Outlines, outlines_of
from .sampling import SAME_DEPTH
from .view_caster import ViewCaster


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


class ProjectedScene:
    """All that can cover anything within a rectangle of the screen, with its occlusion map."""

    def __init__(self, occlusion: OcclusionMap) -> None:
        self.occlusion = occlusion
        self.parts: list[tuple[Projection, _NotHidden]] = []

    def not_hidden(self) -> Iterator[tuple[Projection, Ints]]:
        """Yield each projection with those of its triangles that the occlusion map leaves."""
        return ((projection, left.triangles) for projection, left in self.parts)

    def in_front_of(self, samples: Samples, depths: Floats) -> list[Projection]:
        """Return the projections, narrowed down to the triangles that may cover those points."""
        grid = self.occlusion.grid
        column, row = grid.cells(np.array(samples.positions(np.arange(samples.count))), 1)
        deepest = np.full(grid.rows * grid.columns, -np.inf, np.float32)
        np.maximum.at(
            deepest, row * grid.columns + column, depths.clip(max=1e38).astype(np.float32)
        )
        pyramid = grid.pyramid(deepest)
        for projection, left in self.parts:
            projection.candidates = left.before(pyramid)
        return [projection for projection, _ in self.parts if len(projection.candidates)]


def project_scene(
    caster: ViewCaster, numbers: Ints, low: Floats, high: Floats
) -> Task[ProjectedScene | None]:
    """Project those instances within a rectangle. The result is None if none reaches it."""
    total = max(1, sum(caster.instances.sizes[numbers].tolist()))
    done = 0
    outlines: list[tuple[Projection, list[Outlines]]] = []
    for projection in caster.projections(numbers, low, high):
        outlines.append((projection, []))
        for batch in outlines_of(projection, low, high, caster.backfaces):
            done += len(batch.triangles)
            yield 0.4 * min(1, done / total)
            if len(batch.triangles):
                outlines[-1][1].append(batch)
    all_batches = [batch for _, batches in outlines for batch in batches]
    if not all_batches:
        return None
    building = OcclusionMap.build(all_batches, low, high, caster.frustum)
    scene = ProjectedScene((yield from scaled(building, 0.4, 0.5)))
    for projection, batches in outlines:
        yield 0.9
        scene.parts.append((projection, _NotHidden(batches, scene.occlusion)))
    return scene


def find_occluders(
    caster: ViewCaster, scene: ProjectedScene | None, points: Floats, owners: Ints, nearest: bool
) -> Task[Ints]:
    """Find the id of a triangle in front of each point, or NOTHING if the point shows.

    `points` is (3, n): screen x and y, and the depth that `fragments.linear` makes. `owners` has
    the id of the triangle that each lies on. With `nearest`, the result is the triangle nearest to
    the viewer, and else any.
    """
    occluders = np.empty(len(owners), np.int64)
    limits = linear(points[2], caster.frustum.is_perspective) * (1 - SAME_DEPTH)
    for group in even_groups(points[:2], len(owners) + 1):
        own = gather(owners, group.order)
        depths = gather(limits, group.order)
        near = scene.in_front_of(group, depths) if scene else None
        search = caster.nearest if nearest else caster.any_hit
        _, occluders[group.order] = yield from search(group, depths, own, near)
    return occluders
