"""Rays and regions of one view, against one set of targets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.geometry.rays import Rays, normalized
from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, ICON, LINE, OBJECT, Selection, merged
from ..core.numeric.arrays import Floats, Mask
from ..core.numeric.progress import Task, finish
from ..core.raster.rasterizer import Rasterizer
from ..core.regions.polygon import Polygon
from ..core.regions.rules import ANY
from ..core.select.stroke import Stroke
from ..core.trace.candidates import within
from ..core.trace.single_ray import Trace, trace
from ..core.visibility.points import are_visible
from ..scene.cache import Targets


@dataclass(frozen=True)
class Picker:
    targets: Targets
    view: View
    backfaces: bool = True

    @property
    def caster(self) -> Rasterizer:
        return Rasterizer(self.targets.instances, frustum_of(self.view), within, self.backfaces)

    def points_visible(self, points: Floats) -> Mask:
        """For (3, n) world points that a script worked out."""
        return are_visible(self.caster, points, are_rounded=True)

    def bare_ray_at(self, point: tuple[float, float]) -> Trace:
        """Tested against nothing."""
        origin, direction = (
            tuple(v[:, 0].tolist()) for v in frustum_of(self.view).rays.one_at(*point)
        )
        return Trace(self.targets.instances, origin, direction, [], 0)

    def ray_at(self, point: tuple[float, float], nearest_only: bool) -> Trace:
        frustum = frustum_of(self.view)
        options: Any = {"backfaces": self.backfaces, "nearest_only": nearest_only}
        return trace(self.targets.instances, frustum.rays, point, frustum.planes, **options)


def free_ray(targets: Targets, origin: Floats, direction: Floats, **options: Any) -> Trace:
    rays = Rays.single(origin, normalized(direction))
    return trace(targets.instances, rays, (0, 0), np.empty((0, 4)), **options)


class Region:
    """An area of the screen, which may grow."""

    def __init__(
        self, picker: Picker, kind: str, rule: str, through: bool, exact: bool = True
    ) -> None:
        self.kind = kind
        self._stroke = Stroke(picker.caster, rule, through, kind)

    def add(self, polygons: list[Floats]) -> Selection:
        """Run `search` to its end."""
        return finish(self.search(polygons))

    def search(self, polygons: list[Floats]) -> Task[Selection]:
        """Find what these (n, 2) polygons take. Some of it may have been returned before."""
        found = []
        for done, polygon in enumerate(polygons):
            yield done / len(polygons)
            found.append(self._stroke.add(Polygon(polygon)))
        if len(found) == 1:
            return Selection(self.kind, found[0])
        return merged(self.kind, (group for step in found for group in step.items()))


def regions_of(
    picker: Picker, kinds: tuple[str, ...], rule: str, through: bool, exact: bool = True
) -> list[Region]:
    """One for each kind of element. An object is taken by touching anything that is drawn of it."""
    if kinds != (OBJECT,):
        return [Region(picker, kind, rule, through, exact) for kind in kinds]
    pickers, targets = [picker], picker.targets
    if targets.in_front and not through:  # Only others that are In Front can hide them.
        front = targets._replace(instances=targets.instances.only(targets.in_front))
        pickers.append(replace(picker, targets=front))
    drawn = [kind for kind in (LINE, ICON) if targets.instances.of_kind(kind).primitive_count]
    return [Region(each, kind, ANY, through, exact) for each in pickers for kind in (FACE, *drawn)]
