"""Running scripts in a Blender of their own, so that a crash fails one test and not the run."""

import os
import subprocess
import sys
from pathlib import Path

import bpy

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=240, check=False, **options
    )
    assert result.returncode == 0, result.stdout[-1000:] + result.stderr[-2000:]
    assert "Traceback" not in result.stderr, result.stderr[-3000:]
    return result.stdout


def run_script(folder, source):
    """Run `source` in a new process of this Blender with a new profile, and return its output."""
    script = folder / "script.py"
    script.write_text(source)
    options = ["--background", "--factory-startup", "--python-exit-code", "1", "--python"]
    program = [bpy.app.binary_path, *options] if bpy.app.binary_path else [sys.executable]
    return run(
        *program, script, env=os.environ | {"BLENDER_USER_RESOURCES": str(folder)}, cwd=folder
    )


def run_with_checkout(folder, source):
    """As `run_script`, with this checkout importable and `bpy` and `api` imported."""
    start = f"import sys\nsys.path.insert(0, {str(ROOT)!r})\nimport bpy\n"
    return run_script(folder, f"{start}from raypick_addon import api\n{source}")
