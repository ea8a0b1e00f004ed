"""Which element of a mesh each element of its modified mesh comes from.

Blender knows, and does not tell Python. Mirror and Subdivision number what they make in a fixed
order, and most other modifiers keep the elements that they are given. So the origins are first
predicted, and the prediction is checked against the modified mesh. If it fails, a stand-in tells.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Mesh, Modifier, Object

from ...core.mesh.elements import EDGE, FACE, MESH_KINDS, VERT
from ...core.numeric.arrays import Ints
from .. import reading
from ..cache import CACHE
from . import labels, mirrors, stand_ins
from .labels import Originals
from .mirrors import Polygons
from .modifiers import KEEPS_ELEMENTS

# Under these, and those that only deform, the same connections in and out mean the same origins.
_KEEPS_ORDER = {"ARRAY", "EDGE_SPLIT", "MIRROR", "MULTIRES", "SOLIDIFY", "SUBSURF", "TRIANGULATE"}
MAX_KNOWN = 1000


class _Known(NamedTuple):
    """What a stand-in has told, which holds while the modifiers and the connections stay."""

    modifiers: list[tuple[str, str]]
    own_connections: Ints
    connections: Ints
    originals: Originals


def none_in(mesh: Mesh) -> Originals:
    """Return the origins of a mesh of which no element comes from the original."""
    return {kind: np.full(reading.element_count(mesh, kind), -1, np.int32) for kind in MESH_KINDS}


def without_a_stand_in(
    evaluated: Object, modifiers: Sequence[Modifier], own: Mesh, finished: Mesh
) -> Originals | None:
    """Return the origins in `finished`, which those modifiers made of `own`, or None."""
    known: _Known | None = CACHE.origins.get(evaluated.original.session_uid)
    if (
        known
        and known.modifiers == _listed(modifiers)
        and np.array_equal(known.own_connections, reading.connections_of(own))
        and np.array_equal(known.connections, reading.connections_of(finished))
    ):
        return known.originals
    polygons = mirrors.read(own)
    for modifier in modifiers:
        if modifier.type == "MIRROR" and mirrors.can_apply(evaluated, modifier):
            polygons = mirrors.mirrored(polygons, evaluated, modifier)
    subdivides = any(modifier.type in ("SUBSURF", "MULTIRES") for modifier in modifiers)
    if subdivides and len(finished.edges) != len(polygons.edges):
        return _after_subdivision(polygons, finished)
    return polygons.originals if _has_same_elements(polygons, finished) else None


def _has_same_elements(polygons: Polygons, mesh: Mesh) -> bool:
    other = mirrors.read(mesh)
    return (
        len(polygons.positions) == len(other.positions)
        and np.array_equal(np.sort(polygons.edges), np.sort(other.edges))
        and np.array_equal(polygons.sizes, other.sizes)
        and np.array_equal(polygons.corners, other.corners)
    )


def _after_subdivision(coarse: Polygons, mesh: Mesh) -> Originals | None:
    """Return the origins if `mesh` is `coarse` subdivided, at whatever level.

    The coarse vertices come first. So do the edges, cut into `cuts` each, and a face of n sides
    gives n (cuts / 2)² faces in a row.
    """
    sides, edge_count = len(coarse.corners), len(coarse.edges)
    if sides:
        cuts = 2 * round((len(mesh.polygons) / sides) ** 0.5)
    else:
        cuts = len(mesh.edges) // max(1, edge_count)
    per_side = (cuts // 2) ** 2
    inner_edges = sides * (2 * per_side - cuts // 2)
    counts = sides * per_side, edge_count * cuts + inner_edges
    if cuts < 2 or counts != (len(mesh.polygons), len(mesh.edges)):
        return None
    pieces = reading.edges_of(mesh).T[: edge_count * cuts].reshape(edge_count, 2 * cuts)
    # Of the vertices along an edge, its own two have the lowest numbers.
    if not np.array_equal(np.sort(pieces)[:, :2], np.sort(coarse.edges)):
        return None
    originals = none_in(mesh)
    originals[VERT][: len(coarse.positions)] = coarse.originals[VERT]
    originals[EDGE][: edge_count * cuts] = np.repeat(coarse.originals[EDGE], cuts)
    originals[FACE] = np.repeat(coarse.originals[FACE], coarse.sizes * per_side)
    return originals


def from_stand_in(
    ob: Object, modifiers: Sequence[Modifier], own_connections: Ints, stand_in: Mesh, finished: Mesh
) -> Originals | None:
    """Return the origins in `finished`, or None if the stand-in's mesh has other elements."""
    connections = reading.connections_of(finished)
    if not np.array_equal(reading.connections_of(stand_in), connections):
        return None
    originals = labels.read(stand_in)
    if all(each.type in _KEEPS_ORDER or each.type in KEEPS_ELEMENTS for each in modifiers):
        if len(CACHE.origins) >= MAX_KNOWN:
            del CACHE.origins[next(iter(CACHE.origins))]
        known = _Known(_listed(modifiers), own_connections, connections, originals)
        CACHE.origins[ob.session_uid] = known
    return originals


def _listed(modifiers: Sequence[Modifier]) -> list[tuple[str, str]]:
    return [(each.name, each.type) for each in modifiers]


def of_finished(evaluated: Object, depsgraph: Depsgraph, finished: Mesh) -> Originals | None:
    """Return the origins in the finished mesh of an object, or None if they cannot be told."""
    ob = evaluated.original
    is_edited = reading.mesh_of(ob).is_editmode
    if depsgraph.mode == "RENDER":
        modifiers = [each for each in ob.modifiers if each.show_render]
    else:
        modifiers = [each for each in ob.modifiers if each.show_viewport]
        modifiers = [each for each in modifiers if each.show_in_editmode or not is_edited]
    with reading.edit_mesh_copy(ob, True) if is_edited else nullcontext(reading.mesh_of(ob)) as own:
        if originals := without_a_stand_in(evaluated, modifiers, own, finished):
            return originals
        own_connections = reading.connections_of(own)
    request = stand_ins.Request(ob, depsgraph, [each.name for each in modifiers])
    with stand_ins.evaluated([request]) as [stand_in]:
        return from_stand_in(ob, modifiers, own_connections, reading.mesh_of(stand_in), finished)
