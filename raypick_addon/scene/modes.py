"""One adapter for each mode of Blender that RayPick serves. No other file asks which mode it is."""

from abc import ABC, abstractmethod
from typing import Literal

import bpy
import numpy as np
from bpy.types import Context, SpaceView3D

from ..core.mesh.adjacency import Topology
from ..core.mesh.elements import FACE, OBJECT, ElementRef, Kind
from ..core.numeric.arrays import Floats, Ints, Mask, distinct
from . import edit_mesh, face_mask, selection, targets as scene_targets, topology
from .held_bmeshes import is_file_in_use
from .owners import Targets
from .reading import mesh_of
from .selection import Operation, SelectionChange

# A kind of element, or "MODE" for whatever the select mode says.
WantedKind = Kind | Literal["MODE"]


class Mode(ABC):
    """What can be picked in a mode, and how it is selected and described."""

    # Whether a pick takes whole objects, and not parts of a mesh.
    selects_objects = False
    # Whether Blender's keys for loops, rings and paths apply.
    has_loops_and_paths = False
    # Whether the selection can be moved, and a select tool be the fallback of Move and its kin.
    has_transform_tools = True

    def is_ready(self, context: Context) -> bool:
        """Return whether there is anything to select."""
        return True

    def is_locked(self) -> bool:
        """Return whether a render keeps Python from the selection, which Blender can change."""
        return False

    @abstractmethod
    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        """Return the kinds of element to pick: `wanted`, where the mode has a choice."""

    @abstractmethod
    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        """Return what the context's viewport offers. `with_wires` adds vertices and edges.

        Objects that do not reach `within` some (k, 4) planes may be left unread.
        """

    @abstractmethod
    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        """Start a change. `in_steps` allows `restore`, and `switch_to` names a select mode."""

    @abstractmethod
    def is_selected(self, targets: Targets, element: ElementRef) -> bool: ...

    @abstractmethod
    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str: ...

    def topology(self, targets: Targets, instance: int) -> Topology:
        """Return the mesh whose elements a pick of that instance names."""
        ob = edit_mesh.object_of(targets.owners[instance])
        return topology.of_object(ob, targets.instances.meshes[instance])

    def mirror_axes(self, targets: Targets, instance: int) -> tuple[int, ...]:
        """Return the axes across which Blender mirrors edits to the mesh of that instance."""
        mesh = mesh_of(edit_mesh.object_of(targets.owners[instance]))
        is_on = mesh.use_mirror_x, mesh.use_mirror_y, mesh.use_mirror_z
        return tuple(axis for axis in range(3) if is_on[axis])

    def is_active(self, targets: Targets, element: ElementRef) -> bool:
        """Return whether Blender draws the element as the active one."""
        return False

    def is_in_front(self, targets: Targets, instance: int) -> bool:
        """Return whether that instance is drawn over the objects that are in front of it."""
        return bool(edit_mesh.object_of(targets.owners[instance]).show_in_front)

    def toggle_deselects(self, targets: Targets, element: ElementRef) -> bool:
        """Return whether a click with Shift would deselect the element."""
        return self.is_selected(targets, element)

    def shows_in_uv_editor(self, targets: Targets, instance: int) -> bool:
        """Return whether a UV editor can show any of that instance."""
        return False

    def are_in_uv_editor(self, targets: Targets, instance: int, faces: Ints) -> Mask:
        """Return which of some faces of that instance a UV editor shows."""
        return np.zeros(len(faces), bool)

    def is_x_ray(self, space: SpaceView3D) -> bool:
        return scene_targets.is_x_ray(space)

    def culls_backfaces(self, space: SpaceView3D) -> bool:
        return False


class _EditMode(Mode):
    has_loops_and_paths = True

    def is_locked(self) -> bool:
        return is_file_in_use()

    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        return selection.select_mode() if wanted == "MODE" else (wanted,)

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return scene_targets.edited_meshes(context, with_wires, False, within)

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return selection.MeshChange(targets.owners, operation, in_steps, switch_to)

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        return edit_mesh.is_selected(targets.owners[element.instance], element)

    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str:
        return edit_mesh.material_name(
            targets.owners[element.instance], element.kind, element.index
        )

    def is_active(self, targets: Targets, element: ElementRef) -> bool:
        source = edit_mesh.path_source(edit_mesh.object_of(targets.owners[element.instance]))
        return source == (element.kind, element.index)

    def shows_in_uv_editor(self, targets: Targets, instance: int) -> bool:
        return bool(mesh_of(edit_mesh.object_of(targets.owners[instance])).uv_layers)

    def are_in_uv_editor(self, targets: Targets, instance: int, faces: Ints) -> Mask:
        if bpy.context.tool_settings.use_uv_select_sync:
            return np.ones(len(faces), bool)
        elements = edit_mesh.elements_of(targets.owners[instance], FACE)
        asked = distinct(faces)
        is_selected = np.array([elements[index].select for index in asked.tolist()], bool)
        return is_selected[asked.searchsorted(faces)]


class _ObjectMode(Mode):
    selects_objects = True

    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        return (OBJECT,)

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return scene_targets.drawn_objects(context, within)

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return selection.ObjectChange(targets.owners, operation)

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        return bool(edit_mesh.object_of(targets.owners[element.instance]).select_get())

    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str:
        if element.kind != FACE:
            return ""
        return scene_targets.surface_material(context, element.instance, element.index)

    def is_active(self, targets: Targets, element: ElementRef) -> bool:
        active = bpy.context.view_layer.objects.active
        return bool(active) and active.session_uid == targets.owners[element.instance].session_uid

    def toggle_deselects(self, targets: Targets, element: ElementRef) -> bool:
        return self.is_selected(targets, element) and self.is_active(targets, element)

    def culls_backfaces(self, space: SpaceView3D) -> bool:
        return bool(space.shading.type == "SOLID" and space.shading.show_backface_culling)


class _PaintMode(Mode):
    """Weight, Vertex or Texture Paint, where the selected faces are those that take paint."""

    has_transform_tools = False

    def is_ready(self, context: Context) -> bool:
        return bool(getattr(context.active_object.data, "use_paint_mask", False))

    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        return (FACE,)

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return scene_targets.painted_mesh(context)

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return face_mask.MaskChange(edit_mesh.object_of(targets.owners[0]), operation)

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        return bool(mesh_of(edit_mesh.object_of(targets.owners[0])).polygons[element.index].select)

    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str:
        ob = edit_mesh.object_of(targets.owners[0])
        return edit_mesh.slot_name(ob, mesh_of(ob).polygons[element.index].material_index)

    def topology(self, targets: Targets, instance: int) -> Topology:
        ob = edit_mesh.object_of(targets.owners[0])
        return topology.of_original(ob, targets.instances.meshes[0])

    def is_x_ray(self, space: SpaceView3D) -> bool:
        return False


# By Blender's name for the mode.
MODES: dict[str, Mode] = {
    "EDIT_MESH": _EditMode(),
    "OBJECT": _ObjectMode(),
    **dict.fromkeys(("PAINT_WEIGHT", "PAINT_VERTEX", "PAINT_TEXTURE"), _PaintMode()),
}


def of(context: Context) -> Mode:
    """Return the adapter of the context's mode, which must be one of `MODES`."""
    return MODES[context.mode]
