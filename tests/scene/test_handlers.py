"""RayPick adds and removes its own handlers, and other people's run as they would without it."""

import signal

import bpy
import pytest

from raypick_addon import api
from raypick_addon.scene import handlers
from raypick_addon.scene.cache import CACHE
from raypick_addon.ui import hover
from tests import scenes
from tests.processes import ROOT, run_with_checkout
from tests.scene.helpers import height_below, lift, pixel

EVENTS = "depsgraph_update_pre", "depsgraph_update_post", "frame_change_pre", "frame_change_post"
each_event = pytest.mark.parametrize("event", EVENTS)


@pytest.fixture(autouse=True)
def _remove_the_handlers_of_the_test():
    yield
    for event in EVENTS:
        functions = getattr(bpy.app.handlers, event)
        functions[:] = [each for each in functions if each.__module__ != __name__]


def cause(event, ob):
    if event.startswith("frame"):
        bpy.context.scene.frame_set(bpy.context.scene.frame_current + 1)
    else:
        ob.location.z += 1
        bpy.context.view_layer.update()


@each_event
def test_the_handler_that_was_appended_last_is_last(event):
    ob, functions = scenes.add_squares(0), getattr(bpy.app.handlers, event)
    height_below(ob, 0.1, 0)
    before = list(functions)
    functions.append(ours := lambda *_: None)
    cause(event, ob)
    height_below(ob, 0.1, 0)
    assert (functions.pop(), functions) == (ours, before)


def handlers_that(habit, functions, log, change):
    """Return handlers with one of the ways in which add-ons alter the list that they are in."""

    def idle(*_):
        log.append("idle")

    def late(*_):
        log.append("late")
        functions.remove(late)
        change()

    def busy(*_):
        log.append("busy")
        if habit in ("guards", "guards an update", "leaves", "takes another along"):
            functions.remove(busy)
        if habit.startswith("pops"):
            functions.pop()
        if habit == "takes another along":
            functions.remove(idle)
        if habit == "appends":
            functions.append(late)
        if habit == "guards an update":
            change()
            bpy.context.view_layer.update()
        change()
        if habit.startswith("guards") or habit == "pops and returns":
            functions.append(busy)

    return idle, busy


@pytest.mark.parametrize("event", ["depsgraph_update_post", "frame_change_post"])
@pytest.mark.parametrize(
    ("habit", "order"),
    [
        (habit, order)
        for habit in ("stays", "guards", "guards an update", "leaves", "appends")
        for order in ("alone", "first", "last")
    ]
    + [(habit, "last") for habit in ("takes another along", "pops", "pops and returns")],
)
@pytest.mark.parametrize("is_listening", [False, True])
def test_others_run_as_they_do_without_us_and_picks_follow_them(event, habit, order, is_listening):
    def play(is_picking):
        ob, other = scenes.add_squares(0), scenes.link("Other", None)
        bpy.context.view_layer.update()
        functions, log = getattr(bpy.app.handlers, event), []
        handlers.install() if is_picking else handlers.shut_down()
        if is_picking and is_listening:
            handlers.listen()
        before = list(functions)
        idle, busy = handlers_that(habit, functions, log, lambda: lift(ob.data, len(log)))
        functions += {"alone": [busy], "first": [busy, idle], "last": [idle, busy]}[order]
        for _ in range(5):
            if is_picking:
                assert height_below(ob, 0.1, 0) == ob.data.vertices[0].co.z
            cause(event, other)
        left = [each.__name__ for each in functions[len(before) :]]
        del functions[len(before) :]
        if is_picking:
            ob.location.z = 10
            assert height_below(ob, 0.1, 0) == 10 + ob.data.vertices[0].co.z
        return log, left

    assert play(is_picking=True) == play(is_picking=False)


def test_a_handler_that_is_put_first_and_removes_itself_hides_no_update():
    ob, functions = scenes.add_squares(0), bpy.app.handlers.depsgraph_update_post

    def once(*_):
        functions.remove(once)

    for height in (1, 2):
        functions.insert(0, once)
        lift(ob.data, height)
        assert height_below(ob, 0.1, 0) == height


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_update_while_a_script_has_set_the_handlers_aside(is_listening):
    ob, lists = scenes.add_squares(0), [getattr(bpy.app.handlers, event) for event in EVENTS]
    if is_listening:
        handlers.listen()
    assert height_below(ob, 0.1, 0) == height_below(api.snapshot(), 0.1, 0) == 0
    saved = [list(functions) for functions in lists]
    for functions in lists:
        functions.clear()
    lift(ob.data, 1)
    ob.location.z = 2
    bpy.context.view_layer.update()
    for functions, before in zip(lists, saved, strict=True):
        functions += before
    assert height_below(ob, 0.1, 0) == height_below(api.snapshot(), 0.1, 0) == 3


