"""The modes that select bones: Pose Mode, armature Edit Mode, and Weight Paint with no mask."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core.mesh.elements import OBJECT, ElementRef, Kind, Selection
from ...core.numeric.arrays import Floats, Ints
from ..bones.changes import (
    EditBoneChange,
    PaintedPoseChange,
    PoseChange,
    armature_of,
    flag_holder,
    parts_in,
    posed_bone,
)
from ..bones.drawn import BODY, HEAD, TAIL
from ..bones.targets import Part, bone_targets, owners_of
from ..edit_mesh import object_of
from ..owners import Owner, Targets
from ..selection import Operation, SelectionChange
from .base import Mode, Name, Symmetry, WantedKind

_PART_NAMES = {BODY: "", HEAD: "HEAD", TAIL: "TAIL"}


class _BoneMode(Mode):
    tool = "raypick.bone_tool"
    extents = ("LINKED",)
    has_symmetry = cycles = sees_through = True

    def rigs(self, context: Context) -> list[Object]:
        """Return the armatures whose bones can be selected."""
        return list(context.objects_in_mode)

    @abstractmethod
    def bones_of(self, rig: Owner) -> Any:
        """Return the collection of an armature's bones that is up to date in this mode."""

    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        return (OBJECT,)

    def with_mirror_images(
        self, targets: Targets, kind: Kind, indices: dict[int, Ints], symmetry: Symmetry
    ) -> dict[int, Ints]:
        parts = parts_in(owners_of(targets), [Selection(kind, indices)])
        images = {part._replace(bone=bpy.utils.flip_name(part.bone)) for part in parts}
        return indices | _indices_of(targets, images - parts)

    def linked(self, targets: Targets, taken: Selection) -> Selection:
        """As Blender's Select Linked: up and down the connected bones, but into no other fork."""
        pickable = owners_of(targets).instance_of
        names = defaultdict(set)
        for part in parts_in(owners_of(targets), [taken]):
            names[part.rig].add(part.bone)
        found: set[Part] = set()
        for rig, own in names.items():
            parents, children = defaultdict(list), defaultdict(list)
            for bone in self.bones_of(rig):
                if (
                    bone.use_connect
                    and {Part(rig, bone.name), Part(rig, bone.parent.name)} <= pickable.keys()
                ):
                    parents[bone.name].append(bone.parent.name)
                    children[bone.parent.name].append(bone.name)
            found.update(
                Part(rig, name) for name in _reached(own, parents) | _reached(own, children)
            )
        return Selection(OBJECT, _indices_of(targets, found))

    def is_in_front(self, targets: Targets, instance: int) -> bool:
        return True  # A bone is picked through whatever covers it.

    def name_of(self, targets: Targets, element: ElementRef) -> Name:
        part = owners_of(targets).part_of(element.instance)
        return Name(part.bone, _PART_NAMES[part.which])

    def is_active(self, targets: Targets, element: ElementRef) -> bool:
        part = owners_of(targets).part_of(element.instance)
        active = self.bones_of(part.rig).active
        return active is not None and active.name == part.bone


def _indices_of(targets: Targets, parts: Iterable[Part]) -> dict[int, Ints]:
    """Return those of some parts that can be picked, as the indices of a `Selection`."""
    instance_of = owners_of(targets).instance_of
    instances = sorted(instance_of[part] for part in parts if part in instance_of)
    return dict.fromkeys(instances, np.zeros(1, np.int64))


def _reached(starts: set[str], steps: dict[str, list[str]]) -> set[str]:
    found, waiting = set(starts), list(starts)
    while waiting:
        further = set(steps[waiting.pop()]) - found
        found |= further
        waiting += further
    return found


