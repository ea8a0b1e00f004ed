"""The shader nodes that compute numbers, vectors and colours, as expressions.

Each function takes a node, the name of the output that is wanted, and a way to get its inputs. It
asks only for the inputs that it needs, so an unreadable branch that has no effect does no harm.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from bpy import types
from bpy.types import Node

from ...core.numeric.arrays import Floats
from .expressions import (
    ALPHA,
    RGB,
    Expression,
    UnreadableError,
    apply,
    constant,
    converted,
    mix,
    safe_divide,
    saturate,
)

T = TypeVar("T")
# Returns the value of a node's input, given its position or its identifier.
Inputs = Callable[[int | str], Expression]

_RAMP_STEPS = 256  # As Cycles tabulates a ramp.


def _wrapped(values: Floats, high: Floats, low: Floats) -> Floats:
    span = high - low
    return np.where(span != 0, values - span * np.floor((values - low) / span), low)


def _ping_pong(values: Floats, scale: Floats) -> Floats:
    return np.abs(_wrapped(values, scale, -scale))


# By operation: how many inputs it takes, and the function.
_MATH: dict[str, tuple[int, Callable[..., Floats]]] = {
    "ADD": (2, np.add),
    "SUBTRACT": (2, np.subtract),
    "MULTIPLY": (2, np.multiply),
    "DIVIDE": (2, safe_divide),
    "MULTIPLY_ADD": (3, lambda a, b, c: a * b + c),
    "MINIMUM": (2, np.minimum),
    "MAXIMUM": (2, np.maximum),
    "MODULO": (2, lambda a, b: np.where(b != 0, np.fmod(a, b), 0)),
    "ABSOLUTE": (1, np.abs),
    "FLOOR": (1, np.floor),
    "CEIL": (1, np.ceil),
    "FRACTION": (1, lambda a: a - np.floor(a)),
    "WRAP": (3, _wrapped),
}
_SCALAR_MATH = _MATH | {
    "FRACT": _MATH["FRACTION"],
    "PINGPONG": (2, _ping_pong),
    "POWER": (2, lambda a, b: np.nan_to_num(a**b)),
    "SQRT": (1, lambda a: np.sqrt(np.maximum(a, 0))),
    "ROUND": (1, lambda a: np.floor(a + 0.5)),
    "LESS_THAN": (2, np.less),
    "GREATER_THAN": (2, np.greater),
    "COMPARE": (3, lambda a, b, c: np.abs(a - b) <= np.maximum(c, 1e-5)),
}
_BLENDS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "MIX": lambda _a, b: b,
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "SCREEN": lambda a, b: 1 - (1 - a) * (1 - b),
}


def _supported(table: dict[str, T], key: str) -> T:
    """Return the entry of a table, or raise `UnreadableError` if it has none."""
    if key not in table:
        raise UnreadableError(f"the option {key}")
    return table[key]


def _clamped(value: Expression, is_clamped: bool) -> Expression:
    return apply(saturate, value) if is_clamped else value


def _value(node: Any, _output: str, _inputs: Inputs) -> Expression:
    return constant(node.outputs[0].default_value)


def _math(node: types.ShaderNodeMath, _output: str, inputs: Inputs) -> Expression:
    count, function = _supported(_SCALAR_MATH, node.operation)
    return _clamped(apply(function, *map(inputs, range(count))), node.use_clamp)


def _vector_math(node: types.ShaderNodeVectorMath, _output: str, inputs: Inputs) -> Expression:
    if node.operation == "SCALE":
        return apply(np.multiply, inputs(0), inputs("Scale"))
    count, function = _supported(_MATH, node.operation)
    return apply(function, *map(inputs, range(count)))


def _blend(kind: str, factor: Expression, first: Expression, second: Expression) -> Expression:
    function = _supported(_BLENDS, kind)
    return apply(lambda f, a, b: mix(f, a, function(a, b)), factor, first, second)


def _mix(node: types.ShaderNodeMix, _output: str, inputs: Inputs) -> Expression:
    suffix = _supported({"FLOAT": "Float", "VECTOR": "Vector", "RGBA": "Color"}, node.data_type)
    is_per_axis = node.data_type == "VECTOR" and node.factor_mode == "NON_UNIFORM"
    factor = _clamped(inputs("Factor_Vector" if is_per_axis else "Factor_Float"), node.clamp_factor)
    is_color = node.data_type == "RGBA"
    kind = node.blend_type if is_color else "MIX"
    blended = _blend(kind, factor, inputs(f"A_{suffix}"), inputs(f"B_{suffix}"))
    return _clamped(blended, is_color and node.clamp_result)


def _mix_rgb(node: types.ShaderNodeMixRGB, _output: str, inputs: Inputs) -> Expression:
    blended = _blend(node.blend_type, apply(saturate, inputs(0)), inputs(1), inputs(2))
    return _clamped(blended, node.use_clamp)


def _invert(_node: Node, _output: str, inputs: Inputs) -> Expression:
    return apply(lambda factor, color: mix(factor, color, 1 - color), inputs(0), inputs(1))


def _clamp(node: types.ShaderNodeClamp, _output: str, inputs: Inputs) -> Expression:
    low = inputs(1)
    high = inputs(2)
    if node.clamp_type == "RANGE":
        low, high = apply(np.minimum, low, high), apply(np.maximum, low, high)
    return apply(np.minimum, apply(np.maximum, inputs(0), low), high)


def _map_range(node: types.ShaderNodeMapRange, _output: str, inputs: Inputs) -> Expression:
    if (node.data_type, node.interpolation_type) != ("FLOAT", "LINEAR"):
        raise UnreadableError("a Map Range that is not linear or not of numbers")
    value, from_low, from_high, to_low, to_high = map(inputs, range(5))
    factor = apply(
        lambda v, low, high: safe_divide(v - low, high - low), value, from_low, from_high
    )
    return apply(mix, _clamped(factor, node.clamp), to_low, to_high)


def _color_ramp(node: types.ShaderNodeValToRGB, output: str, inputs: Inputs) -> Expression:
    places = np.linspace(0, 1, _RAMP_STEPS + 1)
    table = np.array([node.color_ramp.evaluate(place) for place in places]).T
    table = table[ALPHA if output == "Alpha" else RGB]
    if node.color_ramp.interpolation == "CONSTANT":
        steps = apply(lambda factor: saturate(np.nan_to_num(factor)) * _RAMP_STEPS, inputs(0))
        return apply(lambda step: table[:, step[0].astype(int)], steps)
    return apply(lambda f: np.array([np.interp(f[0], places, row) for row in table]), inputs(0))


def _separate(node: Node, output: str, inputs: Inputs) -> Expression:
    if (mode := getattr(node, "mode", "RGB")) != "RGB":
        raise UnreadableError(f"the mode {mode}")
    row = [socket.identifier for socket in node.outputs].index(output)
    return apply(lambda values: values[row : row + 1], inputs(0))


def _combine(node: Node, _output: str, inputs: Inputs) -> Expression:
    if (mode := getattr(node, "mode", "RGB")) != "RGB":
        raise UnreadableError(f"the mode {mode}")
    return apply(lambda *rows: np.vstack(np.broadcast_arrays(*rows)), *map(inputs, range(3)))


def _rgb_to_bw(_node: Node, _output: str, inputs: Inputs) -> Expression:
    return converted(inputs(0), "RGBA", "VALUE")


def _mapping(node: types.ShaderNodeMapping, _output: str, inputs: Inputs) -> Expression:
    return _mapped(node.vector_type, *map(inputs, ("Vector", "Location", "Rotation", "Scale")))


def texture_mapped(mapping: types.TexMapping, vector: Expression) -> Expression:
    """Apply the Texture Mapping that a texture node has in the sidebar."""
    if mapping.use_min or mapping.use_max:
        raise UnreadableError("the limits of its Texture Mapping")
    axes = mapping.mapping_x, mapping.mapping_y, mapping.mapping_z
    if axes != ("X", "Y", "Z"):
        swizzle = np.array([[axis == name for name in "XYZ"] for axis in axes], float)
        vector = apply(lambda values: swizzle @ values, vector)
    placement = mapping.translation[:], mapping.rotation[:], mapping.scale[:]
    if placement == ((0, 0, 0), (0, 0, 0), (1, 1, 1)):
        return vector
    return _mapped(mapping.vector_type, vector, *map(constant, placement))


def _mapped(
    kind: str, vector: Expression, location: Expression, rotation: Expression, scale: Expression
) -> Expression:
    if kind == "TEXTURE":  # The inverse of "POINT".
        moved = apply(np.subtract, vector, location)
        return apply(
            safe_divide, apply(lambda v, a: _rotated(v, -a, (2, 1, 0)), moved, rotation), scale
        )
    if kind not in ("POINT", "VECTOR"):
        raise UnreadableError(f"a mapping of the type {kind}")
    turned = apply(lambda v, s, angles: _rotated(v * s, angles, (0, 1, 2)), vector, scale, rotation)
    return apply(np.add, turned, location) if kind == "POINT" else turned


def _rotated(vectors: Floats, angles: Floats, axes: tuple[int, ...]) -> Floats:
    rows = list(vectors)
    for axis in axes:
        a, b = (axis + 1) % 3, (axis + 2) % 3
        cosine = np.cos(angles[axis])
        sine = np.sin(angles[axis])
        rows[a], rows[b] = rows[a] * cosine - rows[b] * sine, rows[a] * sine + rows[b] * cosine
    return np.array(np.broadcast_arrays(*rows))


# By the node's `type`. settings.py lists the settings that each of these takes into account.
READERS: dict[str, Callable[[Any, str, Inputs], Expression]] = {
    "CLAMP": _clamp,
    "COMBINE_COLOR": _combine,
    "COMBXYZ": _combine,
    "INVERT": _invert,
    "MAPPING": _mapping,
    "MAP_RANGE": _map_range,
    "MATH": _math,
    "MIX": _mix,
    "MIX_RGB": _mix_rgb,
    "RGB": _value,
    "RGBTOBW": _rgb_to_bw,
    "SEPARATE_COLOR": _separate,
    "SEPXYZ": _separate,
    "VALTORGB": _color_ramp,
    "VALUE": _value,
    "VECT_MATH": _vector_math,
}
