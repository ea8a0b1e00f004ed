"""What a script learns of the vertex, edge or face that it has picked."""

from typing import Literal, cast

import numpy as np

from ..core.geometry.view import frustum_of
from ..core.mesh.elements import EDGE, FACE, VERT
from ..core.mesh.instances import Instance
from ..core.mesh.islands import island_numbers
from ..core.mesh.passes import polygon_normals
from ..core.mesh.primitives import Primitives
from ..core.mesh.thickened import Thickened
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Floats, Ints, gather, grouped
from ..core.raster.wires import project_ids
from ..core.trace.single_ray import Vector, world_normal
from .candidates import Candidate
from .pipeline import Picker
from .results import Element
from .subjects import Subjects


def element_of(
    subjects: Subjects, picker: Picker, found: Candidate, point: tuple[float, float]
) -> Element:
    """Describe what was found at a screen position. The meshes must have their wires."""
    kind, number, index = found.element
    instances = picker.targets.instances
    surface, own = instances[number], instances.of_kind(kind)[number]
    primitives = _island(own.mesh, index, found.primitive)
    if kind == FACE:
        vertices = _around(own.mesh, primitives)
    else:
        ends, uses = np.unique(gather(own.mesh.indices, primitives), return_counts=True)
        vertices = ends[uses == 1]
    if own.mesh.is_cage and VERT in (wires := instances.meshes[number].wires):
        # Leave out the vertices that modifiers have added.
        is_original = np.isin(vertices, wires[VERT].indices)
        vertices = vertices[is_original] if is_original.any() else vertices
    corners = own.to_world(own.mesh.points(vertices[None]))[:, 0]
    location = found.location
    if kind == EDGE:
        location = _nearest_on_edge(picker, own.ids(primitives), np.array(point)[:, None])
    return Element(
        subjects.object_and_source(number)[0],
        cast(Literal["VERT", "EDGE", "FACE"], kind),
        index,
        location,
        number,
        tuple(map(_as_tuple, corners.T)),
        world_normal(surface, found.hit) if found.hit else _mean_normal(surface, vertices),
    )


def _as_tuple(vector: Floats) -> Vector:
    x, y, z = vector.tolist()
    return x, y, z


def _island(mesh: Primitives, element: int, primitive: int) -> Ints:
    """Return the primitives of an element. Of the copies that modifiers make, take one's only."""
    if isinstance(mesh, Thickened):  # A hair or a point has no corners, but its facets do.
        return np.array([primitive])
    primitives = mesh.primitives_of(np.array([element]))
    islands = island_numbers(mesh, primitives)
    return primitives[islands == islands[primitives.searchsorted(primitive)]]


def _around(mesh: Primitives, triangles: Ints) -> Ints:
    """Return the vertices on the border of some triangles, in the order of their winding."""
    corners = gather(mesh.indices, triangles).T.tolist()
    edges = dict.fromkeys((each[i], each[i - 2]) for each in corners for i in range(3))
    border = [(start, end) for start, end in edges if (end, start) not in edges]
    following = dict(border)
    vertices, vertex = [], border[0][0] if border else None
    while vertex in following:
        vertices.append(vertex)
        vertex = following.pop(vertex)
    return np.array(vertices, np.int64)


def _nearest_on_edge(picker: Picker, ids: Ints, point: Floats) -> Vector:
    """Return the world point of some segments that is nearest to a (2, 1) point on the screen."""
    frustum = frustum_of(picker.view)
    wires = project_ids(picker.targets.instances.of_kind(EDGE), frustum, ids)
    start, step = wires.screen[:2, 0] - point, wires.screen[:2, 1] - wires.screen[:2, 0]
    squares = (step * step).sum(axis=0)
    fractions = (-(start * step).sum(axis=0) / np.where(squares, squares, 1)).clip(0, 1)
    best = np.hypot(*(start + step * fractions)).argmin(keepdims=True)
    return _as_tuple(wires.point_at(best, fractions[best], frustum.is_perspective)[:, 0])


def _mean_normal(surface: Instance, vertices: Ints) -> Vector:
    """Return the mean of some vertices' normals in world space, or zeros if they have no face."""
    local = sum((_vertex_normal(surface.mesh, vertex) for vertex in vertices), np.zeros(3))
    return _as_tuple(_unit(surface.inverse.T @ local))


def _vertex_normal(mesh: TriangleMesh, vertex: int) -> Floats:
    """As in Blender, each face at a vertex counts by its angle there."""
    total = np.zeros(3)
    triangles = np.flatnonzero((mesh.triangles == vertex).any(axis=0))
    for _, where in grouped(mesh.polygons[triangles]):
        # Of the other vertices of these triangles, only the vertex's neighbours occur once.
        vertices, uses = np.unique(mesh.triangles[:, triangles[where]], return_counts=True)
        neighbours = vertices[(uses == 1) & (vertices != vertex)]
        if len(neighbours) == 2:
            one, other, own = mesh.points(np.array([[*neighbours, vertex]]))[:, 0].T
            angle = np.arccos(np.clip(_unit(one - own) @ _unit(other - own), -1, 1))
            total += angle * _unit(polygon_normals(mesh, triangles[where[:1]])[:, 0])
    return _unit(total)


def _unit(vectors: Floats) -> Floats:
    """Return (3, ...) vectors at unit length. One that is zero stays so."""
    length = np.linalg.norm(vectors, axis=0)
    return np.asarray(vectors / np.where(length, length, 1))
