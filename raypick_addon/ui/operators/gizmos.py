"""Finding out whether the cursor is over a gizmo that would get the click.

Python cannot ask. But Blender offers each event to the keymap of the gizmo under the cursor, mouse
moves excepted. So a move is followed by one timer event, and we see which keymaps that passes.
"""

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Operator

from .. import hover
from ..guard import Outcome, quietly
from ..interface import bindings
from ..state import STATE

PROBE_SECONDS = 0.03


def probe(context: Context) -> None:
    if STATE.gizmo_probe is None and getattr(context.space_data, "show_gizmo", False):
        timer = context.window_manager.event_timer_add(PROBE_SECONDS, window=context.window)
        STATE.gizmo_probe = timer
        STATE.has_probe_hit = False


def stop_probing() -> None:
    timer = STATE.gizmo_probe
    STATE.gizmo_probe = None
    if timer is not None:
        bpy.context.window_manager.event_timer_remove(timer)


class RAYPICK_OT_probe_gizmo(Operator):
    """Bound in the keymaps of gizmos, and with no `keymap` in the screen's, which comes last."""

    bl_idname = "raypick.probe_gizmo"
    bl_label = "Look for a Gizmo"
    bl_description = "Keep the highlight away while a gizmo would get the click"
    bl_options = {"INTERNAL"}

    keymap: StringProperty(
        name="Keymap", description="Name of the keymap that the gizmo uses", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return STATE.gizmo_probe is not None

    def invoke(self, _context: Context, _event: Event) -> Outcome:
        with quietly():
            if self.keymap:
                STATE.has_probe_hit |= bindings.takes_click(self.keymap)
                return {"PASS_THROUGH"}
            stop_probing()
            if STATE.is_over_gizmo != STATE.has_probe_hit:
                STATE.is_over_gizmo = STATE.has_probe_hit
                hover.refresh_soon()
        return {"PASS_THROUGH"}


CLASSES = (RAYPICK_OT_probe_gizmo,)
