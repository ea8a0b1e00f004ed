"""What a click does with what is lit: select it, its loop, or the path to it."""

from typing import Any

import bpy
from bpy.types import Context, Operator

from ...core.mesh.elements import FACE, VERT
from ...picker import widening
from ...picker.cursor import Extent, Pick
from ...picker.widening import PathQuery
from ...scene import edge_tags, edit_mesh, loops, modes, selection
from ...scene.depsgraphs import selecting
from ...scene.reading import mesh_of
from .. import hover, picking
from ..guard import Outcome
from ..interface import bindings
from ..interface.bindings import KeymapAction
from ..state import STATE


def push_undo() -> None:
    operators: Any = bpy.ops
    operators.raypick.commit("EXEC_DEFAULT", True)


def click(context: Context, picked: Pick, action: KeymapAction) -> None:
    """Select what `hover.move` has just lit for this action, as one undo step."""
    if picked.tag:
        _tag_edges(context, picked)
        picking.record(context, picked)
        return
    if action.is_loop:
        if picked.extent is Extent.LOOP and picked.selections[0].size:
            _select_loop(context, picked, action)
            picking.record(context, picked)
    elif STATE.hover and STATE.hover.path:
        _select_path(picked, STATE.hover.path)
        picking.record(context, picked)
    elif picked.taken or action.name == "SELECT":  # With no origin or no path, nothing happens.
        picking.select(context, picked, action.operation)
        if picked.taken or action.operation in selection.CLEARING_OPERATIONS:
            push_undo()
    if STATE.progress is None:
        hover.note_click(context, action.operation)


def _tag_edges(context: Context, picked: Pick) -> None:
    """Tag or untag what is lit, and leave the selection as it is."""
    for instance, edges in picked.selections[0].indices.items():
        ob = edit_mesh.object_of(picked.picker.targets.owners[instance])
        context.view_layer.objects.active = ob
        edge_tags.set_tag(ob, picked.tag, edges.tolist(), not picked.removes)
    push_undo()


def _select_path(picked: Pick, query: PathQuery) -> None:
    operators: Any = bpy.ops
    has_window = not bpy.app.background  # With none, making a redo panel crashes Blender.
    operators.raypick.path(
        "INVOKE_DEFAULT" if has_window else "EXEC_DEFAULT",
        has_window,
        object_name=picked.owner(picked.chosen).name,
        index=query.target.index,
        edge_mode=query.edge_mode,
        **query.options._asdict(),
    )


def _select_loop(context: Context, picked: Pick, action: KeymapAction) -> None:
    select_mode = selection.select_mode()
    operation, active = widening.loop_click(picked, action.operation, select_mode)
    ob = edit_mesh.object_of(picked.owner(picked.chosen))
    index = picked.chosen.element.index
    edge = edit_mesh.sequence(edit_mesh.bmesh_of(mesh_of(ob)), "EDGE")[index]
    of_faces = FACE in select_mode
    # Where it can, Blender's own operator does the work, because it has the redo panel.
    if loops.HAS_DELIMIT and not picked.is_mirrored and (edge.is_manifold or not of_faces):
        operator, delimit = bindings.delimit_property(action, of_faces)
        settings = {
            delimit: set(bindings.loop_delimit(action, of_faces)),
            "extend": action.operation == "ADD",
            "deselect": action.operation == "SUB",
            "toggle": action.operation == "XOR",
            "object_index": context.objects_in_mode.index(ob),
            "edge_index": index,
        }
        if active and active.kind in (VERT, FACE):
            settings[f"{active.kind.lower()}_index"] = active.index
        with selecting():
            run = getattr(bpy.ops.mesh, operator.removeprefix("mesh."))
            run("EXEC_DEFAULT", not bpy.app.background, **settings)
        return
    change = modes.of(context).begin_change(picked.picker.targets, operation)
    change.click(picked.selections, active, activates_object=False)
    push_undo()


class RAYPICK_OT_commit(Operator):
    bl_idname = "raypick.commit"
    bl_label = "Pick"
    bl_description = "Make an undo step of the selection"
    bl_options = {"INTERNAL", "UNDO"}

    def execute(self, _context: Context) -> Outcome:
        return {"FINISHED"}


CLASSES = (RAYPICK_OT_commit,)
