"""The recent picks, as plain numbers, for the inspector and the status bar."""

import math

import bpy
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Object

from ..core.geometry.view import frustum_of
from ..picker.cursor import Candidate, Pick
from . import viewport
from .state import STATE, Record, RecordedHit

_PART_NAMES = {
    "VERT": "Vertex {}",
    "EDGE": "Edge {}",
    "FACE": "Face {}",
    "HEAD": "Head",
    "TAIL": "Tail",
}


def part_name(picked: Pick, candidate: Candidate) -> str:
    """Return a text such as "Face 3", or "" if the candidate selects something whole."""
    part = picked.name(candidate).part
    return iface_(_PART_NAMES[part]).format(candidate.element.index) if part else ""


def element_name(picked: Pick, candidate: Candidate) -> str:
    """Say what a candidate selects of its object, or return "" if it selects the object."""
    title = "" if picked.name(candidate).is_object else picked.name(candidate).title
    return ", ".join(filter(None, (title, part_name(picked, candidate))))


def depth_of(picked: Pick, candidate: Candidate) -> float | None:
    """Return how far behind the nearest a candidate is, if the view is orthographic.

    The distance from the viewer means nothing there.
    """
    if frustum_of(picked.picker.view).is_perspective:
        return None
    return candidate.distance - min(each.distance for each in picked.candidates)


def record(picked: Pick, material: str) -> None:
    trace, hit = picked.trace, None
    if chosen := picked.chosen:
        hit = RecordedHit(
            owner=picked.owner(chosen),
            element=element_name(picked, chosen),
            index=chosen.element.index,
            distance=chosen.distance,
            location=chosen.location,
            normal=picked.normal(chosen),
            barycentric=chosen.hit.barycentric if chosen.hit else None,
            material=material,
            depth=depth_of(picked, chosen),
        )
    x, y, z = trace.direction
    length = math.hypot(x, y, z)
    origin, direction = trace.origin, (x / length, y / length, z / length)
    STATE.records.append(
        Record(picked.query.pixel, origin, direction, hit, trace.triangles_tested, picked.seconds)
    )
    viewport.redraw_viewports()
    viewport.redraw_status_bar()


def last_surface() -> RecordedHit | None:
    return STATE.records[-1].surface if STATE.records else None


def object_of(hit: RecordedHit) -> Object | None:
    """Return the object that was hit, or None if it has been deleted or renamed."""
    ob = bpy.context.view_layer.objects.get(hit.owner.name)
    return ob if ob and ob.session_uid == hit.owner.session_uid else None
