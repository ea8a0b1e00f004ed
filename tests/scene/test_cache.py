import gc
import tracemalloc

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

import raypick_addon
from raypick_addon import api
from raypick_addon.core.trace import candidates
from raypick_addon.scene import cache, targets
from raypick_addon.scene.cache import CACHE
from tests import scenes, shapes
from tests.scene.helpers import face_below, height_below, lift


def index_of(ob):
    return targets.of_objects([ob]).instances.meshes[0].derived.find(candidates.WIDE_TREE)


@pytest.mark.parametrize("in_edit_mode", [True, False])
def test_selecting_orbiting_and_moving_cause_no_read_and_no_rebuild(in_edit_mode):
    ob, other = scenes.add_grid(20), scenes.add_squares(0)
    select_all = bpy.ops.mesh.select_all if in_edit_mode else bpy.ops.object.select_all
    if in_edit_mode:
        scenes.edit(ob)
    face_below(ob, 0, 0), face_below(ob, 0, 0)
    reads, index = CACHE.reads, index_of(ob)
    assert index is not None
    for step in range(1, 5):
        select_all(action="TOGGLE")
        ob.location.z = step
        lift(other.data, step)
        view = api.View(shapes.look_at((step, 1, 20), (0, 0, step)), shapes.perspective(), 9, 9)
        assert api.pick(ob, view, 4.5, 4.5).location[2] == pytest.approx(step)
    assert (CACHE.reads, index_of(ob)) == (reads, index)


def test_linked_duplicates_share_one_read():
    mesh = scenes.add_grid(20).data
    objects = [scenes.link("Copy", mesh, location=(3 * i, 0, 0)) for i in range(50)]
    reads = CACHE.reads
    assert api.cast_ray(objects, (30.01, 0, 1), (0, 0, -1)).object == objects[10]
    assert CACHE.reads == reads + 1


@pytest.mark.parametrize("how", ["unlinked", "disabled", "hidden", "excluded"])
def test_an_object_out_of_sight_is_never_stale(how):
    ob = scenes.add_squares(0)
    assert height_below(ob, 0.1, 0) == 0
    if how == "disabled":
        ob.hide_viewport = True
    elif how == "hidden":
        ob.hide_set(True)
    else:
        bpy.context.scene.collection.objects.unlink(ob)
    if how == "excluded":
        collection = bpy.data.collections.new("Away")
        collection.objects.link(ob)
        bpy.context.scene.collection.children.link(collection)
        bpy.context.view_layer.layer_collection.children[0].exclude = True
    for height in (1, 2):
        lift(ob.data, height)
        assert height_below(ob, 0.1, 0) == height
    if how in ("unlinked", "excluded"):
        bpy.context.scene.collection.objects.link(ob)
    ob.hide_viewport = False
    assert height_below(ob, 0.1, 0) == 2


def test_handlers_that_another_script_cleared():
    ob = scenes.add_squares(0)
    assert height_below(ob, 0.1, 0) == 0
    bpy.app.handlers.depsgraph_update_post.clear()
    lift(ob.data, 1)
    bpy.context.view_layer.update()
    assert height_below(ob, 0.1, 0) == 1


def test_picking_from_within_a_handler():
    ob, heights = scenes.add_squares(0), []
    scenes.add_modifier(ob, "MIRROR")
    bm = scenes.edit_mesh(scenes.edit(ob))

    def pick(*_):
        heights.append(height_below(ob, 0.1, 0))

    bpy.app.handlers.depsgraph_update_post.append(pick)
    try:
        for _ in range(3):
            bmesh.ops.translate(bm, verts=bm.verts, vec=(0, 0, 1))
            bmesh.update_edit_mesh(ob.data)
            bpy.context.view_layer.update()
    finally:
        bpy.app.handlers.depsgraph_update_post.remove(pick)
    assert list(dict.fromkeys(heights)) == [1, 2, 3]


def test_loading_a_file_and_unregistering_empty_the_cache(tmp_path):
    path = str(tmp_path / "flat.blend")
    ob = scenes.add_squares(0)
    bpy.ops.wm.save_as_mainfile(filepath=path)
    lift(ob.data, 1)
    assert height_below(ob, 0.1, 0) == 1
    bpy.ops.wm.open_mainfile(filepath=path)
    assert CACHE.nbytes == 0
    assert height_below(bpy.data.objects, 0.1, 0) == 0
    assert CACHE.nbytes > 0
    raypick_addon.register()
    raypick_addon.unregister()
    assert CACHE.nbytes == 0


@pytest.mark.parametrize("with_a_disabled_object", [False, True])
def test_the_cache_is_bounded(monkeypatch, with_a_disabled_object):
    others = [scenes.add_squares(-1, hide_viewport=True)] if with_a_disabled_object else []
    monkeypatch.setattr(cache, "MAX_BYTES", 100_000)
    for ob in [scenes.add_grid(20) for _ in range(20)]:
        objects = [ob, *others]
        assert face_below(objects, 0.01, 0.02) == face_below(objects, 0.01, 0.02) == 210
        assert 0 < CACHE.nbytes <= 100_000


def test_the_cache_holds_nothing_of_blender():
    objects = [scenes.edit(scenes.add_grid(20)), scenes.add_grid(20)]
    api.face_map(objects, shapes.from_above())
    pending, seen = [CACHE], set()
    while pending:
        item = pending.pop()
        if id(item) not in seen and not callable(item):
            seen.add(id(item))
            assert not isinstance(item, bpy.types.bpy_struct | bmesh.types.BMesh)
            pending += gc.get_referents(item)
    assert len(seen) > 30


def test_bytes_per_triangle_of_the_worst_case_where_no_vertex_is_shared():
    vertices, quads = shapes.torus(500, 200)
    corners = vertices[shapes.split(quads)].reshape(-1, 3)
    ob = scenes.add(corners, np.arange(len(corners)).reshape(-1, 3))
    tracemalloc.start()
    try:
        face_below(ob, 1, 0), face_below(ob, 1, 0)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert index_of(ob) is not None
    assert held / 200_000 <= 80
    assert peak / 200_000 < 250


def test_linked_duplicates_with_different_modifiers_are_told_apart():
    ob = scenes.add_squares(0)
    twin = scenes.link("Twin", ob.data)
    scenes.add_modifier(twin, "DISPLACE", direction="Z", mid_level=0, strength=2)
    assert [height_below(each, 0.1, 0) for each in (ob, twin)] == [0, 2]


def test_another_view_layer_starts_afresh():
    ob, scene = scenes.add_squares(0), bpy.context.scene
    other = scene.view_layers.new("Other")
    face_below(ob, 0, 0)
    other.update()
    with bpy.context.temp_override(view_layer=other):
        face_below(ob, 0, 0)
        generation = CACHE.generation
    face_below(ob, 0, 0)
    assert CACHE.generation > generation


def test_an_outdated_mesh_is_freed_at_once():
    ob, sizes = scenes.add_grid(20), set()
    for height in range(5):
        lift(ob.data, height)
        assert height_below(ob, 0.1, 0) == height
        sizes.add(CACHE.nbytes)
    assert len(sizes) == 1
