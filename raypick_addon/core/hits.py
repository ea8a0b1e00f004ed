"""One ray through a stage."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Floats, chunks
from .clipping import unclipped
from .rays import Rays, lengths
from .stage import Part, Stage
from .triangle import cross, intersect

Vector = tuple[float, float, float]


class RayHit(NamedTuple):
    """Hits sort near to far; ties go to the earlier part, then to the earlier face."""

    t: float
    part: int
    triangle: int
    face: int
    u: float
    v: float


class Trace(NamedTuple):
    """A ray in world space, with the faces that it met, near to far and each once."""

    origin: Floats
    direction: Floats
    hits: list[RayHit]
    triangles_tested: int

    def distance(self, hit: RayHit) -> float:
        return hit.t * float(lengths(self.direction))

    def location(self, hit: RayHit) -> Vector:
        x, y, z = (self.origin + self.direction * hit.t).tolist()
        return x, y, z


def trace(
    stage: Stage,
    rays: Rays,
    point: tuple[float, float],
    planes: Floats,
    *,
    backfaces: bool = True,
    nearest_only: bool = False,
) -> Trace:
    origin, direction = rays.at(*point)
    hits: list[RayHit] = []
    tested = 0
    for enter, number in stage.along_ray(origin, direction):
        if nearest_only and hits and hits[0].t < enter:
            break
        part = stage.part(number)
        local_origin, local_direction = part.local_rays(rays).at(*point)
        candidates = part.mesh.near_ray(local_origin, local_direction)
        tested += len(candidates)
        for chunk in chunks(len(candidates)):
            triangles = candidates[chunk]
            corners = part.mesh.corners(triangles)
            found = intersect(local_origin, local_direction, corners, backfaces)
            found = unclipped(found, origin, direction, planes)
            if nearest_only and len(found.t) > 8:
                found = found.only(np.lexsort((triangles[found.index], found.t))[:1])
            triangles = triangles[found.index]
            fields = found.t, triangles, part.mesh.faces[triangles], found.u, found.v
            rows = zip(*(field.tolist() for field in fields), strict=True)
            hits.extend(RayHit(t, number, *rest) for t, *rest in rows)
        if nearest_only and hits:
            hits = [min(hits)]
    return Trace(origin[:, 0], direction[:, 0], list(_each_face_once(sorted(hits))), tested)


def _each_face_once(hits: list[RayHit]) -> Iterator[RayHit]:
    seen = set()
    for hit in hits:
        if (hit.part, hit.face) not in seen:
            seen.add((hit.part, hit.face))
            yield hit


def world_normal(part: Part, hit: RayHit) -> Vector:
    """The normal of the whole polygon that was hit, which is the one that Blender shows."""
    mesh = part.mesh
    span = mesh.span_of(hit.face)
    corners = mesh.corners(span)
    if mesh.is_cage:
        corners = corners[:, :, mesh.polygons[span] == mesh.polygons[hit.triangle]]
    normal = _area_vector(corners)
    if not any(normal):  # The halves of a bow tie cancel.
        normal = _area_vector(mesh.corners(slice(hit.triangle, hit.triangle + 1)))
    x, y, z = (normal @ part.inverse).tolist()
    length = math.hypot(x, y, z)
    return x / length, y / length, z / length


def _area_vector(corners: Floats) -> Floats:
    edges = corners[:, 1:] - corners[:, :1]
    return np.asarray(np.array(cross(edges[:, 0], edges[:, 1])).sum(axis=1))
