"""Random runs of edits, with every pick compared against a fresh read by the reference."""

import tempfile
from pathlib import Path

import bpy  # isort: skip
import bmesh
from hypothesis import HealthCheck, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from raypick_addon import api
from tests import scenes, shapes
from tests.scene.helpers import assert_matches_reference, interrupted, scatter

VIEW = shapes.from_above(shapes.perspective(zoom=7))
POINTS = scatter(VIEW, 8)
HANDLER_LISTS = bpy.app.handlers.depsgraph_update_post, bpy.app.handlers.frame_change_post
which = st.integers(0, 5)
amount = st.sampled_from([-0.37, -0.13, 0.21, 0.43])


def is_editing(_self=None):
    return bpy.context.mode == "EDIT_MESH"


def is_not_editing(_self):
    return not is_editing()


def objects():
    return sorted(bpy.context.scene.objects, key=lambda ob: ob.name)


def editable():
    """Blender 4 can crash by itself when it rebuilds a rigid body whose mesh is being evaluated."""
    return [ob for ob in objects() if not ob.rigid_body]


def chosen(number):
    candidates = [ob for ob in editable() if ob.mode == "EDIT" or not is_editing()]
    return candidates[number % len(candidates)]


class Edits(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scenes.add_grid(12, 1.5)
        scenes.add_grid(3, 1.5, location=(0.1, 0, -1.01))
        bpy.ops.ed.undo_push(message="Start")

    @invariant()
    def picks_are_fresh(self):
        assert_matches_reference(objects(), VIEW, POINTS)

    @rule(number=which, both=st.booleans())
    def switch_mode(self, number, both):
        if is_editing():
            bpy.ops.object.mode_set(mode="OBJECT")
        else:
            scenes.edit(*(editable() if both else [chosen(number)]))

    @rule(number=which, shift=amount)
    def move_vertices(self, number, shift):
        mesh = chosen(number).data
        for vertex in bmesh.from_edit_mesh(mesh).verts if is_editing() else mesh.vertices:
            vertex.co.z += shift * (1 + vertex.co.x)
        bmesh.update_edit_mesh(mesh) if is_editing() else mesh.update()

    @precondition(is_editing)
    @rule(number=which, step=st.sampled_from(["delete", "split", "hide", "reorder"]))
    def change_faces(self, number, step):
        ob = chosen(number)
        bm = scenes.edit_mesh(ob)
        some = [face for face in list(bm.faces)[number::3] if not face.hide]
        if step == "delete":
            bmesh.ops.delete(bm, geom=some, context="FACES_ONLY")
        elif step == "split":
            bmesh.ops.triangulate(bm, faces=some)
        elif step == "reorder":
            bm.faces.sort(key=lambda face: -face.index)
        else:
            for face in some:
                face.hide_set(True)
        bmesh.update_edit_mesh(ob.data)

    @precondition(is_editing)
    @rule()
    def reveal(self):
        bpy.ops.mesh.reveal()

    @rule(number=which, shift=amount)
    def move_object(self, number, shift):
        chosen(number).location.x += shift

    @rule(number=which, shift=amount)
    def change_modifier(self, number, shift):
        ob = chosen(number)
        if not ob.modifiers:
            modifier = scenes.add_modifier(ob, "DISPLACE", on_cage=False, direction="Z")
            for frame in (1, 9):
                modifier.strength = frame * shift
                modifier.keyframe_insert("strength", frame=frame)
        elif shift > 0:
            ob.modifiers[0].mid_level += shift
        else:
            ob.modifiers.clear()

    @precondition(is_not_editing)
    @rule(number=which, shift=amount)
    def change_shape_key(self, number, shift):
        ob = chosen(number)
        if ob.data.shape_keys:
            ob.data.shape_keys.key_blocks[-1].value = abs(shift)
        else:
            scenes.add_shape_key(ob, (shift, 0, shift), 1)

    @rule(frame=st.integers(1, 9))
    def change_frame(self, frame):
        bpy.context.scene.frame_set(frame)

    @precondition(is_not_editing)
    @rule(number=which, kind=st.sampled_from(["rigid body", "CLOTH"]))
    def simulate(self, number, kind):
        ob = chosen(number)
        if kind == "CLOTH" and len(ob.modifiers) == 0:
            self.change_modifier(number, 0.01)
            scenes.add_modifier(ob, kind)
        elif kind == "rigid body" and objects() == editable():
            body = scenes.add_grid(2, 1.3, location=(0, 0.1, 0.7))
            with bpy.context.temp_override(object=body, active_object=body):
                bpy.ops.rigidbody.object_add()
        for frame in (1, 2, 3):
            self.change_frame(frame)
            self.picks_are_fresh()

    @rule(steps=st.integers(0, 2))
    def take_a_render_snapshot(self, steps):
        for _ in range(steps):
            self.change_frame(bpy.context.scene.frame_current % 9 + 1)
        assert len(api.snapshot(render=True).instances) <= len(objects())

    @rule(shift=amount, call=st.integers(0, 150), render=st.booleans())
    def interrupt_a_call(self, shift, call, render):
        self.move_vertices(0, shift)
        if render:
            interrupted(lambda: api.snapshot(render=True), call)
        else:
            interrupted(lambda: api.pick(objects(), VIEW, *POINTS[0]), call)

    @rule()
    def swap_names(self):
        first, last = editable()[0], editable()[-1]
        name, first.name = first.name, "Renaming"
        first.name, last.name = f"{last.name[:8]}x", name

    @precondition(is_not_editing)
    @rule(number=which, size=st.integers(2, 13), whole=st.booleans())
    def replace(self, number, size, whole):
        old, new = chosen(number), scenes.add_grid(size, 1.4, location=(0, 0, size / 17))
        name, mesh = old.name, old.data
        if whole:
            bpy.data.objects.remove(old)
            new.name = name
        else:
            old.data = new.data
            bpy.data.objects.remove(new)
        if not mesh.users:
            bpy.data.meshes.remove(mesh)

    @precondition(is_not_editing)
    @rule()
    def share_a_mesh(self):
        editable()[0].data = editable()[-1].data

    @rule(shift=amount, redo=st.booleans())
    def undo_an_edit(self, shift, redo):
        bpy.ops.ed.undo_push(message="Before")
        self.move_vertices(0, shift)
        bpy.ops.ed.undo_push(message="After")
        self.picks_are_fresh()
        bpy.ops.ed.undo()
        if redo:
            self.picks_are_fresh()
            bpy.ops.ed.redo()

    @rule(shift=amount)
    def revert_to_a_saved_file(self, shift):
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder) / "saved.blend")
            bpy.ops.wm.save_as_mainfile(filepath=path)
            self.move_vertices(0, shift)
            self.picks_are_fresh()
            bpy.ops.wm.open_mainfile(filepath=path)
        bpy.ops.ed.undo_push(message="Opened")


