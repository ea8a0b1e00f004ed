"""The surfaces that Select Unseen judges, and those that hide them, at one moment.

They are those of a render where a camera looks, and else those of the viewport. In doubt a surface
hides nothing, so that nothing is taken for unseen on its account.
"""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Material, Object

from ...core.mesh.instances import InstanceSet, Occluders
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Ints
from ..cache import CACHE, Cache
from ..materials.images import Images
from ..materials.renderer import Renderer, renderer_of
from ..materials.transparency import SceneMaterials, Shading, Transparency, slots_of
from ..materials.viewport import THRESHOLD
from ..objects import attributes
from ..objects.evaluated import surface_of
from ..objects.table import Reader, Shape, named, walk
from ..owners import Owner, Owners, Targets
from ..reading import mesh_of
from . import edited as edited_meshes, influence
from .edited import EditedMesh, Finished
from .influence import Spared

# These show, or give light, and have no surface to judge them by.
_UNJUDGED_TYPES = "CURVES", "POINTCLOUD", "VOLUME", "GPENCIL", "GREASEPENCIL", "LIGHT"


class Cast(NamedTuple):
    """The objects that are `judged`, and the `others` that may hide them.

    `edited` has the judged objects' meshes by session_uid, or is None if whole objects are judged.
    With `images`, glass and cut-outs hide nothing.
    """

    judged: list[Object]
    others: list[Object]
    edited: dict[int, EditedMesh] | None
    images: Images | None


@dataclass
class Stage:
    """The instances that can be picked are the judged ones, and the rest only hide.

    In Edit Mode, instance i shows `finished[finished_numbers[i]]`. `not_hiding` are the numbers of
    the judged instances that must hide no other. `unreadable` names materials that hide nothing.
    """

    targets: Targets
    finished: list[Finished]
    finished_numbers: Ints
    not_hiding: Ints
    spared: dict[Owner, Spared]
    unreadable: list[str] = field(default_factory=list)


class _Part(NamedTuple):
    """The details of a shape."""

    shading: Shading
    is_judged: bool
    hides: bool = True
    finished: Finished | None = None


def read_stage(cast: Cast, depsgraph: Depsgraph, viewport: Depsgraph) -> Stage:
    """Read a depsgraph, which is either that of the `viewport` or a render's."""
    reader = _OfObjects(cast, depsgraph) if cast.edited is None else _OfFaces(cast, depsgraph)
    rows = walk(depsgraph, reader)
    extra = reader.finish(viewport)
    parts: list[_Part] = [each.shape.details for each in rows.prototypes]
    owners = [each.owner for each in rows.prototypes]
    numbers = np.append(rows.numbers, len(parts) + np.arange(len(extra)))
    matrices = np.concatenate([rows.matrices, np.reshape([m for _, m, _ in extra], (-1, 4, 4))])
    parts += [part for _, _, part in extra]
    owners += [named(ob) for ob, _, _ in extra]

    is_judged = np.array([part.is_judged for part in parts], bool)[numbers]
    judged, others = numbers[is_judged], numbers[~is_judged]
    meshes = [part.shading.mesh for part in parts]
    instances = InstanceSet(meshes, matrices[is_judged], judged)
    if len(others):
        instances = instances.behind(Occluders(InstanceSet(meshes, matrices[~is_judged], others)))
    unreadable = reader.transparency.see_through_unreadable()
    materials = SceneMaterials(instances, [p.shading for p in parts], np.append(judged, others))
    instances.alpha_test = reader.transparency.alpha_test(materials)
    not_hiding = np.flatnonzero(~np.array([part.hides for part in parts], bool)[judged])
    finished = [part.finished for part in parts]
    targets = Targets(instances, Owners(owners, judged))
    return Stage(targets, finished, judged, not_hiding, reader.spared, unreadable)


