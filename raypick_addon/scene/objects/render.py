"""The scene as a render evaluates it.

Python cannot ask for a render depsgraph, and a real render would clear a render slot and discard
Persistent Data. But Blender's OBJ exporter builds one when asked for render settings, and hands it
to the frame handlers. With nothing selected, all that it writes is an empty temporary file.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import bpy
from bpy.types import Depsgraph, Scene, ViewLayer

from ...core.numeric.errors import UnavailableError
from .. import depsgraphs, handlers
from ..cache import Cache

T = TypeVar("T")


def with_render_depsgraph(scene: Scene, layer: ViewLayer, work: Callable[[Depsgraph], T]) -> T:
    """Return `work(depsgraph)`, for a render depsgraph that lasts only as long as that call."""
    if depsgraphs.is_rendering():
        raise UnavailableError(
            "render=True is not possible in this handler: use frame_change_post during a render"
        )
    depsgraphs.require_no_job()
    depsgraphs.of_viewport()
    phase = handlers.phase()
    results: list[T] = []
    errors: list[BaseException] = []

    def on_frame(_scene: Scene, depsgraph: Depsgraph) -> None:
        if depsgraph.mode != "RENDER":
            return
        try:
            phase.render = depsgraph, Cache()  # For the handlers that follow this one.
            if not (results or errors):
                results.append(work(depsgraph))
        except BaseException as error:  # Blender would print it and go on.
            errors.append(error)

    def after_export(*_arguments: object) -> None:
        phase.render = None

    listeners: dict[str, handlers.Handler]
    listeners = {"frame_change_post": on_frame, "depsgraph_update_pre": after_export}
    try:
        handlers.add(listeners)
        depsgraphs.calling_handlers(partial(_export_nothing, scene, layer))
        was_listening = on_frame in bpy.app.handlers.frame_change_post
    finally:
        phase.render = None
        handlers.remove(listeners)
    if errors:
        raise errors.pop()
    if results:
        return results.pop()
    if was_listening:
        # The exporter always calls it. Only a Ctrl+C that came while Blender was evaluating stops a
        # handler before its first line, and Blender has swallowed that.
        raise KeyboardInterrupt
    raise UnavailableError("a handler has removed RayPick's own from frame_change_post")


def _export_nothing(scene: Scene, layer: ViewLayer) -> None:
    active = layer.objects.active
    selected = list(layer.objects.selected)
    # The exporter would switch the active object to Object Mode.
    hides_active = active is not None and active.mode != "OBJECT"
    try:
        if hides_active:
            layer.objects.active = None
        for ob in selected:
            ob.select_set(False, view_layer=layer)
        with (
            tempfile.TemporaryDirectory() as folder,
            bpy.context.temp_override(scene=scene, view_layer=layer),
        ):
            bpy.ops.wm.obj_export(
                filepath=str(Path(folder) / "raypick-snapshot.obj"),
                export_eval_mode="DAG_EVAL_RENDER",
                export_selected_objects=True,
                export_materials=False,
                # Only a frame change evaluates the keys of objects that no viewport shows.
                export_animation=True,
                start_frame=scene.frame_current,
                end_frame=scene.frame_current,
            )
    finally:
        for ob in selected:
            ob.select_set(True, view_layer=layer)
        if hides_active:
            layer.objects.active = active
