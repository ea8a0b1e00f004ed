"""Ray casting and picking for scripts. These functions change no selection and need no window.

Arguments that many of them share:

    objects: A mesh object, an iterable of mesh objects, or a `Snapshot`.
    view: A `View`, such as `view_from_camera` returns.
    backfaces: If False, faces that point away from the ray are neither hit nor hide anything.

Screen positions are continuous and count from the bottom-left corner, so the centre of pixel
(i, j) is (i + 0.5, j + 0.5). In an array shape, "..." stands for any leading shape, which the
result has too. A NaN in a batch of rays or points gives a miss.
"""

import math
import warnings
from collections.abc import Iterable
from typing import Literal, cast

import numpy as np
from bpy.types import Object
from numpy.typing import ArrayLike

from .core.geometry.intrinsics import view_from_intrinsics
from .core.geometry.view import View, frustum_of as _frustum_of, lens_of as _lens_of
from .core.mesh.elements import MESH_KINDS as _KINDS
from .core.numeric import checks as _checks
from .core.numeric.arrays import Floats, Ints, Mask
from .core.numeric.errors import BadTypeError as _BadTypeError, BadValueError as _BadValueError
from .core.numeric.progress import finish as _finish
from .core.regions.rules import RULES as _RULES
from .core.select import surface as _surface
from .core.visibility.view_caster import check_image_size as _check_image_size
from .picker import (
    cameras as _cameras,
    cursor as _cursor,
    distances as _distances,
    elements as _elements,
    many as _many,
    results as _results,
    unseen as _unseen,
)
from .picker.gpu.device import DEVICE as _DEVICE
from .picker.pipeline import Picker as _Picker, Region as _Region, free_ray as _free_ray
from .picker.results import Element, FaceMap, Hit
from .picker.subjects import Objects, Subjects as _Subjects, subjects_of as _subjects_of
from .scene import handlers as _handlers, topology as _topology
from .scene.objects.capturing import snapshot
from .scene.objects.snapshot import Snapshot, SnapshotInstance
from .scene.views import require as _require, view_from_camera, view_from_region

__all__ = [
    "Element",
    "FaceMap",
    "Hit",
    "Snapshot",
    "SnapshotInstance",
    "View",
    "cast_ray",
    "cast_ray_all",
    "cast_rays",
    "cast_rays_all",
    "closest_points",
    "contains",
    "elements_in_region",
    "face_map",
    "faces_in_region",
    "occluded",
    "pick",
    "pick_all",
    "pick_element",
    "pick_many",
    "pixel_counts",
    "points_visible",
    "signed_distance",
    "snapshot",
    "surface_around",
    "surface_points",
    "unseen_faces",
    "use_gpu",
    "view_from_camera",
    "view_from_intrinsics",
    "view_from_region",
]

Kind = Literal["VERT", "EDGE", "FACE"]
Rule = Literal["TOUCH", "CENTER", "ENCLOSE"]
Delimiter = Literal["MATERIAL", "SHARP", "SEAM"]
# The keys are the objects that were given, or the entries of a snapshot's `instances`.
IndicesByObject = dict[Object | SnapshotInstance, Ints]


# The same as in the manifest, which a copy of this folder in another add-on does not have.
__version__ = "1.2.0"

_handlers.install()  # From now on, since a first pick may come from within a render.


# Free rays


def cast_ray(
    objects: Objects,
    origin: ArrayLike,
    direction: ArrayLike,
    *,
    backfaces: bool = True,
    min_distance: float = 0,
    max_distance: float = math.inf,
) -> Hit | None:
    """Return the nearest hit along a ray, or None.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        origin: (3,) in world space.
        direction: (3,) in world space, of any length.
        backfaces: If False, the ray passes through faces that point away from it.
        min_distance, max_distance: Hits count only within this range, in world units.
    """
    hits = _hits_along(objects, origin, direction, backfaces, min_distance, max_distance, True)
    return next(iter(hits), None)


