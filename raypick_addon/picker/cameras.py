"""The rays of a script's view. They go through the picker, or for a panorama as free rays."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..core.geometry.clipping import keeps
from ..core.geometry.lenses import Lens
from ..core.geometry.rays import lengths
from ..core.geometry.view import LensCamera, View, frustum_of, lens_of
from ..core.mesh.hit_filter import RayHits
from ..core.mesh.hits import Hits
from ..core.mesh.numbering import NOTHING, instance_of
from ..core.numeric.arrays import (
    SLACK,
    Floats,
    Ints,
    Mask,
    chunks,
    distinct,
    gather,
    pair_keys,
    pairs_of,
)
from ..core.numeric.checks import RayArguments
from ..core.raster.samples import LoosePoints, Samples, ScatteredPoints, even_groups
from ..core.trace.many_rays import RAYS_AT_ONCE
from ..core.visibility.points import lie_on
from ..core.visibility.view_caster import (
    MAX_SAMPLES_AT_ONCE,
    check_image_size,
    pixel_centers,
    pixel_tiles,
)
from . import many, results
from .pipeline import Picker, free_ray
from .results import FaceMap, Hit, face_map_of
from .subjects import Subjects

# Up to this many points, single picks are quicker than setting up a batch.
MAX_SINGLE_PICKS = 8

# Returns the x and the y of the screen positions with those numbers.
Positions = Callable[[Ints], Floats | tuple[Floats, Floats]]


class _Undistorted(NamedTuple):
    """Where a pinhole camera sees the pixels of a distorted one, as (2, n) and as samples."""

    crop: tuple[int, int, int, int]
    points: Floats
    groups: list[ScatteredPoints | LoosePoints]


# Finding them takes longer than the image does. They go when the last view with that lens goes.
_LAST_PIXELS: WeakKeyDictionary[Lens, _Undistorted] = WeakKeyDictionary()


def camera_for(subjects: Subjects, view: View, backfaces: bool) -> "Camera":
    """Return what casts the rays of that view at those subjects."""
    lens = lens_of(view)
    if lens is None:
        return _Frustum(subjects, view, backfaces)
    return (_Lens if lens.lens.is_panoramic else _Distorted)(subjects, view, lens, backfaces)


class _Frustum:
    def __init__(self, subjects: Subjects, view: View, backfaces: bool) -> None:
        self._subjects = subjects
        self._frustum = frustum_of(view)
        self._picker = Picker(subjects.targets, view, backfaces)

    def hits_at(self, point: tuple[float, float], nearest_only: bool) -> list[Hit]:
        return results.describe(self._subjects, self._picker.ray_at(point, nearest_only))

    def image(self, crop: tuple[int, int, int, int]) -> FaceMap:
        pixels = pixel_centers(*crop)
        hits = self._picker.caster.image(pixels)
        return self._face_map(hits, pixels.size[::-1], pixels.positions)

    def at_pixels(self, pixels: _Undistorted) -> FaceMap:
        """Return the image of a distorted lens, whose pinhole camera this is."""
        points, (_, _, width, height) = pixels.points, pixels.crop
        hits = self._picker.caster.in_groups(pixels.groups, width * height)
        return self._face_map(hits, (height, width), lambda rays: gather(points, rays))

    def at_points(self, points: Floats, shape: tuple[int, ...]) -> FaceMap:
        """Return the nearest hits at (2, n) screen positions, which may be NaN."""
        hits = Hits.misses(points.shape[1])
        usable = np.flatnonzero(~np.isnan(points).any(axis=0))
        if len(usable) <= MAX_SINGLE_PICKS:
            for number in usable.tolist():
                x, y = points[:, number].tolist()
                trace = self._picker.ray_at((x, y), nearest_only=True)
                if trace.hits:
                    hit = trace.hits[0]
                    hits.face[number], hits.instance[number] = hit.face, hit.instance
                    hits.distance[number], hits.triangle[number] = trace.distance(hit), hit.triangle
        else:
            found = self._picker.caster.at_points(gather(points, usable))
            for column, values in zip(hits, found, strict=True):
                column[usable] = values
        return self._face_map(hits, shape, lambda rays: gather(points, rays))

    def _face_map(self, hits: Hits, shape: tuple[int, ...], positions: Positions) -> FaceMap:
        frustum = self._frustum
        results.warn_of_doubts(self._subjects, hits)

        def locate(rays: Ints) -> Floats:
            origin, direction = frustum.rays.at(*positions(rays))
            return np.asarray(
                origin + direction * (gather(hits.distance, rays) / lengths(direction))
            )

        return face_map_of(self._subjects, hits, shape, locate, frustum.depths)

    def are_visible(self, points: Floats) -> Mask:
        """Return whether each of the finite (3, n) world points is in the view and not covered."""
        is_visible = self._picker.points_visible(points)
        if self._subjects.contents and self._subjects.contents.has_doubts:
            self._look_at_what_hides(points[:, ~is_visible])
        return is_visible

    def _look_at_what_hides(self, points: Floats) -> None:
        """Warn if an unreadable material is the first thing in front of any of some points."""
        frustum = self._frustum
        points = points[:, keeps(frustum.planes_around(*frustum.frame()[::2]), points)]
        hits = self._picker.caster.at_points(frustum.project(points))
        results.warn_of_doubts(self._subjects, hits)

    def all_hits(self) -> Iterator[Iterator[RayHits]]:
        """Yield for each part of the image its batches of hits, the covered ones included."""
        for _, tile in pixel_tiles(pixel_centers(0, 0, self._frustum.width, self._frustum.height)):
            yield self.all_hits_at(tile)

    def all_hits_at(self, samples: Samples) -> Iterator[RayHits]:
        return (
            hits for _, hits in self._picker.caster.hits(samples, np.full(samples.count, np.inf))
        )


class _Lens:
    """It has the methods of `_Frustum`."""

    def __init__(self, subjects: Subjects, view: View, lens: LensCamera, backfaces: bool) -> None:
        self._subjects = subjects
        self._view = view
        self._lens = lens
        self._backfaces = backfaces

    def hits_at(self, point: tuple[float, float], nearest_only: bool) -> list[Hit]:
        origin, direction, near, far = self._lens.rays(np.array(point)[:, None])
        if np.isnan(direction).any():
            return []
        trace = free_ray(
            self._subjects.targets,
            origin[:, 0],
            direction[:, 0],
            backfaces=self._backfaces,
            nearest_only=nearest_only,
            distances=(near[0], far[0]),
        )
        return results.describe(self._subjects, trace)

    def image(self, crop: tuple[int, int, int, int]) -> FaceMap:
        check_image_size(*crop[2:], "view")
        pixels = pixel_centers(*crop)
        batches = self._chunks(pixels.count, pixels.positions)
        return many.nearest(self._subjects, batches, pixels.size[::-1], self._lens.depths)

    def at_points(self, points: Floats, shape: tuple[int, ...]) -> FaceMap:
        batches = self._chunks(points.shape[1], lambda rays: gather(points, rays))
        return many.nearest(self._subjects, batches, shape, self._lens.depths)

    def _chunks(self, count: int, positions: Positions) -> Iterator[many.RayChunk]:
        for chunk in chunks(count, RAYS_AT_ONCE):
            points = np.array(positions(np.arange(chunk.start, chunk.stop)))
            for each in self._from_the_eye(*self._lens.rays(points)[1:]):
                yield each._replace(numbers=each.numbers + chunk.start)

    def _from_the_eye(
        self, directions: Floats, near: Floats, far: Floats
    ) -> Iterator[many.RayChunk]:
        origins = np.broadcast_to(self._lens.eye.T, directions.T.shape)
        rays = RayArguments(origins, directions.T, near, far, near.shape)
        return many.chunks_of(self._subjects, rays, self._backfaces)

    def are_visible(self, points: Floats) -> Mask:
        lens = self._lens
        x, y, depths = self._lens.to_screen(points)
        is_visible = (x >= 0) & (x <= self._view.width) & (y >= 0) & (y <= self._view.height)
        is_visible &= (depths >= lens.near) & (depths <= lens.far) & (depths > 0)
        shown = np.flatnonzero(is_visible)
        offsets = gather(points, shown) - lens.eye
        distances = lengths(offsets)
        near = lens.near * distances / depths[shown]
        for numbers, tracer, *ray in self._from_the_eye(offsets, near, distances * (1 - SLACK)):
            ids = tracer.nearest(*ray)[1]
            blocked = shown[numbers[ids != NOTHING]]
            ids = ids[ids != NOTHING]
            if len(ids):
                is_visible[blocked] = lie_on(tracer.instances, ids, gather(points, blocked), True)
                if self._subjects.contents:
                    self._subjects.contents.warn_of(ids[~is_visible[blocked]])
        return is_visible

    def all_hits(self) -> Iterator[Iterator[RayHits]]:
        pixels = pixel_centers(0, 0, self._view.width, self._view.height)
        for _, tracer, origin, direction in self._chunks(pixels.count, pixels.positions):
            yield iter([tracer.all_hits(origin, direction)])


class _Distorted(_Lens):
    """Its rays are those of a frustum at other screen positions, so they can be rasterized."""

    @cached_property
    def _pinhole(self) -> _Frustum:
        return _Frustum(self._subjects, self._lens.pinhole, self._backfaces)

    def hits_at(self, point: tuple[float, float], nearest_only: bool) -> list[Hit]:
        x, y = self._lens.undistorted(np.array(point)[:, None])[:, 0].tolist()
        return [] if math.isnan(x) else self._pinhole.hits_at((x, y), nearest_only)

    def image(self, crop: tuple[int, int, int, int]) -> FaceMap:
        check_image_size(*crop[2:], "view")
        return self._pinhole.at_pixels(self._pixels(crop))

    def _pixels(self, crop: tuple[int, int, int, int]) -> _Undistorted:
        known = _LAST_PIXELS.get(self._lens.lens)
        if known is None or known.crop != crop:
            pixels = pixel_centers(*crop)
            points = self._lens.undistorted(np.array(pixels.positions(np.arange(pixels.count))))
            usable = np.flatnonzero(~np.isnan(points[0]))
            groups = list(even_groups(gather(points, usable), MAX_SAMPLES_AT_ONCE))
            for group in groups:
                group.order = gather(usable, group.order)
            known = _LAST_PIXELS[self._lens.lens] = _Undistorted(crop, points, groups)
        return known

    def at_points(self, points: Floats, shape: tuple[int, ...]) -> FaceMap:
        return self._pinhole.at_points(self._lens.undistorted(points), shape)

    def all_hits(self) -> Iterator[Iterator[RayHits]]:
        pixels = self._pixels((0, 0, self._view.width, self._view.height))
        return map(self._pinhole.all_hits_at, pixels.groups)


Camera = _Frustum | _Lens


def pixel_counts(subjects: Subjects, view: View, backfaces: bool) -> tuple[Ints, Ints]:
    """Return for each instance the pixels where it is nearest, and those where it is at all."""
    camera = camera_for(subjects, view, backfaces)
    count = subjects.targets.instances.count
    nearest = camera.image((0, 0, view.width, view.height)).instance
    visible = np.bincount(nearest[nearest != NOTHING], minlength=count).astype(np.int64)
    whole = np.zeros(count, np.int64)
    for batches in camera.all_hits():
        pairs = [distinct(pair_keys(instance_of(hits.ids), hits.rays)) for hits in batches]
        if pairs:
            numbers, _pixels = pairs_of(distinct(np.concatenate(pairs)))
            whole += np.bincount(numbers, minlength=count)
    return visible, whole
