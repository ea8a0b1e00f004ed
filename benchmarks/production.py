"""Forests, grass, hair, scans and CAD, at their usual size and at ten times that."""

import math
import warnings
from contextlib import contextmanager
from functools import partial

import bpy  # isort: skip
import numpy as np
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

import raypick_addon
from benchmarks import report, subjects
from benchmarks.subjects import unit
from raypick_addon import api
from raypick_addon.picker.pipeline import regions_of
from raypick_addon.scene.cache import CACHE
from raypick_addon.ui import hover, picking
from tests import production, scenes, shapes

FRAME = shapes.box(0, 0, subjects.WIDTH, subjects.HEIGHT)


def walk():
    return [
        each.matrix_world.copy() for each in bpy.context.evaluated_depsgraph_get().object_instances
    ]


def update():
    bpy.context.view_layer.update()


@contextmanager
def in_viewport(distance):
    """Yields the viewport's view. It cannot move without a window, so the scene is scaled."""
    area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    data = area.spaces.active.region_3d
    shrinking = Matrix.Scale(data.view_matrix.inverted().translation.length / distance, 4)
    update()
    for ob in bpy.context.scene.objects:
        ob.matrix_world = shrinking @ ob.matrix_world
    raypick_addon.register()
    try:
        with bpy.context.temp_override(area=area, region=area.regions[-1]):
            yield api.view_from_region(bpy.context.region, data)
    finally:
        raypick_addon.unregister()


def cycles_sample(view):
    """Seconds for one sample of what a view shows."""
    camera = scenes.add_camera(lens=18 * view.projection_matrix[0, 0], clip_end=1000)
    camera.matrix_world = Matrix(np.linalg.inv(view.view_matrix).tolist())
    scenes.set_up_cycles(view.width, view.height)
    with report.silenced():
        seconds = report.seconds(bpy.ops.render.render)
    bpy.data.objects.remove(camera)
    return seconds


def object_box(outline):
    picker = picking.picker_for(bpy.context, picking.current_view(bpy.context), ("OBJECT",), False)
    regions = regions_of(picker, ("OBJECT",), "TOUCH", through=False, exact=False)
    found = [region.add([np.array(outline, float)]).indices for region in regions]
    return {picker.targets.owners[number] for indices in found for number in indices}


def objects(name, build, distance, half, times):
    """`half` is half the width of the box in pixels, or None for the whole viewport."""
    scenes.clear()
    build(times)
    other = scenes.add_grid(2, name="Other", location=(0, 0, -5))
    with in_viewport(distance * times**0.5) as view:
        x, y = view.width // 2, view.height // 2
        move, whole = partial(hover.move, bpy.context, (x, y)), (0, 0, view.width, view.height)
        outline = shapes.box(*((x - half, y - half, x + half, y + half) if half else whole))
        first, walked = report.best(move, walk, before=CACHE.clear, repeats=2)
        is_scattered = build is not production.unique_objects
        report.share(
            f"{name}: first hover : a walk", first, walked, 5 if build is production.grass else None
        )
        move(), move()
        report.share(f"{name}: warm hover : a walk", report.best(move)[0], walked)
        for change, make in {
            "a selection": lambda: other.select_set(not other.select_get()),
            "a frame step": lambda: bpy.context.scene.frame_set(
                bpy.context.scene.frame_current + 1
            ),
            "an edit of another mesh": other.data.update,
        }.items():
            [after] = report.best(move, before=lambda make=make: (make(), update()), repeats=3)
            report.share(f"{name}: hover after {change} : a walk", after, walked, 1)

        def start_afresh():
            CACHE.clear()
            move()

        [box] = report.best(partial(object_box, outline), before=start_afresh, repeats=2)
        start_afresh()
        peak, found = report.peak_bytes(partial(object_box, outline))
        work = f"{name}: box that takes {len(found):,} objects : one Cycles sample"
        report.share(work, box, cycles_sample(view), 1 if is_scattered else None)
        report.row(
            "Its peak memory", f"{peak / 1e6:.0f} MB", "", "", report.verdict(peak / 1e6, 500)
        )
        snapshot_after_a_move(name, view, other, walked)


def snapshot_after_a_move(name, view, moved, walked):
    points = np.random.default_rng(0).uniform(0, (view.width, view.height), (20_000, 2))
    rays, taken = subjects.rays(view, points), api.snapshot()

    def move():
        moved.location.x += 1e-3
        update()

    api.cast_rays(taken, *rays)
    fresh, repeated = report.best(
        lambda: api.cast_rays(api.snapshot(), *rays),
        lambda: api.cast_rays(taken, *rays),
        before=move,
        repeats=2,
    )
    work = f"{name}: new snapshot and 20,000 rays after a move : a walk and the rays"
    report.share(work, fresh, walked + repeated, 2)


