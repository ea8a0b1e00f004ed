"""Surfaces of the same shape and size, found by comparing their moments.

The moments are exact integrals over the faces. So they do not depend on where a surface is, how it
is turned, or how it is divided into faces.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross
from ..geometry.rays import lengths
from ..mesh.adjacency import Topology
from ..mesh.elements import VERT
from ..numeric.arrays import Floats, Ints, distinct, gather, pair_keys, pairs_of, run_starts
from .surface import Limits, group_labels

# How far two lengths may differ. A bore of 24 facets then equals one of 64, and 10 mm not 10.2 mm.
TOLERANCE = 0.01
# What may be zero, such as the thickness of a flat, is allowed this fraction of the whole size.
_FLOOR = 0.002
_TINY = 1e-300
# Barycentric points and their weights, which integrate any cubic over a triangle exactly.
_POINTS = np.array([(1 / 3, 1 / 3, 1 / 3), (0.6, 0.2, 0.2), (0.2, 0.6, 0.2), (0.2, 0.2, 0.6)])
_WEIGHTS = np.array([-27, 25, 25, 25]) / 48


class Shapes(NamedTuple):
    """The surfaces of one mesh, sorted by their area.

    `labels` is (n,). `measures` is (7, n) lengths that describe each surface: the root of its area,
    its perimeter, its spread along each of its three principal axes, how lopsided it is, and how
    far it bulges towards its front, which tells a peg from a bore. `slack` is how far each measure
    of another surface may differ.
    """

    key: tuple[Limits, bytes]
    labels: Ints
    measures: Floats
    slack: Floats

    @property
    def nbytes(self) -> int:
        return self.labels.nbytes + self.measures.nbytes + self.slack.nbytes


def shapes_of(topology: Topology, limits: Limits, matrix: Floats) -> Shapes:
    """Return the shapes of a mesh's surfaces, as they are under a (3, 3) matrix."""
    key = limits, matrix.tobytes()
    known: Shapes | None = topology.derived.find("shapes")
    if known is not None and known.key == key:
        return known
    corner_labels = gather(group_labels(topology, limits), topology.corner_faces)
    labels = distinct(corner_labels)
    measures = _measures(topology, labels.searchsorted(corner_labels), len(labels), matrix)
    order = np.argsort(measures[0], kind="stable")
    measures = measures[:, order]
    size = lengths(measures[2:5])
    slack = TOLERANCE * np.abs(measures) + _FLOOR * size
    slack[5:] = TOLERANCE * size
    return topology.derived.keep("shapes", Shapes(key, labels[order], measures, slack))


def similar_labels(examples: Shapes, labels: Ints, among: Shapes) -> Ints:
    """Return the labels of the surfaces `among` that are like one with some `labels`."""
    is_similar = np.zeros(len(among.labels), bool)
    is_done = ~np.isin(examples.labels, labels)
    for place in np.flatnonzero(~is_done).tolist():
        if not is_done[place]:  # A drag can touch thousands of one kind, and the first will do.
            measures, slack = examples.measures[:, place], examples.slack[:, place]
            is_similar[_places_within(among, measures, slack)] = True
            is_done[_places_within(examples, measures, slack * _FLOOR)] = True
    return among.labels[is_similar]


def _places_within(shapes: Shapes, measures: Floats, slack: Floats) -> Ints:
    """Return the places of the shapes that have these (7,) measures, give or take the slack."""
    first = shapes.measures[0].searchsorted(measures[0] - slack[0])
    stop = shapes.measures[0].searchsorted(measures[0] + slack[0], side="right")
    differences = np.abs(shapes.measures[:, first:stop] - measures[:, None])
    return np.asarray(first + np.flatnonzero((differences <= slack[:, None]).all(axis=0)))


@np.errstate(all="ignore")
def _measures(topology: Topology, surfaces: Ints, count: int, matrix: Floats) -> Floats:
    """Return the (7, count) measures of `Shapes`. `surfaces` has the surface of each corner."""
    positions = np.nan_to_num(matrix @ topology.centers(VERT))
    perimeters = _perimeters(topology, positions, surfaces, count)

    triangles = topology.fan_corners()
    surfaces = surfaces[triangles[0]]
    corners = gather(positions, gather(topology.corner_vertices, triangles))
    vector_areas = np.array(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    # In the fan of a concave face some triangles lie outside, and others take them away again.
    faces = topology.corner_faces[triangles[0]]
    face_areas = np.array([np.bincount(faces, axis) for axis in vector_areas])
    signs = np.sign((vector_areas * gather(face_areas, faces)).sum(axis=0))
    areas = signs * lengths(vector_areas)
    totals = np.maximum(np.bincount(surfaces, areas, count), _TINY)

    def mean(values: Floats) -> Floats:
        """Average over each surface, given the mean over each triangle."""
        return np.asarray(np.bincount(surfaces, values * areas, count) / totals)

    centers = np.array([mean(axis) for axis in corners.mean(axis=1)])
    offsets = _POINTS @ (corners - gather(centers, surfaces)[:, None])  # (axis, point, triangle)
    covariances = np.array(
        [[mean(_WEIGHTS @ (one * other)) for one in offsets] for other in offsets]
    )
    variances = np.linalg.eigvalsh(np.nan_to_num(covariances.T)).T.clip(0)
    squares = (offsets * offsets).sum(axis=0)
    skews = np.array([mean(_WEIGHTS @ (axis * squares)) for axis in offsets])
    lopsidedness = lengths(skews) / np.maximum(variances.sum(axis=0), _TINY)
    heights = (vector_areas * offsets[:, 0]).sum(axis=0) * np.sign(np.linalg.det(matrix))
    bulges = np.bincount(surfaces, heights, count) / totals
    return np.nan_to_num([np.sqrt(totals), perimeters, *np.sqrt(variances), lopsidedness, bulges])


def _perimeters(topology: Topology, positions: Floats, surfaces: Ints, count: int) -> Floats:
    """Return the length of the edges that each surface has only once."""
    keys = np.sort(pair_keys(topology.corner_edges, surfaces))
    starts = run_starts(keys)
    edges, owners = pairs_of(keys[starts[np.diff(starts, append=len(keys)) == 1]])
    start, end = (gather(positions, vertices) for vertices in topology.edges[:, edges])
    return np.asarray(np.bincount(owners, lengths(end - start), count), np.float64)
