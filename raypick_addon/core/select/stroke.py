"""A region that grows by a polygon at a time, as under a brush."""

from dataclasses import replace

import numpy as np

from ..mesh.elements import FACE
from ..numeric.arrays import Ints, distinct
from ..numeric.progress import Progress, no_progress
from ..raster.rasterizer import Rasterizer
from ..regions.polygon import Polygon
from ..regions.rules import ANY, obeying
from ..regions.union import Union
from .region import RegionQuery


class Stroke:
    """The rule judges against all the polygons so far, so the mouse's speed does not matter."""

    def __init__(self, rasterizer: Rasterizer, rule: str, through: bool, kind: str = FACE) -> None:
        self._kind = kind
        self._rasterizer, self._rule, self._through = rasterizer, rule, through
        self._covered = Union()
        self._waiting: dict[int, Ints] = {}

    def add(self, polygon: Polygon, progress: Progress = no_progress) -> dict[int, Ints]:
        """What this takes, by the number of its instance. Some may have come before."""
        first_rule = ANY if self._rule == ANY else "TOUCH"
        query = RegionQuery(self._rasterizer, polygon, first_rule, self._through, self._kind)
        touched = query.elements(progress)
        if self._rule == first_rule or polygon.is_empty:
            return touched
        self._covered.add(polygon)
        if any(map(len, self._waiting.values())):
            # An element that showed earlier may be completed where something covers it.
            for number, elements in replace(query, through=True).elements().items():
                resumed = elements[np.isin(elements, self._waiting.get(number, ()))]
                touched[number] = distinct(np.concatenate([touched[number], resumed]))
        return {number: self._judge(number, elements) for number, elements in touched.items()}

    def _judge(self, number: int, elements: Ints) -> Ints:
        instance, frustum = (
            self._rasterizer.instances.of_kind(self._kind)[number],
            self._rasterizer.frustum,
        )
        taken = obeying(self._rule, instance, frustum, self._covered, elements)
        if not self._through:
            waiting = distinct(np.concatenate([self._waiting.get(number, elements[:0]), elements]))
            self._waiting[number] = waiting[~np.isin(waiting, taken)]
        return taken
