"""Chains: runs of sharp or boundary edges, which end at a corner or a fork."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.rays import lengths
from ..mesh.adjacency import Topology, components
from ..mesh.elements import EDGE, VERT
from ..numeric.arrays import Floats, Ints, Mask, gather, run_starts
from .surface import COSINE_ROUNDING, crease_cosines

# A chain ends where it turns by more than this. So it goes around an octagon, but not a hexagon.
CORNER = math.radians(50)
# A third edge makes a fork only if it is at least this fraction as sharp as the chain. The facets
# of a coarse bore meet at an angle too, and must not cut its rim into pieces.
FORK_FRACTION = 0.49
# How sharp a boundary, a loose edge or one that is marked sharp counts at the least.
_RIGHT_ANGLE = math.pi / 2


class _Chains(NamedTuple):
    """The label of each edge, for the angle that was last asked for."""

    crease: float
    labels: Ints

    @property
    def nbytes(self) -> int:
        return self.labels.nbytes


def chain_labels(topology: Topology, crease: float) -> Ints:
    """Return a label for each edge, which is the same along a chain, and -1 if it is in none.

    An edge is sharp if its faces meet at more than `crease` radians, or if it is marked so.
    """
    known: _Chains | None = topology.derived.find("chains")
    if known is None or known.crease != crease:
        known = topology.derived.keep("chains", _Chains(crease, _labels(topology, crease)))
    return known.labels


def _labels(topology: Topology, crease: float) -> Ints:
    cosines = _edge_cosines(topology)
    is_always_sharp = np.bincount(topology.corner_edges, minlength=len(cosines)) != 2
    is_always_sharp |= topology.marks.get("SHARP", False)
    is_sharp = is_always_sharp | (cosines < math.cos(crease) - COSINE_ROUNDING)
    sharp = np.flatnonzero(is_sharp & topology.is_shown[EDGE])
    angles = np.arccos(cosines[sharp].clip(-1, 1))
    angles = np.maximum(angles, _RIGHT_ANGLE * is_always_sharp[sharp])
    labels = np.full(len(cosines), -1, np.int32)
    labels[sharp] = components(len(sharp), _links(topology, sharp, angles))
    return labels


def _edge_cosines(topology: Topology) -> Floats:
    """Return the cosine of the angle between each edge's faces, even if one of them is flipped."""
    corners, _, edges = topology.neighbours
    is_flipped = np.equal(*gather(topology.corner_vertices, corners))
    cosines = np.ones(topology.count(EDGE))
    cosines[edges] = np.where(is_flipped, -1, 1) * crease_cosines(topology)
    return cosines


def _links(topology: Topology, sharp: Ints, angles: Floats) -> Ints:
    """Return the (2, n) places in `sharp` of the pairs of edges that continue each other."""
    # List both ends of each edge by their vertex, with the sharpest edge of a vertex first.
    ends = topology.edges[:, sharp]
    order = np.lexsort((-np.tile(angles, 2), ends.ravel()))
    vertices, far_vertices = ends.ravel()[order], ends[::-1].ravel()[order]
    places = np.tile(np.arange(len(sharp)), 2)[order]
    firsts = run_starts(vertices)
    counts = np.diff(firsts, append=len(vertices))
    firsts, counts = firsts[counts >= 2], counts[counts >= 2]

    third_angles = np.where(counts > 2, angles[places.take(firsts + 2, mode="clip")], 0)
    is_fork = third_angles >= FORK_FRACTION * angles[places[firsts + 1]]
    is_corner = _are_corners(
        topology, far_vertices[firsts], vertices[firsts], far_vertices[firsts + 1]
    )
    firsts = firsts[~(is_fork | is_corner)]
    return np.array([places[firsts], places[firsts + 1]])


def _are_corners(topology: Topology, before: Ints, vertices: Ints, after: Ints) -> Mask:
    """Return whether the way over each three vertices turns by more than `CORNER`."""
    start, middle, end = (
        gather(topology.centers(VERT), each) for each in (before, vertices, after)
    )
    first, second = middle - start, end - middle
    straightest = lengths(first) * lengths(second)
    return np.asarray((first * second).sum(axis=0) < math.cos(CORNER) * straightest)
