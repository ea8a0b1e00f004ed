"""Groups of faces: surfaces, linked parts, UV islands and materials, by connected components."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..mesh.adjacency import Topology, components
from ..mesh.elements import EDGE, FACE, VERT
from ..numeric.arrays import Floats, Ints, Mask, distinct, gather, pair_keys, pairs_of, run_starts

DELIMITERS = "MATERIAL", "SHARP", "SEAM"
# Normals are in float32, and yet a flat must be one surface at an angle of zero.
COSINE_ROUNDING = 3e-7
# UVs that are this close count as joined, as in Blender.
_UV_TOLERANCE = 1e-4


class Limits(NamedTuple):
    """What makes faces one group.

    That is being connected by vertices if `is_linked`, or what `same` names. Otherwise it is being
    one surface: `crease` is the largest angle between neighbours, and `spread` the largest from the
    first face, in radians. `delimit` holds the `DELIMITERS` at which a surface also ends.
    """

    is_linked: bool
    crease: float
    spread: float
    delimit: tuple[str, ...]
    same: Literal["UV_ISLAND", "MATERIAL"] | None = None

    @property
    def is_by_angle(self) -> bool:
        """Whether the groups are surfaces, which `crease` and `spread` apply to."""
        return not (self.is_linked or self.same)

    @property
    def has_spread(self) -> bool:
        """Whether a group depends on the face that it starts from."""
        return self.is_by_angle and self.spread < math.pi - COSINE_ROUNDING


class _Labels(NamedTuple):
    """The label of each face under the limits that were last asked for."""

    limits: Limits
    labels: Ints

    @property
    def nbytes(self) -> int:
        return self.labels.nbytes


def group_labels(topology: Topology, limits: Limits, first: int | None = None) -> Ints:
    """Return a label for each face, which is the same within a group, and -1 if it is hidden.

    The spread is measured from the face `first`, and does not apply without one.
    """
    if limits.has_spread and first is not None:
        return _labels(topology, limits, first)
    known: _Labels | None = topology.derived.find("labels")
    if known is None or known.limits != limits:
        known = topology.derived.keep("labels", _Labels(limits, _labels(topology, limits, None)))
    return known.labels


def surface_around(topology: Topology, face: int, limits: Limits) -> Ints:
    """Return the sorted faces of the group that a face belongs to."""
    labels = group_labels(topology, limits, face)
    if labels[face] < 0:
        return np.array([face], np.int32)
    return np.flatnonzero(labels == labels[face]).astype(np.int32)


def whole_groups(labels: Ints, touched: Ints, enclosed: Ints | None = None) -> Ints:
    """Return the sorted members of each group that has one of the elements `touched`.

    With `enclosed`, a group counts only if all of its members are among those.
    """
    is_taken = np.zeros(labels.max(initial=0) + 2, bool)  # The last flag is for the label -1.
    is_taken[labels[touched]] = True
    if enclosed is not None:
        is_taken[np.delete(labels, enclosed)] = False
    is_taken[-1] = False
    return np.flatnonzero(is_taken[labels])


def edges_of_groups(topology: Topology, faces: Ints, limits: Limits) -> Ints:
    """Return the sorted edges that stand for whole groups: their borders, or all of a part."""
    places, edges = topology.incidence(FACE, EDGE).of(faces)
    if limits.is_linked:
        return distinct(edges)
    labels = gather(group_labels(topology, limits), faces)
    keys = np.sort(pair_keys(edges, gather(labels, places)))
    starts = run_starts(keys)
    return distinct(pairs_of(keys[starts[np.diff(starts, append=len(keys)) == 1]])[0])


def _labels(topology: Topology, limits: Limits, first: int | None) -> Ints:
    """Compute what `group_labels` returns."""
    if limits.same == "MATERIAL":
        labels = np.maximum(topology.materials, 0)
    elif limits.is_linked:
        roots = components(topology.count(VERT), topology.edges[:, topology.is_shown[EDGE]])
        labels = np.zeros(topology.face_count, np.int32)
        labels[topology.corner_faces] = gather(roots, topology.corner_vertices)
    else:
        is_open = _share_uvs(topology) if limits.same else _are_smooth(topology, limits, first)
        labels = components(topology.face_count, topology.neighbours.faces.compress(is_open, 1))
    return np.where(topology.is_shown[FACE], labels, np.int32(-1))


def _are_smooth(topology: Topology, limits: Limits, first: int | None) -> Mask:
    """Return, for each pair of neighbours, whether a surface goes on from one to the other."""
    _, faces, edges = topology.neighbours
    is_open: Mask = crease_cosines(topology) >= math.cos(limits.crease) - COSINE_ROUNDING
    if first is not None:
        normals = _normals(topology)
        is_within = normals[:, first] @ normals >= math.cos(limits.spread) - COSINE_ROUNDING
        is_open &= gather(is_within, faces).all(axis=0)
    if "MATERIAL" in limits.delimit:
        is_open &= np.equal(*gather(topology.materials, faces))
    for name in topology.marks.keys() & limits.delimit:
        is_open &= ~gather(topology.marks[name], edges)
    return is_open


def crease_cosines(topology: Topology) -> Floats:
    """Return, for each pair of neighbours, the cosine of the angle between their normals."""

    def build() -> Floats:
        one, other = (gather(_normals(topology), faces) for faces in topology.neighbours.faces)
        return np.asarray((one * other).sum(axis=0))

    return topology.derived.get("cosines", build)


def _normals(topology: Topology) -> Floats:
    return topology.derived.get("filled normals", lambda: _filled_normals(topology))


def _filled_normals(topology: Topology) -> Floats:
    """Give each triangle with no area the normal of the neighbour across its longest edge.

    It then belongs to the flat that it lies in, and yet does not join the two sides of a crease.
    Quads with no area, which an extrusion by zero leaves, stay apart as they do in Blender.
    """
    is_missing = np.asarray(~topology.normals.any(axis=0))
    if not is_missing.any():
        return topology.normals
    normals = topology.normals.copy()
    _, faces, edges = topology.neighbours
    is_left_out = is_missing & (topology.incidence(FACE, VERT).counts != 3)
    has_taker, is_barred = (gather(flags, faces).any(axis=0) for flags in (is_missing, is_left_out))
    pairs = np.flatnonzero(has_taker & ~is_barred)
    start, end = topology.positions[:, topology.edges[:, edges[pairs]]].transpose(1, 0, 2)
    one, other = faces[:, pairs[np.argsort(np.linalg.norm(end - start, axis=0), kind="stable")]]
    while (is_rim := is_missing[one] != is_missing[other]).any():
        takers = np.where(is_missing[one], one, other)[is_rim]
        givers = np.where(is_missing[one], other, one)[is_rim]
        normals[:, takers] = normals[:, givers]  # The last write, of the longest edge, stays.
        is_missing[takers] = False
    return normals


def has_uv_islands(topology: Topology) -> bool:
    """Return whether a mesh has a UV map, or else seams that would split it into islands."""
    return topology.uvs is not None or bool(np.any(topology.marks.get("SEAM", False)))


def _share_uvs(topology: Topology) -> Mask:
    """Return, for each pair of neighbours, whether they are joined in the UV map too.

    A mesh that has no UV map yet is split at its seams, as unwrapping will split it.
    """
    (one, other), _, edges = topology.neighbours
    if topology.uvs is None:
        return ~topology.marks.get("SEAM", np.zeros(topology.count(EDGE), bool))[edges]
    uvs = topology.uvs
    following = topology.next_corners()
    is_parallel = topology.corner_vertices[one] == topology.corner_vertices[other]
    at_start = uvs[one] - uvs[np.where(is_parallel, other, following[other])]
    at_end = uvs[following[one]] - uvs[np.where(is_parallel, following[other], other)]
    return np.asarray(np.maximum(np.abs(at_start), np.abs(at_end)).max(axis=1) < _UV_TOLERANCE)
