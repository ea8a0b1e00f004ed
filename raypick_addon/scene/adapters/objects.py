"""Object Mode."""

import bpy
from bpy.types import Context, SpaceView3D

from ...core.mesh.elements import FACE, OBJECT, ElementRef, Kind
from ...core.numeric.arrays import Floats
from .. import edit_mesh, selection, targets as scene_targets
from ..owners import Targets
from ..selection import Operation, SelectionChange
from .base import Mode, Name, WantedKind


class ObjectMode(Mode):
    tool = "raypick.object_tool"
    keymap = "Object Mode"
    has_origins = cycles = has_slow_materials = True
    # A click would otherwise light up the floor, or whatever else is behind everything.
    lights_next = False
    clean_up_kind = OBJECT
    theme_colors = "object_selected", "object_active"

    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        return (OBJECT,)

    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        return scene_targets.drawn_objects(context, within)

    def culls_backfaces(self, space: SpaceView3D) -> bool:
        return bool(space.shading.type == "SOLID" and space.shading.show_backface_culling)

    def is_in_front(self, targets: Targets, instance: int) -> bool:
        return instance in targets.in_front

    def name_of(self, targets: Targets, element: ElementRef) -> Name:
        return Name(title=targets.owners[element.instance].name, is_object=True)

    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str:
        if element.kind != FACE:
            return ""
        return scene_targets.surface_material(context, element.instance, element.index)

    def is_selected(self, targets: Targets, element: ElementRef) -> bool:
        return bool(edit_mesh.object_of(targets.owners[element.instance]).select_get())

    def is_active(self, targets: Targets, element: ElementRef) -> bool:
        active = bpy.context.view_layer.objects.active
        return bool(active) and active.session_uid == targets.owners[element.instance].session_uid

    def toggle_deselects(self, targets: Targets, element: ElementRef) -> bool:
        return self.is_selected(targets, element) and self.is_active(targets, element)

    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        return selection.ObjectChange(targets.owners, operation)
