"""Whether points are inside a scene's meshes, by counting crossings along a line through each.

Each instance is judged alone, and a point is inside if any holds it. The two halves of the line
check each other. On a closed mesh they have the same winding number, which is not zero inside, even
where shells overlap. If some normals are flipped they can differ, and parity decides. If the
parities differ too, the line has left through a hole, and another is tried. So is another if a line
grazes an edge or a vertex, where one crossing could count twice.
"""

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import normalized
from ..mesh.instances import InstanceSet
from ..mesh.numbering import instance_of
from ..numeric.arrays import Floats, Ints, Mask, gather, pair_keys, pairs_of
from .many_rays import Tracer

# A hit grazes an edge if one of its barycentric coordinates is below this.
EDGE_MARGIN = 1e-9
MAX_LINES_THROUGH_HOLES = 3
# They follow no axis or diagonal, along which the edges of models tend to line up.
DIRECTIONS = normalized(
    np.array(
        [
            (0.1371, 0.2113, 0.9677),
            (0.9511, -0.2447, 0.1879),
            (-0.1733, 0.9419, -0.2879),
            (0.6143, 0.5281, -0.5863),
            (-0.5477, 0.6491, 0.5279),
            (0.4861, -0.6997, 0.5237),
            (0.7129, 0.4409, 0.5453),
        ]
    ).T
)


def contains(instances: InstanceSet, points: Floats) -> Mask:
    """Return whether each of the (3, n) world points is inside."""
    is_inside = np.zeros(points.shape[1], bool)
    leaks = np.zeros(points.shape[1], np.int32)
    pending = np.arange(points.shape[1])
    for direction in DIRECTIONS.T:
        if not len(pending):
            break
        is_held, has_leaked, has_grazed = _along_line(instances, gather(points, pending), direction)
        is_inside[pending] = is_held
        leaks[pending] += has_leaked
        may_try_again = has_leaked & (leaks[pending] < MAX_LINES_THROUGH_HOLES)
        pending = pending[~is_held & (has_grazed | may_try_again)]
    return is_inside


def _along_line(instances: InstanceSet, points: Floats, direction: Floats) -> list[Mask]:
    """Return for each point whether an instance holds it, one leaks, and one was grazed."""
    count = points.shape[1]
    directions = np.repeat(np.column_stack([direction, -direction]), count, axis=1)
    hits = Tracer(instances).all_hits(np.tile(points, 2), directions)
    flags = [np.zeros(count, bool) for _ in range(3)]
    if not len(hits.t):
        return flags
    a, b, c = instances.world_corners(hits.ids).transpose(1, 0, 2)
    signs = np.sign(dot(cross(b - a, c - a), gather(directions, hits.rays)))

    # One entry for each pair of a point and an instance that its line meets.
    pairs, pair_of_hit = np.unique(
        pair_keys(hits.rays % count, instance_of(hits.ids)), return_inverse=True
    )

    def sums(values: Floats | Mask) -> Ints:
        return np.bincount(pair_of_hit, values, len(pairs)).astype(np.int64)

    is_ahead = hits.rays < count
    ahead = sums(signs * is_ahead)
    behind = sums(signs * ~is_ahead)
    is_grazed = sums(np.minimum(np.minimum(hits.u, hits.v), 1 - hits.u - hits.v) < EDGE_MARGIN) > 0
    holds = ((ahead == behind) & (ahead != 0)) | ((ahead % 2 == 1) & (behind % 2 == 1))
    leaks = ahead % 2 != behind % 2
    for flag, of_pair in zip(
        flags, (holds & ~is_grazed, leaks & ~is_grazed, is_grazed), strict=True
    ):
        flag[pairs_of(pairs[of_pair])[0]] = True
    return flags
