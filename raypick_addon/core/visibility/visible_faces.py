"""Which faces show within a region: at a pixel centre, or at a point of their own."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..mesh.triangles import NO_FACE
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, chunks, gather, largest
from ..numeric.progress import Progress, subtask
from ..raster.projection import EDGE_ON, Pieces, Projection
from ..raster.rasterizer import (
    MAX_SAMPLES_AT_ONCE,
    NOTHING,
    Rasterizer,
    check_image_size,
    faces_of,
    grid_of,
    pixel_tiles,
    triangle_ids,
)
from ..raster.samples import even_groups
from ..regions.overlap import OverlapSamples, sample_corners, sample_overlap
from ..regions.polygon import Polygon
from .tile_culling import Survey, survey

# A face is covered only by one that is nearer by this share, so duplicates count alike.
SAME_DEPTH = 1e-11

_Sampler = Callable[[Pieces, Polygon, bool], OverlapSamples]


def mark_visible(
    rasterizer: Rasterizer,
    projections: dict[int, Projection],
    polygon: Polygon,
    taken: dict[int, Mask],
    progress: Progress,
) -> None:
    """`taken` has a flag for each face of each projected instance."""
    pixels = _pixel_bounds(rasterizer, polygon)
    settled = survey(rasterizer, projections, polygon, subtask(progress, 0, 0.25))
    remaining = projections
    if settled:
        for number, triangles in settled.visible.items():
            taken[number][projections[number].instance.mesh.selected_by(triangles)] = True
        rasterizer = replace(rasterizer, instances=rasterizer.instances.only(settled.unsettled))
        remaining = dict(rasterizer.projections(polygon.low, polygon.high))
    rays = _Rays(rasterizer, remaining, polygon, taken, settled)
    rays.cast_at_pixels(pixels, subtask(progress, 0.25, 0.25))
    missing = {number: ~flags for number, flags in taken.items()}
    rays.cast_at_own_points(missing, sample_overlap, subtask(progress, 0.5, 0.4))
    bordering = {number: _bordering(projections[number], flags) for number, flags in taken.items()}
    rays.cast_at_own_points(bordering, sample_corners, subtask(progress, 0.9, 0.1))


def _flag_of_each(faces: Ints, flags: Mask) -> Mask:
    """False for NO_FACE, also where a mesh has no other."""
    return np.asarray(gather(flags, faces) & (faces != NO_FACE) if len(flags) else faces >= 0)


def _bordering(projection: Projection, taken: Mask) -> Mask:
    """The faces that are not taken, but share a vertex with one that is."""
    mesh, triangles = projection.instance.mesh, projection.candidates
    is_shared, found = np.zeros(mesh.positions.shape[1], bool), np.zeros_like(taken)
    faces = gather(mesh.faces, triangles)
    is_taken = _flag_of_each(faces, taken)
    inside, outside = (
        triangles.compress(is_taken),
        triangles.compress(~is_taken & (faces != NO_FACE)),
    )
    for chunk in chunks(len(inside)):
        is_shared[gather(mesh.triangles, inside[chunk]).astype(np.intp)] = True
    for chunk in chunks(len(outside)):
        shares = largest(gather(is_shared, gather(mesh.triangles, outside[chunk])))
        found[mesh.faces[outside[chunk].compress(shares)]] = True
    return found


def _pixel_bounds(rasterizer: Rasterizer, polygon: Polygon) -> tuple[int, int, int, int]:
    left, bottom = (math.ceil(value - 0.5) for value in rasterizer.frustum.on_screen(polygon.low))
    right, top = (math.floor(value + 0.5) for value in rasterizer.frustum.on_screen(polygon.high))
    check_image_size(right - left, top - bottom, "polygon")
    return left, bottom, right, top


@dataclass(frozen=True)
class _Rays:
    """Marks the faces that rays find, among those that a survey has not settled."""

    rasterizer: Rasterizer
    projections: dict[int, Projection]
    polygon: Polygon
    taken: dict[int, Mask]
    settled: Survey | None

    def _mark(self, ids: Ints) -> None:
        for number, _, faces in faces_of(self.rasterizer.instances, ids):
            self.taken[number][faces] = True

    def _may_show(self, x: Floats, y: Floats, depth: Floats) -> Mask:
        frustum = self.rasterizer.frustum
        in_view = (x >= 0) & (x <= frustum.width) & (y >= 0) & (y <= frustum.height)
        return np.asarray(in_view & ~self.settled.hides(x, y, depth) if self.settled else in_view)

    def cast_at_pixels(self, bounds: tuple[int, int, int, int], progress: Progress) -> None:
        tiles = pixel_tiles(*bounds)
        for done, tile in enumerate(tiles):
            grid = grid_of(*tile)
            step = subtask(progress, done / len(tiles), 1 / len(tiles))
            depths, ids = self.rasterizer.nearest(grid, progress=step)
            hits = np.flatnonzero(ids != NOTHING)
            for chunk in chunks(len(hits), 8 * CHUNK):
                x, y = grid.positions(hits[chunk])
                counts = self.polygon.contains(x, y) & self._may_show(x, y, depths[hits[chunk]])
                self._mark(ids[hits[chunk][counts]])

    def cast_at_own_points(
        self, wanted: dict[int, Mask], points_of: _Sampler, progress: Progress
    ) -> None:
        """Take each wanted face that nothing covers at one of its points."""
        for points, owners in _joined(self._own_points(wanted, points_of), MAX_SAMPLES_AT_ONCE):
            for group in even_groups(points[:2], points.shape[1]):
                own = gather(owners, group.order)
                limits = gather(points[2], group.order) * (1 - SAME_DEPTH)
                _, covers = self.rasterizer.nearest(group, limits, own, progress)
                self._mark(own[covers == NOTHING])

    def _own_points(
        self, wanted: dict[int, Mask], points_of: _Sampler
    ) -> Iterator[tuple[Floats, Ints]]:
        """Points (x y t, n) within the region and the view, and the triangle that each is on."""
        for number, projection in self.projections.items():
            triangles = projection.candidates
            is_wanted = _flag_of_each(
                gather(projection.instance.mesh.faces, triangles), wanted[number]
            )
            for pieces in projection.pieces(triangles.compress(is_wanted)):
                facing = projection.facing(pieces)
                can_show = (np.abs(facing) if self.rasterizer.backfaces else facing) > EDGE_ON
                piece, points, inside = points_of(pieces, self.polygon, projection.is_perspective)
                usable = np.flatnonzero(inside & self._may_show(*points) & can_show[piece])
                yield gather(points, usable), triangle_ids(number, pieces.triangles[piece[usable]])


def _joined(batches: Iterator[tuple[Floats, Ints]], size: int) -> Iterator[tuple[Floats, Ints]]:
    """Join small batches into ones of about `size` points."""
    while True:
        points, owners, count = [], [], 0
        for more_points, more_owners in batches:
            points.append(more_points)
            owners.append(more_owners)
            count += len(more_owners)
            if count >= size:
                break
        if not count:
            return
        yield np.concatenate(points, axis=1), np.concatenate(owners)
