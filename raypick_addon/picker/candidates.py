"""What a click could take at one point, in the order of stepping."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.geometry.view import frustum_of
from ..core.mesh.elements import ElementRef, Kind
from ..core.mesh.islands import island_centers, island_numbers
from ..core.numeric.arrays import Floats
from ..core.select.wires_near_point import Nearby, nearby, nearest
from ..core.trace.single_ray import RayHit, Trace, Vector
from ..core.visibility.points import are_covered
from .pipeline import Picker

# In pixels, as in Blender: how much worse off a selected element is under X-ray, and how much
# further from the cursor than the nearest another may be, to be its next step.
SELECTED_HANDICAP = 5
STEP_DISTANCE = 3
# In pixels: elements that are this close count as being on one ray.
SAME_SPOT = 1.0
MAX_STEPS = 256


class Candidate(NamedTuple):
    """`gap` is the distance from the cursor in pixels, and `primitive` what was met."""

    element: ElementRef
    primitive: int
    location: Vector
    distance: float
    is_covered: bool
    gap: float = 0.0
    hit: RayHit | None = None


def of_faces(found: Trace) -> list[Candidate]:
    return [
        Candidate(
            ElementRef("FACE", hit.instance, hit.face),
            hit.triangle,
            found.location(hit),
            found.distance(hit),
            found.is_blocked or number > 0,
            hit=hit,
        )
        for number, hit in enumerate(found.hits)
    ]


def of_nearby(picker: Picker, kind: Kind, found: Nearby, is_covered: list[bool]) -> list[Candidate]:
    """Make a candidate of the first point of each element."""
    origin, _ = frustum_of(picker.view).rays.at(*found.screen[:2])
    distances = np.linalg.norm(found.world - origin, axis=0)
    first: dict[ElementRef, Candidate] = {}
    fields = (*found[:4], found.world.T, distances)
    rows = zip(*(field.tolist() for field in fields), is_covered, strict=True)
    for instance, primitive, index, gap, location, distance, covered in rows:
        element = ElementRef(kind, instance, index)
        first.setdefault(
            element, Candidate(element, primitive, tuple(location), distance, covered, gap)
        )
    return list(first.values())


def nearest_wire(
    picker: Picker,
    kind: Kind,
    point: Floats,
    reach: float,
    through: bool,
    is_selected: Callable[[ElementRef], bool] | None = None,
) -> list[Candidate]:
    """Return the nearest vertex or edge, if any. With `is_selected`, prefer an unselected one."""
    found = nearest(picker.caster, kind, point, reach, through)
    if found is None:
        return []
    best = of_nearby(picker, kind, found, [False])
    if is_selected and is_selected(best[0].element):
        found = nearby(picker.caster, kind, point, min(reach, best[0].gap + SELECTED_HANDICAP))
        found = found.only(np.arange(min(MAX_STEPS, len(found.gap))))
        rivals = of_nearby(picker, kind, found, [False] * len(found.gap))
        best = [each for each in rivals if not is_selected(each.element)][:1] or best
    return best


def wire_steps(
    picker: Picker, first: Candidate, point: Floats, reach: float, one_ray: bool
) -> list[Candidate]:
    """Return `first`, and then from near to far the other elements in its spot.

    Unless `one_ray`, covered elements that are nearly as close to the cursor count too.
    """
    kind, caster = first.element.kind, picker.caster
    found = nearby(caster, kind, point, min(reach, first.gap + STEP_DISTANCE))
    found = found.only(np.arange(min(MAX_STEPS, len(found.gap))))
    spot = caster.frustum.project(np.array(first.location)[:, None])
    is_covered = are_covered(caster, found.world)
    is_step = (np.hypot(*(found.screen[:2] - spot)) <= SAME_SPOT) | (is_covered & (not one_ray))
    steps = of_nearby(
        picker, kind, found.only(np.flatnonzero(is_step)), is_covered[is_step].tolist()
    )
    others = [each for each in steps if each.element != first.element]
    return [first, *sorted(others, key=lambda each: (each.distance, each.element))]


def marked_if_covered(picker: Picker, candidate: Candidate) -> Candidate:
    is_covered = are_covered(picker.caster, np.array(candidate.location)[:, None])[0]
    return candidate._replace(is_covered=bool(is_covered))


def gap_to_center(picker: Picker, candidate: Candidate, point: Floats) -> float:
    """Return the pixels from a point to the element's centre: that of the copy which was met."""
    kind, number, index = candidate.element
    instance = picker.targets.instances.of_kind(kind)[number]
    which = instance.mesh.primitives_of(np.array([index]))
    islands = island_numbers(instance.mesh, which)
    own = which[islands == islands[which.searchsorted(candidate.primitive)]]
    center = island_centers(instance.mesh, own, np.zeros_like(own))
    with np.errstate(all="ignore"):
        gap = np.abs(frustum_of(picker.view).project(instance.to_world(center)) - point).sum()
    return float(np.nan_to_num(gap, nan=np.inf))
