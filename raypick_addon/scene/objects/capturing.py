"""Taking a snapshot: which depsgraph to read, and which of its surfaces."""

import warnings
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import (
    Area,
    Collection,
    Depsgraph,
    LayerCollection,
    Material,
    Object,
    Scene,
    SpaceView3D,
    ViewLayer,
)

from ...core.mesh.passes import Attribute
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric import checks
from ...core.numeric.arrays import Floats, grouped
from ...core.numeric.errors import BadTypeError, BadValueError
from .. import depsgraphs, handlers
from ..cache import CACHE, Cache
from ..materials.transparency import Shading, Transparency, slots_of
from ..owners import Owner
from ..views import require
from . import attributes as attribute_reading, node_instances
from .evaluated import surface_of
from .render import with_render_depsgraph
from .snapshot import Capture, Contents, Details, Snapshot
from .table import Reader, Shape, Table, table_of

Objects = Object | Iterable[Object]
Source = Objects | Collection | Scene | ViewLayer | Depsgraph | Area | SpaceView3D


class _Request(NamedTuple):
    """`owners` is None for all objects. `names` are those of the attributes to keep.

    `is_as_drawn` says that the owners are those that a viewport shows.
    """

    owners: set[Object] | None
    excluded: set[Object]
    names: list[str]
    transparency: Transparency
    is_as_drawn: bool


def snapshot(
    source: Source | None = None,
    *,
    render: bool = False,
    exclude: Objects | Collection = (),
    attributes: str | Iterable[str] = (),
    alpha_threshold: float | None = None,
    see_through: Material | str | Iterable[Material | str] = (),
) -> Snapshot:
    """Return all surfaces of a scene, with instances, as they are now.

    Args:
        source: What to take. By default the context's view layer. It may also be a Scene, a
            ViewLayer, a Depsgraph, a Collection, some objects with what they instance, or a 3D
            viewport (an Area or its space) for the objects that it draws with a surface.
        render: Take what a render would, with render visibility, modifiers and subdivision.
        exclude: Objects to leave out. Both what they instance and all instances of them go.
        attributes: The names of attributes and vertex groups to keep for `FaceMap.attribute`.
        alpha_threshold: If given, rays pass where a material's alpha is below it.
        see_through: Materials, or their names, that rays pass through everywhere.
    """
    if alpha_threshold is not None:
        alpha_threshold = checks.number_within(alpha_threshold, "alpha_threshold", 0, 1)
    layer, owners = _layer_and_owners(source)
    transparency = Transparency(alpha_threshold, _material_uids(see_through))
    is_as_drawn = isinstance(source, Area | bpy.types.Space)
    excluded = _objects(exclude, "exclude")
    request = _Request(owners, excluded, _names(attributes), transparency, is_as_drawn)
    taken, missed = _evaluate(source, layer, render, request)
    for ob, scatterer in missed:
        warnings.warn(
            f"exclude holds {ob!r}, but the nodes of {scatterer!r} may copy its geometry in a way "
            "that cannot be traced: turn on As Instance in Object Info and do not realize the "
            f"instances, or exclude {scatterer!r}",
            stacklevel=2,
        )
    return taken


def _evaluate(
    source: Source | None, layer: ViewLayer, render: bool, request: _Request
) -> tuple[Snapshot, list[tuple[str, str]]]:
    take = partial(_take, request)
    if isinstance(source, Depsgraph):
        if source.mode == "RENDER" or not (render or source == bpy.context.view_layer.depsgraph):
            return take(source)
    elif rendering := handlers.phase().render:
        names_a_layer = isinstance(source, ViewLayer)
        is_other = isinstance(source, Scene) and source.original != rendering[0].scene
        if not is_other and (not names_a_layer or layer == rendering[0].view_layer):
            return take(rendering[0])
    depsgraphs.of_viewport()
    if isinstance(source, Object | Iterable):
        outside = (request.owners or set()).difference(layer.objects)
        if outside:
            raise BadValueError(
                f"source holds {outside.pop().name!r}, which is not in the view layer"
            )
    if render:
        return with_render_depsgraph(layer.id_data, layer, take)
    depsgraph = depsgraphs.of_layer(layer)
    if not depsgraphs.is_at_present_frame(depsgraph):
        for ob in request.owners or layer.objects:
            depsgraphs.require_present_frame(ob, depsgraph)
    return take(depsgraph, CACHE if layer == bpy.context.view_layer else None)


