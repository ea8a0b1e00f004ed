"""Which material each triangle of each instance has, and the alpha test that follows from it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, gather, grouped
from .instances import InstanceSet
from .numbering import instance_of, primitive_of
from .passes import Attribute
from .triangles import TriangleMesh

NO_MATERIAL = -1
# Looked up like an attribute: 1 where the ray meets the back of a face, and otherwise 0.
BACKFACING = ".raypick backfacing"

# Returns the (width, n) values of the mesh attribute of that name at the points being shaded. They
# are NaN on a mesh that lacks it.
Lookup = Callable[[str], Floats]
# Returns the (1, n) alpha of a material at those points.
Alpha = Callable[[Lookup], Floats]


def as_rgba(values: Floats) -> Floats:
    """Pad (width, n) values to four components as a shader does: a number is a grey."""
    padded = np.zeros((4, values.shape[1]), values.dtype)
    padded[3] = 1
    padded[: 3 if len(values) == 1 else len(values)] = values[:4]
    return padded


class _PerTriangle:
    """Arrays over the triangles of some of a scene's meshes, joined so that one lookup serves all.

    The triangles are the last axis of each array. Those of the other meshes have `filler`.
    """

    def __init__(
        self, instances: InstanceSet, arrays: Mapping[TriangleMesh, np.ndarray], filler: float
    ) -> None:
        meshes = instances.distinct_meshes
        parts = [arrays[mesh] for mesh in meshes if mesh in arrays]
        example = next(iter(arrays.values()))
        last = np.full((*example.shape[:-1], 1), filler, example.dtype)
        self._values = np.concatenate([*parts, last], axis=-1)
        sizes = np.array([mesh.count if mesh in arrays else 0 for mesh in meshes], np.int64)
        starts = np.cumsum(sizes) - sizes
        # `gather` clips an index that is past the end to the filler.
        starts[sizes == 0] = self._values.shape[-1]
        self._starts = starts[instances.mesh_numbers]

    def at(self, ids: Ints) -> np.ndarray:
        """Return the values of the triangles with those ids, along the last axis."""
        return gather(self._values, gather(self._starts, instance_of(ids)) + primitive_of(ids))


class MaterialTable:
    """Instance i has the material slots `slots[slot_numbers[i]]`, which list material numbers.

    `triangle_slots` has the slot of each triangle, for the meshes that use more than the first.
    """

    def __init__(
        self,
        instances: InstanceSet,
        slots: Sequence[Sequence[int]],
        slot_numbers: Ints,
        triangle_slots: Mapping[TriangleMesh, Ints],
    ) -> None:
        filled = [each or [NO_MATERIAL] for each in slots]
        self._materials = np.array([number for each in filled for number in each], np.int32)
        counts = np.array([len(each) for each in filled], np.int64)
        self._first = (np.cumsum(counts) - counts)[slot_numbers]
        self._count = counts[slot_numbers]
        self._slots = _PerTriangle(instances, triangle_slots, 0) if triangle_slots else None

    def of(self, ids: Ints) -> Ints:
        """Return the material number of each triangle, or NO_MATERIAL."""
        numbers = instance_of(ids)
        places = gather(self._first, numbers)
        if self._slots:  # As in Blender, a slot that does not exist stands for the last.
            places += self._slots.at(ids).clip(0, gather(self._count, numbers) - 1)
        return gather(self._materials, places)


class Cutouts:
    """The alpha test of a scene: a hit counts where its material's alpha reaches the threshold.

    `alphas` has a number or a function for each material. `attributes` has, by name and mesh, all
    that those functions look up.
    """

    def __init__(
        self,
        instances: InstanceSet,
        materials: MaterialTable,
        alphas: Sequence[float | Alpha],
        attributes: Mapping[str, Mapping[TriangleMesh, Attribute]],
        threshold: float,
    ) -> None:
        self._materials = materials
        self._threshold = threshold
        self._functions = {number: each for number, each in enumerate(alphas) if callable(each)}
        # Both have a last entry for NO_MATERIAL.
        self._varies = np.array([*map(callable, alphas), False])
        self._is_solid = np.array([*(callable(each) or each >= threshold for each in alphas), True])
        self._corner_values = {
            name: _PerTriangle(instances, _at_corners(by_mesh), np.nan)
            for name, by_mesh in attributes.items()
            if by_mesh
        }

    def __call__(self, ids: Ints, u: Floats, v: Floats, backfacing: Callable[[], Mask]) -> Mask:
        """Return which hits count, from their triangles and their barycentric coordinates.

        `backfacing` tells which are on the back of a face. Few materials ask.
        """
        materials = self._materials.of(ids)
        counts = self._is_solid[materials]
        varying = np.flatnonzero(self._varies[materials])
        backfacing = cache(backfacing)

        def values_at(hits: Ints, name: str) -> Floats:
            if name == BACKFACING:
                return backfacing()[None, hits].astype(np.float64)
            return self._sample(name, ids[hits], u[hits], v[hits])

        for number, places in grouped(materials[varying]):
            hits = varying[places]
            lookup = cache(partial(values_at, hits))
            counts[hits] = ~(self._functions[number](lookup)[0] < self._threshold)
        return counts

    def varies(self, ids: Ints) -> Mask:
        """Return for each triangle whether its alpha may differ from one ray to another."""
        return self._varies[self._materials.of(ids)]

    def _sample(self, name: str, ids: Ints, u: Floats, v: Floats) -> Floats:
        """Return the (width, n) values of an attribute at n hits, by linear interpolation."""
        if name not in self._corner_values:
            return np.full((1, len(ids)), np.nan)
        a, b, c = self._corner_values[name].at(ids)
        return a + u * (b - a) + v * (c - a)


def _at_corners(by_mesh: Mapping[TriangleMesh, Attribute]) -> dict[TriangleMesh, Floats]:
    """Return each mesh's values as (corner, width, triangle), as RGBA if their widths differ."""
    have_one_width = len({len(each.values) for each in by_mesh.values()}) == 1
    found: dict[TriangleMesh, Floats] = {}
    for mesh, (values, indices, *_) in by_mesh.items():
        values = values if have_one_width else as_rgba(values)
        found[mesh] = np.empty((3, len(values), mesh.count), np.float32)
        found[mesh][:] = gather(values, indices).transpose(1, 0, 2)
    return found
