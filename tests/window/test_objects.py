"""Object Mode: the same gestures under Select Box and under our tool."""

import bpy
import numpy as np
from mathutils import Matrix, Vector

from tests import scenes
from tests.window import driver as ui
from tests.window.test_highlight import count_lit, label

TOOLS = "builtin.select_box", "raypick.object_tool"
NOWHERE = 90, 20


def selection():
    objects = bpy.context.view_layer.objects
    return sorted(ob.name for ob in objects.selected), objects.active and objects.active.name


def set_tool(name):
    with ui.in_viewport():
        bpy.ops.wm.tool_set_by_id(name=name)
        bpy.ops.object.select_all(action="DESELECT")
    bpy.context.view_layer.objects.active = None
    yield from ui.settle(1)


def under_each_tool(gestures):
    """Returns the selection after each gesture, which must be the same under both."""
    outcomes = []
    for tool in TOOLS:
        yield from set_tool(tool)
        outcomes.append([])
        for gesture in gestures:
            yield from gesture()
            outcomes[-1].append(selection())
    assert outcomes[0] == outcomes[1], [(a, b) for a, b in zip(*outcomes, strict=True) if a != b]
    return outcomes[1]


def click(point, **held):
    return lambda: ui.click(ui.pixel_of(point), turns=1, **held)


def box(one, other):
    return lambda: ui.drag([ui.pixel_of(p) for p in (one, np.add(one, other) / 2, other)])


def showroom():
    """Each kind of object over a floor. Returns a point on each, by its name."""
    points = {}
    for number, (name, (add, point)) in enumerate(scenes.DRAWN.items()):
        with ui.in_viewport():
            add()
        ob = bpy.context.view_layer.objects.active
        ob.name, ob.location = name, (3.2 * (number % 7 - 3), 4.2 * (number // 7 - 1), 0)
        if name == "spot":
            ob.data.spot_size = 0.2
        points[name] = ob.location + Vector(point)
    scenes.add_squares(-2, half=13, name="Floor")
    return points


def test_a_click_on_each_kind_of_object():
    points = showroom()
    for kind, rotation in (("PERSP", (0.5, 0, 0.06)), ("ORTHO", (0.4, 0, -0.1))):
        yield from ui.look(rotation, 21, kind)
        taken = yield from under_each_tool([click(point) for point in points.values()])
        assert [active for _, active in taken] == list(points)
    for name in ("camera", "area", "bone", "sun"):
        yield from ui.move(ui.pixel_of(points[name]))
        assert (label(), count_lit((yield from ui.picture())) > 20) == (name, True)
        yield from ui.screenshot(f"object-{name}")


def test_boxes_over_each_kind_of_object():
    showroom()
    ui.options().through = True  # As Blender's box is, which takes a light's line under the floor.
    rows = [box((-11.3, y - 1.3, 0), (11.3, y + 1.3, 0)) for y in (-4.2, 0, 4.2)]
    for kind in ("PERSP", "ORTHO"):
        yield from ui.look((0.15, 0, 0), 21, kind)
        taken = yield from under_each_tool(rows)
        assert {name for names, _ in taken for name in names} == {*scenes.DRAWN, "Floor"}


def workshop():
    """A part with a cutter around a bolt, on a floor, with a nut inside it."""
    with ui.in_viewport():
        for name, size, place in (("Part", 2, (0, 0, 0)), ("Nut", 0.5, (-0.5, 0, 0))):
            scenes.add_cube(size=size, location=place).name = name
        scenes.add_cube(size=0.5, location=(1.5, 0, 0)).name = "Bolt"
        cutter = scenes.add_cube(size=1.4, location=(1.4, 0, 0))
    cutter.name, cutter.display_type = "Cutter", "WIRE"
    scenes.add_modifier(bpy.data.objects["Part"], "BOOLEAN", object=cutter)
    scenes.add_squares(-1.1, half=3, name="Floor")
    scenes.link("Light", bpy.data.lights.new("Light", "POINT"), location=(-2.5, 0, 1.5))
    yield from ui.look((1.2, 0, 0.3), 8, "PERSP")


def test_a_cutter_cycling_in_front_and_what_a_box_goes_through():
    yield from workshop()
    bolt, nut, line, light = (1.5, -0.25, 0), (-0.5, -0.25, 0), (2.1, -0.7, 0.3), (-2.5, 0, 1.5)
    gestures = [click(bolt), click(line, shift=True), click(light, shift=True)]
    gestures += [click(bolt, shift=True), click(bolt, shift=True), *[click(nut)] * 4]
    taken = yield from under_each_tool(gestures)
    assert [active for _, active in taken[:3]] == ["Bolt", "Cutter", "Light"]
    assert {active for _, active in taken[-4:]} == {"Part", "Nut", "Floor"}

    around_the_nut = box((-0.8, -0.25, 0.3), (-0.2, -0.25, -0.3))
    yield from around_the_nut()
    assert selection()[0] == ["Part"]
    ui.space().shading.show_xray = True
    assert "Nut" in (yield from under_each_tool([around_the_nut]))[0][0]
    ui.space().shading.show_xray = False

    bpy.data.objects["Nut"].show_in_front = True
    ui.space().show_object_select_light = False
    taken = yield from under_each_tool([click(light), click(nut)])
    assert [names for names, _ in taken] == [[], ["Nut"]]


def test_the_w_cycle_and_the_fallback_for_objects():
    yield from workshop()
    yield from ui.move(NOWHERE)
    for _ in range(3):
        yield from ui.tap("W")
    assert ui.active_tool() == "raypick.object_tool"
    yield from set_tool("builtin.rotate")
    yield from ui.move(ui.pixel_of((1.5, -0.25, 0)))
    assert (label(), count_lit((yield from ui.picture())) > 40) == ("Bolt", True)
    yield from ui.tap("LEFTMOUSE")
    assert selection() == (["Bolt"], "Bolt")


def test_ctrl_click_goes_by_the_origin_as_under_select_box():
    for number, (x, y) in enumerate([(-1, 0), (-0.95, 0.02), (1, 0.5), (2, -1.2)]):
        ob = scenes.add_squares(0, half=0.3, name=f"Plate {number}", location=(x, y, 0))
        ob.data.transform(Matrix.Translation((0, 0.9, 0)))
    scenes.add_squares(1, half=1.5, name="Roof", location=(0.2, -0.3, 0))
    rng = np.random.default_rng(0)
    spots = [(-1, 0), (-1, 0), (-3, 1.5), *rng.uniform((-1.5, -1.4), (2.3, 1), (7, 2))]
    outcomes = []
    for tool in ("builtin.select_box", "raypick.object_tool"):
        with ui.in_viewport():
            bpy.ops.wm.tool_set_by_id(name=tool)
            bpy.ops.object.select_all(action="DESELECT")
        bpy.context.view_layer.objects.active = None
        yield from ui.move(NOWHERE, turns=4)
        outcomes.append([])
        for number, spot in enumerate(spots):
            held = {"ctrl": True} | ({"shift": True} if number > 5 else {})
            yield from ui.move(ui.pixel_of(spot), **held)
            picked = ui.state().hover.pick if ui.state().hover else None
            if picked and number == 0:
                yield from ui.screenshot("by-origin")
            yield from ui.tap("LEFTMOUSE", turns=2, **held)
            objects = bpy.context.view_layer.objects
            outcomes[-1].append((sorted(ob.name for ob in objects.selected), objects.active.name))
            if picked and picked.chosen:
                assert picked.owner(picked.chosen).name == objects.active.name
    assert outcomes[0] == outcomes[1], outcomes
    assert len({active for _, active in outcomes[0]}) >= 4
