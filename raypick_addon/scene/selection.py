"""Changing the selection of elements or objects, as Blender's own tools do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, Literal, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.mesh.elements import EDGE, FACE, MESH_KINDS, VERT, ElementRef, Kind, Selection
from ..core.numeric.arrays import Ints, Mask, chunks
from ..core.numeric.progress import Task, finish, scaled
from .depsgraphs import selecting
from .edit_mesh import BMElement, bmesh_of, elements_of, object_of, sequence
from .owners import Owner, Targets
from .reading import mesh_of

# How a gesture combines what it takes with what was selected, under Blender's names.
Operation = Literal["SET", "ADD", "SUB", "XOR", "AND"]
# The operations under which whatever is not taken ends up unselected.
CLEARING_OPERATIONS = "SET", "AND"
# Up to this many elements are selected in one step, which lasts about a fifth of a second.
MAX_UNINTERRUPTED = 200_000
ELEMENTS_PER_STEP = 30_000


def is_selected_after(operation: Operation, was_selected: bool) -> bool:
    """Return the new state of something that a gesture takes."""
    if operation == "XOR":
        return not was_selected
    if operation == "AND":
        return was_selected
    return operation != "SUB"


def flags_after(operation: Operation, before: Mask, is_taken: Mask) -> Mask:
    """Return which elements are selected after a gesture that has taken some of them."""
    results = {
        "SET": is_taken,
        "ADD": before | is_taken,
        "SUB": before & ~is_taken,
        "XOR": before ^ is_taken,
        "AND": before & is_taken,
    }
    return results[operation].copy()


class SelectionChange(ABC):
    """The change that one click or one drag makes to the selection."""

    @abstractmethod
    def apply(self, taken: list[Selection]) -> Task[None]:
        """Apply the operation to these elements. Closing the task early undoes the whole change.

        A brush calls this many times. An element that is taken twice counts once.
        """

    def take(self, taken: list[Selection]) -> None:
        """Run `apply` to its end."""
        finish(self.apply(taken))

    @abstractmethod
    def click(
        self, taken: list[Selection], active: ElementRef | None, activates_object: bool = True
    ) -> None:
        """Apply the operation to these elements, and make one of them the active one."""

    @abstractmethod
    def restore(self) -> None:
        """Put back the selection from before the change, which must have begun `in_steps`."""


def would_change(targets: Targets, taken: Selection, operation: Operation) -> bool:
    """Return whether the operation would alter any of these elements of the edited meshes."""
    if operation not in ("ADD", "SUB"):
        return taken.size > 0
    for instance, indices in taken.indices.items():
        elements = elements_of(targets.owners[instance], taken.kind)
        if any(elements[index].select == (operation == "SUB") for index in indices.tolist()):
            return True
    return False


def select_mode() -> tuple[Kind, ...]:
    """Return the kinds of element that Edit Mode is set to select."""
    return tuple(compress(MESH_KINDS, bpy.context.tool_settings.mesh_select_mode))


def _set_select_mode(kinds: tuple[Kind, ...]) -> None:
    if kinds != select_mode():
        for number, kind in enumerate(kinds):
            bpy.ops.mesh.select_mode(type=cast(Any, kind), use_extend=number > 0)


class _Batch(NamedTuple):
    """Elements of one mesh and one kind that all get the same state."""

    state: bool
    mesh: "_EditedMesh"
    kind: Kind
    elements: list[BMElement]


class _EditedMesh:
    """One edit mesh during a change: what has been taken, and what was selected before."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.bm: Any = bmesh_of(mesh)  # Its UV selection is newer than the type stubs.
        # From 5.0, UVs have a selection of their own, which can be a part of a vertex's UVs.
        self.keeps_uv_selection = bool(
            bpy.context.tool_settings.use_uv_select_sync
            and getattr(self.bm, "uv_select_sync_valid", False)
        )
        self._is_taken: dict[Kind, Mask] = {}
        self._selected: set[BMElement] | None = None
        self._history: list[BMElement] = []

    def remember(self) -> Task[None]:
        """Note what is selected, unless that has been done. It takes a pass over the mesh."""
        if self._selected is not None:
            return
        selected: set[BMElement] = set()
        if self.mesh.total_vert_sel:
            for kind in (FACE,) if self.bm.select_mode == {FACE} else MESH_KINDS:
                for done, element in enumerate(sequence(self.bm, kind)):
                    if element.select:
                        selected.add(element)
                    if done % ELEMENTS_PER_STEP == 0:
                        yield 0.0
        # By index, because iterating over the history fails in some builds.
        history = self.bm.select_history
        self._selected = selected
        self._history = [history[i] for i in range(len(history))]

    def reselect(self) -> None:
        self.keeps_uv_selection = False
        for element in self._selected or ():
            element.select = True
        for element in self._history:
            self.bm.select_history.add(element)

    def plan(self, kind: Kind, indices: Ints, operation: Operation) -> list[_Batch]:
        """Sort the elements that have not been taken yet by the state that they will get."""
        elements = sequence(self.bm, kind)
        if kind not in self._is_taken:
            self._is_taken[kind] = np.zeros(len(elements), bool)
        fresh = indices[~self._is_taken[kind][indices]]
        self._is_taken[kind][fresh] = True
        found = [elements[index] for index in fresh.tolist()]
        if operation not in ("XOR", "AND"):
            return [_Batch(operation != "SUB", self, kind, found)]
        by_state: dict[bool, list[BMElement]] = {False: [], True: []}
        for element in found:
            was_selected = element.select if self._selected is None else element in self._selected
            by_state[is_selected_after(operation, was_selected)].append(element)
        return [_Batch(state, self, kind, members) for state, members in by_state.items()]

    def set_state(self, kind: Kind, elements: list[BMElement], state: bool) -> None:
        for element in elements:
            element.select = state
        if self.keeps_uv_selection:
            argument = {VERT: "verts", EDGE: "edges", FACE: "faces"}[kind]
            sticky = bpy.context.tool_settings.uv_sticky_select_mode
            self.bm.uv_select_foreach_set_from_mesh(
                state, sticky_select_mode=sticky, **{argument: elements}
            )

    def tidy_up(self) -> None:
        self.bm.select_history.validate()
        if hasattr(self.bm, "uv_select_sync_valid"):
            # When this is off, the UV editor shows all the UVs of what is selected.
            self.bm.uv_select_sync_valid = self.keeps_uv_selection
            if self.keeps_uv_selection:
                self.bm.uv_select_flush_mode()


