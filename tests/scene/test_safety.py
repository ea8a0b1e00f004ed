"""No crash and no lost work: simulations, interrupts, render slots and Persistent Data."""

import gc
import itertools
import re
import weakref

import bpy
import numpy as np
import pytest

from raypick_addon import api
from tests import scenes
from tests.processes import run_with_checkout
from tests.scene import simulations
from tests.scene.helpers import height_below, interrupted, lift


def test_a_falling_body_is_labelled_frame_by_frame(tmp_path):
    source = """
scene = bpy.context.scene
bpy.ops.rigidbody.object_add()
scene.frame_set(1)
scene.frame_set(2)
api.snapshot(render=True)
scene.frame_set(3)
print("z", round(bpy.data.objects["Cube"].matrix_world.translation.z, 3))
"""
    assert "z -0.036" in run_with_checkout(tmp_path, source)


@pytest.mark.parametrize("kind", simulations.KINDS)
def test_a_render_snapshot_has_a_simulation_as_cycles_does_and_leaves_it_running(kind, tmp_path):
    source = f"from tests.scene import simulations\nsimulations.check({kind!r})"
    assert f"checked {kind}" in run_with_checkout(tmp_path, source)


def test_the_traceback_of_an_interrupted_read_can_be_kept(tmp_path):
    source = """
import gc
from tests import scenes

def interrupt(_frame, event, function):
    if event == "c_return" and function.__name__ == "to_mesh":
        raise KeyboardInterrupt

ob, kept = scenes.edit(scenes.add_grid(40)), []
for _ in range(20):
    sys.setprofile(interrupt)
    try:
        api.cast_ray(ob, (0, 0, 5), (0, 0, -1))
    except KeyboardInterrupt:
        kept.append(sys.exc_info())
    overwrite_freed_memory = [bytes([255]) * size for size in range(200) for _ in range(50)]
    gc.collect()
print("kept", len(kept))
kept.clear()
gc.collect()
print("distance", api.cast_ray(ob, (0.01, 0.02, 5), (0, 0, -1)).distance)
"""
    output = run_with_checkout(tmp_path, source)
    assert "kept 20" in output
    assert "distance 5.0" in output


def saved_result(path):
    bpy.data.images["Render Result"].save_render(str(path))
    return bpy.data.images.load(str(path)).pixels[:]


def test_a_render_snapshot_keeps_the_render_slots(tmp_path):
    scenes.add_camera()
    scenes.set_up_cycles(4, 4)
    scene, before = bpy.context.scene, []
    for slot in (0, 1):
        scene.render.film_transparent = bool(slot)
        if slot:
            bpy.data.images["Render Result"].render_slots.active_index = slot
        bpy.ops.render.render()
        before.append(saved_result(tmp_path / f"before{slot}.png"))
    assert before[0] != before[1]
    for slot in (0, 1):
        bpy.data.images["Render Result"].render_slots.active_index = slot
        api.snapshot(render=True)
        assert saved_result(tmp_path / f"after{slot}.png") == before[slot]


def test_a_render_snapshot_keeps_persistent_data():
    class Engine(bpy.types.RenderEngine):
        bl_idname = bl_label = "COUNTS_ITS_RENDERS"

        def render(self, _depsgraph):
            self.count = getattr(self, "count", 0) + 1
            counts.append(self.count)

    scenes.add_camera()
    counts, settings = [], bpy.context.scene.render
    bpy.utils.register_class(Engine)
    try:
        settings.engine, settings.use_persistent_data = Engine.bl_idname, True
        settings.resolution_percentage = 1
        for _ in range(3):
            bpy.ops.render.render()
            api.snapshot(render=True)
    finally:
        settings.engine, settings.use_persistent_data = "CYCLES", False
        bpy.utils.unregister_class(Engine)
    assert counts == [1, 2, 3]


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "SCULPT"])
def test_a_render_snapshot_keeps_the_mode_and_the_selection(mode):
    hidden, ob = scenes.add_squares(0, hide_viewport=True), scenes.add_cube()
    scenes.add_modifier(ob, "SUBSURF", levels=0, render_levels=1)
    for frame in (1, 3):
        hidden.location = 5, 0, frame
        hidden.keyframe_insert("location", frame=frame)
    scenes.add_camera()
    scenes.set_up_cycles(2, 2)
    bpy.context.scene.frame_set(2)
    bpy.ops.object.mode_set(mode=mode)
    found = api.cast_rays(api.snapshot(render=True), [(0, 0, 5), (5, 0, 5)], (0, 0, -1))
    assert found.distance[1] == 3
    assert (ob.mode, bpy.context.object, bpy.context.selected_objects) == (mode, ob, [ob])
    ours = simulations.distances(api.snapshot(render=True))
    assert np.array_equal(ours, simulations.as_cycles_has_it())


def test_a_render_snapshot_is_freed_without_garbage_collection():
    scenes.add_cube()
    gc.disable()
    try:
        reference = weakref.ref(api.snapshot(render=True))
        assert reference() is None
    finally:
        gc.enable()


def names():
    kinds = "scenes", "objects", "node_groups", "meshes", "images"
    return [block.name for kind in kinds for block in getattr(bpy.data, kind)]


def test_an_interrupt_in_a_render_snapshot_stays_an_interrupt(listen):
    ob, heard = scenes.add_cube(), []
    listen("depsgraph_update_post", lambda *_: heard.append(1))
    api.snapshot(render=True)
    before, outcomes = names(), []
    for number in itertools.count(0, 7):
        outcomes.append(interrupted(lambda: api.snapshot(render=True), number))
        assert (names(), ob.select_get()) == (before, True)
        if not outcomes[-1]:
            break
    assert len(outcomes) > 10
    assert set(outcomes[:-1]) == {"raised"}


def test_an_interrupt_in_a_stand_in_leaves_nothing_in_the_file():
    ob = scenes.add_squares(0)
    scenes.add_modifier(ob, "SOLIDIFY", thickness=0.001)
    scenes.add_modifier(ob, "ARRAY", on_cage=False)
    scenes.edit(ob)
    before = names()

    def counts(frame):
        return frame.f_code.co_filename.endswith("stand_ins.py")

    for number in itertools.count():
        lift(ob.data, number % 7)
        outcome = interrupted(lambda: height_below(ob, 0.1, 0), number, counts, "line")
        assert names() == before
        assert np.isclose(height_below(ob, 0.1, 0), number % 7)
        if not outcome:
            break
    assert number > 20


def test_snapshots_of_many_instances_leak_no_memory(tmp_path):
    """Blender reports on exit what it has not freed."""
    source = """
from tests import scenes

scenes.clear()
scenes.add_nodes(
    scenes.add_grid(30),
    lambda new, at: new("GeometryNodeInstanceOnPoints", at, Instance=new("GeometryNodeMeshCube")),
)
for render in (False, True):
    print("depth", api.cast_ray(api.snapshot(render=render), (1.4, 1.4, 5), (0, 0, -1)).distance)
"""
    output = run_with_checkout(tmp_path, source)
    assert output.count("depth 4.5") == 2
    assert not re.search(r"Not freed memory blocks: \d{3}", output)
