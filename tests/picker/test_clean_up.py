"""Whole surfaces, and the faces that nobody sees."""

import math

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from raypick_addon import api
from raypick_addon.picker import surveys
from raypick_addon.ui import hover, picking
from raypick_addon.ui.state import STATE
from tests import scenes, shapes
from tests.scene.helpers import pixel


@pytest.mark.parametrize("degrees", [1, 12, 20, 50])
@pytest.mark.parametrize("add", [scenes.add_monkey, scenes.add_bored_block])
def test_a_surface_is_blenders_linked_flat_faces(add, degrees):
    ob = add()
    ob.scale = 1, 2, 0.5
    bm = scenes.edit_mesh(scenes.edit(ob))
    bmesh.ops.extrude_edge_only(bm, edges=bm.edges[:20])
    for face in bm.faces[:][5::40]:
        face.hide_set(True)
    bm.normal_update()
    bmesh.update_edit_mesh(ob.data)
    for face in [face.index for face in scenes.edit_mesh(ob).faces if not face.hide][::47]:
        bpy.ops.mesh.select_all(action="DESELECT")
        bm.faces[face].select = True
        bpy.ops.mesh.faces_select_linked_flat(sharpness=math.radians(degrees))
        found = api.surface_around(ob, face, crease=math.radians(degrees))
        assert found.tolist() == scenes.selected(ob)


def test_spread_and_delimiters():
    bpy.ops.mesh.primitive_cylinder_add(vertices=36, end_fill_type="NOTHING")
    tube = bpy.context.object
    assert len(api.surface_around(tube, 0)) == 36
    assert api.surface_around(tube, 5, spread=math.radians(25)).tolist() == [3, 4, 5, 6, 7]
    strip = scenes.add(*shapes.grid(6))
    mesh = strip.data
    for face in mesh.polygons:
        face.material_index = face.center.x > 0.6
    for edge in mesh.edges:
        xs = {round(mesh.vertices[vertex].co.x, 2) for vertex in edge.vertices}
        edge.use_edge_sharp, edge.use_seam = xs == {0.33}, xs == {0}
    for enter in (mesh.update, lambda: scenes.edit(strip)):
        enter()
        marks = (), ["MATERIAL"], ["SHARP"], ["SEAM", "MATERIAL"]
        assert [len(api.surface_around(strip, 0, delimit=each)) for each in marks] == [
            36,
            30,
            24,
            18,
        ]


def test_the_tool_takes_the_surface_that_is_lit(viewport):
    ob, options = scenes.add_grid(4, half=2), bpy.context.window_manager.raypick
    bm = scenes.edit_mesh(scenes.edit(ob))
    bmesh.ops.extrude_face_region(bm, geom=[bm.faces[0]])
    bmesh.ops.create_grid(
        bm, x_segments=2, y_segments=1, size=3, matrix=Matrix.Translation((0, 0, -0.1))
    )
    bm.normal_update()
    bmesh.update_edit_mesh(ob.data)
    scenes.add_modifier(ob, "SUBSURF", subdivision_type="SIMPLE")

    def click(mode, point, **settings):
        picked = hover.move(bpy.context, pixel(*point), **settings)
        picking.select(bpy.context, picked, mode)
        return picked, ob.data.total_face_sel

    options.extent = "SURFACE"
    first, count = click("SET", (1, 1))
    assert count == len(first.selections[0].indices[0]) == 15
    assert hover.move(bpy.context, pixel(0.5, -1.5)).widened is first.widened
    assert click("ADD", (1, 1), step=1)[1] == count + 2
    assert click("XOR", (-1, 1))[1] == 2
    options.extent = "LINKED"
    assert click("SET", (1, 1))[1] == len(bm.faces) - 2


def seen_by_random_rays(ob, count=60_000):
    """Lines through two points, of which the first is outside."""
    tree = BVHTree.FromObject(ob, bpy.context.evaluated_depsgraph_get())
    rng, size = np.random.default_rng(1), max(ob.dimensions)
    aims, directions = rng.uniform(-size / 2, size / 2, (count, 3)), rng.normal(size=(count, 3))
    starts = aims - 2 * size * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return {
        tree.ray_cast(*ray)[2] for ray in zip(starts.tolist(), directions.tolist(), strict=True)
    }


def test_of_a_part_with_bores_only_the_cavity_is_unseen():
    block = scenes.add_bored_block()
    cavity = [f.index for f in block.data.polygons if (f.center - Vector((0, 1, 0))).length < 0.6]
    assert api.unseen_faces(block)[block].tolist() == cavity != []


def test_suzanne_keeps_the_faces_that_show_only_past_the_rims_of_her_eyes():
    monkey = scenes.add_monkey()
    with pytest.warns(UserWarning, match="still in doubt"):
        assert api.unseen_faces(monkey)[monkey].tolist() == []


