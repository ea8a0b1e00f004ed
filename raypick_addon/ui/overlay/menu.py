"""Drawing the list under the cursor, in the colours of Blender's menus."""

import bpy

from ..list_layout import ListLayout, set_font
from . import drawing


def _rgba(color: bpy.types.bpy_prop_array) -> drawing.Rgba:
    return color[0], color[1], color[2], color[3]


def draw(layout: ListLayout) -> None:
    theme = bpy.context.preferences.themes[0].user_interface
    item = theme.wcol_menu_item
    left = layout.left
    right = layout.left + sum(layout.widths)
    height, rim = layout.row_height, layout.padding // 2
    bottom, background = layout.top - layout.row_count * height, theme.wcol_menu_back.inner
    drawing.rectangle(left - rim, bottom - rim, right + rim, layout.top + rim, _rgba(background))
    set_font()
    for row in range(layout.row_count):
        y = layout.top - (row + 1) * height
        is_active = layout.first + row == layout.active
        if is_active:
            drawing.rectangle(left, y, right, y + height, _rgba(item.inner_sel))
        x = left + layout.padding
        color = item.text_sel if is_active else item.text
        for column, text in enumerate(layout.entries[layout.first + row]):
            drawing.text(
                text, x, y + 0.3 * height, (color[0], color[1], color[2], 1 if column else 0.6)
            )
            x += layout.widths[column]
