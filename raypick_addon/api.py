"""Picking for scripts. These functions change no selection and need no window.

`objects` is a mesh object or an iterable of them. Screen positions are continuous and count from
the bottom-left corner, so the centre of pixel (i, j) is (i + 0.5, j + 0.5). With
`backfaces=False`, faces that look away are neither hit nor hide anything.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Object

from .core.geometry.rays import Rays as _Rays
from .core.geometry.view import View
from .core.geometry.view import frustum_of as _frustum_of
from .core.numeric import checks as _checks
from .core.numeric.arrays import Ints
from .core.numeric.errors import BadValueError
from .core.raster.rasterizer import Rasterizer as _Rasterizer
from .core.raster.rasterizer import check_image_size as _check_image_size
from .core.regions.polygon import Polygon as _Polygon
from .core.regions.rules import RULES as _RULES
from .core.select.region import RegionQuery as _RegionQuery
from .core.trace.single_ray import trace as _trace
from .scene import handlers as _handlers
from .scene import results as _results
from .scene import targets as _targets
from .scene.results import FaceMap, Hit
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
_NO_PLANES = np.empty((0, 4))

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
    """The nearest face along a ray in world space. `direction` may have any length."""
    rays = _Rays.single(
        _checks.finite_array(origin, "origin", (3,)), _checks.unit_vector(direction, "direction")
    )
    hits = _hits_along(objects, rays, (0.0, 0.0), _NO_PLANES, backfaces, nearest_only=True)
    return next(iter(hits), None)


def pick_many(objects: _Objects, view: View, points: Any, *, backfaces: bool = True) -> FaceMap:
    """What `pick` finds at each of the (n, 2) points, as arrays of the shape (n,)."""
    frustum = _frustum_of(view)
    positions = _checks.screen_coordinates(points, "points", (None, 2))
    instances = _targets.of_objects(_targets.mesh_objects(objects)).instances
    return FaceMap(*_Rasterizer(instances, frustum, backfaces).at_points(positions.T.copy()))


def face_map(objects: _Objects, view: View, *, backfaces: bool = True) -> FaceMap:
    """What `pick` finds at every pixel centre, as arrays [y, x] with row 0 at the bottom."""
    frustum = _frustum_of(view)
    _check_image_size(view.width, view.height, "view")
    instances = _targets.of_objects(_targets.mesh_objects(objects)).instances
    return FaceMap(*_Rasterizer(instances, frustum, backfaces).image())


def faces_in_region(
    objects: _Objects,
    view: View,
    polygon: Any,
    *,
    through: bool = False,
    rule: str = "TOUCH",
    backfaces: bool = True,
) -> dict[Object, Ints]:
    """The sorted faces of each object that a polygon of (n, 2) screen points takes.

    `rule` asks that some of a face be inside ("TOUCH"), its centre ("CENTER"), or all of it
    ("ENCLOSE"). Unless `through` is set, the face must also show within the polygon.
    """
    frustum = _frustum_of(view)
    region = _Polygon(_checks.screen_coordinates(polygon, "polygon", (None, 2)))
    if not isinstance(rule, str) or rule not in _RULES:
        raise BadValueError(f"rule must be one of {', '.join(_RULES)}, not {rule!r}")
    listed = list(dict.fromkeys(_targets.mesh_objects(objects)))
    rasterizer = _Rasterizer(_targets.of_objects(listed).instances, frustum, backfaces)
    taken = _RegionQuery(rasterizer, region, rule, through).faces()
    return {
        ob: np.asarray(taken.get(number, ()), dtype=np.int32) for number, ob in enumerate(listed)
    }


def _hits_at(
    objects: _Objects, view: View, x: float, y: float, backfaces: bool, nearest_only: bool
) -> list[Hit]:
    frustum = _frustum_of(view)
    point = _checks.screen_coordinate(x, "x"), _checks.screen_coordinate(y, "y")
    return _hits_along(objects, frustum.rays, point, frustum.planes, backfaces, nearest_only)


def _hits_along(
    objects: _Objects,
    rays: _Rays,
    point: tuple[float, float],
    planes: Any,
    backfaces: bool,
    nearest_only: bool,
) -> list[Hit]:
    listed = list(dict.fromkeys(_targets.mesh_objects(objects)))
    instances = _targets.of_objects(listed).instances
    found = _trace(instances, rays, point, planes, backfaces=backfaces, nearest_only=nearest_only)
    return [_results.describe(listed[hit.instance], instances, found, hit) for hit in found.hits]
