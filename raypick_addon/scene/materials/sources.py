"""The shader nodes that have no inputs, and tell of the point being shaded, as expressions.

Each function takes a node, the name of the output that is wanted, and the renderer.
"""

from collections.abc import Callable
from typing import Any

from bpy import types
from bpy.types import Node

from ...core.mesh.materials import BACKFACING
from ...core.numeric.arrays import Floats
from ..objects.attributes import GENERATED, NORMAL, RENDER_COLOR, RENDER_UV, STORED_NORMAL
from .expressions import ALPHA, RGB, Expression, UnreadableError, attribute, constant, mean
from .renderer import Renderer

# In an Attribute node, Cycles takes these names for data of its own, whatever the mesh stores.
_CYCLES_NAMES = {"uv": RENDER_UV, "generated": GENERATED, "vertex_color": RENDER_COLOR}
_UNREADABLE_CYCLES_NAMES = {
    *("N", "Ng", "tangent", "tangent_sign", "undeformed", "undisplaced", "generated_transform"),
    *("motion_P", "motion_N", "particle", "pointiness", "random_per_island", "point_random"),
    *("curve_intercept", "curve_length", "curve_random", "ptex_face_id", "ptex_uv"),
    *("density", "color", "flame", "heat", "temperature", "velocity", "shadow_transparency"),
}


def default_uv() -> Expression:
    """Return the UV map that is active for rendering."""
    return attribute(RENDER_UV, RGB)


def _require_a_render(renderer: Renderer) -> None:
    """Only for a render does Blender always keep where the vertices were before they deformed."""
    if not renderer.is_render:
        raise UnreadableError("generated coordinates outside a render")


def _texture_coordinate(
    node: types.ShaderNodeTexCoord, output: str, renderer: Renderer
) -> Expression:
    if node.from_instancer:
        raise UnreadableError("From Instancer")
    if output == "UV":
        return default_uv()
    if output != "Generated":
        raise UnreadableError(f"the output {output}")
    _require_a_render(renderer)
    return attribute(GENERATED, RGB)


def _uv_map(node: types.ShaderNodeUVMap, _output: str, _renderer: Renderer) -> Expression:
    if node.from_instancer:
        raise UnreadableError("From Instancer")
    return attribute(node.uv_map or RENDER_UV, RGB)


def _color_attribute(
    node: types.ShaderNodeVertexColor, output: str, renderer: Renderer
) -> Expression:
    name = node.layer_name or RENDER_COLOR
    if output == "Alpha":
        return attribute(name, ALPHA, if_missing=1 if renderer.is_eevee else 0)
    return attribute(name, RGB)


def _attribute(node: types.ShaderNodeAttribute, output: str, renderer: Renderer) -> Expression:
    if node.attribute_type != "GEOMETRY":
        raise UnreadableError(f"the type {node.attribute_type}")
    name = STORED_NORMAL if node.attribute_name == NORMAL else node.attribute_name
    if not renderer.is_eevee:
        if name in _UNREADABLE_CYCLES_NAMES or name.endswith((".tangent", ".tangent_sign")):
            raise UnreadableError(f"the name {name!r}, which Cycles reserves")
        name = _CYCLES_NAMES.get(name, name)
    if name == GENERATED:
        _require_a_render(renderer)
    if output == "Alpha":
        return attribute(name, ALPHA, if_missing=1)
    value = attribute(name, RGB)
    if output in ("Color", "Vector"):
        return value

    def factor(lookup: Callable[[str], Floats]) -> Floats:
        """Cycles takes the first of two components, and otherwise the mean."""
        components = value.evaluate(lookup)
        is_first = len(lookup(name)) == 2 and not renderer.is_eevee
        return components[:1] if is_first else mean(components)

    return Expression(factor, value.attributes)


def _geometry(_node: Node, output: str, _renderer: Renderer) -> Expression:
    if output != "Backfacing":
        raise UnreadableError(f"the output {output}")
    return backfacing()


def backfacing() -> Expression:
    """Return 1 where the ray meets the back of a face, and otherwise 0."""
    return attribute(BACKFACING, slice(0, 1))


def _light_path(_node: Node, output: str, _renderer: Renderer) -> Expression:
    """Every ray counts as a camera ray."""
    if not output.startswith("Is "):
        raise UnreadableError(f"the output {output}")
    return constant(output == "Is Camera Ray")


# By the node's `type`.
READERS: dict[str, Callable[[Any, str, Renderer], Expression]] = {
    "ATTRIBUTE": _attribute,
    "LIGHT_PATH": _light_path,
    "NEW_GEOMETRY": _geometry,
    "TEX_COORD": _texture_coordinate,
    "UVMAP": _uv_map,
    "VERTEX_COLOR": _color_attribute,
}
