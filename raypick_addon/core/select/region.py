"""Which elements a region of the screen takes."""

from dataclasses import dataclass

import numpy as np

from ..mesh.batches import Batch
from ..mesh.elements import FACE
from ..mesh.instances import Instance
from ..numeric.arrays import CHUNK, Ints, Mask
from ..numeric.progress import Progress, no_progress, subtask
from ..raster.projection import EDGE_ON, Projection
from ..raster.rasterizer import Rasterizer
from ..regions.overlap import sample_overlap
from ..regions.polygon import Polygon
from ..regions.rules import ANY, obeying
from ..visibility.visible_faces import visible_faces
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
        step, frustum = subtask(progress, 0, 0.9), self.rasterizer.frustum
        touching = self._faces_touching(step) if self.kind == FACE else self._wires_touching(step)
        taken: dict[int, Ints] = {}
        for instance, found in touching:
            kept = obeying(self.rule, instance, frustum, self.polygon, found)
            if isinstance(instance, Batch):
                taken |= instance.by_member(kept)
            else:
                taken[instance.number] = kept
        return taken

    def _wires_touching(self, progress: Progress) -> list[tuple[Instance, Ints]]:
        found = wires_touching(self.rasterizer, self.kind, self.polygon, self.through, progress)
        instances = self.rasterizer.instances.of_kind(self.kind)
        return [(instances[number], elements) for number, elements in found.items()]

    def _faces_touching(self, progress: Progress) -> list[tuple[Instance, Ints]]:
        projections = self.rasterizer.projections(self.polygon.low, self.polygon.high)
        if self.through:
            taken = self._touching(projections, progress)
        else:
            taken = visible_faces(
                self.rasterizer, projections, self.polygon, progress, self.rule == ANY
            )
        return [
            (projection.instance, np.flatnonzero(flags))
            for projection, flags in zip(projections, taken, strict=True)
            if not projection.instance.is_occluder
        ]

    def _touching(self, projections: list[Projection], progress: Progress) -> list[Mask]:
        taken = [np.zeros(each.instance.mesh.element_limit, bool) for each in projections]
        for done, projection in enumerate(projections):
            mesh, candidates = projection.instance.mesh, projection.candidates
            for step, pieces in enumerate(projection.pieces(candidates)):
                samples = sample_overlap(pieces, self.polygon, projection.is_perspective)
                touching = samples.piece[samples.inside]
                if not self.rasterizer.backfaces:
                    touching = touching[projection.facing(pieces)[touching] > EDGE_ON]
                taken[done][mesh.selected_by(pieces.triangles[touching])] = True
                progress((done + step * CHUNK / len(candidates)) / len(projections))
        return taken
