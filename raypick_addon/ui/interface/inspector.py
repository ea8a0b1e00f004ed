"""The sidebar panel that shows the last pick, and its buttons."""

from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, Operator, Panel, Scene, UILayout
from mathutils import Matrix, Vector

from .. import history, viewport
from ..guard import Outcome
from ..state import STATE, Record
from . import options, units


def _numbers(values: tuple[float, ...], digits: int = 4) -> str:
    return ", ".join(f"{round(value, digits) + 0:.{digits}f}" for value in values)


def hit_rows(record: Record, scene: Scene) -> list[tuple[str, str]]:
    """Return the name and the value of each row."""
    if (surface := record.surface) is None:
        return [("Object", iface_("Nothing hit"))]
    length = surface.distance if surface.depth is None else surface.depth
    return [
        ("Object", surface.owner.name),
        *([("Element", surface.element)] if surface.element else []),
        ("Material", surface.material or iface_("None")),
        ("Position", _numbers(surface.location, 3)),
        ("Distance" if surface.depth is None else "Depth", units.length(scene, length)),
    ]


def ray_rows(record: Record) -> list[tuple[str, str]]:
    found = [
        ("Pixel", f"{record.pixel[0]}, {record.pixel[1]}"),
        ("Origin", _numbers(record.origin, 3)),
        ("Direction", _numbers(record.direction, 3)),
    ]
    if surface := record.surface:
        found.append(("Normal", _numbers(surface.normal, 3)))
        if surface.barycentric:
            found.append(("Barycentric", _numbers(surface.barycentric, 3)))
    found.append(("Tested", iface_("{:,} triangles").format(record.triangles_tested)))
    return [*found, ("Time", f"{record.seconds * 1000:.2f} ms")]


def _draw_rows(layout: UILayout, rows: list[tuple[str, str]]) -> None:
    column = layout.column(align=True)
    for name, value in rows:
        split = column.split(factor=0.35)
        heading = split.row()
        heading.alignment = "RIGHT"
        heading.active = False
        heading.label(text=name)
        split.label(text=value, translate=False)


class _Sidebar(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "RayPick"


class RAYPICK_PT_inspector(_Sidebar):
    bl_label = "Last Pick"

    def draw(self, context: Context) -> None:
        if STATE.records:
            _draw_rows(self.layout, hit_rows(STATE.records[-1], context.scene))
        else:
            self.layout.label(text="No pick yet")
            self.layout.operator("raypick.pick")
        self.layout.operator(RAYPICK_OT_cursor_to_hit.bl_idname, icon="CURSOR")


class RAYPICK_PT_ray(_Sidebar):
    bl_label = "Ray"
    bl_parent_id = "RAYPICK_PT_inspector"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, _context: Context) -> None:
        row = self.layout.row()
        row.prop(options.current(), "show_rays")
        row.operator(RAYPICK_OT_clear_rays.bl_idname, text="Clear", icon="X")
        _draw_rows(self.layout, ray_rows(STATE.records[-1]) if STATE.records else [])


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


CLASSES = RAYPICK_OT_clear_rays, RAYPICK_OT_cursor_to_hit, RAYPICK_PT_inspector, RAYPICK_PT_ray
