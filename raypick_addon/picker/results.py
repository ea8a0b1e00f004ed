"""What the public functions return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ..core.mesh.hits import Hits
from ..core.mesh.materials import NO_MATERIAL
from ..core.mesh.numbering import NOTHING, ids_of
from ..core.mesh.passes import Passes
from ..core.numeric.arrays import Floats, Ints, Mask
from ..core.numeric.errors import BadTypeError, BadValueError
from ..core.trace.single_ray import Trace, Vector, world_normal
from ..scene.materials.transparency import SceneMaterials
from ..scene.objects.snapshot import Snapshot, contents
from ..scene.warning import warn
from .subjects import HitDetails, Subjects


@dataclass(frozen=True)
class Hit:
    """A face on a ray. Positions, normals and distances are in world space, in float64.

    Attributes:
        object: The object that a click there would select.
        face: The index of the face.
        distance: From the eye, or from the ray's origin.
        location: The point that was hit.
        normal: The normal of the whole polygon.
        triangle: The indices of the three vertices that `barycentric` weighs.
        barycentric: Their weights, which give `location`.
        instance: An index into the objects that were given, or into a snapshot's instances.
        source: The object whose geometry it is.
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

    @cached_property
    def material(self) -> str | None:
        """The name of the face's material, or None if it has none."""
        return self._details[0].material()

    def attribute(self, name: str) -> float | tuple[float, ...]:
        """Return an attribute at this point, as a number or a tuple.

        Args:
            name: As for `FaceMap.attribute`.
        """
        details, triangle = self._details
        subjects, number = details.instance()
        instances = subjects.targets.instances
        mesh, matrix = instances.meshes[number], instances.matrices[number]
        local = mesh.points(np.array(self.triangle)[:, None])[:, :, 0] @ self.barycentric
        location = (matrix[:3, :3] @ local + matrix[:3, 3])[:, None]
        hits = Hits(*(np.array([each]) for each in (self.face, number, self.distance, triangle)))
        value = face_map_of(subjects, hits, (), lambda _rays: location).attribute(name)
        return tuple(value.tolist()) if value.ndim else float(value)

    @cached_property
    def _details(self) -> tuple[HitDetails, int]:
        """What `describe` keeps of the instance, and the number of the triangle."""
        raise BadValueError("only a Hit that RayPick returned has a material and attributes")


@dataclass(frozen=True)
class Element:
    """A vertex, an edge or a face.

    Attributes:
        object: The object that it belongs to.
        kind: "VERT", "EDGE" or "FACE".
        index: Its index among the elements of that kind.
        location: Its point that is nearest to the cursor on the screen, in world space.
        instance: An index into the objects that were given, or into a snapshot's instances.
        corners: The world positions of its vertices. Those of a face run around it.
        normal: In world space. An edge has the mean of its vertices' normals. It is zero for a
            vertex or an edge that touches no face.
    """

    object: Object
    kind: Literal["VERT", "EDGE", "FACE"]
    index: int
    location: Vector
    instance: int = 0
    corners: tuple[Vector, ...] = ()
    normal: Vector = (0.0, 0.0, 0.0)


class _Cast(NamedTuple):
    """`depths` returns the depths of (3, n) world points in the view. Free rays have no view."""

    subjects: Subjects
    hits: Hits
    passes: Passes
    depths: Callable[[Floats], Floats] | None


