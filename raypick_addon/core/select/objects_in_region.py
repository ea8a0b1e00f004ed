"""Which objects a region touches. The search of each object ends at the first proof.

Cheap tests go first and resolve most objects: a few primitives of each, and a coarse image. Only
the objects that are left get finer ones, so the cost does not follow the number of their instances.
"""

import numpy as np

from ..geometry.boxes import UNIT_CORNERS, are_inside, box_corners
from ..geometry.clipping import keeps
from ..geometry.view import Frustum
from ..mesh.elements import FACE
from ..mesh.instances import InstanceSet
from ..mesh.taken import TakenObjects
from ..mesh.triangles import TriangleMesh
from ..numeric.arrays import Floats, Ints, Mask, chunks, weighted_chunks
from ..numeric.progress import Task, scaled
from ..raster.samples import Lattice
from ..regions.polygon import Polygon
from ..visibility.points import find_visible
from ..visibility.refining import refine, refine_proxies
from ..visibility.sampling import Sampler
from .region import RegionQuery

# For each round of sampling: primitives of each object, and the step from one pixel to the next.
ROUNDS = (4, 16), (64, 4), (4096, 1)
MAX_SAMPLES_PER_ROUND = 1 << 17
# The complete tests take instances with about this many primitives at a time.
PRIMITIVES_AT_ONCE = 1 << 19
# An instance with more triangles than this is first tested by its box.
MAX_WITHOUT_BOX = 100

_BOX_QUADS = np.array(
    [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]
)


def objects_touching(query: RegionQuery, polygon: Polygon, owners: Ints) -> Task[dict[int, Ints]]:
    """Find one instance of each object that touches the polygon, as `TakenObjects` reports it.

    `owners` numbers the object of each pickable instance.
    """
    if polygon.is_empty:
        return {}
    taken = TakenObjects(query.caster.instances.of_kind(query.kind), owners)
    numbers = query.instances_near(polygon)
    if query.kind == FACE and not query.through:
        yield from _take_visible_surfaces(query, polygon, numbers, taken)
    else:
        yield from _take_in_one_stage(query, polygon, numbers, taken)
    return taken.by_instance(taken.flags)


def _take_in_one_stage(
    query: RegionQuery, polygon: Polygon, numbers: Ints, taken: TakenObjects
) -> Task[None]:
    """Take the objects of the instances `numbers` by their wires, or by covered faces too.

    The middles of a few primitives are tried first, and the objects that are left get the complete
    test.
    """
    instances = query.caster.instances.of_kind(query.kind)
    frustum = query.caster.frustum
    # The middle of a primitive says nothing about the side that it turns to the viewer.
    rounds = ROUNDS[:2] if query.caster.backfaces or query.kind != FACE else ()
    for each, _ in rounds:
        if not len(numbers := taken.open_instances(numbers)):
            return
        ids, _ = taken.spread(numbers, each, MAX_SAMPLES_PER_ROUND)
        middles = instances.world_corners(ids).mean(axis=1)
        counts = keeps(frustum.planes, middles)
        counts[counts] = polygon.contains(*frustum.project(middles[:, counts]))
        if not query.through:
            counts[counts] = yield from scaled(find_visible(query.caster, middles[:, counts]), 0, 0)
        taken.add(ids[counts])
    for chunk in weighted_chunks(instances.sizes[numbers], PRIMITIVES_AT_ONCE):
        if len(own := taken.open_instances(numbers[chunk])):
            search = query.take_in_one_stage(polygon, own, taken)
            yield from scaled(
                search, chunk.start / len(numbers), (chunk.stop - chunk.start) / len(numbers)
            )


