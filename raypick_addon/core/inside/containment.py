"""Whether points are inside a scene: where the winding number of all its surfaces exceeds a half.

Objects count as if they were joined. Only a mesh that needs tidying, and has so many instances that
their copies would not fit in memory, is judged in each instance alone.
"""

from hashlib import sha256
from typing import NamedTuple

import numpy as np

from ..mesh.closed_parts import in_closed_parts
from ..mesh.instances import InstanceSet
from ..numeric.arrays import Floats, Ints, Mask, gather, product
from ..trace.box_distance import BoxDistance
from ..trace.walk import instances_met
from .winding import NEGATIVE, Winding

# A closed part needs no tidying if its volume is this fraction of the magnitudes that are summed.
# Less may come of faces that are doubled back to back, and split along different diagonals.
PLAIN_VOLUME = 0.1
# The most triangles that are copied for the second and later instances of meshes.
MAX_COPIES = 1 << 21


class _Kept(NamedTuple):
    """A winding with a digest of its scene. A mesh keeps it, and so it outlasts one call."""

    digest: bytes
    winding: Winding

    @property
    def nbytes(self) -> int:
        return self.winding.nbytes


class Solid:
    """The inside of a scene. Making it tidies the surfaces, unless an earlier one has done so."""

    def __init__(self, instances: InstanceSet) -> None:
        usable: Ints = np.flatnonzero(instances.placements.is_usable)
        untidy = usable[~_are_plain(instances, usable)]
        scattered = _scattered(instances, untidy)
        self._scattered = instances.only(scattered) if len(scattered) else None
        self._alone: dict[int, Solid] = {}
        if len(scattered):
            usable, untidy = (np.setdiff1d(each, scattered) for each in (usable, untidy))
            instances = instances.only(usable)
        self._instances = instances
        boxes = instances.boxes[:, usable]
        self._low = boxes[:3].min(axis=1, initial=np.inf, keepdims=True)
        self._high = boxes[3:].max(axis=1, initial=-np.inf, keepdims=True)
        self._winding = _winding_of(instances, untidy)

    def contains(self, points: Floats, closed_only: bool = False) -> Mask:
        """Return whether each of the (3, n) world points is inside, or inside a closed shell.

        A sheet such as the ground takes up to a half from the winding number of all that stands on
        it. So what a closed shell holds is inside whatever the sheets add.
        """
        is_inside = np.zeros(points.shape[1], bool)
        near = np.flatnonzero(((points >= self._low) & (points <= self._high)).all(axis=0))
        closed, holed, sheets = self._winding.by_kind(
            self._instances, gather(points, near), closed_only
        )
        total = closed + holed + sheets
        is_inside[near] = (closed > 0) & (closed + holed > 0.5)
        # A closed surface that passes through itself can turn a pocket inside out.
        is_inside[near] |= (closed < 0) & (total < NEGATIVE)
        if not closed_only:
            is_inside[near] |= total > 0.5
        if self._scattered:
            is_inside[self._in_scattered(self._scattered, points, closed_only)] = True
        return is_inside

    def _in_scattered(self, instances: InstanceSet, points: Floats, closed_only: bool) -> Ints:
        """Return those of the points that are inside one of the instances that are judged alone."""
        rows = np.arange(points.shape[1], dtype=np.int32)
        found: list[Ints] = [rows[:0]]

        def within_boxes(_box: Floats) -> BoxDistance:
            return BoxDistance(points, np.ones((3, 1)), np.zeros(len(rows)), rows)

        for visitors, numbers in instances_met(instances, rows, within_boxes):
            for mesh, where in instances.by_mesh(numbers):
                if mesh.serial not in self._alone:
                    self._alone[mesh.serial] = Solid(InstanceSet([mesh], np.eye(4)))
                inverses, locations = instances.placements.inverses(numbers[where])
                local = product(inverses, gather(points, visitors[where]) - locations)
                found.append(visitors[where][self._alone[mesh.serial].contains(local, closed_only)])
        return np.concatenate(found)


def _are_plain(instances: InstanceSet, numbers: Ints) -> Mask:
    """Flag those of some usable instances whose parts are all closed and face outwards."""
    placed = instances.placements
    is_plain = np.empty(len(numbers), bool)
    for pool, where in placed.by_pool(numbers):
        members = np.logical_and.reduceat(
            in_closed_parts(pool.mesh, PLAIN_VOLUME), pool.starts[:-1]
        )
        is_plain[where] = members[placed.slots[numbers[where]]]
    return is_plain


def _scattered(instances: InstanceSet, numbers: Ints) -> Ints:
    """Return those of some instances whose meshes are repeated most, until the others would fit."""
    meshes = instances.mesh_numbers[numbers]
    sizes = np.array([mesh.count for mesh in instances.distinct_meshes], np.int64)
    copies = sizes * np.maximum(np.bincount(meshes, minlength=len(sizes)) - 1, 0)
    order = copies.argsort(kind="stable")
    is_scattered = np.isin(meshes, order[np.cumsum(copies[order], dtype=np.int64) > MAX_COPIES])
    # One that is scaled flat has a mesh of its own already, and no inverse.
    return numbers[is_scattered & ~instances.placements.has_own_mesh[numbers]]


def _winding_of(instances: InstanceSet, untidy: Ints) -> Winding:
    """Return the winding of a scene, which is the last one again if nothing has changed."""
    if not len(untidy):
        return Winding(instances, untidy)
    serials = np.array([mesh.serial for mesh in instances.distinct_meshes])
    digest = sha256(
        serials[instances.mesh_numbers].tobytes() + instances.matrices.tobytes()
    ).digest()
    derived = instances.distinct_meshes[instances.mesh_numbers[untidy[0]]].derived
    kept: _Kept | None = derived.find("winding")
    if kept is None or kept.digest != digest:
        kept = derived.keep("winding", _Kept(digest, Winding(instances, untidy)))
    return kept.winding
