"""Whatever a script could name in an earlier release is still there."""

from pathlib import Path

import pytest

from scripts import released
from scripts.environment import ROOT
from tests.processes import run_script


def public_surface(folder, checkout):
    listing = Path(__file__).with_name("public_surface.py").read_text()
    output = run_script(folder, f"import sys\nsys.path.insert(0, {str(checkout)!r})\n{listing}")
    return {line for line in output.splitlines() if line.startswith("name ")}


@pytest.mark.parametrize("commit", released.COMMITS)
def test_no_operator_property_function_or_argument_has_gone(tmp_path, commit):
    if not released.checkout(tmp_path / "release", commit):
        pytest.skip(released.MISSING)
    earlier = public_surface(tmp_path, tmp_path / "release")
    assert "name raypick.pick location INT" in earlier
    assert sorted(earlier - public_surface(tmp_path, ROOT)) == []
