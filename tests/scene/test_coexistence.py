"""Picking beside simulations, renders, other scenes and the handlers of other add-ons."""

from functools import partial

import bpy
import pytest

from raypick_addon import api
from raypick_addon.scene import handlers
from raypick_addon.scene.cache import CACHE
from tests import scenes
from tests.scene.helpers import height_below, lift, pick

PRE, POST, FRAME = "depsgraph_update_pre", "depsgraph_update_post", "frame_change_post"


def square(state):
    ob = scenes.add_squares(0)
    if state == "caged":  # With one more after the cage, every read needs a stand-in.
        scenes.add_modifier(ob, "TRIANGULATE")
        scenes.add_modifier(ob, "ARRAY", on_cage=False)
    return ob if state == "object" else scenes.edit(ob)


each_state = pytest.mark.parametrize("state", ["object", "edited", "caged"])


@pytest.mark.parametrize("picks_the_body", [False, True])
def test_a_rigid_body_cache_survives(picks_the_body):
    scene = bpy.context.scene
    bpy.ops.mesh.primitive_cube_add()
    body = bpy.context.view_layer.objects.active
    bpy.ops.rigidbody.object_add()
    ob = body if picks_the_body else scenes.add_squares(5)
    scenes.add_modifier(ob, "SOLIDIFY", offset=1, thickness=1)
    scenes.edit(ob)
    for frame in [*range(1, 101), 5]:
        scene.frame_set(frame)
    assert height_below(ob, 0.1, 0) > (1.2 if picks_the_body else 5.9)
    assert not scene.rigidbody_world.point_cache.is_outdated
    scene.frame_set(21)
    assert body.matrix_world.translation.z == pytest.approx(-3.38, abs=0.01)


@each_state
@pytest.mark.parametrize("event", [PRE, POST, FRAME])
@pytest.mark.parametrize("subject", ["object", "snapshot", "render snapshot"])
def test_a_pick_from_a_handler_is_right_and_does_not_recurse(state, event, subject, listen):
    ob, calls, heights, refusals, reports = square(state), [], [], [], []

    def picker(*_):
        calls.append(1)
        try:
            for _ in range(2):
                found = ob if subject == "object" else api.snapshot(render="render" in subject)
                heights.append(height_below(found, 0.1, 0))
        except RuntimeError as error:
            refusals.append(str(error))

    bpy.context.view_layer.update()
    listen(event, partial(picker) if state == "edited" else picker)
    listen(POST, lambda _scene, depsgraph: reports.extend(u.id.name for u in depsgraph.updates))
    for height in (1, 2, 3):
        for log in (calls, heights, reports):
            log.clear()
        lift(ob.data, height)
        bpy.context.scene.frame_set(height) if event == FRAME else bpy.context.view_layer.update()
        assert set(heights) == {height}
        assert len(calls) < 40
        assert event == FRAME or ob.name in reports
    # Only the echo of a handler's own evaluation can be left without an answer.
    if event == FRAME or (event == POST and "render" not in subject):
        assert refusals == []
    assert all("called again" in text for text in refusals)


@each_state
@pytest.mark.parametrize("event", [POST, FRAME])
@pytest.mark.parametrize("by_modifier", [False, True])
def test_a_change_made_by_a_handler_is_followed(state, event, by_modifier, listen):
    ob, other, wanted = square(state), scenes.link("Other", None), []
    modifier = scenes.add_modifier(ob, "DISPLACE", direction="Z", mid_level=0, strength=0)
    ob.modifiers.move(len(ob.modifiers) - 1, 0)

    def change(_scene, _depsgraph):
        for height in wanted:
            setattr(modifier, "strength", height) if by_modifier else lift(ob.data, height)
        wanted.clear()

    assert height_below(ob, 0.1, 0) == 0
    listen(event, change)
    for height in (1, 2):
        wanted.append(height)
        other.location.x = height
        bpy.context.scene.frame_set(height) if event == FRAME else bpy.context.view_layer.update()
        assert height_below(ob, 0.1, 0) == height


def test_a_handler_that_always_changes_something_and_then_picks(listen):
    ob, heights = scenes.add_squares(0), []

    def move_and_pick(_scene):
        ob.location.z = 3
        heights.append(height_below(ob, 0.1, 0))

    listen(POST, move_and_pick)
    bpy.context.view_layer.update()
    assert heights == [3] * 3


@pytest.mark.usefixtures("viewport")
def test_clicks_beside_an_idle_handler_read_once_and_follow_a_busy_one(listen):
    ob, wanted = scenes.edit(scenes.add_grid(2)), []
    listen(POST, lambda *_: wanted and lift(ob.data, wanted.pop()))
    reads = CACHE.reads
    for number in range(100):
        pick(number % 2 - 0.5, 0.5)
    assert CACHE.reads == reads + 1
    wanted.append(3)
    pick(0.5, -0.5)
    assert (wanted, height_below(ob, 0.1, 0)) == ([], 3)


def test_a_handler_that_removes_itself_does_not_leave_picks_stale(listen):
    ob = scenes.add_squares(0)

    def once(_scene, _depsgraph):
        bpy.app.handlers.depsgraph_update_post.remove(once)

    listen(POST, once)
    for height in (1, 2, 3):
        lift(ob.data, height)
        assert height_below(ob, 0.1, 0) == height


def render_three_frames(folder):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.render.filepath, scene.frame_end = f"{folder}/", 3
    scene.camera or scenes.add_camera()
    bpy.ops.render.render(animation=True)


