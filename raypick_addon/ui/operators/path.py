"""Selecting or tagging a shortest path, with the options and the memory of Blender's operator.

Blender's own cannot tell its path without selecting it, nor be told which of the paths that tie to
take. So the path that was lit is applied here.
"""

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ...core.mesh.elements import EDGE, ElementRef, Kind, Selection
from ...core.numeric.errors import BadValueError
from ...core.numeric.progress import Task
from ...picker import widening
from ...picker.widening import PathOptions
from ...scene import edge_tags, edit_mesh, modes, selection
from ...scene.owners import Targets
from ...scene.reading import mesh_of
from .. import viewport
from ..guard import Outcome, reports_errors
from ..interface import bindings, options
from .tasks import TaskOperator


class RAYPICK_OT_path(TaskOperator):
    bl_idname = "raypick.path"
    bl_label = "Pick Shortest Path"
    bl_description = "Select the shortest path from the active element to the one that is lit"
    bl_options = {"INTERNAL", "REGISTER", "UNDO"}
    keeps_input = True

    object_name: StringProperty(description="Object that the path is on", options={"HIDDEN"})
    index: IntProperty(description="Element at which the path ends", min=0, options={"HIDDEN"})
    edge_mode: EnumProperty(
        name="Edge Tag",
        description="What to do with the edges of the path",
        items=options.EDGE_TAGS,
    )
    use_face_step: BoolProperty(
        name="Face Stepping", description="Cross faces, by their diagonals or as edge rings"
    )
    use_topology_distance: BoolProperty(
        name="Topology Distance", description="Count the steps, however long they are"
    )
    use_fill: BoolProperty(name="Fill Region", description="Take all the paths between the ends")
    skip: IntProperty(
        name="Deselected", description="Elements to leave out in each repeat", min=0, soft_max=100
    )
    nth: IntProperty(
        name="Selected",
        description="Elements to take in each repeat",
        default=1,
        min=1,
        soft_max=100,
    )
    offset: IntProperty(
        name="Offset", description="Shift the repeats along the path", soft_min=-100, soft_max=100
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return viewport.poll(cls, context, lambda mode: mode.has_loops_and_paths)

    def draw(self, _context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        if EDGE in selection.select_mode():
            self.layout.prop(self, "edge_mode")
        for name in PathOptions._fields:
            self.layout.prop(self, name)

    @reports_errors
    def execute(self, context: Context) -> Outcome:
        return self.run_task(context, self._take_path(context))

    @reports_errors
    def invoke(self, context: Context, _event: Event) -> Outcome:
        return self.start_task(context, self._take_path(context))

    def _take_path(self, context: Context) -> Task[None]:
        mode = modes.of(context)
        targets = mode.targets(context, with_wires=selection.select_mode() != ("FACE",))
        query = self._query(context, targets)
        path, taken = yield from widening.search_path(mode, targets, query)
        kind, instance, _ = query.target
        ob = edit_mesh.object_of(targets.owners[instance])
        last = ElementRef(kind, instance, path.last)
        bm = edit_mesh.bmesh_of(mesh_of(ob))
        self._keep_settings(kind)
        context.view_layer.objects.active = ob
        removes = widening.path_removes(targets, query, path)
        if query.tag is None:
            bm.select_history.discard(edit_mesh.sequence(bm, kind)[query.source])
            mode.begin_change(targets, "SUB" if removes else "ADD").click([taken], last)
            return
        edge_tags.set_tag(ob, query.tag, taken.indices[instance].tolist(), not removes)
        # Only the last edge stays selected, for the next path to start from.
        sources = [Selection(EDGE, {instance: np.array([query.source])})]
        sources = widening.mirrored(mode, targets, sources, query.symmetry)
        edges = edit_mesh.elements_of(targets.owners[instance], EDGE)
        for index in sources[0].indices[instance].tolist():
            edges[index].select = False
        only_last = Selection(EDGE, {instance: np.array([path.last])})
        mode.begin_change(targets, "ADD").click([only_last], last)

    def _query(self, context: Context, targets: Targets) -> widening.PathQuery:
        names = [owner.name for owner in targets.owners]
        if self.object_name not in names:
            raise BadValueError(rpt_("{!r} is not in Edit Mode").format(self.object_name))
        instance = names.index(self.object_name)
        source = edit_mesh.path_source(edit_mesh.object_of(targets.owners[instance]))
        if source is None:
            raise BadValueError("there is no active element for the path to start from")
        if self.index >= len(edit_mesh.elements_of(targets.owners[instance], source[0])):
            raise BadValueError(
                rpt_("the mesh has no element with the index {}").format(self.index)
            )
        settings = PathOptions(*(getattr(self, name) for name in PathOptions._fields))
        target = ElementRef(source[0], instance, self.index)
        return widening.PathQuery(
            source[1], target, settings, options.symmetry(context), self.edge_mode
        )

    def _keep_settings(self, kind: Kind) -> None:
        """Let the next path go on with these settings, under Blender's tool too."""
        remembered = bindings.remembered(bindings.PATH_OPERATOR)
        for name in PathOptions._fields:
            setattr(remembered, name, getattr(self, name))
        if kind == EDGE and self.options.is_repeat:  # The redo panel may have changed it.
            options.current().edge_tag = self.edge_mode


CLASSES = (RAYPICK_OT_path,)
