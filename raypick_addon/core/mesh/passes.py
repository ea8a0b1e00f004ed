"""The passes of a batch of hits: locations, normals, barycentric coordinates and attributes.

Hits are grouped by mesh, and each pass is computed a group at a time.
"""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..numeric.arrays import Floats, Ints, chunks, gather, grouped, product, run_starts
from .flow import carried, have_same_vertices
from .hits import Hits
from .instances import InstanceSet
from .numbering import NOTHING
from .thickened import Thickened
from .triangles import TriangleMesh

HITS_AT_ONCE = 1 << 14


class Attribute(NamedTuple):
    """An attribute of one mesh. `values` is (width, k).

    `indices` leads from each triangle into `values`. It is (3, n) for one value at each corner, or
    (1, n) for one on the whole triangle. Discrete values come from the nearest corner, and are not
    interpolated.
    """

    values: Floats
    indices: Ints
    is_discrete: bool = False
    is_normal: bool = False


class SceneAttribute(NamedTuple):
    """An attribute across a scene. `by_instance` is (width, n), for meshes that lack it."""

    by_mesh: Mapping[TriangleMesh, Attribute]
    by_instance: Floats | None = None


class _Group(NamedTuple):
    """Some hits on one mesh. `matrices` is (3, 4, n), or (3, 4, 1) where they share one."""

    mesh: TriangleMesh
    rays: Ints
    triangles: Ints
    matrices: Floats