def rise(ob):
    for frame in (3, 2, 1):
        ob.location.z = frame
        ob.keyframe_insert("location", frame=frame)
    return ob


@pytest.mark.parametrize("cleared", ["", "render_pre", "render_complete", "frame_change_post"])
def test_a_render_is_answered_with_its_frame(cleared, tmp_path, listen):
    ob, camera, found = rise(scenes.add_squares(0)), rise(scenes.add_camera()), []
    key = scenes.add_shape_key(ob, (0, 0, 10), 0)
    key.driver_add("value").driver.expression = "frame / 10"

    def label(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            eye = -api.view_from_camera(camera, scene).view_matrix[2, 3]
            found.append((scene.frame_current, height_below(ob, 0.1, 0), round(eye, 4)))

    height_below(ob, 0.1, 0)
    if cleared:
        getattr(bpy.app.handlers, cleared).clear()
    listen(FRAME, label)
    render_three_frames(tmp_path)
    assert list(dict.fromkeys(found)) == [(1, 2, 1), (2, 4, 2), (3, 6, 3)]
    assert height_below(ob, 0.1, 0) == 2


def test_a_first_pick_from_a_list_does_not_change_that_list(tmp_path, listen):
    ob, calls = scenes.add_squares(0), []
    handlers.shut_down()
    listen("render_pre", lambda *_: calls.append(height_below(ob, 0.1, 0)))
    render_three_frames(tmp_path)
    assert calls == [0] * 3


def by_parent(ob):
    ob.parent = rise(scenes.link("Parent", None))


def by_constraint(ob):
    ob.constraints.new("COPY_LOCATION").target = rise(scenes.link("Target", None))


def by_nodes(ob):
    def move(new, geometry):
        return new("GeometryNodeSetPosition", geometry, Offset=new("GeometryNodeInputSceneTime"))

    scenes.add_nodes(ob, move)


def by_node_input(ob):
    modifier = scenes.add_nodes(ob, lambda _, geometry: geometry)
    socket = modifier.node_group.interface.new_socket("Target", socket_type="NodeSocketObject")
    target = rise(scenes.link("Target", None))
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, socket.identifier).value = target
    else:
        modifier[socket.identifier] = target


@pytest.mark.parametrize("event", ["render_pre", "render_post", "render_write", "frame_change_pre"])
def test_other_render_handlers_refuse_only_what_may_move(event, tmp_path, listen):
    still, found = scenes.add_squares(0), {}
    scenes.add_modifier(still, "MIRROR", mirror_object=scenes.link("Still", None))
    moving = []
    for animate in (rise, by_parent, by_constraint, by_nodes, by_node_input):
        moving.append(scenes.add_squares(0))
        animate(moving[-1])
    moving.append(scenes.add_modifier(scenes.add_squares(0), "WAVE").id_data)

    def outcome(ob):
        try:
            return height_below(ob, 0.1, 0) is not None
        except RuntimeError as error:
            return "frame_change_post" in str(error) and "refused"

    def label(scene):
        found.setdefault(scene.frame_current, [outcome(ob) for ob in (still, *moving)])

    listen(event, label)
    render_three_frames(tmp_path)
    later = [True, *["refused"] * len(moving)]
    assert found == {1: [True] * len(later), 2: later, 3: later}


def test_another_scene_is_taken_as_it_evaluates_itself(listen):
    other, events = bpy.data.scenes.new("Other"), []
    ob, camera, shared = rise(scenes.add_squares(0)), scenes.add_camera(), rise(scenes.add_camera())
    for moved in (ob, camera):
        bpy.context.scene.collection.objects.unlink(moved)
    for moved in (ob, camera, shared):
        other.collection.objects.link(moved)
    other.frame_current = 3
    scenes.add_modifier(ob, "DISPLACE", direction="Z", mid_level=0, strength=0.5)
    listen(FRAME, lambda scene: events.append(scene))
    for height in (1, 2):
        camera.location.z = 20 * height
        lift(ob.data, height)
        assert api.view_from_camera(camera, other).view_matrix[2, 3] == -20 * height
        assert height_below(ob, 0.1, 0) == 3.5 + height
    assert api.view_from_camera(shared, other).view_matrix[2, 3] == -3
    assert api.view_from_camera(shared, bpy.context.scene).view_matrix[2, 3] == -1
    assert (shared.location.z, events) == (1, [])


def test_a_bake_or_a_render_that_cannot_start_leaves_render_snapshots_working(tmp_path):
    ob, scene = scenes.add_cube(), bpy.context.scene
    scenes.add_camera()
    scenes.set_up_cycles(2, 2)
    colors = ob.data.color_attributes
    colors.active_color = colors.new("Baked", "FLOAT_COLOR", "POINT")
    assert bpy.ops.object.bake(type="NORMAL", target="VERTEX_COLORS") == {"FINISHED"}
    assert len(api.snapshot(render=True).instances) == 1
    (tmp_path / "file").touch()
    scene.render.filepath, scene.frame_end = str(tmp_path / "file" / "image"), 2
    with pytest.raises(RuntimeError):
        bpy.ops.render.render(animation=True)
    assert len(api.snapshot(render=True).instances) == 1


def test_a_scripts_own_temporary_mesh_survives_a_pick():
    ob = scenes.add_modifier(scenes.add_squares(0), "WAVE").id_data
    ob.data.materials.append(material := bpy.data.materials.new("Paint"))
    mesh = scenes.edit(ob).evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    assert height_below(ob, 0.1, 0) is not None
    assert (len(mesh.vertices), material.users) == (4, 1)
