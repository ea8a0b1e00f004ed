"""When and where the highlight is drawn.

It goes into Blender's cursor layer, over the finished window, so a hover redraws no viewport. A
redraw only copies the viewport's depth for it. Where a driver gives no depth, the part that needs
it is drawn with the scene, and each change then costs a redraw.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Region, SpaceImageEditor, SpaceView3D, WindowManager

from ...core.geometry.view import View, frustum_of
from ...picker.cursor import Extent, Pick
from ...scene import views
from ...scene.cache import CACHE
from .. import hover, picking, viewport
from ..guard import quietly
from ..interface import bindings, options, preferences
from ..interface.preferences import Color
from ..state import STATE, Drag, Hover
from . import drawing, marks, outlines, painting, rays
from .canvas import Canvas
from .painting import Picture

# Enough for quad view and some UV editors.
MAX_CANVASES = 8

# By the address of the region, with the one that was used last at the end.
_canvases: dict[int, Canvas] = {}
_handlers: list[tuple[Any, object]] = []
_cursor_handlers: list[object] = []


def _canvas_of(region: Region) -> Canvas:
    address, size = region.as_pointer(), (region.width, region.height)
    canvas = _canvases.pop(address, None)
    if canvas is None or canvas.size != size:
        canvas = Canvas(size)
        STATE.regions_with_depth.discard(address)
    _canvases[address] = canvas
    if len(_canvases) > MAX_CANVASES:
        oldest = next(iter(_canvases))
        del _canvases[oldest]
        STATE.regions_with_depth.discard(oldest)
    return canvas


def _shown_in(context: Context) -> Hover | Drag | None:
    """Return the drag or the hover that the context's viewport is to show."""
    area = context.area.as_pointer()
    if STATE.drag and STATE.drag.pane.area == area:
        return STATE.drag
    is_here = STATE.hover is not None and STATE.hover.pane.area == area
    if is_here and bindings.gets_clicks(context) and not viewport.is_busy(context.window):
        return STATE.hover
    return None


def picture_of(shown: Hover | Drag) -> Picture:
    style = preferences.style()
    if isinstance(shown, Drag):
        return Picture(
            shown.lit.layers, style, style.subtract if shown.subtracts else style.highlight
        )
    picked = shown.pick
    if not (shown.shows_current_geometry and shown.lit.layers):
        return Picture((), style, style.highlight)
    is_single = picked.extent is Extent.ELEMENT and not picked.query.is_of_wholes
    radius = painting.VERTEX_RADIUS if is_single else painting.DOT_RADIUS
    if picked.removes:
        return Picture(shown.lit.layers, style, style.subtract, radius)
    picture = Picture(shown.lit.layers, style, style.highlight, radius)
    if picked.mode.is_locked() or not picking.is_selected(bpy.context, picked):
        return picture
    is_active = picked.extent is Extent.ELEMENT and picked.mode.is_active(
        picked.picker.targets, picked.chosen.element
    )
    return picture._replace(core=_selection_color(picked, is_active), is_active=is_active)


def _selection_color(picked: Pick, is_active: bool) -> Color:
    theme = bpy.context.preferences.themes[0].view_3d
    color = getattr(theme, picked.mode.theme_colors[is_active])
    return color[0], color[1], color[2]


def _show(region: Region, picture: Picture, view: View, view_distance: float | None) -> None:
    """Draw a picture in a region's pixels, and paint its canvas first if that shows another."""
    if not picture.layers:
        return
    canvas = _canvas_of(region)
    wanted = picture, view.view_matrix.tobytes(), view.projection_matrix.tobytes()
    if canvas.shows != wanted:
        painting.paint(canvas, picture, view, view_distance)
        canvas.shows = wanted
    canvas.show()


def _show_in_uv_editor(region: Region, shown: Hover | Drag, picture: Picture) -> None:
    if not picture.layers:
        return
    left, bottom = region.view2d.region_to_view(0, 0)
    right, top = region.view2d.region_to_view(region.width, region.height)
    projection = np.diag([2 / (right - left), 2 / (top - bottom), -1, 1])
    projection[:2, 3] = -(right + left) / (right - left), -(top + bottom) / (top - bottom)
    view = View(np.eye(4), projection, region.width, region.height)
    _show(region, picture._replace(layers=shown.lit.uv_layers), view, view_distance=0)


