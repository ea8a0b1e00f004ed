"""Picking for scripts. These functions change no selection and need no window.

`objects` is a mesh object, an iterable of them, or a Snapshot. Screen positions are continuous and
count from the bottom-left corner, so the centre of pixel (i, j) is (i + 0.5, j + 0.5). With
`backfaces=False`, faces that look away are neither hit nor hide anything.
"""

import math
import warnings
from collections.abc import Iterable
from typing import Any

from bpy.types import Object

from .core.geometry.intrinsics import view_from_intrinsics
from .core.geometry.view import View, frustum_of as _frustum_of
from .core.mesh.elements import MESH_KINDS as _KINDS
from .core.numeric import checks as _checks
from .core.numeric.arrays import Ints, Mask as _Mask
from .core.numeric.errors import BadValueError as _BadValueError
from .core.numeric.progress import finish as _finish
from .core.regions.rules import RULES as _RULES
from .core.select import surface as _surface
from .core.trace.many_rays import Tracer as _Tracer
from .picker import cursor as _cursor, many as _many, results as _results, unseen as _unseen
from .picker.pipeline import Picker as _Picker, Region as _Region, free_ray as _free_ray
from .picker.results import Element, FaceMap, Hit
from .picker.subjects import Subjects as _Subjects, subjects_of as _subjects_of
from .scene import handlers as _handlers, topology as _topology
from .scene.objects.snapshot import Snapshot, snapshot
from .scene.views import require as _require, view_from_camera, view_from_region

__all__ = [
    "Element",
    "FaceMap",
    "Hit",
    "Snapshot",
    "View",
    "cast_ray",
    "cast_ray_all",
    "cast_rays",
    "elements_in_region",
    "face_map",
    "faces_in_region",
    "occluded",
    "pick",
    "pick_all",
    "pick_element",
    "pick_many",
    "points_visible",
    "snapshot",
    "surface_around",
    "unseen_faces",
    "view_from_camera",
    "view_from_intrinsics",
    "view_from_region",
]

_Objects = Object | Iterable[Object] | Snapshot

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
    objects: _Objects,
    origin: Any,
    direction: Any,
    *,
    backfaces: bool = True,
    min_distance: float = 0,
    max_distance: float = math.inf,
) -> Hit | None:
    """The nearest face along a world ray. Both are (3,), and `direction` may have any length."""
    hits = _hits_along(objects, origin, direction, backfaces, min_distance, max_distance, True)
    return next(iter(hits), None)


def cast_ray_all(
    objects: _Objects,
    origin: Any,
    direction: Any,
    *,
    backfaces: bool = True,
    min_distance: float = 0,
    max_distance: float = math.inf,
) -> list[Hit]:
    """Every face along a world ray, near to far and each once."""
    return _hits_along(objects, origin, direction, backfaces, min_distance, max_distance, False)


def cast_rays(
    objects: _Objects,
    origins: Any,
    directions: Any,
    *,
    backfaces: bool = True,
    min_distance: float = 0,
    max_distance: float = math.inf,
) -> FaceMap:
    """What `cast_ray` finds for each ray, as (n,). Both are (n, 3), or (3,) where all share it."""
    rays = _checks.rays(origins, directions)
    return _many.cast(*_tracer(objects, backfaces, min_distance, max_distance), *rays)


def occluded(
    objects: _Objects,
    origins: Any,
    directions: Any,
    *,
    backfaces: bool = True,
    min_distance: float = 0,
    max_distance: float = math.inf,
) -> _Mask:
    """Whether each ray hits anything, as (n,). The arguments are those of `cast_rays`."""
    rays = _checks.rays(origins, directions)
    return _many.are_blocked(_tracer(objects, backfaces, min_distance, max_distance)[1], *rays)


def pick_many(objects: _Objects, view: View, points: Any, *, backfaces: bool = True) -> FaceMap:
    """What `pick` finds at each of the (n, 2) points, as arrays of the shape (n,)."""
    positions = _checks.screen_coordinates(points, "points", (None, 2))
    subjects, picker = _picker(objects, view, backfaces)
    return _many.at_points(subjects, picker.caster, positions.T.copy())


def face_map(objects: _Objects, view: View, *, backfaces: bool = True, crop: Any = None) -> FaceMap:
    """What `pick` finds at every pixel centre, as (height, width) arrays from the bottom.

    `crop` is (left, bottom, width, height), for only those pixels.
    """
    frustum = _frustum_of(view)
    pixels = _checks.pixel_rectangle(
        (0, 0, frustum.width, frustum.height) if crop is None else crop, "crop"
    )
    subjects, picker = _picker(objects, view, backfaces)
    return _many.image(subjects, picker.caster, pixels)


