"""The recent picks, as plain numbers, for the inspector and the status bar."""

import math
from collections import deque
from typing import NamedTuple

from ..core.trace.single_ray import Vector, world_normal
from . import viewport
from .picking import Pick
from .viewport import Pixel

MAX_RAYS = 32


class Surface(NamedTuple):
    object_name: str
    face: int
    distance: float
    location: Vector
    normal: Vector
    barycentric: Vector


class Record(NamedTuple):
    pixel: Pixel
    origin: Vector
    direction: Vector
    surface: Surface | None
    triangles_tested: int
    seconds: float


records: deque[Record] = deque(maxlen=MAX_RAYS)


def record(picked: Pick) -> None:
    found, surface = picked.trace, None
    if hit := picked.chosen:
        surface = Surface(
            picked.owner(hit).name,
            hit.face,
            found.distance(hit),
            found.location(hit),
            world_normal(picked.targets.instances[hit.instance], hit),
            hit.barycentric,
        )
    x, y, z = found.direction
    length = math.hypot(x, y, z)
    origin, direction = found.origin, (x / length, y / length, z / length)
    records.append(
        Record(picked.aim.pixel, origin, direction, surface, found.triangles_tested, picked.seconds)
    )
    viewport.redraw_viewports()
    viewport.redraw_status_bar()


def last_surface() -> Surface | None:
    return records[-1].surface if records else None
