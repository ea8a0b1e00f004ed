"""What is under the cursor, and how deep the user has stepped."""

import math
from dataclasses import dataclass, replace
from typing import Any

import bpy
from bpy.types import Context

from ..picker import highlight, widening
from ..picker.cursor import Aim, Element, Pick
from ..scene import edit_mesh, selection, targets
from ..scene.cache import CACHE
from . import picking, viewport
from .guard import quietly
from .interface import habits, options
from .interface.habits import Habit
from .state import STATE
from .viewport import Held, Pane, Pixel

# A hand that turns the wheel or clicks also nudges the mouse, by up to this many pixels.
STEADY_DISTANCE = 6
_PLURALS = {"VERT": "vertices", "EDGE": "edges", "FACE": "faces", "OBJECT": "objects"}


@dataclass
class Hover:
    """`is_stepping` pins the pick to its pixel until the cursor moves away.

    `spent` are the held keys that served to step, which a click then disregards.
    """

    pane: Pane
    cursor: Pixel
    pick: Pick
    layers: list[highlight.Layer]
    generation: int
    is_stepping: bool
    held: Held
    spent: Held
    settings: tuple[object, ...]
    clicked: Element | None = None

    @property
    def shows_current_geometry(self) -> bool:
        return self.generation == CACHE.generation


def _settings(context: Context) -> tuple[object, ...]:
    """All that a pick depends on but the cursor and the geometry."""
    chosen = options.current()
    tool: Any = chosen.through, chosen.ignore_backfaces, chosen.shape, chosen.radius, chosen.rule
    tool += (options.widens() and options.limits(),)
    return (
        *tool,
        targets.culls_backfaces(context),
        picking.aim_at(context, (0, 0)),
        picking.current_view(context),
    )


def _is_steady(context: Context, before: Hover, pixel: Pixel) -> bool:
    return (
        before.pane == Pane.of(context)
        and math.dist(pixel, before.pick.aim.pixel) <= STEADY_DISTANCE * viewport.interface_scale()
        and before.pick.picker.view is picking.current_view(context)
    )


def _is_same_spot(context: Context, one: Pixel, other: tuple[float, float]) -> bool:
    """As Blender tells a repeated click."""
    moved = abs(one[0] - other[0]) + abs(one[1] - other[1])
    return bool(moved <= context.preferences.inputs.move_threshold * viewport.interface_scale())


def _next_aim(context: Context, pixel: Any, step: int, steady: Hover | None) -> Aim:
    depth, after = STATE.run.depth if STATE.run else 0, None
    if steady and (steady.is_stepping or step):
        pixel, depth = steady.pick.aim.pixel, steady.pick.aim.depth
        if step and not steady.pick.candidates:
            depth = -1  # Nothing is lit yet, so the first step goes to the first there is.
    elif steady and steady.clicked and _is_same_spot(context, pixel, steady.pick.aim.pixel):
        pixel, after = steady.pick.aim.pixel, steady.clicked
    chosen = options.current()
    settings = {"through": chosen.through, "ignore_backfaces": chosen.ignore_backfaces}
    return picking.aim_at(context, pixel, depth=max(0, depth + step), after=after, **settings)


def _pick(
    context: Context, aim: Aim, habit: Habit | None, is_stepping: bool, before: Pick | None
) -> Pick:
    chosen, widens = options.current(), options.widens()
    is_painting = chosen.shape == "BRUSH" and not (is_stepping or widens)
    if habit and habit.is_loop:
        aim = aim._replace(kinds=("EDGE",), through=False, after=None)
    elif habit and not is_painting:
        kind = edit_mesh.active_kind(context.edit_object)
        aim = aim._replace(kinds=(kind,) if kind in aim.kinds else aim.kinds, through=False)
    picked = picking.pick(context, aim, find_all=is_stepping)
    if picked.candidates and aim.depth >= len(picked.candidates):
        picked = replace(picked, aim=aim._replace(depth=len(picked.candidates) - 1))
    if habit and habit.is_loop:
        of_faces = "FACE" in selection.select_mode()
        return widening.to_loop(picked, habit.action == "Ring", of_faces, habit.mode)
    if widens:
        return widening.to_surface(picked, options.limits(), before)
    return widening.to_brush(picked, chosen.radius, chosen.rule) if is_painting else picked