def _take_visible_surfaces(
    query: RegionQuery, polygon: Polygon, numbers: Ints, taken: TakenObjects
) -> Task[None]:
    """Take the objects of the instances `numbers` whose surfaces show within the polygon.

    Each round casts rays to more triangles and more pixels. If the query is exact, the objects that
    are left are then proved seen or hidden.
    """
    caster = query.caster
    sampler = Sampler(query.caster, polygon, taken)
    if (sampler.high <= sampler.low).any():
        return
    start = 0.0
    scale = 0.4 if query.exact else 1.0
    for (each, step), fraction in zip(ROUNDS, np.array([0.02, 0.08, 0.4]) * scale, strict=True):
        if not len(numbers := taken.open_instances(numbers)):
            return
        ids, _ = taken.spread(numbers, each, MAX_SAMPLES_PER_ROUND)
        yield from scaled(sampler.at_triangles(ids), start, fraction)
        numbers = taken.open_instances(numbers)
        pixels = sampler.pixels(step)
        if len(numbers) and pixels.count:
            is_wanted = _pixels_in_boxes(caster.frustum, caster.instances.boxes[:, numbers], pixels)
            yield from scaled(sampler.at_pixels(pixels, is_wanted), start + fraction, fraction)
        start += 2 * fraction
    if not query.exact:
        return
    numbers = yield from scaled(
        _with_visible_boxes(query, polygon, taken.open_instances(numbers)), 0.4, 0.1
    )
    for chunk in weighted_chunks(caster.instances.sizes[numbers], PRIMITIVES_AT_ONCE):
        if len(own := taken.open_instances(numbers[chunk])):
            first = 0.5 * chunk.start / len(numbers)
            fraction = 0.5 * (chunk.stop - chunk.start) / len(numbers)
            yield from scaled(refine(caster, polygon, own, taken), 0.5 + first, fraction)


def _pixels_in_boxes(frustum: Frustum, boxes: Floats, pixels: Lattice) -> Mask:
    """Flag the pixels that lie within the screen bounds of any of the (6, n) boxes.

    Each box adds +1 or -1 at its four corners, so the running sum along both axes counts the boxes
    over each pixel.
    """
    if not are_inside(boxes, frustum.planes[:1]).all():  # One reaches behind the near plane.
        return np.ones(pixels.count, bool)
    columns, rows = pixels.size
    changes = np.zeros((rows + 1, columns + 1), np.int32)
    for chunk in chunks(boxes.shape[1]):
        x, y = frustum.project(box_corners(boxes[:, chunk]))
        left, right = pixels.cells(0, x.min(axis=0), x.max(axis=0))
        bottom, top = pixels.cells(1, y.min(axis=0), y.max(axis=0))
        for row, column, step in (
            (bottom, left, 1),
            (bottom, right, -1),
            (top, left, -1),
            (top, right, 1),
        ):
            np.add.at(changes, (row, column), step)
    counts = changes.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    return np.asarray(counts[:-1, :-1].ravel() > 0)


def _with_visible_boxes(query: RegionQuery, polygon: Polygon, numbers: Ints) -> Task[Ints]:
    """Drop the instances whose whole box is hidden, which twelve triangles are enough to prove."""
    instances, frustum = query.caster.instances, query.caster.frustum
    boxes = instances.boxes[:, numbers]
    has_box = (instances.sizes[numbers] > MAX_WITHOUT_BOX) & are_inside(boxes, frustum.planes)
    if not has_box.any():
        return numbers
    low, high = np.split(boxes[:, has_box], 2)
    # A little larger, so that no box is flat, and none is hidden by what is flush with it.
    padding = 1e-3 * (high - low).max(axis=0)
    matrices = np.tile(np.eye(4), (low.shape[1], 1, 1))
    matrices[:, [0, 1, 2], [0, 1, 2]], matrices[:, :3, 3] = (
        (high - low + 2 * padding).T,
        (low - padding).T,
    )
    triangles = _BOX_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).T.astype(np.int32)
    cube = TriangleMesh(UNIT_CORNERS.astype(np.float32), triangles, np.zeros(12, np.int32))
    proxies = InstanceSet([cube], matrices, np.zeros(len(matrices), np.int32))
    seen = TakenObjects(proxies, np.arange(proxies.count))
    yield from refine_proxies(query.caster, polygon, proxies, seen)
    may_show = ~has_box
    may_show[has_box] = seen.flags[:-1] | ~are_inside(proxies.boxes, frustum.planes)
    return numbers[may_show]
