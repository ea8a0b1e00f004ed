"""Rays and regions of one view, against one set of targets."""

from dataclasses import dataclass

import numpy as np

from ..core.geometry.rays import Rays
from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, Selection, merged
from ..core.numeric.arrays import Floats
from ..core.numeric.progress import Progress, no_progress, subtask
from ..core.raster.rasterizer import Rasterizer
from ..core.regions.polygon import Polygon
from ..core.select.stroke import Stroke
from ..core.trace.candidates import within
from ..core.trace.single_ray import Trace, trace
from ..scene.cache import Targets


@dataclass(frozen=True)
class Picker:
    targets: Targets
    view: View
    backfaces: bool = True

    @property
    def rasterizer(self) -> Rasterizer:
        return Rasterizer(self.targets.instances, frustum_of(self.view), within, self.backfaces)

    def ray_at(self, point: tuple[float, float], nearest_only: bool) -> Trace:
        frustum = frustum_of(self.view)
        options = {"backfaces": self.backfaces, "nearest_only": nearest_only}
        return trace(self.targets.instances, frustum.rays, point, frustum.planes, **options)


def free_ray(targets: Targets, origin: Floats, direction: Floats, **options: bool) -> Trace:
    return trace(
        targets.instances, Rays.single(origin, direction), (0, 0), np.empty((0, 4)), **options
    )


class Region:
    """An area of the screen, which may grow."""

    def __init__(self, picker: Picker, kind: str, rule: str, through: bool) -> None:
        self._kind = kind
        self._stroke = Stroke(picker.rasterizer, rule if kind == FACE else "TOUCH", through)

    def add(self, polygons: list[Floats], progress: Progress = no_progress) -> Selection:
        """What these (n, 2) polygons take. Some of it may have come before."""
        share, found = 1 / len(polygons), []
        for done, polygon in enumerate(polygons):
            found.append(self._stroke.add(Polygon(polygon), subtask(progress, done * share, share)))
        if len(found) == 1:
            return Selection(self._kind, found[0])
        return merged(self._kind, (group for step in found for group in step.items()))
