"""The predicates for points: a lower bound on the distance to all that is in a node, in float32.

The box of a slanted patch of surface is mostly empty, so a distant point is as near to hundreds of
boxes as to its closest triangle. Each node of a mesh's tree therefore also gets a slab: two planes
that lie along its surface and hold it between them.
"""

import numpy as np

from ..geometry.bvh import BVH
from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..mesh.pools import Pool
from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, largest
from .builders import NARROW
from .slab_test import PER_NODE
from .trees import trees_of

ROUNDING = 16 * float(np.finfo(np.float32).eps)


class BoxDistance:
    """A query enters the nodes that are within its limit.

    Query i is the point `points[:, i]`, and its limit is the world distance `limits[rows[i]]`,
    which the caller may lower at any time. One unit along each axis is at least `scales[:, i]` long
    in the world.
    """

    @np.errstate(all="ignore")
    def __init__(self, points: Floats, scales: Floats, limits: Floats, rows: Ints) -> None:
        self.live: Ints = np.arange(len(rows), dtype=np.int32)
        self._limits = limits
        self._rows = rows
        self._is_even = bool((scales == scales[:1]).all())
        longest = largest(scales)
        # Working in the units of the longest axis keeps the squares within the range of float32.
        self._unit = np.broadcast_to(longest, rows.shape)
        self._padding = ROUNDING * largest(np.abs(points))
        # Its rows are the point's x, y and z, the squared limit, and the scale of each axis.
        self._table = np.empty((7, len(rows)), PER_NODE)
        self._fill(slice(0, 3), slice(None), points)
        self._fill(slice(4, 7), slice(None), np.broadcast_to(scales / longest, points.shape))

    @staticmethod
    def bvh_of(pool: Pool) -> BVH:
        """Return a pool's trees with 11 bounds: the box, the slab's normal and its two heights."""
        return pool.mesh.derived.get("slabs", lambda: _add_slabs(pool))

    def _fill(self, rows: slice | int, queries: Ints | slice, values: Floats) -> None:
        """Write values into the table, once for each child of a node."""
        repeated = values.astype(np.float32, order="C").repeat(NARROW, axis=-1)
        self._table[rows, queries] = repeated.view(PER_NODE)

    @np.errstate(all="ignore")
    def resume(self, queries: Ints) -> Floats:
        """Take up the present limits, and return them as squares, like the distances of `enter`."""
        limits = gather(self._limits, gather(self._rows, queries)) / gather(self._unit, queries)
        squares = (limits * (1 + ROUNDING) + gather(self._padding, queries)) ** 2 + 1e-37
        self._fill(3, queries, squares)
        return np.asarray(squares.astype(np.float32))

    def enter(self, queries: Ints, nodes: Ints, bounds: Floats) -> tuple[Mask, Floats | None]:
        """Return which children are within their query's limit, and their squared distances."""
        squares, limits = self._squares(queries, bounds)
        return squares <= limits, squares

    @np.errstate(all="ignore")
    def _squares(self, queries: Ints, bounds: Floats) -> tuple[Floats, Floats]:
        """Return a bound on the squared distance to each child, and its query's squared limit.

        The point steps onto the slab, and from there onto the box. The squares of the two steps add
        up to no more than that of the way to any point which is in both.
        """
        table = gather(self._table[: 4 if self._is_even else 7], queries).view(np.float32)
        points, limits, scales = table[:3], table[3], table[4:]
        squares: Floats | float = 0.0
        if len(bounds) > 6:
            normals, low, high = bounds[6:9], bounds[9], bounds[10]
            heights = dot(normals, points)
            steps = np.minimum(np.maximum(heights, low, out=low), high, out=low)
            steps -= heights
            if self._is_even:
                squares = steps * steps
            else:
                shortest = normals / (scales * scales)
                rates = dot(shortest, normals)
                squares, normals = steps * steps / rates, shortest / rates
            normals *= steps
            points += normals
        gaps = np.minimum(
            np.maximum(points, bounds[:3], out=bounds[:3]), bounds[3:6], out=bounds[:3]
        )
        gaps -= points
        if not self._is_even:
            gaps *= scales
        gaps *= gaps
        return gaps[0] + gaps[1] + gaps[2] + squares, limits


