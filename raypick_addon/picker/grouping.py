"""Whole groups of elements: surfaces, linked parts, UV islands, materials and chains.

A click and a drag both find some members first, and then take the groups that those are in.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.mesh.adjacency import Topology
from ..core.mesh.elements import EDGE, FACE, OBJECT, VERT, Selection, merged
from ..core.mesh.primitives import Primitives
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Ints, distinct
from ..core.select import similar, surface
from ..core.select.chains import chain_labels
from ..scene.modes import Mode
from ..scene.owners import Targets
from .cursor import Extent, Grouping, Groups, Pick


class _WithSharpEdges(NamedTuple):
    crease: float
    targets: Targets

    @property
    def nbytes(self) -> int:
        return self.targets.instances.nbytes


def pickable(mode: Mode, targets: Targets, grouping: Grouping | None) -> Targets:
    """Return the targets with only the elements that are in some group.

    That matters for chains. On a triangulated part, the edge that is nearest to the cursor is
    seldom a sharp one.
    """
    if grouping is None or grouping.name != "CHAIN":
        return targets
    instances, crease = targets.instances, grouping.limits.crease
    known: _WithSharpEdges | None = instances.derived.find("with sharp edges")
    if known is None or known.crease != crease or known.targets.owners is not targets.owners:
        meshes = {
            number: _keeping_edges(
                instances.meshes[number], _labels(mode, targets, number, grouping)
            )
            for number in range(instances.count)
        }
        narrowed = targets._replace(instances=instances.with_meshes(meshes)) if meshes else targets
        known = instances.derived.keep("with sharp edges", _WithSharpEdges(crease, narrowed))
    return known.targets


def _keeping_edges(mesh: TriangleMesh, labels: Ints) -> TriangleMesh:
    """Return a mesh that shares all with this one, but has only the edges that have a label."""
    edges = mesh.wires[EDGE]
    kept = np.flatnonzero(labels[edges.elements] >= 0)
    narrowed = copy(mesh)
    narrowed.wires = mesh.wires | {
        EDGE: Primitives(
            edges.positions, edges.indices[:, kept], edges.elements[kept], edges.is_cage
        )
    }
    return narrowed


def _labels(mode: Mode, targets: Targets, instance: int, grouping: Grouping) -> Ints:
    """Return the label of each member's group, or -1 for one that is in none."""
    topology = mode.topology(targets, instance)
    if grouping.name == "CHAIN":
        return chain_labels(topology, grouping.limits.crease)
    if grouping.name == "UV_ISLAND" and not surface.has_uv_islands(topology):
        return np.full(topology.face_count, -1, np.int32)
    return surface.group_labels(topology, grouping.limits)


def whole(
    mode: Mode,
    targets: Targets,
    grouping: Grouping,
    touched: Selection,
    enclosed: Selection | None = None,
) -> Selection:
    """Return the members of the groups that are touched, and if given also wholly enclosed."""
    if grouping.kind == OBJECT:
        return mode.linked(targets, touched)
    members = {}
    for instance, indices in touched.indices.items():
        if len(indices):
            inside = None if enclosed is None else enclosed.indices.get(instance, indices[:0])
            labels = _labels(mode, targets, instance, grouping)
            members[instance] = surface.whole_groups(labels, indices, inside)
    return Selection(grouping.member_kind, members)


def _with_similar(mode: Mode, targets: Targets, grouping: Grouping, faces: Selection) -> Selection:
    """Add to whole surfaces those of the same shape and size, on any of the meshes."""
    instances = targets.instances
    numbers = range(instances.count)
    shapes = [
        similar.shapes_of(mode.topology(targets, n), grouping.limits, instances.matrices[n, :3, :3])
        for n in numbers
    ]
    labels = [_labels(mode, targets, number, grouping) for number in numbers]
    examples = {number: distinct(labels[number][own]) for number, own in faces.indices.items()}
    members = {}
    for number in numbers:
        found = [
            similar.similar_labels(shapes[example], own_labels, shapes[number])
            for example, own_labels in examples.items()
        ]
        if any(map(len, found)):  # A surface's label is the index of one of its faces.
            members[number] = surface.whole_groups(labels[number], np.concatenate(found))
    return Selection(FACE, members)


def reached(mode: Mode, targets: Targets, grouping: Grouping, members: Selection) -> Groups:
    """Return all the groups that are taken along with some whole ones."""
    if grouping.name == "SIMILAR":
        members = _with_similar(mode, targets, grouping, members)
    return Groups(grouping, members)


def selected_of(mode: Mode, targets: Targets, groups: Groups) -> Selection:
    """Return the elements that stand for the groups in the select mode."""
    if groups.grouping.kind == groups.members.kind:
        return groups.members
    indices = {
        instance: _as_kind(mode.topology(targets, instance), members, groups.grouping)
        for instance, members in groups.members.indices.items()
    }
    return Selection(groups.grouping.kind, indices)


def _as_kind(topology: Topology, members: Ints, grouping: Grouping) -> Ints:
    """Return all the vertices of some groups, or the edges that border groups of faces."""
    if grouping.kind == VERT:
        return distinct(topology.incidence(grouping.member_kind, VERT).of(members)[1])
    return surface.edges_of_groups(topology, members, grouping.limits)


def to_groups(picked: Pick, grouping: Grouping, recent: Sequence[Pick]) -> Pick:
    """Widen a pick to its group. One that a recent pick has found is not searched for again."""
    if picked.chosen is None or picked.chosen.element.kind != grouping.member_kind:
        return picked
    if grouping.name == "SURFACE" and grouping.limits.has_spread:  # It depends on where it began.
        recent = recent[:1]
    if before := next((each for each in recent if _is_within(picked, each, grouping)), None):
        kept = {name: getattr(before, name) for name in ("widened", "groups", "own", "is_mirrored")}
        return replace(picked, extent=Extent.GROUP, **kept)
    mode, targets = picked.mode, picked.picker.targets
    if grouping.name == "SURFACE":  # Its spread is measured from the face under the cursor.
        surfaces = (
            (
                instance,
                surface.surface_around(mode.topology(targets, instance), face, grouping.limits),
            )
            for _, instance, face in (each.element for each in picked.taken)
        )
        own = merged(FACE, surfaces)
    else:
        own = whole(mode, targets, grouping, picked.selections[0])
    groups = reached(mode, targets, grouping, own)
    widened = [selected_of(mode, targets, groups)]
    if grouping.kind == VERT:  # Dots alone do not show a shape.
        widened.append(groups.members)
    return replace(picked, extent=Extent.GROUP, widened=widened, groups=groups, own=own)


def _is_within(picked: Pick, before: Pick, grouping: Grouping) -> bool:
    if picked.chosen is None or before.groups is None or before.groups.grouping != grouping:
        return False
    is_through = picked.query.through or before.query.through
    # At a fork of bones, what is linked depends on the bone that it starts from.
    if is_through or grouping.kind == OBJECT or before.picker.targets is not picked.picker.targets:
        return False
    _, instance, index = picked.chosen.element
    members = before.groups.members.indices.get(instance)
    return members is not None and index in members[members.searchsorted(index) :][:1]
