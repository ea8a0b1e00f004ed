"""What the public functions return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from bpy.types import Object

from ..core.mesh.hits import Hits
from ..core.mesh.passes import Passes
from ..core.numeric.arrays import Floats, Ints
from ..core.numeric.errors import BadTypeError, BadValueError
from ..core.trace.single_ray import Trace, Vector, world_normal
from .subjects import Subjects


@dataclass(frozen=True)
class Hit:
    """A face on a ray. Positions, normals and distances are in world space, in float64.

    `triangle` holds the three vertex indices that `barycentric` weighs. `instance` indexes the
    objects given or a snapshot's instances, and `source` is the object whose geometry it is.
    """

    object: Object
    face: int
    distance: float
    location: Vector
    normal: Vector
    triangle: tuple[int, int, int]
    barycentric: Vector
    instance: int = field(default=0, compare=False)
    source: Object | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Element:
    """A vertex, an edge or a face. `location` is its point at the cursor, in world space."""

    object: Object
    kind: str
    index: int
    location: Vector
    instance: int = 0


class _Cast(NamedTuple):
    """`depths` takes world points. Free rays have none."""

    subjects: Subjects
    passes: Passes
    depths: Callable[[Floats], Floats] | None


@dataclass(frozen=True, eq=False)
class FaceMap:
    """Arrays of one shape. `object` indexes the objects given. A miss is -1, -1 and infinity.

    The passes have that shape too, with vectors in a further last axis, and are NaN at a miss.
    """

    face: Ints
    object: Ints
    distance: Floats

    def __reduce__(self) -> tuple[Any, ...]:
        return FaceMap, (self.face, self.object, self.distance)

    @cached_property
    def _cast(self) -> _Cast:
        raise BadValueError("this FaceMap is a copy, and only the one that was returned has passes")

    def _shaped(self, values: Floats) -> Floats:
        return values.reshape(self.face.shape + values.shape[1:] * (values.shape[1] > 1))

    @cached_property
    def location(self) -> Floats:
        return self._shaped(self._cast.passes.location())

    @cached_property
    def normal(self) -> Floats:
        """Of the whole polygon, as `Hit.normal`."""
        return self._shaped(self._cast.passes.normal())

    @cached_property
    def barycentric(self) -> Floats:
        return self._shaped(self._cast.passes.barycentric())

    @cached_property
    def depth(self) -> Floats:
        """Along the view's axis. For free rays, along each ray."""
        return self._shaped(self._cast.passes.depth(self._cast.depths))

    def attribute(self, name: str) -> Floats:
        """Interpolated across each face. "normal" is the shading normal, in world space."""
        if not isinstance(name, str):
            raise BadTypeError(f"name must be a string, not {type(name).__name__}")
        return self._shaped(self._cast.passes.attribute(self._cast.subjects.attribute(name)))


def face_map_of(
    subjects: Subjects,
    hits: Hits,
    shape: tuple[int, ...],
    locate: Callable[[Ints], Floats],
    depths: Callable[[Floats], Floats] | None = None,
) -> FaceMap:
    found = FaceMap(
        hits.face.reshape(shape), hits.instance.reshape(shape), hits.distance.reshape(shape)
    )
    vars(found)["_cast"] = _Cast(subjects, Passes(subjects.targets.instances, hits, locate), depths)
    return found


def describe(subjects: Subjects, trace: Trace) -> list[Hit]:
    """An object that is listed twice is hit once."""
    hits: dict[object, Hit] = {}
    for hit in trace.hits:
        instance, (ob, source) = (
            trace.instances[hit.instance],
            subjects.object_and_source(hit.instance),
        )
        a, b, c = instance.mesh.triangles[:, hit.triangle].tolist()
        where = trace.distance(hit), trace.location(hit), world_normal(instance, hit)
        found = Hit(ob, hit.face, *where, (a, b, c), hit.barycentric, hit.instance, source)
        hits.setdefault((subjects.keys[hit.instance], hit.face), found)
    return list(hits.values())
