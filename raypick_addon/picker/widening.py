"""From the element under the cursor to all that a click takes: a loop, a path, a mirror image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from bmesh.types import BMEdge, BMesh, BMFace, BMVert

from ..core.geometry.view import frustum_of
from ..core.mesh.adjacency import Topology
from ..core.mesh.elements import EDGE, FACE, VERT, ElementRef, Kind, Selection
from ..core.numeric.arrays import Ints, distinct
from ..core.numeric.progress import Task
from ..core.select.paths import Path, PathOptions, find_path
from ..core.select.surface import DELIMITERS, Limits
from ..scene import edge_tags, edit_mesh, loops, selection
from ..scene.adapters.base import Symmetry
from ..scene.edge_tags import EdgeMode, Tag
from ..scene.modes import Mode
from ..scene.owners import Targets
from ..scene.reading import mesh_of
from ..scene.selection import Operation
from .cursor import Extent, Pick

__all__ = ["DELIMITERS", "Limits", "PathOptions"]


def mirrored(
    mode: Mode, targets: Targets, taken: list[Selection], symmetry: Symmetry
) -> list[Selection]:
    """Add the mirror image of each element."""
    if not symmetry:
        return taken
    return [
        Selection(kind, mode.with_mirror_images(targets, kind, indices, symmetry))
        for kind, indices in taken
    ]


def with_symmetry(picked: Pick, symmetry: Symmetry) -> Pick:
    if picked.is_mirrored or not symmetry or not picked.selections:
        return picked
    widened = mirrored(picked.mode, picked.picker.targets, picked.selections, symmetry)
    return replace(picked, widened=widened, is_mirrored=True)


def _bmesh_of(picked: Pick) -> BMesh:
    return edit_mesh.bmesh_of(mesh_of(edit_mesh.object_of(picked.owner(picked.chosen))))


def _chosen_edge(picked: Pick) -> BMEdge:
    return edit_mesh.sequence(_bmesh_of(picked), EDGE)[picked.chosen.element.index]


def to_loop(
    picked: Pick, is_ring: bool, of_faces: bool, operation: Operation, delimit: loops.Delimit
) -> Pick:
    """Widen a pick of an edge to its loop or ring, for a click with that operation."""
    if picked.chosen is None:
        return picked
    edge = _chosen_edge(picked)
    members: Sequence[edit_mesh.BMElement]
    if of_faces:
        members = loops.face_loop(edge, delimit)
    elif is_ring:
        members = loops.edge_ring(edge, delimit)
    else:
        members = _loop_or_boundary(edge, operation, delimit)
    kind = FACE if of_faces else EDGE
    indices = np.sort(np.array(edit_mesh.indices_of(_bmesh_of(picked), kind, members), np.int64))
    loop = Selection(kind, {picked.chosen.element.instance: indices})
    return replace(picked, extent=Extent.LOOP, widened=[loop], own=loop)


def _loop_or_boundary(edge: BMEdge, operation: Operation, delimit: loops.Delimit) -> list[BMEdge]:
    """As in Blender, a loop that is selected already grows to the whole boundary, and back."""
    loop = loops.edge_loop(edge, delimit)
    wanted = operation != "SUB"
    if edge.is_boundary and not (operation == "XOR" and edge.select):
        whole = loops.boundary(edge)
        if all(e.select == wanted for e in loop) and any(e.select != wanted for e in whole):
            return whole
    return loop


def loop_click(
    picked: Pick, operation: Operation, select_mode: tuple[Kind, ...]
) -> tuple[Operation, ElementRef | None]:
    """Return what the operation comes to for a loop, and the element that becomes active."""
    edge = _chosen_edge(picked)
    element = picked.chosen.element
    if operation == "SUB" or (operation == "XOR" and edge.select):
        return "SUB", None
    if operation == "XOR":
        operation = "ADD"
    kind = select_mode[0]
    if kind == EDGE:
        return operation, element
    taken = picked.widened[0].indices[element.instance]
    near: Sequence[BMVert | BMFace] = list(edge.verts)
    if kind == FACE:
        near = [face for face in edge.link_faces if face.index in taken]
    if not near:
        return operation, None
    centers = np.array(
        [each.co if isinstance(each, BMVert) else each.calc_center_median() for each in near]
    ).T
    world = picked.picker.targets.instances[element.instance].to_world(centers)
    offsets = frustum_of(picked.picker.view).project(world).T - picked.query.pixel
    index = edit_mesh.indices_of(_bmesh_of(picked), kind, near)[np.hypot(*offsets.T).argmin()]
    return operation, ElementRef(kind, element.instance, index)


class PathQuery(NamedTuple):
    """A path from the element `source` to `target`, which is of the same kind and mesh."""

    source: int
    target: ElementRef
    options: PathOptions
    symmetry: Symmetry
    edge_mode: EdgeMode

    @property
    def tag(self) -> Tag | None:
        """The tag that the path gives its edges, or None if it selects."""
        return None if self.edge_mode == "SELECT" or self.target.kind != EDGE else self.edge_mode


class PathPreview(NamedTuple):
    """What a click would take, the path alone, and whether it would deselect or untag."""

    taken: list[Selection]
    own: Selection
    removes: bool


def path_query(
    targets: Targets,
    target: ElementRef,
    options: PathOptions,
    symmetry: Symmetry,
    edge_mode: EdgeMode,
) -> PathQuery | None:
    """Return the path to ask for, if the target's mesh has an active element of the same kind."""
    source = edit_mesh.path_source(edit_mesh.object_of(targets.owners[target.instance]))
    if source is None or source[0] != target.kind:
        return None
    return PathQuery(source[1], target, options, symmetry, edge_mode)


