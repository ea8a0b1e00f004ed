"""Changing the selection of bones, by Blender's rules. Python's setters keep none of them."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Armature, Object, PoseBone

from ...core.mesh.elements import ElementRef, Selection
from ...core.numeric.arrays import Mask
from ...core.numeric.progress import Task
from ..depsgraphs import selecting
from ..edit_mesh import object_of
from ..selection import (
    CLEARING_OPERATIONS,
    Operation,
    SelectionChange,
    flags_after,
    is_selected_after,
)
from .drawn import BODY, HEAD, TAIL, shown_edit_bones
from .targets import BoneOwners, Part


def armature_of(ob: Object) -> Any:
    return cast(Armature, ob.data)


def flag_holder(posed: PoseBone) -> Any:
    """Return what has the `select` of a posed bone. Up to 4.5 that is the armature's bone."""
    return posed if hasattr(posed, "select") else posed.bone


def posed_bone(part: Part) -> PoseBone:
    return object_of(part.rig).pose.bones[part.bone]


def parts_in(owners: BoneOwners, taken: list[Selection]) -> set[Part]:
    return {
        owners.part_of(instance)
        for _, by_instance in taken
        for instance, indices in by_instance.items()
        if len(indices)
    }


class PoseChange(SelectionChange):
    """A change to the bones of some armatures in Pose Mode."""

    def __init__(self, rigs: list[Object], owners: BoneOwners, operation: Operation) -> None:
        self._rigs = rigs
        self._owners = owners
        self._operation = operation
        holders = (flag_holder(posed) for rig in rigs for posed in rig.pose.bones)
        self._before = {holder for holder in holders if holder.select}
        self._active_before = [armature_of(rig).bones.active for rig in rigs]
        self._selected = self._before
        self._taken: set[Any] = set()

    def apply(self, taken: list[Selection]) -> Task[None]:
        yield 0.0
        wanted = self._wanted(taken)
        for rig in self._rigs:
            bones = armature_of(rig).bones
            holder = bones.active and flag_holder(rig.pose.bones[bones.active.name])
            if holder in (self._taken & self._before) - wanted:
                bones.active = None
        # A drag leaves hidden bones selected, and a click does not.
        pickable = (flag_holder(posed_bone(part)) for part in self._owners.parts)
        dropped = self._selected - wanted
        self._write(wanted, dropped.intersection(pickable) if dropped else dropped)

    def click(
        self, taken: list[Selection], active: ElementRef | None, activates_object: bool = True
    ) -> None:
        if active is not None:
            posed = posed_bone(self._owners.part_of(active.instance))
            rig = cast(Object, posed.id_data)
            if self._operation == "XOR" and armature_of(rig).bones.active != posed.bone:
                self._operation = "ADD"  # Shift makes a bone active before it deselects.
            with selecting():
                if self._operation != "SUB":
                    armature_of(rig).bones.active = posed.bone
                self._activate(rig, posed)
        wanted = self._wanted(taken)
        self._write(wanted, self._selected - wanted)

    def restore(self) -> None:
        for rig, active in zip(self._rigs, self._active_before, strict=True):
            armature_of(rig).bones.active = active
        holders = {flag_holder(posed) for rig in self._rigs for posed in rig.pose.bones}
        self._write(self._before, {holder for holder in holders - self._before if holder.select})

    def _activate(self, rig: Object, posed: PoseBone) -> None:
        """Do to the objects what a click on a bone does."""
        rig.select_set(True)
        bpy.context.view_layer.objects.active = rig

    def _wanted(self, taken: list[Selection]) -> set[Any]:
        self._taken |= {flag_holder(posed_bone(part)) for part in parts_in(self._owners, taken)}
        wanted = {
            holder
            for holder in self._taken
            if is_selected_after(self._operation, holder in self._before)
        }
        return (
            wanted
            if self._operation in CLEARING_OPERATIONS
            else wanted | (self._before - self._taken)
        )

    def _write(self, selected: set[Any], deselected: set[Any]) -> None:
        with selecting():
            # Only an operator has the Outliner follow. It clears the bones that show.
            bpy.ops.pose.select_all(action="DESELECT")
            for holder in selected | deselected:
                holder.select = holder in selected
        self._selected = selected


class PaintedPoseChange(PoseChange):
    """In Weight Paint the mesh stays the active object, and its vertex group follows the bone."""

    def _activate(self, rig: Object, posed: PoseBone) -> None:
        for each in self._rigs:
            each.select_set(each == rig)
        if armature_of(rig).bones.active == posed.bone:
            # With no group of that name none is active, and the first stroke makes it.
            groups = bpy.context.active_object.vertex_groups
            groups.active_index = groups.find(posed.name)


