"""The face mask of the paint modes: the surface that it is picked on, and changing it."""

import bpy
import numpy as np
from bpy.types import Depsgraph, Mesh, Object

from ..core.mesh.elements import ElementRef, Selection
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Mask
from ..core.numeric.progress import Task
from . import reading
from .cages import origins
from .depsgraphs import selecting
from .reading import mesh_of
from .selection import Operation, SelectionChange


def read_surface(evaluated: Object, depsgraph: Depsgraph) -> TriangleMesh:
    """Return the surface as it is drawn, with each triangle naming a face of the original mesh."""
    ob = evaluated.original
    hidden = reading.hidden_elements(mesh_of(ob), with_wires=False)
    with reading.plain_mesh(evaluated) as mesh:
        if np.array_equal(reading.connections_of(mesh), reading.connections_of(mesh_of(ob))):
            return reading.read_elements(mesh, hidden)
        originals = origins.of_finished(evaluated, depsgraph, mesh) or origins.none_in(mesh)
        return reading.read_elements(mesh, hidden, originals)


def _flags(mesh: Mesh, name: str) -> Mask:
    found = reading.attribute(mesh, name, bool)
    return np.zeros(len(mesh.polygons), bool) if found is None else np.asarray(found)


class MaskChange(SelectionChange):
    """A change to the selected faces of a mesh that is being painted."""

    def __init__(self, ob: Object, operation: Operation) -> None:
        self._mesh = mesh_of(ob)
        self._operation = operation
        self._before = _flags(mesh_of(ob), ".select_poly")
        self._is_taken = np.zeros_like(self._before)

    def apply(self, taken: list[Selection]) -> Task[None]:
        yield 0.0
        for _, by_instance in taken:
            for faces in by_instance.values():
                self._is_taken[faces] = True
        before, is_taken = self._before, self._is_taken
        results = {
            "SET": is_taken,
            "ADD": before | is_taken,
            "SUB": before & ~is_taken,
            "XOR": before ^ is_taken,
            "AND": before & is_taken,
        }
        self._write(results[self._operation])

    def click(
        self, taken: list[Selection], active: ElementRef | None, activates_object: bool = True
    ) -> None:
        self.take(taken)
        if active is not None:
            self._mesh.polygons.active = active.index

    def restore(self) -> None:
        self._write(self._before)

    def _write(self, is_selected: Mask) -> None:
        """Write the opposite, and have Blender invert it.

        Its operator then flushes the selection and redraws it without evaluating the mesh again.
        """
        is_shown = ~_flags(self._mesh, ".hide_poly")
        with selecting():
            self._mesh.polygons.foreach_set("select", ~is_selected & is_shown)
            bpy.ops.paint.face_select_all(action="INVERT")
