"""Draw each part of the overlay into a buffer. Run in a process of its own: it starts the GPU."""

import bpy  # isort: skip
import gpu
import numpy as np
from mathutils import Matrix

import raypick_addon
from raypick_addon.core.geometry.view import frustum_of
from raypick_addon.ui import history, hover, picking
from raypick_addon.ui.interface import preferences
from raypick_addon.ui.list_layout import ListLayout
from raypick_addon.ui.overlay import drawing, layers, menu
from raypick_addon.ui.state import STATE
from raypick_addon.ui.viewport import Rectangle
from tests import reference, scenes, shapes


def drawn(view, draw, on_screen=False):
    """The (y, x) mask of what `draw` covers."""
    size = view.width, view.height
    flat = Matrix.Translation((-1, -1, 0)) @ Matrix.Diagonal((2 / size[0], 2 / size[1], 1, 1))
    buffer = gpu.types.GPUOffScreen(*size)
    with buffer.bind(), drawing.blending():
        target = gpu.state.active_framebuffer_get()
        target.clear(color=(0, 0, 0, 0), depth=1)
        gpu.matrix.load_matrix(Matrix() if on_screen else Matrix(view.view_matrix))
        gpu.matrix.load_projection_matrix(flat if on_screen else Matrix(view.projection_matrix))
        draw()
        pixels = target.read_color(0, 0, *size, 4, 0, "UBYTE")
    buffer.free()
    pixels.dimensions = size[0] * size[1] * 4
    return np.array(pixels).reshape(size[1], size[0], 4)[..., 3] > 0


def check(context):
    view, style = picking.current_view(context), preferences.style()
    frustum = frustum_of(view)
    x, y = reference.project(view, (0, 0, 0))[:2].astype(int).tolist()
    for step in (0, 1):
        history.record(hover.move(context, (x, y), step), "")
        mask = drawn(view, lambda: layers.draw_highlight(STATE.hover, frustum, style, 10))
        assert mask[y, x]
        assert 1000 < mask.sum() < mask.size / 10
    marks = drawn(view, lambda: layers.draw_hover_marks(STATE.hover, frustum, style, True), True)
    assert marks[y + 22, x + 30]
    assert drawn(view, lambda: layers.draw_hit_points(frustum, style), True)[y, x]
    outline = drawn(view, lambda: layers.draw_outline(np.array(shapes.box(9, 9, 99, 99.0))), True)
    assert (outline[9, 50], outline[50, 50]) == (True, False)
    assert drawn(view, lambda: drawing.ring((50, 50), 6, drawing.WHITE, 2), True)[50, 56]
    layout = ListLayout([["Cube", "Face 0"]], (50, 90), Rectangle(0, 0, 600, 400))
    assert drawn(view, lambda: menu.draw(layout), True)[90, 80]
    assert (
        drawn(view, lambda: drawing.squares(np.full((2, 1), 50.0), 2, drawing.WHITE), True).sum()
        == 16
    )
    from_the_side = shapes.from_above(shapes.orthographic(half=20), size=200, height=50)
    assert drawn(from_the_side, lambda: layers.draw_rays(style, 100)).sum() > 100


gpu.init()
raypick_addon.register()
scenes.clear()
scenes.edit(scenes.add_squares(0.01, 0))
area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
with bpy.context.temp_override(area=area, region=area.regions[-1]):
    check(bpy.context)
print("drawn as expected")
