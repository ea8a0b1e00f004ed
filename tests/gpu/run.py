"""Run the tests of free rays through the shader, in a window or after `gpu.init()`.

In a window, the one argument is the folder that holds pytest.
"""

import os
import sys
from pathlib import Path

import bpy  # isort: skip
import gpu

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT), *([] if bpy.app.background else sys.argv[-1:])]

import pytest  # noqa: E402

from raypick_addon import api  # noqa: E402, F401
from raypick_addon.picker.gpu import device  # noqa: E402


class ThroughTheShader:
    @pytest.fixture(autouse=True)
    def _every_batch(self, request, monkeypatch):
        monkeypatch.setattr(device, "MIN_RAYS", 1)
        before = device.DEVICE.rays_resolved
        yield
        if request.path.name == "test_many_rays.py":
            assert device.DEVICE.status == "IN_USE", device.DEVICE.failure
            assert device.DEVICE.rays_resolved > before


def main():
    print(f"{gpu.platform.backend_type_get()}, {gpu.platform.renderer_get()}")
    files = [ROOT / "tests/core/trace/test_many_rays.py", ROOT / "tests/gpu/test_device.py"]
    return pytest.main(["-q", "--tb=short", "--noconftest", *map(str, files)], [ThroughTheShader()])


def main_in_window():
    code = main()
    sys.stdout.flush()
    os._exit(code)


if bpy.app.background:
    gpu.init()
    sys.exit(main())
bpy.app.timers.register(main_in_window, first_interval=0.5)
