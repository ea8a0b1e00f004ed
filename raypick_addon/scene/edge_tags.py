"""Marking the edges of a path as seams, sharp edges and so on, as Blender's Edge Tag does."""

from typing import Any, Literal

import bmesh
import bpy
from bmesh.types import BMEdge, BMLayerItem
from bpy.types import Object

from ..core.mesh.elements import EDGE
from . import reading
from .edit_mesh import bmesh_of, sequence
from .reading import mesh_of

Tag = Literal["SEAM", "SHARP", "CREASE", "BEVEL", "FREESTYLE"]

_WEIGHTS = {"CREASE": "crease_edge", "BEVEL": "bevel_weight_edge"}
_FREESTYLE = "freestyle_edge"


def toggle(ob: Object, tag: Tag, judged: list[int], changed: list[int]) -> None:
    """Tag the edges `changed` of the active object, or untag them if all of `judged` are tagged."""
    if tag == "FREESTYLE" and hasattr(bmesh_of(mesh_of(ob)).edges.layers, "freestyle"):
        _toggle_old_freestyle(ob, judged, changed)
        return
    layer = _layer_for(ob, tag)  # First, because a new layer makes all `BMEdge` objects invalid.
    edges = sequence(bmesh_of(mesh_of(ob)), EDGE)
    state = not all(_is_tagged(edges[index], tag, layer) for index in judged)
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


def _layer_for(ob: Object, tag: Tag) -> BMLayerItem | None:
    if tag in ("SEAM", "SHARP"):
        return None
    layers: Any = bmesh_of(mesh_of(ob)).edges.layers  # The type stubs lack `bool`.
    layers, name = (layers.float, _WEIGHTS[tag]) if tag in _WEIGHTS else (layers.bool, _FREESTYLE)
    return layers[name] if name in layers else layers.new(name)


def _is_tagged(edge: BMEdge, tag: Tag, layer: BMLayerItem | None) -> bool:
    if tag == "SEAM":
        return edge.seam
    return not edge.smooth if tag == "SHARP" else bool(edge[layer])


def _toggle_old_freestyle(ob: Object, judged: list[int], changed: list[int]) -> None:
    """Before 5.0, Python can read these marks only in a copy, and cannot write them at all."""
    with reading.edit_mesh_copy(ob, keeps_order=True) as mesh:
        is_tagged = {index: mesh.edges[index].use_freestyle_mark for index in judged + changed}
    state = not all(is_tagged[index] for index in judged)
    for index in changed:
        if is_tagged[index] != state:
            _have_blender_toggle(ob, index, "FREESTYLE")


def _have_blender_toggle(ob: Object, index: int, tag: Tag) -> None:
    """Run Blender's path from an edge to itself, and put that edge's selection back."""
    bm = bmesh_of(mesh_of(ob))
    edge = sequence(bm, EDGE)[index]
    was_selected = edge.select
    bm.select_history.discard(edge)
    bm.select_history.add(edge)
    bpy.ops.mesh.shortest_path_pick(index=len(bm.verts) + index, edge_mode=tag)
    sequence(bmesh_of(mesh_of(ob)), EDGE)[index].select = was_selected
