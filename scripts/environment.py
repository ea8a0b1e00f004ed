"""Find Blender, or set up the bpy module, outside the checkout."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_CACHE = (
    os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
)
HOME = Path(os.environ.get("RAYPICK_HOME") or Path(_CACHE) / "raypick")
OLDEST_BLENDER = (4, 2)
# Each release of the bpy module is built for one Python.
PYTHON_FOR_BPY = {"4.2": "3.11", "4.5": "3.11", "5.0": "3.11", "5.1": "3.13", "5.2": "3.13"}
# The releases with long-term support, which `make test-versions` runs.
TESTED_BPY = "4.2", "4.5", "5.2"
# Blender's own Python has to import these, so they must be pure Python, as this hypothesis is.
# Later ones also draw numbers from our source, so that any edit would change the seeded runs.
TEST_PACKAGES = ["pytest", "hypothesis<6.131"]
# The reference for lens distortion. It is compiled, so only the bpy modules get it.
OPENCV = "opencv-python-headless==4.11.*"
# The reference for what is inside an open mesh. It is compiled too.
LIBIGL = "libigl==2.6.*"
BPY_LIBRARIES = "libx11-6 libxi6 libxfixes3 libxrender1 libxxf86vm1 libxkbcommon0 libsm6 libgl1"

Command = Sequence["str | Path"]


def run(command: Command, **variables: str) -> None:
    """Run a command, and end with its exit code if it fails."""
    code = subprocess.run(command, env=os.environ | variables, cwd=ROOT, check=False).returncode
    if code:
        sys.exit(code if code > 0 else f"{command[0]} was ended by signal {-code}")


def output(command: Command) -> str | None:
    try:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError:
        return None
    return result.stdout if result.returncode == 0 else None


def _is_recent_blender(program: str) -> bool:
    found = re.search(r"Blender (\d+)\.(\d+)", output([program, "--version"]) or "")
    return found is not None and (int(found[1]), int(found[2])) >= OLDEST_BLENDER


def _usual_places() -> Iterator[Path]:
    if on_path := shutil.which("blender"):
        yield Path(on_path)
    programs = Path(os.environ.get("PROGRAMFILES", "C:/Program Files"))
    for folder, pattern in [
        (HOME, "bin/blender"),
        (Path("/Applications"), "Blender*.app/Contents/MacOS/Blender"),
        (Path.home(), "Applications/Blender*.app/Contents/MacOS/Blender"),
        (programs, "Blender Foundation/Blender*/blender.exe"),
        (programs.with_name("Program Files (x86)"), "Steam/steamapps/common/Blender/blender.exe"),
        (Path("/snap/bin"), "blender"),
        (Path("/opt"), "blender*/blender"),
        (Path.home(), "blender*/blender"),
    ]:
        yield from sorted(folder.glob(pattern), reverse=True)


def find_blender() -> str | None:
    """`BLENDER=module` asks for the bpy module even where there is a Blender."""
    chosen = os.environ.get("BLENDER")
    if chosen == "module":
        return None
    if chosen and not _is_recent_blender(chosen):
        sys.exit(f"BLENDER is {chosen!r}, which does not run or is older than Blender 4.2.")
    return chosen or next(filter(_is_recent_blender, map(str, _usual_places())), None)


def require_blender() -> str:
    return find_blender() or sys.exit(
        "This needs Blender 4.2 or later. Set BLENDER to its path, or run `make blender`."
    )


def find_python(version: str) -> Command | None:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates: list[Command] = [[sys.executable], [f"python{version}"], ["py", f"-{version}"]]
    candidates += [[path] for path in pyenv.glob(f"versions/{version}.*/bin/python")]
    if found := output(["uv", "python", "find", version]):
        candidates.append([found.strip()])
    for python in candidates:
        if (output([*python, "--version"]) or "").startswith(f"Python {version}."):
            return python
    return None


def _install_once(folder: Path, packages: list[str], pip: Command) -> None:
    receipt = folder / "installed.txt"
    installed = receipt.read_text().split() if receipt.exists() else []
    if not set(packages) <= set(installed):
        print(f"Installing {' '.join(packages)} in {folder}", flush=True)
        run([*pip, "--quiet", "--disable-pip-version-check", *packages])
        receipt.write_text("\n".join(installed + packages))


def virtual_environment(name: str, python: Command, packages: list[str]) -> Path:
    folder = HOME / name
    program = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if output([program, "-m", "pip", "--version"]) is None:
        run([*python, "-m", "venv", "--clear", folder])
    _install_once(folder, packages, [program, "-m", "pip", "install"])
    return program


def bpy_python(version: str | None = None, extras: Sequence[str] = ()) -> Path:
    """A Python with the bpy module: that version, or the newest that a Python here can run."""
    versions = [version] if version else list(reversed(PYTHON_FOR_BPY))
    for candidate in versions:
        if python := find_python(PYTHON_FOR_BPY.get(candidate) or _unknown(candidate)):
            packages = [f"bpy=={candidate}.*", *TEST_PACKAGES, OPENCV, LIBIGL, *extras]
            program = virtual_environment(f"bpy-{candidate}", python, packages)
            _ensure_bpy_loads(program)
            return program
    needed = " or ".join(sorted({PYTHON_FOR_BPY[candidate] for candidate in versions}))
    sys.exit(f"The bpy module needs Python {needed}, and none was found. Install that, or Blender.")


def _unknown(version: str) -> str:
    sys.exit(f"BPY is {version!r}; choose one of {', '.join(PYTHON_FOR_BPY)}.")


def _ensure_bpy_loads(python: Path) -> None:
    if output([python, "-c", "import bpy"]) is not None:
        return
    if shutil.which("apt-get"):
        print(f"Installing the libraries that the bpy module links to: {BPY_LIBRARIES}", flush=True)
        sudo = [] if os.geteuid() == 0 else ["sudo"]
        run([*sudo, "apt-get", "update"])
        run([*sudo, "apt-get", "install", "-y", "--no-install-recommends", *BPY_LIBRARIES.split()])
    run([python, "-c", "import bpy"])


def test_packages_for_blender() -> Path:
    """pytest and hypothesis as pure Python, so that Blender's own Python can import them."""
    python = virtual_environment("tools", [sys.executable], [])
    folder = HOME / "test-packages"
    _install_once(folder, TEST_PACKAGES, [python, "-m", "pip", "install", "-U", "--target", folder])
    return folder


def in_background(blender: str, script: Path, *arguments: str | Path) -> Command:
    options = ["--background", "--factory-startup", "--python-exit-code", "1"]
    return [blender, *options, "--python", script, "--", *arguments]
