"""What is under the cursor, as the highlight, a click, the list and a script all see it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import EDGE, FACE, OBJECT, VERT, ElementRef, Kind, Selection, merged
from ..core.numeric.arrays import Floats
from ..core.select.surface import Limits
from ..core.trace.single_ray import Trace, Vector, world_normal
from ..scene.adapters.base import WIRE_REACH, ExtentName, Name
from ..scene.edge_tags import Tag
from ..scene.modes import Mode
from ..scene.objects.origins import origins_of
from ..scene.owners import Owner
from . import candidates, face_dots, objects, stacks
from .candidates import Candidate
from .pipeline import Picker

IsSelected = Callable[[ElementRef], bool]


class PickQuery(NamedTuple):
    """What to pick at a pixel. `depth` counts from 0, the nearest.

    With `face_dots`, a face is picked by the dot at its centre, as Blender does under X-ray.
    `after` is what a click on this spot has just taken, where a repeated click goes on to the next.
    With `by_origin`, an object is picked by its origin, and not by what is drawn of it.
    """

    pixel: tuple[float, float]
    depth: int = 0
    through: bool = False
    ignore_backfaces: bool = False
    kinds: tuple[Kind, ...] = (FACE,)
    x_ray: bool = False
    reach: float = WIRE_REACH
    after: ElementRef | None = None
    face_dots: bool = False
    by_origin: bool = False

    @property
    def is_of_wholes(self) -> bool:
        return self.kinds == (OBJECT,)


class Extent(Enum):
    """How much a click takes, starting from the element under the cursor."""

    ELEMENT = auto()
    LOOP = auto()
    PATH = auto()
    GROUP = auto()
    BRUSH = auto()


class Grouping(NamedTuple):
    """How elements are gathered into groups, and the `kind` of element that is then selected."""

    name: ExtentName
    limits: Limits
    kind: Kind

    @property
    def member_kind(self) -> Kind:
        """The kind of element that the groups are made of."""
        if self.kind == OBJECT:
            return OBJECT
        return EDGE if self.name == "CHAIN" else FACE


class Groups(NamedTuple):
    """The members of the whole groups that a pick has reached."""

    grouping: Grouping
    members: Selection


@dataclass(frozen=True, eq=False)
class Pick:
    """The result of looking at one pixel. `candidates` are what stepping goes through.

    `widened` is what a click takes in place of the chosen candidate, if that is more: its `extent`,
    and the mirror images if `is_mirrored`. `own` is the part of that which the cursor is on,
    without mirror images or similar surfaces. With a `tag`, a click tags edges and does not select
    them. `removes` says that it would deselect or untag. `activates` is what becomes active, if
    that is not the chosen candidate.
    """

    query: PickQuery
    mode: Mode
    picker: Picker
    trace: Trace
    candidates: list[Candidate]
    seconds: float
    extent: Extent = Extent.ELEMENT
    widened: list[Selection] | None = None
    groups: Groups | None = None
    own: Selection | None = None
    is_mirrored: bool = False
    removes: bool = False
    tag: Tag | None = None
    activates: ElementRef | None = None

    @property
    def chosen(self) -> Candidate | None:
        return next(iter(self.candidates[self.query.depth :]), None)

    @property
    def taken(self) -> list[Candidate]:
        return self.candidates if self.query.through else self.candidates[self.query.depth :][:1]

    @property
    def selections(self) -> list[Selection]:
        if self.widened is not None or not self.taken:
            return self.widened or []
        groups = ((each.element.instance, [each.element.index]) for each in self.taken)
        return [merged(OBJECT if self.query.is_of_wholes else self.taken[0].element.kind, groups)]

    @property
    def is_next_in_turn(self) -> bool:
        """Whether this is another element than the one that a click here has just taken."""
        return self.mode.cycles and self.query.after is not None and len(self.candidates) > 1

    def name(self, candidate: Candidate) -> Name:
        return self.mode.name_of(self.picker.targets, candidate.element)

    def owner(self, candidate: Candidate) -> Owner:
        return self.picker.targets.owners[candidate.element.instance]

    def normal(self, candidate: Candidate) -> Vector:
        if hit := candidate.hit:
            return world_normal(self.picker.targets.instances[hit.instance], hit)
        return self.mode.normal_of(self.picker.targets, candidate.element)


def planes_of(query: PickQuery, view: View) -> Floats:
    """Return (k, 4) world planes around all that can bear on a pick."""
    frustum = frustum_of(view)
    if query.by_origin:  # An object may be far from its origin.
        return frustum.planes_around(*frustum.frame()[::2])
    radius = objects.SEARCH_RADIUS * query.reach / WIRE_REACH if query.is_of_wholes else query.reach
    point = np.add(query.pixel, 0.5)
    return frustum.planes_around(point - radius, point + radius)


def pick(mode: Mode, picker: Picker, query: PickQuery, find_all: bool = False) -> Pick:
    """Pick at a pixel. The search ends at the nearest unless the query or `find_all` needs more."""
    start = time.perf_counter()
    point = (query.pixel[0] + 0.5, query.pixel[1] + 0.5)
    find_all = find_all or query.through or query.depth > 0 or query.after is not None
    trace, found = candidates_at(picker, query, point, find_all, mode)
    elements = [each.element for each in found]
    if query.after in elements:
        query = query._replace(depth=(elements.index(query.after) + 1) % len(found))
    return Pick(query, mode, picker, trace, found, time.perf_counter() - start)


def candidates_at(
    picker: Picker,
    query: PickQuery,
    point: tuple[float, float],
    find_all: bool,
    mode: Mode | None = None,
) -> tuple[Trace, list[Candidate]]:
    """Find what is at a point. A script has no `mode`, and the selection then plays no part."""
    column = np.array(point)[:, None]
    if query.by_origin:
        found = objects.by_origin(picker, column, query.reach, origins_of(picker.targets))
        return picker.bare_ray_at(point), found
    has_faces = FACE in query.kinds or query.is_of_wholes
    find_all = find_all or bool(picker.targets.in_front) or bool(mode and mode.sees_through)
    trace = picker.ray_at(point, not find_all) if has_faces else picker.bare_ray_at(point)
    found = candidates.of_faces(trace)
    if mode and mode.sees_through:
        is_repeated = query.after is not None
        return trace, stacks.stack_at(mode, picker, column, found, query.x_ray, is_repeated)
    if query.is_of_wholes:
        return trace, objects.objects_at(picker, column, found, query.reach / WIRE_REACH)
    # Under X-ray, Blender prefers what is not selected, except for a repeated click.
    is_selected = None
    if mode and query.x_ray and query.after is None:
        is_selected = partial(mode.is_selected, picker.targets)
    if query.face_dots and FACE in query.kinds:
        found = _with_dots(picker, query, column, found, find_all, is_selected)
    return trace, _with_wires(picker, query, column, found, find_all, is_selected)


def _with_dots(
    picker: Picker,
    query: PickQuery,
    point: Floats,
    on_ray: list[Candidate],
    find_all: bool,
    is_selected: IsSelected | None,
) -> list[Candidate]:
    """Put the faces with the nearest dots before those on the ray."""
    dots = face_dots.nearest(picker, point, query.reach, is_selected)
    if not dots:
        return on_ray
    if not find_all:
        return dots[:1]
    if query.after is not None:  # A repeated click stays with the dots in its spot, as in Blender.
        return dots
    elements = {each.element for each in dots}
    return dots + [each for each in on_ray if each.element not in elements]


def _with_wires(
    picker: Picker,
    query: PickQuery,
    point: Floats,
    found: list[Candidate],
    find_all: bool,
    is_selected: IsSelected | None,
) -> list[Candidate]:
    """Try an edge and then a vertex, as Blender does. The last wins; each shortens the reach."""
    reach, through = query.reach, query.x_ray or query.through
    kinds = [kind for kind in (EDGE, VERT) if kind in query.kinds]
    for kind in kinds:
        if found:
            reach = min(query.reach / 2, candidates.gap_to_center(picker, found[0], point))
        found = candidates.nearest_wire(picker, kind, point, reach, through, is_selected) or found
    if find_all and kinds and not found:  # Stepping also reaches what is wholly covered.
        through = True
        found = candidates.nearest_wire(picker, kinds[-1], point, reach, True)
    if not found or found[0].element.kind == FACE:
        return found
    first = candidates.marked_if_covered(picker, found[0]) if through else found[0]
    return (
        candidates.wire_steps(picker, first, point, query.reach, through) if find_all else [first]
    )
