"""The scene as a render evaluates it, which Blender shows only to a render engine.

So an engine that draws nothing renders a copy of the scene. The copy shares all objects, and
spares the user's settings, compositor and last render.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

import bpy
from bpy.types import Depsgraph, RenderEngine

from ...core.numeric.errors import UnavailableError
from .. import depsgraphs, handlers
from ..reading import HELPER_NAME

T = TypeVar("T")


def with_render_depsgraph(scene: Any, layer: Any, work: Callable[[Depsgraph], T]) -> T:
    if depsgraphs.is_rendering() or handlers.phase().event:
        raise UnavailableError(
            "render=True is not possible in this handler: use frame_change_post during a render"
        )
    depsgraphs.require_no_job()
    outcomes: list[Any] = []

    class Engine(RenderEngine):
        bl_idname = bl_label = "RAYPICK_SNAPSHOT"

        def render(self, depsgraph: Depsgraph) -> None:  # type: ignore[override]
            try:
                outcomes.append(work(depsgraph))
            except Exception as error:  # Blender would print it and go on.
                outcomes.append(error)

    depsgraphs.of_viewport()
    with handlers.unobserved(*handlers.RENDER_EVENTS), ExitStack() as steps:
        bpy.utils.register_class(Engine)
        steps.callback(bpy.context.evaluated_depsgraph_get)  # Blender would report the removals.
        steps.callback(bpy.utils.unregister_class, Engine)
        _render(scene, layer, Engine.bl_idname)
    if not outcomes:
        raise UnavailableError(f"Blender did not render the view layer {layer.name!r}")
    if isinstance(outcomes[0], Exception):
        raise outcomes[0]
    return outcomes[0]


def _render(scene: Any, layer: Any, engine: str) -> None:
    images, made = set(bpy.data.images), []
    try:
        made.append(copy := scene.copy())
        copy.name, settings = HELPER_NAME, copy.render
        settings.engine = engine
        settings.use_compositing = settings.use_sequencer = settings.use_freestyle = False
        settings.use_multiview = settings.use_border = settings.use_persistent_data = False
        for each in copy.view_layers:
            each.use = each.name == layer.name
        settings.use_single_layer = False
        if copy.rigidbody_world:  # A copy has no simulation running, and reads only baked frames.
            with bpy.context.temp_override(point_cache=copy.rigidbody_world.point_cache):
                bpy.ops.ptcache.bake_from_cache()
        if copy.camera is None:
            made.append(camera := bpy.data.objects.new(HELPER_NAME, None))
            copy.camera = camera
        # A render ends by setting the context's frame again, which would undo what is not keyed.
        made.append(empty := bpy.data.scenes.new(HELPER_NAME))
        empty.frame_current = scene.frame_current  # The render takes it from there.
        with bpy.context.temp_override(scene=empty, view_layer=empty.view_layers[0]):
            bpy.ops.render.render(scene=copy.name)
    finally:
        bpy.data.batch_remove([*made, *(set(bpy.data.images) - images)])
