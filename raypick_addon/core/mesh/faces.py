"""Faces as wholes, made up from their triangles."""

import numpy as np

from ..numeric.arrays import Floats, Ints, distinct, run_starts
from .triangles import TriangleMesh


def island_numbers(mesh: TriangleMesh, triangles: Ints) -> Ints:
    """Number the connected pieces of each face: a Mirror or an Array draws one face as several."""
    faces = mesh.faces[triangles].astype(np.int64)
    if not mesh.is_cage:
        return np.cumsum(np.diff(faces, prepend=faces[:1]) != 0, dtype=np.int64)
    keys = faces * mesh.positions.shape[1] + mesh.triangles.take(triangles, axis=1)
    nodes = distinct(keys.ravel()).searchsorted(keys)
    roots = np.arange(nodes.max(initial=-1) + 1)
    while True:
        corners = roots[nodes]
        lowest = corners.min(axis=0)
        if (corners == lowest).all():
            return distinct(lowest).searchsorted(lowest)
        np.minimum.at(roots, corners.ravel(), np.tile(lowest, 3))
        while not np.array_equal(further := roots[roots], roots):
            roots = further


def island_centers(mesh: TriangleMesh, triangles: Ints, islands: Ints) -> Floats:
    """The mean of each island's vertices, which is what Blender calls a face's centre."""
    vertex_count = mesh.positions.shape[1]
    keys = distinct(
        (islands.astype(np.int64) * vertex_count + mesh.triangles.take(triangles, axis=1)).ravel()
    )
    owner, vertices = np.divmod(keys, vertex_count)
    sums = [np.bincount(owner, axis[vertices]) for axis in mesh.positions]
    return np.array(sums) / np.bincount(owner)


def outline(mesh: TriangleMesh, triangles: slice) -> Ints:
    """The edges, (end, n), that only one of the triangles has."""
    vertices = mesh.triangles[:, triangles]
    following = vertices[[1, 2, 0]]
    ends = np.array([np.minimum(vertices, following), np.maximum(vertices, following)])
    ends = ends.reshape(2, -1)
    if vertices.shape[1] == 1:
        return ends
    keys = ends[0].astype(np.int64) * mesh.positions.shape[1] + ends[1]
    order = keys.argsort()
    starts = run_starts(keys[order])
    alone = starts[np.diff(starts, append=len(keys)) == 1]
    # A face that a modifier has closed into a solid has no border, so show all its edges.
    return ends[:, order[alone if len(alone) else starts]]
