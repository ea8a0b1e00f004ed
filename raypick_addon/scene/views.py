"""Views from Blender's viewports and cameras."""

from functools import lru_cache
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy.types import Camera, Object, Region, RegionView3D, Scene

from ..core.geometry.view import View
from ..core.numeric import checks
from ..core.numeric.arrays import Floats
from ..core.numeric.errors import BadTypeError, BadValueError
from . import depsgraphs

T = TypeVar("T")


def require(value: Any, kind: type[T], name: str) -> T:
    """Check the type of a piece of Blender data, and that it still exists."""
    try:
        if isinstance(value, bpy.types.ID):
            _ = value.name
    except ReferenceError:
        raise BadValueError(f"{name} has been deleted") from None
    if not isinstance(value, kind):
        raise BadTypeError(
            f"{name} must be a bpy.types.{kind.__name__}, not {type(value).__name__}"
        )
    return value


def view_from_region(region: Region, region_data: RegionView3D) -> View:
    """What a 3D viewport shows, with its clipping region. In quad view, pass `region.data`."""
    require(region, Region, "region")
    data: Any = require(region_data, RegionView3D, "region_data")
    planes = data.clip_planes[:4] if data.use_clip_planes and _can_clip(region) else ()
    try:
        return _view(
            tuple(map(tuple, data.view_matrix)),
            tuple(map(tuple, data.window_matrix)),
            region.width,
            region.height,
            tuple(map(tuple, planes)),
        )
    except BadValueError as error:
        raise BadValueError(f"region and region_data give no usable view: {error}") from None


def _can_clip(region: Any) -> bool:
    """Blender keeps the clipping region in every shading, but applies it in only two."""
    areas = [area for area in region.id_data.areas if region in area.regions[:]]
    return all(area.spaces.active.shading.type in ("WIREFRAME", "SOLID") for area in areas)


@lru_cache(maxsize=32)  # The cursor moves far more often than the view.
def _view(view_matrix: Any, projection_matrix: Any, width: int, height: int, planes: Any) -> View:
    return View(view_matrix, projection_matrix, width, height, clip_planes=planes)


def view_from_camera(camera_object: Object, scene: Scene) -> View:
    """What a camera renders: the scene's render size and pixel aspect, sensor fit and shift."""
    require(camera_object, Object, "camera_object")
    render = require(scene, Scene, "scene").render
    depsgraph = depsgraphs.Chooser().of(camera_object.original, scene.original).depsgraph
    evaluated = camera_object.original.evaluated_get(depsgraph)
    camera = evaluated.data
    if not isinstance(camera, Camera):
        raise BadTypeError(f"camera_object {camera_object.name!r} is not a camera")
    if camera.type not in ("PERSP", "ORTHO"):
        raise BadValueError(
            f"camera_object {camera_object.name!r} is panoramic or custom, "
            "which no projection matrix can describe"
        )
    if camera.clip_end <= camera.clip_start:
        raise BadValueError(f"camera_object {camera_object.name!r} has an empty clip range")
    width = max(1, render.resolution_x * render.resolution_percentage // 100)
    height = max(1, render.resolution_y * render.resolution_percentage // 100)
    aspect = (width * render.pixel_aspect_x) / (height * render.pixel_aspect_y)
    return View(_view_matrix(evaluated), _projection_matrix(camera, aspect), width, height)


def _view_matrix(camera_object: Object) -> Floats:
    name = "the matrix of camera_object"
    matrix = checks.finite_array(camera_object.matrix_world, name, (4, 4))
    scale = np.linalg.norm(matrix[:3, :3], axis=0)  # Blender ignores a camera's scale.
    view = np.eye(4)
    view[:3, :3] = checks.inverse(matrix[:3, :3], name) * scale[:, None]
    view[:3, 3] = -view[:3, :3] @ matrix[:3, 3]
    return view


def _projection_matrix(camera: Camera, aspect: float) -> Floats:
    """In float64: `calc_matrix_camera` rounds a distant far plane away."""
    fits_width = aspect >= 1 if camera.sensor_fit == "AUTO" else camera.sensor_fit == "HORIZONTAL"
    sensor = camera.sensor_height if camera.sensor_fit == "VERTICAL" else camera.sensor_width
    near, far = camera.clip_start, camera.clip_end
    if camera.type == "ORTHO":
        if camera.ortho_scale <= 0:
            raise BadValueError("camera_object has an orthographic scale of zero")
        zoom, w = 2 / camera.ortho_scale, np.array([0.0, 0, 0, 1])
        z = np.array([0, 0, -2, -(far + near)]) / (far - near)
    else:
        zoom, w = 2 * camera.lens / sensor, np.array([0.0, 0, -1, 0])
        z = np.array([0, 0, -(far + near), -2 * far * near]) / (far - near)
    x = np.array([zoom, 0, 0, 0]) - 2 * camera.shift_x * w
    y = np.array([0, zoom, 0, 0]) - 2 * camera.shift_y * w
    return np.array([x, y * aspect, z, w] if fits_width else [x / aspect, y, z, w])
