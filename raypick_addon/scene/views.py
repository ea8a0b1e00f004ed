"""Views from Blender's viewports and cameras."""

from functools import lru_cache
from typing import Any, TypeVar, cast

import bpy
import numpy as np
from bpy.types import (
    Camera,
    Object,
    Region,
    RegionView3D,
    RenderSettings,
    Scene,
    Screen,
    SpaceView3D,
)

from ..core.geometry.lenses import Equirectangular, Film, Fisheye, Lens
from ..core.geometry.view import View, with_lens
from ..core.numeric import checks
from ..core.numeric.arrays import Floats, Ints
from ..core.numeric.errors import BadTypeError, BadValueError
from . import depsgraphs, stereo

T = TypeVar("T")
Rows = tuple[tuple[float, ...], ...]

_FISHEYES = "FISHEYE_EQUIDISTANT", "FISHEYE_EQUISOLID", "FISHEYE_LENS_POLYNOMIAL"
_CAMERA_KINDS = "PERSP", "ORTHO", "EQUIRECTANGULAR", *_FISHEYES


def require(value: object, kind: type[T], name: str) -> T:
    """Return `value`, after checking that it is Blender data of that type and still exists."""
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
    """Return the view that a 3D viewport shows, with its Alt+B clipping.

    Args:
        region: The viewport's main region, of the type "WINDOW".
        region_data: Its `RegionView3D`. In quad view, pass `region.data`.
    """
    require(region, Region, "region")
    data = require(region_data, RegionView3D, "region_data")
    planes = data.clip_planes[:4] if data.use_clip_planes and _can_clip(region) else ()
    try:
        return _view(
            _rows(data.view_matrix),
            _rows(data.window_matrix),
            region.width,
            region.height,
            _rows(planes),
        )
    except BadValueError as error:
        raise BadValueError(f"region and region_data give no usable view: {error}") from None


def _rows(matrix: Any) -> Rows:
    """Return a matrix as tuples, which can be the key of a cache."""
    return tuple(map(tuple, matrix))


def _can_clip(region: Region) -> bool:
    """Return whether the region's shading is one of the two in which Alt+B clips."""
    areas = [area for area in cast(Screen, region.id_data).areas if region in area.regions[:]]
    spaces = [cast(SpaceView3D, area.spaces.active) for area in areas]
    return all(space.shading.type in ("WIREFRAME", "SOLID") for space in spaces)


@lru_cache(maxsize=32)  # The cursor moves far more often than the view.
def _view(
    view_matrix: Rows, projection_matrix: Rows, width: int, height: int, planes: Rows
) -> View:
    return View(view_matrix, projection_matrix, width, height, clip_planes=planes)