class _StageReader(Reader):
    def __init__(self, cast: Cast, depsgraph: Depsgraph) -> None:
        self._depsgraph = depsgraph
        self._is_render = depsgraph.mode == "RENDER"
        self._cache = Cache() if self._is_render else CACHE
        self._judged, self._others = set(cast.judged), set(cast.others)
        # An override belongs to one view layer, and what is deleted is gone from all.
        renderer = renderer_of(depsgraph)._replace(override=None) if cast.images else Renderer()
        threshold = THRESHOLD if cast.images else None
        self.transparency = Transparency(threshold, (), True, cast.images, renderer)
        self.spared: dict[Owner, Spared] = {}

    @abstractmethod
    def finish(self, viewport: Depsgraph) -> list[tuple[Object, object, _Part]]:
        """Complete `spared` after the walk. Return more rows, as owner, matrix and part."""

    def _shows(self, ob: Object, owner: Object) -> bool:
        if not self._is_render:
            return True
        is_indirect = owner.indirect_only_get(view_layer=self._depsgraph.view_layer)
        return bool(owner.visible_camera and ob.visible_camera and not is_indirect)

    def _shading(self, ob: Object, mesh: TriangleMesh) -> Shading:
        found = {name: attributes.read(ob, mesh, name) for name in self.transparency.read(ob)}
        kept = {name: attribute for name, attribute in found.items() if attribute}
        return Shading(mesh, slots_of(ob), attributes.slots_by_triangle(ob, mesh), kept)

    def _occluder(self, ob: Object, owner: Object) -> Shape | None:
        if ob.type != "MESH" or owner not in self._others or self._unjudged_material(ob):
            return None
        mesh = surface_of(ob, self._cache)
        return Shape(mesh, _Part(self._shading(ob, mesh), is_judged=False)) if mesh.count else None

    def _unjudged_material(self, ob: Object) -> str:
        """Return the name of a material by which an object may show where it has no faces."""
        for slot in ob.material_slots:
            if slot.material and _fills_or_displaces(slot.material, self._is_render):
                return str(slot.material.name)
        return ""


def _fills_or_displaces(material: Material, is_render: bool) -> bool:
    """Return whether a material is only a volume, or moves its surface in a render."""
    output = material.node_tree.get_output_node("ALL") if material.node_tree else None
    if output is None:
        return False
    if output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked:
        return True
    is_displaced = (
        output.inputs["Displacement"].is_linked and material.displacement_method != "BUMP"
    )
    return bool(is_render and is_displaced)


class _OfObjects(_StageReader):
    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        if not self._shows(ob, owner):
            return None
        if owner not in self._judged:
            return self._occluder(ob, owner)
        # A curve's own lines come as hair, and show in no render.
        is_bare_curve = ob.type == "CURVES" and ob.original.type == "CURVE" and not owner.modifiers
        has_hair = any(each.settings.render_type != "NONE" for each in _own_particles(ob))
        if (ob.type in _UNJUDGED_TYPES and not is_bare_curve) or has_hair:
            self.spared[named(owner)] = Spared("NO_SURFACE")
        if ob.type != "MESH" or not (mesh := surface_of(ob, self._cache)).count:
            return None
        if material := self._unjudged_material(ob):
            self.spared[named(owner)] = Spared("MATERIAL", material)
        return Shape(mesh, _Part(self._shading(ob, mesh), is_judged=True, hides=not material))

    def finish(self, viewport: Depsgraph) -> list[tuple[Object, object, _Part]]:
        return []


def _own_particles(ob: Object) -> Iterable[bpy.types.ParticleSystem]:
    """Return the particle systems that are drawn as hair or points, and not as instances."""
    systems = ob.particle_systems
    return [each for each in systems if each.settings.render_type not in ("OBJECT", "COLLECTION")]


