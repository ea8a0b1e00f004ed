"""Reading the add-on's preferences, which do not exist when it is installed with pip."""

from typing import Any, NamedTuple

import bpy

ADDON = __package__.rsplit(".", 2)[0]

Color = tuple[float, float, float]


class Style(NamedTuple):
    highlight: Color
    covered: Color
    subtract: Color
    ray: Color
    line_width: float


# No overlay of Blender's themes is violet. Cyan is for sharp edges, and red for seams.
DEFAULT_STYLE = Style((0.66, 0.5, 1.0), (0.96, 0.95, 0.3), (1.0, 0.36, 0.5), (1.0, 0.2, 0.32), 2.0)


def stored() -> Any:
    addon = bpy.context.preferences.addons.get(ADDON)
    return addon.preferences if addon else None


def ctrl_click() -> str:
    return str(getattr(stored(), "ctrl_click", "PATH"))


def uses_gpu() -> bool:
    return bool(getattr(stored(), "use_gpu", True))


def style() -> Style:
    chosen = stored()
    theme = bpy.context.preferences.themes[0]
    if chosen is None:
        return DEFAULT_STYLE
    if chosen.use_theme_colors:
        own = theme.user_interface
        colors = own.gizmo_secondary, own.gizmo_primary, own.axis_x, own.axis_x
    else:
        colors = (
            chosen.highlight_color,
            chosen.covered_color,
            chosen.subtract_color,
            chosen.ray_color,
        )
    highlight, covered, subtract, ray = ((color[0], color[1], color[2]) for color in colors)
    return Style(highlight, covered, subtract, ray, chosen.line_width)
