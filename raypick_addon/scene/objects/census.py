"""What can be known of many objects without a look at their geometry, column by column."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object
from numpy.typing import DTypeLike, NDArray

from ...core.numeric.arrays import Floats, Ints, Mask

# Boxes are widened by this fraction of their coordinates, for the rounding of float32.
_PADDING = 1e-5
_SETTINGS = "type", "display_type", "show_in_front"


def _value_of(name: str, choice: str) -> int:
    return int(Object.bl_rna.properties[name].enum_items[choice].value)  # type: ignore[attr-defined]


_MESH = _value_of("type", "MESH")
_BOUNDS = _value_of("display_type", "BOUNDS")


@dataclass(frozen=True)
class Census:
    """Some objects of a view layer, as it has evaluated them.

    `matrices` is (n, 4, 4), `bounds` is (n, low or high, axis) in each object's own space, and
    `settings` has a row for each object and a column for each of `_SETTINGS`.
    """

    uids: Ints
    names: list[str]
    matrices: Floats
    bounds: Floats
    settings: Ints

    @property
    def is_in_front(self) -> Mask:
        return np.asarray(self.settings[:, 2] != 0)

    @property
    def is_mesh(self) -> Mask:
        return np.asarray(self.settings[:, 0] == _MESH)

    @property
    def is_within_bounds(self) -> Mask:
        """Whether all that is drawn of each object lies in its box."""
        is_finite = np.isfinite(self.bounds).all(axis=(1, 2))
        return np.asarray(self.is_mesh & (self.settings[:, 1] != _BOUNDS) & is_finite)

    @np.errstate(all="ignore")
    def world_boxes(self, rows: Ints) -> Floats:
        """Return the (6, n) boxes of some objects in the world."""
        matrices, bounds = self.matrices[rows].astype(np.float64), self.bounds[rows]
        linear, location = matrices[:, :3, :3], matrices[:, :3, 3]
        low, high = bounds[:, 0].astype(np.float64), bounds[:, 1]
        center = np.einsum("nij,nj->ni", linear, (low + high) / 2) + location
        reach = (high - low) / 2 + _PADDING * (np.abs(low) + np.abs(high))
        half = np.einsum("nij,nj->ni", np.abs(linear), reach) + _PADDING * np.abs(location)
        return np.vstack([(center - half).T, (center + half).T])

    def objects_at(self, rows: Ints, depsgraph: Depsgraph) -> list[Object]:
        """Return the evaluated objects of some rows. No reference is kept, for fear of an undo."""
        layer = depsgraph.view_layer.objects
        uids = np.empty(len(layer), np.int32)
        layer.foreach_get("session_uid", uids)
        places = places_in(uids, self.uids[rows]).tolist()
        objects = layer[: max(places) + 1]
        return [objects[place].evaluated_get(depsgraph) for place in places]

    def differs_from(self, other: "Census", rows: Ints) -> Mask:
        """Return whether each object is new, or is not as in those `rows` of another census."""
        differs = rows < 0
        for name in ("matrices", "bounds", "settings") if len(rows) and len(other.uids) else ():
            # By their bits, so that a NaN equals itself.
            ours, theirs = (getattr(each, name).view(np.int32) for each in (self, other))
            differs |= (ours != theirs[rows]).reshape(len(rows), -1).any(axis=1)
        return differs


def places_in(uids: Ints, wanted: Ints) -> Ints:
    """Return where each of `wanted` is among `uids`, or -1."""
    if not (len(uids) and len(wanted)):
        return np.full(len(wanted), -1)
    order = uids.argsort()
    places = order.take(uids.searchsorted(wanted, sorter=order), mode="clip")
    return np.where(uids[places] == wanted, places, -1)


def take_census(depsgraph: Depsgraph, wanted: list[Object]) -> tuple[Census, list[Object]]:
    """Return the census of some original objects, and the evaluated object of each of its rows."""
    collection = depsgraph.view_layer_eval.objects
    evaluated = list(collection)
    originals = [ob.original for ob in evaluated]
    is_wanted = list(map(set(wanted).__contains__, originals))
    rows = np.flatnonzero(np.array(is_wanted, bool))
    originals = list(compress(originals, is_wanted))

    def column(name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        values = np.empty((len(evaluated), *shape), dtype)
        collection.foreach_get(name, values.ravel())
        return values

    census = Census(
        np.array([ob.session_uid for ob in originals], np.int64),
        [ob.name for ob in originals],
        column("matrix_world", np.float32, 4, 4).transpose(0, 2, 1)[rows].copy(),
        # The first corner of Blender's box is the lowest, and the seventh the highest.
        column("bound_box", np.float32, 8, 3)[:, ::6][rows].copy(),
        np.column_stack([column(name, np.int32) for name in _SETTINGS])[rows],
    )
    return census, list(compress(evaluated, is_wanted))
