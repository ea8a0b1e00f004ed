"""Changing the selection of faces or objects, as Blender's own tools do."""

from collections.abc import Iterable
from typing import Any, Literal, Protocol

import bmesh
import bpy
import numpy as np
from bpy.types import Context, Object

from ..core.mesh.elements import Element, Selection
from ..core.numeric.arrays import Ints, chunks
from ..core.numeric.progress import Progress, no_progress
from .cache import Targets
from .depsgraphs import selecting
from .targets import objects_by_uid

# The modes under which whatever is not taken ends up unselected.
CLEARING_MODES = ("SET", "AND")
_ELEMENT_KINDS: tuple[Literal["VERT", "EDGE", "FACE"], ...] = ("VERT", "EDGE", "FACE")


def is_selected_after(mode: str, was_selected: bool) -> bool:
    """What becomes of something that a pick takes."""
    return {"SET": True, "ADD": True, "SUB": False, "XOR": not was_selected, "AND": was_selected}[
        mode
    ]


class SelectionChange(Protocol):
    """One click or gesture."""

    def take(self, taken: Selection, progress: Progress = no_progress) -> None:
        """May be called many times. What is taken twice counts once."""

    def click(self, taken: Selection, active: Element | None) -> None:
        """Also makes `active` the active element."""

    def restore(self) -> None:
        """Go back to before the first `take`. Needs `in_steps`."""


def begin(context: Context, targets: Targets, mode: str, in_steps: bool = False) -> SelectionChange:
    """`in_steps` remembers the whole selection first, which takes time on a large mesh."""
    by_uid = objects_by_uid()
    objects = [by_uid[owner.session_uid] for owner in targets.owners]
    if context.mode == "EDIT_MESH":
        return FaceChange(objects, mode, in_steps)
    return ObjectChange(objects, mode)


class EditedMesh:
    def __init__(self, mesh: Any) -> None:
        self.mesh = mesh
        self.bm: Any = bmesh.from_edit_mesh(mesh)
        self._is_taken = np.zeros(len(self.bm.faces), bool)
        self._selected: set[Any] | None = None
        self._history: list[Any] = []

    def remember(self) -> None:
        bm, mesh = self.bm, self.mesh
        kinds = [bm.faces] if bm.select_mode == {"FACE"} else [bm.verts, bm.edges, bm.faces]
        if not mesh.total_vert_sel:
            kinds = []
        self._selected = {element for kind in kinds for element in kind if element.select}
        # By index, because iterating over the history fails in some builds.
        self._history = [bm.select_history[i] for i in range(len(bm.select_history))]

    def reselect(self) -> None:
        for element in self._selected or ():
            element.select = True
        for element in self._history:
            self.bm.select_history.add(element)

    def face(self, index: int) -> Any:
        self.bm.faces.ensure_lookup_table()
        return self.bm.faces[index]

    def plan(self, indices: Ints, mode: str) -> tuple[list[Any], list[Any]]:
        """Of the faces not yet taken, those to deselect and those to select."""
        fresh = indices[~self._is_taken[indices]]
        self._is_taken[fresh] = True
        self.bm.faces.ensure_lookup_table()
        faces = list(map(self.bm.faces.__getitem__, fresh.tolist()))
        plan: tuple[list[Any], list[Any]] = [], []
        fates = [plan[is_selected_after(mode, was)] for was in (False, True)]
        for face in faces:
            fates[face.select if self._selected is None else face in self._selected].append(face)
        return plan


