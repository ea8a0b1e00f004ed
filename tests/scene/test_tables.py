"""Only what has changed in a scene is read again, and what is kept is counted."""

import gc
import tracemalloc

import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.scene import handlers, targets
from raypick_addon.scene.cache import CACHE
from raypick_addon.ui import hover
from tests import production, scenes
from tests.picker.test_snapshots import instanced
from tests.scene.helpers import lift, pixel

DOWN = 0, 0, -1


def described(found):
    instances = found.instances
    bounds = [mesh.bounds.tolist() for mesh in instances.meshes]
    lines = instances.of_kind("LINE").boxes.tobytes()
    return list(found.owners), instances.matrices.tolist(), bounds, lines, list(found.in_front)


def in_snapshot(taken):
    rows = [(each.object_name, each.source_name, each.matrix_world) for each in taken.instances]
    origins = np.mgrid[-6:6:9j, -6:6:9j, 20:21].reshape(3, -1).T + 0.013
    return rows, api.cast_rays(taken, origins, DOWN).distance.tolist()


def test_a_change_to_something_else_causes_no_walk(viewport):
    production.grass(0.002)
    other, scene = scenes.add_squares(1, location=(9, 0, 0)), bpy.context.scene
    scenes.add_nodes(other, lambda _, geometry: geometry)
    lamp = scenes.link("Lamp", bpy.data.lights.new("Lamp", "SPOT"))
    scenes.add_camera()
    bpy.ops.object.text_add()
    handlers.listen()
    first, walks = targets.drawn_objects(viewport), CACHE.walks
    for change in (lambda: other.select_set(True), lambda: scene.frame_set(5)):
        change()
        assert targets.drawn_objects(viewport).instances is first.instances
    for change in (
        lambda: lift(other.data, 2),
        lambda: setattr(other, "location", (9, 0, 1)),
        lambda: setattr(lamp.data, "spot_size", 0.3),
    ):
        before = described(targets.drawn_objects(viewport))
        change()
        assert described(targets.drawn_objects(viewport)) != before
    assert CACHE.walks == walks


def test_a_hover_reads_only_the_meshes_near_its_ray(viewport):
    row = [scenes.add_squares(0, half=0.2, location=(x, x, 0)) for x in range(-6, 7, 2)]

    def hover_over(ob):
        reads, picked = CACHE.reads, hover.move(viewport, pixel(*ob.location))
        assert picked.owner(picked.chosen).name == ob.name
        return CACHE.reads - reads

    assert [hover_over(row[number]) for number in (3, 3, 5, 3)] == [1, 0, 1, 0]
    row[0].hide_set(True)
    added = scenes.add_squares(0, half=0.2, location=(-3, 3, 0))
    assert [hover_over(ob) for ob in (row[3], added)] == [0, 1]


def test_a_long_chain_of_parents(viewport):
    ob = scenes.add_squares(0)
    for _ in range(1100):
        ob, parent = scenes.link("Link", ob.data), ob
        ob.parent = parent
    handlers.listen()
    for height in (1, 2):
        ob.location.z = height
        assert api.cast_ray(api.snapshot(), (0.1, 0, 10), DOWN).distance == 10 - height
        assert targets.drawn_objects(viewport).instances.matrices[:, 2, 3].max() == height


def test_a_snapshot_leaves_out_what_the_eye_of_a_collection_hides():
    outer, inner = bpy.data.collections.new("Outer"), bpy.data.collections.new("Inner")
    bpy.context.scene.collection.children.link(outer)
    outer.children.link(inner)
    hidden, also_outside = scenes.add_squares(0, name="Hidden"), scenes.add_squares(1, name="Both")
    bpy.context.scene.collection.objects.unlink(hidden)
    for ob in (hidden, also_outside):
        inner.objects.link(ob)

    def names(**options):
        return sorted(each.object_name for each in api.snapshot(**options).instances)

    assert names() == ["Both", "Hidden"]
    bpy.context.view_layer.layer_collection.children["Outer"].hide_viewport = True
    assert (names(), names(render=True)) == (["Both"], ["Both", "Hidden"])


