"""What a material does to a camera ray, by a walk through its shader graph from the output.

As in Cycles, alpha is one minus the fraction of the ray that goes straight on.
"""

from collections.abc import Callable

import bpy
import numpy as np
from bpy.types import Material, Node, ShaderNodeTexImage

from . import nodes, sources
from .expressions import (
    Expression,
    UnreadableError,
    apply,
    constant,
    converted,
    mean,
    mix,
    saturate,
)
from .images import Images
from .links import Links, Socket, with_identifier
from .renderer import Renderer
from .settings import require_understood

_NONE, _ALL = constant(0), constant(1)  # As fractions of a ray.
_GLASS = {"BSDF_GLASS", "BSDF_REFRACTION"}
# Shaders that let nothing go straight on, whatever their settings.
_OPAQUE = _GLASS | {
    *("BSDF_DIFFUSE", "BSDF_GLOSSY", "BSDF_HAIR", "BSDF_HAIR_PRINCIPLED", "BSDF_METALLIC"),
    *("BSDF_SHEEN", "BSDF_TOON", "BSDF_TRANSLUCENT", "EMISSION", "SUBSURFACE_SCATTERING"),
    "HOLDOUT",
}
# Expressions are trees, so a graph that uses one value many times over can grow without bound.
_MAX_VISITS = 2000

# Returns the fraction of a ray that some of the shaders take, from the output of one shader node.
_Share = Callable[[Socket], Expression]


def graph_of(material: Material, images: Images, renderer: Renderer) -> "ShaderGraph | None":
    """Return the graph of a material, or None if it has none and so is opaque."""
    # Until Blender 5 a material can have its nodes turned off.
    tree = material.node_tree
    if not tree or (bpy.app.version < (5, 0) and not material.use_nodes):
        return None
    output = tree.get_output_node("EEVEE" if renderer.is_eevee else "CYCLES")
    return ShaderGraph(output, images, renderer) if output else None


