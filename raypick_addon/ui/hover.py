"""What is under the cursor, and how deep the user has stepped."""

import math
from dataclasses import dataclass, replace

import bpy
from bpy.types import Context

from ..picker import highlight
from ..picker.cursor import Aim, Pick
from ..scene.cache import CACHE
from . import picking, viewport
from .guard import quietly
from .interface import options
from .state import STATE
from .viewport import Pane, Pixel

# A hand that turns the wheel or clicks also nudges the mouse, by up to this many pixels.
STEADY_DISTANCE = 6


@dataclass
class Hover:
    """`is_stepping` pins the pick to its pixel until the cursor moves away."""

    pane: Pane
    cursor: Pixel
    pick: Pick
    layers: list[highlight.Layer]
    generation: int
    is_stepping: bool

    @property
    def shows_current_geometry(self) -> bool:
        return self.generation == CACHE.generation


def _aim(pixel: Pixel, depth: int) -> Aim:
    chosen = options.current()
    return Aim(pixel, depth, chosen.through, chosen.ignore_backfaces)


def _is_pinned(context: Context, pixel: Pixel) -> bool:
    return bool(
        STATE.hover
        and STATE.hover.is_stepping
        and STATE.hover.pane == Pane.of(context)
        and math.dist(pixel, STATE.hover.pick.aim.pixel)
        <= STEADY_DISTANCE * viewport.interface_scale()
        and STATE.hover.pick.picker.view is picking.current_view(context)
    )


def _next_aim(pixel: Pixel, step: int, is_pinned: bool) -> Aim:
    depth = STATE.run.depth if STATE.run else 0
    if STATE.hover and is_pinned:
        pixel, depth = STATE.hover.pick.aim.pixel, STATE.hover.pick.aim.depth
    elif (
        STATE.hover
        and step
        and STATE.hover.pick.trace.is_blocked
        and not STATE.hover.pick.candidates
    ):
        depth = -1  # Nothing is lit yet, so the first step goes to the first face.
    return _aim(pixel, max(0, depth + step))


def move(context: Context, pixel: Pixel, step: int = 0) -> Pick:
    """Highlight what a click at this pixel would take, after `step` steps in depth."""
    before, is_pinned = STATE.hover, _is_pinned(context, pixel)
    aim, is_stepping = _next_aim(pixel, step, is_pinned), is_pinned or step != 0
    STATE.hover = None  # So that a pick that fails leaves no old highlight.
    picked = picking.pick(context, aim, find_all=is_stepping)
    if picked.candidates and aim.depth >= len(picked.candidates):
        picked = replace(picked, aim=aim._replace(depth=len(picked.candidates) - 1))

    pane = Pane.of(context)
    looks_alike = before is not None and _look_alike(before.pick, picked)
    layers = before.layers if before and looks_alike else highlight.layers(picked)
    STATE.hover = Hover(pane, pixel, picked, layers, CACHE.generation, is_stepping)
    if before is None or not looks_alike or _has_moved_visibly(before, STATE.hover):
        context.area.tag_redraw()
        if before and before.pane.area != pane.area:
            viewport.redraw_viewports()
    return picked


def _look_alike(before: Pick, after: Pick) -> bool:
    return (
        before.picker.targets is after.picker.targets
        and before.picker.view is after.picker.view
        and highlight.identity(before) == highlight.identity(after)
    )


def _has_moved_visibly(before: Hover, after: Hover) -> bool:
    """The brush follows the cursor. Labels stay where they appeared until the hit changes."""
    follows_cursor = options.current().shape == "BRUSH" and before.cursor != after.cursor
    return follows_cursor or label(before) != label(after)


def label(hover: Hover) -> str:
    picked = hover.pick
    if picked.chosen is None:
        return ""
    words = [picked.owner(picked.chosen).name] if picked.kind == "OBJECT" else []
    if hover.is_stepping or picked.aim.depth:
        words.append(f"{picked.aim.depth + 1} of {len(picked.candidates)}")
    elif picked.aim.through and len(picked.candidates) > 1:
        words.append(f"{len(picked.candidates)} {picked.kind.lower()}s")
    return "   ".join(words)


def clear() -> None:
    if STATE.hover is not None:
        STATE.hover = None
        viewport.redraw_viewports()


def refresh_if_outdated(context: Context) -> None:
    """Called while drawing, where reading a mesh is not allowed. So a timer does the work."""
    if STATE.hover is None or viewport.is_changing_geometry(context.window):
        return
    # While the view turns the cursor's place is unknown, and the highlight stays on its face.
    if viewport.is_running(context.window, "VIEW3D_OT"):
        return
    aim = STATE.hover.pick.aim
    is_outdated = (
        not STATE.hover.shows_current_geometry
        or aim != _aim(aim.pixel, aim.depth)
        or STATE.hover.pick.picker.view is not picking.current_view(context)
    )
    if is_outdated and not bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.register(_refresh)


def _refresh() -> None:
    where = STATE.hover.pane.find() if STATE.hover else None
    if STATE.hover is None or where is None:
        clear()
        return
    with quietly(), bpy.context.temp_override(**where):
        if not viewport.has_our_tool(bpy.context):
            clear()
        elif not viewport.is_changing_geometry(where["window"]):
            where["area"].tag_redraw()
            move(bpy.context, STATE.hover.cursor)


def forget() -> None:
    clear()
    if bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.unregister(_refresh)
