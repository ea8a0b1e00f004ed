"""Cages and origins that Blender does not give us, against the mesh that it evaluates itself."""

import bpy  # isort: skip
import bmesh
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.scene import reading, targets
from raypick_addon.scene.cages import labels, origins, stand_ins
from tests import scenes
from tests.scene.helpers import height_below, lift


def blenders_positions(ob):
    evaluated = ob.evaluated_get(bpy.context.evaluated_depsgraph_get())
    positions = np.array([vertex.co for vertex in evaluated.to_mesh().vertices])
    evaluated.to_mesh_clear()
    return positions


def assert_cage_is_blenders(ob):
    """With one more modifier after the cage, we cannot read Blender's mesh, and must equal it."""
    scenes.edit(ob)
    expected, before = blenders_positions(ob), users()
    scenes.add_modifier(ob, "ARRAY", on_cage=False)
    cage = targets.of_objects([ob]).instances.meshes[0]
    assert pytest.approx(expected, abs=1e-4) == cage.positions.T
    assert users() == before
    return expected


def users():
    kinds = "objects", "meshes", "materials", "armatures", "lattices", "curves", "node_groups"
    kinds += "textures", "shape_keys", "scenes", "particles"
    return [(block.name, block.users) for kind in kinds for block in getattr(bpy.data, kind)]


def changed_without_keying(struct, name, value):
    struct.keyframe_insert(name, frame=1)
    bpy.context.scene.frame_set(2)
    setattr(struct, name, value)
    return lambda: np.allclose(getattr(struct, name), value)


def bendy_rig(ob):
    rig = scenes.add_armature(ob).object
    rig.data.bones[0].bbone_segments = 4
    bone = rig.pose.bones[0]
    bone.bbone_curveinx = 0.6
    target = scenes.link("Target", None, scale=(1, 2, 1), rotation_euler=(0.3, 0, 0.4))
    bone.constraints.new("COPY_TRANSFORMS").target = target
    return changed_without_keying(target, "location", (0.2, 0.1, 0))


def keyed_rig_with_shear(ob):
    bendy_rig(ob)
    target = bpy.data.objects["Target"]
    target.parent = scenes.link("Shears", None, scale=(3, 1, 1))
    target.keyframe_insert("location", frame=1)
    return lambda: np.allclose(target.location, (0.2, 0.1, 0))


def hook(ob):
    empty = scenes.link("Hook", None, location=(0.3, 0, 0))
    modifier = scenes.add_modifier(ob, "HOOK", object=empty, falloff_type="CURVE", falloff_radius=3)
    modifier.vertex_indices_set([0, 3, 5])
    modifier.falloff_curve.curves[0].points.new(0.5, 0.1)
    modifier.falloff_curve.update()
    return changed_without_keying(empty, "location", (0, 0, 2))


def hooked_lattice(ob):
    lattice = scenes.link("Lattice", bpy.data.lattices.new("Lattice"), scale=(3, 3, 3))
    scenes.add_modifier(ob, "LATTICE", object=lattice)
    return hook(lattice)


def shrinkwrap(ob):
    target = scenes.add_squares(1, half=5)
    target.data.materials.append(bpy.data.materials.new("Paint"))
    scenes.add_modifier(ob, "SHRINKWRAP", target=target)
    return changed_without_keying(target, "rotation_euler", (0.2, 0, 0))


def bound_to_a_surface(ob):
    target = scenes.add_grid(2, half=2)
    modifier = scenes.add_modifier(ob, "SURFACE_DEFORM", target=target)
    with bpy.context.temp_override(object=ob):
        bpy.ops.object.surfacedeform_bind(modifier=modifier.name)
    lift(target.data, 2)
    return lambda: modifier.is_bound


def textured(ob):
    ob.vertex_groups.new(name="Unused")
    ob.vertex_groups.new(name="Some").add([1, 2, 5], 0.5, "REPLACE")
    texture = bpy.data.textures.new("Clouds", "CLOUDS")
    modifier = scenes.add_modifier(ob, "DISPLACE", texture=texture, vertex_group="Some")
    return changed_without_keying(modifier, "strength", 3)


