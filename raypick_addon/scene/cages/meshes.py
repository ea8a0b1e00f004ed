"""The surface that Edit Mode draws: the edit mesh, after the modifiers that are "On Cage".

Python cannot reach Blender's own cage. Where it is the finished mesh too, that is read, and only
the origin of each element has to be known. Mirrors are worked out here. Otherwise a stand-in for
the object is evaluated.
"""

from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Mesh, Object

from ...core.mesh.elements import MESH_KINDS, Kind
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Ints, Mask
from .. import reading
from ..cache import CACHE
from ..reading import attribute, mesh_of
from . import mirrors, stand_ins
from .modifiers import KEEPS_ELEMENTS, KEEPS_ORDER, Stack, stack_of


class _EditMesh(NamedTuple):
    """What is kept of an edit mesh while its cage is read. The dicts are by kind of element."""

    connections: Ints
    counts: dict[Kind, int]
    hidden: dict[Kind, Mask | None]


class _Origins(NamedTuple):
    """Where a cage's elements came from, which holds while modifiers and connections stay.

    `originals` has, by kind, the element of the edit mesh that each one of the cage selects.
    """

    running: list[tuple[str, str]]
    edit_connections: Ints
    cage_connections: Ints
    originals: dict[Kind, Ints]


def read_cages(objects: list[tuple[Object, Depsgraph]], with_wires: bool) -> list[TriangleMesh]:
    """Return the cage of each edited object, with its vertices and edges if `with_wires`.

    They are read together, since stand-ins cost by the size of the file however few they are.
    """
    ordered = reading.meshes_that_track_vertex_order()
    meshes: dict[Object, TriangleMesh] = {}
    waiting: dict[Object, tuple[Stack, _EditMesh]] = {}
    for ob, depsgraph in objects:
        stack = stack_of(ob, depsgraph)
        evaluated = ob.evaluated_get(depsgraph)
        keeps_order = bool(mesh_of(ob).shape_keys) or mesh_of(ob) in ordered
        is_plain = not (stack.on_cage or stack.has_shape_keys)
        is_finished = evaluated.is_evaluated and stack.is_within(KEEPS_ELEMENTS)
        if is_finished and (keeps_order or not is_plain):
            with reading.evaluated_copy(evaluated) as mesh:
                meshes[ob] = _read(mesh, with_wires)
            continue
        with reading.edit_mesh_copy(ob, keeps_order) as mesh:
            if is_plain:
                meshes[ob] = _read(mesh, with_wires)
                continue
            if modifiers := mirrors.of_cage(evaluated, stack):
                hidden = reading.hidden_elements(mesh, with_wires)
                originals = mirrors.apply(mesh, evaluated, modifiers)
                meshes[ob] = reading.read_elements(mesh, hidden, originals)
                continue
            counts = {kind: reading.element_count(mesh, kind) for kind in MESH_KINDS}
            edited = _EditMesh(
                _connections(mesh), counts, reading.hidden_elements(mesh, with_wires)
            )
        if known := _with_known_origins(evaluated, stack, edited):
            meshes[ob] = known
        else:
            waiting[ob] = stack, edited
    meshes |= _from_stand_ins(waiting)
    return [meshes[ob] for ob, _ in objects]


def _read(mesh: Mesh, with_wires: bool) -> TriangleMesh:
    return reading.read_elements(mesh, reading.hidden_elements(mesh, with_wires))


def _connections(mesh: Mesh) -> Ints:
    """Return the element counts, face corners and edges of a mesh in one array, to compare."""
    counts = np.array([reading.element_count(mesh, kind) for kind in MESH_KINDS], np.int32)
    corners = attribute(mesh, ".corner_vert", np.int32) if len(mesh.polygons) else counts
    return np.concatenate([counts, corners, reading.edges_of(mesh).T.ravel()])


def _with_known_origins(evaluated: Object, stack: Stack, edited: _EditMesh) -> TriangleMesh | None:
    """Return Blender's own evaluated mesh as the cage, or None if its origins are not known.

    After vertices have merely moved, Blender has already done the work for its own drawing.
    """
    known = CACHE.origins.get(evaluated.original.session_uid)
    if not (known and known.running == stack.running and stack.is_within(KEEPS_ORDER)):
        return None
    if not np.array_equal(known.edit_connections, edited.connections):
        return None
    with reading.evaluated_copy(evaluated) as mesh:
        is_same = np.array_equal(known.cage_connections, _connections(mesh))
        return reading.read_elements(mesh, edited.hidden, known.originals) if is_same else None


def _from_stand_ins(waiting: dict[Object, tuple[Stack, _EditMesh]]) -> dict[Object, TriangleMesh]:
    """Return the cages that only a stand-in can give, and remember their origins."""
    if not waiting:
        return {}
    wanted = {
        ob: [name for name, _ in stack.running[: stack.on_cage]]
        for ob, (stack, _) in waiting.items()
    }
    editing = {ob.session_uid for ob in bpy.data.objects if ob.mode == "EDIT"}
    CACHE.origins = {uid: known for uid, known in CACHE.origins.items() if uid in editing}

    def read(ob: Object, stand_in: Object) -> TriangleMesh:
        stack, edited = waiting[ob]
        with reading.evaluated_copy(stand_in) as mesh:
            originals = {
                kind: stand_ins.originals(mesh, kind, count)
                for kind, count in edited.counts.items()
            }
            if stack.is_within(KEEPS_ORDER):
                known = _Origins(stack.running, edited.connections, _connections(mesh), originals)
                CACHE.origins[ob.session_uid] = known
            return reading.read_elements(mesh, edited.hidden, originals)

    return stand_ins.read(wanted, read)
