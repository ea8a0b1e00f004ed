"""Whole scenes, as the viewport has them and as they render."""

import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.picker.subjects import subjects_of
from tests import scenes, shapes
from tests.scene.helpers import lift, scatter
from tests.scenes import add_cube as cube

DOWN = 0, 0, -1


def instanced(ob, **properties):
    group = bpy.data.collections.new("Group")
    bpy.context.scene.collection.children.link(group)
    for home in ob.users_collection:
        home.objects.unlink(ob)
    group.objects.link(ob)
    bpy.context.view_layer.layer_collection.children[group.name].exclude = True
    return scenes.link(
        "Holder", None, instance_type="COLLECTION", instance_collection=group, **properties
    )


def test_an_instance_of_an_excluded_collection():
    source = cube()
    holder = instanced(source, location=(4, 0, 0))
    taken = api.snapshot()
    hit = api.cast_ray(taken, (4, 0.2, 5), DOWN)
    assert (hit.distance, hit.object, hit.source, hit.instance) == (4, holder, source, 0)
    assert taken.instances[0].matrix_world == holder.matrix_world
    assert api.cast_ray(taken, (0, 0.2, 5), DOWN) is None
    assert len(api.snapshot(holder).instances) == 1
    assert api.snapshot(exclude=[source]).instances == api.snapshot([]).instances == ()


