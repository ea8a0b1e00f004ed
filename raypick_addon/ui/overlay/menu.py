"""The layout and the drawing of the list, in the colours of Blender's menus."""

import blf
import bpy

from .. import viewport
from ..viewport import Pixel
from . import drawing

# In pixels, at an interface scale of 1.
ROW_HEIGHT = 20
PADDING = 8
OFFSET = 24
MAX_LETTERS = 32


class Menu:
    """Rows of fields. `first` is the topmost that is shown, and `active` the one that is lit."""

    def __init__(self, entries: list[list[str]], beside: Pixel, room: Pixel) -> None:
        self.entries = [
            [str(number), *(viewport.shortened(text, MAX_LETTERS) for text in row)]
            for number, row in enumerate(entries, 1)
        ]
        self.active = self.first = 0
        scale = viewport.interface_scale()
        self._row, self._padding = round(ROW_HEIGHT * scale), round(PADDING * scale)
        self._count = max(1, min(len(entries), room[1] // self._row - 6))
        _set_font()
        self._widths = [
            max(blf.dimensions(0, text)[0] for text in column) + 2 * self._padding
            for column in zip(*self.entries, strict=True)
        ]
        # Beside the cursor, so as not to cover what it lights up.
        width, height = round(sum(self._widths)), self._count * self._row
        x = beside[0] + round(OFFSET * scale)
        self._left = x if x + width <= room[0] else max(0, 2 * beside[0] - x - width)
        self._top = min(
            max(beside[1] + self._row // 2, height + self._row), room[1] - 3 * self._row
        )

    def activate(self, entry: int) -> None:
        self.active = min(max(entry, 0), len(self.entries) - 1)
        self.first = min(max(self.first, self.active - self._count + 1), self.active)

    def entry_at(self, pixel: Pixel) -> int | None:
        row = (self._top - pixel[1]) // self._row
        is_inside = 0 <= row < self._count and 0 <= pixel[0] - self._left < sum(self._widths)
        return self.first + row if is_inside else None

    def draw(self) -> None:
        theme = bpy.context.preferences.themes[0].user_interface
        item, right = theme.wcol_menu_item, self._left + sum(self._widths)
        bottom, rim = self._top - self._count * self._row, self._padding // 2
        drawing.rectangle(
            self._left - rim, bottom - rim, right + rim, self._top + rim, theme.wcol_menu_back.inner
        )
        _set_font()
        for row in range(self._count):
            y, is_active = self._top - (row + 1) * self._row, self.first + row == self.active
            if is_active:
                drawing.rectangle(self._left, y, right, y + self._row, item.inner_sel)
            x, color = self._left + self._padding, item.text_sel if is_active else item.text
            for column, text in enumerate(self.entries[self.first + row]):
                drawing.text(text, x, y + 0.3 * self._row, (*color[:3], 1 if column else 0.6))
                x += self._widths[column]


def _set_font() -> None:
    blf.size(0, bpy.context.preferences.ui_styles[0].widget.points * viewport.interface_scale())
