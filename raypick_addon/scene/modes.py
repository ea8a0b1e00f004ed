"""One adapter for each mode of Blender that RayPick serves. No other file asks which mode it is."""

from bpy.types import Context

from .adapters.base import Mode as Mode
from .adapters.bones import ArmatureEditMode, PaintedPose, PoseMode
from .adapters.meshes import EditMode, FaceMask, VertexMask
from .adapters.objects import ObjectMode

# By Blender's name for the mode. Of several adapters, the first that is ready serves.
_ADAPTERS: dict[str, tuple[Mode, ...]] = {
    "EDIT_MESH": (EditMode(),),
    "OBJECT": (ObjectMode(),),
    "POSE": (PoseMode(),),
    "EDIT_ARMATURE": (ArmatureEditMode(),),
    "PAINT_WEIGHT": (FaceMask(), VertexMask(), PaintedPose()),
    "PAINT_VERTEX": (FaceMask(), VertexMask()),
    "PAINT_TEXTURE": (FaceMask(),),
}
# The adapter that says which tool each mode has, and where that goes in the toolbar.
DEFAULTS = {name: adapters[0] for name, adapters in _ADAPTERS.items()}


def name_of(context: Context) -> str:
    """Return Blender's name for the context's mode, to look its tools up or to notice a change."""
    return str(context.mode)


def is_served(context: Context) -> bool:
    return context.mode in _ADAPTERS


def of(context: Context) -> Mode:
    """Return the adapter of the context's mode, which must be one that `is_served`."""
    adapters = _ADAPTERS[context.mode]
    return next((each for each in adapters if each.is_ready(context)), adapters[0])
