import bpy
import numpy as np
import pytest

from raypick_addon import api
from tests import scenes


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
@pytest.mark.parametrize("fit", ["AUTO", "HORIZONTAL", "VERTICAL"])
@pytest.mark.parametrize(
    ("size", "aspect"), [((640, 360), (1, 1)), ((301, 500), (1, 1)), ((400, 500), (2, 1))]
)
def test_matrices_agree_with_blender(kind, fit, size, aspect):
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y, render.resolution_percentage = *size, 50
    render.pixel_aspect_x, render.pixel_aspect_y = aspect
    camera = scenes.add_camera((1, 2, 3), type=kind, sensor_fit=fit, shift_x=0.2, shift_y=-0.1)
    camera.rotation_euler, camera.scale = (1, 0.2, 2), (2, 3, 4)

    view = api.view_from_camera(camera, bpy.context.scene)
    assert (view.width, view.height) == (size[0] // 2, size[1] // 2)
    expected = camera.calc_matrix_camera(
        bpy.context.evaluated_depsgraph_get(),
        x=view.width,
        y=view.height,
        scale_x=aspect[0],
        scale_y=aspect[1],
    )
    np.testing.assert_allclose(view.projection_matrix, expected, atol=1e-5)
    pose = camera.matrix_world.normalized().inverted()
    np.testing.assert_allclose(view.view_matrix, pose, atol=1e-5)


def test_an_orthographic_camera_hits_a_plane_within_its_range():
    camera = scenes.add_camera((0, 0, 10), type="ORTHO", clip_end=100)
    view = api.view_from_camera(camera, bpy.context.scene)
    hit = api.pick(scenes.add_squares(0), view, view.width / 2, view.height / 2)
    assert (hit.face, hit.distance) == (0, pytest.approx(10))


@pytest.mark.parametrize(("height", "is_hit"), [(0, True), (-99_000, True), (-101_000, False)])
def test_the_widest_clip_range_keeps_its_far_end(height, is_hit):
    camera = scenes.add_camera(clip_start=0.001, clip_end=100_000)
    view = api.view_from_camera(camera, bpy.context.scene)
    hit = api.pick(scenes.add_squares(height), view, view.width / 2, view.height / 2)
    assert (hit is not None) == is_hit