def cast_ray_all(
    objects: Objects,
    origin: ArrayLike,
    direction: ArrayLike,
    *,
    backfaces: bool = True,
    min_distance: float = 0,
    max_distance: float = math.inf,
) -> list[Hit]:
    """Return every face along a ray, near to far and each once.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        origin: (3,) in world space.
        direction: (3,) in world space, of any length.
        backfaces: If False, the ray passes through faces that point away from it.
        min_distance, max_distance: Hits count only within this range, in world units.
    """
    return _hits_along(objects, origin, direction, backfaces, min_distance, max_distance, False)


def cast_rays(
    objects: Objects,
    origins: "ArrayLike | FaceMap",
    directions: ArrayLike,
    *,
    backfaces: bool = True,
    min_distance: ArrayLike = 0,
    max_distance: ArrayLike = math.inf,
) -> FaceMap:
    """Return the nearest hit of each ray, as a FaceMap of the shape (...), or (1,) for one ray.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        origins, directions: (..., 3) in world space, broadcast together. So one of them may be
            (3,) if all rays share it. Directions may have any length. With a FaceMap as origins,
            the rays start at its locations and never hit the surface there.
        backfaces: If False, rays pass through faces that point away from them.
        min_distance, max_distance: The range in which hits count: a number, or one for each ray.
    """
    rays = _many.ray_arguments(origins, directions, min_distance, max_distance)
    subjects = _subjects_of(objects)
    return _many.nearest(subjects, _many.chunks_of(subjects, rays, backfaces), rays.shape)


def cast_rays_all(
    objects: Objects,
    origins: "ArrayLike | FaceMap",
    directions: ArrayLike,
    *,
    backfaces: bool = True,
    min_distance: ArrayLike = 0,
    max_distance: ArrayLike = math.inf,
) -> tuple[Ints, FaceMap]:
    """Return every hit of every ray as `(rays, hits)`, both (k,), sorted by ray and then distance.

    `rays` has the number of each hit's ray, counted through the flattened leading shape.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        origins, directions: (..., 3) in world space, broadcast together. With a FaceMap as
            origins, the rays start at its locations and never hit the surface there.
        backfaces: If False, rays pass through faces that point away from them.
        min_distance, max_distance: The range in which hits count: a number, or one for each ray.
    """
    rays = _many.ray_arguments(origins, directions, min_distance, max_distance)
    subjects = _subjects_of(objects)
    return _many.every_hit(subjects, _many.chunks_of(subjects, rays, backfaces))


def occluded(
    objects: Objects,
    origins: "ArrayLike | FaceMap",
    directions: ArrayLike,
    *,
    backfaces: bool = True,
    min_distance: ArrayLike = 0,
    max_distance: ArrayLike = math.inf,
) -> Mask:
    """Return whether each ray hits anything, which is quicker to tell than what it hits.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        origins, directions: (..., 3) in world space, broadcast together. With a FaceMap as
            origins, the rays start at its locations and never hit the surface there.
        backfaces: If False, rays pass through faces that point away from them.
        min_distance, max_distance: The range in which hits count: a number, or one for each ray.
    """
    rays = _many.ray_arguments(origins, directions, min_distance, max_distance)
    subjects = _subjects_of(objects)
    return _many.are_blocked(subjects, _many.chunks_of(subjects, rays, backfaces), rays.shape)


def surface_points(objects: Objects, kind: Literal["VERT", "FACE"] = "VERT") -> FaceMap:
    """Return a point on the surface for each vertex or face, as a FaceMap to cast rays from.

    Its shape is (n,): one object after the other, and each in the order of its mesh. The `normal`
    of a vertex is the mean of its faces' by their angles. An element with no area is a miss.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        kind: "VERT" for the vertices, or "FACE" for the point of each face next to its centre.
    """
    _checks.one_of(kind, "kind", ("VERT", "FACE"))
    return _distances.on_surfaces(_subjects_of(objects), kind == "VERT")


# The rays of a view


def pick(objects: Objects, view: View, x: float, y: float, *, backfaces: bool = True) -> Hit | None:
    """Return the nearest hit at a screen position, or None.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: The view to look through.
        x, y: In pixels from the bottom-left corner.
        backfaces: If False, the ray passes through faces that point away.
    """
    return next(iter(_hits_at(objects, view, x, y, backfaces, nearest_only=True)), None)


