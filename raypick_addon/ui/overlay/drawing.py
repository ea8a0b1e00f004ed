"""Drawing with the built-in shaders that behave alike on OpenGL, Vulkan and Metal.

Wide lines need the polyline shader there, and dots are drawn as triangles.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import blf
import gpu
import numpy as np
from bpy.types import Region
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...core.geometry.view import View
from ...core.numeric.arrays import Floats
from ...core.regions.shapes import Point, capsule

Rgba = tuple[float, float, float, float]

BLACK: Rgba = (0.0, 0.0, 0.0, 0.75)
WHITE: Rgba = (1.0, 1.0, 1.0, 1.0)
# How far towards the viewer a highlight moves, as a fraction of its distance, to beat its own face.
DEPTH_BIAS = 2e-3


def _draw(shader: gpu.types.GPUShader, kind: str, points: Floats, color: Rgba) -> None:
    """Draw primitives from (axis, corner, n) points, with two axes or three."""
    if not points.size:
        return
    vertices = np.zeros((points.shape[2], points.shape[1], 3), np.float32)
    vertices[:, :, : len(points)] = points.T
    shader.uniform_float("color", color)
    batch_for_shader(shader, kind, {"pos": vertices.reshape(-1, 3)}).draw(shader)


def triangles(corners: Floats, color: Rgba) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.bind()
    _draw(shader, "TRIS", corners, color)


def lines(ends: Floats, color: Rgba, width: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width)
    _draw(shader, "LINES", ends, color)


def edges_of(polygon: Floats) -> Floats:
    return np.array([polygon, np.roll(polygon, -1, axis=0)]).transpose(2, 0, 1)


def ring(center: Point, radius: float, color: Rgba, width: float) -> None:
    edges = edges_of(capsule(center, center, radius))
    lines(edges, BLACK, width * 2)
    lines(edges, color, width)


def dots(centers: Floats, radius: float, color: Rgba) -> None:
    """Draw a dot with a dark rim at each of the (x y, n) centres."""
    for size, shade in ((radius * 1.4, BLACK), (radius, color)):
        fan = np.pad(edges_of(capsule((0, 0), (0, 0), size)), ((0, 0), (1, 0), (0, 0)))
        triangles((fan[..., None] + centers[:, None, None]).reshape(2, 3, -1), shade)


def squares(centers: Floats, half: float, color: Rgba) -> None:
    """Draw a small square at each of the (x y, n) centres, which is far quicker than a dot."""
    corners = half * np.array([[[-1, -1], [1, 1], [1, -1]], [[-1, -1], [-1, 1], [1, 1]]])
    triangles((corners[..., None] + centers[:, None, None]).reshape(2, 3, -1), color)


def label(words: str, corner: Point, room: Point, points: float, color: Rgba, plate: Rgba) -> float:
    """Draw text on a plate from its bottom left corner, but no further than `room`.

    Return the height of the plate.
    """
    blf.size(0, points)
    padding = 0.4 * points
    width = blf.dimensions(0, words)[0] + 2 * padding
    height = round(points + 2 * padding)
    x = max(0, round(min(corner[0], room[0] - width)))
    y = max(0, round(min(corner[1], room[1] - height)))
    rectangle(x, y, x + width, y + height, plate)
    text(words, x + padding, y + padding + 0.15 * points, color)
    return height


def image(texture: gpu.types.GPUTexture) -> None:
    """Draw a texture with premultiplied alpha at its own size, from the origin."""
    shader = gpu.shader.from_builtin("IMAGE")
    shader.bind()
    shader.uniform_sampler("image", texture)
    uvs = [(0, 0), (1, 0), (0, 1), (1, 1)]
    corners = [(u * texture.width, v * texture.height, 0) for u, v in uvs]
    gpu.state.blend_set("ALPHA_PREMULT")
    batch_for_shader(shader, "TRI_STRIP", {"pos": corners, "texCoord": uvs}).draw(shader)
    gpu.state.blend_set("ALPHA")


def rectangle(left: float, bottom: float, right: float, top: float, color: Rgba) -> None:
    plate = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
    triangles(plate[[[0, 0], [1, 2], [2, 3]]].transpose(2, 0, 1), color)


def text(words: str, x: float, y: float, color: Rgba) -> None:
    blf.color(0, *color)
    blf.position(0, round(x), round(y), 0)
    blf.draw(0, words)
    gpu.state.blend_set("ALPHA")  # Drawing text turns blending off.


@contextmanager
def blending() -> Iterator[None]:
    had_mask = gpu.state.depth_mask_get()
    gpu.state.depth_mask_set(False)  # Or a fill would hide part of its own outline.
    gpu.state.blend_set("ALPHA")
    try:
        yield
    finally:
        gpu.state.depth_mask_set(had_mask)
        gpu.state.blend_set("NONE")


@contextmanager
def _with_matrices(view_matrix: Matrix, projection: Matrix) -> Iterator[None]:
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():
        gpu.matrix.load_matrix(view_matrix)
        gpu.matrix.load_projection_matrix(projection)
        yield


def in_world(view: View) -> AbstractContextManager[None]:
    """Let the body draw in world space, as a view shows it."""
    return _with_matrices(
        Matrix(view.view_matrix.tolist()), Matrix(view.projection_matrix.tolist())
    )


def in_pixels(width: int, height: int) -> AbstractContextManager[None]:
    """Let the body draw in the pixels of a region of this size."""
    projection = Matrix.Translation((-1, -1, 0)) @ Matrix.Diagonal((2 / width, 2 / height, 1, 1))
    return _with_matrices(Matrix(), projection)


@contextmanager
def over_region(region: Region) -> Iterator[None]:
    """In the cursor layer, which spans the window, let the body draw in one region's pixels."""
    viewport: Any = gpu.state.viewport_get()
    scissor: Any = gpu.state.scissor_get()
    gpu.state.scissor_set(region.x, region.y, region.width, region.height)
    try:
        with in_pixels(*viewport[2:]):  # Vulkan in Blender 4.3 would ignore a new viewport here.
            gpu.matrix.translate((region.x, region.y))
            yield
    finally:
        gpu.state.scissor_set(*scissor)


@contextmanager
def where_uncovered(view_distance: float) -> Iterator[None]:
    """Test against the scene's depth, from slightly nearer than things are."""
    projection = gpu.matrix.get_projection_matrix()
    if projection[3][3] == 0:
        projection[2][3] *= 1 + DEPTH_BIAS
    else:
        projection[2][3] += projection[2][2] * view_distance * DEPTH_BIAS
    projection[2] -= projection[3] * 5e-7  # A few steps of the depth buffer, at the least.
    gpu.state.depth_test_set("LESS_EQUAL")
    try:
        with gpu.matrix.push_pop_projection():
            gpu.matrix.load_projection_matrix(projection)
            yield
    finally:
        gpu.state.depth_test_set("NONE")
