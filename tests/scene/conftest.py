import bpy
import pytest

import raypick_addon
from raypick_addon.scene import cache


@pytest.fixture(autouse=True)
def _empty_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    yield
    cache.shut_down()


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
