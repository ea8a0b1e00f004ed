"""In a window too, a render snapshot leaves the user's session as it was."""

import bpy

from tests import scenes
from tests.window import driver as ui


def test_a_render_snapshot_in_edit_mode_leaves_no_trace():
    with ui.in_viewport():
        ob = scenes.add_cube()
    yield from ui.edit(ob)
    yield from ui.use_tool()
    yield from ui.click(ui.center())
    manager = bpy.context.window_manager

    def session():
        export = manager.operator_properties_last("wm.obj_export")
        history = [operator.bl_idname for operator in manager.operators]
        selection = bpy.context.view_layer.objects.active, ob.select_get(), scenes.selected(ob)
        return ob.mode, selection, history, export.export_animation, export.filepath

    before = session()
    assert len(scenes.selected(ob)) == 1
    with ui.in_viewport():
        assert len(ui.addon("api").snapshot(render=True).instances) == 1
    yield from ui.settle()
    assert session() == before
    yield from ui.screenshot("after-a-render-snapshot")
    with ui.in_viewport():
        bpy.ops.ed.undo()
    assert scenes.selected(bpy.context.view_layer.objects.active) == []
