"""Which vertices, edges or lines touch a region."""

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, expand, gather
from ..numeric.progress import Progress
from ..raster.rasterizer import Rasterizer
from ..raster.wires import ScreenWires, wires_within
from ..regions.polygon import Polygon
from ..regions.segments import cut_segments
from ..visibility.points import are_visible

# In pixels: how far apart a segment is looked at, if its middle is covered.
SAMPLE_SPACING = 2.0
MIN_SAMPLES = 2
MAX_SAMPLES_PER_SEGMENT = 2048


def wires_touching(
    rasterizer: Rasterizer, kind: str, polygon: Polygon, through: bool, progress: Progress
) -> dict[int, Ints]:
    """Sorted elements, by the number of their instance."""
    is_perspective, batches = rasterizer.frustum.is_perspective, []
    instances = rasterizer.instances.of_kind(kind)
    # One array of flags for all instances, so that their points are tested together.
    starts = np.cumsum([0, *(mesh.element_limit for mesh in instances.meshes)], dtype=np.int64)
    is_taken, numbers = np.zeros(starts[-1], bool), {}
    for number, instance, wires in wires_within(rasterizer, kind, polygon.low, polygon.high):
        *stretches, inside = cut_segments(wires.screen[:2], polygon)
        segment, first, last = (values.compress(inside) for values in stretches)
        flags = starts[number] + gather(instance.mesh.elements, gather(wires.primitives, segment))
        batches.append((wires, flags, segment, first, last))
        numbers[number] = slice(starts[number], starts[number + 1])
        is_taken[flags] |= through
    for done, is_fine in enumerate(() if through or not batches else (False, True)):
        progress(0.2 + 0.6 * done)
        found = [
            _samples(*batch, is_taken if is_fine else None, is_perspective) for batch in batches
        ]
        flags, points = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
        is_taken[flags[are_visible(rasterizer, points)]] = True
    return {number: np.flatnonzero(is_taken[span]) for number, span in numbers.items()}


def _samples(
    wires: ScreenWires,
    flags: Ints,
    segment: Ints,
    first: Floats,
    last: Floats,
    is_taken: Mask | None,
    is_perspective: bool,
) -> tuple[Ints, Floats]:
    """The middle of each stretch, or points all along those that are not taken yet."""
    if is_taken is None:
        return flags, wires.point_at(segment, (first + last) / 2, is_perspective)
    length = np.hypot(*gather(wires.screen[:2, -1] - wires.screen[:2, 0], segment)) * (last - first)
    counts = np.minimum(length / SAMPLE_SPACING, MAX_SAMPLES_PER_SEGMENT).astype(np.int64)
    counts[(counts < MIN_SAMPLES) | gather(is_taken, flags)] = 0
    stretch, step = expand(np.zeros_like(counts), counts)
    shares = first[stretch] + (last - first)[stretch] * ((step + 0.5) / counts[stretch])
    return flags[stretch], wires.point_at(segment[stretch], shares, is_perspective)