def every_kind():
    instanced(
        instanced(cube(size=1), scale=(-1, 1, 1)), location=(2, 2, 0), rotation_euler=(1, 0, 1)
    )
    bpy.ops.object.text_add(location=(-3, 0, 0), radius=2)
    bpy.ops.object.metaball_add(location=(0, -2, 0), radius=1)
    bpy.ops.curve.primitive_bezier_circle_add(location=(2, -2, 0))
    bpy.context.object.data.bevel_depth = 0.3
    scenes.add_nodes(
        scenes.add_grid(2, name="Scatter", location=(-2, 2.5, 0)),
        lambda new, points: new(
            "GeometryNodeInstanceOnPoints", points, Instance=new("GeometryNodeMeshCube", (0.6,) * 3)
        ),
    )
    emitter = scenes.add_squares(-1, name="Emitter")
    settings = emitter.modifiers.new("Hair", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.hair_length = "HAIR", 5, 2
    settings.render_type, settings.instance_object = "OBJECT", cube(location=(9, 9, 9))


def test_every_kind_of_surface_beside_blenders_ray_cast():
    every_kind()
    taken, depsgraph = api.snapshot(), bpy.context.evaluated_depsgraph_get()
    origins = np.random.default_rng(0).uniform((-3.5, -3.5, 5), (3.5, 3.5, 5), (1500, 3))
    found = api.cast_rays(taken, origins, DOWN)
    theirs = [bpy.context.scene.ray_cast(depsgraph, origin, DOWN) for origin in origins]
    assert [hit[3] if hit[0] else -1 for hit in theirs] == found.face.tolist()
    is_hit = found.face >= 0
    locations = np.array([hit[1] for hit in theirs])
    assert np.allclose(found.location[is_hit], locations[is_hit], atol=1e-4)
    names = {taken.instances[number].object_name for number in found.object[is_hit]}
    assert names == {"Holder.001", "Text", "Mball", "B\u00e9zierCircle", "Scatter", "Emitter"}
    assert len(set(subjects_of(taken).targets.instances.meshes)) == 7 < len(taken.instances)


def test_it_is_accepted_wherever_objects_are():
    ob, view = scenes.add_monkey(), shapes.from_above()
    taken, frame = api.snapshot(), shapes.box(10, 10, 60, 60)
    for call in (api.pick, api.pick_all, api.pick_element):
        assert call(taken, view, 50, 50) == call(ob, view, 50, 50)
    for call in (
        lambda objects: api.faces_in_region(objects, view, frame),
        lambda objects: api.elements_in_region(objects, view, frame, "EDGE"),
        lambda objects: api.unseen_faces(objects, views=view),
    ):
        assert call(taken)[taken.instances[0]].tolist() == call(ob)[ob].tolist() != []
    assert api.points_visible(taken, view, [(0, 0, 2), (0, 0, -2)]).tolist() == [True, False]
    points = scatter(view, 50)
    assert (api.pick_many(taken, view, points).face == api.pick_many(ob, view, points).face).all()


def test_it_outlives_edits_undo_and_deletion():
    ob = scenes.add_squares(1, name="Roof")
    ob.data.uv_layers.new()
    bpy.ops.ed.undo_push(message="Start")
    taken = api.snapshot(attributes=["UVMap"])
    lift(ob.data, 2)
    ob.location.z = 1
    bpy.ops.ed.undo_push(message="Lift")
    assert api.cast_ray(api.snapshot(), (0, 0, 5), DOWN).distance == 2
    bpy.ops.ed.undo()
    assert taken.instances[0].object == bpy.data.objects["Roof"]
    scenes.clear()
    hit = api.cast_ray(taken, (0, 0, 5), DOWN)
    assert (hit.distance, hit.object, taken.instances[0].object_name) == (4, None, "Roof")
    assert api.cast_rays(taken, (0.5, 0, 5), DOWN).attribute("UVMap").tolist() == [[0.75, 0.5]]


def test_as_it_renders(listen):
    smooth, only_rendered = cube(), cube(location=(4, 0, 0))
    scenes.add_modifier(smooth, "SUBSURF", levels=0, render_levels=2)
    scenes.add_modifier(only_rendered, "DISPLACE", show_viewport=False, direction="Z", mid_level=0)
    only_rendered.hide_viewport, cube(location=(-4, 0, 0)).hide_render = True, True
    cube(location=(0, 4, 0)).visible_camera = False
    smooth.keyframe_insert("location")
    bpy.context.view_layer.update()
    smooth.location.y = 0.01  # Not keyed, so setting the frame would undo it.
    bpy.context.view_layer.update()

    def file():
        kinds = "scenes", "objects", "images", "cameras", "collections", "worlds"
        has_true_counts = bpy.app.version >= (4, 3)  # In 4.2, any copy of a scene adds a user.
        blocks = [block for kind in kinds for block in getattr(bpy.data, kind)]
        data = [(block.name, has_true_counts and block.users) for block in blocks]
        return data, bpy.context.scene.render.engine, smooth.matrix_world.copy()

    before, calls = file(), []
    for event in ("render_pre", "render_complete"):
        listen(event, lambda *_, event=event: calls.append(event))
    origins = [(0, 0, 5), (4, 0, 5), (-4, 0, 5), (0, 4, 5)]
    rendered = api.cast_rays(api.snapshot(render=True), origins, DOWN).distance
    assert rendered == pytest.approx([4.16, 3, np.inf, np.inf], abs=0.01)
    assert api.cast_rays(api.snapshot(), origins, DOWN).distance.tolist() == [4, np.inf, 4, 4]
    assert (file(), calls) == (before, [])


def test_as_it_renders_in_the_middle_of_a_simulation():
    scene, falling = bpy.context.scene, cube()
    bpy.ops.rigidbody.object_add()
    for frame in range(1, 31):
        scene.frame_set(frame)
    heights = {}
    for frame in (21, 10):
        scene.frame_set(frame)
        heights[frame] = falling.matrix_world.translation.z
    taken = api.snapshot(render=True)
    assert taken.instances[0].matrix_world.translation.z == heights[10] < -0.5
    scene.frame_set(21)
    assert falling.matrix_world.translation.z == heights[21]


def test_each_frame_of_a_render(listen, tmp_path):
    ob, scene, taken = cube(), bpy.context.scene, {}
    for frame in (1, 3):
        ob.location.z = frame
        ob.keyframe_insert("location", frame=frame)
    scenes.set_up_cycles(4, 4)
    scenes.add_camera()
    scene.frame_end, scene.render.filepath = 3, str(tmp_path / "frame")

    def take(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            taken[scene.frame_current] = api.snapshot(depsgraph), api.snapshot(render=True)

    listen("frame_change_post", take)
    bpy.ops.render.render(animation=True)
    for frame in (1, 2, 3):
        assert [api.cast_ray(s, (0, 0, 9), DOWN).distance for s in taken[frame]] == [8 - frame] * 2
