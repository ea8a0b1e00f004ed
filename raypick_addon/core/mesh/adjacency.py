"""Which faces are neighbours, and which hang together."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross
from ..geometry.rays import lengths
from ..numeric.arrays import Floats, Ints, Mask, gather, sort_order


def components(count: int, links: Ints) -> Ints:
    """For each node, the lowest one that (2, n) links lead to (Shiloach and Vishkin, 1982)."""
    roots, (one, other) = np.arange(count, dtype=np.int32), links
    while len(one):
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other).astype(np.int32))
        while not np.array_equal(further := gather(roots, roots), roots):
            roots = further
        one, other = gather(roots, one), gather(roots, other)
        is_apart = one != other
        one, other = one.compress(is_apart), other.compress(is_apart)
    return roots


@np.errstate(all="ignore")
def face_normals(positions: Floats, triangles: Ints, faces: Ints) -> Floats:
    """(3, face). As in Edit Mode, a face with no area has a normal of zero."""
    a, b, c = gather(positions.astype(np.float64, order="C"), triangles).transpose(1, 0, 2)
    sums = np.array([np.bincount(faces, axis) for axis in cross(b - a, c - a)])
    return np.nan_to_num(sums / lengths(sums)).astype(np.float32)


class Neighbours(NamedTuple):
    """Pairs of faces (2, n), the edge that each shares, and the cosine between their normals."""

    faces: Ints
    edges: Ints
    cosines: Floats


class Topology:
    """Faces by their corners. `normals` is (3, face), `edges` (2, edge), and `marks` by edge."""

    def __init__(
        self,
        corner_faces: Ints,
        corner_edges: Ints,
        edges: Ints,
        normals: Floats,
        materials: Ints,
        marks: dict[str, Mask],
    ) -> None:
        self.corner_faces, self.corner_edges, self.edges = corner_faces, corner_edges, edges
        self.normals, self.materials, self.marks = normals, materials, marks
        self.face_count = normals.shape[1]
        self.last_labels: tuple[object, Ints] | None = None

    @cached_property
    def neighbours(self) -> Neighbours:
        order = sort_order(self.corner_edges)
        edges, faces = gather(self.corner_edges, order), gather(self.corner_faces, order)
        # Where more than two faces meet, each is a neighbour of all the others.
        places, pairs, step = np.flatnonzero(edges[1:] == edges[:-1]), [np.empty((2, 0), int)], 1
        while len(places):
            pairs.append(np.array([places, places + step]))
            places, step = places[places + step + 1 < len(edges)], step + 1
            places = places[edges[places + step] == edges[places]]
        both = np.hstack(pairs)
        one, other = (gather(self.normals, side) for side in gather(faces, both))
        return Neighbours(gather(faces, both), gather(edges, both[0]), (one * other).sum(axis=0))

    @cached_property
    def parts(self) -> Ints:
        """For each face a label, which faces share if vertices connect them. -1 if it is hidden."""
        roots = components(self.edges.max(initial=-1) + 1, self.edges)
        labels = np.full(self.face_count, -1, np.int32)
        labels[self.corner_faces] = gather(roots, gather(self.edges[0], self.corner_edges))
        return labels