class EditsAmongHandlers(Edits):
    """Another add-on changes the scene from its handlers, and picks from them."""

    def __init__(self):
        super().__init__()
        self.pending, self.failures, self.added = [], [], [self.handler]
        for functions in HANDLER_LISTS:
            functions.append(self.handler)

    def teardown(self):
        for functions in HANDLER_LISTS:
            functions[:] = [function for function in functions if function not in self.added]

    def handler(self, _scene, _depsgraph):
        try:
            api.pick(objects(), VIEW, *POINTS[0])
            while self.pending:
                self.pending.pop()()
        except Exception as error:  # Blender would only print it.
            self.failures.append(error)

    @rule(which_list=st.integers(0, 1), habit=st.sampled_from(["leaves", "guards", "clears"]))
    def add_a_handler_that_comes_and_goes(self, which_list, habit):
        functions = HANDLER_LISTS[which_list]

        def visitor(_scene, _depsgraph):
            leaving = self.added if habit == "clears" else [visitor]
            functions[:] = [function for function in functions if function not in leaving]
            self.move_vertices(1, 0.01)
            if habit == "guards":
                functions.append(visitor)

        self.added.append(visitor)
        functions.append(visitor)

    @rule(number=which, shift=amount, by_frame=st.booleans(), moves=st.booleans())
    def change_from_a_handler(self, number, shift, by_frame, moves):
        for functions in HANDLER_LISTS:  # Loading a file drops it, and others may hide it.
            others = [function for function in functions if function != self.handler]
            functions[:] = [self.handler, *others]
        change = self.move_vertices if moves else self.change_modifier
        self.pending.append(lambda: change(number, shift))
        if by_frame:
            self.change_frame(bpy.context.scene.frame_current % 9 + 1)
        else:
            self.move_object(number + 1, shift)
            bpy.context.view_layer.update()
        assert (self.pending, self.failures) == ([], [])


TestEdits, TestEditsAmongHandlers = Edits.TestCase, EditsAmongHandlers.TestCase
TestEdits.settings = TestEditsAmongHandlers.settings = settings(
    max_examples=15,
    stateful_step_count=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
