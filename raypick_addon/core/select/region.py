"""Which faces a region of the screen takes."""

from dataclasses import dataclass

import numpy as np

from ..numeric.arrays import CHUNK, Ints, Mask
from ..numeric.progress import Progress, no_progress, subtask
from ..raster.projection import EDGE_ON, Projection
from ..raster.rasterizer import Caster
from ..regions.overlap import probe
from ..regions.polygon import Polygon
from ..regions.rules import obeying
from ..visibility.visible_faces import mark_seen


@dataclass(frozen=True)
class RegionQuery:
    caster: Caster
    polygon: Polygon
    rule: str = "TOUCH"
    through: bool = False

    def faces(self, progress: Progress = no_progress) -> dict[int, Ints]:
        """The sorted faces that are taken, by the number of their part."""
        if self.polygon.is_empty:
            return {}
        found = self.caster.projections(self.polygon.low, self.polygon.high)
        projections = {number: each for number, each in found if not each.part.is_occluder}
        taken = {
            number: np.zeros(projection.part.mesh.face_limit, bool)
            for number, projection in projections.items()
        }
        if self.through:
            self._mark_touching(projections, taken, subtask(progress, 0, 0.9))
        else:
            mark_seen(self.caster, projections, self.polygon, taken, subtask(progress, 0, 0.9))
        stage, frustum = self.caster.stage, self.caster.frustum
        return {
            number: obeying(self.rule, stage.part(number), frustum, self.polygon, mask.nonzero()[0])
            for number, mask in taken.items()
        }

    def _mark_touching(
        self, projections: dict[int, Projection], taken: dict[int, Mask], progress: Progress
    ) -> None:
        for done, (number, projection) in enumerate(projections.items()):
            candidates = projection.candidates
            for step, pieces in enumerate(projection.pieces(candidates)):
                probes = probe(pieces, self.polygon, projection.is_perspective)
                touching = probes.piece[probes.inside]
                if not self.caster.backfaces:
                    touching = touching[projection.facing(pieces)[touching] > EDGE_ON]
                taken[number][projection.part.mesh.selected_by(pieces.triangles[touching])] = True
                progress((done + step * CHUNK / len(candidates)) / len(projections))
