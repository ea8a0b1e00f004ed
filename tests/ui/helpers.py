import bpy
import numpy as np

from raypick_addon.core.numeric.progress import finish
from raypick_addon.ui import hover
from raypick_addon.ui.interface.bindings import KeymapAction
from raypick_addon.ui.operators import clicks
from raypick_addon.ui.operators.dragging import Dragging
from raypick_addon.ui.state import STATE
from tests import scenes
from tests.scene.helpers import pixel

KINDS = ["VERT", "EDGE", "FACE"]


def options(**values):
    for name, value in values.items():
        setattr(bpy.context.window_manager.raypick, name, value)


def elements(ob, kind):
    elements.bm = bm = scenes.edit_mesh(ob)  # Its elements last only as long as it is held.
    return (bm.verts, bm.edges, bm.faces)[KINDS.index(kind)]


def selected(ob, kind="FACE"):
    return [each.index for each in elements(ob, kind) if each.select]


def lit(kind="FACE"):
    """With no window there are no timers, so give a preview its turns here."""
    while hover.PREVIEW.is_running:
        hover.PREVIEW.take_turn()
    found = [each.indices for each in STATE.hover.pick.selections if each.kind == kind]
    return np.concatenate([*found[0].values()]).tolist() if found else []


def click(*point, operation="SET", name="SELECT", step=0):
    action = KeymapAction(name, operation)
    picked = hover.move(bpy.context, pixel(*point), step, action=action)
    clicks.click(bpy.context, picked, action)


def drag(*pixels, operation="SET"):
    dragging = Dragging(bpy.context, pixels[0], operation)
    for each in pixels[1:]:
        dragging.move_to(each)
    finish(dragging.select(bpy.context))


def corners_around(*points, margin=6):
    pixels = np.array([pixel(*point) for point in points])
    return tuple((pixels.min(axis=0) - margin).tolist()), tuple(
        (pixels.max(axis=0) + margin).tolist()
    )