def test_a_script_leaves_no_handler_on_updates_or_frames(tmp_path):
    ob = scenes.add_cube()
    scenes.add_camera()
    scenes.set_up_cycles(2, 2)
    before = [list(getattr(bpy.app.handlers, event)) for event in EVENTS]
    height_below(ob, 0.1, 0), api.snapshot(), api.snapshot(render=True)
    bpy.ops.render.render()
    assert [list(getattr(bpy.app.handlers, event)) for event in EVENTS] == before == [[]] * 4


@pytest.mark.parametrize("call", ["scene.frame_set(step)", "bpy.context.view_layer.update()"])
def test_ctrl_c_stops_a_script_that_spends_its_time_in_blender(call, tmp_path):
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs a timer that sends a signal")
    source = f"""
import signal
import raypick_addon

raypick_addon.register()
scene, cube, stopped = bpy.context.scene, bpy.data.objects["Cube"], 0
cube.modifiers.new("Wave", "WAVE")
cube.modifiers.new("Subdivision", "SUBSURF").levels = 5
cube.modifiers.new("Smooth", "SMOOTH")
signal.signal(signal.SIGALRM, signal.default_int_handler)
for attempt in range(8):
    api.cast_ray(api.snapshot(), (0, 0, 5), (0, 0, -1))
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        for step in range(1000):
            cube.data.update()
            {call}
    except KeyboardInterrupt:
        stopped += 1
print("stopped", stopped)
"""
    assert "stopped 8" in run_with_checkout(tmp_path, source)


def test_the_viewport_listens_only_while_it_is_in_use(viewport):
    ob = scenes.add_squares(0)
    assert hover.move(viewport, pixel()).chosen
    assert handlers.is_listening()
    handlers.rest()
    assert [list(getattr(bpy.app.handlers, event)) for event in EVENTS] == [[]] * 4
    ob.location.x = 9
    assert not hover.move(viewport, pixel()).chosen
    bpy.app.handlers.depsgraph_update_post.clear()
    ob.location.x = 0
    assert hover.move(viewport, pixel()).chosen


def test_a_busy_handler_does_not_cost_the_cache_what_it_leaves_alone():
    ob, other = scenes.add_grid(3), scenes.add_squares(0)
    height_below(ob, 0.1, 0)
    bpy.app.handlers.frame_change_post.append(lambda scene: lift(other.data, scene.frame_current))
    reads = CACHE.reads
    for frame in (2, 3):
        bpy.context.scene.frame_set(frame)
        assert height_below(ob, 0.1, 0) == 0
    assert CACHE.reads == reads


def test_importing_again_leaves_no_more_handlers(tmp_path):
    source = """
import importlib

def count():
    lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
    return sum(len(each) for each in lists if isinstance(each, list))

before = count()
for _ in range(3):
    for name in [name for name in sys.modules if name.startswith("raypick_addon")]:
        del sys.modules[name]
    importlib.import_module("raypick_addon.api")
importlib.reload(sys.modules["raypick_addon.scene.handlers"]).install()
print("more", count() - before)
"""
    assert "more 0" in run_with_checkout(tmp_path, source)


def test_two_copies_of_raypick_both_follow_a_handler(tmp_path):
    source = f"""
import shutil
shutil.copytree({str(ROOT / "raypick_addon")!r}, "copies/vendored")
sys.path.insert(0, "copies")
from vendored import api as second

scene, cube, calls = bpy.context.scene, bpy.data.objects["Cube"], []

def grow(scene, depsgraph):
    if depsgraph.mode == "RENDER":
        return
    calls.append(1)
    cube.data.vertices.foreach_set("co", [2 * x for v in cube.data.vertices for x in v.co])
    cube.data.update()

bpy.app.handlers.frame_change_post.append(grow)
for frame in range(1, 4):
    scene.frame_set(frame)
    for each in (api, second):
        assert each.cast_ray(cube, (0, 0, 50), (0, 0, -1)).distance == 50 - 2**frame
        each.snapshot(render=True)
print("calls", len(calls), bpy.app.handlers.frame_change_post.pop() is grow)
"""
    assert "calls 3 True" in run_with_checkout(tmp_path, source)
