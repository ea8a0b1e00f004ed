import numpy as np

from raypick_addon.core.geometry.rays import Rays
from raypick_addon.core.geometry.view import frustum_of
from raypick_addon.core.mesh.instances import InstanceSet
from raypick_addon.core.numeric.progress import finish
from raypick_addon.core.regions.polygon import Polygon
from raypick_addon.core.select.region import RegionQuery
from raypick_addon.core.select.stroke import Stroke
from raypick_addon.core.trace.single_ray import trace
from raypick_addon.core.visibility.view_caster import ViewCaster
from tests import shapes
from tests.reference import Soup


def instances_of(*meshes, matrix=None):
    return InstanceSet(meshes, [np.eye(4) if matrix is None else matrix] * len(meshes))


def random_scene(rng, count=300):
    """The same triangles as a set of instances and as the reference sees them."""
    meshes, matrices, corners, labels = [], [], [], []
    for number in range(rng.integers(1, 4)):
        local, matrix = shapes.random_triangles(rng, count), shapes.random_matrix(rng)
        meshes.append(shapes.mesh_of_corners(local))
        matrices.append(matrix)
        world = local @ matrix[:3, :3].T + matrix[:3, 3]
        corners.append(world[:, ::-1] if np.linalg.det(matrix) < 0 else world)
        labels += [(number, face) for face in range(count)]
    return InstanceSet(meshes, matrices), Soup(np.concatenate(corners), labels)


def crowd(rng, size=20):
    """Many instances of three meshes, of which one is scaled flat and one is not finite."""
    meshes = [shapes.mesh_of_corners(rng.normal(size=(size, 3, 3)) * 0.15) for _ in range(3)]
    matrices = np.array([shapes.random_matrix(rng) for _ in range(40)])
    matrices[3, :, 2], matrices[5, 0, 0], matrices[11] = 0, np.nan, matrices[8]
    return InstanceSet([meshes[number % 3] for number in range(40)], matrices)


def cast(instances, origin, direction, **options):
    rays = Rays.single(np.array(origin, float), np.array(direction, float))
    return trace(instances, rays, (0, 0), np.empty((0, 4)), **options)


def pick(instances, view, x, y, **options):
    frustum = frustum_of(view)
    return trace(instances, frustum.rays, (x, y), frustum.planes, **options)


def caster(instances, view, backfaces=True):
    return ViewCaster(instances, frustum_of(view), backfaces)


def region(instances, view, polygon, rule="TOUCH", through=False, backfaces=True, exact=True):
    """A set of (instance, face)."""
    outline = Polygon(np.array(polygon, float).reshape(-1, 2))
    query = RegionQuery(caster(instances, view, backfaces), through=through, exact=exact)
    taken = finish(Stroke(query, rule).add(outline))
    return {(instance, face) for instance, faces in taken.items() for face in faces.tolist()}
