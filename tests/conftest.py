from pathlib import Path

import bpy
import pytest

import raypick_addon
from raypick_addon.scene import handlers


@pytest.fixture(autouse=True)
def _empty_file(request):
    if request.path.is_relative_to(Path(__file__).with_name("core")):
        yield
        return
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    handlers.install()  # As importing `api` does.
    yield
    handlers.shut_down()


@pytest.fixture
def viewport():
    """The add-on registered, and the context of the startup file's 3D viewport."""
    raypick_addon.register()
    area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "WINDOW")
    try:
        with bpy.context.temp_override(area=area, region=region):
            yield bpy.context
    finally:
        raypick_addon.unregister()


@pytest.fixture
def listen():
    """`listen(event, function)` adds a handler for the length of the test."""
    added = []

    def add(event, function):
        added.append((getattr(bpy.app.handlers, event), function))
        added[-1][0].append(function)

    yield add
    for functions, function in added:
        functions[:] = [other for other in functions if other is not function]
