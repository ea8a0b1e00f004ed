"""Run the tests of free rays through the compute shader: `python -m scripts.test_gpu`."""

import os

from . import environment, window

SCRIPT = environment.ROOT / "tests" / "gpu" / "run.py"


def main() -> None:
    blender, packages = environment.require_blender(), environment.test_packages_for_blender()
    with window.throwaway_profile(blender) as profile:
        for backend in ("opengl", "vulkan"):
            os.environ["GPU_BACKEND"] = backend
            window.drive(blender, SCRIPT, packages, profile=profile)
        environment.run([environment.bpy_python("5.2"), SCRIPT], **profile)


if __name__ == "__main__":
    main()
