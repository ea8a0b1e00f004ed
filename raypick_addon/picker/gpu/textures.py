"""A scene's trees as RGBA32F textures, since Python has no storage buffers.

Texels are counted along rows of WIDTH. Each record is four texels, and whole numbers are stored as
floats.

| Record | Its four texels hold |
|---|---|
| Node | A corner and the step of a grid of 256 cubed; for each child, its low corner on that grid \
as x + 256 y + 65536 z; the same for its high corner; its link |
| Triangle | A corner and the two edges from it, with the normal in their fourth channels |
| Instance | Three rows of its inverse and its location; its root, first triangle and magnitudes |

A link is the record of a node, minus one minus the record of a triangle, minus one minus the number
of an instance, or zero where there is no child. No child is ever the first record.
"""

from typing import Any

import gpu
import numpy as np

from ...core.geometry.bvh import BVH
from ...core.geometry.intersector import cross
from ...core.mesh.instances import InstanceSet
from ...core.mesh.pools import Pool
from ...core.numeric.arrays import CHUNK, Floats, chunks, largest
from ...core.trace.trees import top_level_tree, trees_of
from .resources import Resource

WIDTH = 4096
# Past these, float32 cannot count the records, or a product of three lengths could overflow.
# So many records also take 1 GiB of video memory.
MAX_RECORDS = 1 << 24
MAX_MAGNITUDE = 1e11


class UnsuitableError(Exception):
    """The scene is too large for the textures, or for float32."""


