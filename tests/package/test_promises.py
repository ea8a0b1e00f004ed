"""Whatever the docs of an earlier release let a script name is still there."""

import re
from pathlib import Path

import pytest

from scripts import released
from scripts.environment import ROOT
from tests.processes import run_script


def public_surface(folder, checkout):
    listing = Path(__file__).with_name("public_surface.py").read_text()
    output = run_script(folder, f"import sys\nsys.path.insert(0, {str(checkout)!r})\n{listing}")
    return {line for line in output.splitlines() if line.startswith("name ")}


def is_promised(line, docs):
    """An operator is promised if the docs name it. The others serve keys and buttons."""
    owner = line.split()[1]
    return not owner.startswith("raypick.") or re.search(rf"{re.escape(owner)}\b", docs)


@pytest.mark.parametrize("commit", released.COMMITS)
def test_no_operator_property_function_or_argument_has_gone(tmp_path, commit):
    if not released.checkout(tmp_path / "release", commit):
        pytest.skip(released.MISSING)
    docs = "".join(page.read_text("utf-8") for page in (tmp_path / "release").rglob("*.md"))
    surface = public_surface(tmp_path, tmp_path / "release")
    earlier = {line for line in surface if is_promised(line, docs)}
    assert "name raypick.pick location INT" in earlier
    assert sorted(earlier - public_surface(tmp_path, ROOT)) == []
