"""A region that grows by a polygon at a time, as under a brush."""

from dataclasses import replace

import numpy as np

from ..numeric.arrays import CHUNK, Ints, chunks, distinct
from ..numeric.progress import Task, scaled
from ..regions.polygon import Polygon
from ..regions.rules import Rule, filter_by_rule
from ..regions.union import Union
from .region import RegionQuery


class Stroke:
    """Applies a rule, such as Enclose, to the elements that a growing region touches.

    The rule is tested against the union of all the polygons so far, so the speed of the mouse does
    not matter. Elements that have shown but did not pass wait for later polygons.
    """

    def __init__(self, query: RegionQuery, rule: Rule) -> None:
        self._query = query
        self._rule = rule
        self._covered = Union()
        self._waiting: dict[int, Ints] = {}

    def add(self, polygon: Polygon) -> Task[dict[int, Ints]]:
        """Find what this takes, by the number of its instance. Some may have come before."""
        if self._rule == "TOUCH" or polygon.is_empty:
            return (yield from self._query.touching(polygon))
        touched = yield from scaled(self._query.touching(polygon), 0, 0.8)
        self._covered.add(polygon)
        if any(map(len, self._waiting.values())):
            # An element that showed earlier may be completed where something covers it.
            through = replace(self._query, through=True)
            for number, elements in (yield from scaled(through.touching(polygon), 0.8, 0)).items():
                resumed = elements[np.isin(elements, self._waiting.get(number, ()))]
                touched[number] = distinct(np.concatenate([touched[number], resumed]))
        taken = {}
        done = 0
        total = max(1, sum(map(len, touched.values())))
        for number, elements in touched.items():
            parts = [elements[:0]]
            for chunk in chunks(len(elements), 4 * CHUNK):
                yield 0.8 + 0.2 * (done + chunk.start) / total
                parts.append(self._filter_by_rule(number, elements[chunk]))
            taken[number], done = np.concatenate(parts), done + len(elements)
            if len(elements) and not self._query.through:
                waiting = distinct(np.append(self._waiting.get(number, elements[:0]), elements))
                self._waiting[number] = waiting[~np.isin(waiting, taken[number])]
        return taken

    def _filter_by_rule(self, number: int, elements: Ints) -> Ints:
        """Return those elements of one instance that pass the rule, for all polygons so far."""
        caster = self._query.caster
        instance = caster.instances.of_kind(self._query.kind)[number]
        return filter_by_rule(self._rule, instance, caster.frustum, self._covered, elements)
