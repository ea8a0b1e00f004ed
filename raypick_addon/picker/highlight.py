"""What to draw for a pick, as arrays. Nothing here needs the GPU."""

from dataclasses import dataclass

import numpy as np

from ..core.geometry.clipping import clip_triangles, clip_wires
from ..core.mesh.elements import FACE
from ..core.mesh.instances import Instance
from ..core.mesh.islands import outline
from ..core.numeric.arrays import Floats, Ints, expand
from .cursor import Pick

# Beyond these, more drawing tells the user no more.
MAX_LAYERS = 32
MAX_TINTED_TRIANGLES = 250_000
MAX_DASHES_PER_EDGE = 400

_CORNERS = np.array([[corner >> axis & 1 for corner in range(8)] for axis in range(3)])
_BOX_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]).T


@dataclass(frozen=True, eq=False)
class Layer:
    """World-space triangles (axis, corner, n), lines (axis, end, n) and points (axis, n)."""

    kind: str
    triangles: Floats
    lines: Floats
    points: Floats
    is_covered: bool


def _groups(picked: Pick) -> list[tuple[str, int, Ints, bool]]:
    """(kind, instance, indices, is covered)"""
    if picked.widened is not None:
        found = [(kind, *each, False) for kind, groups in picked.widened for each in groups.items()]
        return [group for group in found if len(group[2])][:MAX_LAYERS]
    shown = picked.taken[:MAX_LAYERS]
    if picked.chosen and picked.chosen not in shown:
        shown.append(picked.chosen)
    return [(*c.element[:2], np.array([c.element.index]), c.is_covered) for c in shown]


def layers(picked: Pick) -> list[Layer]:
    return [_layer(picked, *group) for group in _groups(picked)]


def identity(picked: Pick) -> list[tuple[object, ...]]:
    """Equal for two picks on the same targets exactly when they look alike."""
    return [
        (kind, number, is_covered, _is_whole(picked, kind, number) or indices.tobytes())
        for kind, number, indices, is_covered in _groups(picked)
    ]


def _is_whole(picked: Pick, kind: str, number: int) -> bool:
    mesh = picked.picker.targets.instances.of_kind(kind).meshes[number]
    return picked.is_of_objects and mesh.count <= MAX_TINTED_TRIANGLES


def _layer(picked: Pick, kind: str, number: int, indices: Ints, is_covered: bool) -> Layer:
    instance = picked.picker.targets.instances.of_kind(kind)[number]
    mesh, is_whole = instance.mesh, _is_whole(picked, kind, number)
    which = np.arange(mesh.count) if is_whole else mesh.primitives_of(indices)
    shapes: dict[int, Floats] = {corners: np.empty((3, corners, 0)) for corners in (1, 2, 3)}
    shapes[len(mesh.indices)] = mesh.corners(which)
    if kind == FACE:
        shapes[2] = (
            _bounding_box(instance) if picked.is_of_objects else mesh.points(outline(mesh, which))
        )
    planes = picked.picker.view.clip_planes
    points, lines = (clip_wires(instance.to_world(shapes[k]), planes)[0] for k in (1, 2))
    triangles, _ = clip_triangles(
        instance.to_world(shapes[3]), np.arange(shapes[3].shape[2]), planes
    )
    return Layer(kind, triangles, lines, points[:, 0], is_covered)


def _bounding_box(instance: Instance) -> Floats:
    return np.take_along_axis(instance.mesh.bounds.T, _CORNERS, axis=1)[:, _BOX_EDGES]


def dashed(lines: Floats, period: float) -> Floats:
    start, step = lines[:, 0], lines[:, 1] - lines[:, 0]
    counts = np.ceil(np.linalg.norm(step, axis=0) / period).clip(1, MAX_DASHES_PER_EDGE).astype(int)
    line, dash = expand(np.zeros_like(counts), counts)
    shares = (dash + np.array([[0.0], [0.55]])) / counts[line]
    return start[:, None, line] + step[:, None, line] * shares
