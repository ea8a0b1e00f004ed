"""The shader changes no answer, and nothing is lost when it fails. `make test-gpu` runs these."""

import threading

import bpy
import gpu as blender_gpu
import numpy as np
import pytest

from raypick_addon.core.geometry.rays import normalized
from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.trace.many_rays import Tracer
from raypick_addon.core.visibility.view_caster import ViewCaster
from raypick_addon.picker.gpu import device, program, proposing, shader, textures
from tests import shapes
from tests.core.helpers import caster, crowd, instances_of, region


def compare(instances, origins, directions, *rules, gpu=device.DEVICE):
    """Returns the share of the rays that the shader resolved."""
    rays, before = (origins.T.copy(), normalized(directions.T.copy())), gpu.rays_resolved
    ours = Tracer(instances, *rules, accelerator=None)
    theirs = Tracer(instances, *rules, accelerator=gpu.propose)
    t, ids = ours.nearest(*rays)
    assert (ids >= 0).any()
    np.testing.assert_array_equal(theirs.nearest(*rays)[0], t)
    np.testing.assert_array_equal(theirs.nearest(*rays)[1], ids)
    np.testing.assert_array_equal(theirs.are_blocked(*rays), ids >= 0)
    return (gpu.rays_resolved - before) / (3 * len(origins))


def ring(around=40, across=20, scale=1.0, shift=0.0):
    vertices, quads = shapes.torus(around, across)
    return shapes.mesh_of(vertices * scale + shift, shapes.split(quads))


def from_all_around(count=3000):
    origins, aims = np.random.default_rng(0).normal(size=(2, count, 3))
    return 3 * origins, 0.5 * aims - 3 * origins


@pytest.mark.parametrize("seed", range(24))
def test_rays_at_vertices_and_edges_of_scaled_and_distant_instances(seed):
    rng = np.random.default_rng(seed)
    scale, spread = 10 ** rng.uniform(-4, 4), 10 ** rng.uniform(0, 2)
    meshes = [
        ring(scale=scale, shift=scale * rng.choice([0, 30])),
        shapes.mesh_of(*shapes.shaft(40)),
    ]
    matrices = np.array([shapes.random_matrix(rng) for _ in range(12)])
    matrices[::2, :3, :3] /= scale
    matrices[:3, :3, 2] *= 10 ** rng.uniform(-3, 0)
    matrices[:, :3, 3] = matrices[:, :3, 3] * spread + rng.choice([0, 1e6])
    instances = InstanceSet(meshes * 6, matrices)
    corners = np.dstack(
        [
            each.to_world(each.mesh.corners(slice(160)))
            for each in map(instances.__getitem__, range(12))
        ]
    )
    one, other, _ = corners.transpose(1, 2, 0)
    aims = np.vstack([one, one + (other - one) * rng.random((len(one), 1))])
    directions = rng.normal(size=aims.shape)
    directions[::5] = np.vstack([other - one] * 2)[::5]  # Along an edge, and so in two planes.
    directions[1::5, :2] = 0
    lengths = 10 ** rng.uniform(-3, 3, (len(aims), 1)) * (rng.random((len(aims), 1)) < 0.8)
    origins = aims - normalized(directions.T).T * lengths
    limits = (lengths[:, 0], lengths[:, 0] * 2 + 1) if seed % 3 == 0 else (0.0, np.inf)
    assert compare(instances, origins, directions, *limits, seed % 2 == 0) > 0.3


def test_nearly_all_ordinary_rays_are_resolved():
    assert compare(crowd(np.random.default_rng(0), 300), *from_all_around()) > 0.99


def test_more_coincident_triangles_than_the_shader_can_return():
    pile = shapes.mesh_of_corners([shapes.square(half=3)[:3]] * (3 * shader.MAX_CANDIDATES))
    assert compare(instances_of(pile), *from_all_around()) < 0.9


def test_rays_go_on_past_hits_that_the_filter_refuses():
    instances = crowd(np.random.default_rng(1), 300)
    instances.alpha_test = lambda ids, u, v, *_: (u > v) & (ids % 2 == 0)
    assert compare(instances, *from_all_around()) > 0.85


@pytest.mark.parametrize(("name", "value"), [("MAX_STEPS", 12), ("STACK_SIZE", 7)])
def test_a_walk_that_is_broken_off_is_left_to_numpy(name, value, monkeypatch):
    monkeypatch.setattr(shader, name, value)
    gpu = device.Device()
    monkeypatch.setattr(device.self_test, "run", lambda _: None)  # It would resolve too few.
    assert 0 < compare(crowd(np.random.default_rng(0), 300), *from_all_around(), gpu=gpu) < 0.9


def test_an_image_uses_it_and_a_drag_does_not(monkeypatch):
    monkeypatch.setattr(ViewCaster, "prefers_trees", lambda *_: True)
    instances = crowd(np.random.default_rng(0), 300)
    for projection in (shapes.perspective(near=3), shapes.orthographic(near=3)):
        view, before = (
            View(shapes.look_at((1, 2, 2)), projection, 60, 50),
            device.DEVICE.rays_resolved,
        )
        region(instances, view, shapes.box(0, 0, 60, 50), exact=False)
        assert device.DEVICE.rays_resolved == before
        image = np.array(caster(instances, view).image())
        assert device.DEVICE.rays_resolved > before + 2000
        with monkeypatch.context() as patch:
            patch.setattr(device.DEVICE, "is_enabled", False)
            np.testing.assert_array_equal(caster(instances, view).image(), image)


