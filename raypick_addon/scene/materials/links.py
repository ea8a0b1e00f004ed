"""Following the links of a shader graph, through reroutes, muted nodes and groups."""

from collections.abc import Iterable
from typing import NamedTuple, cast

from bpy.types import Node, NodeGroupOutput, NodeSocket, NodeTree, ShaderNodeGroup

from .expressions import UnreadableError


class Socket(NamedTuple):
    """A socket, and the group nodes that lead to its tree, outermost first."""

    socket: NodeSocket
    groups: tuple[ShaderNodeGroup, ...] = ()


class Links:
    """The links of the graph that ends in the node `output`."""

    def __init__(self, output: Node) -> None:
        self._output = output
        self._by_tree: dict[NodeTree, dict[NodeSocket, NodeSocket]] = {}

    def source_of(self, start: Socket) -> Socket:
        """Return the output that feeds an input, or the unlinked input whose value it has."""
        return self.route(start)[-1]

    def is_fed(self, start: Socket) -> bool:
        """Return whether an input gets its value from a node."""
        return self.source_of(start).socket.is_output

    def route(self, start: Socket) -> list[Socket]:
        """Return the sockets from an input to its source. Blender marks a cycle as invalid."""
        route = [start]
        while True:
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
                route.append(Socket(passing[0], groups))
            elif isinstance(node, ShaderNodeGroup):
                inner = with_identifier(_group_output(node).inputs, output.identifier)
                route.append(Socket(inner, (*groups, node)))
            elif node.type == "GROUP_INPUT" and groups:
                outer = with_identifier(groups[-1].inputs, output.identifier)
                route.append(Socket(outer, groups[:-1]))
            else:
                return [*route, Socket(output, groups)]

    def is_used(self, output: Socket) -> bool:
        """Return whether a node's output leads to the end of the graph, and to no dead end."""
        if not output.socket.is_linked:
            return False
        pending = [Socket(each) for each in self._output.inputs]
        visited = set()
        while pending:
            socket, groups = source = self.source_of(pending.pop())
            if source == output:
                return True
            if socket.is_output and (socket.node, groups) not in visited:
                visited.add((socket.node, groups))
                pending += [Socket(each, groups) for each in socket.node.inputs if each.enabled]
        return False

    def _linked_to(self, socket: NodeSocket) -> NodeSocket | None:
        tree = cast(NodeTree, socket.id_data)
        if tree not in self._by_tree:  # `socket.links` would search them all each time.
            self._by_tree[tree] = {
                link.to_socket: link.from_socket
                for link in tree.links
                if link.is_valid and not link.is_muted
            }
        return self._by_tree[tree].get(socket)


def _group_output(group_node: ShaderNodeGroup) -> NodeGroupOutput:
    inner_nodes = group_node.node_tree.nodes if group_node.node_tree else ()
    for node in inner_nodes:
        if isinstance(node, NodeGroupOutput) and node.is_active_output:
            return node
    raise UnreadableError("a group without an output", group_node.name)


def with_identifier(sockets: Iterable[NodeSocket], identifier: str) -> NodeSocket:
    """Return the socket that has an identifier, which unlike its name is unique."""
    for socket in sockets:
        if socket.identifier == identifier:
            return socket
    raise UnreadableError(f"the socket {identifier}")
