"""Cages that Mirror modifiers alone make, which is how most symmetric models are edited.

A stand-in makes Blender rebuild the relations of the whole scene, which in a large one takes far
longer than the edit did. Mirroring is simple enough to do here instead.
"""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Mesh, Modifier, Object

from ...core.mesh.elements import EDGE, FACE, VERT, Kind
from ...core.numeric.arrays import Floats, Ints
from .. import reading


class Polygons(NamedTuple):
    """A polygon mesh, and for each of its elements the one of the edit mesh that it comes from."""

    positions: Floats  # (vertices, 3)
    edges: Ints  # (edges, 2) vertex indices
    corners: Ints  # The vertex at each corner, face after face
    sizes: Ints  # The number of corners of each face
    originals: dict[Kind, Ints]  # By kind of element


def can_apply(evaluated: Object, modifier: Any) -> bool:
    """Return whether `mirrored` gives what a Mirror modifier of an evaluated object does."""
    pivot = evaluated.modifiers[modifier.name].mirror_object
    if any(modifier.use_bisect_axis) or (pivot and not pivot.matrix_world.determinant()):
        return False
    return bool(evaluated.matrix_world.determinant())


def mirrored(polygons: Polygons, evaluated: Object, modifier: Modifier) -> Polygons:
    """Return what one Mirror modifier of an evaluated object makes of some polygons."""
    mirror: Any = evaluated.modifiers[modifier.name]
    to_mirror = np.eye(4)
    if mirror.mirror_object:
        pivot = np.array(mirror.mirror_object.matrix_world)
        to_mirror = np.linalg.inv(pivot) @ np.array(evaluated.matrix_world)
    merge_distance = mirror.merge_threshold if mirror.use_mirror_merge else 0.0
    for axis in np.flatnonzero(list(mirror.use_axis)):
        flip = np.eye(4)
        flip[axis, axis] = -1
        reflection = np.linalg.inv(to_mirror) @ flip @ to_mirror
        polygons = _with_mirror_image(polygons, reflection, merge_distance)
    return polygons


def apply(mesh: Mesh, evaluated: Object, modifiers: list[Modifier]) -> dict[Kind, Ints]:
    """Mirror a scratch mesh in place, and return the original of each element, by kind."""
    polygons = read(mesh)
    for modifier in modifiers:
        polygons = mirrored(polygons, evaluated, modifier)
    _write(mesh, polygons)
    return polygons.originals


def _with_mirror_image(mesh: Polygons, reflection: Floats, merge_distance: float) -> Polygons:
    """Append the image under a (4, 4) reflection. A vertex merges with its image if that near."""
    images = mesh.positions @ reflection[:3, :3].T + reflection[:3, 3]
    is_merged = np.linalg.norm(images - mesh.positions, axis=1) < merge_distance
    positions = np.where(is_merged[:, None], (mesh.positions + images) / 2, mesh.positions)
    count = len(positions)
    image_of = np.where(is_merged, np.arange(count), count + np.cumsum(~is_merged) - 1)

    # An element whose vertices all merge is its own image.
    face_of_corner = np.repeat(np.arange(len(mesh.sizes)), mesh.sizes)
    free_corners = np.bincount(face_of_corner, ~is_merged[mesh.corners], len(mesh.sizes))
    is_copied = {VERT: ~is_merged, EDGE: ~is_merged[mesh.edges].all(axis=1), FACE: free_corners > 0}

    # Blender reverses each face's winding and keeps its first corner, which decides its triangles.
    starts = (np.cumsum(mesh.sizes) - mesh.sizes)[face_of_corner]
    reversed_order = starts + (starts - np.arange(len(mesh.corners))) % mesh.sizes[face_of_corner]
    corners = image_of[mesh.corners[reversed_order]][is_copied[FACE][face_of_corner]]
    return Polygons(
        np.concatenate([positions, images[~is_merged]]),
        np.concatenate([mesh.edges, image_of[mesh.edges[is_copied[EDGE]]]]),
        np.concatenate([mesh.corners, corners]),
        np.concatenate([mesh.sizes, mesh.sizes[is_copied[FACE]]]),
        {kind: np.concatenate([own, own[is_copied[kind]]]) for kind, own in mesh.originals.items()},
    )


def read(mesh: Mesh) -> Polygons:
    """Return the polygons of a mesh, in which each element is its own original."""
    sizes = reading.face_sizes(mesh)
    corners = reading.attribute(mesh, ".corner_vert", np.int32) if len(sizes) else sizes
    originals: dict[Kind, Ints] = {
        kind: np.arange(reading.element_count(mesh, kind), dtype=np.int32)
        for kind in (VERT, EDGE, FACE)
    }
    positions = reading.positions_of(mesh).T.astype(np.float64)
    return Polygons(positions, reading.edges_of(mesh).T, corners, sizes, originals)


def _write(mesh: Mesh, polygons: Polygons) -> None:
    """Grow `mesh` into `polygons`. Only what `reading.read_elements` looks at is filled in."""
    for elements, name, field, values, dtype in (
        (mesh.vertices, "position", "vector", polygons.positions, np.float32),
        (mesh.edges, ".edge_verts", "value", polygons.edges, np.int32),
        (mesh.loops, ".corner_vert", "value", polygons.corners, np.int32),
    ):
        if len(values):
            elements.add(len(values) - len(elements))
            attribute: Any = mesh.attributes[name]
            attribute.data.foreach_set(field, values.astype(dtype).ravel())
    mesh.polygons.add(len(polygons.sizes) - len(mesh.polygons))
    starts = np.cumsum(polygons.sizes) - polygons.sizes
    mesh.polygons.foreach_set("loop_start", starts.astype(np.int32))
