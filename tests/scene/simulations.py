"""Checks of render snapshots among simulations. `test_safety` runs each kind in its own process."""

from pathlib import Path

import bpy
import numpy as np

from raypick_addon import api
from raypick_addon.scene import handlers
from tests import scenes

LAST_FRAME = 6
STATES = "running", "cached", "outdated", "baked"


def rigid_body():
    ob = scenes.add_cube()
    bpy.ops.rigidbody.object_add()
    return ob


def cloth():
    return scenes.add_modifier(scenes.add_grid(3), "CLOTH").id_data


def soft_body():
    ob = scenes.add_modifier(scenes.add_grid(3), "SOFT_BODY").id_data
    ob.soft_body.use_goal = False
    return ob


def particles():
    emitter = scenes.add_squares(0)
    settings = emitter.modifiers.new("Rain", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_end = 4, 1
    settings.render_type, settings.instance_object = "OBJECT", scenes.add_cube(location=(9, 0, 0))
    return emitter


def dynamic_paint():
    canvas = scenes.add_grid(6)
    brush = scenes.add_cube(size=0.8)
    for frame in (1, LAST_FRAME):
        brush.location.z = 0.3 - frame / 10
        brush.keyframe_insert("location", frame=frame)
    for ob, kind in ((brush, "BRUSH"), (canvas, "CANVAS")):
        bpy.context.view_layer.objects.active = ob
        modifier = ob.modifiers.new("Paint", "DYNAMIC_PAINT")
        bpy.ops.dpaint.type_toggle(type=kind)
        modifier.ui_type = kind
    modifier.canvas_settings.canvas_surfaces[0].surface_type = "WAVE"
    brush.hide_render = True
    return canvas


def simulation_zone():
    def sink(new, geometry):
        start, end = new("GeometryNodeSimulationInput"), new("GeometryNodeSimulationOutput")
        start, end, links = start.node, end.node, geometry.id_data.links
        start.pair_with_output(end)
        links.new(geometry, start.inputs["Geometry"])
        moved = new("GeometryNodeSetPosition", start.outputs["Geometry"], Offset=(0, 0, -0.1))
        links.new(moved, end.inputs["Geometry"])
        return end.outputs["Geometry"]

    return scenes.add_nodes(scenes.add_grid(2), sink).id_data


# Fluids are missing: Mantaflow runs in neither the bpy modules nor Debian's Blender.
KINDS = {
    kind.__name__: kind
    for kind in (rigid_body, cloth, soft_body, particles, dynamic_paint, simulation_zone)
}


def heights(depsgraph):
    """The sum of the world heights of the vertices of every mesh, read without RayPick."""
    return sum(
        (instance.matrix_world @ vertex.co).z
        for instance in depsgraph.object_instances
        if instance.object.type == "MESH" and not instance.object.hide_render
        for vertex in instance.object.data.vertices
    )


def set_up(kind, state):
    """Build the scene, bring its simulation into `state`, and return the frames to visit."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, ob = bpy.context.scene, KINDS[kind]()
    scene.frame_end = LAST_FRAME
    scenes.add_camera()
    scenes.set_up_cycles(2, 2)
    for frame in range(1, 1 + (LAST_FRAME if state != "running" else 1)):
        scene.frame_set(frame)
    if state == "baked" and kind == "simulation_zone":
        bpy.ops.wm.save_as_mainfile(filepath=str(Path.cwd() / "baked.blend"))
        ob.select_set(True)
        bpy.context.view_layer.objects.active = ob
        bpy.ops.object.simulation_nodes_cache_bake(selected=True)
    elif state == "baked" and kind == "dynamic_paint":
        cache = ob.modifiers[0].canvas_settings.canvas_surfaces[0].point_cache
        with bpy.context.temp_override(point_cache=cache):
            bpy.ops.ptcache.bake_from_cache()
    elif state == "baked":
        bpy.ops.ptcache.bake_all()
    elif state == "outdated":
        scene.frame_set(1)
        ob.location.z += 0.05
        bpy.context.view_layer.update()
        return [4, 1, 2, 3]
    return [2, 3, 4] if state == "running" else [4, 2, 5]


def distances(taken):
    steps = np.linspace(-0.95, 0.95, 40)
    origins = [(x, y, -50) for x in steps for y in steps]
    return api.cast_rays(taken, origins, (0, 0, 1)).distance


def as_cycles_has_it():
    found = []

    def take(_scene, depsgraph):
        if depsgraph.mode == "RENDER":
            found.append(distances(api.snapshot(depsgraph)))

    bpy.app.handlers.frame_change_post.append(take)
    bpy.ops.render.render()
    bpy.app.handlers.frame_change_post.remove(take)
    return found[0]


def play(kind, state, look):
    """Return what `look` finds at each frame, and the viewport's geometry at each."""
    found, shown = [], []
    for frame in set_up(kind, state):
        bpy.context.scene.frame_set(frame)
        found.append(look())
        shown.append(heights(bpy.context.evaluated_depsgraph_get()))
    return found, shown


def check(kind):
    for state in STATES:
        _, undisturbed = play(kind, state, handlers.phase)
        ours, shown = play(kind, state, lambda: distances(api.snapshot(render=True)))
        theirs, _ = play(kind, state, as_cycles_has_it)
        # Without RayPick too, Blender shows these baked waves the same at every frame.
        is_frozen = (kind, state) == ("dynamic_paint", "baked")
        assert is_frozen or len(set(undisturbed)) > 1, f"{state}: nothing moves"
        assert np.allclose(shown, undisturbed, atol=1e-3), (state, shown, undisturbed)
        assert np.allclose(ours, theirs, atol=1e-4), f"{state}: not as Cycles has it"
    print("checked", kind)
