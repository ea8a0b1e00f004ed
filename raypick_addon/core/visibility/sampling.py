"""The first stage of visibility: rays at the centres of faces, and at the centres of pixels.

A face is taken only when a ray reaches it, so a covered face never is. What shows only between the
samples is left to the second stage, in refining.py.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.clipping import keeps
from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..mesh.centers import central_points
from ..mesh.numbering import NOTHING, instance_of
from ..mesh.taken import Taken
from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, product, smallest
from ..numeric.progress import Task, scaled
from ..raster.projection import EDGE_ON
from ..raster.samples import Lattice, Samples, even_groups
from ..regions.overlap import NUDGE
from ..regions.polygon import Polygon
from ..trace.candidates import ids_within
from .occluded_areas import MARGIN
from .view_caster import MAX_SAMPLES_AT_ONCE, ViewCaster, pixel_tiles

# A face is covered only by one that is nearer by this fraction, so duplicates count alike.
SAME_DEPTH = 1e-11
# A point must stay inside the region when it is moved by this step either way, or a face that
# merely borders on the region would be taken. The step is in pixels. Its slope is arbitrary, so
# that no outline is likely to run along it.
_ASIDE = NUDGE * np.array([[1.0], [0.7390851]])
# Of the pixels that show a face which is not taken yet, one in so many is looked at first.
FIRST_STRIDE = 64
# Of the time for the centres of faces, this much goes into finding them, and the rest into rays.
FINDING_FRACTION = 0.25


class _SurfacePoints(NamedTuple):
    """A point on each of n triangles, which shows unless another triangle is in front of it.

    `ids` names the triangles, and `screen` is (xyt, n).
    """

    ids: Ints
    screen: Floats


class Sampler:
    """Adds to `taken` the faces that show at sample points within a region.

    `low` and `high` are the (2,) corners of the region's bounds within the view.
    """

    def __init__(self, caster: ViewCaster, polygon: Polygon, taken: Taken) -> None:
        self._caster = caster
        self._polygon = polygon
        self._taken = taken
        self._instances = caster.instances
        self._frustum = caster.frustum
        self.low, self.high = map(self._frustum.on_screen, (polygon.low, polygon.high))
        self.planes = self._frustum.planes_around(self.low, self.high)

    def at_face_centers(self, numbers: Ints) -> Task[None]:
        """Cast a ray to the centre of each face of the instances with these numbers."""
        total = max(1, sum(self._instances.sizes[numbers].tolist()))
        done = 0
        start = 0.0
        waiting: list[_SurfacePoints] = []
        for ids in ids_within(self._instances, numbers, self.planes, whole_elements=True):
            done += len(ids)
            waiting.append(self._in_region(*central_points(self._instances, ids)))
            yield start + FINDING_FRACTION * (done / total - start)
            if sum(len(part.ids) for part in waiting) >= MAX_SAMPLES_AT_ONCE:
                fraction = done / total - start
                yield from scaled(
                    self._take_uncovered(waiting),
                    start + FINDING_FRACTION * fraction,
                    (1 - FINDING_FRACTION) * fraction,
                )
                waiting, start = [], done / total
        start += FINDING_FRACTION * (1 - start)
        yield from scaled(self._take_uncovered(waiting), start, 1 - start)

    def at_triangles(self, ids: Ints) -> Task[None]:
        """Cast a ray to the centroid of each of some triangles, whose ids must be sorted."""
        if len(ids):
            corners = self._instances.corners(ids)
            yield from self._take_uncovered([self._in_region(ids, corners, corners.mean(axis=1))])

    def pixels(self, step: int = 1) -> Lattice:
        """Return the middle pixel of each block of `step` by `step` within the region's bounds."""
        first = np.ceil(self.low - 0.5) + (step - 1) // 2 + 0.5
        columns, rows = np.maximum((self.high - first) // step + 1, 0).astype(int).tolist()
        return Lattice(first, float(step), columns, rows)

    def at_pixels(self, pixels: Lattice, is_wanted: Mask | None = None) -> Task[None]:
        """Take whatever shows at some pixel centres. `is_wanted` may have a flag for each."""
        if not pixels.count:
            return
        for start, tile in pixel_tiles(pixels):
            groups: list[Samples] = [tile]
            if is_wanted is not None and not is_wanted[start : start + tile.count].all():
                wanted = np.flatnonzero(is_wanted[start : start + tile.count])
                groups = list(even_groups(np.array(tile.positions(wanted)), MAX_SAMPLES_AT_ONCE))
            fraction = tile.count / pixels.count / max(1, len(groups))
            for done, samples in enumerate(groups):
                yield from scaled(
                    self._take_nearest(samples), start / pixels.count + done * fraction, fraction
                )

    def _take_nearest(self, samples: Samples) -> Task[None]:
        """Cast a ray through each sample, and take the nearest face that it hits."""
        depths, ids = yield from scaled(self._caster.nearest(samples), 0, 0.9)
        hit = np.flatnonzero(ids != NOTHING)
        new = hit.compress(self._taken.lacks(gather(ids, hit)))
        doubtful = []
        # A large face is at thousands of pixels. A sparse first pass takes it, and the full pass
        # then skips them all.
        sparse_pass = [new[::FIRST_STRIDE]]
        full_pass = [new[chunk] for chunk in chunks(len(new))]
        for batch in sparse_pass + full_pass:
            which = batch.compress(self._taken.lacks(gather(ids, batch)))
            if len(which):
                origin, direction = self._frustum.rays.at(*samples.positions(which))
                doubtful.append(
                    self._take_clear_hits(ids[which], origin + direction * depths[which])
                )
            yield 0.9
        yield from scaled(self._take_uncovered(doubtful), 0.9, 0.1)

    def _take_clear_hits(self, ids: Ints, points: Floats) -> _SurfacePoints:
        """Take the triangles that rays have hit at (3, n) world points, unless at their very edge.

        Blender's axis views are slightly askew, so a covered face may peek out by up to MARGIN
        pixels. A hit that near an edge is moved inwards, and returned for another ray.
        """
        corners = self._instances.world_corners(ids)
        normals = np.array(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        screen = self._frustum.to_screen(points)
        cosines = self._cosines(ids, normals, screen)
        is_valid = self._are_inside(screen) & self._can_show(cosines)
        _, directions = self._frustum.rays.at(screen[0], screen[1])
        with np.errstate(all="ignore"):
            margins = MARGIN / self._frustum.pixels_per_unit(screen[2])  # In world units.
        is_clear, moved = _clear_of_edges(corners, normals, points, directions, margins)
        self._taken.add(ids[is_valid & is_clear])

        again = np.flatnonzero(is_valid & ~is_clear)
        moved = moved[:, again]
        screen = self._frustum.to_screen(moved)
        is_inside = self._are_inside(screen) & keeps(self._frustum.planes, moved)
        again = again[is_inside]
        return _SurfacePoints(ids[again], screen[:, is_inside])

    def _in_region(self, ids: Ints, corners: Floats, points: Floats) -> _SurfacePoints:
        """Return those points that are in the region, on triangles that are open and could show.

        `ids` are sorted, and at least one. The (axis, corner, n) `corners` and the (3, n) `points`
        are in the spaces of their objects.
        """
        world = self._instances.to_world(ids, points)
        with np.errstate(all="ignore"):
            screen = self._frustum.to_screen(world)
        numbers = instance_of(ids)
        if numbers[0] == numbers[-1]:  # They are all of one instance, so one matrix will do.
            numbers = numbers[:1]
        matrices = gather(self._instances.placements.rows, numbers)
        edges = corners[:, 1:] - corners[:, :1]
        normals = np.array(cross(product(matrices, edges[:, 0]), product(matrices, edges[:, 1])))
        cosines = self._cosines(ids, normals, screen)
        is_valid = keeps(self._frustum.planes, world) & self._can_show(cosines)
        kept = np.flatnonzero(is_valid & self._are_inside(screen) & self._taken.lacks(ids))
        return _SurfacePoints(gather(ids, kept), gather(screen, kept))

    @np.errstate(all="ignore")
    def _cosines(self, ids: Ints, normals: Floats, screen: Floats) -> Floats:
        """Return the cosine between the front of each triangle and the way to the viewer."""
        _, directions = self._frustum.rays.at(screen[0], screen[1])
        cosines = -dot(normals, directions) / (lengths(normals) * lengths(directions))
        is_mirrored = gather(self._instances.placements.is_mirrored, instance_of(ids))
        return np.where(is_mirrored, -cosines, cosines)

    def _can_show(self, cosines: Floats) -> Mask:
        """Return which triangles are not edge-on, nor back faces that are ignored."""
        return np.asarray((np.abs(cosines) if self._caster.backfaces else cosines) > EDGE_ON)

    @np.errstate(all="ignore")
    def _are_inside(self, screen: Floats) -> Mask:
        """Return which screen points are in the view, and inside the region by a margin."""
        x, y = screen[:2]
        is_inside = (x > 0) & (x < self._frustum.width) & (y > 0) & (y < self._frustum.height)
        for side in (_ASIDE, -_ASIDE):
            is_inside &= self._polygon.contains(*(screen[:2] + side))
        return np.asarray(is_inside)

    def _take_uncovered(self, parts: list[_SurfacePoints]) -> Task[None]:
        """Cast an occlusion ray to each point, and take the triangles of those that show."""
        if not parts:
            return
        ids, screen = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        done = 0
        for group in even_groups(screen[:2], MAX_SAMPLES_AT_ONCE):
            # A group has its points in an order of its own. Each ray ignores its own triangle.
            own = gather(ids, group.order)
            limits = gather(screen[2], group.order) * (1 - SAME_DEPTH)
            search = self._caster.any_hit(group, limits, own)
            _, occluders = yield from scaled(search, done / len(ids), group.count / len(ids))
            shown = group.order.compress(occluders == NOTHING)
            self._taken.add(gather(ids, shown))
            done += group.count


@np.errstate(all="ignore")
def _clear_of_edges(
    corners: Floats, normals: Floats, points: Floats, directions: Floats, margins: Floats
) -> tuple[Mask, Floats]:
    """Return whether each point is more than its margin from its triangle's edges, and one that is.

    Distances are measured at right angles to the ray, as the viewer sees them. `corners` is
    (axis, corner, n), the vectors are (3, n), and `normals` have the length of twice the area.
    """
    a, b, c = corners.transpose(1, 0, 2)
    distances = []
    edge_lengths = []
    for start, end in ((a, b), (b, c), (c, a)):
        across = np.array(cross(end - start, directions))
        edge_lengths.append(lengths(across))
        distances.append(np.abs(dot(points - start, across)) / edge_lengths[-1])
    is_clear = smallest(np.array(distances)) > margins

    # The centroid is at least a third of the least height from every edge. Go far enough towards it
    # to gain two margins, or in a triangle that is too thin for that, all the way.
    least_height = np.abs(dot(normals, directions)) / np.max(edge_lengths, axis=0)
    fractions = np.nan_to_num(2 * margins / (least_height / 3), nan=1).clip(max=1)
    return is_clear, points + ((a + b + c) / 3 - points) * fractions
