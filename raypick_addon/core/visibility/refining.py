"""The second stage of visibility: proving each face that sampling left either seen or hidden.

A ray goes to the middle of each triangle. If an occluder covers it there, the area that this hides
is cut out, and each fragment that is left gets the same test, until one shows or none is left. This
is hidden surface removal by polygon clipping (Weiler and Atherton, 1977), with rays to choose the
occluders.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from ..geometry.boxes import are_inside
from ..mesh.closed_parts import in_closed_parts
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING, instance_of
from ..mesh.taken import Taken
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, chunks, distinct, gather
from ..numeric.progress import Task, scaled
from ..raster.projection import EDGE_ON, Pieces, Projection
from ..raster.screen_bounds import FLOAT32_ERROR
from ..regions.overlap import NUDGE, sample_overlap
from ..regions.polygon import Polygon
from ..trace.candidates import instances_within
from .contours import Contours, are_sliced
from .fragments import Fragments, linear
from .occluded_areas import MARGIN, corners_in_view, occluded_area
from .sightlines import ProjectedScene, find_occluders, project_scene
from .view_caster import ViewCaster

# Cutting slivers with slivers would never end. A fragment that is thinner than the pixels of an
# image this much finer is looked at through those pixels instead, once that is the cheaper way.
FINENESS = 8
FIRST_LENGTH = 2
# So few fragments get some more cuts first.
FEW, FREE_CUTS = 2000, 8
MAX_FRAGMENTS = 1 << 19
MAX_CUTS = 200
# As a fraction of the way from a corner to the middle.
END_INSET = 1e-3
# About how many rays a doubtful triangle needs. A scene is traced if so many cost less that way.
RAYS_PER_TRIANGLE = 4
# Instances that expand to more triangles than this are never all projected at once.
MAX_PROJECTED = 1 << 23

# Batches of points (xyz, n) with their owners.
_Points = Iterator[tuple[Floats, Ints]]


def refine(
    caster: ViewCaster, polygon: Polygon, numbers: Ints, taken: Taken, shows_backs: Mask
) -> Task[None]:
    """Add to `taken` every face of those instances that shows within the polygon.

    `shows_backs` is what the first stage has found, for each instance.
    """
    instances, frustum = caster.instances, caster.frustum
    low, high = map(frustum.on_screen, (polygon.low, polygon.high))
    around = instances_within(instances, frustum.planes_around(low, high))
    count = sum(instances.sizes[numbers].tolist())
    stored = sum(mesh.count for mesh in instances.distinct_meshes)
    is_too_large = sum(instances.sizes[around].tolist()) > max(stored, MAX_PROJECTED)
    scene: ProjectedScene | None = None
    # The occlusion map and the culling of back faces hold only for surfaces that stop every ray.
    is_opaque = instances.alpha_test is None
    if is_too_large or not is_opaque or caster.prefers_trees(around, RAYS_PER_TRIANGLE * count):
        surfaces = _all_candidates(caster.projections(numbers, low, high))
    elif scene := (yield from scaled(project_scene(caster, around, low, high), 0, 0.3)):
        surfaces = scene.not_hidden()
    else:
        return
    is_wanted = np.zeros(len(instances.sizes), bool)
    is_wanted[numbers] = True
    hides_own_backs = is_opaque & ~shows_backs & are_inside(instances.boxes, frustum.planes)
    search = _Search(caster, polygon, instances, taken, scene)
    yield from scaled(search.run(surfaces, count, is_wanted, hides_own_backs), 0.3, 0.7)


def refine_stand_ins(
    caster: ViewCaster, polygon: Polygon, stand_ins: InstanceSet, taken: Taken
) -> Task[None]:
    """Add to `taken` those of some closed shapes outside the scene that the scene does not cover.

    They do not cover each other.
    """
    low, high = map(caster.frustum.on_screen, (polygon.low, polygon.high))
    numbers = np.arange(stand_ins.count)
    everyone = np.ones(stand_ins.count, bool)
    surfaces = _all_candidates(
        ViewCaster(stand_ins, caster.frustum).projections(numbers, low, high)
    )
    search = _Search(caster, polygon, stand_ins, taken, None)
    yield from search.run(surfaces, stand_ins.primitive_count, everyone, everyone)


def _all_candidates(projections: Iterable[Projection]) -> Iterator[tuple[Projection, Ints]]:
    """Yield each projection with all of its triangles that may reach the region."""
    return ((projection, projection.candidates) for projection in projections)


class _Search:
    """One run of the cutting and casting that the module's docstring describes.

    `subjects` holds the triangles that are tested, and the caster those that may cover them.
    `scene` is the occlusion map with what it leaves, or None if rays go through the trees.
    """

    def __init__(
        self,
        caster: ViewCaster,
        polygon: Polygon,
        subjects: InstanceSet,
        taken: Taken,
        scene: ProjectedScene | None,
    ) -> None:
        self._caster = caster
        self._polygon = polygon
        self._subjects = subjects
        self._taken = taken
        self._scene = scene
        self._frustum = caster.frustum
        self._low, self._high = map(self._frustum.on_screen, (polygon.low, polygon.high))

    def run(
        self,
        surfaces: Iterable[tuple[Projection, Ints]],
        count: int,
        is_wanted: Mask,
        hides_own_backs: Mask,
    ) -> Task[None]:
        """Test those triangles, of which at most `count` are wanted. The flags are by instance."""
        waiting: list[Fragments] = []
        start, done = 0.0, 0
        for projection, triangles in surfaces:
            triangles = distinct(triangles) if projection.is_clipped else triangles
            for chunk in chunks(len(triangles), 4 * CHUNK):
                ids = projection.instance.ids(triangles[chunk])
                is_open = gather(is_wanted, instance_of(ids))
                done += int(np.count_nonzero(is_open))
                for pieces in projection.pieces(triangles[chunk][is_open & self._taken.lacks(ids)]):
                    waiting.append(self._whole(projection, pieces, hides_own_backs))
                    yield start
                if sum(map(len, waiting)) >= 2 * MAX_FRAGMENTS:
                    cutting = self._cut(Fragments.joined(waiting))
                    yield from scaled(cutting, start, done / count - start)
                    waiting, start = [], done / count
        if waiting:
            yield from scaled(self._cut(Fragments.joined(waiting)), start, 1 - start)

    def _whole(self, projection: Projection, pieces: Pieces, hides_own_backs: Mask) -> Fragments:
        """Return those of some triangles that could show, as fragments."""
        facing = projection.facing(pieces)
        owners = projection.instance.ids(pieces.triangles)
        can_show = facing > EDGE_ON
        if self._caster.backfaces:
            is_back = facing < -EDGE_ON
            behind = np.flatnonzero(is_back & gather(hides_own_backs, instance_of(owners)))
            for pool, where, triangles in self._subjects.by_pool(owners[behind]):
                is_back[behind[where]] = ~gather(in_closed_parts(pool.mesh), triangles)
            can_show |= is_back
        found = Fragments.of_pieces(pieces, owners, projection.is_perspective)
        return self._framed(
            found.only(can_show), NUDGE + np.minimum(pieces.slack[can_show], MARGIN)
        )

    def _framed(self, fragments: Fragments, inset: Floats) -> Fragments:
        """Cut fragments down to the view and the region's bounds, less an (n,) inset."""
        (left, bottom), (right, top) = self._low, self._high
        lines = []
        for a, b, c in ((1, 0, -left), (-1, 0, right), (0, 1, -bottom), (0, -1, top)):
            heights = a * fragments.corners[0] + c if a else b * fragments.corners[1] + c
            if heights.min(initial=np.inf) < inset.max(initial=0):
                lines.append([np.full(len(inset), a), np.full(len(inset), b), c - inset])
        return fragments.cut(np.array(lines), True) if lines else fragments

    def _cut(self, whole: Fragments) -> Task[None]:
        """Cut and cast until each fragment has been seen, or nothing is left of it."""
        pending, thin, done = [(whole, 0, False)], [], 0.0
        while pending:
            fragments, cuts, is_split = pending.pop()
            free_cuts = 0 if len(fragments) > FEW else FREE_CUTS
            fraction = 0.3 * (1 - done)
            fragments, points, occluders = yield from scaled(
                self._covered(fragments), done, fraction
            )
            parts, slivers, done = [], [], done + fraction
            for chunk in chunks(len(fragments), CHUNK // 4):
                yield done
                covered = fragments.part(chunk)
                is_thin = _is_thin(covered, cuts - free_cuts)
                thin.append(covered.only(is_thin))
                if is_thin.all():
                    continue
                covered = covered.only(~is_thin)
                own_points = points[:, chunk][:, ~is_thin]
                lines = self._occluded_areas(covered, own_points, occluders[chunk][~is_thin])
                may_split = self._scene is not None and not is_split
                if may_split and (is_sliver := are_sliced(covered, own_points, lines)).any():
                    slivers.append(covered.only(is_sliver))
                    covered = covered.only(~is_sliver)
                    lines = lines[..., ~is_sliver]
                parts.append(self._uncovered(covered, lines))
            pending += [(each, cuts + 1, is_split) for each in _regrouped(parts)]
            for each in _regrouped(slivers):
                crossed = yield from scaled(self._at_contours(each), done, 0)
                pending.append((crossed, 0, True))
            if not pending or sum(map(len, thin)) > MAX_FRAGMENTS:
                fine_pixels = self._pixel_centers(thin, 1, FINENESS)
                yield from scaled(self._cast_within_region(fine_pixels), done, 0)
                thin = []

    def _cast(self, points: Floats, owners: Ints, nearest: bool = False) -> Task[Ints]:
        """Take the owners of the (xyz, n) points that show, and return what covers each point."""
        is_in_scene = self._subjects is self._caster.instances
        ignored = owners if is_in_scene else np.full_like(owners, NOTHING)
        occluders = yield from find_occluders(self._caster, self._scene, points, ignored, nearest)
        self._taken.add(owners.compress(occluders == NOTHING))
        return occluders

    def _covered(self, fragments: Fragments) -> Task[tuple[Fragments, Floats, Ints]]:
        """Cast a ray to each. Return those still in doubt, their points and what covers those."""
        if not len(fragments := fragments.only(self._taken.lacks(fragments.owners))):
            return fragments, np.empty((2, 0)), fragments.owners
        points, is_inside = self._point_in_each(fragments)
        occluders = np.full(len(fragments), NOTHING, np.int64)
        occluders[is_inside] = yield from self._cast(
            points.compress(is_inside, 1), fragments.owners[is_inside], nearest=True
        )
        is_open = is_inside & self._taken.lacks(fragments.owners)
        return fragments.only(is_open), points[:2, is_open], occluders[is_open]

    def _point_in_each(self, fragments: Fragments) -> tuple[Floats, Mask]:
        """Choose a point of each fragment, inside the region if any of the fragment is.

        Return the points as (3, n) screen x, y and linear depth, and whether each is inside.
        """
        points = fragments.centers()
        is_inside = self._polygon.contains(points[0], points[1])
        if len(outside := np.flatnonzero(~is_inside)):
            fragment, corners = fragments.only(~is_inside).fans()
            for chunk in chunks(len(fragment)):
                labels = outside[fragment[chunk]]
                pieces = Pieces(labels, *corners[:, :, chunk], np.zeros(len(labels)))  # type: ignore[call-arg]
                piece, found, inside = sample_overlap(pieces, self._polygon, False)
                points[:, labels[piece[inside]]] = found[:, inside]
                is_inside[labels[piece[inside]]] = True
        return points, is_inside

    def _occluded_areas(self, fragments: Fragments, points: Floats, occluders: Ints) -> Floats:
        """Return the (line, coefficient, n) bounds of what its occluder hides of each fragment.

        `occluders` are ids, and `points` are the (2, n) screen positions at which they were found.
        """
        occluder = corners_in_view(self._caster.instances, occluders, self._frustum)
        covered = corners_in_view(self._subjects, fragments.owners, self._frustum)
        return occluded_area(occluder, covered, points, self._frustum.is_perspective)

    @cached_property
    def _contours(self) -> Contours:
        """The contours of all that may show. They are found only if there are many slivers."""
        assert self._scene is not None
        return Contours(self._scene.not_hidden(), self._caster.backfaces)

    def _at_contours(self, slivers: Fragments) -> Task[Fragments]:
        """Return the stretches of slivers that a contour crosses, and sample the others.

        Away from contours, only passing through a surface can bring a sliver to light.
        """
        crossed, plain = self._contours.split(slivers)
        if len(plain):
            ends = [plain.near_corners(END_INSET), (plain.centers(), plain.owners)]
            yield from self._cast_within_region(chain(ends, self._pixel_centers([plain], 1)))
        return crossed

    def _uncovered(self, fragments: Fragments, lines: Floats) -> Fragments:
        """Return what is left of fragments beside their occluded areas, and may still show."""
        if not len(rest := fragments.cut(lines, False)):
            return rest
        low, high = rest.bounds
        may_show = rest.areas() > MARGIN / 100 * np.maximum(*(high - low)[:2])
        if self._scene:
            occlusion = self._scene.occlusion
            near = linear(low[2], self._frustum.is_perspective) * (1 - FLOAT32_ERROR)
            may_show &= ~occlusion.hides(occlusion.lookups(low[:2], high[:2]), near)
        return rest.only(may_show)

    def _pixel_centers(self, parts: list[Fragments], *images: int) -> _Points:
        """Yield the pixel centres within fragments, of images that are so many times finer."""
        for fragments in _regrouped(parts):
            fragments = fragments.only(self._taken.lacks(fragments.owners))
            if not len(fragments):
                continue
            for times in images:
                yield from fragments.lattice_points(times, MARGIN)

    def _cast_within_region(self, batches: _Points) -> Task[None]:
        """Cast rays to those points that are inside the region, collected into large batches."""
        waiting = []
        for batch in batches:
            yield 0
            waiting.append(batch)
            if sum(len(owners) for _, owners in waiting) > 2 * MAX_FRAGMENTS:
                yield from self._cast_together(waiting)
                waiting = []
        if waiting:
            yield from self._cast_together(waiting)

    def _cast_together(self, batches: list[tuple[Floats, Ints]]) -> Task[None]:
        """Cast one batch of rays, to the points of these that are inside the region."""
        points, owners = (np.concatenate(each, axis=-1) for each in zip(*batches, strict=True))
        is_inside = self._polygon.contains(points[0], points[1])
        yield from self._cast(points.compress(is_inside, 1), owners.compress(is_inside))


def _is_thin(fragments: Fragments, cuts: int) -> Mask:
    """Flag the fragments to sample by fine pixels, in place of cutting them again.

    The more cuts have failed to resolve a fragment, the longer it may be.
    """
    if not 0 < cuts < MAX_CUTS:
        return np.full(len(fragments), cuts > 0)
    low, high = fragments.bounds
    length = np.maximum(*(high - low)[:2]) * FINENESS
    pixels = fragments.areas() * FINENESS**2
    return np.asarray((pixels <= length + 4) & (length <= FIRST_LENGTH * 4.0 ** (cuts - 1)))


def _regrouped(parts: list[Fragments]) -> Iterator[Fragments]:
    """Join fragments into batches of MAX_FRAGMENTS, since rays cost least in large batches."""
    if sum(map(len, parts)):
        joined = Fragments.joined(parts)
        yield from map(joined.part, chunks(len(joined), MAX_FRAGMENTS))
