"""Rays from the viewer to points on triangles, past only those others that can be in the way."""

from collections.abc import Iterator

import numpy as np

from ..mesh.batches import located
from ..mesh.hits import NOTHING
from ..mesh.instances import ID_SHIFT
from ..numeric.arrays import Floats, Ints, Mask, gather
from ..raster.projection import Projection
from ..raster.rasterizer import Rasterizer
from ..raster.samples import Samples, even_groups
from .depth_pyramid import greatest
from .fragments import linear
from .occlusion_map import OcclusionMap, Outlines
from .shadows import corners_in_view

# A face is covered only by one that is nearer by this share, so duplicates count alike.
SAME_DEPTH = 1e-11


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
        return self.triangles.compress(self._near <= greatest(pyramid, self._lookups))


class Sightlines:
    """A point's owner is the id of its triangle. `taken` flags the faces of each projection."""

    def __init__(
        self,
        rasterizer: Rasterizer,
        projections: list[Projection],
        outlines: list[list[Outlines]],
        occlusion: OcclusionMap,
        one_each: bool = False,
    ) -> None:
        self._instances_seen = (
            np.zeros(len(rasterizer.instances.meshes), bool) if one_each else None
        )
        self._rasterizer, self._projections, self._grid = rasterizer, projections, occlusion.grid
        self._groups = [projection.instance for projection in projections]
        self._left = [_NotHidden(each, occlusion) for each in outlines]
        self.taken = [np.zeros(group.mesh.element_limit, bool) for group in self._groups]

    def not_hidden(self) -> Iterator[tuple[Projection, Ints]]:
        return zip(self._projections, (left.triangles for left in self._left), strict=True)

    def cast(self, points: Floats, owners: Ints) -> Ints:
        """Take the owners of the (x y z, n) points that show. Returns what covers each point."""
        covers = np.empty(len(owners), np.int64)
        limits = linear(points[2], self._rasterizer.frustum.is_perspective) * (1 - SAME_DEPTH)
        for group in even_groups(points[:2], len(owners) + 1):
            own, depths = gather(owners, group.order), gather(limits, group.order)
            near = self._in_front_of(group, depths)
            covers[group.order] = self._rasterizer.nearest(near, group, depths, own)[1]
        seen = owners.compress(covers == NOTHING)
        if self._instances_seen is not None:
            self._instances_seen[seen >> ID_SHIFT] = True
        for place, _, triangles in located(self._groups, seen):
            self.taken[place][gather(self._groups[place].mesh.faces, triangles)] = True
        return covers

    def _in_front_of(self, samples: Samples, depths: Floats) -> list[Projection]:
        column, row = self._grid.cells(np.array(samples.positions(np.arange(samples.count))), 1)
        deepest = np.full(self._grid.rows * self._grid.columns, -np.inf, np.float32)
        np.maximum.at(
            deepest, row * self._grid.columns + column, depths.clip(max=1e38).astype(np.float32)
        )
        pyramid = self._grid.pyramid(deepest)
        for projection, left in zip(self._projections, self._left, strict=True):
            projection.candidates = left.before(pyramid)
        return [projection for projection in self._projections if len(projection.candidates)]

    def are_taken(self, owners: Ints) -> Mask:
        if self._instances_seen is not None:
            return gather(self._instances_seen, owners >> ID_SHIFT)
        flags = np.zeros(len(owners), bool)
        for place, where, triangles in located(self._groups, owners):
            flags[where] = gather(
                self.taken[place], gather(self._groups[place].mesh.faces, triangles)
            )
        return flags

    def corners(self, ids: Ints) -> Floats:
        """As `corners_in_view`."""
        frustum = self._rasterizer.frustum
        corners = np.empty((4 + len(frustum.planes), 3, len(ids)))
        for place, where, triangles in located(self._groups, ids):
            corners[:, :, where] = corners_in_view(self._projections[place], triangles, frustum)
        return corners
