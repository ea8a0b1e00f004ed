"""A material's alpha, by a walk through its shader graph from the output.

As in Cycles, alpha is one minus the fraction of a camera ray that goes straight on.
"""

from collections.abc import Iterable
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import (
    Material,
    NodeGroupOutput,
    NodeSocket,
    NodeTree,
    ShaderNodeGroup,
    ShaderNodeTexImage,
)

from . import nodes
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

_OPAQUE, _CLEAR = constant(0), constant(1)  # As transparencies.
_GLASS = "BSDF_GLASS", "BSDF_REFRACTION"
# Expressions are trees, so a graph that uses one value many times over can grow without bound.
_MAX_VISITS = 2000


class _Socket(NamedTuple):
    """A socket, and the group nodes that lead to its tree, outermost first."""

    socket: NodeSocket
    groups: tuple[ShaderNodeGroup, ...] = ()


def alpha_of(material: Material, images: Images, glass_is_clear: bool = False) -> Expression:
    """Return a material's alpha, or raise `UnreadableError`.

    With `glass_is_clear`, light that is refracted counts as going straight on.
    """
    # Until Blender 5 a material can have its nodes turned off.
    tree = material.node_tree
    has_nodes = tree and (bpy.app.version >= (5, 0) or material.use_nodes)
    output = tree.get_output_node("CYCLES") if has_nodes else None
    if output is None:
        return constant(1)
    walk = _Walk(images, glass_is_clear)
    surface, volume = (_Socket(output.inputs[name]) for name in ("Surface", "Volume"))
    if not walk.source_of(surface).socket.is_output and volume.socket.is_linked:
        return constant(0)
    return apply(lambda transparency: 1 - saturate(transparency), walk.transparency(surface))


class _Walk:
    def __init__(self, images: Images, glass_is_clear: bool) -> None:
        self._images = images
        self._glass_is_clear = glass_is_clear
        self._links: dict[NodeTree, dict[NodeSocket, NodeSocket]] = {}
        self._visits = 0

    def transparency(self, shader_input: _Socket) -> Expression:
        """Return the fraction of a ray that the shader at an input lets through."""
        socket, groups = self.source_of(shader_input)
        if not socket.is_output or socket.type != "SHADER":  # Black, or a colour that it emits.
            return _OPAQUE
        node = socket.node

        def at(key: int | str) -> _Socket:
            return _Socket(node.inputs[key], groups)

        if node.type == "BSDF_TRANSPARENT":
            return apply(mean, self.value(at(0)))
        if node.type == "BSDF_PRINCIPLED":
            alpha = apply(saturate, self.value(at("Alpha")))
            passed = self.value(at("Transmission Weight")) if self._glass_is_clear else _OPAQUE
            return apply(lambda a, weight: 1 - a * (1 - saturate(weight)), alpha, passed)
        if node.type == "ADD_SHADER":
            return apply(np.add, self.transparency(at(0)), self.transparency(at(1)))
        if node.type == "MIX_SHADER":
            return self._mixed(at(0), self.transparency(at(1)), self.transparency(at(2)))
        if node.type == "SCRIPT":
            raise UnreadableError(node.type)
        return _CLEAR if self._glass_is_clear and node.type in _GLASS else _OPAQUE

    def _mixed(self, factor: _Socket, first: Expression, second: Expression) -> Expression:
        if first.as_number() is not None and first.as_number() == second.as_number():
            return first  # Whatever mixes two opaque shaders does not matter.
        try:
            return apply(mix, apply(saturate, self.value(factor)), first, second)
        except UnreadableError:
            if self._glass_is_clear:  # Such as window glass that a Fresnel node mixes.
                return apply(np.maximum, first, second)
            raise

    def value(self, value_input: _Socket) -> Expression:
        """Return the number, vector or colour at an input."""
        # Each socket on the way converts the value to its own type.
        *passed, (source, groups) = self._route(value_input)
        value = self._produced(source, groups)
        kind = source.type
        for socket, _ in reversed(passed):
            if socket.type != kind:
                value = converted(value, kind, socket.type)
                kind = socket.type
        return value

    def _produced(self, socket: NodeSocket, groups: tuple[ShaderNodeGroup, ...]) -> Expression:
        if socket.type == "SHADER":
            raise UnreadableError(socket.type)
        if not socket.is_output:
            return constant(socket.default_value)  # type: ignore[attr-defined]
        node = socket.node

        def inputs(key: int | str) -> Expression:
            found = node.inputs[key] if isinstance(key, int) else _with_identifier(node.inputs, key)
            return self.value(_Socket(found, groups))

        if isinstance(node, ShaderNodeTexImage):
            has_vector = self.source_of(_Socket(node.inputs[0], groups)).socket.is_output
            vector = inputs(0) if has_vector else nodes.default_uv()
            return self._images.lookup(node, socket.identifier, vector)
        if node.type not in nodes.READERS:
            raise UnreadableError(node.type)
        return nodes.READERS[node.type](node, socket.identifier, inputs)

    def source_of(self, start: _Socket) -> _Socket:
        """Return the output that feeds an input, or the unlinked input whose value it has."""
        return self._route(start)[-1]

    def _route(self, start: _Socket) -> list[_Socket]:
        """Return the sockets from an input to its source, through reroutes, mutes and groups."""
        route = [start]
        while True:
            self._visits += 1
            if self._visits > _MAX_VISITS:
                raise UnreadableError("too many nodes")
            socket, groups = route[-1]
            if (output := self._linked_to(socket)) is None:
                return route
            node = output.node
            if node.mute or node.type == "REROUTE":
                passing = [
                    link.from_socket for link in node.internal_links if link.to_socket == output
                ]
                passing = list(node.inputs) if node.type == "REROUTE" else passing
                if not passing:
                    return route
                route.append(_Socket(passing[0], groups))
            elif isinstance(node, ShaderNodeGroup):
                inner = _with_identifier(_group_output(node).inputs, output.identifier)
                route.append(_Socket(inner, (*groups, node)))
            elif node.type == "GROUP_INPUT" and groups:
                outer = _with_identifier(groups[-1].inputs, output.identifier)
                route.append(_Socket(outer, groups[:-1]))
            else:
                return [*route, _Socket(output, groups)]

    def _linked_to(self, socket: NodeSocket) -> NodeSocket | None:
        tree = cast(NodeTree, socket.id_data)
        if tree not in self._links:  # `socket.links` would search them all each time.
            self._links[tree] = {
                link.to_socket: link.from_socket
                for link in tree.links
                if link.is_valid and not link.is_muted
            }
        return self._links[tree].get(socket)


def _group_output(group_node: ShaderNodeGroup) -> NodeGroupOutput:
    inner_nodes = group_node.node_tree.nodes if group_node.node_tree else ()
    for node in inner_nodes:
        if isinstance(node, NodeGroupOutput) and node.is_active_output:
            return node
    raise UnreadableError("a group without an output")


def _with_identifier(sockets: Iterable[NodeSocket], identifier: str) -> NodeSocket:
    for socket in sockets:
        if socket.identifier == identifier:
            return socket
    raise UnreadableError(identifier)
