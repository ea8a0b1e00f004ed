"""Building Blender scenes, for the headless tests, the window tests and the benchmarks."""

import bpy  # isort: skip
import bmesh
import numpy as np
from mathutils import Matrix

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


def add_cube(**properties):
    bpy.ops.mesh.primitive_cube_add(**properties)
    return bpy.context.view_layer.objects.active


def add_bored_block(sides=32, rings=12):
    """Triangles of a block with a deep blind bore from the top, a bore through it, and a cavity."""
    block, bm = add_cube(size=4), bmesh.new()
    for radius, depth, place in ((0.15, 4, (-1, 0, 0.5)), (0.4, 5, (1, 0, 0)), (0.3, 1, (0, 1, 0))):
        shape = {"radius1": radius, "radius2": radius, "depth": depth, "segments": sides}
        bmesh.ops.create_cone(bm, cap_ends=True, matrix=Matrix.Translation(place), **shape)
    lengthwise = [edge for edge in bm.edges if edge.calc_length() > 0.9]
    bmesh.ops.subdivide_edges(bm, edges=lengthwise, cuts=rings)
    cutter = link("Cutter", bpy.data.meshes.new("Cutter"))
    bm.to_mesh(cutter.data)
    for kind, settings in (("BOOLEAN", {"object": cutter}), ("TRIANGULATE", {})):
        bpy.ops.object.modifier_apply(modifier=add_modifier(block, kind, **settings).name)
    bpy.data.objects.remove(cutter)
    return block


def add_camera(location=(0, 0, 10), **settings):
    camera = link("Camera", bpy.data.cameras.new("Camera"), location=location)
    for key, value in settings.items():
        setattr(camera.data, key, value)
    bpy.context.scene.camera = camera
    return camera


def set_up_cycles(width, height):
    """One sample, through the very centre of each pixel."""
    scene = bpy.context.scene
    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 100
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 1, False, 0.01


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


def _empty(kind):
    return lambda: bpy.ops.object.empty_add(type=kind, radius=1)


def _light(kind):
    return lambda: bpy.ops.object.light_add(type=kind)


def _shown_as(display, **properties):
    def add():
        ob = add_cube()
        for key, value in {"display_type": display, **properties}.items():
            setattr(ob, key, value)

    return add


def _rig(style):
    def add():
        bpy.ops.object.armature_add()
        bpy.context.view_layer.objects.active.data.display_type = style

    return add


# What adds each kind of object that has no solid surface, and a point on what is drawn of it.
DRAWN = {
    "plain axes": (_empty("PLAIN_AXES"), (-0.8, 0, 0)),
    "arrows": (_empty("ARROWS"), (0, 0.8, 0)),
    "single arrow": (_empty("SINGLE_ARROW"), (0, 0, 0.9)),
    "circle": (_empty("CIRCLE"), (0.7, 0, 0.7)),
    "empty cube": (_empty("CUBE"), (1, 1, 0.2)),
    "sphere": (_empty("SPHERE"), (0, 0.7, 0.7)),
    "cone": (_empty("CONE"), (0, 1.9, 0)),
    "image": (_empty("IMAGE"), (0.5, 0.2, 0)),
    "point": (_light("POINT"), (0.05, 0, 0)),
    "sun": (_light("SUN"), (0, 0, -0.8)),
    "spot": (_light("SPOT"), (0, 0, -0.8)),
    "area": (_light("AREA"), (0.5, 0.5, 0)),
    "camera": (lambda: bpy.ops.object.camera_add(rotation=(0, 0, 0)), (0.5, 0, -1.39)),
    "bone": (_rig("OCTAHEDRAL"), (0, 0, 0.5)),
    "stick": (_rig("STICK"), (0, 0, 0.7)),
    "lattice": (lambda: bpy.ops.object.add(type="LATTICE"), (0.5, 0.5, 0.1)),
    "curve": (lambda: bpy.ops.curve.primitive_bezier_circle_add(), (0.7, 0.7, 0)),
    "edges": (lambda: bpy.ops.mesh.primitive_circle_add(), (-0.7, 0.7, 0)),
    "wire": (_shown_as("WIRE"), (1, 1, 0.3)),
    "bounds": (_shown_as("BOUNDS", display_bounds_type="SPHERE"), (0.7, 0.7, 0)),
    "speaker": (lambda: bpy.ops.object.speaker_add(), (0, 0, 0)),
}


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
