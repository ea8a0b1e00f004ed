"""The recipes of docs/recipes.md on real scenes, beside Cycles and Blender's own rays."""

import re
from pathlib import Path

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from tests import hair, materials, production, scenes
from tests.cycles import by_cycles, cycles_pass, rendered, show_pass
from tests.picker.test_labels import object_info, scatter

PAGE = Path(__file__).parents[2] / "docs" / "recipes.md"
OBJECT_INDEX = "IndexOB", "Object Index"


def recipe(name):
    """A function of the page, without its example."""
    blocks = re.findall(r"```python\n(.*?)# Example", PAGE.read_text("utf-8"), re.S)
    names = {}
    exec(next(block for block in blocks if f"def {name}(" in block), names)
    return names[name]


@pytest.fixture
def model(tmp_path):
    """A monkey from an OBJ file in millimetres, turned and unevenly scaled, in a scene to match.

    A plate hides a part of it, and the cutter of that plate's hole does not render.
    """
    monkey = scenes.add_monkey(size=200)
    scenes.add_modifier(monkey, "TRIANGULATE")
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "part.obj"), export_materials=False)
    scenes.clear()
    bpy.ops.wm.obj_import(filepath=str(tmp_path / "part.obj"))
    ob = bpy.context.selected_objects[0]
    ob.rotation_euler, ob.scale, ob.location = (0.4, 0.3, 0.5), (1.3, 0.7, 1), (2000, 1000, 0)
    plate = scenes.add_cube(size=1, location=(2070, 1000, 200), scale=(100, 200, 5))
    cutter = scenes.add_cube(size=60, location=(2070, 1000, 200))
    cutter.hide_render, cutter.display_type, cutter.name = True, "WIRE", "Cutter"
    scenes.add_modifier(plate, "BOOLEAN", object=cutter)
    ob.pass_index, plate.pass_index = 1, 2
    bpy.context.scene.unit_settings.scale_length = 0.001
    scenes.add_camera((2003, 1002, 650), clip_start=1, clip_end=10_000)
    scenes.set_up_cycles(64, 48)
    bpy.context.view_layer.objects.active = ob
    return ob


def blenders_ray(origin, direction):
    """The nearest hit on what renders, as (location, normal, face, object), or None."""
    bpy.context.view_layer.update()
    origin, direction, hits = Vector(origin), Vector(direction), []
    for ob in bpy.context.scene.objects:
        if ob.type == "MESH" and not ob.hide_render:
            inverse = ob.matrix_world.inverted()
            is_hit, location, normal, face = ob.ray_cast(
                inverse @ origin, inverse.to_3x3() @ direction
            )
            if is_hit:
                normal = (inverse.to_3x3().transposed() @ normal).normalized()
                hits.append((ob.matrix_world @ location, normal, face, ob))
    return min(hits, key=lambda hit: (hit[0] - origin).length, default=None)


def pass_indices(labels, mask):
    """The mask of the data-set recipe, as Cycles' Object Index would have it."""
    indices = np.zeros(mask.shape)
    for number, label in labels.items():
        indices[mask == number] = bpy.data.objects[label["name"]].pass_index
    return indices[::-1]


