"""Changing the selection of elements or objects, as Blender's own tools do."""

from collections.abc import Iterable
from itertools import compress
from typing import Any, Protocol

import bpy
import numpy as np
from bpy.types import Context, Object

from ..core.mesh.elements import FACE, MESH_KINDS, Element, Selection
from ..core.numeric.arrays import Ints, Mask, chunks
from ..core.numeric.progress import Progress, no_progress
from .cache import Targets
from .depsgraphs import selecting
from .edit_mesh import bmesh_of, elements_of, sequence
from .targets import objects_by_uid

# The modes under which whatever is not taken ends up unselected.
CLEARING_MODES = ("SET", "AND")


def is_selected_after(mode: str, was_selected: bool) -> bool:
    """What becomes of something that a pick takes."""
    return {"SET": True, "ADD": True, "SUB": False, "XOR": not was_selected, "AND": was_selected}[
        mode
    ]


class SelectionChange(Protocol):
    """One click or gesture."""

    def take(self, taken: list[Selection], progress: Progress = no_progress) -> None:
        """May be called many times. What is taken twice counts once."""

    def click(self, taken: list[Selection], active: Element | None, is_loop: bool = False) -> None:
        """Also makes `active` active, and unless `is_loop` its object too."""

    def restore(self) -> None:
        """Go back to before the first `take`. Needs `in_steps`."""


def begin(
    context: Context, targets: Targets, mode: str, in_steps: bool = False, switch_to: str = ""
) -> SelectionChange:
    """`in_steps` remembers the whole selection first, which takes time on a large mesh.

    `switch_to` is a select mode to turn on, once something is taken.
    """
    by_uid = objects_by_uid()
    objects = [by_uid[owner.session_uid] for owner in targets.owners]
    if context.mode == "EDIT_MESH":
        return MeshChange(objects, mode, in_steps, switch_to)
    return ObjectChange(objects, mode)


def would_change(targets: Targets, taken: Selection, mode: str) -> bool:
    if mode not in ("ADD", "SUB"):
        return taken.size > 0
    return any(
        element.select == (mode == "SUB")
        for number, indices in taken.indices.items()
        for element in map(
            elements_of(targets.owners[number], taken.kind).__getitem__, indices.tolist()
        )
    )


def select_mode() -> tuple[str, ...]:
    return tuple(compress(MESH_KINDS, bpy.context.tool_settings.mesh_select_mode))


def _set_select_mode(kinds: tuple[Any, ...]) -> None:
    if kinds != select_mode():
        for number, kind in enumerate(kinds):
            bpy.ops.mesh.select_mode(type=kind, use_extend=number > 0)


class EditedMesh:
    def __init__(self, mesh: Any) -> None:
        self.mesh = mesh
        self.bm = bmesh_of(mesh)
        self._is_taken: dict[str, Mask] = {}
        self._selected: set[Any] | None = None
        self._history: list[Any] = []

    def remember(self) -> None:
        bm = self.bm
        kinds = [bm.faces] if bm.select_mode == {FACE} else [bm.verts, bm.edges, bm.faces]
        if not self.mesh.total_vert_sel:
            kinds = []
        self._selected = {element for kind in kinds for element in kind if element.select}
        # By index, because iterating over the history fails in some builds.
        self._history = [bm.select_history[i] for i in range(len(bm.select_history))]

    def reselect(self) -> None:
        for element in self._selected or ():
            element.select = True
        for element in self._history:
            self.bm.select_history.add(element)

    def plan(self, kind: str, indices: Ints, mode: str) -> tuple[list[Any], list[Any]]:
        """Of the elements not yet taken, those to deselect and those to select."""
        elements = sequence(self.bm, kind)
        is_taken = self._is_taken.setdefault(kind, np.zeros(len(elements), bool))
        fresh = indices[~is_taken[indices]]
        is_taken[fresh] = True
        plan: tuple[list[Any], list[Any]] = [], []
        fates = [plan[is_selected_after(mode, was)] for was in (False, True)]
        for each in map(elements.__getitem__, fresh.tolist()):
            fates[each.select if self._selected is None else each in self._selected].append(each)
        return plan


