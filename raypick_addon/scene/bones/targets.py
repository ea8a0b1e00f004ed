"""The bones that a viewport offers, as targets in which each bone or joint is one whole."""

from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from bpy.types import Context, Object, SpaceView3D

from ...core.mesh.instances import InstanceSet
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints, distinct
from .. import depsgraphs, handlers
from ..cache import CACHE
from ..owners import Owner, Owners, Targets
from . import drawn
from .drawn import BODY, Drawn

BYTES_PER_PART = 500
_PARTS_PER_BONE = 3


class Part(NamedTuple):
    """A bone, or in Edit Mode also one of its joints. `which` is BODY, HEAD or TAIL."""

    rig: Owner
    bone: str
    which: int = BODY


class BoneOwners(Owners):
    """Each of the `parts` has an owner number of its own, and its armature as the owner."""

    def __init__(self, parts: list[Part], numbers: Ints) -> None:
        self.parts = parts
        self.distinct = [part.rig for part in parts]
        self.numbers = numbers

    def part_of(self, instance: int) -> Part:
        return self.parts[self.numbers[instance]]

    @cached_property
    def instance_of(self) -> dict[Part, int]:
        """An instance of each part that can be picked."""
        return {
            self.parts[number]: instance for instance, number in enumerate(self.numbers.tolist())
        }


class _Rig(NamedTuple):
    owner: Owner
    matrix: Floats
    bones: Drawn


class _Kept(NamedTuple):
    targets: Targets
    rigs: list[_Rig]

    @property
    def nbytes(self) -> int:
        return BYTES_PER_PART * len(self.targets.distinct_owners)


def owners_of(targets: Targets) -> BoneOwners:
    return cast(BoneOwners, targets.owners)


def bone_targets(context: Context, rigs: list[Object], is_edited: bool) -> Targets:
    """Return the bones of some armatures. A pose has no stamp, so any doubt means reading again."""
    depsgraph = depsgraphs.of_viewport()
    space = cast(SpaceView3D, context.space_data)
    are_drawn = space.overlay.show_overlays and space.overlay.show_bones
    shown = [
        ob for ob in rigs if are_drawn and ob.visible_get(viewport=space) and not ob.hide_select
    ]
    shown.sort(key=lambda ob: ob.session_uid)  # Blender's order follows the active one.
    key = "bones", is_edited, *[ob.session_uid for ob in shown]
    kept: _Kept | None = CACHE.scene(key)
    if kept and handlers.is_listening() and key in CACHE.unchanged:
        return kept.targets
    read = []
    for ob in shown:
        evaluated = ob.evaluated_get(depsgraph)
        bones = drawn.of_edit_bones(ob) if is_edited else drawn.of_pose(evaluated)
        read.append(_Rig(Owner(ob.session_uid, ob.name), np.array(evaluated.matrix_world), bones))
        CACHE.reads += 1
    if kept and all(map(_differ_only_in_pose, kept.rigs, read)):
        targets = _moved(kept.targets, _world_matrices(read))
    else:
        targets = _assembled(read, with_joints=is_edited)
    CACHE.keep_scene(key, _Kept(targets, read))
    if handlers.is_listening():
        CACHE.unchanged.add(key)
    return targets


def _differ_only_in_pose(one: _Rig, other: _Rig) -> bool:
    a, b = one.bones, other.bones
    arrays = "is_selectable", "mesh_numbers", "bones", "parts"
    return (one.owner, a.names, a.meshes) == (other.owner, b.names, b.meshes) and all(
        np.array_equal(getattr(a, name), getattr(b, name)) for name in arrays
    )


def _pickable(bones: Drawn) -> Ints:
    """Return the shapes of the selectable bones. The others are not even in the way."""
    return np.flatnonzero(bones.is_selectable[bones.bones])


def _world_matrices(rigs: list[_Rig]) -> Floats:
    own = [matrix @ bones.matrices[_pickable(bones)] for _, matrix, bones in rigs]
    return np.concatenate([np.empty((0, 4, 4)), *own])


def _moved(targets: Targets, matrices: Floats) -> Targets:
    """Return the targets with other matrices, at a cost that follows how many have changed."""
    instances = targets.instances
    rows = np.flatnonzero((matrices != instances.matrices).any(axis=(1, 2)))
    if not len(rows):
        return targets
    meshes = [instances.distinct_meshes[number] for number in instances.mesh_numbers[rows].tolist()]
    return targets._replace(instances=instances.replacing(rows, meshes, matrices[rows]))


def _assembled(rigs: list[_Rig], with_joints: bool) -> Targets:
    parts: list[Part] = []
    meshes: list[TriangleMesh] = []
    none = np.empty(0, np.intp)
    mesh_numbers: list[Ints] = [none]
    part_numbers: list[Ints] = [none]
    for owner, _, bones in rigs:
        kept = _pickable(bones)
        keys = bones.bones[kept] * _PARTS_PER_BONE + (bones.parts[kept] if with_joints else BODY)
        own = distinct(keys)
        part_numbers.append(len(parts) + own.searchsorted(keys))
        mesh_numbers.append(len(meshes) + bones.mesh_numbers[kept])
        for key in own.tolist():
            parts.append(Part(owner, bones.names[key // _PARTS_PER_BONE], key % _PARTS_PER_BONE))
        meshes += bones.meshes
    instances = InstanceSet(meshes, _world_matrices(rigs), np.concatenate(mesh_numbers))
    return Targets(instances, BoneOwners(parts, np.concatenate(part_numbers)))
