"""The wholes at a point of the screen where nothing covers anything, as with bones."""

from bisect import bisect_left

import numpy as np

from ..core.mesh.elements import ICON, OBJECT, RIM, ElementRef, Kind
from ..core.numeric.arrays import Floats, run_starts
from ..core.select.wires_near_point import in_square
from ..scene.modes import Mode
from .candidates import Candidate, of_nearby
from .pipeline import Picker

# In pixels: the radius of the dot that Blender draws at a joint of a stick bone.
DOT_RADIUS = 4


def stack_at(
    mode: Mode,
    picker: Picker,
    point: Floats,
    on_ray: list[Candidate],
    x_ray: bool,
    is_repeated: bool,
) -> list[Candidate]:
    """Return what a click at a (2, 1) point takes, and then the other wholes within reach.

    For a repeated click, return those that it goes through in turn, from near to far.
    """
    targets = picker.targets
    near = [each for kind in (RIM, ICON) for each in _near(picker, kind, point, mode.reaches)]

    def square(each: Candidate) -> int:
        return bisect_left(mode.reaches, each.gap)

    by_owner: dict[int, Candidate] = {}
    for each in sorted(on_ray + near, key=lambda each: (square(each), each.distance)):
        whole = each._replace(
            element=ElementRef(OBJECT, each.element.instance, 0), is_covered=False
        )
        by_owner.setdefault(targets.owner_numbers[each.element.instance], whole)
    found = list(by_owner.values())
    nearest = [each for each in found if square(each) == square(found[0])]
    if is_repeated or not found:
        return nearest
    first = mode.first_choice(targets, [each.element for each in nearest], x_ray)
    return sorted(found, key=lambda each: each.element != first)


def _near(picker: Picker, kind: Kind, point: Floats, reaches: tuple[int, ...]) -> list[Candidate]:
    """Return for each instance its frontmost wire of one kind in the smallest square it enters."""
    if not picker.targets.instances.of_kind(kind).primitive_count:
        return []
    radius = DOT_RADIUS if kind == ICON else 0
    corner = point - 0.5  # Blender's squares are centred on the corner of the cursor's pixel.
    found = in_square(picker.caster, kind, corner, reaches[-1] + radius)
    found = found._replace(gap=found.gap - radius)
    order = np.lexsort((found.screen[2], np.searchsorted(reaches, found.gap), found.instance))
    found = found.only(order[run_starts(found.instance[order])])
    return of_nearby(picker, OBJECT, found, [False] * len(found.gap))
