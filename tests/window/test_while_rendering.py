"""Named to run last: after a render beside Python, Blender may refuse all writes from timers."""

import tempfile

import bmesh
import bpy

from tests import scenes
from tests.window import driver as ui


def test_hovering_and_editing_during_an_animation_render():
    with ui.in_viewport():
        bpy.ops.mesh.primitive_cube_add()
    waving, mirrored = bpy.context.view_layer.objects.active, scenes.add_squares(3, half=0.2)
    scenes.add_modifier(waving, "WAVE")
    scenes.add_modifier(mirrored, "MIRROR")
    scenes.add_camera()
    yield from ui.edit(waving, mirrored)
    yield from ui.use_tool()
    yield from ui.move(ui.center())
    scene, written, lit = bpy.context.scene, [], 0
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.frame_end, bpy.context.preferences.view.render_display_type = 400, "NONE"
    bpy.app.handlers.render_write.append(lambda _scene: written.append(1))
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = f"{folder}/"
        with ui.in_viewport():
            bpy.ops.render.render("INVOKE_DEFAULT", animation=True)
        while bpy.app.is_job_running("RENDER"):
            ui.addon("scene.cache").CACHE.clear()  # So that each move reads both cages.
            yield from ui.move(ui.pixel_of((0.5 + len(written) % 2 / 10, 0.5)))
            lit += ui.state().hover is not None
            if len(written) > 300 and len(scenes.edit_mesh(mirrored).faces) == 1:
                bm = scenes.edit_mesh(mirrored)  # Its cage now needs a stand-in, which must wait.
                bmesh.ops.triangulate(bm, faces=bm.faces)
                bmesh.update_edit_mesh(mirrored.data)
    assert (len(written), lit > 3) == (400, True), (len(written), lit)
    yield from ui.click(ui.pixel_of((0.1, 0.05)))
    assert len(scenes.selected(mirrored)) == 1
