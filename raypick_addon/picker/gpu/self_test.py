"""Hard rays, cast with and without the shader, before a driver or an upload is trusted."""

from collections.abc import Generator
from functools import partial

import numpy as np

from ...core.geometry.rays import normalized
from ...core.mesh.hit_filter import Candidates
from ...core.mesh.instances import InstanceSet
from ...core.mesh.numbering import ids_of
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints
from ...core.trace.many_rays import Search, Tracer
from .program import Program
from .proposing import CHECKED_RAYS, propose
from .textures import SceneTextures

SIDES = 12


def run(program: Program) -> None:
    """Raise a RuntimeError unless the shader resolves most rays, and changes no answer."""
    instances = _two_sheets()
    textures = SceneTextures(instances)
    origins, directions = _rays(instances)
    left = []

    def with_shader(search: Search) -> Generator[Candidates, None, Ints]:
        left.append((yield from propose(program, textures, search)))
        return left[-1]

    for rules in ((0.0, np.inf, True), (0.5, 1e4, False)):
        ours = Tracer(instances, *rules, None)
        theirs = Tracer(instances, *rules, with_shader)
        t, ids = ours.nearest(origins, directions)
        same_hits = all(map(np.array_equal, theirs.nearest(origins, directions), (t, ids)))
        if not (same_hits and np.array_equal(theirs.are_blocked(origins, directions), ids >= 0)):
            raise RuntimeError("the shader's answers differ from those of numpy")
    if max(map(len, left)) > origins.shape[1] // 2:
        raise RuntimeError("the shader resolves too few rays")


def check_upload(program: Program, textures: SceneTextures, instances: InstanceSet) -> None:
    """Aim rays at triangles all over a scene, and raise a RuntimeError if the shader misses any.

    A failed upload reads as zeros with no error, and few of a user's own rays may have a hit.
    """
    rng = np.random.default_rng(0)
    numbers = rng.choice(np.flatnonzero(instances.placements.is_usable), CHECKED_RAYS)
    aims = instances.world_corners(ids_of(numbers, rng.integers(instances.sizes[numbers])))
    directions = normalized(rng.normal(size=(3, CHECKED_RAYS)))
    origins = aims.mean(axis=1) - directions * textures.extent
    Tracer(instances, accelerator=partial(propose, program, textures)).nearest(origins, directions)


def _two_sheets() -> InstanceSet:
    """Return a wavy grid away from the origin, and a mirrored and squashed copy through it."""
    x, y = np.indices((SIDES + 1, SIDES + 1)).reshape(2, -1) * (2 / SIDES) - 1
    first = np.arange((SIDES + 1) ** 2).reshape(SIDES + 1, -1)[:-1, :-1].ravel()
    steps = np.array([[0, 0], [SIDES + 1, SIDES + 2], [SIDES + 2, 1]])
    triangles = (steps[:, :, None] + first).reshape(3, -1).astype(np.int32)
    positions = np.array([x, y, 0.2 * np.sin(3 * x + y)], np.float32)
    mesh = TriangleMesh(positions, triangles, np.arange(triangles.shape[1], dtype=np.int32))
    matrices = np.array([np.eye(4), np.diag([-1.3, 0.7, 0.01, 1])])
    matrices[:, :3, 3] = 1000, -2000, 30
    return InstanceSet([mesh, mesh], matrices)


def _rays(instances: InstanceSet) -> tuple[Floats, Floats]:
    """Aim at vertices, edges and faces: along an axis, from near and far, and from the surface."""
    corners = np.concatenate(
        [instances[n].to_world(instances[n].mesh.corners(slice(0, None, 5))) for n in (0, 1)],
        axis=2,
    )
    aims = np.hstack([corners[:, 0], corners[:, :2].mean(axis=1), corners.mean(axis=1)])
    random = normalized(np.random.default_rng(0).normal(size=aims.shape))
    down = np.broadcast_to([[0.0], [0], [-1]], aims.shape)
    return np.hstack([aims - down, aims - random, aims - 1e4 * random, aims]), np.hstack(
        [down, random, random, random]
    )
