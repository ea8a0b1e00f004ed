"""The list of all that is under the cursor. Blender's menus cannot tell which entry it is on."""

from dataclasses import replace

from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, Event

from ...picker.cursor import Pick
from .. import history, hover, picking, viewport
from ..guard import Outcome, reports_errors
from ..interface import options, units
from ..list_layout import ListLayout
from ..state import STATE
from . import clicks
from .hovering import InViewport, steps_of

_DIGITS = "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"
_STEPS = dict.fromkeys(("DOWN_ARROW", "PAGE_DOWN", "WHEELDOWNMOUSE"), 1)
_STEPS |= dict.fromkeys(("UP_ARROW", "PAGE_UP", "WHEELUPMOUSE"), -1)


def menu_entries(context: Context, picked: Pick) -> list[list[str]]:
    """Return the object, element, material and distance of each candidate, where it has them."""
    entries = []
    for each in picked.candidates:
        element = history.element_name(picked, each)
        material = picking.material_name(context, picked, each)
        materials = [] if material is None else [material or iface_("No Material")]
        depth = history.depth_of(picked, each)
        distance = units.length(context.scene, each.distance if depth is None else depth)
        place = distance
        if depth is not None:
            place = iface_("{} behind").format(distance) if depth else iface_("Nearest")
        entries.append([picked.owner(each).name, *filter(None, [element]), *materials, place])
    return entries


class RAYPICK_OT_list(InViewport):
    bl_idname = "raypick.list"
    bl_label = "List Under Cursor"
    bl_description = "Choose from a list of everything under the cursor"

    @reports_errors
    def invoke(self, context: Context, event: Event) -> Outcome:
        query = hover.move(context, viewport.event_pixel(event)).query._replace(after=None)
        picked = picking.pick(context, query, find_all=True, by=options.grouping(context))
        if not picked.candidates:
            self.report({"INFO"}, "Nothing under the cursor")
            return {"CANCELLED"}
        self._picked = replace(picked, query=query._replace(through=False))
        room = viewport.uncovered_part(context)
        STATE.menu = ListLayout(menu_entries(context, picked), viewport.event_pixel(event), room)
        self._light(context, query.depth)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reports_errors
    def modal(self, context: Context, event: Event) -> Outcome:
        menu = STATE.menu
        key = event.type if event.value == "PRESS" else ""
        is_gone = context.region is None or not (STATE.hover and STATE.hover.shows_current_geometry)
        if (
            menu is None
            or is_gone
            or key in ("ESC", "MIDDLEMOUSE")
            or event.type == "WINDOW_DEACTIVATE"
        ):
            return self._end(context, None)
        under = menu.entry_at(viewport.event_pixel(event))
        if key in ("LEFTMOUSE", "RIGHTMOUSE"):
            return self._end(context, under, event.shift)
        if key in ("RET", "NUMPAD_ENTER"):
            return self._end(context, menu.active, event.shift)
        if key in _DIGITS[: len(menu.entries)]:
            return self._end(context, _DIGITS.index(key), event.shift)
        if key in _STEPS:
            self._light(context, menu.active + _STEPS[key])
        elif event.type == "TRACKPADPAN":
            self._light(context, menu.active - steps_of(event, 1))
        elif event.type == "MOUSEMOVE" and under not in (None, menu.active):
            self._light(context, under)
        return {"RUNNING_MODAL"}

    def _light(self, context: Context, entry: int) -> None:
        STATE.menu.activate(entry)
        hover.show(_at_depth(context, self._picked, STATE.menu.active))

    def _end(self, context: Context, entry: int | None, toggles: bool = False) -> Outcome:
        self.cancel(context)
        if entry is None:
            return {"CANCELLED"}
        picking.select(
            context, _at_depth(context, self._picked, entry), "XOR" if toggles else "SET"
        )
        clicks.push_undo()
        return {"FINISHED"}

    def cancel(self, _context: Context) -> None:
        STATE.menu = None
        hover.clear()


def _at_depth(context: Context, picked: Pick, depth: int) -> Pick:
    return hover.widened(context, replace(picked, query=picked.query._replace(depth=depth)))


CLASSES = (RAYPICK_OT_list,)
