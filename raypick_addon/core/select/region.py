"""Which faces a region of the screen takes."""

from dataclasses import dataclass

import numpy as np

from ..numeric.arrays import CHUNK, Ints, Mask
from ..numeric.progress import Progress, no_progress, subtask
from ..raster.projection import EDGE_ON, Projection
from ..raster.rasterizer import Rasterizer
from ..regions.overlap import sample_overlap
from ..regions.polygon import Polygon
from ..regions.rules import obeying
from ..visibility.visible_faces import mark_visible


@dataclass(frozen=True)
class RegionQuery:
    rasterizer: Rasterizer
    polygon: Polygon
    rule: str = "TOUCH"
    through: bool = False

    def faces(self, progress: Progress = no_progress) -> dict[int, Ints]:
        """The sorted faces that are taken, by the number of their instance."""
        if self.polygon.is_empty:
            return {}
        found = self.rasterizer.projections(self.polygon.low, self.polygon.high)
        projections = {number: each for number, each in found if not each.instance.is_occluder}
        taken = {
            number: np.zeros(projection.instance.mesh.face_limit, bool)
            for number, projection in projections.items()
        }
        if self.through:
            self._mark_touching(projections, taken, subtask(progress, 0, 0.9))
        else:
            mark_visible(
                self.rasterizer, projections, self.polygon, taken, subtask(progress, 0, 0.9)
            )
        instances, frustum = self.rasterizer.instances, self.rasterizer.frustum
        return {
            number: obeying(self.rule, instances[number], frustum, self.polygon, mask.nonzero()[0])
            for number, mask in taken.items()
        }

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
