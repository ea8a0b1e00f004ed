"""The recent picks, as plain numbers, for the inspector and the status bar."""

import math
from typing import NamedTuple

from ..core.geometry.view import frustum_of
from ..picker.cursor import Candidate, Pick
from . import viewport
from .state import STATE

KIND_NAMES = {"VERT": "Vertex", "EDGE": "Edge", "FACE": "Face", "OBJECT": "Line"}

Vector = tuple[float, float, float]


class Surface(NamedTuple):
    object_name: str
    kind: str
    index: int  # type: ignore[assignment]
    distance: float
    location: Vector
    normal: Vector
    barycentric: Vector | None
    material: str
    depth: float | None

    @property
    def element(self) -> str:
        return element_name(self.kind, self.index)


class Record(NamedTuple):
    pixel: tuple[float, float]
    origin: Vector
    direction: Vector
    surface: Surface | None
    triangles_tested: int
    seconds: float


def element_name(kind: str, index: int) -> str:
    return f"{KIND_NAMES[kind]} {index}" if kind != "OBJECT" else KIND_NAMES[kind]


def depth_of(picked: Pick, candidate: Candidate) -> float | None:
    """How far behind the nearest, in an orthographic view. A distance means nothing there."""
    if frustum_of(picked.picker.view).is_perspective:
        return None
    return candidate.distance - min(each.distance for each in picked.candidates)


def record(picked: Pick, material: str) -> None:
    found, surface = picked.trace, None
    if chosen := picked.chosen:
        where = (
            chosen.distance,
            chosen.location,
            picked.normal(chosen),
            chosen.hit and chosen.hit.barycentric,
            material,
            depth_of(picked, chosen),
        )
        surface = Surface(
            picked.owner(chosen).name, chosen.element.kind, chosen.element.index, *where
        )
    x, y, z = found.direction
    length = math.hypot(x, y, z)
    origin, direction = found.origin, (x / length, y / length, z / length)
    STATE.records.append(
        Record(picked.aim.pixel, origin, direction, surface, found.triangles_tested, picked.seconds)
    )
    viewport.redraw_viewports()
    viewport.redraw_status_bar()


def last_surface() -> Surface | None:
    return STATE.records[-1].surface if STATE.records else None
