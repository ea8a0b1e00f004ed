"""Record the frames of the README's animation, and the stills of the docs, into a folder."""

import sys
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

import bpy
import numpy as np

from tests import scenes
from tests.window import driver as ui
from tests.window.test_bones import add_rigify_rig, choose, enter
from tests.window.test_clean_up import bored_block, finish, from_the_menu
from tests.window.test_hard_surface import near_rim, plate
from tests.window.test_x_ray import cylinder

FOLDER = Path(sys.argv[-1])


def grab(name, columns=None):
    """The viewport's area, or these columns of the screen, and the status bar."""
    yield from ui.wait(0.05)
    area, pixels = ui.area(), ui.screen()
    picture = np.vstack([pixels[:23], pixels[area.y : area.y + area.height]])
    ui.save_png(FOLDER / f"{name}.png", picture[:, columns or slice(area.x, area.x + area.width)])


def point_at(pixel, **held):
    """Simulated events do not move the pointer on the screen, so take that along."""
    ui.window().cursor_warp(ui.region().x + pixel[0], ui.region().y + pixel[1])
    yield from ui.move(pixel, **held)


def frame(milliseconds=110):
    yield from grab(f"frame-{len(list(FOLDER.glob('frame-*'))):03}-{milliseconds}")


def glide(*points, steps=5, **held):
    for start, end in pairwise(points):
        for x, y in np.linspace(start, end, steps).astype(int)[1:].tolist():
            yield from point_at((x, y), **held)
            yield from ui.preview_ready()
            yield from frame()


def vertices_edges_and_loops():
    yield from ui.move((340, 420))
    yield from ui.tap("ONE")
    yield from glide((340, 420), (430, 480), (520, 500))
    yield from ui.tap("LEFTMOUSE")
    yield from ui.tap("TWO")
    yield from glide((520, 500), (610, 450), steps=6)
    yield from ui.hold("alt")
    yield from frame(600)
    for point, keeps in (((-0.5, -0.66, 0.39), True), ((0.47, -0.66, 0.41), False)):
        yield from glide(ui.pixel_of(point), ui.pixel_of(point), steps=2, alt=True)
        yield from frame(700)
        if keeps:
            for value in ("PRESS", "RELEASE"):
                ui.send("LEFTMOUSE", value, alt=True)
    yield from grab("first-pick")
    yield from ui.hold()


def path_and_drag():
    yield from glide((610, 450), (400, 470), steps=3)
    yield from ui.tap("LEFTMOUSE")
    yield from ui.hold("ctrl")
    yield from glide((400, 470), (470, 300), (560, 200), (660, 400), ctrl=True)
    yield from frame(600)
    yield from ui.tap("LEFTMOUSE", ctrl=True)
    yield from frame(600)
    yield from ui.tap("THREE")
    yield from glide((660, 400), (380, 520), steps=3)
    yield from ui.tap("A", alt=True)
    ui.send("LEFTMOUSE", "PRESS")
    yield from glide((380, 520), (500, 400), (640, 330), steps=6)
    yield from frame(500)
    yield from grab("drag")
    ui.send("LEFTMOUSE", "RELEASE")
    yield from frame(700)
    yield from ui.tap("A", alt=True)


def stepping():
    yield from glide((640, 330), (600, 400), steps=3)
    for _ in range(3):
        yield from ui.tap("PAGE_DOWN")
        yield from frame(750)
    yield from ui.tap("Q", shift=True)
    yield from frame(1600)
    yield from grab("menu")
    yield from ui.tap("ESC")


def seams():
    yield from cylinder()
    with bpy.context.temp_override(window=ui.window(), area=ui.area()):
        bpy.ops.screen.area_split(direction="VERTICAL", factor=0.38)
    yield from ui.settle()
    whole = ui.area().x + ui.area().width
    editor = min(
        (a for a in ui.window().screen.areas if a.type == "VIEW_3D"), key=lambda a: a.width
    )
    editor.ui_type = "UV"
    bpy.context.tool_settings.use_uv_select_sync = True
    with ui.in_viewport():
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.uv.smart_project(island_margin=0.05)
    yield from ui.look((1.15, 0, 0.25), 4.2, "PERSP")
    with bpy.context.temp_override(window=ui.window(), area=editor, region=editor.regions[-1]):
        bpy.ops.image.view_all(fit_view=True)
    yield from ui.use_tool()
    yield from ui.move(ui.center())
    yield from ui.tap("TWO")
    ui.options().edge_tag = "SEAM"
    yield from ui.click(ui.pixel_of((0, -1, -0.75)))
    yield from ui.click(ui.pixel_of((0, -1, 0.75)), ctrl=True)
    yield from point_at(ui.pixel_of((0.55, 0.82, 1)), ctrl=True)
    yield from ui.preview_ready()
    yield from grab("seams", slice(whole))
    yield from ui.hold()


