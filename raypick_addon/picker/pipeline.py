"""Rays and regions of one view, against one set of targets."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.geometry.rays import Rays, normalized
from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, ICON, LINE, OBJECT, Kind, Selection, merged
from ..core.numeric.arrays import Floats, Ints, Mask
from ..core.numeric.progress import Task, finish, scaled
from ..core.regions.polygon import Polygon
from ..core.regions.rules import Rule
from ..core.select.objects_in_region import objects_touching
from ..core.select.region import RegionQuery
from ..core.select.stroke import Stroke
from ..core.trace import many_rays
from ..core.trace.single_ray import Trace, trace
from ..core.visibility.points import are_visible
from ..core.visibility.view_caster import ViewCaster
from ..scene.owners import Targets
from .gpu.device import DEVICE

many_rays.hand_in(DEVICE.propose)


@dataclass(frozen=True)
class Picker:
    """Casts the rays of one view at some targets."""

    targets: Targets
    view: View
    backfaces: bool = True

    @property
    def caster(self) -> ViewCaster:
        return ViewCaster(self.targets.instances, frustum_of(self.view), self.backfaces)

    def points_visible(self, points: Floats) -> Mask:
        """Return which of the (3, n) world points of a script are in view and not covered."""
        return are_visible(self.caster, points, are_rounded=True)

    def bare_ray_at(self, point: tuple[float, float]) -> Trace:
        """Return the ray at a screen position, without testing it against anything."""
        origin, direction = (
            tuple(v[:, 0].tolist()) for v in frustum_of(self.view).rays.one_at(*point)
        )
        return Trace(self.targets.instances, origin, direction, [], 0)

    def ray_at(self, point: tuple[float, float], nearest_only: bool) -> Trace:
        """Return the ray at a screen position, with its nearest hit or with all of them."""
        frustum = frustum_of(self.view)
        return trace(
            self.targets.instances,
            frustum.rays,
            point,
            frustum.planes,
            backfaces=self.backfaces,
            nearest_only=nearest_only,
        )


def free_ray(
    targets: Targets,
    origin: Floats,
    direction: Floats,
    backfaces: bool,
    nearest_only: bool,
    distances: tuple[float, float],
) -> Trace:
    """Cast one ray in world space. Both vectors are (3,), and the rest is as for `trace`."""
    rays = Rays.single(origin, normalized(direction))
    return trace(
        targets.instances,
        rays,
        (0, 0),
        np.empty((0, 4)),
        backfaces=backfaces,
        nearest_only=nearest_only,
        distances=distances,
    )


class Region:
    """An area of the screen, which may grow, and the elements of one kind that it takes.

    Without `exact`, a face must show at a pixel centre or at its own centre to count as visible.
    """

    def __init__(
        self, picker: Picker, kind: Kind, rule: Rule, through: bool, exact: bool = True
    ) -> None:
        self.kind = kind
        self._query = RegionQuery(picker.caster, kind, through, exact)
        self._stroke = Stroke(self._query, rule)

    def _find(self, polygon: Polygon) -> Task[dict[int, Ints]]:
        return self._stroke.add(polygon)

    def add(self, polygons: list[Floats]) -> Selection:
        """Run `search` to its end."""
        return finish(self.search(polygons))

    def search(self, polygons: list[Floats]) -> Task[Selection]:
        """Find what these (n, 2) polygons take. Some of it may have been returned before."""
        found = []
        fraction = 1 / len(polygons)
        for done, polygon in enumerate(polygons):
            found.append(
                (yield from scaled(self._find(Polygon(polygon)), done * fraction, fraction))
            )
        if len(found) == 1:
            return Selection(self.kind, found[0])
        return merged(self.kind, (group for step in found for group in step.items()))


class ObjectRegion(Region):
    """A region that takes whole objects, by their surfaces, their lines or their icons."""

    def __init__(self, picker: Picker, kind: Kind, through: bool, exact: bool = True) -> None:
        super().__init__(picker, kind, "TOUCH", through, exact)
        self._owners = picker.targets.owner_numbers

    def _find(self, polygon: Polygon) -> Task[dict[int, Ints]]:
        return objects_touching(self._query, polygon, self._owners)


def regions_of(
    picker: Picker, kinds: tuple[Kind, ...], rule: Rule, through: bool, exact: bool = True
) -> list[Region]:
    """Return a region for each kind of element.

    An object is taken by anything that is drawn of it, so for objects there is one for the
    surfaces, one for the lines and one for the icons.
    """
    if kinds != (OBJECT,):
        return [Region(picker, kind, rule, through, exact) for kind in kinds]
    pickers, targets = [picker], picker.targets
    if targets.in_front and not through:  # Only others that are In Front can hide them.
        front = targets._replace(instances=targets.instances.only(targets.in_front))
        pickers.append(replace(picker, targets=front))
    drawn = [kind for kind in (LINE, ICON) if targets.instances.of_kind(kind).primitive_count]
    return [ObjectRegion(each, kind, through, exact) for each in pickers for kind in (FACE, *drawn)]
