"""Tidying the surfaces of some instances into shells, each of which is oriented one way.

Vertices are welded by position. A connected part that is then closed stays as it is. In any other,
one of each set of coincident faces is kept, and the faces are oriented by their skins.

A skin is what a painter could cover without crossing the surface: around each edge, the two sides
of faces that look at each other belong to the same one. A plain surface has two skins, and each
inner wall adds another. The skin that encloses the most is the outer one. Faces that have no side
in it are walls and drop out, and the others are turned to agree.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross, dot
from ..geometry.rays import lengths
from ..mesh.adjacency import components
from ..mesh.batches import batched
from ..mesh.closed_parts import connected_parts
from ..mesh.instances import InstanceSet
from ..mesh.numbering import instance_of, primitive_of
from ..mesh.triangles import NO_FACE
from ..mesh.welding import first_alike, position_keys
from ..numeric.arrays import Floats, Ints, Mask, chunks, gather, hashed, pair_keys, run_starts

# What a shell is: without a boundary, closed but for some holes, or too open to hold anything.
CLOSED, HOLED, SHEET = range(3)
# A shell is a sheet if it would take more than this fraction of its area to fill its holes. For a
# hemisphere it takes a half.
MAX_OPENING = 0.6
# A shell has no clear orientation if the larger share of its area wins by less than this fraction.
CLEAR_MAJORITY = 0.2
# Objects with different matrices round the same point differently. Their vertices are welded on a
# grid whose cells are this fraction of the largest coordinate, which is 32 steps of float32.
SEAM_CELL = 2.0**-18
# In radians. Faces that lie on each other are ordered around their edge as if each were turned
# backwards by this, since solids that touch do so front to front.
BACKWARDS = 1e-4
# Angles around an edge are measured from this direction, along which no edge is likely to run.
_ANY_DIRECTION = np.array([[0.4861], [-0.6997], [0.5237]])


class Surface(NamedTuple):
    """Triangles in world space: (3, vertex) positions, and the (corner, n) welded vertices.

    `polygons` numbers the polygon of each triangle, rising from 0.
    """

    positions: Floats
    triangles: Ints
    polygons: Ints

    def corners(self, which: Ints | slice) -> Floats:
        """Return the (axis, corner, n) corners of some triangles."""
        return gather(self.positions, self.triangles[:, which])


class Shells(NamedTuple):
    """The shells of a surface.

    For each triangle, `signs` is 1 if it counts as it is, -1 if it counts flipped and 0 if not at
    all, and `numbers` is its shell. For each shell, `kinds` says what it is, `volumes` is negative
    if it faces inwards, and `is_unclear` says that its faces were too divided to tell. `boundary`
    has the (end, k) vertices of the edges where shells end, and `boundary_numbers` their shells.
    """

    signs: Ints
    numbers: Ints
    kinds: Ints
    volumes: Floats
    is_unclear: Mask
    boundary: Ints
    boundary_numbers: Ints


def joined(instances: InstanceSet, numbers: Ints, starts: Ints) -> Surface:
    """Weld some usable instances into one surface, where instance i begins at `starts[i]`."""
    count = int(instances.sizes[numbers].sum(dtype=np.int64))
    triangles = np.empty((3, count), np.int32)
    begins_a_polygon = np.empty(count, bool)
    owners = np.empty(count, np.int32)
    positions: list[Floats] = []
    for part in batched(instances, numbers):
        ids = part.ids(np.arange(part.mesh.count))
        places = gather(starts, instance_of(ids)) + primitive_of(ids)
        is_mirrored = np.linalg.det(part.matrix[:3, :3]) < 0
        indices = part.mesh.indices[::-1] if is_mirrored else part.mesh.indices
        triangles[:, places] = indices + sum(each.shape[1] for each in positions)
        positions.append(part.to_world(part.mesh.positions.astype(np.float64)))
        faces = instances.elements(ids)
        is_new_face = np.diff(faces, prepend=NO_FACE) != 0
        begins_a_polygon[places] = is_new_face | (primitive_of(ids) == 0) | (faces == NO_FACE)
        owners[places] = instance_of(ids)
    points = np.hstack(positions)
    welded = first_alike(position_keys(points))
    if len(numbers) > 1:
        vertex_owners = np.full(len(welded), -1)
        vertex_owners[triangles] = owners
        # The offset keeps round coordinates, which are common, away from the walls of the cells.
        cells = np.floor(points / (SEAM_CELL * np.abs(points).max()) + 0.37)
        nearby = first_alike(position_keys(cells))
        is_seam = vertex_owners[nearby] != vertex_owners
        welded = np.where(is_seam, nearby, np.arange(len(welded)))[welded]
    polygons = np.cumsum(begins_a_polygon, dtype=np.int64) - 1
    return Surface(points, gather(welded.astype(np.int32), triangles), polygons)


def shells_of(surface: Surface) -> Shells:
    """Find the shells of a surface, as the module's docstring describes."""
    a, b, c = triangles = surface.triangles
    vertex_count = surface.positions.shape[1]
    is_proper = (a != b) & (b != c) & (c != a)
    is_repeat, has_twin = _coincident(surface)
    parts, is_closed = connected_parts(triangles, vertex_count)
    # A surface with all its faces doubled back to back is closed, and yet holds nothing.
    has_single_faces = np.bincount(parts[is_proper & ~has_twin], minlength=vertex_count) > 0
    is_sound = gather(is_closed & has_single_faces, parts)
    area_vectors, volumes = _measure(surface, parts)
    areas = lengths(area_vectors)

    rest = np.flatnonzero(~is_sound & is_proper & ~is_repeat)
    edges = _Edges(surface, rest)
    patches, sides = _outer_sides(edges.skins(), volumes[rest])
    is_fin = sides.all(axis=0)
    turns = sides[0].astype(np.int8) - sides[1]
    votes = np.bincount(patches, turns * areas[rest])
    turns = np.where(is_fin, 1, np.where(gather(votes, patches) < 0, -turns, turns))
    signs = (is_sound & is_proper).astype(np.int8)
    signs[rest] = turns

    labels = parts.astype(np.int64)
    labels[rest] = vertex_count + patches
    is_used = np.bincount(labels) > 0
    numbers = gather(np.cumsum(is_used, dtype=np.int32) - 1, labels)
    count = int(np.count_nonzero(is_used))
    shell_areas = np.bincount(numbers, areas * np.abs(signs), count)
    boundary, of_triangles = edges.boundary(turns)
    boundary_numbers = numbers[rest[of_triangles]]
    openings = _openings(surface.positions, boundary, boundary_numbers, count)
    kinds = np.where(openings > MAX_OPENING * shell_areas, SHEET, HOLED).astype(np.int8)
    kinds[np.bincount(boundary_numbers, minlength=count) == 0] = CLOSED
    is_unclear = np.bincount(numbers, areas * signs, count) < CLEAR_MAJORITY * shell_areas
    shell_volumes = np.bincount(numbers, volumes * signs, count).astype(np.float64)
    return Shells(signs, numbers, kinds, shell_volumes, is_unclear, boundary, boundary_numbers)


