"""Labels for a data set beside Cycles, and distances beside BVHTree."""

from functools import partial

import bpy  # isort: skip
import numpy as np
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from benchmarks import report, subjects
from raypick_addon import api
from tests import hair, materials, production, scenes, shapes


def cut_out_leaves():
    x, y = np.meshgrid(*[np.linspace(-1, 1, 512)] * 2)
    pixels = np.ones((512, 512, 4))
    pixels[..., 3] = x**2 + (y / 0.6) ** 2 < 1
    leaf = materials.image(pixels)
    paint = materials.with_alpha(lambda graph: graph("TexImage", image=leaf)["Alpha"])
    materials.painted(bpy.data.objects["Tree"], paint)


def beside_cycles(camera):
    """The times of a frame's labels, and of one sample of Cycles with its sync."""
    scene = bpy.context.scene

    def next_frame():
        camera.location.x += 0.1
        scene.frame_set(scene.frame_current + 1)

    def labels():
        image = api.face_map(api.snapshot(render=True), api.view_from_camera(camera))
        return image.instance, image.depth, image.material

    scenes.set_up_cycles(640, 360)
    with report.silenced():
        return report.best(labels, bpy.ops.render.render, before=next_frame, repeats=3)


def forest():
    scenes.clear()
    production.trees()
    scene, camera = bpy.context.scene, scenes.add_camera(lens=35, clip_end=1000)
    camera.matrix_world = Matrix(np.linalg.inv(shapes.look_at((0, -110, 30), (0, -50, 0))).tolist())
    scene.render.use_persistent_data = True
    report.share(
        "Labels for a frame of the forest, 640x360 : one Cycles sample", *beside_cycles(camera), 2
    )
    cut_out_leaves()
    report.share("The same with cut-out leaves", *beside_cycles(camera), 2)
    scene.render.use_persistent_data = False

    taken, view = api.snapshot(), api.view_from_camera(camera)
    points = subjects.points_on(taken, view, 50)
    times = report.best(
        lambda: [api.pick_many(taken, view, [point]) for point in points],
        lambda: [api.pick(taken, view, *point) for point in points],
    )
    report.share("`pick_many` of one point in the forest : `pick`", *(t / 50 for t in times))


def fur():
    for kind in ("hair curves", "particle hairs"):
        scenes.clear()
        bpy.ops.mesh.primitive_uv_sphere_add()
        if kind == "hair curves":
            hair.add_fur(100_000, 0.001, length=0.3, keys=8)
        else:
            children = {"child_type": "INTERPOLATED", "rendered_child_count": 100}
            hair.add_particle_hair(
                bpy.context.object, 1000, 0.001, 0.3, roughness_endpoint=0.05, **children
            )
        times = beside_cycles(scenes.add_camera((0, 0, 7)))
        report.share(f"Labels of 100,000 curved {kind}, 640x360 : one Cycles sample", *times, 2)


def distorted_images(model):
    scenes.clear()
    ob = subjects.model(model, 1e5) if model else subjects.ring(1e5)
    pose, views = np.diag([1, -1, -1]) @ shapes.look_at((0, -3, 2))[:3], {}

    def image(distortion):
        """As in a loop over frames, the last view still exists when the next one is made."""
        intrinsics = [[1500, 0, 960], [0, 1500, 540], [0, 0, 1]]
        view = api.view_from_intrinsics(intrinsics, pose, 1920, 1080, distortion=distortion)
        views[distortion] = view
        return api.face_map(ob, view)

    works = partial(image, (-0.25, 0.08, 1e-3, -5e-4, -0.01)), partial(image, None)
    name = "A 1080p image of 100k triangles through a distorted lens : undistorted"
    report.share(name, *report.best(*works), 3)
    report.share("The same with a new lens each time", *report.best(*works, before=views.clear), 3)


def closest_points(model):
    scenes.clear()
    ob = subjects.model(model, 1e5) if model else subjects.ring(1e5)
    tree = BVHTree.FromObject(ob, bpy.context.evaluated_depsgraph_get())
    rng, vertices = np.random.default_rng(0), np.array([vertex.co for vertex in ob.data.vertices])
    near = rng.choice(vertices, 50_000) + 0.01 * rng.normal(size=(50_000, 3))
    far = 5 * rng.normal(size=(5000, 3))
    for name, points, target in (("50,000 near", near, 1.5), ("5,000 far from", far, None)):
        times = report.best(
            partial(api.closest_points, ob, points),
            lambda listed=points.tolist(): [tree.find_nearest(point) for point in listed],  # noqa: B008
            repeats=3,
        )
        report.share(f"Closest points to {name} 100k triangles : a `BVHTree` loop", *times, target)


def run(model=None):
    report.heading("Labels and distances")
    forest()
    fur()
    distorted_images(model)
    closest_points(model)
