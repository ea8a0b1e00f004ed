"""The predicate for batches of rays: the slab test, widened by its rounding (Ize, JCGT 2013)."""

import numpy as np

from ..numeric.arrays import SLACK, Floats, Ints, Mask, gather, largest, smallest
from .builders import NARROW

ROUNDING = 4 * float(np.finfo(np.float32).eps)
# One value for each child of a node, which numpy then moves as one item.
PER_NODE = np.dtype(f"V{4 * NARROW}")


@np.errstate(all="ignore")
def entry_into(
    boxes: Floats, origin: Floats, direction: Floats, padding: Floats | float = 0.0
) -> tuple[Floats, Mask, Floats]:
    """Run the slab test in float64, for ray i and box i.

    `boxes` is (6, n), and `origin` and `direction` are (3, n). Any of them may have one column for
    all. Return the t at which each ray enters its box, whether it does, and the padding that was
    used, which includes the rounding error of a point on the ray.
    """
    padded = padding + SLACK * (largest(np.abs(origin)) + largest(np.abs(boxes))) + 1e-37
    one = (boxes[:3] - padded - origin) / direction
    other = (boxes[3:] + padded - origin) / direction
    start = np.maximum(largest(np.fmin(one, other)), 0)
    return start, (start <= smallest(np.fmax(one, other))) & (start < np.inf), padded


class SlabTest:
    """Tests rays against the boxes of a narrow tree, in float32.

    Query i is the ray `origin[:, i]`, `direction[:, i]`, in a tree whose box is `boxes[:, i]`; an
    array with one column serves all queries. It enters the boxes that it meets before the
    parameter `limits[rays[i]]`, which the caller may lower at any time. `padding` widens them all.
    Only the queries in `live` meet their tree at all.
    """

    @np.errstate(all="ignore")
    def __init__(
        self,
        origin: Floats,
        direction: Floats,
        boxes: Floats,
        limits: Floats,
        rays: Ints,
        padding: Floats | float = 0.0,
    ) -> None:
        self.origin, self.direction = origin, direction
        self._limits = limits
        self._rays = rays
        start, meets, padding = entry_into(boxes, origin, direction, padding)
        self.live: Ints = np.flatnonzero(meets & (start <= gather(limits, rays))).astype(np.int32)
        # Each ray starts where it enters the tree, since an origin far away would lose its digits.
        self._start = start = np.broadcast_to(start, rays.shape)
        origin = origin + direction * start
        padding = padding + ROUNDING * largest(np.abs(origin))
        table = np.empty((10, len(rays), NARROW), np.float32)
        table[:3, :, 0], table[3:6, :, 0] = origin + padding, origin - padding
        table[6:9, :, 0], table[9, :, 0] = 1 / direction, 0
        for child in range(1, NARROW):
            table[:, :, child] = table[:, :, 0]
        self._table = table.view(PER_NODE)[:, :, 0]

    @np.errstate(all="ignore")
    def resume(self, queries: Ints) -> Floats:
        """Take up the present limits, and return them as measured from where each ray enters."""
        limits = gather(self._limits, gather(self._rays, queries))
        # The limit may be that of a hit at the very start, so allow for the rounding of both.
        remaining = limits * (1 + SLACK) - gather(self._start, queries)
        rounded = (remaining * (1 + ROUNDING)).astype(np.float32)
        self._table[9, queries] = rounded.repeat(NARROW).view(PER_NODE)
        return np.asarray(rounded)

    @np.errstate(all="ignore")
    def enter(self, queries: Ints, nodes: Ints, bounds: Floats) -> tuple[Mask, Floats]:
        """Return which children each query's ray meets within its limit, and where it enters."""
        rays = gather(self._table, queries).view(np.float32)
        bounds -= rays[:6]
        planes = bounds.reshape(2, 3, -1)
        planes *= rays[6:9]
        near = np.minimum(planes[0], planes[1])
        far = np.maximum(planes[0], planes[1], out=planes[1])
        enters = np.maximum(np.maximum(near[0], near[1], out=near[0]), near[2], out=near[0])
        leaves = np.minimum(np.minimum(far[0], far[1], out=far[0]), far[2], out=far[0])
        leaves *= np.float32(1 + 2 * ROUNDING)
        np.maximum(enters, 0, out=enters)
        return enters <= np.minimum(leaves, rays[9], out=leaves), enters