class MeshChange:
    def __init__(self, objects: list[Object], mode: str, in_steps: bool, switch_to: str) -> None:
        self._objects, self._mode, self._switch_to = objects, mode, switch_to
        self._must_clear = mode in CLEARING_MODES
        self._select_mode = select_mode()
        # By mesh, because two edited objects may share one.
        self._meshes = {ob.data: EditedMesh(ob.data) for ob in bpy.context.objects_in_mode}
        if in_steps:
            for edited in self._meshes.values():
                edited.remember()

    def take(self, taken: list[Selection], progress: Progress = no_progress) -> None:
        with selecting():
            if self._switch_to not in ("", *select_mode()) and any(each.size for each in taken):
                _set_select_mode((self._switch_to,))
            plans = [
                self._meshes[self._objects[instance].data].plan(kind, indices, self._mode)
                for kind, found in taken
                for instance, indices in found.items()
            ]
            if not self._must_clear and not any(off or on for off, on in plans):
                return
            if self._must_clear:
                bpy.ops.mesh.select_all(action="DESELECT")
                self._must_clear = False
            # Deselect first: with vertex mode on, that also takes shared vertices.
            for state in (False, True):
                _set_selected([each for plan in plans for each in plan[state]], state, progress)
            self._show()

    def click(self, taken: list[Selection], active: Element | None, is_loop: bool = False) -> None:
        self.take(taken)
        if active is None:
            return
        ob = self._objects[active.instance]
        bm = self._meshes[ob.data].bm
        element = sequence(bm, active.kind)[active.index]
        with selecting():
            bm.select_history.discard(element)
            if element.select:
                bm.select_history.add(element)
            if active.kind == FACE and self._mode != "SUB":
                bm.faces.active = element
            if active.kind == FACE and element.material_index < len(ob.material_slots):
                ob.active_material_index = element.material_index
            if not is_loop:
                bpy.context.view_layer.objects.active = ob

    def restore(self) -> None:
        with selecting():
            bpy.ops.mesh.select_all(action="DESELECT")
            _set_select_mode(self._select_mode)
            for edited in self._meshes.values():
                edited.reselect()
            self._show()

    def _show(self) -> None:
        # Selects nothing, but flushes and redraws the selection of every edited mesh.
        # `bmesh.update_edit_mesh` would have Blender rebuild all that it draws of them.
        bpy.ops.mesh.select_random(ratio=0, action="SELECT")
        for edited in self._meshes.values():
            edited.bm.select_history.validate()
            if hasattr(edited.bm, "uv_select_sync_valid"):  # From 5.0, UVs follow only if told.
                edited.bm.uv_select_sync_valid = False


def _set_selected(elements: list[Any], state: bool, progress: Progress) -> None:
    for chunk in chunks(len(elements)):
        for element in elements[chunk]:
            element.select = state
        progress(chunk.stop / len(elements))


def select_path(ob: Any, element: Element, use_fill: bool) -> None:
    """By Blender's own operator, with its undo step and its redo panel."""
    bm = bmesh_of(ob.data)
    before = MESH_KINDS[: MESH_KINDS.index(element.kind)]
    index = element.index + sum(len(sequence(bm, kind)) for kind in before)
    with selecting():
        bpy.context.view_layer.objects.active = ob
        operator: Any = bpy.ops.mesh.shortest_path_pick
        # With no window, making its redo panel crashes Blender.
        operator("EXEC_DEFAULT", not bpy.app.background, index=index, use_fill=use_fill)


class ObjectChange:
    def __init__(self, objects: list[Object], mode: str) -> None:
        self._objects = objects
        self._mode = mode
        self._before = set(bpy.context.view_layer.objects.selected)
        self._taken: set[Object] = set()

    def take(self, taken: list[Selection], progress: Progress = no_progress) -> None:
        self._taken |= _objects_in(self._objects, taken)
        untouched = set() if self._mode in CLEARING_MODES else self._before - self._taken
        chosen = {ob for ob in self._taken if is_selected_after(self._mode, ob in self._before)}
        _select_only(untouched | chosen)

    def click(self, taken: list[Selection], active: Element | None, is_loop: bool = False) -> None:
        objects = bpy.context.view_layer.objects
        ob = None if active is None else self._objects[active.instance]
        if (
            self._mode == "XOR"
            and len(_objects_in(self._objects, taken)) == 1
            and ob != objects.active
        ):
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


def _objects_in(objects: list[Object], taken: list[Selection]) -> set[Object]:
    return {objects[key] for _, found in taken for key, indices in found.items() if len(indices)}
