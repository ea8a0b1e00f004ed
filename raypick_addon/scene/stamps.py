"""Telling whether an object is still as it was read.

Blender gives a mesh a new `session_uid` each time that it evaluates it, also after a change that
it reports to no handler. That number is the stamp. Blender does not document this, so
tests/scene/test_stamps.py holds each version to it. Most other kinds of data are updated in place,
and have no stamp.
"""

from collections.abc import Hashable

from bpy.types import Object

from .cache import CACHE

_STAMPED_TYPES = "MESH", "CURVES", "POINTCLOUD"


def of_geometry(evaluated: Object) -> int | None:
    """Return a number that changes with the geometry of an object or an instance, or None."""
    # Sculpt strokes change the evaluated mesh in place.
    if evaluated.type not in _STAMPED_TYPES or evaluated.original.mode == "SCULPT":
        return None
    # Data that Blender has merely copied has the number 0.
    return (evaluated.data.session_uid or None) if evaluated.is_evaluated else None


def of_surface(evaluated: Object, for_viewport: bool) -> Hashable | None:
    """Return a value that changes with the cage of an edited object, or the mesh of any other.

    Blender leaves a last Subdivision to the GPU, but does it on the processor when Python looks at
    the mesh. The viewport does not pay that for a mere stamp, since it has reports to go by.
    """
    if for_viewport and CACHE.reports.are_heard and _is_subdivided_after_its_cage(evaluated):
        box = tuple(map(tuple, evaluated.bound_box))
        return evaluated.original.session_uid, CACHE.reports.last_reshaped(evaluated.original), box
    return of_geometry(evaluated)


def _is_subdivided_after_its_cage(evaluated: Object) -> bool:
    if evaluated.original.mode != "EDIT":
        return False
    shown = [each for each in evaluated.modifiers if each.show_viewport and each.show_in_editmode]
    return bool(shown) and shown[-1].type == "SUBSURF" and not shown[-1].show_on_cage


def of_place(evaluated: Object) -> Hashable:
    """Return a value that changes with the world matrix of an object."""
    matrix = evaluated.matrix_world.copy().freeze()
    return matrix, hash(matrix)  # Matrices that differ in their last bits count as equal.