def instances(times):
    report.heading(f"Many objects, {times:g} times the usual size")
    objects("Trees", production.trees, 250, None, times)
    objects("Grass", production.grass, 15, 20, times)
    objects("Unique objects", production.unique_objects, 80, None, times)


def different_meshes():
    report.heading("10,000 different meshes")
    scenes.clear()
    places = np.random.default_rng(0).uniform(-40, 40, (10_000, 3)) * (1, 1, 0.1)
    mesh = scenes.add_monkey().data
    objects = [scenes.link(f"Part {n}", mesh.copy(), location=p) for n, p in enumerate(places)]
    with in_viewport(80) as view:
        move = partial(hover.move, bpy.context, (view.width // 2, view.height // 2))
        first, walked = report.best(move, walk, before=CACHE.clear)
        report.share("First hover : a walk", first, walked, 15)

        def undo():
            for _ in range(2):
                bpy.context.view_layer.objects[0].location.x += 0.01
                bpy.ops.ed.undo_push(message="Move")
            bpy.ops.ed.undo()

        for change, make, target in (
            ("adding one", lambda: scenes.link("New", mesh.copy()), 10),
            ("hiding one", lambda: objects.pop().hide_set(True), 10),
            ("selecting one", lambda: objects.pop().select_set(True), None),
            ("an undo", undo, 15),
        ):
            [after] = report.best(move, before=lambda make=make: (make(), update()), repeats=3)
            report.share(f"Hover after {change} : a walk", after, walked, target)


def drag(ob, exact):
    return lambda: api.faces_in_region(ob, subjects.view(), FRAME, exact=exact)


def drags(times, path):
    report.heading(f"Drags over the whole model, {times:g} times the usual size")
    scenes.clear()
    ob = subjects.model(path, 1.1e6 * times) if path else production.scan(times)
    quick, exact, image = report.best(
        drag(ob, False), drag(ob, True), lambda: api.face_map(ob, subjects.view()), repeats=2
    )
    report.share(f"Scan of {len(ob.data.polygons):,} triangles : `face_map`", quick, image, 4)
    report.share("The same, exact : `face_map`", exact, image, 10)
    if times > 1:  # The rows below have their own tenfold.
        return

    def leaves(times):
        return scenes.add(
            *production.leaf_cards(5000 * times), location=(0, 0, -2), scale=[0.5] * 3
        )

    for name, build in (("hair", production.hair_cards), ("leaf", leaves)):
        scenes.clear()
        many, few = report.best(drag(build(10), False), drag(build(1), False), repeats=2)
        report.share(f"50,000 {name} cards : 5,000", many, few, 12)


def loop_over(ob, origins, directions):
    cast = BVHTree.FromObject(ob, bpy.context.evaluated_depsgraph_get()).ray_cast
    rays = list(
        zip(
            map(Vector, origins),
            map(Vector, np.broadcast_to(directions, origins.shape)),
            strict=True,
        )
    )
    return lambda: [cast(origin, direction)[2] for origin, direction in rays]


def unseen(times):
    report.heading(f"Select Unseen, {times:g} times the usual size")
    for name, build in (("Gearbox", production.assembly), ("Hair cards", production.hair_cards)):
        scenes.clear()
        ob = build(times)
        count = len(ob.data.polygons)
        centers = np.empty((count, 3))
        ob.data.polygons.foreach_get("center", centers.ravel())
        directions = unit(np.random.default_rng(0).normal(size=centers.shape))
        [once] = report.best(loop_over(ob, centers + 1e-4 * directions, directions), repeats=2)
        found = {}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            ours = report.seconds(lambda ob=ob, found=found: found.update(api.unseen_faces(ob)))
        in_doubt = str(caught[0].message).split()[0] if caught else 0
        work = f"{name}: of {count:,} faces {len(found[ob]):,} unseen, {in_doubt} in doubt"
        report.share(f"{work} : 32 `ray_cast` a face", ours, 32 * once, 1)


def free_rays(times):
    report.heading(f"Free rays, {times:g} times the usual size")
    rng = np.random.default_rng(0)
    scenes.clear()
    ob, origins = production.pipes(times), 8 * unit(rng.normal(size=(2000, 3)))
    directions = unit(rng.normal(size=origins.shape) - origins)
    seconds = report.best(
        lambda: api.cast_rays(ob, origins, directions),
        loop_over(ob, origins, directions),
        repeats=2,
    )
    report.share("2,000 rays at slanted pipes : a `ray_cast` loop", *seconds, 2)
    scenes.clear()
    ob, half = production.town(times), 150 * math.sqrt(times)
    origins, sun = (
        rng.uniform((-half, -half, 0.01), (half, half, 0.01), (100_000, 3)),
        np.array([0.6, 0.48, 0.64]),
    )
    seconds = report.best(
        lambda: api.occluded(ob, origins, sun), loop_over(ob, origins, sun), repeats=3
    )
    report.share("100,000 sun rays in the town : a `ray_cast` loop", *seconds, 1.5)
