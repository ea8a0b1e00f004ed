"""What is under the cursor, as the highlight, a click, the list and `raypick.pick` all see it."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from ..core.mesh.elements import OBJECT, Element, Selection, merged
from ..core.trace.single_ray import RayHit, Trace, Vector, world_normal
from ..scene.cache import Owner
from .pipeline import Picker


class Aim(NamedTuple):
    """What to pick. `depth` counts from 0, the nearest."""

    pixel: tuple[int, int]
    depth: int = 0
    through: bool = False
    ignore_backfaces: bool = False


class Candidate(NamedTuple):
    element: Element
    location: Vector
    distance: float
    is_covered: bool
    hit: RayHit


@dataclass(frozen=True, eq=False)
class Pick:
    """`candidates` are what stepping goes through, near to far."""

    aim: Aim
    picker: Picker
    kind: str
    trace: Trace
    candidates: list[Candidate]
    seconds: float

    @property
    def chosen(self) -> Candidate | None:
        return next(iter(self.candidates[self.aim.depth :]), None)

    @property
    def taken(self) -> list[Candidate]:
        return self.candidates if self.aim.through else self.candidates[self.aim.depth :][:1]

    @property
    def selection(self) -> Selection:
        return merged(self.kind, ((c.element.instance, [c.element.index]) for c in self.taken))

    def owner(self, candidate: Candidate) -> Owner:
        return self.picker.targets.owners[candidate.element.instance]

    def normal(self, candidate: Candidate) -> Vector:
        return world_normal(self.picker.targets.instances[candidate.hit.instance], candidate.hit)


def pick(picker: Picker, aim: Aim, kind: str, find_all: bool = False) -> Pick:
    """Looks no further than the nearest face unless the aim or `find_all` needs it."""
    start, (x, y) = time.perf_counter(), aim.pixel
    found = picker.ray_at((x + 0.5, y + 0.5), not (find_all or aim.through or aim.depth))
    nearest: dict[object, Candidate] = {}
    for hit in found.hits:
        element, is_covered = (
            Element(kind, hit.instance, hit.face),
            found.is_blocked or bool(nearest),
        )
        candidate = Candidate(element, found.location(hit), found.distance(hit), is_covered, hit)
        nearest.setdefault(
            picker.targets.owners[hit.instance] if kind == OBJECT else hit, candidate
        )
    return Pick(aim, picker, kind, found, list(nearest.values()), time.perf_counter() - start)
