"""What to draw for a pick, as arrays. Nothing here needs the GPU."""

from dataclasses import dataclass

import numpy as np

from ..core.geometry.clipping import clip_lines, clip_triangles
from ..core.mesh.elements import OBJECT
from ..core.mesh.faces import outline
from ..core.mesh.instances import Instance
from ..core.numeric.arrays import Floats, expand
from .cursor import Candidate, Pick

# Beyond these, more drawing tells the user no more.
MAX_LAYERS = 32
MAX_TINTED_TRIANGLES = 250_000
MAX_DASHES_PER_EDGE = 400

_CORNERS = np.array([[corner >> axis & 1 for corner in range(8)] for axis in range(3)])
_BOX_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]).T


@dataclass(frozen=True, eq=False)
class Layer:
    """World-space triangles (axis, corner, n) and lines (axis, end, n)."""

    triangles: Floats
    lines: Floats
    is_covered: bool


def layers(picked: Pick) -> list[Layer]:
    shown = picked.taken[:MAX_LAYERS]
    if picked.chosen and picked.chosen not in shown:
        shown.append(picked.chosen)
    return [_layer(picked, candidate) for candidate in shown]


def identity(picked: Pick) -> list[tuple[object, bool]]:
    """Equal for two picks on the same targets exactly when they look alike."""
    return [
        (each.element.instance if picked.kind == OBJECT else each.element, each.is_covered)
        for each in picked.taken
    ]


def _layer(picked: Pick, candidate: Candidate) -> Layer:
    hit = candidate.hit
    instance = picked.picker.targets.instances[hit.instance]
    mesh, span = instance.mesh, instance.mesh.span_of(hit.face)
    if picked.kind == OBJECT:
        lines = _bounding_box(instance)
        span = slice(None) if mesh.count <= MAX_TINTED_TRIANGLES else span
    else:
        lines = mesh.points(outline(mesh, span))
    triangles, lines = instance.to_world(mesh.corners(span)), instance.to_world(lines)
    planes = picked.picker.view.clip_planes
    triangles, _ = clip_triangles(triangles, np.arange(triangles.shape[2]), planes)
    return Layer(triangles, clip_lines(lines, planes), candidate.is_covered)


def _bounding_box(instance: Instance) -> Floats:
    return np.take_along_axis(instance.mesh.bounds.T, _CORNERS, axis=1)[:, _BOX_EDGES]


def dashed(lines: Floats, period: float) -> Floats:
    start, step = lines[:, 0], lines[:, 1] - lines[:, 0]
    counts = np.ceil(np.linalg.norm(step, axis=0) / period).clip(1, MAX_DASHES_PER_EDGE).astype(int)
    line, dash = expand(np.zeros_like(counts), counts)
    shares = (dash + np.array([[0.0], [0.55]])) / counts[line]
    return start[:, None, line] + step[:, None, line] * shares
