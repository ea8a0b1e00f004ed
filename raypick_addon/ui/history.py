"""The recent picks, as plain numbers, for the inspector and the status bar."""

import math

from bpy.app.translations import pgettext_iface as iface_

from ..core.geometry.view import frustum_of
from ..core.mesh.elements import Kind
from ..picker.cursor import Candidate, Pick
from . import viewport
from .state import STATE, Record, RecordedHit

_ELEMENT_NAMES = {"VERT": "Vertex {}", "EDGE": "Edge {}", "FACE": "Face {}", "OBJECT": "Line"}


def element_name(kind: Kind, index: int) -> str:
    return iface_(_ELEMENT_NAMES[kind]).format(index)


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
            object_name=picked.owner(chosen).name,
            kind=chosen.element.kind,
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
