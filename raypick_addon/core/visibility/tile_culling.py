"""Settle most triangles of a dense mesh as visible or hidden, with one ray for each tile.

The ray through a tile's corner gives a split depth, halfway between its first two hits. Suppose
that no triangle in the tile crosses that depth, and that none before it is on a contour. Then the
number of layers before it cannot change within the tile. It is one at the corner, so all that
is before the split depth is visible, and all that is beyond it is hidden.
"""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, distinct, gather
from ..numeric.progress import Progress
from ..raster.projection import Projection
from ..raster.rasterizer import Rasterizer
from ..raster.samples import cell_size
from ..raster.screen_bounds import is_dense
from ..regions.polygon import Polygon
from .contours import spans_of
from .tiles import Depths, Spans, Tiles

# Fewer are not worth it, and more would take too much memory.
MIN_TRIANGLES = 1 << 15
MAX_TRIANGLES = 1 << 24
TRIANGLES_PER_TILE = 16
# A triangle that is wider than a tile is never settled, so this share of them should fit.
SHARE_THAT_FITS = 0.99
SIZE_SAMPLES = 1000
# A pile of large faces would take longer here than with rays.
MAX_TILES_PER_TRIANGLE = 6
# Past this share, copying out the triangles that need rays costs more than it saves.
MAX_UNSETTLED = 0.75


class Survey(NamedTuple):
    """By instance, the triangles that are wholly visible in the region, and those that need rays.

    In a tile with no split depth, which is NaN there, every triangle needs rays.
    """

    visible: dict[int, Ints]
    unsettled: dict[int, Ints]
    tiles: Tiles
    splits: Floats

    def hides(self, x: Floats, y: Floats, depth: Floats) -> Mask:
        """Whether points are beyond the split, where a settled triangle may be their cover."""
        return np.asarray(depth > gather(self.splits, self.tiles.at(x, y)))


def survey(
    rasterizer: Rasterizer, projections: dict[int, Projection], polygon: Polygon, progress: Progress
) -> Survey | None:
    """None where it would not pay."""
    tiles = _tiles_for(rasterizer, projections, polygon)
    if tiles is None or len(rasterizer.instances.meshes) > rasterizer.instances.count:
        return None
    spans = []
    for done, (number, projection) in enumerate(projections.items()):
        progress(0.5 * done / len(projections))
        spans += [(number, batch) for batch in spans_of(rasterizer, projection, tiles)]
    count = sum(len(batch.triangles) for _, batch in spans)
    if not 0 < sum(batch.tile_count() for _, batch in spans) <= MAX_TILES_PER_TRIANGLE * count:
        return None
    progress(0.5)
    splits = _between_first_hits(rasterizer, projections, spans, tiles)
    _fit_to_region(splits, tiles, polygon, rasterizer)
    _drop_where_crossed(splits, tiles, [batch for _, batch in spans])
    progress(0.9)
    visible, unsettled = _sorted_out(spans, Depths(tiles, splits))
    if sum(map(len, unsettled.values())) > MAX_UNSETTLED * count:
        return None
    return Survey(visible, unsettled, tiles, splits)


def _is_dense_surface(projection: Projection) -> bool:
    """Where triangles share few vertices, nearly all are on a contour."""
    mesh = projection.instance.mesh
    return is_dense(projection) and mesh.positions.shape[1] < 1.5 * mesh.count


def _tiles_for(
    rasterizer: Rasterizer, projections: dict[int, Projection], polygon: Polygon
) -> Tiles | None:
    dense = list(filter(_is_dense_surface, projections.values()))
    count = sum(len(instance.candidates) for instance in dense)
    total = sum(len(instance.candidates) for instance in projections.values())
    if count < max(MIN_TRIANGLES, total / 2) or total > MAX_TRIANGLES:
        return None
    sizes = [
        np.ptp([pieces.x, pieces.y], axis=1).max(axis=0)
        for instance in dense
        for pieces in instance.pieces(instance.candidates[:: 1 + count // SIZE_SAMPLES])
    ]
    low, high = (
        rasterizer.frustum.on_screen(polygon.low),
        rasterizer.frustum.on_screen(polygon.high),
    )
    width, height = high - low
    fitting = np.quantile(np.concatenate([*sizes, [0]]), SHARE_THAT_FITS)
    cell = max(float(fitting), cell_size(width, height, count / TRIANGLES_PER_TILE))
    return Tiles(low, high, cell) if 0 < 4 * cell < min(width, height) else None


@np.errstate(over="ignore")
def _between_first_hits(
    rasterizer: Rasterizer,
    projections: dict[int, Projection],
    spans: list[tuple[int, Spans]],
    tiles: Tiles,
) -> Floats:
    hit_tiles: list[Ints] = [np.empty(0, np.int32)]
    hit_depths: list[Floats] = [np.empty(0)]
    for number, batch in spans:
        for span, tile in tiles.corners_within(batch):
            triangles = gather(batch.triangles, span)
            hit, t = rasterizer.intersect(projections[number], triangles, *tiles.positions(tile))
            hit_tiles.append(tile[hit])
            # A grazing hit has an uncertain t, which must not put a split before its triangle.
            hit_depths.append(np.maximum(t, batch.near[span[hit]]))
    tile, t = np.concatenate(hit_tiles), np.concatenate(hit_depths)
    first, second = np.full((2, tiles.count), np.inf)
    np.minimum.at(first, tile, t)
    is_first = t == gather(first, tile)
    np.minimum.at(second, tile[~is_first], t[~is_first])
    second[np.bincount(tile[is_first], minlength=tiles.count) > 1] = np.nan
    return np.asarray((first + second) / 2, np.float32)


def _fit_to_region(splits: Floats, tiles: Tiles, polygon: Polygon, rasterizer: Rasterizer) -> None:
    """Nothing is visible outside the region or the view, and rays decide along their outlines."""
    outlines = polygon, Polygon(rasterizer.frustum.frame())
    for outline in outlines:
        splits[tiles.outside(outline)] = -np.inf
    for outline in outlines:
        for crossed in tiles.along(outline):
            splits[crossed] = np.nan


def _drop_where_crossed(splits: Floats, tiles: Tiles, spans: list[Spans]) -> None:
    depths = Depths(tiles, splits)
    for batch in spans:
        is_before, is_beyond = depths.sides(batch)
        doubtful = batch.only(~(is_before | is_beyond))
        for span, tile in tiles.reached(doubtful):
            depth = gather(splits, tile)
            crosses = (gather(doubtful.near, span) <= depth) & (depth <= gather(doubtful.far, span))
            splits[tile[crosses]] = np.nan


def _sorted_out(
    spans: list[tuple[int, Spans]], depths: Depths
) -> tuple[dict[int, Ints], dict[int, Ints]]:
    visible: dict[int, list[Ints]] = {}
    unsettled: dict[int, list[Ints]] = {}
    for number, batch in spans:
        is_before, is_beyond = depths.sides(batch)
        visible.setdefault(number, []).append(batch.triangles.compress(is_before))
        unsettled.setdefault(number, []).append(batch.triangles.compress(~(is_before | is_beyond)))
    return (
        {number: np.concatenate(batches) for number, batches in visible.items()},
        {number: distinct(np.concatenate(batches)) for number, batches in unsettled.items()},
    )
