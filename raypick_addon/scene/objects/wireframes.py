"""The lines that Blender draws for objects, as (n, end, axis) in their own space."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import AreaLight, Camera, Curves, Image, Lattice, Light, Object, SpotLight
from mathutils import Matrix
from numpy.typing import ArrayLike

from ...core.numeric.arrays import Floats
from .. import reading

NO_LINES: Floats = np.empty((0, 2, 3))
SPOT_LENGTH = 10
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])
_SQUARE = np.array([(-1.0, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
_Z = np.array([0.0, 0, 1])


def _closed(points: Floats) -> Floats:
    return np.stack([points, np.roll(points, -1, axis=0)], axis=1)


def _between(starts: ArrayLike, ends: ArrayLike) -> Floats:
    return np.stack(np.broadcast_arrays(np.atleast_2d(starts), ends), axis=1).astype(float)


def _prism(bottom: Floats, top: Floats) -> Floats:
    """Join two outlines by at most eight lines. A `top` of one point makes a cone."""
    top = np.broadcast_to(top, bottom.shape)
    step = max(1, len(bottom) // 8)
    return np.vstack([_closed(bottom), _closed(top), _between(bottom, top)[::step]])


def moved(points: Floats, matrix: Matrix | Floats) -> Floats:
    """Return (..., 3) points transformed by a (4, 4) matrix."""
    array = np.array(matrix)
    return np.asarray(points @ array[:3, :3].T + array[:3, 3])


_CUBE = _prism(_SQUARE - _Z, _SQUARE + _Z)
_SPHERE = np.vstack([_closed(np.roll(_CIRCLE, turn, axis=1)) for turn in range(3)])
EMPTIES = {
    "PLAIN_AXES": _between(-np.eye(3), np.eye(3)),
    "ARROWS": _between((0, 0, 0), np.eye(3)),
    "SINGLE_ARROW": np.vstack([_between((0, 0, 0), _Z), _prism(_SQUARE * 0.035 + 0.75 * _Z, _Z)]),
    "CIRCLE": _closed(_CIRCLE[:, [0, 2, 1]]),
    "CUBE": _CUBE,
    "SPHERE": _SPHERE,
    "CONE": _prism(_CIRCLE[::4], 2 * _Z)[:, :, [0, 2, 1]],
}
_CYLINDER = _prism(_CIRCLE - _Z, _CIRCLE + _Z)
_BOUNDS = {
    "BOX": _CUBE,
    "SPHERE": _SPHERE,
    "CYLINDER": _CYLINDER,
    "CAPSULE": _CYLINDER,
    "CONE": _prism(_CIRCLE - _Z, _Z),
}


def of_bounds(ob: Object, bounds: Floats) -> Floats:
    """Return the lines of the Bounds display. `bounds` is (low or high, axis)."""
    half = (bounds[1] - bounds[0]) / 2
    if ob.display_bounds_type != "BOX":
        round_axes = slice(3 if ob.display_bounds_type == "SPHERE" else 2)
        half[round_axes] = half[round_axes].max()
    return np.asarray(_BOUNDS[ob.display_bounds_type] * half + bounds.mean(axis=0))


def image_corners(ob: Object) -> Floats:
    """Return the (4, 3) corners of the picture of an image empty."""
    image = cast(Image | None, ob.data)
    size = np.array(image.size if image and all(image.size) else (1, 1), float)
    corners = (_SQUARE[:, :2] + 1) / 2 + np.array(ob.empty_image_offset)
    return np.pad(corners * size / size.max() * ob.empty_display_size, ((0, 0), (0, 1)))


def _of_empty(ob: Object) -> Floats:
    if ob.empty_display_type == "IMAGE":
        return _closed(image_corners(ob))
    return np.asarray(EMPTIES[ob.empty_display_type] * ob.empty_display_size)


def spot_rim(light: SpotLight) -> Floats:
    """Return the (n, 3) corners of the circle at the wide end of a spot light's cone."""
    half = light.spot_size / 2
    return np.asarray((_CIRCLE * np.sin(half) - _Z * np.cos(half)) * SPOT_LENGTH)


def cone_silhouette(rim: Floats, eye: Floats) -> Floats:
    """Return the lines from the origin to the rim that outline the cone. Blender draws no others.

    `eye` is the viewer's position, or the direction towards the viewer.
    """
    is_facing = np.cross(rim, np.roll(rim, -1, axis=0)) @ eye > 0
    return _between((0, 0, 0), rim[is_facing != np.roll(is_facing, 1)])


