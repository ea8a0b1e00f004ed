"""Closed meshes are damaged in the ways that real ones are, and keep their inside."""

import tracemalloc

import numpy as np
import pytest

from raypick_addon.core.geometry import bvh
from raypick_addon.core.inside import containment, winding
from raypick_addon.core.inside.boundary import Boundary
from raypick_addon.core.inside.containment import Solid
from raypick_addon.core.inside.winding import DIRECTIONS
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.mesh.triangles import TriangleMesh
from tests import shapes

BOX_QUADS = np.array(
    [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]
)
CORNERS = np.array([[corner >> axis & 1 for axis in range(3)] for corner in range(8)])


def mesh_of(vertices, quads):
    triangles = shapes.split(quads).T.astype(np.int32)
    faces = np.arange(triangles.shape[1], dtype=np.int32) // 2
    return TriangleMesh(np.array(vertices, np.float32).T, triangles, faces)


def joined(*parts):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in parts)])
    quads = [quads + start for (_, quads), start in zip(parts, starts, strict=False)]
    return np.vstack([vertices for vertices, _ in parts]), np.vstack(quads)


def box(low, high):
    return low + CORNERS * np.subtract(high, low), BOX_QUADS


def inverted(part):
    return part[0], part[1][:, ::-1]


def contains(parts, points, matrix=None):
    """Each part is an object. The points are (n, 3), in the space that the matrix leads out of."""
    matrix = np.eye(4) if matrix is None else matrix
    instances = InstanceSet([mesh_of(*part) for part in parts], [matrix] * len(parts))
    return Solid(instances).contains(matrix[:3, :3] @ np.transpose(points) + matrix[:3, 3:])


def solid_angles(corners, points):
    """The winding number by its definition, of (n, 3, 3) triangles at (k, 3) points."""
    a, b, c = np.moveaxis(corners[None] - points[:, None, None], 2, 0)
    la, lb, lc = np.linalg.norm([a, b, c], axis=-1)
    below = la * lb * lc + (a * b).sum(-1) * lc + (b * c).sum(-1) * la + (c * a).sum(-1) * lb
    return np.arctan2((a * np.cross(b, c)).sum(-1), below).sum(axis=1) / (2 * np.pi)


def depth_in_ring(points, radius=0.4):
    return radius - np.hypot(np.hypot(*points[:, :2].T) - 1, points[:, 2])


def ring(radius=0.4):
    vertices, quads = shapes.torus(48, 24)
    spine = vertices * (1, 1, 0) / np.hypot(*vertices[:, :2].T)[:, None]
    return spine + (vertices - spine) * radius / 0.4, quads


def flipped_at_random(vertices, quads, rng):
    return [(vertices, np.where(rng.random((len(quads), 1)) < 0.5, quads, quads[:, ::-1]))]


def unwelded(vertices, quads, _rng):
    return [(vertices[quads].reshape(-1, 3), np.arange(quads.size).reshape(-1, 4))]


def shared_out(vertices, quads, rng):
    owners = rng.integers(6, size=len(quads))
    return [(vertices, quads[owners == owner]) for owner in range(6)]


DAMAGES = {
    "inside out": lambda v, q, _: [inverted((v, q))],
    "half flipped": flipped_at_random,
    "unwelded": unwelded,
    "in six objects": shared_out,
    "doubled": lambda v, q, _: [(v, np.vstack([q, q]))],
    "two-sided": lambda v, q, _: [(v, np.vstack([q, q[:, [0, 3, 2, 1]]]))],
    "two-sided, with other diagonals": lambda v, q, _: [(v, np.vstack([q, q[:, ::-1]]))],
    "partly two-sided": lambda v, q, rng: [(v, np.vstack([q, q[rng.random(len(q)) < 0.3, ::-1]]))],
    "two-sided, in two objects": lambda v, q, _: [inverted((v, q)), (v, q)],
    "a tenth missing": lambda v, q, rng: [(v, q[rng.random(len(q)) > 0.1])],
}


def sample_points(rng):
    return rng.uniform(-1, 1, (1500, 3)) * (1.5, 1.5, 0.5)


