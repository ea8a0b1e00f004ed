"""How the vertices, edges and faces of a polygon mesh adjoin, as tables of indices."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross
from ..geometry.rays import lengths
from ..numeric.arrays import Floats, Ints, Mask, expand, gather, run_starts, sort_order
from ..numeric.derived import DerivedData, array_bytes
from .elements import EDGE, FACE, VERT, Kind

# A face has no area if it is thinner than this fraction of its coordinates: two ulps of float32.
_THINNEST = 2.0**-22


def components(count: int, links: Ints) -> Ints:
    """Label the connected components of a graph (after Shiloach and Vishkin, 1982).

    `links` is (2, n) pairs of nodes. Each node gets the number of the lowest one that it reaches.
    """
    roots = np.arange(count, dtype=np.int32)
    one, other = links
    while len(one):
        # Hook the higher root of each link to the lower, and then jump pointers up to the roots.
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other).astype(np.int32))
        while not np.array_equal(further := gather(roots, roots), roots):
            roots = further
        one = gather(roots, one)
        other = gather(roots, other)
        is_apart = one != other  # A link within one component has done its work.
        one = one.compress(is_apart)
        other = other.compress(is_apart)
    return roots


@np.errstate(all="ignore")
def face_normals(positions: Floats, triangles: Ints, faces: Ints) -> Floats:
    """Return the (3, face) unit normals, and zero for a face that has no area.

    `positions` is (3, vertex), `triangles` is (3, n) vertices, and `faces` is each one's face.
    """
    corners = gather(positions.astype(np.float64, order="C"), triangles)
    one_side = corners[:, 1] - corners[:, 0]
    other_side = corners[:, 2] - corners[:, 0]
    sums = np.array([np.bincount(faces, weights=row) for row in cross(one_side, other_side)])
    # Rounding moves a corner by a fraction of its coordinates, and so changes twice the area by
    # about that distance times the length of a side.
    side_lengths = np.maximum(np.abs(one_side), np.abs(other_side)).max(axis=0, initial=0)
    magnitudes = np.abs(corners).max(axis=(0, 1), initial=0)
    rounding = np.bincount(faces, weights=side_lengths * magnitudes) * _THINNEST
    double_areas = lengths(sums)
    return np.where(double_areas > rounding, sums / double_areas, 0).astype(np.float32)


class Incidence:
    """For each element of one kind, the elements of another kind that it touches.

    The layout is that of compressed sparse rows: the element with the key k touches the `counts[k]`
    entries of `members` from `starts[k]` on.
    """

    def __init__(self, keys: Ints, members: Ints, count: int) -> None:
        """Build the table from pairs, given as two (n,) arrays. The keys are below `count`."""
        is_sorted = bool((keys[1:] >= keys[:-1]).all())
        self.members = members if is_sorted else gather(members, sort_order(keys))
        self.counts = np.bincount(keys, minlength=count).astype(np.int32)
        self.starts = np.cumsum(self.counts, dtype=np.int32) - self.counts

    def of(self, keys: Ints) -> tuple[Ints, Ints]:
        """Return a pair for each member of each key: the key's place in `keys`, and the member."""
        places, slots = expand(gather(self.starts, keys), gather(self.counts, keys))
        return places, gather(self.members, slots)

    @property
    def nbytes(self) -> int:
        return array_bytes(self)


class Neighbours(NamedTuple):
    """Pairs of faces that share an edge.

    `faces` is (2, n), `corners` has the (2, n) corner of each face at which that edge starts, and
    `edges` is (n,).
    """

    corners: Ints
    faces: Ints
    edges: Ints

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


