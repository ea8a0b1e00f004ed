"""The closest point of a scene to each of many points, by branch and bound in the narrow trees.

The traversal visits near nodes first, and skips those that are further than the best triangle so
far. Distances to triangles are taken in world space, so an uneven scale changes no answer.
"""

import numpy as np

from ..geometry.bvh import traverse
from ..geometry.intersector import cross, dot
from ..mesh.instances import InstanceSet
from ..mesh.numbering import NOTHING, ids_of
from ..numeric.arrays import CHUNK, SLACK, Floats, Ints, Mask, chunks, gather, largest, product
from .builders import NARROW
from .trees import top_level_tree, trees_of

POINTS_AT_ONCE = 1 << 14
ROUNDING = 8 * float(np.finfo(np.float32).eps)
# One value for each child of a node, which numpy then moves as one item.
_PER_NODE = np.dtype(f"V{4 * NARROW}")


class _BoxDistance:
    """The predicate: a query enters the boxes that are within its limit. It works in float32.

    Query i is the point `points[:, i]`, and its limit is the world distance `limits[rows[i]]`.
    One unit along each axis is at least `scales[:, i]` long in the world.
    """

    def __init__(self, points: Floats, scales: Floats, limits: Floats, rows: Ints) -> None:
        self._limits = limits
        self._rows = rows
        self._is_even = bool((scales == scales[:1]).all())
        longest = largest(scales)
        # Working in the units of the longest axis keeps the squares within the range of float32.
        self._unit = np.broadcast_to(longest, rows.shape)
        self._padding = ROUNDING * largest(np.abs(points))
        self._table = np.empty((7, len(rows)), _PER_NODE)
        self._fill(slice(0, 3), slice(None), points)
        self._fill(slice(4, 7), slice(None), np.broadcast_to(scales / longest, points.shape))

    def _fill(self, rows: slice | int, queries: Ints | slice, values: Floats) -> None:
        """Write values into the table, once for each child of a node.

        Its rows are the point's x, y and z, the squared limit, and the scale of each axis.
        """
        repeated = values.astype(np.float32, order="C").repeat(NARROW, axis=-1)
        self._table[rows, queries] = repeated.view(_PER_NODE)

    def limits(self, queries: Ints) -> Floats:
        """Return the limits as squares, like the distances of `enter`."""
        limits = gather(self._limits, gather(self._rows, queries)) / gather(self._unit, queries)
        squares = (limits * (1 + ROUNDING) + gather(self._padding, queries)) ** 2 + 1e-37
        self._fill(3, queries, squares)
        return np.asarray(squares.astype(np.float32))

    def enter(self, queries: Ints, bounds: Floats) -> tuple[Mask, Floats]:
        """Return which children are within their query's limit, and their squared distances."""
        squares, limits = self._squares(queries, bounds)
        return squares <= limits, squares

    def _squares(self, queries: Ints, bounds: Floats) -> tuple[Floats, Floats]:
        """Return the squared distance to each child's box, and the squared limit of its query."""
        table = gather(self._table[: 4 if self._is_even else 7], queries).view(np.float32)
        gaps = np.minimum(np.maximum(table[:3], bounds[:3], out=bounds[:3]), bounds[3:])
        gaps -= table[:3]
        if not self._is_even:
            gaps *= table[4:]
        gaps *= gaps
        return gaps[0] + gaps[1] + gaps[2], table[3]


class _NearestBox(_BoxDistance):
    """Enters only the nearest child of each node, which leads to one leaf for a first bound."""

    def enter(self, queries: Ints, bounds: Floats) -> tuple[Mask, None]:  # type: ignore[override]
        """Return a flag for the nearest child of each node, if that is within the limit."""
        points = gather(self._table[:3], queries).view(np.float32)
        offsets = (bounds[:3] + bounds[3:]) * np.float32(0.5) - points
        offsets *= offsets
        squares, limits = self._squares(queries, bounds)
        # Boxes overlap, so among those that hold the point take the one with the nearest centre.
        scores = squares + np.float32(0.05) * (offsets[0] + offsets[1] + offsets[2])
        scores = scores.reshape(-1, NARROW).T
        best = np.fmin(np.fmin(scores[0], scores[1]), np.fmin(scores[2], scores[3]))
        return (scores.T.ravel() == best.repeat(NARROW)) & (squares <= limits), None


