"""What the public functions return."""

from dataclasses import dataclass

from bpy.types import Object

from ..core.mesh.instances import InstanceSet
from ..core.numeric.arrays import Floats, Ints
from ..core.trace.single_ray import RayHit, Trace, Vector, world_normal


@dataclass(frozen=True)
class Hit:
    """A face on a ray. Positions, normals and distances are in world space, in float64.

    `triangle` holds the three vertex indices that `barycentric` weighs.
    """

    object: Object
    face: int
    distance: float
    location: Vector
    normal: Vector
    triangle: tuple[int, int, int]
    barycentric: Vector


@dataclass(frozen=True, eq=False)
class FaceMap:
    """Arrays of one shape. `object` indexes the objects given. A miss is -1, -1 and infinity."""

    face: Ints
    object: Ints
    distance: Floats


def describe(ob: Object, instances: InstanceSet, trace: Trace, hit: RayHit) -> Hit:
    instance = instances[hit.instance]
    a, b, c = instance.mesh.triangles[:, hit.triangle].tolist()
    return Hit(
        object=ob,
        face=hit.face,
        distance=trace.distance(hit),
        location=trace.location(hit),
        normal=world_normal(instance, hit),
        triangle=(a, b, c),
        barycentric=hit.barycentric,
    )
