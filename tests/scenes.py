"""Building Blender scenes, for the headless tests, the window tests and the benchmarks."""

import bpy  # isort: skip
import bmesh
import numpy as np

from tests import shapes


def clear():
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for kind in ("objects", "meshes", "curves", "collections", "materials", "node_groups"):
        bpy.data.batch_remove(list(getattr(bpy.data, kind)))


def link(name, data, **properties):
    ob = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(ob)
    for key, value in properties.items():
        setattr(ob, key, value)
    return ob


def add(vertices, faces, name="Mesh", **properties):
    mesh = bpy.data.meshes.new(name)
    if isinstance(faces, np.ndarray):
        mesh.vertices.add(len(vertices))
        mesh.vertices.foreach_set("co", np.ravel(vertices).astype(np.float32))
        mesh.loops.add(faces.size)
        mesh.loops.foreach_set("vertex_index", faces.ravel().astype(np.int32))
        mesh.polygons.add(len(faces))
        mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, faces.shape[1], np.int32))
        mesh.update(calc_edges=True)
    else:
        mesh.from_pydata([tuple(vertex) for vertex in vertices], [], [list(f) for f in faces])
    return link(name, mesh, **properties)


def add_squares(*heights, half=1.0, **properties):
    vertices = np.reshape([shapes.square(z, half) for z in heights], (-1, 3))
    return add(vertices, np.arange(len(vertices)).reshape(-1, 4), **properties)


def add_grid(count, half=1.0, **properties):
    return add(*shapes.grid(count, half), **properties)


def add_monkey(**properties):
    bpy.ops.mesh.primitive_monkey_add(**properties)
    return bpy.context.view_layer.objects.active


def add_camera(location=(0, 0, 10), **settings):
    camera = link("Camera", bpy.data.cameras.new("Camera"), location=location)
    for key, value in settings.items():
        setattr(camera.data, key, value)
    bpy.context.scene.camera = camera
    return camera


def add_modifier(ob, kind, on_cage=True, **settings):
    modifier = ob.modifiers.new(kind.title(), kind)
    modifier.show_in_editmode, modifier.show_on_cage = True, on_cage
    for key, value in settings.items():
        setattr(modifier, key, value)
    return modifier


def add_nodes(ob, build):
    """`build(new, geometry)` returns the output socket. `new(kind, *inputs)` makes a node."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")

    def new(kind, *inputs, **named):
        node = tree.nodes.new(kind)
        for key, value in [*((0, value) for value in inputs), *named.items()]:
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs[0] if node.outputs else None

    new("NodeGroupOutput", build(new, new("NodeGroupInput")))
    return add_modifier(ob, "NODES", node_group=tree)


def add_armature(ob):
    """One posed bone that carries the vertices with a positive x."""
    bpy.ops.object.armature_add()
    rig = bpy.context.view_layer.objects.active
    rig.pose.bones[0].location = (0.5, 0.3, 0)
    moved = [vertex.index for vertex in ob.data.vertices if vertex.co.x > 0]
    ob.vertex_groups.new(name=rig.data.bones[0].name).add(moved, 1, "REPLACE")
    return add_modifier(ob, "ARMATURE", object=rig)


def add_shape_key(ob, offset, value):
    if not ob.data.shape_keys:
        ob.shape_key_add(name="Basis")
    key = ob.shape_key_add(from_mix=False)
    for point in key.data:
        point.co = np.add(point.co, offset)
    key.value = value
    return key


def edit(*objects):
    """Edit Mode, in face mode, with nothing selected."""
    bpy.context.view_layer.update()
    for ob in bpy.context.view_layer.objects:
        ob.select_set(ob in objects)
    bpy.context.view_layer.objects.active = objects[0]
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="FACE")
    bpy.ops.mesh.select_all(action="DESELECT")
    return objects[0]


def edit_mesh(ob):
    bm = bmesh.from_edit_mesh(ob.data)
    for elements in (bm.verts, bm.edges, bm.faces):
        elements.ensure_lookup_table()
        elements.index_update()
    return bm


def selected(ob):
    return [face.index for face in edit_mesh(ob).faces if face.select]