class ClosestPoints:
    """The search for (3, n) world points. `distances` begin as their limits, and are overwritten.

    Afterwards `ids` names the closest triangle of each point, or is NOTHING if none is within the
    limit, and `locations` is (3, n). Of equally close triangles, the one with the lowest id wins.
    """

    def __init__(self, instances: InstanceSet, points: Floats, distances: Floats) -> None:
        self._instances = instances
        self._points = points
        self.distances = distances
        self.ids = np.full(len(distances), NOTHING, np.int64)
        self.locations = np.full(points.shape, np.nan)
        if instances.placements.is_usable.any():
            with np.errstate(all="ignore"):
                self._search(_NearestBox)
                self._search(_BoxDistance)

    def _search(self, predicate: type[_BoxDistance]) -> None:
        """Traverse the tree of instances with that predicate, and search each instance reached."""
        rows = np.arange(len(self.distances), dtype=np.int32)
        if len(self._instances.sizes) == 1:
            self._search_instances(predicate, rows, np.zeros_like(rows))
            return
        test = predicate(self._points, np.ones((3, 1)), self.distances, rows)
        tree = top_level_tree(self._instances).bvh
        for queries, numbers in traverse(tree, test, rows, np.zeros_like(rows)):
            for chunk in chunks(len(queries), 4 * POINTS_AT_ONCE):
                self._search_instances(predicate, queries[chunk], numbers[chunk])

    def _search_instances(self, predicate: type[_BoxDistance], rows: Ints, numbers: Ints) -> None:
        """Search the instance `numbers[i]` for the point `rows[i]`."""
        placed = self._instances.placements
        for pool, where in placed.by_pool(numbers):
            row, own = rows[where], numbers[where]
            shared = own[:1] if (own == own[0]).all() else own
            inverses, locations = placed.inverses(shared)
            points = product(inverses, gather(self._points, row) - locations)
            test = predicate(
                points, _least_scales(gather(placed.rows, shared)), self.distances, row
            )
            roots = gather(placed.slots, own)
            first_ids = ids_of(own, -gather(pool.starts, roots))
            everyone = np.arange(len(row), dtype=np.int32)
            for queries, triangles in traverse(trees_of(pool).bvh, test, everyone, roots):
                for chunk in chunks(len(queries), CHUNK // 4):
                    query, triangle = queries[chunk], triangles[chunk]
                    ids = gather(first_ids, query) + triangle
                    corners = self._instances.to_world(ids, pool.mesh.corners(triangle))
                    self._keep_closest(gather(row, query), ids, corners)

    def _keep_closest(self, rows: Ints, ids: Ints, corners: Floats) -> None:
        """Record triangle i for the point `rows[i]`, if it is the closest so far.

        `corners` is (axis, corner, n) in world space. A point may have several triangles in one
        call.
        """
        points = gather(self._points, rows)
        offsets = offsets_to_triangles(points, corners)
        distances = np.sqrt(dot(offsets, offsets))
        # Two triangles on the same points must tie, although their corners round differently.
        rounding = SLACK * (largest(np.abs(points)) + np.abs(corners).max(axis=(0, 1)))
        # Of several triangles for one point, the last write stays, and the others try again.
        while True:
            known = gather(self.distances, rows)
            known_ids = gather(self.ids, rows)
            is_tied = (np.abs(distances - known) <= rounding) & (known_ids != NOTHING)
            better = np.flatnonzero(np.where(is_tied, ids < known_ids, distances <= known))
            if not len(better):
                return
            rows = gather(rows, better)
            ids = gather(ids, better)
            distances = gather(distances, better)
            points = gather(points, better)
            offsets = gather(offsets, better)
            rounding = gather(rounding, better)
            order = np.argsort(-distances) if len(rows) < 256 else slice(None)
            self.distances[rows[order]], self.ids[rows[order]] = distances[order], ids[order]
            self.locations[:, rows[order]] = (points + offsets)[:, order]


def _least_scales(matrices: Floats) -> Floats:
    """Return (3, n) factors by which each axis is at least stretched, for (3, 4, n) matrices.

    They are the lengths of the axes, less what shear can take away, by Gershgorin's bound.
    """
    x, y, z = axes = matrices[:, :3].transpose(1, 0, 2)
    lengths = np.sqrt([dot(axis, axis) for axis in axes])
    x, y, z = axes / lengths[:, None]
    xy = np.abs(dot(x, y))
    yz = np.abs(dot(y, z))
    zx = np.abs(dot(z, x))
    by_angles = 1 - largest(np.array([xy + zx, xy + yz, yz + zx]))
    by_volume = dot(x, cross(y, z)) ** 2 / 2.25  # The two other eigenvalues sum to 3 at most.
    is_even = largest(lengths) <= 1.01 * lengths.min(axis=0)
    lengths = np.where(is_even, lengths.min(axis=0), lengths)
    return np.asarray(lengths * np.sqrt(np.maximum(by_angles, by_volume)))


def offsets_to_triangles(points: Floats, corners: Floats) -> Floats:
    """Return the (3, n) vectors from points to the closest points of (axis, corner, n) triangles.

    That is the foot of the perpendicular if it lies inside, and else the closest point of an edge.
    """
    starts = corners - points[:, None]
    edges = np.roll(corners, -1, axis=1) - corners
    along = np.nan_to_num(-dot(starts, edges) / dot(edges, edges), copy=False).clip(0, 1)
    on_edges = starts + along * edges
    squares = dot(on_edges, on_edges)
    offsets = np.where(squares[1] < squares[0], on_edges[:, 1], on_edges[:, 0])
    offsets = np.where(squares[2] < np.minimum(squares[0], squares[1]), on_edges[:, 2], offsets)

    normal = np.array(cross(edges[:, 0], edges[:, 1]))
    is_inside = (dot(cross(starts, edges), normal[:, None]) > 0).all(axis=0)
    return np.where(is_inside, normal * (dot(normal, starts[:, 0]) / dot(normal, normal)), offsets)
