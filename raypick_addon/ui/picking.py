"""Picking in the viewport that the user is in, and selecting what was picked."""

from typing import Any

from bpy.types import Context

from ..core.geometry.view import View
from ..core.mesh.elements import Kind
from ..picker import cursor, view_shapes
from ..picker.cursor import Candidate, ElementRef, Extent, Pick, PickQuery
from ..picker.pipeline import Picker
from ..scene import modes, views
from ..scene.selection import Operation
from . import history, viewport
from .state import STATE

# Whether a large set of elements is selected is judged by this many of them.
SAMPLE_SIZE = 32


def current_view(context: Context) -> View:
    region = viewport.main_region(context)
    # Without a window, a region has no data of its own.
    return views.view_from_region(region, region.data or viewport.space(context).region_3d)


def kinds_of(context: Context, element: modes.WantedKind | None = None) -> tuple[Kind, ...]:
    """Return the kinds to pick. `element` is a kind, "MODE" for the select mode, or the tool's."""
    return modes.of(context).kinds(element or (STATE.run.element if STATE.run else "MODE"))


def query_at(
    context: Context,
    pixel: tuple[float, float],
    element: modes.WantedKind | None = None,
    **settings: Any,
) -> PickQuery:
    reach = cursor.REACH * (context.preferences.system.pixel_size or 1)
    x_ray = modes.of(context).is_x_ray(viewport.space(context))
    return PickQuery(pixel, kinds=kinds_of(context, element), x_ray=x_ray, reach=reach, **settings)


def picker_for(
    context: Context, view: View, kinds: tuple[Kind, ...], ignore_backfaces: bool
) -> Picker:
    mode = modes.of(context)
    targets = mode.targets(context, "VERT" in kinds or "EDGE" in kinds)
    if mode.selects_objects:
        targets = view_shapes.in_view(targets, view)
    backfaces = not (ignore_backfaces or mode.culls_backfaces(viewport.space(context)))
    return Picker(targets, view, backfaces)


def pick(
    context: Context, query: PickQuery, find_all: bool = False, shown: tuple[Kind, ...] = ()
) -> Pick:
    """Pick at a pixel. `shown` are further kinds that the pick may be widened to."""
    picker = picker_for(context, current_view(context), query.kinds + shown, query.ignore_backfaces)
    return cursor.pick(picker, query, find_all)


def select(context: Context, picked: Pick, operation: Operation) -> None:
    """Apply a click to all that the pick takes."""
    taken = picked.selections
    active = picked.chosen.element if picked.chosen else None
    kind = taken[0].kind if taken else None
    if active and not picked.is_of_objects and active.kind != kind:
        active = None
    if operation == "XOR" and (picked.extent is Extent.SURFACE or picked.is_mirrored):
        operation = "SUB" if is_selected(context, picked) else "ADD"  # It toggles as a whole.
    change = modes.of(context).begin_change(picked.picker.targets, operation, switch_to=kind)
    change.click(taken, active)
    record(context, picked)


def is_selected(context: Context, picked: Pick) -> bool:
    """Return whether what is lit counts as selected, so that a click with Shift deselects it."""
    mode = modes.of(context)
    targets = picked.picker.targets
    is_border = picked.extent is Extent.SURFACE and picked.selections[0].kind != "FACE"
    if picked.extent is not Extent.BRUSH and not is_border:
        return picked.chosen is not None and mode.is_selected(targets, picked.chosen.element)
    sample = [
        ElementRef(kind, instance, index)
        for kind, by_instance in picked.selections
        for instance, indices in list(by_instance.items())[:SAMPLE_SIZE]
        for index in indices[:: len(indices) // SAMPLE_SIZE + 1].tolist()
    ]
    return bool(sample) and all(mode.is_selected(targets, each) for each in sample)


def record(context: Context, picked: Pick) -> None:
    material = ""
    # In Object Mode that takes a walk through the scene, so only when the sidebar can show it.
    if picked.chosen and (not picked.is_of_objects or viewport.space(context).show_region_ui):
        material = material_name(context, picked, picked.chosen)
    history.record(picked, material)


def material_name(context: Context, picked: Pick, candidate: Candidate) -> str:
    return modes.of(context).material_name(context, picked.picker.targets, candidate.element)
