"""The earlier releases, from git, which later ones must stay compatible with."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

from .environment import ROOT

# The commit that released each format of what users store, from the first.
COMMITS = "da9570a", "a9504a2", "021ab51"
MISSING = "SKIPPED: this clone lacks the commit of an earlier release, so upgrades go untested"


def checkout(folder: Path, commit: str = COMMITS[0]) -> bool:
    """Unpack a release into the folder, and return whether git and the commit were there."""
    try:
        archive = subprocess.run(
            ["git", "archive", "--format=zip", commit], cwd=ROOT, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return False
    with zipfile.ZipFile(io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    return True


def build(folder: Path) -> Path:
    """Build the zip of a checkout by its own build script, and return its path."""
    subprocess.run([sys.executable, "-m", "scripts.tasks", "build"], cwd=folder, check=True)
    return next((folder / "dist").glob("*.zip"))
