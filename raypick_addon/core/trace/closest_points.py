"""The closest point of a scene to each of many points, by branch and bound in the narrow trees.

One descent to a nearby leaf gives each point a first limit. The search proper then visits near
nodes first, and skips those that are further than the best triangle so far. Distances to triangles
are taken in world space, so an uneven scale changes no answer.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..mesh.instances import InstanceSet
from ..mesh.triangles import TriangleMesh
from ..numeric.arrays import (
    CHUNK,
    EPSILON,
    Floats,
    Ints,
    chunks,
    gather,
    largest,
    product,
    run_starts,
)
from .box_distance import BoxDistance, NearestChild, least_scales
from .walk import Leaves, instances_met, triangles_met

# Distances tie if they differ by less than this fraction of the coordinates.
TIE = 32 * EPSILON
# Cosines are rounded to this many steps, so that those which are equal but for rounding tie.
COSINE_STEPS = 1 << 20
# Once so many candidates have come together, all but the best of each point are dropped.
MAX_CANDIDATES = 1 << 19
# Shear loosens the bounds on distance. An instance that loses more than a tenth that way is
# searched as a copy with its matrix applied, if it is among the largest and there is room.
MAX_SHEAR_LOSS = 0.1
MIN_COPIED_SIZE, MAX_COPIES, MAX_COPIED = 256, 256, 1 << 22


class _Candidates(NamedTuple):
    """Pairs of a point and a triangle. `least` is their distance, less its rounding error."""

    rows: Ints
    ids: Ints
    least: Floats


def distances_to(instances: InstanceSet, points: Floats) -> Floats:
    """Return the distance from each of the (3, n) world points to the closest triangle."""
    distances = np.full(points.shape[1], np.inf)
    for _ in _search(instances, points, distances):
        pass
    return distances


def closest_points(
    instances: InstanceSet, points: Floats, limits: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """Find the closest triangle of each of the (3, n) world points, within its (n,) limit.

    Return the points that have one, its id, the (3, k) closest point of it and the distance.
    """
    distances = limits.astype(np.float64)
    found = [_Candidates(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0))]
    for candidates in _search(instances, points, distances):
        found.append(candidates)
        if sum(len(each.rows) for each in found) > MAX_CANDIDATES:
            found = [_best_of(instances, points, distances, found)]
    rows, ids, _ = _best_of(instances, points, distances, found)
    locations = gather(points, rows)
    if len(rows):
        locations += _offsets(locations, instances.world_corners(ids))[0]
    return rows, ids, locations, gather(distances, rows)


def _search(instances: InstanceSet, points: Floats, distances: Floats) -> Iterator[_Candidates]:
    """Lower each distance to that of the closest triangle, and yield all that may be the one.

    Triangles with no area are passed over, as they are by rays.
    """
    searched = instances.derived.get("unsheared", lambda: _Unsheared(instances)).copy or instances
    for predicate in (NearestChild, BoxDistance):
        for rows, _, ids, corners in _leaves(searched, points, distances, predicate):
            offsets, rounding = _offsets(gather(points, rows), searched.to_world(ids, corners))
            found = lengths(offsets)
            np.minimum.at(distances, rows, np.fmin(found, np.inf))
            least = found - rounding
            near = np.flatnonzero(least <= gather(distances, rows))
            yield _Candidates(gather(rows, near), gather(ids, near), gather(least, near))


def _leaves(
    instances: InstanceSet, points: Floats, limits: Floats, predicate: type[BoxDistance]
) -> Iterator[Leaves]:
    """Yield the triangles that a predicate reaches. The caller lowers the limits in between."""
    placed = instances.placements
    everyone = np.arange(len(limits), dtype=np.int32)

    def in_world(_box: Floats) -> BoxDistance:
        return predicate(points, np.ones((3, 1)), limits, everyone)

    def in_objects(rows: Ints, numbers: Ints, _boxes: Floats) -> BoxDistance:
        inverses, locations = placed.inverses(numbers)
        sizes, shear = least_scales(gather(placed.rows, numbers))
        local = product(inverses, gather(points, rows) - locations)
        return predicate(local, sizes * shear, limits, rows)

    for rows, numbers in instances_met(instances, everyone, in_world):
        for _, leaves in triangles_met(instances, rows, numbers, in_objects, predicate.bvh_of):
            yield leaves


@np.errstate(all="ignore")
def _offsets(points: Floats, corners: Floats) -> tuple[Floats, Floats]:
    """Return the (3, n) vectors from points to the closest points of (axis, corner, n) triangles.

    That is the foot of the perpendicular if it lies inside, and else the closest point of an edge.
    It is NaN if the triangle has no area. Also return the (n,) rounding errors of the vectors.
    """
    a, b, c = corners.transpose(1, 0, 2)
    edges = b - a, c - b, a - c
    normals = np.array(cross(edges[0], edges[1]))
    offsets = np.zeros_like(points)
    least, longest = np.full(points.shape[1], np.inf), np.zeros(points.shape[1])
    is_inside = np.ones(points.shape[1], bool)
    for corner, edge in zip((a, b, c), edges, strict=True):
        start = corner - points
        is_inside &= dot(cross(start, edge), normals) > 0
        square = dot(edge, edge)
        longest = np.maximum(longest, square)
        start -= (dot(start, edge) / square).clip(-1, 0) * edge
        square = dot(start, start)
        offsets = np.where(square < least, start, offsets)
        least = np.minimum(least, square)
    squares = dot(normals, normals)
    offsets = np.where(is_inside, normals * (dot(normals, a - points) / squares), offsets)
    rounding = TIE * (largest(np.abs(a)) + np.sqrt(longest))
    offsets[:, np.flatnonzero(squares <= rounding * rounding * longest)] = np.nan
    return offsets, rounding + TIE * largest(np.abs(points))


def _best_of(
    instances: InstanceSet, points: Floats, distances: Floats, parts: list[_Candidates]
) -> _Candidates:
    """Keep the closest triangle of each point. A tie goes by `_ranks`, and then to the lower id."""
    rows, ids, least = map(np.concatenate, zip(*parts, strict=True))
    near = np.flatnonzero(least <= gather(distances, rows))
    rows, ids, least = rows[near], ids[near], least[near]
    ranks = np.empty(len(rows), np.int64)
    for chunk in chunks(len(rows), CHUNK // 4):
        ranks[chunk] = _ranks(gather(points, rows[chunk]), instances.world_corners(ids[chunk]))
    order = np.lexsort((ids, -ranks, rows))
    best = order[run_starts(rows[order])]
    return _Candidates(rows[best], ids[best], least[best])


@np.errstate(all="ignore")
def _ranks(points: Floats, corners: Floats) -> Ints:
    """Rank triangles that meet at their closest point, by how well they show the point's side.

    At a vertex, the triangles of the edge that leans most towards the point come first. Of those it
    is the one that is seen most squarely, and then the one that is seen from the front. So the
    winner faces the point exactly if the point is in front of the surface.
    """
    offsets, rounding = _offsets(points, corners)
    distances = lengths(offsets)
    to_points = -offsets / distances
    spokes = corners - (points + offsets)[:, None]
    sizes = lengths(spokes)
    leans = np.where(sizes > rounding, dot(spokes, to_points[:, None]) / sizes, -1).max(axis=0)
    normals = np.array(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    facing = dot(normals, to_points) / lengths(normals)
    lean, squareness = np.rint(np.array([leans + 1, np.abs(facing)]) * COSINE_STEPS)
    ranks = (lean * 2 * COSINE_STEPS + squareness) * 2 + (facing > 0)
    return np.where(distances > rounding, ranks, 0).astype(np.int64)


class _Applied(NamedTuple):
    """A mesh with a (3, 3) matrix applied. The original keeps it, for later searches."""

    linear: Floats
    mesh: TriangleMesh

    @property
    def nbytes(self) -> int:
        return self.mesh.nbytes


class _Unsheared:
    """`copy` is a scene with the same ids and no large sheared instance, if there is one."""

    @np.errstate(all="ignore")
    def __init__(self, instances: InstanceSet) -> None:
        placed = instances.placements
        numbers = np.flatnonzero(placed.is_usable & (instances.sizes >= MIN_COPIED_SIZE))
        numbers = numbers[least_scales(gather(placed.rows, numbers))[1] < 1 - MAX_SHEAR_LOSS]
        numbers = numbers[np.argsort(-instances.sizes[numbers], kind="stable")][:MAX_COPIES]
        sizes = instances.sizes[numbers]
        numbers = numbers[np.cumsum(sizes, dtype=np.int64) - sizes < MAX_COPIED]
        matrices = instances.matrices[numbers]
        meshes = []
        copies_made: dict[TriangleMesh, int] = {}
        for number, matrix in zip(numbers.tolist(), matrices, strict=True):
            mesh, linear = instances[number].mesh, instances[number].matrix[:3, :3].copy()
            copies_made[mesh] = copies_made.get(mesh, 0) + 1
            name = "applied", copies_made[mesh]
            known: _Applied | None = mesh.derived.find(name)
            if known is None or not np.array_equal(known.linear, linear):
                known = mesh.derived.keep(name, _Applied(linear, mesh.transformed(linear)))
            meshes.append(known.mesh)
            matrix[:3, :3] = np.eye(3)
        self.copy = instances.replacing(numbers, meshes, matrices) if meshes else None

    @property
    def nbytes(self) -> int:
        return self.copy.nbytes if self.copy else 0
