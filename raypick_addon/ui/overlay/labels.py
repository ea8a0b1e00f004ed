"""The text beside the cursor."""

import math

import bpy
from bpy.app.translations import pgettext_iface as iface_

from ...core.mesh.elements import Kind
from ...picker.cursor import Extent
from ...picker.measuring import Measures
from .. import history
from ..interface import units
from ..state import Hover

GAP = "   "
_COUNTS = {"VERT": "{} vertices", "EDGE": "{} edges", "FACE": "{} faces", "OBJECT": "{} objects"}
_ONE = {"VERT": "One vertex", "EDGE": "One edge", "FACE": "One face"}


def label(hover: Hover) -> str:
    """Return the text that says what a click will take, where the highlight alone does not."""
    picked, words = hover.pick, []
    is_one_of_many = picked.extent in (Extent.LOOP, Extent.PATH, Extent.BRUSH)
    is_one_of_many = is_one_of_many and not picked.activates  # A path of bones names its end.
    if picked.chosen is None or (is_one_of_many and not hover.is_stepping):
        return ""
    title = picked.name(picked.chosen).title
    if title and (part := history.part_name(picked, picked.chosen)):
        title = f"{title}, {part}"
    if picked.is_next_in_turn:
        return iface_("Next: {}").format(title)
    if title:
        words.append(title)
    if groups := picked.groups:
        if groups.grouping.name == "UV_ISLAND" and not groups.members.size:
            words.append(iface_("No UV map and no seams"))
        if groups.grouping.limits.is_by_angle and "shift" in hover.held:
            words.append(f"{math.degrees(groups.grouping.limits.crease):.3g}°")
    count = len(picked.candidates)
    if hover.is_stepping or picked.query.depth:
        words.append(iface_("{0} of {1}").format(picked.query.depth + 1, count))
    elif picked.query.through and count > 1 and not groups:
        words.append(_count(picked.selections[0].kind, count))
    return GAP.join(words)


def readout(measures: Measures | None) -> str:
    """Return the size of a loop, a path or a group, in the scene's units."""
    if measures is None:
        return ""
    scene = bpy.context.scene
    words = [_count(measures.kind, measures.size)]
    if measures.area:
        words.append(units.area(scene, measures.area))
    elif measures.length:
        words.append(units.length(scene, measures.length))
    if measures.diameter:
        words.append(f"Ø {units.length(scene, measures.diameter)}")
    return GAP.join(words)


def _count(kind: Kind, count: int) -> str:
    return iface_(_ONE[kind]) if count == 1 else iface_(_COUNTS[kind]).format(f"{count:,}")
