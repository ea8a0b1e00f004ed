"""Colours, line width and keys. Stored by Blender under these names, so they must not change."""

from typing import Any, NamedTuple

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import AddonPreferences, Context

from . import key_list

ADDON = __package__.rsplit(".", 2)[0]
LINE_WIDTH = 2.0

Color = tuple[float, float, float]


class Style(NamedTuple):
    highlight: Color
    covered: Color
    ray: Color
    line_width: float


def _color(name: str, description: str, default: Color) -> Any:
    return FloatVectorProperty(
        name=name, description=description, default=default, subtype="COLOR_GAMMA", min=0, max=1
    )


class RayPickPreferences(AddonPreferences):
    bl_idname = ADDON

    use_theme_colors: BoolProperty(
        name="Theme Colors", description="Take the colors from the theme", default=True
    )
    highlight_color: _color("Highlight", "Color of what is under the cursor", (0.39, 1.0, 1.0))
    covered_color: _color("Covered", "Color of a highlight behind other faces", (0.96, 0.95, 0.3))
    ray_color: _color("Rays", "Color of the rays that Show Rays keeps", (1.0, 0.2, 0.32))
    line_width: FloatProperty(
        name="Line Width",
        description="Width of outlines and rays, before the interface scale",
        default=LINE_WIDTH,
        min=1,
        max=10,
        subtype="PIXEL",
    )
    ctrl_click: EnumProperty(
        name="Ctrl Click",
        description="What a click with Ctrl does in Edit Mode",
        items=(
            ("PATH", "Shortest Path", "Pick the shortest path, or with Shift fill the region"),
            ("REMOVE", "Remove and Add", "Deselect, or with Shift select"),
        ),
    )

    tool_options: StringProperty(
        name="Tool Options", description="The options of the tool, as JSON", options={"HIDDEN"}
    )

    def draw(self, context: Context) -> None:
        column = self.layout.column()
        column.use_property_split = True
        column.prop(self, "ctrl_click")
        column.prop(self, "use_theme_colors")
        if not self.use_theme_colors:
            for name in ("highlight_color", "covered_color", "ray_color"):
                column.prop(self, name)
        column.prop(self, "line_width")
        key_list.draw(self.layout, context)


def stored() -> Any:
    """None when installed with pip."""
    addon = bpy.context.preferences.addons.get(ADDON)
    return addon.preferences if addon else None


def ctrl_click() -> str:
    return str(getattr(stored(), "ctrl_click", "PATH"))


def style() -> Style:
    chosen = stored()
    if chosen is None or chosen.use_theme_colors:
        theme = bpy.context.preferences.themes[0].user_interface
        colors = theme.gizmo_secondary, theme.gizmo_primary, theme.axis_x
    else:
        colors = chosen.highlight_color, chosen.covered_color, chosen.ray_color
    highlight, covered, ray = ((color[0], color[1], color[2]) for color in colors)
    return Style(highlight, covered, ray, chosen.line_width if chosen else LINE_WIDTH)
