"""What the public functions return."""

from dataclasses import dataclass

from bpy.types import Object

from ..core.numeric.arrays import Floats, Ints
from ..core.trace.single_ray import Trace, Vector, world_normal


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


def describe(objects: list[Object], trace: Trace) -> list[Hit]:
    """An object that is listed twice is hit once."""
    hits: dict[object, Hit] = {}
    for hit in trace.hits:
        ob, instance = objects[hit.instance], trace.instances[hit.instance]
        a, b, c = instance.mesh.triangles[:, hit.triangle].tolist()
        where = trace.distance(hit), trace.location(hit), world_normal(instance, hit)
        hits.setdefault((ob, hit.face), Hit(ob, hit.face, *where, (a, b, c), hit.barycentric))
    return list(hits.values())


@dataclass(frozen=True)
class Element:
    """A vertex, an edge or a face. `location` is its point at the cursor, in world space."""

    object: Object
    kind: str
    index: int
    location: Vector
