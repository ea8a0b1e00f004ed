"""Choosing the depsgraph that answers a pick, and bringing it up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

import bpy
from bpy.types import Depsgraph, Object, Scene, ViewLayer

from ..core.numeric.errors import UnavailableError
from . import animation, handlers, scratch
from .cache import CACHE, Cache


class Evaluation(NamedTuple):
    """A depsgraph, and the cache for its meshes, or None if no change would be reported."""

    depsgraph: Depsgraph
    cache: Cache | None


def of_viewport() -> Depsgraph:
    """Return the context's depsgraph, with pending changes evaluated and the cache told of them."""
    phase = handlers.phase()
    scratch.remove_all()  # Only an interrupt leaves anything.
    depsgraph = bpy.context.view_layer.depsgraph
    # After an update, evaluating would take its news from the handlers that are still to run.
    if depsgraph is None or phase.event not in (handlers.AFTER_UPDATE, handlers.AFTER_FRAME):
        depsgraph = handlers.evaluate()
    CACHE.serve(depsgraph)
    return depsgraph


def of_layer(layer: ViewLayer) -> Depsgraph:
    """Return the viewport depsgraph of any view layer, with its pending changes evaluated."""
    scene = cast(Scene, layer.id_data)
    if layer == bpy.context.view_layer:
        return of_viewport()
    if layer.depsgraph is None and scene == bpy.context.scene:
        require_no_job()
        layer.update()  # Setting the frame would undo the user's changes that are not keyed.
    depsgraph = layer.depsgraph or first_evaluation(scene, layer)
    if not any(each.depsgraph == depsgraph for each in handlers.phase().rounds):
        handlers.evaluate(depsgraph)
    return depsgraph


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
        # Until a first update is heard, a render may have begun before we were listening.
        if render or self._phase.is_rendering or not self._phase.has_heard:
            require_present_frame(ob, depsgraph)
        return Evaluation(depsgraph, CACHE if _is_reported_on(ob, depsgraph) else None)

    def _depsgraph_of(self, scene: Scene) -> Depsgraph:
        if scene not in self._depsgraphs:
            self._depsgraphs[scene] = of_layer(layer_of(scene))
        return self._depsgraphs[scene]


def require_no_job() -> None:
    """Raise an error if a render or a bake is running in the background."""
    if scratch.is_file_in_use():
        raise UnavailableError("this geometry cannot be evaluated until the render or bake ends")


def first_evaluation(scene: Scene, layer: ViewLayer) -> Depsgraph:
    """Create and return the depsgraph of a scene that no window shows.

    Any other way than setting the frame makes it active, so that it writes its values to the file.
    """
    require_no_job()
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return layer.depsgraph


def _is_reported_on(ob: Object, depsgraph: Depsgraph) -> bool:
    """Return whether Blender reports changes to an object.

    It does not for one that is unlinked or disabled, or for sculpt strokes.
    """
    if ob.mode == "SCULPT" or not ob.evaluated_get(depsgraph).is_evaluated:
        return False
    layer = depsgraph.view_layer
    return bool(ob.visible_get(view_layer=layer) or ob.hide_get(view_layer=layer))


def require_present_frame(ob: Object, depsgraph: Depsgraph) -> None:
    """Raise an error if the depsgraph is at another frame and the object may be animated."""
    frames = depsgraph.scene_eval.frame_current, depsgraph.scene.frame_current
    if frames[0] != frames[1] and animation.may_change(ob):
        raise UnavailableError(
            f"{ob.name!r} may be animated, and here Blender has only frame {frames[0]} of it, not "
            f"{frames[1]}: pick rendered objects, from a frame_change_post handler"
        )


@contextmanager
def selecting() -> Iterator[None]:
    """Keep the cache while the body changes the selection and nothing else.

    Blender reports some changes to the selection as changes to geometry.
    """
    of_viewport()
    phase = handlers.phase()
    ignored_updates = phase.ignores_updates
    try:
        phase.ignores_updates = True
        yield
        of_viewport()
    finally:
        phase.ignores_updates = ignored_updates