def blank_texels(count: int) -> Floats:
    """Return zeros for at least that many texels, as (n, 4) with whole rows."""
    return np.zeros((max(1, -(-count // WIDTH)) * WIDTH, 4), np.float32)


def texture_of(texels: Floats) -> gpu.types.GPUTexture:
    """Upload the (n, 4) texels that `blank_texels` made."""
    if len(texels) > WIDTH * gpu.capabilities.max_texture_size_get():
        raise UnsuitableError
    types: Any = gpu.types
    data = types.Buffer("FLOAT", texels.size, texels.ravel())
    return types.GPUTexture((WIDTH, len(texels) // WIDTH), format="RGBA32F", data=data)


def _write_nodes(
    records: Floats, bvh: BVH, first_node: int, first_leaf: int, center: Floats
) -> None:
    """Fill in (node, 4, 4) records. Boxes are measured from `center`, and rounded outwards."""
    for chunk in chunks(len(bvh.children), CHUNK // 4):
        bounds = bvh.bounds[chunk].transpose(1, 2, 0).copy()
        is_child = ~np.isnan(bounds[0])
        corner = np.fmin.reduce(bounds[:3], axis=1)
        step = largest(np.fmax.reduce(bounds[3:], axis=1) - corner) / np.float32(254.99)
        cells = (bounds - np.tile(corner, (2, 1))[:, None]) / np.maximum(step, np.float32(1e-37))
        own = records[chunk]
        own[:, 0, :3], own[:, 0, 3] = (corner - center).T, step
        for texel, (x, y, z) in ((1, np.floor(cells[:3])), (2, np.ceil(cells[3:]))):
            own[:, texel] = np.where(is_child, x + 256 * y + 65536 * z, 0).T
        children = bvh.children[chunk]
        own[:, 3] = (children + np.where(children < 0, -first_leaf, first_node)) * is_child.T


class MeshTextures:
    """The trees of some pools and then their triangles, with the first record of each pool."""

    def __init__(self, pools: list[Pool]) -> None:
        self.serials = [pool.mesh.serial for pool in pools]
        triangle_counts = [pool.mesh.count for pool in pools]
        if 1.3 * sum(triangle_counts) > MAX_RECORDS:  # Known without building any tree.
            raise UnsuitableError
        trees = [trees_of(pool).bvh for pool in pools]
        firsts = np.cumsum(
            [0, *(len(tree.children) for tree in trees), *triangle_counts], dtype=np.int64
        )
        if firsts[-1] > MAX_RECORDS:
            raise UnsuitableError
        self.first_nodes, self.first_triangles = np.split(firsts[:-1], 2)
        texels = blank_texels(4 * firsts[-1])
        records = texels.reshape(-1, 4, 4)
        for pool, tree, node, first in zip(
            pools, trees, self.first_nodes, self.first_triangles, strict=True
        ):
            _write_nodes(records[node:], tree, node, first, np.zeros((3, 1)))
            for chunk in chunks(pool.mesh.count):
                a, b, c = pool.mesh.corners(chunk).transpose(1, 0, 2)
                own = records[first:][chunk]
                own[:, :3, :3] = np.array([a, b - a, c - a]).transpose(2, 0, 1)
                own[:, :3, 3] = np.array(cross(b - a, c - a)).T
        self.texture = Resource(texture_of(texels))
        self.nbytes = texels.nbytes


class SceneTextures:
    """The top-level tree and the instances, measured from `center` so that they keep their digits.

    `meshes` belongs to the first pool, and so outlasts a scene in which objects only move.
    """

    def __init__(self, instances: InstanceSet) -> None:
        placed = instances.placements
        tree = top_level_tree(instances)
        numbers = np.flatnonzero(placed.is_usable)
        self.box = tree.boxes
        self.center = (self.box[:3] + self.box[3:]) / 2
        self.extent = float(np.abs(self.box - np.tile(self.center, (2, 1))).max())

        inverses, locations = placed.inverses(numbers)
        locations = locations - self.center
        stretch = np.abs(inverses).sum(axis=1).max(axis=0)
        # A bound on any coordinate within the object, and on what rounding is a fraction of there.
        reach = largest(np.abs(instances.boxes[:, numbers] - np.tile(self.center, (2, 1))))
        magnitudes = stretch * (largest(np.abs(locations)) + reach)
        fits = len(instances.sizes) < MAX_RECORDS and stretch.min() > 1 / MAX_MAGNITUDE
        if not (
            fits
            and max(self.extent, stretch.max(), magnitudes.max(), stretch.max() * self.extent)
            < MAX_MAGNITUDE
        ):
            raise UnsuitableError

        used, places = np.unique(placed.pools[numbers], return_inverse=True)
        pools = [placed.pool(number) for number in used.tolist()]
        self.meshes = _mesh_textures(pools)
        first_members = np.cumsum([0, *(len(pool.starts) for pool in pools)], dtype=np.int64)
        starts = np.concatenate([pool.starts for pool in pools])[
            first_members[places] + placed.slots[numbers]
        ]

        node_count = len(tree.bvh.children)
        texels = blank_texels(4 * (node_count + len(instances.sizes)))
        records = texels.reshape(-1, 4, 4)
        _write_nodes(records, tree.bvh, 0, 0, self.center)
        own = records[node_count:]
        own[numbers, :3, :3], own[numbers, :3, 3] = inverses.transpose(2, 0, 1), locations.T
        roots = self.meshes.first_nodes[places] + placed.slots[numbers]
        firsts = self.meshes.first_triangles[places] + starts
        own[numbers, 3] = np.column_stack([roots, firsts, stretch, magnitudes])
        self.first_instance = node_count
        self.is_checked = False
        self.nbytes = texels.nbytes
        self.top_level = Resource(texture_of(texels))


def _mesh_textures(pools: list[Pool]) -> MeshTextures:
    derived = pools[0].mesh.derived
    known: MeshTextures | None = derived.find("textures")
    if known and known.serials == [pool.mesh.serial for pool in pools]:
        return known
    return derived.keep("textures", MeshTextures(pools))


def scene_textures(instances: InstanceSet) -> SceneTextures | None:
    """Return the textures of a scene with at least one usable instance, or None if it has none."""
    if instances.derived.find("has no textures") is None:
        try:
            return instances.derived.get("textures", lambda: SceneTextures(instances))
        except UnsuitableError:
            instances.derived.keep("has no textures", np.empty(0))
    return None