def _area_vectors(corners: Floats) -> Floats:
    """Return the (3, n) normals of (axis, corner, n) triangles, each twice its area long."""
    return np.array(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def polygon_normals(mesh: TriangleMesh, triangles: Ints) -> Floats:
    """Return for some triangles the normals of their whole polygons, as (3, n) of any length."""
    if isinstance(mesh, Thickened) or not len(triangles):  # Hair has too many to keep a table.
        return _area_vectors(mesh.corners(triangles))

    def build() -> Floats:
        own = np.hstack([_area_vectors(mesh.corners(chunk)) for chunk in chunks(mesh.count)])
        starts = run_starts(mesh.polygons)
        if len(starts) == mesh.count:
            return own
        sizes = np.diff(starts, append=mesh.count)
        sums = np.repeat(np.add.reduceat(own, starts, axis=1), sizes, axis=1)
        return np.where(sums.any(axis=0), sums, own)  # The halves of a bow tie cancel.

    return gather(mesh.derived.get("polygon normals", build), triangles)


def turned_normals(matrices: Floats, normals: Floats) -> Floats:
    """Return unit world normals. Cofactors, unlike the inverse, exist for a flat object too."""
    x, y, z = matrices[:, :3].transpose(1, 0, 2)
    cofactors = np.array([cross(y, z), cross(z, x), cross(x, y)]).transpose(1, 0, 2)
    cofactors *= np.where(dot(x, cofactors[:, 0]) < 0, -1, 1)
    found = product(cofactors, normals)
    return np.asarray(found / lengths(found))


class Passes:
    """Each pass is (n, width), with NaN at a miss.

    `locate` returns the (3, k) world points of the hits of k rays.
    """

    def __init__(
        self, instances: InstanceSet, hits: Hits, locate: Callable[[Ints], Floats]
    ) -> None:
        self.instances = instances
        self._hits = hits
        self._locate = locate

    @cached_property
    def _groups(self) -> list[_Group]:
        """The hits, in chunks that are each on one mesh. Misses are in none."""
        found = []
        rays = np.flatnonzero(self._hits.face != NOTHING)
        matrices = self.instances.matrices[:, :3].transpose(1, 2, 0)
        for mesh, where in self.instances.by_mesh(gather(self._hits.instance, rays)):
            own = rays[where]
            for chunk in chunks(len(own), HITS_AT_ONCE):
                numbers = gather(self._hits.instance, own[chunk])
                numbers = numbers[:1] if (numbers == numbers[0]).all() else numbers
                triangles = gather(self._hits.triangle, own[chunk])
                found.append(_Group(mesh, own[chunk], triangles, matrices[:, :, numbers]))
        return found

    def _filled(self, width: int, values: Callable[[_Group], Floats | None]) -> Floats:
        """Return an (n, width) pass, from a function that gives the (width, k) values of a group.

        Rays that miss stay NaN, and so do the groups for which the function returns None.
        """
        result = np.full((len(self._hits.face), width), np.nan)
        for group in self._groups:
            with np.errstate(all="ignore"):
                found = values(group)
            if found is not None:
                for column, row in zip(result.T, found, strict=False):
                    column[group.rays] = row
        return result

    def location(self) -> Floats:
        """Return the (n, 3) world points that were hit."""
        return self._filled(3, lambda group: self._locate(group.rays))

    def depth(self, of_points: Callable[[Floats], Floats] | None) -> Floats:
        """Return the (n, 1) depths, by a function of (3, k) world points or else along each ray."""
        if of_points is None:
            return self._filled(1, lambda group: self._hits.distance[None, group.rays])
        return self._filled(1, lambda group: of_points(self._locate(group.rays))[None])

    def normal(self) -> Floats:
        """Return the (n, 3) unit normals of the polygons that were hit, in world space."""
        return self._filled(
            3, lambda g: turned_normals(g.matrices, polygon_normals(g.mesh, g.triangles))
        )

    def barycentric(self) -> Floats:
        """Return the (n, 3) weights of the corners of the triangles that were hit."""
        return self._filled(3, self._weights)

    def _weights(self, group: _Group) -> Floats:
        """Return the (corner, k) barycentric weights of a group's hits, from their locations."""
        a, b, c = group.mesh.corners(group.triangles).transpose(1, 0, 2)
        one, other, start = (product(group.matrices, each) for each in (b - a, c - a, a))
        offset = self._locate(group.rays) - group.matrices[:, 3] - start
        normal = cross(one, other)
        across = cross(normal, offset)
        size = dot(normal, normal)
        u = dot(across, other) / size
        v = -dot(across, one) / size
        return np.array([1 - u - v, u, v])

    def triangle(self) -> Ints:
        """Return the (n, 3) vertex indices that `barycentric` weighs, with -1 at a miss."""
        result = np.full((len(self._hits.face), 3), NOTHING, np.int32)
        for group in self._groups:
            result[group.rays] = gather(group.mesh.triangles, group.triangles).T
        return result

    def location_in(self, other: InstanceSet, counterparts: Ints) -> tuple[Floats, set[int]]:
        """Return where the hit points are in another scene, or NaN where they cannot be followed.

        `counterparts` has for each instance its number in `other`, or NOTHING. The second result
        holds the instances that were hit and are still there, but none of whose points are.
        """
        result = np.full((len(self._hits.face), 3), np.nan)
        seen, followed = np.zeros((2, len(counterparts)), bool)
        can_follow = cache(have_same_vertices)
        for group in self._groups if len(other.matrices) else ():
            own = self._hits.instance[group.rays]
            numbers = counterparts[own]
            kept = np.flatnonzero(numbers != NOTHING)
            seen[own[kept]] = True
            with np.errstate(all="ignore"):
                weights = self._weights(group)
            for place, where in grouped(other.mesh_numbers[numbers[kept]]):
                mesh, hits = other.distinct_meshes[place], kept[where]
                if can_follow(group.mesh, mesh):
                    local = carried(group.mesh, group.triangles[hits], weights[:, hits], mesh)
                    matrices = other.matrices[numbers[hits], :3].transpose(1, 2, 0)
                    result[group.rays[hits]] = (product(matrices, local) + matrices[:, 3]).T
                    followed[own[hits[~np.isnan(local[0])]]] = True
        return result, set(np.flatnonzero(seen & ~followed).tolist())

    def attribute(self, attribute: SceneAttribute) -> Floats:
        """Return an attribute at each hit, or NaN where neither mesh nor instance has it."""
        by_mesh, by_instance = attribute

        def values(group: _Group) -> Floats | None:
            if group.mesh in by_mesh:
                return self._sampled(group, by_mesh[group.mesh])
            if by_instance is None:
                return None
            return gather(by_instance, gather(self._hits.instance, group.rays))

        widths = [len(each.values) for each in by_mesh.values()]
        return self._filled(max([*widths, 1 if by_instance is None else len(by_instance)]), values)

    def _sampled(self, group: _Group, attribute: Attribute) -> Floats:
        """Return the (width, k) values of an attribute at the hits of a group."""
        indices = gather(attribute.indices, group.triangles)
        if len(indices) > 1 and attribute.is_discrete:
            indices = np.take_along_axis(indices, self._weights(group).argmax(axis=0)[None], axis=0)
        if len(indices) == 1:
            return gather(attribute.values, indices[0])
        found = dot(self._weights(group), [gather(attribute.values, each) for each in indices])
        return turned_normals(group.matrices, found) if attribute.is_normal else found
