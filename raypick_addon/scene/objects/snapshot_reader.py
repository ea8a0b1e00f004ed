"""What stands for each object in a snapshot: its surface, its hair or its points, or nothing."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from bpy.types import Depsgraph, LayerCollection, Object, ViewLayer

from ...core.mesh.passes import Attribute
from ...core.mesh.thickened import Thickened, TooLargeError
from ...core.mesh.triangles import TriangleMesh
from ...core.mesh.tubes import Tubes
from ...core.numeric.arrays import Ints
from ..cache import Cache, MeshKey
from ..materials.renderer import renderer_of
from ..materials.transparency import Shading, Transparency
from . import attributes, hair, node_instances
from .evaluated import surface_of
from .snapshot import Details
from .table import Reader, Shape, named

# As in the render passes of Cycles, whose Alpha Threshold has this default.
RENDER_ALPHA_THRESHOLD = 0.5

_FIBER_TYPES = "CURVES", "POINTCLOUD"
# These show, but have nothing that a ray could hit.
_SKIPPED_TYPES = "VOLUME", "GPENCIL", "GREASEPENCIL"
_STRANDS = (
    "EEVEE draws hair as lines, and the snapshot gives it its radius: for the two to agree, set "
    "the shape under Render Properties > Curves to Strip"
)


class Request(NamedTuple):
    """The arguments of `snapshot`. `owners` is None for all objects.

    `names` are those of the attributes to keep, and `see_through` has session_uids. `is_as_drawn`
    says that the owners are those that a viewport shows.
    """

    owners: set[Object] | None
    excluded: set[Object]
    names: list[str]
    alpha_threshold: float | None
    see_through: set[int]
    hair_and_points: bool
    is_as_drawn: bool


class SnapshotReader(Reader):
    """Reads every surface with its edges and vertices, all hair and points, and their `Details`.

    `traced` gets each excluded object that was left out as a source, with the owner of that
    instance. `skipped` gets the names of the objects that show something which is left out, and
    `warnings` what the caller should be told.
    """

    wants_persistent_ids = True

    def __init__(self, request: Request, depsgraph: Depsgraph, cache: Cache | None) -> None:
        self._request = request
        self._depsgraph = depsgraph
        self._layer = depsgraph.view_layer
        self._renderer = renderer_of(depsgraph)
        self._cache = cache or Cache()
        is_shown_anyway = self._renderer.is_render or request.is_as_drawn
        self._closed_away = set() if is_shown_anyway else _in_closed_collections(self._layer)
        self._attributes: dict[tuple[TriangleMesh, str], Attribute | None] = {}
        self._used_objects: dict[Object, set[Object]] = {}
        self._particle_hair: dict[Hashable, Thickened] = {}
        threshold = request.alpha_threshold
        if threshold is None and self._renderer.is_render:
            threshold = RENDER_ALPHA_THRESHOLD
        self.transparency = Transparency(threshold, request.see_through, renderer=self._renderer)
        self.traced: set[tuple[Object, Object]] = set()
        self.skipped: set[str] = set()
        self.warnings: set[str] = set()

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        if ob.type != "MESH" and ob.type not in _FIBER_TYPES + _SKIPPED_TYPES:
            return None
        if (source := self._source_if_wanted(ob, owner, is_instance)) is None:
            return None
        if ob.type in _SKIPPED_TYPES:
            self.skipped.add(owner.name)
            return None
        if ob.type in _FIBER_TYPES:
            return self._of_fibers(hair.of_data(ob, self._depsgraph.scene), ob, owner, source)
        if self._renderer.is_render and not self._layer.use_solid:
            return None
        mesh = surface_of(ob, self._cache, True)
        if not mesh.count:
            return None
        self.transparency.read(ob)
        slots, triangle_slots = (
            self.transparency.slots_of(ob),
            attributes.slots_by_triangle(ob, mesh),
        )
        shading = self._shading(mesh, slots, triangle_slots, partial(attributes.read, ob, mesh))
        return self._finished(shading, ob, owner, source)

    def particle_hair(self, ob: Object, owner: Object, is_instance: bool) -> list[Shape]:
        # An instance's own object is a temporary one, and its matrix may be singular.
        emitter = ob.original.evaluated_get(self._depsgraph)
        systems = hair.of_particles(emitter, self._depsgraph)
        if not systems or (source := self._source_if_wanted(ob, owner, is_instance)) is None:
            return []
        shapes = [self._of_fibers(each, ob, owner, source) for each in systems]
        return [shape for shape in shapes if shape]

    def _source_if_wanted(self, ob: Object, owner: Object, is_instance: bool) -> Object | None:
        """Return the object whose geometry an instance shows, or None if it is to be left out."""
        owners, excluded = self._request.owners, self._request.excluded
        if (owners is not None and owner not in owners) or owner in self._closed_away:
            return None
        source = self._source_of(ob) if is_instance else owner
        if not excluded.isdisjoint((owner, source, ob.original)):
            self.traced.add((source, owner))
            return None
        if self._renderer.is_render:
            is_indirect = owner.indirect_only_get(view_layer=self._layer)
            if is_indirect and not owner.holdout_get(view_layer=self._layer):
                return None
            if not (owner.visible_camera and ob.visible_camera):
                return None
        return source

    def _source_of(self, ob: Object) -> Object:
        """Blender names the object with the nodes as the source of any bare geometry among them."""
        original = ob.original
        if original not in self._used_objects:
            self._used_objects[original] = node_instances.objects_used_by(original)
        candidates = self._used_objects[original]
        if not candidates or ob.data == original.evaluated_get(self._depsgraph).data:
            return original
        return node_instances.source_of(ob, candidates, self._depsgraph) or original

    def _of_fibers(
        self, fibers: hair.Fibers, ob: Object, owner: Object, source: Object
    ) -> Shape | None:
        is_hair = fibers.kind == "HAIR"
        if not fibers.count or (
            is_hair and self._renderer.is_render and not self._layer.use_strand
        ):
            return None
        if not self._request.hair_and_points:
            self.skipped.add(owner.name)
            return None
        try:
            mesh = self._thickened(fibers, ob)
        except TooLargeError as error:
            self.skipped.add(owner.name)
            self.warnings.add(
                f"the snapshot lacks the {fibers.kind.lower()} of {owner.name!r}: {error}"
            )
            return None
        if not mesh.count:
            return None
        if isinstance(mesh, Tubes) and mesh.is_coarse:
            self.warnings.add(
                f"{owner.name!r} has so much hair that its bends are followed roughly"
            )
        if (
            is_hair
            and self._renderer.is_eevee
            and self._depsgraph.scene.render.hair_type == "STRAND"
        ):
            self.warnings.add(_STRANDS)
        self.transparency.read(ob)
        slots = self.transparency.slots_of(ob)
        slots = slots[fibers.slot : fibers.slot + 1] or slots[-1:]
        shading = self._shading(mesh, slots, np.empty(0, np.int16), partial(fibers.attribute, mesh))
        if shape := self._finished(shading, ob, owner, source):
            return Shape(mesh, replace(shape.details, kind=fibers.kind, part=fibers.name))
        return None

    def _thickened(self, fibers: hair.Fibers, ob: Object) -> Thickened:
        holder = ob.original.session_uid
        if not fibers.name:
            key = MeshKey(fibers.kind, holder, fibers.stamp)
            return cast(Thickened, self._cache.mesh(key, fibers.thickened))
        # Nothing tells when particles have changed, so only this snapshot's instances share them.
        if (holder, fibers.name) not in self._particle_hair:
            self._particle_hair[holder, fibers.name] = fibers.thickened()
        return self._particle_hair[holder, fibers.name]

    def _shading(
        self,
        mesh: TriangleMesh,
        slots: tuple[int, ...],
        triangle_slots: Ints,
        read: Callable[[str], Attribute | None],
    ) -> Shading:
        found = {}
        for name in self.transparency.attributes_of(slots).union(self._request.names):
            if (mesh, name) not in self._attributes:
                self._attributes[mesh, name] = read(name)
            if attribute := self._attributes[mesh, name]:
                found[name] = attribute
        return Shading(mesh, slots, triangle_slots, found)

    def _finished(
        self, shading: Shading, ob: Object, owner: Object, source: Object
    ) -> Shape | None:
        """Return the shape, or None if its materials make it a volume and no surface."""
        transparency = self.transparency
        if any(map(transparency.has_only_volume, shading.slots)):
            in_use = list(map(transparency.has_only_volume, shading.materials_in_use()))
            if any(in_use):
                self.skipped.add(owner.name)
            if all(in_use):
                return None
        is_holdout = owner.holdout_get(view_layer=self._layer)
        if any(map(transparency.is_holdout, shading.slots)):
            is_holdout |= all(map(transparency.is_holdout, shading.materials_in_use()))
        is_shadow_catcher = owner.is_shadow_catcher or ob.is_shadow_catcher
        return Shape(shading.mesh, Details(shading, named(source), is_holdout, is_shadow_catcher))


def _in_closed_collections(layer: ViewLayer) -> set[Object]:
    """Return the objects that are hidden by the eye of a collection. A depsgraph lists them."""
    shown: list[LayerCollection] = []
    closed: list[LayerCollection] = []
    pending = [layer.layer_collection]
    while pending:
        each = pending.pop()
        if each.hide_viewport or each.collection.hide_viewport:
            closed.append(each)
        else:
            shown += [] if each.exclude else [each]
            pending += each.children
    hidden = {ob for each in closed for ob in each.collection.all_objects}
    for each in shown if hidden else ():
        hidden.difference_update(each.collection.objects)
    return hidden
