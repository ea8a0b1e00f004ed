"""Which triangles lie on a contour: where, seen from the viewer, a surface ends or folds back."""

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, largest, smallest
from ..raster.projection import EDGE_ON, Projection
from ..raster.rasterizer import Rasterizer
from ..raster.screen_bounds import BATCH, FLOAT32_ERROR, ScreenBounds, VertexTable, is_dense
from .tiles import Spans, Tiles


class Contours:
    """Around a vertex within a surface, each edge is run along once in each direction.

    So with a random label for each vertex, the labels at the other ends cancel. To overlook an
    edge of a contour, they would have to cancel by chance at both its ends, which is 1 in 2**80.
    """

    def __init__(self, vertex_count: int) -> None:
        self._labels = np.random.default_rng(0).integers(1 << 40, size=vertex_count).astype(float)
        self._balance = np.zeros(vertex_count)

    def add(self, vertices: Ints, turn: Floats) -> None:
        """`turn` is 1 or -1 by the way that each triangle runs on the screen, or 0 to skip it."""
        a, b, c = gather(self._labels, vertices) * turn
        start = vertices.min()
        sums = np.bincount((vertices - start).ravel(), np.concatenate([b - c, c - a, a - b]))
        self._balance[start : start + len(sums)] += sums

    def vertices(self) -> Mask:
        return np.asarray(self._balance != 0)


def spans_of(rasterizer: Rasterizer, projection: Projection, tiles: Tiles) -> list[Spans]:
    """A triangle that may be on a contour has no far end, so is never before a split depth."""
    batches: list[Spans] = []
    others = projection.candidates
    if is_dense(projection):
        batches, others = _small_spans(rasterizer, projection, tiles)
    for pieces in projection.pieces(others):
        near = smallest(pieces.depth) * (1 - FLOAT32_ERROR) - 2 * projection.depth_slack
        batches.append(tiles.spans(pieces, near, np.full_like(near, np.inf)))
    return batches


@np.errstate(all="ignore")
def _small_spans(
    rasterizer: Rasterizer, projection: Projection, tiles: Tiles
) -> tuple[list[Spans], Ints]:
    """With the triangles that are large, clipped or across the border left over."""
    mesh, table = projection.instance.mesh, VertexTable(projection, tiles)
    cells_per_unit = (
        float(rasterizer.frustum.pixels_per_unit(np.array(table.least_depth))) / tiles.cell
    )
    contours, batches, left_over = Contours(mesh.positions.shape[1]), [], []
    for chunk in chunks(len(projection.candidates), BATCH):
        bounds, depths = table.bounds(projection.candidates[chunk])
        far = largest(depths)
        far += np.abs(far) * (2 * FLOAT32_ERROR) + 2 * projection.depth_slack
        is_small = bounds.are_small(tiles.size[0] - 1, tiles.size[1] - 1)
        turn = _turns(bounds, (far - bounds.nearest) * cells_per_unit, table.slack) * is_small
        counts = turn != 0 if rasterizer.backfaces else turn == projection.front_sign
        contours.add(gather(mesh.triangles, bounds.triangles), turn * counts)
        far[~counts] = np.inf

        left, bottom, across, up = (bound.astype(np.int32) for bound in bounds[-4:])
        spans = Spans(
            bounds.triangles, tiles.first_in(bottom, left), across, up, bounds.nearest, far
        )
        # An ignored back face neither shows nor covers.
        keep = is_small & (counts | (turn == 0))
        batches.append(spans if keep.all() else spans.only(keep))
        left_over.append(bounds.triangles[~is_small])

    is_on_contour = contours.vertices()
    for spans in batches:
        vertices = gather(mesh.triangles, spans.triangles)
        spans.far[largest(gather(is_on_contour, vertices))] = np.inf
    return batches, np.concatenate(left_over)


def _turns(bounds: ScreenBounds, depth_extent: Floats, slack: float) -> Floats:
    """The sign of each area, or 0 where rounding may decide it or the triangle may be edge-on."""
    extent = largest(bounds.x) - smallest(bounds.x) + largest(bounds.y) - smallest(bounds.y)
    least_area = 8 * (extent + slack) * (slack + EDGE_ON * depth_extent)
    areas = bounds.areas()
    return np.subtract(areas > least_area, areas < -least_area, dtype=np.float32)