def _layer_and_owners(source: Source | None) -> tuple[ViewLayer, set[Object] | None]:
    if source is None:
        return bpy.context.view_layer, None
    if isinstance(source, Depsgraph):
        return source.view_layer, None
    if isinstance(source, ViewLayer):
        scene = cast(Scene, source.id_data.original)
        return scene.view_layers[source.name], None
    if isinstance(source, Scene):
        return depsgraphs.layer_of(require(source, Scene, "source").original), None
    if isinstance(source, Area | bpy.types.Space):
        return _as_drawn(source.spaces.active if isinstance(source, Area) else source)
    layer = bpy.context.view_layer
    owners = _objects(source, "source")
    if isinstance(source, Collection) and owners:
        depsgraphs.of_viewport()  # Until then the layer may not know of a new collection.
        if owners.isdisjoint(layer.objects):
            raise BadValueError(f"source is {source.name!r}, which is not in the view layer")
    return layer, owners


def _as_drawn(space: bpy.types.Space) -> tuple[ViewLayer, set[Object]]:
    if not isinstance(space, SpaceView3D):
        raise BadValueError(f"source must be a 3D viewport, not an editor of the type {space.type}")
    windows = [each for each in bpy.context.window_manager.windows if each.screen == space.id_data]
    layer = windows[0].view_layer if windows else bpy.context.view_layer
    depsgraphs.of_layer(layer)
    shown = [ob for ob in layer.objects if ob.visible_get(view_layer=layer, viewport=space)]
    return layer, {ob for ob in shown if ob.display_type not in ("WIRE", "BOUNDS")}


def _objects(value: object, name: str) -> set[Object]:
    if isinstance(value, Collection):
        return set(require(value, Collection, name).original.all_objects)
    value = [value] if isinstance(value, Object) else value
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise BadTypeError(f"{name} must be objects, not {type(value).__name__}")
    return {require(ob, Object, f"{name}[{number}]").original for number, ob in enumerate(value)}


def _names(value: object) -> list[str]:
    names = checks.as_list(value)
    if not all(isinstance(name, str) for name in names):
        raise BadTypeError(f"attributes must be names, not {value!r}")
    return cast(list[str], names)


def _material_uids(value: object) -> set[int]:
    uids = set()
    for number, each in enumerate(checks.as_list(value)):
        if isinstance(each, str) and each not in bpy.data.materials:
            raise BadValueError(f"see_through holds {each!r}, which is not the name of a material")
        material = bpy.data.materials[each] if isinstance(each, str) else each
        uids.add(require(material, Material, f"see_through[{number}]").original.session_uid)
    return uids


