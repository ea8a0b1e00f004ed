"""What else there is to know at the hits of many rays. Each is worked out when first asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..numeric.arrays import Floats, Ints, chunks, gather, product, run_starts
from .hits import NOTHING, Hits
from .instances import InstanceSet
from .triangles import TriangleMesh


class Attribute(NamedTuple):
    """`values` is (width, k). `indices` leads there from each triangle: (corner, n), or (1, n)."""

    values: Floats
    indices: Ints
    is_discrete: bool = False
    is_normal: bool = False


class _Group(NamedTuple):
    """Some hits on one mesh. `matrices` is (3, 4, n), or (3, 4, 1) where they share one."""

    mesh: TriangleMesh
    rays: Ints
    triangles: Ints
    matrices: Floats


_normals: WeakKeyDictionary[TriangleMesh, Floats] = WeakKeyDictionary()


def _area_vectors(corners: Floats) -> Floats:
    return np.array(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def _polygon_normals(mesh: TriangleMesh) -> Floats:
    """(3, n) of any length: for each triangle, that of its whole polygon."""
    if mesh not in _normals:
        own = np.hstack([_area_vectors(mesh.corners(chunk)) for chunk in chunks(mesh.count)])
        if len(starts := run_starts(mesh.polygons)) < mesh.count:
            sums = np.repeat(
                np.add.reduceat(own, starts, axis=1), np.diff(starts, append=mesh.count), axis=1
            )
            own = np.where(sums.any(axis=0), sums, own)  # The halves of a bow tie cancel.
        _normals[mesh] = own
    return _normals[mesh]


def _turned_normals(matrices: Floats, normals: Floats) -> Floats:
    """By the cofactors, which unlike the inverse exist for an object that is scaled flat."""
    x, y, z = matrices[:, :3].transpose(1, 0, 2)
    cofactors = np.array([cross(y, z), cross(z, x), cross(x, y)]).transpose(1, 0, 2)
    cofactors *= np.where(dot(x, cofactors[:, 0]) < 0, -1, 1)
    found = product(cofactors, normals)
    return np.asarray(found / lengths(found))


class Passes:
    """`locate` gives the (3, k) world points of some of the rays. Results are (n, width)."""

    def __init__(
        self, instances: InstanceSet, hits: Hits, locate: Callable[[Ints], Floats]
    ) -> None:
        self.instances, self._hits, self._locate = instances, hits, locate

    @cached_property
    def _groups(self) -> list[_Group]:
        found, rays = [], np.flatnonzero(self._hits.face != NOTHING)
        matrices = self.instances.matrices[:, :3].transpose(1, 2, 0)
        for mesh, where in self.instances.by_mesh(gather(self._hits.instance, rays)):
            own = rays[where]
            for chunk in chunks(len(own), 1 << 14):
                numbers = gather(self._hits.instance, own[chunk])
                numbers = numbers[:1] if (numbers == numbers[0]).all() else numbers
                triangles = gather(self._hits.triangle, own[chunk])
                found.append(_Group(mesh, own[chunk], triangles, matrices[:, :, numbers]))
        return found

    def _filled(self, width: int, values: Callable[[_Group], Floats | None]) -> Floats:
        result = np.full((len(self._hits.face), width), np.nan)
        for group in self._groups:
            with np.errstate(all="ignore"):
                found = values(group)
            for column, row in zip(result.T, () if found is None else found, strict=False):
                column[group.rays] = row
        return result

    def location(self) -> Floats:
        return self._filled(3, lambda group: self._locate(group.rays))

    def depth(self, of_points: Callable[[Floats], Floats] | None) -> Floats:
        if of_points is None:
            return self._filled(1, lambda group: self._hits.distance[None, group.rays])
        return self._filled(1, lambda group: of_points(self._locate(group.rays))[None])

    def normal(self) -> Floats:
        return self._filled(
            3, lambda g: _turned_normals(g.matrices, gather(_polygon_normals(g.mesh), g.triangles))
        )

    def barycentric(self) -> Floats:
        return self._filled(3, self._weights)

    def _weights(self, group: _Group) -> Floats:
        a, b, c = group.mesh.corners(group.triangles).transpose(1, 0, 2)
        one, other, start = (product(group.matrices, each) for each in (b - a, c - a, a))
        offset = self._locate(group.rays) - group.matrices[:, 3] - start
        normal = cross(one, other)
        across, size = cross(normal, offset), dot(normal, normal)
        u, v = dot(across, other) / size, -dot(across, one) / size
        return np.array([1 - u - v, u, v])

    def attribute(self, by_mesh: dict[TriangleMesh, Attribute]) -> Floats:
        """NaN on a mesh that has none."""
        width = max((len(each.values) for each in by_mesh.values()), default=1)
        return self._filled(
            width, lambda g: self._sampled(g, by_mesh[g.mesh]) if g.mesh in by_mesh else None
        )

    def _sampled(self, group: _Group, attribute: Attribute) -> Floats:
        indices = gather(attribute.indices, group.triangles)
        if len(indices) > 1 and attribute.is_discrete:
            indices = np.take_along_axis(indices, self._weights(group).argmax(axis=0)[None], axis=0)
        if len(indices) == 1:
            return gather(attribute.values, indices[0])
        found = dot(self._weights(group), [gather(attribute.values, each) for each in indices])
        return _turned_normals(group.matrices, found) if attribute.is_normal else found
