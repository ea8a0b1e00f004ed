"""Views and meshes for tests, made with numpy alone."""

import numpy as np

from raypick_addon.core.geometry.view import View
from raypick_addon.core.mesh.triangles import TriangleMesh


def look_at(eye, target=(0, 0, 0)):
    back = np.subtract(eye, target, dtype=float)
    back /= np.linalg.norm(back)
    right = np.cross((0, 0, 1), back) if abs(back[2]) < 0.99 else np.cross((0, 1, 0), back)
    right /= np.linalg.norm(right)
    matrix = np.eye(4)
    matrix[:3, :3] = right, np.cross(back, right), back
    matrix[:3, 3] = -matrix[:3, :3] @ eye
    return matrix


def perspective(near=0.1, far=100.0, zoom=2.0, aspect=1.0):
    depth = [0, 0, (far + near) / (near - far), 2 * far * near / (near - far)]
    return np.array([[zoom / aspect, 0, 0, 0], [0, zoom, 0, 0], depth, [0, 0, -1, 0]])


def orthographic(near=0.1, far=100.0, half=2.0, aspect=1.0):
    depth = [0, 0, 2 / (near - far), (far + near) / (near - far)]
    return np.array([[1 / half / aspect, 0, 0, 0], [0, 1 / half, 0, 0], depth, [0, 0, 0, 1]])


def from_above(projection=None, size=100, height=10, **options):
    """By default, x and y from -2 to 2 fill the image."""
    projection = orthographic() if projection is None else projection
    return View(look_at((0, 0, height), (0, 0, -1)), projection, size, size, **options)


def random_view(rng, width=40, height=30, distance=(0.5, 7)):
    eye = rng.normal(size=3)
    eye *= rng.uniform(*distance) / np.linalg.norm(eye)
    near, far = rng.uniform(0.01, 1.0), rng.uniform(5, 12)
    if rng.random() < 0.6:
        projection = perspective(near, far, rng.uniform(0.7, 3), width / height)
        projection[:2, 2] = rng.uniform(-0.3, 0.3, 2)
    else:
        projection = orthographic(rng.choice([near, -far]), far, rng.uniform(1, 3), width / height)
        projection[:2, 3] = rng.uniform(-0.3, 0.3, 2)
    planes = [(*rng.normal(size=3), rng.uniform(0, 2)) for _ in range(rng.choice([0, 0, 2]))]
    return View(look_at(eye), projection, width, height, clip_planes=planes)


def random_matrix(rng):
    """Turned, moved, unevenly scaled, and mirrored half of the time."""
    matrix = np.eye(4)
    scale = rng.uniform(0.4, 1.5, 3) * rng.choice([-1, 1], 3)
    matrix[:3, :3] = np.linalg.qr(rng.normal(size=(3, 3)))[0] * scale
    matrix[:3, 3] = rng.uniform(-1, 1, 3)
    return matrix


def random_triangles(rng, count):
    """(count, 3, 3), from far smaller than a pixel to far larger than the view."""
    sizes = 10 ** rng.uniform(-3, 0, (count, 1, 1))
    sizes[: rng.integers(3)] = 30
    corners = rng.uniform(-1.5, 1.5, (count, 1, 3)) + rng.normal(size=(count, 3, 3)) * sizes
    return corners.astype(np.float32)


def mesh_of(vertices, triangles):
    faces = np.arange(len(triangles), dtype=np.int32)
    return TriangleMesh(np.array(vertices, np.float32).T, np.array(triangles, np.int32).T, faces)


def mesh_of_corners(corners):
    return mesh_of(np.reshape(corners, (-1, 3)), np.arange(3 * len(corners)).reshape(-1, 3))


def square(z=0.0, half=1.0, x=0.0, y=0.0):
    """Four corners that face up."""
    return [(x + i * half, y + j * half, z) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def grid(count, half=1.0):
    """Vertices and quads of a flat square, in rows from the bottom."""
    steps = np.linspace(-half, half, count + 1)
    x, y = np.meshgrid(steps, steps)
    first = np.arange((count + 1) ** 2).reshape(count + 1, -1)[:-1, :-1].reshape(-1, 1)
    vertices = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    return vertices, first + np.array([0, 1, count + 2, count + 1])


def split(quads):
    return np.asarray(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def torus(around, across):
    """Vertices and quads of a closed ring. Its tube, of radius 0.4, runs through (1, 0, 0)."""
    i, j = (index.ravel() for index in np.mgrid[:around, :across])
    u, v = i * 2 * np.pi / around, j * 2 * np.pi / across
    radius = 1 + 0.4 * np.cos(v)
    vertices = np.column_stack([radius * np.cos(u), radius * np.sin(u), 0.4 * np.sin(v)])
    steps = ((0, 0), (1, 0), (1, 1), (0, 1))
    quads = [(i + di) % around * across + (j + dj) % across for di, dj in steps]
    return vertices, np.column_stack(quads)


def shaft(sides, has_caps=True):
    """Vertices and triangles of a slanted cylinder, as CAD programs split it."""
    angles = np.arange(sides) * 2 * np.pi / sides
    rim = 0.3 * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])
    vertices = np.vstack(
        [rim - (0, 0, 1.2), rim + np.array([0, 0, 1.2]), (0, 0, -1.2), (0, 0, 1.2)]
    )
    one, other = np.arange(sides), (np.arange(sides) + 1) % sides
    wall = split(np.column_stack([one, other, other + sides, one + sides]))
    bottom = np.column_stack([other, one, np.full(sides, 2 * sides)])
    top = np.column_stack([one, other, np.full(sides, sides + 1)]) + sides
    turn = look_at((1, 0.2, 0.8))[:3, :3]
    return vertices @ turn, np.vstack([wall, bottom, top]) if has_caps else wall


def box(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]
