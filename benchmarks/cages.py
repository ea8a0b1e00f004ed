"""The first pick on meshes whose drawn surface is not the edit mesh itself."""

import bpy

from benchmarks import hovering, report, subjects
from raypick_addon import api
from raypick_addon.scene.cache import CACHE
from raypick_addon.ui import hover
from tests import scenes


def first_pick(objects):
    return lambda: api.cast_ray(objects, (1, 0.01, 9), (0, 0, -1))


def subdivided():
    scenes.clear()
    ob = subjects.ring(60_000, as_quads=True)
    scenes.add_modifier(ob, "MIRROR", use_mirror_merge=False)
    scenes.add_modifier(ob, "SUBSURF")
    scenes.edit(ob)
    assert first_pick(ob)()
    ours, theirs = report.best(
        first_pick(ob),
        lambda: ob.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh(),
        before=lambda: subjects.nudge(ob),
    )
    report.share(
        "Move and pick, 30k faces, Mirror and Subdivision : Blender's update", ours, theirs, 1.5
    )


def in_a_large_scene():
    scenes.clear()
    for number in range(5000):
        scenes.add_squares(0, location=(number % 70 * 3, number // 70 * 3, -5))
    ob = scenes.add_cube()
    scenes.add_modifier(ob, "MIRROR")
    scenes.add_modifier(ob, "SUBSURF", on_cage=False)
    scenes.edit(ob)
    with hovering.in_viewport([ob]) as pixels:

        def update():
            subjects.nudge(ob)
            bpy.context.evaluated_depsgraph_get()

        def update_and_hover():
            update()
            assert hover.move(bpy.context, pixels[0])

        times = report.best(update_and_hover, update, repeats=15)
    report.share("Edit a mirrored cube among 5,000 objects and hover : Blender's update", *times, 3)


def many(count):
    def forget():
        CACHE.clear()
        CACHE.origins.clear()

    scenes.clear()
    objects = [scenes.add_grid(4, location=(0, 0, -number)) for number in range(count)]
    for ob in objects:
        scenes.add_modifier(ob, "SOLIDIFY")
    scenes.edit(*objects)
    return report.best(first_pick(objects), before=forget)[0]


def with_shape_keys():
    times = []
    for has_keys in (True, False):
        scenes.clear()
        ob = subjects.ring(1e6)
        for _ in range(2 * has_keys):
            ob.shape_key_add()

        def edit(ob=ob):
            subjects.nudge(ob)
            bpy.context.view_layer.update()

        times += report.best(first_pick(scenes.edit(ob)), before=edit)
    report.share("First pick with shape keys, 1M triangles : without", *times)


def run():
    report.heading("Cages")
    subdivided()
    in_a_large_scene()
    report.share("First pick on 300 caged objects : on 30", many(300), many(30), 15)
    with_shape_keys()
