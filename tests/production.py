"""Scenes of the kinds that people work with, for benchmarks and tests. All are seeded.

`times` scales the usual size. Each stands on or around the origin.
"""

import bpy
import numpy as np

from tests import scenes, shapes


def _joined(parts):
    """From (vertices, faces) for each part, with faces of one size."""
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in parts)])
    faces = [faces + start for (_, faces), start in zip(parts, starts, strict=False)]
    return np.vstack([vertices for vertices, _ in parts]), np.vstack(faces)


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _box(low, high):
    corners = np.array([[corner >> axis & 1 for axis in range(3)] for corner in range(8)])
    quads = [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]
    return low + corners * np.subtract(high, low), np.array(quads)


def _turned(profile, sides, teeth=0):
    """Quads of a closed ring, from its (radius, z) profile. `teeth` roughens the outer side."""
    radius, z = np.array(profile, float).T
    angles = np.arange(sides)[:, None] * 2 * np.pi / sides
    radii = radius * (
        1 + 0.05 * np.sign(np.sin(teeth * angles + 0.01)) * (radius == radius.max()) * bool(teeth)
    )
    vertices = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), z), -1)
    return vertices.reshape(-1, 3), shapes.torus(sides, len(radius))[1]


def _tube(inner, outer, bottom, top, sides, rows=1, teeth=0):
    heights = np.linspace(bottom, top, rows + 1)
    profile = [(outer, z) for z in heights] + [(inner, z) for z in heights[::-1]]
    return _turned(profile, sides, teeth)


def leaf_cards(count, size=0.12, seed=0):
    """Vertices and quads of a crown of leaves, 4 m across."""
    rng = np.random.default_rng(seed)
    centers = _unit(rng.normal(size=(count, 3))) * 2 * rng.random((count, 1)) ** 0.4 + (0, 0, 4)
    one = _unit(rng.normal(size=(count, 3)))
    other = _unit(np.cross(one, rng.normal(size=(count, 3))))
    steps = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    corners = np.stack([centers + size / 2 * (i * one + j * other) for i, j in steps], axis=1)
    return corners.reshape(-1, 3), np.arange(4 * count).reshape(-1, 4)


def scatter(source, count, half, name):
    """Geometry Nodes instances of an object, turned at random, over a floor of that half width."""
    rng = np.random.default_rng(0)
    source.location.z, source.hide_render = -1000, True
    source.hide_set(True)

    def build(new, points):
        info = new("GeometryNodeObjectInfo", source, **{"As Instance": True}).node
        angle = new("FunctionNodeRandomValue").node
        angle.data_type = "FLOAT_VECTOR"
        next(s for s in angle.inputs if s.name == "Max" and s.type == "VECTOR").default_value = (
            0,
            0,
            6.28,
        )
        turn = next(s for s in angle.outputs if s.type == "VECTOR")
        return new(
            "GeometryNodeInstanceOnPoints", points, Instance=info.outputs["Geometry"], Rotation=turn
        )

    ob = scenes.add(rng.uniform(-half, half, (count, 3)) * (1, 1, 0), [], name)
    scenes.add_nodes(ob, build)
    scenes.add_squares(0, half=1.05 * half, name="Floor")
    return ob


def trees(times=1):
    """5,000 instances of a tree of 10,000 triangles."""
    tree = scenes.add(*_joined([leaf_cards(4952), _tube(0.1, 0.2, 0, 4, 12)]), "Tree")
    return scatter(tree, int(5000 * times), 140 * times**0.5, "Forest")


def grass(times=1):
    """100,000 instances of a tuft of 20 blades."""
    rng = np.random.default_rng(0)
    roots, leans = rng.normal(size=(2, 20, 1, 3)) * (0.04, 0.04, 0)
    heights = np.linspace(0, 1, 4)[:, None]
    spines = roots + 2 * leans * heights**2 + heights * (0, 0, 0.3)
    across = _unit(np.cross(leans, (0, 0, 1))) * 0.006 * (1.1 - heights)
    tuft = scenes.add(*_strips(spines, across), "Tuft")
    return scatter(tuft, int(100_000 * times), 25 * times**0.5, "Lawn")


def _strips(spines, across):
    """Quads along (strip, point, axis) spines."""
    count, points, _ = spines.shape
    first = np.arange(2 * count * points).reshape(count, points, 2)[:, :-1, :1].reshape(-1, 1)
    return np.stack([spines - across, spines + across], 2).reshape(-1, 3), first + np.array(
        [0, 1, 3, 2]
    )