class NearestChild(BoxDistance):
    """Enters only the nearest child of each node, which leads to one leaf for a first limit."""

    @staticmethod
    def bvh_of(pool: Pool) -> BVH:
        """Return a pool's trees with their boxes alone, which guide a descent just as well."""
        return trees_of(pool).bvh

    @np.errstate(all="ignore")
    def enter(self, queries: Ints, nodes: Ints, bounds: Floats) -> tuple[Mask, None]:
        """Return a flag for the nearest child of each node, if that is within the limit."""
        points = gather(self._table[:3], queries).view(np.float32)
        offsets = (bounds[:3] + bounds[3:6]) * np.float32(0.5) - points
        squares, limits = self._squares(queries, bounds)
        # Boxes overlap, so the distance to their centres counts too.
        scores = (squares + dot(offsets, offsets)).reshape(-1, NARROW).T
        best = np.fmin(np.fmin(scores[0], scores[1]), np.fmin(scores[2], scores[3]))
        return (scores.T.ravel() == best.repeat(NARROW)) & (squares <= limits), None


def least_scales(matrices: Floats) -> tuple[Floats, Floats]:
    """Return the (3, n) lengths of the axes of (3, 4, n) matrices, and what shear leaves of them.

    Their product is a factor by which each axis is at least stretched, by Gershgorin's bound.
    """
    axes = matrices[:, :3].transpose(1, 0, 2)
    sizes = np.array([lengths(axis) for axis in axes])
    x, y, z = axes / sizes[:, None]
    xy, yz, zx = np.abs([dot(x, y), dot(y, z), dot(z, x)])
    by_angles = 1 - largest(np.array([xy + zx, xy + yz, yz + zx]))
    by_volume = dot(x, cross(y, z)) ** 2 / 2.25  # The two other eigenvalues sum to 3 at most.
    # Treating a nearly even scale as even lets the predicate take its quicker way.
    is_even = largest(sizes) <= (1 + ROUNDING) * sizes.min(axis=0)
    return np.where(is_even, sizes.min(axis=0), sizes), np.sqrt(np.maximum(by_angles, by_volume))


@np.errstate(all="ignore")
def _add_slabs(pool: Pool) -> BVH:
    """Give each leaf the plane of its triangle, and each node a slab around its children's."""
    trees = trees_of(pool)
    bvh = trees.bvh
    bounds = np.full((len(bvh.children), 11, NARROW), np.nan, np.float32)
    bounds[:, :6] = bvh.bounds
    area_vectors = np.zeros((3, len(bvh.children)))
    for level in reversed(bvh.levels(len(pool.serials))):
        for chunk in chunks(level.stop - level.start, 1 << 12):
            nodes = slice(level.start + chunk.start, level.start + chunk.stop)
            links = bvh.children[nodes].ravel()
            is_child = ~np.isnan(bvh.bounds[nodes, 0]).ravel()
            leaves, inner = (np.flatnonzero(is_child & is_it) for is_it in (links < 0, links >= 0))
            vectors, slabs = np.zeros((3, len(links))), np.full((5, len(links)), np.nan)

            corners = pool.mesh.corners(~links[leaves])
            edges = corners[:, 1:] - corners[:, :1]
            vectors[:, leaves] = cross(edges[:, 0], edges[:, 1])
            vectors[:, inner] = gather(area_vectors, links[inner])
            area_vectors[:, nodes] = vectors.reshape(3, -1, NARROW).sum(axis=2)
            sizes = lengths(vectors)
            # Any normal gives a valid slab. The heights are measured along it as it is stored.
            slabs[:3] = np.where(sizes > 0, vectors / sizes, [[1], [0], [0]]).astype(np.float32)

            heights = dot(corners, gather(slabs[:3], leaves))
            slabs[3:, leaves] = heights.min(axis=0), heights.max(axis=0)
            below = bounds[links[inner]].transpose(1, 2, 0).astype(np.float64, order="C")
            slabs[3:, inner] = _heights_around(below, gather(slabs[:3], inner))
            bounds[nodes, 6:] = slabs.reshape(5, -1, NARROW).transpose(1, 0, 2)
    return BVH(bounds, bvh.children)


def _heights_around(children: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """Return the least and the greatest height along (3, n) normals of (11, child, n) bounds.

    A child's slab bounds the part of the normal that is along its own, and its box the rest.
    """
    along = dot(children[6:9], normals)
    across = normals[:, None] - along * children[6:9]
    one = np.array([along * children[9], *(across * children[:3])])
    other = np.array([along * children[10], *(across * children[3:6])])
    low, high = np.minimum(one, other).sum(axis=0), np.maximum(one, other).sum(axis=0)
    rounding = ROUNDING / 16 * np.abs(children[9:]).max(axis=0)  # Of the child's stored heights.
    return np.fmin.reduce(low - rounding), np.fmax.reduce(high + rounding)