@dataclass(eq=False)
class Topology:
    """A polygon mesh, with its elements numbered as in Blender.

    `positions` is (3, vertex), `edges` is (2, edge) and `normals` is (3, face). The three corner
    arrays and the (corner, 2) `uvs` list the corners of the faces that are not hidden, face by
    face. A corner's edge leads to the next corner. `materials` is the (face,) slot of each
    face. `marks` holds (edge,) flags under "SHARP" and "SEAM", if the mesh has such marks.
    `is_shown` has a flag for each element, by kind. `hidden_corners` is the (face or edge or
    vertex, n) of the corners that the other arrays leave out.
    """

    positions: Floats
    edges: Ints
    corner_faces: Ints
    corner_edges: Ints
    corner_vertices: Ints
    uvs: Floats | None
    normals: Floats
    materials: Ints
    marks: dict[str, Mask]
    is_shown: dict[Kind, Mask]
    hidden_corners: Ints = field(default_factory=lambda: np.empty((3, 0), np.int32))
    derived: DerivedData = field(default_factory=DerivedData)

    @property
    def face_count(self) -> int:
        """The number of faces, hidden ones included."""
        return self.count(FACE)

    @property
    def nbytes(self) -> int:
        flags = sum(each.nbytes for each in (*self.marks.values(), *self.is_shown.values()))
        return array_bytes(self) + flags + self.derived.nbytes

    def count(self, kind: Kind) -> int:
        """Return the number of vertices, edges or faces, hidden ones included."""
        return len(self.is_shown[kind])

    def with_hidden_faces(self) -> "Topology":
        """Return this mesh with the corners of the hidden faces too, after the others."""

        def build() -> Topology:
            shown = [self.corner_faces, self.corner_edges, self.corner_vertices]
            faces, edges, vertices = np.hstack([shown, self.hidden_corners])
            return replace(
                self,
                corner_faces=faces,
                corner_edges=edges,
                corner_vertices=vertices,
                uvs=None,
                hidden_corners=self.hidden_corners[:, :0],
                derived=DerivedData(),
            )

        return self.derived.get("with hidden faces", build) if self.hidden_corners.size else self

    def incidence(self, kind: Kind, other: Kind) -> Incidence:
        """Return the table from each element of `kind` to the shown ones of the `other` kind."""

        def build() -> Incidence:
            pairs = self._pairs(with_faces=FACE in (kind, other))
            return Incidence(pairs[kind], pairs[other], self.count(kind))

        return self.derived.get((kind, other), build)

    def _pairs(self, with_faces: bool) -> dict[Kind, Ints]:
        """Return, by kind, arrays of one length whose entries i all touch each other.

        There is an entry for each face corner if `with_faces`, and else for each end of an edge,
        which includes the edges that have no face.
        """
        if with_faces:
            return {VERT: self.corner_vertices, EDGE: self.corner_edges, FACE: self.corner_faces}
        shown = np.flatnonzero(self.is_shown[EDGE]).astype(np.int32)
        return {VERT: self.edges.T[shown].ravel(), EDGE: np.repeat(shown, 2)}

    def centers(self, kind: Kind) -> Floats:
        """Return the (3, n) means of each element's vertices. A hidden face gets zeros."""
        return self.derived.get(("centers", kind), lambda: self._centers(kind))

    def _centers(self, kind: Kind) -> Floats:
        """Compute what `centers` returns."""
        positions = self.positions.astype(np.float64, order="C")
        if kind == VERT:
            return positions
        if kind == EDGE:
            return (gather(positions, self.edges[0]) + gather(positions, self.edges[1])) / 2
        faces, count = self.corner_faces, self.face_count
        sums = [np.bincount(faces, gather(axis, self.corner_vertices), count) for axis in positions]
        return np.array(sums) / np.maximum(np.bincount(faces, minlength=count), 1)

    @property
    def edge_lengths(self) -> Floats:
        """The (edge,) length of each edge."""

        def build() -> Floats:
            start, end = (gather(self.centers(VERT), vertices) for vertices in self.edges)
            return lengths(end - start)

        return self.derived.get("edge lengths", build)

    def next_corners(self) -> Ints:
        """Return, for each corner, the one that follows it around its face."""
        return self.derived.get("next corners", self._next_corners)

    def _next_corners(self) -> Ints:
        following = np.arange(1, len(self.corner_faces) + 1, dtype=np.int32)
        if len(following):
            firsts = run_starts(self.corner_faces)
            lasts = np.append(firsts[1:], len(following)) - 1
            following[lasts] = firsts  # The last corner of a face leads back to its first.
        return following

    def fan_corners(self) -> Ints:
        """Return the (3, n) corners of triangles that fan out from each face's first corner."""
        firsts = run_starts(self.corner_faces)
        faces, seconds = expand(firsts + 1, np.diff(firsts, append=len(self.corner_faces)) - 2)
        return np.array([firsts[faces], seconds, seconds + 1])

    def corners_at(self, kind: Kind) -> Incidence:
        """Return the table from each face, edge or vertex to its corners."""

        def build() -> Incidence:
            elements = self._pairs(with_faces=True)[kind]
            return Incidence(elements, np.arange(len(elements), dtype=np.int32), self.count(kind))

        return self.derived.get(("corners", kind), build)

    @property
    def neighbours(self) -> Neighbours:
        """The faces that share an edge. Where more than two meet, each pairs with all others."""
        return self.derived.get("neighbours", self._neighbours)

    def _neighbours(self) -> Neighbours:
        """Sort the corners by their edge, and pair each with the later ones on that edge."""
        order = sort_order(self.corner_edges)
        edges = gather(self.corner_edges, order)
        # Each round pairs a sorted corner with the one `step` later, if that is on the same edge.
        # Where no edge has more than two faces, one round is enough.
        pairs = [np.empty((2, 0), int)]
        step = 1
        places = np.flatnonzero(edges[1:] == edges[:-1])
        while len(places):
            pairs.append(np.array([places, places + step]))
            step += 1
            places = places[places + step < len(edges)]
            places = places[edges[places + step] == edges[places]]
        corners = gather(order, np.hstack(pairs)).astype(np.int32)
        faces = gather(self.corner_faces, corners)
        return Neighbours(corners, faces, gather(self.corner_edges, corners[0]))
