"""What Select Visible and Select Unseen look at in a viewport, and what may hide it."""

from bpy.types import Context

from ..core.geometry.view import View
from ..core.mesh.instances import Occluders
from ..core.numeric.progress import Task, scaled
from ..scene import depsgraphs, modes
from ..scene.cache import Targets
from ..scene.materials.images import Images
from ..scene.materials.viewport import seen_through
from ..scene.objects import solids
from .pipeline import Picker
from .unseen import FaceVisibility, ObjectVisibility, Visibility


class Survey:
    """The edited faces, or outside Edit Mode the objects that can be selected.

    With `others_hide`, the other solid objects occlude them. With `for_camera`, whatever is
    disabled in renders hides nothing. Objects count by their surfaces, or `as_drawn` by all that is
    drawn. With `see_through`, glass and cut-outs hide nothing.
    """

    def __init__(
        self,
        context: Context,
        for_camera: bool,
        others_hide: bool,
        see_through: bool,
        as_drawn: bool = False,
    ) -> None:
        self._images = Images() if see_through else None
        self._context = context
        self._is_of_faces = not modes.of(context).selects_objects
        self._for_camera = for_camera
        self._others_hide = others_hide
        self._as_drawn = as_drawn

    def start(self) -> Visibility:
        """Return a record in which nothing has been seen yet."""
        return (FaceVisibility if self._is_of_faces else ObjectVisibility)(self._targets())

    def look(self, found: Visibility, view: View, backfaces: bool = True) -> Task[None]:
        """Add to `found` what a view shows at the present frame."""
        present = self._targets()
        unrendered = []
        if self._for_camera and self._is_of_faces:
            rendered = solids.rendered_objects(self._context)
            uids = {ob.session_uid for ob in rendered}
            unrendered = [
                n for n, owner in enumerate(present.owners) if owner.session_uid not in uids
            ]
        fraction = 0.0
        if unrendered:  # The user is editing them, so they are judged, but they must hide no other.
            fraction = 0.5
            look = found.look_through(Picker(present, view, backfaces), unrendered)
            yield from scaled(look, 0, fraction)
            others = sorted(set(range(len(present.instances.sizes))).difference(unrendered))
            present = present._replace(instances=present.instances.only(others))
        yield from scaled(
            found.look_through(Picker(present, view, backfaces)), fraction, 1 - fraction
        )

    def _targets(self) -> Targets:
        context = self._context
        depsgraph = depsgraphs.of_viewport()
        if self._is_of_faces or self._as_drawn:
            own = modes.of(context).targets(context)
        else:
            own = solids.in_viewport(context, depsgraph, self._for_camera, selectable=True)
        parts, instances = [own], own.instances
        # The Retopology overlay brings occluders of its own.
        if self._others_hide or instances.count < len(instances.sizes):
            selectable = None if self._is_of_faces else False
            parts.append(solids.in_viewport(context, depsgraph, self._for_camera, selectable))
            offset = 0.0 if self._others_hide else instances.occluder_offset
            instances = instances.behind(Occluders(parts[1].instances, offset))
        if self._images:
            instances = seen_through(instances, parts, depsgraph, self._images)
        return own._replace(instances=instances)
