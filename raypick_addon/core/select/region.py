"""Which elements a region of the screen takes."""

from dataclasses import dataclass

import numpy as np

from ..mesh.elements import FACE
from ..numeric.arrays import CHUNK, Ints, Mask
from ..numeric.progress import Progress, no_progress, subtask
from ..raster.projection import EDGE_ON, Projection
from ..raster.rasterizer import Rasterizer
from ..regions.overlap import sample_overlap
from ..regions.polygon import Polygon
from ..regions.rules import obeying
from ..visibility.visible_faces import mark_visible
from .wires_in_region import wires_touching


@dataclass(frozen=True)
class RegionQuery:
    rasterizer: Rasterizer
    polygon: Polygon
    rule: str = "TOUCH"
    through: bool = False
    kind: str = FACE

    def elements(self, progress: Progress = no_progress) -> dict[int, Ints]:
        """The sorted elements that are taken, by the number of their instance."""
        if self.polygon.is_empty:
            return {}
        step = subtask(progress, 0, 0.9)
        if self.kind == FACE:
            touching = self._faces_touching(step)
        else:
            touching = wires_touching(self.rasterizer, self.kind, self.polygon, self.through, step)
        instances, frustum = self.rasterizer.instances.of_kind(self.kind), self.rasterizer.frustum
        return {
            number: obeying(self.rule, instances[number], frustum, self.polygon, found)
            for number, found in touching.items()
        }

    def _faces_touching(self, progress: Progress) -> dict[int, Ints]:
        found = self.rasterizer.projections(self.polygon.low, self.polygon.high)
        projections = {number: each for number, each in found if not each.instance.is_occluder}
        taken = {
            number: np.zeros(projection.instance.mesh.element_limit, bool)
            for number, projection in projections.items()
        }
        if self.through:
            self._mark_touching(projections, taken, progress)
        else:
            mark_visible(self.rasterizer, projections, self.polygon, taken, progress)
        return {number: np.flatnonzero(mask) for number, mask in taken.items()}

    def _mark_touching(
        self, projections: dict[int, Projection], taken: dict[int, Mask], progress: Progress
    ) -> None:
        for done, (number, projection) in enumerate(projections.items()):
            candidates = projection.candidates
            for step, pieces in enumerate(projection.pieces(candidates)):
                samples = sample_overlap(pieces, self.polygon, projection.is_perspective)
                touching = samples.piece[samples.inside]
                if not self.rasterizer.backfaces:
                    touching = touching[projection.facing(pieces)[touching] > EDGE_ON]
                taken[number][projection.instance.mesh.selected_by(pieces.triangles[touching])] = (
                    True
                )
                progress((done + step * CHUNK / len(candidates)) / len(projections))
