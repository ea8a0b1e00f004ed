"""Whose rules a material is read by."""

from typing import NamedTuple

import bpy
from bpy.types import Depsgraph, Material


class Renderer(NamedTuple):
    """The default is for a viewport's geometry, whose materials are read as Cycles would.

    `override` is the material that the view layer puts in place of all others.
    """

    is_render: bool = False
    is_eevee: bool = False
    override: Material | None = None


def renderer_of(depsgraph: Depsgraph) -> Renderer:
    """Return the rules for the materials of what a depsgraph has evaluated."""
    if depsgraph.mode != "RENDER":
        return Renderer()
    is_eevee = depsgraph.scene.render.engine.startswith("BLENDER_EEVEE")
    override = depsgraph.view_layer_eval.material_override
    if is_eevee and bpy.app.version < (5, 0):  # Until then only Cycles follows the override.
        override = None
    return Renderer(True, is_eevee, override)
