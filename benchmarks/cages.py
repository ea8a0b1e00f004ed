"""The first pick on meshes whose drawn surface is not the edit mesh itself."""

from functools import partial

import bpy  # isort: skip
import bmesh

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


def extrude(ob):
    bm = bmesh.from_edit_mesh(ob.data)
    bm.faces.ensure_lookup_table()
    [face] = bmesh.ops.extrude_discrete_faces(bm, faces=[bm.faces[-1]])["faces"]
    bmesh.ops.translate(bm, verts=face.verts, vec=0.01 * face.normal)
    bmesh.update_edit_mesh(ob.data)


def in_a_large_scene():
    """What a hover leaves for Blender to do lands in its next update, so that is counted too."""
    scenes.clear()
    for number in range(2000):
        scenes.add_squares(0, location=(number % 70 * 3, number // 70 * 3, -5))
    ob = scenes.add_cube()
    scenes.edit(ob)
    cases = [
        ("Move", subjects.nudge, ["SUBSURF"], [], 3),
        ("Move", subjects.nudge, ["MIRROR"], ["SUBSURF"], 3),
        ("Extrude", extrude, ["MIRROR", "SUBSURF"], [], 3),
        ("Move", subjects.nudge, ["SOLIDIFY"], [], None),
        ("Extrude", extrude, ["SOLIDIFY"], [], None),
        ("Move", subjects.nudge, ["WAVE"], ["SUBSURF"], None),
    ]
    with hovering.in_viewport([ob]) as pixels:
        for name, edit, on_cage, later, target in cases:
            ob.modifiers.clear()
            for kind in on_cage + later:
                scenes.add_modifier(ob, kind, on_cage=kind in on_cage)

            def model(hovers, edit=edit):
                for _ in range(5):
                    edit(ob)
                    depsgraph = bpy.context.evaluated_depsgraph_get()
                    # With no window Blender puts off Subdivision, which it must do for drawing.
                    assert ob.evaluated_get(depsgraph).data
                    if hovers:
                        assert hover.move(bpy.context, pixels[0])
                bpy.context.view_layer.update()

            ours, theirs = report.best(partial(model, True), partial(model, False))
            stack = " and ".join(map(str.title, on_cage)) + "".join(
                f", then {k.title()}" for k in later
            )
            work = f"{name} and hover among 2,000 objects, {stack} : with no hover"
            report.share(work, ours / 5, theirs / 5, target)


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
