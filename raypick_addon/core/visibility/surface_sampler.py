"""Random rays from some triangles of a scene, for the search from outside. They are seeded."""

from functools import cached_property

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..mesh.instances import InstanceSet
from ..mesh.welding import Welded
from ..numeric.arrays import Floats, Ints, Mask, chunks, gather
from ..numeric.progress import Task
from ..trace.many_rays import Tracer

# The number of rays between two reports of progress.
RAYS_PER_STEP = 1 << 14
# As fractions of the scene's extent and of a triangle: clear of the own surface, and of its edges.
SURFACE_CLEARANCE = 1e-11
EDGE_CLEARANCE = 1e-4


class SurfaceSampler:
    """`ids` are sorted. Within the search, a triangle is an index into them.

    `measure` fills in their (3, n) unit `normals`, their `areas`, and the `size` of them all.
    `extent` is the greatest coordinate of the scene. `rays_cast` is counted against `budget`.
    """

    def __init__(self, instances: InstanceSet, ids: Ints, budget: int) -> None:
        self.instances = instances
        self.ids = ids
        self.budget = budget
        self.rays_cast = 0
        self.random = np.random.default_rng(0)
        self.extent = float(np.abs(np.nan_to_num(instances.boxes)).max(initial=0))
        self.normals = np.empty((3, len(ids)), np.float32)
        self.areas = np.zeros(len(ids))
        self.size = 0.0
        self._tracer = Tracer(instances, SURFACE_CLEARANCE * self.extent)

    def measure(self) -> Task[None]:
        """Find the normals, the areas and the size."""
        low = np.full(3, np.inf)
        high = np.full(3, -np.inf)
        for chunk in chunks(len(self.ids)):
            yield 0
            a, b, c = self.instances.world_corners(self.ids[chunk]).transpose(1, 0, 2)
            normals = np.array(cross(b - a, c - a))
            self.areas[chunk] = areas = lengths(normals)
            self.normals[:, chunk] = normals / np.where(areas > 0, areas, 1)
            low = np.minimum(low, a.min(axis=1))
            high = np.maximum(high, a.max(axis=1))
            self.size = float((high - low).max())

    @cached_property
    def welded(self) -> Welded:
        """Which of the triangles share corners. It is built only if some stay unseen."""
        return Welded(self.instances, self.ids)

    @property
    def progress(self) -> float:
        """The fraction of the budget that has been used."""
        return min(1.0, self.rays_cast / self.budget)

    def corners(self, triangles: Ints) -> Floats:
        """Return the (axis, corner, n) corners of some triangles, in world space."""
        return self.instances.world_corners(gather(self.ids, triangles))

    def nearest(self, starts: Floats, directions: Floats) -> tuple[Ints, Floats]:
        """Cast (3, n) rays, and return the id of each one's nearest hit and its (3, n) point."""
        self.rays_cast += starts.shape[1]
        t, ids = self._tracer.nearest(starts, directions)
        return ids, starts + directions * np.where(np.isfinite(t), t, 0)

    def find(self, ids: Ints) -> tuple[Ints, Ints]:
        """Return which of some ids are triangles of ours with an area, and those triangles."""
        triangles = self.ids.searchsorted(ids).clip(max=len(self.ids) - 1)
        is_ours: Mask = (gather(self.ids, triangles) == ids) & (gather(self.areas, triangles) > 0)
        return np.flatnonzero(is_ours), triangles[is_ours]

    def points_on(self, triangles: Ints, power: float = 1) -> Floats:
        """Return a random point of each. A higher power crowds them towards edges and corners."""
        weights = self.random.standard_exponential((3, len(triangles))) ** power + 1e-300
        weights = weights / weights.sum(axis=0) * (1 - 3 * EDGE_CLEARANCE) + EDGE_CLEARANCE
        return np.asarray(dot(weights, self.corners(triangles).transpose(1, 0, 2)))

    def any_directions(self, count: int) -> Floats:
        """Return (3, count) unit vectors, spread evenly over the sphere."""
        vectors = self.random.standard_normal((3, count))
        return np.asarray(vectors / lengths(vectors))

    def directions_about(self, normals: Floats) -> Floats:
        """Return a random unit vector for each of the (3, n) normals, weighted by the cosine."""
        vectors = normals + 0.999 * self.any_directions(normals.shape[1])  # The sum is never zero.
        return np.asarray(vectors / lengths(vectors))

    def scales(self, least: float, most: float, count: int) -> Floats:
        """Return random numbers from `least` to `most`, spread evenly on a logarithmic scale."""
        return np.exp(self.random.uniform(np.log(least), np.log(most), count))