class _Surfaces(Reader):
    """Reads every surface with its edges and vertices, and the `Details` of each."""

    wants_persistent_ids = True

    def __init__(self, request: _Request, depsgraph: Depsgraph, cache: Cache | None) -> None:
        self._request = request
        self._depsgraph = depsgraph
        self._layer = depsgraph.view_layer
        self._is_render = depsgraph.mode == "RENDER"
        self._cache = cache or Cache()
        is_shown_anyway = self._is_render or request.is_as_drawn
        self._closed_away = set() if is_shown_anyway else _in_closed_collections(self._layer)
        self._attributes: dict[tuple[TriangleMesh, str], Attribute | None] = {}
        self._used_objects: dict[Object, set[Object]] = {}
        # Each excluded object that was left out as a source, with the owner of that instance.
        self.traced: set[tuple[Object, Object]] = set()

    def shape(self, ob: Object, owner: Object, is_instance: bool) -> Shape | None:
        owners, excluded = self._request.owners, self._request.excluded
        if ob.type != "MESH" or (owners is not None and owner not in owners):
            return None
        if owner in self._closed_away:
            return None
        source = self._source_of(ob) if is_instance else owner
        if not excluded.isdisjoint((owner, source, ob.original)):
            self.traced.add((source, owner))
            return None
        is_holdout = owner.holdout_get(view_layer=self._layer)
        if self._is_render:
            is_indirect = not is_holdout and owner.indirect_only_get(view_layer=self._layer)
            if is_indirect or not (owner.visible_camera and ob.visible_camera):
                return None
        mesh = surface_of(ob, self._cache, True)
        if not mesh.count:
            return None
        details = Details(
            self._shading(ob, mesh), Owner(source.session_uid, source.name), is_holdout
        )
        return Shape(mesh, details)

    def _source_of(self, ob: Object) -> Object:
        """Blender names the object with the nodes as the source of any bare mesh among them."""
        original = ob.original
        if original not in self._used_objects:
            self._used_objects[original] = node_instances.objects_used_by(original)
        candidates = self._used_objects[original]
        if not candidates or ob.data == original.evaluated_get(self._depsgraph).data:
            return original
        return node_instances.source_of(ob, candidates, self._depsgraph) or original

    def _shading(self, ob: Object, mesh: TriangleMesh) -> Shading:
        found = {}
        for name in self._request.transparency.read(ob).union(self._request.names):
            if (mesh, name) not in self._attributes:
                self._attributes[mesh, name] = attribute_reading.read(ob, mesh, name)
            if attribute := self._attributes[mesh, name]:
                found[name] = attribute
        return Shading(mesh, slots_of(ob), attribute_reading.slots_by_triangle(ob, mesh), found)


def _take(
    request: _Request, depsgraph: Depsgraph, cache: Cache | None = None
) -> tuple[Snapshot, list[tuple[str, str]]]:
    """Return the snapshot, and the names of (object, scatterer) where `exclude` had no effect."""
    reader = _Surfaces(request, depsgraph, cache)
    uses = list(_uses_of_excluded(request, depsgraph))
    table = table_of(depsgraph, reader, cache, _key(request))
    on_instances = {name: _on_instances(table, depsgraph, name) for name in request.names}
    capture = Capture(table, on_instances, request.transparency)
    for name in request.names:
        if (
            table.prototypes
            and on_instances[name] is None
            and not capture.materials.attribute(name)
        ):
            note = (
                "" if node_instances.CAN_READ_ATTRIBUTES else " (on instances it needs Blender 4.5)"
            )
            raise BadValueError(f"attributes holds {name!r}, which none of the meshes has{note}")
    shown = {owner.session_uid for owner in table.targets.distinct_owners} if uses else set()
    missed = [
        (ob.name, scatterer.name)
        for ob, scatterer in uses
        if (ob, scatterer) not in reader.traced and scatterer.session_uid in shown
    ]
    return Snapshot(Contents(capture)), missed


def _uses_of_excluded(request: _Request, depsgraph: Depsgraph) -> Iterator[tuple[Object, Object]]:
    """Yield each excluded object with each object whose nodes take its geometry."""
    if request.excluded:
        for scatterer in request.owners or depsgraph.view_layer.objects:
            for ob in node_instances.objects_used_by(scatterer) & request.excluded:
                yield ob, scatterer


def _key(request: _Request) -> Hashable:
    """Return a name under which the next snapshot of the same objects finds this one's trees."""
    owners = None if request.owners is None else frozenset(ob.session_uid for ob in request.owners)
    return "snapshot", owners, frozenset(ob.session_uid for ob in request.excluded)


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


def _on_instances(table: Table, depsgraph: Depsgraph, name: str) -> Floats | None:
    """Return the (width, row) values of an attribute that instances have, or None if none does."""
    if table.persistent_ids is None:
        return None
    instances = np.flatnonzero(table.persistent_ids.any(axis=1))
    by_uid = {ob.session_uid: ob for ob in bpy.data.objects}
    found = []
    for number, where in grouped(table.targets.owner_numbers[instances]):
        owner, rows = by_uid[table.targets.distinct_owners[number].session_uid], instances[where]
        evaluated = owner.evaluated_get(depsgraph)
        values = node_instances.attribute_of(evaluated, table.persistent_ids[rows], name)
        if values is not None:
            found.append((rows, values))
    if not found:
        return None
    result = np.full((max(len(each) for _, each in found), len(table.persistent_ids)), np.nan)
    for rows, values in found:
        result[: len(values), rows] = values
    return result