class MeshChange(SelectionChange):
    """A change in Edit Mode.

    `in_steps` remembers the whole selection first, for `restore`. `switch_to` is a select mode to
    turn on as soon as something is taken.
    """

    def __init__(
        self,
        owners: Sequence[Owner],
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> None:
        self._owners = owners
        self._operation = operation
        self._switch_to = switch_to
        self._must_clear = operation in CLEARING_OPERATIONS
        self._select_mode = select_mode()
        # By mesh, because two edited objects may share one.
        self._meshes = {mesh_of(ob): _EditedMesh(mesh_of(ob)) for ob in bpy.context.objects_in_mode}
        if in_steps:
            finish(self._remember())

    def apply(self, taken: list[Selection]) -> Task[None]:
        count = sum(each.size for each in taken)
        if count <= MAX_UNINTERRUPTED:
            finish(self._change(taken, count))
            return
        yield from self._remember()
        try:
            yield from self._change(taken, count)
        except GeneratorExit:
            self.restore()
            raise

    def _remember(self) -> Task[None]:
        for edited in self._meshes.values():
            yield from edited.remember()

    def _change(self, taken: list[Selection], count: int) -> Task[None]:
        if count and self._switch_to and self._switch_to not in select_mode():
            with selecting():
                _set_select_mode((self._switch_to,))
        batches = yield from scaled(self._plan(taken, count), 0, 0.5)
        if self._must_clear:
            self._must_clear = False
            with selecting():
                bpy.ops.mesh.select_all(action="DESELECT")
            for edited in self._meshes.values():
                edited.keeps_uv_selection = False
        elif not batches:
            return
        # Deselect first: with vertex mode on, that also takes away shared vertices.
        batches.sort(key=lambda batch: batch.state)
        for done, batch in enumerate(batches):
            batch.mesh.set_state(batch.kind, batch.elements, batch.state)
            yield 0.5 + 0.5 * done / len(batches)
        self._show()

    def _plan(self, taken: list[Selection], count: int) -> Task[list[_Batch]]:
        batches, done = [], 0
        for kind, by_instance in taken:
            for instance, indices in by_instance.items():
                edited = self._meshes[mesh_of(object_of(self._owners[instance]))]
                for chunk in chunks(len(indices), ELEMENTS_PER_STEP):
                    batches += edited.plan(kind, indices[chunk], self._operation)
                    done += len(indices[chunk])
                    yield done / count
        return [batch for batch in batches if batch.elements]

    def click(
        self, taken: list[Selection], active: ElementRef | None, activates_object: bool = True
    ) -> None:
        finish(self._change(taken, sum(each.size for each in taken)))
        if active is None:
            return
        ob = object_of(self._owners[active.instance])
        bm = self._meshes[mesh_of(ob)].bm
        element = sequence(bm, active.kind)[active.index]
        with selecting():
            bm.select_history.discard(element)
            if element.select:
                bm.select_history.add(element)
            if active.kind == FACE and self._operation != "SUB":
                bm.faces.active = element
            if active.kind == FACE and element.material_index < len(ob.material_slots):
                ob.active_material_index = element.material_index
            if activates_object:
                bpy.context.view_layer.objects.active = ob

    def restore(self) -> None:
        with selecting():
            bpy.ops.mesh.select_all(action="DESELECT")
            _set_select_mode(self._select_mode)
        for edited in self._meshes.values():
            edited.reselect()
        self._show()

    def _show(self) -> None:
        # This selects nothing, but flushes and redraws the selection of every edited mesh.
        # `bmesh.update_edit_mesh` would have Blender rebuild all that it draws of them.
        with selecting():
            bpy.ops.mesh.select_random(ratio=0, action="SELECT")
            for edited in self._meshes.values():
                edited.tidy_up()


class ObjectChange(SelectionChange):
    """A change in Object Mode, where any element of an instance stands for the instance's owner."""

    def __init__(self, owners: Sequence[Owner], operation: Operation) -> None:
        self._owners = owners
        self._operation = operation
        self._before = set(bpy.context.view_layer.objects.selected)
        self._taken: set[Object] = set()

    def apply(self, taken: list[Selection]) -> Task[None]:
        yield 0.0
        self._taken |= self._objects_in(taken)
        wanted = {
            ob for ob in self._taken if is_selected_after(self._operation, ob in self._before)
        }
        if self._operation not in CLEARING_OPERATIONS:
            wanted |= self._before - self._taken
        _select_only(wanted)

    def click(
        self, taken: list[Selection], active: ElementRef | None, activates_object: bool = True
    ) -> None:
        objects = bpy.context.view_layer.objects
        ob = None if active is None else object_of(self._owners[active.instance])
        if self._operation == "XOR" and len(self._objects_in(taken)) == 1 and ob != objects.active:
            self._operation = "ADD"  # In Blender, Shift makes an object active before it deselects.
        self.take(taken)
        if ob is not None and ob.select_get():
            with selecting():
                objects.active = ob

    def restore(self) -> None:
        _select_only(self._before)

    def _objects_in(self, taken: list[Selection]) -> set[Object]:
        uids = {
            self._owners[instance].session_uid
            for _, by_instance in taken
            for instance, indices in by_instance.items()
            if len(indices)
        }
        return {ob for ob in bpy.context.view_layer.objects if ob.session_uid in uids}


def _select_only(objects: Iterable[Object]) -> None:
    wanted = set(objects)
    with selecting():
        for ob in wanted.symmetric_difference(bpy.context.view_layer.objects.selected):
            ob.select_set(ob in wanted)
