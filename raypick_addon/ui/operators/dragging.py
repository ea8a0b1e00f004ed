"""A drag from its start to its release: the shape, its preview, and what it selects."""

import bpy
from bpy.types import Context

from ...core.numeric.progress import Task, finish, scaled
from ...core.regions.shapes import SHAPES, Point
from ...picker import highlight
from ...picker.shape_search import ShapeOptions, ShapeSearch
from ...scene import modes
from ...scene.selection import Operation
from .. import hover, picking, viewport
from ..background import PREVIEW
from ..interface import options, status
from ..state import STATE, Drag, Highlight
from ..viewport import Pane, Pixel
from .region_selection import RegionSelection
from .tasks import progress_cursor

# A preview whose work comes in turns longer than this would make the outline lag. It then waits
# until the cursor has rested, and if a turn is far longer still, it is left out.
LAGGING_SECONDS = 0.05
REST_SECONDS = 0.2
GIVE_UP_SECONDS = 0.5
# Before any turn has been timed, this many triangles are taken to lag.
HEAVY_SCENE = 300_000


def _point(pixel: Pixel) -> Point:
    return pixel[0] + 0.5, pixel[1] + 0.5


class Dragging:
    """A box or a lasso is previewed and selects at its end. A brush selects as it goes."""

    def __init__(self, context: Context, start: Pixel, operation: Operation) -> None:
        hover.clear()
        hover.listen()
        chosen = options.current()
        self._mode = modes.of(context)
        self._options = options.for_shape(context, operation)
        self._view = picking.current_view(context)
        self._picker = picking.picker_for(
            context, self._view, self._options.kinds, chosen.ignore_backfaces
        )
        self._shape = SHAPES[chosen.shape](_point(start))
        self._stroke = self._selection(context) if self._shape.selects_while_moving else None
        self._has_moved = False
        self.is_sliding = False
        PREVIEW.longest_turn = 0.0
        STATE.drag = self._drag = Drag(Pane.of(context), self._shape, subtracts=operation == "SUB")
        status.redraw()

    def _current_options(self) -> ShapeOptions:
        if not options.current().use_direction or self._shape.selects_while_moving:
            return self._options
        return self._options._replace(rule="WINDOW" if self._shape.goes_right else "CROSSING")

    def _selection(self, context: Context) -> RegionSelection:
        ignore_backfaces = options.current().ignore_backfaces
        return RegionSelection(context, self._view, self._current_options(), ignore_backfaces)

    def move_to(self, pixel: Pixel) -> None:
        if self.is_sliding and self._stroke is None:
            self._shape.slide_to(_point(pixel))
        else:
            self._shape.move_to(_point(pixel))

    def catch_up(self) -> None:
        """Paint the way that a brush has come, or bring the preview up to date."""
        if self._stroke:
            with progress_cursor(bpy.context.window_manager) as progress:
                finish(
                    self._stroke.select(self._shape.polygons(options.current().radius)), progress
                )
            return
        self._has_moved = True
        is_heavy = self._picker.targets.instances.primitive_count > HEAVY_SCENE
        if PREVIEW.longest_turn > GIVE_UP_SECONDS:
            PREVIEW.stop()
            self._drag.lit = Highlight()
        elif is_heavy or PREVIEW.longest_turn > LAGGING_SECONDS:
            self._drag.lit = Highlight()
            PREVIEW.start(self._preview(), self._show, REST_SECONDS)
        elif not PREVIEW.is_running:  # Starting afresh at each move, it might never end.
            PREVIEW.start(self._preview(), self._show)

    def _preview(self) -> Task[Highlight]:
        self._has_moved = False
        search = ShapeSearch(self._picker, self._mode, self._current_options())
        taken = yield from scaled(search.search(self._shape.polygons(0)), 0, 0.8)
        task = highlight.layers_of_drag(self._mode, self._picker, taken)
        layers = yield from scaled(task, 0.8, 0.2)
        return Highlight(layers, hover.uv_layers(self._mode, self._picker.targets, taken))

    def _show(self, lit: Highlight) -> None:
        self._drag.lit = lit
        hover.repaint(self._drag.pane)
        if self._has_moved:
            self.catch_up()

    def select(self, context: Context) -> Task[None]:
        """Return the task that selects what the shape has come to, and then ends the drag."""
        PREVIEW.stop()
        return self._select(self._stroke or self._selection(context))

    def _select(self, selection: RegionSelection) -> Task[None]:
        yield from selection.select(self._shape.polygons(options.current().radius))
        end()

    def cancel(self) -> None:
        end()
        if self._stroke:
            self._stroke.change.restore()


def end() -> None:
    if STATE.drag is not None:
        hover.repaint(STATE.drag.pane)
        STATE.drag = None
        PREVIEW.stop()
        viewport.redraw_status_bar()
