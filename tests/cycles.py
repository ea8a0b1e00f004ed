"""Renders by Cycles, as arrays with the bottom row first, to compare with."""

import bpy
import numpy as np


def by_cycles(path, build, suffix=""):
    """Any three values that a shader can work out, by letting every surface emit them."""
    material = bpy.data.materials.new("Probe")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shifted = nodes.new("ShaderNodeVectorMath")
    shifted.inputs[1].default_value = 10, 10, 10
    links.new(nodes.new(build[0]).outputs[build[1]], shifted.inputs[0])
    links.new(shifted.outputs[0], nodes["Material Output"].inputs[0])
    bpy.context.view_layer.material_override = material
    return rendered(path, suffix=suffix) - 10


def rendered(path, channels=3, suffix=""):
    """`suffix` is that of a stereo view."""
    save_as_exr(path)
    bpy.ops.render.render(write_still=True)
    return loaded(path.with_stem(path.stem + suffix))[..., :channels]


def save_as_exr(path):
    render = bpy.context.scene.render
    render.filepath, settings = str(path), render.image_settings
    settings.file_format = "OPEN_EXR"
    settings.color_mode, settings.color_depth, settings.exr_codec = "RGBA", "32", "NONE"


def loaded(path):
    """Read what `save_as_exr` sets up. Blender 4 cannot load one view's file as a plain image."""
    data = path.read_bytes()
    window = data.index(label := b"dataWindow\0box2i\0") + len(label) + 4
    left, top, right, bottom = np.frombuffer(data, "<i4", 4, window).tolist()
    width, height = right - left + 1, bottom - top + 1
    # The file ends with the rows from the top. Each has two integers, and then A, B, G and R.
    rows = np.frombuffer(data[-height * (8 + 16 * width) :], "<f4").reshape(height, -1)
    return rows[::-1, 2:].reshape(height, 4, width).transpose(0, 2, 1)[..., ::-1].astype(float)


def cycles_pass(path, *names):
    show_pass(*names)
    return rendered(path)


def show_pass(*names):
    """Save one of the render's own passes, which Blender has renamed over time, as its image."""
    scene = bpy.context.scene
    if hasattr(scene, "compositing_node_group"):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Pass", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        layers, out = map(tree.nodes.new, ("CompositorNodeRLayers", "NodeGroupOutput"))
    else:
        scene.use_nodes = True
        tree = scene.node_tree
        layers, out = tree.nodes["Render Layers"], tree.nodes["Composite"]
    tree.links.new(next(each for each in layers.outputs if each.name in names), out.inputs[0])