@pytest.mark.parametrize("extra", ["none", "blur", "blur from the start", "vectors", "layers"])
def test_the_data_set(extra, model, tmp_path):
    scene, layer = bpy.context.scene, bpy.context.view_layer
    for frame in (1, 2, 3):
        model.rotation_euler.z, model.location.x = frame**2 / 20, 1980 + 5 * frame**2
        model.keyframe_insert("rotation_euler", frame=frame)
        model.keyframe_insert("location", frame=frame)
    scene.frame_end, scene.render.use_motion_blur = 3, extra.startswith("blur")
    scene.render.motion_blur_position = "START" if extra.endswith("start") else "CENTER"
    layer.use_pass_vector = extra == "vectors"
    if extra == "layers":
        scene.view_layers.new("Second").material_override = materials.with_alpha(lambda _: 0)
    labels = recipe("render_with_labels")(scene, layer, tmp_path)
    assert list(labels) == [(frame, "CENTER") for frame in (1, 2, 3)]

    scene.frame_set(2)
    scene.render.use_motion_blur = False
    layer.use_pass_vector = layer.use_pass_object_index = True
    indices = cycles_pass(tmp_path / "index.exr", *OBJECT_INDEX)[..., 0]
    mask = np.load(tmp_path / "mask-2-CENTER.npy")
    assert (pass_indices(labels[2, "CENTER"], mask) == indices).mean() > 0.998
    for label in labels[2, "CENTER"].values():
        rows, columns = np.nonzero(indices[::-1] == bpy.data.objects[label["name"]].pass_index)
        assert label["box"] == (columns.min(), rows.min(), columns.max(), rows.max())
    vectors = cycles_pass(tmp_path / "vector.exr", "Vector")[..., :2]
    flow = np.load(tmp_path / "flow-2-CENTER.npy")[::-1]
    assert np.abs(vectors[indices == 1]).max() > 2
    assert (np.abs(flow + vectors).max(axis=2) < 0.02)[indices > 0].mean() > 0.98

    bpy.data.objects["Cube"].hide_render = True
    alone = cycles_pass(tmp_path / "alone.exr", *OBJECT_INDEX)[..., 0]
    (label,) = (each for each in labels[2, "CENTER"].values() if each["name"] == model.name)
    assert label["visible"] == pytest.approx((indices == 1).sum() / alone.sum(), abs=0.01)


def test_the_data_set_has_a_label_for_each_instance_and_none_for_a_holdout(tmp_path):
    scatter(object_info(scenes.add_cube(size=0.5, location=(99, 0, 0)), as_instance=True))
    scenes.add_squares(-1, half=9, is_holdout=True)
    scenes.add_camera()
    scenes.set_up_cycles(48, 48)
    scene = bpy.context.scene
    scene.frame_end = 1
    labels = recipe("render_with_labels")(scene, bpy.context.view_layer, tmp_path)[1, "CENTER"]
    assert len(labels) == 9
    assert set(np.load(tmp_path / "mask-1-CENTER.npy").ravel()) == {-1, *labels}


