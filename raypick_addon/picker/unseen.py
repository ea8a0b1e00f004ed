"""Which faces or objects can be seen, through views or from anywhere outside."""

from collections.abc import Sequence

import numpy as np

from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, OBJECT, Selection
from ..core.mesh.instances import InstanceSet
from ..core.mesh.numbering import ids_of
from ..core.mesh.taken import TakenElements, TakenObjects
from ..core.mesh.welding import Welded
from ..core.numeric.arrays import Ints, Mask, expand
from ..core.numeric.progress import Task, scaled
from ..core.visibility.from_outside import EscapeSearch
from ..scene.owners import Owner, Targets
from .pipeline import Picker, Region, regions_of

MAX_QUALITY = 100
MAX_MARGIN = 1000
# Rounds of rays along the normals, from so many triangles of each object, before the full search.
FIRST_ROUNDS = 8, 256
# For each step of quality: the most triangles that the search of objects takes rays from.
MAX_TRIANGLES = 1 << 18


def all_ids(instances: InstanceSet, numbers: Ints) -> Ints:
    """Return the ids of all the triangles of some instances."""
    sizes = instances.sizes[numbers]
    member, triangles = expand(np.zeros_like(sizes), sizes)
    return ids_of(numbers[member], triangles)


def _usable(instances: InstanceSet) -> Ints:
    return np.flatnonzero(instances.placements.is_usable[: instances.count])


class FaceVisibility:
    """Starts with no face seen, and adds what each look finds."""

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self._numbers = _usable(targets.instances)
        self._seen = TakenElements(targets.instances, self._numbers)
        self._in_doubt = np.zeros_like(self._seen.flags)

    def include(self, faces: dict[int, Ints]) -> None:
        """Count some faces as seen. They are given by instance."""
        self._seen.include(faces)

    def look_from_outside(self, quality: int) -> Task[None]:
        """Search for rays that escape. What the budget leaves unresolved is in doubt."""
        instances = self.targets.instances
        search = EscapeSearch(instances, all_ids(instances, self._numbers), self._seen, quality)
        self._in_doubt = yield from search.run()

    def look_through_all(self, views: Sequence[View]) -> Task[None]:
        for done, view in enumerate(views):
            look = faces_in_view(Picker(self.targets, view))
            self.include((yield from scaled(look, done / len(views), 1 / len(views))).indices)

    def unseen(self, margin: int) -> Task[Selection]:
        """Find what is neither seen nor in doubt, nor within `margin` rings of faces of that."""
        ids = all_ids(self.targets.instances, self._numbers)
        labels = self._seen.labels(ids)
        is_kept = self._seen.flags | self._in_doubt
        if margin:
            welded = Welded(self.targets.instances, ids)
            for done in range(margin):
                yield done / margin
                is_kept[-1] = False  # Faces with no original spare none.
                is_kept[labels[welded.touching(is_kept[labels])]] = True
        is_unseen = np.zeros_like(is_kept)
        is_unseen[labels] = True  # A hidden face has no triangle.
        return Selection(FACE, self._seen.by_instance(is_unseen & ~is_kept))

    @property
    def doubt_count(self) -> int:
        return int(np.count_nonzero(self._in_doubt))


def faces_in_view(picker: Picker) -> Task[Selection]:
    """Find every face that shows anywhere in a view."""
    region = Region(picker, FACE, "TOUCH", through=False)
    return region.search([frustum_of(picker.view).frame()])


def objects_in_view(picker: Picker) -> Task[Selection]:
    """Find an instance of every object that shows anywhere in a view."""
    regions = regions_of(picker, (OBJECT,), "TOUCH", through=False)
    found: dict[int, Ints] = {}
    for done, region in enumerate(regions):
        search = region.search([frustum_of(picker.view).frame()])
        found |= (yield from scaled(search, done / len(regions), 1 / len(regions))).indices
    return Selection(OBJECT, found)


def objects_from_outside(targets: Targets, quality: int) -> Task[tuple[set[Owner], set[Owner]]]:
    """Find the objects from which a ray escapes, and those that the budget leaves in doubt."""
    instances, numbers = targets.instances, _usable(targets.instances)
    seen = TakenObjects(instances, targets.owner_numbers)
    in_all = MAX_TRIANGLES * quality
    in_doubt = np.zeros_like(seen.flags)
    for each in (*FIRST_ROUNDS, in_all):
        if not len(numbers := seen.open_instances(numbers)):
            break
        ids, is_partial = seen.spread(numbers, each, in_all)
        search = EscapeSearch(instances, ids, seen, quality)
        if each in FIRST_ROUNDS:
            yield from scaled(search.along_normals(), 0, 0)
        else:
            in_doubt = ((yield from search.run()) | is_partial) & ~seen.flags

    def owners_of(flags: Mask) -> set[Owner]:
        return {targets.owners[number] for number in seen.by_instance(flags)}

    return owners_of(seen.flags), owners_of(in_doubt)
