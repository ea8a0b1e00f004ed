"""Picking for scripts. These functions change no selection and need no window.

`objects` is a mesh object or an iterable of them. Screen positions are continuous and count from
the bottom-left corner, so the centre of pixel (i, j) is (i + 0.5, j + 0.5). With
`backfaces=False`, faces that look away are neither hit nor hide anything.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Object

from .core.geometry.view import View, frustum_of as _frustum_of
from .core.numeric import checks as _checks
from .core.numeric.arrays import Ints
from .core.regions.rules import RULES as _RULES
from .picker import results as _results
from .picker.pipeline import Picker as _Picker, Region as _Region, free_ray as _free_ray
from .picker.results import FaceMap, Hit
from .scene import handlers as _handlers, targets as _targets
from .scene.views import view_from_camera, view_from_region

__all__ = [
    "FaceMap",
    "Hit",
    "View",
    "cast_ray",
    "face_map",
    "faces_in_region",
    "pick",
    "pick_all",
    "pick_many",
    "view_from_camera",
    "view_from_region",
]

_Objects = Object | Iterable[Object]

_handlers.phase()  # Listen from now on, for a first pick may come from within a render.


def pick(
    objects: _Objects, view: View, x: float, y: float, *, backfaces: bool = True
) -> Hit | None:
    """The nearest face at a screen position."""
    return next(iter(_hits_at(objects, view, x, y, backfaces, nearest_only=True)), None)


def pick_all(
    objects: _Objects, view: View, x: float, y: float, *, backfaces: bool = True
) -> list[Hit]:
    """Every face at a screen position, near to far and each once."""
    return _hits_at(objects, view, x, y, backfaces, nearest_only=False)


def cast_ray(
    objects: _Objects, origin: Any, direction: Any, *, backfaces: bool = True
) -> Hit | None:
    """The nearest face along a world ray. Both are (3,), and `direction` may have any length."""
    ray = _checks.finite_array(origin, "origin", (3,)), _checks.unit_vector(direction, "direction")
    listed = _targets.mesh_objects(objects)
    found = _free_ray(_targets.of_objects(listed), *ray, backfaces=backfaces, nearest_only=True)
    return next(iter(_results.describe(listed, found)), None)


def pick_many(objects: _Objects, view: View, points: Any, *, backfaces: bool = True) -> FaceMap:
    """What `pick` finds at each of the (n, 2) points, as arrays of the shape (n,)."""
    positions = _checks.screen_coordinates(points, "points", (None, 2))
    return FaceMap(*_picker(objects, view, backfaces)[1].rasterizer.at_points(positions.T.copy()))


def face_map(objects: _Objects, view: View, *, backfaces: bool = True) -> FaceMap:
    """What `pick` finds at every pixel centre, as (height, width) arrays from the bottom."""
    return FaceMap(*_picker(objects, view, backfaces)[1].rasterizer.image())


def faces_in_region(
    objects: _Objects,
    view: View,
    polygon: Any,
    *,
    through: bool = False,
    rule: str = "TOUCH",
    backfaces: bool = True,
) -> dict[Object, Ints]:
    """The sorted (k,) faces of each object that a polygon of (n, 2) screen points takes.

    `rule` asks that some of a face be inside ("TOUCH"), its centre ("CENTER"), or all of it
    ("ENCLOSE"). Unless `through` is set, the face must also show within the polygon.
    """
    outline = _checks.screen_coordinates(polygon, "polygon", (None, 2))
    _checks.one_of(rule, "rule", _RULES)
    listed, picker = _picker(dict.fromkeys(_targets.mesh_objects(objects)), view, backfaces)
    taken = _Region(picker, "FACE", rule, through).add([outline]).indices
    return {ob: np.asarray(taken.get(number, ()), np.int32) for number, ob in enumerate(listed)}


def _picker(objects: _Objects, view: View, backfaces: bool) -> tuple[list[Object], _Picker]:
    _frustum_of(view)
    listed = _targets.mesh_objects(objects)
    return listed, _Picker(_targets.of_objects(listed), view, backfaces)


def _hits_at(
    objects: _Objects, view: View, x: float, y: float, backfaces: bool, nearest_only: bool
) -> list[Hit]:
    point = _checks.screen_coordinate(x, "x"), _checks.screen_coordinate(y, "y")
    listed, picker = _picker(objects, view, backfaces)
    return _results.describe(listed, picker.ray_at(point, nearest_only))
