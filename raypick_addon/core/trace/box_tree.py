"""A narrow, tight tree for batches of rays: four wide, split at the median of the longest axis.

It takes several times as long to build as the tree of single rays, so only a batch asks for it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..numeric.arrays import SLACK, Floats, Ints, Mask, chunks, gather, run_starts

WIDTH = 4
# Pairs of a ray and a node that are tested at once, few enough for the processor's cache.
AT_ONCE = 16000
# At this many levels above the items, each ray takes its nodes from front to back.
ORDERED_HEIGHT = 4
# The four children's values of one bound, which numpy then moves as one item.
_QUAD = np.dtype(f"V{4 * WIDTH}")
_ROUNDING = 4 * float(np.finfo(np.float32).eps)


class _Pairs(NamedTuple):
    """Sorted by ray. With `spans`, the t (in out, n) of each box, they are yet to be ordered."""

    depth: int
    rays: Ints
    nodes: Ints
    spans: Floats | None = None

    def only(self, keep: Mask, with_spans: bool) -> "_Pairs":
        spans = self.spans.compress(keep, 1) if with_spans and self.spans is not None else None
        return _Pairs(self.depth, self.rays.compress(keep), self.nodes.compress(keep), spans)


class BoxTree:
    """Over (6, n) boxes. Row i of a level has the children of node i, as (bound, axis, child)."""

    @np.errstate(over="ignore")
    def __init__(self, boxes: Floats) -> None:
        if boxes.dtype != np.float32:
            outwards = np.array([-np.inf] * 3 + [np.inf] * 3, np.float32)[:, None]
            boxes = np.nextafter(boxes.astype(np.float32), outwards)
        self.bounds = np.array([boxes[:3].min(axis=1), boxes[3:].max(axis=1)], np.float64)
        count = boxes.shape[1]
        size = max(WIDTH, 1 << (count - 1).bit_length())
        # Repeats fill it up to a power of two, and are left empty once they have their places.
        slots = (np.arange(size, dtype=np.int64) * count // size).astype(np.int32)
        order = _median_order(
            gather(np.nan_to_num(boxes[:3] / 4) + np.nan_to_num(boxes[3:] / 4), slots)
        )
        self.items = gather(slots, order)
        boxes = gather(boxes, self.items)
        boxes[:, gather(np.diff(slots, prepend=-1) == 0, order)] = np.nan
        self.levels: list[Floats] = []
        while boxes.shape[1] > 1:
            boxes = np.pad(boxes, ((0, 0), (0, -boxes.shape[1] % WIDTH)), constant_values=np.nan)
            groups = boxes.reshape(6, -1, WIDTH)
            self.levels.insert(0, groups.transpose(1, 0, 2).copy().reshape(-1, 6 * WIDTH))
            children = groups.transpose(2, 0, 1).copy()
            boxes = np.vstack([np.fmin.reduce(children[:, :3]), np.fmax.reduce(children[:, 3:])])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.items, *self.levels))

    def along(
        self, origin: Floats, direction: Floats, limits: Floats, rays: Ints
    ) -> Iterator[tuple[Ints, Ints]]:
        """Batches of (i, item), for each box that ray i meets before t = limits[rays[i]].

        The caller may lower the limits in between, as it finds hits.
        """
        table, start, live = _slabs(self.bounds, origin, direction)
        reach = table[-1].view(np.float32).reshape(-1, WIDTH)
        pending = [_Pairs(0, live, np.zeros(len(live), np.intp))]
        while pending:
            depth, which, nodes, spans = pairs = pending.pop()
            if spans is not None:
                pending += _far_and_near(pairs, spans, reach[which, 0])
            elif depth == len(self.levels):
                yield which, gather(self.items, nodes)
                reach[which] = _in_float32(gather(limits, rays[which]) - start[which])[:, None]
            elif len(which) > 2 * AT_ONCE:
                parts = chunks(len(which), AT_ONCE)
                pending += [_Pairs(depth, which[part], nodes[part]) for part in parts]
            elif len(which):
                if not depth:
                    reach[which] = _in_float32(gather(limits, rays[which]) - start[which])[:, None]
                pending.append(self._children(pairs, table))

    def _children(self, pairs: _Pairs, table: Floats) -> _Pairs:
        boxes = self.levels[pairs.depth].view(_QUAD).take(pairs.nodes, axis=0, mode="clip")
        spans = _spans(boxes.T.copy().view(np.float32), gather(table, pairs.rays).view(np.float32))
        found, depth = np.flatnonzero(spans[0] <= spans[1]), pairs.depth + 1
        pair, is_ordered = found >> 2, len(self.levels) - depth == ORDERED_HEIGHT
        nodes = gather(pairs.nodes, pair) * WIDTH + (found & 3)
        kept = np.array([gather(t, found) for t in spans]) if is_ordered else None
        return _Pairs(depth, gather(pairs.rays, pair), nodes, kept)


def _far_and_near(pairs: _Pairs, spans: Floats, limits: Floats) -> list[_Pairs]:
    """Near is what a ray enters before it leaves its first box. A hit there rules out the rest."""
    is_open = spans[0] <= limits
    if np.count_nonzero(is_open) < AT_ONCE // 8:
        return [pairs.only(is_open, False)]
    starts = run_starts(pairs.rays)
    first = np.repeat(np.minimum.reduceat(spans[1], starts), np.diff(starts, append=len(limits)))
    is_near = spans[0] <= first
    return [pairs.only(is_open & ~is_near, True), pairs.only(is_open & is_near, False)]


def _median_order(centers: Floats) -> Ints:
    order, size = np.arange(centers.shape[1], dtype=np.int32), centers.shape[1]
    while size > WIDTH:
        groups = centers.reshape(3, -1, size)
        spread = groups if size > 32 else groups.transpose(0, 2, 1).copy().transpose(0, 2, 1)
        rows = np.arange(groups.shape[1])
        keys = groups[np.ptp(spread, axis=2).argmax(axis=0), rows]
        moves = (keys.argpartition(size // 2, axis=1) + rows[:, None] * size).ravel()
        centers, order, size = gather(centers, moves), gather(order, moves), size // 2
    return order


@np.errstate(all="ignore")
def _in_float32(limits: Floats) -> Floats:
    return (limits * (1 + _ROUNDING)).astype(np.float32)


@np.errstate(all="ignore")
def _slabs(bounds: Floats, origin: Floats, direction: Floats) -> tuple[Floats, Floats, Ints]:
    """For the slab test in float32, which is widened by its rounding (Ize, JCGT 2013).

    Rays start where they enter the bounds, since an origin far away would lose its digits.
    Returns a column of quads for each ray, the t of that start, and the rays that enter at all.
    """
    pad = SLACK * (np.abs(origin).max(axis=0) + np.abs(bounds).max()) + 1e-37
    one, other = (
        (bounds[0, :, None] - pad - origin) / direction,
        (bounds[1, :, None] + pad - origin) / direction,
    )
    start, stop = np.fmin(one, other).max(axis=0).clip(min=0), np.fmax(one, other).min(axis=0)
    live = np.flatnonzero((start <= stop) & (start < np.inf))
    origin = origin + direction * start
    pad += _ROUNDING * np.abs(origin).max(axis=0)
    table = np.empty((10, len(start), WIDTH), np.float32)
    table[:, :, 0] = np.vstack([origin + pad, origin - pad, 1 / direction, start])
    for child in range(1, WIDTH):
        table[:, :, child] = table[:, :, 0]
    return table.view(_QUAD)[:, :, 0], start, live


@np.errstate(all="ignore")
def _spans(boxes: Floats, rays: Floats) -> tuple[Floats, Floats]:
    """Where each ray enters and leaves its box. It overwrites `boxes`."""
    boxes -= rays[:6]
    planes = boxes.reshape(2, 3, -1)
    planes *= rays[6:9]
    near, far = np.minimum(planes[0], planes[1]), np.maximum(planes[0], planes[1], out=planes[1])
    enters = np.maximum(np.maximum(near[0], near[1], out=near[0]), near[2], out=near[0])
    leaves = np.minimum(np.minimum(far[0], far[1], out=far[0]), far[2], out=far[0])
    leaves *= np.float32(1 + 2 * _ROUNDING)
    return np.maximum(enters, 0, out=enters), np.minimum(leaves, rays[9], out=leaves)
