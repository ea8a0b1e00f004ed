"""What is under the cursor, as the highlight, a click, the list and a script all see it."""

import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.mesh.elements import EDGE, FACE, OBJECT, VERT, Element, Selection, merged
from ..core.select.surface import Limits
from ..core.trace.single_ray import Trace, Vector, world_normal
from ..scene import edit_mesh
from ..scene.cache import Owner
from . import candidates
from .candidates import Candidate
from .objects import objects_at
from .pipeline import Picker

# In pixels, before the interface scale, as in Blender.
REACH = 75.0


class Aim(NamedTuple):
    """What to pick. `depth` counts from 0, the nearest.

    `after` is what a click on this spot has just taken, where a repeated click goes on to the next.
    """

    pixel: tuple[float, float]
    depth: int = 0
    through: bool = False
    ignore_backfaces: bool = False
    kinds: tuple[str, ...] = (FACE,)
    x_ray: bool = False
    reach: float = REACH
    after: Element | None = None


@dataclass(frozen=True, eq=False)
class Pick:
    """`candidates` are what stepping goes through.

    `widened` is what a click takes in place of the chosen one: its loop, what a brush covers,
    or its surface within `limits`.
    """

    aim: Aim
    picker: Picker
    trace: Trace
    candidates: list[Candidate]
    seconds: float
    widened: list[Selection] | None = None
    limits: Limits | None = None

    @property
    def chosen(self) -> Candidate | None:
        return next(iter(self.candidates[self.aim.depth :]), None)

    @property
    def taken(self) -> list[Candidate]:
        return self.candidates if self.aim.through else self.candidates[self.aim.depth :][:1]

    @property
    def selections(self) -> list[Selection]:
        if self.widened is not None or not self.taken:
            return self.widened or []
        groups = ((each.element.instance, [each.element.index]) for each in self.taken)
        return [merged(OBJECT if self.is_of_objects else self.taken[0].element.kind, groups)]

    @property
    def is_of_objects(self) -> bool:
        return self.aim.kinds == (OBJECT,)

    def owner(self, candidate: Candidate) -> Owner:
        return self.picker.targets.owners[candidate.element.instance]

    def normal(self, candidate: Candidate) -> Vector:
        if hit := candidate.hit:
            return world_normal(self.picker.targets.instances[hit.instance], hit)
        kind, _, index = candidate.element
        return (
            (0, 0, 1)
            if self.is_of_objects
            else edit_mesh.normal_of(self.owner(candidate), kind, index)
        )


def pick(picker: Picker, aim: Aim, find_all: bool = False) -> Pick:
    """Looks no further than the nearest unless the aim or `find_all` needs it."""
    start, point = time.perf_counter(), (aim.pixel[0] + 0.5, aim.pixel[1] + 0.5)
    find_all = find_all or aim.through or aim.depth > 0 or aim.after is not None
    trace, found = candidates_at(picker, aim, point, find_all)
    elements = [each.element for each in found]
    if aim.after in elements:
        aim = aim._replace(depth=(elements.index(aim.after) + 1) % len(found))
    return Pick(aim, picker, trace, found, time.perf_counter() - start)


def candidates_at(
    picker: Picker, aim: Aim, point: tuple[float, float], find_all: bool
) -> tuple[Trace, list[Candidate]]:
    has_faces = FACE in aim.kinds or OBJECT in aim.kinds
    find_all = find_all or bool(picker.targets.in_front)
    trace = picker.ray_at(point, not find_all) if has_faces else picker.bare_ray_at(point)
    found, column = candidates.of_faces(trace), np.array(point)[:, None]
    if OBJECT in aim.kinds:
        return trace, objects_at(picker, column, found, aim.reach / REACH)
    return trace, _with_wires(picker, aim, column, found, find_all)


def _with_wires(
    picker: Picker, aim: Aim, point: np.ndarray, found: list[Candidate], find_all: bool
) -> list[Candidate]:
    """As in Blender: face, edge, vertex. The last found wins, and each shortens the reach."""
    reach, through = aim.reach, aim.x_ray or aim.through
    is_selected = partial(_is_selected, picker) if aim.x_ray and aim.after is None else None
    kinds = [kind for kind in (EDGE, VERT) if kind in aim.kinds]
    for kind in kinds:
        if found:
            reach = min(aim.reach / 2, candidates.gap_to_center(picker, found[0], point))
        found = candidates.nearest_wire(picker, kind, point, reach, through, is_selected) or found
    if find_all and kinds and not found:  # Stepping also reaches what is wholly covered.
        through, found = True, candidates.nearest_wire(picker, kinds[-1], point, reach, True)
    if not found or found[0].hit:
        return found
    first = candidates.marked_if_covered(picker, found[0]) if through else found[0]
    return candidates.wire_steps(picker, first, point, aim.reach, through) if find_all else [first]


def _is_selected(picker: Picker, element: Element) -> bool:
    owner = picker.targets.owners[element.instance]
    return bool(edit_mesh.elements_of(owner, element.kind)[element.index].select)