def view_from_camera(
    camera_object: Object, scene: Scene | None = None, *, crop: bool = False, eye: str | None = None
) -> View:
    """Return the view that a camera renders, with the scene's render size and pixel aspect.

    Args:
        camera_object: A perspective, orthographic, equirectangular or fisheye camera.
        scene: The scene whose render settings count, by default the context's.
        crop: If the scene has Crop to Render Region on, return only that part of the image, so
            that it has the size of the rendered file.
        eye: Which image of a scene with Stereoscopy on: "LEFT", "RIGHT" or the name of a view.
            "CENTER" is the camera itself.
    """
    require(camera_object, Object, "camera_object")
    scene = bpy.context.scene if scene is None else require(scene, Scene, "scene")
    render = scene.render
    view_name = stereo.view_name(scene, eye)
    camera_object = stereo.camera_of(scene.original, camera_object.original, view_name)
    depsgraph = depsgraphs.Chooser().of(camera_object, scene.original).depsgraph
    evaluated = camera_object.evaluated_get(depsgraph)
    camera = evaluated.data
    if not isinstance(camera, Camera):
        raise BadTypeError(f"camera_object {camera_object.name!r} is not a camera")
    kind = camera.panorama_type if camera.type == "PANO" else camera.type
    if kind not in _CAMERA_KINDS:
        raise BadValueError(
            f"camera_object {camera_object.name!r} is of the type {kind}, but only perspective, "
            "orthographic, equirectangular and fisheye cameras are supported"
        )
    if camera.clip_end <= camera.clip_start:
        raise BadValueError(f"camera_object {camera_object.name!r} has an empty clip range")
    resolution = np.array([render.resolution_x, render.resolution_y])
    size = np.maximum(1, resolution * render.resolution_percentage // 100)
    aspect = (size[0] * render.pixel_aspect_x) / (size[1] * render.pixel_aspect_y)
    corner, part = _render_region(render, size) if crop else (np.zeros(2, int), size)
    offset = stereo.offset_of(scene, camera, view_name)
    view_matrix = np.linalg.inv(offset.matrix) @ _view_matrix(evaluated)
    if camera.type == "PANO":
        view = View(view_matrix, np.eye(4), *part.tolist())
        lens = _panoramic_lens(camera, aspect, size, corner)
        return with_lens(view, lens, camera.clip_start, camera.clip_end)
    to_part = np.diag([*(size / part), 1, 1])
    to_part[:2, 3] = (size - 2 * corner - part) / part
    projection = to_part @ _projection_matrix(camera, aspect, camera.shift_x + offset.shift)
    return View(view_matrix, projection, *part.tolist())


def _render_region(render: RenderSettings, size: Ints) -> tuple[Ints, Ints]:
    """Return the bottom-left pixel and the size of the part of the image that a render saves."""
    if not (render.use_border and render.use_crop_to_border):
        return np.zeros(2, int), size
    border = [
        (render.border_min_x, render.border_min_y),
        (render.border_max_x, render.border_max_y),
    ]
    low, high = (np.array(border, np.float32) * size.astype(np.float32)).astype(int)  # As Blender.
    if (high <= low).any():
        raise BadValueError("the scene's render region is empty")
    return low, high - low


def _panoramic_lens(camera: Camera, aspect: float, size: Ints, corner: Ints) -> Lens:
    """Return the lens of Cycles for an image of `size`, with pixels counted from `corner`."""
    # The image's place on the film, which runs from -0.5 to 0.5 each way.
    shift = np.array([camera.shift_x, camera.shift_y])
    start = corner / size - 0.5 + shift

    def film(extent: Floats | float, middle: Floats | float = 0.0) -> Film:
        return Film(tuple(extent / size), tuple(start * extent + middle))

    if camera.panorama_type == "EQUIRECTANGULAR":
        low = np.array([camera.longitude_min, camera.latitude_min])
        high = np.array([camera.longitude_max, camera.latitude_max])
        if (low == high).any():
            raise BadValueError("camera_object has an empty range of longitudes or latitudes")
        middle = (low + high) / 2
        return Equirectangular(film(high - low, middle), middle[0] + shift[0] * (high - low)[0])
    field = camera.fisheye_fov
    if camera.panorama_type == "FISHEYE_EQUIDISTANT":
        return Fisheye(film(2.0), field, coefficients=(0.0, field / 2))
    sensor = camera.sensor_height if camera.sensor_fit == "VERTICAL" else camera.sensor_width
    extent = sensor * np.array([1, 1 / aspect] if _fits_width(camera, aspect) else [aspect, 1])
    if camera.panorama_type == "FISHEYE_EQUISOLID":
        return Fisheye(film(extent), field, focal_length=camera.fisheye_lens)
    terms = tuple(-getattr(camera, f"fisheye_polynomial_k{power}") for power in range(5))
    return Fisheye(film(extent), field, coefficients=terms)


def _fits_width(camera: Camera, aspect: float) -> bool:
    """Return whether the sensor's size applies to the image's width, not to its height."""
    return aspect >= 1 if camera.sensor_fit == "AUTO" else camera.sensor_fit == "HORIZONTAL"


def _view_matrix(camera_object: Object) -> Floats:
    """Return the (4, 4) matrix from world space to the camera's."""
    name = "the matrix of camera_object"
    matrix = checks.finite_array(camera_object.matrix_world, name, (4, 4))
    scale = np.linalg.norm(matrix[:3, :3], axis=0)  # Blender ignores a camera's scale.
    view = np.eye(4)
    view[:3, :3] = checks.inverse(matrix[:3, :3], name) * scale[:, None]
    view[:3, 3] = -view[:3, :3] @ matrix[:3, 3]
    return view


def _projection_matrix(camera: Camera, aspect: float, shift_x: float) -> Floats:
    """Return the (4, 4) projection in float64, since Blender's loses a distant far plane."""
    sensor = camera.sensor_height if camera.sensor_fit == "VERTICAL" else camera.sensor_width
    near, far = camera.clip_start, camera.clip_end
    if camera.type == "ORTHO":
        if camera.ortho_scale <= 0:
            raise BadValueError("camera_object has an orthographic scale of zero")
        zoom = 2 / camera.ortho_scale
        w = np.array([0.0, 0, 0, 1])
        z = np.array([0, 0, -2, -(far + near)]) / (far - near)
    else:
        zoom = 2 * camera.lens / sensor
        w = np.array([0.0, 0, -1, 0])
        z = np.array([0, 0, -(far + near), -2 * far * near]) / (far - near)
    x = np.array([zoom, 0, 0, 0]) - 2 * shift_x * w
    y = np.array([0, zoom, 0, 0]) - 2 * camera.shift_y * w
    return np.array([x, y * aspect, z, w] if _fits_width(camera, aspect) else [x / aspect, y, z, w])
