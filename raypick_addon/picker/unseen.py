"""Which faces or objects can be seen, through views or from anywhere outside."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, OBJECT, Selection
from ..core.mesh.numbering import ids_of
from ..core.mesh.taken import TakenElements, TakenObjects
from ..core.mesh.welding import Welded
from ..core.numeric.arrays import Ints, expand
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


class Findings(NamedTuple):
    """What is seen and what is in doubt. It holds no geometry, and so outlasts an undo."""

    seen: Any
    in_doubt: Any


class Visibility(ABC):
    """Starts with nothing seen, and adds what each look finds."""

    findings: Findings

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        instances = targets.instances
        self._numbers: Ints = np.flatnonzero(instances.placements.is_usable[: instances.count])

    @abstractmethod
    def look_from_outside(self, quality: int) -> Task[None]:
        """Search for rays that escape. What the budget leaves unresolved is in doubt."""

    @abstractmethod
    def look_through(self, picker: Picker, only: Sequence[int] | None = None) -> Task[None]:
        """Add all that a view shows, of those instances or of all.

        The picker's targets may be the same objects at another frame.
        """

    @abstractmethod
    def seen(self) -> Selection: ...

    @abstractmethod
    def unseen(self, margin: int) -> Task[Selection]:
        """Find what is neither seen nor in doubt, nor within `margin` rings of faces of that."""

    @property
    @abstractmethod
    def doubt_count(self) -> int: ...

    def look_through_all(self, views: Sequence[View]) -> Task[None]:
        for done, view in enumerate(views):
            look = self.look_through(Picker(self.targets, view))
            yield from scaled(look, done / len(views), 1 / len(views))


class FaceVisibility(Visibility):
    """Its findings are a flag for each face."""

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self._seen = TakenElements(targets.instances, self._numbers)
        self.findings = Findings(self._seen.flags, np.zeros_like(self._seen.flags))

    def _all_ids(self) -> Ints:
        sizes = self.targets.instances.sizes[self._numbers]
        member, triangles = expand(np.zeros_like(sizes), sizes)
        return ids_of(self._numbers[member], triangles)

    def look_from_outside(self, quality: int) -> Task[None]:
        search = EscapeSearch(self.targets.instances, self._all_ids(), self._seen, quality)
        self.findings.in_doubt[:] = yield from search.run()

    def look_through(self, picker: Picker, only: Sequence[int] | None = None) -> Task[None]:
        region = Region(picker, FACE, "TOUCH", through=False)
        found = (yield from region.search([frustum_of(picker.view).frame()])).indices
        self._seen.include(found if only is None else {n: found[n] for n in only if n in found})

    def seen(self) -> Selection:
        return Selection(FACE, self._seen.by_instance(self.findings.seen))

    def unseen(self, margin: int) -> Task[Selection]:
        ids = self._all_ids()
        labels = self._seen.labels(ids)
        is_kept = self.findings.seen | self.findings.in_doubt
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
        return int(np.count_nonzero(self.findings.in_doubt))


class ObjectVisibility(Visibility):
    """Its findings are sets of owners."""

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self.findings = Findings(set(), set())

    def look_from_outside(self, quality: int) -> Task[None]:
        instances, numbers = self.targets.instances, self._numbers
        seen = TakenObjects(instances, self.targets.owner_numbers)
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
        for found, flags in zip(self.findings, (seen.flags, in_doubt), strict=True):
            found.update(self.targets.owners[number] for number in seen.by_instance(flags))

    def look_through(self, picker: Picker, only: Sequence[int] | None = None) -> Task[None]:
        regions = regions_of(picker, (OBJECT,), "TOUCH", through=False)
        for done, region in enumerate(regions):
            search = region.search([frustum_of(picker.view).frame()])
            found = (yield from scaled(search, done / len(regions), 1 / len(regions))).indices
            numbers = found if only is None else set(only) & set(found)
            self.findings.seen.update(picker.targets.owners[number] for number in numbers)

    def _selection(self, owners: set[Owner], numbers: Ints) -> Selection:
        """Name each of those owners by its first instance among the numbers."""
        _, firsts = np.unique(self.targets.owner_numbers[numbers], return_index=True)
        found = [n for n in numbers[firsts].tolist() if self.targets.owners[n] in owners]
        return Selection(OBJECT, dict.fromkeys(found, np.zeros(1, np.int64)))

    def seen(self) -> Selection:
        return self._selection(self.findings.seen, np.arange(self.targets.instances.count))

    def unseen(self, margin: int) -> Task[Selection]:
        """Objects have no margin."""
        yield 0
        owners = set(self.targets.distinct_owners) - self.findings.seen - self.findings.in_doubt
        return self._selection(owners, self._numbers)

    @property
    def doubt_count(self) -> int:
        return len(self.findings.in_doubt)