class ShaderGraph:
    """The nodes that lead to a Material Output. Each method may raise `UnreadableError`."""

    def __init__(self, output: Node, images: Images, renderer: Renderer) -> None:
        self._output = output
        self._surface = Socket(output.inputs["Surface"])
        self._links = Links(output)
        self._images = images
        self._renderer = renderer
        self._visits = 0

    def has(self, name: str) -> bool:
        """Return whether the "Surface", the "Volume" or the "Displacement" is connected."""
        return self._links.is_fed(Socket(self._output.inputs[name]))

    def alpha(self, glass_is_clear: bool) -> Expression:
        """With `glass_is_clear`, light that is refracted counts as going straight on."""

        def passed(shader: Socket) -> Expression:
            return self._transparency(shader, glass_is_clear)

        transparency = self._total(self._surface, passed, takes_most=glass_is_clear)
        return apply(lambda fraction: 1 - saturate(fraction), transparency)

    def is_holdout(self) -> bool:
        """Return whether what the surface does not let through is mostly a hole in the image."""
        kinds = self._shader_kinds()
        if "HOLDOUT" not in kinds:
            return False
        if kinds.keys() <= {"HOLDOUT", "BSDF_TRANSPARENT"}:
            return True

        def share_of(is_counted: Callable[[str], bool]) -> float | None:
            def share(shader: Socket) -> Expression:
                return _ALL if is_counted(shader.socket.node.type) else _NONE

            return self._total(self._surface, share).as_number()

        hole = share_of(lambda kind: kind == "HOLDOUT")
        shown = share_of(lambda kind: kind not in ("HOLDOUT", "BSDF_TRANSPARENT"))
        if hole is None or shown is None:
            raise UnreadableError("a holdout on a part of the surface", kinds["HOLDOUT"])
        return hole > shown

    def _shader_kinds(self) -> dict[str, str]:
        """Return the types of the shaders that make up the surface, each with a node's name."""
        kinds: dict[str, str] = {}

        def note(shader: Socket) -> Expression:
            kinds[shader.socket.node.type] = shader.socket.node.name
            return _NONE

        self._total(self._surface, note)
        return kinds

    def _total(self, shader_input: Socket, share: _Share, takes_most: bool = False) -> Expression:
        """Return the shares of the shaders at an input, as they are mixed and added.

        With `takes_most`, a mix whose factor cannot be read has the greater of its two shares.
        """
        socket, groups = source = self._route(shader_input)[-1]
        if not socket.is_output or socket.type != "SHADER":  # Black, or a colour that it emits.
            return _NONE
        node = socket.node
        if node.type not in ("ADD_SHADER", "MIX_SHADER"):
            return share(source)
        first, second = (
            self._total(Socket(each, groups), share, takes_most) for each in node.inputs[-2:]
        )
        if node.type == "ADD_SHADER":
            return apply(np.add, first, second)
        if first.as_number() is not None and first.as_number() == second.as_number():
            return first  # Whatever mixes two opaque shaders does not matter.
        try:
            factor = self._value(Socket(node.inputs[0], groups))
        except UnreadableError:
            if takes_most:  # Such as window glass that a Fresnel node mixes.
                return apply(np.maximum, first, second)
            raise
        return apply(mix, apply(saturate, factor), first, second)

    def _transparency(self, shader: Socket, glass_is_clear: bool) -> Expression:
        """Return the fraction of a ray that one shader lets through."""
        node = shader.socket.node

        def at(key: int | str) -> Expression:
            return self._value(Socket(node.inputs[key], shader.groups))

        if node.type == "BSDF_TRANSPARENT":
            return apply(mean, at(0))
        if node.type == "BSDF_PRINCIPLED":
            alpha = apply(saturate, at("Alpha"))
            passed = at("Transmission Weight") if glass_is_clear else _NONE
            return apply(lambda a, weight: 1 - a * (1 - saturate(weight)), alpha, passed)
        if node.type not in _OPAQUE:
            raise UnreadableError("this kind of shader", node.name)
        return _ALL if glass_is_clear and node.type in _GLASS else _NONE

    def _value(self, value_input: Socket) -> Expression:
        """Return the number, vector or colour at an input."""
        # Each socket on the way converts the value to its own type.
        *passed, source = self._route(value_input)
        try:
            value = self._produced(source)
        except UnreadableError as error:
            error.node = error.node or source.socket.node.name
            raise
        kind = source.socket.type
        for socket, _ in reversed(passed):
            if socket.type != kind:
                value = converted(value, kind, socket.type)
                kind = socket.type
        return value

    def _produced(self, source: Socket) -> Expression:
        socket, groups = source
        if socket.type not in ("VALUE", "INT", "BOOLEAN", "VECTOR", "RGBA"):
            raise UnreadableError(f"a value of the type {socket.type}")
        if not socket.is_output:
            return constant(socket.default_value)  # type: ignore[attr-defined]
        node, output = socket.node, socket.identifier

        def inputs(key: int | str) -> Expression:
            found = node.inputs[key] if isinstance(key, int) else with_identifier(node.inputs, key)
            return self._value(Socket(found, groups))

        if node.type not in (*nodes.READERS, *sources.READERS, "TEX_IMAGE"):
            raise UnreadableError("this kind of node")
        require_understood(node)
        if isinstance(node, ShaderNodeTexImage):
            has_vector = self._links.is_fed(Socket(node.inputs[0], groups))
            vector = inputs(0) if has_vector else sources.default_uv()
            vector = nodes.texture_mapped(node.texture_mapping, vector)
            if output == "Alpha":
                return self._images.alpha(node, vector)
            uses_alpha = self._links.is_used(Socket(node.outputs["Alpha"], groups))
            return self._images.color(node, vector, uses_alpha, self._renderer.is_eevee)
        if node.type in sources.READERS:
            return sources.READERS[node.type](node, output, self._renderer)
        return nodes.READERS[node.type](node, output, inputs)

    def _route(self, start: Socket) -> list[Socket]:
        self._visits += 1
        if self._visits > _MAX_VISITS:
            raise UnreadableError("so many nodes", start.socket.node.name)
        return self._links.route(start)
