"""Which modifiers Blender runs in Edit Mode, and where among them the cage ends.

Blender times each one that it runs, and so tells us which it skips, whatever the reason. But a
deformer on a few vertices can be done within one tick of the clock, and then looks skipped too.
"""

from typing import NamedTuple

from bpy.types import Depsgraph, Modifier, Object

from ..reading import mesh_of
from . import stand_ins

# These cannot map their result back to the edit mesh, so no later modifier is on the cage.
ENDS_THE_CAGE = {
    "BEVEL",
    "BOOLEAN",
    "OCEAN",
    "REMESH",
    "SCREW",
    "SKIN",
    "UV_WARP",
    "WIREFRAME",
}
KEEPS_ELEMENTS = {
    *("ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM"),
    *("LAPLACIANSMOOTH", "LATTICE", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM"),
    *("SMOOTH", "SURFACE_DEFORM", "WARP", "WAVE", "WEIGHTED_NORMAL"),
}
# Blender skips these in Edit Mode, whatever their settings.
_NOT_IN_EDIT_MODE = {
    *("BUILD", "CLOTH", "COLLISION", "DECIMATE", "DYNAMIC_PAINT", "EXPLODE", "FLUID", "MULTIRES"),
    *("MESH_SEQUENCE_CACHE", "PARTICLE_SYSTEM", "SOFT_BODY", "SURFACE", "VOLUME_TO_MESH"),
}
# Others make a new mesh whenever they change the surface, which takes many ticks.
_CAN_BE_INSTANT = KEEPS_ELEMENTS | {f"VERTEX_WEIGHT_{way}" for way in ("EDIT", "MIX", "PROXIMITY")}
# In seconds: what Blender's clock shows for a modifier that it has not run.
NO_TIME = 0.0


class Stack(NamedTuple):
    """The original modifiers that may have an effect. The first `on_cage` make the cage."""

    running: list[Modifier]
    on_cage: int
    has_shape_keys: bool

    @property
    def cage(self) -> list[Modifier]:
        return self.running[: self.on_cage]


def _was_timed(modifier: Modifier) -> bool:
    return bool(modifier.execution_time > NO_TIME)


def _runs_alone(ob: Object, depsgraph: Depsgraph, name: str) -> bool:
    """Return whether Blender runs a modifier, by timing it alone on a stand-in.

    The time of a first modifier includes a copy of the mesh, so it is never zero.
    """
    with stand_ins.evaluated([stand_ins.Request(ob, depsgraph, [name])]) as [copy]:
        return _was_timed(copy.modifiers[0])


def stack_of(ob: Object, depsgraph: Depsgraph) -> Stack:
    """Return the modifiers that Blender runs on an edited object, and where its cage ends."""
    modifiers = ob.evaluated_get(depsgraph).modifiers
    shown = [each for each in modifiers if each.show_viewport and each.show_in_editmode]
    shown = [each for each in shown if each.type not in _NOT_IN_EDIT_MODE]
    rows = [(each.name, each.type, each.show_on_cage, _was_timed(each)) for each in shown]
    running: list[Modifier] = []
    on_cage, has_ended = 0, False
    for place, (name, kind, is_on_cage, has_run) in enumerate(rows):
        if kind in ENDS_THE_CAGE:
            moves_the_end = any(later[2] for later in rows[place + 1 :])
        else:  # It would take others onto the cage.
            moves_the_end = is_on_cage and on_cage < len(running)
        if not has_run and kind in _CAN_BE_INSTANT and not moves_the_end:
            has_run = True  # If Blender skips it, so does a stand-in.
        elif not has_run and moves_the_end and not has_ended:
            has_run = _runs_alone(ob, depsgraph, name)
        if has_run:
            running.append(ob.modifiers[name])
            has_ended |= kind in ENDS_THE_CAGE
            on_cage = len(running) if is_on_cage and not has_ended else on_cage
    return Stack(running, on_cage, bool(mesh_of(ob).shape_keys and ob.use_shape_key_edit_mode))
