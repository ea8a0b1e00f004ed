"""Drawing the list under the cursor.

It is dark in every theme, like the labels. A light theme's menus have the grey of the model.
"""

import bpy

from ..list_layout import ListLayout, set_font
from . import drawing

BACKGROUND: drawing.Rgba = (0.09, 0.09, 0.09, 1.0)
NUMBER: drawing.Rgba = (1.0, 1.0, 1.0, 0.6)


def draw(layout: ListLayout) -> None:
    chosen = bpy.context.preferences.themes[0].user_interface.wcol_menu_item.inner_sel
    left = layout.left
    right = layout.left + sum(layout.widths)
    height, rim = layout.row_height, layout.padding // 2
    bottom = layout.top - layout.row_count * height
    drawing.rectangle(left - rim, bottom - rim, right + rim, layout.top + rim, BACKGROUND)
    set_font()
    for row in range(layout.row_count):
        y = layout.top - (row + 1) * height
        if layout.first + row == layout.active:
            drawing.rectangle(left, y, right, y + height, (chosen[0], chosen[1], chosen[2], 0.8))
        x = left + layout.padding
        for column, text in enumerate(layout.entries[layout.first + row]):
            drawing.text(text, x, y + 0.3 * height, drawing.WHITE if column else NUMBER)
            x += layout.widths[column]
