"""Settle most triangles of a dense mesh as seen or hidden, with one ray for each tile.

The ray through a tile's corner gives a horizon, halfway between its first two hits. Suppose that
no triangle in the tile crosses that depth, and that none before it is on a rim. Then the number
of layers before the horizon cannot change within the tile. It is one at the corner, so all that
is before the horizon is seen, and all that is beyond it is hidden.
"""

from typing import NamedTuple

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, distinct, gather
from ..numeric.progress import Progress
from ..raster.projection import Projection
from ..raster.rasterizer import Caster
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
    """By part, the triangles that are wholly seen in the region, and those that need rays.

    In a tile with no horizon, which is NaN there, every triangle needs rays.
    """

    seen: dict[int, Ints]
    unsettled: dict[int, Ints]
    tiles: Tiles
    horizons: Floats

    def hides(self, x: Floats, y: Floats, depth: Floats) -> Mask:
        """Whether points are beyond the horizon, where a settled triangle may be their cover."""
        return np.asarray(depth > gather(self.horizons, self.tiles.at(x, y)))


def survey(
    caster: Caster, projections: dict[int, Projection], polygon: Polygon, progress: Progress
) -> Survey | None:
    """None where it would not pay."""
    tiles = _tiles_for(caster, projections, polygon)
    if tiles is None or len(caster.stage.meshes) > caster.stage.count:
        return None
    spans = []
    for done, (number, projection) in enumerate(projections.items()):
        progress(0.5 * done / len(projections))
        spans += [(number, batch) for batch in spans_of(caster, projection, tiles)]
    count = sum(len(batch.triangles) for _, batch in spans)
    if not 0 < sum(batch.tile_count() for _, batch in spans) <= MAX_TILES_PER_TRIANGLE * count:
        return None
    progress(0.5)
    horizons = _between_first_hits(caster, projections, spans, tiles)
    _fit_to_region(horizons, tiles, polygon, caster)
    _drop_where_crossed(horizons, tiles, [batch for _, batch in spans])
    progress(0.9)
    seen, unsettled = _sorted_out(spans, Depths(tiles, horizons))
    if sum(map(len, unsettled.values())) > MAX_UNSETTLED * count:
        return None
    return Survey(seen, unsettled, tiles, horizons)


def _is_dense_surface(projection: Projection) -> bool:
    """Where triangles share few vertices, nearly all are on a rim."""
    mesh = projection.part.mesh
    return is_dense(projection) and mesh.positions.shape[1] < 1.5 * mesh.count


def _tiles_for(
    caster: Caster, projections: dict[int, Projection], polygon: Polygon
) -> Tiles | None:
    dense = list(filter(_is_dense_surface, projections.values()))
    count = sum(len(part.candidates) for part in dense)
    total = sum(len(part.candidates) for part in projections.values())
    if count < max(MIN_TRIANGLES, total / 2) or total > MAX_TRIANGLES:
        return None
    sizes = [
        np.ptp([pieces.x, pieces.y], axis=1).max(axis=0)
        for part in dense
        for pieces in part.pieces(part.candidates[:: 1 + count // SIZE_SAMPLES])
    ]
    low, high = caster.frustum.on_screen(polygon.low), caster.frustum.on_screen(polygon.high)
    width, height = high - low
    fitting = np.quantile(np.concatenate([*sizes, [0]]), SHARE_THAT_FITS)
    cell = max(float(fitting), cell_size(width, height, count / TRIANGLES_PER_TILE))
    return Tiles(low, high, cell) if 0 < 4 * cell < min(width, height) else None


@np.errstate(over="ignore")
def _between_first_hits(
    caster: Caster, projections: dict[int, Projection], spans: list[tuple[int, Spans]], tiles: Tiles
) -> Floats:
    hit_tiles: list[Ints] = [np.empty(0, np.int32)]
    hit_depths: list[Floats] = [np.empty(0)]
    for number, batch in spans:
        for span, tile in tiles.corners_within(batch):
            triangles = gather(batch.triangles, span)
            hit, t = caster.intersect(projections[number], triangles, *tiles.positions(tile))
            hit_tiles.append(tile[hit])
            # A grazing hit has an uncertain t, which must not put a horizon before its triangle.
            hit_depths.append(np.maximum(t, batch.near[span[hit]]))
    tile, t = np.concatenate(hit_tiles), np.concatenate(hit_depths)
    first, second = np.full((2, tiles.count), np.inf)
    np.minimum.at(first, tile, t)
    is_first = t == gather(first, tile)
    np.minimum.at(second, tile[~is_first], t[~is_first])
    second[np.bincount(tile[is_first], minlength=tiles.count) > 1] = np.nan
    return np.asarray((first + second) / 2, np.float32)


def _fit_to_region(horizons: Floats, tiles: Tiles, polygon: Polygon, caster: Caster) -> None:
    """Nothing is seen outside the region or the view, and rays decide along their outlines."""
    outlines = polygon, Polygon(caster.frustum.frame())
    for outline in outlines:
        horizons[tiles.outside(outline)] = -np.inf
    for outline in outlines:
        for crossed in tiles.along(outline):
            horizons[crossed] = np.nan


def _drop_where_crossed(horizons: Floats, tiles: Tiles, spans: list[Spans]) -> None:
    depths = Depths(tiles, horizons)
    for batch in spans:
        is_before, is_beyond = depths.sides(batch)
        doubtful = batch.only(~(is_before | is_beyond))
        for span, tile in tiles.reached(doubtful):
            depth = gather(horizons, tile)
            crosses = (gather(doubtful.near, span) <= depth) & (depth <= gather(doubtful.far, span))
            horizons[tile[crosses]] = np.nan


def _sorted_out(
    spans: list[tuple[int, Spans]], depths: Depths
) -> tuple[dict[int, Ints], dict[int, Ints]]:
    seen: dict[int, list[Ints]] = {}
    unsettled: dict[int, list[Ints]] = {}
    for number, batch in spans:
        is_before, is_beyond = depths.sides(batch)
        seen.setdefault(number, []).append(batch.triangles.compress(is_before))
        unsettled.setdefault(number, []).append(batch.triangles.compress(~(is_before | is_beyond)))
    return (
        {number: np.concatenate(batches) for number, batches in seen.items()},
        {number: distinct(np.concatenate(batches)) for number, batches in unsettled.items()},
    )
