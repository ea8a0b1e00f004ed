"""All that a viewport shows, as it is drawn there, for Select Visible from the view."""

from bpy.types import Context

from ..core.mesh.instances import Occluders
from ..scene import depsgraphs
from ..scene.materials.images import Images
from ..scene.materials.viewport import seen_through
from ..scene.objects import solids
from ..scene.owners import Targets


def among_occluders(
    context: Context, own: Targets, of_objects: bool, others_hide: bool, see_through: bool
) -> Targets:
    """Return what a mode can pick, behind the solid objects that it cannot if `others_hide`.

    With `see_through`, glass and cut-outs hide nothing.
    """
    depsgraph = depsgraphs.of_viewport()
    parts, instances = [own], own.instances
    # The Retopology overlay brings occluders of its own.
    if others_hide or instances.count < len(instances.sizes):
        parts.append(solids.in_viewport(context, depsgraph, False if of_objects else None))
        offset = 0.0 if others_hide else instances.occluder_offset
        instances = instances.behind(Occluders(parts[1].instances, offset))
    if see_through:
        instances = seen_through(instances, parts, depsgraph, Images())
    return own._replace(instances=instances)
