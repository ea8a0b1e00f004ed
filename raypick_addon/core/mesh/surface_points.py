"""A point on the surface for each vertex or face of a scene, as if a ray had hit it there."""

from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..numeric.arrays import Floats, Ints, chunks, expand, gather, product, run_starts
from .centers import central_points
from .instances import InstanceSet
from .numbering import NOTHING, ids_of
from .passes import polygon_normals, turned_normals
from .triangles import NO_FACE, TriangleMesh


class SurfacePoints(NamedTuple):
    """The triangle that each of n points lies on, or NOTHING, and (3, n) locations and normals."""

    ids: Ints
    locations: Floats
    normals: Floats


def counts_of(instances: InstanceSet, of_vertices: bool) -> Ints:
    """Return how many vertices or faces each instance has. One that is left empty has none."""
    meshes = instances.distinct_meshes
    counts = [len(mesh.rows) if of_vertices else mesh.element_limit for mesh in meshes]
    is_placed = ~np.isnan(instances.matrices).all(axis=(1, 2))
    return np.array(counts, np.int64)[instances.mesh_numbers] * is_placed


@np.errstate(all="ignore")
def surface_points(instances: InstanceSet, of_vertices: bool) -> SurfacePoints:
    """Return the points of each instance in turn, in world space and in the order of its mesh."""
    counts = counts_of(instances, of_vertices)
    starts = np.cumsum(counts, dtype=np.int64) - counts
    total = int(counts.sum(dtype=np.int64))
    found = SurfacePoints(np.full(total, NOTHING, np.int64), *np.full((2, 3, total), np.nan))
    usable = np.flatnonzero(instances.placements.is_usable)
    for mesh, where in instances.by_mesh(usable):
        own = _of_vertices(mesh) if of_vertices else _of_faces(mesh)
        on_surface = np.flatnonzero(own.ids != NOTHING)
        numbers = usable[where]
        members, places = expand(np.zeros_like(numbers), np.full(len(numbers), len(on_surface)))
        for chunk in chunks(len(members)):
            number, element = numbers[members[chunk]], on_surface[places[chunk]]
            matrices = instances.matrices[number, :3].transpose(1, 2, 0)
            rows = starts[number] + element
            found.ids[rows] = ids_of(number, own.ids[element])
            found.locations[:, rows] = product(matrices, own.locations[:, element]) + matrices[:, 3]
            found.normals[:, rows] = turned_normals(matrices, own.normals[:, element])
    return found


def _of_vertices(mesh: TriangleMesh) -> SurfacePoints:
    """Return a mesh's vertices in its own space. As in Blender, faces count by their angles."""
    count = len(mesh.rows)
    triangles = np.full(count, NOTHING, np.int64)
    sums, spare_normals = np.zeros((2, 3, count))
    for chunk in chunks(mesh.count):
        own = np.arange(chunk.start, chunk.stop)
        corners = mesh.corners(own)
        one, other = (np.roll(corners, step, axis=1) - corners for step in (-1, 1))
        double_areas = lengths(np.array(cross(one[:, 0], other[:, 0])))
        kept = np.flatnonzero((double_areas > 0) & (mesh.faces[chunk] != NO_FACE))
        angles = gather(np.arctan2(double_areas, dot(one, other)), kept)
        normals = polygon_normals(mesh, own[kept])
        normals /= lengths(normals)
        for vertices, angle in zip(gather(mesh.triangles, own[kept]), angles, strict=True):
            triangles[vertices], spare_normals[:, vertices] = own[kept], normals
            for total, axis in zip(sums, normals, strict=True):
                np.add.at(total, vertices, axis * angle)
    # Faces that are doubled back to back cancel, and then one of them decides.
    normals = np.where(lengths(sums) > 1e-6, sums, spare_normals)
    return SurfacePoints(triangles, mesh.positions.astype(np.float64), normals)


def _of_faces(mesh: TriangleMesh) -> SurfacePoints:
    """Return the central point of each of a mesh's faces, in its own space."""
    count = mesh.element_limit
    found = SurfacePoints(np.full(count, NOTHING, np.int64), *np.zeros((2, 3, count)))
    triangles: Ints = np.flatnonzero(mesh.faces != NO_FACE)
    if len(triangles):
        alone = InstanceSet([mesh], np.eye(4))
        triangles, _, points = central_points(alone, ids_of(0, triangles))
        normals = polygon_normals(mesh, triangles)
        kept = np.flatnonzero(normals.any(axis=0))
        kept = kept[run_starts(mesh.faces[triangles[kept]])]  # A cage may draw a face many times.
        faces = mesh.faces[triangles[kept]]
        found.ids[faces] = triangles[kept]
        found.locations[:, faces], found.normals[:, faces] = points[:, kept], normals[:, kept]
    return found
