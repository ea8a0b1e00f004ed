"""The sidebar panel that shows the last pick, and its buttons."""

from typing import Any

from bpy.types import Context, Operator, Panel
from mathutils import Matrix, Vector

from .. import history, viewport
from ..guard import Outcome
from ..state import STATE
from . import options


def _numbers(values: tuple[float, ...], digits: int = 4) -> str:
    return ", ".join(f"{round(value, digits) + 0:.{digits}f}" for value in values)


def rows(record: history.Record, scene: Any) -> list[list[tuple[str, str]]]:
    """(name, value) for the ray, the hit and the cost."""
    ray = [
        ("Pixel", f"{record.pixel[0]}, {record.pixel[1]}"),
        ("Origin", _numbers(record.origin, 3)),
        ("Direction", _numbers(record.direction, 3)),
    ]
    hit = [("Object", "Nothing hit")]
    if surface := record.surface:
        hit = [
            ("Object", surface.object_name),
            (history.KIND_NAMES[surface.kind], str(surface.index)),
            ("Distance", viewport.format_length(scene, surface.distance)),
            ("Position", _numbers(surface.location, 3)),
            ("Normal", _numbers(surface.normal, 3)),
        ]
        if surface.barycentric:
            hit.append(("Barycentric", _numbers(surface.barycentric, 3)))
    cost = [
        ("Tested", f"{record.triangles_tested:,} triangles"),
        ("Time", f"{record.seconds * 1000:.2f} ms"),
    ]
    return [ray, hit, cost]


class RAYPICK_PT_inspector(Panel):
    bl_label = "Last Pick"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "RayPick"

    def draw(self, context: Context) -> None:
        layout = self.layout
        if not STATE.records:
            layout.label(text="No pick yet")
            layout.operator("raypick.pick")
        for group in rows(STATE.records[-1], context.scene) if STATE.records else ():
            column = layout.box().column(align=True)
            for name, value in group:
                split = column.split(factor=0.35)
                heading = split.row()
                heading.alignment, heading.active = "RIGHT", False
                heading.label(text=name)
                split.label(text=value, translate=False)
        layout.operator(RAYPICK_OT_cursor_to_hit.bl_idname, icon="CURSOR")
        row = layout.row()
        row.prop(options.current(), "show_rays")
        row.operator(RAYPICK_OT_clear_rays.bl_idname, text="Clear", icon="X")


class RAYPICK_OT_clear_rays(Operator):
    bl_idname = "raypick.clear_rays"
    bl_label = "Clear Rays"
    bl_description = "Forget the recent picks and their rays"

    @classmethod
    def poll(cls, _context: Context) -> bool:
        cls.poll_message_set("There are no rays yet")
        return bool(STATE.records)

    def execute(self, _context: Context) -> Outcome:
        STATE.records.clear()
        viewport.redraw_viewports()
        viewport.redraw_status_bar()
        return {"FINISHED"}


class RAYPICK_OT_cursor_to_hit(Operator):
    bl_idname = "raypick.cursor_to_hit"
    bl_label = "Cursor to Hit"
    bl_description = "Put the 3D cursor on the last hit, with its Z axis along the normal"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        cls.poll_message_set("The last pick hit nothing")
        return history.last_surface() is not None

    def execute(self, context: Context) -> Outcome:
        if surface := history.last_surface():
            rotation = Vector(surface.normal).to_track_quat("Z", "Y")
            cursor = context.scene.cursor
            cursor.matrix = Matrix.LocRotScale(surface.location, rotation, None)
            cursor.location = surface.location  # Setting the matrix alone redraws nothing.
        return {"FINISHED"}


CLASSES = RAYPICK_OT_clear_rays, RAYPICK_OT_cursor_to_hit, RAYPICK_PT_inspector
