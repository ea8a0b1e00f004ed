"""Building materials for tests and benchmarks."""

import bpy
import numpy as np


class Graph:
    """The nodes of a material or a group. Calling it adds a node, and returns its outputs."""

    def __init__(self, tree):
        self.tree = tree

    def __call__(self, kind, inputs=None, **settings):
        node = self.tree.nodes.new(kind if kind.startswith("Node") else f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs


def material(build=None, name="Material"):
    """`build(graph)` returns the socket of the surface shader."""
    made = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        made.use_nodes = True
    if build:
        made.node_tree.nodes.clear()
        graph = Graph(made.node_tree)
        graph("OutputMaterial", {0: build(graph)})
    return made


def with_alpha(alpha, name="Material"):
    """A Principled BSDF whose alpha is what `alpha(graph)` returns."""
    return material(lambda graph: graph("BsdfPrincipled", {"Alpha": alpha(graph)})[0], name)


def fog():
    made = material(name="Fog")
    made.node_tree.nodes.clear()
    graph = Graph(made.node_tree)
    graph("OutputMaterial", {"Volume": graph("VolumeAbsorption", {"Density": 0.02})[0]})
    return made


def image(pixels, is_float=False):
    """From (height, width, 4) values."""
    made = bpy.data.images.new("Texture", *pixels.shape[1::-1], alpha=True, float_buffer=is_float)
    made.pixels.foreach_set(np.ravel(pixels).astype(np.float32))
    made.pack()
    return made


def noise(is_float=False):
    return image(np.random.default_rng(0).uniform(size=(5, 7, 4)), is_float)


def painted(ob, *materials):
    """Give a mesh object those materials, and a UV map if it has none."""
    if not ob.data.uv_layers:
        ob.data.uv_layers.new()
    for each in materials:
        ob.data.materials.append(each)
    return ob
