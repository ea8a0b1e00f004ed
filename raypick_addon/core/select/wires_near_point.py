"""The vertices, edges or lines near a point of the screen, by Manhattan distance as in Blender."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..mesh.elements import Kind
from ..mesh.numbering import instance_of, primitive_of
from ..numeric.arrays import CHUNK, Floats, Ints, Mask, expand, gather
from ..raster.wires import ScreenWires, project_ids
from ..trace.candidates import ids_within, instances_within
from ..visibility.points import are_covered
from ..visibility.view_caster import ViewCaster

# In pixels. A segment is looked at from this far within its ends, which others may share.
CLEAR_OF_ENDS = 1.5
MIN_SPACING = 2.0
SAMPLES_ACROSS = 24
FIRST_BATCH = 12
# The first search has this radius over the root of the count, which finds a few on a whole model.
FIRST_RADIUS = 1500
GROWTH = 4

_Sampler = Callable[[ScreenWires, Floats, float], tuple[Ints, Floats, Floats]]


class Nearby(NamedTuple):
    """Points on wires, nearest to the cursor first. `gap` is that distance in pixels.

    `world` is (3, n) and `screen` is (xyt, n). The other fields are (n,).
    """

    instance: Ints
    primitive: Ints
    element: Ints
    gap: Floats
    world: Floats
    screen: Floats

    def only(self, which: Ints) -> "Nearby":
        """Return the points at those indices."""
        return Nearby(*(gather(field, which) for field in self))


def nearby(
    caster: ViewCaster, kind: Kind, point: Floats, radius: float, all_along: bool = False
) -> Nearby:
    """Return the closest point of each wire within `radius` pixels of the (2, 1) point.

    With `all_along`, other points of each segment come too, in case the closest one is covered.
    """
    found = _search(caster, kind, point, radius, partial(_near_points, all_along=all_along))
    # Rounded, so that of those on one ray the nearest comes first.
    keys = found.element, found.instance, found.screen[2], np.round(found.gap, 2)
    return found.only(np.lexsort(keys))


def in_square(caster: ViewCaster, kind: Kind, point: Floats, reach: float) -> Nearby:
    """Return a point of each wire that enters a square around the (2, 1) point, in no order.

    Its `gap` is half the side of the smallest such square that the wire touches.
    """
    return _search(caster, kind, point, reach, _points_in_square)


def _search(
    caster: ViewCaster, kind: Kind, point: Floats, radius: float, sample: _Sampler
) -> Nearby:
    none = np.empty(0, np.int64)
    frustum = caster.frustum
    found = [Nearby(none, none, none, np.empty(0), np.empty((3, 0)), np.empty((3, 0)))]
    bounds = point[:, 0] - radius, point[:, 0] + radius
    instances = caster.instances.of_kind(kind)
    planes = frustum.planes_around(*bounds)
    for ids in _joined(ids_within(instances, instances_within(instances, planes), planes)):
        wires = project_ids(instances, frustum, ids)
        which, fractions, gaps = sample(wires, point, radius)
        world = wires.point_at(which, fractions, frustum.is_perspective)
        near = wires.primitives[which]
        labels = instance_of(near), primitive_of(near), instances.elements(near)
        found.append(Nearby(*labels, gaps, world, frustum.to_screen(world)))
    if len(found) <= 2:
        return found[-1]
    return Nearby(*(np.concatenate(field, axis=-1) for field in zip(*found, strict=True)))


def _joined(batches: Iterable[Ints]) -> Iterator[Ints]:
    """Join small batches of ids, since each batch costs as much as thousands of its wires."""
    waiting: list[Ints] = []
    for ids in batches:
        waiting.append(ids)
        if sum(map(len, waiting)) >= CHUNK:
            yield np.concatenate(waiting)
            waiting = []
    if waiting:
        yield np.concatenate(waiting)


@np.errstate(all="ignore")
def _points_in_square(
    wires: ScreenWires, point: Floats, reach: float
) -> tuple[Ints, Floats, Floats]:
    """As `_near_points`. A growing square meets a line first with a corner, on a diagonal."""
    start = wires.screen[:2, 0] - point
    step = wires.screen[:2, -1] - wires.screen[:2, 0]
    signs = np.where(step[0] * step[1] > 0, 1, -1)
    fractions = np.nan_to_num(-(start[0] + signs * start[1]) / (step[0] + signs * step[1])).clip(
        0, 1
    )
    gaps = np.abs(start + step * fractions).max(axis=0, initial=0)
    which = np.flatnonzero(gaps <= reach)
    return which, fractions[which], gaps[which]


def _near_points(
    wires: ScreenWires, point: Floats, radius: float, all_along: bool
) -> tuple[Ints, Floats, Floats]:
    """Return the wire, the fraction of its length and the gap of each sample within the radius."""
    start = wires.screen[:2, 0] - point
    which: Ints = np.arange(start.shape[1])
    fractions = np.zeros(len(which))
    if wires.screen.shape[1] > 1:
        step = wires.screen[:2, 1] - wires.screen[:2, 0]
        length = np.maximum(np.hypot(*step), 1e-9)
        inset = np.minimum(CLEAR_OF_ENDS / length, 0.5)
        fractions = (-(start * step).sum(axis=0) / length**2).clip(inset, 1 - inset)
        if all_along and length.max(initial=0) > 2 * CLEAR_OF_ENDS + MIN_SPACING:
            spacing = max(MIN_SPACING, 2 * radius / SAMPLES_ACROSS) / length
            before, after = (
                np.minimum(room / spacing, SAMPLES_ACROSS // 2).astype(np.int64)
                for room in (fractions - inset, 1 - inset - fractions)
            )
            which, place = expand(-before, before + after + 1)
            fractions = fractions[which] + place * spacing[which]
        start = gather(start, which) + gather(step, which) * fractions
    gaps = np.abs(start[0]) + np.abs(start[1])
    is_near = np.flatnonzero(gaps < radius)
    return which[is_near], fractions[is_near], gaps[is_near]


def nearest(
    caster: ViewCaster, kind: Kind, point: Floats, reach: float, through: bool
) -> Nearby | None:
    """Return the nearest point of a wire within reach that is not covered, or None.

    With `through` it may be covered. The search widens in steps, since a dense mesh has thousands
    of wires within reach.
    """
    count = caster.instances.of_kind(kind).primitive_count
    inner = 0.0
    radius = FIRST_RADIUS / math.sqrt(count + 1)
    while count and inner < reach:
        radius = min(radius, reach)
        found = nearby(caster, kind, point, radius, all_along=not through)
        first, size = 0, FIRST_BATCH
        while first < len(found.gap):
            batch = found.world[:, first : first + size]
            is_open: Mask = np.ones(1, bool) if through else ~are_covered(caster, batch)
            if is_open.any():
                return found.only(first + np.flatnonzero(is_open)[:1])
            first, size = first + size, size * GROWTH**2
        inner, radius = radius, radius * GROWTH
    return None
