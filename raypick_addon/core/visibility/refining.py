"""The second stage of visibility: proving each face that sampling left either seen or hidden.

A ray goes to the middle of each triangle. If an occluder covers it there, the area that this hides
is cut out, and each fragment that is left gets the same test, until one shows or none is left. This
is hidden surface removal by polygon clipping (Weiler and Atherton, 1977), with rays to choose the
occluders.

What becomes of a fragment depends only on itself and on what is in front of it, and never on the
rest of the batch. Triangles are not cut down to the region either, since that would move their
middles. So a face gets the same rays in every region, less those that could not matter.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ..geometry.boxes import are_inside
from ..mesh.closed_parts import in_closed_parts
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING, instance_of
from ..mesh.taken import Taken
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, chunks, distinct, gather
from ..numeric.progress import Task, scaled
from ..raster.projection import EDGE_ON, Pieces, Projection
from ..regions.overlap import NUDGE, sample_overlap
from ..regions.polygon import Polygon
from .fragments import Fragments
from .occluded_areas import MARGIN, corners_in_view, occluded_area
from .sightlines import Sightlines
from .view_caster import ViewCaster

# The number of fragments in one batch, which bounds the memory.
MAX_FRAGMENTS = 1 << 19
# In pixels: a sliver is longer than the first, and thinner than the second.
SLIVER_LENGTH, SLIVER_WIDTH = 16, 4
# Cutting n slivers with n slivers would take n² cuts. A cut is a slice if one sliver hides less
# than this fraction of another. After MAX_SLICES in a row, a fragment is sampled along its length.
SLICE_FRACTION = 1 / 64
MAX_SLICES = 3
# Any fragment is sampled that way once it has been cut this often.
MAX_CUTS = 200


def refine(caster: ViewCaster, polygon: Polygon, numbers: Ints, taken: Taken) -> Task[Mask]:
    """Add to `taken` every face of those instances that shows within the polygon.

    Return a mask like `taken.flags` of those that could not be proved hidden, because they are
    among slivers or behind cut-outs.
    """
    sightlines = Sightlines(caster, polygon)
    surfaces = yield from scaled(sightlines.surfaces(numbers), 0, 0.3)
    search = _Search(sightlines, caster, polygon, taken)
    yield from scaled(search.run(surfaces, numbers), 0.3, 0.7)
    return search.is_unproved & ~taken.flags


def refine_proxies(
    caster: ViewCaster, polygon: Polygon, proxies: InstanceSet, taken: Taken
) -> Task[None]:
    """Add to `taken` those of some convex shapes that the scene may leave uncovered.

    They are no part of the scene, and do not cover each other.
    """
    sightlines = Sightlines(caster, polygon)
    numbers = np.arange(proxies.count)
    fronts = ViewCaster(proxies, caster.frustum, backfaces=False)
    projections = fronts.projections(numbers, sightlines.low, sightlines.high)
    search = _Search(sightlines, fronts, polygon, taken)
    yield from search.run(((each, each.candidates) for each in projections), numbers)
    taken.flags |= search.is_unproved


class _Search:
    """One run of the cutting and casting that the module's docstring describes.

    `subjects` holds the triangles that are tested, and `sightlines` those that may cover them.
    """

    def __init__(
        self, sightlines: Sightlines, subjects: ViewCaster, polygon: Polygon, taken: Taken
    ) -> None:
        self._sightlines = sightlines
        self._scene = sightlines.caster.instances
        self._subjects = subjects
        self._frustum = subjects.frustum
        self._polygon = polygon
        self._taken = taken
        self.is_unproved = np.zeros_like(taken.flags)

    def run(self, surfaces: Iterable[tuple[Projection, Ints]], numbers: Ints) -> Task[None]:
        """Test those of some triangles that belong to the instances `numbers`."""
        sizes = self._subjects.instances.sizes
        count = sum(sizes[numbers].tolist())
        is_wanted = np.zeros(len(sizes), bool)
        is_wanted[numbers] = True
        waiting: list[Fragments] = []
        start, done = 0.0, 0
        for projection, triangles in surfaces:
            triangles = distinct(triangles) if projection.is_clipped else triangles
            for chunk in chunks(len(triangles), 4 * CHUNK):
                ids = projection.instance.ids(triangles[chunk])
                is_open = gather(is_wanted, instance_of(ids))
                done += int(np.count_nonzero(is_open))
                for pieces in projection.pieces(triangles[chunk][is_open & self._taken.lacks(ids)]):
                    waiting.append(self._whole(projection, pieces))
                    yield start
                if sum(map(len, waiting)) >= 2 * MAX_FRAGMENTS:
                    cutting = self._cut(Fragments.joined(waiting))
                    yield from scaled(cutting, start, done / count - start)
                    waiting, start = [], done / count
        if waiting:
            yield from scaled(self._cut(Fragments.joined(waiting)), start, 1 - start)

    def _whole(self, projection: Projection, pieces: Pieces) -> Fragments:
        """Return those of some triangles that could show, as fragments within the view."""
        facing = projection.facing(pieces)
        can_show = (np.abs(facing) if self._subjects.backfaces else facing) > EDGE_ON
        owners = projection.instance.ids(pieces.triangles)
        fragments = Fragments.of_pieces(pieces, owners, projection.is_perspective)
        if self._subjects.backfaces:
            is_behind = self._are_behind_their_part(fragments, facing < -EDGE_ON)
            self.is_unproved[self._taken.labels(owners[is_behind])] = True
            can_show &= ~is_behind
        fragments = fragments.only(can_show)
        # A face that merely borders on the view does not show in it.
        inset = NUDGE + np.minimum(pieces.slack[can_show], MARGIN)
        width, height = self._frustum.width, self._frustum.height
        lines = []
        for a, b, c in ((1, 0, 0), (-1, 0, width), (0, 1, 0), (0, -1, height)):
            heights = a * fragments.corners[0] + c if a else b * fragments.corners[1] + c
            if heights.min(initial=np.inf) < inset.max(initial=0):
                lines.append([np.full(len(inset), a), np.full(len(inset), b), c - inset])
        return fragments.inside(np.array(lines)) if lines else fragments

    def _are_behind_their_part(self, fragments: Fragments, is_back: Mask) -> Mask:
        """Flag the slivers on the back of a closed part that no clip plane cuts open.

        They are costly to cut, and all but certain to be hidden, so they are left to the pixels.
        """
        instances = self._subjects.instances
        is_behind = is_back & (fragments.lengths() > SLIVER_LENGTH) & _are_thin(fragments)
        slivers = np.flatnonzero(is_behind)
        ids = fragments.owners[slivers]
        is_behind[slivers] = are_inside(instances.boxes[:, instance_of(ids)], self._frustum.planes)
        for pool, where, triangles in instances.by_pool(ids):
            is_behind[slivers[where]] &= gather(in_closed_parts(pool.mesh), triangles)
        return np.asarray(is_behind)

    def _cut(self, whole: Fragments) -> Task[None]:
        """Cut and cast until each fragment has been seen, or nothing is left of it."""
        pending, given_up, done = [(whole, 0)], [], 0.0
        while pending:
            fragments, cuts = pending.pop()
            fraction = 0.3 * (1 - done)
            fragments, points, occluders = yield from scaled(
                self._covered(fragments), done, fraction
            )
            parts, done = [], done + fraction
            for chunk in chunks(len(fragments), CHUNK // 4):
                yield done
                rest = self._uncovered(fragments.part(chunk), points[:, chunk], occluders[chunk])
                goes_on = (rest.slices < MAX_SLICES) & (cuts < MAX_CUTS)
                parts.append(rest.only(goes_on))
                given_up.append(rest.only(~goes_on))
            pending += [(each, cuts + 1) for each in _regrouped(parts)]
            if not pending or sum(map(len, given_up)) > MAX_FRAGMENTS:
                for slivers in _regrouped(given_up):
                    yield from scaled(self._sample(slivers), done, 0)
                given_up = []

    def _covered(self, fragments: Fragments) -> Task[tuple[Fragments, Floats, Ints]]:
        """Cast a ray to each. Return those still in doubt, a covered point of each and its cover.

        The ray goes to the middle. If that shows but is outside the region, a second one goes to a
        point inside.
        """
        if not len(fragments := fragments.only(self._taken.lacks(fragments.owners))):
            return fragments, np.empty((2, 0)), fragments.owners
        middles = fragments.centers()
        is_inside = self._polygon.contains(middles[0], middles[1])
        within = middles.copy()
        within[:, ~is_inside] = self._points_in_region(fragments.only(~is_inside))
        overlaps = ~np.isnan(within[0])
        fragments, is_inside = fragments.only(overlaps), is_inside[overlaps]
        points, within = middles[:, overlaps], within[:, overlaps]

        occluders = yield from self._cast(points, fragments.owners, nearest=True)
        again = np.flatnonzero((occluders == NOTHING) & ~is_inside)
        points[:, again] = within[:, again]
        second_rays = self._cast(points[:, again], fragments.owners[again], nearest=True)
        occluders[again] = yield from scaled(second_rays, 1, 0)
        self._taken.add(fragments.owners.compress(occluders == NOTHING))
        is_open = self._taken.lacks(fragments.owners)
        return fragments.only(is_open), points[:2, is_open], occluders[is_open]

    def _points_in_region(self, fragments: Fragments) -> Floats:
        """Return an (xyz, n) point of each fragment that is inside the region, or NaN."""
        points = np.full((3, len(fragments)), np.nan)
        fragment, corners = fragments.fans()
        for chunk in chunks(len(fragment)):
            labels = fragment[chunk]
            pieces = Pieces(labels, *corners[:, :, chunk], np.zeros(len(labels)))  # type: ignore[call-arg]
            piece, found, is_inside = sample_overlap(pieces, self._polygon, False)
            points[:, labels[piece[is_inside]]] = found[:, is_inside]
        return points

    def _cast(self, points: Floats, owners: Ints, nearest: bool) -> Task[Ints]:
        """Find what covers each of the (xyz, n) points, which lie on the triangles `owners`."""
        is_in_scene = self._subjects.instances is self._scene
        ignored = owners if is_in_scene else np.full_like(owners, NOTHING)
        return self._sightlines.occluders(points, ignored, nearest)

    def _uncovered(self, fragments: Fragments, points: Floats, occluders: Ints) -> Fragments:
        """Cut out of each fragment what its occluder hides, and return the rest that may show.

        `occluders` are ids, and `points` are the (2, n) screen positions at which they were found.
        """
        if self._scene.alpha_test:  # An occluder may have holes away from the point.
            behind_cutouts = fragments.owners.compress(self._scene.alpha_test.varies(occluders))
            self.is_unproved[self._taken.labels(behind_cutouts)] = True
        occluder = corners_in_view(self._scene, occluders, self._frustum)
        covered = corners_in_view(self._subjects.instances, fragments.owners, self._frustum)
        lines = occluded_area(occluder, covered, points, self._frustum.is_perspective)
        rest, parents = fragments.outside(lines)
        if not len(rest):
            return rest
        areas = rest.areas()
        areas_left = np.bincount(parents, areas, len(fragments)).astype(np.float64)
        is_slice = _are_slices(fragments, areas_left, occluder)
        rest.slices = np.where(is_slice, fragments.slices + 1, 0)[parents]
        has_area = areas > MARGIN / 100 * rest.lengths()
        return rest.only(has_area & ~self._sightlines.surely_hidden(*rest.bounds))

    def _sample(self, fragments: Fragments) -> Task[None]:
        """Cast a ray for each pixel of each fragment's length, as far as it is in the region."""
        self.is_unproved[self._taken.labels(fragments.owners)] = True
        fragments = fragments.only(self._taken.lacks(fragments.owners))
        for points, owners in fragments.points_along(2 * MAX_FRAGMENTS):
            is_wanted = self._polygon.contains(points[0], points[1])
            points, owners = points[:, is_wanted], owners[is_wanted]
            occluders = yield from self._cast(points, owners, nearest=False)
            self._taken.add(owners.compress(occluders == NOTHING))


def _are_thin(fragments: Fragments) -> Mask:
    """Flag the fragments whose mean width is less than that of a sliver."""
    return fragments.areas() < SLIVER_WIDTH * fragments.lengths()


@np.errstate(all="ignore")
def _are_slices(fragments: Fragments, areas_left: Floats, occluders: Floats) -> Mask:
    """Flag the slivers from which another sliver has cut only a thin slice.

    `occluders` is a result of `corners_in_view`.
    """
    areas = fragments.areas()
    is_slice = (areas - areas_left < SLICE_FRACTION * areas) & _are_thin(fragments)
    occluder_lengths = np.ptp(occluders[:2] / occluders[2], axis=1).max(axis=0)
    return np.asarray(is_slice & (occluder_lengths > SLIVER_LENGTH))


def _regrouped(parts: list[Fragments]) -> Iterator[Fragments]:
    """Join fragments into batches of MAX_FRAGMENTS, since rays cost least in large batches."""
    if sum(map(len, parts)):
        joined = Fragments.joined(parts)
        yield from map(joined.part, chunks(len(joined), MAX_FRAGMENTS))