def hard_surface():
    yield from plate()
    yield from ui.look((0.75, 0, 0.2), 7, "PERSP")
    ui.options().extent = "SIMILAR"
    yield from point_at(ui.pixel_of((2, -0.5, 0.35)))
    yield from grab("surface")
    yield from ui.tap("TWO")
    ui.options().extent = "CHAIN"
    for x in (-2, 0):
        yield from ui.click(near_rim(x, -1), shift=True)
    with ui.in_viewport():
        bpy.ops.mesh.bevel(offset=0.06, segments=2, loop_slide=False)
    yield from point_at(near_rim(2, -1))
    yield from grab("chain")


def x_ray():
    yield from cylinder()
    yield from ui.use_tool()
    yield from ui.move(ui.center())
    yield from ui.tap("THREE")
    ui.space().shading.show_xray = True
    yield from ui.look((1.5, 0, 0.1), 5)
    yield from ui.click((850, 250))
    corners = (-1.3, 0, 0.52), (0, 0, 0.3), (1.3, 0, -0.02)
    yield from ui.drag([ui.pixel_of(corner) for corner in corners], release=False)
    yield from point_at(ui.pixel_of(corners[-1]))
    yield from ui.preview_ready()
    yield from grab("x-ray")
    yield from ui.tap("ESC")
    ui.send("LEFTMOUSE", "RELEASE")


def mask():
    with ui.in_viewport():
        block = scenes.add_bored_block()
        lower = [vertex.index for vertex in block.data.vertices if vertex.co.y < -1.9 > vertex.co.z]
        block.vertex_groups.new().add(lower, 1, "REPLACE")
        bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
    block.data.use_paint_mask = True
    yield from ui.look((0.95, 0, 0.5), 12, "PERSP")
    with ui.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="raypick.mask_tool")
    ui.options().extent = "SURFACE"
    yield from ui.click(ui.pixel_of((0, -2, 0)))
    yield from point_at(ui.pixel_of((0, -1, 2)))
    yield from grab("mask")


def bones():
    rig = add_rigify_rig()
    yield from enter("POSE", rig)
    yield from choose("raypick.bone_tool")
    yield from ui.look((1.5, 0, 0.3), 0.5, "PERSP", at=(0.03, -0.1, 1.88))
    yield from point_at(ui.pixel_of(rig.pose.bones["lip.T"].head))
    yield from ui.tap("Q", shift=True)
    yield from ui.tap("DOWN_ARROW")
    yield from grab("bones")
    yield from ui.tap("ESC")


def inspector():
    ui.options().shape, ui.options().show_rays = "BOX", True
    ui.state().records.clear()
    ui.window().cursor_warp(1270, 400)
    for pixel in ((400, 400), (470, 250), (500, 480)):
        yield from ui.click(pixel)
    ui.space().show_region_ui = True
    yield from ui.wait(0.4)
    ui.region("UI").active_panel_category = "RayPick"
    yield from ui.move_in_window(5, 5)
    yield from ui.look((1.3, 0, 1.5), 6.5, "PERSP", at=(0, -0.9, 0))
    yield from grab("inspector")


def clean_up():
    yield from bored_block()
    yield from ui.use_tool()
    yield from ui.look((1.25, 0, 0.2), 10, "PERSP", at=(-0.8, 0, 0))
    yield from from_the_menu("select unseen from outside")
    yield from finish()
    yield from ui.click((110, 18))  # Unfold the redo panel.
    yield from point_at((850, 250))
    yield from ui.wait(0.4)
    yield from grab("unseen")


def reset():
    yield from ui.reset()
    system = bpy.context.preferences.system
    system.viewport_aa, system.use_overlay_smooth_wire = "FXAA", True


def main():
    yield from reset()
    with ui.in_viewport():
        monkey = scenes.add_monkey()
    yield from ui.edit(monkey)
    yield from ui.look((1.4, 0, 0.35), 3.8, "PERSP")
    yield from ui.use_tool()
    yield from vertices_edges_and_loops()
    yield from path_and_drag()
    yield from stepping()
    yield from inspector()
    for still in (seams, hard_surface, x_ray, mask, bones, clean_up):
        yield from reset()
        yield from still()


ui.run(main())
