"""Start a real Blender with the built zip installed in a throwaway profile."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from . import environment
from .build import build

# Under Xvfb the window opens at the top left and fills the screen.
SCREEN = 1280, 800
TIMEOUT_SECONDS = 2100
# What Blender prints each time that a file is loaded.
NOISE = ("register_class(...):", "Registering key-config preferences", "Fra:", "Saved: ", "Time: ")


def install(blender: str, archive: Path | None = None, **variables: str) -> None:
    command = ["--command", "extension", "install-file", "-r", "user_default", "-e"]
    environment.run([blender, *command, archive or build()], **variables)


@contextmanager
def throwaway_profile(blender: str, archive: Path | None = None) -> Iterator[dict[str, str]]:
    """Yields the environment variables that select the profile."""
    with tempfile.TemporaryDirectory(prefix="raypick-") as folder:
        variables = {"BLENDER_USER_RESOURCES": folder}
        install(blender, archive, **variables)
        no_splash = "import bpy; bpy.context.preferences.view.show_splash = False"
        script = f"{no_splash}; bpy.ops.wm.save_userpref()"
        environment.run([blender, "--background", "--quiet", "--python-expr", script], **variables)
        yield variables


def has_virtual_screen() -> bool:
    return shutil.which("xvfb-run") is not None


def drive(
    blender: str, script: Path, *arguments: str | Path, profile: dict[str, str] | None = None
) -> None:
    """Run a script that simulates events in a window under Xvfb. A traceback is a failure."""
    if not has_virtual_screen():
        sys.exit("This needs Xvfb. On Debian-like Linux, `make blender` installs it.")
    width, height = SCREEN
    with nullcontext(dict(profile)) if profile else throwaway_profile(blender) as variables:
        screen = variables["BLENDER_USER_RESOURCES"]
        command: list[str | Path] = ["xvfb-run", "-a", "-s"]
        command += [f"-screen 0 {width}x{height}x24 -fbdir {screen}"]
        command += ["timeout", str(TIMEOUT_SECONDS), blender, "--enable-event-simulate"]
        command += ["--gpu-backend", os.environ.get("GPU_BACKEND", "opengl")]
        command += ["--python-exit-code", "1"]  # Or a script that cannot start leaves it open.
        command += ["-p", "0", "0", str(width), str(height), "--python", script, "--", *arguments]
        variables |= {"RAYPICK_SCREEN": f"{screen}/Xvfb_screen0", "PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(
            command,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            has_traceback = False
            for line in process.stdout or ():
                if line.strip() and not any(noise in line for noise in NOISE):
                    print(line, end="", flush=True)
                has_traceback |= "Traceback (most recent call last)" in line
    if process.returncode or has_traceback:
        sys.exit(f"{script.name} failed: exit code {process.returncode}, traceback {has_traceback}")