def node_inputs(ob):
    def move(new, geometry):
        inputs = geometry.node
        inputs.id_data.interface.new_socket("Target", socket_type="NodeSocketObject")
        place = new("GeometryNodeObjectInfo", inputs.outputs["Target"]).node.outputs["Location"]
        return new("GeometryNodeSetPosition", geometry, Offset=place)

    modifier, target = scenes.add_nodes(ob, move), scenes.link("Target", None)
    name = modifier.node_group.interface.items_tree["Target"].identifier
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, name).value = target
    else:
        modifier[name] = target
    return changed_without_keying(target, "location", (0, 0, 2))


SET_UPS = bendy_rig, hook, hooked_lattice, shrinkwrap, bound_to_a_surface


@pytest.mark.parametrize("set_up", [*SET_UPS, keyed_rig_with_shear, textured, node_inputs])
def test_a_stand_in_is_deformed_as_its_object_is_and_loses_no_unkeyed_change(set_up):
    ob = scenes.add_grid(3, location=(0.1, 0.2, 0.3), rotation_euler=(0.1, 0, 0))
    ob.data.materials.append(bpy.data.materials.new("Paint"))
    at_rest = blenders_positions(ob)
    is_kept = set_up(ob)
    assert not np.allclose(assert_cage_is_blenders(ob)[: len(at_rest)], at_rest, atol=0.05)
    bpy.context.view_layer.update()
    assert is_kept()


@pytest.mark.parametrize("active", [0, 1])
@pytest.mark.parametrize("mix", ["relative", "alone", "absolute"])
def test_shape_keys_are_mixed_as_blender_mixes_them(mix, active):
    ob = scenes.add_grid(2)
    keys = [scenes.add_shape_key(ob, offset, 0.3) for offset in ((0, 0, 2), (3, 0, 0), (0, 1, 1))]
    ob.vertex_groups.new(name="Some").add([1, 2], 0.5, "REPLACE")
    keys[0].vertex_group, keys[1].relative_key, keys[2].mute = "Some", keys[0], True
    ob.show_only_shape_key = mix == "alone"
    ob.data.shape_keys.use_relative, ob.data.shape_keys.eval_time = mix != "absolute", 17
    ob.active_shape_key_index, ob.use_shape_key_edit_mode = active, True
    lift(scenes.edit(ob).data, 0.7)
    assert_cage_is_blenders(ob)


def ragged_half_monkey():
    """Quads, triangles, n-gons, a loose edge and a loose vertex, on one side of x = 0."""
    ob = scenes.add_monkey()
    bm = scenes.edit_mesh(scenes.edit(ob))
    bmesh.ops.delete(bm, geom=[vertex for vertex in bm.verts if vertex.co.x < 0])
    bmesh.ops.dissolve_edges(bm, edges=bm.edges[:][::40])
    bm.verts.new((3, 0, 0))
    bm.edges.new([bm.verts.new((2, 0, z)) for z in (0, 1)])
    bmesh.update_edit_mesh(ob.data)
    return ob


@pytest.mark.parametrize("mirrors", [False, True])
@pytest.mark.parametrize("levels", [(1,), (2,), (1, 1)])
@pytest.mark.parametrize("method", ["CATMULL_CLARK", "SIMPLE"])
def test_predicted_origins_are_those_that_labels_give(mirrors, levels, method):
    ob = ragged_half_monkey()
    if mirrors:
        scenes.add_modifier(ob, "MIRROR", use_axis=(True, False, True))
    for level in levels:
        scenes.add_modifier(ob, "SUBSURF", levels=level, subdivision_type=method)
    scenes.add_modifier(ob, "DISPLACE")
    depsgraph = bpy.context.evaluated_depsgraph_get()
    evaluated = ob.evaluated_get(depsgraph)
    with reading.edit_mesh_copy(ob, True) as own, reading.evaluated_copy(evaluated) as finished:
        predicted = origins.without_a_stand_in(evaluated, ob.modifiers, own, finished)
    with stand_ins.evaluated([stand_ins.Request(ob, depsgraph, ob.modifiers.keys())]) as [copy]:
        labelled = labels.read(copy.data)
    for kind, expected in labelled.items():
        assert np.array_equal(predicted[kind], expected), kind


