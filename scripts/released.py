"""The first release, from git, which later ones must stay compatible with."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

from .environment import ROOT

COMMIT = "da9570a"
MISSING = f"SKIPPED: this clone lacks the released commit {COMMIT}, so upgrades go untested"


def checkout(folder: Path) -> bool:
    """False if git or the commit is not there."""
    try:
        archive = subprocess.run(
            ["git", "archive", "--format=zip", COMMIT], cwd=ROOT, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return False
    with zipfile.ZipFile(io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    return True


def build(folder: Path) -> Path:
    """The zip of a checkout, by its own build script."""
    subprocess.run([sys.executable, "-m", "scripts.tasks", "build"], cwd=folder, check=True)
    return next((folder / "dist").glob("*.zip"))
