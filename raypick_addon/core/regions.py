"""Which faces a region of the screen takes."""

from dataclasses import dataclass

import numpy as np

from .arrays import CHUNK, Ints, Mask, chunks, distinct
from .clipping import keeps
from .mesh import NO_FACE
from .patches import patch_centers, patch_numbers
from .polygon import Polygon
from .probes import probe
from .progress import Progress, no_progress, subtask
from .projection import EDGE_ON, Projection
from .seen import mark_seen
from .visibility import Caster

RULES = ("TOUCH", "CENTER", "ENCLOSE")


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
        projections = dict(self.caster.projections(self.polygon.low, self.polygon.high))
        taken = {
            number: np.zeros(projection.part.mesh.face_limit, bool)
            for number, projection in projections.items()
        }
        if self.through:
            self._mark_touching(projections, taken, subtask(progress, 0, 0.9))
        else:
            mark_seen(self.caster, projections, self.polygon, taken, subtask(progress, 0, 0.9))
        return {
            number: self._obeying_rule(projections[number], np.flatnonzero(mask))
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
                faces = projection.part.mesh.faces[pieces.triangles[touching]]
                taken[number][faces[faces != NO_FACE]] = True
                progress((done + step * CHUNK / len(candidates)) / len(projections))

    def _obeying_rule(self, projection: Projection, faces: Ints) -> Ints:
        if self.rule == "TOUCH" or not len(faces):
            return faces
        mesh = projection.part.mesh
        judge = self._has_center_inside if self.rule == "CENTER" else self._is_enclosed
        kept = []
        for chunk in chunks(len(faces), 4 * CHUNK):
            triangles = mesh.triangles_of(faces[chunk])
            patches = patch_numbers(mesh, triangles)
            passes = judge(projection, triangles, patches)
            kept.append(distinct(mesh.faces[triangles[passes[patches]]]))
        return np.concatenate(kept)

    def _has_center_inside(self, projection: Projection, triangles: Ints, patches: Ints) -> Mask:
        part, frustum = projection.part, self.caster.frustum
        centers = part.to_world(patch_centers(part.mesh, triangles, patches))
        passes = keeps(frustum.planes, centers)
        passes[passes] = self.polygon.contains(*frustum.project(centers[:, passes]))
        return passes

    def _is_enclosed(self, projection: Projection, triangles: Ints, patches: Ints) -> Mask:
        has_inside, has_outside = np.zeros((2, patches.max() + 1), bool)
        for pieces in projection.pieces(triangles):
            probes = probe(pieces, self.polygon, projection.is_perspective)
            patch = patches[triangles.searchsorted(pieces.triangles)][probes.piece]
            has_inside[patch[probes.inside]] = True
            has_outside[patch[~probes.inside]] = True
        return np.asarray(has_inside & ~has_outside)
