"""A region that grows by a polygon at a time, as under a brush."""

from dataclasses import replace

import numpy as np

from ..numeric.arrays import Ints, distinct
from ..numeric.progress import Progress, no_progress
from ..raster.rasterizer import Rasterizer
from ..regions.polygon import Polygon
from ..regions.rules import obeying
from ..regions.union import Union
from .region import RegionQuery


class Stroke:
    """The rule judges against all the polygons so far, so the mouse's speed does not matter."""

    def __init__(self, rasterizer: Rasterizer, rule: str, through: bool) -> None:
        self._rasterizer, self._rule, self._through = rasterizer, rule, through
        self._covered = Union()
        self._waiting: dict[int, Ints] = {}

    def add(self, polygon: Polygon, progress: Progress = no_progress) -> dict[int, Ints]:
        """The faces that this takes, by the number of their instance. Some may have come before."""
        query = RegionQuery(self._rasterizer, polygon, "TOUCH", self._through)
        touched = query.faces(progress)
        if self._rule == "TOUCH" or polygon.is_empty:
            return touched
        self._covered.add(polygon)
        if any(map(len, self._waiting.values())):
            # A face that showed earlier may be completed where something covers it.
            for number, faces in replace(query, through=True).faces().items():
                resumed = faces[np.isin(faces, self._waiting.get(number, ()))]
                touched[number] = distinct(np.concatenate([touched[number], resumed]))
        return {number: self._judge(number, faces) for number, faces in touched.items()}

    def _judge(self, number: int, faces: Ints) -> Ints:
        instance, frustum = self._rasterizer.instances[number], self._rasterizer.frustum
        taken = obeying(self._rule, instance, frustum, self._covered, faces)
        if not self._through:
            waiting = distinct(np.concatenate([self._waiting.get(number, faces[:0]), faces]))
            self._waiting[number] = waiting[~np.isin(waiting, taken)]
        return taken
