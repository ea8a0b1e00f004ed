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
from .core.mesh.elements import MESH_KINDS as _KINDS
from .core.numeric import checks as _checks
from .core.numeric.arrays import Ints, Mask as _Mask
from .core.regions.rules import RULES as _RULES
from .picker import cursor as _cursor, results as _results
from .picker.pipeline import Picker as _Picker, Region as _Region, free_ray as _free_ray
from .picker.results import Element, FaceMap, Hit
from .scene import handlers as _handlers, targets as _targets
from .scene.views import view_from_camera, view_from_region

__all__ = [
    "Element",
    "FaceMap",
    "Hit",
    "View",
    "cast_ray",
    "elements_in_region",
    "face_map",
    "faces_in_region",
    "pick",
    "pick_all",
    "pick_element",
    "pick_many",
    "points_visible",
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
    return elements_in_region(
        objects, view, polygon, "FACE", through=through, rule=rule, backfaces=backfaces
    )


def elements_in_region(
    objects: _Objects,
    view: View,
    polygon: Any,
    kind: str,
    *,
    through: bool = False,
    rule: str = "TOUCH",
    backfaces: bool = True,
) -> dict[Object, Ints]:
    """As `faces_in_region`, for the `kind` "VERT", "EDGE" or "FACE"."""
    outline = _checks.screen_coordinates(polygon, "polygon", (None, 2))
    _checks.one_of(kind, "kind", _KINDS)
    _checks.one_of(rule, "rule", _RULES)
    once = dict.fromkeys(_targets.mesh_objects(objects))
    listed, picker = _picker(once, view, backfaces, kind != "FACE")
    taken = _Region(picker, kind, rule, through).add([outline]).indices
    return {ob: np.asarray(taken.get(number, ()), np.int32) for number, ob in enumerate(listed)}


def pick_element(
    objects: _Objects,
    view: View,
    x: float,
    y: float,
    *,
    kinds: str | Iterable[str] = _KINDS,
    radius: float = 75,
    through: bool = False,
) -> Element | None:
    """What a click would take with those select modes on. `through` allows covered elements."""
    point = _checks.screen_coordinate(x, "x"), _checks.screen_coordinate(y, "y")
    wanted = _checks.some_of(kinds, "kinds", _KINDS)
    reach = _checks.number_within(radius, "radius", 0, _checks.MAX_COORDINATE)
    listed, picker = _picker(objects, view, True, wanted != ("FACE",))
    aim = _cursor.Aim(point, through=through, kinds=wanted, reach=reach)
    for found in _cursor.candidates_at(picker, aim, point, find_all=False)[1]:
        kind, number, index = found.element
        return Element(listed[number], kind, index, found.location)
    return None


def points_visible(objects: _Objects, view: View, points: Any) -> _Mask:
    """For (n, 3) world points, (n,) flags: in the view, and not behind a face."""
    positions = _checks.finite_array(points, "points", (None, 3))
    return _picker(objects, view, True)[1].points_visible(positions.T.copy())


def _picker(
    objects: _Objects, view: View, backfaces: bool, with_wires: bool = False
) -> tuple[list[Object], _Picker]:
    _frustum_of(view)
    listed = _targets.mesh_objects(objects)
    return listed, _Picker(_targets.of_objects(listed, with_wires), view, backfaces)


def _hits_at(
    objects: _Objects, view: View, x: float, y: float, backfaces: bool, nearest_only: bool
) -> list[Hit]:
    point = _checks.screen_coordinate(x, "x"), _checks.screen_coordinate(y, "y")
    listed, picker = _picker(objects, view, backfaces)
    return _results.describe(listed, picker.ray_at(point, nearest_only))
