"""What a search has found so far, as a table of flags.

Searches find primitives, but users select elements or objects. So each primitive has a label, which
is the index of the flag of the face or the object that it belongs to. Once that flag is set, the
search skips all other primitives with the same label.
"""

from abc import ABC, abstractmethod

import numpy as np

from ..numeric.arrays import Ints, Mask, expand, gather, run_starts, sort_order
from .instances import InstanceSet
from .numbering import ids_of, instance_of
from .triangles import NO_FACE


class Taken(ABC):
    """A flag for each thing that can be taken.

    The last flag stands for all that the search does not ask about, such as occluders. It is set
    from the start, so that no work is spent on them.
    """

    def __init__(self, count: int) -> None:
        self.flags = np.zeros(count + 1, bool)
        self.flags[count] = True

    @abstractmethod
    def labels(self, ids: Ints) -> Ints:
        """Return the index of each primitive's flag."""

    @abstractmethod
    def by_instance(self, flags: Mask) -> dict[int, Ints]:
        """Return what is flagged as sorted elements, by the number of their instance."""

    def add(self, ids: Ints) -> None:
        """Set the flag of whatever each of these primitives belongs to."""
        self.flags[self.labels(ids)] = True

    def lacks(self, ids: Ints) -> Mask:
        """Return, for each primitive, whether its flag is still unset."""
        return np.asarray(~gather(self.flags, self.labels(ids)))


class TakenElements(Taken):
    """A flag for each element of some pickable instances, given as rising numbers."""

    def __init__(self, instances: InstanceSet, numbers: Ints) -> None:
        self._instances = instances
        self._numbers = numbers
        limits = np.array([mesh.element_limit for mesh in instances.distinct_meshes], np.int64)
        counts = limits[instances.mesh_numbers[numbers]]
        self._starts = np.append(0, np.cumsum(counts, dtype=np.int64))
        super().__init__(int(self._starts[-1]))
        self._first_labels = np.full(len(instances.sizes), self._starts[-1])
        self._first_labels[numbers] = self._starts[:-1]

    def labels(self, ids: Ints) -> Ints:
        """Return the index of the flag of each primitive's element."""
        elements = self._instances.elements(ids)
        last = self._starts[-1]
        labels = np.minimum(gather(self._first_labels, instance_of(ids)) + elements, last)
        labels[elements == NO_FACE] = last
        return np.asarray(labels)

    def include(self, found: dict[int, Ints]) -> None:
        """Take elements that are given by instance, as far as each instance has them."""
        for place, number in enumerate(self._numbers.tolist()):
            if number in found:
                own = self.flags[self._starts[place] : self._starts[place + 1]]
                own[found[number][found[number] < len(own)]] = True

    def by_instance(self, flags: Mask) -> dict[int, Ints]:
        """Return the flagged elements of every instance, sorted and perhaps none."""
        labels = np.flatnonzero(flags[:-1])
        bounds = labels.searchsorted(self._starts)
        labels -= np.repeat(self._starts[:-1], np.diff(bounds))
        spans = zip(self._numbers.tolist(), bounds.tolist(), bounds[1:].tolist(), strict=False)
        return {number: labels[start:stop] for number, start, stop in spans}


class TakenObjects(Taken):
    """A flag for each object. `owners` numbers the object of each pickable instance.

    An object is reported as the element 0 of one of its instances.
    """

    def __init__(self, instances: InstanceSet, owners: Ints) -> None:
        count = int(owners.max(initial=-1)) + 1
        super().__init__(count)
        self._sizes = instances.sizes
        self._owners = np.append(owners, np.full(len(instances.sizes) - len(owners), count))
        self._examples = np.zeros(count + 1, np.int64)
        self._examples[owners] = np.arange(len(owners))

    def labels(self, ids: Ints) -> Ints:
        """Return the number of each primitive's object, which is the index of its flag."""
        return gather(self._owners, instance_of(ids))

    def add(self, ids: Ints) -> None:
        """Set the flags of these primitives' objects, and note which instance was found."""
        super().add(ids)
        self._examples[self.labels(ids)] = instance_of(ids)

    def by_instance(self, flags: Mask) -> dict[int, Ints]:
        """Return one instance of each flagged object, with the element 0."""
        return dict.fromkeys(self._examples[:-1][flags[:-1]].tolist(), np.zeros(1, np.int64))

    def open_instances(self, numbers: Ints) -> Ints:
        """Return those of the instances whose object has not been taken."""
        return numbers.compress(~gather(self.flags, gather(self._owners, numbers)))

    def spread(self, numbers: Ints, each: int, in_all: int) -> tuple[Ints, Mask]:
        """Choose primitives evenly over some instances: `each` for an object, and about `in_all`.

        Return their sorted ids, and a flag for each object of which some were left out.
        """
        numbers = numbers[sort_order(self._owners[numbers])]
        ends = np.cumsum(self._sizes[numbers], dtype=np.int64)
        starts = ends - self._sizes[numbers]
        firsts = run_starts(self._owners[numbers])
        totals = np.diff(starts[firsts], append=ends[-1:])
        counts = np.minimum(totals, max(1, min(each, in_all // max(1, len(firsts)))))
        owner, step = expand(np.zeros_like(counts), counts)
        # An offset within each stride, or a regular mesh could be sampled along a single line.
        stride = (totals / counts)[owner]
        offset = np.floor(step * stride + (step * 0.618 % 1) * (stride - 1)).astype(np.int64)
        places = starts[firsts][owner] + offset
        member = ends.searchsorted(places, side="right")
        is_partial = np.zeros_like(self.flags)
        is_partial[self._owners[numbers[firsts]]] = counts < totals
        return np.sort(ids_of(numbers[member], places - starts[member])), is_partial
