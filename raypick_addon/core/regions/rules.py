"""Which of the elements that touch a region are far enough inside it.

An element is judged by its islands, which are the separate copies of it that a Mirror or an Array
draws. It is taken if any one of them passes.
"""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np

from ..geometry.clipping import keeps
from ..geometry.view import Frustum
from ..mesh.instances import Instance
from ..mesh.islands import island_centers, island_numbers
from ..numeric.arrays import CHUNK, Ints, Mask, chunks, distinct
from ..raster.projection import Projection
from ..raster.wires import project_wires
from .overlap import sample_overlap
from .polygon import Polygon
from .segments import cut_segments

# What must be inside a region: any part of an element, its centre, or all of it.
Rule = Literal["TOUCH", "CENTER", "ENCLOSE"]
RULES: tuple[Rule, ...] = get_args(Rule)


def filter_by_rule(
    rule: Rule, instance: Instance, frustum: Frustum, polygon: Polygon, elements: Ints
) -> Ints:
    """Return those of the sorted elements, which all touch the polygon, that the rule takes."""
    are_points = instance.mesh.corner_count == 1  # A point that touches is wholly inside.
    if rule == "TOUCH" or are_points or not len(elements):
        return elements
    judge = _has_center_inside if rule == "CENTER" else _is_enclosed
    kept = []
    for chunk in chunks(len(elements), 4 * CHUNK):
        primitives = instance.mesh.primitives_of(elements[chunk])
        islands = island_numbers(instance.mesh, primitives)
        passes = judge(instance, frustum, polygon, primitives, islands)
        passing = primitives[passes[islands]]
        kept.append(distinct(instance.mesh.elements[passing]))
    return np.concatenate(kept)


def _has_center_inside(
    instance: Instance, frustum: Frustum, polygon: Polygon, primitives: Ints, islands: Ints
) -> Mask:
    """Return, for each island, whether its centre is unclipped and inside the polygon.

    The centre is the mean of its vertices. `primitives` are sorted, and `islands` gives the island
    of each, numbered from 0.
    """
    centers = instance.to_world(island_centers(instance.mesh, primitives, islands))
    passes = keeps(frustum.planes, centers)
    passes[passes] = polygon.contains(*frustum.project(centers[:, passes]))
    return passes


def _is_enclosed(
    instance: Instance, frustum: Frustum, polygon: Polygon, primitives: Ints, islands: Ints
) -> Mask:
    """Return, for each island, whether all that clipping leaves of it is inside the polygon.

    The arguments are those of `_has_center_inside`.
    """
    has_inside, has_outside = np.zeros((2, islands.max() + 1), bool)
    for tested, inside in _overlaps(instance, frustum, polygon, primitives):
        island = islands[primitives.searchsorted(tested)]
        has_inside[island[inside]] = True
        has_outside[island[~inside]] = True
    return np.asarray(has_inside & ~has_outside)


def _overlaps(
    instance: Instance, frustum: Frustum, polygon: Polygon, primitives: Ints
) -> Iterator[tuple[Ints, Mask]]:
    """Yield batches of test points: the primitive of each, and whether it is inside the polygon.

    There is a point in each part that the polygon's outline cuts a primitive into. So a primitive
    is enclosed exactly if all its points are inside.
    """
    if instance.mesh.corner_count == 2:
        for wires in project_wires(instance, frustum, primitives):
            stretches = cut_segments(wires.screen[:2], polygon)
            yield wires.primitives[stretches.segment], stretches.inside
        return
    for pieces in Projection(instance, frustum, polygon.low, polygon.high).pieces(primitives):
        samples = sample_overlap(pieces, polygon, frustum.is_perspective)
        yield pieces.triangles[samples.piece], samples.inside
