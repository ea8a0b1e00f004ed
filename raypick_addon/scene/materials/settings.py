"""The settings of each node that the readers take into account.

A reader checks the values of the settings that it knows. One that it has never heard of, as a later
Blender may bring, must not be passed over in silence.
"""

from bpy.types import Node, ShaderNode

from .expressions import UnreadableError

# By the node's `type`. A type that is not here has no settings.
UNDERSTOOD = {
    "ATTRIBUTE": {"attribute_type", "attribute_name"},
    "CLAMP": {"clamp_type"},
    "COMBINE_COLOR": {"mode"},
    "MAPPING": {"vector_type"},
    "MAP_RANGE": {"clamp", "interpolation_type", "data_type"},
    "MATH": {"operation", "use_clamp"},
    "MIX": {"data_type", "factor_mode", "blend_type", "clamp_factor", "clamp_result"},
    # Only the compositor looks at `use_alpha`.
    "MIX_RGB": {"blend_type", "use_clamp", "use_alpha"},
    "SEPARATE_COLOR": {"mode"},
    # `object` affects only an output that is not read.
    "TEX_COORD": {"from_instancer", "object"},
    "TEX_IMAGE": {
        *("image", "texture_mapping", "projection", "interpolation", "extension"),
        # No renderer looks at the first. The others are for box projection and for sequences.
        *("color_mapping", "projection_blend", "image_user"),
    },
    "UVMAP": {"from_instancer", "uv_map"},
    "VALTORGB": {"color_ramp"},
    "VECT_MATH": {"operation"},
    "VERTEX_COLOR": {"layer_name"},
}


def require_understood(node: Node) -> None:
    """Raise `UnreadableError` if a setting that no reader knows is not at its default."""
    common = ShaderNode.bl_rna.properties
    for setting in node.bl_rna.properties:
        name = setting.identifier
        # Add-ons define their own properties at run time, and no render looks at those.
        if name in common or name in UNDERSTOOD.get(node.type, ()) or setting.is_runtime:
            continue
        if getattr(node, name) != getattr(setting, "default", None):
            raise UnreadableError(f"the setting {setting.name}")
