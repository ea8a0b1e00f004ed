"""Reading an armature into the shapes that Blender draws for its bones.

Bones share their shapes, and each has only a matrix of its own. Properties are read a column at a
time, since a rig has a thousand bones and is read again after each change to its pose.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from bpy.types import Armature, Object
from numpy.typing import NDArray

from ...core.mesh.elements import FACE, ICON, LINE, RIM, Kind
from ...core.mesh.instances import InstanceSet
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints, Mask, grouped
from ..objects.figures import figure, placed_corners
from . import bending, shapes

# What a shape stands for.
BODY, HEAD, TAIL = range(3)


class Drawn(NamedTuple):
    """Shape i is `meshes[mesh_numbers[i]]` under `matrices[i]`, in the armature's space.

    It stands for the part `parts[i]` of the bone `bones[i]`, which indexes `names` and
    `is_selectable`. Hidden bones have no shapes.
    """

    names: list[str]
    is_selectable: Mask
    meshes: list[TriangleMesh]
    mesh_numbers: Ints
    matrices: Floats
    bones: Ints
    parts: Ints


def of_pose(evaluated: Object) -> Drawn:
    """Return what is drawn of an evaluated armature outside Edit Mode."""
    armature = cast(Armature, evaluated.data)
    posed = list(evaluated.pose.bones)
    names = evaluated.pose.bones.keys()
    places = {name: place for place, name in enumerate(armature.bones.keys())}
    rig = _Rig(
        armature,
        armature.bones,
        np.array([places[name] for name in names], np.intp),
        _matrices(evaluated.pose.bones),
        lambda bone: bending.posed_segments(posed[bone]),
    )
    # From Blender 5.0, a bone is hidden for one object and not for all users of the armature.
    has_own_flag = bool(posed) and hasattr(posed[0], "hide")
    is_hidden = _column(evaluated.pose.bones, "hide", bool) if has_own_flag else rig.flags("hide")
    shown: Ints = np.flatnonzero(~is_hidden & _in_shown_collections(evaluated.original, names))
    found = _Shapes()
    if armature.show_bone_custom_shapes:
        shown = _add_custom_shapes(found, rig, evaluated, shown)
    _add_plain_shapes(found, rig, shown, is_edited=False)
    return found.as_drawn(names, ~rig.flags("hide_select"))


def of_edit_bones(ob: Object) -> Drawn:
    """Return what is drawn of an armature in Edit Mode."""
    armature = cast(Armature, ob.data)
    bones = list(armature.edit_bones)
    rig = _Rig(
        armature,
        armature.edit_bones,
        np.arange(len(bones)),
        _matrices(armature.edit_bones),
        lambda bone: bending.edited_segments(bones[bone]),
    )
    found = _Shapes()
    _add_plain_shapes(found, rig, np.flatnonzero(shown_edit_bones(armature)), is_edited=True)
    return found.as_drawn(armature.edit_bones.keys(), ~rig.flags("hide_select"))


def shown_edit_bones(armature: Armature) -> Mask:
    """Return whether each edit bone is neither hidden itself nor in hidden collections alone."""
    is_shown = ~_column(armature.edit_bones, "hide", bool)
    if hidden := {each for each in armature.collections_all if not each.is_visible_effectively}:
        for number, bone in enumerate(armature.edit_bones):
            if bone.collections and hidden.issuperset(bone.collections):
                is_shown[number] = False
    return is_shown


def as_one_figure(drawn: Drawn, is_solid: bool) -> TriangleMesh:
    """Join all the shapes, for Object Mode. Unless `is_solid`, the edges of solids are lines."""
    instances = InstanceSet(drawn.meshes, drawn.matrices, drawn.mesh_numbers)

    def corners(kind: Kind) -> Floats:
        return placed_corners(instances, kind, np.arange(instances.count)).T

    dots = np.repeat(corners(ICON), 2, axis=1)  # As icons, they would be found from too far.
    if is_solid:
        return figure(np.vstack([corners(LINE), dots]), corners(FACE), rims=corners(RIM))
    return figure(np.vstack([corners(RIM), dots]))


@dataclass
class _Rig:
    """The bones of one armature. Bone i is `bones[order[i]]`, and has the matrix `matrices[i]`."""

    armature: Armature
    bones: Any
    order: Ints
    matrices: Floats
    segments_of: Callable[[int], Floats]

    def numbers(self, name: str, dtype: type = np.float32) -> NDArray[Any]:
        return _column(self.bones, name, dtype)[self.order]

    def flags(self, name: str) -> Mask:
        return self.numbers(name, bool)

    def display_types(self) -> NDArray[np.str_]:
        """Return how each bone is drawn. From Blender 4.5, a bone can have a way of its own."""
        own = [getattr(bone, "display_type", "ARMATURE_DEFINED") for bone in self.bones]
        types = np.array(own, str)[self.order]
        return np.where(types == "ARMATURE_DEFINED", self.armature.display_type, types)


class _Shapes:
    """Collects shapes, a batch at a time."""

    def __init__(self) -> None:
        self._meshes: list[TriangleMesh] = []
        none = np.empty(0, np.intp)
        self._batches: list[tuple[Ints, Floats, Ints, Ints]] = [
            (none, np.empty((0, 4, 4)), none, none)
        ]

    def add(self, mesh: TriangleMesh, matrices: Floats, bones: Ints, part: int = BODY) -> None:
        self.add_various([mesh], np.zeros(len(bones), np.intp), matrices, bones, part)

    def add_various(
        self,
        meshes: Sequence[TriangleMesh],
        numbers: Ints,
        matrices: Floats,
        bones: Ints,
        part: int = BODY,
    ) -> None:
        """Add shapes that each have one of some meshes, by its number."""
        if len(bones):
            self._batches.append(
                (numbers + len(self._meshes), matrices, bones, np.full(len(bones), part))
            )
            self._meshes += meshes

    def as_drawn(self, names: list[str], is_selectable: Mask) -> Drawn:
        numbers, matrices, bones, parts = map(np.concatenate, zip(*self._batches, strict=True))
        return Drawn(names, is_selectable, self._meshes, numbers, matrices, bones, parts)


def _column(bones: Any, name: str, dtype: type, width: int = 1) -> NDArray[Any]:
    values: NDArray[Any] = np.empty(len(bones) * width, dtype)
    bones.foreach_get(name, values)
    return values if width == 1 else values.reshape(-1, width)


def _matrices(bones: Any) -> Floats:
    columns = _column(bones, "matrix", np.float32, 16).reshape(-1, 4, 4)
    return columns.transpose(0, 2, 1).astype(np.float64)


def _scaled(matrices: Floats, sizes: Floats) -> Floats:
    """Scale the own axes of (n, 4, 4) matrices, by (n, 1) or (n, axis) sizes."""
    scaled = matrices.copy()
    scaled[:, :3, :3] *= sizes[:, None]
    return scaled


def _in_shown_collections(ob: Object, names: list[str]) -> Mask:
    """Return whether each bone is in a collection that shows, or else in none."""
    members: dict[bool, set[str]] = {False: set(), True: set()}
    for collection in cast(Armature, ob.data).collections_all:
        members[collection.is_visible_effectively].update(collection.bones.keys())
    hidden = members[False] - members[True]
    return np.array([name not in hidden for name in names], bool)


def _add_custom_shapes(found: _Shapes, rig: _Rig, evaluated: Object, bones: Ints) -> Ints:
    """Add the shapes of those bones that have custom ones, and return the other bones."""
    pose = evaluated.pose.bones
    posed, is_wire = list(pose), rig.flags("show_wire").tolist()
    looks: dict[tuple[Object, bool], int] = {}
    numbers, carriers, with_shapes = [], [], []
    for bone in bones.tolist():
        if (shape := posed[bone].custom_shape) is not None:
            carrier = posed[bone].custom_shape_transform
            numbers.append(looks.setdefault((shape, is_wire[bone]), len(looks)))
            carriers.append(bone if carrier is None else pose.find(carrier.name))
            with_shapes.append(bone)
    own = np.array(with_shapes, np.intp)
    sizes = _column(pose, "custom_shape_scale_xyz", np.float32, 3)
    uses_length = _column(pose, "use_custom_shape_bone_size", bool)
    sizes *= np.where(uses_length, rig.numbers("length"), 1)[:, None]
    offsets = _rotations(_column(pose, "custom_shape_rotation_euler", np.float32, 3)[own])
    offsets[:, :3, 3] = _column(pose, "custom_shape_translation", np.float32, 3)[own]
    matrices = _scaled(rig.matrices[carriers] @ offsets, sizes[own])
    meshes = [shapes.custom(*look) for look in looks]
    found.add_various(meshes, np.array(numbers, np.intp), matrices, own)
    return np.setdiff1d(bones, own, assume_unique=True)


def _rotations(angles: Floats) -> Floats:
    """Return the (n, 4, 4) matrices of (n, 3) Euler angles in the order XYZ."""
    matrices = np.tile(np.eye(4), (len(angles), 1, 1))
    for axis in range(3):
        one, other = (axis + 1) % 3, (axis + 2) % 3
        turns = np.tile(np.eye(4), (len(angles), 1, 1))
        turns[:, one, one] = turns[:, other, other] = np.cos(angles[:, axis])
        turns[:, other, one] = np.sin(angles[:, axis])
        turns[:, one, other] = -turns[:, other, one]
        matrices = turns @ matrices
    return matrices


def _add_plain_shapes(found: _Shapes, rig: _Rig, shown: Ints, is_edited: bool) -> None:
    """Add the shapes of some bones by their display types."""
    if not len(shown):
        return
    types = rig.display_types()[shown]
    # These take the line from y = 0 to 1 to each bone.
    spans = _scaled(rig.matrices, rig.numbers("length")[:, None])
    octahedra, sticks = shown[types == "OCTAHEDRAL"], shown[types == "STICK"]
    boxes, wires = shown[types == "BBONE"], shown[types == "WIRE"]

    found.add(shapes.OCTAHEDRON, spans[octahedra], octahedra)
    found.add(shapes.SEGMENT, spans[sticks], sticks)
    found.add(shapes.SEGMENT, *_segments(rig, wires))
    matrices, owners = _segments(rig, boxes)
    widths = np.column_stack([rig.numbers("bbone_x"), np.ones(len(spans)), rig.numbers("bbone_z")])
    found.add(shapes.BOX, _scaled(matrices, widths[owners]), owners)
    _add_envelopes(found, rig, spans, shown[types == "ENVELOPE"])

    with_balls = np.concatenate([octahedra, boxes, wires]) if is_edited else octahedra
    is_connected = rig.flags("use_connect")
    for mesh, bones in ((shapes.BALL, with_balls), (shapes.DOT, sticks)):
        joints = _scaled(spans[bones], np.full((len(bones), 1), shapes.JOINT_RADIUS))
        has_head = ~is_connected[bones]  # That of a connected bone is its parent's tail.
        found.add(mesh, joints[has_head], bones[has_head], HEAD)
        joints[:, :3, 3] += spans[bones, :3, 1]
        found.add(mesh, joints, bones, TAIL)


def _segments(rig: _Rig, bones: Ints) -> tuple[Floats, Ints]:
    """Return the matrices of the segments of some bones, and the bone of each."""
    is_bendy = rig.numbers("bbone_segments", np.int32)[bones] > 1
    straight = bones[~is_bendy]
    sizes = np.ones((len(straight), 3))
    sizes[:, 1] = rig.numbers("length")[straight]
    matrices, owners = [_scaled(rig.matrices[straight], sizes)], [straight]
    for bone in bones[is_bendy].tolist():
        matrices.append(rig.matrices[bone] @ rig.segments_of(bone))
        owners.append(np.full(len(matrices[-1]), bone))
    return np.concatenate(matrices), np.concatenate(owners)


def _add_envelopes(found: _Shapes, rig: _Rig, spans: Floats, bones: Ints) -> None:
    """An envelope is a ball at each joint, and a rounded cone from the one ball to the other."""
    if not len(bones):
        return
    data = list(rig.bones)
    own = [data[place] for place in rig.order[bones].tolist()]
    has_head = ~rig.flags("use_connect")[bones]
    head_radii = np.array(
        [each.parent.tail_radius if each.use_connect else each.head_radius for each in own]
    )
    heads = np.column_stack([spans[bones, :3, 3], head_radii])
    tails = np.column_stack([heads[:, :3] + spans[bones, :3, 1], rig.numbers("tail_radius")[bones]])
    found.add(shapes.BALL, _balls(heads[has_head]), bones[has_head], HEAD)
    found.add(shapes.BALL, _balls(tails), bones, TAIL)

    lengths = np.maximum(np.linalg.norm(spans[bones, :3, 1], axis=1), 1e-12)
    firsts, lasts = heads[:, 3] / lengths, 1 - tails[:, 3] / lengths
    is_short = firsts >= lasts  # The two balls overlap, and one more between them is the body.
    firsts[is_short] = lasts[is_short] = np.minimum(firsts, lasts).clip(0, 1)[is_short]
    starts, ends = (heads + (tails - heads) * fractions[:, None] for fractions in (firsts, lasts))
    for balls in (starts, ends):
        found.add(shapes.BALL, _balls(balls), bones)
    widest = np.maximum(np.maximum(starts[:, 3], ends[:, 3]), 1e-12)
    cones = spans[bones].copy()
    cones[:, :3, :3] *= (
        widest[:, None] / np.maximum(np.linalg.norm(cones[:, :3, :3], axis=1), 1e-12)
    )[:, None]
    cones[:, :3, 1], cones[:, :3, 3] = ends[:, :3] - starts[:, :3], starts[:, :3]
    steps = np.round(np.array([starts[:, 3], ends[:, 3]]) / widest * shapes.CONE_STEPS).astype(int)
    long = np.flatnonzero(~is_short)
    for _, places in grouped(steps[0, long] * (shapes.CONE_STEPS + 1) + steps[1, long]):
        alike = long[places]
        found.add(shapes.cone(*steps[:, alike[0]].tolist()), cones[alike], bones[alike])


def _balls(balls: Floats) -> Floats:
    """Return the (n, 4, 4) matrices of (n, x y z radius) balls."""
    matrices = _scaled(np.tile(np.eye(4), (len(balls), 1, 1)), balls[:, 3:])
    matrices[:, :3, 3] = balls[:, :3]
    return matrices
