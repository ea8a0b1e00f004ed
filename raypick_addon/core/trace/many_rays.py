"""Many rays through a set of instances, each from anywhere."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..geometry.intersector import intersect
from ..geometry.rays import lengths
from ..mesh.batches import batch_and_rest
from ..mesh.hits import NOTHING, keep_nearest
from ..mesh.instances import ID_SHIFT, InstanceSet
from ..mesh.triangles import TriangleMesh
from ..numeric.arrays import SLACK, Floats, Ints, Mask, gather, grouped, product
from .box_tree import BoxTree
from .candidates import box_tree_of

RAYS_AT_ONCE = 1 << 16
# Batches of (ray, triangle id, then for the intersector: origin, direction and corners).
_Pairs = Iterator[tuple[Ints, Ints, Floats, Floats, Floats]]


class _TopLevel:
    """A tree over the instances outside the batch. Those of one mesh are searched together."""

    def __init__(self, instances: InstanceSet) -> None:
        usable = np.flatnonzero(~np.isnan(instances.boxes[0]))
        self.batch, self.numbers = batch_and_rest(instances, usable)
        self.inverses = instances.inverses.copy()
        self.locations = instances.matrices[:, :3, 3].T.copy()
        places: dict[TriangleMesh, int] = {}
        self.places = np.zeros(len(instances.meshes), np.int32)
        for number in self.numbers.tolist():
            mesh = instances.meshes[number]
            if not instances.is_invertible[number]:
                mesh, self.inverses[:, :, number] = (
                    instances[number].mesh,
                    instances[number].inverse,
                )
            self.places[number] = places.setdefault(mesh, len(places))
        self.meshes = list(places)
        self.tree = BoxTree(instances.boxes[:, self.numbers]) if len(self.numbers) > 1 else None

    def pairs(self, origin: Floats, direction: Floats, limits: Floats) -> _Pairs:
        everyone = np.arange(len(limits))
        if self.batch:
            tree = box_tree_of(self.batch.mesh, self.batch.rounding(np.eye(4)[:3]).max())
            for rays, triangles in tree.along(origin, direction, limits, everyone):
                ids = self.batch.ids(triangles)
                local = self._local(origin, direction, rays, ids >> ID_SHIFT)
                yield rays, ids, *local, self.batch.own_corners(triangles)
        for rays, items in self._near(origin, direction, limits):
            numbers = gather(self.numbers, items)
            for place, where in grouped(gather(self.places, numbers)):
                mesh, own_rays, own = (
                    self.meshes[place],
                    gather(rays, where),
                    gather(numbers, where),
                )
                local = self._local(origin, direction, own_rays, own)
                for pair, triangles in box_tree_of(mesh).along(*local, limits, own_rays):
                    ids = (gather(own, pair).astype(np.int64) << ID_SHIFT) + triangles
                    starts, headings = (gather(vectors, pair) for vectors in local)
                    yield gather(own_rays, pair), ids, starts, headings, mesh.corners(triangles)

    def _near(self, origin: Floats, direction: Floats, limits: Floats) -> Iterable[Ints]:
        """Batches of (ray, item). A lone instance has the bounds of its own tree."""
        everyone = np.arange(len(limits))
        if self.tree:
            return _joined(self.tree.along(origin, direction, limits, everyone))
        return [np.array([everyone, 0 * everyone])] * len(self.numbers)

    def _local(
        self, origin: Floats, direction: Floats, rays: Ints, numbers: Ints
    ) -> tuple[Floats, Floats]:
        inverses = gather(self.inverses, numbers)
        offset = gather(origin, rays) - gather(self.locations, numbers)
        return product(inverses, offset), product(inverses, gather(direction, rays))


def _joined(batches: Iterator[tuple[Ints, Ints]]) -> Iterator[Ints]:
    """As (2, n), and long enough to pay for a search in each mesh."""
    waiting, count = [], 0
    for batch in batches:
        waiting.append(np.array(batch))
        count += len(batch[0])
        if count >= 2 * RAYS_AT_ONCE:
            yield np.hstack(waiting)
            waiting, count = [], 0
    if count:
        yield np.hstack(waiting)


_top_levels: WeakKeyDictionary[InstanceSet, _TopLevel] = WeakKeyDictionary()


class Tracer(NamedTuple):
    """Origins and unit directions are (3, n), and best no more than RAYS_AT_ONCE."""

    instances: InstanceSet
    min_distance: float = 0.0
    max_distance: float = np.inf
    backfaces: bool = True

    def _hits(
        self, origin: Floats, direction: Floats, limits: Floats
    ) -> Iterator[tuple[Ints, Floats, Ints]]:
        """Batches of (ray, t, triangle id)."""
        if self.instances not in _top_levels:
            _top_levels[self.instances] = _TopLevel(self.instances)
        length = lengths(direction)
        for rays, ids, *pairs in _top_levels[self.instances].pairs(origin, direction, limits):
            if len(rays):
                index, t, _, _ = intersect(pairs[0], pairs[1], pairs[2], self.backfaces)
                distance = t * gather(length, rays[index])
                counts = (distance >= self.min_distance) & (distance <= self.max_distance)
                yield rays[index[counts]], t[counts], ids[index[counts]]

    def _limits(self, count: int) -> Floats:
        return np.full(count, self.max_distance * (1 + SLACK))

    def nearest(self, origin: Floats, direction: Floats) -> tuple[Floats, Ints]:
        """The t and the triangle id of each ray's nearest hit."""
        depths, ids = self._limits(origin.shape[1]), np.full(origin.shape[1], NOTHING, np.int64)
        depths = np.nextafter(depths, np.inf)
        for found in self._hits(origin, direction, depths):
            keep_nearest(depths, ids, *found)
        return depths, ids

    def are_blocked(self, origin: Floats, direction: Floats) -> Mask:
        limits = self._limits(origin.shape[1])
        for rays, _, _ in self._hits(origin, direction, limits):
            limits[rays] = -np.inf
        return np.asarray(limits == -np.inf)