def pick_all(
    objects: Objects, view: View, x: float, y: float, *, backfaces: bool = True
) -> list[Hit]:
    """Return every face at a screen position, near to far and each once.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: The view to look through.
        x, y: In pixels from the bottom-left corner.
        backfaces: If False, the ray passes through faces that point away.
    """
    return _hits_at(objects, view, x, y, backfaces, nearest_only=False)


def pick_many(
    objects: Objects, view: View, points: ArrayLike, *, backfaces: bool = True
) -> FaceMap:
    """Return what `pick` finds at each screen position, as a FaceMap of the shape (...).

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: The view to look through.
        points: (..., 2) in pixels from the bottom-left corner.
        backfaces: If False, rays pass through faces that point away.
    """
    rows, shape = _checks.screen_points(points, "points")
    positions = np.array(rows.T, np.float64, order="C")
    return _camera(objects, view, backfaces).at_points(positions, shape)


def face_map(
    objects: Objects, view: View, *, backfaces: bool = True, crop: ArrayLike | None = None
) -> FaceMap:
    """Return what `pick` finds at every pixel centre, as (height, width) with row 0 at the bottom.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: The view to look through.
        backfaces: If False, rays pass through faces that point away.
        crop: (left, bottom, width, height), for those pixels alone.
    """
    _lens_of(view)
    whole = 0, 0, view.width, view.height
    pixels = _checks.pixel_rectangle(whole if crop is None else crop, "crop")
    return _camera(objects, view, backfaces).image(pixels)


def pixel_counts(objects: Objects, view: View, *, backfaces: bool = True) -> tuple[Ints, Ints]:
    """Return `(visible, whole)`, with a number of pixels for each object or instance in each.

    `visible` counts its pixels in `face_map`, and `whole` those that it would have in that image if
    nothing else hid it.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: The view to look through.
        backfaces: If False, rays pass through faces that point away.
    """
    _lens_of(view)
    return _cameras.pixel_counts(_subjects_of(objects), view, backfaces)


def points_visible(objects: Objects, view: View, points: ArrayLike) -> Mask:
    """Return whether each point is in the view and behind no face, as flags of the shape (...).

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: The view to look through.
        points: (..., 3) in world space. A surface never hides a point that lies on it.
    """
    rows, shape = _checks.points(points, "points", 3)
    usable = np.flatnonzero(~np.isnan(rows).any(axis=1))
    is_visible = np.zeros(len(rows), bool)
    positions = np.array(rows[usable].T, np.float64, order="C")
    is_visible[usable] = _camera(objects, view, True).are_visible(positions)
    return is_visible.reshape(shape)


# Distances and volumes


def closest_points(
    objects: Objects, points: ArrayLike, *, max_distance: ArrayLike = math.inf
) -> FaceMap:
    """Return the closest point of the surfaces to each point, as a FaceMap of the shape (...).

    At an edge or a vertex, the face is one that looks at the point if that is in front of the
    surface, and one that looks away if it is behind.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot. Transparency has no effect.
        points: (..., 3) in world space.
        max_distance: Beyond it the result is a miss. A number, or one for each point.
    """
    rows, shape = _checks.world_points(points, "points")
    limits = _checks.distance_limits(max_distance, "max_distance", shape)
    return _distances.closest(_subjects_of(objects), rows, limits)


def signed_distance(objects: Objects, points: ArrayLike) -> Floats:
    """Return each point's distance to the closest surface, negative where `contains` holds.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot. Transparency has no effect.
        points: (..., 3) in world space. A NaN point gives NaN.
    """
    rows, shape = _checks.world_points(points, "points")
    return _distances.signed_distances(_subjects_of(objects), rows).reshape(shape)


def contains(objects: Objects, points: ArrayLike) -> Mask:
    """Return whether each point is inside the meshes, as flags of the shape (...).

    The objects count as if joined, with doubled faces, inner walls and flipped normals tidied away.
    A point is inside if their generalized winding number there is above a half. That is exact for
    closed meshes, a hole acts as if a film were stretched over it, and a plane has no inside.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot. Transparency has no effect.
        points: (..., 3) in world space. One that lies on a surface may count either way.
    """
    rows, shape = _checks.world_points(points, "points")
    return _distances.are_inside(_subjects_of(objects), rows).reshape(shape)


