"""Glass and cut-outs among the objects of a viewport, for Select Visible from the view."""

import copy
from dataclasses import replace

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.mesh.instances import InstanceSet
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import pair_keys, pairs_of
from .. import reading
from ..cache import CACHE
from ..edit_mesh import object_of
from ..objects import attributes
from ..objects.evaluated import surface_of
from ..objects.table import Reader, Shape, table_of
from ..owners import Owner, Targets
from .images import Images
from .transparency import SceneMaterials, Shading, Transparency, slots_of

# One sees through tinted glass too, so all that is not nearly opaque counts as transparent.
THRESHOLD = 0.95


def seen_through(
    instances: InstanceSet, parts: list[Targets], depsgraph: Depsgraph, images: Images
) -> InstanceSet:
    """Return `instances` with an alpha test. They are those of the `parts`, one after the other."""
    transparency = Transparency(THRESHOLD, glass_is_clear=True, images=images)
    reader = _Shadings(transparency, {owner for part in parts for owner in part.distinct_owners})
    prototypes = table_of(depsgraph, reader, None, None).prototypes
    # A shape that is drawn with its loose edges is a copy of the surface, and shares `derived`.
    known = {(each.owner, each.shape.mesh.derived): each.shape.details for each in prototypes}

    shadings: list[Shading] = []
    numbers, start = [], 0
    for part in parts:
        mesh_numbers = instances.mesh_numbers[start : start + len(part.owners)]
        pairs, which = np.unique(pair_keys(part.owner_numbers, mesh_numbers), return_inverse=True)
        numbers.append(which + len(shadings))
        start += len(part.owners)
        owners = part.distinct_owners
        for owner_number, mesh_number in zip(*pairs_of(pairs), strict=True):
            owner, mesh = owners[owner_number], instances.distinct_meshes[mesh_number]
            if owner in reader.edited:
                shadings.append(_of_cage(object_of(owner), mesh, transparency, depsgraph))
            elif shading := known.get((owner, mesh.derived)):
                shadings.append(replace(shading, mesh=mesh))
            else:
                shadings.append(Shading(mesh, (), np.empty(0, np.int16), {}))
    transparency.see_through_unreadable()
    materials = SceneMaterials(instances, shadings, np.concatenate(numbers))
    instances = copy.copy(instances)
    instances.alpha_test = transparency.alpha_test(materials)
    return instances


class _Shadings(Reader):
    """Reads the shading of the surfaces of some objects, and notes which are in Edit Mode."""

    def __init__(self, transparency: Transparency, owners: set[Owner]) -> None:
        self._transparency = transparency
        self._owners = owners
        self.edited: set[Owner] = set()

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        named = Owner(owner.session_uid, owner.name)
        if named not in self._owners:
            return None
        if owner.type == "MESH" and reading.is_edited(owner):
            self.edited.add(named)
            return None
        if ob.type != "MESH" or not (mesh := surface_of(ob, CACHE)).count:
            return None
        found = {name: attributes.read(ob, mesh, name) for name in self._transparency.read(ob)}
        kept = {name: attribute for name, attribute in found.items() if attribute}
        return Shape(
            mesh, Shading(mesh, slots_of(ob), attributes.slots_by_triangle(ob, mesh), kept)
        )


def _of_cage(
    ob: Object, cage: TriangleMesh, transparency: Transparency, depsgraph: Depsgraph
) -> Shading:
    evaluated = ob.evaluated_get(depsgraph)
    kept = {}
    names = transparency.read(evaluated)
    if cage.is_cage:  # Its vertices are not the edit mesh's, so its UVs are not known.
        transparency.see_through_all_that_vary(evaluated)
    elif names and cage.count:
        with reading.edit_mesh_copy(ob, keeps_order=True) as mesh:
            found = {name: attributes.of_mesh(mesh, cage, name) for name in names}
        kept = {name: attribute for name, attribute in found.items() if attribute}
    return Shading(cage, slots_of(evaluated), attributes.edited_slots(ob, cage), kept)
