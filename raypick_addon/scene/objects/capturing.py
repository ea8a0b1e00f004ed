"""Taking a snapshot: which depsgraph to read, and which of its objects."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from typing import cast

import bpy
import numpy as np
from bpy.types import Area, Collection, Depsgraph, Material, Object, Scene, SpaceView3D, ViewLayer

from ...core.numeric import checks
from ...core.numeric.arrays import Floats, grouped
from ...core.numeric.errors import BadTypeError, BadValueError
from .. import depsgraphs, handlers
from ..cache import CACHE, Cache
from ..views import require
from ..warning import warn
from . import node_instances
from .render import with_render_depsgraph
from .snapshot import Capture, Contents, Snapshot
from .snapshot_reader import Request, SnapshotReader
from .table import Table, table_of

Objects = Object | Iterable[Object]
Source = Objects | Collection | Scene | ViewLayer | Depsgraph | Area | SpaceView3D


def snapshot(
    source: Source | None = None,
    *,
    render: bool = False,
    exclude: Objects | Collection = (),
    attributes: str | Iterable[str] = (),
    alpha_threshold: float | None = None,
    see_through: Material | str | Iterable[Material | str] = (),
    hair_and_points: bool = True,
) -> Snapshot:
    """Return all surfaces, hair and points of a scene, with instances, as they are now.

    Args:
        source: What to take. By default the context's view layer. It may also be a Scene, a
            ViewLayer, a Depsgraph, a Collection, some objects with what they instance, or a 3D
            viewport (an Area or its space) for the objects that it draws with a surface.
        render: Take what a render would, with render visibility, modifiers and cut-outs.
        exclude: Objects to leave out. Both what they instance and all instances of them go.
        attributes: The names of attributes and vertex groups to keep for `FaceMap.attribute`.
        alpha_threshold: Rays pass where a material's alpha is below it. By default that is 0.5 for
            a render, and otherwise there are no cut-outs. 0 turns them off.
        see_through: Materials, or their names, that rays pass through everywhere.
        hair_and_points: If False, hair curves, particle hair and point clouds are left out.
    """
    if alpha_threshold is not None:
        alpha_threshold = checks.number_within(alpha_threshold, "alpha_threshold", 0, 1)
    layer, owners = _layer_and_owners(source)
    request = Request(
        owners,
        _objects(exclude, "exclude"),
        _names(attributes),
        alpha_threshold,
        _material_uids(see_through),
        bool(hair_and_points),
        is_as_drawn=isinstance(source, Area | bpy.types.Space),
    )
    taken, warnings = _evaluate(source, layer, render, request)
    for message in warnings:
        warn(message)
    return taken


def _evaluate(
    source: Source | None, layer: ViewLayer, render: bool, request: Request
) -> tuple[Snapshot, list[str]]:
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


def _take(
    request: Request, depsgraph: Depsgraph, cache: Cache | None = None
) -> tuple[Snapshot, list[str]]:
    """Return the snapshot, and what to warn of. This may run inside a handler."""
    reader = SnapshotReader(request, depsgraph, cache)
    uses = list(_uses_of_excluded(request, depsgraph))
    table = table_of(depsgraph, reader, cache, _key(request))
    on_instances = {name: _on_instances(table, depsgraph, name) for name in request.names}
    capture = Capture(table, on_instances, reader.transparency, reader.skipped)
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
    warnings = [
        f"exclude holds {ob.name!r}, but the nodes of {scatterer.name!r} may copy its geometry in "
        "a way that cannot be traced: turn on As Instance in Object Info and do not realize the "
        f"instances, or exclude {scatterer.name!r}"
        for ob, scatterer in uses
        if (ob, scatterer) not in reader.traced and scatterer.session_uid in shown
    ]
    return Snapshot(Contents(capture)), warnings + sorted(reader.warnings)


def _uses_of_excluded(request: Request, depsgraph: Depsgraph) -> Iterator[tuple[Object, Object]]:
    """Yield each excluded object with each object whose nodes take its geometry."""
    if request.excluded:
        for scatterer in request.owners or depsgraph.view_layer.objects:
            for ob in node_instances.objects_used_by(scatterer) & request.excluded:
                yield ob, scatterer


def _key(request: Request) -> Hashable:
    """Return a name under which the next snapshot of the same objects finds this one's trees."""
    owners = None if request.owners is None else frozenset(ob.session_uid for ob in request.owners)
    return "snapshot", owners, frozenset(ob.session_uid for ob in request.excluded)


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
