"""What rays pass through, and the materials of a set of instances."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.mesh.instances import InstanceSet
from ...core.mesh.materials import NO_MATERIAL, Alpha, Cutouts, MaterialTable
from ...core.mesh.passes import Attribute
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Ints
from .alpha import alpha_of
from .expressions import Expression, UnreadableError
from .images import Images

# In place of a material's session_uid, for an empty slot.
EMPTY_SLOT = 0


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


class Transparency:
    """Rays pass through the materials `see_through`, and where an alpha is below `threshold`.

    Materials are given by session_uid. With `glass_is_clear`, refraction counts as transparency.
    """

    def __init__(
        self,
        threshold: float | None,
        see_through: Collection[int] = (),
        glass_is_clear: bool = False,
        images: Images | None = None,
    ) -> None:
        self.threshold = threshold
        self._see_through = set(see_through)
        self._glass_is_clear = glass_is_clear
        self._images = images or Images()
        # None for a material that cannot be read.
        self._alphas: dict[int, Expression | None] = {}

    def read(self, ob: Object) -> set[str]:
        """Read the alphas of an evaluated object's materials, and return their attributes."""
        if self.threshold is None:
            return set()
        alphas = [self._read(slot.material) for slot in ob.material_slots if slot.material]
        return {name for alpha in alphas if alpha for name in alpha.attributes}

    def _read(self, material: Material) -> Expression | None:
        uid = material.original.session_uid
        if uid not in self._alphas and uid not in self._see_through:
            try:
                self._alphas[uid] = alpha_of(material, self._images, self._glass_is_clear)
            except UnreadableError:
                self._alphas[uid] = None
        return self._alphas.get(uid)

    def see_through_all_that_vary(self, ob: Object) -> None:
        """Let rays pass through those materials of an object whose alpha is not a constant."""
        for uid in slots_of(ob):
            if (alpha := self._alphas.get(uid)) and alpha.attributes:
                self._see_through.add(uid)

    def is_unreadable(self, uid: int) -> bool:
        return uid in self._alphas and self._alphas[uid] is None

    def alpha_test(self, materials: SceneMaterials) -> Cutouts | None:
        """Return the alpha test of a scene that has been read, or None if all of it is opaque."""
        threshold = self.threshold or 0.0
        alphas = [self._alpha(uid) for uid in materials.uids]
        if not any(callable(alpha) or alpha < threshold for alpha in alphas):
            return None
        names = {name for alpha in self._alphas.values() if alpha for name in alpha.attributes}
        attributes = {name: materials.attribute(name) for name in names}
        return Cutouts(materials.instances, materials.table, alphas, attributes, threshold)

    def _alpha(self, uid: int) -> float | Alpha:
        if uid in self._see_through:
            return -np.inf
        expression = self._alphas.get(uid)
        if expression is None:
            return 1.0
        number = expression.as_number()
        return expression.evaluate if number is None else number
