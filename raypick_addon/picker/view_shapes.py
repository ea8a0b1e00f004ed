"""Putting in the shapes that depend on the view: image empties, and the cones of spot lights."""

from typing import NamedTuple

import numpy as np

from ..core.geometry.view import View, frustum_of
from ..core.mesh.instances import InstanceSet
from ..core.numeric.arrays import Ints
from ..scene.objects.figures import ViewDependent
from ..scene.owners import Targets


class _InView(NamedTuple):
    view: View
    targets: Targets

    @property
    def nbytes(self) -> int:
        return self.targets.instances.nbytes


def in_view(targets: Targets, view: View) -> Targets:
    """Return the targets as this view shows them. That is the same object until either changes."""
    instances = targets.instances
    numbers = instances.derived.get("view dependent", lambda: _view_dependent(instances))
    if not len(numbers):
        return targets
    known: _InView | None = instances.derived.find("in view")
    if known is None or known.view is not view or known.targets.owners is not targets.owners:
        shapes = {}
        for number in numbers.tolist():
            shape = instances.distinct_meshes[instances.mesh_numbers[number]]
            assert isinstance(shape, ViewDependent)
            shapes[number] = shape.seen_in(frustum_of(view), instances.matrices[number])
        seen = targets._replace(instances=instances.with_meshes(shapes))
        known = instances.derived.keep("in view", _InView(view, seen))
    return known.targets


def _view_dependent(instances: InstanceSet) -> Ints:
    flags = np.array([isinstance(mesh, ViewDependent) for mesh in instances.distinct_meshes], bool)
    is_finite = np.isfinite(instances.matrices).all(axis=(1, 2)) if flags.any() else False
    return np.flatnonzero(flags[instances.mesh_numbers] & is_finite)