@pytest.mark.parametrize("name", DAMAGES)
def test_each_damage_alone(name):
    rng = np.random.default_rng(0)
    points = sample_points(rng)
    found = contains(DAMAGES[name](*ring(), rng), points, shapes.random_matrix(rng))
    is_clear = np.abs(depth_in_ring(points)) > (0.15 if "missing" in name else 0.01)
    assert (found == (depth_in_ring(points) > 0))[is_clear].all()


@pytest.mark.parametrize("seed", range(20))
def test_several_damages_at_once(seed):
    rng = np.random.default_rng(seed)
    names, parts = rng.choice(list(DAMAGES), 3, replace=False), [ring()]
    for name in names:
        parts = [damaged for part in parts for damaged in DAMAGES[name](*part, rng)]
    points = sample_points(rng)
    found = contains(parts, points, shapes.random_matrix(rng))
    is_clear = np.abs(depth_in_ring(points)) > (0.15 if "a tenth missing" in names else 0.01)
    assert (found == (depth_in_ring(points) > 0))[is_clear].all(), names


@pytest.mark.parametrize(
    "name", ["inside out", "half flipped", "in six objects", "two-sided", "a tenth missing"]
)
@pytest.mark.parametrize("seed", range(2))
def test_a_cavity_stays_one(name, seed):
    rng = np.random.default_rng(seed)
    points = sample_points(rng)
    found = contains(DAMAGES[name](*joined(ring(0.48), inverted(ring(0.2))), rng), points)
    outer, inner = depth_in_ring(points, 0.48), depth_in_ring(points, 0.2)
    is_clear = np.minimum(np.abs(outer), np.abs(inner)) > (0.12 if "missing" in name else 0.01)
    assert (found == ((outer > 0) & (inner < 0)))[is_clear].all()


def test_shells_within_and_across_each_other():
    outer, inner, across = box(-2, 2), box(-1, 1), box((0, -1, -1), (3, 1, 1))
    points = [(-0.5, 0, 0), (1.5, 0, 0), (2.5, 0, 0), (2.5, 1.5, 0)]
    for parts, expected in [
        ((outer, inner), [1, 1, 0, 0]),
        ((outer, inverted(inner)), [0, 1, 0, 0]),
        ((outer, across), [1, 1, 1, 0]),
        ((outer, inverted(across)), [1, 1, 1, 0]),
        ((inverted(outer), across), [1, 1, 1, 0]),
        ((inverted(outer), inverted(across)), [1, 1, 1, 0]),
    ]:
        assert contains(parts, points).tolist() == expected
        assert contains([joined(*parts)], points).tolist() == expected


@pytest.mark.parametrize("walls", ["one way", "any way", "two-sided"])
@pytest.mark.parametrize("seed", range(3))
def test_a_block_of_flat_cells_with_walls_between_them(walls, seed):
    """The walls are large and close together, so their solid angles would add up to far over 1."""
    rng = np.random.default_rng(seed)
    size = np.array([1, 1, 0.1])
    is_filled = rng.random((2, 2, 12)) < (0.8 if seed else 1)
    is_filled[0] = True
    vertices, quads = joined(*(box(at * size, (at + 1) * size) for at in np.argwhere(is_filled)))
    if walls != "two-sided":
        centers = vertices[quads].mean(axis=1).round(6)
        quads = quads[np.unique(centers, axis=0, return_index=True)[1]]
    parts = flipped_at_random(vertices, quads, rng) if walls == "any way" else [(vertices, quads)]
    cells = rng.uniform(0, (2, 2, 12), (1500, 3))
    found = contains(parts, cells * size, shapes.random_matrix(rng))
    assert (found == is_filled[tuple(cells.astype(int).T)]).all()


