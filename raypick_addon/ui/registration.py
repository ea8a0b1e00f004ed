"""Everything that enabling the add-on sets up, and disabling takes down in reverse."""

import atexit
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app import handlers

from ..picker.gpu.device import DEVICE
from ..scene import handlers as scene_handlers
from . import hover
from .interface import (
    inspector,
    keymap,
    menus,
    option_panels,
    options,
    preferences,
    status,
    tool,
    tool_choice,
    translations,
)
from .interface.preferences_panel import RayPickPreferences
from .operators import (
    clicks,
    commands,
    dragging,
    gesture,
    gizmos,
    hovering,
    listing,
    modal_run,
    path,
    pick,
)
from .overlay import callbacks
from .state import STATE

CLASSES: tuple[Any, ...] = (
    options.RayPickOptions,
    RayPickPreferences,
    *pick.CLASSES,
    *hovering.CLASSES,
    *listing.CLASSES,
    *clicks.CLASSES,
    *gizmos.CLASSES,
    *path.CLASSES,
    *gesture.CLASSES,
    *commands.CLASSES,
    *inspector.CLASSES,
    *option_panels.CLASSES,
    menus.RAYPICK_MT_visible,
)

_teardown = ExitStack()


@handlers.persistent
def _forget_everything(*_arguments: object) -> None:
    modal_run.stop()
    dragging.end()
    gizmos.stop_probing()
    hover.forget()
    callbacks.forget()
    STATE.reset()


def register() -> None:
    with ExitStack() as steps:  # If a step fails, the earlier ones are undone.
        steps.callback(keymap.rebuild_user_keymaps)
        for cls in CLASSES:
            bpy.utils.register_class(cls)
            steps.callback(bpy.utils.unregister_class, cls)
        module: Any
        for module in (translations, options, tool_choice, tool, keymap, menus, status, callbacks):
            module.register()
            steps.callback(module.unregister)
        steps.callback(setattr, DEVICE, "is_preferred", DEVICE.is_preferred)
        DEVICE.is_preferred = preferences.uses_gpu
        keymap.reapply_user_changes(gesture.RAYPICK_OT_cancel)
        scene_handlers.install()
        handlers.load_pre.append(_forget_everything)
        steps.callback(_remove_load_handler)
        steps.callback(_forget_everything)
        _teardown.push(steps.pop_all())
    # The bpy module hangs when Python exits with handlers in place. The blender program does not,
    # and has freed its data by then.
    if getattr(bpy.app, "module", not bpy.app.binary_path):
        atexit.register(unregister)


def _remove_load_handler() -> None:
    if _forget_everything in handlers.load_pre:
        handlers.load_pre.remove(_forget_everything)


def unregister() -> None:
    atexit.unregister(unregister)
    _teardown.close()
    scene_handlers.shut_down()