def move(
    context: Context,
    pixel: Pixel,
    step: int = 0,
    held: Held = frozenset(),
    habit: Habit | None = None,
) -> Pick:
    """Highlight what a click at this pixel would take, after `step` steps in depth."""
    before, pane = STATE.hover, Pane.of(context)
    steady = before if before and _is_steady(context, before, pixel) else None
    is_stepping = step != 0 or bool(steady and steady.is_stepping)
    spent = held & ({"ctrl"} if step else steady.spent if steady else set())
    aim = _next_aim(context, pixel, step, steady)
    STATE.hover = None  # So that a pick that fails leaves no old highlight.
    habit = habit or habits.foreseen(context, held - spent)
    picked = _pick(context, aim, habit, is_stepping, before.pick if before else None)

    looks_alike = before is not None and highlight.look_alike(before.pick, picked)
    layers = before.layers if before and looks_alike else highlight.layers(picked)
    STATE.hover = after = Hover(
        pane,
        pixel,
        picked,
        layers,
        CACHE.generation,
        is_stepping,
        held,
        spent,
        _settings(context),
        aim.after,
    )
    if before is None or not looks_alike or _has_moved_visibly(before, after):
        context.area.tag_redraw()
        if before and before.pane.area != pane.area:
            viewport.redraw_viewports()
    if held != (before.held if before else Held()):
        viewport.redraw_status_bar()
    return picked


def show(context: Context, picked: Pick) -> None:
    """Light up another choice for the same spot."""
    if STATE.hover:
        STATE.hover.pick, STATE.hover.layers = picked, highlight.layers(picked)
        context.area.tag_redraw()


def note_click(context: Context, mode: str) -> None:
    """Light up what the next click would take. As in Blender, that may be the next in turn."""
    if shown := STATE.hover:
        aim, chosen = shown.pick.aim, shown.pick.chosen
        cycles = chosen and (
            shown.pick.is_of_objects or (aim.x_ray and not chosen.hit and mode == "SET")
        )
        shown.clicked = chosen.element if cycles and not aim.through else None
        move(context, shown.cursor, held=shown.held)


def _has_moved_visibly(before: Hover, after: Hover) -> bool:
    """The brush follows the cursor. Labels stay where they appeared until the hit changes."""
    follows_cursor = options.current().shape == "BRUSH" and before.cursor != after.cursor
    return follows_cursor or label(before) != label(after)


def label(hover: Hover) -> str:
    picked = hover.pick
    if picked.chosen is None or (
        picked.widened is not None and not (hover.is_stepping or picked.limits)
    ):
        return ""
    words = [picked.owner(picked.chosen).name] if picked.is_of_objects else []
    if picked.limits and not picked.limits.is_linked and "shift" in hover.held:
        words.append(f"{math.degrees(picked.limits.crease):.3g}°")
    if hover.is_stepping or picked.aim.depth:
        words.append(f"{picked.aim.depth + 1} of {len(picked.candidates)}")
    elif picked.aim.through and len(picked.candidates) > 1 and not picked.limits:
        kind = "OBJECT" if picked.is_of_objects else picked.chosen.element.kind
        words.append(f"{len(picked.candidates)} {_PLURALS[kind]}")
    return "   ".join(words)


def clear() -> None:
    if STATE.hover is not None:
        STATE.hover = None
        viewport.redraw_viewports()


def refresh_if_outdated(context: Context) -> None:
    """Called while drawing, where reading a mesh is not allowed. So a timer does the work."""
    if viewport.is_busy(context.window):
        STATE.hover = None  # Where the cursor will be afterwards is not known.
    if STATE.hover is None or STATE.menu:
        return
    is_outdated = not STATE.hover.shows_current_geometry or STATE.hover.settings != _settings(
        context
    )
    if is_outdated and not bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.register(_refresh)


def _refresh() -> None:
    where = STATE.hover.pane.find() if STATE.hover else None
    if STATE.hover is None or where is None:
        clear()
        return
    with quietly(), bpy.context.temp_override(**where):
        if not viewport.is_in_use(bpy.context):
            clear()
        elif not viewport.is_busy(where["window"]):
            where["area"].tag_redraw()
            move(bpy.context, STATE.hover.cursor, held=STATE.hover.held)


def forget() -> None:
    clear()
    if bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.unregister(_refresh)
