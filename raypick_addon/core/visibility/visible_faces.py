"""Which faces show within a region.

A ray goes to the middle of each triangle. If another covers it there, that one's shadow is cut
out, and each fragment that is left gets the same test, until one shows or none is left.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from ..mesh.hits import NOTHING
from ..mesh.triangles import NO_FACE
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, chunks, distinct
from ..numeric.progress import Progress, subtask
from ..raster.projection import EDGE_ON, Pieces, Projection
from ..raster.rasterizer import Rasterizer
from ..raster.screen_bounds import FLOAT32_ERROR
from ..regions.overlap import NUDGE, sample_overlap
from ..regions.polygon import Polygon
from .contours import Contours, are_sliced
from .fragments import Fragments, linear
from .occlusion_map import OcclusionMap, Outlines, outlines_of
from .shadows import MARGIN, shadow_lines
from .sightlines import Sightlines

# Cutting slivers with slivers would never end. A fragment that is thinner than the pixels of an
# image this much finer is looked at through those pixels instead, once that is the cheaper way.
FINENESS = 8
FIRST_LENGTH = 2
# So few fragments get some more cuts first.
FEW, FREE_CUTS = 2000, 8
MAX_FRAGMENTS = 1 << 19
MAX_CUTS = 200
# As a share of the way from a corner to the middle.
END_INSET = 1e-3

# Batches of points (x y z, n) with their owners.
_Points = Iterator[tuple[Floats, Ints]]


def visible_faces(
    rasterizer: Rasterizer,
    projections: list[Projection],
    polygon: Polygon,
    progress: Progress,
    one_each: bool = False,
) -> list[Mask]:
    """For each projection, a flag for each face. With `one_each`, one of an instance will do."""
    low, high = map(rasterizer.frustum.on_screen, (polygon.low, polygon.high))
    outlines: list[list[Outlines]] = [[] for _ in projections]
    for done, projection in enumerate(projections if (high > low).all() else ()):
        for step, batch in enumerate(outlines_of(projection, low, high, rasterizer.backfaces)):
            progress(0.3 * (done + step * CHUNK / len(projection.candidates)) / len(projections))
            outlines[done] += [batch] * bool(len(batch.triangles))
    if not any(outlines):
        return [np.zeros(0, bool) for _ in projections]
    occlusion = OcclusionMap([*chain(*outlines)], low, high, rasterizer.frustum)
    sight = Sightlines(rasterizer, projections, outlines, occlusion, one_each)
    del outlines
    search, done = _Search(rasterizer, sight, occlusion, polygon), 0
    share = 0.7 / max(1, sum(len(triangles) for _, triangles in sight.not_hidden()))
    for whole in search.whole_triangles():
        for stride in (256, 16) if one_each else ():
            search.glance(whole.repeated(np.arange(0, len(whole), stride)))
        search.settle(whole, subtask(progress, 0.3 + share * done, share * len(whole)))
        done += len(whole)
    progress(1)
    return sight.taken


class _Search:
    def __init__(
        self, rasterizer: Rasterizer, sight: Sightlines, occlusion: OcclusionMap, polygon: Polygon
    ) -> None:
        self._sight, self._map, self._polygon = sight, occlusion, polygon
        self._frustum, self._backfaces = rasterizer.frustum, rasterizer.backfaces
        self._low, self._high = map(self._frustum.on_screen, (polygon.low, polygon.high))

    def whole_triangles(self) -> Iterator[Fragments]:
        waiting: list[Fragments] = []
        for projection, triangles in self._sight.not_hidden():
            if (instance := projection.instance).is_occluder:
                continue
            triangles = distinct(triangles) if projection.is_clipped else triangles
            for pieces in projection.pieces(triangles[instance.mesh.faces[triangles] != NO_FACE]):
                facing = projection.facing(pieces)
                shows = (np.abs(facing) if self._backfaces else facing) > EDGE_ON
                owners = instance.ids(pieces.triangles)
                found = Fragments.of_pieces(pieces, owners, projection.is_perspective)
                inset = NUDGE + np.minimum(pieces.slack[shows], MARGIN)
                waiting.append(self._framed(found.only(shows), inset))
                if sum(map(len, waiting)) >= 2 * MAX_FRAGMENTS:
                    yield Fragments.joined(waiting)
                    waiting = []
        if waiting:
            yield Fragments.joined(waiting)

    def _framed(self, fragments: Fragments, inset: Floats) -> Fragments:
        """Within the view and the region's bounds."""
        (left, bottom), (right, top), lines = self._low, self._high, []
        for a, b, c in ((1, 0, -left), (-1, 0, right), (0, 1, -bottom), (0, -1, top)):
            if ((a + b) * fragments.corners[abs(b)] + c).min(initial=np.inf) < inset.max(initial=0):
                lines.append([np.full(len(inset), a), np.full(len(inset), b), c - inset])
        return fragments.cut(np.array(lines), True) if lines else fragments

    def glance(self, fragments: Fragments) -> None:
        """One ray each, which settles most objects before the bulk of their faces is looked at."""
        next(self._covered(fragments), None)

    def settle(self, whole: Fragments, progress: Progress) -> None:
        pending, thin, rounds = [(whole, 0, False)], [], 0
        while pending:
            fragments, cuts, is_split = pending.pop()
            progress(1 - 0.6**rounds)
            parts, slivers, rounds = [], [], rounds + 1
            for covered, points, covers in self._covered(fragments):
                is_thin = _is_thin(covered, cuts if len(fragments) > FEW else cuts - FREE_CUTS)
                thin.append(covered.only(is_thin))
                if is_thin.all():
                    continue
                covered, points = covered.only(~is_thin), points[:, ~is_thin]
                lines = self._shadows(covered, points, covers[~is_thin])
                if not is_split and (is_sliver := are_sliced(covered, points, lines)).any():
                    slivers.append(covered.only(is_sliver))
                    covered, lines = covered.only(~is_sliver), lines[..., ~is_sliver]
                parts.append(self._uncovered(covered, lines))
            pending += [(each, cuts + 1, is_split) for each in _regrouped(parts)]
            pending += [(self._at_contours(each), 0, True) for each in _regrouped(slivers)]
            if not pending or sum(map(len, thin)) > MAX_FRAGMENTS:
                self._cast_within_region(self._pixel_centers(thin, 1, FINENESS))
                thin = []

    def _covered(self, fragments: Fragments) -> Iterator[tuple[Fragments, Floats, Ints]]:
        """Batches of those still in doubt, each with a point and the triangle that covers it."""
        if not len(fragments := fragments.only(~self._sight.are_taken(fragments.owners))):
            return
        points, is_inside = self._point_in_each(fragments)
        covers = np.full(len(fragments), NOTHING, np.int64)
        covers[is_inside] = self._sight.cast(
            points.compress(is_inside, 1), fragments.owners[is_inside]
        )
        is_open = is_inside & ~self._sight.are_taken(fragments.owners)
        fragments, points, covers = fragments.only(is_open), points[:2, is_open], covers[is_open]
        for chunk in chunks(len(fragments), CHUNK // 4):
            yield fragments.part(chunk), points[:, chunk], covers[chunk]

    def _point_in_each(self, fragments: Fragments) -> tuple[Floats, Mask]:
        """(x y z, n), and whether the fragment touches the region, which then holds its point."""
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

    def _shadows(self, fragments: Fragments, points: Floats, covers: Ints) -> Floats:
        cover, covered = map(self._sight.corners, (covers, fragments.owners))
        return shadow_lines(cover, covered, points, self._frustum.is_perspective)

    @cached_property
    def _contours(self) -> Contours:
        return Contours(self._sight.not_hidden(), self._backfaces)

    def _at_contours(self, slivers: Fragments) -> Fragments:
        """Elsewhere only passing through a surface can bring one to light, so samples will do."""
        crossed, plain = self._contours.split(slivers)
        if len(plain):
            ends = [plain.near_corners(END_INSET), (plain.centers(), plain.owners)]
            self._cast_within_region(chain(ends, self._pixel_centers([plain], 1)))
        return crossed

    def _uncovered(self, fragments: Fragments, lines: Floats) -> Fragments:
        """What is left beside the shadows, and may show."""
        is_perspective = self._frustum.is_perspective
        if not len(rest := fragments.cut(lines, False)):
            return rest
        low, high = rest.bounds
        near = linear(low[2], is_perspective) * (1 - FLOAT32_ERROR)
        is_hidden = self._map.hides(self._map.lookups(low[:2], high[:2]), near)
        return rest.only(~is_hidden & (rest.areas() > MARGIN / 100 * np.maximum(*(high - low)[:2])))

    def _pixel_centers(self, parts: list[Fragments], *images: int) -> _Points:
        for fragments in _regrouped(parts):
            fragments = fragments.only(~self._sight.are_taken(fragments.owners))
            for times in images if len(fragments) else ():
                yield from fragments.lattice_points(times, MARGIN)

    def _cast_within_region(self, batches: _Points) -> None:
        found = []
        for batch in chain(batches, [None]):
            found += [batch] if batch else []
            if found and (not batch or sum(len(owners) for _, owners in found) > 2 * MAX_FRAGMENTS):
                points, owners = (np.concatenate(f, axis=-1) for f in zip(*found, strict=True))
                is_inside, found = self._polygon.contains(points[0], points[1]), []
                self._sight.cast(points.compress(is_inside, 1), owners.compress(is_inside))


def _is_thin(fragments: Fragments, cuts: int) -> Mask:
    """With each cut that did not settle it, a longer fragment is worth its rows of pixels."""
    if not 0 < cuts < MAX_CUTS:
        return np.full(len(fragments), cuts > 0)
    low, high = fragments.bounds
    length = np.maximum(*(high - low)[:2]) * FINENESS
    pixels = fragments.areas() * FINENESS**2
    return np.asarray((pixels <= length + 4) & (length <= FIRST_LENGTH * 4.0 ** (cuts - 1)))


def _regrouped(parts: list[Fragments]) -> Iterator[Fragments]:
    """Rays cost least in large batches."""
    if sum(map(len, parts)):
        joined = Fragments.joined(parts)
        yield from map(joined.part, chunks(len(joined), MAX_FRAGMENTS))