def faces_in_region(
    objects: _Objects,
    view: View,
    polygon: Any,
    *,
    through: bool = False,
    rule: str = "TOUCH",
    backfaces: bool = True,
    exact: bool = True,
) -> dict[Any, Ints]:
    """The sorted (k,) faces of each object that a polygon of (n, 2) screen points takes.

    `rule` asks that some of a face be inside ("TOUCH"), its centre ("CENTER"), or all of it
    ("ENCLOSE"). Unless `through` is set, the face must also show within the polygon. With
    `exact=False` it must show at a pixel centre or at its own centre, which is quicker to tell.
    """
    return elements_in_region(
        objects, view, polygon, "FACE", through=through, rule=rule, backfaces=backfaces, exact=exact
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
    exact: bool = True,
) -> dict[Any, Ints]:
    """As `faces_in_region`, for the `kind` "VERT", "EDGE" or "FACE"."""
    outline = _checks.screen_coordinates(polygon, "polygon", (None, 2))
    _checks.one_of(kind, "kind", _KINDS)
    _checks.one_of(rule, "rule", _RULES)
    subjects, picker = _picker(objects, view, backfaces, with_wires=kind != "FACE", once=True)
    return subjects.by_key(_Region(picker, kind, rule, through, exact).add([outline]))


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
    subjects, picker = _picker(objects, view, True, with_wires=wanted != ("FACE",))
    aim = _cursor.Aim(point, through=through, kinds=wanted, reach=reach)
    for found in _cursor.candidates_at(picker, aim, point, find_all=False)[1]:
        kind, number, index = found.element
        return Element(subjects.object_and_source(number)[0], kind, index, found.location, number)
    return None


def points_visible(objects: _Objects, view: View, points: Any) -> _Mask:
    """For (n, 3) world points, (n,) flags: in the view, and not behind a face."""
    positions = _checks.finite_array(points, "points", (None, 3))
    return _picker(objects, view, True)[1].points_visible(positions.T.copy())


def surface_around(
    object: Object,
    face: int,
    *,
    crease: float = math.radians(20),
    spread: float = math.pi,
    delimit: Iterable[str] = (),
) -> Ints:
    """The sorted (k,) faces that make one surface with `face`.

    `crease` is the largest angle between neighbours, and `spread` the largest from `face`. It also
    ends at what `delimit` names of "MATERIAL", "SHARP" and "SEAM".
    """
    limits = _surface.Limits(
        False,
        _checks.number_within(crease, "crease", 0, math.pi + 1e-6),
        _checks.number_within(spread, "spread", 0, math.pi + 1e-6),
        _checks.some_of(delimit, "delimit", _surface.DELIMITERS, or_none=True),
    )
    mesh = _subjects_of(_require(object, Object, "object")).targets.instances.meshes[0]
    topology = _topology.of_object(object.original, mesh)
    first = _checks.whole_number(face, "face", 0, topology.face_count - 1)
    return _surface.surface_around(topology, first, limits)


def unseen_faces(
    objects: _Objects, *, views: Any = None, quality: int = 1, margin: int = 0
) -> dict[Any, Ints]:
    """The sorted (k,) faces of each object that no place outside sees, or none of the `views`.

    From outside it samples, with more rays at a higher `quality`. `margin` spares that many rings
    of faces around those that are seen. Faces that are still in doubt when the rays are spent are
    left out, with a warning.
    """
    quality = _checks.whole_number(quality, "quality", 1, _unseen.MAX_QUALITY)
    margin = _checks.whole_number(margin, "margin", 0, _unseen.MAX_MARGIN)
    listed = list(views) if isinstance(views, Iterable) else [views] * (views is not None)
    if views is not None and not [_frustum_of(view) for view in listed]:
        raise _BadValueError("views is empty, so every face would be unseen")
    subjects = _subjects_of(objects, once=True)
    search = _unseen.FaceVisibility(subjects.targets)
    _finish(search.look_through_all(listed) if listed else search.look_from_outside(quality))
    if search.doubt_count:
        advice = "were left out because they are still in doubt: a higher quality may settle them"
        warnings.warn(f"{search.doubt_count:,} faces {advice}", stacklevel=2)
    return subjects.by_key(_finish(search.unseen(margin)))


def _picker(
    objects: _Objects, view: View, backfaces: bool, **options: bool
) -> tuple[_Subjects, _Picker]:
    _frustum_of(view)
    subjects = _subjects_of(objects, **options)
    return subjects, _Picker(subjects.targets, view, backfaces)


def _tracer(
    objects: _Objects, backfaces: bool, least: float, most: float
) -> tuple[_Subjects, _Tracer]:
    limits, subjects = _checks.distances(least, most), _subjects_of(objects)
    return subjects, _Tracer(subjects.targets.instances, *limits, backfaces)


def _hits_at(
    objects: _Objects, view: View, x: float, y: float, backfaces: bool, nearest_only: bool
) -> list[Hit]:
    point = _checks.screen_coordinate(x, "x"), _checks.screen_coordinate(y, "y")
    subjects, picker = _picker(objects, view, backfaces)
    return _results.describe(subjects, picker.ray_at(point, nearest_only))


def _hits_along(
    objects: _Objects,
    origin: Any,
    direction: Any,
    backfaces: bool,
    least: float,
    most: float,
    nearest_only: bool,
) -> list[Hit]:
    ray = _checks.finite_array(origin, "origin", (3,)), _checks.direction(direction, "direction")
    limits, subjects = _checks.distances(least, most), _subjects_of(objects)
    found = _free_ray(
        subjects.targets, *ray, backfaces=backfaces, nearest_only=nearest_only, distances=limits
    )
    return _results.describe(subjects, found)