class FaceChange:
    def __init__(self, objects: list[Object], mode: str, in_steps: bool) -> None:
        self._objects = objects
        self._mode = mode
        self._must_clear = mode in CLEARING_MODES
        context = bpy.context
        self._select_mode = tuple(context.tool_settings.mesh_select_mode)
        # By mesh, because two edited objects may share one.
        self._meshes = {ob.data: EditedMesh(ob.data) for ob in context.objects_in_mode}
        if in_steps:
            for edited in self._meshes.values():
                edited.remember()

    def take(self, taken: Selection, progress: Progress = no_progress) -> None:
        with selecting():
            if taken.size and not bpy.context.tool_settings.mesh_select_mode[2]:
                bpy.ops.mesh.select_mode(type="FACE")
            plans = [
                self._meshes[self._objects[instance].data].plan(indices, self._mode)
                for instance, indices in taken.indices.items()
            ]
            if not self._must_clear and not any(off or on for off, on in plans):
                return
            if self._must_clear:
                bpy.ops.mesh.select_all(action="DESELECT")
                self._must_clear = False
            # Deselect first: with vertex mode on as well, that also takes shared vertices.
            for state in (False, True):
                _set_selected([face for plan in plans for face in plan[state]], state, progress)
            self._show()

    def click(self, taken: Selection, active: Element | None) -> None:
        self.take(taken)
        if active is None:
            return
        ob = self._objects[active.instance]
        edited = self._meshes[ob.data]
        face = edited.face(active.index)
        with selecting():
            edited.bm.select_history.discard(face)
            if face.select:
                edited.bm.select_history.add(face)
            if self._mode != "SUB":
                edited.bm.faces.active = face
            if face.material_index < len(ob.material_slots):
                ob.active_material_index = face.material_index
            bpy.context.view_layer.objects.active = ob

    def restore(self) -> None:
        with selecting():
            bpy.ops.mesh.select_all(action="DESELECT")
            kinds = zip(_ELEMENT_KINDS, self._select_mode, strict=True)
            if not self._select_mode[2]:
                for number, kind in enumerate(kind for kind, is_on in kinds if is_on):
                    bpy.ops.mesh.select_mode(type=kind, use_extend=number > 0, action="ENABLE")
            for edited in self._meshes.values():
                edited.reselect()
            self._show()

    def _show(self) -> None:
        for edited in self._meshes.values():
            edited.bm.select_history.validate()
            if hasattr(edited.bm, "uv_select_sync_valid"):  # From 5.0, UVs follow only if told.
                edited.bm.uv_select_sync_valid = False
        # Selects nothing, but flushes and redraws the selection of every edited mesh.
        # `bmesh.update_edit_mesh` would have Blender rebuild all that it draws of them.
        bpy.ops.mesh.select_random(ratio=0, action="SELECT")


def _set_selected(faces: list[Any], state: bool, progress: Progress) -> None:
    for chunk in chunks(len(faces)):
        for face in faces[chunk]:
            face.select = state
        progress(chunk.stop / len(faces))


class ObjectChange:
    def __init__(self, objects: list[Object], mode: str) -> None:
        self._objects = objects
        self._mode = mode
        self._before = set(bpy.context.view_layer.objects.selected)
        self._taken: set[Object] = set()

    def take(self, taken: Selection, progress: Progress = no_progress) -> None:
        self._taken |= {
            self._objects[instance] for instance, indices in taken.indices.items() if len(indices)
        }
        untouched = set() if self._mode in CLEARING_MODES else self._before - self._taken
        chosen = {ob for ob in self._taken if is_selected_after(self._mode, ob in self._before)}
        _select_only(untouched | chosen)

    def click(self, taken: Selection, active: Element | None) -> None:
        objects = bpy.context.view_layer.objects
        ob = None if active is None else self._objects[active.instance]
        if self._mode == "XOR" and len(taken.indices) == 1 and ob != objects.active:
            self._mode = "ADD"  # In Blender, Shift makes an object active before it deselects.
        self.take(taken)
        if ob is not None and ob.select_get():
            with selecting():
                objects.active = ob

    def restore(self) -> None:
        _select_only(self._before)


def _select_only(objects: Iterable[Object]) -> None:
    wanted = set(objects)
    with selecting():
        for ob in wanted.symmetric_difference(bpy.context.view_layer.objects.selected):
            ob.select_set(ob in wanted)
