"""Hair curves, particle hair and point clouds, for tests and benchmarks. All are seeded."""

import bpy
import numpy as np

from tests import scenes


def add_curves(keys, radii, name="Hair", **properties):
    """From (curve, key, 3) positions, and radii that broadcast to (curve, key) or are None."""
    curves = bpy.data.hair_curves.new(name)
    curves.add_curves([keys.shape[1]] * len(keys))
    curves.attributes["position"].data.foreach_set("vector", keys.astype(np.float32).ravel())
    if radii is not None:
        values = np.broadcast_to(radii, keys.shape[:2]).astype(np.float32).ravel()
        curves.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", values)
    return scenes.link(name, curves, **properties)


def add_fur(count, radius, length=0.5, keys=6, **properties):
    """Tapering hairs on a unit sphere, each of which bends its own way."""
    rng, along = np.random.default_rng(0), np.linspace(0, 1, keys)[:, None]
    roots, bends = rng.normal(size=(2, count, 1, 3))
    roots /= np.linalg.norm(roots, axis=2, keepdims=True)
    positions = roots * (1 + length * along) + 0.3 * length * bends * along**2
    return add_curves(positions, radius * (1 - 0.8 * along[:, 0]), **properties)


def add_particle_hair(ob, count, radius, length=0.5, **settings):
    """Return the settings of a new particle system."""
    made = ob.modifiers.new("Fur", "PARTICLE_SYSTEM").particle_system.settings
    made.type = "HAIR"
    made.count, made.hair_length, made.radius_scale = count, length, 2 * radius
    for name, value in settings.items():
        setattr(made, name, value)
    return made


def add_points(points, radii, name="Cloud", material=None, **properties):
    """A mesh whose nodes turn its vertices into a point cloud."""
    ob = scenes.add(points, [], name, **properties)
    values = np.broadcast_to(radii, len(points)).astype(np.float32)
    ob.data.attributes.new("Size", "FLOAT", "POINT").data.foreach_set("value", values)

    def build(new, mesh):
        size = new("GeometryNodeInputNamedAttribute", "Size")
        cloud = new("GeometryNodeMeshToPoints", mesh, Radius=size)
        return new("GeometryNodeSetMaterial", cloud, Material=material) if material else cloud

    scenes.add_nodes(ob, build)
    return ob
