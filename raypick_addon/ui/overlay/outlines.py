"""Outlining a mask on the screen, which gives an object one clean line as Blender's own has.

The mask's red marks where the object is, and its green where it also shows. A pixel is on the
outline if it is outside the object and near a part that shows.
"""

from functools import cache

import gpu
from gpu.types import GPUShaderCreateInfo, GPUStageInterfaceInfo, GPUTexture
from gpu_extras.batch import batch_for_shader

from ...core.numeric.arrays import Floats
from .drawing import Rgba

COVERED: Rgba = (1.0, 0.0, 0.0, 1.0)
SHOWING: Rgba = (1.0, 1.0, 0.0, 1.0)

_VERTEX = """
void main() {
    pixel = pos;
    gl_Position = vec4(2.0 * pos / size - 1.0, 0.0, 1.0);
}
"""
# Two rings of samples, since one would step over a part that is thinner than the line.
_FRAGMENT = """
void main() {
    float outside = 1.0 - texture(mask, pixel / size).r;
    float sum = 0.0;
    for (int i = 0; i < 12; i++) {
        vec2 direction = vec2(cos(float(i) * 0.5235988), sin(float(i) * 0.5235988));
        sum += texture(mask, (pixel + direction * width) / size).g;
        sum += texture(mask, (pixel + direction * width * 0.5) / size).g;
    }
    float dash = period > 0.0 ? step(fract((pixel.x + 0.41 * pixel.y) / period), 0.6) : 1.0;
    result = vec4(color.rgb, color.a * outside * dash * min(0.6 * sum, 1.0));
}
"""


@cache
def _shader() -> gpu.types.GPUShader:
    interface = GPUStageInterfaceInfo("raypick_outline")  # type: ignore[call-arg]
    interface.smooth("VEC2", "pixel")
    info = GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "pos")
    info.vertex_out(interface)
    info.sampler(0, "FLOAT_2D", "mask")
    info.push_constant("VEC4", "color")
    info.push_constant("VEC2", "size")
    info.push_constant("FLOAT", "width")
    info.push_constant("FLOAT", "period")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)


def draw(mask: GPUTexture, bounds: Floats, color: Rgba, width: float, period: float = 0) -> None:
    """Outline a mask that lies within (low or high, x y) bounds. A `period` makes dashes."""
    (left, bottom), (right, top) = (
        (bounds[0] - width - 1).tolist(),
        (bounds[1] + width + 1).tolist(),
    )
    shader = _shader()
    shader.bind()
    shader.uniform_sampler("mask", mask)
    shader.uniform_float("color", color)
    shader.uniform_float("size", (mask.width, mask.height))
    shader.uniform_float("width", width)
    shader.uniform_float("period", period)
    corners = [(left, bottom), (right, bottom), (left, top), (right, top)]
    batch_for_shader(shader, "TRI_STRIP", {"pos": corners}).draw(shader)


def forget_shader() -> None:
    _shader.cache_clear()