def _of_light(ob: Object) -> Floats:
    light = cast(Light, ob.data)
    matrix = ob.matrix_world
    x, y = matrix.translation.x, matrix.translation.y
    lines = [_between((0, 0, 0), moved(np.array([x, y, 0]), matrix.inverted_safe()))]
    if isinstance(light, SpotLight):
        rim = spot_rim(light)
        outer = np.cos(light.spot_size / 2)
        inner = outer + light.spot_blend * (1 - outer)
        blend = np.tan(np.arccos(inner)) / np.tan(np.arccos(outer))
        lines += [_closed(rim), _closed(rim * (blend, blend, 1))]
    if isinstance(light, AreaLight):
        size_y = light.size_y if light.shape in ("RECTANGLE", "ELLIPSE") else light.size
        outline = _SQUARE if light.shape in ("SQUARE", "RECTANGLE") else _CIRCLE
        lines.append(_closed(outline * (light.size / 2, size_y / 2, 0)))
    if light.type != "POINT":
        length = 20 if light.type == "SUN" else light.cutoff_distance
        lines.append(_between((0, 0, 0), -_Z * length / (matrix.col[2].length or 1)))
    return np.vstack(lines)


def _of_camera(ob: Object) -> Floats:
    camera = cast(Camera, ob.data)
    frame = np.array(camera.view_frame(scene=bpy.context.scene))
    if camera.type == "ORTHO":  # Its frame has the size of what it sees.
        frame[:, 2] *= camera.display_size
        frame /= [abs(scale) or 1 for scale in ob.matrix_world.to_scale()[:]]
    else:
        frame *= camera.display_size
    half = np.ptp(frame, axis=0).max() / 2
    top = frame.mean(axis=0) + np.array([0, np.ptp(frame[:, 1]) / 2 + 0.1 * half, 0])
    triangle = top + 0.7 * half * np.array([(-1, 0, 0), (1, 0, 0), (0, 1, 0)])
    return np.vstack([_prism(frame, 0 * _Z), _closed(triangle)])


def _of_lattice(ob: Object) -> Floats:
    data = cast(Lattice, ob.data)
    points = np.empty(3 * len(data.points), np.float32)
    data.points.foreach_get("co_deform", points)
    grid = points.reshape(data.points_w, data.points_v, data.points_u, 3)
    turned = [np.moveaxis(grid, axis, 0) for axis in range(3)]
    return np.vstack([np.stack([g[:-1], g[1:]], axis=3).reshape(-1, 2, 3) for g in turned])


def _of_polylines(data: Curves, offsets: bpy.types.bpy_prop_collection) -> Floats:
    """Join the points of each curve of hair or of a drawing. `offsets` say where curves begin."""
    points = reading.attribute(data, "position", np.float32, "vector", 3)
    if points is None or not len(points):
        return NO_LINES
    starts = np.empty(len(offsets), np.int32)
    offsets.foreach_get("value", starts)
    following = np.arange(1, len(points) + 1)
    firsts, lasts = starts[:-1], starts[1:] - 1
    is_cyclic = reading.attribute(data, "cyclic", bool)
    # The last point of an open curve leads to itself, which keeps a stroke of one point.
    following[lasts] = lasts if is_cyclic is None else np.where(is_cyclic, firsts, lasts)
    return _between(points, points[following])


def _of_hair(ob: Object) -> Floats:
    hair = cast(Curves, ob.data)
    return _of_polylines(hair, hair.curve_offset_data)


def _of_grease_pencil(ob: Object) -> Floats:
    lines = [NO_LINES]
    pencil: Any = ob.data  # Its layers are newer than the type stubs.
    for layer in pencil.layers:
        frame = None if layer.hide else layer.current_frame()
        if frame and frame.drawing:
            strokes = _of_polylines(frame.drawing, frame.drawing.curve_offsets)
            lines.append(moved(strokes, layer.matrix_local))
    return np.vstack(lines)


def _of_old_grease_pencil(ob: Object) -> Floats:
    """Up to 4.2, each stroke keeps its own points."""
    lines = [NO_LINES]
    for layer in cast(bpy.types.GreasePencil, ob.data).layers:
        for stroke in layer.active_frame.strokes if layer.active_frame and not layer.hide else ():
            points = np.empty((len(stroke.points), 3), np.float32)
            stroke.points.foreach_get("co", points.ravel())
            joined = _closed(points)
            lines.append(joined if stroke.use_cyclic or len(points) < 2 else joined[:-1])
    return np.vstack(lines)


# By the type of object: those that the overlays draw, and those that show without overlays too.
LINES = {"EMPTY": _of_empty, "LIGHT": _of_light, "CAMERA": _of_camera, "LATTICE": _of_lattice}
STROKES = {
    "CURVES": _of_hair,
    "GREASEPENCIL": _of_grease_pencil,
    "GPENCIL": _of_old_grease_pencil,
}
