"""One ray through a scene: the instances along it from near to far, and the candidates in each."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import Rays, ViewRays
from ..mesh.hit_filter import Candidates, HitFilter, RayHits
from ..mesh.hits import NEARLY_TIED, each_face_once, near_to_far
from ..mesh.instances import Instance, InstanceSet
from ..mesh.numbering import instance_of, primitive_of
from ..mesh.pools import MAX_POOLED_SIZE
from ..mesh.triangles import NO_FACE
from ..numeric.arrays import CHUNK, Floats, Ints, chunks
from .candidates import instances_along, near_ray
from .many_rays import candidates_in

Vector = tuple[float, float, float]

# A ray through grass meets hundreds of boxes. After this many, the rest are searched as one batch.
MAX_ONE_BY_ONE = 16
_RAY_ZERO = np.zeros(CHUNK, np.int32)


class RayHit(NamedTuple):
    """One entry of `RayHits` in plain numbers, with the face that it selects."""

    t: float
    instance: int
    triangle: int
    face: int
    u: float
    v: float

    @property
    def barycentric(self) -> Vector:
        """The weights of the triangle's three corners."""
        return max(0.0, 1 - self.u - self.v), self.u, self.v


class Trace(NamedTuple):
    """A ray in world space, with the faces that it hit, near to far and each once.

    `is_blocked` says that it first hit a surface with no face to select, such as an occluder.
    """

    instances: InstanceSet
    origin: Vector
    direction: Vector
    hits: list[RayHit]
    triangles_tested: int
    is_blocked: bool = False

    def distance(self, hit: RayHit) -> float:
        """Return how far a hit is from the ray's origin, in world units."""
        return hit.t * math.sqrt(dot(self.direction, self.direction))

    def location(self, hit: RayHit) -> Vector:
        """Return the point of a hit, in world space."""
        (px, py, pz), (x, y, z) = self.origin, self.direction
        return px + x * hit.t, py + y * hit.t, pz + z * hit.t


class _OneRay(NamedTuple):
    """A batch of one of the rays of a view. Its origin and direction in the world are (3, 1)."""

    rays: Rays
    point: tuple[float, float]
    origin: Floats
    direction: Floats

    def in_world(self, which: Ints) -> tuple[Floats, Floats]:
        """Return the (3, 1) origin and direction, which serve for any number of candidates."""
        return self.origin, self.direction

    def in_objects(self, which: Ints, inverses: Floats, locations: Floats) -> tuple[Floats, Floats]:
        """Return the ray in the space of each of k objects, as `RayBatch` describes."""
        x, y = (np.array([value]) for value in self.point)
        return ViewRays(self.rays, lambda _: (x, y)).in_objects(which, inverses, locations)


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
    """Cast the ray at `point`. The hits must lie within the planes and the distances."""
    ray = _OneRay(rays, point, *rays.one_at(*point))
    rules = HitFilter(backfaces, planes, distances)
    found = []
    tested = 0
    limit = np.array([np.inf])
    for candidates in _candidates(instances, ray, limit):
        tested += len(candidates.ids)
        hits = rules.hits(instances, ray, candidates)
        if len(hits.t):
            found.append(hits)
            if nearest_only:
                limit[0] = min(limit[0], min(hits.t.tolist()) * (1 + NEARLY_TIED))
    hits = near_to_far(instances, RayHits.joined(found))

    listed = []
    shown = slice(1 if nearest_only else None)
    for whole_id, t, u, v in zip(*(field[shown].tolist() for field in hits[1:]), strict=True):
        number = instance_of(whole_id)
        triangle = primitive_of(whole_id)
        mesh = instances.distinct_meshes[instances.mesh_numbers[number]]
        face = mesh.faces.item(triangle) if number < instances.count else NO_FACE
        listed.append(RayHit(t, number, triangle, face, u, v))
    is_blocked = bool(listed) and listed[0].face == NO_FACE
    if len(listed) > 1 or is_blocked:
        faces = np.array([hit.face for hit in listed])
        listed = [listed[place] for place in each_face_once(hits, faces).tolist()]
    origin = tuple(ray.origin[:, 0].tolist())
    direction = tuple(ray.direction[:, 0].tolist())
    return Trace(instances, origin, direction, listed, tested, is_blocked)


def _candidates(instances: InstanceSet, ray: _OneRay, limit: Floats) -> Iterator[Candidates]:
    """Yield the triangles that the ray may hit before t = `limit[0]`, an instance at a time."""
    met = instances_along(instances, ray.origin, ray.direction)
    crowd = []
    for place, (least_t, number) in enumerate(met):
        if least_t > limit[0]:
            break
        is_crowded = place >= MAX_ONE_BY_ONE and len(met) > 4 * MAX_ONE_BY_ONE
        if is_crowded and instances.sizes[number] <= MAX_POOLED_SIZE:
            crowd.append(number)
            continue
        instance = instances[number]
        local_ray = instance.local_rays(ray.rays).one_at(*ray.point)
        near = near_ray(instance.mesh, *local_ray)
        for chunk in chunks(len(near)):
            triangles = near[chunk]
            corners = instance.mesh.corners(triangles)
            yield Candidates(
                _RAY_ZERO[: len(triangles)], instance.ids(triangles), *local_ray, corners
            )
    if crowd:
        numbers = np.array(crowd).compress(instances.placements.is_usable[crowd])
        yield from candidates_in(instances, ray, np.zeros_like(numbers), numbers, limit)


def world_normal(instance: Instance, hit: RayHit) -> Vector:
    """Return the unit normal of the whole polygon that was hit, as Blender shows it."""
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
    """Return the sum of the cross products of the edges of (axis, corner, n) triangles."""
    edges = corners[:, 1:] - corners[:, :1]
    if edges.shape[2] > 4:
        return [float(axis.sum()) for axis in cross(edges[:, 0], edges[:, 1])]
    # For a triangle or a quad, numpy's start-up would take longer than the arithmetic.
    return [sum(axis) for axis in zip(*(cross(*pair) for pair in edges.T.tolist()), strict=True)]
