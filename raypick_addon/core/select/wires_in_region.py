"""Which vertices, edges or lines touch a region.

They are projected, and segments are cut at the region's outline into stretches. If they must show,
rays go to sample points on the stretches inside: to the middles first, then near the ends, and then
all along. Each round leaves out the elements that an earlier one has taken.
"""

from collections.abc import Callable

import numpy as np

from ..mesh.elements import Kind
from ..mesh.taken import Taken
from ..numeric.arrays import CHUNK, Floats, Ints, expand, gather, weighted_chunks
from ..numeric.progress import Task, scaled
from ..raster.wires import ScreenWires, project_ids
from ..regions.polygon import Polygon
from ..regions.segments import Stretches, cut_segments
from ..trace.candidates import ids_within
from ..visibility.points import find_visible
from ..visibility.view_caster import MAX_SAMPLES_AT_ONCE, ViewCaster

# In pixels: how far from its ends a segment is looked at. At the very end, each edge that runs
# from the silhouette to the back of a model would count as visible.
END_INSET = 0.1
# In pixels: how far apart a segment is looked at, if its middle and its ends are covered.
SAMPLE_SPACING = 2.0
MIN_SAMPLES = 2
MAX_SAMPLES_PER_SEGMENT = 2048

# Some wires, with their stretches that are inside the region.
_Batch = tuple[ScreenWires, Stretches]
# From the lengths of stretches in pixels: which stretch each sample is on, and how far along.
_Pattern = Callable[[Floats], tuple[Ints, Floats]]


def take_wires(
    caster: ViewCaster, kind: Kind, polygon: Polygon, numbers: Ints, taken: Taken, through: bool
) -> Task[None]:
    """Add to `taken` the points or segments of those instances that touch the polygon.

    Unless `through` is set, they must also show at one of their samples within it.
    """
    instances = caster.instances.of_kind(kind)
    planes = caster.frustum.planes_around(polygon.low, polygon.high)
    total = max(1, sum(instances.sizes[numbers].tolist()))
    done = 0
    start = 0.0
    waiting: list[_Batch] = []
    for ids in ids_within(instances, numbers, planes):
        done += len(ids)
        wires = project_ids(instances, caster.frustum, ids)
        stretches = cut_segments(wires.screen[:2], polygon)
        stretches = Stretches(*(values.compress(stretches.inside) for values in stretches))
        if through:
            taken.add(gather(wires.primitives, stretches.segment))
            start = done / total
        else:
            waiting.append((wires, stretches))
        yield start
        if sum(len(wires.primitives) for wires, _ in waiting) >= MAX_SAMPLES_AT_ONCE:
            yield from scaled(_take_visible(caster, waiting, taken), start, done / total - start)
            waiting, start = [], done / total
    if waiting:
        yield from scaled(_take_visible(caster, waiting, taken), start, 1 - start)


def _take_visible(caster: ViewCaster, batches: list[_Batch], taken: Taken) -> Task[None]:
    """Take the wires that show at a sample, trying the cheapest pattern of samples first."""
    are_points = batches[0][0].world.shape[1] == 1
    patterns = [_at_middles] if are_points else [_at_middles, _at_ends, _all_along]
    for done, pattern in enumerate(patterns):
        yield from scaled(
            _sample(caster, batches, taken, pattern), done / len(patterns), 1 / len(patterns)
        )


def _sample(
    caster: ViewCaster, batches: list[_Batch], taken: Taken, pattern: _Pattern
) -> Task[None]:
    """Cast rays to the stretches that are not taken yet, of all instances together."""
    found: list[tuple[Ints, Floats]] = []
    for wires, (segment, first, last, _) in batches:
        still_open = np.flatnonzero(taken.lacks(gather(wires.primitives, segment)))
        steps = wires.screen[:2, -1] - wires.screen[:2, 0]
        lengths = np.hypot(*gather(steps, segment[still_open])) * (last - first)[still_open]
        weights = 1 + np.minimum(lengths / SAMPLE_SPACING, MAX_SAMPLES_PER_SEGMENT).astype(np.int64)
        for chunk in weighted_chunks(weights, 8 * CHUNK):
            stretch, fractions = pattern(lengths[chunk])
            stretch = still_open[chunk][stretch]
            fractions = first[stretch] + (last - first)[stretch] * fractions
            points = wires.point_at(segment[stretch], fractions, caster.frustum.is_perspective)
            found.append((wires.primitives[segment[stretch]], points))
            yield 0
            if sum(len(ids) for ids, _ in found) >= MAX_SAMPLES_AT_ONCE:
                yield from scaled(_cast(caster, found, taken), 0, 0)
                found = []
    if found:
        yield from _cast(caster, found, taken)


def _cast(caster: ViewCaster, found: list[tuple[Ints, Floats]], taken: Taken) -> Task[None]:
    """Take the primitives whose points show. `found` has pairs of ids and (3, n) world points."""
    ids, points = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
    taken.add(ids[(yield from find_visible(caster, points))])


def _at_middles(lengths: Floats) -> tuple[Ints, Floats]:
    """Return the pattern with one sample in the middle of each stretch."""
    return np.arange(len(lengths)), np.full(len(lengths), 0.5)


def _at_ends(lengths: Floats) -> tuple[Ints, Floats]:
    """Return the pattern with a sample END_INSET within each end of each stretch.

    For a stretch that is shorter than a pixel, the inset shrinks with its length.
    """
    insets = END_INSET / np.maximum(lengths, 1)
    return np.tile(np.arange(len(lengths)), 2), np.concatenate([insets, 1 - insets])


def _all_along(lengths: Floats) -> tuple[Ints, Floats]:
    """Return the pattern with samples SAMPLE_SPACING apart. A short stretch gets none."""
    counts = np.minimum(lengths / SAMPLE_SPACING, MAX_SAMPLES_PER_SEGMENT).astype(np.int64)
    counts[counts < MIN_SAMPLES] = 0
    stretch, step = expand(np.zeros_like(counts), counts)
    return stretch, (step + 0.5) / counts[stretch]
