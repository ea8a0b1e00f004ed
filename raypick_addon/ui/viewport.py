"""Questions about where the user is, and what Blender is doing there."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict, cast

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import (
    Area,
    Context,
    Event,
    Operator,
    Region,
    SpaceView3D,
    Window,
    WorkSpace,
    WorkSpaceTool,
)

from ..scene import modes

# Our tool's name in each mode.
TOOLS = {name: adapter.tool for name, adapter in modes.DEFAULTS.items()}
# Named by family, because other add-ons may keep a harmless modal running all day.
EDITING_OPERATORS = (
    "TRANSFORM_OT",
    "MESH_OT",
    "OBJECT_OT",
    "POSE_OT",
    "POSELIB_OT",
    "ARMATURE_OT",
    "GIZMOGROUP_OT",
    "ANIM_OT",
)

NAVIGATION = tuple(
    f"VIEW3D_OT_{name}" for name in ("rotate", "move", "zoom", "dolly", "view_roll", "walk", "fly")
)
MODIFIERS = "shift", "ctrl", "alt", "oskey"

Pixel = tuple[int, int]
Held = frozenset[str]

# By the address of the window.
_status_bars: dict[int, Area] = {}


class Rectangle(NamedTuple):
    left: int
    bottom: int
    right: int
    top: int


class Place(TypedDict):
    """The arguments with which `temp_override` goes to a region."""

    window: Window
    area: Area
    region: Region


class Pane(NamedTuple):
    """A viewport region by its addresses, which stay safe to hold after it has been closed."""

    window: int
    area: int
    region: int

    @classmethod
    def of(cls, context: Context) -> "Pane":
        return cls(*(part.as_pointer() for part in (context.window, context.area, context.region)))

    def find(self) -> Place | None:
        """Return the arguments for `temp_override`, if the region is still open."""
        for window in bpy.context.window_manager.windows:
            for area in window.screen.areas if window.as_pointer() == self.window else ():
                for region in area.regions if area.as_pointer() == self.area else ():
                    if region.as_pointer() == self.region and area.type == "VIEW_3D":
                        return {"window": window, "area": area, "region": region}
        return None


def panes_of(area: Area) -> list[Region]:
    """Return the main regions of an area: four in quad view, and else one."""
    return [region for region in area.regions if region.type == "WINDOW"]


def repaint_window(area: Area) -> None:
    """Have Blender put the window together again, which draws the cursor layer afresh.

    It does that whenever any region needs drawing, so ask for that of a header if one is open.
    """
    for region in area.regions:
        if (
            region.type in ("HEADER", "TOOL_HEADER", "TOOLS")
            and min(region.width, region.height) > 1
        ):
            region.tag_redraw()
            return
    area.tag_redraw()


def uv_editors(window: Window) -> list[Area]:
    """Return the areas of a window that are showing UVs."""
    return [area for area in window.screen.areas if shows_uvs(area)]


def shows_uvs(area: Area) -> bool:
    editor: Any = area.spaces.active
    return area.ui_type == "UV" and bool(editor.show_uvedit and editor.overlay.show_overlays)


def event_pixel(event: Event) -> Pixel:
    return event.mouse_region_x, event.mouse_region_y


def held_keys(event: Event) -> Held:
    return frozenset(name for name in MODIFIERS if getattr(event, name))


def main_region(context: Context) -> Region:
    """Return the main region, also when the context is that of a header or the sidebar."""
    if context.region and context.region.type == "WINDOW":
        return context.region
    return panes_of(context.area)[-1]


def uncovered_part(context: Context) -> Rectangle:
    """Return the part of the context's region that the toolbar, sidebar and headers leave free."""
    region = context.region
    left, bottom, right, top = 0, 0, region.width, region.height
    for other in context.area.regions:
        x, y = other.x - region.x, other.y - region.y
        overlaps = x < right and y < top and x + other.width > left and y + other.height > bottom
        if other.type in ("WINDOW", "HUD") or min(other.width, other.height) <= 1 or not overlaps:
            continue
        if other.alignment == "LEFT":
            left = x + other.width
        elif other.alignment == "RIGHT":
            right = x
        elif other.alignment == "TOP":
            top = y
        elif other.alignment == "BOTTOM":
            bottom = y + other.height
    return Rectangle(left, bottom, right, top)


def space(context: Context) -> SpaceView3D:
    return cast(SpaceView3D, context.space_data)


def why_not(context: Context, suits: Callable[[modes.Mode], object] | None = None) -> str:
    """Return why picking is not possible here, or "" if it is. `suits` may rule a mode out."""
    if context.area is None or context.area.type != "VIEW_3D":
        return rpt_("Ray Pick works in the 3D Viewport")
    if not modes.is_served(context):
        return rpt_("Ray Pick needs objects, a mesh or bones to select")
    if suits and not suits(modes.of(context)):
        return rpt_("This does not work in the present mode")
    if not modes.of(context).is_ready(context):
        return rpt_("Ray Pick needs selection masking to be on, or a posed armature to paint for")
    return ""


def poll(
    operator: type[Operator], context: Context, suits: Callable[[modes.Mode], object] | None = None
) -> bool:
    if reason := why_not(context, suits):
        operator.poll_message_set(reason)
    return not reason


def slot_of(workspace: WorkSpace, mode: str) -> WorkSpaceTool | None:
    """Return Blender's record of the tools of a workspace and a mode, if it has one yet."""
    return workspace.tools.from_space_view3d_mode(mode, create=False)  # type: ignore[arg-type]


def tool_slot(context: Context) -> WorkSpaceTool | None:
    return slot_of(context.workspace, modes.name_of(context))


def active_tool(context: Context) -> str:
    tool = tool_slot(context)
    return str(tool.idname) if tool else ""


def has_our_tool(context: Context) -> bool:
    return modes.is_served(context) and active_tool(context) == modes.of(context).tool


def is_fallback(context: Context) -> bool:
    """Return whether ours is the tool that selects while another, such as Move, is active."""
    tool = tool_slot(context)
    is_chosen = tool and tool.idname_fallback == TOOLS.get(modes.name_of(context)) != tool.idname
    return bool(is_chosen and context.tool_settings.workspace_tool_type == "FALLBACK")


def is_in_use(context: Context) -> bool:
    return has_our_tool(context) or is_fallback(context)


def is_running(window: Window, *prefixes: str) -> bool:
    """Return whether a modal operator of one of these families has the window."""
    return any(op and op.bl_idname.startswith(prefixes) for op in window.modal_operators)


def is_busy(window: Window) -> bool:
    """Return whether the user navigates, transforms or plays an animation."""
    is_playing = bool(window.screen.is_animation_playing)
    return is_playing or is_running(window, *EDITING_OPERATORS, *NAVIGATION)


def interface_scale() -> float:
    """Return the scale of the interface, which Blender gives as zero without a window."""
    return float(bpy.context.preferences.system.ui_scale) or 1.0


def redraw_viewports() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def note_status_bar(context: Context) -> None:
    """Remember the area of the status bar that is being drawn. Python has no other way to it."""
    _status_bars[context.window.as_pointer()] = context.area


def redraw_status_bar() -> None:
    for window in bpy.context.window_manager.windows:
        if area := _status_bars.get(window.as_pointer()):
            # The override refuses an area that its window no longer has, without touching it.
            with suppress(TypeError), bpy.context.temp_override(window=window, area=area):
                area.tag_redraw()


def shortened(text: str, letters: int) -> str:
    text = " ".join(text.splitlines())
    return text if len(text) <= letters else f"{text[: letters - 7]}…{text[-6:]}"