def furry_character_in_a_meadow():
    """Leaves, fur, particles, a point cloud, fog and a skinned character, in motion."""
    rng = np.random.default_rng(0)
    ground = scenes.add_grid(4, half=3, name="Ground")
    grass = {"child_type": "INTERPOLATED", "rendered_child_count": 6, "roughness_endpoint": 0.1}
    hair.add_particle_hair(ground, 300, 0.008, 0.4, **grass)
    pebble = scenes.add_cube(size=0.2, location=(0, 0, -9))
    sprinkled = scenes.add_grid(1, half=2, name="Sprinkler", location=(0, 0, 0.2))
    sprinkled.show_instancer_for_render = False
    settings = sprinkled.modifiers.new("Pebbles", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_end, settings.particle_size = 30, 1, 1
    settings.render_type, settings.instance_object = "OBJECT", pebble

    body = scenes.add_monkey(location=(0, 0, 1), size=1.5)
    scenes.add_modifier(body, "SUBSURF", levels=0, render_levels=1)
    bone = scenes.add_armature(body).object.pose.bones[0]
    hair.add_particle_hair(body, 600, 0.004, 0.15)
    fur = hair.add_fur(1500, 0.012, location=(-1.7, 0, 0.7), scale=[0.45] * 3, name="Fur")
    for frame in (1, 3):
        bone.location, fur.rotation_euler.y = (0.1 * frame, 0.05 * frame, 0), frame / 5
        bone.keyframe_insert("location", frame=frame)
        fur.keyframe_insert("rotation_euler", frame=frame)

    x, y = np.meshgrid(*[np.linspace(-1, 1, 32)] * 2)
    outline = materials.image(np.dstack([np.ones((32, 32, 3)), x**2 + (y / 0.6) ** 2 < 1]))
    leaf = materials.with_alpha(lambda graph: graph("TexImage", image=outline)["Alpha"])
    crown = scenes.add(*production.leaf_cards(150, 0.7), "Crown", location=(1.8, 0, 0))
    materials.painted(crown, leaf).scale = [0.4] * 3
    hair.add_points(rng.uniform((-2, -2, 0), (2, 2, 3), (300, 3)), 0.03, "Snow")
    materials.painted(scenes.add_cube(size=6, location=(0, 0, 2)), materials.fog()).name = "Fog"
    for number, ob in enumerate(bpy.data.objects, 1):
        ob.pass_index = number
    scenes.add_camera((0.1, -6, 2.2), lens=40).rotation_euler.x = 1.35


def test_a_whole_production_scene_in_stereo(tmp_path):
    furry_character_in_a_meadow()
    scenes.set_up_cycles(160, 90)
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.frame_end, scene.render.use_motion_blur, scene.render.use_multiview = 2, True, True
    scene.camera.data.stereo.interocular_distance = 0.3
    scene.camera.data.stereo.convergence_distance = 6
    labels = recipe("render_with_labels")(scene, layer, tmp_path)

    scene.frame_set(2)
    scene.render.use_motion_blur, layer.use_pass_object_index = False, True
    show_pass(*OBJECT_INDEX)
    for eye in ("LEFT", "RIGHT"):
        theirs = rendered(tmp_path / "index.exr", suffix=f"_{eye[0]}")[..., 0]
        mask = np.load(tmp_path / f"mask-2-{eye}.npy")
        names = {label["name"] for label in labels[2, eye].values()}
        assert names == {"Ground", "Cube", "Suzanne", "Fur", "Crown", "Snow"}
        assert (pass_indices(labels[2, eye], mask) != theirs).mean() < 0.01
        flow = np.load(tmp_path / f"flow-2-{eye}.npy")
        assert np.isfinite(flow[mask != -1]).all()


def test_keypoints(model):
    scene, points = bpy.context.scene, recipe("vertices_of")(model)
    u, v, visible = recipe("keypoints")(scene, points)
    x, y, _ = np.array([world_to_camera_view(scene, scene.camera, each) for each in points]).T
    assert np.allclose([u, v], [64 * x - 0.5, 48 * (1 - y) - 0.5], atol=1e-3)
    eye, expected = scene.camera.location, []
    for point in points:
        hit = blenders_ray(eye, point - eye)
        expected.append(not hit or (hit[0] - eye).length > (point - eye).length - 0.05)
    assert 0.2 < visible.mean() < 0.8
    assert (visible == expected).mean() > 0.995


def test_lidar(model):
    model.data.materials.append(materials.material(name="Steel"))
    position = np.array([2300, 1010, 150])
    cloud = recipe("lidar")(position, 1000, {"Steel": 0.9})
    assert len(cloud) > 300
    on_model = 0
    for *point, intensity in cloud[::7]:
        beam = (point - position) / np.linalg.norm(point - position)
        location, normal, _, ob = blenders_ray(position, beam)
        assert location[:] == pytest.approx(point, abs=0.05)
        reflectance = 0.9 if ob == model else 0.5
        assert intensity == pytest.approx(reflectance * abs(beam @ normal), abs=1e-3)
        on_model += ob == model
    assert on_model > 10


def test_pixel_to_uv(model, tmp_path):
    ours = recipe("uv_image")(bpy.context.scene)[::-1]
    theirs = by_cycles(tmp_path / "uv.exr", ("ShaderNodeTexCoord", "UV"))[..., :2]
    assert (np.isnan(ours) == (theirs < -9)).mean() > 0.998
    assert (np.abs(ours - theirs) < 2e-3)[theirs > -9].mean() > 0.99


def test_a_mask_selects_the_faces_that_show_in_it(model):
    scene, pixels = bpy.context.scene, np.zeros((48, 64, 4))
    pixels[20:, 25:] = 1
    bpy.context.view_layer.update()
    _, lower_right, lower_left, upper_left = (
        scene.camera.matrix_world @ each for each in scene.camera.data.view_frame(scene=scene)
    )
    expected, eye = set(), scene.camera.location
    for y, x in np.argwhere(pixels[..., 0]).tolist():
        across, up = (
            (lower_right - lower_left) * (x + 0.5) / 64,
            (upper_left - lower_left) * (y + 0.5) / 48,
        )
        hit = blenders_ray(eye, lower_left + across + up - eye)
        if hit and hit[3] == model:
            expected.add(hit[2])
    scenes.edit(model)
    recipe("select_by_mask")(scene, model, materials.image(pixels))
    assert len(expected) > 50
    assert len(expected ^ set(scenes.selected(model))) <= 1
