"""Which elements a region of the screen touches.

This module finds the instances near the region, and chooses the method for them: the two stages of
core/visibility for faces that must show, a test of overlap on the screen for faces that need not,
and wires_in_region.py for vertices and edges.
"""

from dataclasses import dataclass

from ..mesh.elements import FACE, Kind
from ..mesh.taken import Taken, TakenElements
from ..numeric.arrays import CHUNK, Ints
from ..numeric.progress import Task, scaled
from ..raster.projection import EDGE_ON
from ..regions.overlap import sample_overlap
from ..regions.polygon import Polygon
from ..trace.candidates import instances_within
from ..visibility.refining import refine
from ..visibility.sampling import Sampler
from ..visibility.view_caster import ViewCaster
from .wires_in_region import take_wires


@dataclass(frozen=True)
class RegionQuery:
    """Finds the elements of one kind in polygons.

    Unless `through` is set, an element must show within the polygon. Faces are sampled for that,
    and with `exact` those that are left are then proved seen or hidden.
    """

    caster: ViewCaster
    kind: Kind = FACE
    through: bool = False
    exact: bool = True

    def touching(self, polygon: Polygon) -> Task[dict[int, Ints]]:
        """Find the sorted elements that touch the polygon, by the number of their instance."""
        if polygon.is_empty:
            return {}
        numbers = self.instances_near(polygon)
        taken = TakenElements(self.caster.instances.of_kind(self.kind), numbers)
        if self.kind == FACE and not self.through:
            yield from self._take_visible_faces(polygon, numbers, taken)
        else:
            yield from self.take_in_one_stage(polygon, numbers, taken)
        yield 1
        return taken.by_instance(taken.flags)

    def instances_near(self, polygon: Polygon) -> Ints:
        """Return the pickable instances whose boxes reach the polygon's bounds."""
        instances = self.caster.instances.of_kind(self.kind)
        planes = self.caster.frustum.planes_around(polygon.low, polygon.high)
        numbers = instances_within(instances, planes)
        return numbers[(numbers < instances.count) & instances.placements.is_usable[numbers]]

    def take_in_one_stage(self, polygon: Polygon, numbers: Ints, taken: Taken) -> Task[None]:
        """Search those instances for wires, or for faces whether they are covered or not."""
        if self.kind == FACE:
            return self._take_faces_through(polygon, numbers, taken)
        return take_wires(self.caster, self.kind, polygon, numbers, taken, self.through)

    def _take_visible_faces(self, polygon: Polygon, numbers: Ints, taken: Taken) -> Task[None]:
        """Sample the face centres of the instances `numbers`, and then refine or sample pixels."""
        sampler = Sampler(self.caster, polygon, taken)
        if not len(numbers) or (sampler.high <= sampler.low).any():
            return
        yield from scaled(sampler.at_face_centers(numbers), 0, 0.3 if self.exact else 0.7)
        if not self.exact:
            yield from scaled(sampler.at_pixels(sampler.pixels()), 0.7, 0.3)
            return
        is_unproved = yield from scaled(refine(self.caster, polygon, numbers, taken), 0.3, 0.6)
        if is_unproved.any():
            # Only these faces get the pixels, or their presence would change the answer for others.
            rest = TakenElements(self.caster.instances, numbers)
            rest.flags[:] = ~is_unproved
            sampler = Sampler(self.caster, polygon, rest)
            yield from scaled(sampler.at_pixels(sampler.pixels()), 0.9, 0.1)
            taken.flags |= is_unproved & rest.flags

    def _take_faces_through(self, polygon: Polygon, numbers: Ints, taken: Taken) -> Task[None]:
        """Project the faces of the instances `numbers`, and take all that overlap the polygon."""
        total = sum(self.caster.instances.sizes[numbers].tolist())
        done = 0
        for projection in self.caster.projections(numbers, polygon.low, polygon.high):
            for step, pieces in enumerate(projection.pieces(projection.candidates)):
                yield (done + step * CHUNK) / total
                samples = sample_overlap(pieces, polygon, projection.is_perspective)
                touching = samples.piece[samples.inside]
                if not self.caster.backfaces:
                    touching = touching[projection.facing(pieces)[touching] > EDGE_ON]
                taken.add(projection.instance.ids(pieces.triangles[touching]))
            done += projection.instance.mesh.count
