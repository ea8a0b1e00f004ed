"""What to draw for a pick, as arrays. Nothing here needs the GPU."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..core.geometry.clipping import clip_triangles, clip_wires
from ..core.mesh.elements import FACE, ICON, LINE, OBJECT
from ..core.mesh.islands import outline
from ..core.numeric.arrays import Floats, Ints, expand
from .cursor import Pick

# Beyond these, more drawing tells the user no more.
MAX_LAYERS = 32
MAX_INSTANCES = 100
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
        is_covered = bool(picked.chosen and picked.chosen.is_covered and picked.aim.depth)
        found = [
            (kind, *each, is_covered) for kind, groups in picked.widened for each in groups.items()
        ]
        return [group for group in found if len(group[2])][:MAX_LAYERS]
    shown = picked.taken[:MAX_LAYERS]
    if picked.chosen and picked.chosen not in shown:
        shown.append(picked.chosen)
    return [(*c.element[:2], np.array([c.element.index]), c.is_covered) for c in shown]


def layers(picked: Pick) -> list[Layer]:
    shapes_of = _object_shapes if picked.is_of_objects else _element_shapes
    return [
        _layer(picked, kind, shapes_of(picked, kind, number, indices), is_covered)
        for kind, number, indices, is_covered in _groups(picked)
    ]


def look_alike(one: Pick, other: Pick) -> bool:
    if one.picker.targets is not other.picker.targets or one.picker.view is not other.picker.view:
        return False
    if one.widened is not None and one.widened is other.widened:
        return one.aim.depth == other.aim.depth
    return _identity(one) == _identity(other)


def _identity(picked: Pick) -> list[tuple[object, ...]]:
    return [
        (number, is_covered, _is_whole(picked, number) or (kind, indices.tobytes()))
        for kind, number, indices, is_covered in _groups(picked)
    ]


def _is_whole(picked: Pick, number: int) -> bool:
    mesh = picked.picker.targets.instances.meshes[number]
    return picked.is_of_objects and mesh.count <= MAX_TINTED_TRIANGLES


def _element_shapes(picked: Pick, kind: str, number: int, indices: Ints) -> Iterator[Floats]:
    """World-space (axis, corner, n), with one, two or three corners."""
    instance = picked.picker.targets.instances.of_kind(kind)[number]
    which = instance.mesh.primitives_of(indices)
    yield instance.to_world(corners := instance.mesh.corners(which))
    if kind == FACE and len(which):
        border = instance.mesh.points(outline(instance.mesh, which))
        if not border.size:  # A closed part.
            border = _box_lines(np.array([corners.min(axis=(1, 2)), corners.max(axis=(1, 2))]))
        yield instance.to_world(border)


def _object_shapes(picked: Pick, kind: str, number: int, indices: Ints) -> Iterator[Floats]:
    """With the other instances that the same click selects, as far as there is room."""
    instances, owners, _, plain = picked.picker.targets
    numbers, room = [number], MAX_TINTED_TRIANGLES
    if owners[number].session_uid not in plain:
        others = (n for n, owner in enumerate(owners) if owner == owners[number] and n != number)
        numbers += islice(others, MAX_INSTANCES)
    for each in numbers:
        for instance in (instances.of_kind(drawn)[each] for drawn in (FACE, LINE, ICON)):
            if 0 < instance.mesh.count <= room:
                room -= instance.mesh.count
                yield instance.to_world(instance.mesh.corners(slice(None)))
            elif instance.mesh.count and each == number:
                yield instance.to_world(_box_lines(instance.mesh.bounds))
    surface = instances[number]
    if not _is_whole(picked, number):
        yield surface.to_world(surface.mesh.corners(surface.mesh.primitives_of(indices)))
    elif surface.mesh.count and LINE not in surface.mesh.wires:
        yield surface.to_world(_box_lines(surface.mesh.bounds))


def _layer(picked: Pick, kind: str, shapes: Iterator[Floats], is_covered: bool) -> Layer:
    by_corners: dict[int, list[Floats]] = {n: [np.empty((3, n, 0))] for n in (1, 2, 3)}
    for shape in shapes:
        by_corners[shape.shape[1]].append(shape)
    points, lines, triangles = (np.concatenate(found, axis=2) for found in by_corners.values())
    if len(planes := picked.picker.view.clip_planes):
        points, lines = clip_wires(points, planes)[0], clip_wires(lines, planes)[0]
        triangles, _ = clip_triangles(triangles, np.arange(triangles.shape[2]), planes)
    return Layer(
        OBJECT if picked.is_of_objects else kind, triangles, lines, points[:, 0], is_covered
    )


def _box_lines(bounds: Floats) -> Floats:
    return np.take_along_axis(bounds.T, _CORNERS, axis=1)[:, _BOX_EDGES]


def dashed(lines: Floats, period: float) -> Floats:
    start, step = lines[:, 0], lines[:, 1] - lines[:, 0]
    counts = np.ceil(np.linalg.norm(step, axis=0) / period).clip(1, MAX_DASHES_PER_EDGE).astype(int)
    line, dash = expand(np.zeros_like(counts), counts)
    shares = (dash + np.array([[0.0], [0.55]])) / counts[line]
    return start[:, None, line] + step[:, None, line] * shares
