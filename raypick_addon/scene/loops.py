"""Loops and rings of an edit mesh, by Blender's rules. It cannot show its own without selecting.

`delimit` holds the names of Blender's Delimit options, which it has from 5.1 on.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial

import bpy
from bmesh.types import BMEdge, BMFace, BMLoop, BMVert

HAS_DELIMIT = bpy.app.version >= (5, 1)
# What Blender does by default, and always did before it had the options.
EDGE_LOOP_DELIMIT = frozenset({"NGONS", "OUTER_CORNERS"})
RING_DELIMIT = frozenset({"NGONS"})

Delimit = Collection[str]
_Step = Callable[[BMEdge, BMVert], BMEdge | None]
_MARKS: dict[str, Callable[[BMEdge], bool]] = {
    "SEAM": lambda edge: edge.seam,
    "SHARP": lambda edge: not edge.smooth,
}


def _spread(start: BMEdge, neighbours: Callable[[BMEdge], Iterable[BMEdge | None]]) -> list[BMEdge]:
    """Return all the edges that `neighbours` leads to from the first, except by hidden ones."""
    found, pending = {start: None}, [start]
    while pending:
        for edge in neighbours(pending.pop()):
            if edge is not None and not edge.hide and edge not in found:
                found[edge] = None
                pending.append(edge)
    return list(found)


def _valence(vertex: BMVert) -> int:
    return sum(not edge.is_wire for edge in vertex.link_edges)


def _other_edge(corner: BMLoop, vertex: BMVert) -> BMLoop:
    """Return the corner of the same face whose edge is the other one at that vertex."""
    return corner.link_loop_prev if corner.vert == vertex else corner.link_loop_next


def edge_loop(start: BMEdge, delimit: Delimit = EDGE_LOOP_DELIMIT) -> list[BMEdge]:
    if start.is_wire:
        return _spread(start, lambda e: (n for v in e.verts for n in v.link_edges if n.is_wire))
    step = _step_for(start, delimit)
    return _spread(start, lambda edge: [step(edge, vertex) for vertex in edge.verts])


def _step_for(start: BMEdge, delimit: Delimit) -> _Step:
    """Return how the loop goes on from an edge at one of its ends. The first edge decides that."""
    if start.is_boundary:
        return _stopping_at_marks(partial(_along_boundary, delimit=delimit), delimit)
    if not start.is_manifold:
        return _along_fin
    largest = max(start.link_faces, key=lambda face: len(face.verts))
    if len(largest.verts) > 4 and any(_valence(v) == len(v.link_faces) == 3 for v in start.verts):
        return partial(_around_ngon, face=largest)
    return _stopping_at_marks(_straight_on, delimit)


def _stopping_at_marks(step: _Step, delimit: Delimit) -> _Step:
    """A marked loop ends where its mark does. Any other ends at a vertex that has a marked edge."""
    marks = [is_marked for name, is_marked in _MARKS.items() if name in delimit]

    def guarded(edge: BMEdge, vertex: BMVert) -> BMEdge | None:
        following = step(edge, vertex)
        if following is None:
            return None
        others = [other for other in vertex.link_edges if not (other.hide or other.is_wire)]
        for is_marked in marks:
            if not is_marked(following) if is_marked(edge) else any(map(is_marked, others)):
                return None
        return following

    return guarded if marks else step


def _straight_on(edge: BMEdge, vertex: BMVert) -> BMEdge | None:
    valence = _valence(vertex)
    corner = edge.link_loops[0]
    if valence not in (2, 4):
        return None
    for _ in range(valence // 2):
        corner = _other_edge(corner, vertex)
        if not corner.edge.is_manifold:
            return None
        corner = corner.link_loop_radial_next
    return corner.edge


def _is_ngon_outline(edge: BMEdge) -> bool:
    corner = edge.link_loops[0]
    beside = corner.link_loop_next.edge, corner.link_loop_prev.edge
    return len(corner.face.verts) > 4 and any(other.is_boundary for other in beside)


def _along_boundary(edge: BMEdge, vertex: BMVert, delimit: Delimit) -> BMEdge | None:
    is_outline = _is_ngon_outline(edge)
    valence = _valence(vertex)
    if "OUTER_CORNERS" in delimit and valence == 2 and not is_outline:
        return None
    if "INNER_CORNERS" in delimit and valence > 3:
        return None
    if is_outline and valence != 2 and not HAS_DELIMIT:  # It stayed with one n-gon then.
        return None
    corner = _other_edge(edge.link_loops[0], vertex)
    while corner.edge.is_manifold:
        corner = _other_edge(corner.link_loop_radial_next, vertex)
    if not corner.edge.is_boundary:
        return None
    if "NGONS" in delimit and _is_ngon_outline(corner.edge) != is_outline:
        return None
    return corner.edge


def _around_ngon(edge: BMEdge, vertex: BMVert, face: BMFace) -> BMEdge | None:
    following = next(e for e in vertex.link_edges if e != edge and face in list(e.link_faces))
    return following if _valence(vertex) == 3 and not following.is_boundary else None


def _along_fin(edge: BMEdge, vertex: BMVert) -> BMEdge | None:
    """Where more than two faces meet, go on to the one edge at which as many do."""
    alike = [
        e for e in vertex.link_edges if e != edge and len(e.link_faces) == len(edge.link_faces)
    ]
    return alike[0] if len(alike) == 1 else None


def boundary(start: BMEdge) -> list[BMEdge]:
    return _spread(start, lambda e: (n for v in e.verts for n in v.link_edges if n.is_boundary))


def _is_border(edge: BMEdge, delimit: Delimit) -> bool:
    """Return whether a ring or a face loop ends at this edge."""
    if not edge.is_manifold:
        return False
    one, other = edge.link_faces
    if "MATERIAL" in delimit and one.material_index != other.material_index:
        return True
    return any(is_marked(edge) for name, is_marked in _MARKS.items() if name in delimit)


def _crossable_corners(edge: BMEdge, only_quads: bool) -> list[BMLoop]:
    """Return the corners at this edge of the faces that have an edge opposite to it."""
    if len(edge.link_loops) > 2:
        return []
    sides = [(corner, len(corner.face.verts)) for corner in edge.link_loops if not corner.face.hide]
    return [corner for corner, count in sides if (count == 4 if only_quads else count % 2 == 0)]


def _opposite_edges(edge: BMEdge, only_quads: bool) -> list[BMEdge]:
    found = []
    for corner in _crossable_corners(edge, only_quads):
        for _ in range(len(corner.face.verts) // 2):
            corner = corner.link_loop_next
        if len(corner.edge.link_loops) <= 2:
            found.append(corner.edge)
    return found


def edge_ring(start: BMEdge, delimit: Delimit = RING_DELIMIT) -> list[BMEdge]:
    only_quads = "NGONS" in delimit
    return _spread(
        start, lambda e: [] if _is_border(e, delimit) else _opposite_edges(e, only_quads)
    )


def face_loop(start: BMEdge, delimit: Delimit = ()) -> list[BMFace]:
    """Walk to one end of the loop, and then return the faces on the way back from there.

    Where no quad adjoins the first edge, that is the one face on which the walk began.
    """
    corners = [corner for corner in start.link_loops if not corner.face.hide]
    if not corners or len(start.link_loops) > 2:
        return []
    end = _walk_faces([corners[0]], set(), delimit)[-1]
    firsts = [end, end.link_loop_radial_next] if _is_border(end.edge, delimit) else [end]
    walked = _walk_faces(firsts, {end.edge}, delimit)
    return list({corner.face: None for corner in walked if not corner.face.hide})


def _walk_faces(firsts: list[BMLoop], crossed: set[BMEdge], delimit: Delimit) -> list[BMLoop]:
    """Return, for each quad in turn, the corner at the edge by which the walk entered it."""
    visited = {corner.face for corner in firsts}
    walked = []

    def can_enter(corner: BMLoop) -> bool:
        is_retraced = corner.face in visited and corner.edge in crossed
        return len(corner.face.verts) == 4 and not corner.face.hide and not is_retraced

    for corner in firsts:
        while True:
            walked.append(corner)
            following = corner.link_loop_radial_next
            opposite = corner.link_loop_next.link_loop_next
            if not can_enter(following) and opposite.edge.is_manifold:
                following = opposite.link_loop_radial_next
            if not can_enter(following):
                break
            visited.add(following.face)
            crossed.add(following.edge)
            if _is_border(following.edge, delimit):
                break
            corner = following
    return walked
