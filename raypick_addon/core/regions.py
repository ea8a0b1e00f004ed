"""Which faces a region of the screen takes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .arrays import CHUNK, Floats, Ints, Mask, chunks, distinct, gather, largest
from .clipping import keeps
from .mesh import NO_FACE
from .patches import patch_centers, patch_numbers
from .polygon import Polygon
from .probes import Probes, probe
from .progress import Progress, no_progress, subtask
from .projection import Pieces, Projection
from .samples import even_groups
from .triangle import cross, dot
from .visibility import (
    MAX_SAMPLES_AT_ONCE,
    NOTHING,
    Caster,
    check_image_size,
    faces_of,
    grid_of,
    pixel_tiles,
    triangle_ids,
)

RULES = ("TOUCH", "CENTER", "ENCLOSE")
# The cosine below which a face is edge-on. Blender's float32 axis views are off by about 1e-7,
# and the sides of a cube must not count as seen from the front because of that.
EDGE_ON = 1e-5
# A face is covered only by one that is nearer by this share, so duplicates count alike.
SAME_DEPTH = 1e-11


@dataclass(frozen=True)
class RegionQuery:
    caster: Caster
    polygon: Polygon
    rule: str = "TOUCH"
    through: bool = False

    def faces(self, progress: Progress = no_progress) -> dict[int, Ints]:
        """The sorted faces that are taken, by the number of their part."""
        if self.polygon.is_empty:
            return {}
        projections = dict(self.caster.projections(self.polygon.low, self.polygon.high))
        taken = {
            number: np.zeros(projection.part.mesh.face_limit, bool)
            for number, projection in projections.items()
        }
        if self.through:
            self._mark_touching(projections, taken, subtask(progress, 0, 0.9))
        else:
            self._mark_seen_at_pixels(taken, subtask(progress, 0, 0.4))
            self._mark_seen_at_own_points(projections, taken, subtask(progress, 0.4, 0.5))
        return {
            number: self._obeying_rule(projections[number], np.flatnonzero(mask))
            for number, mask in taken.items()
        }

    def _probe(self, pieces: Pieces) -> Probes:
        return probe(pieces, self.polygon, self.caster.frustum.is_perspective)

    def _facing(self, projection: Projection, pieces: Pieces) -> Floats:
        """About the cosine between each normal and the way to the viewer; exact in its sign."""
        scale = self.caster.frustum.pixels_per_unit(largest(pieces.depth))
        x, y, depth = (values[1:] - values[0] for values in (pieces.x, pieces.y, pieces.depth))
        normals = cross(*zip(x, y, depth * scale, strict=True))
        with np.errstate(all="ignore"):
            return np.asarray(projection.front_sign * normals[2] / np.sqrt(dot(normals, normals)))

    def _mark_touching(
        self, projections: dict[int, Projection], taken: dict[int, Mask], progress: Progress
    ) -> None:
        for done, (number, projection) in enumerate(projections.items()):
            candidates = projection.candidates()
            for step, pieces in enumerate(projection.pieces(candidates)):
                probes = self._probe(pieces)
                touching = probes.piece[probes.inside]
                if not self.caster.backfaces:
                    touching = touching[self._facing(projection, pieces)[touching] > EDGE_ON]
                faces = projection.part.mesh.faces[pieces.triangles[touching]]
                taken[number][faces[faces != NO_FACE]] = True
                progress((done + step * CHUNK / len(candidates)) / len(projections))

    def _mark(self, taken: dict[int, Mask], ids: Ints) -> None:
        for number, _, faces in faces_of(self.caster.stage, ids):
            taken[number][faces] = True

    def _mark_seen_at_pixels(self, taken: dict[int, Mask], progress: Progress) -> None:
        size = self.caster.frustum.width, self.caster.frustum.height
        left, bottom = (math.ceil(value - 0.5) for value in self.polygon.low.clip(0, size))
        right, top = (math.floor(value + 0.5) for value in self.polygon.high.clip(0, size))
        check_image_size(right - left, top - bottom, "polygon")
        tiles = pixel_tiles(left, bottom, right, top)
        for done, tile in enumerate(tiles):
            grid = grid_of(*tile)
            step = subtask(progress, done / len(tiles), 1 / len(tiles))
            _, ids = self.caster.nearest(grid, progress=step)
            hits = np.flatnonzero(ids != NOTHING)
            for chunk in chunks(len(hits), 8 * CHUNK):
                inside = self.polygon.contains(*grid.positions(hits[chunk]))
                self._mark(taken, ids[hits[chunk][inside]])

    def _mark_seen_at_own_points(
        self, projections: dict[int, Projection], taken: dict[int, Mask], progress: Progress
    ) -> None:
        """Give each face that no pixel showed a ray of its own."""
        for points, owners in _joined(self._own_points(projections, taken), MAX_SAMPLES_AT_ONCE):
            for group in even_groups(points[:2], points.shape[1]):
                own = gather(owners, group.order)
                limits = gather(points[2], group.order) * (1 - SAME_DEPTH)
                _, ids = self.caster.nearest(group, limits, own, progress)
                self._mark(taken, np.where(ids == NOTHING, own, ids))

    def _own_points(
        self, projections: dict[int, Projection], taken: dict[int, Mask]
    ) -> Iterator[tuple[Floats, Ints]]:
        """Points (x y t, n) within the region and the view, and the triangle that each is on."""
        frustum = self.caster.frustum
        for number, projection in projections.items():
            candidates = projection.candidates()
            needs_ray = np.append(~taken[number], False)  # NO_FACE indexes the last.
            faces = gather(projection.part.mesh.faces, candidates)
            for pieces in projection.pieces(gather(candidates, np.flatnonzero(needs_ray[faces]))):
                facing = self._facing(projection, pieces)
                can_show = (np.abs(facing) if self.caster.backfaces else facing) > EDGE_ON
                piece, points, inside = self._probe(pieces)
                x, y, _ = points
                in_view = (x >= 0) & (x <= frustum.width) & (y >= 0) & (y <= frustum.height)
                usable = np.flatnonzero(inside & in_view & can_show[piece])
                owners = triangle_ids(number, pieces.triangles[piece[usable]])
                yield gather(points, usable), owners

    def _obeying_rule(self, projection: Projection, faces: Ints) -> Ints:
        if self.rule == "TOUCH" or not len(faces):
            return faces
        mesh = projection.part.mesh
        judge = self._has_center_inside if self.rule == "CENTER" else self._is_enclosed
        kept = []
        for chunk in chunks(len(faces), 4 * CHUNK):
            triangles = mesh.triangles_of(faces[chunk])
            patches = patch_numbers(mesh, triangles)
            passes = judge(projection, triangles, patches)
            kept.append(distinct(mesh.faces[triangles[passes[patches]]]))
        return np.concatenate(kept)

    def _has_center_inside(self, projection: Projection, triangles: Ints, patches: Ints) -> Mask:
        part, frustum = projection.part, self.caster.frustum
        centers = part.to_world(patch_centers(part.mesh, triangles, patches))
        passes = keeps(frustum.planes, centers)
        passes[passes] = self.polygon.contains(*frustum.project(centers[:, passes]))
        return passes

    def _is_enclosed(self, projection: Projection, triangles: Ints, patches: Ints) -> Mask:
        has_inside, has_outside = np.zeros((2, patches.max() + 1), bool)
        for pieces in projection.pieces(triangles):
            probes = self._probe(pieces)
            patch = patches[triangles.searchsorted(pieces.triangles)][probes.piece]
            has_inside[patch[probes.inside]] = True
            has_outside[patch[~probes.inside]] = True
        return np.asarray(has_inside & ~has_outside)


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
