"""What Select Visible and Select Unseen look at in a viewport, and what may hide it."""

from typing import NamedTuple

import numpy as np
from bpy.types import Context
from numpy.typing import ArrayLike

from ..core.geometry.view import View, frustum_of
from ..core.mesh.instances import Occluders
from ..core.numeric.progress import Task, scaled
from ..scene import depsgraphs, modes
from ..scene.materials.images import Images
from ..scene.materials.viewport import seen_through
from ..scene.objects import solids
from ..scene.owners import Targets
from .pipeline import Picker
from .unseen import FaceVisibility, ObjectVisibility, Visibility


class _Look(NamedTuple):
    """A view, what it looks at, and the numbers of the instances there that do not render."""

    view: View
    targets: Targets
    unrendered: list[int]

    def repeats(self, other: "_Look") -> bool:
        """Return whether this must find the same as the other, as when nothing has moved."""
        ours, theirs = self.targets.instances, other.targets.instances
        if ours.alpha_test or theirs.alpha_test:  # A material may be animated.
            return False
        arrays: list[tuple[ArrayLike, ArrayLike]] = [
            (self.view.view_matrix, other.view.view_matrix),
            (self.view.projection_matrix, other.view.projection_matrix),
            ((self.view.width, self.view.height), (other.view.width, other.view.height)),
            (ours.matrices, theirs.matrices),
            (ours.mesh_numbers, theirs.mesh_numbers),
            (self.unrendered, other.unrendered),
        ]
        return (
            ours.distinct_meshes == theirs.distinct_meshes
            and self.targets.distinct_owners == other.targets.distinct_owners
            and all(np.array_equal(one, another) for one, another in arrays)
        )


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
        self._last_look: _Look | None = None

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
        frustum_of(view)  # A panorama gets its error before anything else asks for a matrix.
        this_look = _Look(view, present, unrendered)
        if self._last_look and this_look.repeats(self._last_look):
            return
        self._last_look = this_look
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
