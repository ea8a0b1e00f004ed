"""Object Mode picks what is drawn."""

import bpy
import numpy as np
import pytest

from raypick_addon.picker.pipeline import regions_of
from raypick_addon.scene import targets
from raypick_addon.scene.objects import drawn
from raypick_addon.ui import hover, picking
from raypick_addon.ui.interface import key_list, status
from raypick_addon.ui.state import STATE
from tests import scenes, shapes
from tests.scene.helpers import pixel

pytestmark = pytest.mark.usefixtures("viewport")


def names_at(*point):
    picked = picking.pick(bpy.context, picking.aim_at(bpy.context, pixel(*point)), find_all=True)
    return [picked.owner(each).name for each in picked.candidates]


def in_a_box(through=False):
    picker = picking.pick(bpy.context, picking.aim_at(bpy.context, pixel())).picker
    frame = np.array(shapes.box(0, 0, picker.view.width, picker.view.height), float)
    found = [each.add([frame]) for each in regions_of(picker, ("OBJECT",), "TOUCH", through)]
    owners = picker.targets.owners
    return {owners[n].name for _, taken in found for n, indices in taken.items() if len(indices)}


@pytest.mark.parametrize("name", scenes.DRAWN)
def test_each_kind_lights_up_by_its_lines_in_front_of_a_floor(name):
    scenes.add_squares(-3, half=30, name="Floor")
    add, point = scenes.DRAWN[name]
    add()
    bpy.context.object.name = name
    assert names_at(*point) == [name, "Floor"]
    hover.move(bpy.context, pixel(*point))
    [layer] = STATE.hover.layers
    assert layer.lines.size + layer.points.size > 0
    assert in_a_box() == {name, "Floor"}
    bpy.context.space_data.overlay.show_overlays = False
    assert names_at(*point) == ["Floor"]


@pytest.mark.parametrize("display", ["WIRE", "BOUNDS"])
def test_a_cutter_hides_nothing(display):
    scenes.add_cube(size=6).display_type = display
    scenes.add_squares(0, name="Inside")
    assert (names_at(0.8, 0.8), names_at(3, 3, 0)) == (["Inside"], ["Cube"])


def test_covered_lines_in_front_and_backface_culling():
    axes, roof = scenes.link("Axes", None), scenes.add_squares(2, half=30, name="Roof")
    below = scenes.add_squares(-1, half=4, name="Below")
    assert (names_at(0.5), in_a_box()) == (["Roof", "Axes", "Below"], {"Roof"})
    assert in_a_box(through=True) == {"Roof", "Axes", "Below"}
    for ob in (axes, below):
        ob.show_in_front = True
        assert (names_at(0.5)[0], in_a_box()) == (ob.name, {"Roof", ob.name})
        ob.show_in_front = False
    roof.data.flip_normals()
    bpy.context.space_data.shading.show_backface_culling = True
    assert names_at(0.5) == ["Axes", "Below"]
    bpy.context.space_data.show_object_viewport_empty = False
    assert names_at(0.5) == ["Below"]


def test_a_repeated_click_cycles_and_the_next_is_lit():
    for height, name in ((0.2, "A"), (0.1, "B")):
        scenes.add_squares(height, name=name)
    taken = []
    for _ in range(3):
        picked = hover.move(bpy.context, pixel())
        picking.select(bpy.context, picked, "SET")
        hover.note_click(bpy.context, "SET")
        taken.append((bpy.context.object.name, hover.label(STATE.hover)[0]))
    assert taken == [("A", "B"), ("B", "A"), ("A", "B")]


def test_the_lit_face_of_a_large_mesh_follows_the_cursor():
    scenes.add_grid(360, half=3)
    for x in (-2, 2):
        hover.move(bpy.context, pixel(x))
        assert STATE.hover.layers[0].triangles[0].mean() == pytest.approx(x, abs=0.1)


def test_a_change_to_one_object_is_followed_without_a_walk_through_the_scene(monkeypatch):
    square, axes = (
        scenes.add_squares(0, name="Square"),
        scenes.link("Axes", None, location=(0, 3, 0)),
    )
    child = scenes.add_squares(0, name="Child", parent=axes, location=(0, -6, 0))
    assert names_at(0.5, 0.5) == ["Square"]
    walks, walk = [], drawn.targets
    monkeypatch.setattr(drawn, "targets", lambda *given: walks.append(1) or walk(*given))
    square.location.x = axes.location.x = 3
    assert [names_at(*at) for at in ((0.5, 0.5), (3, 0), (3, 3), (3, -3))] == [
        [],
        ["Square"],
        ["Axes"],
        ["Child"],
    ]
    assert not walks
    square.display_type = "WIRE"
    assert (names_at(3, 0), names_at(4, 0)) == ([], ["Square"])
    child.name = "Renamed"
    assert names_at(3, -3) == ["Renamed"]
    child.hide_select = True
    assert names_at(3, -3) == []
    assert targets.in_viewport(bpy.context) is targets.in_viewport(bpy.context)


def test_the_hints_follow_the_modifier_keys_and_each_action_is_listed_once():
    scenes.edit(scenes.add_grid(2))
    bpy.context.window_manager.keyconfigs.update()
    shown = []
    for held in ((), ("shift",), ("shift", "alt")):
        hover.move(bpy.context, pixel(), held=frozenset(held))
        shown.append(dict(status.hints(bpy.context)))
    assert shown[0] == {"Ctrl Wheel": "Depth", "Shift Q": "List"}
    assert shown[1] == {"Click": "Toggle", "Drag": "Add", "Q": "List"}
    assert (shown[2]["X"], shown[2]["W"]) == ("Through", "Shape")
    groups = key_list.groups(bpy.context)
    assert [len(items) for items in groups["Select"].values()] == [1] * 4
    assert [item.type for item in groups["Depth"]["Step Behind"]] == ["WHEELUPMOUSE", "PAGE_DOWN"]