@pytest.mark.filterwarnings("ignore:.*still in doubt")
def test_no_random_ray_finds_an_unseen_face():
    """A monkey in a box, which has a small window."""
    monkey = scenes.add_monkey()
    bm = scenes.edit_mesh(scenes.edit(monkey))
    walls = bmesh.ops.create_cube(bm, size=3)["verts"][0].link_faces[:1]
    bmesh.ops.inset_individual(bm, faces=walls, thickness=1.8)
    bmesh.ops.delete(bm, geom=walls, context="FACES_ONLY")
    bpy.ops.object.mode_set(mode="OBJECT")
    unseen = api.unseen_faces(monkey)[monkey].tolist()
    seen = seen_by_random_rays(monkey)
    assert len(seen) > 50
    assert len(unseen) > 100
    assert seen.isdisjoint(unseen)
    assert api.unseen_faces(monkey)[monkey].tolist() == unseen
    assert set(api.unseen_faces(monkey, margin=1)[monkey]) < set(unseen)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_cubes_that_touch_a_sealed_part_and_an_open_shell(scale):
    cubes = [scenes.add_cube(location=(x, 0, 0)) for x in (0, 2, 5)]
    sealed = scenes.add_monkey(size=1)
    bm = bmesh.new()
    bm.from_mesh(cubes[2].data)
    bm.faces.remove(bm.faces[:][0])
    bm.to_mesh(cubes[2].data)
    parent = scenes.link("All", None, scale=[scale] * 3, rotation_euler=(0.3, 0.5, 0.7))
    for ob in (*cubes, sealed):
        ob.parent = parent
    found = api.unseen_faces([*cubes, sealed])
    normals = [[ob.data.polygons[face].normal.x for face in found[ob]] for ob in cubes]
    assert (normals, len(found[sealed])) == ([[1], [-1], []], 500)


@pytest.mark.parametrize("change", ["nothing", "the object", "the mesh", "the lens"])
def test_a_still_camera_looks_again_only_if_something_may_move(viewport, change, monkeypatch):
    grid, camera = scenes.add_grid(8, half=20), scenes.add_camera((0, 0, 9))
    shift = scenes.add_modifier(grid, "DISPLACE", direction="X", strength=0)
    owner, name, value = {
        "nothing": (grid, "pass_index", 1),
        "the object": (grid, "location", (10, 0, 0)),
        "the mesh": (shift, "strength", 20),
        "the lens": (camera.data, "lens", 15),
    }[change]
    if change != "nothing":
        owner.keyframe_insert(name, frame=5)
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=6)
    scenes.edit(grid)
    looks, look = [], surveys.faces_in_view
    monkeypatch.setattr(surveys, "faces_in_view", lambda picker: looks.append(1) or look(picker))
    bpy.ops.raypick.select_unseen(source="ANIMATION", frame_end=5)
    expected_looks = 1 if change in ("nothing", "the lens") else 5
    assert (grid.data.total_face_sel, len(looks)) == (60, expected_looks)
    bpy.ops.raypick.select_unseen(source="ANIMATION", frame_end=6)
    assert (grid.data.total_face_sel == 60) == (change == "nothing")


def test_unseen_from_cameras_and_over_frames(viewport):
    cube, scene = scenes.add_cube(), bpy.context.scene
    camera = scenes.add_camera()
    camera.constraints.new("TRACK_TO").target = cube
    for frame, place in ((1, (0, 0.1, 9)), (2, (9, 0, 0)), (3, (0, 9, 0))):
        camera.location = place
        camera.keyframe_insert("location", frame=frame)
    scene.frame_end = 3
    scene.frame_set(2, subframe=0.0)
    assert len(api.unseen_faces(cube, views=[api.view_from_camera(camera, scene)])[cube]) == 5
    scenes.edit(cube)
    for settings, count in [({}, 3), ({"frame_end": 2}, 4), ({"margin": 1}, 0)]:
        bpy.ops.raypick.select_unseen(source="ANIMATION", **settings)
        assert (cube.data.total_face_sel, scene.frame_current) == (count, 2)
    with pytest.raises(RuntimeError, match="no camera is selected"):
        bpy.ops.raypick.select_unseen(source="CAMERAS")
    camera.select_set(True)
    bpy.ops.raypick.select_unseen(source="CAMERAS")
    assert cube.data.total_face_sel == 5


def test_other_objects_hide_faces_if_asked(viewport):
    floor, _wall = scenes.add_grid(4), scenes.add_squares(1, half=0.6)
    scenes.add_squares(2, half=3, display_type="WIRE")
    scenes.add_camera(type="ORTHO")
    scenes.edit(floor)
    for settings, count in [({}, 16), ({"use_occluders": True}, 12)]:
        bpy.ops.raypick.select_visible(source="CAMERA", **settings)
        assert floor.data.total_face_sel == count


def test_a_closed_part_is_outlined_by_its_box_and_not_by_every_edge(viewport):
    vertices, quads = shapes.torus(40, 20)
    scenes.edit(scenes.add(vertices, quads))
    bpy.context.window_manager.raypick.extent = "LINKED"
    hover.move(bpy.context, pixel(1, 0, 0.4))
    [layer] = STATE.hover.lit.layers
    assert (layer.triangles.shape[2], layer.lines.shape[2]) == (1600, 12)
    assert np.allclose(layer.lines.max(axis=(1, 2)), (1.4, 1.4, 0.4))