class _EditedRig:
    """The flags of one armature's edit bones before a change, and what has been taken since.

    Arrays of flags are (BODY or HEAD or TAIL, bone). A body is selected exactly when both its
    joints are, and the head of a connected bone is its parent's tail.
    """

    _FLAGS = "select", "select_head", "select_tail"

    def __init__(self, ob: Object) -> None:
        self.bones = armature_of(ob).edit_bones
        self.numbers = {name: number for number, name in enumerate(self.bones.keys())}
        self.before = np.array([self._flags(name) for name in self._FLAGS])
        self.taken = np.zeros_like(self.before)
        self._is_hidden = ~shown_edit_bones(armature_of(ob))
        self._is_selectable = ~self._flags("hide_select")
        self._children = np.flatnonzero(self._flags("use_connect"))
        bones = list(self.bones)
        self._parents = np.array(
            [self.numbers[bones[n].parent.name] for n in self._children], np.intp
        )

    def _flags(self, name: str) -> Mask:
        flags = np.empty(len(self.bones), bool)
        self.bones.foreach_get(name, flags)
        return flags

    def take(self, parts: list[Part]) -> None:
        """Note some parts. As in Blender, a body does not count if a joint of it comes too."""
        step = np.zeros_like(self.taken)
        for part in parts:
            step[part.which, self.numbers[part.bone]] = True
        step[HEAD, self._children] = step[TAIL, self._parents]
        step[BODY] &= ~(step[HEAD] | step[TAIL])
        self.taken |= step

    def after(self, operation: Operation, spares_hidden: bool) -> Mask:
        """Return the flags after the operation."""
        flags = flags_after(operation, self.before, self.taken)
        if spares_hidden:
            flags[:, self._is_hidden] = self.before[:, self._is_hidden]
        dropped = self.taken[BODY] & ~flags[BODY]
        heads = self.taken[BODY] & flags[BODY]
        if operation != "AND":
            flags[HEAD:, dropped] = False
            # A parent that stays selected keeps its tail.
            is_freed = dropped[self._children] & ~flags[BODY, self._parents]
            flags[TAIL, self._parents[is_freed]] = False
        flags[HEAD:, heads] = True
        flags[TAIL, self._parents[heads[self._children]]] = True

        follows = self._is_selectable[self._children]
        flags[HEAD, self._children[follows]] = flags[TAIL, self._parents[follows]]
        flags[BODY] = np.where(self._is_selectable, flags[HEAD] & flags[TAIL], flags[BODY])
        return flags

    def write(self, flags: Mask) -> None:
        for name, values in zip(self._FLAGS, flags, strict=True):
            self.bones.foreach_set(name, values)


class EditBoneChange(SelectionChange):
    """A change to the bones and joints of the armatures in Edit Mode."""

    def __init__(self, rigs: list[Object], owners: BoneOwners, operation: Operation) -> None:
        self._owners = owners
        self._operation = operation
        self._rigs = {ob.session_uid: _EditedRig(ob) for ob in rigs}

    def apply(self, taken: list[Selection]) -> Task[None]:
        yield 0.0
        self._write(self._flags_after(taken, spares_hidden=True))

    def click(
        self, taken: list[Selection], active: ElementRef | None, activates_object: bool = True
    ) -> None:
        flags = self._flags_after(taken, spares_hidden=False)
        if active is not None:
            part = self._owners.part_of(active.instance)
            rig = self._rigs[part.rig.session_uid]
            with selecting():
                if flags[rig][:, rig.numbers[part.bone]].any():
                    rig.bones.active = rig.bones[part.bone]  # First, since it selects the body.
                bpy.context.view_layer.objects.active = object_of(part.rig)
        self._write(flags)

    def restore(self) -> None:
        self._write({rig: rig.before for rig in self._rigs.values()})

    def _flags_after(self, taken: list[Selection], spares_hidden: bool) -> dict[_EditedRig, Mask]:
        parts = parts_in(self._owners, taken)
        for uid, rig in self._rigs.items():
            rig.take([part for part in parts if part.rig.session_uid == uid])
        return {rig: rig.after(self._operation, spares_hidden) for rig in self._rigs.values()}

    def _write(self, flags: dict[_EditedRig, Mask]) -> None:
        with selecting():
            bpy.ops.armature.select_all(action="DESELECT")  # It redraws, and the Outliner follows.
            for rig, own in flags.items():
                rig.write(own)
