"""A random session of modelling ends the same with RayPick looking on as it does without."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.scene import handlers, targets
from tests import scenes

KINDS = "SUBSURF", "MIRROR", "SOLIDIFY", "ARRAY", "WAVE", "TRIANGULATE"
LISTS = [
    name for name in dir(bpy.app.handlers) if isinstance(getattr(bpy.app.handlers, name), list)
]


def edited():
    return bpy.data.objects["Cube"]


def add_modifier(rng):
    if len(edited().modifiers) == 3:
        edited().modifiers.clear()
    scenes.add_modifier(edited(), str(rng.choice(KINDS)), on_cage=rng.random() < 0.7)


def extrude(rng):
    if edited().mode == "EDIT":
        bm = scenes.edit_mesh(edited())
        face = bm.faces[int(rng.integers(len(bm.faces)))]
        [face] = bmesh.ops.extrude_discrete_faces(bm, faces=[face])["faces"]
        bmesh.ops.translate(bm, verts=face.verts, vec=0.2 * face.normal)
        bmesh.update_edit_mesh(edited().data)


def change_outside_the_mesh(rng):
    edited().rotation_euler.x = bpy.data.lights[0].energy = rng.random()


def toggle_mode(_rng):
    bpy.ops.object.editmode_toggle()


def state():
    """The file as the user would find it, and everyone else's handlers."""
    blocks = [
        (kind.identifier, block.name, block.users)
        for kind in bpy.data.bl_rna.properties
        if kind.type == "COLLECTION" and kind.identifier != "all_ids"
        for block in getattr(bpy.data, kind.identifier)
    ]
    ob = edited()
    vertices = scenes.edit_mesh(ob).verts if ob.mode == "EDIT" else ob.data.vertices
    mesh = ob.mode, [vertex.co[:] for vertex in vertices], ob.modifiers.keys()
    others = {
        name: [
            f.__name__ for f in getattr(bpy.app.handlers, name) if f.__module__ != handlers.__name__
        ]
        for name in LISTS
    }
    return blocks, mesh, ob.rotation_euler[:], bpy.data.lights[0].energy, others


def look(rng):
    handlers.listen() if rng.random() < 0.5 else handlers.rest()
    taken = api.snapshot(render=rng.random() < 0.2) if rng.random() < 0.3 else edited()
    assert api.cast_ray(taken, (0.1, 0.1, 50), (0, 0, -1))
    if edited().mode == "EDIT":
        targets.edited_meshes(bpy.context, True)
    else:
        targets.drawn_objects(bpy.context)


def session(seed, is_looking):
    """Return the state after each step, and then after each undo back to the start."""
    rng, rng_of_looks, states = np.random.default_rng(seed), np.random.default_rng(seed), []
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    handlers.install() if is_looking else handlers.shut_down()
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: None)
    area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")

    def after_a_step():
        if is_looking:
            with bpy.context.temp_override(area=area):
                look(rng_of_looks)
        bpy.context.view_layer.update()
        states.append(state())

    bpy.ops.ed.undo_push(message="Start")
    steps = add_modifier, extrude, extrude, change_outside_the_mesh, toggle_mode
    for step in [add_modifier, toggle_mode, *rng.choice(steps, 18)]:
        step(rng)
        bpy.ops.ed.undo_push(message=step.__name__)
        after_a_step()
    while bpy.ops.ed.undo.poll():
        bpy.ops.ed.undo()
        after_a_step()
    bpy.app.handlers.depsgraph_update_post.pop()
    return states


@pytest.mark.parametrize("seed", range(4))
def test_the_file_the_undo_stack_and_the_handlers_are_as_without_us(seed):
    without, with_us = session(seed, is_looking=False), session(seed, is_looking=True)
    assert len(without) > 30
    for number, (theirs, ours) in enumerate(zip(without, with_us, strict=True)):
        assert ours == theirs, number
