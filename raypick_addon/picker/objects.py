"""The objects at a point of the screen, by their surfaces, their lines and their icons."""

import numpy as np

from ..core.geometry.clipping import keeps
from ..core.geometry.view import frustum_of
from ..core.mesh.elements import ICON, LINE, OBJECT, RIM, ElementRef, Kind
from ..core.numeric.arrays import Floats, Ints, run_starts, sort_order
from ..core.select.wires_near_point import nearby
from ..core.visibility.points import are_covered
from ..scene.objects.origins import Origins
from ..scene.owners import Owner
from .candidates import Candidate, of_nearby
from .pipeline import Picker

# In pixels, as in Blender: a line this near wins over a surface, and one within reach over nothing.
NEAR, REACH = 5.5, 14.5
ICON_RADIUS = 10
SEARCH_RADIUS = REACH + ICON_RADIUS + 1
POINTS_PER_INSTANCE = 8
# As in Blender: how much further than a vertex an origin is found, and by how many pixels that of
# the active object is worse off, so that another click takes another object.
ORIGIN_REACH = 4 / 3
ACTIVE_HANDICAP = 10


def _first_few(instances: Ints) -> Ints:
    """Return the places of the first few entries of each instance."""
    order = sort_order(instances)
    starts = run_starts(instances[order])
    ranks = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    return np.sort(order[ranks < POINTS_PER_INSTANCE])


def _by_wires(picker: Picker, kind: Kind, point: Floats, scale: float) -> list[Candidate]:
    """Return the objects with a line or an icon near the point.

    A `gap` is measured from the rim of an icon, and in squares around the point as Blender's is.
    """
    if not picker.targets.instances.of_kind(kind).primitive_count:
        return []
    radius = ICON_RADIUS * scale * (kind == ICON)
    found = nearby(picker.caster, kind, point, 2 * (REACH + radius), all_along=True)
    found = found._replace(gap=np.abs(found.screen[:2] - point).max(axis=0, initial=0) - radius)
    found = found.only(np.flatnonzero(found.gap < REACH))
    if not len(found.gap):
        return []
    found = found.only(_first_few(found.instance))
    is_covered = are_covered(picker.caster, found.world)
    is_covered &= ~np.isin(found.instance, picker.targets.in_front)
    order = np.lexsort((found.gap, is_covered, found.gap >= NEAR))
    found = found.only(order)._replace(element=np.zeros_like(order))
    return of_nearby(picker, OBJECT, found, is_covered[order].tolist())


def objects_at(
    picker: Picker, point: Floats, surfaces: list[Candidate], scale: float
) -> list[Candidate]:
    """Return each object once: those In Front, then lines that show, then all else by depth."""
    wires = [each for kind in (LINE, RIM, ICON) for each in _by_wires(picker, kind, point, scale)]
    near = [each for each in wires if each.gap < NEAR]
    if not (near or surfaces):
        near = [each for each in wires if not each.is_covered]
    in_front = picker.targets.in_front
    surfaces = [
        each._replace(is_covered=False) if each.element.instance in in_front else each
        for each in surfaces
    ]

    def rank(each: Candidate) -> tuple[bool, bool, bool, float]:
        is_behind = each.element.instance not in in_front
        return is_behind, each.is_covered, not each.is_covered and bool(each.hit), each.distance

    nearest: dict[Owner, Candidate] = {}
    for each in sorted(near + surfaces, key=rank):
        nearest.setdefault(picker.targets.owners[each.element.instance], each)
    return list(nearest.values())


def by_origin(picker: Picker, point: Floats, reach: float, origins: Origins) -> list[Candidate]:
    """Return the object whose origin is nearest to a (2, 1) point, as Blender's Ctrl+click does."""
    frustum = frustum_of(picker.view)
    shown = np.flatnonzero(keeps(frustum.planes, origins.positions))
    pixels = frustum.project(origins.positions[:, shown])
    gaps = np.abs(pixels - point).sum(axis=0) + ACTIVE_HANDICAP * origins.is_active[shown]
    if not len(shown) or gaps.min() >= reach * ORIGIN_REACH:
        return []
    best = gaps.argmin()
    location = origins.positions[:, shown[best]]
    distance = np.linalg.norm(location - frustum.rays.at(*pixels[:, [best]])[0][:, 0])
    element = ElementRef(OBJECT, int(origins.instances[shown[best]]), 0)
    return [Candidate(element, 0, tuple(location.tolist()), float(distance), False, gaps[best])]
