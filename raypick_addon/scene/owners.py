"""Instances that can be picked, and the objects that own them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.mesh.instances import InstanceSet
from ..core.numeric.arrays import Ints


class Owner(NamedTuple):
    """The object that a hit on an instance selects."""

    session_uid: int
    name: str


class Owners(Sequence[Owner]):
    """The owner of each instance, held as the `distinct` ones and a number for each instance."""

    def __init__(self, owners: Iterable[Owner], numbers: Ints | None = None) -> None:
        """Without `numbers`, there is one instance for each entry of `owners`."""
        places: dict[Owner, int] = {}
        own = np.array([places.setdefault(owner, len(places)) for owner in owners], np.int32)
        self.distinct = list(places)
        self.numbers: Ints = own if numbers is None else own[numbers]

    @classmethod
    def of_distinct(cls, distinct: list[Owner], numbers: Ints) -> "Owners":
        """As the constructor, but quicker, for owners that are known to differ."""
        owners = cls(())
        owners.distinct, owners.numbers = distinct, numbers
        return owners

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, number: Any) -> Any:
        return self.distinct[self.numbers[number]]

    def __iter__(self) -> Iterator[Owner]:
        return map(self.distinct.__getitem__, self.numbers.tolist())


class Targets(NamedTuple):
    """What can be picked, with the owner of each instance and the numbers of those In Front."""

    instances: InstanceSet
    owners: Owners
    in_front: Sequence[int] = ()

    @property
    def distinct_owners(self) -> list[Owner]:
        return self.owners.distinct

    @property
    def owner_numbers(self) -> Ints:
        """For each instance, an index into `distinct_owners`."""
        return self.owners.numbers