def search_path(mode: Mode, targets: Targets, query: PathQuery) -> Task[tuple[Path, Selection]]:
    """Find a path, and all that it takes. The preview and the click both come here."""
    kind, instance, target = query.target
    topology = mode.topology(targets, instance)
    path = yield from find_path(
        topology, kind, query.source, target, query.options, edit_mesh.PATHS_AVOID_REACHED_VERTICES
    )
    taken = Selection(kind, {instance: np.sort(path.taken)})
    return path, mirrored(mode, targets, [taken], query.symmetry)[0]


def path_removes(targets: Targets, query: PathQuery, path: Path) -> bool:
    """Return whether a path deselects or untags. As in Blender, it does if all of it is set."""
    kind, instance, _ = query.target
    if query.tag:
        ob = edit_mesh.object_of(targets.owners[instance])
        return edge_tags.are_tagged(ob, query.tag, path.walked.tolist())
    return not selection.would_change(targets, Selection(kind, {instance: path.walked}), "ADD")


def preview_path(mode: Mode, targets: Targets, query: PathQuery) -> Task[PathPreview]:
    """Find what a path selects. For vertices, that includes the edges between them."""
    path, taken = yield from search_path(mode, targets, query)
    removes = path_removes(targets, query, path)
    kind, instance, _ = query.target
    own = Selection(kind, {instance: np.sort(path.taken)})
    if kind != VERT:
        return PathPreview([taken], own, removes)
    topology = mode.topology(targets, instance)
    edges, own_edges = (
        Selection(EDGE, {instance: _edges_between(topology, vertices.indices[instance])})
        for vertices in (taken, own)
    )
    return PathPreview([taken, edges], own_edges, removes)


def _edges_between(topology: Topology, vertices: Ints) -> Ints:
    edges = np.sort(topology.incidence(VERT, EDGE).of(vertices)[1])
    return distinct(edges[1:][edges[1:] == edges[:-1]])  # Those that came for both their ends.


def with_tag(picked: Pick, tag: Tag, operation: Operation) -> Pick:
    """Make a click tag the edges of a loop or a group. As with a path, it clears a whole tag."""
    if picked.extent not in (Extent.LOOP, Extent.GROUP) or picked.selections[0].kind != EDGE:
        return picked
    owners = picked.picker.targets.owners
    are_all_tagged = all(
        edge_tags.are_tagged(edit_mesh.object_of(owners[instance]), tag, edges.tolist())
        for instance, edges in picked.selections[0].indices.items()
    )
    return replace(picked, tag=tag, removes=are_all_tagged or operation == "SUB")


def to_path_of_wholes(picked: Pick) -> Pick:
    """Widen a pick to the path from the active whole. With no way there, it takes nothing."""
    found = picked.chosen and picked.mode.path_to(picked.picker.targets, picked.chosen.element)
    if not found:
        return replace(picked, candidates=[])
    return replace(picked, extent=Extent.PATH, widened=[found[0]], activates=found[1])
