"""One ray through a set of instances."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..geometry.clipping import keeps_point
from ..geometry.intersector import Intersections, cross, dot, intersect
from ..geometry.rays import Rays
from ..mesh.instances import Instance, InstanceSet
from ..mesh.triangles import NO_FACE
from ..numeric.arrays import Floats, Ints, chunks
from .candidates import near_ray

Vector = tuple[float, float, float]


class RayHit(NamedTuple):
    """Hits sort near to far; ties go to the earlier instance, then to the earlier face."""

    t: float
    instance: int
    triangle: int
    face: int
    u: float
    v: float

    @property
    def barycentric(self) -> Vector:
        return max(0.0, 1 - self.u - self.v), self.u, self.v


class Trace(NamedTuple):
    """A ray in world space, with the faces that it met, near to far and each once.

    `is_blocked` says that before them all it met a surface with no face to select.
    """

    instances: InstanceSet
    origin: Vector
    direction: Vector
    hits: list[RayHit]
    triangles_tested: int
    is_blocked: bool = False

    def distance(self, hit: RayHit) -> float:
        return hit.t * math.sqrt(dot(self.direction, self.direction))

    def location(self, hit: RayHit) -> Vector:
        (px, py, pz), (x, y, z) = self.origin, self.direction
        return px + x * hit.t, py + y * hit.t, pz + z * hit.t


def trace(
    instances: InstanceSet,
    rays: Rays,
    point: tuple[float, float],
    planes: Floats,
    *,
    backfaces: bool = True,
    nearest_only: bool = False,
    distances: tuple[float, float] | None = None,
) -> Trace:
    origin, direction = rays.one_at(*point)
    ray = Trace(instances, tuple(origin[:, 0].tolist()), tuple(direction[:, 0].tolist()), [], 0)
    limits = planes.tolist()
    hits: list[RayHit] = []
    tested = 0
    for least_t, number in instances.along_ray(origin, direction):
        if nearest_only and hits and hits[0].t < least_t:
            break
        instance = instances[number]
        local_ray = instance.local_rays(rays).one_at(*point)
        candidates = near_ray(instance.mesh, *local_ray)
        tested += len(candidates)
        for chunk in chunks(len(candidates)):
            triangles = candidates[chunk]
            found = intersect(*local_ray, instance.mesh.corners(triangles), backfaces)
            for hit in _near_to_far(found, triangles, instance, number):
                if keeps_point(limits, ray.location(hit)) and (
                    not distances or distances[0] <= ray.distance(hit) <= distances[1]
                ):
                    hits.append(hit)
                    if nearest_only:
                        hits = [min(hits)]
                        break
    hits.sort()
    is_blocked = bool(hits) and hits[0].face == NO_FACE
    return Trace(
        instances, ray.origin, ray.direction, list(_each_face_once(hits)), tested, is_blocked
    )


def _near_to_far(
    found: Intersections, triangles: Ints, instance: Instance, number: int
) -> Iterator[RayHit]:
    triangles = triangles[found.index]
    for i in np.lexsort((triangles, found.t)).tolist():
        triangle = triangles.item(i)
        face = NO_FACE if instance.is_occluder else instance.mesh.faces.item(triangle)
        yield RayHit(
            found.t.item(i) + instance.offset,
            number,
            triangle,
            face,
            found.u.item(i),
            found.v.item(i),
        )


def _each_face_once(hits: list[RayHit]) -> Iterator[RayHit]:
    seen = set()
    for hit in hits:
        if hit.face != NO_FACE and (hit.instance, hit.face) not in seen:
            seen.add((hit.instance, hit.face))
            yield hit


def world_normal(instance: Instance, hit: RayHit) -> Vector:
    """The normal of the whole polygon that was hit, which is the one that Blender shows."""
    mesh = instance.mesh
    span = mesh.span_of(hit.face)
    corners = mesh.corners(span)
    if mesh.is_cage:
        corners = corners[:, :, mesh.polygons[span] == mesh.polygons[hit.triangle]]
    normal = _area_vector(corners)
    if not any(normal):  # The halves of a bow tie cancel.
        normal = _area_vector(mesh.corners(slice(hit.triangle, hit.triangle + 1)))
    x, y, z = (dot(normal, column) for column in instance.inverse.T.tolist())
    length = math.hypot(x, y, z)
    return x / length, y / length, z / length


def _area_vector(corners: Floats) -> list[float]:
    edges = corners[:, 1:] - corners[:, :1]
    if edges.shape[2] > 4:
        return [float(axis.sum()) for axis in cross(edges[:, 0], edges[:, 1])]
    # For a triangle or a quad, numpy's start-up would take longer than the arithmetic.
    return [sum(axis) for axis in zip(*(cross(*pair) for pair in edges.T.tolist()), strict=True)]
