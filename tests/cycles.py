"""Renders by Cycles, as arrays with the bottom row first, to compare with."""

import bpy
import numpy as np


def by_cycles(path, build):
    """Any three values that a shader can work out, by letting every surface emit them."""
    material = bpy.data.materials.new("Probe")
    material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shifted = nodes.new("ShaderNodeVectorMath")
    shifted.inputs[1].default_value = 10, 10, 10
    links.new(nodes.new(build[0]).outputs[build[1]], shifted.inputs[0])
    links.new(shifted.outputs[0], nodes["Material Output"].inputs[0])
    bpy.context.view_layer.material_override = material
    return rendered(path) - 10


def rendered(path, channels=3):
    render = bpy.context.scene.render
    render.image_settings.file_format, render.filepath = "OPEN_EXR", str(path)
    render.image_settings.color_mode = "RGBA"
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(str(path))
    return np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[..., :channels]


def cycles_pass(path, *names):
    """One of the render's own passes, which Blender has renamed over time, by the compositor."""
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
    return rendered(path)
