"""The modes that select elements of a mesh: Edit Mode, and the masks of the paint modes."""

import bpy
import numpy as np
from bpy.types import Context, SpaceView3D

from ...core.mesh.adjacency import Topology
from ...core.mesh.elements import FACE, VERT, ElementRef, Kind
from ...core.numeric.arrays import Floats, Ints, Mask, distinct
from ...core.select.symmetry import with_mirror_images
from .. import edit_mesh, face_mask, selection, targets as scene_targets, topology
from ..held_bmeshes import is_file_in_use
from ..owners import Targets
from ..reading import mesh_of
from ..selection import Operation, SelectionChange
from .base import Mode, Name, Symmetry, Vector, WantedKind

# In pixels, as in Blender: how far a click reaches in a vertex mask, without X-ray and with it.
_MASK_REACH = 27.0
_ANY_DISTANCE = 20_000.0


class _MeshMode(Mode):
    extents = "SURFACE", "SIMILAR", "CHAIN", "LINKED", "UV_ISLAND", "MATERIAL"
    has_symmetry = has_symmetry_axes = has_rules = True

    def with_mirror_images(
        self, targets: Targets, kind: Kind, indices: dict[int, Ints], symmetry: Symmetry
    ) -> dict[int, Ints]:
        found = dict(indices)
        for instance, own in indices.items():
            axes = _mirror_axes(targets, instance) if symmetry == "MESH" else symmetry
            if len(own) and axes:
                found[instance] = with_mirror_images(
                    self.topology(targets, instance), kind, own, axes
                )
        return found

    def name_of(self, targets: Targets, element: ElementRef) -> Name:
        return Name(part=element.kind)


def _mirror_axes(targets: Targets, instance: int) -> tuple[int, ...]:
    """Return the axes across which Blender mirrors edits to the mesh of that instance."""
    mesh = mesh_of(edit_mesh.object_of(targets.owners[instance]))
    is_on = mesh.use_mirror_x, mesh.use_mirror_y, mesh.use_mirror_z
    return tuple(axis for axis in range(3) if is_on[axis])


class EditMode(_MeshMode):
    tool = "raypick.tool"
    keymap = "Mesh"
    has_loops_and_paths = True
    clean_up_kind = FACE

    def is_locked(self) -> bool:
        return is_file_in_use()

    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        return selection.select_mode() if wanted == "MODE" else (wanted,)

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return scene_targets.edited_meshes(context, with_wires, within)

    def topology(self, targets: Targets, instance: int) -> Topology:
        ob = edit_mesh.object_of(targets.owners[instance])
        return topology.of_object(ob, targets.instances.meshes[instance])

    def shows_in_uv_editor(self, targets: Targets, instance: int) -> bool:
        return bool(mesh_of(edit_mesh.object_of(targets.owners[instance])).uv_layers)

    def are_in_uv_editor(self, targets: Targets, instance: int, faces: Ints) -> Mask:
        if bpy.context.tool_settings.use_uv_select_sync:
            return np.ones(len(faces), bool)
        elements = edit_mesh.elements_of(targets.owners[instance], FACE)
        asked = distinct(faces)
        is_selected = np.array([elements[index].select for index in asked.tolist()], bool)
        return is_selected[asked.searchsorted(faces)]

    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str:
        owner = targets.owners[element.instance]
        return edit_mesh.material_name(owner, element.kind, element.index)

    def normal_of(self, targets: Targets, element: ElementRef) -> Vector:
        return edit_mesh.normal_of(targets.owners[element.instance], element.kind, element.index)

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        return edit_mesh.is_selected(targets.owners[element.instance], element)

    def is_active(self, targets: Targets, element: ElementRef) -> bool:
        source = edit_mesh.path_source(edit_mesh.object_of(targets.owners[element.instance]))
        return source == (element.kind, element.index)

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return selection.MeshChange(targets.owners, operation, in_steps, switch_to)


class _MaskMode(_MeshMode):
    """Weight, Vertex or Texture Paint, where what is selected is what takes paint."""

    tool = "raypick.mask_tool"
    has_transform_tools = False
    kind: Kind

    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        return (self.kind,)

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return scene_targets.painted_mesh(context, with_wires)

    def topology(self, targets: Targets, instance: int) -> Topology:
        ob = edit_mesh.object_of(targets.owners[0])
        return topology.of_original(ob, targets.instances.meshes[0])

    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str | None:
        if element.kind != FACE:
            return None
        ob = edit_mesh.object_of(targets.owners[0])
        return edit_mesh.slot_name(ob, mesh_of(ob).polygons[element.index].material_index)

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        mesh = mesh_of(edit_mesh.object_of(targets.owners[0]))
        return bool(face_mask.elements_of(mesh, element.kind)[element.index].select)

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return face_mask.MaskChange(edit_mesh.object_of(targets.owners[0]), self.kind, operation)


class FaceMask(_MaskMode):
    keymap = "Paint Face Mask (Weight, Vertex, Texture)"
    kind = FACE

    def is_ready(self, context: Context) -> bool:
        return bool(getattr(context.active_object.data, "use_paint_mask", False))

    def is_x_ray(self, space: SpaceView3D) -> bool:
        return False


class VertexMask(_MaskMode):
    keymap = "Paint Vertex Selection (Weight, Vertex)"
    kind = VERT

    def is_ready(self, context: Context) -> bool:
        return bool(getattr(context.active_object.data, "use_paint_mask_vertex", False))

    def wire_reach(self, space: SpaceView3D) -> float:
        return _ANY_DISTANCE if self.is_x_ray(space) else _MASK_REACH
