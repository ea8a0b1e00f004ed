"""Running the shader on a batch of rays, and handing its candidates to the hit filter."""

from collections.abc import Generator

import numpy as np

from ...core.geometry.rays import columns
from ...core.mesh.hit_filter import Candidates
from ...core.mesh.hits import NEARLY_TIED
from ...core.mesh.numbering import ids_of
from ...core.numeric.arrays import Floats, Ints, chunks, gather, largest
from ...core.trace.many_rays import Search, candidates, candidates_of
from ...core.trace.slab_test import entry_into
from .program import Program
from .shader import FAR_AWAY, MAX_CANDIDATES, ROUNDING
from .textures import SceneTextures, blank_texels

# With the limit on steps, this keeps each dispatch far below the time at which a driver resets.
RAYS_PER_DISPATCH = 1 << 15
# A ray whose candidates were all refused, as by a cut-out, starts again at its cut-off. That is
# done this often at most, and only while so many rays are left.
MAX_ROUNDS, MIN_RAYS_PER_ROUND = 16, 256
# The number of rays of each batch that numpy traces again, to see that the shader missed nothing.
CHECKED_RAYS = 128


def propose(
    program: Program, scene: SceneTextures, search: Search
) -> Generator[Candidates, None, Ints]:
    """Yield candidates for a search, and return the rays that they have not resolved."""
    which, limits, any_hit = search.which, search.limits, search.any_hit
    near = np.zeros(len(which)) + search.least_t()
    given_up = []
    checked = np.random.default_rng(0).choice(which, min(CHECKED_RAYS, len(which)), replace=False)
    proposed: set[tuple[int, int]] = set()
    for _ in range(MAX_ROUNDS):
        cut_offs = np.empty(len(which))
        for chunk in chunks(len(which), RAYS_PER_DISPATCH):
            cut_offs[chunk], rays, ids = _dispatch(
                program, scene, search, which[chunk], near[chunk], any_hit
            )
            is_checked = np.isin(rays, checked)
            proposed.update(zip(rays[is_checked].tolist(), ids[is_checked].tolist(), strict=True))
            yield from candidates_of(search.instances, search.rays, rays, ids)
        # The hit filter has lowered the limits by now. What lies beyond them cannot matter.
        is_open = gather(limits, which) * (1 + NEARLY_TIED) > cut_offs
        # A search for any hit has promised nothing, so its next round looks for the nearest.
        goes_on = is_open & ((cut_offs > near) | any_hit)
        given_up.append(which[is_open & ~goes_on])
        which = which[goes_on]
        near = np.maximum(near, cut_offs)[goes_on]
        any_hit = False
        if len(which) < MIN_RAYS_PER_ROUND:
            break
    left = np.sort(np.concatenate([which, *given_up]))
    _check(search, checked[~np.isin(checked, left)], proposed)
    return left


def _check(search: Search, which: Ints, proposed: set[tuple[int, int]]) -> None:
    """Raise a RuntimeError if any of these rays has a hit before its limit that was not proposed.

    A hit is confirmed on the processor in any case. A miss would otherwise be taken on trust.
    """
    if not len(which):
        return
    for found in candidates(search.instances, search.rays, which, search.limits):
        hits = search.rules.hits(search.instances, search.rays, found)
        matters = hits.t < gather(search.limits, hits.rays) * (1 - NEARLY_TIED)
        pairs = zip(hits.rays[matters].tolist(), hits.ids[matters].tolist(), strict=True)
        if not proposed.issuperset(pairs):
            raise RuntimeError("the shader's answers differ from those of numpy")


@np.errstate(all="ignore")
def _dispatch(
    program: Program,
    scene: SceneTextures,
    search: Search,
    which: Ints,
    near: Floats,
    any_hit: bool,
) -> tuple[Floats, Ints, Ints]:
    """Run the shader once. Return each ray's cut-off, and the rays and ids of the candidates."""
    origin, direction = search.rays.in_world(which)
    # Each ray starts where it enters the scene, since an origin far away would lose its digits.
    start, meets, error = entry_into(scene.box, origin, direction)
    live = np.flatnonzero(np.broadcast_to(meets, which.shape))
    cut_offs = np.full(len(which), np.inf)
    if not len(live):
        return cut_offs, live, live
    start = gather(np.broadcast_to(start, which.shape), live)
    direction = columns(direction, live)
    origin = columns(origin, live) - scene.center + direction * start
    lengths = largest(np.abs(direction))
    far = (gather(search.limits, which[live]) * (1 + NEARLY_TIED) - start) * lengths
    far = (far + ROUNDING * np.abs(far)).clip(max=FAR_AWAY).astype(np.float32)
    own_near = (gather(near, live) - start) * lengths
    own_near -= ROUNDING * np.abs(own_near) + ROUNDING * scene.extent * (own_near <= 0)

    texels = blank_texels(2 * len(live))
    records = texels.reshape(-1, 8)[: len(live)]
    records[:, :3], records[:, 3] = origin.T, own_near.clip(-FAR_AWAY, FAR_AWAY)
    records[:, 4:7], records[:, 7] = (direction / lengths).T, far
    results = program.run(scene, texels, len(live), search.rules.backfaces, any_hit)

    promised = results[:, 0]
    cut_offs[live] = np.where(promised >= far, np.inf, start + promised / lengths)
    # From that far away, even float64 blurs a ray by more than the shader allows for.
    cut_offs[np.broadcast_to(meets & (error > ROUNDING / 8 * scene.extent), which.shape)] = -np.inf
    pairs = results[:, 2:].reshape(-1, MAX_CANDIDATES, 2)
    ray, place = np.nonzero(pairs[:, :, 0] >= 0)
    triangles, numbers = pairs[ray, place].astype(np.int32).T
    return cut_offs, gather(which, gather(live, ray)), ids_of(numbers, triangles)
