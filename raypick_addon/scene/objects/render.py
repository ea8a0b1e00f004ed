"""The scene as a render evaluates it.

Python cannot ask for a render depsgraph, and a real render would clear a render slot and discard
Persistent Data. But Blender's OBJ exporter builds one when asked for render settings, and hands it
to the frame handlers. With nothing selected, all that it writes is an empty temporary file.
"""

import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import bpy
from bpy.types import Depsgraph, Scene, ViewLayer

from ...core.numeric.errors import UnavailableError
from .. import depsgraphs, handlers

T = TypeVar("T")


def with_render_depsgraph(scene: Scene, layer: ViewLayer, work: Callable[[Depsgraph], T]) -> T:
    """Return `work(depsgraph)`, for a render depsgraph that lasts only as long as that call."""
    if depsgraphs.is_rendering() or handlers.phase().event:
        raise UnavailableError(
            "render=True is not possible in this handler: use frame_change_post during a render"
        )
    depsgraphs.require_no_job()
    depsgraphs.of_viewport()
    results: list[T] = []
    errors: list[BaseException] = []

    def on_frame(_scene: Scene, depsgraph: Depsgraph) -> None:
        if depsgraph.mode == "RENDER" and not (results or errors):
            try:
                results.append(work(depsgraph))
            except BaseException as error:  # Blender would print it and go on.
                errors.append(error)

    def export() -> None:
        handlers.privately(lambda: _export_nothing(scene, layer), on_frame)

    _postponing_interrupts(export, lambda: errors.append(KeyboardInterrupt()))
    if errors:
        raise errors.pop()
    if not results:
        raise UnavailableError(f"Blender did not evaluate the view layer {layer.name!r}")
    return results.pop()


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
        handlers.evaluate()  # Or Blender would report the selection as an update.


def _postponing_interrupts(work: Callable[[], None], on_interrupt: Callable[[], None]) -> None:
    """Call `work`, and `on_interrupt` at a Ctrl+C, which Blender would swallow in a handler."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        work()
        return
    try:
        signal.signal(signal.SIGINT, lambda _number, _frame: on_interrupt())
        work()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
