"""The operators that move the highlight. None of them is modal."""

from typing import Any

from bpy.props import IntProperty, IntVectorProperty
from bpy.types import Context, Event, Operator

from ...scene import targets
from .. import hover, picking, viewport
from ..guard import Outcome, quietly, reports_errors
from ..interface import options
from ..state import STATE
from ..viewport import event_pixel


class InViewport(Operator):
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context)


class RAYPICK_OT_hover(InViewport):
    bl_idname = "raypick.hover"
    bl_label = "Highlight"
    bl_description = "Highlight what is under the cursor"

    def invoke(self, context: Context, event: Event) -> Outcome:
        with quietly():
            if viewport.is_changing_geometry(context.window):
                hover.clear()
            else:
                hover.move(context, event_pixel(event))
        return {"PASS_THROUGH"}


class RAYPICK_OT_leave(Operator):
    """Sees each mouse move in the window, after `raypick.hover` has had its chance at it."""

    bl_idname = "raypick.leave"
    bl_label = "Remove Highlight"
    bl_description = "Remove the highlight once the cursor has left the viewport"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return STATE.hover is not None

    def invoke(self, _context: Context, event: Event) -> Outcome:
        where = STATE.hover.pane.find() if STATE.hover else None
        if STATE.hover and where and event.type == "MOUSEMOVE":
            region = where["region"]
            if STATE.hover.cursor == (event.mouse_x - region.x, event.mouse_y - region.y):
                return {"PASS_THROUGH"}
        hover.clear()
        return {"PASS_THROUGH"}


class RAYPICK_OT_step(InViewport):
    bl_idname = "raypick.step"
    bl_label = "Step in Depth"
    bl_description = "Move the highlight to a farther or nearer face under the cursor"

    delta: IntProperty(
        name="Delta", description="Steps away from the viewer", default=1, options={"SKIP_SAVE"}
    )

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        hover.move(context, event_pixel(event), self.delta)
        return {"FINISHED"}


class RAYPICK_OT_list(InViewport):
    bl_idname = "raypick.list"
    bl_label = "List Under Cursor"
    bl_description = "Choose from a menu of everything under the cursor"

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        aim = hover.move(context, event_pixel(event)).aim
        picked = picking.pick(context, aim, find_all=True)
        if not picked.candidates:
            self.report({"INFO"}, "Nothing under the cursor")
            return {"CANCELLED"}
        entries = menu_entries(context, picked)

        def draw(menu: Any, _context: Context) -> None:
            menu.layout.operator_context = "EXEC_REGION_WIN"
            icon = "OBJECT_DATA" if picked.kind == "OBJECT" else "FACESEL"
            for depth, text in enumerate(entries):
                entry = menu.layout.operator(
                    "raypick.choose", text=text, icon=icon, translate=False
                )
                entry.location, entry.depth = aim.pixel, depth
                entry.ignore_backfaces = aim.ignore_backfaces

        context.window_manager.popup_menu(draw, title="Under Cursor")
        return {"FINISHED"}


class RAYPICK_OT_choose(InViewport):
    bl_idname = "raypick.choose"
    bl_label = "Pick from List"
    bl_description = "Select this entry"
    bl_options = {"INTERNAL", "UNDO"}

    location: IntVectorProperty(description="Pixel that the list is for", size=2)
    depth: IntProperty(description="Number of the entry")
    ignore_backfaces: options.ignore_backfaces_property()

    @reports_errors
    def execute(self, context: Context) -> Outcome:
        aim = picking.Aim(tuple(self.location), self.depth, False, self.ignore_backfaces)
        picked = picking.pick(context, aim, find_all=True)
        picking.select(context, picked, "SET")
        return {"FINISHED"}


def menu_entries(context: Context, picked: picking.Pick) -> list[str]:
    materials = targets.material_names(context, [each.element[1:] for each in picked.candidates])
    entries = []
    for each, material in zip(picked.candidates, materials, strict=True):
        distance = viewport.format_length(context.scene, each.distance)
        name, face = picked.owner(each).name, f"Face {each.element.index}"
        entries.append("  ·  ".join([name, face, material or "No Material", distance]))
    return entries


class RAYPICK_OT_resize(Operator):
    bl_idname = "raypick.resize"
    bl_label = "Resize Brush"
    bl_description = "Make the brush larger or smaller"
    bl_options = {"INTERNAL"}

    delta: IntProperty(name="Delta", description="Steps larger", default=1, options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return bool(options.current().shape == "BRUSH")

    def execute(self, _context: Context) -> Outcome:
        options.resize_brush(self.delta)
        return {"FINISHED"}


CLASSES = (
    RAYPICK_OT_hover,
    RAYPICK_OT_leave,
    RAYPICK_OT_step,
    RAYPICK_OT_list,
    RAYPICK_OT_choose,
    RAYPICK_OT_resize,
)
