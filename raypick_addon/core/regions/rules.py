"""Which of the faces that touch a region are far enough inside it."""

import numpy as np

from ..geometry.clipping import keeps
from ..geometry.view import Frustum
from ..mesh.faces import island_centers, island_numbers
from ..mesh.instances import Instance
from ..numeric.arrays import CHUNK, Ints, Mask, chunks, distinct
from ..raster.projection import Projection
from .overlap import sample_overlap
from .polygon import Polygon

RULES = ("TOUCH", "CENTER", "ENCLOSE")


def obeying(rule: str, instance: Instance, frustum: Frustum, polygon: Polygon, faces: Ints) -> Ints:
    if rule == "TOUCH" or not len(faces):
        return faces
    judge = _has_center_inside if rule == "CENTER" else _is_enclosed
    kept = []
    for chunk in chunks(len(faces), 4 * CHUNK):
        triangles = instance.mesh.triangles_of(faces[chunk])
        islands = island_numbers(instance.mesh, triangles)
        passes = judge(instance, frustum, polygon, triangles, islands)
        kept.append(distinct(instance.mesh.faces[triangles[passes[islands]]]))
    return np.concatenate(kept)


def _has_center_inside(
    instance: Instance, frustum: Frustum, polygon: Polygon, triangles: Ints, islands: Ints
) -> Mask:
    centers = instance.to_world(island_centers(instance.mesh, triangles, islands))
    passes = keeps(frustum.planes, centers)
    passes[passes] = polygon.contains(*frustum.project(centers[:, passes]))
    return passes


def _is_enclosed(
    instance: Instance, frustum: Frustum, polygon: Polygon, triangles: Ints, islands: Ints
) -> Mask:
    has_inside, has_outside = np.zeros((2, islands.max() + 1), bool)
    for pieces in Projection(instance, frustum, polygon.low, polygon.high).pieces(triangles):
        samples = sample_overlap(pieces, polygon, frustum.is_perspective)
        island = islands[triangles.searchsorted(pieces.triangles)][samples.piece]
        has_inside[island[samples.inside]] = True
        has_outside[island[~samples.inside]] = True
    return np.asarray(has_inside & ~has_outside)
