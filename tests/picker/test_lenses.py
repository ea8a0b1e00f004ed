"""Panoramas and stereo beside Cycles, and distortion beside OpenCV."""

import gc
import importlib

import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.picker import cameras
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


def assert_as_cycles(view, path, suffix=""):
    theirs = by_cycles(path, ("ShaderNodeNewGeometry", "Position"), suffix)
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


@pytest.mark.parametrize("pivot", ["LEFT", "RIGHT", "CENTER"])
@pytest.mark.parametrize("mode", ["OFFAXIS", "PARALLEL", "TOE"])
def test_stereo_beside_cycles(mode, pivot, tmp_path):
    camera, render = room(lens=30, shift_x=0.05), bpy.context.scene.render
    camera.scale, render.use_multiview = (2, 2, 2), True
    stereo = camera.data.stereo
    stereo.convergence_mode, stereo.pivot, stereo.interocular_distance = mode, pivot, 0.5
    for eye in ("LEFT", "RIGHT"):
        view = api.view_from_camera(camera, eye=eye)
        assert_as_cycles(view, tmp_path / "position.exr", f"_{eye[0]}")


@pytest.mark.parametrize(
    "settings", [{"type": "ORTHO"}, {"type": "PANO"}, {"sensor_fit": "VERTICAL"}]
)
def test_stereo_with_other_cameras(settings, tmp_path):
    camera = room(ortho_scale=3, **settings)
    bpy.context.scene.render.use_multiview, camera.data.stereo.interocular_distance = True, 0.5
    assert_as_cycles(api.view_from_camera(camera, eye="right"), tmp_path / "position.exr", "_R")


def test_multi_view_takes_the_camera_with_each_suffix(tmp_path):
    camera, render = room(), bpy.context.scene.render
    render.use_multiview, render.views_format = True, "MULTIVIEW"
    render.views.new("top").camera_suffix = "_T"
    camera.name = "Rig_L"
    scenes.link("Rig_T", bpy.data.cameras.new("Top"), location=(0, 1, 3)).data.lens = 20
    for eye, suffix in (("LEFT", "_L"), ("RIGHT", "_R"), ("top", "_T")):  # There is no Rig_R.
        assert_as_cycles(api.view_from_camera(camera, eye=eye), tmp_path / "position.exr", suffix)


def test_an_eye_that_the_render_does_not_have_is_refused():
    camera, render = room(), bpy.context.scene.render
    plain = api.view_from_camera(camera).view_matrix
    with pytest.raises(ValueError, match="Stereoscopy off"):
        api.view_from_camera(camera, eye="LEFT")
    render.use_multiview = True
    assert (api.view_from_camera(camera, eye="CENTER").view_matrix == plain).all()
    for eye in (None, "top"):
        with pytest.raises(ValueError, match="eye must be one of 'LEFT', 'RIGHT', or 'CENTER'"):
            api.view_from_camera(camera, eye=eye)
    camera.data.stereo.use_spherical_stereo = True
    with pytest.raises(ValueError, match="Spherical Stereo"):
        api.view_from_camera(camera, eye="LEFT")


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


@pytest.fixture
def cv2():
    if bpy.app.binary_path:
        pytest.importorskip("cv2", reason="OpenCV is installed only beside the bpy modules")
    return importlib.import_module("cv2")


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_distortion_beside_opencv(count, cv2):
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


def assert_covers_what_opencv_inverts(cv2, intrinsics, distortion, size):
    """Return the fraction of the image that has rays."""
    view = api.view_from_intrinsics(intrinsics, np.eye(4), *size, distortion=distortion)
    pixels = np.random.default_rng(0).uniform(0, 1, (20_000, 2)) * size
    directions = view.rays(np.column_stack([pixels[:, 0] + 0.5, size[1] - pixels[:, 1] - 0.5]))[1]

    def errors(points):
        nothing = np.zeros(3)
        found = cv2.projectPoints(points, nothing, nothing, intrinsics, distortion)[0][:, 0]
        return np.linalg.norm(found - pixels, axis=1)

    until = cv2.TERM_CRITERIA_COUNT, 100, 0
    ideal = cv2.undistortPointsIter(pixels[:, None], intrinsics, distortion, None, None, until)
    is_inverted = errors(cv2.convertPointsToHomogeneous(ideal)) < 1e-3
    has_ray = np.isfinite(directions[:, 0])
    assert has_ray[is_inverted].all()
    # On the bridge over a glitch, which is a few pixels wide, the formula is not followed.
    assert (errors(np.nan_to_num(directions))[is_inverted] < 1e-5).mean() > 0.998
    back = view.project(directions[has_ray])
    assert np.allclose(back[:, 0] - 0.5, pixels[has_ray, 0], rtol=0, atol=1e-5)
    return has_ray.mean()


def test_a_pole_and_a_zero_that_nearly_cancel_are_no_fold(cv2):
    intrinsics = np.array([[2421.7917, 0, 1919.6132], [0, 2421.7917, 1090.3464], [0, 0, 1]])
    above, below = (2.99721646, -6.09288263), (3.53409386, -4.27079391, -5.30235195)
    distortion = np.array([*above, 5.746e-4, -4.857e-5, -1.26187623, *below])
    assert assert_covers_what_opencv_inverts(cv2, intrinsics, distortion, (3840, 2160)) == 1


