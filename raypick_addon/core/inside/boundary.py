"""The share of a surface's winding number that comes from its open boundary.

Sweep the boundary to infinity, against the direction of a ray. The surface and that skirt together
are closed, and the ray never crosses the skirt. So the surface's winding number is the ray's signed
crossings plus the skirt's solid angle, which is a sum over the boundary's edges (Martens, Trettner
and Bessmeltsev, 2026).

A group of edges that is far from the ray counts by its first two moments, as triangles do in the
fast winding number of Barill et al. (2018). All this is in a frame whose z runs along the rays.
"""

import numpy as np

from ..geometry.bvh import Unordered, traverse
from ..geometry.intersector import dot
from ..geometry.rays import lengths
from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, product
from ..trace.builders import NARROW, NarrowTrees


class Boundary:
    """Some (axis, end, k) directed edges in world space, for rays of one (3,) unit direction."""

    def __init__(self, edges: Floats, direction: Floats) -> None:
        x = np.cross(direction, np.eye(3)[np.abs(direction).argmin()])
        x /= np.linalg.norm(x)
        self._center = edges.mean(axis=(1, 2))[:, None]
        # At a size of about one, the boxes fit float32 and no power of a length overflows.
        size = np.abs(edges - self._center[:, None]).max()
        self._frame = np.array([x, np.cross(direction, x), direction])[:, :, None] / size
        self._starts, self._ends = starts, ends = [self._into_frame(edges[:, n]) for n in (0, 1)]
        count = edges.shape[2]
        boxes = np.vstack([np.minimum(starts, ends), np.maximum(starts, ends)])
        self._bvh = NarrowTrees(boxes, np.arange(count, dtype=np.int32), np.array([0, count])).bvh

        # For each child of each node: the sum of its edges' steps in x and in y, and of those times
        # the x, y and z of their middles.
        steps = (ends - starts)[:2]
        of_edges = np.vstack([steps, *(steps * axis for axis in (starts + ends) / 2)])
        self._moments = np.zeros((8, len(self._bvh.children), NARROW))
        for nodes in reversed(self._bvh.levels(1)):
            links = self._bvh.children[nodes]
            of_nodes = self._moments[:, links.clip(min=0)].sum(axis=-1)
            is_child = ~np.isnan(self._bvh.bounds[nodes, 0])
            found = np.where(links < 0, gather(of_edges, ~links), of_nodes)
            self._moments[:, nodes] = found * is_child

    @property
    def nbytes(self) -> int:
        return self._bvh.nbytes + self._moments.nbytes + 2 * self._starts.nbytes

    def _into_frame(self, points: Floats) -> Floats:
        """Move (3, n) world points into the frame of the rays."""
        return product(self._frame, points - self._center)

    def winding(self, points: Floats, remoteness: float) -> Floats:
        """Return what the edges add to the crossings of a ray from each of the (3, n) points.

        A group counts by its moments if the ray passes it by `remoteness` times its radius. The
        error falls with the square of that at least.
        """
        points = self._into_frame(points)
        far = _FarGroups(points, self._moments.reshape(8, -1), remoteness)
        angles = np.zeros(points.shape[1])
        everyone = np.arange(len(angles), dtype=np.int32)
        for queries, edges in traverse(self._bvh, far, everyone, np.zeros_like(everyone)):
            for chunk in chunks(len(queries)):
                own = gather(points, queries[chunk])
                a, b = (gather(ends, edges[chunk]) - own for ends in (self._starts, self._ends))
                # Van Oosterom and Strackee's formula (1983), with the third corner at z = -inf.
                sine = a[1] * b[0] - a[0] * b[1]
                cosine = (lengths(a) - a[2]) * (lengths(b) - b[2]) + a[0] * b[0] + a[1] * b[1]
                np.add.at(angles, queries[chunk], 2 * np.arctan2(sine, cosine))
        return (angles + far.angles) / (4 * np.pi)


class _FarGroups(Unordered):
    """The predicate: a ray enters the nodes that it passes closely, and sums up all the others."""

    def __init__(self, points: Floats, moments: Floats, remoteness: float) -> None:
        self._points = points
        self._moments = moments
        self._remoteness = remoteness
        self.angles = np.zeros(points.shape[1])

    def enter(self, queries: Ints, nodes: Ints, bounds: Floats) -> tuple[Mask, None]:
        """Return which children are near, and add the solid angles of the far ones to `angles`."""
        centers = (bounds[:3] + bounds[3:]).astype(np.float64) / 2
        sizes = bounds[3:] - bounds[:3]
        offsets = centers - gather(self._points, queries).repeat(NARROW, axis=1)
        behind = np.minimum(offsets[2], 0)
        to_ray = offsets[0] * offsets[0] + offsets[1] * offsets[1] + behind * behind
        reach = dot(sizes, sizes) * (self._remoteness / 2) ** 2
        far = np.flatnonzero(to_ray > reach)
        pairs, children = np.divmod(far, NARROW)
        moments = gather(self._moments, gather(nodes, pairs) * NARROW + children)
        found = _solid_angles(gather(offsets, far), gather(centers, far), moments)
        np.add.at(self.angles, gather(queries, pairs), found)
        return to_ray <= reach, None


def _solid_angles(offsets: Floats, centers: Floats, moments: Floats) -> Floats:
    """Estimate the solid angle of the skirts of groups of edges, at (3, n) offsets from the points.

    A short edge at (x, y, z), at the distance r, adds f·(y·dx - x·dy), where f = 1 / (r·(r - z)).
    This is that term at each group's centre, plus its gradient times the spread about the centre.
    """
    x, y, z = offsets
    steps = moments[:2]
    spread_x, spread_y = (moments[2 + axis :: 2] - centers * steps[axis] for axis in (0, 1))
    r = lengths(offsets)
    f = 1 / (r * (r - z))
    turning = y * spread_x - x * spread_y
    by_gradient = f * ((2 - z / r) * dot(offsets, turning) - r * turning[2])
    return np.asarray(f * (y * steps[0] - x * steps[1] + spread_x[1] - spread_y[0] - by_gradient))
