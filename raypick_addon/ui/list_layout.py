"""Where the rows and columns of the list under the cursor are."""

import blf
import bpy

from . import viewport
from .viewport import Pixel, Rectangle

# In pixels, at an interface scale of 1.
ROW_HEIGHT = 20
PADDING = 8
OFFSET = 24
MAX_LETTERS = 32


class ListLayout:
    """Rows of fields. `first` is the topmost that is shown, and `active` the one that is lit."""

    def __init__(self, entries: list[list[str]], beside: Pixel, room: Rectangle) -> None:
        self.entries = [
            [str(number), *(viewport.shortened(text, MAX_LETTERS) for text in row)]
            for number, row in enumerate(entries, 1)
        ]
        self.active = self.first = 0
        scale = viewport.interface_scale()
        self.row_height = round(ROW_HEIGHT * scale)
        self.padding = round(PADDING * scale)
        self.row_count = max(1, min(len(entries), (room.top - room.bottom) // self.row_height - 2))
        set_font()
        self.widths = [
            max(blf.dimensions(0, text)[0] for text in column) + 2 * self.padding
            for column in zip(*self.entries, strict=True)
        ]
        # Beside the cursor, so as not to cover what it lights up.
        width = round(sum(self.widths))
        height = self.row_count * self.row_height
        offset = round(OFFSET * scale)
        self.left = beside[0] + offset
        if self.left + width + self.padding > room.right:
            self.left = max(room.left, min(beside[0], room.right) - offset - width)
        top = max(beside[1] + self.row_height // 2, room.bottom + height + self.padding)
        self.top = min(top, room.top - self.padding)

    def activate(self, entry: int) -> None:
        """Light an entry, and scroll as far as it takes to show it."""
        self.active = min(max(entry, 0), len(self.entries) - 1)
        self.first = min(max(self.first, self.active - self.row_count + 1), self.active)

    def entry_at(self, pixel: Pixel) -> int | None:
        row = (self.top - pixel[1]) // self.row_height
        is_inside = 0 <= row < self.row_count and 0 <= pixel[0] - self.left < sum(self.widths)
        return self.first + row if is_inside else None


def set_font() -> None:
    blf.size(0, bpy.context.preferences.ui_styles[0].widget.points * viewport.interface_scale())
