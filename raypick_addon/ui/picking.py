"""The picker of the viewport that the user is in."""

from bpy.types import Context

from ..core.geometry.view import View
from ..picker import cursor
from ..picker.cursor import Aim, Pick
from ..picker.pipeline import Picker
from ..scene import selection, targets, views
from . import history, viewport


def current_view(context: Context) -> View:
    region = viewport.main_region(context)
    # Without a window, a region has no data of its own.
    return views.view_from_region(region, region.data or viewport.space(context).region_3d)


def kind_of(context: Context) -> str:
    return "OBJECT" if context.mode == "OBJECT" else "FACE"


def pick(context: Context, aim: Aim, find_all: bool = False) -> Pick:
    picker = Picker(targets.in_viewport(context), current_view(context), not aim.ignore_backfaces)
    return cursor.pick(picker, aim, kind_of(context), find_all)


def select(context: Context, picked: Pick, mode: str) -> None:
    active = picked.chosen.element if picked.chosen else None
    selection.begin(context, picked.picker.targets, mode).click(picked.selection, active)
    history.record(picked)
