"""The picker of the viewport that the user is in."""

from typing import Any

from bpy.types import Context

from ..core.geometry.view import View
from ..picker import cursor, widening
from ..picker.cursor import Aim, Candidate, Pick
from ..picker.pipeline import Picker
from ..scene import edit_mesh, selection, targets, views
from . import history, viewport
from .state import STATE


def current_view(context: Context) -> View:
    region = viewport.main_region(context)
    # Without a window, a region has no data of its own.
    return views.view_from_region(region, region.data or viewport.space(context).region_3d)


def kinds_of(context: Context, element: str = "") -> tuple[str, ...]:
    """`element` is a kind, or "MODE" for the select mode. By default it is the tool's."""
    element = element or (STATE.run.element if STATE.run else "MODE")
    if context.mode == "OBJECT":
        return ("OBJECT",)
    return selection.select_mode() if element == "MODE" else (element,)


def aim_at(context: Context, pixel: viewport.Pixel, element: str = "", **settings: Any) -> Aim:
    reach = cursor.REACH * (context.preferences.system.pixel_size or 1)
    x_ray = targets.is_x_ray(viewport.space(context))
    return Aim(pixel, kinds=kinds_of(context, element), x_ray=x_ray, reach=reach, **settings)


def picker_for(
    context: Context,
    view: View,
    kinds: tuple[str, ...],
    ignore_backfaces: bool,
    others_hide: bool = False,
) -> Picker:
    with_wires = "VERT" in kinds or "EDGE" in kinds
    backfaces = not (ignore_backfaces or targets.culls_backfaces(context))
    return Picker(targets.in_viewport(context, with_wires, others_hide), view, backfaces)


def pick(context: Context, aim: Aim, find_all: bool = False) -> Pick:
    picker = picker_for(context, current_view(context), aim.kinds, aim.ignore_backfaces)
    return cursor.pick(picker, aim, find_all)


def select(context: Context, picked: Pick, mode: Any) -> None:
    active = picked.chosen.element if picked.chosen else None
    if picked.limits and mode == "XOR":  # As a whole, by the face under the cursor.
        mode = "SUB" if is_on_selected(picked) else "ADD"
    change = selection.begin(context, picked.picker.targets, mode, switch_to=picked.aim.kinds[0])
    change.click(picked.selections, active)
    record(context, picked)


def select_loop(context: Context, picked: Pick, mode: str) -> None:
    mode, active = widening.loop_click(picked, mode, selection.select_mode())
    selection.begin(context, picked.picker.targets, mode).click(picked.selections, active, False)
    record(context, picked)


def path_start(picked: Pick) -> Any:
    """The object of the chosen element, if it has one of the same kind to start a path from."""
    if picked.chosen is None:
        return None
    ob = edit_mesh.object_of(picked.owner(picked.chosen))
    return ob if edit_mesh.active_kind(ob) == picked.chosen.element.kind else None


def is_on_selected(picked: Pick) -> bool:
    if picked.chosen is None:
        return False
    owner, (kind, _, index) = picked.owner(picked.chosen), picked.chosen.element
    if picked.is_of_objects:
        return bool(edit_mesh.object_of(owner).select_get())
    return bool(edit_mesh.elements_of(owner, kind)[index].select)


def record(context: Context, picked: Pick) -> None:
    # In Object Mode that takes a walk through the scene, so only when the sidebar can show it.
    is_wanted = picked.chosen and (
        not picked.is_of_objects or viewport.space(context).show_region_ui
    )
    history.record(picked, material_name(context, picked, picked.chosen) if is_wanted else "")


def material_name(context: Context, picked: Pick, candidate: Candidate) -> str:
    kind, number, index = candidate.element
    if not picked.is_of_objects:
        return edit_mesh.material_name(picked.owner(candidate), kind, index)
    return targets.surface_material(context, number, index) if candidate.hit else ""