def _coincident(surface: Surface) -> tuple[Mask, Mask]:
    """Flag the triangles whose polygon repeats an earlier one, and those whose polygon has a twin.

    A polygon is known by its outline, since its twin may be split along other diagonals.
    """
    labels = hashed(np.arange(1, surface.positions.shape[1] + 1, dtype=np.uint64))
    a, b, c = gather(labels, surface.triangles)
    edges = hashed(a + b) ^ hashed(b + c) ^ hashed(c + a)
    firsts = first_alike(np.bitwise_xor.reduceat(edges, run_starts(surface.polygons)))
    is_repeat = firsts != np.arange(len(firsts))
    has_twin = gather(np.bincount(firsts) > 1, firsts)
    return gather(is_repeat, surface.polygons), gather(has_twin, surface.polygons)


def _measure(surface: Surface, parts: Ints) -> tuple[Floats, Floats]:
    """Return each triangle's (3, n) area vector, and its volume as seen from its part's centre."""
    area_vectors, middles = np.empty((2, 3, len(parts)))
    for chunk in chunks(len(parts)):
        a, b, c = surface.corners(chunk).transpose(1, 0, 2)
        area_vectors[:, chunk] = np.array(cross(b - a, c - a)) / 2
        middles[:, chunk] = (a + b + c) / 3
    weights = lengths(area_vectors) + np.finfo(np.float64).tiny
    totals = gather(np.bincount(parts, weights), parts)
    for axis in middles:
        axis -= gather(np.bincount(parts, axis * weights), parts) / totals
    return area_vectors, dot(middles, area_vectors) / 3


