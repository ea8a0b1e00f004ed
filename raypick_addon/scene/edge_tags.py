"""Marking the edges as seams, sharp edges and so on, as Blender's Edge Tag does."""

from typing import Any, Literal

import bmesh
import bpy
from bpy.types import Object

from ..core.mesh.elements import EDGE
from . import reading
from .edit_mesh import bmesh_of, sequence
from .reading import mesh_of

Tag = Literal["SEAM", "SHARP", "CREASE", "BEVEL", "FREESTYLE"]
# What a path of edges does: select them, or give them a tag.
EdgeMode = Tag | Literal["SELECT"]

_WEIGHTS = {"CREASE": "crease_edge", "BEVEL": "bevel_weight_edge"}
_FREESTYLE = "freestyle_edge"


def are_tagged(ob: Object, tag: Tag, indices: list[int]) -> bool:
    """Return whether all those edges of an edited object have the tag. This changes nothing."""
    if _is_old_freestyle(ob, tag):
        return all(_old_freestyle_marks(ob, indices))
    edges = sequence(bmesh_of(mesh_of(ob)), EDGE)
    if tag == "SEAM":
        return all(edges[index].seam for index in indices)
    if tag == "SHARP":
        return not any(edges[index].smooth for index in indices)
    layers, name = _layers_and_name(ob, tag)
    return name in layers and all(edges[index][layers[name]] for index in indices)


def set_tag(ob: Object, tag: Tag, changed: list[int], state: bool) -> None:
    """Tag or untag some edges of the active object."""
    if _is_old_freestyle(ob, tag):
        for index, is_marked in zip(changed, _old_freestyle_marks(ob, changed), strict=True):
            if is_marked != state:
                _have_blender_toggle(ob, index, tag)
        return
    layer = None
    if tag not in ("SEAM", "SHARP"):  # First, because a new layer makes all `BMEdge`s invalid.
        layers, name = _layers_and_name(ob, tag)
        layer = layers[name] if name in layers else layers.new(name)
    edges = sequence(bmesh_of(mesh_of(ob)), EDGE)
    for index in changed:
        if tag == "SEAM":
            edges[index].seam = state
        elif tag == "SHARP":
            edges[index].smooth = not state
        else:
            edges[index][layer] = state
    if tag == "SEAM" and changed and bpy.context.tool_settings.use_edge_path_live_unwrap:
        # Blender unwraps when it has tagged an edge itself, so leave the last one to it.
        edges[changed[-1]].seam = not state
        _have_blender_toggle(ob, changed[-1], tag)
    bmesh.update_edit_mesh(mesh_of(ob), loop_triangles=False, destructive=False)


def _layers_and_name(ob: Object, tag: Tag) -> tuple[Any, str]:
    """Return the BMesh layers of the type that holds a tag, and the name of its layer."""
    layers: Any = bmesh_of(mesh_of(ob)).edges.layers  # The type stubs lack `bool`.
    return (layers.float, _WEIGHTS[tag]) if tag in _WEIGHTS else (layers.bool, _FREESTYLE)


def _is_old_freestyle(ob: Object, tag: Tag) -> bool:
    """Return whether these are Freestyle marks before 5.0, which Python cannot write."""
    return tag == "FREESTYLE" and hasattr(bmesh_of(mesh_of(ob)).edges.layers, "freestyle")


def _old_freestyle_marks(ob: Object, indices: list[int]) -> list[bool]:
    """Return the marks of some edges. Python can read them only in a copy of the mesh."""
    with reading.edit_mesh_copy(ob, keeps_order=True) as mesh:
        return [mesh.edges[index].use_freestyle_mark for index in indices]


def _have_blender_toggle(ob: Object, index: int, tag: Tag) -> None:
    """Run Blender's path from an edge to itself, and put that edge's selection back."""
    bm = bmesh_of(mesh_of(ob))
    edge = sequence(bm, EDGE)[index]
    was_selected = edge.select
    bm.select_history.discard(edge)
    bm.select_history.add(edge)
    bpy.ops.mesh.shortest_path_pick(index=len(bm.verts) + index, edge_mode=tag)
    sequence(bmesh_of(mesh_of(ob)), EDGE)[index].select = was_selected
    bmesh_of(mesh_of(ob)).select_history.validate()
