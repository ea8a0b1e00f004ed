"""Where points of a mesh are at another moment, when that mesh has moved or deformed."""

import numpy as np

from ..numeric.arrays import Floats, Ints, gather, pair_keys
from .thickened import Thickened
from .triangles import TriangleMesh

# Meshes with as many vertices have the same ones if they share this fraction of their triangles'
# edges. Diagonals may flip, and are at most two thirds. A mesh that is made anew shares hardly any.
MIN_SHARED_EDGES = 0.25
# So many triangles are looked at to tell.
SAMPLE_SIZE = 1000


def have_same_vertices(one: TriangleMesh, other: TriangleMesh) -> bool:
    """Return whether `carried` can follow points from one mesh to the other."""
    if one is other:
        return True
    if isinstance(one, Thickened) or isinstance(other, Thickened):
        return type(one) is type(other)
    if len(one.rows) != len(other.rows):
        return False
    if np.array_equal(one.triangles, other.triangles):
        return True
    sample = _edges(one.triangles[:, :: one.count // SAMPLE_SIZE + 1])
    return bool(np.isin(sample, _edges(other.triangles)).mean() >= MIN_SHARED_EDGES)


def _edges(triangles: Ints) -> Ints:
    following = triangles[[1, 2, 0]]
    return pair_keys(np.minimum(triangles, following), np.maximum(triangles, following)).ravel()


def carried(mesh: TriangleMesh, triangles: Ints, weights: Floats, other: TriangleMesh) -> Floats:
    """Return the (3, n) places in `other` of points with (corner, n) weights on some triangles.

    A point on a hair or a sphere moves with its axis, and is NaN if the other mesh lacks that.
    """
    vertices = gather(mesh.triangles, triangles)
    if not (isinstance(mesh, Thickened) and isinstance(other, Thickened)):
        return np.asarray((other.points(vertices) * weights).sum(axis=1))
    faces = gather(mesh.faces, triangles)
    fractions = np.nan_to_num((mesh.fractions(vertices) * weights).sum(axis=0))
    offsets = (mesh.points(vertices) * weights).sum(axis=1) - mesh.centers(faces, fractions)
    counterparts = mesh.counterparts(faces, other)
    moved = other.centers(np.maximum(counterparts, 0), fractions) + offsets
    return np.where(counterparts >= 0, moved, np.nan)