def test_an_object_for_each_face_each_with_its_own_origin_and_side():
    rng = np.random.default_rng(0)
    vertices, quads = shapes.torus(16, 8)
    meshes, matrices = [], [shapes.random_matrix(rng) for _ in quads]
    for quad, matrix in zip(quads, matrices, strict=True):
        local = (vertices[quad] - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T
        meshes.append(mesh_of(local, [range(4)]))  # Half of the matrices flip their face.
    points = sample_points(rng)
    expected = solid_angles(vertices[shapes.split(quads)], points) > 0.5
    assert (Solid(InstanceSet(meshes, matrices)).contains(points.T) == expected).all()


def test_sheets_hold_nothing_and_take_nothing_from_what_stands_on_them():
    floors = [(np.array(shapes.square(z, 50)), np.array([range(4)])) for z in (-1.2, -1.1)]
    points = [(0, 0, 0), (3, 0, 0), (0, 0, -1.15), (0, 0, -2)]
    assert contains([*floors, box(-1, 1)], points).tolist() == [True, False, False, False]


def open_surface(rng):
    """A ring with a wide gap and many holes."""
    vertices, quads = ring()
    is_kept = (rng.random(len(quads)) > 0.2) & (vertices[quads[:, 0]] @ rng.normal(size=3) < 0.5)
    return vertices.astype(np.float32).astype(float), quads[is_kept]


@pytest.mark.parametrize("seed", range(3))
def test_open_meshes_beside_libigl(seed):
    igl = pytest.importorskip("igl")
    rng = np.random.default_rng(seed)
    vertices, quads = open_surface(rng)
    points = rng.uniform(vertices.min(axis=0), vertices.max(axis=0), (5000, 3))
    theirs = igl.winding_number(vertices, shapes.split(quads).astype(np.int64), points)
    assert (np.abs(theirs - 0.5) < 0.02).sum() > 10
    assert (contains([(vertices, quads)], points) == (theirs > 0.5)).all()


@pytest.mark.parametrize(
    ("remoteness", "error"), [(2.5, 0.05), (8, 0.005), (32, 5e-4), (1e12, 1e-9)]
)
def test_far_groups_of_edges_err_by_at_most_half_of_what_is_allowed(remoteness, error):
    rng = np.random.default_rng(0)
    vertices, quads = open_surface(rng)
    corners = vertices[shapes.split(quads)]
    edges = np.stack([corners, np.roll(corners, -1, axis=1)]).reshape(2, -1, 3).transpose(2, 0, 1)
    keys = {tuple(edge.ravel()) for edge in edges.T}
    edges = edges[:, :, [tuple(edge[::-1].ravel()) not in keys for edge in edges.T]]
    points = sample_points(rng)[:400]
    crossings = solid_angles(corners, points)
    crossings -= Boundary(edges, DIRECTIONS[:, 0]).winding(points.T, remoteness)
    assert np.abs(crossings - crossings.round()).max() < error


def test_scattered_instances_are_judged_alone_and_are_not_copied(monkeypatch):
    monkeypatch.setattr(containment, "MAX_COPIES", 1000)
    rng = np.random.default_rng(0)
    matrices = np.array([shapes.random_matrix(rng) for _ in range(3000)])
    matrices[:, 0, 3] = 10 * np.arange(3000)
    [damaged] = flipped_at_random(*ring(), rng)
    instances = InstanceSet([mesh_of(*damaged)] * 3000, matrices)
    local = rng.uniform(-1, 1, (3000, 3)) * (1.5, 1.5, 0.5)
    points = np.einsum("nij,nj->in", matrices[:, :3, :3], local) + matrices[:, :3, 3].T
    found, peak = peak_megabytes(lambda: Solid(instances).contains(points))
    assert (found == (depth_in_ring(local) > 0))[np.abs(depth_in_ring(local)) > 0.01].all()
    assert peak < 50


def peak_megabytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_memory_is_bounded_among_many_layers(monkeypatch):
    monkeypatch.setattr(winding, "MAX_HITS", 1 << 14)
    monkeypatch.setattr(bvh, "MAX_PAIRS", 1 << 14)
    slabs = joined(*(box((-9, -9, z), (9, 9, z + 0.0005)) for z in np.arange(200) / 1000))
    points = np.random.default_rng(0).uniform(0, 0.02, (1000, 3))
    found, peak = peak_megabytes(lambda: contains([slabs], points))
    assert (found == (points[:, 2] % 0.001 < 0.0005)).all()
    assert peak < 20  # Its 380,000 hits at once would take several times that.


def test_a_move_is_noticed_although_the_tidied_surface_is_kept():
    halves = [mesh_of(CORNERS, quads) for quads in (BOX_QUADS[::2], BOX_QUADS[1::2])]
    apart = np.eye(4)
    apart[0, 3] = 5
    found = [
        Solid(InstanceSet(halves, [np.eye(4), matrix])).contains(np.full((3, 1), 0.7)).item()
        for matrix in (np.eye(4), apart, np.eye(4))
    ]
    assert found == [True, False, True]