def calibrated(cv2, seed, flags):
    """What OpenCV fits to noisy photographs of a chessboard through a lens with some distortion."""
    rng = np.random.default_rng(seed)
    focal = rng.uniform(500, 1000)
    intrinsics = np.array([[focal, 0, 640], [0, focal, 360], [0, 0, 1]])
    lens = np.array([rng.uniform(-0.35, 0.1), rng.uniform(0, 0.1), 1e-3, -5e-4])
    board = (np.mgrid[:9, :6, :1].reshape(3, -1).T - (4, 2.5, 0)).astype(np.float32)
    photos = []
    while len(photos) < 12:
        pose = rng.normal(size=3) * 0.3, rng.uniform((-8, -5, 8), (8, 5, 16))
        corners = cv2.projectPoints(board, *pose, intrinsics, lens)[0]
        if (corners > 0).all() and (corners < (1280, 720)).all():
            photos.append((corners + rng.normal(size=corners.shape) * 0.2).astype(np.float32))
    return cv2.calibrateCamera([board] * 12, photos, (1280, 720), None, None, flags=flags)[1:3]


@pytest.mark.parametrize("seed", range(12))
def test_calibrations_that_opencv_fitted(seed, cv2):
    rational = cv2.CALIB_RATIONAL_MODEL
    flags = [rational, rational, rational | cv2.CALIB_THIN_PRISM_MODEL, 0][seed % 4]
    assert_covers_what_opencv_inverts(cv2, *calibrated(cv2, seed, flags), (1280, 720))


@pytest.mark.parametrize("tangential", [(0, 0), (0.02, -0.01)])
def test_whatever_projects_has_its_ray(tangential):
    intrinsics = [[260, 0, 320], [0, 260, 240], [0, 0, 1]]
    distortion = 0.5, -0.2, *tangential
    view = api.view_from_intrinsics(intrinsics, np.eye(4), 640, 480, distortion=distortion)
    points = np.random.default_rng(0).uniform((-2, -2, 1), (2, 2, 1), (20_000, 3))
    pixels = view.project(points)[:, :2]
    is_covered = np.isfinite(pixels[:, 0])
    assert 0.3 < is_covered.mean() < 0.5
    directions = view.rays(pixels[is_covered])[1]
    assert np.allclose(directions / directions[:, 2:], points[is_covered], rtol=0, atol=1e-5)


def test_the_fisheye_beside_opencv(cv2):
    intrinsics = np.array([[300, 3, 630.2], [0, 310, 400], [0, 0, 1]])
    distortion = np.array([0.08, -0.03, 0.01, -0.001])
    view = api.view_from_intrinsics(
        intrinsics, POSE, 1280, 800, distortion=distortion, model="FISHEYE"
    )
    origins, directions = view.rays(pixels := pixel_centers(view)[::16, ::16].reshape(-1, 2))
    points = origins + 5 * directions
    assert np.allclose(view.project(points), np.insert(pixels, 2, 5, axis=1), rtol=0, atol=1e-6)
    is_ahead = directions @ POSE[2, :3] > 0  # OpenCV's own functions end at 90 degrees.
    assert 0.5 < is_ahead.mean() < 0.9
    pose = cv2.Rodrigues(POSE[:, :3])[0], POSE[:, 3].copy()
    theirs = cv2.fisheye.projectPoints(points[None], *pose, intrinsics, distortion, alpha=0.01)
    u, v = theirs[0][0].T
    assert np.allclose(np.column_stack([u + 0.5, 800 - v - 0.5])[is_ahead], pixels[is_ahead])
    with pytest.raises(ValueError, match="distortion must hold 4 numbers"):
        api.view_from_intrinsics(K, POSE, 9, 9, distortion=COEFFICIENTS[:5], model="FISHEYE")
    with pytest.raises(ValueError, match="model must be one of"):
        api.view_from_intrinsics(K, POSE, 9, 9, model="fisheye")


@pytest.mark.parametrize("model", ["PINHOLE", "FISHEYE"])
def test_a_distorted_image_equals_its_picks_and_its_rays(model):
    objects = [scenes.add_monkey(), scenes.add_squares(-1, half=30)]
    intrinsics = [[30, 0, 32], [0, 30, 24], [0, 0, 1]]
    lens = {"distortion": (-0.2, 0, 0.01, 0), "model": model}
    view = api.view_from_intrinsics(intrinsics, POSE, 64, 48, **lens)
    image, pixels = api.face_map(objects, view), pixel_centers(view)
    assert set(image.instance.ravel()) == {-1, 0, 1}
    by_rays = api.cast_rays(objects, *view.rays(pixels))
    assert (by_rays.face == image.face).all()
    assert np.allclose(by_rays.location, image.location, equal_nan=True)
    assert np.allclose(view.project(image.location)[..., 2], image.depth, equal_nan=True)
    for x, y in pixels[::5, ::5].reshape(-1, 2):
        hit = api.pick(objects, view, x, y)
        assert (hit.distance if hit else np.inf) == image.distance[int(y), int(x)]
    visible, whole = api.pixel_counts(objects, view)
    assert visible[0] == whole[0] == (image.instance == 0).sum()
    assert whole[1] == (api.face_map(objects[1], view).face >= 0).sum() > visible[1]


def test_views_share_the_work_on_a_lens_for_as_long_as_they_live():
    ob, lens = scenes.add_monkey(), {"distortion": COEFFICIENTS[:5]}
    moved = np.diag([1, -1, -1]) @ shapes.look_at((3, -2, 1))[:3]
    views = [api.view_from_intrinsics(K, pose, 64, 48, **lens) for pose in (POSE, moved)]
    views.append(api.view_from_intrinsics(K, moved, 80, 48, far=3.5, **lens))
    for view in views:
        image = api.face_map(ob, view)
        assert (image.face == api.pick_many(ob, view, pixel_centers(view)).face).all()
    assert (api.face_map(ob, view, crop=(9, 8, 30, 20)).face == image.face[8:28, 9:39]).all()
    gc.collect()
    assert len(cameras._LAST_PIXELS) == 2
    del views, view, image
    assert not cameras._LAST_PIXELS