class _Edges:
    """The three edges of each of some triangles, sorted by their ends and then by angle.

    Within this class, a triangle is an index into those. Its front is the side 2i, and its back is
    the side 2i + 1.
    """

    def __init__(self, surface: Surface, which: Ints) -> None:
        corners = gather(surface.triangles, which)
        starts, ends, tips = (np.roll(corners, -step, axis=0).ravel() for step in range(3))
        low, high = np.minimum(starts, ends), np.maximum(starts, ends)
        is_rising = starts < ends
        keys = pair_keys(low, high)
        order = keys.argsort()
        self._firsts = run_starts(gather(keys, order))
        self._sizes = np.diff(self._firsts, append=len(order))
        # Only where more than two triangles meet does their order matter.
        places = np.flatnonzero(np.repeat(self._sizes > 2, self._sizes))
        crowded = order[places]
        origin, end, tip = (gather(surface.positions, each[crowded]) for each in (low, high, tips))
        axis = (end - origin) / lengths(end - origin)
        x = np.array(cross(axis, _ANY_DIRECTION))
        angles = np.arctan2(dot(tip - origin, cross(axis, x)), dot(tip - origin, x))
        angles -= np.where(is_rising[crowded], BACKWARDS, -BACKWARDS)
        order[places] = crowded[np.lexsort((angles, keys[crowded]))]
        self._count = len(which)
        self._triangles = order % max(1, self._count)
        # A triangle that runs along an edge from low to high has its front towards greater angles.
        self._is_rising = gather(is_rising, order)
        self._ends = np.array([gather(each, order[self._firsts]) for each in (low, high)])

    def skins(self) -> Ints:
        """Return the (side, triangle) labels of the skins. None goes round an open edge."""
        following = np.arange(1, len(self._triangles) + 1)
        following[self._firsts + self._sizes - 1] = self._firsts
        ahead = 2 * self._triangles + ~self._is_rising
        links = np.array([ahead, gather(ahead, following) ^ 1])
        is_shared = np.repeat(self._sizes > 1, self._sizes)
        return components(2 * self._count, links.compress(is_shared, axis=1)).reshape(-1, 2).T

    def boundary(self, signs: Ints) -> tuple[Ints, Ints]:
        """Return the (end, k) edges that do not cancel under those signs, and their triangles."""
        steps = np.where(self._is_rising, 1, -1) * gather(signs, self._triangles)
        nets = np.add.reduceat(steps, self._firsts)
        edges = np.repeat(np.arange(len(nets)), np.abs(nets))
        ends = gather(self._ends, edges)
        return np.where(nets[edges] > 0, ends, ends[::-1]), self._triangles[self._firsts[edges]]


def _outer_sides(skins: Ints, volumes: Floats) -> tuple[Ints, Mask]:
    """Label the triangles that hang together by edges, and flag the sides in their outer skin.

    `skins` and the flags are (side, triangle).
    """
    patch_of_skin = components(skins.size, skins)
    enclosed = np.bincount(skins.ravel(), np.concatenate([volumes, -volumes]), skins.size)
    labels = np.flatnonzero(np.bincount(skins.ravel()))
    labels = labels[np.lexsort((-enclosed[labels], patch_of_skin[labels]))]
    is_outer = np.zeros(skins.size, bool)
    is_outer[labels[run_starts(patch_of_skin[labels])]] = True
    return gather(patch_of_skin, skins[0]), gather(is_outer, skins)


def _openings(positions: Floats, boundary: Ints, numbers: Ints, count: int) -> Floats:
    """Return for each of `count` shells about the area that would fill its holes."""
    loops = gather(components(positions.shape[1], boundary), boundary[0])
    start, end = (gather(positions, each) - gather(positions, loops) for each in boundary)
    holes = first_alike(pair_keys(numbers, loops))
    vectors = np.array([np.bincount(holes, axis, len(holes)) for axis in cross(start, end)])
    return np.bincount(numbers, lengths(vectors) / 2, count).astype(np.float64)
