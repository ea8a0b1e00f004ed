"""The masks of the paint modes: the surface that they are picked on, and changing them."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Mesh, Object

from ..core.mesh.elements import EDGE, FACE, VERT, ElementRef, Kind, Selection
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Mask
from ..core.numeric.progress import Task
from . import reading
from .cages import origins
from .depsgraphs import selecting
from .reading import mesh_of
from .selection import Operation, SelectionChange, flags_after


def read_surface(evaluated: Object, depsgraph: Depsgraph, with_wires: bool) -> TriangleMesh:
    """Return the surface as it is drawn. Its primitives name elements of the original mesh."""
    ob = evaluated.original
    hidden = reading.hidden_elements(mesh_of(ob), with_wires)
    with reading.plain_mesh(evaluated) as mesh:
        if np.array_equal(reading.connections_of(mesh), reading.connections_of(mesh_of(ob))):
            return reading.read_elements(mesh, hidden)
        originals = origins.of_finished(evaluated, depsgraph, mesh) or origins.none_in(mesh)
        return reading.read_elements(mesh, hidden, originals)


def elements_of(mesh: Mesh, kind: Kind) -> Any:
    return {VERT: mesh.vertices, EDGE: mesh.edges, FACE: mesh.polygons}[kind]


class MaskChange(SelectionChange):
    """A change to the selected faces or vertices of a mesh that is being painted."""

    def __init__(self, ob: Object, kind: Kind, operation: Operation) -> None:
        self._mesh = mesh_of(ob)
        self._kind = kind
        self._operation = operation
        self._before = self._flags("select")
        self._is_taken = np.zeros_like(self._before)

    def apply(self, taken: list[Selection]) -> Task[None]:
        yield 0.0
        for kind, by_instance in taken:
            for indices in by_instance.values() if kind == self._kind else ():
                self._is_taken[indices] = True
        self._write(flags_after(self._operation, self._before, self._is_taken))

    def click(
        self, taken: list[Selection], active: ElementRef | None, activates_object: bool = True
    ) -> None:
        self.take(taken)
        if active is not None and self._kind == FACE:  # Python cannot set the active vertex.
            self._mesh.polygons.active = active.index

    def restore(self) -> None:
        self._write(self._before)

    def _flags(self, name: str) -> Mask:
        found = reading.attribute(
            self._mesh, f".{name}_{'poly' if self._kind == FACE else 'vert'}", bool
        )
        count = len(elements_of(self._mesh, self._kind))
        return np.zeros(count, bool) if found is None else np.asarray(found)

    def _write(self, is_selected: Mask) -> None:
        """Write the opposite, and have Blender invert it.

        Its operator then flushes the selection and redraws it without evaluating the mesh again.
        """
        operators = bpy.ops.paint
        select_all = operators.face_select_all if self._kind == FACE else operators.vert_select_all
        with selecting():
            opposite = ~is_selected & ~self._flags("hide")
            elements_of(self._mesh, self._kind).foreach_set("select", opposite)
            select_all(action="INVERT")
