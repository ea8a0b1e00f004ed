"""Draw each part of the overlay into a buffer. Run in a process of its own: it starts the GPU."""

import bpy  # isort: skip
import gpu
import numpy as np

import raypick_addon
from raypick_addon.core.geometry.view import frustum_of
from raypick_addon.ui import history, hover, picking
from raypick_addon.ui.interface import preferences
from raypick_addon.ui.list_layout import ListLayout
from raypick_addon.ui.overlay import callbacks, drawing, marks, menu, painting, rays
from raypick_addon.ui.overlay.canvas import Canvas
from raypick_addon.ui.state import STATE
from raypick_addon.ui.viewport import Rectangle
from tests import reference, scenes, shapes


def drawn(view, draw, on_screen=True):
    """The (y, x) mask of what `draw` covers."""
    size = view.width, view.height
    buffer = gpu.types.GPUOffScreen(*size)
    with buffer.bind(), drawing.blending():
        target = gpu.state.active_framebuffer_get()
        target.clear(color=(0, 0, 0, 0), depth=1)
        with drawing.in_pixels(*size) if on_screen else drawing.in_world(view):
            draw()
        pixels = target.read_color(0, 0, *size, 4, 0, "UBYTE")
    buffer.free()
    pixels.dimensions = size[0] * size[1] * 4
    return np.array(pixels).reshape(size[1], size[0], 4)[..., 3] > 0


def on_canvas(view, depth=1):
    """The mask of the hover, over a scene that has this depth everywhere."""

    def draw():
        canvas = Canvas((view.width, view.height))
        gpu.state.depth_mask_set(True)
        gpu.state.active_framebuffer_get().clear(depth=depth)
        gpu.state.depth_mask_set(False)
        assert canvas.copy_depth()
        painting.paint(canvas, callbacks.picture_of(STATE.hover), view, 10)
        canvas.show()

    return drawn(view, draw)


def check(context):
    view, style = picking.current_view(context), preferences.style()
    frustum = frustum_of(view)
    x, y = reference.project(view, (0, 0, 0))[:2].astype(int).tolist()
    for step in (0, 1):
        history.record(hover.move(context, (x, y), step), "")
        mask = on_canvas(view)
        assert mask[y, x]
        assert 1000 < mask.sum() < mask.size / 10
    picture = callbacks.picture_of(STATE.hover)
    assert drawn(view, lambda: marks.draw_for_hover(STATE.hover, picture, frustum, True))[
        y + 22, x + 30
    ]
    assert drawn(view, lambda: painting.draw_through(picture.layers, style.ray), False)[y, x]
    assert drawn(view, lambda: rays.draw_hit_points(frustum, style))[y, x]
    outline = drawn(view, lambda: marks.draw_shape(np.array(shapes.box(9, 9, 99, 99.0))))
    assert (outline[9, 50], outline[50, 50]) == (True, False)
    assert drawn(view, lambda: drawing.ring((50, 50), 6, drawing.WHITE, 2))[50, 56]
    layout = ListLayout([["Cube", "Face 0"]], (50, 90), Rectangle(0, 0, 600, 400))
    assert drawn(view, lambda: menu.draw(layout))[90, 80]
    assert drawn(view, lambda: drawing.squares(np.full((2, 1), 50.0), 2, drawing.WHITE)).sum() == 16
    from_the_side = shapes.from_above(shapes.orthographic(half=20), size=200, height=50)
    assert drawn(from_the_side, lambda: rays.draw_rays(style, 100), False).sum() > 100

    bpy.ops.object.mode_set(mode="OBJECT")
    hover.clear()
    hover.move(context, (x, y))
    outline = on_canvas(view)
    assert (outline[y, x], outline.sum() > 300) == (False, True)
    assert not on_canvas(view, depth=0.5).any()  # Something is right in front of the eye.


gpu.init()
raypick_addon.register()
scenes.clear()
scenes.edit(scenes.add_squares(0.01, 0))
area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
with bpy.context.temp_override(area=area, region=area.regions[-1]):
    check(bpy.context)
print("drawn as expected")
