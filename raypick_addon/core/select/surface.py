"""The faces around one face, as far as they make one surface."""

import math
from typing import NamedTuple

import numpy as np

from ..mesh.adjacency import Topology, components
from ..numeric.arrays import Ints, gather

DELIMITERS = "MATERIAL", "SHARP", "SEAM"
# Normals are in float32, and yet a flat must be one surface at an angle of zero.
_ROUNDING = 3e-7


class Limits(NamedTuple):
    """In radians: `crease` between neighbours, and `spread` from the first face."""

    is_linked: bool
    crease: float
    spread: float
    delimit: tuple[str, ...]

    @property
    def has_spread(self) -> bool:
        return self.spread < math.pi - _ROUNDING


def _labels(topology: Topology, limits: Limits, first: int) -> Ints:
    faces, edges, cosines = topology.neighbours
    is_open = cosines >= math.cos(limits.crease) - _ROUNDING
    if limits.has_spread:
        is_within = (
            topology.normals[:, first] @ topology.normals >= math.cos(limits.spread) - _ROUNDING
        )
        is_open &= gather(is_within, faces).all(axis=0)
    if "MATERIAL" in limits.delimit:
        is_open &= np.equal(*gather(topology.materials, faces))
    for name in topology.marks.keys() & limits.delimit:
        is_open &= ~gather(topology.marks[name], edges)
    return components(topology.face_count, faces.compress(is_open, axis=1))


def surface_around(topology: Topology, face: int, limits: Limits) -> Ints:
    if limits.is_linked:
        labels = topology.parts
    elif limits.has_spread:
        labels = _labels(topology, limits, face)
    else:  # Then one labelling serves every face.
        if topology.last_labels is None or topology.last_labels[0] != limits:
            topology.last_labels = limits, _labels(topology, limits, face)
        labels = topology.last_labels[1]
    return np.flatnonzero(labels == labels[face]).astype(np.int32)