def updates_after(work, listen):
    """Return the names of the objects that Blender updates because of some work."""
    names = []
    bpy.context.view_layer.update()
    listen("depsgraph_update_post", lambda _, graph: names.extend(u.id.name for u in graph.updates))
    work()
    bpy.context.view_layer.update()
    return list(names)


@pytest.mark.parametrize(
    ("kinds", "change"),
    [
        (["SUBSURF"], "extrude"),
        (["MIRROR", "SUBSURF"], "extrude"),
        (["keys", "MIRROR", "SUBSURF"], "move"),
        (["keys", "MIRROR", "off the cage"], "move"),
        (["keys"], "move"),
        (["WAVE"], "extrude"),
        (["SOLIDIFY", "ARRAY"], "move"),
    ],
)
def test_a_pick_after_an_edit_makes_blender_update_nothing(kinds, change, listen):
    ob, other = scenes.add_cube(), scenes.add_grid(2)
    for each in (ob, other):
        each.data.materials.append(bpy.data.materials.new("Paint"))
    for kind in kinds:
        if kind == "keys":
            scenes.add_shape_key(ob, (0, 0, 1), 0.5)
            ob.use_shape_key_edit_mode = True
        else:
            scenes.add_modifier(ob, kind if kind.isupper() else "SUBSURF", kind.isupper())
    bm = scenes.edit_mesh(scenes.edit(ob))
    height = height_below(ob, 0.3, 0.1)
    moved = bm.faces[5].verts
    if change == "extrude":
        moved = bmesh.ops.extrude_discrete_faces(bm, faces=[bm.faces[5]])["faces"][0].verts
    bmesh.ops.translate(bm, verts=moved, vec=(0, 0, 1))
    bmesh.update_edit_mesh(ob.data)
    heights = []
    assert updates_after(lambda: heights.append(height_below(ob, 0.3, 0.1)), listen) == []
    assert heights[0] > height + 0.5


@pytest.mark.parametrize("later", [None, "SUBSURF"])
def test_a_simulation_on_the_cage_is_picked_where_it_has_got_to(later):
    def rise(new, geometry):
        start = new("GeometryNodeSimulationInput").node
        end = new("GeometryNodeSimulationOutput").node
        start.pair_with_output(end)
        links = start.id_data.links
        links.new(geometry, start.inputs["Geometry"])
        risen = new("GeometryNodeSetPosition", start.outputs["Geometry"], Offset=(0, 0, 1))
        links.new(risen, end.inputs["Geometry"])
        return end.outputs["Geometry"]

    ob = scenes.add_grid(2)
    scenes.add_nodes(ob, rise)
    if later:
        scenes.add_modifier(ob, later, on_cage=False)
    scenes.edit(ob)
    for frame in range(1, 5):
        bpy.context.scene.frame_set(frame)
        hit = api.cast_ray(ob, (0.3, 0.4, 50), (0, 0, -1))
        assert (hit.face, hit.location[2]) == (3, pytest.approx(frame))


@pytest.mark.parametrize("kinds", [["SUBSURF"], ["SOLIDIFY"], ["WAVE", "SUBSURF"]])
def test_undo_keeps_what_was_changed_outside_the_mesh(kinds):
    ob, light = scenes.add_cube(), scenes.link("Light", bpy.data.lights.new("Light", "POINT"))
    for number, kind in enumerate(kinds):
        scenes.add_modifier(ob, kind, on_cage=number == 0)
    bpy.ops.ed.undo_push(message="Start")
    scenes.edit(ob)
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.ed.undo_push(message="Edit Mode")
    ob.rotation_euler.x, light.data.energy = 0.25, 77
    for _ in range(2):
        bpy.ops.mesh.extrude_faces_move(TRANSFORM_OT_shrink_fatten={"value": 0.2})
        bpy.ops.ed.undo_push(message="Extrude")
        assert height_below(ob, 0.1, 0)
    bpy.ops.ed.undo(), bpy.ops.ed.undo()
    ob, light = bpy.data.objects["Cube"], bpy.data.lights["Light"]
    assert (len(scenes.edit_mesh(ob).faces), ob.rotation_euler.x, light.energy) == (6, 0.25, 77)
