"""Run pytest inside `blender --background`. Arguments: where pytest is, then its own."""

import sys

packages, *arguments = sys.argv[sys.argv.index("--") + 1 :]
sys.path.insert(0, packages)

import pytest  # noqa: E402

sys.exit(pytest.main(["-q", *arguments]))
