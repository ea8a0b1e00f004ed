"""What a box, a lasso or a brush takes, under the options of the tool."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ..core.geometry.view import frustum_of
from ..core.mesh.elements import EDGE, FACE, OBJECT, Kind, Selection, merged
from ..core.numeric.arrays import Floats
from ..core.numeric.progress import Task, scaled
from ..core.regions.rules import Rule
from ..scene import selection
from ..scene.adapters.base import Symmetry
from ..scene.modes import Mode
from . import grouping, widening
from .cursor import Grouping
from .pipeline import Picker, Region, regions_of

# "AUTO" follows Blender. "WINDOW" and "CROSSING" are the two directions of a drag in CAD programs:
# they enclose and touch like "ENCLOSE" and "TOUCH", but with no exception for edges or objects.
DragRule = Rule | Literal["AUTO", "WINDOW", "CROSSING"]


class ShapeOptions(NamedTuple):
    """`grouping` widens the result to whole groups. `is_stroke` says that the shape is a brush."""

    kinds: tuple[Kind, ...]
    operation: selection.Operation = "SET"
    rule: DragRule = "TOUCH"
    through: bool = False
    x_ray: bool = False
    exact: bool = True
    grouping: Grouping | None = None
    symmetry: Symmetry = ()
    is_stroke: bool = False


class ShapeSearch:
    """The search for one shape in one view. A brush may go on adding polygons to it."""

    def __init__(self, picker: Picker, mode: Mode, options: ShapeOptions) -> None:
        targets = grouping.pickable(mode, picker.targets, options.grouping)
        self._picker = replace(picker, targets=targets)
        self._mode = mode
        self._options = options
        self._regions = [
            region
            for kind in ((options.grouping.member_kind,) if options.grouping else options.kinds)
            for region in self._regions_for(kind, self._rule_for(kind))
        ]

    def _rule_for(self, kind: Kind) -> Rule:
        rule = self._options.rule
        if rule == "AUTO":  # Under X-ray, Blender goes by the dots of the faces.
            return "CENTER" if kind == FACE and self._options.x_ray else "TOUCH"
        if rule == "WINDOW":
            return "ENCLOSE"
        return "TOUCH" if rule == "CROSSING" else rule

    def _regions_for(self, kind: Kind, rule: Rule, through: bool = False) -> list[Region]:
        through = through or self._options.through or self._options.x_ray or self._mode.sees_through
        return regions_of(self._picker, (kind,), rule, through, self._options.exact)

    def search(self, polygons: list[Floats]) -> Task[list[Selection]]:
        """Find what these (n, 2) polygons take."""
        options = self._options
        fraction = 0.9 / len(self._regions)
        taken = []
        for done, region in enumerate(self._regions):
            taken.append(
                (yield from scaled(self._search(region, polygons), done * fraction, fraction))
            )
        if options.kinds == (OBJECT,):
            if options.rule == "WINDOW":
                taken = yield from scaled(self._enclosed_wholes(taken, polygons[0]), 0.9, 0.1)
            found = (group for each in taken for group in each.indices.items())
            taken = self._mode.taken_by_shape(self._picker.targets, [merged(OBJECT, found)])
        if options.grouping:
            taken = [(yield from scaled(self._whole_groups(taken[0], polygons), 0.9, 0.1))]
        return widening.mirrored(self._mode, self._picker.targets, taken, options.symmetry)

    def _search(self, region: Region, polygons: list[Floats]) -> Task[Selection]:
        """As in Blender, edges that cross the outline count only if those inside change nothing."""
        options = self._options
        takes_all_it_touches = options.is_stroke or options.grouping
        if region.kind != EDGE or takes_all_it_touches or options.rule not in ("AUTO", "TOUCH"):
            return (yield from region.search(polygons))
        [enclosing] = self._regions_for(EDGE, "ENCLOSE")
        inside = yield from scaled(enclosing.search(polygons), 0, 0.7)
        if selection.would_change(self._picker.targets, inside, options.operation):
            return inside
        return (yield from scaled(region.search(polygons), 0.7, 0.3))

    def _whole_groups(self, touched: Selection, polygons: list[Floats]) -> Task[Selection]:
        """To be enclosed, a group must show, and all of it be inside, covered or not."""
        targets, by, enclosed = self._picker.targets, self._options.grouping, None
        assert by is not None
        is_enclosing = self._rule_for(by.member_kind) == "ENCLOSE" and not self._options.is_stroke
        if is_enclosing and by.kind != OBJECT:
            [region] = self._regions_for(by.member_kind, "ENCLOSE", through=True)
            enclosed = yield from region.search(polygons)
        members = grouping.whole(self._mode, targets, by, touched, enclosed)
        groups = grouping.reached(self._mode, targets, by, members)
        return grouping.selected_of(self._mode, targets, groups)

    def _enclosed_wholes(self, taken: list[Selection], polygon: Floats) -> Task[list[Selection]]:
        """Drop the wholes of which anything is on the screen outside the polygon."""
        frame = frustum_of(self._picker.view).frame()
        owners = self._picker.targets.owner_numbers
        # One outline that circles both, so that by the even-odd rule the polygon is a hole in it.
        outside = np.vstack([frame, frame[:1], polygon, polygon[:1]])
        crossing = set()
        for region in self._regions_for(OBJECT, "TOUCH", through=True):
            found = yield from region.search([outside])
            crossing |= {owners[number] for number, hits in found.indices.items() if len(hits)}
        return [
            Selection(kind, {n: hits for n, hits in found.items() if owners[n] not in crossing})
            for kind, found in taken
        ]
