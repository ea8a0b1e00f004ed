"""What rays pass through, and the materials of a set of instances."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.mesh.instances import InstanceSet
from ...core.mesh.materials import BACKFACING, NO_MATERIAL, Alpha, Cutouts, MaterialTable
from ...core.mesh.passes import Attribute
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Ints, distinct
from ..warning import warn
from .alpha import graph_of
from .expressions import Expression, UnreadableError, apply, constant
from .images import Images
from .renderer import Renderer
from .sources import backfacing

# In place of a material's session_uid, for an empty slot.
EMPTY_SLOT = 0
# As alphas. The second is below any threshold.
_OPAQUE, _NO_SURFACE = constant(1), constant(-np.inf)
_DISPLACED = "displaces its surface in the render, and RayPick does not: use a Displace modifier"


@dataclass(frozen=True)
class Shading:
    """The materials and the attributes of one evaluated object.

    `slots` has the session_uid of the material in each slot. `triangle_slots` has the slot of each
    triangle, and is empty if they all use the first. The arrays change only with the mesh.
    """

    mesh: TriangleMesh
    slots: tuple[int, ...]
    triangle_slots: Ints = field(compare=False)
    attributes: Mapping[str, Attribute] = field(compare=False)

    def materials_in_use(self) -> list[int]:
        """Return the session_uid in each slot that some triangle has."""
        if not len(self.triangle_slots) or not self.slots:
            return list(self.slots[:1])
        return [self.slots[n] for n in distinct(self.triangle_slots.clip(0, len(self.slots) - 1))]


def slots_of(ob: Object) -> tuple[int, ...]:
    """Return the session_uid of the material in each of an object's slots."""
    materials = [slot.material for slot in ob.material_slots]
    return tuple(each.original.session_uid if each else EMPTY_SLOT for each in materials)


class SceneMaterials:
    """Instance i has the shading `shadings[numbers[i]]`. Materials are numbered by name."""

    def __init__(self, instances: InstanceSet, shadings: Sequence[Shading], numbers: Ints) -> None:
        self.instances = instances
        self.shadings = shadings
        self.numbers = numbers
        used = {uid for shading in shadings for uid in shading.slots}
        found = [each for each in bpy.data.materials if each.session_uid in used] if used else []
        found.sort(key=lambda material: material.name_full)
        self.names = tuple(material.name for material in found)
        self.uids = [material.session_uid for material in found]
        self._name_of = dict(zip(self.uids, self.names, strict=True))

    def of_part(self, instances: InstanceSet, rows: Ints) -> "SceneMaterials":
        """Return the materials of some of the instances. The materials keep their numbers."""
        part = copy.copy(self)
        part.instances, part.numbers = instances, self.numbers[rows]
        vars(part).pop("table", None)
        return part

    @cached_property
    def table(self) -> MaterialTable:
        number_of = {uid: number for number, uid in enumerate(self.uids)}
        slots = [[number_of.get(uid, NO_MATERIAL) for uid in each.slots] for each in self.shadings]
        varied = {
            each.mesh: each.triangle_slots for each in self.shadings if len(each.triangle_slots)
        }
        return MaterialTable(self.instances, slots, self.numbers, varied)

    def name_at(self, instance: int, triangle: int) -> str | None:
        """Return the name of one triangle's material, or None if it has none."""
        shading = self.shadings[self.numbers[instance]]
        if not shading.slots:
            return None
        slot = shading.triangle_slots.item(triangle) if len(shading.triangle_slots) else 0
        return self._name_of.get(shading.slots[max(0, min(slot, len(shading.slots) - 1))])

    def attribute(self, name: str) -> dict[TriangleMesh, Attribute]:
        """Return an attribute for each mesh that has it."""
        return {
            each.mesh: each.attributes[name] for each in self.shadings if name in each.attributes
        }


class _Reading(NamedTuple):
    """What is known of one material. `doubt` says how a render may differ from `alpha`."""

    alpha: Expression = _OPAQUE
    is_holdout: bool = False
    has_only_volume: bool = False
    is_unreadable: bool = False
    doubt: str = ""


