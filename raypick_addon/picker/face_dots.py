"""Picking faces by the dots that X-ray draws at their centres."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.geometry.clipping import keeps
from ..core.geometry.intersector import cross
from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, ElementRef
from ..core.mesh.islands import island_centers, island_numbers
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Floats, Ints
from . import candidates
from .candidates import MAX_STEPS, SELECTED_HANDICAP, STEP_DISTANCE, Candidate
from .pipeline import Picker


class _Dots(NamedTuple):
    """The (3, n) centres of a mesh's faces in its own space, and a triangle of each."""

    centers: Floats
    triangles: Ints

    @property
    def nbytes(self) -> int:
        return self.centers.nbytes + self.triangles.nbytes


class _ProjectedDots(NamedTuple):
    """The (2, n) pixel positions of the dots that one view keeps, and their numbers."""

    key: tuple[View, bytes, bool]
    pixels: Floats
    numbers: Ints

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes + self.numbers.nbytes


def nearest(
    picker: Picker, point: Floats, reach: float, is_selected: Callable[[ElementRef], bool] | None
) -> list[Candidate]:
    """Return the face whose dot is nearest to a (2, 1) point, and then those of the dots beside it.

    With `is_selected`, a face that is not selected is preferred. Of dots in one spot, the one that
    is nearest to the viewer comes first.
    """
    found = [
        candidate
        for number in range(picker.targets.instances.count)
        for candidate in _near(picker, number, point, reach)
    ]
    if not found:
        return []

    def rank(candidate: Candidate) -> tuple[float, float]:
        handicap = SELECTED_HANDICAP if is_selected and is_selected(candidate.element) else 0
        return round(candidate.gap + handicap, 2), candidate.distance

    first = min(found, key=rank)
    beside = {
        each.element: each._replace(is_covered=True)
        for each in sorted(found, key=lambda each: each.distance)
        if each.element != first.element and abs(each.gap - first.gap) <= STEP_DISTANCE
    }
    return [candidates.marked_if_covered(picker, first), *beside.values()]


def _near(picker: Picker, number: int, point: Floats, reach: float) -> list[Candidate]:
    """Return the dots of one instance that are within reach, and could be the nearest."""
    instance = picker.targets.instances[number]
    projected = _projected(picker, number)
    gaps = np.abs(projected.pixels[0] - np.float32(point[0, 0]))
    gaps += np.abs(projected.pixels[1] - np.float32(point[1, 0]))
    close = np.flatnonzero(gaps < min(reach, gaps.min(initial=np.inf) + SELECTED_HANDICAP))
    if not len(close):
        return []
    close = close[np.argsort(gaps[close], kind="stable")[:MAX_STEPS]]
    dots = _dots_of(instance.mesh)
    chosen = projected.numbers[close]
    world = instance.to_world(dots.centers[:, chosen])
    triangles = dots.triangles[chosen]
    origins, _ = frustum_of(picker.view).rays.at(*projected.pixels[:, close].astype(float))
    distances = np.linalg.norm(world - origins, axis=0)
    columns = instance.mesh.faces[triangles], triangles, world.T, distances, gaps[close]
    return [
        Candidate(ElementRef(FACE, number, face), triangle, tuple(location), distance, False, gap)
        for face, triangle, location, distance, gap in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def _dots_of(mesh: TriangleMesh) -> _Dots:
    def build() -> _Dots:
        triangles = np.flatnonzero(mesh.faces >= 0)
        if not len(triangles):
            return _Dots(np.empty((3, 0)), triangles)
        # A Mirror or an Array draws one face as several islands, and each has its dot.
        islands = island_numbers(mesh, triangles)
        representatives = np.empty(islands.max() + 1, triangles.dtype)
        representatives[islands] = triangles
        return _Dots(island_centers(mesh, triangles, islands), representatives)

    return mesh.derived.get("face dots", build)


def _projected(picker: Picker, number: int) -> _ProjectedDots:
    instance = picker.targets.instances[number]
    frustum = frustum_of(picker.view)
    key = picker.view, instance.matrix.tobytes(), picker.backfaces
    known: _ProjectedDots | None = instance.mesh.derived.find("projected dots")
    if known is not None and known.key == key:
        return known
    dots = _dots_of(instance.mesh)
    world = instance.to_world(dots.centers)
    numbers = np.flatnonzero(keeps(frustum.planes, world))
    if not picker.backfaces:
        a, b, c = instance.to_world(instance.mesh.corners(dots.triangles[numbers])).swapaxes(0, 1)
        _, directions = frustum.rays.at(*frustum.project(world[:, numbers]))
        facing = -(np.array(cross(b - a, c - a)) * directions).sum(axis=0)
        numbers = numbers[facing * np.linalg.det(instance.matrix) >= 0]
    pixels = frustum.project(world[:, numbers]).astype(np.float32)
    return instance.mesh.derived.keep("projected dots", _ProjectedDots(key, pixels, numbers))
