"""The first stage of visibility: rays at the centres of faces, and at the centres of pixels.

A face is taken only when a ray reaches it, so a covered face never is. What shows only between the
samples is left to the second stage, in refining.py.
"""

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
# In pixels, and in a direction that no outline follows. A sample must stay inside the region when
# it is moved this far either way, or a face that merely borders on the region would be taken.
_ASIDE = NUDGE * np.array([[1.0], [0.7390851]])


class Sampler:
    """Adds to `taken` the faces that show at sample points within a region.

    `shows_backs` flags each instance of which a face was seen from behind.
    """

    def __init__(self, caster: ViewCaster, polygon: Polygon, taken: Taken) -> None:
        self._caster = caster
        self._polygon = polygon
        self._taken = taken
        self._instances = caster.instances
        self._frustum = caster.frustum
        self.low, self.high = map(self._frustum.on_screen, (polygon.low, polygon.high))
        self.planes = self._frustum.planes_around(self.low, self.high)
        self.shows_backs = np.zeros(len(self._instances.sizes), bool)

    def at_face_centers(self, numbers: Ints) -> Task[None]:
        """Cast a ray to the centre of each face of those instances."""
        total = max(1, sum(self._instances.sizes[numbers].tolist()))
        done = 0
        start = 0.0
        waiting: list[tuple[Ints, Floats, Mask]] = []
        for ids in ids_within(self._instances, numbers, self.planes, whole_elements=True):
            done += len(ids)
            waiting.append(self._in_region(*central_points(self._instances, ids)))
            yield start + 0.25 * (done / total - start)
            if sum(len(part[0]) for part in waiting) >= MAX_SAMPLES_AT_ONCE:
                fraction = done / total - start
                yield from scaled(self._cast(waiting), start + 0.25 * fraction, 0.75 * fraction)
                waiting, start = [], done / total
        yield from scaled(self._cast(waiting), 0.25 + 0.75 * start, 0.75 * (1 - start))

    def at_triangles(self, ids: Ints) -> Task[None]:
        """Cast a ray to the centroid of each of some triangles."""
        if len(ids):
            corners = self._instances.corners(ids)
            yield from self._cast([self._in_region(ids, corners, corners.mean(axis=1))])

    def pixels(self, step: int = 1) -> Lattice:
        """Return the centres of every `step`th pixel within the region's bounds, if any."""
        first = np.ceil(self.low - 0.5) + (step - 1) // 2 + 0.5
        columns, rows = np.maximum((self.high - first) // step + 1, 0).astype(int).tolist()
        return Lattice(first, float(step), columns, rows)

    def at_pixels(self, pixels: Lattice, is_wanted: Mask | None = None) -> Task[None]:
        """Take whatever shows at some pixel centres. `is_wanted` may narrow them down."""
        for start, tile in pixel_tiles(pixels) if pixels.count else ():
            groups: list[Samples] = [tile]
            if is_wanted is not None and not is_wanted[start : start + tile.count].all():
                wanted = np.flatnonzero(is_wanted[start : start + tile.count])
                groups = list(even_groups(np.array(tile.positions(wanted)), MAX_SAMPLES_AT_ONCE))
            fraction = tile.count / pixels.count / max(1, len(groups))
            for done, samples in enumerate(groups):
                yield from scaled(
                    self._look(samples), start / pixels.count + done * fraction, fraction
                )

    def _look(self, samples: Samples) -> Task[None]:
        """Cast a ray through each sample, and take the nearest face that it hits."""
        depths, ids = yield from scaled(self._caster.nearest(samples), 0, 0.9)
        hit = np.flatnonzero(ids != NOTHING)
        new = hit.compress(self._taken.lacks(gather(ids, hit)))
        doubtful = []
        # A large face is at thousands of pixels, and a few of them will do to take it.
        for chunk in [slice(None, None, 64), *chunks(len(new))]:
            which = new[chunk].compress(self._taken.lacks(gather(ids, new[chunk])))
            if len(which):
                origin, direction = self._frustum.rays.at(*samples.positions(which))
                doubtful.append(self._judge(ids[which], origin + direction * depths[which]))
            yield 0.9
        yield from scaled(self._cast(doubtful), 0.9, 0.1)

    def _judge(self, ids: Ints, points: Floats) -> tuple[Ints, Floats, Mask]:
        """Take the triangles that rays have hit at (3, n) world points, unless at their very edge.

        Blender's axis views are slightly askew, so there a covered face may peek out. Such a point
        is moved inside its triangle, and returned for another ray.
        """
        corners = self._instances.world_corners(ids)
        a, b, c = corners.transpose(1, 0, 2)
        normals = np.array(cross(b - a, c - a))
        screen = self._frustum.to_screen(points)
        cosines = self._cosines(ids, normals, screen)
        counts = self._are_inside(screen) & self._can_show(cosines)
        with np.errstate(all="ignore"):
            sight = np.array(self._frustum.rays.at(*screen[:2])[1])
            across = [np.array(cross(q - p, sight)) for p, q in ((a, b), (b, c), (c, a))]
            gaps = [
                np.abs(dot(points - p, v)) / lengths(v)
                for p, v in zip((a, b, c), across, strict=True)
            ]
            margin = MARGIN / self._frustum.pixels_per_unit(screen[2])
            is_clear = smallest(np.array(gaps)) > margin
            inwards = (a + b + c) / 3 - points
            # The centroid is a third of a height from each edge, which the least height bounds.
            height = np.abs(dot(normals, sight)) / np.max([lengths(v) for v in across], axis=0)
            moved = points + inwards * np.nan_to_num(6 * margin / height, nan=1).clip(max=1)
        self._take(ids[counts & is_clear], cosines[counts & is_clear] < 0)
        again = counts & ~is_clear
        screen = self._frustum.to_screen(moved[:, again])
        is_inside = self._are_inside(screen) & keeps(self._frustum.planes, moved[:, again])
        return ids[again][is_inside], screen[:, is_inside], (cosines < 0)[again][is_inside]

    def _in_region(self, ids: Ints, corners: Floats, points: Floats) -> tuple[Ints, Floats, Mask]:
        """Keep the points on triangles that could show. Both arrays are in the objects' spaces.

        Return the triangles, the points as (xyt, n), and whether each is seen from behind.
        """
        world = self._instances.to_world(ids, points)
        with np.errstate(all="ignore"):
            screen = self._frustum.to_screen(world)
        numbers = instance_of(ids)
        edges = corners[:, 1:] - corners[:, :1]
        rows = self._instances.placements.rows
        linear = gather(rows, numbers[:1] if numbers[0] == numbers[-1] else numbers)
        normals = np.array(cross(product(linear, edges[:, 0]), product(linear, edges[:, 1])))
        cosines = self._cosines(ids, normals, screen)
        counts = keeps(self._frustum.planes, world) & self._can_show(cosines)
        kept = np.flatnonzero(counts & self._are_inside(screen) & self._taken.lacks(ids))
        return gather(ids, kept), gather(screen, kept), gather(cosines, kept) < 0

    @np.errstate(all="ignore")
    def _cosines(self, ids: Ints, normals: Floats, screen: Floats) -> Floats:
        """Return the cosine between the front of each triangle and the way to the viewer."""
        _, sight = self._frustum.rays.at(screen[0], screen[1])
        cosines = -dot(normals, sight) / (lengths(normals) * lengths(sight))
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

    def _cast(self, parts: list[tuple[Ints, Floats, Mask]]) -> Task[None]:
        """Take the triangles that no other covers at their points."""
        if not parts:
            return
        ids, points, is_back = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        done = 0
        for group in even_groups(points[:2], MAX_SAMPLES_AT_ONCE):
            own = gather(ids, group.order)
            limits = gather(points[2], group.order) * (1 - SAME_DEPTH)
            search = self._caster.any_hit(group, limits, own)
            _, occluders = yield from scaled(search, done / len(ids), group.count / len(ids))
            shown = group.order.compress(occluders == NOTHING)
            self._take(gather(ids, shown), gather(is_back, shown))
            done += group.count

    def _take(self, ids: Ints, is_back: Mask) -> None:
        """Take some triangles, and note the instances of those that were seen from behind."""
        self._taken.add(ids)
        self.shows_backs[instance_of(ids[is_back])] = True