class _OfFaces(_StageReader):
    """Judges an edited mesh wherever it shows: on its object, on duplicates and on instances."""

    def __init__(self, cast: Cast, depsgraph: Depsgraph) -> None:
        super().__init__(cast, depsgraph)
        meshes = {ob.data for ob in cast.judged}
        self._users = [ob for ob in bpy.data.objects if ob.data in meshes]
        evaluated = {ob: ob.evaluated_get(depsgraph) for ob in self._users}
        present = [ob for ob in self._users if evaluated[ob].is_evaluated or ob in self._judged]
        self._finished = edited_meshes.finish(present, cast.edited, depsgraph, self._shading)
        self._evaluated = {ob: evaluated[ob] for ob in present}
        self._shown: set[Object] = set()
        self._placed: set[Object] = set()
        self._instancers: set[Object] = set()
        self._altering: set[Object] = set()

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        if not self._shows(ob, owner):
            return None
        user = self._user_shown_by(ob) if is_instance else owner
        if is_instance and owner in self._finished:
            self._spare(owner, Spared("USED", ob.original.name))
        if user not in self._finished:
            # Its nodes may have made this out of an edited mesh.
            if is_instance and ob.original == owner:
                self._altering.add(owner)
            return self._occluder(ob, owner)
        self._shown.add(user)
        (self._instancers if is_instance else self._placed).add(owner)
        part = self._part(user, ob)
        return Shape(part.shading.mesh, part)

    def _user_shown_by(self, instance: Object) -> Object | None:
        """Return the object of `_users` whose mesh an instance shows, or None.

        Nodes may pass on a copy of an object's bare mesh, and Blender does not say whose it is.
        """
        source = self._evaluated.get(instance.original)
        if source and source.data == instance.data:
            return instance.original
        if instance.type != "MESH":
            return None
        for ob, evaluated in self._evaluated.items():
            if len(mesh_of(evaluated).polygons) == len(mesh_of(instance).polygons):
                one, other = surface_of(instance, self._cache), surface_of(evaluated, self._cache)
                if np.array_equal(one.rows, other.rows) and np.array_equal(
                    one.indices, other.indices
                ):
                    return ob
        return None

    def _part(self, user: Object, ob: Object) -> _Part:
        finished = self._finished[user]
        spared = finished.spared
        if material := self._unjudged_material(ob):
            spared = Spared("MATERIAL", material)
        if spared:
            self._spare(user, spared)
        hides = spared is None and (user in self._judged or self._is_solid(user))
        return _Part(finished.shading, is_judged=True, hides=hides, finished=finished)

    def _is_solid(self, ob: Object) -> bool:
        return self._is_render or ob.display_type not in ("WIRE", "BOUNDS")

    def _spare(self, user: Object, why: Spared) -> None:
        """Spare the mesh of an object, under the name of each edited object that has it."""
        for ob in self._judged:
            if mesh_of(ob) == mesh_of(user):
                self.spared.setdefault(named(ob), why)

    def finish(self, viewport: Depsgraph) -> list[tuple[Object, object, _Part]]:
        followed = self._instancers - self._altering
        for source, user in influence.made_from(set(self._users), followed).items():
            self._spare(source, Spared("USED", user.name))
        scene = viewport.scene
        for user in self._users:
            if user.is_instancer:
                self._spare(user, Spared("USED", next(iter(user.children), user).name))
            # A camera has seen all that renders here. From outside, a hidden duplicate is unknown.
            is_hidden = not self._is_render and user.name in viewport.view_layer.objects
            is_hidden = is_hidden and user not in self._shown and not user.hide_render
            if is_hidden or (user not in self._judged and set(user.users_scene) - {scene}):
                self._spare(user, Spared("ELSEWHERE", user.name))
        # The user is editing these, so they are judged, although they do not render.
        unplaced = [ob for ob in self._judged if ob not in self._placed]
        return [
            (ob, ob.evaluated_get(viewport).matrix_world, self._part(ob, ob)._replace(hides=False))
            for ob in sorted(unplaced, key=lambda ob: ob.session_uid)
        ]
