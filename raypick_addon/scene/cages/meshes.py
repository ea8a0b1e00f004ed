"""The surface that Edit Mode draws: the edit mesh, after the modifiers that are "On Cage".

Python cannot reach Blender's own cage. Where it is the finished mesh too, that is read, and only
the origin of each element has to be known. Shape keys and mirrors are worked out here. Otherwise a
stand-in for the object is evaluated.
"""

from typing import NamedTuple

from bpy.types import Depsgraph, Mesh, Modifier, Object

from ...core.mesh.elements import Kind
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Ints, Mask
from .. import reading
from . import labels, mirrors, origins, shape_keys, stand_ins
from .modifiers import KEEPS_ELEMENTS, Stack, stack_of


class _Waiting(NamedTuple):
    """What is kept of an edit mesh until its stand-in has been evaluated.

    With `is_finished`, the stand-in is only asked for the origins in Blender's own finished mesh.
    """

    ob: Object
    depsgraph: Depsgraph
    modifiers: list[Modifier]
    is_finished: bool
    connections: Ints
    hidden: dict[Kind, Mask | None]


def read_cages(objects: list[tuple[Object, Depsgraph]], with_wires: bool) -> list[TriangleMesh]:
    """Return the cage of each edited object, with its vertices and edges if `with_wires`.

    They are read together, since stand-ins cost by the size of the file however few they are.
    """
    found = [_without_a_stand_in(ob, depsgraph, with_wires) for ob, depsgraph in objects]
    waiting = [each for each in found if isinstance(each, _Waiting)]
    meshes: dict[Object, TriangleMesh] = {}
    if waiting:
        requests = [
            stand_ins.Request(each.ob, each.depsgraph, [one.name for one in each.modifiers])
            for each in waiting
        ]
        with stand_ins.evaluated(requests) as copies:
            for each, copy in zip(waiting, copies, strict=True):
                meshes[each.ob] = _with_stand_in(each, reading.mesh_of(copy))
    return [meshes[each.ob] if isinstance(each, _Waiting) else each for each in found]


def _without_a_stand_in(
    ob: Object, depsgraph: Depsgraph, with_wires: bool
) -> TriangleMesh | _Waiting:
    stack = stack_of(ob, depsgraph)
    evaluated = ob.evaluated_get(depsgraph)
    is_plain = not (stack.on_cage or stack.has_shape_keys)
    is_finished = evaluated.is_evaluated and stack.on_cage == len(stack.running)
    only_deforms = is_finished and all(each.type in KEEPS_ELEMENTS for each in stack.running)
    keeps_order = reading.may_track_vertex_order(ob)
    if only_deforms and (keeps_order or not is_plain):  # That takes one copy, and not two.
        with reading.evaluated_copy(evaluated) as mesh:
            return reading.read_elements(mesh, reading.hidden_elements(mesh, with_wires))
    # Only Blender's own object has the state of a simulation, and all that it shows is its result.
    is_finished = is_finished or _has_simulation(stack.cage)
    modifiers = stack.running if is_finished else stack.cage
    with reading.edit_mesh_copy(ob, keeps_order) as mesh:
        hidden = reading.hidden_elements(mesh, with_wires)
        if is_plain:
            return reading.read_elements(mesh, hidden)
        if stack.has_shape_keys:
            shape_keys.apply(mesh, ob)
        if _has_only_mirrors(evaluated, stack):
            originals = mirrors.apply(mesh, evaluated, stack.cage) if stack.on_cage else None
            return reading.read_elements(mesh, hidden, originals)
        if is_finished:
            with reading.evaluated_copy(evaluated) as finished:
                if originals := origins.without_a_stand_in(evaluated, modifiers, mesh, finished):
                    return reading.read_elements(finished, hidden, originals)
        return _Waiting(ob, depsgraph, modifiers, is_finished, reading.connections_of(mesh), hidden)


def _has_only_mirrors(evaluated: Object, stack: Stack) -> bool:
    """Return whether the cage is made by shape keys and mirrors alone."""
    return all(each.type == "MIRROR" and mirrors.can_apply(evaluated, each) for each in stack.cage)


def _has_simulation(modifiers: list[Modifier]) -> bool:
    return any(len(getattr(each, "bakes", ())) for each in modifiers)


def _with_stand_in(waiting: _Waiting, stand_in: Mesh) -> TriangleMesh:
    ob, depsgraph, modifiers, is_finished, connections, hidden = waiting
    if is_finished:
        with reading.evaluated_copy(ob.evaluated_get(depsgraph)) as finished:
            originals = origins.from_stand_in(ob, modifiers, connections, stand_in, finished)
            if originals or _has_simulation(modifiers):
                return reading.read_elements(
                    finished, hidden, originals or origins.none_in(finished)
                )
    return reading.read_elements(stand_in, hidden, labels.read(stand_in))