def _draw_in_cursor_layer(*_cursor: object) -> None:
    context = bpy.context
    with quietly(), drawing.blending():
        shown = _shown_in(context)
        if shown is None:
            return
        picture = picture_of(shown)
        for region in viewport.panes_of(context.area):
            view = views.view_from_region(region, region.data)
            has_depth = region.as_pointer() in STATE.regions_with_depth
            has_cursor = region.as_pointer() == shown.pane.region
            with drawing.over_region(region):
                _show(region, picture, view, region.data.view_distance if has_depth else None)
                if isinstance(shown, Drag) and has_cursor:
                    marks.draw_shape(shown.shape.outline(options.current().radius))
                elif isinstance(shown, Hover) and shown.shows_current_geometry:
                    marks.draw_for_hover(shown, picture, frustum_of(view), has_cursor)
        for area in viewport.uv_editors(context.window):
            [region] = viewport.panes_of(area)
            with drawing.over_region(region):
                _show_in_uv_editor(region, shown, picture)


def _use_cursor_layer(is_used: bool) -> None:
    """While there is a cursor layer, Blender repaints the window at each move of the mouse."""
    if is_used and not _cursor_handlers:
        handler = WindowManager.draw_cursor_add(_draw_in_cursor_layer, (), "VIEW_3D", "WINDOW")
        _cursor_handlers.append(handler)
    elif not is_used and _cursor_handlers:
        WindowManager.draw_cursor_remove(_cursor_handlers.pop())
        _canvases.clear()
        STATE.regions_with_depth.clear()


def _doubt_unless_navigating(context: Context) -> None:
    """A redraw with the same view may come from a change that a script has kept from handlers."""
    matrix = context.region_data.perspective_matrix.copy()
    if STATE.view_matrices.get(context.region.as_pointer()) == matrix:
        CACHE.doubt()
    STATE.view_matrices[context.region.as_pointer()] = matrix


def _draw_in_scene() -> None:
    context = bpy.context
    address = context.region.as_pointer()
    with quietly(), drawing.blending():
        STATE.regions_with_depth.discard(address)
        _doubt_unless_navigating(context)
        if STATE.hover and STATE.hover.pane.region == address and bindings.gets_clicks(context):
            hover.refresh_if_outdated(context)
        if shown := _shown_in(context):
            _use_cursor_layer(True)
            if _canvas_of(context.region).copy_depth():
                STATE.regions_with_depth.add(address)
            else:
                frustum = frustum_of(picking.current_view(context))
                painting.draw_in_scene(
                    picture_of(shown), frustum, context.region_data.view_distance
                )
        elif not viewport.is_in_use(context) and not (STATE.hover or STATE.drag):
            _use_cursor_layer(False)
        if rays.are_shown():
            rays.draw_rays(preferences.style(), viewport.space(context).clip_end)


def _draw_on_screen() -> None:
    with quietly(), drawing.blending():
        if rays.are_shown():
            rays.draw_hit_points(frustum_of(picking.current_view(bpy.context)), preferences.style())


def _draw_in_image_editor() -> None:
    """Light up a UV editor in another window, which the cursor layer does not reach."""
    context = bpy.context
    shown = STATE.drag or STATE.hover
    with quietly(), drawing.blending():
        is_elsewhere = shown is not None and shown.pane.window != context.window.as_pointer()
        if is_elsewhere and viewport.shows_uvs(context.area):
            _show_in_uv_editor(context.region, shown, picture_of(shown))


def forget() -> None:
    """Give up the cursor layer and the textures. Loading a file may replace the windows."""
    _use_cursor_layer(False)
    _canvases.clear()


def register() -> None:
    for space, function, when in (
        (SpaceView3D, _draw_in_scene, "POST_VIEW"),
        (SpaceView3D, _draw_on_screen, "POST_PIXEL"),
        (SpaceImageEditor, _draw_in_image_editor, "POST_PIXEL"),
    ):
        _handlers.append((space, space.draw_handler_add(function, (), "WINDOW", when)))


def unregister() -> None:
    forget()
    outlines.forget_shader()
    while _handlers:
        space, handler = _handlers.pop()
        space.draw_handler_remove(handler, "WINDOW")