class Transparency:
    """Rays pass through the materials `see_through`, and where an alpha is below `threshold`.

    Materials are given by session_uid. With `glass_is_clear`, refraction counts as transparency.
    Without a threshold there are no cut-outs, and materials are read only for a render.
    """

    def __init__(
        self,
        threshold: float | None,
        see_through: Collection[int] = (),
        glass_is_clear: bool = False,
        images: Images | None = None,
        renderer: Renderer | None = None,
    ) -> None:
        self.threshold = threshold or None
        self._see_through = set(see_through)
        self._glass_is_clear = glass_is_clear
        self._images = images or Images()
        self._renderer = renderer or Renderer()
        self._readings: dict[int, _Reading] = {}

    def slots_of(self, ob: Object) -> tuple[int, ...]:
        """Return the session_uid of the material that each of an object's slots is drawn with."""
        override = self._renderer.override
        return (override.original.session_uid,) if override else slots_of(ob)

    def read(self, ob: Object) -> set[str]:
        """Read an evaluated object's materials, and return the attributes that they need."""
        if self.threshold is None and not self._renderer.is_render:
            return set()
        override = self._renderer.override
        for material in [override] if override else [slot.material for slot in ob.material_slots]:
            if material:
                uid = material.original.session_uid
                if uid not in self._readings and uid not in self._see_through:
                    self._readings[uid] = self._read(material)
        return self.attributes_of(self.slots_of(ob))

    def attributes_of(self, uids: Iterable[int]) -> set[str]:
        """Return the attributes that some materials need, once those have been read."""
        return {name for uid in uids for name in self._reading(uid).alpha.attributes} - {BACKFACING}

    def _read(self, material: Material) -> _Reading:
        try:
            reading = self._read_nodes(material)
        except UnreadableError as error:
            doubt = (
                f"counts as opaque, since RayPick cannot read {error.what} (node {error.node!r}): "
                "bake its alpha to an image, or name it in see_through"
            )
            reading = _Reading(is_unreadable=True, doubt=doubt)
        if self._renderer.is_eevee and material.use_backface_culling:
            culled = apply(np.where, backfacing(), _NO_SURFACE, reading.alpha)
            return reading._replace(alpha=culled)
        return reading

    def _read_nodes(self, material: Material) -> _Reading:
        graph = graph_of(material, self._images, self._renderer)
        if graph is None:
            return _Reading()
        if graph.has("Volume") and not graph.has("Surface"):
            return _Reading(_NO_SURFACE, has_only_volume=True)
        alpha = _OPAQUE if self.threshold is None else graph.alpha(self._glass_is_clear)
        if not self._renderer.is_render:
            return _Reading(alpha)
        is_displaced = graph.has("Displacement") and material.displacement_method != "BUMP"
        return _Reading(alpha, graph.is_holdout(), doubt=_DISPLACED if is_displaced else "")

    def _reading(self, uid: int) -> _Reading:
        """A material that has not been read is opaque."""
        return self._readings.get(uid, _Reading())

    def see_through_all_that_vary(self, ob: Object) -> None:
        """Let rays pass through those materials of an object whose alpha is not a constant."""
        self._see_through.update(uid for uid in slots_of(ob) if self._reading(uid).alpha.attributes)

    def see_through_unreadable(self) -> list[str]:
        """Let rays pass through the unreadable materials read so far, and return their names."""
        uids = {uid for uid, reading in self._readings.items() if reading.is_unreadable}
        self._see_through |= uids
        return sorted(each.name for each in bpy.data.materials if each.session_uid in uids)

    def is_unreadable(self, uid: int) -> bool:
        return self._reading(uid).is_unreadable

    def has_only_volume(self, uid: int) -> bool:
        """Return whether a material is no surface, so that every ray passes through it."""
        return self._reading(uid).has_only_volume

    def is_holdout(self, uid: int) -> bool:
        """Return whether a material renders as a hole, which still hides what is behind it."""
        return self._reading(uid).is_holdout

    @cached_property
    def _doubted(self) -> set[int]:
        """The materials that have yet to be warned of. All have been read before rays are cast."""
        return {uid for uid, reading in self._readings.items() if reading.doubt}

    @property
    def has_doubts(self) -> bool:
        """Whether `warn_of` may still have something to say."""
        return bool(self._doubted)

    def warn_of(self, materials: SceneMaterials, ids: Ints) -> None:
        """Warn, once for each, of the doubtful materials of the triangles that rays have hit."""
        for number in distinct(materials.table.of(ids)).tolist():
            if number != NO_MATERIAL and (uid := materials.uids[number]) in self._doubted:
                self._doubted.remove(uid)
                name, doubt = materials.names[number], self._readings[uid].doubt
                warn(f"rays hit the material {name!r}, which {doubt}")

    def alpha_test(self, materials: SceneMaterials) -> Cutouts | None:
        """Return the alpha test of a scene that has been read, or None if all of it is opaque."""
        threshold = self.threshold or 0.0
        alphas = [self._alpha(uid) for uid in materials.uids]
        if not any(callable(alpha) or alpha < threshold for alpha in alphas):
            return None
        names = {name for reading in self._readings.values() for name in reading.alpha.attributes}
        attributes = {name: materials.attribute(name) for name in names}
        return Cutouts(materials.instances, materials.table, alphas, attributes, threshold)

    def _alpha(self, uid: int) -> float | Alpha:
        expression = _NO_SURFACE if uid in self._see_through else self._reading(uid).alpha
        number = expression.as_number()
        return expression.evaluate if number is None else number