# Elements and regions


def faces_in_region(
    objects: Objects,
    view: View,
    polygon: ArrayLike,
    *,
    through: bool = False,
    rule: Rule = "TOUCH",
    backfaces: bool = True,
    exact: bool = True,
) -> IndicesByObject:
    """Return for each object the sorted indices of the faces that a polygon on the screen takes.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: A perspective or orthographic view.
        polygon: (n, 2) screen positions. It may be concave, or cross itself.
        through: Also take covered faces. Otherwise a face must show within the polygon.
        rule: What must be inside: some of a face ("TOUCH"), its centre ("CENTER"), or all of it
            ("ENCLOSE").
        backfaces: If False, faces that point away are not taken and hide nothing.
        exact: If False, a face must show at a pixel centre or at its own centre, which is quicker
            to tell. Otherwise a hairline gap is enough.
    """
    return elements_in_region(
        objects, view, polygon, "FACE", through=through, rule=rule, backfaces=backfaces, exact=exact
    )


def elements_in_region(
    objects: Objects,
    view: View,
    polygon: ArrayLike,
    kind: Kind,
    *,
    through: bool = False,
    rule: Rule = "TOUCH",
    backfaces: bool = True,
    exact: bool = True,
) -> IndicesByObject:
    """Return for each object the sorted indices of the elements that a polygon on the screen takes.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: A perspective or orthographic view.
        polygon: (n, 2) screen positions. It may be concave, or cross itself.
        kind: "VERT", "EDGE" or "FACE".
        through: Also take covered elements.
        rule: What must be inside: some of an element ("TOUCH"), its centre ("CENTER"), or all of
            it ("ENCLOSE").
        backfaces: If False, faces that point away are not taken and hide nothing.
        exact: For faces, as in `faces_in_region`.
    """
    outline = _checks.screen_coordinates(polygon, "polygon", (None, 2))
    _checks.one_of(kind, "kind", _KINDS)
    _checks.one_of(rule, "rule", _RULES)
    if len(outline) and not through:
        size = np.ptp(_frustum_of(view).on_screen(outline), axis=0)
        _check_image_size(math.ceil(size[0]), math.ceil(size[1]), "the polygon's part of the view")
    subjects, picker = _picker(objects, view, backfaces, with_wires=kind != "FACE", once=True)
    return subjects.by_key(_Region(picker, kind, rule, through, exact).add([outline]))


def pick_element(
    objects: Objects,
    view: View,
    x: float,
    y: float,
    *,
    kinds: Kind | Iterable[Kind] = ("VERT", "EDGE", "FACE"),
    radius: float = 75,
    through: bool = False,
) -> Element | None:
    """Return the vertex, edge or face that a click would take, or None.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        view: A perspective or orthographic view.
        x, y: In pixels from the bottom-left corner.
        kinds: The select modes that are on.
        radius: How far away a vertex or an edge may be, as a Manhattan distance in pixels:
            |dx| + |dy|, as in Blender.
        through: Also consider covered elements.
    """
    point = _checks.screen_coordinate(x, "x"), _checks.screen_coordinate(y, "y")
    wanted = _checks.some_of(kinds, "kinds", _KINDS)
    reach = _checks.number_within(radius, "radius", 0, _checks.MAX_COORDINATE)
    subjects, picker = _picker(objects, view, True, with_wires=True)
    query = _cursor.PickQuery(point, through=through, kinds=wanted, reach=reach)
    candidates = _cursor.candidates_at(picker, query, point, find_all=False)[1]
    if not candidates:
        return None
    return _elements.element_of(subjects, picker, candidates[0], point)


# Clean-up