def unique_objects(times=1):
    """5,000 objects, each with a mesh of its own of 400 triangles."""
    rng, count = np.random.default_rng(0), int(5000 * times)
    first = scenes.add(*shapes.torus(20, 10), "Prop", scale=[0.5] * 3)
    objects = [first]
    for number in range(1, count):
        mesh = first.data.copy()
        mesh.name = f"Prop {number}"
        objects.append(bpy.data.objects.new(mesh.name, mesh))
        objects[-1].location = rng.uniform(-1, 1, 3) * (count**0.5 / 2, count**0.5 / 2, 1)
        objects[-1].rotation_euler, objects[-1].scale = rng.uniform(0, 6, 3), [0.5] * 3
    for ob in objects[1:]:
        bpy.context.scene.collection.objects.link(ob)
    return objects


def hair_cards(times=1):
    """5,000 cards of eight quads, in layers over a head of radius 1."""
    rng, count = np.random.default_rng(0), int(5000 * times)
    around, start = rng.uniform(0, 2 * np.pi, (count, 1)), rng.uniform(0.05, 1.4, (count, 1))
    along = np.linspace(0, 1, 9)
    around, down = around + 0.2 * rng.normal(size=(count, 1)) * along, start + 0.9 * along
    radius = 1 + along**0.5 * rng.uniform(0.02, 0.3, (count, 1))
    spines = np.stack(
        [np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)], -1
    )
    across = np.stack([-np.sin(around), np.cos(around), 0 * around], -1) + 0.3 * rng.normal(
        size=(count, 1, 3)
    )
    return scenes.add(*_strips(spines * radius[..., None], 0.02 * across), "Hair")


def scan(times=1):
    """A bumpy ring of a million triangles, with noise of a tenth of an edge."""
    across = round((times * 1e6 / 4) ** 0.5)
    vertices, quads = shapes.torus(2 * across, across)
    vertices += 0.03 * np.sin(9 * vertices[:, [1, 2, 0]])
    vertices += np.random.default_rng(0).normal(size=vertices.shape) * 0.3 / across
    return scenes.add(vertices, shapes.split(quads), "Scan")


def pipes(times=1):
    """100 parallel pipes of 32 sides and 10 m, along the diagonal of all three axes."""
    rows = round((100 * times) ** 0.5)
    vertices, quads = _turned([(0.05, -5), (0.05, 5)], 32)
    places = (np.mgrid[:rows, :rows, :1].reshape(3, -1).T - (rows / 2, rows / 2, 0)) * 0.2
    vertices, quads = _joined([(vertices + place, quads[::2]) for place in places])
    return scenes.add(vertices @ shapes.look_at((1, 1, 1))[:3, :3], shapes.split(quads), "Pipes")


def town(times=1):
    """225 boxes on a ground of two triangles, as one mesh."""
    rng, rows = np.random.default_rng(0), round((225 * times) ** 0.5)
    places = (np.mgrid[:rows, :rows, :1].reshape(3, -1).T - (rows / 2, rows / 2, 0)) * 20
    parts = [_box(place, place + rng.uniform((8, 8, 5), (16, 16, 40))) for place in places]
    vertices, quads = _joined(
        [*parts, (np.array(shapes.square(0, 12 * rows)), np.array([range(4)]))]
    )
    return scenes.add(vertices, shapes.split(quads), "Town")


def assembly(times=1):
    """A gearbox of 43,000 triangles: shafts, sleeves and gears in a housing, with narrow gaps."""
    sides, parts = round(128 * times**0.5), []
    rows = max(1, round(2 * times**0.5))
    for shaft, x in enumerate((-1.02, 0, 1.02)):
        own = [_tube(0.01, 0.15, -1.3, 1.3, sides, 2 * rows)]
        for z in (-0.8, -0.25, 0.3):
            z += 0.03 * shaft
            own += [
                _tube(0.152, 0.2, z, z + 0.45, sides, rows),
                _tube(0.202, 0.48, z, z + 0.4, sides, rows, 16),
            ]
        own += [_tube(0.153, 0.505, z, z + 0.1, sides, 1) for z in (-1.0, 0.9)]
        parts += [(vertices + np.array([x, 0, 0]), quads) for vertices, quads in own]
        shell, quads = _tube(0.507, 0.509, -1.0, 1.0, sides, rows)
        parts.append((shell + np.array([x, 0, 0]), quads))
    vertices, quads = _joined(parts)
    return scenes.add(vertices, shapes.split(quads), "Gearbox")
