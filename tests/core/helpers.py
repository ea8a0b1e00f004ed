import numpy as np

from raypick_addon.core.geometry.rays import Rays
from raypick_addon.core.geometry.view import frustum_of
from raypick_addon.core.mesh.instances import Stage
from raypick_addon.core.raster.rasterizer import Caster
from raypick_addon.core.regions.polygon import Polygon
from raypick_addon.core.select.region import RegionQuery
from raypick_addon.core.trace.single_ray import trace
from tests import shapes
from tests.reference import Soup


def stage_of(*meshes, matrix=None):
    return Stage(meshes, [np.eye(4) if matrix is None else matrix] * len(meshes))


def random_scene(rng, count=300):
    """The same triangles as a stage and as the reference sees them."""
    meshes, matrices, corners, labels = [], [], [], []
    for number in range(rng.integers(1, 4)):
        local, matrix = shapes.random_triangles(rng, count), shapes.random_matrix(rng)
        meshes.append(shapes.mesh_of_corners(local))
        matrices.append(matrix)
        world = local @ matrix[:3, :3].T + matrix[:3, 3]
        corners.append(world[:, ::-1] if np.linalg.det(matrix) < 0 else world)
        labels += [(number, face) for face in range(count)]
    return Stage(meshes, matrices), Soup(np.concatenate(corners), labels)


def cast(stage, origin, direction, **options):
    rays = Rays.single(np.array(origin, float), np.array(direction, float))
    return trace(stage, rays, (0, 0), np.empty((0, 4)), **options)


def pick(stage, view, x, y, **options):
    frustum = frustum_of(view)
    return trace(stage, frustum.rays, (x, y), frustum.planes, **options)


def caster(stage, view, backfaces=True):
    return Caster(stage, frustum_of(view), backfaces)


def region(stage, view, polygon, rule="TOUCH", through=False, backfaces=True):
    """A set of (part, face)."""
    outline = Polygon(np.array(polygon, float).reshape(-1, 2))
    taken = RegionQuery(caster(stage, view, backfaces), outline, rule, through).faces()
    return {(part, face) for part, faces in taken.items() for face in faces.tolist()}
