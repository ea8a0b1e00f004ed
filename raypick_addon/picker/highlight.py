"""What to draw for a pick or a drag, as arrays. Nothing here needs the GPU."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.geometry.clipping import clip_triangles, clip_wires
from ..core.mesh.elements import FACE, ICON, LINE, OBJECT, Kind, Selection
from ..core.mesh.islands import outline
from ..core.numeric.arrays import Floats, Ints, expand
from ..core.numeric.progress import Task
from ..scene.modes import Mode
from ..scene.objects.figures import placed_corners
from ..scene.owners import Targets
from .cursor import Extent, Pick
from .pipeline import Picker

# Beyond these, more drawing tells the user no more.
MAX_LAYERS = 32
MAX_BOXES = 2000
MAX_DASHES_PER_EDGE = 400
# Objects get their true outline as long as they have this many primitives together, and else a box.
MAX_OUTLINED_PRIMITIVES = 250_000
# An instance counts as this many primitives at the least, which limits their number too.
LEAST_COST = 50

_CORNERS = np.array([[corner >> axis & 1 for corner in range(8)] for axis in range(3)])
_BOX_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]).T


@dataclass(frozen=True, eq=False)
class Layer:
    """World-space triangles (axis, corner, n), lines (axis, end, n) and points (axis, n).

    The triangles of an object are there to be outlined. `is_covered` marks what was reached by
    stepping, and `is_in_front` what is drawn over everything else.
    """

    kind: Kind
    triangles: Floats
    lines: Floats
    points: Floats
    is_covered: bool = False
    is_in_front: bool = False


class _Group(NamedTuple):
    """Elements of one instance that are drawn alike."""

    kind: Kind
    instance: int
    indices: Ints
    is_covered: bool


def _groups_of(taken: list[Selection], is_covered: bool) -> list[_Group]:
    return [
        _Group(kind, instance, indices, is_covered)
        for kind, by_instance in taken
        for instance, indices in by_instance.items()
        if len(indices)
    ]


def _groups(picked: Pick) -> list[_Group]:
    if picked.is_next_in_turn and not picked.mode.lights_next:
        return []
    if picked.widened is not None:
        is_covered = bool(picked.chosen and picked.chosen.is_covered and picked.query.depth)
        return _groups_of(picked.widened, is_covered)
    shown = picked.taken[:MAX_LAYERS]
    return [_Group(*c.element[:2], np.array([c.element.index]), c.is_covered) for c in shown]


def layers(picked: Pick) -> list[Layer]:
    picker, groups = picked.picker, _groups(picked)
    if not picked.query.is_of_wholes:
        # Of a loop or a surface that is In Front, the far side is still covered by the near one.
        is_single = picked.extent is Extent.ELEMENT and not picked.is_mirrored
        return [
            replace(
                _element_layer(picker, group),
                is_in_front=is_single and picked.mode.is_in_front(picker.targets, group.instance),
            )
            for group in groups
        ]
    found = _layers_of_wholes(picked.mode, picker, groups)
    if picked.query.by_origin and picked.chosen:  # The origin need not be where anything shows.
        origin = np.array(picked.chosen.location)[:, None]
        return [replace(found[0], points=origin, is_in_front=True)]
    return found


def layers_of_drag(mode: Mode, picker: Picker, taken: list[Selection]) -> Task[list[Layer]]:
    groups = _groups_of(taken, is_covered=False)
    if mode.kinds() == (OBJECT,):
        return _layers_of_wholes(mode, picker, groups)
    found = []
    for done, group in enumerate(groups):
        yield done / len(groups)
        found.append(_element_layer(picker, group))
    return found


def look_alike(one: Pick, other: Pick) -> bool:
    """Return whether two picks have the same highlight."""
    if one.picker.targets is not other.picker.targets or one.picker.view is not other.picker.view:
        return False
    if one.widened is not None and one.widened is other.widened:
        return one.query.depth == other.query.depth
    return _identity(one) == _identity(other)


def _identity(picked: Pick) -> list[tuple[object, ...]]:
    if picked.query.is_of_wholes:
        return [(g.instance, g.is_covered, picked.query.by_origin) for g in _groups(picked)]
    return [(*group[:2], group.indices.tobytes(), group.is_covered) for group in _groups(picked)]


def _element_layer(picker: Picker, group: _Group) -> Layer:
    instance = picker.targets.instances.of_kind(group.kind)[group.instance]
    which = instance.mesh.primitives_of(group.indices)
    corners = instance.mesh.corners(which)
    shapes = [corners]
    if group.kind == FACE and len(which):
        border = instance.mesh.points(outline(instance.mesh, which))
        if not border.size:  # A closed part has no border.
            border = _box_lines(np.append(corners.min(axis=(1, 2)), corners.max(axis=(1, 2))))
        shapes.append(border)
    return _layer(picker, group.kind, map(instance.to_world, shapes), group.is_covered)


def _layers_of_wholes(mode: Mode, picker: Picker, groups: list[_Group]) -> list[Layer]:
    """Return one layer for all the wholes that are drawn alike."""
    by_look = defaultdict(list)
    for group in groups:
        is_in_front = mode.is_in_front(picker.targets, group.instance)
        by_look[group.is_covered, is_in_front].append(group.instance)
    return [
        replace(
            _layer(picker, OBJECT, _shapes_of_wholes(picker, numbers), is_covered),
            is_in_front=is_in_front,
        )
        for (is_covered, is_in_front), numbers in by_look.items()
    ]


def _with_same_owners(targets: Targets, numbers: list[int]) -> Ints:
    """Return these instances, and then the others that the same click selects."""
    is_other = np.isin(targets.owner_numbers, targets.owner_numbers[numbers])
    is_other[numbers] = False
    return np.append(list(dict.fromkeys(numbers)), np.flatnonzero(is_other))


def _shapes_of_wholes(picker: Picker, numbers: list[int]) -> Iterator[Floats]:
    """Yield the surfaces, lines and icons of wholes in world space, or boxes for too many."""
    instances = picker.targets.instances
    wanted = _with_same_owners(picker.targets, numbers)
    sizes = sum(instances.of_kind(kind).sizes[wanted] for kind in (FACE, LINE, ICON))
    costs = np.where(sizes > MAX_OUTLINED_PRIMITIVES, 0, np.maximum(sizes, LEAST_COST))
    fits = (sizes <= MAX_OUTLINED_PRIMITIVES) & (np.cumsum(costs) <= MAX_OUTLINED_PRIMITIVES)
    for kind in (FACE, LINE, ICON):
        if instances.of_kind(kind).sizes[wanted].any():
            yield placed_corners(instances, kind, wanted[fits])
    if fits.all():
        return
    # Boxes for all the instances of a forest would hide it, so each object gets just one.
    boxed = wanted[~fits & np.isin(wanted, numbers)][:MAX_BOXES]
    for kind in (FACE, LINE, ICON):
        own = instances.of_kind(kind)
        for number in boxed[:MAX_LAYERS].tolist():
            if own.sizes[number]:
                yield own[number].to_world(_box_lines(own[number].mesh.bounds.ravel()))
        boxes = own.boxes[:, boxed[MAX_LAYERS:]]
        yield _box_lines(boxes[:, ~np.isnan(boxes[0])])


def _layer(picker: Picker, kind: Kind, shapes: Iterable[Floats], is_covered: bool) -> Layer:
    """Sort (axis, corner, n) shapes by their number of corners, and clip them as the view does."""
    by_corners: dict[int, list[Floats]] = {n: [np.empty((3, n, 0))] for n in (1, 2, 3)}
    for shape in shapes:
        by_corners[shape.shape[1]].append(shape)
    points, lines, triangles = (np.concatenate(found, axis=2) for found in by_corners.values())
    if len(planes := picker.view.clip_planes):
        points = clip_wires(points, planes)[0]
        lines = clip_wires(lines, planes)[0]
        triangles, _ = clip_triangles(triangles, np.arange(triangles.shape[2]), planes)
    return Layer(kind, triangles, lines, points[:, 0], is_covered)


def _box_lines(boxes: Floats) -> Floats:
    """Return the (axis, end, n) edges of boxes, each given as its low and high corner: (6, ...)."""
    corners = boxes.reshape(6, -1)[3 * _CORNERS + np.arange(3)[:, None]]
    return corners[:, _BOX_EDGES].reshape(3, 2, -1)


def dashed(lines: Floats, period: float | Floats) -> Floats:
    """Cut (axis, end, n) lines into dashes, one for each `period` of length, which may be (n,)."""
    start, step = lines[:, 0], lines[:, 1] - lines[:, 0]
    counts = np.ceil(np.linalg.norm(step, axis=0) / period).clip(1, MAX_DASHES_PER_EDGE).astype(int)
    line, dash = expand(np.zeros_like(counts), counts)
    fractions = (dash + np.array([[0.0], [0.55]])) / counts[line]
    return start[:, None, line] + step[:, None, line] * fractions
