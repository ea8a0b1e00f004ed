"""Run each example in the docs in the startup file. They check themselves with `assert`."""

import inspect
import re
import warnings
from pathlib import Path

import bpy
import pytest

from raypick_addon import api
from scripts import released


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)


ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, code in enumerate(examples_in(page))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, tmp_path, monkeypatch, request):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    if "bpy.ops.raypick" in code:
        request.getfixturevalue("viewport")
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("number", range(4))
def test_the_examples_of_the_first_release(number, tmp_path, monkeypatch, request):
    if not released.checkout(tmp_path):
        warnings.warn(released.MISSING, stacklevel=1)
        pytest.skip(released.MISSING)
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    request.getfixturevalue("viewport")
    monkeypatch.chdir(tmp_path)
    exec(examples_in(tmp_path / "docs" / "api.md")[number], {})


@pytest.mark.parametrize("name", api.__all__)
def test_the_page_and_help_explain_each_public_name_and_argument(name):
    value = getattr(api, name)
    pages = [ROOT / "docs" / page for page in ("api.md", "cameras-and-scenes.md")]
    assert any(re.search(rf"`{name}\b", page.read_text("utf-8")) for page in pages)
    if name not in ("Snapshot", "SnapshotInstance"):  # Scripts do not construct these.
        for argument in inspect.signature(value).parameters:
            assert re.search(rf"^ +(\w+, )*{argument}(, \w+)*:", inspect.getdoc(value), re.M)