def test_a_new_snapshot_builds_no_tree_if_nothing_has_changed():
    production.grass(0.002)
    api.cast_rays(api.snapshot(), np.zeros((9, 3)), DOWN)
    size = CACHE.nbytes
    bpy.context.scene.frame_set(3)
    api.snapshot()
    assert CACHE.nbytes == size
    CACHE.clear()
    api.snapshot()
    assert CACHE.nbytes < size


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_listening", [False, True])
def test_random_changes_give_what_a_fresh_read_gives(seed, is_listening, viewport):
    if is_listening:
        handlers.listen()
    rng, scene = np.random.default_rng(seed), bpy.context.scene
    source, parent = scenes.add_cube(size=1), scenes.add_grid(2, location=(0, 4, 0))
    holder, plain = instanced(source, location=(3, 0, 0)), scenes.add_cube(location=(-3, 0, 0))
    scatterer, lamp = scenes.add_grid(1), scenes.link("Lamp", bpy.data.lights.new("Lamp", "AREA"))
    nodes = scenes.add_nodes(
        scatterer,
        lambda new, points: new(
            "GeometryNodeInstanceOnPoints", points, Instance=new("GeometryNodeMeshCube")
        ),
    )
    plain.keyframe_insert("scale", frame=1)
    plain.scale.z = 3
    plain.keyframe_insert("scale", frame=9)
    parent.instance_type = "VERTS"
    bpy.ops.object.text_add()
    text = viewport.object
    everyone = [holder, plain, scatterer, parent, lamp, text]

    def toggle(block, name):
        setattr(block, name, not getattr(block, name))

    changes = [
        lambda ob: setattr(ob, "location", rng.uniform(-4, 4, 3)),
        lambda ob: ob.hide_set(not ob.hide_get()),
        lambda ob: toggle(ob, rng.choice(["hide_viewport", "hide_select", "show_in_front"])),
        lambda ob: setattr(ob, "name", f"Name {rng.integers(99)}"),
        lambda ob: setattr(ob, "display_type", rng.choice(["WIRE", "BOUNDS", "SOLID"])),
        lambda _: lift(rng.choice([source, plain, scatterer]).data, rng.random()),
        lambda _: setattr(source, "location", rng.uniform(-1, 1, 3)),
        lambda _: toggle(source, "hide_viewport"),
        lambda _: toggle(nodes, "show_viewport"),
        lambda _: toggle(parent, "show_instancer_for_viewport"),
        lambda _: setattr(plain, "parent", None if plain.parent else parent),
        lambda _: setattr(lamp.data, "size", rng.random()),
        lambda _: setattr(holder.instance_collection, "instance_offset", rng.random(3)),
        lambda _: setattr(text.data, "body", str(rng.integers(999))),
        lambda _: setattr(holder, "instance_type", rng.choice(["NONE", "COLLECTION"])),
        lambda _: scene.frame_set(int(rng.integers(1, 9))),
    ]
    for _ in range(70):
        changes[rng.integers(len(changes))](everyone[rng.integers(len(everyone))])
        kept = described(targets.drawn_objects(viewport)), in_snapshot(api.snapshot())
        CACHE.clear()
        assert kept == (described(targets.drawn_objects(viewport)), in_snapshot(api.snapshot()))


@pytest.mark.parametrize("are_shared", [True, False])
def test_the_cache_counts_what_rays_and_images_leave_behind(are_shared):
    rng, mesh = np.random.default_rng(0), scenes.add_grid(12).data
    objects = [
        scenes.link("Part", mesh if are_shared else mesh.copy(), location=rng.normal(size=3))
        for _ in range(150)
    ]
    view = api.view_from_camera(scenes.add_camera(), bpy.context.scene)
    tracemalloc.start()
    try:
        api.cast_rays(objects, rng.normal(size=(300, 3)), DOWN)
        api.face_map(objects, view, crop=(800, 400, 200, 200))
        api.pick_all(objects, view, 960, 540)
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 0.8 * held < CACHE.nbytes < 1.3 * held