def test_a_tree_is_uploaded_once_and_counted():
    mesh, moved = ring(), np.eye(4)
    compare(instances_of(mesh), *from_all_around())
    uploaded, moved[0, 3] = mesh.derived.find("textures"), 0.5
    assert mesh.nbytes > uploaded.nbytes > 64 * mesh.count
    compare(instances_of(mesh, matrix=moved), *from_all_around())
    assert mesh.derived.find("textures") is uploaded


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (("void main()", "void main() !"), "Compile"),
        (("float u = dot(", "float u = -dot("), "differ"),
        (("float promised = steps_left > 0", "float promised = steps_left < -1"), "too few"),
    ],
)
def test_a_faulty_shader_is_given_up_with_one_message(fault, cause, monkeypatch, caplog):
    assert fault[0] in shader.SOURCE
    monkeypatch.setattr(shader, "SOURCE", shader.SOURCE.replace(*fault))
    gpu = device.Device()
    assert compare(instances_of(ring()), *from_all_around(), gpu=gpu) == 0
    assert (gpu.status, len(caplog.records)) == ("FAILED", 1)
    assert cause in gpu.failure


def test_a_driver_that_fails_in_the_middle_of_a_batch(monkeypatch):
    gpu, instances = device.Device(), instances_of(ring())
    assert compare(instances, *from_all_around(), gpu=gpu) > 0.99
    uploads = [program.texture_of]  # The second upload of rays finds this empty.
    monkeypatch.setattr(proposing, "RAYS_PER_DISPATCH", 1000)
    monkeypatch.setattr(program, "texture_of", lambda texels: uploads.pop()(texels))
    assert compare(instances, *from_all_around(), gpu=gpu) == 0
    assert gpu.status == "FAILED"


@pytest.mark.parametrize("when", ["at the upload", "later"])
def test_a_texture_that_reads_as_zeros_is_noticed(when, caplog):
    gpu, instances = device.Device(), instances_of(ring())
    origins, directions = from_all_around()
    if when == "later":
        assert compare(instances, origins, directions, gpu=gpu) > 0.99
    else:  # Hardly any ray has a hit, so no sample of them would tell.
        origins[10:] *= 5 / np.linalg.norm(origins[10:], axis=1, keepdims=True)
        directions[10:] = origins[10:]
    textures.scene_textures(instances).meshes.texture.handle.clear(format="FLOAT", value=[0] * 4)
    assert compare(instances, origins, directions, gpu=gpu) == 0
    assert (gpu.status, len(caplog.records)) == ("FAILED", 1)


def test_the_images_for_results_are_reused_and_vulkan_waits_for_a_redraw(monkeypatch):
    gpu, instances = device.Device(), instances_of(ring())
    compare(instances, *from_all_around(), gpu=gpu)
    images = dict(gpu._program._results)
    assert compare(instances, *from_all_around(), gpu=gpu) > 0.99
    assert gpu._program._results == images
    monkeypatch.setattr(device, "MAX_RAYS_BETWEEN_REDRAWS", 3 * 3000)
    is_vulkan = blender_gpu.platform.backend_type_get() == "VULKAN"
    assert (compare(instances, *from_all_around(), gpu=gpu) == 0) == is_vulkan
    assert bpy.app.timers.is_registered(gpu._start_counting) == is_vulkan
    gpu._start_counting()
    assert compare(instances, *from_all_around(), gpu=gpu) > 0.99


def test_rays_from_a_surface_pass_over_it():
    instances = instances_of(ring())
    corners = instances[0].mesh.corners(slice(None))
    origins = np.hstack([corners[:, 0], corners.mean(axis=1)])
    directions = normalized(np.random.default_rng(0).normal(size=origins.shape))
    tracer = Tracer(instances, origin_errors=np.full(origins.shape[1], 1e-13))
    before = device.DEVICE.rays_resolved
    t, ids = tracer.nearest(origins, directions)
    assert t.min() > 1e-4
    assert device.DEVICE.rays_resolved - before > len(t) / 3
    np.testing.assert_array_equal(
        tracer._replace(accelerator=None).nearest(origins, directions)[1], ids
    )


def test_a_scene_that_does_not_fit_is_left_to_numpy_and_the_next_is_not(monkeypatch):
    origins, directions = from_all_around()
    assert compare(instances_of(ring(scale=1e15)), origins * 1e15, directions) == 0
    monkeypatch.setattr(textures, "MAX_RECORDS", 1000)
    assert compare(instances_of(ring()), origins, directions) == 0
    assert compare(instances_of(ring(12, 6)), origins, directions) > 0.99


def test_it_is_not_used_when_off_for_a_small_batch_or_from_another_thread(monkeypatch):
    gpu, instances, shares = device.Device(), instances_of(ring()), []

    def cast():
        shares.append(compare(instances, *from_all_around(), gpu=gpu))

    for holder, name, value in (
        (gpu, "is_enabled", False),
        (gpu, "is_preferred", lambda: False),
        (device, "MIN_RAYS", 3001),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(holder, name, value)
            cast()
    thread = threading.Thread(target=cast)
    thread.start()
    thread.join()
    assert (shares, gpu.status) == ([0] * 4, "UNTRIED")
