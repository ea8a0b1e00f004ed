"""Named to run last: after a render beside Python, Blender may refuse all writes from timers."""

import tempfile

import bpy

from tests import scenes
from tests.window import driver as ui


def test_during_a_render_nothing_is_lit_and_blender_takes_the_click():
    waving = scenes.add_grid(2)
    scenes.add_modifier(waving, "WAVE", height=0.01)
    scenes.add_camera()
    yield from ui.edit(waving)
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
        yield from ui.click(ui.pixel_of((0.5, 0.5)))
        assert (bpy.app.is_job_running("RENDER"), waving.data.total_face_sel) == (True, 1)
        while bpy.app.is_job_running("RENDER"):
            yield from ui.move(ui.pixel_of((0.5 + len(written) % 2 / 10, 0.5)))
            lit += ui.state().hover is not None and bpy.app.is_job_running("RENDER")
    assert (len(written), lit, scenes.selected(waving)) == (400, 0, [3])
    yield from ui.click(ui.pixel_of((-0.5, 0.5)))
    assert (scenes.selected(waving), len(ui.state().records)) == ([2], 1)
