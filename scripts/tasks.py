"""What the make targets do: `python -m scripts.tasks TARGET [ARGUMENTS]`."""

import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import environment, released, window
from .build import build as build_zip
from .environment import ROOT, run

LINT_PACKAGES = [
    "ruff~=0.14.0",
    "mypy~=1.18.0",
    "fake-bpy-module-4.2==20260128",
    "numpy~=2.3.0",
    "pillow",
]
BENCH_PACKAGES = ["embreex"]
# The `testpaths` of pyproject.toml, in two parts that take about as long and run side by side.
TEST_HALVES = ("tests/core", "tests/picker"), ("tests/scene", "tests/ui", "tests/package")


def build() -> None:
    print(build_zip().relative_to(ROOT))


def install() -> None:
    window.install(environment.require_blender())


def blender() -> None:
    run(["bash", ROOT / "scripts" / "install_blender.sh", environment.HOME])


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def demo() -> None:
    program, script = environment.find_blender(), ROOT / "scripts" / "demo.py"
    if program is None:
        run([environment.bpy_python(os.environ.get("BPY")), script])
    elif not _has_display():
        run(environment.in_background(program, script))
    else:
        with window.throwaway_profile(program) as variables:
            run([program, "--python", script], **variables)


def test(*arguments: str) -> None:
    if program := environment.find_blender():
        packages = environment.test_packages_for_blender()
        command = environment.in_background(program, ROOT / "tests" / "run.py", packages)
    else:
        command = [environment.bpy_python(os.environ.get("BPY")), "-m", "pytest", "-q"]
    if arguments:
        _test([*command, *arguments])
        return
    with ThreadPoolExecutor() as pool:
        for half in [pool.submit(_test, [*command, *folders]) for folders in TEST_HALVES]:
            half.result()


def _test(command: environment.Command) -> None:
    with tempfile.TemporaryDirectory(prefix="raypick-") as profile:
        run(command, BLENDER_USER_RESOURCES=profile)


def test_versions(*arguments: str) -> None:
    for version in environment.TESTED_BPY:
        print(f"bpy {version}", flush=True)
        _test([environment.bpy_python(version), "-m", "pytest", "-q", *arguments])


def test_ui(*names: str) -> None:
    program = environment.require_blender()
    if names != ("upgrade",):
        window.drive(program, ROOT / "tests" / "window" / "run.py", *names)
    if not names or "upgrade" in names:
        for commit in released.COMMITS:
            _test_upgrade(program, commit)


def _test_upgrade(program: str, commit: str) -> None:
    script = ROOT / "tests" / "window" / "upgrade.py"
    with tempfile.TemporaryDirectory(prefix="raypick-") as folder:
        if not released.checkout(Path(folder), commit):
            print(released.MISSING)
            return
        with window.throwaway_profile(program, released.build(Path(folder))) as profile:
            window.drive(program, script, commit, "store", profile=profile)
            window.install(program, None, **profile)
            for step in ("find", "restart"):
                window.drive(program, script, commit, step, profile=profile)


def check() -> None:
    recent = next(filter(None, map(environment.find_python, ("3.13", "3.12", "3.14"))), None)
    if recent is None:
        sys.exit("The type stubs of Blender need Python 3.12 or later, and none was found.")
    python = environment.virtual_environment("lint", recent, LINT_PACKAGES)
    run([python, "-m", "ruff", "check", "."])
    run([python, "-m", "ruff", "format", "--check", "."])
    run([python, "-m", "mypy"])


def bench(*arguments: str) -> None:
    python = environment.bpy_python(os.environ.get("BPY"), BENCH_PACKAGES)
    run([python, "-m", "benchmarks", *arguments])
    program = environment.find_blender()
    if program and window.has_virtual_screen():
        window.drive(program, ROOT / "benchmarks" / "in_window.py", *arguments)
    else:
        print("The whole click is not measured: that needs Blender and Xvfb (`make blender`).")


def media() -> None:
    python = environment.virtual_environment("tools", [sys.executable], ["pillow"])
    with tempfile.TemporaryDirectory(prefix="raypick-") as frames:
        window.drive(environment.require_blender(), ROOT / "tests" / "window" / "record.py", frames)
        run(
            [python, ROOT / "scripts" / "assemble_media.py", Path(frames), ROOT / "docs" / "images"]
        )


TASKS: dict[str, Callable[..., None]] = {
    "run": demo,
    "test": test,
    "test-ui": test_ui,
    "test-versions": test_versions,
    "check": check,
    "build": build,
    "install": install,
    "blender": blender,
    "bench": bench,
    "media": media,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(f"Choose a task: {', '.join(TASKS)}")
    TASKS[sys.argv[1]](*sys.argv[2:])
