"""Object Mode picks what is drawn."""

import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.picker.pipeline import regions_of
from raypick_addon.scene import targets
from raypick_addon.ui import hover, picking
from raypick_addon.ui.interface import key_list, status
from raypick_addon.ui.overlay import labels
from raypick_addon.ui.state import STATE
from tests import scenes, shapes
from tests.scene.helpers import pixel

pytestmark = pytest.mark.usefixtures("viewport")


def names_at(*point):
    picked = picking.pick(bpy.context, picking.query_at(bpy.context, pixel(*point)), find_all=True)
    return [picked.owner(each).name for each in picked.candidates]


def in_a_box(through=False):
    picker = picking.pick(bpy.context, picking.query_at(bpy.context, pixel())).picker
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
    [layer] = STATE.hover.lit.layers
    assert layer.lines.size + layer.points.size + layer.triangles.size > 0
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


def test_a_repeated_click_cycles_and_the_next_is_only_named():
    for height, name in ((0.2, "A"), (0.1, "B")):
        scenes.add_squares(height, name=name)
    taken = []
    for _ in range(3):
        picked = hover.move(bpy.context, pixel())
        picking.select(bpy.context, picked, "SET")
        hover.note_click(bpy.context, "SET")
        taken.append((bpy.context.object.name, labels.label(STATE.hover)))
        assert STATE.hover.lit.layers == []
    assert taken == [("A", "Next: B"), ("B", "Next: A"), ("A", "Next: B")]


@pytest.mark.parametrize(("cuts", "triangles", "lines"), [(3, 18, 0), (360, 0, 12)])
def test_an_object_is_outlined_by_its_surface_or_if_that_is_huge_by_its_box(cuts, triangles, lines):
    scenes.add_grid(cuts, half=3)
    hover.move(bpy.context, pixel())
    [layer] = STATE.hover.lit.layers
    assert (layer.triangles.shape[2], layer.lines.shape[2]) == (triangles, lines)


def test_in_wireframe_objects_are_picked_by_their_wires():
    scenes.add_squares(-3, half=30, name="Floor")
    scenes.add_cube(size=6)
    scenes.add_squares(0, name="Inside")
    bpy.context.space_data.shading.type = "WIREFRAME"
    assert (names_at(1, 0), names_at(0, 0), names_at(3, 3, 0)) == (["Inside"], [], ["Cube"])
    bpy.context.space_data.shading.type = "SOLID"
    assert names_at(0, 0)[0] == "Cube"


def test_a_loose_edge_picks_a_mesh_that_has_faces():
    ob = scenes.add_squares(0, name="Flag")
    ob.data.vertices.add(1)
    ob.data.vertices[4].co = 4, 1, 0
    ob.data.edges.add(1)
    ob.data.edges[4].vertices = 2, 4
    ob.data.update()
    assert (names_at(3, 1), names_at(0, 0), names_at(3, -1)) == (["Flag"], ["Flag"], [])
    assert api.pick_element(ob, picking.current_view(bpy.context), *pixel(4, 1)).index == 4


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["Image", "Floor"]),
        ({"show_empty_image_perspective": False}, ["Floor"]),
        ({"show_empty_image_orthographic": False}, ["Image", "Floor"]),
        ({"show_empty_image_only_axis_aligned": True}, ["Floor"]),
        ({"empty_image_side": "FRONT"}, ["Image", "Floor"]),
        ({"empty_image_side": "BACK"}, ["Floor"]),
        ({"empty_image_depth": "BACK"}, ["Floor", "Image"]),
        ({"empty_image_depth": "FRONT", "location": (0, 0, -1.2)}, ["Image", "Floor"]),
    ],
)
def test_an_image_is_picked_only_as_it_is_drawn(settings, expected):
    scenes.add_squares(-1, half=4, name="Floor")
    ob = scenes.link("Image", None, empty_display_type="IMAGE", empty_display_size=12)
    ob.data = bpy.data.images.new("Blueprint", 4, 4)
    assert names_at(0, 0) == ["Image", "Floor"]
    for name, value in settings.items():
        setattr(ob, name, value)
    assert names_at(0, 0) == expected
    assert expected[0] in in_a_box()


def add_drawing():
    is_old = bpy.app.version < (4, 3)
    (bpy.ops.object.gpencil_add if is_old else bpy.ops.object.grease_pencil_add)(type="STROKE")
    layer = bpy.context.object.data.layers["Lines"]
    stroke = (layer.frames[0] if is_old else layer.frames[0].drawing).strokes[0]
    return stroke.points[10].co if is_old else stroke.points[10].position


def add_hair():
    bpy.ops.curve.primitive_bezier_circle_add(radius=2)
    bpy.ops.object.convert(target="CURVES")
    return 2, 0, 0


def add_point_cloud():
    ob = scenes.add([(2, 0, 0), (-2, 1, 0)], [])
    scenes.add_nodes(ob, lambda new, mesh: new("GeometryNodeMeshToPoints", mesh))
    return 2, 0, 0


@pytest.mark.parametrize("add", [add_drawing, add_hair, add_point_cloud])
@pytest.mark.parametrize("has_overlays", [True, False])
def test_strokes_hair_and_points_are_picked_with_or_without_overlays(add, has_overlays):
    point = tuple(add())
    bpy.context.space_data.overlay.show_overlays = has_overlays
    assert (names_at(*point), names_at(0, -4)) == ([bpy.data.objects[0].name], [])


def test_a_change_to_one_object_is_followed():
    square, axes = (
        scenes.add_squares(0, name="Square"),
        scenes.link("Axes", None, location=(0, 3, 0)),
    )
    child = scenes.add_squares(0, name="Child", parent=axes, location=(0, -6, 0))
    assert names_at(0.5, 0.5) == ["Square"]
    square.location.x = axes.location.x = 3
    assert [names_at(*at) for at in ((0.5, 0.5), (3, 0), (3, 3), (3, -3))] == [
        [],
        ["Square"],
        ["Axes"],
        ["Child"],
    ]
    square.display_type = "WIRE"
    assert (names_at(3, 0), names_at(4, 0)) == ([], ["Square"])
    child.name = "Renamed"
    assert names_at(3, -3) == ["Renamed"]
    child.hide_select = True
    assert names_at(3, -3) == []
    assert targets.drawn_objects(bpy.context) is targets.drawn_objects(bpy.context)


def test_the_hints_follow_the_modifier_keys_and_each_action_is_listed_once():
    scenes.edit(scenes.add_grid(2))
    bpy.context.window_manager.keyconfigs.update()
    shown = []
    for held in ((), ("shift",), ("shift", "alt")):
        hover.move(bpy.context, pixel(), held=frozenset(held))
        shown.append(dict(status.hints(bpy.context)))
    assert {"Ctrl Wheel": "Depth", "Shift Alt X": "Through"}.items() <= shown[0].items()
    assert shown[1] == {"Click": "Toggle", "Drag": "Add", "Q": "List"}
    assert (shown[2]["X"], shown[2]["W"]) == ("Through", "Shape")
    groups = key_list.groups(bpy.context)
    assert [len(items) for items in groups["Select"].values()] == [1] * 4
    assert [item.type for item in groups["Depth"]["Step Behind"]] == [
        "WHEELUPMOUSE",
        "PAGE_DOWN",
        "TRACKPADPAN",
    ]
