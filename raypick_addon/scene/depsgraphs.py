"""Choosing the depsgraph that answers a pick, and bringing it up to date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar, cast

import bpy
from bpy.types import Depsgraph, Object, Scene, ViewLayer

from ..core.numeric.errors import UnavailableError
from . import animation, handlers, stamps
from .cache import CACHE, Cache
from .held_bmeshes import is_file_in_use

T = TypeVar("T")

# An evaluation calls handlers, which may pick and so evaluate in turn. The second level serves a
# handler that a pick has called, and the third would only be that handler's own echo.
MAX_DEPTH = 2


class Evaluation(NamedTuple):
    """A depsgraph, and the cache for its meshes."""

    depsgraph: Depsgraph
    cache: Cache


def calling_handlers(work: Callable[[], T]) -> T:
    """Return `work()`, during which Blender may call a handler that picks in turn."""
    phase = handlers.phase()
    depth = phase.depth
    if depth >= MAX_DEPTH:
        raise UnavailableError(
            "this handler is called again by the evaluation that it asks for: "
            "pick from depsgraph_update_post, and take render snapshots from frame_change_post"
        )
    try:
        phase.depth = depth + 1
        return work()
    finally:
        phase.depth = depth


def _evaluated(evaluate: Callable[[], object]) -> None:
    """Call `evaluate`, unless this is the echo of a handler that has its update already."""
    if handlers.phase().depth < MAX_DEPTH or handlers.is_in("depsgraph_update_pre"):
        calling_handlers(evaluate)


def of_viewport() -> Depsgraph:
    """Return the context's depsgraph, with pending changes evaluated."""
    # This costs nothing, and calls no handler, if nothing is pending.
    _evaluated(bpy.context.evaluated_depsgraph_get)
    depsgraph = bpy.context.view_layer.depsgraph
    CACHE.serve(depsgraph)
    return depsgraph


def of_layer(layer: ViewLayer) -> Depsgraph:
    """Return the viewport depsgraph of any view layer, with its pending changes evaluated."""
    if layer == bpy.context.view_layer:
        return of_viewport()
    if layer.depsgraph is None:
        require_no_job()
        if layer.id_data == bpy.context.scene:
            calling_handlers(layer.update)
    depsgraph = layer.depsgraph or new_depsgraph(layer)
    _evaluated(depsgraph.update)
    return depsgraph


def new_depsgraph(layer: ViewLayer) -> Depsgraph:
    """Create and return the depsgraph of a layer that no window shows. It is not yet evaluated.

    Asking for the statistics is the one way to get a depsgraph that neither writes its values back
    to the file, as `ViewLayer.update` would have it do, nor announces a frame change.
    """
    cast(Scene, layer.id_data).statistics(layer)
    return layer.depsgraph


def layer_of(scene: Scene) -> ViewLayer:
    """Return the view layer that the context or a window shows of a scene, or else its first."""
    if scene == bpy.context.scene:
        return bpy.context.view_layer
    windows = bpy.context.window_manager.windows
    return next((each.view_layer for each in windows if each.scene == scene), scene.view_layers[0])


def is_rendering() -> bool:
    """Return whether this call comes from a handler of a render or an export."""
    phase = handlers.phase()
    return phase.is_rendering or phase.render is not None


class Chooser:
    """Chooses the depsgraph that each object is read from. It serves one call."""

    def __init__(self) -> None:
        self._phase = handlers.phase()
        self._depsgraphs: dict[Scene, Depsgraph] = {}

    def of(self, ob: Object, scene: Scene | None = None) -> Evaluation:
        """Return the render's evaluation of an object, or else that of `scene` or its own scene."""
        render = self._phase.render
        is_rendered = render and ob.mode != "EDIT" and ob.evaluated_get(render[0]).is_evaluated
        if render and is_rendered and scene in (None, render[0].scene):
            return Evaluation(*render)
        depsgraph = self._depsgraph_of(scene or bpy.context.scene)
        if not ob.evaluated_get(depsgraph).is_evaluated:
            homes = ob.users_scene
            if homes and (scene or bpy.context.scene) not in homes:
                depsgraph = self._depsgraph_of(homes[0])
        require_present_frame(ob, depsgraph)
        return Evaluation(depsgraph, CACHE)

    def _depsgraph_of(self, scene: Scene) -> Depsgraph:
        if scene not in self._depsgraphs:
            self._depsgraphs[scene] = of_layer(layer_of(scene))
        return self._depsgraphs[scene]


def require_no_job() -> None:
    """Raise an error if a render or a bake is running in the background."""
    if is_file_in_use():
        raise UnavailableError("this geometry cannot be evaluated until the render or bake ends")


def is_at_present_frame(depsgraph: Depsgraph) -> bool:
    """Return False while a render, an export or a frame change has gone on to another frame."""
    return bool(depsgraph.scene_eval.frame_current == depsgraph.scene.frame_current)


def require_present_frame(ob: Object, depsgraph: Depsgraph) -> None:
    """Raise an error if the depsgraph is at another frame and the object may be animated."""
    if not is_at_present_frame(depsgraph) and animation.may_change(ob):
        frames = depsgraph.scene_eval.frame_current, depsgraph.scene.frame_current
        raise UnavailableError(
            f"{ob.name!r} may be animated, and here Blender has only frame {frames[0]} of it, not "
            f"{frames[1]}: pick rendered objects, from a frame_change_post handler"
        )


@contextmanager
def selecting() -> Iterator[None]:
    """Keep what is lit and what has been read, while the body changes only the selection.

    Some changes to the selection make Blender evaluate a mesh again, which gives it a new stamp.
    """
    before = _stamps_in_mode()
    phase = handlers.phase()
    was_selecting = phase.is_selecting
    try:
        phase.is_selecting = True
        yield
        after = _stamps_in_mode()
    finally:
        phase.is_selecting = was_selecting
    if not handlers.are_others_listening():  # Any of them may have changed the mesh meanwhile.
        for uid, stamp in after.items():
            if stamp is not None and before.get(uid, stamp) != stamp:
                CACHE.restamp(before[uid], stamp)


def _stamps_in_mode() -> dict[int, object]:
    """Return the stamps of the objects that are being edited or painted, by session_uid."""
    depsgraph = of_viewport()
    objects = bpy.context.objects_in_mode
    return {ob.session_uid: stamps.of_surface(ob.evaluated_get(depsgraph), True) for ob in objects}
