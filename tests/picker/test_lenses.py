"""Panoramas beside Cycles, and distortion beside OpenCV."""

import bpy
import numpy as np
import pytest

from raypick_addon import api
from tests import scenes, shapes
from tests.cycles import by_cycles

PANORAMAS = {
    "equirectangular": {"panorama_type": "EQUIRECTANGULAR"},
    "part of one": {
        "panorama_type": "EQUIRECTANGULAR",
        "longitude_min": -1,
        "longitude_max": 2.5,
        "latitude_min": -0.3,
    },
    "equidistant": {"panorama_type": "FISHEYE_EQUIDISTANT", "fisheye_fov": 4},
    "equisolid": {"panorama_type": "FISHEYE_EQUISOLID"},
    "equisolid, upright": {"panorama_type": "FISHEYE_EQUISOLID", "sensor_fit": "VERTICAL"},
    "polynomial": {"panorama_type": "FISHEYE_LENS_POLYNOMIAL", "fisheye_polynomial_k1": -0.07},
}


def pixel_centers(view):
    return np.stack(np.meshgrid(np.arange(view.width), np.arange(view.height)), axis=-1) + 0.5


def room(**settings):
    """A camera inside a box, beside a monkey."""
    scenes.add_cube(size=8)
    scenes.add_monkey(location=(0.5, 2.5, 0))
    camera = scenes.add_camera((0.2, 0.1, 0.3), **settings)
    camera.rotation_euler = 1.4, 0.2, 0.1
    scenes.set_up_cycles(60, 40)
    return camera


def assert_as_cycles(view, path):
    theirs = by_cycles(path, ("ShaderNodeNewGeometry", "Position"))
    origins, directions = view.rays(pixel_centers(view))
    assert theirs.shape == directions.shape
    is_hit = theirs[..., 0] > -9
    assert (is_hit == np.isfinite(directions[..., 0])).mean() > 0.995
    is_hit &= np.isfinite(directions[..., 0])
    towards = (theirs - origins)[is_hit]
    towards /= np.linalg.norm(towards, axis=1, keepdims=True)
    assert np.abs(towards - directions[is_hit]).max() < 0.005
    back = view.project(origins + 3 * directions)[is_hit]
    assert np.allclose(back[:, :2], pixel_centers(view)[is_hit], atol=1e-6)


@pytest.mark.parametrize("is_shifted", [False, True])
@pytest.mark.parametrize("name", PANORAMAS)
def test_panoramas_beside_cycles(name, is_shifted, tmp_path):
    camera = room(type="PANO", **PANORAMAS[name])
    if is_shifted:
        camera.data.shift_x, camera.data.shift_y = 0.1, -0.002 if "rect" in name else -0.05
        bpy.context.scene.render.pixel_aspect_y = 1.2
    assert_as_cycles(api.view_from_camera(camera), tmp_path / "position.exr")


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO", "PANO"])
def test_the_crop_of_a_render_region(kind, tmp_path):
    camera, render = room(type=kind, ortho_scale=3), bpy.context.scene.render
    render.use_border = True
    render.border_min_x, render.border_max_x, render.border_min_y = 0.21, 0.7, 0.35
    assert api.view_from_camera(camera, crop=True).width == 60
    render.use_crop_to_border = True
    assert api.view_from_camera(camera).width == 60
    assert_as_cycles(api.view_from_camera(camera, crop=True), tmp_path / "position.exr")


K = np.array([[90, 0, 30.3], [0, 100, 25], [0, 0, 1]])
POSE = np.diag([1, -1, -1]) @ shapes.look_at((1, -4, 3))[:3]
COEFFICIENTS = [
    -0.3,
    0.1,
    0.01,
    -0.02,
    0.02,
    0.05,
    0.01,
    0.003,
    0.01,
    -0.01,
    0.02,
    0.01,
    0.05,
    -0.1,
]


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_distortion_beside_opencv(count):
    if bpy.app.binary_path:
        pytest.importorskip("cv2", reason="OpenCV is installed only beside the bpy modules")
    import cv2

    distortion = np.array([COEFFICIENTS[:count]])
    view = api.view_from_intrinsics(K, POSE, 64, 48, distortion=distortion)
    origins, directions = view.rays(pixels := pixel_centers(view).reshape(-1, 2))
    points = origins + 5 * directions
    rotation = cv2.Rodrigues(POSE[:, :3])[0]
    u, v = cv2.projectPoints(points, rotation, POSE[:, 3], K, distortion)[0][:, 0].T
    assert np.allclose(np.column_stack([u + 0.5, 48 - v - 0.5]), pixels, atol=1e-6)
    assert np.allclose(view.project(points)[:, :2], pixels, atol=1e-6)


def test_a_point_that_the_distortion_would_fold_into_the_image_is_outside_it():
    view = api.view_from_intrinsics(K, np.eye(4), 64, 48, distortion=[-0.3, 0, 0, 0])
    assert np.isnan(view.project([(1.8, 0, 1), (0, 0, -1)])[:, :2]).all()
    assert np.isnan(view.rays((200, 24))).all()
