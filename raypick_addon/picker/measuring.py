"""The size of what is lit: how many elements, how long or how large, and how wide if round."""

import math
from typing import NamedTuple

import numpy as np

from ..core.geometry.intersector import cross
from ..core.geometry.rays import lengths
from ..core.mesh.elements import EDGE, FACE, Kind, Selection
from ..core.mesh.islands import outline
from ..core.numeric.arrays import Floats
from ..scene.owners import Targets
from .cursor import Pick
from .highlight import Layer

# How far a point may be from the circle, as a fraction of its radius.
ROUNDNESS = 0.01
# An octagon is round and a hexagon is not. Neither is a slight bend, which fits any circle.
LONGEST_STEP = math.radians(46)
SHORTEST_ARC = math.radians(80)
FEWEST_SEGMENTS = 4


class Measures(NamedTuple):
    """In world units. Faces have an `area` and edges a `length`, and the other is zero."""

    kind: Kind
    size: int
    length: float
    area: float
    diameter: float | None


def measure(picked: Pick, layers: list[Layer]) -> Measures | None:
    """Measure a loop, a path or a group by the layers that show it. Other picks give None."""
    if picked.own is None or not picked.mode.has_rules or not picked.own.size:
        return None
    length = area = 0.0
    for layer in layers:
        if layer.kind == FACE:
            a, b, c = layer.triangles.swapaxes(0, 1)
            area += float(lengths(np.array(cross(b - a, c - a))).sum()) / 2
        elif layer.kind == EDGE:
            length += float(lengths(layer.lines[:, 1] - layer.lines[:, 0]).sum())
    taken = picked.selections[0]
    if taken is picked.own and len(layers) == 1:
        border = layers[0].lines
    else:
        border = _border(picked.picker.targets, picked.own)
    return Measures(taken.kind, taken.size, length, area, diameter_of(border))


def _border(targets: Targets, elements: Selection) -> Floats:
    """Return the (axis, end, n) world segments of some edges, or of the outline of some faces."""
    found: list[Floats] = [np.empty((3, 2, 0))]
    for number, indices in elements.indices.items():
        instance = targets.instances.of_kind(elements.kind)[number]
        which = instance.mesh.primitives_of(indices)
        if len(which) and elements.kind == FACE:
            found.append(instance.to_world(instance.mesh.points(outline(instance.mesh, which))))
        elif len(which):
            found.append(instance.to_world(instance.mesh.corners(which)))
    return np.concatenate(found, axis=2)


@np.errstate(all="ignore")
def diameter_of(segments: Floats) -> float | None:
    """Return the diameter of the circle that (axis, end, n) segments follow, if there is one.

    It may be an arc, or several circles on one axis, such as the two rims of a bore.
    """
    if segments.shape[2] < FEWEST_SEGMENTS:
        return None
    steps = segments[:, 1] - segments[:, 0]
    # The axis is the direction in which the segments run least. Look along it.
    axis, *plane = np.linalg.eigh(steps @ steps.T)[1].T
    step_lengths = lengths(steps)
    if np.abs(axis @ steps).sum() > ROUNDNESS * step_lengths.sum():
        return None
    points = np.array(plane) @ segments.reshape(3, -1)
    radii = _radii(points, points)
    # A cut can leave a vertex in the middle of a facet, inside the circle. Fit again without those.
    radii = _radii(points, points[:, radii >= np.median(radii) * (1 - ROUNDNESS / 4)])
    radius = float(np.median(radii))
    angles = 2 * np.arcsin(step_lengths / (2 * radius))
    least = radius * (np.cos(angles.max() / 2) - ROUNDNESS)
    is_round = least <= radii.min() and radii.max() <= radius * (1 + ROUNDNESS)
    is_long = angles.max() <= LONGEST_STEP and angles.sum() >= SHORTEST_ARC
    return 2 * radius if is_round and is_long else None


def _radii(points: Floats, fitted: Floats) -> Floats:
    """Return how far (2, n) points are from the centre of the least-squares circle of others."""
    mean = fitted.mean(axis=1, keepdims=True)
    offsets = fitted - mean
    center = np.linalg.pinv(2 * offsets @ offsets.T) @ (offsets @ (offsets * offsets).sum(axis=0))
    return np.asarray(np.hypot(*(points - mean - center[:, None])))