@dataclass(frozen=True, eq=False)
class FaceMap:
    """The hits of many rays, as arrays that have the shape of the rays.

    The other properties are passes. Each is worked out when first asked for, has vectors in a
    further last axis, and is NaN at a miss, or -1 if it holds indices.

    Attributes:
        face: The index of the face, or -1 for a miss.
        object: An index into the objects that were given or a snapshot's instances, or -1.
        distance: From the eye or the ray's origin, or infinity for a miss.
    """

    face: Ints
    object: Ints
    distance: Floats

    def __reduce__(self) -> tuple[type["FaceMap"], tuple[Ints, Ints, Floats]]:
        return FaceMap, (self.face, self.object, self.distance)

    @cached_property
    def _cast(self) -> _Cast:
        raise BadValueError("this FaceMap is a copy, and only the one that was returned has passes")

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give (n, width) values the shape of the rays. A width of one needs no axis."""
        width = values.shape[1]
        return values.reshape(self.face.shape if width == 1 else (*self.face.shape, width))

    @property
    def instance(self) -> Ints:
        """The same array as `object`, under the name that `Hit` uses."""
        return self.object

    @cached_property
    def location(self) -> Floats:
        """The (..., 3) world points that were hit."""
        return self._shaped(self._cast.passes.location())

    @cached_property
    def normal(self) -> Floats:
        """The (..., 3) unit normals of the whole polygons, in world space."""
        return self._shaped(self._cast.passes.normal())

    @cached_property
    def triangle(self) -> Ints:
        """The (..., 3) indices of the vertices that `barycentric` weighs."""
        return self._shaped(self._cast.passes.triangle())

    @cached_property
    def barycentric(self) -> Floats:
        """The (..., 3) weights of the vertices of `triangle`."""
        return self._shaped(self._cast.passes.barycentric())

    @cached_property
    def depth(self) -> Floats:
        """The distance along the view's axis. For a panorama or free rays, along each ray."""
        return self._shaped(self._cast.passes.depth(self._cast.depths))

    @cached_property
    def boxes(self) -> Ints:
        """For an image, the (instances, 4) pixel bounds of what shows of each instance.

        They are its least column, least row, greatest column and greatest row in these arrays,
        whose row 0 is at the bottom. An instance with no pixel has -1 for all four.
        """
        if self.object.ndim != 2:
            raise BadValueError(
                f"only an image has boxes, and this has the shape {self.face.shape}"
            )
        return _boxes(self.object, self._cast.subjects.targets.instances.count)

    @cached_property
    def _materials(self) -> SceneMaterials:
        return self._cast.subjects.materials()

    @property
    def materials(self) -> tuple[str, ...]:
        """The names that `material` indexes. For a snapshot they are `Snapshot.materials`."""
        return self._materials.names

    @cached_property
    def material(self) -> Ints:
        """An index into `materials`, or -1 for a miss and for a face with no material."""
        hits = self._cast.hits
        rays = np.flatnonzero(hits.face != NOTHING)
        numbers = np.full(len(hits.face), NO_MATERIAL, np.int32)
        numbers[rays] = self._materials.table.of(ids_of(hits.instance[rays], hits.triangle[rays]))
        return numbers.reshape(self.face.shape)

    @cached_property
    def is_holdout(self) -> Mask:
        """Whether each hit renders as a hole, by its instance or its material. For a snapshot."""
        taken, hits = self._cast.subjects.contents, self._cast.hits
        if taken is None:
            raise BadValueError("only the hits on a snapshot tell whether they are holdouts")
        rays = np.flatnonzero(hits.face != NOTHING)
        found = np.zeros(len(hits.face), bool)
        found[rays] = taken.are_holdouts(ids_of(hits.instance[rays], hits.triangle[rays]))
        return found.reshape(self.face.shape)

    def attribute(self, name: str) -> Floats:
        """Return an attribute, interpolated across each face. It is NaN on a mesh that lacks it.

        Args:
            name: A UV map, a vertex group, any numeric attribute of the mesh or of an instance,
                or "normal" for the shading normal in world space.
        """
        if not isinstance(name, str):
            raise BadTypeError(f"name must be a string, not {type(name).__name__}")
        return self._shaped(self._cast.passes.attribute(self._cast.subjects.attribute(name)))

    def location_in(self, snapshot: Snapshot) -> Floats:
        """Return where the same surface points are in another snapshot, as (..., 3).

        It is NaN where the instance is gone. It is NaN too, with a warning, where the instance has
        other vertices there.
        """
        if not isinstance(snapshot, Snapshot):
            raise BadTypeError(f"snapshot must be a Snapshot, not {type(snapshot).__name__}")
        other = contents(snapshot)
        ids = self._cast.subjects.ids()
        counterparts = np.full(len(ids), NOTHING)
        if len(other_ids := other.ids):
            order = other_ids.argsort()
            nearest = order.take(other_ids.searchsorted(ids, sorter=order), mode="clip")
            counterparts = np.where(other_ids[nearest] == ids, nearest, NOTHING)
        found, lost = self._cast.passes.location_in(other.targets.instances, counterparts)
        if lost:
            owners = self._cast.subjects.targets.owners
            names = sorted({owners[number].name for number in lost})
            warn(
                f"{', '.join(map(repr, names))} got no flow: the other snapshot has other "
                "vertices, curves or points there, as after a Boolean or a Remesh"
            )
        return self._shaped(found)


def _boxes(image: Ints, count: int) -> Ints:
    """Return the (count, 4) bounds of each number in an image, from its runs along the rows."""
    is_first = np.ones(image.shape, bool)
    is_first[:, 1:] = image[:, 1:] != image[:, :-1]
    starts = np.flatnonzero(is_first)
    rows, columns = np.divmod(starts, image.shape[1])
    lengths = np.diff(starts, append=image.size)
    numbers = image.ravel()[starts]
    boxes = np.full((4, count + 1), NOTHING, np.int64)  # The misses go to the last.
    np.maximum.at(boxes[2], numbers, columns + lengths - 1)
    np.maximum.at(boxes[3], numbers, rows)
    boxes[:2] = boxes[2:]
    np.minimum.at(boxes[0], numbers, columns)
    np.minimum.at(boxes[1], numbers, rows)
    return boxes[:, :count].T.copy()


def face_map_of(
    subjects: Subjects,
    hits: Hits,
    shape: tuple[int, ...],
    locate: Callable[[Ints], Floats],
    depths: Callable[[Floats], Floats] | None = None,
) -> FaceMap:
    """Wrap flat hits in a FaceMap. `locate` returns the (3, k) world points of k of the rays."""
    found = FaceMap(
        hits.face.reshape(shape), hits.instance.reshape(shape), hits.distance.reshape(shape)
    )
    passes = Passes(subjects.targets.instances, hits, locate)
    vars(found)["_cast"] = _Cast(subjects, hits, passes, depths)
    return found


def warn_of_doubts(subjects: Subjects, hits: Hits) -> None:
    """Warn of the materials that could not be read, if any of these hits is on one."""
    if subjects.contents and subjects.contents.has_doubts:
        rays = np.flatnonzero(hits.face != NOTHING)
        subjects.contents.warn_of(ids_of(hits.instance[rays], hits.triangle[rays]))


def describe(subjects: Subjects, trace: Trace) -> list[Hit]:
    """Return the hits of one ray."""
    hits = []
    for hit in trace.hits:
        instance = trace.instances[hit.instance]
        ob, source = subjects.object_and_source(hit.instance)
        a, b, c = instance.mesh.triangles[:, hit.triangle].tolist()
        where = trace.distance(hit), trace.location(hit), world_normal(instance, hit)
        found = Hit(ob, hit.face, *where, (a, b, c), hit.barycentric, hit.instance, source)
        vars(found)["_details"] = subjects.details_of(hit.instance, hit.triangle), hit.triangle
        hits.append(found)
        if subjects.contents and subjects.contents.has_doubts:
            subjects.contents.warn_of(instance.ids(np.array([hit.triangle])))
    return hits
