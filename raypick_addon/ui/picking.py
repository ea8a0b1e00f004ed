"""One pick in a viewport, as the highlight, a click, the menu and `raypick.pick` all make it."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bpy.types import Context

from .. import api
from ..core.geometry.view import frustum_of
from ..core.trace.single_ray import RayHit, Trace, trace
from ..scene import selection, targets
from ..scene.cache import Owner, Targets
from . import viewport
from .viewport import Pixel


class Aim(NamedTuple):
    """What to pick. `depth` counts from 0, the nearest."""

    pixel: Pixel
    depth: int = 0
    through: bool = False
    ignore_backfaces: bool = False


@dataclass(frozen=True, eq=False)
class Pick:
    """`hits` has one entry for each face, or in Object Mode for each object."""

    aim: Aim
    view: api.View
    targets: Targets
    trace: Trace
    hits: list[RayHit]
    is_of_objects: bool
    seconds: float

    @property
    def chosen(self) -> RayHit | None:
        return self.hits[self.aim.depth] if self.aim.depth < len(self.hits) else None

    @property
    def taken(self) -> list[RayHit]:
        return self.hits if self.aim.through else self.hits[self.aim.depth :][:1]

    def is_covered(self, hit: RayHit) -> bool:
        return self.trace.is_blocked or hit is not self.hits[0]

    def owner(self, hit: RayHit) -> Owner:
        return self.targets.owners[hit.instance]


def current_view(context: Context) -> api.View:
    region = viewport.main_region(context)
    # Without a window, a region has no data of its own.
    return api.view_from_region(region, region.data or viewport.space(context).region_3d)


def pick(context: Context, aim: Aim, find_all: bool = False) -> Pick:
    """Looks no further than the nearest face unless the aim or `find_all` needs it."""
    start = time.perf_counter()
    view = current_view(context)
    frustum = frustum_of(view)
    shown = targets.in_viewport(context)
    found = trace(
        shown.instances,
        frustum.rays,
        (aim.pixel[0] + 0.5, aim.pixel[1] + 0.5),
        frustum.planes,
        backfaces=not aim.ignore_backfaces,
        nearest_only=not (find_all or aim.through or aim.depth),
    )
    hits, is_of_objects = found.hits, context.mode == "OBJECT"
    if is_of_objects:
        nearest: dict[Owner, RayHit] = {}
        for hit in hits:
            nearest.setdefault(shown.owners[hit.instance], hit)
        hits = list(nearest.values())
    return Pick(aim, view, shown, found, hits, is_of_objects, time.perf_counter() - start)


def select(context: Context, picked: Pick, mode: str) -> None:
    faces = defaultdict(list)
    for hit in picked.taken:
        faces[hit.instance].append(hit.face)
    chosen = picked.chosen
    selection.begin(context, picked.targets, mode).click(
        {instance: np.array(indices) for instance, indices in faces.items()},
        (chosen.instance, chosen.face) if chosen else None,
    )
