"""Which of the faces that touch a region are far enough inside it."""

import numpy as np

from ..geometry.clipping import keeps
from ..geometry.view import Frustum
from ..mesh.faces import patch_centers, patch_numbers
from ..mesh.instances import Part
from ..numeric.arrays import CHUNK, Ints, Mask, chunks, distinct
from ..raster.projection import Projection
from .overlap import probe
from .polygon import Polygon

RULES = ("TOUCH", "CENTER", "ENCLOSE")


def obeying(rule: str, part: Part, frustum: Frustum, polygon: Polygon, faces: Ints) -> Ints:
    if rule == "TOUCH" or not len(faces):
        return faces
    judge = _has_center_inside if rule == "CENTER" else _is_enclosed
    kept = []
    for chunk in chunks(len(faces), 4 * CHUNK):
        triangles = part.mesh.triangles_of(faces[chunk])
        patches = patch_numbers(part.mesh, triangles)
        passes = judge(part, frustum, polygon, triangles, patches)
        kept.append(distinct(part.mesh.faces[triangles[passes[patches]]]))
    return np.concatenate(kept)


def _has_center_inside(
    part: Part, frustum: Frustum, polygon: Polygon, triangles: Ints, patches: Ints
) -> Mask:
    centers = part.to_world(patch_centers(part.mesh, triangles, patches))
    passes = keeps(frustum.planes, centers)
    passes[passes] = polygon.contains(*frustum.project(centers[:, passes]))
    return passes


def _is_enclosed(
    part: Part, frustum: Frustum, polygon: Polygon, triangles: Ints, patches: Ints
) -> Mask:
    has_inside, has_outside = np.zeros((2, patches.max() + 1), bool)
    for pieces in Projection(part, frustum, polygon.low, polygon.high).pieces(triangles):
        probes = probe(pieces, polygon, frustum.is_perspective)
        patch = patches[triangles.searchsorted(pieces.triangles)][probes.piece]
        has_inside[patch[probes.inside]] = True
        has_outside[patch[~probes.inside]] = True
    return np.asarray(has_inside & ~has_outside)
