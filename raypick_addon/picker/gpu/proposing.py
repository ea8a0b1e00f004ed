"""Running the shader on a batch of rays, and handing its candidates to the hit filter."""

from collections.abc import Generator
from typing import Any

import gpu
import numpy as np
from gpu.types import GPUShader

from ...core.geometry.rays import columns
from ...core.mesh.hit_filter import Candidates
from ...core.mesh.hits import NEARLY_TIED
from ...core.mesh.numbering import ids_of
from ...core.numeric.arrays import Floats, Ints, chunks, gather, largest
from ...core.trace.many_rays import Search, candidates_of
from ...core.trace.slab_test import entry_into
from .shader import FAR_AWAY, GROUP_SIZE, MAX_CANDIDATES, ROUNDING
from .textures import WIDTH, SceneTextures, blank_texels, texture_of

# With the limit on steps, this keeps each dispatch far below the time at which a driver resets.
RAYS_PER_DISPATCH = 1 << 15
# A ray whose candidates were all refused, as by a cut-out, starts again at its cut-off. That is
# done this often at most, and only while so many rays are left.
MAX_ROUNDS, MIN_RAYS_PER_ROUND = 16, 256


def propose(
    shader: GPUShader, scene: SceneTextures, search: Search
) -> Generator[Candidates, None, Ints]:
    """Yield candidates for a search, and return the rays that they have not resolved."""
    which, limits, any_hit = search.which, search.limits, search.any_hit
    near = np.zeros(len(which)) + search.least_t()
    given_up = []
    for _ in range(MAX_ROUNDS):
        cut_offs = np.empty(len(which))
        for chunk in chunks(len(which), RAYS_PER_DISPATCH):
            cut_offs[chunk], rays, ids = _dispatch(
                shader, scene, search, which[chunk], near[chunk], any_hit
            )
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
    return np.sort(np.concatenate([which, *given_up]))


@np.errstate(all="ignore")
def _dispatch(
    shader: GPUShader,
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
    results = _run(shader, scene, texels, len(live), search.rules.backfaces, any_hit)

    promised = results[:, 0]
    cut_offs[live] = np.where(promised >= far, np.inf, start + promised / lengths)
    # From that far away, even float64 blurs a ray by more than the shader allows for.
    cut_offs[np.broadcast_to(meets & (error > ROUNDING / 8 * scene.extent), which.shape)] = -np.inf
    pairs = results[:, 2:].reshape(-1, MAX_CANDIDATES, 2)
    ray, place = np.nonzero(pairs[:, :, 0] >= 0)
    triangles, numbers = pairs[ray, place].astype(np.int32).T
    return cut_offs, gather(which, gather(live, ray)), ids_of(numbers, triangles)


def _run(
    shader: GPUShader,
    scene: SceneTextures,
    texels: Floats,
    count: int,
    backfaces: bool,
    any_hit: bool,
) -> Floats:
    """Return (count, 12): the cut-off, a spare number, and pairs of a triangle and its instance."""
    types: Any = gpu.types
    rays = texture_of(texels)
    results = types.GPUTexture((WIDTH, -(-3 * count // WIDTH)), format="RGBA32F")
    shader.bind()
    shader.image("results", results)
    shader.uniform_sampler("rays", rays)
    shader.uniform_sampler("top_level", scene.top_level.handle)
    shader.uniform_sampler("meshes", scene.meshes.texture.handle)
    shader.uniform_int("ray_count", count)
    shader.uniform_int("first_instance", scene.first_instance)
    shader.uniform_int("backfaces", int(backfaces))
    shader.uniform_int("any_hit", int(any_hit))
    shader.uniform_float("scene_extent", scene.extent)
    gpu.compute.dispatch(shader, -(-count // GROUP_SIZE), 1, 1)  # type: ignore[attr-defined]
    buffer = results.read()
    gpu.shader.unbind()
    # Blender reports wrong strides for a buffer of several dimensions.
    buffer.dimensions = 4 * WIDTH * results.height
    return np.array(buffer, np.float32)[: 12 * count].reshape(count, 12)
