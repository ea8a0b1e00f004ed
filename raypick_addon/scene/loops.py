"""Loops and rings of an edit mesh, by Blender's rules. It cannot show its own without selecting."""

from collections.abc import Callable, Iterable
from typing import Any


def _spread(start: Any, neighbours: Callable[[Any], Iterable[Any]]) -> list[Any]:
    found, pending = {start: None}, [start]
    while pending:
        for edge in neighbours(pending.pop()):
            if edge is not None and not edge.hide and edge not in found:
                found[edge] = None
                pending.append(edge)
    return list(found)


def _valence(vertex: Any) -> int:
    return sum(not edge.is_wire for edge in vertex.link_edges)


def _other_edge(corner: Any, vertex: Any) -> Any:
    """The corner of the same face whose edge is the other one at that vertex."""
    return corner.link_loop_prev if corner.vert == vertex else corner.link_loop_next


def edge_loop(start: Any) -> list[Any]:
    if start.is_wire:
        return _spread(start, lambda e: (n for v in e.verts for n in v.link_edges if n.is_wire))
    step = _step_for(start)
    return _spread(start, lambda edge: [step(edge, vertex) for vertex in edge.verts])


def _step_for(start: Any) -> Callable[[Any, Any], Any]:
    """How the loop goes on from an edge at one of its ends, which depends on the first edge."""
    if start.is_boundary:
        return _along_boundary
    if not start.is_manifold:
        return _along_fin
    largest = max(start.link_faces, key=lambda face: len(face.verts))
    if len(largest.verts) > 4 and any(_valence(v) == len(v.link_faces) == 3 for v in start.verts):
        return lambda edge, vertex: _around_ngon(edge, vertex, largest)
    return _straight_on


def _straight_on(edge: Any, vertex: Any) -> Any:
    valence, corner = _valence(vertex), edge.link_loops[0]
    if valence not in (2, 4):
        return None
    for _ in range(valence // 2):
        corner = _other_edge(corner, vertex)
        if not corner.edge.is_manifold:
            return None
        corner = corner.link_loop_radial_next
    return corner.edge


def _is_ngon_outline(edge: Any) -> bool:
    corner = edge.link_loops[0]
    beside = corner.link_loop_next.edge, corner.link_loop_prev.edge
    return len(corner.face.verts) > 4 and any(other.is_boundary for other in beside)


def _along_boundary(edge: Any, vertex: Any) -> Any:
    """It stops at corners, except around an n-gon, where it goes nowhere else."""
    is_outline = _is_ngon_outline(edge)
    if (_valence(vertex) == 2) != is_outline:
        return None
    corner = _other_edge(edge.link_loops[0], vertex)
    while corner.edge.is_manifold:
        corner = _other_edge(corner.link_loop_radial_next, vertex)
    is_alike = corner.edge.is_boundary and _is_ngon_outline(corner.edge) == is_outline
    return corner.edge if is_alike else None


def _around_ngon(edge: Any, vertex: Any, face: Any) -> Any:
    following = next(e for e in vertex.link_edges if e != edge and face in e.link_faces[:])
    return following if _valence(vertex) == 3 and not following.is_boundary else None


def _along_fin(edge: Any, vertex: Any) -> Any:
    """Where more than two faces meet, on to the one edge at which as many do."""
    alike = [
        e for e in vertex.link_edges if e != edge and len(e.link_faces) == len(edge.link_faces)
    ]
    return alike[0] if len(alike) == 1 else None


def boundary(start: Any) -> list[Any]:
    return _spread(start, lambda e: (n for v in e.verts for n in v.link_edges if n.is_boundary))


def _quad_corners(edge: Any) -> list[Any]:
    corners = edge.link_loops if len(edge.link_loops) <= 2 else ()
    return [corner for corner in corners if len(corner.face.verts) == 4 and not corner.face.hide]


def edge_ring(start: Any) -> list[Any]:
    def across(edge: Any) -> Iterable[Any]:
        opposite = (corner.link_loop_next.link_loop_next.edge for corner in _quad_corners(edge))
        return (other for other in opposite if len(other.link_loops) <= 2)

    return _spread(start, across)


def face_loop(start: Any) -> list[Any]:
    return list({corner.face: None for edge in edge_ring(start) for corner in _quad_corners(edge)})
