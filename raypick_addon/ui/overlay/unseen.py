"""The result of Select Unseen, drawn through all that covers it until the user moves on."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import bpy
from bpy.types import Context, SpaceView3D

from ...picker.highlight import Layer
from ...scene import modes
from .. import viewport
from ..guard import quietly
from ..interface import preferences
from . import drawing, painting

# In pixels, at an interface scale of 1. The caption is clear of the redo panel.
CAPTION_LEFT = 300
CAPTION_BOTTOM = 10
# Of more selected objects than this, a move of the rest goes unnoticed until the next operator.
MAX_WATCHED = 32


@dataclass
class _Shown:
    """`state` is that of the first drawing, which comes after the operator has ended."""

    layers: list[Layer]
    caption: list[str]
    state: Hashable | None = None
    handlers: list[object] = field(default_factory=list)


_shown: list[_Shown] = []


def show(layers: list[Layer], caption: list[str]) -> None:
    forget()
    shown = _Shown(layers, caption)
    for function, when in ((_draw_layers, "POST_VIEW"), (_draw_caption, "POST_PIXEL")):
        shown.handlers.append(SpaceView3D.draw_handler_add(function, (), "WINDOW", when))
    _shown.append(shown)
    viewport.redraw_viewports()


def is_shown() -> bool:
    return bool(_shown and _shown[0].caption)


def forget() -> None:
    if bpy.app.timers.is_registered(forget):
        bpy.app.timers.unregister(forget)
    while _shown:
        for handler in _shown.pop().handlers:
            SpaceView3D.draw_handler_remove(handler, "WINDOW")


def _state(context: Context) -> Hashable:
    """Return a value that changes with the selection, and with whatever moves what is selected."""
    objects = context.selected_objects
    watched = tuple(
        (ob.session_uid, ob.matrix_world.copy().freeze(), getattr(ob.data, "total_face_sel", 0))
        for ob in objects[:MAX_WATCHED]
    )
    last = context.active_operator
    where = context.scene.session_uid, context.scene.frame_current, modes.name_of(context)
    return where, last and last.bl_idname, len(objects), watched


def _is_current(context: Context) -> bool:
    shown = _shown[0]
    if shown.state is None:
        shown.state = _state(context)
    is_moving = viewport.is_running(context.window, "TRANSFORM_OT_", "MESH_OT_")
    if shown.caption and (is_moving or shown.state != _state(context)):
        shown.layers, shown.caption = [], []
        bpy.app.timers.register(forget, persistent=True)  # Not while Blender walks its callbacks.
    return is_shown()


def _draw_layers() -> None:
    with quietly(), drawing.blending():
        if _is_current(bpy.context):
            painting.draw_through(_shown[0].layers, preferences.style().covered)


def _draw_caption() -> None:
    with quietly(), drawing.blending():
        if is_shown():
            scale = viewport.interface_scale()
            left, bottom, right, top = viewport.uncovered_part(bpy.context)
            points = bpy.context.preferences.ui_styles[0].widget.points * scale
            x, y = left + CAPTION_LEFT * scale, bottom + CAPTION_BOTTOM * scale
            for line in reversed(_shown[0].caption):
                y += drawing.label(line, (x, y), (right, top), points, drawing.WHITE, drawing.BLACK)