def surface_around(
    object: Object,
    face: int,
    *,
    crease: float = math.radians(20),
    spread: float = math.pi,
    delimit: Iterable[Delimiter] = (),
) -> Ints:
    """Return the sorted indices of the faces that make one smooth surface with `face`.

    Args:
        object: A mesh object.
        face: The index of the face to start from.
        crease: The largest angle between neighbouring faces, in radians.
        spread: The largest angle from `face`, in radians.
        delimit: What else ends the surface: any of "MATERIAL", "SHARP" and "SEAM".
    """
    limits = _surface.Limits(
        False,
        _checks.number_within(crease, "crease", 0, math.pi + 1e-6),
        _checks.number_within(spread, "spread", 0, math.pi + 1e-6),
        _checks.some_of(delimit, "delimit", _surface.DELIMITERS, or_none=True),
    )
    mesh = _subjects_of(_require(object, Object, "object")).targets.instances.meshes[0]
    topology = _topology.of_object(cast(Object, object.original), mesh)
    first = _checks.whole_number(face, "face", 0, topology.face_count - 1)
    return _surface.surface_around(topology, first, limits)


def unseen_faces(
    objects: Objects,
    *,
    views: View | Iterable[View] | None = None,
    quality: int = 1,
    margin: int = 0,
) -> IndicesByObject:
    """Return for each object the sorted indices of the faces that cannot be seen.

    From outside it tests a limited number of rays. Faces that are still in doubt when those are
    used up are left out, with a warning.

    Args:
        objects: A mesh object, an iterable of them, or a Snapshot.
        views: Perspective or orthographic views to look from. By default, any place outside.
        quality: From 1 to 100. More rays from outside find narrower openings.
        margin: How many rings of faces to leave out around those that are seen.
    """
    quality = _checks.whole_number(quality, "quality", 1, _unseen.MAX_QUALITY)
    margin = _checks.whole_number(margin, "margin", 0, _unseen.MAX_MARGIN)
    listed = []
    if views is not None:
        listed = list(views) if isinstance(views, Iterable) else [views]
        if not listed:
            raise _BadValueError("views is empty, so every face would be unseen")
    for view in listed:
        _frustum_of(view)
        _check_image_size(view.width, view.height, "view")
    subjects = _subjects_of(objects, once=True)
    search = _unseen.FaceVisibility(subjects.targets)
    _finish(search.look_through_all(listed) if listed else search.look_from_outside(quality))
    if search.doubt_count:
        advice = "were left out because they are still in doubt: a higher quality may settle them"
        warnings.warn(f"{search.doubt_count:,} faces {advice}", stacklevel=2)
    return subjects.by_key(_finish(search.unseen(margin)))


# Settings


def use_gpu(enabled: bool) -> None:
    """Allow or forbid casting large batches of rays on the GPU. The results are the same.

    Args:
        enabled: True by default. The add-on's preference can still turn the GPU off.
    """
    if not isinstance(enabled, bool | np.bool_):
        raise _BadTypeError(f"enabled must be True or False, not {type(enabled).__name__}")
    _DEVICE.is_enabled = bool(enabled)


def _camera(objects: Objects, view: View, backfaces: bool) -> _cameras.Camera:
    _lens_of(view)  # A bad view is reported before any mesh is read.
    return _cameras.camera_for(_subjects_of(objects), view, backfaces)


def _picker(
    objects: Objects, view: View, backfaces: bool, **options: bool
) -> tuple[_Subjects, _Picker]:
    _frustum_of(view)
    subjects = _subjects_of(objects, **options)
    return subjects, _Picker(subjects.targets, view, backfaces)


def _hits_at(
    objects: Objects, view: View, x: float, y: float, backfaces: bool, nearest_only: bool
) -> list[Hit]:
    point = _checks.screen_coordinate(x, "x"), _checks.screen_coordinate(y, "y")
    return _camera(objects, view, backfaces).hits_at(point, nearest_only)


def _hits_along(
    objects: Objects,
    origin: ArrayLike,
    direction: ArrayLike,
    backfaces: bool,
    least: float,
    most: float,
    nearest_only: bool,
) -> list[Hit]:
    ray = _checks.finite_array(origin, "origin", (3,)), _checks.direction(direction, "direction")
    limits = _checks.distances(least, most)
    subjects = _subjects_of(objects)
    found = _free_ray(
        subjects.targets, *ray, backfaces=backfaces, nearest_only=nearest_only, distances=limits
    )
    return _results.describe(subjects, found)
