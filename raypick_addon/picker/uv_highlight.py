"""What a UV editor shows of some elements, as layers in the plane z = 0."""

import numpy as np
from mathutils.geometry import tessellate_polygon

from ..core.mesh.adjacency import Topology
from ..core.mesh.elements import EDGE, FACE, Kind, Selection
from ..core.numeric.arrays import Floats, Ints, run_starts
from ..scene.modes import Mode
from ..scene.owners import Targets
from .highlight import Layer

# UVs count as joined if they round to the same multiple of this.
_GRID = 1e-5


def layers(mode: Mode, targets: Targets, taken: list[Selection]) -> list[Layer]:
    found = []
    for kind, by_instance in taken:
        for instance, indices in by_instance.items():
            if len(indices) and mode.shows_in_uv_editor(targets, instance):
                topology = mode.topology(targets, instance)
                corners = topology.corners_at(kind).of(indices)[1]
                faces = topology.corner_faces[corners]
                corners = corners[mode.are_in_uv_editor(targets, instance, faces)]
                if len(corners) and topology.uvs is not None:
                    found.append(_layer(topology, topology.uvs, kind, corners))
    return found


def _layer(topology: Topology, uvs: Floats, kind: Kind, corners: Ints) -> Layer:
    triangles, lines, points = np.empty((3, 0), int), np.empty((2, 0), int), corners[:0]
    if kind == FACE:
        triangles, lines = _triangles(topology, uvs, corners), _border(topology, uvs, corners)
    elif kind == EDGE:
        lines = np.array([corners, topology.next_corners()[corners]])
    else:
        points = corners
    return Layer(kind, _in_plane(uvs[triangles]), _in_plane(uvs[lines]), _in_plane(uvs[points]))


def _in_plane(uvs: Floats) -> Floats:
    """Turn (..., 2) UVs into (3, ...) points."""
    return np.array([uvs[..., 0], uvs[..., 1], np.zeros(uvs.shape[:-1])])


def _triangles(topology: Topology, uvs: Floats, corners: Ints) -> Ints:
    """Return (3, n) corners that fill some faces, given all their corners in order."""
    starts = run_starts(topology.corner_faces[corners])
    sizes = np.diff(starts, append=len(corners))
    firsts = corners[starts]
    found = [firsts[sizes <= 4] + [[0], [1], [2]], firsts[sizes == 4] + [[0], [2], [3]]]
    for first, size in zip(firsts[sizes > 4].tolist(), sizes[sizes > 4].tolist(), strict=True):
        outline = uvs[first : first + size].tolist()
        found.append(first + np.array(tessellate_polygon([outline]), int).reshape(-1, 3).T)
    return np.hstack(found)


def _border(topology: Topology, uvs: Floats, corners: Ints) -> Ints:
    """Return the (2, n) corners of the sides that no other of the faces shares in the UV map."""
    sides = np.array([corners, topology.next_corners()[corners]])
    middles = np.round((uvs[sides[0]] + uvs[sides[1]]) / _GRID)
    keys = np.vstack([middles.T, topology.corner_edges[corners]])
    order = np.lexsort(keys)
    is_like_next = (np.diff(keys[:, order]) == 0).all(axis=0)
    is_shared = np.append(is_like_next, False) | np.append(False, is_like_next)
    return sides[:, order[~is_shared]]
