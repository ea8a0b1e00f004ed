"""Picking in the viewport that the user is in, and selecting what was picked."""

from dataclasses import replace
from typing import Any

from bpy.types import Context

from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import OBJECT, Kind
from ..core.numeric.arrays import Floats
from ..core.numeric.errors import UnavailableError
from ..picker import cursor, grouping, view_shapes
from ..picker.cursor import Candidate, ElementRef, Extent, Grouping, Pick, PickQuery
from ..picker.pipeline import Picker
from ..scene import modes, views
from ..scene.adapters.base import WantedKind
from ..scene.selection import Operation
from . import history, viewport
from .state import STATE

# Whether a large set of elements is selected is judged by this many of them.
SAMPLE_SIZE = 32


def current_view(context: Context) -> View:
    region = viewport.main_region(context)
    # Without a window, a region has no data of its own.
    return views.view_from_region(region, region.data or viewport.space(context).region_3d)


def kinds_of(context: Context, element: WantedKind | None = None) -> tuple[Kind, ...]:
    """Return the kinds to pick. `element` is a kind, "MODE" for the select mode, or the tool's."""
    return modes.of(context).kinds(element or (STATE.run.element if STATE.run else "MODE"))


def query_at(
    context: Context,
    pixel: tuple[float, float],
    element: WantedKind | None = None,
    **settings: Any,
) -> PickQuery:
    mode, space = modes.of(context), viewport.space(context)
    reach = mode.wire_reach(space) * (context.preferences.system.pixel_size or 1)
    x_ray = mode.is_x_ray(space)
    return PickQuery(pixel, kinds=kinds_of(context, element), x_ray=x_ray, reach=reach, **settings)


def picker_for(
    context: Context,
    view: View,
    kinds: tuple[Kind, ...],
    ignore_backfaces: bool,
    within: Floats | None = None,
) -> Picker:
    """Return a picker for what lies `within` some (k, 4) planes, by default the whole view."""
    mode = modes.of(context)
    if mode.is_locked():
        raise UnavailableError("Ray Pick cannot select in Edit Mode until the render ends")
    if within is None:
        within = frustum_of(view).planes_around(*frustum_of(view).frame()[::2])
    targets = mode.targets(context, "VERT" in kinds or "EDGE" in kinds, within)
    targets = view_shapes.in_view(targets, view)
    culls = ignore_backfaces or mode.culls_backfaces(viewport.space(context))
    backfaces = mode.sees_through or not culls
    return Picker(targets, view, backfaces)


def pick(
    context: Context, query: PickQuery, find_all: bool = False, by: Grouping | None = None
) -> Pick:
    """Pick at a pixel. With a grouping, only the members of its groups are found."""
    kinds = query.kinds + kinds_of(context)  # The pick may be widened to those too.
    view = current_view(context)
    picker = picker_for(context, view, kinds, query.ignore_backfaces, cursor.planes_of(query, view))
    mode = modes.of(context)
    targets = grouping.pickable(mode, picker.targets, by)
    return cursor.pick(mode, replace(picker, targets=targets), query, find_all)


def select(context: Context, picked: Pick, operation: Operation) -> None:
    """Apply a click to all that the pick takes."""
    taken = picked.selections
    active = picked.activates or (picked.chosen.element if picked.chosen else None)
    kind = taken[0].kind if taken else None
    if active and kind not in (OBJECT, active.kind):
        active = None
    if operation == "XOR" and (picked.extent is Extent.GROUP or picked.is_mirrored):
        operation = (
            "SUB" if deselects(context, picked, operation) else "ADD"
        )  # It toggles as a whole.
    change = modes.of(context).begin_change(picked.picker.targets, operation, switch_to=kind)
    change.click(taken, active)
    record(context, picked)


def is_selected(context: Context, picked: Pick) -> bool:
    """Return whether what is lit counts as selected, so that a click with Shift deselects it."""
    mode = modes.of(context)
    targets = picked.picker.targets
    is_of_wires = picked.extent is Extent.GROUP and picked.selections[0].kind != "FACE"
    if picked.extent is not Extent.BRUSH and not is_of_wires:
        return picked.chosen is not None and mode.is_selected(targets, picked.chosen.element)
    sample = [
        ElementRef(kind, instance, index)
        for kind, by_instance in picked.selections
        for instance, indices in list(by_instance.items())[:SAMPLE_SIZE]
        for index in indices[:: len(indices) // SAMPLE_SIZE + 1].tolist()
    ]
    return bool(sample) and all(mode.is_selected(targets, each) for each in sample)


def deselects(context: Context, picked: Pick, operation: Operation) -> bool:
    """Return whether a click with this operation takes what is lit out of the selection."""
    if operation != "XOR" or picked.chosen is None:
        return operation == "SUB"
    if picked.extent is Extent.GROUP:
        return is_selected(context, picked)
    return modes.of(context).toggle_deselects(picked.picker.targets, picked.chosen.element)


def record(context: Context, picked: Pick) -> None:
    material = ""
    is_wanted = viewport.space(context).show_region_ui or not picked.mode.has_slow_materials
    if picked.chosen and is_wanted:
        material = material_name(context, picked, picked.chosen) or ""
    history.record(picked, material)


def material_name(context: Context, picked: Pick, candidate: Candidate) -> str | None:
    return modes.of(context).material_name(context, picked.picker.targets, candidate.element)
