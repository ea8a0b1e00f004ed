"""How many of the faces that Select Unseen takes from outside a far longer search can see."""

import warnings

import bpy  # isort: skip
import numpy as np

from benchmarks import report, subjects
from benchmarks.embree import Embree
from raypick_addon import api
from tests import production, scenes, shapes

ROUNDS, RAYS_PER_ROUND = 40, 500_000


def triangles_of(ob):
    """Vertices, triangles, and the face of each."""
    mesh = ob.data
    vertices = np.array([vertex.co[:] for vertex in mesh.vertices])
    triangles = np.array([each.vertices[:] for each in mesh.loop_triangles])
    return vertices, triangles, np.array([each.polygon_index for each in mesh.loop_triangles])


def seen_by_embree(ob, faces):
    """Random rays from those faces. One counts if it escapes, and hits the face on its way back."""
    vertices, triangles, of_triangle = triangles_of(ob)
    embree, size = Embree(vertices, triangles), np.ptp(vertices, axis=0).max()
    rng, is_open = np.random.default_rng(0), np.isin(np.arange(of_triangle.max() + 1), faces)
    for _ in range(ROUNDS):
        if not is_open.any():
            break
        own = rng.choice(np.flatnonzero(is_open[of_triangle]), RAYS_PER_ROUND)
        weights = rng.dirichlet([0.7] * 3, len(own)) * 0.997 + 0.001
        points = np.einsum("ij,ijk->ik", weights, vertices[triangles[own]])
        ways = subjects.unit(rng.normal(size=points.shape))
        free = np.flatnonzero(embree.caster(points + 2e-5 * size * ways, ways, True)() == -1)
        if len(free):
            back = embree.caster(points[free] + 2 * size * ways[free], -ways[free])()
            is_open[of_triangle[own[free][back == own[free]]]] = False
    return len(faces) - int(is_open.sum())


def dressed():
    """A body under four layers of cloth, which stand off from it and sink into it in turns."""
    vertices, quads = shapes.torus(96, 48)
    outwards = subjects.unit(vertices - subjects.unit(vertices * (1, 1, 0)))
    x, y, z = vertices[quads].mean(axis=1).T
    layers = [(vertices, quads)]
    for is_covered, gap in ((x > 0, 0.012), (z < -0.1, 0.006), (y > 0.4, 0.03), (x < -1, 0.008)):
        folds = 1 + 1.1 * np.sin(11 * vertices[:, :1] + 500 * gap) * np.sin(9 * vertices[:, 1:2])
        layers.append((vertices + outwards * gap * folds, quads[is_covered]))
    faces = [each + number * len(vertices) for number, (_, each) in enumerate(layers)]
    return scenes.add(np.vstack([each for each, _ in layers]), np.vstack(faces))


def run():
    report.heading(f"From outside, beside {ROUNDS * RAYS_PER_ROUND:,} rays of Embree")
    for name, build in (
        ("Suzanne", scenes.add_monkey),
        ("A dressed body", dressed),
        ("Gearbox", production.assembly),
        ("Hair cards", production.hair_cards),
    ):
        scenes.clear()
        ob = build()
        bpy.context.view_layer.update()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            taken = api.unseen_faces(ob)[ob]
        in_doubt = str(caught[0].message).split()[0] if caught else 0
        wrong = seen_by_embree(ob, taken)
        rate = 1000 * wrong / max(1, len(taken))
        work = f"{name}: {len(taken):,} faces taken, {in_doubt} in doubt"
        report.row(
            work, f"{wrong} can be seen", "", f"{rate:.2g} in 1,000", report.verdict(rate, 1)
        )