class PoseMode(_BoneMode):
    keymap = "Pose"
    reaches = 5, 9, 14
    theme_colors = "bone_pose", "bone_pose_active"

    def bones_of(self, rig: Owner) -> Any:
        return armature_of(object_of(rig)).bones

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return bone_targets(context, self.rigs(context), is_edited=False)

    def first_choice(self, targets: Targets, stack: list[ElementRef], x_ray: bool) -> ElementRef:
        """Take an unselected bone of the nearest armature. Under X-ray, one behind the selected."""
        if not x_ray:
            nearest = targets.owners[stack[0].instance]
            stack = [each for each in stack if targets.owners[each.instance] == nearest]
        are_selected = [self.is_selected(targets, each) for each in stack]
        start = are_selected.index(True) if x_ray and any(are_selected) else 0
        places = [*range(start, len(stack)), *range(start)]
        return stack[next((place for place in places if not are_selected[place]), 0)]

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        return bool(flag_holder(posed_bone(owners_of(targets).part_of(element.instance))).select)

    def toggle_deselects(self, targets: Targets, element: ElementRef) -> bool:
        return self.is_selected(targets, element) and self.is_active(targets, element)

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return PoseChange(self.rigs(bpy.context), owners_of(targets), operation)


class PaintedPose(PoseMode):
    """Weight Paint on a mesh whose armature is in Pose Mode."""

    tool = "raypick.mask_tool"
    has_transform_tools = False

    def rigs(self, context: Context) -> list[Object]:
        mesh: Any = context.active_object
        found = [each.object for each in mesh.modifiers if each.type == "ARMATURE"]
        if mesh.parent_type == "ARMATURE":
            found.append(mesh.parent)
        in_layer = context.view_layer.objects
        return [
            ob for ob in dict.fromkeys(found) if ob and ob.mode == "POSE" and ob.name in in_layer
        ]

    def is_ready(self, context: Context) -> bool:
        return bool(self.rigs(context)) and context.pose_object is not None

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return PaintedPoseChange(self.rigs(bpy.context), owners_of(targets), operation)


class ArmatureEditMode(_BoneMode):
    keymap = "Armature"
    reaches = 5, 12

    def rigs(self, context: Context) -> list[Object]:
        return list(context.objects_in_mode_unique_data)

    def bones_of(self, rig: Owner) -> Any:
        return armature_of(object_of(rig)).edit_bones

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return bone_targets(context, self.rigs(context), is_edited=True)

    def first_choice(self, targets: Targets, stack: list[ElementRef], x_ray: bool) -> ElementRef:
        """Take a joint before a body, and then what is not selected."""

        def rank(element: ElementRef) -> tuple[bool, bool]:
            is_body = owners_of(targets).part_of(element.instance).which == BODY
            return is_body, self.is_selected(targets, element)

        return min(stack, key=rank)

    def taken_by_shape(self, targets: Targets, touched: list[Selection]) -> list[Selection]:
        """A shape that has only one joint of a bone takes that joint, and not the bone."""
        parts = parts_in(owners_of(targets), touched)
        for body in [part for part in parts if part.which == BODY]:
            bone = self.bones_of(body.rig)[body.bone]
            head = (
                Part(body.rig, bone.parent.name, TAIL)
                if bone.use_connect
                else body._replace(which=HEAD)
            )
            if (head in parts) != (body._replace(which=TAIL) in parts):
                parts.remove(body)
        return [Selection(OBJECT, _indices_of(targets, parts))]

    def path_to(self, targets: Targets, element: ElementRef) -> tuple[Selection, ElementRef] | None:
        """Return Blender's path from the active bone, which goes through parents.

        It leaves out a common ancestor that is not one of its ends.
        """
        end = owners_of(targets).part_of(element.instance)
        bones = self.bones_of(end.rig)
        if object_of(end.rig) != bpy.context.edit_object:
            return None
        ends = bones.active or bones[end.bone], bones[end.bone]
        first, last = ([bone.name, *(each.name for each in bone.parent_recursive)] for bone in ends)
        if first[-1] != last[-1]:
            return None
        parts = {Part(end.rig, name) for name in set(first) ^ set(last) | {first[0], last[0]}}
        instance_of = owners_of(targets).instance_of
        if not parts <= instance_of.keys():
            return None
        active = Part(end.rig, first[0] if last[0] in first else last[0])  # The lower of the two.
        return Selection(OBJECT, _indices_of(targets, parts)), ElementRef(
            OBJECT, instance_of[active], 0
        )

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        part = owners_of(targets).part_of(element.instance)
        bone = self.bones_of(part.rig)[part.bone]
        return bool((bone.select, bone.select_head, bone.select_tail)[part.which])

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return EditBoneChange(self.rigs(bpy.context), owners_of(targets), operation)
